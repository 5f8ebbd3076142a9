"""Mutexes, waits that hold one pipe, the CTRL register and the scalar unit's atomics."""

from ascsim.isa import sync
from ascsim.isa.model import Family, native
from ascsim.isa.registers import read_register, set_register

FAMILY = Family()
instruction, function = FAMILY.instruction, FAMILY.function

# Their C++ class is in sdk/include/ascsim/dav3510/basics.h.
for _name in ("Lock", "Unlock"):
    instruction(_name, native(f"{_name.lower()}_mutex", "pipe id:27"))
function(
    "AllocMutexID", "", instruction("AllocMutexID", native("take_mutex_id"))(), "return result;", returns="uint8_t"
)
function("ReleaseMutexID", "uint8_t id", instruction("ReleaseMutexID", native("return_mutex_id", "id:27"))())

_MODE_4 = 'if (modeId == 4) ::ascsim::unsupported("a cross-core flag of mode 4");'
_SET, _WAIT = (
    next(entry for entry in sync.FAMILY.instructions if entry.name == f"CrossCore{verb}Flag")
    for verb in ("Set", "Wait")
)
_TEMPLATE = "uint8_t modeId = 0, pipe_t pipe = PIPE_S"
function("CrossCoreWaitFlag", "uint16_t flagId", _MODE_4, _WAIT(pipe="pipe"), template=_TEMPLATE)
function(
    "CrossCoreSetFlag",
    "uint16_t flagId",
    _MODE_4,
    _SET(modeId="modeId", pipe="pipe"),
    template="uint8_t modeId, pipe_t pipe",
)

_BITS = "int8_t startBit, int8_t endBit"
_RANGE = {"low": "startBit", "high": "endBit"}
_CONTROL = instruction("SetCtrlSpr", native("control_bits", "low:63 high:63 stores value"))
function("SetCtrlSpr", "int64_t value", _CONTROL(**_RANGE, stores=1), template=_BITS)
function("GetCtrlSpr", "", _CONTROL(**_RANGE), "return result;", template=_BITS, returns="int64_t")
function("ResetCtrlSpr", "", _CONTROL(**_RANGE, stores=1, value="int64_t(1) << 60 >> startBit"), template=_BITS)
_BIT = (
    "(mode == SaturationMode::FLOAT ? 48 : mode == SaturationMode::FLOAT8 ? 50 : mode == SaturationMode::INT ? 53 : 59)"
)
_IS_INT = "(mode == SaturationMode::INT)"
function(
    "SetSaturationFlag",
    "bool enableSat",
    _CONTROL(low=_BIT, high=_BIT, stores=1, value=f"enableSat == {_IS_INT}"),
    template="SaturationMode mode",
)
function(
    "GetSaturationFlag",
    "",
    _CONTROL(low=_BIT, high=_BIT),
    f"return result == {_IS_INT};",
    template="SaturationMode mode",
    returns="bool",
)
function(
    "InitSocState",
    "",
    *(set_register(name, -1) for name in ("mask_low", "mask_high")),
    *(set_register(name, 0) for name in ("atomic_op", "mask_counter")),
    set_register("deq_scale", 0x3C00),
    _CONTROL(low=50, high=60, stores=1, value=1 << 10),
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
