"""The tensor graph that a kernel's body is adding to, as it runs with real sizes."""

import collections
import contextlib
import sys
from collections.abc import Iterator
from contextvars import ContextVar
from types import CodeType, FrameType
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ascsim.device import visits
from ascsim.elements import numpy_dtype
from ascsim.errors import Error, InvalidInput, Unsupported
from ascsim.findings import locations, python_sites
from ascsim.graph import arrays, compiler, keeping, simplifying
from ascsim.graph.compiled import Graph
from ascsim.graph.enums import NUMPY_NAMES, DataType
from ascsim.graph.tensors import Buffer, Constant, Operation, Place, Region, Shape, TensorGraph

MAX_OPERATIONS = 2_000_000


class Trace:
    def __init__(self, name: str) -> None:
        self.graph = TensorGraph(name)
        self.hosts: dict[str, Any] = {}
        self.scope = 0
        self.depth = 0  # of operations that are made of others
        self._steering: set[Buffer] = set()
        self._writes = collections.Counter[Buffer]()
        self._known: dict[tuple[object, int], NDArray[Any]] = {}
        self._places: dict[tuple[tuple[CodeType, int], ...], Place] = {}

    def add_argument(self, name: str, array: Any) -> Region:
        """An array that is passed twice is one buffer, so that its uses are ordered."""
        dtype, shape = arrays.dtype_of(name, array), tuple(array.shape) or (1,)
        twins = (other for other, host in self.hosts.items() if arrays.are_same(host, array))
        buffer = next((self.graph.arguments[other].buffer for other in twins), Buffer(array.nbytes, name, True))
        self.hosts[name], self.graph.arguments[name] = array, Region.of(buffer, shape, dtype)
        return self.graph.arguments[name]

    def declare_argument(self, name: str, shape: Shape, dtype: DataType) -> Region:
        """One whose array is given only when the graph runs."""
        self.graph.arguments[name] = region = Region.new(shape, dtype, name)
        region.buffer.is_argument = True
        return region

    def _place(self) -> Place:
        frames: list[tuple[CodeType, int]] = []
        frame: FrameType | None = sys._getframe(1)
        while frame and len(frames) <= locations.MAX_CALLERS:
            if not python_sites.is_own(frame.f_code):
                frames.append((frame.f_code, frame.f_lasti))
            frame = frame.f_back
        if (key := tuple(frames)) not in self._places:
            self._places[key] = tuple(python_sites.user_lines(frames))
        return self._places[key]

    def emit(
        self,
        kind: str,
        output: Region,
        *inputs: Region | Constant,
        follows: tuple[Shape, ...],
        tile: Shape,
        attributes: tuple[Any, ...] = (),
        space: Shape | None = None,
        whole_axes: Shape = (),
    ) -> None:
        if 0 in (space := space or output.shape):
            return
        if len(self.graph.operations) == MAX_OPERATIONS:
            raise InvalidInput(f"a graph may have {MAX_OPERATIONS} operations; do more work in each pass of the loop")
        self._writes[output.buffer] += 1
        self.graph.operations.append(
            Operation(kind, attributes, output, inputs, follows, space, tile, self._place(), self.scope, whole_axes)
        )

    def stamp(self, region: Region) -> tuple[Any, ...]:
        """It changes when the region's buffer is written, and with each pass of a loop."""
        return region, self._writes[region.buffer], self.scope

    def element(self, region: Region, index: Shape) -> int:
        """One value, for control flow."""
        buffer, writes = region.buffer, self._writes[region.buffer]
        if buffer.is_argument and not writes:
            if (buffer, 0) not in self._known:
                self._known[buffer, 0] = arrays.bytes_of(self._host_of(buffer))
            self._steering.add(buffer)
            whole = self._known[buffer, 0].view(numpy_dtype(NUMPY_NAMES[region.dtype])).reshape(region.raw)
            return int(whole[region.part(index, region.shape).offset])
        # Of a tensor that is built piece by piece, the rest may not have been written yet.
        if writes != 1 or self._last_written(buffer) != region:
            region, index = region.part(index, (1,) * len(index)), (0,) * len(index)
        if (region, writes) not in self._known:
            self._known[region, writes] = self._compute(region)
        return int(self._known[region, writes][index])

    def _last_written(self, buffer: Buffer) -> Region:
        return next(each.output for each in reversed(self.graph.operations) if each.output.buffer is buffer)

    def _host_of(self, buffer: Buffer) -> Any:
        name = next(name for name, region in self.graph.arguments.items() if region.buffer is buffer)
        if name not in self.hosts:
            raise Unsupported(f"reading an element of `{name}` in a pypto.function is not simulated; use from_torch")
        return self.hosts[name]

    def _compute(self, region: Region) -> NDArray[Any]:
        """Launches as much of the graph so far as these values need, on copies of the arguments."""
        result, axes = Region.new(region.shape, region.dtype, "values"), tuple(range(len(region.shape)))
        result.buffer.is_argument = True
        copy = Operation("Copy", (), result, (region,), (axes, axes), region.shape, region.shape, self._place(), -1)
        operations = simplifying.drop_unused([*self.graph.operations, copy], result.buffer)
        used = {buffer for each in operations for buffer in (each.output.buffer, *each.read_buffers())}
        arguments = {given.buffer.symbol: given for given in self.graph.arguments.values() if given.buffer in used}
        self._steering |= {given.buffer for given in arguments.values()}
        copies = [_copy_of(self._host_of(given.buffer), given.raw, given.dtype) for given in arguments.values()]
        values = np.zeros(region.shape, numpy_dtype(NUMPY_NAMES[region.dtype]))
        source = TensorGraph(f"{self.graph.name} (values for control flow)", arguments | {"": result}, operations)
        keeping.compiled(source).run(*copies, values)
        return values

    def compile_for_one_run(self) -> Graph:
        """The graph may be that of an earlier call. Values that steered this one are in its operations."""
        return keeping.compiled(self.graph)

    def compile(self) -> Graph:
        graph = compiler.compile_graph(self.graph)
        for name, region in self.graph.arguments.items():
            if region.buffer in self._steering:
                graph.steering[name] = arrays.digest(self.hosts[name])
        return graph


def _copy_of(array: Any, shape: Shape, dtype: DataType) -> NDArray[Any]:
    return arrays.bytes_of(array).view(numpy_dtype(NUMPY_NAMES[dtype])).reshape(shape).copy()


_current: ContextVar[Trace | None] = ContextVar("trace", default=None)
active = _current.get


def current() -> Trace:
    if not (trace := active()):
        raise InvalidInput("this call works only inside a kernel that has the decorator pypto.frontend.jit")
    return trace


@contextlib.contextmanager
def started(name: str) -> Iterator[Trace]:
    token = _current.set(trace := Trace(name))
    try:
        yield trace
    finally:
        _current.reset(token)


@contextlib.contextmanager
def located() -> Iterator[None]:
    """Starts an error's message with the user's line."""
    try:
        yield
    except Error as error:
        if "sites" not in vars(error) and (sites := visits.traceback_sites(error)):
            vars(error).update(reason=str(error), sites=sites)
            error.args = (f"{sites[0].file}:{sites[0].line}: {error}",)
        raise
