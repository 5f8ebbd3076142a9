"""TPipe, pools, queues and buffers. Their state is the engine's, as for the classes of buffers.h."""

import collections
import math
import operator
from collections.abc import Iterable
from typing import Any

from ascsim.engine.issuing import issue
from ascsim.engine.kernel_calls import current_site
from ascsim.errors import InvalidInput
from ascsim.isa.dav2201 import ARCH
from ascsim.kernel import core, functions, inserted_sync
from ascsim.kernel.core import Op
from ascsim.kernel.enums import ENUMS, EVENT_PIPES, HardEvent, Memory, TPosition, memory_of, pipes_of
from ascsim.kernel.scalars import DataType, Number, Scalar, int1, int8, int32, uint8, uint32
from ascsim.kernel.tensors import LocalTensor, checked_dtype, from_answer

_Reset, _Query, _Request = ENUMS["PoolReset"], ENUMS["QueueQuery"], ENUMS["EventRequest"]
MAX_POOL_BUFFERS = 16


def _route(source: Any, target: Any) -> tuple[Any, int, int]:
    """Where a queue's buffers lie, and the pipes of the event from enque to deque."""
    memory, event = ARCH.queue_routes.get((memory_of(source).name, memory_of(target).name), ("NONE", "S_S"))
    return Memory[memory], *pipes_of(event)


def _buffer_of(tensor: Any) -> int:
    if not isinstance(tensor, LocalTensor):
        raise InvalidInput(f"a queue takes a LocalTensor, not {type(tensor).__name__}")
    return tensor.operand.buffer


def _request_id(event: Any, request: int, number: int = 0) -> Any:
    source, target = EVENT_PIPES[event]
    return issue(Op.EventID, source=source, target=target, request=request, id=number)


class TQueBind:
    _is_plain = False

    def __init__(self, src: Any = TPosition.VECIN, dst: Any = TPosition.VECIN, depth: int = 0, mask: int = 0) -> None:
        self._memory, self._source, self._target = _route(src, dst)
        self._position = TPosition(dst if memory_of(dst) == self._memory else src)
        self._depth, self._id = int32.narrow(depth), 0
        # With inserted synchronisation, enque and deque only hand tensors over.
        self._handed: collections.deque[LocalTensor] = collections.deque()

    def _open(self, pool: int, count: int, length: int) -> None:
        route = {"memory": self._memory, "source": self._source, "target": self._target}
        self._id = issue(Op.InitQueue, previous=self._id, pool=pool, **route, depth=self._depth, isPlain=self._is_plain)
        from_top = self._position == TPosition.TSCM
        for later in reversed(range(count)):
            issue(Op.InitBuffer, queue=self._id, pool=pool, address=-1, length=length, fromTop=from_top, later=later)

    def _tensor(self, answer: tuple[int, ...], dtype: Any, into: LocalTensor | None = None) -> LocalTensor:
        if into is None and type(dtype) is DataType:
            return from_answer(answer, dtype, self._position, self._memory)
        into = dtype if into is None else into
        if not isinstance(into, LocalTensor):
            raise InvalidInput(f"expected an element type such as asc.float32, or a LocalTensor, not {into!r}")
        return into._become(self._tensor(answer, into.dtype))

    def alloc_tensor(self, dtype: Any = None, *, tensor: LocalTensor | None = None) -> LocalTensor:
        """Given a tensor in place of a type, makes that one refer to the buffer."""
        return self._tensor(issue(Op.AllocTensor, queue=self._id), dtype, tensor)

    def free_tensor(self, tensor: LocalTensor) -> None:
        issue(Op.FreeTensor, queue=self._id, buffer=_buffer_of(tensor))

    def enque(self, tensor: LocalTensor, src_user_pos: Any = None, dst_user_pos: Any = None) -> None:
        if core.current().inserted_sync:
            return self._handed.append(tensor)
        pipes = (self._source, self._target) if src_user_pos is None else _route(src_user_pos, dst_user_pos)[1:]
        issue(Op.EnQue, queue=self._id, buffer=_buffer_of(tensor), source=pipes[0], target=pipes[1])

    def deque(
        self, dtype: Any = None, src_user_pos: Any = None, dst_user_pos: Any = None, *, tensor: Any = None
    ) -> LocalTensor:
        tensor = dtype if isinstance(dtype, LocalTensor) else tensor
        if self._handed:
            handed = self._handed.popleft()
            return handed.reinterpret_cast(dtype) if tensor is None else tensor._become(handed)
        pipes = (self._source, self._target) if src_user_pos is None else _route(src_user_pos, dst_user_pos)[1:]
        buffer = 0 if tensor is None else _buffer_of(tensor)
        answer = issue(Op.DeQue, queue=self._id, buffer=buffer, source=pipes[0], target=pipes[1])
        return self._tensor(answer, dtype, tensor)

    def get_tensor_count_in_que(self) -> Scalar:
        return int32(issue(Op.QueryQueue, queue=self._id, what=_Query.ENQUEUED) + len(self._handed))

    def has_tensor_in_que(self) -> Scalar:
        return int1(self.get_tensor_count_in_que())

    def vacant_in_que(self) -> Scalar:
        return int1(self.get_tensor_count_in_que() < self._depth)

    def has_idle_buffer(self) -> Scalar:
        return int1(issue(Op.QueryQueue, queue=self._id, what=_Query.IDLE))

    def free_all_event(self) -> None:
        issue(Op.FreeAllEvent, queue=self._id)


class TQue(TQueBind):
    def __init__(self, pos: Any = TPosition.VECIN, depth: int = 1, mask: int = 0) -> None:
        name = TPosition(pos).name
        source, target = ARCH.queue_ends.get(name, (name, name))
        super().__init__(TPosition[source], TPosition[target], depth)


class TBuf(TQueBind):
    """A buffer with no state and no synchronisation, on the chip too."""

    _is_plain = True

    def __init__(self, pos: Any = TPosition.VECCALC) -> None:
        super().__init__()
        self._position, self._memory, self._source, self._target = TPosition(pos), memory_of(pos), 0, 0

    def _get(self, dtype: DataType, offset: int, count: int, form: int) -> LocalTensor:
        bits = checked_dtype(dtype).bitwidth
        answer = issue(
            Op.Get, queue=self._id, offset=offset, length=count * bits // 8, hasLength=form, elementBits=bits
        )
        return self._tensor(answer, dtype)

    def get(self, dtype: DataType, len: Number = None, shape: Any = None) -> LocalTensor:
        tensor = self._get(dtype, 0, uint32.narrow(len or 0), len is not None)
        if len is not None:
            tensor.set_size(len)
        tensor.shape = None if shape is None else _shape(shape)
        return tensor

    def get_with_offset(self, size: Number, buf_offset: Number, dtype: DataType) -> LocalTensor:
        """`size` counts elements, and `buf_offset` bytes."""
        tensor = self._get(dtype, uint32.narrow(buf_offset), uint32.narrow(size), 2)
        tensor.operand = tensor.operand.moved(uint32.narrow(buf_offset))
        tensor.set_buffer_len(uint32.narrow(size) * dtype.sizeof())
        return tensor

    def alloc_tensor(self, dtype: Any = None, *, tensor: LocalTensor | None = None) -> LocalTensor:
        tensor = dtype if isinstance(dtype, LocalTensor) else tensor
        return self.get(dtype) if tensor is None else tensor._become(self.get(tensor.dtype))

    def deque(self, dtype: Any = None, *positions: Any, tensor: Any = None) -> LocalTensor:
        return self.alloc_tensor(dtype, tensor=tensor)

    def enque(self, tensor: LocalTensor, src_user_pos: Any = None, dst_user_pos: Any = None) -> None:
        _buffer_of(tensor)

    def free_tensor(self, tensor: LocalTensor) -> None:
        _buffer_of(tensor)


class _Pool:
    _id = 0

    def init_buffer(self, que: Any = None, num: Number = None, len: Number = None, *, buf: Any = None) -> None:
        """`init_buffer(queue, count, bytes)` or `init_buffer(buffer, bytes)`."""
        target = buf if que is None else que
        if isinstance(target, TBuf) and (num is None) != (len is None):
            num, len = 1, len if num is None else num
        if not isinstance(target, TQueBind) or num is None or len is None:
            raise InvalidInput("init_buffer takes a queue, a count and a length in bytes, or a TBuf and a length")
        target._open(self._id, uint8.narrow(operator.index(num)), uint32.narrow(operator.index(len)))

    def init_buf_pool(self, buf_pool: "TBufPool", len: Number = 0, share_buf: "TBufPool | None" = None) -> None:
        sizes = {"memory": buf_pool._memory, "length": uint32.narrow(len), "maxBuffers": buf_pool._max_buffers}
        shared = share_buf._id if share_buf else 0
        buf_pool._id = issue(Op.InitBufPool, previous=buf_pool._id, parent=self._id, **sizes, shared=shared)[0]

    def reset(self) -> None:
        issue(Op.Reset, pool=self._id, how=_Reset.RESET)


class TBufPool(_Pool):
    def __init__(self, pos: Any = TPosition.VECCALC, buf_id_size: int = 4) -> None:
        if buf_id_size > MAX_POOL_BUFFERS:
            raise InvalidInput(f"a TBufPool holds at most {MAX_POOL_BUFFERS} buffers")
        self._id, self._memory, self._max_buffers = -1, memory_of(pos), int(buf_id_size)


class TPipe(_Pool):
    def __init__(self) -> None:
        self.init()

    def init(self) -> None:
        running = core.current()
        if self in running.pipes:
            self.reset()
            return
        # LocalTensorAuto may have opened one already.
        self._id = running.pipes.pop()._id if isinstance(running.pipe, _ImplicitPipe) else issue(Op.TPipe)
        running.pipes.append(self)
        functions.PUBLIC["init_soc_state"]()

    def reset(self) -> None:
        core.current().auto_buffers.clear()
        super().reset()
        functions.PUBLIC["init_soc_state"]()

    def destroy(self) -> None:
        running = core.current()
        if self in running.pipes:
            running.pipes.remove(self)
            running.auto_buffers.clear()
            issue(Op.Reset, pool=self._id, how=_Reset.DESTROY)

    def alloc_event_id(self, event: Any = HardEvent.V_S) -> Scalar:
        return int32(_request_id(event, _Request.ALLOC))

    def fetch_event_id(self, event: Any = HardEvent.V_S) -> Scalar:
        return int32(_request_id(event, _Request.FETCH))

    def release_event_id(self, id: Number, event: Any = HardEvent.V_S) -> None:
        _request_id(event, _Request.RELEASE, int8.narrow(id))


class _ImplicitPipe(TPipe):
    def __init__(self) -> None:
        self._id = issue(Op.TPipe)
        core.current().pipes.append(self)


def pop_stack_buffer(dtype: DataType, position: Any = TPosition.VECCALC) -> LocalTensor:
    """All of a memory that the TPipe has not given out."""
    memory = memory_of(position)
    return from_answer(issue(Op.PopStackBuffer, memory=memory), checked_dtype(dtype), TPosition(position), memory)


def _shape(shape: Any) -> tuple[int, ...]:
    return tuple(map(operator.index, shape if isinstance(shape, Iterable) else [shape]))


class LocalTensorAuto(LocalTensor):
    """A tensor in UB that needs no queue and no flags. Each place in the code has one buffer, used on every pass."""

    __slots__ = ()

    def __init__(self, dtype: DataType, shape: Any) -> None:
        running, sizes = core.current(), _shape(shape)
        if not running.inserted_sync and running.may_insert_sync:
            inserted_sync.turn_on(running)
        length = math.prod(sizes) * checked_dtype(dtype).bitwidth >> 3
        place = (current_site(), *running.unrolled)
        buffer, room = running.auto_buffers.get(place, (None, -1))
        if room < length:
            buffer = TBuf()
            (running.pipe or _ImplicitPipe()).init_buffer(buffer, length)
            running.auto_buffers[place] = buffer, length
        self._become(buffer.get(dtype))
        self.length, self.shape = length, sizes
