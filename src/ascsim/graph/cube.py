"""Lowers a cube task: one tile of a product, summed over K through L1, L0A and L0B into L0C."""

from collections.abc import Sequence
from typing import NamedTuple

from ascsim.graph.code import Block, Code, Draft, Ref, Statement, Use, ceil_div, pieces, round_up
from ascsim.graph.enums import BF16, ELEMENTS, F16, F32, I8, I32, SIZES
from ascsim.isa.dav2201 import ARCH
from ascsim.isa.enums import enum_values

FRACTAL, SIDE, MAX_STRIDE = 512, 16, 65535
_CONVERSIONS = enum_values(ARCH.global_enums["QuantMode_t"])


class _Staged(NamedTuple):
    """Part of A or B in L1, as it lies in GM: `rows` by `columns`, both padded."""

    block: Block
    dtype: str
    size: int
    rows: int
    columns: int

    def ref(self, fractal: int) -> Ref:
        return Ref(self.block, fractal * FRACTAL, self.dtype)


class _Lowering(Code):
    def __init__(self, statement: Statement) -> None:
        super().__init__()
        a_trans, b_trans, k_l0, k_l1 = statement.attributes
        (a, b), c = statement.inputs, statement.output
        assert isinstance(a, Use) and isinstance(b, Use)
        size, (m, n), k = SIZES[a.dtype], c.shape[-2:], a.shape[-2 if a_trans else -1]
        # A transposing load moves squares, which for bytes are two fractals high.
        self._unit = unit = 2 * SIDE if size == 1 else SIDE
        self._c0 = 32 // size
        m_tiles = round_up(m, unit if a_trans else SIDE) // SIDE
        n_tiles = round_up(n, SIDE if b_trans else unit) // SIDE
        total = Ref(Block("L0C", m_tiles * n_tiles * SIDE * SIDE * 4), 0, ELEMENTS[I32 if a.dtype == I8 else F32])
        for outer, length in pieces(k, k_l1):
            left, right = self._stage(a, outer, length, a_trans), self._stage(b, outer, length, not b_trans)
            for inner, depth in pieces(length, k_l0):
                strip = SIDE * round_up(depth, unit) * size
                l0a = Ref(Block("L0A", m_tiles * strip), 0, left.dtype)
                l0b = Ref(Block("L0B", n_tiles * strip), 0, left.dtype)
                (self._turn_a if a_trans else self._load_a)(l0a, left, inner, depth)
                (self._load_b if b_trans else self._turn_b)(l0b, right, inner, depth)
                # Mmad always names a bias, which it reads only when asked to.
                self.add(
                    "Mmad",
                    "M",
                    *(total, l0a, l0b, total),
                    m=m_tiles * SIDE,
                    n=n_tiles * SIDE,
                    k=depth,
                    cmatrixInitVal=outer + inner == 0,
                    kDirectionAlign=a_trans and size == 4,
                )
        self.add(
            "Fixpipe",
            "FIX",
            *(Ref(Block("GM", loc=c.loc or 0), 0, ELEMENTS[c.dtype]), total, Ref(Block("FB"), 0, "u64")),
            nSize=n,
            mSize=m,
            srcStride=m_tiles * SIDE,
            dstStride=c.strides[-2] or n,
            quantPre=_CONVERSIONS[{F16: "F322F16", BF16: "F322BF16"}.get(c.dtype, "NoQuant")],
            ndNum=1,
            nz2ndEn=1,
        )

    def _stage(self, use: Use, start: int, length: int, k_is_rows: bool) -> _Staged:
        """In the NZ layout. A float matrix that will be transposed is ZZ, which puts each square's halves together."""
        size, stride, dtype = SIZES[use.dtype], use.strides[-2], ELEMENTS[use.dtype]
        rows, columns = (length, use.shape[-1]) if k_is_rows else (use.shape[-2], length)
        padded = round_up(rows, self._unit if k_is_rows else SIDE), round_up(columns, self._unit)
        staged = _Staged(Block("L1", padded[0] * padded[1] * size), dtype, size, *padded)
        far, first = Block("GM", loc=use.loc or 0), start * (stride if k_is_rows else 1)
        band = SIDE if k_is_rows and size == 4 else staged.rows
        # A row stride has 16 bits. Past that, rows go one by one.
        for row, count in pieces(rows, band if stride <= MAX_STRIDE else 1):
            self.add(
                "DataCopy.nd_to_nz",
                "MTE2",
                Ref(staged.block, row // band * band * staged.columns * size + row % band * 32, dtype),
                Ref(far, (first + row * stride) * size, dtype),
                is_disjoint=row > 0,
                ndNum=1,
                nValue=count,
                dValue=columns,
                srcDValue=stride if count > 1 else columns,
                dstNzC0Stride=band,
                dstNzNStride=1,
            )
        return staged

    def _fractals(self, name: str, dst: Ref, place: int, source: Ref, count: int, stride: int, **params: int) -> None:
        target = dst._replace(offset=place * FRACTAL)
        self.add(name, "MTE1", target, source, is_disjoint=place > 0, repeatTimes=count, srcStride=stride, **params)

    def _load_a(self, dst: Ref, a: _Staged, start: int, depth: int) -> None:
        high, k_tiles = a.rows // SIDE, ceil_div(depth, self._c0)
        for row in range(high):
            self._fractals("LoadData", dst, row * k_tiles, a.ref(start // self._c0 * high + row), k_tiles, high)

    def _load_b(self, dst: Ref, b: _Staged, start: int, depth: int) -> None:
        high = b.rows // SIDE
        self._fractals("LoadData", dst, 0, b.ref(start // self._c0 * high), ceil_div(depth, self._c0) * high, 1)

    def _square(self, staged: _Staged, row: int, column: int) -> tuple[Ref, int, int]:
        """Where it lies, and how many squares on the next one down and the next one across are."""
        down, across = (staged.columns // SIDE, 1) if staged.size == 4 else (1, staged.rows // self._unit)
        return staged.ref((row * down + column * across) * (1 if staged.size == 2 else 2)), down, across

    def _turn_a(self, dst: Ref, a: _Staged, start: int, depth: int) -> None:
        squares = ceil_div(depth, self._unit)
        # A square of floats becomes two fractals side by side, and one of bytes two above each other.
        gaps = {1: {"dstFracGap": squares - 1}, 2: {}, 4: {"dstGap": 1}}[a.size]
        for column in range(a.columns // self._unit):
            source, down, _ = self._square(a, start // self._unit, column)
            place = column * squares * (1 if a.size == 2 else 2)
            self._fractals("LoadDataWithTranspose", dst, place, source, squares, down, **gaps)

    def _turn_b(self, dst: Ref, b: _Staged, start: int, depth: int) -> None:
        squares = b.columns // self._unit
        gaps = {1: {"dstGap": 1}, 2: {}, 4: {"dstFracGap": squares - 1}}[b.size]
        for row in range(ceil_div(depth, self._unit)):
            source, _, across = self._square(b, start // self._unit + row, 0)
            place = row * squares * (1 if b.size == 2 else 2)
            self._fractals("LoadDataWithTranspose", dst, place, source, squares, across, **gaps)


def lower(statements: Sequence[Statement]) -> list[Draft]:
    [statement] = statements
    return _Lowering(statement).drafts
