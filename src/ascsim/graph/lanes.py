"""Tiles in UB, and the vector instructions and copies that cover one with masks, repeats and strides."""

import itertools
import math
import operator
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from ascsim.graph.code import Block, Code, Ref, Use, pieces, round_up
from ascsim.graph.enums import ELEMENTS, I32, SIZES, U16, U32, DataType
from ascsim.graph.tensors import Constant, Shape, strides_of
from ascsim.isa.dav2201 import ARCH
from ascsim.isa.enums import enum_values
from ascsim.library.vector.tiles import BLOCK, MAX_REPEATS, REPEAT, ROLES, cover

MAX_BURSTS = 4095
_FORMS = enum_values(ARCH.internal_enums["MaskForm"])
LANES, BITS, COUNT = _FORMS["LANES"], _FORMS["BITS"], _FORMS["COUNT"]


class Tile(NamedTuple):
    """Rows start on 32-byte blocks. A row of one element fills its block, which is what broadcasting needs."""

    block: Block
    offset: int
    shape: Shape
    strides: Shape  # in bytes, of all axes but the last
    dtype: DataType
    is_cut: bool = False  # it has only some of each row's columns

    @classmethod
    def over(cls, block: Block, shape: Shape, dtype: DataType) -> "Tile":
        pitch = round_up(shape[-1] * SIZES[dtype], BLOCK)
        return cls(block, 0, shape, tuple(stride * pitch for stride in strides_of(shape[:-1])), dtype)

    @classmethod
    def new(cls, shape: Shape, dtype: DataType) -> "Tile":
        tile = cls.over(Block("UB"), shape, dtype)
        # Compare and Brcb work in whole repeats.
        tile.block.size = round_up(tile.rows * tile.pitch, REPEAT)
        return tile

    @property
    def size(self) -> int:
        return SIZES[self.dtype]

    @property
    def rows(self) -> int:
        return math.prod(self.shape[:-1])

    @property
    def pitch(self) -> int:
        return round_up(self.shape[-1] * self.size, BLOCK)

    @property
    def is_spread(self) -> bool:
        return self.shape[-1] == 1 and not self.is_cut

    def ref(self, offset: int = 0, scale: int = 0) -> Ref:
        return Ref(self.block, self.offset + offset, ELEMENTS[self.dtype], scale)

    def part(self, axis: int, start: int, length: int) -> "Tile":
        axis %= len(self.shape)
        offset = self.offset + start * (*self.strides, self.size)[axis]
        shape = (*self.shape[:axis], length, *self.shape[axis + 1 :])
        return self._replace(offset=offset, shape=shape, is_cut=self.is_cut or axis == len(shape) - 1)

    def flat(self) -> "Tile":
        """A whole tile, as a matrix."""
        return Tile.over(self.block, (self.rows, self.shape[-1]), self.dtype)


class Rows(NamedTuple):
    """Evenly spaced rows of several operands, in bytes."""

    starts: Shape
    rows: int
    steps: Shape


def row_runs(shape: Shape, strides: Sequence[Shape]) -> Iterator[Rows]:
    """Covers the leading axes `shape` with as few runs as the operands' strides allow."""
    axes: list[tuple[int, Shape]] = []
    for size, steps in zip(shape, zip(*strides, strict=True), strict=True):
        if size > 1:
            joins = bool(axes) and axes[-1][1] == tuple(size * step for step in steps)
            axes.append((size * axes.pop()[0] if joins else size, steps))
    axes.sort(key=lambda axis: axis[0])
    count, steps = axes.pop() if axes else (1, (0,) * len(strides))
    for index in itertools.product(*(range(size) for size, _ in axes)):
        starts = (sum(i * axis[1][k] for i, axis in zip(index, axes, strict=True)) for k in range(len(strides)))
        yield Rows(tuple(starts), count, steps)


class VectorCode(Code):
    def dense(self, name: str, count: int, *operands: Ref, written: int = 0, **params: int) -> None:
        self.add(name, "V", *operands, written=written, maskForm=COUNT, mask0=count, dense=1, repeatTime=1, **params)

    def apply(self, name: str, *tiles: Tile, **params: int) -> None:
        """A lane-by-lane instruction from the other tiles into the first. Axes of size 1 broadcast."""
        dst = tiles[0]
        columns = BLOCK // dst.size if dst.is_spread else dst.shape[-1]
        lanes = REPEAT // max(tile.size for tile in tiles)
        # An operand that stays on its row's one block.
        stays = [tile.is_spread and (not dst.is_spread or tile.size != dst.size) for tile in tiles]
        bits = [0 if stay else 8 * tile.size for stay, tile in zip(stays, tiles, strict=True)]
        blocks = {f"{role}BlkStride": 1 for role in ROLES[: len(tiles)]}
        strides = [tuple(step * (n > 1) for n, step in zip(t.shape, t.strides, strict=False)) for t in tiles]

        first = len(self.drafts)

        def emit(offsets: Iterable[int], **layout: int) -> None:
            refs, goes_on = map(Tile.ref, tiles, offsets), len(self.drafts) > first
            self.add(name, "V", *refs, is_disjoint=goes_on, **layout, **params)

        for starts, rows, steps in row_runs(dst.shape[:-1], strides):
            pitch = dst.pitch // dst.size
            is_even = all(step == pitch * tile.size for step, tile in zip(steps, tiles, strict=True))
            if not any(stays) and (rows == 1 or (is_even and (pitch == columns or not dst.is_cut))):
                emit(starts, maskForm=COUNT, mask0=(rows - 1) * pitch + columns, dense=1, repeatTime=1, **blocks)
                continue
            for offsets, count, repeats, layout in cover(rows, columns, lanes, steps, bits, strips_win_ties=True):
                mask = {"maskForm": LANES if repeats else COUNT, "mask0": count, "repeatTime": repeats or 1}
                emit(map(operator.add, starts, offsets), **mask, **layout)

    def fill(self, tile: Tile, value: Constant) -> Tile:
        """Fills the tile's whole block."""
        size, bits = tile.size, value.bits
        if size < 8:
            unit = tile._replace(dtype=U32 if size == 4 else U16)
            self.dense("Duplicate", tile.block.size // unit.size, unit.ref(), scalar=bits * (0x101 if size == 1 else 1))
            return tile
        for half, (first, count) in itertools.product((0, 1), pieces(tile.block.size // REPEAT, MAX_REPEATS)):
            # Every second lane, as a signed word.
            mask = {"maskForm": BITS, "mask0": ~0x5555555555555555 if half else 0x5555555555555555}
            place = tile._replace(dtype=U32).ref(first * REPEAT)
            word = bits >> 32 * half & 0xFFFFFFFF
            self.add("Duplicate", "V", place, **mask, repeatTime=count, dstBlkStride=1, dstRepStride=8, scalar=word)
        return tile

    def load(self, use: Use) -> Tile:
        tile = Tile.new(use.shape, use.dtype)
        self._move(tile, use, is_load=True)
        return tile

    def store(self, use: Use, tile: Tile) -> None:
        self._move(tile, use, is_load=False)

    def _move(self, tile: Tile, use: Use, is_load: bool) -> None:
        far, length = Block("GM", loc=use.loc or 0), tile.shape[-1] * tile.size
        first = len(self.drafts)
        strides = [tuple(stride * tile.size for stride in use.strides[:-1]), tile.strides]
        for (far_start, near_start), rows, (far_step, near_step) in row_runs(tile.shape[:-1], strides):
            is_whole = far_step == near_step == length
            for row, count in [(0, 1)] if is_whole else pieces(rows, MAX_BURSTS):
                ends = [
                    Ref(far, far_start + row * far_step, ELEMENTS[tile.dtype]),
                    tile.ref(near_start + row * near_step),
                ]
                gaps = [far_step - length, (near_step - tile.pitch) // BLOCK] if count > 1 else [0, 0]
                self.add(
                    "DataCopyPad",
                    "MTE2" if is_load else "MTE3",
                    *(ends[::-1] if is_load else ends),
                    is_disjoint=len(self.drafts) > first,
                    blockCount=count,
                    blockLen=length * (rows if is_whole else 1),
                    srcStride=gaps[not is_load],
                    dstStride=gaps[is_load],
                )

    def offsets(self, shape: Shape, strides: Shape, dtype: DataType) -> Tile:
        """For Gather: the byte offset of each lane of a tile of this type, padding included, by these strides."""
        lanes = round_up(shape[-1], BLOCK // SIZES[dtype])
        table = Tile.new((*shape[:-1], lanes), I32)
        self.dense("CreateVecIndex", lanes, table.ref())
        # The padding repeats the last column, which also fills the block of a row of one element.
        self.dense("Mins", lanes, table.ref(), table.ref(), scalar=shape[-1] - 1)
        self.dense("Muls", lanes, table.ref(), table.ref(), scalar=strides[-1])
        for axis in reversed(range(len(shape) - 1)):
            done, step = 1, table.strides[axis]
            while done < shape[axis]:
                count = min(done, shape[axis] - done)
                self.dense("Adds", count * step // 4, table.ref(done * step), table.ref(), scalar=done * strides[axis])
                done += count
        return table

    def gather(self, dst: Tile, source: Ref, table: Tile) -> Tile:
        moved = ELEMENTS[U32 if dst.size == 4 else U16]
        operands = dst.ref()._replace(dtype=moved), source._replace(dtype=moved), table._replace(dtype=U32).ref()
        self.dense("Gather", dst.rows * dst.pitch // dst.size, *operands)
        return dst
