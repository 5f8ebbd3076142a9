"""torch's operations that give other results on the npu than on the CPU."""

from collections.abc import Callable
from typing import Any

import torch

_aten = torch.ops.aten
# Beyond this many multiplications, summing in order takes half a minute.
_MOST_IN_ORDER = 1 << 36
_SUMS_IN_CACHE = 1 << 17


def _sorted_top(tensor: Any, k: int, dim: int = -1, largest: bool = True, sorted: bool = True, **outputs: Any) -> Any:
    """The vendor's is sorted even if that is not asked for, with ties in their first order."""
    ordered = torch.sort(tensor, dim=dim, descending=largest, stable=True)
    parts = [part.narrow(dim, 0, k) if tensor.dim() else part for part in ordered]
    return tuple(out.resize_(part.shape).copy_(part) for out, part in zip(outputs.values(), parts, strict=True))


def _uniform(tensor: Any, *bounds: float, **options: Any) -> Any:
    """torch_npu draws from [0, 1) for whole numbers too."""
    return tensor.copy_(torch.empty(tensor.shape, device="cpu").uniform_(*bounds, **options))


def _product(left: Any, right: Any, *, out: Any) -> Any:
    """It sums in the order of Mmad, since tests expect a cube kernel to give torch's bits."""
    total = torch.zeros(*left.shape[:-1], right.shape[-1], dtype=torch.float32, device="cpu")
    rows = max(_SUMS_IN_CACHE // max(right.shape[-1], 1), 1)
    batches = max(rows // max(left.shape[-2], 1), 1)
    sides = [(side[None] if side.dim() == 2 else side).split(batches) for side in (total, left, right)]
    for sums, lefts, rights in zip(*sides, strict=True):
        factors = rights.float().unsqueeze(1).unbind(2)
        for part, own in zip(sums.split(rows, 1), lefts.split(rows, 1), strict=True):
            for column, row in zip(own.float().unsqueeze(3).unbind(2), factors, strict=True):
                part.addcmul_(column, row)
    return out.resize_(total.shape).copy_(total)


def function_for(op: Any, arguments: tuple[Any, ...]) -> Callable[..., Any]:
    if op is _aten.topk.values:
        return _sorted_top
    if op is _aten.uniform_.default and not arguments[0].is_floating_point():
        return _uniform
    if op in (_aten.mm.out, _aten.bmm.out):
        left, right = arguments
        is_narrow = left.dtype == right.dtype and left.dtype in (torch.float16, torch.bfloat16)
        if is_narrow and left.numel() * right.shape[-1] <= _MOST_IN_ORDER and left.shape[-1] == right.shape[-2]:
            return _product
    return op  # type: ignore[no-any-return]
