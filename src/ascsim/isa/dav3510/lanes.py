"""Lane-by-lane operations. One entry gives the engine's loop, the register calls, and the calls on tensors.

`compute` gives one lane's result in C++, from the sources `a` and `b`, the destination's old value `d` and the modes
in `x` (see native/units/registers/lane_ops.cpp). A scalar is `b` in every lane. 16-bit floats compute in float, and
are rounded once. Traits:

- `reads_dst`: `compute` uses `d`.
- `flushes`: subnormal sources and results become zero, unless the call's configuration keeps them.
- `bits`: each byte of the result comes from the same byte of the sources, whatever the type.
- `merges`: lanes that are masked off may keep their values.
- `shifts`: `b` is a distance, of any integer type.

An operation takes `slots` of the vector pipe's issue slots for a register of floats.
"""

from collections.abc import Iterator
from typing import NamedTuple

from ascsim.isa import vector
from ascsim.isa.model import Call, Family, Handler, Instruction, Param, Signature, combinations, same

FAMILY = Family()
# What takes the place of dav-2201's instruction of that name.
IN_PLACE_OF: dict[str, Call] = {}

_HANDLER = Handler("lanes_on_registers", (*vector.ELEMENTWISE.params, Param("operation", None)), is_native=True)
_FLOATS = "f32 f16"
_WIDE = "s32 u32 s16 u16 s64 u64"
_INTEGERS = f"{_WIDE} s8 u8"
REALS = f"{_FLOATS} bf16 {_INTEGERS}"
_COMPLEX = "c32 c64"
_SIGNED = f"{_FLOATS} s32 s16 s8 s64"
ANY = f"{REALS} {_COMPLEX} hif8 e4m3 e5m2 e8m0 e2m1 e1m2"


class Form(NamedTuple):
    """One call of the register API."""

    names: str  # the first is the manual's
    types: str
    c: str  # in the C API, after asc_


class LaneOp(NamedTuple):
    name: str
    sources: int
    types: str
    compute: str
    traits: frozenset[str]
    on_registers: Form | None
    with_scalar: Form | None
    slots: int


OPS: list[LaneOp] = []


def _on_tensors(
    name: str, op: str, operands: str, types: tuple[Signature, ...], slots: int = 1, **details: str
) -> None:
    traits = f"on_registers {details.pop('traits', '')}"
    # Derived: an Add takes 2.1 cycles for each register, as its loads bound it. The slow operations go by lanes.
    least = 1.05 * max(operands.count("src"), 1)
    rates = (128 / max(least, 2 * slots * (slots > 1)), 64 / max(least, slots))
    entry = FAMILY.instruction(
        name, _HANDLER, "V", operands, types, traits=traits, variant=details.get("variant", ""), throughput=rates
    )
    IN_PLACE_OF[name] = entry(operation=f"LaneOp::{op}")


def lane_op(
    name: str,
    types: str,
    compute: str,
    traits: str = "",
    *,
    sources: int = 2,
    registers: str | None = None,
    tensors: str | None = None,
    scalar: str = "",
    scalar_tensors: str | None = None,
    scalar_types: str = "",
    c: str = "",
    widens: bool = False,
    slots: int = 0,
) -> None:
    """`registers`, `scalar` and `tensors` are the names of its calls, which are its own name unless they are given."""
    registers, tensors = (name if given is None else given for given in (registers, tensors))
    scalar_form = Form(scalar, scalar_types or types, c and (c if not registers else f"{c}_scalar")) if scalar else None
    words = frozenset(traits.split())
    slots = slots or (4 if "flushes" in words else 1)
    OPS.append(
        LaneOp(
            name, sources, types, compute, words, Form(registers, types, c) if registers else None, scalar_form, slots
        )
    )
    signatures = combinations("f16,f16 f32,f32 f32,f16 s64,s64 u64,u64") if widens else same(types)
    kept = "reads_dst" if "reads_dst" in words else "accumulates" * (sources == 2)
    if tensors:
        _on_tensors(tensors, name, ("dst", "dst src", "dst src0 src1")[sources], signatures, slots, traits=kept)
    if scalar_tensors := scalar.partition(" ")[0] if scalar_tensors is None else scalar_tensors:
        _on_tensors(scalar_tensors, name, "dst src", signatures, slots, traits=kept * ("reads_dst" in words))


lane_op("Add", f"{REALS} {_COMPLEX}", "sum(a, b, x)", "merges", scalar="Adds", c="add")
lane_op("Sub", f"{REALS} {_COMPLEX}", "difference(a, b, x)", scalar_tensors="Subs", c="sub")
lane_op("Mul", f"{REALS} {_COMPLEX}", "product(a, b, x)", scalar="Muls", c="mul")
lane_op("Div", f"{_FLOATS} {_WIDE} {_COMPLEX}", "quotient(a, b)", "flushes", scalar_tensors="Divs", c="div")
lane_op("Max", REALS, "greater_of(a, b)", "merges", scalar="Maxs", c="max")
lane_op("Min", REALS, "lesser_of(a, b)", "merges", scalar="Mins", c="min")
lane_op("And", _INTEGERS, "a & b", "bits", scalar_tensors="Ands", c="and")
lane_op("Or", _INTEGERS, "a | b", "bits", scalar_tensors="Ors", c="or")
lane_op("Xor", _INTEGERS, "a ^ b", "bits", tensors="", c="xor")
for _name, _compute in (("ShiftLeft", "shifted_left(a, b)"), ("ShiftRight", "shifted_right(a, b, x)")):
    lane_op(_name, _INTEGERS, _compute, "shifts", tensors="", scalar=f"{_name}s", scalar_tensors=_name, c=_name.lower())
lane_op("Prelu", _FLOATS, "a > 0 ? a : a * b", c="prelu")
lane_op("LeakyRelu", _FLOATS, "has_sign(a) ? a * b : a", registers="", tensors="", scalar="LeakyRelu", c="leakyrelu")
lane_op("AbsSub", f"{_FLOATS} s64", "absolute(difference(a, b, x))", registers="AbsSub FusedAbsSub", c="abs_sub")
lane_op("ExpSub", _FLOATS, "exponential(a - b)", "flushes", registers="", widens=True)
lane_op("MulAddDst", f"{_FLOATS} bf16 {_WIDE}", "fused(a, b, d)", "reads_dst", registers="MulAddDst Mula", widens=True)
lane_op(
    "Axpy",
    f"{_FLOATS} s64 u64",
    "fused(a, b, d)",
    "reads_dst",
    registers="",
    tensors="",
    scalar="Axpy",
    c="axpy",
    widens=True,
)
lane_op(
    "MulDstAdd",
    f"{_FLOATS} bf16 s64 u64",
    "fused(d, a, b)",
    "reads_dst",
    registers="MulDstAdd FusedMulDstAdd",
    tensors="FusedMulAdd",
    c="madd",
)
lane_op("MulAddRelu", f"{_FLOATS} s64 u64", "relu(fused(d, a, b))", "reads_dst", registers="")
lane_op("AddRelu", f"{_FLOATS} s16 s64", "relu(sum(a, b, x))", registers="")
lane_op("SubRelu", f"{_FLOATS} s16 s64", "relu(difference(a, b, x))", registers="")

lane_op("Abs", _SIGNED, "absolute(a)", sources=1, c="abs")
lane_op("Neg", _SIGNED, "negated(a)", sources=1, c="neg")
lane_op("Relu", f"{_FLOATS} s32 s64", "relu(a)", sources=1, c="relu")
lane_op("Not", f"{_FLOATS} {_INTEGERS}", "~a", "bits", sources=1, c="not")
lane_op("Exp", _FLOATS, "exponential(a)", "flushes", sources=1, c="exp")
lane_op("Ln", _FLOATS, "logarithm(a)", "flushes", sources=1, registers="Ln Log", c="ln")
lane_op("Log2", _FLOATS, "logarithm(a) * 1.44269504f", "flushes", sources=1, tensors="")
lane_op("Log10", _FLOATS, "logarithm(a) * 0.434294482f", "flushes", sources=1, tensors="")
lane_op("Sqrt", _FLOATS, "__builtin_sqrtf(a)", "flushes", sources=1, c="sqrt")
lane_op("Reciprocal", f"{_FLOATS} s64 u64", "quotient(decltype(a)(1), a)", "flushes", sources=1, registers="")
lane_op("Rsqrt", _FLOATS, "1 / x.stored(__builtin_sqrtf(a))", "flushes", sources=1, registers="")
lane_op("Truncate", f"{_FLOATS} bf16", "float(whole(a, x.rounding))", sources=1, registers="", tensors="")
# Each stands for a long run of register instructions, by which the vector library gets within an ulp or so.
for _name, _call in (("Sine", "sin"), ("Cosine", "cos"), ("HyperbolicTangent", "tanh")):
    lane_op(_name, _FLOATS, f"float(__builtin_{_call}(a))", sources=1, registers="", slots=24)
lane_op("Remainder", _FLOATS, "__builtin_fmodf(a, b)", registers="", slots=24)
lane_op("Hypotenuse", f"{_FLOATS} bf16", "float(__builtin_hypot(a, b))", registers="", slots=16)
lane_op("Raise", f"{_FLOATS} bf16 s8 u8 s16 u16 s32 u32", "raised(a, b)", registers="", slots=24)
lane_op("Duplicate", ANY, "b", "bits", sources=0, registers="")

# The pairs of Cast, by the rounding modes that they take on tensors: none, rint, floor, ceil, away, toward zero, odd
# and hybrid.
_MODE_LETTERS = "-rfcazoh"
_CASTS = {
    "f16>f32 bf16>f32 s8>f16 u8>f16 s4>f16 s4>bf16 s4>s16 s16>f32 hif8>f16 hif8>f32 e4m3>f32 e5m2>f32 e2m1>bf16 "
    "e1m2>bf16 e8m0>bf16 u8>u16 u8>u32 s8>s16 s8>s32 s16>s4 s16>u8 s16>u32 s16>s32 u16>u8 u16>u32 s32>u8 s32>u16 "
    "s32>s16 s32>s64 u32>u8 u32>u16 u32>s16 s64>s32": "-",
    "f32>f16": "-rfcazo",
    "f32>bf16 f32>s32 f32>s16 f32>s64 f16>s16 f16>s32 f16>bf16 bf16>f16 bf16>s32 bf16>e2m1 bf16>e1m2 s64>f32": "rfcaz",
    "s32>f32 s16>f16 f16>s8 f16>u8 f16>s4": "-rfcaz",
    "f32>e4m3 f32>e5m2": "r",
    "f32>hif8 f16>hif8": "ah",
    "bf16>e8m0": "-rfcaz",
}
_ONLY_ON_TENSORS = {"f32>f32": "rfcaz", "s32>f16": "-rfcazoh"}
REGISTER_CASTS = [tuple(pair.split(">")) for pairs in _CASTS for pair in pairs.split()]


def _cast_signatures() -> Iterator[Signature]:
    for pairs, letters in (_CASTS | _ONLY_ON_TENSORS).items():
        for pair in pairs.split():
            source, target = pair.split(">")
            yield from (Signature((target, source), _MODE_LETTERS.index(letter)) for letter in letters)


_on_tensors("Cast", "Cast", "dst src", tuple(_cast_signatures()), variant="mode:RoundMode")
DEQUANTIZE = FAMILY.instruction(
    "CastDequant",
    vector.DEQUANTIZE.handler._replace(name="dequantize_in_registers"),
    "V",
    "dst src table",
    vector.DEQUANTIZE.signatures,
)
ENUMERATORS = " ".join([*(op.name for op in OPS), "Cast"])


def _counted(name: str, **bindings: object) -> Call:
    call = IN_PLACE_OF[name]
    return call.instruction(**call.bindings, **vector.SPLIT_FORM, **bindings)


def _add_calls_that_only_this_chip_has() -> None:
    function, two = FAMILY.function, "Local<T> dst, Local<{0}> src0, Local<{0}> src1, int32_t count".format
    function("Neg", "Local<T> dst, Local<T> src, int32_t count", _counted("Neg"), template="class T")
    function("Prelu", two("T"), _counted("Prelu"), template="class T")
    function("AbsSub FusedAbsSub", two("T"), _counted("AbsSub"), template="class T")
    function("ExpSub FusedExpSub", two("U"), _counted("ExpSub"), template="class T, class U")
    for name in ("Subs", "Divs", "Ands", "Ors"):
        head = "Local<T> dst, Local<T> src, std::common_type_t<T> scalarValue, int32_t count"
        function(name, head, _counted(name, scalar=vector.SCALAR), template=f"class T, {vector.SET_MASK}")
    for name in ("Exp", "Ln", "Sqrt", "Rsqrt", "Reciprocal", "Div"):
        arguments = two("T") if name == "Div" else "Local<T> dst, Local<T> src, int32_t count"
        call = _counted(name, mode="keeps_subnormals(config.algo)")
        function(name, arguments, call, template=f"class T, const {name}Config& config")


_add_calls_that_only_this_chip_has()


def is_replaced(entry: Instruction) -> bool:
    return entry.name in IN_PLACE_OF and entry.handler.name == vector.ELEMENTWISE.name
