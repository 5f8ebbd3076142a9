"""Between floats and small whole numbers, with a scale for each row or column; and between elements and bytes."""

from ascsim.errors import InvalidInput
from ascsim.graph.enums import F32, I8, U8, DataType
from ascsim.pypto import views
from ascsim.pypto.arithmetic import add, mul, sub
from ascsim.pypto.conversion import converted
from ascsim.pypto.enums import CastMode
from ascsim.pypto.handles import Tensor
from ascsim.pypto.primitives import require_tensor, vector_operation


def _spread(values: Tensor, input: Tensor, axis: int) -> Tensor:
    """One value serves all the elements along `axis`."""
    if (place := input.axis(axis)) < input.dim - 2:
        raise InvalidInput(f"a scale serves one of the last two axes, not axis {axis}")
    expected = (*input.sizes[:place], *input.sizes[place + 1 :]) or (1,)
    if require_tensor(values).dtype != F32 or values.sizes != expected:
        raise InvalidInput(f"scales and zero points for axis {axis} must be DT_FP32{list(expected)}, not {values!r}")
    return values if input.dim == 1 else views.unsqueeze(values, place)


@vector_operation
def quantize(input: Tensor, scale: Tensor, otype: DataType, axis: int, zero_points: Tensor | None = None) -> Tensor:
    if otype != (I8 if zero_points is None else U8):
        raise InvalidInput(f"quantize gives DT_INT8, or DT_UINT8 if it has zero points, not {otype}")
    scaled = mul(require_tensor(input), _spread(scale, input, axis))
    moved = scaled if zero_points is None else add(scaled, _spread(zero_points, input, axis))
    return converted(moved, otype, CastMode.CAST_RINT, saturates=True)


@vector_operation
def dequantize(input: Tensor, scale: Tensor, otype: DataType, axis: int, zero_points: Tensor | None = None) -> Tensor:
    """The zero points are subtracted, as the vendor's tests have it. Its manual adds them."""
    if otype != F32:
        raise InvalidInput(f"dequantize gives DT_FP32, not {otype}")
    x = converted(require_tensor(input), F32)
    return mul(x if zero_points is None else sub(x, _spread(zero_points, input, axis)), _spread(scale, input, axis))


def pack(input: Tensor) -> Tensor:
    return views.view(views.reshape(input, [-1]), dtype=U8)


def unpack(input: Tensor, dtype: DataType) -> Tensor:
    return views.view(views.clone(input), dtype=dtype)
