"""A compiled graph, and what users do with it. Its records alone need no engine, so the rest is imported late."""

import dataclasses
import os
from collections.abc import Sequence
from typing import Any

from ascsim.graph.contents import Contents
from ascsim.graph.enums import SIZES
from ascsim.graph.parameters import Argument
from ascsim.graph.tensors import strides_of


def _span(argument: Argument) -> tuple[int, int]:
    _, raw, dtype = argument.info
    first, reach = (sum(map(int.__mul__, box, strides_of(raw))) for box in (argument.offset, argument.shape))
    size = SIZES[dtype]  # type: ignore[index]
    return first * size, (first + reach - sum(strides_of(raw)) + 1) * size


def _overlap(one: Argument, other: Argument) -> bool:
    if one.tensor == other.tensor:
        boxes = zip(one.offset, one.shape, other.offset, other.shape, strict=True)
        return all(a < b + b_size and b < a + a_size for a, a_size, b, b_size in boxes)
    # Through a reshape, by their first and last bytes.
    return one.info.ddr_id == other.info.ddr_id and _span(one)[0] < _span(other)[1] and _span(other)[0] < _span(one)[1]


def _readers_of(graph: Contents, task: int) -> dict[int, list[int]]:
    """By the location of each outcast, the tasks after this one with an incast that overlaps it."""
    later = {task}
    for other in graph.topology.order():
        later.update(graph.topology.successors(other) if other in later else ())
    return {
        outcast.loc: [o for o in later - {task} if any(_overlap(outcast, incast) for incast in graph.tasks[o].incasts)]
        for outcast in graph.tasks[task].outcasts
    }


@dataclasses.dataclass(frozen=True, repr=False)
class Graph(Contents):
    def __repr__(self) -> str:
        return f"<Graph {self.name}: {len(self.tasks)} tasks, {len(self.programs)} programs>"

    def replace(self, **changes: Any) -> "Graph":
        """A validated copy with other fields, such as another topology."""
        from ascsim.graph import validating

        validating.check(graph := dataclasses.replace(self, **changes))
        return graph

    def summary(self, task: int) -> dict[str, Any]:
        """The summary form of a task's invoke info, with the tasks that read each of its outcasts."""
        return self.tasks[self.topology[task].esg_id].to_summary(_readers_of(self, task))

    def run(self, *arrays: Any, order: Sequence[int] | None = None) -> None:
        """Takes the kernel's tensor arguments. `order` is that in which the host runs the tasks, and any legal one."""
        from ascsim.graph import running

        running.run(self, arrays, order)

    def save(self, path: str | os.PathLike[str]) -> None:
        from ascsim.graph import storing

        storing.save(self, path)

    @staticmethod
    def load(path: str | os.PathLike[str]) -> "Graph":
        from ascsim.graph import storing

        return Graph(**vars(storing.from_json(storing.read_json(path))))
