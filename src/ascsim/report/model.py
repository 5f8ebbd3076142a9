"""The record of a run. Its JSON form is a contract: keys may be added, never changed."""

import dataclasses
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Self

from ascsim.errors import InvalidInput
from ascsim.report.origins import Origin
from ascsim.report.sites import Site, own_fields

if TYPE_CHECKING:
    from ascsim.report.profile import Profile

SCHEMA = 1
EXIT_CODES = {"ok": 0, "findings": 1, "invalid": 2, "unsupported": 3, "failed": 4}
KINDS = (
    "race core-race stale-cache out-of-bounds misaligned uninitialized use-after-free capacity deadlock "
    "unpaired-event queue-misuse bad-parameter overlap unsupported-dtype leak redundant-sync"
).split()


class _NotAReport(InvalidInput, ValueError):
    """A ValueError too, like the JSON errors that its readers already expect."""


@dataclass
class Finding:
    kind: str
    severity: str  # "error" or "warning"
    message: str
    fix: str
    count: int = 1
    sites: list[Site] = field(default_factory=list)  # where it was seen, then the other lines that take part
    buffer: str = ""
    kernel: str = ""
    core: str = ""  # the first that it was seen on
    cores: int = 0
    accepted: str = ""  # the place of the comment or entry that accepts it, and its reason
    launch: int | None = None  # the first that had it, as an index into Report.launches

    @property
    def is_failing(self) -> bool:
        return self.severity == "error" and not self.accepted

    @classmethod
    def from_json(cls, record: dict[str, Any]) -> Self:
        return cls(**own_fields(cls, record, sites=[Site.from_json(site) for site in record["sites"]]))


@dataclass
class Advice:
    kind: str  # bank-conflict, small-copy, misaligned-copy, single-buffer, barrier or uneven-cores
    message: str
    fix: str
    time_us: float  # about what following it could save
    sites: list[Site] = field(default_factory=list)

    @classmethod
    def from_json(cls, record: dict[str, Any]) -> Self:
        return cls(**own_fields(cls, record, sites=[Site.from_json(site) for site in record["sites"]]))


@dataclass
class Launch:
    kernel: str
    cores: int
    instructions: int
    checker_bytes: int = 0  # the memory that the race checker held when the first blocks had ended
    type: str = ""  # AIV_ONLY, AIC_ONLY, MIX_AIC_1_2 and so on
    blocks: int = 0
    # Only a tile graph has these.
    tasks: int = 0
    programs: int = 0
    cube_cores: int = 0

    # The rest is the timing model's estimate. A launch that was stopped has none.
    task_us: float | None = None
    range_us: list[float] = field(default_factory=list)  # low and high: where a measurement is likely to lie
    start_us: float = 0  # launches follow one another
    mhz: int = 0
    # Means over the cores of a kind: the time of `aic` and `aiv`, and the busy time of `aiv_vec`, `aic_mac` and so on.
    cores_us: dict[str, float] = field(default_factory=dict)
    pipes_us: dict[str, float] = field(default_factory=dict)
    bound: str = ""  # what limits the kernel, in words
    advice: list[Advice] = field(default_factory=list)
    # For a roofline. `work` has `cube_ops`, `vector_ops`, `gm_bytes` and `hbm_bytes`; `peaks` has the most of each
    # that the whole chip could do in a microsecond, for the types that the kernel uses.
    work: dict[str, float] = field(default_factory=dict)
    peaks: dict[str, float] = field(default_factory=dict)
    critical_path_us: float = 0  # of a graph: the longest chain of dependent tasks
    record_bytes: int = 0  # the memory of the record that the model replayed
    # `file`, `line`, `code`, `pipe` and `busy_us`, only if a timeline was asked for.
    lines: list[dict[str, Any]] = field(default_factory=list)

    @classmethod
    def from_json(cls, record: dict[str, Any]) -> Self:
        return cls(**own_fields(cls, record, advice=[Advice.from_json(advice) for advice in record.get("advice", ())]))


@dataclass
class Report:
    soc: str
    status: str = "ok"  # a key of EXIT_CODES
    findings: list[Finding] = field(default_factory=list)
    launches: list[Launch] = field(default_factory=list)
    message: str = ""  # why the run was invalid, unsupported or failed
    sites: list[Site] = field(default_factory=list)  # and where
    notes: list[str] = field(default_factory=list)  # the limits that the run has reached
    # How often each operation ran on the host, in the place of a kernel of the vendor's. They have no time.
    untimed: dict[str, int] = field(default_factory=dict)
    origins: list[Origin] = field(default_factory=list)
    # `path`, `file`, `line`, `launch`, `core`, `iteration`, `name`, `writes`, `dtype` and `uninitialized`.
    dumps: list[dict[str, Any]] = field(default_factory=list)
    # By index into `launches`, if a timeline was asked for. They are no part of the JSON form.
    profiles: dict[int, "Profile"] = field(default_factory=dict, repr=False, compare=False)

    @property
    def errors(self) -> list[Finding]:
        """Those that are accepted are left out."""
        return [finding for finding in self.findings if finding.is_failing]

    @property
    def exit_code(self) -> int:
        return EXIT_CODES[self.status]

    def add_note(self, note: str) -> None:
        if note not in self.notes:
            self.notes.append(note)

    def add_untimed(self, name: str, times: int = 1) -> None:
        self.untimed[name] = self.untimed.get(name, 0) + times

    def to_json(self) -> dict[str, Any]:
        record = dataclasses.asdict(dataclasses.replace(self, profiles={}))
        del record["profiles"]
        return {"schema": SCHEMA, **record}

    @classmethod
    def from_json(cls, record: dict[str, Any]) -> Self:
        try:
            parts = {
                "findings": [Finding.from_json(finding) for finding in record["findings"]],
                "launches": [Launch.from_json(launch) for launch in record["launches"]],
                "sites": [Site.from_json(site) for site in record.get("sites", ())],
                "origins": [Origin.from_json(origin) for origin in record.get("origins", ())],
            }
            return cls(**own_fields(cls, record, **parts))
        except (KeyError, TypeError, AttributeError) as error:
            problem = f"it has no {error}" if isinstance(error, KeyError) else error
            raise _NotAReport(f"this is not a report of ascsim: {problem}") from None
