"""Flags, barriers, synchronisation between cores and cache control."""

from ascsim.isa.effects import leaves
from ascsim.isa.model import Family, native, routine, steady

FAMILY = Family()
instruction, function = FAMILY.instruction, FAMILY.function

_FLAG = "source target eventID"
SET_FLAG = instruction("SetFlag", steady("set_flag", _FLAG))
WAIT_FLAG = instruction("WaitFlag", steady("wait_flag", _FLAG))
BARRIER = instruction("PipeBarrier", steady("barrier", "pipe"))

for _entry, _raw_name in ((SET_FLAG, "set_flag"), (WAIT_FLAG, "wait_flag")):
    function(
        _entry.name,
        "int32_t eventID",
        _entry(source="source_of(event)", target="target_of(event)"),
        template="HardEvent event",
    )
    function(_raw_name, "pipe_t source, pipe_t target, int32_t eventID", _entry(), is_global=True)
function("PipeBarrier", "", BARRIER(pipe="pipe"), template="pipe_t pipe")
function("pipe_barrier", "pipe_t pipe", BARRIER(), is_global=True)

_NOTIFY = instruction("CrossCoreSetFlag", native("cross_core_set", "modeId:2 pipe flagId"))
_WAIT = instruction("CrossCoreWaitFlag", native("cross_core_wait", "flagId pipe"))
for _name, _call, _template in (
    ("CrossCoreSetFlag", _NOTIFY(modeId="modeId", pipe="pipe"), "uint8_t modeId, pipe_t pipe"),
    ("NotifyEvent", _NOTIFY(modeId=2, pipe="pipe"), "pipe_t pipe"),
    ("CrossCoreWaitFlag", _WAIT(), "uint8_t modeId = 0, pipe_t pipe = PIPE_S"),
    ("WaitEvent", _WAIT(), "pipe_t pipe = PIPE_S"),
):
    function(_name, "uint16_t flagId", _call, template=_template)

# What the routines and the Matmul library use where the chip polls GM. An `internal` instruction is none of the chip's,
# and takes no time. `hangRule` is the address of the name of the rule that a wait with no end breaks.
_KEY = "channel number part"
SIGNAL = instruction("Signal", native("send_signal", f"{_KEY} pipe"), traits="internal")
AWAIT_SIGNAL = instruction("AwaitSignal", native("await_signal", f"{_KEY} signals waiters hangRule"), traits="internal")
# This orders nothing: an AwaitSignal does that afterwards.
instruction("AwaitEither", native("await_either", f"{_KEY} otherChannel otherNumber hangRule"), traits="internal")
# What the vendor's Matmul takes for itself: cross-core flags, and the start of the system workspace.
instruction("CountAnswers", native("count_answers", "flagId change onBoth isAtStart"), traits="internal")
instruction("TakeWorkspace", native("take_workspace", "start size"), traits="internal")

_AIV_ONLY = "bool isAIVOnly = true"
_WORKSPACES = "Global<int32_t> gmWorkspace, Local<int32_t> ubWorkspace"
_OPERANDS = "gmWorkspace:GM ubWorkspace"
SYNC_ALL = instruction("SyncAll", native("sync_all", "isAIVOnly"))
function("SyncAll", "", SYNC_ALL(isAIVOnly="isAIVOnly"), template=_AIV_ONLY)
function(
    "SyncAll",
    f"{_WORKSPACES}, int32_t usedCores = 0",
    instruction("SyncAll", routine("software_sync_all", "usedCores:65535"), "S", _OPERANDS)(),
    template=_AIV_ONLY,
)
for _name, _routine in (("IBSet", "mailbox_set"), ("IBWait", "mailbox_wait")):
    function(
        _name,
        f"{_WORKSPACES}, int32_t blockIdx, int32_t eventID",
        instruction(_name, routine(_routine, "blockIdx:65535 eventID:65535 slots"), "S", _OPERANDS)(
            slots="core().blocks * (isAIVOnly ? 1 : 2)"
        ),
        template=_AIV_ONLY,
    )
for _name, _routine, _after in (
    ("InitDetermineComputeWorkspace", "start_turns", []),
    ("WaitPreBlock", "wait_turn", []),
    ("NotifyNextBlock", "pass_turn", [leaves(mask_low=-1, mask_high=-1, mask_counter=0)]),
):
    function(_name, _WORKSPACES, instruction(_name, routine(_routine), "S", _OPERANDS)(), *_after)

_GROUP = "index arriveSize:1..65535 waitSize:1..65535 round"
for _name, _routine in (("GroupBarrier", "open_group"), ("Arrive", "group_arrive"), ("Wait", "group_wait")):
    instruction(_name, routine(_routine, _GROUP), "S", "groupWorkspace:GM@512 ub")

CLEAN = instruction("DataCacheCleanAndInvalid", native("clean_cache", "address entire"))
_ENTIRE = "entireType == CacheLine::ENTIRE_DATA_CACHE"
_CLEAN_GM, _LINES = CLEAN(address="dst.GetPhyAddr()", entire=_ENTIRE), "class T, CacheLine entireType"
function("DataCacheCleanAndInvalid", "Global<T> dst", _CLEAN_GM, template=_LINES)
function(
    "DataCacheCleanAndInvalid",
    "Global<T> dst",
    _CLEAN_GM.when("dcciDst != DcciDst::CACHELINE_UB"),
    template=f"{_LINES}, DcciDst dcciDst",
)

_BYPASS = native("bypass_cache", "store value")
_WHOLE_NUMBERS = 'static_assert(std::is_integral_v<T>, "only integers can bypass the data cache");'
function(
    "WriteGmByPassDCache",
    "T* addr, T value",
    _WHOLE_NUMBERS,
    instruction("WriteGmByPassDCache", _BYPASS, "S", "addr:GM")(
        addr="::ascsim::global_operand(addr)", store=1, value="::ascsim::bits(value)"
    ),
    template="class T",
)
function(
    "ReadGmByPassDCache",
    "T* addr",
    _WHOLE_NUMBERS,
    instruction("ReadGmByPassDCache", _BYPASS, "S", "addr:GM")(addr="::ascsim::global_operand(addr)"),
    "return ::ascsim::from_bits<T>(result);",
    template="class T",
    returns="T",
)

# These change only speed on the chip, or nothing at all outside a SuperKernel. Scalar accesses complete in order
# here, so DataSyncBarrier has nothing left to wait for.
HINT = instruction("Hint", steady("hint"))
for _names, _arguments, _template in (
    ("DataSyncBarrier", "", "MemDsbT kind"),
    ("ICachePreLoad", "int64_t preFetchLen", ""),
    ("DataCachePreload", "Global<uint64_t> src, T cacheOffset", "class T"),
    ("SetMMRowMajor SetMMColumnMajor MetricsProfStart MetricsProfStop", "", ""),
    ("SetMMLayoutTransform", "bool mmLayoutMode", ""),
    ("SetSyncBaseAddr", "uint64_t config", ""),
    ("SetNextTaskStart", "", "pipe_t AIV_PIPE = PIPE_MTE3, pipe_t AIC_PIPE = PIPE_FIX, bool FORCE = false"),
    ("WaitPreTaskEnd", "", "bool FORCE = false"),
    ("Nop", "", "int count = 1"),
    # No line of UB is ever cached on this chip.
    ("DataCacheCleanAndInvalid", "Local<T> dst", f"{_LINES}, DcciDst dcciDst"),
):
    function(_names, _arguments, HINT(), template=_template)
