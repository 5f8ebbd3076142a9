"""A graph as a JSON file. docs/tile-graphs.md describes the format; later releases must go on reading this version."""

import json
import os
import shutil
from pathlib import Path
from typing import Any

from ascsim.graph import fields, validating
from ascsim.graph.contents import BufferInfo, Contents
from ascsim.graph.enums import CoreType, DataType
from ascsim.graph.fields import GraphError, checked, field
from ascsim.graph.parameters import InvokeInfo, SubfuncParam, TensorInfo
from ascsim.graph.program import Operand, Program, Step
from ascsim.graph.topology import Topology
from ascsim.report import Location

FORMAT, VERSION = "ascsim tile graph", 1


def to_json(graph: Contents) -> dict[str, Any]:
    return {
        "format": FORMAT,
        "version": VERSION,
        "name": graph.name,
        "soc": graph.soc,
        "parameters": [{"name": name, "tensor": magic} for name, magic in graph.parameters.items()],
        "steering": graph.steering,
        "buffers": [buffer._asdict() for buffer in graph.buffers],
        "tensors": [{"ddrId": ddr_id, "rawshape": shape, "datatype": dtype} for ddr_id, shape, dtype in graph.tensors],
        "places": [[vars(line) for line in place] for place in graph.places],
        "programs": [
            {
                "core_type": program.core_type,
                "subfunc_param": program.parameters.to_json(),
                "statements": program.statements,
                "steps": program.steps,
            }
            for program in graph.programs
        ],
        "tasks": [
            {"invoke_info": task.to_json(), "places": places}
            for task, places in zip(graph.tasks, graph.task_places, strict=True)
        ],
        "topo": graph.topology.to_json(),
    }


def save(graph: Contents, path: str | os.PathLike[str]) -> None:
    target = Path(os.path.realpath(path))
    partial = target.with_name(f".ascsim-{os.getpid()}.partial")
    try:
        try:
            partial.touch()
            if target.exists():
                shutil.copymode(target, partial)
            partial.write_text(json.dumps(to_json(graph), separators=(",", ":")) + "\n", encoding="utf-8")
            partial.replace(target)
        finally:
            partial.unlink(missing_ok=True)
    except OSError as error:
        raise GraphError(f"cannot write the graph to {path}: {error.strerror}") from None


def read_text(path: str | os.PathLike[str]) -> str:
    try:
        return Path(path).read_text(encoding="utf-8-sig")
    except OSError as error:
        raise GraphError(f"cannot read {path}: {error.strerror}") from None
    except UnicodeDecodeError:
        raise GraphError(f"{path} is not UTF-8 text") from None


def parse_json(text: str, path: str | os.PathLike[str]) -> Any:
    try:
        return json.loads(text)
    except json.JSONDecodeError as error:
        # A cut inside a string, a keyword or a number is reported where that began.
        rest = text[error.pos :].strip()
        is_cut = error.msg.startswith("Unterminated") or any(w.startswith(rest) for w in ("null", "true", "false", "-"))
        cause = "is truncated: it ends in the middle of its JSON" if is_cut else f"is not valid JSON: {error}"
        raise GraphError(f"{path} {cause if text.strip() else 'is empty'}") from None
    except (RecursionError, ValueError):
        raise GraphError(f"{path} is nested too deeply, or has a number that is too long") from None


def read_json(path: str | os.PathLike[str]) -> Any:
    return parse_json(read_text(path), path)


def _row(value: Any, kinds: tuple[type, ...], what: str) -> list[Any]:
    if len(checked(value, list, what)) != len(kinds):
        raise GraphError(f"{what} must have {len(kinds)} parts, not {len(value)}")
    return [checked(part, kind, f"part {n} of {what}") for n, (part, kind) in enumerate(zip(value, kinds, strict=True))]


def _step(value: Any, what: str) -> Step:
    name, operands, params, statement = _row(value, (str, list, dict, int), what)
    for key, number in params.items():
        checked(number, int, f"`{key}` of {what}")
    rows = (_row(operand, (str, str, int, int, int), f"an operand of {what}") for operand in operands)
    return Step(name, tuple(Operand(*row) for row in rows), params, statement)


def _program(record: Any, owner: str, caller: InvokeInfo | None) -> Program:
    return Program(
        fields.member(CoreType, field(record, "core_type", int, owner), owner),
        SubfuncParam.from_json(field(record, "subfunc_param", dict, owner), caller, owner),
        tuple(checked(kind, str, f"a statement of {owner}") for kind in field(record, "statements", list, owner)),
        tuple(_step(step, f"step {n} of {owner}") for n, step in enumerate(field(record, "steps", list, owner))),
    )


def _buffer(record: Any, owner: str) -> BufferInfo:
    size, symbol = field(record, "size", int, owner), field(record, "symbol", str, owner)
    return BufferInfo(size, symbol, None if record.get("offset") is None else field(record, "offset", int, owner))


def _tensor(record: Any, owner: str) -> TensorInfo:
    dtype = fields.member(DataType, field(record, "datatype", int, owner), owner)
    return TensorInfo(field(record, "ddrId", int, owner), fields.numbers(record, "rawshape", owner), dtype)


def _place(lines: Any, owner: str) -> tuple[Location, ...]:
    return tuple(
        Location(field(at, "file", str, owner), field(at, "line", int, owner)) for at in checked(lines, list, owner)
    )


def from_json(record: Any) -> Contents:
    if not isinstance(record, dict) or record.get("format") != FORMAT:
        raise GraphError("this is not a graph that ascsim saved: it has no `format` that says so")
    if (version := field(record, "version", int, "the graph")) != VERSION:
        raise GraphError(f"the graph has format version {version}, and this release of ascsim reads only {VERSION}")

    def each(key: str, noun: str) -> list[tuple[Any, str]]:
        return [(item, f"{noun} {index}") for index, item in enumerate(field(record, key, list, "the graph"))]

    tensors = dict(enumerate(_tensor(*item) for item in each("tensors", "tensor")))
    items = each("tasks", "task")
    tasks = [InvokeInfo.from_json(field(item, "invoke_info", dict, owner), tensors, owner) for item, owner in items]
    callers = {task.program_id: task for task in reversed(tasks)}
    steering = field(record, "steering", dict, "the graph")
    graph = Contents(
        name=field(record, "name", str, "the graph"),
        soc=field(record, "soc", str, "the graph"),
        parameters={field(p, "name", str, n): field(p, "tensor", int, n) for p, n in each("parameters", "parameter")},
        buffers=tuple(_buffer(*item) for item in each("buffers", "buffer")),
        tensors=tuple(tensors.values()),
        programs=tuple(_program(*item, callers.get(n)) for n, item in enumerate(each("programs", "program"))),
        tasks=tuple(tasks),
        topology=Topology.from_json(field(record, "topo", dict, "the graph")),
        places=tuple(_place(*item) for item in each("places", "place")),
        task_places=tuple(fields.numbers(item, "places", owner) for item, owner in items),
        steering={name: field(steering, name, str, "`steering`") for name in steering},
    )
    validating.check(graph)
    return graph
