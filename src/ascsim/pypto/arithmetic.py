"""Lane-by-lane arithmetic, comparisons and choices."""

from collections.abc import Callable
from typing import Any

from ascsim.errors import InvalidInput, Unsupported
from ascsim.graph.enums import BOOL, F16, F32, FLOATS, I32, SIZES, DataType
from ascsim.graph.tensors import Constant
from ascsim.pypto.conversion import converted, rounded, truth, working_type
from ascsim.pypto.enums import CastMode
from ascsim.pypto.handles import Tensor
from ascsim.pypto.primitives import lanes, require_tensor, snapshot, vector_operation
from ascsim.pypto.scalars import Element, as_held, constant


def _shared_type(name: str, *operands: Any) -> DataType:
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
    dtype = _shared_type(name, *operands)
    working = working_type(dtype, name, needs_float)
    result = lanes(kind, working, *(_operand(operand, working) for operand in operands))
    return result if needs_float and dtype not in FLOATS else converted(result, dtype)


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


@vector_operation
def floor_div(input: Any, other: Any) -> Tensor:
    if (dtype := _shared_type("floor_div", input, other)) not in FLOATS:
        raise Unsupported(f"floor_div on {dtype} is not simulated")
    return floor(div(input, other))


def choose(mode: str, left: Any, right: Any, yes: Any, no: Any, dtype: DataType = F32) -> Tensor:
    """`yes` where `left` compares to `right` as `mode` says. All four are of one type, or numbers."""
    return lanes("Choose", dtype, *(_operand(value, dtype) for value in (left, right, yes, no)), attributes=(mode,))


def _comparison(name: str, mode: str, is_negated: bool = False) -> Callable[[Any, Any], Tensor]:
    def function(input: Any, other: Any) -> Tensor:
        dtype = _shared_type(name, input, other)
        working, yes, no = working_type(dtype, name), int(not is_negated), int(is_negated)
        if working in FLOATS:
            # A number is compared as the tensor's type holds it.
            left, right = (v if isinstance(v, Tensor) else as_held(v, dtype) for v in (input, other))
            return truth(choose(mode, left, right, yes, no, working))
        # Whole numbers compare only for equality: a <= b where a is the smaller.
        left, right = (converted(v, I32) if isinstance(v, Tensor) else _number(v) for v in (input, other))
        if any(isinstance(value, float) and not value.is_integer() for value in (left, right)):
            return truth(choose(mode, left, right, yes, no))
        if mode != "EQ":
            right = (minimum if mode in ("LE", "GT") else maximum)(left, right)
            yes, no = (yes, no) if mode in ("LE", "GE") else (no, yes)
        return truth(choose("EQ", left, right, yes, no, I32))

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
        dtype = _shared_type("where", input, other)
    else:
        dtype = next((value.dtype for value in (input, other) if isinstance(value, Element)), F32)
    if SIZES[dtype] == 8:
        raise Unsupported(f"where on {dtype} is not simulated")
    # Select moves bits, so any type of 16 or 32 will do.
    moved = F16 if SIZES[dtype] == 1 else dtype
    mask = converted(condition, F16 if SIZES[moved] == 2 else F32)
    sides = (_operand(value, moved) for value in (other, input))
    return converted(lanes("Choose", moved, mask, constant(0, mask.dtype), *sides, attributes=("EQ",)), dtype)


@vector_operation
def logical_not(input: Tensor) -> Tensor:
    return eq(converted(input, F16) if SIZES[require_tensor(input).dtype] == 1 else input, 0)


@vector_operation
def logical_and(input: Tensor, other: Tensor) -> Tensor:
    return truth(mul(*(converted(converted(require_tensor(each), BOOL), F16) for each in (input, other))))
