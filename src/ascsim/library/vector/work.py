"""One call's operands and scratch space, and the computations that need some of that space."""

import contextlib
from collections.abc import Callable, Iterator
from typing import NamedTuple, NoReturn, Self

from ascsim.engine import kernel_calls
from ascsim.engine.issuing import Operand
from ascsim.errors import InvalidInput
from ascsim.kernel import core, scalars
from ascsim.kernel.buffers import pop_stack_buffer
from ascsim.kernel.enums import Memory, TPosition
from ascsim.kernel.scalars import DataType, float32
from ascsim.kernel.tensors import LocalTensor
from ascsim.library import calls
from ascsim.library.vector import tiles
from ascsim.library.vector.api import current_name
from ascsim.library.vector.formulas import Formula, Program, Value
from ascsim.library.vector.tiles import BLOCK, REPEAT, Tile, align, padded

STAT = 8  # floats in the block that holds one number for a row
# It stands for registers, and so is no part of UB: see SPILLED in native/cores/step.h.
_SPILL = object.__new__(LocalTensor)._place(
    scalars.uint8, Operand(1 << 20, Memory.UB, scalars.uint8.index, 0, 0xFFFF), 8 << 20, TPosition.VECCALC
)


class RowNeed(NamedTuple):
    """The scratch of a function that works on whole rows: float copies of a row, and blocks for its numbers."""

    copies: int
    stats: int

    def rows_in(self, room: int, rows: int, cols: int) -> int:
        fitting = room // (self.copies * align(cols, STAT) * 4 + self.stats * BLOCK)
        return rows if fitting >= rows else fitting // 8 * 8 or fitting or 1


class Work:
    """Leaving it marks the scratch space as uninitialised: nothing that was kept there can be relied on.

    Without a `scratch` tensor it takes what the TPipe has not given out. `limit` is the most that it may use.
    A chip with registers keeps its intermediate values there. Only `reserves` then concerns the scratch space.
    """

    def __init__(self, scratch: LocalTensor | None, limit: int = 1 << 32) -> None:
        if not isinstance(scratch, LocalTensor | None):
            raise InvalidInput(f"the scratch space must be a LocalTensor, not {type(scratch).__name__}")
        self._scratch, self._is_given, self._limit = scratch, scratch is not None, limit
        self._operands: list[Tile] = []
        self._spent: list[Tile] = []
        self._used = self._peak = 0
        self.on_registers = calls.on_registers()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, error: object, *details: object) -> None:
        if self._peak and not error:
            kernel_calls.spoil(self._space.operand, self._peak)
        for tile in () if error else self._spent:
            kernel_calls.spoil(tile.operand(), tile.end - tile.address)

    @property
    def _space(self) -> LocalTensor:
        if self._scratch is None:
            self._scratch = pop_stack_buffer(scalars.uint8)
        return self._scratch

    @property
    def room(self) -> int:
        size = _SPILL.length if self.on_registers else min(self._space.length, self._limit)
        return size // BLOCK * BLOCK - self._used

    def operand(self, tensor: LocalTensor, rows: int, cols: int, stride: int | None = None) -> Tile:
        if not isinstance(tensor, LocalTensor):
            raise InvalidInput(f"{current_name()} takes a LocalTensor, not {type(tensor).__name__}")
        self._operands.append(Tile.of(tensor, rows, cols, stride))
        return self._operands[-1]

    def spends(self, source: Tile, *outputs: Tile) -> None:
        """The vendor's function works inside this source, so it is uninitialised afterwards."""
        if not any(map(source.overlaps, outputs)):
            self._spent.append(source)

    def reserves(self, size: int) -> None:
        """What the manual asks for on a chip with registers. Call it once the operands are known."""
        if self.on_registers and size and (self._is_given or core.current().pipe):
            self._warn_if_short(size)
            self._overwrite(min(size, self._space.length))

    def uses(self, size: int) -> None:
        """The vendor's function overwrites the first `size` bytes, whether or not they are there."""
        self.require(size)
        self.claim(size)

    def require(self, size: int) -> None:
        """That the whole scratch space has `size` bytes."""
        if size and not self.on_registers and self._space.length < size:
            self._too_small(size)

    def expect(self, size: int) -> None:
        """The same for the manual's minimum. The vendor's operators rely on its functions working with less."""
        if size and not self.on_registers:
            self._warn_if_short(size)

    def _warn_if_short(self, size: int) -> None:
        if self._space.length < size:
            calls.report("capacity", *self._shortage(f"is meant to have at least {size}"), "warning")

    def _too_small(self, size: int) -> NoReturn:
        calls.fail("capacity", *self._shortage(f"needs at least {size}"))

    def _shortage(self, wanted: str) -> tuple[str, str]:
        length = self._space.length
        has = f"is given {length}" if self._is_given else f"the TPipe has left only {length} of UB for it"
        action = "pass a larger tensor" if self._is_given else "give less to InitBuffer"
        return (
            f"{current_name()} {wanted} bytes of scratch space, and {has}",
            f"{action}; its TmpSize helper on the host says how much, in bytes, and its tiling must be for that size",
        )

    def claim(self, size: int) -> None:
        """The first `size` bytes are overwritten, as far as there are that many."""
        if size and not self.on_registers:
            self._overwrite(min(size, self.room + self._used))

    def _overwrite(self, size: int) -> None:
        if size <= self._peak:
            return
        self._peak = size
        self._check_clear(Tile.of(self._space.reinterpret_cast(scalars.uint8), 1, size))

    def claim_parts(self, parts_of: Callable[[int], list[tuple[int, int]]]) -> None:
        """The vendor spreads its buffers over a given tensor. `parts_of` its length gives their starts and sizes."""
        if not self._is_given or self.on_registers:
            return
        whole = Tile.of(self._space.reinterpret_cast(scalars.uint8), 1, self._space.length)
        for start, size in parts_of(whole.cols):
            if size and start + size > self._peak:
                self._check_clear(part := whole.columns(start, size))
                self._spent.append(part)

    def overruns(self, size: int) -> None:
        """The vendor's function overwrites `size` bytes, which can be more than its helper asks for."""
        if size and not self.on_registers:
            if self._is_given and self._space.length < size:
                message = f"{current_name()} writes {size - self._space.length} bytes past the end of its scratch space"
                calls.report("out-of-bounds", message, f"give it {size} bytes, whatever its helper says", "warning")
            self._overwrite(size)

    def _check_clear(self, space: Tile) -> None:
        if any(space.overlaps(operand) for operand in self._operands):
            calls.report(
                "overlap",
                f"{current_name()} overwrites its scratch space, UB bytes [{space.address:#x}, {space.end:#x}), "
                "and one of its operands lies there too",
                "give it scratch space that nothing else uses during the call, or shorten that with SetSize",
            )

    def take(self, dtype: DataType, rows: int, cols: int, stride: int = 0) -> Tile:
        stride = stride or padded(cols, dtype)
        size = rows * stride * dtype.bitwidth >> 3
        if size > self.room:
            self._too_small(self._used + size)
        space = _SPILL if self.on_registers else self._space
        whole = Tile.of(space[0].reinterpret_cast(dtype), rows, cols, stride)
        self._used += size
        self.claim(self._used)
        return whole._replace(address=whole.address + self._used - size)

    @contextlib.contextmanager
    def briefly(self) -> Iterator[None]:
        """What is taken inside is given back."""
        used = self._used
        yield
        self._used = used

    def groups(self, need: RowNeed, rows: int, cols: int) -> Iterator[Callable[[Tile], Tile]]:
        """Splits the rows into groups that fit. For each it gives the function that cuts those rows from a tile."""
        size = max(need.rows_in(self.room, rows, cols), 1)
        for first in range(0, rows, size):
            with self.briefly():
                yield lambda tile, first=first: tile.part(first, min(size, rows - first))  # type: ignore[misc]

    def program(self, dst: Tile, formula: Formula, sources: tuple[Tile, ...], inside: DataType | None) -> Program:
        operands = [Value("", source.dtype) for source in sources]
        result = formula(*(operand.to(inside or operand.dtype) for operand in operands)).to(dst.dtype)
        overlapping = [source for source in sources if source.overlaps(dst)]
        for source in overlapping:
            is_wider = dst.dtype.bitwidth > source.dtype.bitwidth
            if (
                dst.is_dense
                and source.is_dense
                and (dst.address > source.address or (is_wider and dst.end > source.end))
            ):
                calls.report(
                    "overlap",
                    f"{current_name()} overwrites its source before it has read all of it",
                    "give the destination bytes of its own",
                )
        shared = [operand for operand, source in zip(operands, sources, strict=True) if source.overlaps(dst)]
        return Program(
            result,
            operands,
            shared,
            any(source[2:] == dst[2:] and source.address == dst.address for source in overlapping),
        )

    def compute(self, dst: Tile, formula: Formula, *sources: Tile, inside: DataType | None = float32) -> None:
        """`dst = formula(*sources)`, in as few pieces as the room allows. The formula sees values of type `inside`."""
        if not dst.rows or not dst.cols:
            return
        program, operands = self.program(dst, formula, sources, inside), (*sources, dst)
        if not program.temporaries:
            return program.run(operands)
        if all(tile.is_dense for tile in operands):
            operands = tuple(tile.flat() for tile in operands)
        rows, cols = operands[-1].rows, operands[-1].cols
        kind = scalars.uint32 if program.bits == 32 else scalars.uint16
        lanes = self.room * 8 // (program.temporaries * program.bits)
        unit = max(tiles.per_block(tile.dtype) for tile in operands)
        stride = align(cols, min(unit, 16))
        if stride <= lanes:
            height, width = min(rows, lanes // stride), cols
        else:
            # Whole repeats, where there is room for one.
            height, width = 1, max(lanes // 128 * 128, lanes // 64 * 64, lanes // unit * unit * (lanes < 64), unit)
            stride = width
        with self.briefly():
            whole = self.take(kind, program.temporaries * height, width, max(stride, tiles.per_block(kind)))
            spare = [whole.part(index * height, height) for index in range(program.temporaries)]
            for row in range(0, rows, height):
                for col in range(0, cols, width):
                    size = min(height, rows - row), min(width, cols - col)
                    pieces = [tile.part(row, size[0]).columns(col, size[1]) for tile in operands]
                    program.run(pieces + [tile.at(0, *size, tile.stride) for tile in spare])
        return None

    def as_float(self, tile: Tile) -> Tile:
        """The tile itself if it is of floats, or else a copy."""
        if tile.dtype is float32:
            return tile
        copy = self.take(float32, tile.rows, tile.cols)
        tiles.convert(copy, tile)
        return copy

    def reduce(self, name: str, values: Tile, src: Tile, *, is_spent: bool = False) -> None:
        """Each row of `src` to one of the consecutive `values`, as a tree. `name` is Add, Max or Min.

        The partial results may overwrite a source that `is_spent`.
        """
        strips = tiles.strip_count(src.cols, src.dtype)
        if strips <= 1:
            return tiles.reduce_strips(name, values.at(0, src.rows, 1, 1), src)
        step = src.rows if is_spent else self.room // align(strips * src.dtype.sizeof(), BLOCK)
        for first in range(0, src.rows, max(step, 1)):
            with self.briefly():
                rows = src.part(first, min(max(step, 1), src.rows - first))
                if step:
                    partial = rows.columns(0, strips) if is_spent else self.take(src.dtype, rows.rows, strips)
                    tiles.reduce_strips(name, partial, rows)
                else:
                    partial = self.take(src.dtype, 1, max(min(self.room, REPEAT), BLOCK) // src.dtype.sizeof())
                    tiles.fold_line(name, partial, rows)
                self.reduce(name, values.at(first, 1, 1, 1), partial, is_spent=True)
        return None

    def stat(self, name: str, src: Tile, scale: float = 1, *, into: Tile | None = None, is_spent: bool = False) -> Tile:
        """The same, times `scale`, as one block for each row."""
        blocks = into or self.take(float32, src.rows, STAT)
        with self.briefly():
            values = src.at(0, 1, src.rows, src.rows) if is_spent else self.take(float32, 1, src.rows)
            self.reduce(name, values, src, is_spent=is_spent)
            if scale != 1:
                tiles.lanewise("Muls", values, values, scalar=scale)
            tiles.spread(blocks, values)
        return blocks

    def row_means(self, formula: Formula, *sources: Tile, length: int, into: Tile | None = None) -> Tile:
        """Of the formula over the first `length` of each row, as one block for each."""
        blocks = into or self.take(float32, sources[0].rows, STAT)
        with self.briefly():
            values = self.take(float32, sources[0].rows, sources[0].cols)
            self.compute(values, formula, *sources)
            return self.stat("Add", values.columns(0, length), 1 / length, into=blocks, is_spent=True)

    def total(self, formula: Formula, count: int, pieces: Callable[[int, int], list[Tile]], scale: float = 1) -> Tile:
        """The sum of a formula over a row of any length, as one block. `pieces` cuts its operands, given where."""
        block = self.take(float32, 1, STAT)
        with self.briefly():
            width = max(self.room // (16 * 16) * 16, 16)
            sums = self.take(float32, 1, min(width, count))
            tiles.fill(sums, 0)
            for first in range(0, count, width):
                with self.briefly():
                    part = sums.columns(0, min(width, count - first))
                    operands = pieces(first, part.cols)
                    self.compute(part, lambda old, *new: formula(*new).to(float32) + old, part, *operands, inside=None)
            return self.stat("Add", sums, scale, into=block, is_spent=True)

    def derived(self, formula: Formula, *stats: Tile) -> Tile:
        blocks = self.take(float32, stats[0].rows, STAT)
        self.compute(blocks, formula, *stats)
        return blocks

    def load_stat(self, given: Tile) -> Tile:
        """A float copy of an operand that has one number for each row: as a whole block, or as one element."""
        blocks = self.take(float32, given.rows, STAT)
        if given.cols > 1:
            tiles.convert(blocks, given.columns(0, STAT))
        elif given.dtype is float32:
            tiles.spread(blocks, given)
        else:
            with self.briefly():
                halves = self.take(given.dtype, given.rows, 2 * STAT)
                tiles.spread(halves, given)
                tiles.convert(blocks, halves.columns(0, STAT))
        return blocks

    def store_stat(self, given: Tile, blocks: Tile) -> None:
        """The reverse of `load_stat`."""
        if given.cols > 1:
            return tiles.convert(given, blocks if given.dtype is float32 else blocks.across(given.cols))
        with self.briefly():
            if given.dtype is not float32:
                halves = self.take(given.dtype, given.rows, STAT)
                tiles.convert(halves, blocks)
                blocks = halves
            return tiles.gather_firsts(given, blocks)
