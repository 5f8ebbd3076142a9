"""The SoftMax family, along the rows of a matrix. It computes in float."""

import math
from typing import Annotated, Any

from ascsim.errors import Unsupported
from ascsim.kernel.scalars import float16, float32
from ascsim.kernel.tensors import LocalTensor
from ascsim.library import calls
from ascsim.library.vector import needs, tiles
from ascsim.library.vector.api import (
    FLOATS,
    Bytes,
    Number,
    Scratch,
    Tensor,
    TensorU,
    UInt8,
    api,
    check_basic_block,
    current_name,
    local,
    refuse,
    require_aligned,
    require_types,
)
from ascsim.library.vector.formulas import exp, larger, ln
from ascsim.library.vector.records import (
    SOFTMAX_DEFAULT_CFG,
    LogSoftMaxTiling,
    SoftmaxConfig,
    SoftmaxMode,
    SoftMaxParams,
    SoftMaxShapeInfo,
    SoftMaxTiling,
)
from ascsim.library.vector.tiles import Tile
from ascsim.library.vector.work import RowNeed, Work

# Sums and maxima may be floats beside a matrix of halves.
Stats = Annotated[LocalTensor, local("S")]
NO_SHAPE = SoftMaxShapeInfo()
FRACTAL = 16
SOFTMAX, FLASH, FLASH_V3, GRAD = RowNeed(0, 4), RowNeed(0, 7), RowNeed(0, 18), RowNeed(1, 3)


def _shape_of(src: LocalTensor, info: Any, config: Any = None) -> tuple[int, int, int]:
    """Rows, their stored length and their true length."""
    if config and config.ori_src_m and config.ori_src_k:
        return config.ori_src_m, tiles.padded(config.ori_src_k, src.dtype), config.ori_src_k
    if info.src_m and info.src_k:
        return int(info.src_m), int(info.src_k), int(info.ori_src_k or info.src_k)
    shape, original = src.get_shape_info()._shape, src.get_shape_info()._original_shape
    if not shape:
        refuse("it has no shape", "pass a SoftMaxShapeInfo, or give the source one with SetShapeInfo")
    return math.prod(shape[:-1]), shape[-1], (original or shape)[-1]


class _Rows(Work):
    """The matrices of one call, which are all of one shape and one layout."""

    def __init__(
        self, src: LocalTensor, scratch: Scratch, tiling: Any, info: Any, config: Any = None, is_nz: bool = False
    ) -> None:
        super().__init__(scratch)
        require_types(src, *FLOATS)
        self.rows, self.cols, self.length = _shape_of(src, info, config)
        require_aligned("a row", self.cols, float16 if is_nz else src.dtype)
        if self.length > self.cols:
            refuse(f"oriSrcK is {self.length}, more than the {self.cols} of srcK", "srcK is the padded length")
        self._is_nz, self._is_compact = is_nz, bool(config and config.mode == SoftmaxMode.SOFTMAX_OUTPUT_WITHOUT_BRC)
        self._is_copied = is_nz or src.dtype is float16
        self._is_basic, self._split = False, 0
        # The vendor makes a new tiling if this one is for another shape.
        if tiling and not self.on_registers and (tiling.src_m, tiling.src_k) == (self.rows, self.cols):
            if not tiling.split_m:
                refuse(
                    "its tiling has splitM 0, so it computes nothing", "give the TilingFunc at least the minimum size"
                )
            self._split = tiling.split_m
            partial_sums = 64 * (self.cols > 64 and current_name() != "SimpleSoftMax")
            self.require(tiling.split_m * (self.cols * self._is_copied + partial_sums) * 4)

    def claim_rows(self, name: str, floats: int) -> None:
        """The vendor's function overwrites so many `floats` for each of the rows that it takes at once."""
        if not (self._is_nz or self._is_basic or self._is_compact or self.on_registers):
            fitting = self.room // (4 * needs.softmax_row(name, self.cols, 2 if self._is_copied else 4))
            rows = self._split or (self.rows if fitting >= self.rows else fitting // 8 * 8 or fitting)
            self.claim(4 * rows * floats)

    def basic(self, is_basic_block: bool) -> "_Rows":
        self._is_basic = is_basic_block
        if is_basic_block and not self._is_nz and not self.on_registers:
            check_basic_block(8 if self._is_compact else self.rows, self.cols, self.length)
        return self

    def matrix(self, tensor: LocalTensor) -> Tile:
        whole = self.operand(tensor, self.rows, self.cols)
        return whole._replace(stride=FRACTAL) if self._is_nz else whole

    def stats(self, tensor: LocalTensor, may_be_compact: bool = False) -> Tile:
        require_types(tensor, *FLOATS)
        return self.operand(
            tensor, self.rows, 1 if may_be_compact and self._is_compact else tiles.per_block(tensor.dtype)
        )

    def each_group(self, need: RowNeed) -> Any:
        return self.groups(need._replace(copies=need.copies + self._is_copied), self.rows, self.cols)

    def _strips(self, given: Tile, copy: Tile) -> list[tuple[Tile, Tile]]:
        if not self._is_nz:
            return [(given, copy)]
        return [
            (given.at(col * self.rows, given.rows, FRACTAL, FRACTAL), copy.columns(col, FRACTAL))
            for col in range(0, self.cols, FRACTAL)
        ]

    def load(self, given: Tile) -> Tile:
        """These rows as floats, one row after another."""
        if given.dtype is float32 and not self._is_nz:
            return given
        return self.load_into(self.take(float32, given.rows, self.cols), given)

    def load_into(self, copy: Tile, given: Tile) -> Tile:
        for part, part_of_copy in self._strips(given, copy):
            tiles.convert(part_of_copy, part)
        return copy

    def start(self, dst: Tile, src: Tile) -> tuple[Tile, Tile]:
        """The source as floats, and where to compute the result, which `store` then puts in `dst`."""
        x = self.load(src)
        return (dst if x is src else x), x

    def store(self, given: Tile, result: Tile) -> None:
        for part, part_of_result in self._strips(given, result):
            tiles.convert(part, part_of_result, tiles.RoundMode.CAST_ROUND)

    def row_stat(self, name: str, x: Tile, scale: float = 1) -> Tile:
        return self.stat(name, x.columns(0, self.length), scale)

    def exponentials(self, y: Tile, x: Tile, highest: Tile) -> Tile:
        """`y = exp(x - highest)`. Returns the sum of each row."""
        self.compute(y, lambda x, highest: exp(x - highest), x, highest.across(self.cols))
        return self.row_stat("Add", y)

    def divide(self, y: Tile, total: Tile) -> None:
        tiles.lanewise("Div", y, y, total.across(self.cols))


def _softmax(
    work: _Rows,
    dst: LocalTensor,
    src: LocalTensor,
    outputs: list[LocalTensor],
    is_log: bool = False,
    reuse: bool = False,
) -> None:
    with work:
        targets, sources, kept = work.matrix(dst), work.matrix(src), [work.stats(tensor) for tensor in outputs]
        work.reserves(needs.softmax_on_registers("SoftMax", work.rows, work.cols, src.dtype.sizeof()).least)
        if reuse and src.dtype is float32 and not work.on_registers:
            work.spends(sources, targets)
        stats = 8 * sum(stat.dtype is float16 for stat in kept) if kept else 8
        work.claim_rows("SoftMax", work.cols * (src.dtype is float16) + min(work.cols, 64) + stats)
        for cut in work.each_group(SOFTMAX):
            y, x = work.start(cut(targets), cut(sources))
            highest = work.row_stat("Max", x)
            total = work.exponentials(y, x, highest)
            work.divide(y, total)
            if is_log:
                work.compute(y, lambda y: ln(y) * (1 / math.log(10)), y)
            work.store(cut(targets), y)
            for output, stat in zip(kept, (total, highest), strict=False):
                work.store_stat(cut(output), stat)


@api("SoftMax")
def softmax(
    dst: Tensor,
    sums: Stats,
    maxima: Stats,
    src: Tensor,
    scratch: Scratch,
    tiling: SoftMaxTiling,
    shape: SoftMaxShapeInfo = NO_SHAPE,
    *,
    is_reuse_source: bool = False,
    is_basic_block: bool = False,
    is_data_format_nz: bool = False,
    config: SoftmaxConfig = SOFTMAX_DEFAULT_CFG,
) -> None:
    _softmax(
        _Rows(src, scratch, tiling, shape, config, is_data_format_nz).basic(is_basic_block), dst, src, [sums, maxima]
    )


@api("SoftMax")
def softmax_alone(
    dst: Tensor,
    src: Tensor,
    scratch: Scratch,
    tiling: SoftMaxTiling,
    shape: SoftMaxShapeInfo = NO_SHAPE,
    *,
    is_reuse_source: bool = False,
    is_basic_block: bool = False,
    config: SoftmaxConfig = SOFTMAX_DEFAULT_CFG,
) -> None:
    _softmax(_Rows(src, scratch, tiling, shape, config).basic(is_basic_block), dst, src, [], reuse=is_reuse_source)


@api("LogSoftMax")
def log_softmax(
    dst: Tensor,
    sums: Tensor,
    maxima: Tensor,
    src: Tensor,
    scratch: Bytes,
    tiling: LogSoftMaxTiling,
    shape: SoftMaxShapeInfo = NO_SHAPE,
    *,
    is_reuse_source: bool = False,
    is_data_format_nz: bool = False,
) -> None:
    """To base 10, as the manual defines it."""
    _softmax(_Rows(src, scratch, tiling, shape, None, is_data_format_nz), dst, src, [sums, maxima], is_log=True)


@api("SimpleSoftMax")
def simple_softmax(
    dst: Tensor,
    sums: Stats,
    maxima: Stats,
    src: Tensor,
    scratch: Scratch,
    tiling: SoftMaxTiling,
    shape: SoftMaxShapeInfo = NO_SHAPE,
    *,
    is_reuse_source: bool = False,
    is_basic_block: bool = False,
    is_data_format_nz: bool = False,
    config: SoftmaxConfig = SOFTMAX_DEFAULT_CFG,
) -> None:
    with _Rows(src, scratch, tiling, shape, config, is_data_format_nz).basic(is_basic_block) as work:
        targets, sources, given = work.matrix(dst), work.matrix(src), (work.stats(maxima), work.stats(sums))
        for cut in work.each_group(SOFTMAX):
            y, x = work.start(cut(targets), cut(sources))
            stats = (work.load_stat(cut(stat)).across(work.cols) for stat in given)
            work.compute(y, lambda x, highest, total: exp(x - highest) / total, x, *stats)
            work.store(cut(targets), y)


def _flash(
    work: _Rows,
    matrices: tuple[LocalTensor, LocalTensor],
    outputs: tuple[LocalTensor, LocalTensor],
    update: tuple[LocalTensor, ...],
    divides: bool = False,
) -> None:
    """`update` is empty, or holds the output of the correction, the earlier sum and maximum, and perhaps an output."""
    with work:
        targets, sources = map(work.matrix, matrices)
        sums, maxima, *others = (work.stats(tensor, may_be_compact=True) for tensor in (*outputs, *update))
        is_half, narrow = sources.dtype is float16, 1 + (sums.dtype is float16)
        stats = 16 * (narrow - 1) + 8 * narrow * bool(update)
        work.claim_rows("SoftMaxFlashV2", (work.cols * is_half + min(work.cols, 64) + stats) * (not divides))
        for cut in work.each_group(FLASH):
            y, x = work.start(cut(targets), cut(sources))
            highest = work.row_stat("Max", x)
            for own_maxima in others[3:]:
                work.store_stat(cut(own_maxima), highest)
            if update:
                earlier, correction = work.load_stat(cut(others[1])), work.load_stat(cut(others[2]))
                tiles.lanewise("Max", highest, highest, correction)
                work.compute(correction, lambda old, new: exp(old - new), correction, highest)
                tiles.lanewise("Mul", earlier, earlier, correction)
            total = work.exponentials(y, x, highest)
            if update:
                tiles.lanewise("Add", total, total, earlier)
                if divides:
                    tiles.lanewise("Div", correction, earlier, total)
                work.store_stat(cut(others[0]), correction)
            if divides:
                work.divide(y, total)
            work.store(cut(targets), y)
            work.store_stat(cut(sums), total)
            work.store_stat(cut(maxima), highest)


@api("SoftmaxFlash")
def softmax_flash(
    dst: Tensor,
    sums: Stats,
    maxima: Stats,
    src: Tensor,
    exp_max: Tensor,
    in_sums: Stats,
    in_maxima: Stats,
    scratch: Scratch,
    tiling: SoftMaxTiling,
    is_update: bool = False,
    shape: SoftMaxShapeInfo = NO_SHAPE,
    *,
    is_reuse_source: bool = False,
    is_basic_block: bool = False,
) -> None:
    update = (exp_max, in_sums, in_maxima) if is_update else ()
    _flash(_Rows(src, scratch, tiling, shape), (dst, src), (sums, maxima), update, divides=True)


@api("SoftmaxFlashV2")
def softmax_flash_v2(
    dst: Tensor,
    reduce_max: Tensor | None,
    sums: Stats,
    maxima: Stats,
    src: Tensor,
    exp_max: Tensor,
    in_sums: Stats,
    in_maxima: Stats,
    scratch: Scratch,
    tiling: SoftMaxTiling,
    shape: SoftMaxShapeInfo = NO_SHAPE,
    *,
    is_update: bool = False,
    is_reuse_source: bool = False,
    is_basic_block: bool = False,
    is_data_format_nz: bool = False,
    config: SoftmaxConfig = SOFTMAX_DEFAULT_CFG,
) -> None:
    if reduce_max is not None and config.mode != SoftmaxMode.SOFTMAX_OUTPUT_WITHOUT_BRC:
        refuse("with outReduceMax it computes nothing in the normal mode", "set SOFTMAX_OUTPUT_WITHOUT_BRC in config")
    update = (exp_max, in_sums, in_maxima, *([] if reduce_max is None else [reduce_max])) if is_update else ()
    work = _Rows(src, scratch, tiling, shape, config, is_data_format_nz).basic(is_basic_block)
    _flash(work, (dst, src), (sums, maxima), update)


def _level_parts(work: _Rows, x: Tile, weight: float) -> Tile:
    """Moves each eighth of a row by `weight` times its distance from the row's mean, and returns that mean.

    The manual's sums for the eighths are these: eight runs of 64 elements, and then the blocks of the rest in turn.
    """
    local_means, part = work.take(float32, x.rows, 8), work.cols // 8
    tiles.reduce_strips("Add", local_means, x.columns(0, 512))
    with work.briefly():
        block_sums = work.take(float32, x.rows, 8)
        for first in range(512, work.cols, 64):
            tiles.sum_blocks(block_sums, x.columns(first, 64))
            tiles.lanewise("Add", local_means, local_means, block_sums)
    tiles.lanewise("Muls", local_means, local_means, scalar=1 / part)
    mean = work.stat("Add", local_means, 1 / 8)
    work.compute(local_means, lambda own, mean: (mean - own) * weight, local_means, mean)
    with work.briefly():
        shifts = work.take(float32, 8, 8)
        for row in range(x.rows):
            tiles.spread(shifts, local_means.part(row, 1))
            parts = x.part(row, 1).at(0, 8, part, part)
            tiles.lanewise("Sub", parts, parts, shifts.across(part))
    return mean


@api("SoftmaxFlashV3", "T U")
def softmax_flash_v3(
    dst: Tensor,
    means: TensorU,
    sums: TensorU,
    maxima: TensorU,
    src: Tensor,
    exp_max: Tensor,
    in_means: TensorU,
    in_sums: TensorU,
    in_maxima: TensorU,
    scratch: Scratch,
    tiling: SoftMaxTiling,
    params: SoftMaxParams,
    *,
    is_update: bool = False,
    is_reuse_source: bool = False,
    is_basic_block: bool = False,
    is_data_format_nz: bool = False,
    config: SoftmaxConfig = SOFTMAX_DEFAULT_CFG,
) -> None:
    require_types(src, float16)
    require_types(means, float32)
    with _Rows(src, scratch, tiling, params) as work:
        if work.cols < 512 or work.cols % 64 or params.split_mean_cnt != 8 or params.alpha == 1 or not params.loop_cnt:
            refuse(
                "its parameters are outside the manual's limits",
                "give rows of at least 512 elements in multiples of 64, splitMeanCnt 8, loopCnt from 1, alpha below 1",
            )
        weight, loops = params.alpha / (1 - params.alpha), params.loop_cnt
        targets, sources = work.matrix(dst), work.matrix(src)
        outputs = [work.stats(tensor) for tensor in (means, sums, maxima, exp_max)[: 3 + is_update]]
        inputs = [work.stats(tensor) for tensor in (in_means, in_sums, in_maxima) if is_update]
        for cut in work.each_group(FLASH_V3):
            x = work.load(cut(sources))
            mean = _level_parts(work, x, weight)
            highest = work.row_stat("Max", x)
            if is_update:
                old_mean, old_total, old_highest = (cut(stat) for stat in inputs)
                own_mean = mean
                mean = work.derived(lambda own, old: (old * (loops - 1) + own) * (1 / loops), own_mean, old_mean)
                shift = work.derived(lambda own, new: (own - new) * weight, own_mean, mean)
                old = work.derived(lambda old, new, top: (old - new) * weight + top, old_mean, mean, old_highest)
                work.compute(highest, lambda top, shift, old: larger(top + shift, old), highest, shift, old)
                work.compute(old, lambda old, top: exp(old - top), old, highest)
                tiles.lanewise("Sub", shift, highest, shift)
                total = work.exponentials(x, x, shift)
                work.compute(total, lambda total, scale, old: scale * old + total, total, old, old_total)
                results = [mean, total, highest, old]
            else:
                results = [mean, work.exponentials(x, x, highest), highest]
            work.store(cut(targets), x)
            for output, result in zip(outputs, results, strict=True):
                work.store_stat(cut(output), result)


def _grad(work: _Rows, dst: LocalTensor, grad: LocalTensor, src: LocalTensor, is_front: bool) -> None:
    with work:
        targets, gradients, sources = (
            (work.stats if is_front else work.matrix)(dst),
            work.matrix(grad),
            work.matrix(src),
        )
        work.claim_rows("SoftMaxGrad", 3 * work.cols + 32 if src.dtype is float16 else work.cols + 16 * (not is_front))
        for cut in work.each_group(GRAD):
            x = work.load(cut(sources))
            y = work.load(cut(gradients))
            is_copy = x.address != cut(sources).address
            products = y if is_copy else work.take(float32, x.rows, work.cols)
            tiles.lanewise("Mul", products, y, x)
            total = work.row_stat("Add", products)
            if is_front:
                work.store_stat(cut(targets), total)
                continue
            if is_copy:
                work.load_into(products, cut(gradients))
            work.compute(products, lambda y, total, x: (y - total) * x, y, total.across(work.cols), x)
            work.store(cut(targets), products)


@api("SoftmaxGrad")
def softmax_grad(
    dst: Tensor,
    grad: Tensor,
    src: Tensor,
    scratch: Scratch,
    tiling: SoftMaxTiling,
    is_front: bool = False,
    shape: SoftMaxShapeInfo = NO_SHAPE,
    *,
    is_reuse_source: bool = False,
    is_data_format_nz: bool = False,
) -> None:
    _grad(_Rows(src, scratch, tiling, shape, None, is_data_format_nz), dst, grad, src, is_front)


@api("SoftmaxGradFront")
def softmax_grad_front(
    dst: Tensor,
    grad: Tensor,
    src: Tensor,
    scratch: Scratch,
    tiling: SoftMaxTiling,
    shape: SoftMaxShapeInfo = NO_SHAPE,
    *,
    is_basic_block: bool = False,
    is_data_format_nz: bool = False,
) -> None:
    work = _Rows(src, scratch, tiling, shape, None, is_data_format_nz).basic(is_basic_block)
    _grad(work, dst, grad, src, is_front=True)


@api("AdjustSoftMaxRes", "T U")
def adjust_softmax_res(
    result: Tensor,
    maxima: TensorU,
    from_bits: int,
    to: Number,
    shape: SoftMaxShapeInfo,
    *,
    is_data_format_nz: bool = False,
    step_size_mode: UInt8 = 0,
) -> bool:
    """Fills each row whose maximum has the bits `from_bits`, and says whether there was one."""
    if is_data_format_nz:
        raise Unsupported("AdjustSoftMaxRes is not simulated with isDataFormatNZ")
    require_types(maxima, *FLOATS)
    work = _Rows(result, None, None, shape)
    step, wanted = 1 if step_size_mode else tiles.per_block(maxima.dtype), maxima.dtype.from_bits(from_bits).bits()
    calls.order("V_S")
    rows = [row for row in range(shape.ori_src_m or work.rows) if maxima.get_value(row * step).bits() == wanted]
    for row in rows:
        tiles.fill(work.matrix(result).part(row, 1), to)
    return bool(rows)
