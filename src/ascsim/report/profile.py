"""Where a launch's predicted time goes, in the detail that the trace and the page need. Times are in microseconds."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from typing import Any, NamedTuple, Self

from ascsim.report import source
from ascsim.report.sites import Site

# A run's timelines hold this many events in all. Past it, neighbouring instructions are drawn as one.
MAX_EVENTS = 200_000
MAX_TASKS = 20_000  # of one launch


class Event(NamedTuple):
    """An instruction, or on pipe S a stretch of scalar code. Its start counts from the start of the launch."""

    core: int  # an index into Profile.cores
    pipe: str  # S, V, M, MTE1, MTE2, MTE3 or FIX
    site: int  # an index into Profile.sites; of the first instruction, if there are several
    start_us: float
    duration_us: float
    instructions: int  # more than 1 where the timeline was thinned
    block: int
    bytes: int  # moved to or from GM
    waited_us: float  # how long its pipe stood idle for the instruction at `waited_site`
    waited_site: int  # -1 if it waited for none
    # Of an event that stands for several instructions: the time between them, and their other sites.
    idle_us: float = 0
    other_sites: Sequence[int] = ()


class LineTime(NamedTuple):
    """One site's instructions on one pipe. Exact, whether or not the events were thinned."""

    site: int
    pipe: str  # a key of Launch.pipes_us, such as aiv_vec
    instructions: int  # on all cores
    busy_us: float  # the mean over the cores of that kind
    waited_us: float


class Buffer(NamedTuple):
    """A stretch of on-chip memory that the first block declared. Buffers may overlap."""

    memory: str
    start: int
    length: int
    site: int
    # The rest is of one that was used. It is live from a write to the last read of what that wrote.
    used: int = 0  # from its start to the last byte touched
    first_site: int = -1
    last_site: int = -1
    life: str = ""  # how much of each stretch of its core's instructions it was live for, as digits from 0 to 9
    is_in_peak: bool = False


class Peak(NamedTuple):
    """The most bytes of one memory that were in live buffers at once, going by the order of the program."""

    memory: str
    size: int
    site: int  # where that was first reached
    instructions: int  # that its core ran on tensors
    is_cut: bool = False  # there were more, which were not followed


class Task(NamedTuple):
    """One task of a tile graph. Its instructions are the events whose `block` is its id."""

    id: int
    core: int
    program: int
    site: int  # of its last operation
    start_us: float
    duration_us: float
    predecessors: list[int]
    is_critical: bool


@dataclass
class Profile:
    cores: list[str] = field(default_factory=list)  # the chip's, named like core0.veccore1 and core0.cubecore0
    # A label is the instruction's name. A site with no line information has an empty file.
    sites: list[Site] = field(default_factory=list)
    events: list[Event] = field(default_factory=list)  # those of one core and pipe are in order, and do not overlap
    lines: list[LineTime] = field(default_factory=list)
    buffers: list[Buffer] = field(default_factory=list)
    memory_sizes: dict[str, int] = field(default_factory=dict)
    thinned: str = ""  # says how, if the events were
    tasks: list[Task] = field(default_factory=list)
    peaks: list[Peak] = field(default_factory=list)

    def line_times(self) -> list[dict[str, Any]]:
        """For Launch.lines. One line has several sites if it is reached through several calls."""
        busy: dict[tuple[str, int, str], float] = {}
        for entry in self.lines:
            key = self.sites[entry.site].file, self.sites[entry.site].line, entry.pipe
            busy[key] = busy.get(key, 0) + entry.busy_us
        return [
            {"file": file, "line": line, "code": source.code_at(file, line), "pipe": pipe, "busy_us": time_us}
            for (file, line, pipe), time_us in sorted(busy.items())
        ]

    def to_json(self) -> dict[str, Any]:
        return vars(self) | {"sites": [asdict(site) for site in self.sites]}

    @classmethod
    def from_json(cls, record: dict[str, Any]) -> Self:
        return cls(
            record["cores"],
            [Site.from_json(site) for site in record["sites"]],
            [Event(*event) for event in record["events"]],
            [LineTime(*line) for line in record["lines"]],
            [Buffer(*buffer) for buffer in record["buffers"]],
            record["memory_sizes"],
            record["thinned"],
            [Task(*task) for task in record.get("tasks", ())],
            [Peak(*peak) for peak in record["peaks"]],
        )
