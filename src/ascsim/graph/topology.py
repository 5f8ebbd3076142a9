"""Which task waits for which: the table that the scheduler runs from."""

import heapq
import struct
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple, Self

from ascsim.graph import fields
from ascsim.graph.enums import CoreType
from ascsim.graph.fields import GraphError

MAX_NAMED = 12


class Entry(NamedTuple):
    esg_id: int
    ready_state: int  # minus the number of predecessors
    successors: tuple[int, ...]
    ext_type: int = 0
    ext_params: tuple[int, ...] = ()


def listed(ids: Sequence[int]) -> str:
    more = f" and {len(ids) - MAX_NAMED} more" if len(ids) > MAX_NAMED else ""
    return ", ".join(map(str, ids[:MAX_NAMED])) + more


class Topology:
    """Entry i describes task i. One that exists is valid: it has no cycle, and its counts agree with its edges."""

    def __init__(self, entries: Iterable[Entry]) -> None:
        self.entries = tuple(entry._replace(successors=tuple(sorted(entry.successors))) for entry in entries)
        self._predecessors: list[list[int]] = [[] for _ in self.entries]
        for index, entry in enumerate(self.entries):
            if entry.esg_id != index:
                raise GraphError(f"entry {index} has the esg_id {entry.esg_id}; entry i must describe task i")
            for successor in entry.successors:
                if not 0 <= successor < len(self):
                    raise GraphError(f"task {index} has the unknown successor {successor}; {self._known_ids()}")
                if self._predecessors[successor][-1:] == [index]:
                    raise GraphError(f"task {index} lists its successor {successor} twice")
                self._predecessors[successor].append(index)
        for entry, earlier in zip(self.entries, self._predecessors, strict=True):
            if entry.ready_state != -len(earlier):
                raise GraphError(
                    f"the ready count of task {entry.esg_id} disagrees with the edges: its ready_state is "
                    f"{entry.ready_state}, and its predecessors ({listed(earlier) or 'none'}) make it {-len(earlier)}"
                )
        if stuck := sorted(set(range(len(self))).difference(self.order())):
            raise GraphError(f"the cycle {self._cycle(stuck)} keeps tasks {listed(stuck)} from ever being ready")

    def _known_ids(self) -> str:
        return f"the ids are 0 to {len(self) - 1}" if self.entries else "there are no tasks"

    def _cycle(self, stuck: list[int]) -> str:
        waiting, task = set(stuck), stuck[0]
        path: dict[int, int] = {}
        while task not in path:
            path[task] = len(path)
            task = next(earlier for earlier in self._predecessors[task] if earlier in waiting)
        ring = [task, *reversed(list(path)[path[task] :])]
        return " -> ".join(map(str, ring if len(ring) <= MAX_NAMED else [*ring[:MAX_NAMED], "..."]))

    @classmethod
    def from_successors(cls, successors: Sequence[Iterable[int]]) -> Self:
        """Derives the ready counts."""
        lists = [tuple([fields.whole(task, "a successor") for task in later]) for later in successors]
        counts = dict.fromkeys(range(len(lists)), 0)
        for later in lists:
            for task in later:
                counts[task] = counts.get(task, 0) - 1
        return cls(Entry(task, counts[task], later) for task, later in enumerate(lists))

    @classmethod
    def from_json(cls, record: Any) -> Self:
        def entry(index: int, item: Any) -> Entry:
            owner = f"topology entry {index}"
            names = ("esg_id", "ready_state", "ext_type", "ext_param_num")
            esg_id, ready_state, ext_type, count = (fields.field(item, name, int, owner) for name in names)
            ext_params = fields.numbers(item, "ext_params", owner)
            if count != len(ext_params):
                raise GraphError(f"{owner} has ext_param_num {count}, but {len(ext_params)} ext_params")
            return Entry(esg_id, ready_state, fields.numbers(item, "out_graph", owner), ext_type, ext_params)

        return cls(entry(*item) for item in enumerate(fields.field(record, "entrys", list, "the topology")))

    def to_json(self) -> dict[str, Any]:
        return {
            "entrys": [
                {
                    "esg_id": entry.esg_id,
                    "ready_state": entry.ready_state,
                    "out_graph": list(entry.successors),
                    "ext_type": entry.ext_type,
                    "ext_param_num": len(entry.ext_params),
                    "ext_params": list(entry.ext_params),
                }
                for entry in self.entries
            ]
        }

    def __len__(self) -> int:
        return len(self.entries)

    def __iter__(self) -> Iterator[Entry]:
        return iter(self.entries)

    def __getitem__(self, task: int) -> Entry:
        if not 0 <= fields.whole(task, "a task's id") < len(self):
            raise GraphError(f"unknown task {task}; {self._known_ids()}")
        return self.entries[task]

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Topology) and self.entries == other.entries

    def __hash__(self) -> int:
        return hash(self.entries)

    def __repr__(self) -> str:
        return f"<Topology: {len(self)} tasks, {sum(len(entry.successors) for entry in self.entries)} edges>"

    def __str__(self) -> str:
        return "\n".join(map(self.describe, range(len(self))))

    def describe(self, task: int) -> str:
        entry = self[task]
        ext = f", ext {entry.ext_type} {list(entry.ext_params)}" if entry.ext_type or entry.ext_params else ""
        return f"task {task}: ready_state {entry.ready_state}, successors {listed(entry.successors) or 'none'}{ext}"

    def successors(self, task: int) -> list[int]:
        return list(self[task].successors)

    def predecessors(self, task: int) -> list[int]:
        return list(self._predecessors[self[task].esg_id])

    def ready(self) -> list[int]:
        """The tasks that wait for nothing."""
        return [entry.esg_id for entry in self.entries if not entry.ready_state]

    def order(self) -> list[int]:
        """First in, first out."""
        counts, queue = [entry.ready_state for entry in self.entries], self.ready()
        for task in queue:
            for successor in self.entries[task].successors:
                counts[successor] += 1
                if not counts[successor]:
                    queue.append(successor)
        return queue

    def order_by(self, priorities: Sequence[float]) -> list[int]:
        """The legal order that always takes the ready task with the lowest number in `priorities`."""
        priorities = self._for_each_task(priorities, "priorities")
        counts, order = [entry.ready_state for entry in self.entries], []
        heap = sorted((priorities[task], task) for task in self.ready())
        while heap:
            order.append(heapq.heappop(heap)[1])
            for successor in self.entries[order[-1]].successors:
                counts[successor] += 1
                if not counts[successor]:
                    heapq.heappush(heap, (priorities[successor], successor))
        return order

    def check_order(self, order: Sequence[int]) -> None:
        if sorted(order) != list(range(len(self))):
            raise GraphError(f"an order must name each task once; {self._known_ids()}")
        done: set[int] = set()
        for task in order:
            if missing := [earlier for earlier in self._predecessors[task] if earlier not in done]:
                raise GraphError(f"the order has task {task} before its predecessors {listed(missing)}")
            done.add(task)

    def critical_path(self, durations: Sequence[float] | None = None) -> list[int]:
        """The chain of dependent tasks that takes longest or, without durations, has the most tasks."""
        lengths = [1] * len(self) if durations is None else self._for_each_task(durations, "durations")
        ends = [0.0] * len(self)
        for task in self.order():
            start = max(map(ends.__getitem__, self._predecessors[task]), default=0)
            ends[task] = start + lengths[task]
        path: list[int] = []
        candidates: Sequence[int] = range(len(self))
        while candidates:
            path.append(max(candidates, key=ends.__getitem__))
            candidates = self._predecessors[path[-1]]
        return path[::-1]

    def _core_types(self, core_types: Sequence[int]) -> list[CoreType]:
        kinds = self._for_each_task(core_types, "core types")
        return [fields.member(CoreType, kind, f"task {task}") for task, kind in enumerate(kinds)]

    def _for_each_task(self, values: Any, what: str) -> list[Any]:
        """From a list, or a mapping by id."""
        if isinstance(values, Mapping):
            values = [values[task] for task in range(len(self)) if task in values]
        if not isinstance(values, Iterable):
            raise GraphError(f"the {what} must be a list with one for each task, not {values!r}")
        if len(each := list(values)) != len(self):
            raise GraphError(f"{len(self)} tasks need as many {what}, not {len(each)}")
        return each

    def _packed_entry(self, task: int, core_type: CoreType) -> bytes:
        entry = self[task]
        return fields.packed(
            (core_type << 32 | entry.esg_id, entry.ready_state, len(entry.successors), *entry.successors)
        )

    def pack(self, core_types: Sequence[int]) -> bytes:
        """The entries, one after another. Ext fields are no part of this form."""
        return b"".join(self._packed_entry(*entry) for entry in enumerate(self._core_types(core_types)))

    def pack_entry_into(self, buffer: Any, offset: int, task: int, core_type: int) -> int:
        """Returns the offset of the next entry."""
        data = self._packed_entry(task, fields.member(CoreType, core_type, f"task {task}"))
        return fields.place_in(buffer, offset, data, f"the entry of task {task}")

    def pack_ready_states(self, core_types: Sequence[int]) -> bytes:
        """Two int32 for each task: its ready_state and its core type."""
        pairs = zip(self.entries, self._core_types(core_types), strict=True)
        return b"".join(struct.pack("<2i", entry.ready_state, core_type) for entry, core_type in pairs)
