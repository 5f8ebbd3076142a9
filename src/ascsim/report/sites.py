"""Lines of the user's code."""

import dataclasses
from dataclasses import dataclass, field
from typing import Any, Self


def own_fields(cls: Any, record: dict[str, Any], **parts: Any) -> dict[str, Any]:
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
        return cls(**own_fields(cls, record, callers=[Location(**own_fields(Location, c)) for c in record["callers"]]))
