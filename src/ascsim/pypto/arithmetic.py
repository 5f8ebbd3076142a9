"""Lane-by-lane arithmetic, comparisons and choices."""

import math
from collections.abc import Callable
from typing import Any

from ascsim.errors import InvalidInput
from ascsim.graph.enums import BOOL, F16, F32, FLOATS, I16, I32, SIZES, U16, U32, DataType
from ascsim.graph.tensors import NONE, Constant
from ascsim.pypto.conversion import as_operand, as_result, converted, rounded, truth, working_type
from ascsim.pypto.enums import CastMode
from ascsim.pypto.handles import Tensor
from ascsim.pypto.primitives import (
    lanes,
    reinterpreted,
    require_tensor,
    snapshot,
    vector_operation,
    with_axis,
    write_lanes,
)
from ascsim.pypto.scalars import Element, as_held, constant


def shared_type(name: str, *operands: Any) -> DataType:
    dtypes = list(dict.fromkeys(operand.dtype for operand in operands if isinstance(operand, Tensor)))
    if len(dtypes) != 1:
        found = " and ".join(map(str, dtypes))
        raise InvalidInput(
            f"{name} takes tensors of one type, not {found}; cast one" if dtypes else f"{name} needs a tensor"
        )
    dtype: DataType = dtypes[0]
    return dtype


def _operand(value: Any, dtype: DataType) -> Tensor | Constant:
    if isinstance(value, Tensor):
        return converted(value, dtype)
    held = constant(value, dtype)
    if dtype not in FLOATS and _number(value) % 1:
        raise InvalidInput(f"a tensor of whole numbers does not go with the number {_number(value)}; cast it to float")
    return held


def _compute(name: str, kind: str, *operands: Any, needs_float: bool = False) -> Tensor:
    dtype = shared_type(name, *operands)
    working = working_type(dtype, name, needs_float)
    parts = (as_operand(each, working) if isinstance(each, Tensor) else _operand(each, working) for each in operands)
    result = lanes(kind, working, *parts)
    return result if needs_float and dtype not in FLOATS else as_result(result, dtype)


def _number(value: Any) -> Any:
    return value.value if isinstance(value, Element) else value


@vector_operation
def add(input_tensor: Any, other: Any) -> Tensor:
    return _compute("add", "Add", input_tensor, other)


@vector_operation
def sub(input_tensor: Any, other: Any) -> Tensor:
    if isinstance(_number(other), int | float):
        return _compute("sub", "Add", input_tensor, -_number(other))
    return _compute("sub", "Sub", input_tensor, other)


@vector_operation
def mul(input_tensor: Any, other: Any) -> Tensor:
    return _compute("mul", "Mul", input_tensor, other)


@vector_operation
def div(input: Any, other: Any, precision_type: Any = None) -> Tensor:
    return _compute("div", "Div", input, other, needs_float=True)


@vector_operation
def maximum(input: Any, other: Any) -> Tensor:
    return _compute("maximum", "Max", input, other)


@vector_operation
def minimum(input: Any, other: Any) -> Tensor:
    return _compute("minimum", "Min", input, other)


@vector_operation
def exp(input: Tensor, precision_type: Any = None) -> Tensor:
    return _compute("exp", "Exp", input, needs_float=True)


@vector_operation
def log(input: Tensor, precision_type: Any = None) -> Tensor:
    return _compute("log", "Ln", input, needs_float=True)


@vector_operation
def sqrt(input: Tensor, precision_type: Any = None) -> Tensor:
    return _compute("sqrt", "Sqrt", input, needs_float=True)


@vector_operation
def neg(a: Tensor) -> Tensor:
    return mul(a, -1)


@vector_operation
def absolute(a: Tensor) -> Tensor:
    return _compute("abs", "Abs", a) if require_tensor(a).dtype in FLOATS else maximum(a, neg(a))


@vector_operation
def reciprocal(a: Tensor, precision_type: Any = None) -> Tensor:
    return div(1, a)


@vector_operation
def relu(a: Tensor) -> Tensor:
    return maximum(a, 0)


@vector_operation
def clip(input: Tensor, min: Any = None, max: Any = None) -> Tensor:
    raised = snapshot(require_tensor(input)) if min is None else maximum(input, min)
    return raised if max is None else minimum(raised, max)


def _rounding(name: str, mode: CastMode) -> Callable[[Tensor], Tensor]:
    def function(input: Tensor) -> Tensor:
        return rounded(require_tensor(input), mode)

    function.__name__ = name
    return vector_operation(function)


ceil, floor = _rounding("ceil", CastMode.CAST_CEIL), _rounding("floor", CastMode.CAST_FLOOR)
trunc = _rounding("trunc", CastMode.CAST_TRUNC)


def choose(mode: str, left: Any, right: Any, yes: Any, no: Any, dtype: DataType = F32) -> Tensor:
    """`yes` where `left` compares to `right` as `mode` says. All four are of one type, or numbers."""
    return lanes("Choose", dtype, *(_operand(value, dtype) for value in (left, right, yes, no)), attributes=(mode,))


def _comparison(name: str, mode: str, is_negated: bool = False) -> Callable[[Any, Any], Tensor]:
    def function(input: Any, other: Any) -> Tensor:
        dtype = shared_type(name, input, other)
        # A number is compared as the tensor's type holds it.
        left, right = (v if isinstance(v, Tensor) else as_held(v, dtype) for v in (input, other))
        return truth(choose(mode, left, right, int(not is_negated), int(is_negated), F16 if dtype == F16 else F32))

    function.__name__ = name
    return vector_operation(function)


# The chip's own "not equal" is false for NaN.
eq, ne = _comparison("eq", "EQ"), _comparison("ne", "EQ", is_negated=True)
gt, ge, lt, le = (_comparison(name, name.upper()) for name in ("gt", "ge", "lt", "le"))


@vector_operation
def where(condition: Tensor, input: Any, other: Any) -> Tensor:
    if require_tensor(condition).dtype != BOOL:
        raise InvalidInput(f"the condition of where must be DT_BOOL, not {condition.dtype}")
    if any(isinstance(value, Tensor) for value in (input, other)):
        dtype = shared_type("where", input, other)
    else:
        dtype = next((value.dtype for value in (input, other) if isinstance(value, Element)), F32)
    if SIZES[dtype] == 8:
        raise InvalidInput(f"where takes no {dtype}")
    # Select moves bits, so any type of 16 or 32 will do.
    moved = F16 if SIZES[dtype] == 1 else dtype
    mask = converted(condition, F16 if SIZES[moved] == 2 else F32)
    sides = (_operand(value, moved) for value in (other, input))
    return converted(lanes("Choose", moved, mask, constant(0, mask.dtype), *sides, attributes=("EQ",)), dtype)


@vector_operation
def logical_not(input: Tensor) -> Tensor:
    dtype = require_tensor(input).dtype
    signed = reinterpreted(input, {U16: I16, U32: I32}.get(dtype, dtype))
    return eq(converted(signed, F16 if SIZES[dtype] == 1 or dtype == F16 else F32), 0)


@vector_operation
def logical_and(input: Tensor, other: Tensor) -> Tensor:
    return truth(mul(*(converted(converted(require_tensor(each), BOOL), F16) for each in (input, other))))


@vector_operation
def isnan(self: Tensor) -> Tensor:
    return ne(self, self)


@vector_operation
def isfinite(self: Tensor) -> Tensor:
    if require_tensor(self).dtype in FLOATS:
        return lt(absolute(self), math.inf)
    return write_lanes("Copy", Tensor.new(self.sizes, self.region.shape, BOOL), constant(True, BOOL))


@vector_operation
def sign(a: Tensor) -> Tensor:
    """0 for NaN."""
    x = converted(require_tensor(a), F32)
    return converted(choose("GT", x, 0, 1, choose("LT", x, 0, -1, 0)), a.dtype)


@vector_operation
def lrelu(other: Tensor, negative_slope: Any = 0.01) -> Tensor:
    if not 0 <= as_held(negative_slope, F32) < math.inf:
        raise InvalidInput(f"the slope of lrelu must be finite and not negative, not {_number(negative_slope)}")
    x = converted(require_tensor(other), F32)
    return converted(choose("LT", x, 0, mul(x, negative_slope), x), other.dtype)


@vector_operation
def prelu(self: Tensor, weight: Tensor) -> Tensor:
    axis = min(require_tensor(self).dim - 1, 1)
    if require_tensor(weight).sizes != (count := self.sizes[1:2] or (1,)):
        raise InvalidInput(f"prelu on {self!r} takes a weight of {list(count)}, not {weight!r}")
    slopes = weight.region.arranged(with_axis((NONE,) * self.dim, axis, 0))
    x, slope = converted(self, F32), converted(Tensor.over(slopes, with_axis((1,) * self.dim, axis, count[0])), F32)
    return converted(choose("LT", x, 0, mul(x, slope), x), self.dtype)
