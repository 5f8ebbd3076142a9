"""The shapes of the table's entries, and the families that hold them.

An `Instruction` is what the engine executes. A `Function` is one C++ overload, which issues instructions.
The headers, the engine's dispatch table, the legal types and `ascsim api` all come from these.
"""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import NamedTuple

# Elements of 16 and of 32 bits that the vector pipe does in a cycle, unless the manual gives less.
WHOLE_REPEAT = (128, 64)
# The pipe of a route that the chip reaches only through a library that is not simulated.
NOT_SIMULATED = "NOT_SIMULATED"


class Param(NamedTuple):
    name: str
    limits: tuple[int, int] | None


class Handler(NamedTuple):
    """What executes an instruction: `run_<name>` in native/, or a routine of that name in engine/routines/."""

    name: str
    params: tuple[Param, ...]
    is_native: bool
    # What it touches and answers follows from its parameters and from the state of queues and flags, never from values.
    # A loop of such calls can be taken as a run: see native/cores/loops.h.
    is_steady: bool = False


def _params(text: str) -> tuple[Param, ...]:
    """Parses "count:4095 stride:1..16 value": a name, then its largest value or its range."""
    params = []
    for word in text.split():
        name, _, limits = word.partition(":")
        low, _, high = limits.rpartition("..")
        params.append(Param(name, (int(low or 0), int(high, 0)) if limits else None))
    return tuple(params)


def native(name: str, params: str = "") -> Handler:
    return Handler(name, _params(params), is_native=True)


def steady(name: str, params: str = "") -> Handler:
    return Handler(name, _params(params), is_native=True, is_steady=True)


def routine(name: str, params: str = "") -> Handler:
    return Handler(name, _params(params), is_native=False)


class Operand(NamedTuple):
    name: str
    memories: tuple[str, ...]
    alignment: int  # 0 is the memory's own
    is_apart: bool = False  # the first operand may overwrite none of the bytes that are used of this one


class Signature(NamedTuple):
    """One legal combination of operand types."""

    types: tuple[str, ...]  # of the leading operands
    variant: int | None = None  # the value of the instruction's `variant` parameter
    intrinsic: str = ""  # the chip must list `token` for this intrinsic; without one, the API manual decides
    token: str = ""
    not_in: tuple[str, ...] = ()  # memories in which neither of the first two operands may then lie


def same(types: str, intrinsic: str = "") -> tuple[Signature, ...]:
    """Signatures in which the first operand's type decides."""
    return tuple(Signature((dtype,), None, intrinsic, dtype) for dtype in types.split())


def combinations(text: str) -> tuple[Signature, ...]:
    """Parses "f32,f16 f16,f16": the types of the leading operands, in order."""
    return tuple(Signature(tuple(word.split(","))) for word in text.split())


class Spellings(NamedTuple):
    """The names under which a lane-by-lane instruction takes pointers. Their parameters follow from its operands."""

    c: str = ""  # in the C API
    raw: str = ""  # as a compiler intrinsic
    has_scalar: bool = False


class Relay(NamedTuple):
    """On a core that has issued RelayCopies, this routine takes the instruction's place on these routes."""

    routine: str
    routes: tuple[tuple[str, str], ...]


@dataclass(eq=False)
class Instruction:
    name: str
    handler: Handler
    pipe: str | dict[tuple[str, str], str]  # or, by the memories of the first two operands
    operands: tuple[Operand, ...]
    signatures: tuple[Signature, ...]  # none: any type
    variant: str  # "parameter:Enum", if a parameter takes part in the signature
    compute: str  # a lane's result, in C++: see vector.py
    traits: frozenset[str]  # see vector.py; `answers` marks one whose result the scalar unit waits for
    throughput: tuple[float, float]
    spellings: Spellings = field(default_factory=Spellings)
    relay: Relay | None = None
    index: int = -1  # the opcode, which its Arch gives it

    @property
    def has_mixed_types(self) -> bool:
        return len(self.signatures[0].types) > 1

    def __call__(self, **bindings: object) -> "Call":
        return Call(self, {name: str(value) for name, value in bindings.items()})


class Call(NamedTuple):
    """An instruction inside a function. What `bindings` leaves out comes from the argument or field of that name."""

    instruction: Instruction
    bindings: dict[str, str]
    condition: str = ""  # in C++

    def when(self, condition: str) -> "Call":
        return self._replace(condition=condition)


class Argument(NamedTuple):
    type: str
    name: str
    suffix: str  # an array's brackets, or a default value


def arguments(text: str) -> tuple[Argument, ...]:
    parsed = []
    for part in filter(None, re.split(r",\s+(?![^<]*>)", text)):
        match = re.fullmatch(r"(.+?) (\w+)((?:\[\w*\])?(?: = .+)?)", part)
        assert match, part
        parsed.append(Argument(*match.groups()))
    return tuple(parsed)


@dataclass
class Function:
    name: str
    template: str
    arguments: tuple[Argument, ...]
    steps: tuple[Call | str, ...]  # text is C++, in which `result` and `words` are those of the call before
    returns: str
    is_global: bool


@dataclass
class Record:
    """A parameter struct. Each constructor lists the fields that it takes, in order."""

    name: str
    fields: tuple[Argument, ...]
    constructors: tuple[tuple[str, ...], ...]
    template: str
    aliases: dict[str, str] = field(default_factory=dict)  # field -> its second spelling


class Family:
    """Related entries, which an Arch takes as a whole."""

    def __init__(self) -> None:
        self.instructions: list[Instruction] = []
        self.functions: list[Function] = []
        self.records: list[Record] = []

    def instruction(
        self,
        name: str,
        handler: Handler,
        pipe: str | dict[tuple[str, str], str] = "S",
        operands: str = "",
        types: Iterable[Signature] = (),
        *,
        variant: str = "",
        compute: str = "",
        traits: str = "",
        apart: str = "",
        throughput: tuple[float, float] = WHOLE_REPEAT,
    ) -> Instruction:
        """`operands` reads "dst:L0C@1024 src:GM|L1": a name, its memories (UB if left out) and its alignment."""
        parsed = []
        for word in operands.split():
            word, _, alignment = word.partition("@")
            operand, _, memories = word.partition(":")
            places = tuple((memories or "UB").split("|"))
            parsed.append(Operand(operand, places, int(alignment or 0), operand in apart.split()))
        entry = Instruction(
            name, handler, pipe, tuple(parsed), tuple(types), variant, compute, frozenset(traits.split()), throughput
        )
        self.instructions.append(entry)
        return entry

    def function(
        self,
        names: str,
        args: str,
        *steps: Call | str,
        template: str = "",
        returns: str = "void",
        is_global: bool = False,
    ) -> None:
        """Adds one overload under each of `names`. In `args`, Local<T> and Global<T> stand for constant tensors."""
        self.functions += (
            Function(name, template, arguments(args), steps, returns, is_global) for name in names.split()
        )

    def record(self, name: str, fields: str, *constructors: str, template: str = "", **aliases: str) -> None:
        """A constructor is a list of field names, or the number of leading fields. Without any, it takes them all."""
        parsed = arguments(fields)
        names = tuple(entry.name for entry in parsed)
        taken = tuple(names[: int(text)] if text.isdigit() else tuple(text.split()) for text in constructors)
        self.records.append(Record(name, parsed, taken or (names,), template, aliases))
