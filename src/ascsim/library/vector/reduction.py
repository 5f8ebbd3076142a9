"""Reductions of a matrix along either axis, and running sums."""

from collections.abc import Callable
from typing import Annotated, Any

from ascsim.kernel.scalars import DataType, float16, float32, int16, uint8
from ascsim.library.vector import tiles
from ascsim.library.vector.api import (
    FLOATS,
    Cpp,
    Int32,
    Scratch,
    Tensor,
    api,
    refuse,
    require_aligned,
    require_types,
)
from ascsim.library.vector.layout import TABLE_BYTES, copy_elements
from ascsim.library.vector.maths import exclusive_or
from ascsim.library.vector.records import (
    DEFAULT_CUM_SUM_CONFIG,
    CumSumConfig,
    CumSumInfo,
    MeanParams,
    ReducePattern,
    SumParams,
)
from ascsim.library.vector.tiles import BLOCK, Tile, align
from ascsim.library.vector.work import RowNeed, Work, reduction_bytes

Shape = Annotated[list[int], Cpp("const uint32_t {0}[]", "::ascsim::list({0}, 2)")]
Pattern = Annotated[ReducePattern, Cpp("class {0}", "{0}::pattern")]
Accumulator = Annotated[DataType | None, Cpp("class {0} = T", "::ascsim::Type<{0}>{{}}")]
WIDENED = RowNeed(2, 0)


def cum_sum_bytes(rows: int, cols: int) -> int:
    return (rows + align(rows, 8)) * align(cols, 16) * 4 + TABLE_BYTES


def _reduce_rows(work: Work, name: str, dst: Tile, src: Tile) -> None:
    """In as many rows at a time as the partial results leave room for."""
    each = reduction_bytes(1, src.cols, src.dtype)
    step = max(work.room // each, 1) if each else max(src.rows, 1)
    for first in range(0, src.rows, step):
        work.reduce(name, dst.columns(first, 1), src.part(first, min(step, src.rows - first)))


def _matrix(work: Work, src: Tensor, params: Any) -> Tile:
    require_types(src, *FLOATS)
    require_aligned("inner", params.inner, src.dtype)
    if not 0 < params.n <= params.inner:
        refuse(f"n is {params.n} and inner is {params.inner}", "n is a row's true length, and inner its padded one")
    return work.operand(src, params.outter, params.n, params.inner)


@api("Sum")
def sum_rows(
    dst: Tensor,
    src: Tensor,
    scratch: Scratch,
    params: SumParams,
    *,
    reduce_dim: Int32 = -1,
    is_reuse_source: bool = False,
    is_basic_block: bool = False,
) -> None:
    with Work(scratch) as work:
        _reduce_rows(work, "Add", work.operand(dst, 1, params.outter), _matrix(work, src, params))


@api("Mean")
def mean_rows(
    dst: Tensor,
    src: Tensor,
    scratch: Scratch,
    params: MeanParams,
    *,
    accumulator: Accumulator = None,
    is_reuse_source: bool = False,
    is_basic_block: bool = False,
    reduce_dim: Int32 = -1,
) -> None:
    with Work(scratch) as work:
        means, matrix = work.operand(dst, 1, params.outter), _matrix(work, src, params)
        if accumulator is not float32 or src.dtype is float32:
            _reduce_rows(work, "Add", means, matrix)
            return tiles.lanewise("Muls", means, means, scalar=1 / params.n)
        for cut in work.groups(WIDENED, matrix.rows, matrix.cols):
            mean = work.stat("Add", work.as_float(cut(matrix)), 1 / params.n)
            work.store_stat(cut(means.at(0, matrix.rows, 1, 1)), mean)
    return None


def _multiply_rows(work: Work, dst: Tile, src: Tile) -> None:
    """No instruction multiplies within a repeat, so the rows are made columns first."""
    step = max((work.room - TABLE_BYTES) // (src.cols * BLOCK) * 8, 8)
    for first in range(0, src.rows, step):
        with work.briefly():
            rows = src.part(first, min(step, src.rows - first))
            columns = work.take(float32, rows.cols, rows.rows)
            copy_elements(work, columns, rows, 1, rows.stride)
            tiles.fold_rows("Mul", dst.columns(first, rows.rows), columns)


def _reduce_bytes(work: Work, name: str, dst: Tile, src: Tile, along_rows: bool) -> None:
    results = work.take(float16, 1, dst.cols)
    if not along_rows:
        tiles.fill(results, name == "Min")
    for cut in work.groups(RowNeed(1, 0), src.rows, src.cols):
        halves = work.take(float16, cut(src).rows, src.cols)
        tiles.convert(halves, cut(src))
        if along_rows:
            work.reduce(name, cut(results.at(0, src.rows, 1, 1)), halves)
        else:
            tiles.accumulate(name, results, halves)
    tiles.convert(dst, results)


def _by_pattern(name: str, instruction: str, *types: DataType) -> Callable[..., None]:
    def function(
        dst: Tensor,
        src: Tensor,
        scratch: Scratch,
        shape: Shape,
        src_inner_pad: bool,
        *,
        pattern: Pattern,
        is_reuse_source: bool = False,
    ) -> None:
        require_types(src, *types)
        (rows, cols), along_rows = map(int, shape), pattern == ReducePattern.AR
        if not src_inner_pad:
            require_aligned("without srcInnerPad, a row", cols, src.dtype)
        if not rows or not cols:
            refuse(f"its shape is {rows} by {cols}", "give a shape with at least one element")
        with Work(scratch) as work:
            matrix = work.operand(src, rows, cols, tiles.padded(cols, src.dtype))
            results = work.operand(dst, 1, rows if along_rows else cols)
            if src.dtype is uint8:
                _reduce_bytes(work, instruction, results, matrix, along_rows)
            elif not along_rows:
                tiles.fold_rows(instruction, results, matrix)
            elif instruction == "Mul":
                _multiply_rows(work, results, matrix)
            else:
                _reduce_rows(work, instruction, results, matrix)
            if name == "Mean":
                tiles.lanewise("Muls", results, results, scalar=1 / (cols if along_rows else rows))

    function.__name__ = f"reduce_{name.lower()}"
    return api(f"Reduce{name}")(function)


reduce_sum = _by_pattern("Sum", "Add", float32)
reduce_mean = _by_pattern("Mean", "Add", float32)
reduce_prod = _by_pattern("Prod", "Mul", float32)
reduce_max = _by_pattern("Max", "Max", *FLOATS)
reduce_min = _by_pattern("Min", "Min", *FLOATS)
reduce_any = _by_pattern("Any", "Max", uint8, float32)
reduce_all = _by_pattern("All", "Min", uint8, float32)


@api("ReduceXorSum")
def reduce_xor_sum(
    dst: Tensor, src0: Tensor, src1: Tensor, scratch: Scratch, count: int, *, is_reuse_source: bool = False
) -> None:
    require_types(src0, int16)
    with Work(scratch) as work:
        result, sources = work.operand(dst, 1, 1), [work.operand(src, 1, count) for src in (src0, src1)]
        values = work.take(float32, 1, count)
        work.compute(values, exclusive_or, *sources, inside=None)
        tiles.convert(result, work.stat("Add", values).columns(0, 1))


def _add_up(matrix: Tile) -> None:
    for row in range(1, matrix.rows):
        tiles.lanewise("Add", matrix.part(row, 1), matrix.part(row, 1), matrix.part(row - 1, 1))


@api("CumSum")
def cum_sum(
    dst: Tensor,
    last_row: Tensor,
    src: Tensor,
    scratch: Scratch,
    info: CumSumInfo,
    *,
    config: CumSumConfig = DEFAULT_CUM_SUM_CONFIG,
) -> None:
    """Both of the manual's algorithms add in order here, in float."""
    require_types(src, *FLOATS)
    rows, cols = info.outter, info.inner
    require_aligned("inner", cols, src.dtype)
    if not rows or not cols:
        refuse(f"its shape is {rows} by {cols}", "give a shape with at least one element")
    with Work(scratch) as work:
        targets, sources = work.operand(dst, rows, cols), work.operand(src, rows, cols)
        if config.is_last_axis:
            step = max((work.room - TABLE_BYTES) // (cum_sum_bytes(8, cols) - TABLE_BYTES) * 8, 1)
            for first in range(0, rows, step):
                with work.briefly():
                    values = work.take(float32, min(step, rows - first), cols)
                    columns = work.take(float32, cols, values.rows)
                    tiles.convert(values, sources.part(first, values.rows))
                    copy_elements(work, columns, values, 1, values.stride)
                    _add_up(columns)
                    copy_elements(work, values, columns, 1, columns.stride)
                    tiles.convert(targets.part(first, values.rows), values)
        elif src.dtype is float32:
            tiles.convert(targets, sources)
            _add_up(targets)
        else:
            total = work.take(float32, 1, cols)
            tiles.fill(total, 0)
            for row in range(rows):
                work.compute(total, lambda total, x: total + x, total, sources.part(row, 1))
                tiles.convert(targets.part(row, 1), total)
        if config.output_last_row:
            tiles.convert(work.operand(last_row, 1, cols), targets.part(rows - 1, 1))
