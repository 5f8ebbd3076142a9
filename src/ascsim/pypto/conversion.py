"""Casts. One that the chip has no instruction for goes through half or float."""

from typing import Any

from ascsim.errors import InvalidInput, Unsupported
from ascsim.graph.enums import BF16, BOOL, ELEMENTS, F16, F32, FLOATS, I8, I16, I32, I64, SIZES, U8, U32, DataType
from ascsim.graph.program import instruction_for
from ascsim.isa.dav2201 import ARCH
from ascsim.isa.enums import enum_values
from ascsim.pypto import tracing
from ascsim.pypto.enums import CastMode, SaturationMode
from ascsim.pypto.handles import Tensor, checked_dtype
from ascsim.pypto.primitives import lanes, reinterpreted, require_tensor, snapshot, vector_operation
from ascsim.pypto.scalars import constant

_MODE_NAMES = list(enum_values(ARCH.enums["RoundMode"]))
_CAST = instruction_for("Cast", 2)
assert _CAST
_FORMS = {(*signature.types, _MODE_NAMES[signature.variant or 0]) for signature in _CAST.signatures}
_CONVERTIBLE = (*FLOATS, I8, U8, BOOL, I16, I32, I64)


def _step(tensor: Tensor, dtype: DataType, mode: CastMode, saturates: bool) -> Tensor | None:
    """One instruction, if there is one. Without a mode it rounds as torch does."""
    usual = "CAST_RINT" if dtype in FLOATS else "CAST_TRUNC"
    for name in (usual if mode == CastMode.CAST_NONE else mode.name, usual, "CAST_NONE"):
        if (ELEMENTS[dtype], ELEMENTS[tensor.dtype], name) in _FORMS:
            return lanes("Cast", dtype, tensor, attributes=(name, None if dtype in FLOATS else saturates))
    return None


def _low_byte(tensor: Tensor, dtype: DataType) -> Tensor:
    """Half holds no large number exactly, so the wrapping is done before it."""
    shifted = lanes("ShiftLeft", U32, reinterpreted(converted(tensor, I32), U32), constant(24, U32))
    kind = I32 if dtype == I8 else U32
    return reinterpreted(lanes("ShiftRight", kind, reinterpreted(shifted, kind), constant(24, kind)), I32)


def converted(tensor: Tensor, dtype: DataType, mode: CastMode = CastMode.CAST_NONE, saturates: bool = False) -> Tensor:
    """The tensor itself if it has that type."""
    source = tensor.dtype
    if source == dtype:
        return tensor
    if source not in _CONVERTIBLE or dtype not in _CONVERTIBLE:
        raise Unsupported(f"a cast from {source} to {dtype} is not simulated")
    if dtype == BOOL:
        wide = converted(tensor, F16 if SIZES[source] == 1 or source == F16 else F32)
        zero, one = constant(0, wide.dtype), constant(1, wide.dtype)
        return truth(lanes("Choose", wide.dtype, wide, zero, zero, one, attributes=("EQ",)))
    if SIZES[dtype] == 1 and source != F16:
        whole = converted(tensor, I32, mode, saturates)
        return converted(converted(whole if saturates else _low_byte(whole, dtype), F16), dtype, mode, True)
    # From int32, the instruction to half also applies a scale.
    if (source, dtype) != (I32, F16) and (result := _step(tensor, dtype, mode, saturates)) is not None:
        return result
    between = F16 if SIZES[source] == 1 else I32 if (source, dtype) == (I64, I16) else F32
    return converted(converted(tensor, between), dtype, mode, saturates)


def as_operand(tensor: Tensor, dtype: DataType) -> Tensor:
    """The chip has no bfloat16 arithmetic. The vendor's compiler passes floats from one such step to the next."""
    if dtype == F32 and tensor.unrounded and tensor.unrounded[1] == tracing.current().stamp(tensor.region):
        return tensor.unrounded[0]
    return converted(tensor, dtype)


def as_result(wide: Tensor, dtype: DataType) -> Tensor:
    result = converted(wide, dtype)
    if dtype == BF16:
        result.unrounded = wide, tracing.current().stamp(result.region)
    return result


def truth(ones_and_zeros: Tensor) -> Tensor:
    return reinterpreted(converted(converted(ones_and_zeros, F16), U8, saturates=True), BOOL)


def rounded(tensor: Tensor, mode: CastMode) -> Tensor:
    """To a whole number of the same type."""
    if tensor.dtype not in FLOATS:
        return snapshot(tensor)
    return converted(lanes("Cast", F32, converted(tensor, F32), attributes=(mode.name, None)), tensor.dtype)


@vector_operation
def cast(input: Tensor, dtype: DataType, mode: Any = CastMode.CAST_NONE, satmode: Any = SaturationMode.OFF) -> Tensor:
    if not isinstance(mode, CastMode):
        raise InvalidInput(f"expected a pypto.CastMode, not {mode!r}")
    if require_tensor(input).dtype != checked_dtype(dtype):
        return converted(input, dtype, mode, satmode == SaturationMode.ON)
    return (
        rounded(input, mode)
        if dtype == F32 and mode not in (CastMode.CAST_NONE, CastMode.CAST_ODD)
        else snapshot(input)
    )


def working_type(dtype: DataType, name: str, needs_float: bool = False) -> DataType:
    """The type in which the vector unit computes for tensors of this one."""
    if dtype not in _CONVERTIBLE or dtype == I64:
        raise Unsupported(f"{name} on {dtype} is not simulated")
    return (
        dtype if dtype in (F16, F32) else F32 if needs_float or dtype == BF16 else I32 if SIZES[dtype] == 1 else dtype
    )
