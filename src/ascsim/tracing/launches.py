"""The launches that have been traced, and the names by which their users know memory."""

import math
import re
from collections.abc import Mapping
from typing import NamedTuple

from ascsim.elements import Element
from ascsim.engine.native import engine
from ascsim.findings import python_names, python_sites
from ascsim.findings.wording import Running, Wording, lines_of
from ascsim.isa.legality import Legality
from ascsim.report.origins import ELEMENT


def is_lowered(site: int) -> bool:
    """Whether the instruction is ascsim's own choice, as those of a library's function or a tile graph's line are."""
    return bool(engine.place_of(site) or python_sites.library_call(engine.python_frames(site)))


class NotFound(Exception):
    """Says why a launch has no such element."""


class Argument(NamedTuple):
    """A pointer that a kernel was given."""

    address: int
    size: int  # in bytes. A C++ pointer reaches to the end of its allocation
    element: Element | None  # unknown for GM_ADDR, until the kernel is seen to use it
    shape: tuple[int, ...] = ()

    def index_of(self, address: int, size: int) -> str:
        flat = (address - self.address) // size
        if len(self.shape) < 2 or math.prod(self.shape) * size != self.size:
            return str(flat)
        return ", ".join(str(flat // math.prod(self.shape[axis + 1 :]) % n) for axis, n in enumerate(self.shape))

    def address_of(self, name: str, index: list[int], size: int) -> int:
        """One number counts through all of its elements."""
        shape = self.shape if len(index) > 1 else (self.size // size,)
        if len(index) != len(shape):
            has = f"has {len(shape)} dimensions" if shape else "has no shape here, so give one index"
            raise NotFound(f"`{name}` {has}")
        flat = 0
        for position, extent in zip(index, shape, strict=True):
            if not -extent <= position < extent:
                raise NotFound(f"`{name}` has only {' x '.join(map(str, shape))} elements")
            flat = flat * extent + position % extent
        return self.address + flat * size


class Launched(NamedTuple):
    number: int  # among those of this process
    running: Running
    arguments: Mapping[str, Argument]
    legality: Legality

    def core_name(self, core: int) -> str:
        return self.running.names([core])

    def argument_at(self, address: int) -> tuple[str, Argument] | None:
        """Of those that overlap there, the one that starts nearest."""
        inside = (entry for entry in self.arguments.items() if 0 <= address - entry[1].address < entry[1].size)
        return max(inside, key=lambda entry: entry[1].address, default=None)

    def find(self, element: str) -> tuple[str, list[int]]:
        """The argument and the index of `y[3, 4]` or `y[3][4]`. The tensors of a list have names such as `y[3]`."""
        match = ELEMENT.fullmatch(element)
        assert match
        name, index = match[1], [int(number) for number in re.findall(r"-?\d+", match[2])]
        if name not in self.arguments and index[1:] and f"{name}[{index[0]}]" in self.arguments:
            return f"{name}[{index[0]}]", index[1:]
        if name not in self.arguments:
            names = ", ".join(f"`{name}`" for name in self.arguments) or "none"
            raise NotFound(f"{self.running.kernel} has no tensor argument `{name}`; it has {names}")
        return name, index

    def call_at(self, site: int, operand: int = -1) -> tuple[str, str]:
        """What the user calls the instruction at a site, and that operand of it. The second may be unknown."""
        wording = Wording(site, 0, -1, {"operand": operand}, self.running, self.legality)
        call, name = wording.op().partition(" (in its")[0], wording.name()
        if any(map(python_sites.is_python, lines_of(site)[:1])):
            call = python_names.translated(call)
        return call, name.strip("`") if name.startswith("`") else ""
