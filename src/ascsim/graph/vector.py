"""Lowers a vector task: each tile operation becomes instructions on tiles in UB."""

import itertools
from collections.abc import Callable, Sequence

from ascsim.graph.code import Block, Draft, Ref, Statement, Use, ceil_div, pieces, round_up
from ascsim.graph.enums import ELEMENTS, F16, F32, I32, SIZES, U16, U32
from ascsim.graph.lanes import LANES, Tile, VectorCode
from ascsim.graph.tensors import Constant, Shape
from ascsim.isa.dav2201 import ARCH
from ascsim.isa.enums import enum_values
from ascsim.library.vector.tiles import BLOCK, MAX_REPEATS, REPEAT

_MODES = {name: enum_values(text) for name, text in ARCH.enums.items()}
_ATOMIC_OPS = enum_values({**ARCH.enums, **ARCH.internal_enums}["AtomicOp"])
_SATURATE_CAST = list(ARCH.registers).index("saturate_cast")
_WITH_SCALAR = {"Add": "Adds", "Mul": "Muls", "Max": "Maxs", "Min": "Mins"}
_WITH_SCALAR |= {name: name for name in ("ShiftLeft", "ShiftRight")}
_MINUS_INFINITY = Constant(F32, 0xFF800000)
SORT_GROUP, SORT_RECORD = 32, 8


class _Lowering(VectorCode):
    def __init__(self, statements: Sequence[Statement]) -> None:
        super().__init__()
        self._blocks: dict[int | None, Block] = {}
        self._last_reads = {
            use.value: index for index, each in enumerate(statements) for use in each.inputs if isinstance(use, Use)
        }
        self._saturates = True
        for self.statement, self._current in enumerate(statements):
            output = self._current.output
            lower: Callable[..., Tile] = getattr(self, f"_{self._current.kind.lower()}", self._elementwise)
            tile = lower(*map(self._operand, self._current.inputs))
            if output.value is not None:
                self._blocks[output.value] = tile.block
                if output.loc is not None:
                    self.store(output, tile)

    def _operand(self, use: Use | Constant) -> Tile | Use | Constant:
        if isinstance(use, Constant) or use.value is None:
            return use
        if use.loc is not None:
            self._blocks[use.value] = self.load(use).block
        return Tile.over(self._blocks[use.value], use.shape, use.dtype)

    def _new_output(self) -> Tile:
        return Tile.new(self._current.output.shape, self._current.output.dtype)

    def _is_spent(self, tile: Tile) -> bool:
        """Whether no later statement needs what its block holds."""
        return all(
            self._last_reads.get(value, -1) <= self.statement
            for value, block in self._blocks.items()
            if block is tile.block
        )

    def _output_over(self, *sources: Tile | Constant) -> Tile:
        """Takes the place of a source, if it can."""
        fresh = self._new_output()
        tiles = [tile for tile in sources if isinstance(tile, Tile)]
        for tile in tiles:
            alike = all((t.shape, t.size) == (fresh.shape, fresh.size) for t in tiles if t.block is tile.block)
            if alike and self._is_spent(tile):
                return fresh._replace(block=tile.block)
        return fresh

    def _as_tile(self, source: Tile | Constant) -> Tile:
        ones = (1,) * len(self._current.output.shape)
        return source if isinstance(source, Tile) else self.fill(Tile.new(ones, source.dtype), source)

    def _copy_into(self, dst: Tile, source: Tile) -> None:
        moved = U32 if dst.size == 4 else U16
        self.apply("Copy", dst._replace(dtype=moved), source._replace(dtype=moved))

    def _expanded(self, source: Tile | Constant) -> Tile:
        shape = self._current.output.shape
        if isinstance(source, Constant):
            return self.fill(Tile.new(shape, source.dtype), source)
        if source.shape == shape:
            return source
        self._copy_into(tile := Tile.new(shape, source.dtype), source)
        return tile

    _copy = _expanded

    def _elementwise(self, *sources: Tile | Constant) -> Tile:
        kind, dst, last = self._current.kind, self._output_over(*sources), sources[-1]
        if isinstance(last, Constant) and kind in _WITH_SCALAR:
            self.apply(_WITH_SCALAR[kind], dst, self._as_tile(sources[0]), scalar=last.bits)
        else:
            self.apply(kind, dst, *map(self._as_tile, sources))
        return dst

    def _bitwise(self, *sources: Tile | Constant) -> Tile:
        """These instructions have only lanes of 16 bits, so they cover whole tiles, whatever the type."""
        tiles = list(map(self._expanded, sources))
        dst = self._output_over(*tiles)
        refs = (tile._replace(dtype=U16).ref() for tile in (dst, *tiles))
        self.dense(self._current.kind, dst.rows * dst.pitch // 2, *refs)
        return dst

    _and = _or = _not = _bitwise

    def _cast(self, source: Tile | Constant) -> Tile:
        mode, saturates = self._current.attributes
        if saturates not in (None, self._saturates):
            self._saturates = saturates
            self.add("SetRegister", "S", index=_SATURATE_CAST, value=saturates)
        self.apply("Cast", dst := self._output_over(source), self._as_tile(source), mode=_MODES["RoundMode"][mode])
        return dst

    def _choose(self, left: Tile | Constant, right: Tile | Constant, yes: Tile | Constant, no: Tile | Constant) -> Tile:
        """All four are equally wide, so that their lanes line up with the bits of the comparison."""
        left = self._expanded(left)
        count = left.block.size // left.size
        choices = Ref(Block("UB", count // 8), 0, "u8")
        mode = _MODES["CMPMODE"][self._current.attributes[0]]
        if isinstance(right, Constant):
            self.dense("Compares", count, left.ref(), choices, written=1, cmpMode=mode, useScalar=1, scalar=right.bits)
        else:
            self.dense("Compare", count, left.ref(), self._expanded(right).ref(), choices, written=2, cmpMode=mode)
        sources = [self._expanded(yes)] + ([self._expanded(no)] if isinstance(no, Tile) else [])
        dst = self._output_over(*sources)
        refs = (tile._replace(dtype=F32 if tile.size == 4 else F16).ref() for tile in (dst, *sources))
        how = {"selMode": 1, "useScalar": 1, "scalar": no.bits} if isinstance(no, Constant) else {"selMode": 2}
        self.dense("Select", count, *refs, choices, **how)
        return dst

    def _fold(self, name: str, tile: Tile, axis: int, unit: int) -> Tile:
        """Combines the upper half of an axis with the lower until at most `unit` is left."""
        is_own = self._is_spent(tile)
        while (size := tile.shape[axis]) > unit:
            kept = round_up(ceil_div(size, 2), unit)
            lower, paired = tile.part(axis, 0, kept), size - kept
            dst = lower if is_own else Tile.new(lower.shape, tile.dtype)
            if paired < kept and not is_own:
                start = paired // unit * unit
                self._copy_into(dst.part(axis, start, kept - start), tile.part(axis, start, kept - start))
            self.apply(name, dst.part(axis, 0, paired), tile.part(axis, 0, paired), tile.part(axis, kept, paired))
            tile, is_own = dst, True
        return tile

    def _reduce(self, source: Tile) -> Tile:
        name, axis = self._current.attributes
        dst = self._new_output()
        if axis < len(source.shape) - 1:
            self._copy_into(dst, self._fold(name, source, axis, 1))
            return dst
        folded = self._fold(name, source.flat(), 1, REPEAT // source.size)
        results, step = Tile.new((dst.rows,), dst.dtype), folded.strides[0]
        for row, count in pieces(dst.rows, MAX_REPEATS):
            self.add(
                "ReduceRepeat",
                "V",
                results.ref(row * dst.size),
                folded.ref(row * step),
                maskForm=LANES,
                mask0=folded.shape[1],
                repeatTime=count,
                dstRepStride=1,
                srcBlkStride=1,
                srcRepStride=step // BLOCK,
                kind=_MODES["ReduceType"][{"Add": "SUM", "Max": "MAX", "Min": "MIN"}[name]],
                order=_MODES["ReduceOrder"]["ORDER_ONLY_VALUE"],
            )
        # A repeat spreads 8 results. An even number of them keeps each call's source on a block.
        for first, count in pieces(ceil_div(dst.rows, 8), MAX_REPEATS - 1):
            ends = dst.ref(first * REPEAT), results.ref(first * 8 * dst.size)
            self.add("Brcb", "V", *ends, repeatTime=count, dstBlkStride=1, dstRepStride=8)
        return dst

    def _transpose(self, source: Tile) -> Tile:
        dst, strides = self._new_output(), (*source.strides, source.size)
        table = self.offsets(dst.shape, tuple(strides[axis] for axis in self._current.attributes), dst.dtype)
        return self.gather(dst, source.ref(), table)

    def _iota(self) -> Tile:
        dst, (start,) = self._new_output(), self._current.attributes
        if dst.is_spread:
            return self.fill(dst, Constant(I32, start))
        self.dense("CreateVecIndex", dst.shape[-1], dst.ref(), scalar=start)
        return dst

    def _check(self, indices: Tile, limit: int) -> None:
        layout = {"rows": indices.rows, "pitch": indices.pitch, "columns": indices.shape[-1]}
        self.add("CheckIndices", "S", indices.ref(), written=None, **layout, limit=limit)

    def _gather(self, source: Tile, indices: Tile) -> Tile:
        dst, (axis,) = self._new_output(), self._current.attributes
        self._check(indices, source.shape[axis])
        strides = (*source.strides, source.size)
        table = self.offsets(dst.shape, (*strides[:axis], 0, *strides[axis + 1 :]), dst.dtype)
        # The padding keeps offsets that lie in the source. A row of one element needs the index in every lane.
        used = table if dst.is_spread else table.part(-1, 0, dst.shape[-1])
        self.apply("Muls", scaled := Tile.new(indices.shape, I32), indices, scalar=strides[axis])
        self.apply("Add", used, used, scaled)
        return self.gather(dst, source.ref(), table)

    def _load_element(self, tile: Tile, index: Shape, is_index: bool) -> None:
        self.add("GetValue", "S", tile.ref(_offset_of(tile, index)), written=None, isIndex=is_index)

    def _scatter(self, old: Tile, indices: Tile, source: Tile | Constant) -> Tile:
        """This chip has no vector instruction for it, so the scalar unit stores each element."""
        (axis,), dst = self._current.attributes, old
        self._check(indices, old.shape[axis])
        if not self._is_spent(old) or old.block in (indices.block, getattr(source, "block", None)):
            self._copy_into(dst := self._new_output(), old)
        for index in itertools.product(*map(range, indices.shape)):
            self._load_element(indices, index, is_index=True)
            if isinstance(source, Tile):
                self._load_element(source, index, is_index=False)
            start = _offset_of(dst, (*index[:axis], 0, *index[axis + 1 :]))
            value = {"value": source.bits} if isinstance(source, Constant) else {"useLoaded": 1}
            self.add("SetValue", "S", dst.ref(start, (*dst.strides, dst.size)[axis]), **value)
        if not dst.is_spread:
            return dst
        return self.gather(self._new_output(), dst.ref(), self.offsets(dst.shape, (*dst.strides, 0), dst.dtype))

    def _move_rows(self, tile: Tile, table: Use, indices: Tile, is_load: bool) -> Tile:
        self._check(indices, table.shape[0])
        far = Ref(Block("GM", loc=table.loc or 0), 0, ELEMENTS[table.dtype], table.strides[0] * SIZES[table.dtype])
        # Stores to one row must keep their order, which a block with a size gets them.
        far.block.size = not is_load
        length = tile.shape[1] * tile.size
        for row in range(tile.rows):
            self._load_element(indices, (0, row), is_index=True)
            near = tile.ref(row * tile.pitch)
            ends = (near, far) if is_load else (far, near)
            pipe = "MTE2" if is_load else "MTE3"
            self.add("DataCopyPad", pipe, *ends, is_disjoint=is_load and row > 0, blockCount=1, blockLen=length)
        return tile

    def _takerows(self, table: Use, indices: Tile) -> Tile:
        return self._move_rows(self._new_output(), table, indices, is_load=True)

    def _putrows(self, rows: Tile, indices: Tile) -> Tile:
        (adds,), dtype = self._current.attributes, list(ARCH.dtypes).index(ELEMENTS[rows.dtype])
        if adds:
            self.add("SetAtomic", "S", operation=_ATOMIC_OPS["ADD"], dtype=dtype)
        self._move_rows(rows, self._current.output, indices, is_load=False)
        if adds:
            self.add("SetAtomic", "S", operation=_ATOMIC_OPS["NONE"], dtype=dtype)
        return rows

    def _argtop(self, source: Tile) -> Tile:
        """The columns of each row's largest values, highest first."""
        dst, scores = self._new_output(), source.flat()
        width = round_up(scores.shape[1], SORT_GROUP)
        if width > scores.shape[1]:
            padded = self.fill(Tile.new((scores.rows, width), F32), _MINUS_INFINITY)
            self._copy_into(padded.part(1, 0, scores.shape[1]), scores)
            scores = padded
        columns = Tile.new((width,), I32)
        self.dense("CreateVecIndex", width, columns.ref())
        records, scratch = (Tile.new((rows, 2 * width), F32) for rows in (scores.rows, 1))
        for row in range(scores.rows):
            operands = (
                records.ref(row * records.pitch),
                scores.ref(row * scores.pitch),
                columns._replace(dtype=U32).ref(),
            )
            self.add("Sort", "V", *operands, scratch.ref(), repeatTime=width // SORT_GROUP, isFullSort=1)
        table = self.offsets(dst.flat().shape, (records.pitch, SORT_RECORD), I32)
        self.dense("Adds", table.rows * table.shape[1], table.ref(), table.ref(), scalar=SORT_RECORD // 2)
        return self.gather(dst, records.ref(), table)


def _offset_of(tile: Tile, index: Shape) -> int:
    return sum(i * stride for i, stride in zip(index, (*tile.strides, tile.size), strict=True))


def lower(statements: Sequence[Statement]) -> list[Draft]:
    return _Lowering(statements).drafts
