"""What the cube core is asked to do. All of it is immutable, since a request may wait while its sender moves on."""

from collections.abc import Callable
from typing import Any, NamedTuple

from ascsim.engine.issuing import Operand
from ascsim.kernel.enums import Memory
from ascsim.kernel.scalars import DataType
from ascsim.library.matmul.vocabulary import ceil_div


class Scales(NamedTuple):
    """One for each 32 elements along K. They lie in pairs, as do the rows of a matrix of 16-bit elements."""

    place: Operand
    k_is_inner: bool
    is_nz: bool
    pitch: int  # in pairs: from row to row if they are ND, and else along K


class Matrix(NamedTuple):
    """A or B, where it is stored."""

    place: Operand
    k_is_inner: bool  # A as it is, or B transposed
    is_nz: bool
    pitch: int  # ND: the elements from row to row; NZ: the rows of a strip
    constant: int | None = None  # the bits of every element
    indices: Operand | None = None  # of a sparse B
    index_pitch: int = 0
    copy: Callable[..., object] | None = None  # the user's own way into L1
    scales: Scales | None = None

    @property
    def is_in_l1(self) -> bool:
        return bool(self.place.memory == Memory.L1)


class Target(NamedTuple):
    """Where C goes. With a pitch of 0, each block is packed on its own."""

    place: Operand
    pitch: int  # as for Matrix
    atomic: int = 0


class Tile(NamedTuple):
    """One base block of C, and the steps along K that go into it."""

    row: int
    column: int
    steps: range


class Job(NamedTuple):
    tiling: Any
    config: Any
    dtype: DataType
    sums: DataType
    result: DataType
    m: int
    n: int
    k: int
    a: Matrix
    b: Matrix
    bias: Operand | None
    bias_dtype: DataType
    scale: int
    scales: Operand | None
    result_is_nz: bool
    column_unit: int  # C's columns are padded with zeros to a multiple of this
    step_cycles: float
    copy_out: Callable[..., object] | None = None
    user_words: tuple[int, int] = (0, 0)
    result_has_columns: bool = False
    is_scaled: bool = False  # by a number that the kernel has set

    @property
    def counts(self) -> tuple[int, int, int]:
        """In base blocks."""
        tiling = self.tiling
        return ceil_div(self.m, tiling.base_m), ceil_div(self.n, tiling.base_n), ceil_div(self.k, tiling.base_k)

    def extent(self, tile: Tile) -> tuple[int, int, int]:
        """The tile's rows, its columns, and its columns with their padding."""
        base_m, base_n = self.tiling.base_m, self.tiling.base_n
        columns = min(base_n, self.n - tile.column * base_n)
        return min(base_m, self.m - tile.row * base_m), columns, min(columns + -columns % self.column_unit, base_n)

    def result_bytes(self, tile: Tile) -> int:
        rows, _, columns = self.extent(tile)
        return rows * columns * self.result.sizeof()

    def offset(self, tile: Tile, pitch: int) -> int:
        """The bytes from the start of C to the tile."""
        row, column = tile.row * self.tiling.base_m, tile.column * self.tiling.base_n
        if self.result_has_columns:
            row, column = column, row
        elements = column * pitch + row * self.column_unit if self.result_is_nz else row * pitch + column
        return int(elements * self.result.sizeof())
