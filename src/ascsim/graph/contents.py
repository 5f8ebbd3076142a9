"""What a compiled graph holds: all that the scheduler and the cores need, and nothing of the Python that made it."""

from dataclasses import dataclass, field
from typing import NamedTuple

from ascsim.graph.parameters import InvokeInfo, TensorInfo
from ascsim.graph.program import Program
from ascsim.graph.tensors import Place
from ascsim.graph.topology import Topology


class BufferInfo(NamedTuple):
    size: int
    symbol: str
    offset: int | None  # in the workspace, unless it is an argument


@dataclass(frozen=True, repr=False)
class Contents:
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
