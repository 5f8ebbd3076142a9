"""TopK, on the sorting instructions."""

import math
from typing import Annotated

from ascsim import kernel
from ascsim.kernel.scalars import int32, uint32
from ascsim.kernel.tensors import LocalTensor
from ascsim.library import calls
from ascsim.library.vector import tiles
from ascsim.library.vector.api import FLOATS, Int32, Ints, Scratch, Tensor, api, local, refuse, require_types
from ascsim.library.vector.records import TopKInfo, TopKMode, TopkTiling
from ascsim.library.vector.tiles import Tile
from ascsim.library.vector.work import Work

Bools = Annotated[LocalTensor, local("bool")]
GROUP, RECORD, MAX_INNER = 32, 8, 4096
# In the small mode, as many rows as make a whole block of results for any k.
_SMALL_ROWS = 16


def top_k_bytes(rows: int, inner: int, mode: int) -> int:
    """For the records, and for as much again: the scores and their indices, or the merge's other half."""
    if mode == TopKMode.TOPK_NSMALL:
        return min(rows, _SMALL_ROWS) * inner * 2 * RECORD
    return inner * 2 * RECORD


@api("TopK")
def top_k(
    values: Tensor,
    indices: Ints,
    src: Tensor,
    src_indices: Ints,
    finished: Bools,
    scratch: Scratch,
    k: Int32,
    tiling: TopkTiling,
    info: TopKInfo,
    is_largest: bool = True,
    *,
    is_init_index: bool = False,
    is_has_finish: bool = False,
    is_reuse_source: bool = False,
    mode: TopKMode = TopKMode.TOPK_NORMAL,
) -> None:
    require_types(src, *FLOATS)
    rows, inner, is_small = info.outter, info.inner, mode == TopKMode.TOPK_NSMALL
    if inner % GROUP or not 1 <= k <= info.n <= inner <= (GROUP if is_small else MAX_INNER) or rows < 1:
        refuse(
            f"k is {k}, n is {info.n}, inner is {inner} and outter is {rows}",
            f"1 <= k <= n <= inner, and inner is a multiple of 32 up to {MAX_INNER}, or 32 in the small mode",
        )
    sign, step = 1 if is_largest else -1, _SMALL_ROWS if is_small else 1
    with Work(scratch) as work:
        outputs = [work.operand(t, rows, k, k if is_small else tiles.padded(k, t.dtype)) for t in (values, indices)]
        source = work.operand(src, rows, inner)
        given = work.operand(src_indices, rows, inner, inner * is_small) if is_init_index else None
        for first in range(0, rows, step):
            with work.briefly():
                height = min(step, rows - first)
                records, other = (work.take(src.dtype, 1, height * inner * RECORD // src.dtype.sizeof()) for _ in "12")
                scores = other.at(0, height, inner, inner)
                order = other.viewed(int32).at(height * inner, height, inner, inner)
                tiles.lanewise("Muls", scores, source.part(first, height), scalar=sign)
                for col in range(info.n, inner, GROUP):
                    tiles.fill_columns(scores, col, min(GROUP, inner - col), -math.inf)
                if given is None:
                    tiles.lanewise("CreateVecIndex", order.part(0, 1))
                    tiles.convert(order.part(1, height - 1), order.down(height - 1))
                else:
                    tiles.convert(order, given.part(first, height))
                _sort(records, scores, order, other, k, is_merged=not is_small)
                if not is_largest:
                    tiles.lanewise("Muls", scores.columns(0, k), scores.columns(0, k), scalar=-1)
                for output, result in zip(outputs, (scores, order), strict=True):
                    (tiles.pack if is_small else tiles.convert)(output.part(first, height), result.columns(0, k))
        if is_has_finish:
            calls.order("V_S")
            for row in (row for row in range(rows) if finished.get_value(row)):
                tiles.fill(outputs[1].part(row, 1), info.n)


def _sort(records: Tile, scores: Tile, order: Tile, spare: Tile, k: int, is_merged: bool) -> None:
    """Leaves at least the first `k` of each row in `scores` and `order`, which lie in `spare`."""
    repeats, indices = scores.rows * scores.cols // GROUP, order.viewed(uint32).tensor()
    kernel.sort32(records.tensor(), scores.tensor(), indices, repeats)
    calls.barrier()
    source, target, run, per_record = records, spare, GROUP, RECORD // records.dtype.sizeof()
    while is_merged and run < scores.cols:
        for first in range(0, scores.cols, 4 * run):
            starts = range(first, min(first + 4 * run, scores.cols), run)
            # Nothing past the first k of a list can be among the first k of all.
            lengths = [min(run, scores.cols - start, k) for start in starts]
            lists = [source.columns(start * per_record, run * per_record) for start in starts]
            merged = target.columns(first * per_record, lengths[0] * per_record)
            if len(lists) == 1:
                tiles.convert(merged, lists[0].columns(0, merged.cols))
                continue
            given = kernel.MrgSortSrcList(*(part.tensor() for part in (*lists, *lists)[:4]))
            kernel.mrg_sort(merged.tensor(), given, kernel.MrgSort4Info(lengths, False, (1 << len(lists)) - 1, 1))
        calls.barrier()
        source, target, run = target, source, 4 * run
    repeats = -(-k // GROUP) if is_merged else repeats
    tiles.convert(records.columns(0, repeats * GROUP * per_record), source.columns(0, repeats * GROUP * per_record))
    kernel.extract(scores.tensor(), indices, records.tensor(), repeats)
    calls.barrier()
