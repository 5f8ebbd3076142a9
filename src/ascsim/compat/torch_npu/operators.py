"""torch_npu's own operators that tests take their references from. Like torch's, they compute on the CPU."""

import functools
import inspect
from collections.abc import Callable
from typing import Any

import torch

from ascsim.compat.torch_npu import fallback
from ascsim.errors import Unsupported


def _on_host(function: Callable[..., Any], changed: tuple[str, ...] = ()) -> Callable[..., Any]:
    names = list(inspect.signature(function).parameters)

    @functools.wraps(function)
    def run(*arguments: Any, **keywords: Any) -> Any:
        given = dict(zip(names, arguments, strict=False)) | keywords
        return fallback.run(f"npu::{function.__name__}", function, given, fallback.Role(changed))

    return run


def _changing(*names: str) -> Callable[[Callable[..., Any]], Callable[..., Any]]:
    return functools.partial(_on_host, changed=names)


def npu_dtype_cast(input: Any, dtype: Any) -> Any:
    return input.to(dtype)


def _refuse(name: str, options: dict[str, Any]) -> None:
    for key in (key for key, value in options.items() if value is not None):
        raise Unsupported(f"torch_npu.{name} with {key} is not simulated yet")


def _to_int8(values: Any) -> Any:
    return values.round().clamp(-128, 127).to(torch.int8)


@_on_host
def npu_dynamic_quant(input: Any, **options: Any) -> tuple[Any, Any]:
    """Each row as int8, and the scale that restores it."""
    _refuse("npu_dynamic_quant", options)
    largest = input.float().abs().amax(-1, keepdim=True)
    return _to_int8(input.float() * (127 / largest)), (largest / 127).squeeze(-1)


@_on_host
def npu_quantize(input: Any, scales: Any, zero_points: Any, dtype: Any, axis: int = 1, div_mode: bool = True) -> Any:
    if dtype not in (torch.qint8, torch.int8):
        raise Unsupported(f"torch_npu.npu_quantize to {dtype} is not simulated yet")
    values = input.float().movedim(axis, -1)
    values = values / scales.float() if div_mode else values * scales.float()
    return _to_int8(values if zero_points is None else values + zero_points.float()).movedim(-1, axis)


@_on_host
def npu_quant_matmul(
    x1: Any,
    x2: Any,
    scale: Any,
    *,
    pertoken_scale: Any = None,
    bias: Any = None,
    output_dtype: Any = None,
    **options: Any,
) -> Any:
    """A bias of whole numbers comes before the scales, and any other after them."""
    _refuse("npu_quant_matmul", options)
    if output_dtype not in (torch.float16, torch.bfloat16, torch.float32) or not scale.is_floating_point():
        raise Unsupported("torch_npu.npu_quant_matmul is simulated only for floating scales and outputs")
    is_late = bias is not None and bias.is_floating_point()
    values = (x1.double() @ x2.double() + (0 if bias is None or is_late else bias)).float() * scale.float()
    values = values if pertoken_scale is None else values * pertoken_scale.unsqueeze(-1)
    return (values + bias if is_late else values).to(output_dtype)


@_on_host
def npu_swiglu(input: Any, dim: int = -1) -> Any:
    gate, value = input.float().chunk(2, dim)
    return (torch.nn.functional.silu(gate) * value).to(input.dtype)


@_on_host
def npu_rms_norm(self: Any, gamma: Any, epsilon: float = 1e-6) -> tuple[Any, Any]:
    """The result, and the reciprocal of each row's root mean square."""
    factor = (self.float().square().mean(list(range(-gamma.dim(), 0)), keepdim=True) + epsilon).rsqrt()
    return (self.float() * factor * gamma.float()).to(self.dtype), factor


def npu_add_rms_norm(x1: Any, x2: Any, gamma: Any, epsilon: float = 1e-6) -> tuple[Any, Any, Any]:
    result, factor = npu_rms_norm(total := x1 + x2, gamma, epsilon)
    return result, factor, total


@_changing("self")
def npu_scatter_nd_update_(self: Any, indices: Any, updates: Any) -> Any:
    self[indices.long().unbind(-1)] = updates.reshape(*indices.shape[:-1], *self.shape[indices.shape[-1] :])
    return self


def _check_cache_mode(name: str, cache_mode: str) -> None:
    if cache_mode != "Norm":
        raise Unsupported(f"torch_npu.{name} with the cache_mode {cache_mode} is not simulated yet")


@_changing("key_cache", "value_cache")
def npu_scatter_pa_kv_cache(
    key: Any, value: Any, key_cache: Any, value_cache: Any, slot_mapping: Any, cache_mode: str = "PA_NZ", **options: Any
) -> None:
    """Puts each token in its slot of a paged cache. A negative slot skips it."""
    _refuse("npu_scatter_pa_kv_cache", options)
    _check_cache_mode("npu_scatter_pa_kv_cache", cache_mode)
    slots = slot_mapping[is_kept := slot_mapping >= 0].long()
    for tokens, cache in ((key, key_cache), (value, value_cache)):
        cache[slots // cache.shape[1], slots % cache.shape[1]] = tokens[is_kept]


@_changing("key", "value")
def npu_gather_pa_kv_cache(
    key_cache: Any,
    value_cache: Any,
    block_tables: Any,
    seq_lens: Any,
    key: Any,
    value: Any,
    seq_offset: Any = None,
    cache_mode: str = "Norm",
    is_seq_lens_cumsum: bool = False,
) -> None:
    """Lays the sequences of a paged cache end to end."""
    _check_cache_mode("npu_gather_pa_kv_cache", cache_mode)
    page, start = key_cache.shape[1], 0
    for number, length in enumerate((seq_lens.diff() if is_seq_lens_cumsum else seq_lens).tolist()):
        places = torch.arange(length, device="cpu")
        blocks = block_tables[number, places // page + (0 if seq_offset is None else seq_offset[number] // page)].long()
        for tokens, cache in ((key, key_cache), (value, value_cache)):
            tokens[start : start + length] = cache[blocks, places % page]
        start += length
