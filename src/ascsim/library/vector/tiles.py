"""Matrices in UB, and vector instructions over them. Each instruction is followed by a barrier."""

import contextlib
from collections.abc import Iterator
from typing import Any, NamedTuple

from ascsim.engine import kernel_calls
from ascsim.kernel import core, scalars
from ascsim.kernel.core import Op
from ascsim.kernel.enums import ENUMS, TPosition
from ascsim.kernel.scalars import DataType, float16, float32
from ascsim.kernel.tensors import LocalTensor
from ascsim.library import calls, replay

BLOCK, REPEAT = 32, 256
MAX_REPEATS = MAX_STRIDE = 255
_BITS, _COUNT = ENUMS["MaskForm"].BITS, ENUMS["MaskForm"].COUNT
_ONLY_VALUE = ENUMS["ReduceOrder"].ORDER_ONLY_VALUE
_REDUCTIONS = {"Add": 0, "Max": 1, "Min": 2}
RoundMode = ENUMS["RoundMode"]


def align(count: int, unit: int) -> int:
    return -(-count // unit) * unit


def per_block(dtype: DataType) -> int:
    return BLOCK * 8 // dtype.bitwidth


def padded(count: int, dtype: DataType) -> int:
    return align(count, per_block(dtype))


class Tile(NamedTuple):
    """`stride` is in elements, and 0 gives every row the same ones. A spread tile repeats one block along each row."""

    address: int
    tag: int
    dtype: DataType
    rows: int
    cols: int
    stride: int
    is_spread: bool = False

    @classmethod
    def of(cls, tensor: LocalTensor, rows: int, cols: int, stride: int | None = None) -> "Tile":
        return cls(tensor.address, tensor.tag, tensor.dtype, rows, cols, cols if stride is None else stride)

    def bytes(self, elements: int) -> int:
        return elements * self.dtype.bitwidth >> 3

    @property
    def end(self) -> int:
        cols = per_block(self.dtype) if self.is_spread else self.cols
        return self.address + (self.bytes((self.rows - 1) * self.stride + cols) if self.rows and cols else 0)

    @property
    def is_dense(self) -> bool:
        return not self.is_spread and (self.rows == 1 or self.stride == self.cols)

    def overlaps(self, other: "Tile") -> bool:
        return max(self.address, other.address) < min(self.end, other.end)

    def at(self, offset: int, rows: int, cols: int, stride: int) -> "Tile":
        return Tile(self.address + self.bytes(offset), self.tag, self.dtype, rows, cols, stride, self.is_spread)

    def part(self, first: int, rows: int) -> "Tile":
        return self.at(first * self.stride, rows, self.cols, self.stride)

    def columns(self, first: int, cols: int) -> "Tile":
        return self.at(0 if self.is_spread else first, self.rows, cols, self.stride)

    def flat(self) -> "Tile":
        return self.at(0, 1, self.rows * self.cols, self.rows * self.cols)

    def down(self, rows: int) -> "Tile":
        """This one row, as each of `rows` rows."""
        return self.at(0, rows, self.cols, 0)

    def across(self, cols: int) -> "Tile":
        """Each row's first block, all along a row of `cols`."""
        return Tile(self.address, self.tag, self.dtype, self.rows, cols, self.stride, True)

    def viewed(self, dtype: DataType) -> "Tile":
        old, new = self.dtype.bitwidth, dtype.bitwidth
        tag = self.tag & (1 << 56) - 1 | dtype.index << 56
        return Tile(
            self.address, tag, dtype, self.rows, -(-self.cols * old // new), self.stride * old // new, self.is_spread
        )

    def tensor(self) -> LocalTensor:
        length = self.end - self.address
        return object.__new__(LocalTensor)._place(self.dtype, self.address, self.tag, length, TPosition.VECCALC)


def issue(op: int, *words: int) -> int:
    result = core.current().issue(op, *words)
    calls.barrier()
    return result


def touch(tensor: LocalTensor) -> None:
    """An empty instruction. A cube core skips it in a mixed kernel, and the engine reports it in any other."""
    core.current().issue(Op.Duplicate, tensor.address, tensor.reinterpret_cast(scalars.uint16).tag, _COUNT)


@contextlib.contextmanager
def own_mask() -> Iterator[None]:
    """An empty count form leaves the normal mode and a full mask, which is how the vendor's functions end too."""
    replay.do(kernel_calls.insert, Op.SetVectorMask, _COUNT)
    calls.barrier()
    yield
    replay.do(kernel_calls.insert, Op.SetVectorMask, _COUNT)


def _lanes(count: int, first: int = 0) -> tuple[int, int, int]:
    bits = (1 << count) - 1 << first
    return _BITS, bits, bits >> 64


def _strips(op: int, tiles: tuple[Tile, ...], per_repeat: int, tail: tuple[int, int]) -> None:
    """One repeat for each row."""
    rows, cols = tiles[0].rows, tiles[0].cols
    strides = [word for tile in tiles for word in (not tile.is_spread, tile.bytes(tile.stride) // BLOCK)]
    strides += [0] * (6 - len(strides))
    for row in range(0, rows, MAX_REPEATS):
        for col in range(0, cols, per_repeat):
            places = (
                word
                for tile in tiles
                for word in (tile.address + tile.bytes(row * tile.stride + col * (not tile.is_spread)), tile.tag)
            )
            issue(op, *places, *_lanes(min(per_repeat, cols - col)), min(MAX_REPEATS, rows - row), 0, *strides, *tail)


def _rows(op: int, tiles: tuple[Tile, ...], per_repeat: int, tail: tuple[int, int]) -> None:
    """One instruction in counter mode for each row."""
    is_dense = not any(tile.is_spread for tile in tiles)
    strides = [word for tile in tiles for word in ((0, 0) if tile.is_spread else (1, tile.bytes(per_repeat) // BLOCK))]
    strides += [0] * (6 - len(strides))
    for row in range(tiles[0].rows):
        places = (word for tile in tiles for word in (tile.address + tile.bytes(row * tile.stride), tile.tag))
        issue(op, *places, _COUNT, tiles[0].cols, 0, 1, is_dense, *strides, *tail)


def lanewise(name: str, *tiles: Tile, scalar: float = 0, mode: int = 0) -> None:
    """The instruction `name` over tiles of one shape, the destination first."""
    if not tiles[0].rows or not tiles[0].cols:
        return
    if name in ("And", "Or", "Not"):
        tiles = tuple(tile.viewed(scalars.uint16) for tile in tiles)
    op, dst = getattr(Op, name), tiles[0]
    tail = (tiles[-1].dtype(scalar).bits(), mode)
    if all(tile.is_dense for tile in tiles):
        places = (word for tile in tiles for word in (tile.address, tile.tag))
        issue(op, *places, _COUNT, dst.rows * dst.cols, 0, 1, 1, 0, 0, 0, 0, 0, 0, *tail)
        return
    per_repeat = REPEAT * 8 // max(tile.dtype.bitwidth for tile in tiles)
    fits = all(tile.bytes(tile.stride) <= MAX_STRIDE * BLOCK for tile in tiles)
    (_strips if fits and dst.cols < dst.rows * per_repeat else _rows)(op, tiles, per_repeat, tail)


def fill(dst: Tile, value: float) -> None:
    lanewise("Duplicate", dst, scalar=value)


def fill_columns(dst: Tile, first: int, count: int, value: float) -> None:
    """Within one repeat's reach of a block's start, which `first` need not be."""
    skipped = first % per_block(dst.dtype)
    for row in range(dst.rows if count > 0 else 0):
        place = dst.address + dst.bytes(row * dst.stride + first - skipped)
        issue(Op.Duplicate, place, dst.tag, *_lanes(count, skipped), 1, 0, 1, 8, 0, 0, 0, 0, dst.dtype(value).bits())


def rounding(target: DataType, source: DataType) -> Any:
    is_exact = target.bitwidth > source.bitwidth and target.is_float()
    return RoundMode.CAST_NONE if is_exact else RoundMode.CAST_RINT


def convert(dst: Tile, src: Tile) -> None:
    """One Cast, or a copy of the bits between tiles of one type."""
    if dst.dtype is not src.dtype:
        lanewise("Cast", dst, src, mode=rounding(dst.dtype, src.dtype))
    elif dst != src:
        lanewise("Or", dst, src, src)


def accumulate(name: str, total: Tile, src: Tile) -> None:
    """Brings each row of `src` into the one row of `total`. The manual lets a repeat read the last one's result so."""
    if src.rows:
        lanewise(name, total.down(src.rows), src, total.down(src.rows))


def fold_rows(name: str, total: Tile, src: Tile) -> None:
    convert(total, src.part(0, 1))
    accumulate(name, total, src.part(1, src.rows - 1))


def _reduce(
    name: str, dst: Tile, src: Tile, mask: tuple[int, int, int], repeats: int, strides: tuple[int, int]
) -> None:
    """Each repeat gives one element. The strides are in elements."""
    for done in range(0, repeats, MAX_REPEATS):
        places = (dst.address + dst.bytes(done * strides[0]), dst.tag, src.address + src.bytes(done * strides[1]))
        layout = (min(MAX_REPEATS, repeats - done), strides[0], 1, src.bytes(strides[1]) // BLOCK)
        issue(Op.ReduceRepeat, *places, src.tag, *mask, *layout, _REDUCTIONS[name], 0, _ONLY_VALUE)


def strip_count(cols: int, dtype: DataType) -> int:
    return -(-cols * dtype.bitwidth // (REPEAT * 8))


def reduce_strips(name: str, dst: Tile, src: Tile) -> None:
    """`dst` has a column for each 256 bytes of `src`'s rows. `name` is Add, Max or Min."""
    per_repeat = REPEAT * 8 // src.dtype.bitwidth
    whole, rest = divmod(src.cols, per_repeat)
    by_rows = src.rows < whole
    for row in range(src.rows if by_rows else 0):
        _reduce(name, dst.part(row, 1), src.part(row, 1), _lanes(per_repeat), whole, (1, per_repeat))
    for strip in range(whole if by_rows else 0, whole + bool(rest)):
        mask = _lanes(per_repeat if strip < whole else rest)
        _reduce(
            name, dst.columns(strip, 1), src.columns(strip * per_repeat, 1), mask, src.rows, (dst.stride, src.stride)
        )


def sum_blocks(dst: Tile, src: Tile) -> None:
    """The sums of the eight blocks in each row of `src`, as that row's block in `dst`."""
    for row in range(0, src.rows, MAX_REPEATS):
        places = (dst.part(row, 1).address, dst.tag, src.part(row, 1).address, src.tag)
        layout = (min(MAX_REPEATS, src.rows - row), 1, 1, src.bytes(src.stride) // BLOCK)
        issue(Op.ReduceDataBlock, *places, *_lanes(src.cols), *layout, _REDUCTIONS["Add"], ENUMS["ReduceScope"].BLOCK)


def spread(blocks: Tile, values: Tile) -> None:
    """Fills the block of each row of `blocks` with one of `values`, which are consecutive and may start anywhere."""
    lanes = per_block(values.dtype)
    done = 0 if values.address % BLOCK else blocks.rows // 8 * 8
    stride = blocks.bytes(blocks.stride) // BLOCK
    for row in range(0, done, 8 * (MAX_REPEATS - 1)):
        places = (blocks.part(row, 1).address, blocks.tag, values.address + values.bytes(row), values.tag)
        issue(Op.Brcb, *places, min(MAX_REPEATS - 1, (done - row) // 8), stride, 8 * stride)
    # Brcb would write eight blocks. The largest of one lane is that lane, and can be taken again and again.
    for row in range(done, blocks.rows):
        lane = (values.address // values.dtype.sizeof() + row) % lanes
        _reduce("Max", blocks.part(row, 1), values.at(row - lane, 1, 1, 0), _lanes(1, lane), lanes, (1, 0))


def gather_firsts(values: Tile, blocks: Tile) -> None:
    """The reverse of `spread`."""
    assert blocks.dtype in (float16, float32)
    _reduce("Max", values, blocks, _lanes(1), blocks.rows, (1, blocks.stride))


def gather(dst: Tile, skipped: int, src: Tile, offsets: Tile, first: int) -> None:
    """One repeat: `dst.cols` lanes after the `skipped` ones, from `offsets` bytes after element `first` of `src`."""
    tensors = (dst.address, dst.tag, src.address, src.tag, offsets.address, offsets.viewed(scalars.uint32).tag)
    issue(Op.Gather, *tensors, *_lanes(dst.cols, skipped), 1, 0, 8, src.bytes(first))


def pack(dst: Tile, src: Tile) -> None:
    """The rows of `src`, one straight after another, whatever their length."""
    every_lane = 7
    strides = (not src.is_spread, src.rows, src.bytes(src.stride) // BLOCK, 0)
    issue(Op.GatherMask, dst.address, dst.tag, src.address, src.tag, True, src.cols, *strides, every_lane)
