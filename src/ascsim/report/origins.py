"""Where a value came from: the chain of instructions behind one element of a kernel's argument."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any, Self

from ascsim.errors import InvalidInput
from ascsim.report.sites import Site, own_fields

# A name, and then its indices.
ELEMENT = re.compile(r"([^\s\[\]]+)\s*((?:\[\s*-?\d{1,18}\s*(?:,\s*-?\d{1,18}\s*)*\]\s*)+)")


def checked_elements(what: str, given: Iterable[object]) -> list[str]:
    elements = [str(element).strip() for element in given]
    for element in elements:
        if not ELEMENT.fullmatch(element):
            raise InvalidInput(f"{what} takes an element such as 'y[17]' or 'y[3, 4]', not {element!r}")
    return elements


@dataclass
class Source:
    """A value that went into a step."""

    place: str  # `x[17]` of the kernel's argument, `xLocal+17` from the address that the call was given, or `scalar`
    value: str
    step: int | None = None  # the one that made it, as an index into Origin.steps
    note: str = ""

    def __str__(self) -> str:
        notes = [*([] if self.step is None else [f"step {self.step + 1}"]), *filter(None, [self.note])]
        return f"{self.place} = {self.value}" + f" ({'; '.join(notes)})" * bool(notes)


@dataclass
class Step:
    """One call, and the element that it made. With no `value`, it is one that came by and left the element alone."""

    call: str
    place: str
    value: str
    sources: list[Source] = field(default_factory=list)
    sites: list[Site] = field(default_factory=list)  # its own line, and then those that set its mask or atomic mode
    core: str = ""
    iteration: int | None = None  # how often the core had run this line before
    launch: str = ""  # if it is an earlier one
    note: str = ""

    @classmethod
    def from_json(cls, record: dict[str, Any]) -> Self:
        sources = [Source(**own_fields(Source, source)) for source in record["sources"]]
        return cls(**own_fields(cls, record, sources=sources, sites=[*map(Site.from_json, record["sites"])]))


@dataclass
class Origin:
    # "asked" for, a "mismatch" with the reference, or a "nan" that a failed run left.
    reason: str
    element: str
    value: str  # none if the element was not found, and then `message` says why
    message: str
    kernel: str = ""
    launch: int | None = None  # an index into Report.launches
    steps: list[Step] = field(default_factory=list)  # the latest first
    birth: int | None = None  # for NaN, the step that made it from numbers

    @classmethod
    def from_json(cls, record: dict[str, Any]) -> Self:
        return cls(**own_fields(cls, record, steps=[*map(Step.from_json, record["steps"])]))
