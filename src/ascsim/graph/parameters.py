"""What a task (esg) passes, and what the program (psg) that it runs expects."""

import enum
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

from ascsim.graph import fields
from ascsim.graph.enums import CoreType, DataType
from ascsim.graph.fields import GraphError

_INDEX_BITS = 28
NOT_CONNECTED = -1


class ParamKind(enum.IntEnum):
    TENSOR = 0  # an input or output of the whole graph
    INCAST = 1  # an intermediate that another task wrote
    OUTCAST = 2  # an intermediate for other tasks


_LISTS = ("tensors", "incasts", "outcasts")
_STORED_LISTS = ("tensor_params", "incast_params", "outcast_params")


class ParamLoc(int):
    """A parameter's kind and its index among those of that kind, in one number."""

    __slots__ = ()

    def __new__(cls, loc: int) -> Self:
        if not 0 <= fields.whole(loc, "a location") >> _INDEX_BITS < len(ParamKind):
            raise GraphError(f"unknown location {loc}: its tag is {loc >> _INDEX_BITS}, and the tags are 0, 1 and 2")
        return super().__new__(cls, loc)

    @classmethod
    def of(cls, kind: int, index: int) -> Self:
        if not 0 <= index < 1 << _INDEX_BITS:
            raise GraphError(f"a parameter's index must be from 0 to {(1 << _INDEX_BITS) - 1}, not {index}")
        return cls(kind << _INDEX_BITS | index)

    @property
    def kind(self) -> ParamKind:
        return ParamKind(self >> _INDEX_BITS)

    @property
    def index(self) -> int:
        return self & (1 << _INDEX_BITS) - 1

    def __str__(self) -> str:
        return f"{self >> _INDEX_BITS}:{self.index}_{int(self)}"


class TensorInfo(NamedTuple):
    """A logical tensor: one way to see the buffer `ddr_id`."""

    ddr_id: int
    raw_shape: tuple[int, ...] = ()
    dtype: DataType | None = None


class Argument(NamedTuple):
    loc: int
    tensor: int  # the logical tensor's magic
    info: TensorInfo
    offset: tuple[int, ...]
    shape: tuple[int, ...]
    op_magic: int
    operand_index: int
    is_output: bool = False  # of a tensor
    ref_count: int = 0  # of an outcast: how many operations of other tasks read it


class Parameter(NamedTuple):
    loc: int
    ddr_id: int
    offset: tuple[int, ...]
    shape: tuple[int, ...]
    dtype: DataType
    operand_index: int
    symbol: str
    ref_count: int | None = None  # of an outcast, once a caller has supplied it

    @property
    def name(self) -> str:
        return f"Var${self.ddr_id}"


def _buffer_name(ddr_id: int) -> str:
    return "NOT_CONNECTED" if ddr_id == NOT_CONNECTED else str(ddr_id)


def _location(item: Any, key: str, kind: int, index: int, owner: str) -> int:
    loc, expected = ParamLoc(fields.field(item, key, int, owner)), ParamLoc.of(kind, index)
    if loc != expected:
        raise GraphError(f"{owner} has the location {loc}, where {expected} belongs")
    return int(loc)


def _box(item: Any, owner: str) -> tuple[tuple[int, ...], tuple[int, ...]]:
    offset, shape = fields.numbers(item, "offset", owner), fields.numbers(item, "shape", owner)
    if len(offset) != len(shape):
        raise GraphError(f"{owner} has {len(offset)} offsets for {len(shape)} axes")
    return offset, shape


def _at(lists: Sequence[Sequence[Any]], loc: int) -> Any:
    place = ParamLoc(loc)
    if place.index >= len(lists[place.kind]):
        raise GraphError(f"unknown location {place}: there are {len(lists[place.kind])} {_LISTS[place.kind]}")
    return lists[place.kind][place.index]


@dataclass(frozen=True, slots=True)
class InvokeInfo:
    """One task: a program and its arguments."""

    program_id: int
    graph_type: CoreType = CoreType.AIV
    tensors: tuple[Argument, ...] = ()
    incasts: tuple[Argument, ...] = ()
    outcasts: tuple[Argument, ...] = ()

    @property
    def _lists(self) -> tuple[tuple[Argument, ...], ...]:
        return self.tensors, self.incasts, self.outcasts

    @property
    def arguments(self) -> tuple[Argument, ...]:
        return self.tensors + self.incasts + self.outcasts

    @classmethod
    def from_json(
        cls, record: Any, tensors: Mapping[Any, TensorInfo | int] | None = None, owner: str = "the invoke info"
    ) -> Self:
        """The stored form names tensors only by their magics. `tensors` gives each its TensorInfo, or its ddrId.

        Its keys may be text, as in JSON. Without it, every buffer is NOT_CONNECTED.
        """
        if not isinstance(tensors, Mapping | None):
            raise GraphError(f"the tensors of {owner} must be a mapping by magic, not {type(tensors).__name__}")

        def argument(kind: int, index: int, item: Any) -> Argument:
            place = f"{_STORED_LISTS[kind]}[{index}] of {owner}"
            magic, op_magic, slot = (
                fields.field(item, key, int, place) for key in ("tensor", "op_magic", "operandIdx")
            )
            info = NOT_CONNECTED if tensors is None else tensors.get(magic, tensors.get(str(magic)))
            if info is None:
                raise GraphError(f"{place} names the unknown tensor {magic}")
            return Argument(
                _location(item, "param_loc", kind, index, place),
                magic,
                info if isinstance(info, TensorInfo) else TensorInfo(fields.whole(info, f"the ddrId of {magic}")),
                *_box(item, place),
                op_magic,
                slot,
                kind == ParamKind.TENSOR and fields.field(item, "is_output", bool, place),
                fields.field(item, "ref_count", int, place) if kind == ParamKind.OUTCAST else 0,
            )

        program_id = fields.field(record, "program_id", int, owner)
        lists = (
            tuple(argument(kind, *item) for item in enumerate(fields.field(record, key, list, owner)))
            for kind, key in enumerate(_STORED_LISTS)
        )
        return cls(program_id, fields.member(CoreType, record.get("graph_type", CoreType.AIV), owner), *lists)

    def to_json(self) -> dict[str, Any]:
        """The stored form."""

        def item(argument: Argument, **more: object) -> dict[str, Any]:
            place = {"param_loc": argument.loc, "tensor": argument.tensor}
            box = {"offset": list(argument.offset), "shape": list(argument.shape)}
            return {**place, **box, "op_magic": argument.op_magic, "operandIdx": argument.operand_index, **more}

        return {
            "program_id": self.program_id,
            "graph_type": int(self.graph_type),
            "tensor_params": [item(argument, is_output=argument.is_output) for argument in self.tensors],
            "incast_params": [item(argument) for argument in self.incasts],
            "outcast_params": [item(argument, ref_count=argument.ref_count) for argument in self.outcasts],
        }

    def to_summary(self, readers: Mapping[int, Iterable[int]] | None = None) -> dict[str, Any]:
        """The form that is only written. `readers` has the tasks that read each outcast, by its location."""

        def item(argument: Argument, **more: object) -> dict[str, Any]:
            box = {"shape": list(argument.shape), "offset": list(argument.offset)}
            dtype = None if argument.info.dtype is None else int(argument.info.dtype)
            return {"operandIdx": argument.operand_index, "ddrId": argument.info.ddr_id, **box, "dtype": dtype, **more}

        return {
            "tensors": [item(argument, isOutput=argument.is_output) for argument in self.tensors] or None,
            "incasts": [item(argument) for argument in self.incasts] or None,
            "outcasts": [item(out, succEsgIds=sorted((readers or {}).get(out.loc, ()))) for out in self.outcasts]
            or None,
        }

    def pack(self) -> bytes:
        """This form has no offsets, so two tasks can pack alike."""
        buffers = (argument.info.ddr_id for argument in self.arguments)
        return fields.packed((self.program_id, *map(len, self._lists), *buffers))

    def pack_into(self, buffer: Any, offset: int = 0) -> int:
        """Returns the offset just past it."""
        return fields.place_in(buffer, offset, self.pack(), "the invoke info")

    def argument(self, loc: int) -> Argument:
        found: Argument = _at(self._lists, loc)
        return found

    def lookup(self, loc: int) -> tuple[int, ...]:
        """The ddrId, and then the offset on every axis."""
        argument = self.argument(loc)
        return argument.info.ddr_id, *argument.offset

    def __str__(self) -> str:
        lines = [f"program {self.program_id} on {self.graph_type.name}"]
        for argument in self.arguments:
            loc = ParamLoc(argument.loc)
            role = {ParamKind.TENSOR: "output" if argument.is_output else "input"}.get(loc.kind, loc.kind.name.lower())
            readers = f", read {argument.ref_count} times" if loc.kind == ParamKind.OUTCAST else ""
            box = f"{list(argument.shape)} at {list(argument.offset)}"
            lines.append(f"  {loc} {role}: {box} of buffer {_buffer_name(argument.info.ddr_id)}{readers}")
        return "\n".join(lines)


@dataclass(frozen=True, slots=True)
class SubfuncParam:
    """A program's formal parameters. Their buffers and offsets are those of its first caller."""

    tensors: tuple[Parameter, ...] = ()
    incasts: tuple[Parameter, ...] = ()
    outcasts: tuple[Parameter, ...] = ()

    @property
    def _lists(self) -> tuple[tuple[Parameter, ...], ...]:
        return self.tensors, self.incasts, self.outcasts

    @property
    def parameters(self) -> tuple[Parameter, ...]:
        return self.tensors + self.incasts + self.outcasts

    @classmethod
    def from_invoke(cls, caller: InvokeInfo, symbols: Mapping[int, str] | None = None) -> Self:
        """`symbols` has the names of buffers, by ddrId."""

        def parameter(argument: Argument) -> Parameter:
            ddr_id, _, dtype = argument.info
            if dtype is None:
                raise GraphError(f"the element type of tensor {argument.tensor} is not known")
            ref_count = argument.ref_count if ParamLoc(argument.loc).kind == ParamKind.OUTCAST else None
            head = (argument.loc, ddr_id, argument.offset, argument.shape, dtype, argument.operand_index)
            return Parameter(*head, (symbols or {}).get(ddr_id, ""), ref_count)

        return cls(*(tuple(map(parameter, arguments)) for arguments in caller._lists))

    @classmethod
    def from_json(cls, record: Any, caller: InvokeInfo | None = None, owner: str = "the subfunc_param") -> Self:
        """Reference counts are not stored. They are taken from `caller`, and without one any count fits."""
        counts = {argument.loc: argument.ref_count for argument in caller.outcasts} if caller else {}

        def parameter(kind: int, index: int, item: Any) -> Parameter:
            place = f"{_LISTS[kind]}[{index}] of {owner}"
            loc = _location(item, "loc", kind, index, place)
            ddr_id, slot, dtype = (fields.field(item, key, int, place) for key in ("ddrId", "operandIdx", "data_type"))
            head = (loc, ddr_id, *_box(item, place), fields.member(DataType, dtype, place), slot)
            return Parameter(*head, fields.field(item, "symbol", str, place), counts.get(loc))

        return cls(
            *(
                tuple(parameter(kind, *item) for item in enumerate(fields.field(record, key, list, owner)))
                for kind, key in enumerate(_LISTS)
            )
        )

    def to_json(self) -> dict[str, Any]:
        def item(parameter: Parameter) -> dict[str, Any]:
            box = {"shape": list(parameter.shape), "offset": list(parameter.offset)}
            head = {"operandIdx": parameter.operand_index, "ddrId": parameter.ddr_id, **box, "name": parameter.name}
            return {**head, "symbol": parameter.symbol, "loc": parameter.loc, "data_type": int(parameter.dtype)}

        return {key: list(map(item, parameters)) or None for key, parameters in zip(_LISTS, self._lists, strict=True)}

    def lookup(self, loc: int) -> Parameter:
        found: Parameter = _at(self._lists, loc)
        return found

    def mismatch(self, caller: InvokeInfo) -> str:
        """Why the task cannot run this program, or "" if it can. Offsets and buffers may differ."""
        for name, parameters, arguments in zip(_LISTS, self._lists, caller._lists, strict=True):
            if len(parameters) != len(arguments):
                return f"it passes {len(arguments)} {name}, and the program takes {len(parameters)}"
            for parameter, argument in zip(parameters, arguments, strict=True):
                for what, given, wanted in (
                    ("location", argument.loc, parameter.loc),
                    ("shape", argument.shape, parameter.shape),
                    ("element type", argument.info.dtype, parameter.dtype),
                    ("reference count", argument.ref_count, parameter.ref_count),
                ):
                    if given != wanted and None not in (given, wanted):
                        return f"the {what} at {ParamLoc(parameter.loc)} is {given}, and the program takes {wanted}"
        return ""

    def matches(self, caller: InvokeInfo) -> bool:
        return not self.mismatch(caller)

    def __str__(self) -> str:
        return "\n".join(
            f"{ParamLoc(p.loc)} {ParamLoc(p.loc).kind.name.lower()} {p.symbol or p.name}: {p.dtype}{list(p.shape)}"
            for p in self.parameters
        )
