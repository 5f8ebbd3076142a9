"""A compiled graph: everything that the scheduler and the cores need, and nothing of the Python that made it."""

import dataclasses
import os
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from ascsim.graph.parameters import InvokeInfo, TensorInfo
from ascsim.graph.program import Program
from ascsim.graph.tensors import Place
from ascsim.graph.topology import Topology


class BufferInfo(NamedTuple):
    size: int
    symbol: str
    offset: int | None  # in the workspace, unless it is an argument


@dataclass(frozen=True, repr=False)
class Graph:
    name: str
    soc: str  # whose memory sizes it was compiled for
    parameters: dict[str, int]  # the magic of each one's tensor
    buffers: tuple[BufferInfo, ...]  # by ddrId
    tensors: tuple[TensorInfo, ...]  # by magic
    programs: tuple[Program, ...]
    tasks: tuple[InvokeInfo, ...]
    topology: Topology
    places: tuple[Place, ...]
    task_places: tuple[tuple[int, ...], ...]  # for each task, the place of each of its statements
    # The SHA-256 of each argument whose values chose the kernel's path. The graph holds only for those values.
    steering: dict[str, str] = field(default_factory=dict)

    @property
    def workspace_size(self) -> int:
        return max((buffer.offset + buffer.size for buffer in self.buffers if buffer.offset is not None), default=0)

    def __repr__(self) -> str:
        return f"<Graph {self.name}: {len(self.tasks)} tasks, {len(self.programs)} programs>"

    def replace(self, **changes: Any) -> "Graph":
        """A validated copy with other fields, such as another topology."""
        from ascsim.graph import validating

        return validating.validated(dataclasses.replace(self, **changes))

    def summary(self, task: int) -> dict[str, Any]:
        """The summary form of a task's invoke info, with the tasks that read each of its outcasts."""
        from ascsim.graph import describing

        return self.tasks[self.topology[task].esg_id].to_summary(describing.readers_of(self, task))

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

        return storing.from_json(storing.read_json(path))
