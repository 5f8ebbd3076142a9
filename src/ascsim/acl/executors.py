"""An aclOpExecutor: the steps that the first phase of an aclnn call has planned, and their run on a stream."""

import ctypes
from collections.abc import Callable
from typing import NamedTuple, TypeVar

import numpy as np

from ascsim.acl.op_values import AclTensor, Block, Placed, Tensor, Values, handle_for
from ascsim.bridge.entries import KernelEntry
from ascsim.bridge.host_calls import AclError
from ascsim.bridge.runtime import Runtime
from ascsim.device.device import Done, Uses, allocation_at
from ascsim.engine import kernel_calls
from ascsim.operators.calls import Call, Slot
from ascsim.operators.projects import compiled
from ascsim.tiling import Tiling
from ascsim.tiling.tensors import empty, numpy_type

Owned = TypeVar("Owned", Tensor, Values)
# The vendor's executor rounds each tensor of its workspace up to this.
_ALIGNMENT = 512


class Move(NamedTuple):
    """A copy that broadcasts and converts. The host does it, in the place of the vendor's kernel of this name."""

    name: str
    target: Placed
    source: Placed

    def run(self, launch: "_Launch") -> None:
        target, source, device, site = self.target.view(), self.source.view(), launch.device, launch.site

        def work() -> Done:
            if self.target.dtype != self.source.dtype or not target.copy_plainly(source):
                flags, values = source.defined(), source.array(numpy_type(self.source.dtype))
                with np.errstate(all="ignore"):
                    wanted = numpy_type(self.target.dtype)
                    target.array(wanted)[...] = values.real if values.dtype.kind == "c" != wanted.kind else values
                target.set_defined(flags)
            source.add_to(uses := Uses(), False, site)
            target.add_to(uses, True, site)
            device.sink({"untimed": f"l0op::{self.name}"})
            return Done(uses)

        if target.size:
            launch.runtime.stream(launch.stream).submit(self.name, work)


class Kernel(NamedTuple):
    operator: compiled.CompiledOperator
    call: Call
    given: dict[Slot, tuple[Tensor, Placed]]  # the other slots have their values on the host
    tiling: Tiling
    entry: KernelEntry

    def run(self, launch: "_Launch") -> None:
        def place(slot: Slot) -> int:
            if slot in self.given:
                return self.given[slot][1].address
            return launch.upload(b"" if slot.tensor.values is None else slot.tensor.values.tobytes())

        call = self.call
        tensors = {slot: place(slot) for slot in call.input_slots + call.output_slots}
        for slot in call.output_slots:
            if slot.parameter.initial_values and (values := empty(slot.tensor)).size:
                values[...] = slot.parameter.initial_values[call.column]
                ends = (Block(tensors[slot]), Block(launch.upload(values.tobytes())))
                Move("MemSet", *(Placed(end, 0, (values.nbytes,), (1,), "uint8") for end in ends)).run(launch)
        computed = [slot for slot in call.output_slots if slot.parameter.is_shape_computed]
        shapes = np.zeros((len(computed), compiled.SHAPE_WORDS), np.uint64)
        shapes_at = launch.upload(shapes.tobytes()) if computed else 0
        memory = compiled.Memory(tensors, launch.workspace, shapes_at, launch.upload)
        self.operator._starter(call, self.tiling, self.entry, memory, launch.stream)()
        if not launch.is_captured:
            ctypes.memmove(shapes.ctypes.data, shapes_at, shapes.nbytes)
            for slot, words in zip(computed, shapes, strict=True):
                self.given[slot][0].lay_out(compiled.computed_shape(slot, words))


class _Launch:
    def __init__(self, runtime: Runtime, workspace: int, stream: int) -> None:
        self.runtime, self.device, self.site = runtime, runtime.device, runtime.site
        self.workspace, self.stream = workspace, stream
        self.is_captured = bool(runtime.stream(stream).capture)
        self._temporaries: list[int] = []

    def allocate(self, size: int, padding: int) -> int:
        if not (address := self.device.allocate(max(size, 1), self.site, padding)):
            raise AclError("RT_MEMORY_ALLOCATION", "the device's memory is full")
        self._temporaries.append(address)
        return address

    def upload(self, data: bytes, padding: int = 0) -> int:
        kernel_calls.write(address := self.allocate(len(data) + padding, 0), data)
        return address

    def release(self) -> None:
        """A captured launch needs its memory for as long as it may be replayed."""
        for allocation in filter(None, map(allocation_at, () if self.is_captured else self._temporaries)):
            self.device.free(allocation, self.site)


class Executor:
    """Its tensors have allocations of their own, where an overrun shows, so the workspace is only the kernels'."""

    def __init__(self, runtime: Runtime) -> None:
        self._runtime, self.handle = runtime, runtime.handle_for(self)
        self.steps: list[Move | Kernel] = []
        self.is_repeatable = False
        self._owned: list[int] = []
        self._blocks: list[Block] = []

    @property
    def workspace_size(self) -> int:
        return max((sum(step.tiling.workspace_sizes) for step in self.steps if isinstance(step, Kernel)), default=0)

    def own(self, value: Owned) -> Owned:
        self._owned.append(handle_for(self._runtime, value))
        return value

    def view(self, tensor: Tensor, block: Block | None = None) -> Tensor:
        return self.own(Tensor(AclTensor.from_buffer_copy(tensor.record), block or tensor.block))

    def temporary(self, like: Tensor | None = None) -> Tensor:
        self._blocks.append(Block(is_temporary=True))
        made = self.view(like or Tensor(AclTensor(), self._blocks[-1]), self._blocks[-1])
        made.record.offset = made.record.data = 0
        return made

    def uses(self, wanted: Callable[[Block], bool]) -> bool:
        ends = ([*step[1:]] if isinstance(step, Move) else [at for _, at in step.given.values()] for step in self.steps)
        return any(wanted(placed.block) for step in ends for placed in step)

    def run(self, workspace: int, stream: int) -> None:
        launch = _Launch(self._runtime, workspace, stream)
        try:
            for block in (block for block in self._blocks if block.size and block.is_temporary and not block.alias):
                block.address = launch.allocate(block.size, -(block.size + 32) % _ALIGNMENT + 32)
                if block.values is not None:
                    kernel_calls.write(block.address, block.values.tobytes()[: block.size])
            for step in self.steps:
                step.run(launch)
        finally:
            launch.release()

    def destroy(self) -> None:
        for handle in (self.handle, *self._owned):
            self._runtime.resolve(handle, object, release=True)
