"""torch_npu's own operators that PyPTO's tests take their references from. Like torch's, they compute on the CPU."""

import enum
from typing import Any

import torch

from ascsim.errors import Unsupported


class Format(enum.IntEnum):
    NCHW = 0
    ND = 2
    FRACTAL_NZ = 29


def npu_format_cast(tensor: Any, acl_format: int) -> Any:
    """The copy only remembers its format. Its elements stay in row-major order, as PyPTO kernels here expect."""
    if acl_format not in list(Format):
        raise Unsupported(f"the tensor format {acl_format} is not simulated yet")
    result = tensor.clone(memory_format=torch.contiguous_format)
    result.npu_format = Format(acl_format)
    return result


def get_npu_format(tensor: Any) -> Format:
    return getattr(tensor, "npu_format", Format.ND)


def _refuse(name: str, options: dict[str, Any]) -> None:
    for key in (key for key, value in options.items() if value is not None):
        raise Unsupported(f"torch_npu.{name} with {key} is not simulated yet")


def _to_int8(values: Any) -> Any:
    return values.round().clamp(-128, 127).to(torch.int8)


def npu_dynamic_quant(input: Any, **options: Any) -> tuple[Any, Any]:
    """Each row as int8, and the scale that restores it."""
    _refuse("npu_dynamic_quant", options)
    largest = input.float().abs().amax(-1, keepdim=True)
    return _to_int8(input.float() * (127 / largest)), (largest / 127).squeeze(-1)


def npu_quantize(input: Any, scales: Any, zero_points: Any, dtype: Any, axis: int = 1, div_mode: bool = True) -> Any:
    if dtype not in (torch.qint8, torch.int8):
        raise Unsupported(f"torch_npu.npu_quantize to {dtype} is not simulated yet")
    values = input.float().movedim(axis, -1)
    values = values / scales.float() if div_mode else values * scales.float()
    return _to_int8(values if zero_points is None else values + zero_points.float()).movedim(-1, axis)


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


def npu_swiglu(input: Any, dim: int = -1) -> Any:
    gate, value = input.float().chunk(2, dim)
    return (torch.nn.functional.silu(gate) * value).to(input.dtype)
