"""The record of a run. Its JSON form is a contract: keys may be added, never changed."""

import dataclasses
from dataclasses import dataclass, field
from typing import Any, Self

SCHEMA = 1
EXIT_CODES = {"ok": 0, "findings": 1, "invalid": 2, "unsupported": 3, "failed": 4}
KINDS = (
    "race core-race stale-cache out-of-bounds misaligned uninitialized use-after-free capacity deadlock "
    "unpaired-event queue-misuse bad-parameter overlap unsupported-dtype leak redundant-sync"
).split()


def _known(cls: Any, record: dict[str, Any], **parts: Any) -> dict[str, Any]:
    """Leaves out the keys of later versions."""
    return {entry.name: record[entry.name] for entry in dataclasses.fields(cls) if entry.name in record} | parts


@dataclass(frozen=True)
class Location:
    file: str
    line: int


@dataclass
class Site:
    """A line of the user's code, what happens there, and the calls that led to it, innermost first."""

    file: str
    line: int
    label: str = ""
    callers: list[Location] = field(default_factory=list)

    @classmethod
    def from_json(cls, record: dict[str, Any]) -> Self:
        return cls(**_known(cls, record, callers=[Location(**_known(Location, c)) for c in record["callers"]]))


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

    @classmethod
    def from_json(cls, record: dict[str, Any]) -> Self:
        return cls(**_known(cls, record, sites=[Site.from_json(site) for site in record["sites"]]))


@dataclass
class Launch:
    kernel: str
    cores: int
    instructions: int
    checker_bytes: int = 0  # the memory that the race checker held at the end

    @classmethod
    def from_json(cls, record: dict[str, Any]) -> Self:
        return cls(**_known(cls, record))


@dataclass
class Report:
    soc: str
    status: str = "ok"  # a key of EXIT_CODES
    findings: list[Finding] = field(default_factory=list)
    launches: list[Launch] = field(default_factory=list)
    message: str = ""  # why the run was invalid, unsupported or failed
    sites: list[Site] = field(default_factory=list)  # and where

    @property
    def errors(self) -> list[Finding]:
        return [finding for finding in self.findings if finding.severity == "error"]

    @property
    def exit_code(self) -> int:
        return EXIT_CODES[self.status]

    def to_json(self) -> dict[str, Any]:
        return {"schema": SCHEMA, **dataclasses.asdict(self)}

    @classmethod
    def from_json(cls, record: dict[str, Any]) -> Self:
        parts = {
            "findings": [Finding.from_json(finding) for finding in record["findings"]],
            "launches": [Launch.from_json(launch) for launch in record["launches"]],
            "sites": [Site.from_json(site) for site in record.get("sites", ())],
        }
        return cls(**_known(cls, record, **parts))
