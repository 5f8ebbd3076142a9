"""The way of A and B: from GM into L1, where they stay as long as the tiling allows, and on into L0."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from ascsim.engine import kernel_calls
from ascsim.engine.issuing import Operand, by_position, issue
from ascsim.kernel import scalars
from ascsim.kernel.enums import Memory, TPosition
from ascsim.kernel.tensors import LocalTensor
from ascsim.library.matmul.jobs import Job
from ascsim.library.matmul.resources import HANDLED, Region, Resources, Slot
from ascsim.library.matmul.vocabulary import block_bytes, block_shape, ceil_div, round_up

FRACTAL = 512
MAX_STRIDE = 65535
_COPY, _FILL = HANDLED["copy"], HANDLED["fill"]
_LOAD_2D, _LOAD_3D, _LOAD_TRANSPOSED = HANDLED["load_2d"], HANDLED["load_3d"], HANDLED["load_transposed"]
_ONE_POINT = dict.fromkeys(("strideW", "strideH", "filterW", "filterH", "dilationFilterW", "dilationFilterH"), 1)
Words = list[Any]  # the arguments of `issue`


def fill(resources: Resources, place: Operand, length: int, word: int = 0) -> None:
    """Repeats 32 bits over a stretch of L1."""
    words = place.viewed(scalars.uint32.index)
    issue(_FILL, words, repeatTimes=1, blockNum=ceil_div(length, 32), initValue=word, site=resources.site)


def copy_to_nz(resources: Resources, target: Operand, source: Operand, shape: tuple[int, int, int, int]) -> None:
    """`shape` has the rows, their length and their pitch in the source, and the rows of a strip in the target."""
    sizes = dict(zip(("nValue", "dValue", "srcDValue", "dstNzC0Stride"), shape, strict=True))
    issue(resources.to_nz, target, source, ndNum=1, **sizes, dstNzNStride=1, site=resources.site)


def kept(op: int, *operands: Operand, **params: int) -> Words:
    return by_position(op, operands, params)


class Plan(NamedTuple):
    """A slot of L1 holds a chunk of `step` by `step_k` base blocks."""

    step: int
    step_k: int
    slots: int
    block_bytes: int
    by_block: bool  # each block is copied when it is first needed, and lies on its own

    @property
    def slot_bytes(self) -> int:
        return self.step * self.step_k * self.block_bytes


def depth_of(tiling: Any, is_b: bool) -> int:
    return int(tiling.depth_b1 if is_b else tiling.depth_a1)


def scale_bytes(block: int, bits: int) -> int:
    return block // (4 * bits)


def plan_for(job: Job, is_b: bool) -> Plan:
    tiling, matrix, bits = job.tiling, job.b if is_b else job.a, job.dtype.bitwidth
    base, step, step_k = (
        (tiling.base_n, tiling.step_n, tiling.step_k_b) if is_b else (tiling.base_m, tiling.step_m, tiling.step_k_a)
    )
    if matrix.is_in_l1:
        return Plan(1, 1, 1, 0, False)
    depth, steps = depth_of(tiling, is_b), job.counts[2]
    in_chunks = job.config.do_multi_data_load or job.config.do_special_mdl
    if not in_chunks:
        step_k = steps if depth >= steps else depth // 2
    step_k = min(max(step_k, 1), depth)
    step = min(max(step, 1), depth // step_k) if step_k >= steps else 1
    shape = block_shape(base, tiling.base_k, bits, matrix.k_is_inner)
    is_aligned = shape[0] * shape[1] == base * tiling.base_k
    size = block_bytes(base, tiling.base_k, bits, matrix.k_is_inner)
    size += scale_bytes(size, bits) * bool(matrix.scales)
    by_block = not in_chunks or not is_aligned or bool(matrix.copy or matrix.indices)
    return Plan(step, step_k, min(depth // (step * step_k), 2), size, by_block)


class Feed:
    """One of the two matrices on its way."""

    def __init__(self, resources: Resources, is_b: bool) -> None:
        self._resources, self._is_b = resources, is_b
        self._slots = resources.slots("MTE2_MTE1", 2)
        self._current: Slot = self._slots[1]
        self._loaded: list[set[tuple[int, int]]] = [set(), set()]
        self._l0_memory = Memory.L0B if is_b else Memory.L0A
        self._layout: tuple[Any, ...] = ()
        self.height = 0  # as the core's register has it

    def state(self) -> tuple[Any, ...]:
        return self._layout, self.height, self._current is self._slots[1], *map(frozenset, self._loaded)

    def restore(self, state: tuple[Any, ...]) -> None:
        self._layout, self.height, current, *loaded = state
        self._current, self._loaded = self._slots[current], [*map(set, loaded)]

    def start(self, job: Job, plan: Plan, region: Region, offset: int) -> None:
        self._layout, self.height = (plan, region.operand(job.dtype, offset)), 0
        self.go_on_with(job)
        for slot in self._slots:
            slot.content = None

    def go_on_with(self, job: Job) -> None:
        self._job, self._matrix, (self._plan, self._l1) = job, job.b if self._is_b else job.a, self._layout
        self._size, self._base = (job.n, job.tiling.base_n) if self._is_b else (job.m, job.tiling.base_m)
        self._base_k, self._bits = job.tiling.base_k, job.dtype.bitwidth
        self.l0 = Operand(0, self._l0_memory, job.dtype.index)
        self._padding = -job.n % job.column_unit if self._is_b else 0
        self._loads: dict[tuple[object, ...], list[Words]] = {}

    def leave(self, index: int, step: int) -> None:
        """Gives the current chunk back unless this block is in it. A later flag would stand behind other loads."""
        if self._current.content != (index // self._plan.step, step // self._plan.step_k):
            self._current.give_back()

    def fetch(self, index: int, step: int) -> tuple[Operand, int]:
        """Where the block starts in L1, and the rows of a strip there."""
        matrix, plan = self._matrix, self._plan
        if matrix.is_in_l1:
            return self._within(matrix.place, matrix.pitch, index, step), matrix.pitch
        group, own = divmod(index, plan.step)
        chunk, own_step = divmod(step, plan.step_k)
        slots = self._slots
        if self._current.content != (group, chunk):
            # The other slot has the chunk already, or was used longer ago.
            self._current = slots[plan.slots == 2 and self._current is slots[0]]
        slot = self._current
        number = slot is slots[1]
        slot.take()
        loaded = self._loaded[number]
        if slot.content != (group, chunk):
            slot.content = group, chunk
            loaded.clear()
        position = number * plan.step * plan.step_k
        if plan.by_block:
            position += own * plan.step_k + own_step
            blocks, steps, own, own_step = 1, 1, 0, 0
        else:
            blocks, steps, index, step = plan.step, plan.step_k, index - own, step - own_step
        place = self._l1.moved(position * plan.block_bytes)
        room, left = blocks * self._base, self._size - index * self._base
        extent, padded = (room, room) if room < left else (left, min(left + self._padding, room))
        k = min(steps * self._base_k, self._job.k - step * self._base_k)
        height = block_shape(padded, self._depth(k), self._bits, matrix.k_is_inner)[0]
        if (index, step) not in loaded:
            loaded.add((index, step))
            self._copy(place, height, index, step, extent, padded, k)
            slot.hand_over()
        return self._within(place, height, own, own_step) if own or own_step else place, height

    def _depth(self, k: int) -> int:
        """The room along K that so many elements take."""
        return k

    def _corner(self, index: int, step: int) -> tuple[int, int]:
        """A block's first row and column as the matrix is stored."""
        first, first_k = index * self._base, step * self._base_k
        return (first, first_k) if self._matrix.k_is_inner else (first_k, first)

    def _within(self, place: Operand, height: int, index: int, step: int) -> Operand:
        row, column = self._corner(index, step)
        return place.moved(column * self._bits // 8 * height + row * 32)

    def _copy(self, place: Operand, height: int, index: int, step: int, extent: int, padded: int, k: int) -> None:
        matrix, resources, job = self._matrix, self._resources, self._job
        size = block_bytes(padded, k, self._bits, matrix.k_is_inner)
        if matrix.copy:
            tensor = object.__new__(LocalTensor)._place(
                scalars.int8, place.viewed(scalars.int8.index), size, TPosition.A1
            )
            block = (step, index, k, extent) if self._is_b else (index, step, extent, k)
            matrix.copy(tensor, matrix.place.address, *block, *job.user_words)
            return
        if matrix.constant is not None:
            return fill(resources, place, size, matrix.constant * (0x10001 if self._bits == 16 else 1))
        if padded > extent:
            fill(resources, place, size)
            resources.barrier("MTE2")
        row, column = self._corner(index, step)
        rows, columns = (extent, k) if matrix.k_is_inner else (k, extent)
        if matrix.indices:
            column, columns = column // 2, ceil_div(columns, 2)
            # Four indices share a byte, so their strips are 8 bytes wide.
            source, burst = matrix.indices.moved((column // 32 * matrix.index_pitch + row) * 8), height // 4
            target = self._indices_at(place)
            self._bursts(target, source, ceil_div(columns, 32), burst, matrix.index_pitch // 4, burst)
        if matrix.is_nz:
            source = matrix.place.moved(column * self._bits // 8 * matrix.pitch + row * 32)
            return self._bursts(place, source, ceil_div(columns * self._bits, 256), rows, matrix.pitch, height)
        # The engine counts a pair of int4 elements as one.
        pitch, width = (matrix.pitch // 2, ceil_div(columns, 2)) if self._bits == 4 else (matrix.pitch, columns)
        source = matrix.place.moved((row * matrix.pitch + column) * self._bits // 8)
        if pitch <= MAX_STRIDE or resources.to_nz != Resources.to_nz:
            return copy_to_nz(resources, place, source, (rows, width, pitch, height))
        for line in range(rows):
            ends = place.moved(line * 32), source.moved(line * matrix.pitch * self._bits // 8)
            copy_to_nz(resources, *ends, (1, width, width, height))

    def _bursts(self, target: Operand, source: Operand, count: int, length: int, source_pitch: int, pitch: int) -> None:
        """All in units of 32 bytes."""
        site, gap = self._resources.site, source_pitch - length
        if 0 <= gap <= MAX_STRIDE:
            gaps = {"srcStride": gap, "dstStride": pitch - length}
            issue(_COPY, target, source, blockCount=count, blockLen=length, **gaps, site=site)
            return
        for burst in range(count):
            ends = target.moved(burst * pitch * 32), source.moved(burst * source_pitch * 32)
            issue(_COPY, *ends, blockCount=1, blockLen=length, site=site)

    def _indices_at(self, block: Operand) -> Operand:
        """A sparse block takes half of its room."""
        return block.moved(self._plan.block_bytes * 3 // 4 // 32 * 32).viewed(scalars.uint8.index)

    def load(self, address: int, source: Operand, height: int, extent: int, k: int) -> None:
        """From L1 to `address` in L0A or L0B."""
        key = address, source.address, height, extent, k
        if key not in self._loads:
            self._loads[key] = [*self._plan_load(address, source, height, extent, k)]
        for words in self._loads[key]:
            if words[0] == _LOAD_3D and height != self.height:
                self.height = height
                self._resources.set_register("fmatrix_right" if self._is_b else "fmatrix_left", 1 << 16 | height)
            self._resources.issue(*words)

    def _plan_load(self, address: int, source: Operand, height: int, extent: int, k: int) -> Iterator[Words]:
        bits, target = self._bits, self.l0.moved(address)
        k_is_inner, c0 = self._matrix.k_is_inner, 256 // bits
        tiles, k_tiles = ceil_div(extent, 16), ceil_div(k, c0)
        if self._matrix.indices:
            repeats = ceil_div(k_tiles, 2) * tiles
            yield kept(HANDLED["load_sparse"], target, source, self._indices_at(source), repeatTimes=repeats)
        elif self._is_b and k_is_inner and height == tiles * 16:
            yield kept(_LOAD_2D, target, source, repeatTimes=k_tiles * tiles, srcStride=1)
        elif self._is_b and k_is_inner:
            for strip in range(k_tiles):
                ends = target.moved(strip * tiles * FRACTAL), source.moved(strip * height * 32)
                yield kept(_LOAD_2D, *ends, repeatTimes=tiles, srcStride=1)
        elif k_is_inner or bits >= 16:
            rows, width = (extent, k_tiles * c0) if k_is_inner else (k, round_up(extent, c0))
            sizes = {"channelSize": width, "kExtension": width, "mExtension": rows, **_ONE_POINT}
            yield kept(_LOAD_3D, target, source, **sizes, enTranspose=not k_is_inner, fMatrixCtrl=self._is_b)
        else:
            yield from self._plan_squares(target, source, height, ceil_div(extent, c0), k_tiles)

    def _plan_squares(
        self, target: Operand, source: Operand, height: int, strips: int, k_tiles: int
    ) -> Iterator[Words]:
        """Transposes a narrow type, whose squares are several fractals."""
        parts = 16 // self._bits
        tiles, squares = strips * parts, height // (16 * parts)
        if self._is_b and k_tiles < strips and height % (16 * parts) == 0:
            for row in range(k_tiles):
                ends = target.moved(row * tiles * FRACTAL), source.moved(row * parts * FRACTAL)
                yield kept(_LOAD_TRANSPOSED, *ends, repeatTimes=strips, srcStride=squares, dstGap=parts - 1)
            return
        stride, gaps = (parts, {"dstGap": tiles - 1}) if self._is_b else (parts * k_tiles, {"dstFracGap": k_tiles - 1})
        for strip in range(strips):
            ends = target.moved(strip * stride * FRACTAL), source.moved(strip * height * 32)
            yield kept(_LOAD_TRANSPOSED, *ends, repeatTimes=k_tiles, srcStride=1, **gaps)


def first_step(job: Job, plans: tuple[Plan, Plan]) -> int:
    """With enableKdimReorderLoad each core starts at another chunk of K, so that they read different addresses."""
    chunk = max(plan.step_k for plan in plans)
    block = int(kernel_calls.core_info()[0]) if job.config.enable_kdim_reorder_load else 0
    return block % ceil_div(job.counts[2], chunk) * chunk
