"""An architecture: the rules that all chips of one NpuArch share. Sizes and core counts are the chip's own."""

import functools
from dataclasses import dataclass, field
from typing import NamedTuple

from ascsim.elements import Element
from ascsim.isa.model import Call, Family, Function, Instruction
from ascsim.platform.chip import DEFAULT_SOC


class Memory(NamedTuple):
    name: str
    alignment: int
    hardware: str  # the enumerator of AscendC::Hardware
    positions: tuple[str, ...]  # the TPosition values that lie in it
    size: str | int  # on a core: the platform's name for that figure, or else the bytes


class KernelType(NamedTuple):
    name: str
    cube_cores: int  # for each block
    vector_cores: int


class Rates(NamedTuple):
    """The timing model's constants, in core cycles and bytes unless a name says otherwise. See docs/timing.md."""

    completion_us: float
    prologue_us: float
    dispatch_us: float
    cold_us: float
    slot_cycles: float
    python_call_cycles: float
    access_cycles: float
    python_access_cycles: float
    line_cycles: float
    fetch_cycles: float
    wait_cycles: float
    cross_core_cycles: float
    queue_depth: float
    issue_cycles: float
    vector_latency: float
    read_write_conflict: float
    mmad_cycles: float
    mmad_idle_cycles: float
    load_latency: float
    l0a_rate: float
    l0b_rate: float
    table_rate: float
    fixpipe_elements: float
    vector_core_rate: float
    cube_core_rate: float
    store_rate: float
    fixpipe_rate: float
    miss_rate: float
    copy_cycles: float
    nz_row_cycles: float
    read_latency: float
    write_latency: float
    miss_latency: float
    l2_rate: float
    hbm_bytes_per_us: float
    nz_request_bytes: float
    bypass_request_bytes: float
    hbm_copy_bytes: float
    write_back_cost: float
    shared_slowdown: float
    shared_hit_slowdown: float
    # Of vector functions.
    function_cycles: float = 0
    register_cycles: float = 0
    transfer_cycles: float = 0
    thread_setup_cycles: float = 0
    thread_slot_cycles: float = 0
    thread_access_cycles: float = 0
    thread_conflict_cycles: float = 0
    thread_barrier_cycles: float = 0
    thread_latency: float = 0
    read_line_cycles: float = 0
    write_line_cycles: float = 0
    local_atomic_cycles: float = 0
    global_atomic_cycles: float = 0
    division_cycles: float = 0
    long_division_cycles: float = 0
    pair_division_cycles: float = 0
    ragged_share: float = 1  # how much a burst pays for the further requests that its misalignment makes


@dataclass(eq=False, repr=False)
class Arch:
    number: int
    build_names: tuple[str, ...]  # what a value of --npu-arch starts with
    macros: tuple[str, ...]
    core_macros: dict[str, tuple[str, ...]]  # for the code of "vector" or "cube" cores alone
    pipes: tuple[str, ...]
    vector_core_pipes: tuple[str, ...]
    cube_core_pipes: tuple[str, ...]
    memories: tuple[Memory, ...]
    positions: list[str]
    dtypes: dict[str, Element]  # by their short names, in the engine's order
    registers: dict[str, int]  # each core's mode registers, with their first values
    events: list[str]
    # (source, destination) of a queue -> (the memory of its buffers, the event from EnQue to DeQue).
    queue_routes: dict[tuple[str, str], tuple[str, str]]
    queue_ends: dict[str, tuple[str, str]]  # TQue<position> is TQueBind<source, destination>
    kernel_types: tuple[KernelType, ...]
    enums: dict[str, str]
    internal_enums: dict[str, str]
    quant_modes: str
    figures: dict[str, int]  # constants of the engine, which has each under its name
    rates: Rates
    call_cycles: dict[str, float]  # by an instruction's name, or else by its pipe
    vector_latencies: dict[str, float]
    ranges: dict[str, tuple[float, float]]  # of the measured time over the estimate, by what bounds a launch
    matmul_step_cycles: dict[str, int]
    matmul_setup_cycles: dict[str, int]
    matmul_server_cycles: int
    families: tuple[Family, ...]
    # The names of its chips in operator projects, and a pattern for the folders and file endings of its own code.
    compute_units: tuple[str, ...] = ("ascend910b", "ascend910_93")
    code_folders: str = "arch22|arch32"
    usual_soc: str = DEFAULT_SOC  # for a program that is built for it, when no chip is named
    constants: dict[str, str] = field(default_factory=dict)  # those of scalar.CONSTANTS that have other values
    # An architecture may start from all the entries of an older one, and then says what becomes of them.
    borrowed: frozenset[Instruction] = frozenset()  # they may have more types here than their entries list
    in_place: dict[Instruction, Call] = field(default_factory=dict)  # what functions issue instead of each
    unsimulated: frozenset[Instruction] = frozenset()  # a function that would issue one stops the run
    dropped: tuple[Function, ...] = ()
    has_vector_functions: bool = False  # on registers and of SIMT threads; pipe V then keeps its own work in order
    lifted_rules: frozenset[str] = frozenset()  # of toolchain/refusals.py

    def __post_init__(self) -> None:
        self.name = f"dav-{self.number}"
        self.pipe_all = len(self.pipes)
        self.memory_names = tuple(memory.name for memory in self.memories)
        self.instructions = [entry for family in self.families for entry in family.instructions]
        dropped = set(map(id, self.dropped))
        self.functions = [entry for family in self.families for entry in family.functions if id(entry) not in dropped]
        self.records = {entry.name: entry for family in self.families for entry in family.records}
        for index, entry in enumerate(self.instructions):
            entry.index = index

    def issued(self, call: Call) -> Call:
        """What a step of a function comes to here."""
        if not (own := self.in_place.get(call.instruction)):
            return call
        # A count leaves the mask registers alone.
        bindings = {name: text.replace("MaskForm::COUNT", "MaskForm::SPLIT") for name, text in call.bindings.items()}
        return Call(own.instruction, bindings | own.bindings, call.condition)

    @functools.cached_property
    def global_enums(self) -> dict[str, str]:
        """Those that the vendor declares outside its namespace and without a scope."""
        return {
            "pipe_t": " ".join(f"PIPE_{pipe}" for pipe in (*self.pipes, "ALL")),
            "event_t": " ".join(f"EVENT_ID{index}" for index in range(self.figures["EVENT_IDS"])),
            "QuantMode_t": self.quant_modes,
            "pad_t": "PAD_NONE",
            "KernelMetaType": " ".join(f"KERNEL_TYPE_{kind.name}" for kind in self.kernel_types),
        }
