"""LayerNorm and its relatives. They compute in float."""

from typing import Any

from ascsim.errors import Unsupported
from ascsim.kernel.scalars import bfloat16, float32
from ascsim.kernel.tensors import LocalTensor
from ascsim.library.vector import needs, tiles
from ascsim.library.vector.api import (
    FLOATS,
    Floats,
    Ints,
    Number,
    Scratch,
    Tensor,
    TensorU,
    api,
    check_basic_block,
    current_name,
    refuse,
    require_aligned,
    require_types,
)
from ascsim.library.vector.formulas import Formula, Value, sqrt
from ascsim.library.vector.records import (
    LNCFG_NORM,
    NLCFG_NORM,
    WFUPDATE_DEFAULT_CFG,
    BatchNormTiling,
    DeepNormTiling,
    GroupNormTiling,
    LayerNormConfig,
    LayerNormGradBetaTiling,
    LayerNormGradShapeInfo,
    LayerNormGradTiling,
    LayerNormPara,
    LayerNormSeparateTiling,
    LayerNormTiling,
    NormalizeConfig,
    NormalizePara,
    RmsNormTiling,
    WelfordFinalizePara,
    WelfordUpdateConfig,
    WelfordUpdateParam,
)
from ascsim.library.vector.tiles import Tile
from ascsim.library.vector.work import RowNeed, Work

ND = LayerNormGradShapeInfo()


def _planned(tiling: Any, buffers: int = 0) -> int:
    return int(tiling.first_tmp_start_pos + (buffers or tiling.number_of_tmp_buf) * tiling.one_tmp_size)


class _Rows(Work):
    """`cols` is a row's stored length, and `length` its true one. `planned` floats are what the tiling assumes."""

    def __init__(self, x: LocalTensor, scratch: Scratch, rows: int, cols: int, length: int, planned: int = 0) -> None:
        super().__init__(scratch)
        require_types(x, *FLOATS, *[bfloat16] * self.on_registers)
        require_aligned("a row", cols, x.dtype)
        if not 0 < length <= cols:
            refuse(f"its rows hold {length} elements in the room of {cols}", "fill the tiling with its helper")
        self.rows, self.cols, self.length, self._planned = rows, cols, length, planned
        self.require(planned * 4)

    @classmethod
    def tiled(cls, x: LocalTensor, scratch: Scratch, tiling: Any, planned: int) -> "_Rows":
        return cls(x, scratch, tiling.b_length * tiling.s_length, tiling.h_length, tiling.original_h_length, planned)

    def fill_plan(self) -> None:
        """The vendor's function overwrites all that its tiling plans. Call it last."""
        self.claim(self._planned * 4)

    def matrix(self, tensor: LocalTensor) -> Tile:
        return self.operand(tensor, self.rows, self.cols)

    def for_each_row(self, tensor: LocalTensor) -> Tile:
        return self.operand(tensor, self.rows, 1)

    def for_each_column(self, tensor: LocalTensor) -> Tile:
        return self.operand(tensor, self.rows, self.cols, 0)

    def groups_of(self, x: Tile, copies: int, stats: int) -> Any:
        """Halves take one more copy than floats, which are worked on in the output."""
        return self.groups(RowNeed(copies + (x.dtype is not float32), stats), self.rows, self.cols)

    def floats_for(self, y: Tile) -> Tile:
        return y if y.dtype is float32 else self.take(float32, y.rows, y.cols)

    def mean_of(self, x: Tile) -> Tile:
        return self.stat("Add", x.columns(0, self.length), 1 / self.length)

    def centre(self, centred: Tile, x: Tile, means: Tile) -> Tile:
        """Stores each row's mean, and the rows less that. Returns the variance."""
        if x.dtype is not float32:
            tiles.convert(centred, x)
            x = centred
        stat = self.mean_of(x)
        self.store_stat(means, stat)
        tiles.lanewise("Sub", centred, x, stat.across(self.cols))
        return self.row_means(lambda x: x * x, centred, length=self.length, into=stat)

    def inverse_root(self, variance: Tile, epsilon: float) -> Tile:
        """Overwrites the variance."""
        self.compute(variance, lambda variance: 1 / sqrt(variance + epsilon), variance)
        return variance

    def scale(self, dst: Tile, centred: Tile, inverse: Tile, gamma: Tile | None, beta: Tile | None) -> None:
        """Overwrites `centred` on the way."""
        tiles.lanewise("Mul", centred, centred, inverse.across(self.cols))
        for name, weights in (("Mul", gamma), ("Add", beta)):
            with self.briefly():
                if weights is not None:
                    tiles.lanewise(name, centred, centred, self.as_float(weights.part(0, 1)).down(centred.rows))
        tiles.convert(dst, centred)

    def may_reuse(self, is_reuse_source: bool, source: Tile, *outputs: Tile) -> None:
        if is_reuse_source and source.dtype is float32:
            self.spends(source, *outputs)


def _layer_norm(
    work: _Rows, tensors: tuple[LocalTensor, ...], epsilon: float, reuse: bool, residual: Any = None
) -> None:
    with work:
        y, x = map(work.matrix, tensors[:2])
        means, variances = map(work.for_each_row, tensors[2:4])
        gamma, beta = map(work.for_each_column, tensors[4:])
        work.may_reuse(reuse, x, y)
        for cut in work.groups_of(x, 1, 2):
            source, centred = cut(x), work.floats_for(cut(y))
            if residual:
                work.compute(centred, lambda x, gx: x * residual[0] + gx, source, cut(work.matrix(residual[1])))
                source = centred
            variance = work.centre(centred, source, cut(means))
            work.store_stat(cut(variances), variance)
            work.scale(cut(y), centred, work.inverse_root(variance, epsilon), gamma, beta)
        work.fill_plan()


@api("LayerNorm")
def layer_norm(
    y: Tensor,
    mean: Tensor,
    variance: Tensor,
    x: Tensor,
    gamma: Tensor,
    beta: Tensor,
    scratch: Scratch,
    epsilon: Number,
    tiling: LayerNormTiling,
    *,
    is_reuse_source: bool = False,
) -> None:
    work = _Rows.tiled(x, scratch, tiling, _planned(tiling))
    _layer_norm(work, (y, x, mean, variance, gamma, beta), epsilon, is_reuse_source)


@api("DeepNorm")
def deep_norm(
    y: Tensor,
    mean: Tensor,
    variance: Tensor,
    x: Tensor,
    gx: Tensor,
    beta: Tensor,
    gamma: Tensor,
    scratch: Scratch,
    alpha: Number,
    epsilon: Number,
    tiling: DeepNormTiling,
    *,
    is_reuse_source: bool = False,
    is_basic_block: bool = False,
) -> None:
    """The manual calls the third output rstd, and the vendor's sample shows that it is the variance."""
    work = _Rows.tiled(x, scratch, tiling, _planned(tiling))
    if is_basic_block:
        check_basic_block(work.rows, work.cols, work.length)
    _layer_norm(work, (y, x, mean, variance, gamma, beta), epsilon, is_reuse_source, (alpha, gx))


def _weights(work: _Rows, gamma: LocalTensor, beta: LocalTensor, config: Any) -> list[Tile | None]:
    if config.is_only_output:
        raise Unsupported(f"{current_name()} with isOnlyOutput does not exist on dav-2201")
    return [
        None if is_skipped else work.for_each_column(tensor)
        for tensor, is_skipped in ((gamma, config.is_no_gamma), (beta, config.is_no_beta))
    ]


@api("LayerNorm", "U T")
def layer_norm_rstd(
    y: Tensor,
    mean: Floats,
    rstd: Floats,
    x: Tensor,
    gamma: TensorU,
    beta: TensorU,
    epsilon: float,
    scratch: Scratch,
    para: LayerNormPara,
    tiling: LayerNormSeparateTiling,
    *,
    is_reuse_source: bool = False,
    config: LayerNormConfig = LNCFG_NORM,
) -> None:
    with _Rows(x, scratch, para.a_length, para.r_length_with_padding, para.r_length, _planned(tiling)) as work:
        targets, sources, weights = work.matrix(y), work.matrix(x), _weights(work, gamma, beta, config)
        means, spreads = work.for_each_row(mean), work.for_each_row(rstd)
        work.reserves(needs.layer_norm_on_registers(work.rows, work.length, True))
        for cut in work.groups_of(sources, 1, 2):
            centred = work.floats_for(cut(targets))
            variance = work.centre(centred, cut(sources), cut(means))
            if not config.is_output_rstd:
                work.store_stat(cut(spreads), variance)
            inverse = work.inverse_root(variance, epsilon)
            if config.is_output_rstd:
                work.store_stat(cut(spreads), inverse)
            work.scale(cut(targets), centred, inverse, *weights)


@api("Normalize", "U T")
def normalize(
    y: Tensor,
    rstd: Floats,
    mean: Floats,
    variance: Floats,
    x: Tensor,
    gamma: TensorU,
    beta: TensorU,
    scratch: Scratch,
    epsilon: float,
    para: NormalizePara,
    *,
    is_reuse_source: bool = False,
    config: NormalizeConfig = NLCFG_NORM,
) -> None:
    with _Rows(x, scratch, para.a_length, para.r_length_with_padding, para.r_length) as work:
        targets, sources, weights = work.matrix(y), work.matrix(x), _weights(work, gamma, beta, config)
        inverses, means, variances = map(work.for_each_row, (rstd, mean, variance))
        for cut in work.groups_of(sources, 1, 2):
            inverse = work.inverse_root(work.load_stat(cut(variances)), epsilon)
            own_mean, centred = work.load_stat(cut(means)), work.floats_for(cut(targets))
            work.compute(centred, Value.__sub__, cut(sources), own_mean.across(work.cols))
            work.store_stat(cut(inverses), inverse)
            work.scale(cut(targets), centred, inverse, *weights)


@api("RmsNorm")
def rms_norm(
    y: Tensor,
    x: Tensor,
    gamma: Tensor,
    scratch: Scratch,
    epsilon: Number,
    tiling: RmsNormTiling,
    *,
    is_basic_block: bool = False,
) -> None:
    planned = tiling.main_bsh_length * (1 if x.dtype is float32 else 2) + tiling.main_bs_length
    with _Rows.tiled(x, scratch, tiling, planned) as work:
        if is_basic_block:
            check_basic_block(work.rows, work.cols, work.length)
        targets, sources, weights = work.matrix(y), work.matrix(x), work.for_each_column(gamma)
        for cut in work.groups_of(sources, 1, 1):
            inverse = work.inverse_root(work.row_means(lambda x: x * x, cut(sources), length=work.length), epsilon)
            scaled = (cut(sources), inverse.across(work.cols), cut(weights))
            work.compute(cut(targets), lambda x, inverse, gamma: x * inverse * gamma, *scaled)


@api("GroupNorm")
def group_norm(
    y: Tensor,
    mean: Tensor,
    variance: Tensor,
    x: Tensor,
    gamma: Tensor,
    beta: Tensor,
    scratch: Scratch,
    epsilon: Number,
    tiling: GroupNormTiling,
    *,
    is_reuse_source: bool = False,
) -> None:
    """Each channel's pixels are padded to whole blocks."""
    channels, groups = tiling.d, tiling.n * tiling.g
    with _Rows(x, scratch, groups * channels, tiling.hw_align_size, tiling.hw, _planned(tiling)) as work:
        targets, sources = work.matrix(y), work.matrix(x)
        means, variances = (work.operand(tensor, groups, 1) for tensor in (mean, variance))
        weights = [work.operand(tensor, tiling.c, 1) for tensor in (gamma, beta)]

        work.may_reuse(is_reuse_source, sources, targets)

        def group_mean(formula: Formula, *operands: Tile) -> Tile:
            block = work.take(float32, 1, 8)
            with work.briefly():
                values, sums = work.take(float32, channels, work.cols), work.take(float32, 1, channels)
                work.compute(values, formula, *operands)
                work.reduce("Add", sums, values.columns(0, work.length), is_spent=True)
                return work.stat("Add", sums, 1 / (channels * work.length), into=block, is_spent=True)

        for group in range(groups):
            with work.briefly():
                source = sources.part(group * channels, channels)
                own_mean = group_mean(lambda x: x, source)
                centre = own_mean.down(channels).across(work.cols)
                own_variance = group_mean(lambda x, mean: (difference := x - mean) * difference, source, centre)
                work.store_stat(means.part(group, 1), own_mean)
                work.store_stat(variances.part(group, 1), own_variance)
                inverse = work.inverse_root(own_variance, epsilon).down(channels).across(work.cols)
                own = (work.load_stat(w.part(group % tiling.g * channels, channels)).across(work.cols) for w in weights)
                work.compute(targets.part(group * channels, channels), _normalized, source, centre, inverse, *own)
        work.fill_plan()


def _normalized(x: Value, mean: Value, inverse: Value, gamma: Value, beta: Value) -> Value:
    return (x - mean) * inverse * gamma + beta


@api("BatchNorm")
def batch_norm(
    y: Tensor,
    mean: Tensor,
    variance: Tensor,
    x: Tensor,
    gamma: Tensor,
    beta: Tensor,
    scratch: Scratch,
    epsilon: Number,
    tiling: BatchNormTiling,
    *,
    is_reuse_source: bool = False,
    is_basic_block: bool = False,
) -> None:
    """Over the batch, with one gamma and one beta for each of its members."""
    batch, cols = tiling.original_b_length, tiling.mean_var_size
    with _Rows(x, scratch, batch, cols, cols, _planned(tiling, 3)) as work:
        if is_basic_block:
            check_basic_block(batch, cols, cols)
        targets, sources = work.matrix(y), work.matrix(x)
        means, variances = (work.operand(tensor, 1, cols) for tensor in (mean, variance))
        weights, unit = (
            [work.load_stat(work.for_each_row(tensor)) for tensor in (gamma, beta)],
            tiles.per_block(x.dtype),
        )
        width = max(work.room // ((batch + 2) * 4 * unit), 1) * unit
        for first in range(0, cols, width):
            with work.briefly():
                count = min(width, cols - first)
                source = sources.columns(first, count)
                own_mean, own_variance = work.take(float32, 1, count), work.take(float32, 1, count)
                centre = own_mean.down(batch)
                with work.briefly():
                    values = work.take(float32, batch, count)
                    tiles.convert(values, source)
                    tiles.fold_rows("Add", own_mean, values)
                    tiles.lanewise("Muls", own_mean, own_mean, scalar=1 / batch)
                    work.compute(values, lambda x, mean: (gap := x - mean) * gap * (1 / batch), values, centre)
                    tiles.fold_rows("Add", own_variance, values)
                tiles.convert(means.columns(first, count), own_mean)
                tiles.convert(variances.columns(first, count), own_variance)
                work.inverse_root(own_variance, epsilon)
                others = (centre, own_variance.down(batch), *(weight.across(count) for weight in weights))
                work.compute(targets.columns(first, count), _normalized, source, *others)
        work.fill_plan()


@api("LayerNormGrad")
def layer_norm_grad(
    dx: Tensor,
    normalized: Tensor,
    dy: Tensor,
    x: Tensor,
    variance: Tensor,
    mean: Tensor,
    gamma: Tensor,
    scratch: Scratch,
    epsilon: Number,
    tiling: LayerNormGradTiling,
    shape: LayerNormGradShapeInfo = ND,
    *,
    is_reuse_source: bool = False,
) -> None:
    with _Rows.tiled(x, scratch, tiling, 0) as work:
        gradients, results, given, sources = map(work.matrix, (dx, normalized, dy, x))
        variances, means, weights = work.for_each_row(variance), work.for_each_row(mean), work.for_each_column(gamma)
        for source in (given, sources):
            work.may_reuse(is_reuse_source, source, gradients, results)
        for cut in work.groups(RowNeed(3, 6), work.rows, work.cols):
            inverse = work.inverse_root(work.load_stat(cut(variances)), epsilon)
            scaled, unit = (work.take(float32, inverse.rows, work.cols) for _ in range(2))
            work.compute(scaled, Value.__mul__, cut(given), cut(weights))
            centre = work.load_stat(cut(means)).across(work.cols)
            work.compute(unit, lambda x, mean, r: (x - mean) * r, cut(sources), centre, inverse.across(work.cols))
            slope = work.row_means(Value.__mul__, scaled, unit, length=work.length)
            offset = work.mean_of(scaled)
            # The manual keeps the mean of `unit`, which is 0 if the given mean is the true one.
            work.compute(offset, lambda offset, slope, rest: offset - slope * rest, offset, slope, work.mean_of(unit))
            stats = (stat.across(work.cols) for stat in (slope, offset, inverse))
            work.compute(cut(gradients), lambda g, u, slope, b, r: (g - u * slope - b) * r, scaled, unit, *stats)
            tiles.convert(cut(results), unit)


@api("LayerNormGradBeta")
def layer_norm_grad_beta(
    d_gamma: Tensor,
    d_beta: Tensor,
    normalized: Tensor,
    dy: Tensor,
    scratch: Scratch,
    tiling: LayerNormGradBetaTiling,
    *,
    is_reuse_source: bool = False,
) -> None:
    is_shared = is_reuse_source and dy.dtype is float32
    planned = 0 if is_shared else tiling.res_for_gamma_tmp_tensor_pos + tiling.one_cal_size
    with _Rows.tiled(dy, scratch, tiling, planned) as work:
        outputs = [work.operand(tensor, 1, work.cols) for tensor in (d_gamma, d_beta)]
        units, given = work.matrix(normalized), work.matrix(dy)
        sums = [work.floats_for(output) for output in outputs]
        work.may_reuse(is_reuse_source, units, *outputs)
        for total in sums:
            tiles.fill(total, 0)
        for cut in work.groups_of(given, 1, 0):
            values = cut(units) if is_shared else work.take(float32, cut(given).rows, work.cols)
            if dy.dtype is float32:
                tiles.accumulate("Add", sums[1], cut(given))
                tiles.lanewise("Mul", values, cut(given), cut(units))
                tiles.accumulate("Add", sums[0], values)
                continue
            tiles.convert(values, cut(given))
            tiles.accumulate("Add", sums[1], values)
            work.compute(values, Value.__mul__, values, cut(units))
            tiles.accumulate("Add", sums[0], values)
        for output, total in zip(outputs, sums, strict=True):
            tiles.convert(output, total)


@api("WelfordUpdate", "T U")
def welford_update(
    out_mean: TensorU,
    out_variance: TensorU,
    mean: TensorU,
    variance: TensorU,
    x: Tensor,
    scratch: Scratch,
    para: WelfordUpdateParam,
    *,
    is_reuse_source: bool = False,
    config: WelfordUpdateConfig = WFUPDATE_DEFAULT_CFG,
) -> None:
    require_types(mean, float32)
    if para.rn_length != 1:
        refuse(f"rnLength is {para.rn_length}", "it must be 1")
    with _Rows(x, scratch, 1, para.ab_length, para.ab_compute_length) as work:
        operands = [work.matrix(tensor) for tensor in (out_mean, out_variance, mean, variance, x)]
        for output, given in zip(operands[:2], operands[2:4], strict=True):
            if config.is_inplace and work.length < work.cols:
                tiles.convert(output, given)
        new_mean, new_variance, old_mean, old_variance, values = (tile.columns(0, work.length) for tile in operands)

        def moved(x: Value, mean: Value) -> Value:
            return (x - mean) * float(para.n_rec) + mean

        # The mean comes last, since it may replace the old one.
        work.compute(new_variance, lambda x, m, v: (x - m) * (x - moved(x, m)) + v, values, old_mean, old_variance)
        work.compute(new_mean, moved, values, old_mean)
        work.may_reuse(is_reuse_source, values, new_mean, new_variance)


@api("WelfordFinalize", "")
def welford_finalize(
    out_mean: Floats,
    out_variance: Floats,
    mean: Floats,
    variance: Floats,
    counts: Ints | None,
    scratch: Scratch,
    para: WelfordFinalizePara,
    *,
    is_reuse_source: bool = False,
) -> None:
    finalize(out_mean, out_variance, mean, variance, counts, scratch, para, para.r_rec)


def finalize(
    out_mean: Floats,
    out_variance: Floats,
    mean: Floats,
    variance: Floats,
    counts: Ints | None,
    scratch: Scratch,
    para: WelfordFinalizePara,
    variance_scale: float,
) -> None:
    with _Rows(mean, scratch, 1, para.ab_length, para.ab_length) as work:
        outputs = [work.operand(tensor, 1, 1) for tensor in (out_mean, out_variance)]
        means, variances = work.matrix(mean), work.matrix(variance)
        given = None if counts is None else work.matrix(counts)
        is_even = given is None and not para.tail_count_length

        def pieces(first: int, count: int) -> list[Tile]:
            weights = work.take(float32, 1, count)
            if given is not None:
                tiles.convert(weights, given.columns(first, count))
            else:
                tiles.fill(weights, para.rn_length if is_even else para.tail_count)
                heads = 0 if is_even else min(max(para.head_count_length - first, 0), count)
                tiles.fill(weights.columns(0, heads), para.head_count)
            return [means.columns(first, count), weights, variances.columns(first, count)]

        work.require(1024)
        work.reserves(needs.welford_finalize_on_registers(work.cols))
        if is_even:
            total = work.stat("Add", means, para.ab_rec)
        else:
            total = work.total(lambda m, w, _: m * w, work.cols, pieces, para.r_rec)
        spread = work.total(
            lambda m, w, v, total: (d := m - total) * d * w + v,
            work.cols,
            lambda first, count: [*pieces(first, count), total.across(count)],
            variance_scale,
        )
        work.store_stat(outputs[0], total)
        work.store_stat(outputs[1], spread)
