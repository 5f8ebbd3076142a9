"""The topologies in the files that the vendor's compiler writes."""

import csv
import os
import re
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from ascsim.graph import fields, storing
from ascsim.graph.compiled import Graph
from ascsim.graph.enums import CoreType
from ascsim.graph.fields import GraphError, field
from ascsim.graph.topology import Topology

_DYNAMIC = "only a static function fills that in; for a jit kernel, give dyn_topo.txt"
_CSV_START = re.compile(r'\s*"?seqno"? *(?P<delimiter>[,;\t])?', re.IGNORECASE)
_CSV_COLUMNS = ("seqno", "taskid", "coretype", "psgid", "successors")


class Dump(NamedTuple):
    name: str
    topology: Topology
    notes: Sequence[str] = ()  # on each task


def _from_rows(name: str, rows: Sequence[tuple[int, Sequence[int], str]]) -> Dump:
    """Each row has a task's id, its successors and a note. Ids that are not 0, 1, 2 and so on are renumbered."""
    rows = sorted(rows, key=lambda row: row[0])
    indices = {task: index for index, (task, _, _) in enumerate(rows)}
    for index, (task, successors, _) in enumerate(rows):
        if indices[task] != index:
            raise GraphError(f"task {task} is listed twice")
        for unknown in (other for other in successors if other not in indices):
            raise GraphError(f"task {task} has the unknown successor {unknown}")
    notes = [note if indices[task] == task else f"taskId {task}, {note}" for task, _, note in rows]
    return Dump(name, Topology.from_successors([[indices[task] for task in row[1]] for row in rows]), notes)


def _number(text: str, line: int) -> int:
    try:
        return int(text)
    except ValueError:
        raise GraphError(f"line {line} has {text!r:.40} where a whole number belongs") from None


def _from_csv(text: str, delimiter: str) -> list[Dump]:
    """A row's successors fill all its fields from the last column on."""
    table = csv.reader(text.splitlines(), delimiter=delimiter)
    lines = [(number, row) for number, row in enumerate(table, 1) if "".join(row).strip()]
    header = [name.strip().lower() for name in lines[0][1]]
    if missing := [name for name in _CSV_COLUMNS if name not in header]:
        raise GraphError(f"the header has no column {missing[0]}")
    *columns, rest = map(header.index, _CSV_COLUMNS)
    submissions: dict[int, list[tuple[int, Sequence[int], str]]] = {}
    for number, row in lines[1:]:
        try:
            sequence, task, core_type, program = (_number(row[column], number) for column in columns)
            successors = [_number(value, number) for value in row[rest:] if value.strip()]
        except IndexError:
            raise GraphError(f"line {number} is truncated: it has {len(row)} of {rest} fields") from None
        note = f"program {program} on {fields.member(CoreType, core_type, f'line {number}').name}"
        submissions.setdefault(sequence, []).append((task, successors, note))
    return [_from_rows(f"submission {sequence}", rows) for sequence, rows in submissions.items()]


def _from_functions(functions: Sequence[Any]) -> list[Dump]:
    roots = [function for function in functions if isinstance(function, Mapping) and function.get("topo")]
    dumps = [Dump(str(root.get("rawname", "function")), Topology.from_json(root["topo"])) for root in roots]
    return [dump for dump in dumps if dump.topology]


def _listed_task(index: int, item: Any) -> tuple[int, Sequence[int], str]:
    owner = f"item {index}"
    return field(item, "taskId", int, owner), fields.numbers(item, "successors", owner), str(item.get("funcName", ""))


def read(path: str | os.PathLike[str]) -> Graph | list[Dump]:
    """A saved graph, a `topo` record, or the vendor's program.json, topo.json or dyn_topo.txt."""
    text = storing.read_text(path)
    if header := _CSV_START.match(text):
        try:
            dumps = _from_csv(text, header["delimiter"] or ",")
        except csv.Error as error:
            raise GraphError(f"{path} is not valid CSV: {error}") from None
    elif isinstance(record := storing.parse_json(text, path), list):
        dumps = [_from_rows("topology", [_listed_task(*item) for item in enumerate(record)])]
    elif record is None:
        dumps = []
    elif "format" in fields.checked(record, dict, f"the content of {path}"):
        return Graph(**vars(storing.from_json(record)))
    elif "functions" in record:
        dumps = _from_functions(field(record, "functions", list, str(path)))
    else:
        dumps = [Dump("topology", Topology.from_json(record.get("topo", record)))]
    if not dumps:
        raise GraphError(f"{path} holds no tasks: {_DYNAMIC}")
    return dumps
