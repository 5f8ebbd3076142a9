"""torch_npu's own operators that tests take their references from. Like torch's, they compute on the CPU."""

import functools
from collections.abc import Callable
from typing import Any

import torch

from ascsim.compat.torch_npu import fallback
from ascsim.errors import Unsupported


def _on_host(function: Callable[..., Any]) -> Callable[..., Any]:
    @functools.wraps(function)
    def run(*arguments: Any, **keywords: Any) -> Any:
        return fallback.run(f"npu::{function.__name__}", function, dict(enumerate(arguments)) | keywords)

    return run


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
