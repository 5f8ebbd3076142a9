"""Mutexes, waits that hold one pipe, the CTRL register and the scalar unit's atomics."""

from ascsim.isa import sync
from ascsim.isa.model import Family, native
from ascsim.isa.registers import READ_CONTROL, WRITE_CONTROL, read_register, set_register

FAMILY = Family()
instruction, function = FAMILY.instruction, FAMILY.function

# Their C++ class is in sdk/include/ascsim/dav3510/basics.h.
for _name in ("Lock", "Unlock"):
    instruction(_name, native(f"{_name.lower()}_mutex", "pipe id:27"))
function(
    "AllocMutexID", "", instruction("AllocMutexID", native("take_mutex_id"))(), "return result;", returns="uint8_t"
)
function("ReleaseMutexID", "uint8_t id", instruction("ReleaseMutexID", native("return_mutex_id", "id:27"))())

_SET, _WAIT = (
    next(entry for entry in sync.FAMILY.instructions if entry.name == f"CrossCore{verb}Flag")
    for verb in ("Set", "Wait")
)
# Mode 4 pairs the cube core with one vector core.
for _verb, _other, _template in (
    ("Set", _SET(modeId="modeId", pipe="pipe"), "uint8_t modeId, pipe_t pipe"),
    ("Wait", _WAIT(pipe="pipe"), "uint8_t modeId = 0, pipe_t pipe = PIPE_S"),
):
    _name = f"CrossCore{_verb}Flag"
    _paired = instruction(_name, native(f"pair_{_verb.lower()}", "pipe flagId"))(pipe="pipe")
    function(_name, "uint16_t flagId", _paired.when("modeId == 4"), _other.when("modeId != 4"), template=_template)

_BITS = "int8_t startBit, int8_t endBit"
_FIELD = "(~0ull >> (63 - endBit) >> startBit << startBit)"
_KNOWN = 'if (result) unsupported("SetCtrlSpr of a bit other than 6 to 10, 46 to 48, 50, 51, 53, 56, 59 and 60");'
_FIRST_WORD = 1 << 60
function("SetCtrlSpr", "int64_t value", WRITE_CONTROL(mask=_FIELD, value="value << startBit"), _KNOWN, template=_BITS)
function(
    "GetCtrlSpr", "", READ_CONTROL(), f"return (result & {_FIELD}) >> startBit;", template=_BITS, returns="int64_t"
)
function("ResetCtrlSpr", "", WRITE_CONTROL(mask=_FIELD, value=_FIRST_WORD), template=_BITS)
_BIT = (
    "(mode == SaturationMode::FLOAT ? 48 : mode == SaturationMode::FLOAT8 ? 50 : mode == SaturationMode::INT ? 53 : 59)"
)
_IS_INT = "(mode == SaturationMode::INT)"
function(
    "SetSaturationFlag",
    "bool enableSat",
    WRITE_CONTROL(mask=f"1ull << {_BIT}", value=f"-(enableSat == {_IS_INT})"),
    template="SaturationMode mode",
)
function(
    "GetSaturationFlag",
    "",
    READ_CONTROL(),
    f"return (result >> {_BIT} & 1) == {_IS_INT};",
    template="SaturationMode mode",
    returns="bool",
)
function(
    "InitSocState",
    "",
    *(set_register(name, -1) for name in ("mask_low", "mask_high")),
    *(set_register(name, 0) for name in ("atomic_op", "mask_counter")),
    set_register("deq_scale", 0x3C00),
    WRITE_CONTROL(mask=0x7FF << 50, value=_FIRST_WORD),
)
function("GetArchVersion", "uint32_t& coreVersion", "coreVersion = 310;")
function(
    "GetSpr",
    "",
    "control(Op::Follow, PIPE_V, PIPE_S);",
    f"return {read_register('appended_bytes')};",
    template="SpecialPurposeReg spr",
    returns="int64_t",
)
