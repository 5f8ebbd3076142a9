"""LayerNorm and its relatives. They compute in float."""

from typing import Any

from ascsim.errors import Unsupported
from ascsim.kernel.scalars import float32
from ascsim.kernel.tensors import LocalTensor
from ascsim.library.vector import tiles
from ascsim.library.vector.api import (
    FLOATS,
    Floats,
    Ints,
    Number,
    Scratch,
    Tensor,
    TensorU,
    api,
    current_name,
    refuse,
    require_aligned,
    require_types,
)
from ascsim.library.vector.formulas import Value, sqrt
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
from ascsim.library.vector.tiles import BLOCK, Tile
from ascsim.library.vector.work import RowNeed, Work

NORM, RMS, GRAD, GRAD_BETA, FINALIZE = RowNeed(2, 3), RowNeed(1, 1), RowNeed(4, 4), RowNeed(4, 0), RowNeed(3, 2)
ND = LayerNormGradShapeInfo()


def batch_norm_bytes(batch: int, cols: int) -> int:
    return (2 * batch + 3) * tiles.align(cols, 16) * 4 + (2 * batch + 6) * BLOCK


def group_norm_bytes(channels: int, pixels: int) -> int:
    """For one group."""
    return NORM.bytes(1, channels * tiles.align(pixels, 16)) + NORM.bytes(channels, 16)


class _Rows(Work):
    """`cols` is a row's stored length, and `length` its true one. `planned` floats are what the tiling assumes."""

    def __init__(self, x: LocalTensor, scratch: Scratch, rows: int, cols: int, length: int, planned: int = 0) -> None:
        super().__init__(scratch)
        require_types(x, *FLOATS)
        require_aligned("a row", cols, x.dtype)
        if not 0 < length <= cols:
            refuse(f"its rows hold {length} elements in the room of {cols}", "fill the tiling with its helper")
        self.rows, self.cols, self.length = rows, cols, length
        self.require(planned * 4)

    @classmethod
    def tiled(cls, x: LocalTensor, scratch: Scratch, tiling: Any, planned: int) -> "_Rows":
        return cls(x, scratch, tiling.b_length * tiling.s_length, tiling.h_length, tiling.original_h_length, planned)

    def matrix(self, tensor: LocalTensor) -> Tile:
        return self.operand(tensor, self.rows, self.cols)

    def for_each_row(self, tensor: LocalTensor) -> Tile:
        return self.operand(tensor, self.rows, 1)

    def for_each_column(self, tensor: LocalTensor) -> Tile:
        return self.operand(tensor, self.rows, self.cols, 0)

    def mean_of(self, x: Tile) -> Tile:
        return self.stat("Add", x.columns(0, self.length), 1 / self.length)

    def mean_of_formula(self, formula: Any, *sources: Tile) -> Tile:
        mean = self.take(float32, sources[0].rows, 8)
        with self.briefly():
            values = self.take(float32, sources[0].rows, self.cols)
            self.compute(values, formula, *sources)
            tiles.convert(mean, self.mean_of(values))
        return mean

    def centred(self, x: Tile) -> tuple[Tile, Tile, Tile]:
        """A float copy less each row's mean, that mean and the variance. `x` is reused if it lies in scratch."""
        values = self.as_float(x)
        mean = self.mean_of(values)
        centred = values if self.holds(values) else self.take(float32, x.rows, self.cols)
        tiles.lanewise("Sub", centred, values, mean.across(self.cols))
        return centred, mean, self.mean_of_formula(lambda x: x * x, centred)

    def inverse_root(self, variance: Tile, epsilon: float) -> Tile:
        return self.derived(lambda variance: 1 / sqrt(variance + epsilon), variance)

    def scale(self, dst: Tile, centred: Tile, inverse: Tile, gamma: Tile | None, beta: Tile | None) -> None:
        """Overwrites `centred` on the way."""
        tiles.lanewise("Mul", centred, centred, inverse.across(self.cols))
        for name, weights in (("Mul", gamma), ("Add", beta)):
            with self.briefly():
                if weights is not None:
                    tiles.lanewise(name, centred, centred, self.as_float(weights.part(0, 1)).down(centred.rows))
        tiles.convert(dst, centred)


def _layer_norm(work: _Rows, tensors: tuple[LocalTensor, ...], epsilon: float, residual: Any = None) -> None:
    with work:
        y, x = map(work.matrix, tensors[:2])
        means, variances = map(work.for_each_row, tensors[2:4])
        gamma, beta = map(work.for_each_column, tensors[4:])
        for cut in work.groups(NORM, work.rows, work.cols):
            source = cut(x)
            if residual:
                source = work.take(float32, source.rows, work.cols)
                work.compute(source, lambda x, gx: x * residual[0] + gx, cut(x), cut(work.matrix(residual[1])))
            centred, mean, variance = work.centred(source)
            work.store_stat(cut(means), mean)
            work.store_stat(cut(variances), variance)
            work.scale(cut(y), centred, work.inverse_root(variance, epsilon), gamma, beta)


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
    _layer_norm(_Rows.tiled(x, scratch, tiling, tiling.one_tmp_size), (y, x, mean, variance, gamma, beta), epsilon)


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
    work = _Rows.tiled(x, scratch, tiling, tiling.one_tmp_size)
    _layer_norm(work, (y, x, mean, variance, gamma, beta), epsilon, (alpha, gx))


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
    with _Rows(x, scratch, para.a_length, para.r_length_with_padding, para.r_length, tiling.one_tmp_size) as work:
        targets, sources, weights = work.matrix(y), work.matrix(x), _weights(work, gamma, beta, config)
        means, spreads = work.for_each_row(mean), work.for_each_row(rstd)
        for cut in work.groups(NORM, work.rows, work.cols):
            centred, own_mean, variance = work.centred(cut(sources))
            inverse = work.inverse_root(variance, epsilon)
            work.store_stat(cut(means), own_mean)
            work.store_stat(cut(spreads), inverse if config.is_output_rstd else variance)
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
        for cut in work.groups(NORM, work.rows, work.cols):
            inverse = work.inverse_root(work.load_stat(cut(variances)), epsilon)
            own_mean, centred = work.load_stat(cut(means)), work.take(float32, inverse.rows, work.cols)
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
    with _Rows.tiled(x, scratch, tiling, tiling.main_bsh_length) as work:
        targets, sources, weights = work.matrix(y), work.matrix(x), work.for_each_column(gamma)
        for cut in work.groups(RMS, work.rows, work.cols):
            inverse = work.inverse_root(work.mean_of_formula(lambda x: x * x, cut(sources)), epsilon)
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
    with _Rows(x, scratch, groups * channels, tiling.hw_align_size, tiling.hw, tiling.one_tmp_size) as work:
        targets, sources = work.matrix(y), work.matrix(x)
        means, variances = (work.operand(tensor, groups, 1) for tensor in (mean, variance))
        weights = [work.operand(tensor, tiling.c, 1) for tensor in (gamma, beta)]

        def group_mean(values: Tile) -> Tile:
            sums = work.take(float32, 1, channels)
            work.reduce("Add", sums, values.columns(0, work.length))
            return work.stat("Add", sums, 1 / (channels * work.length))

        for group in range(groups):
            with work.briefly():
                source = sources.part(group * channels, channels)
                values = work.take(float32, channels, work.cols)
                tiles.convert(values, source)
                own_mean = group_mean(values)
                centre = own_mean.down(channels).across(work.cols)
                work.compute(values, lambda x, mean: (difference := x - mean) * difference, values, centre)
                own_variance = group_mean(values)
                inverse = work.inverse_root(own_variance, epsilon).down(channels).across(work.cols)
                own = (work.load_stat(w.part(group % tiling.g * channels, channels)).across(work.cols) for w in weights)
                work.compute(targets.part(group * channels, channels), _normalized, source, centre, inverse, *own)
                work.store_stat(means.part(group, 1), own_mean)
                work.store_stat(variances.part(group, 1), own_variance)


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
    with _Rows(x, scratch, batch, cols, cols, tiling.one_tmp_size) as work:
        targets, sources = work.matrix(y), work.matrix(x)
        means, variances = (work.operand(tensor, 1, cols) for tensor in (mean, variance))
        width = max((work.room - batch_norm_bytes(batch, 0)) // (2 * batch + 3) // 64 * 16, 16)
        weights = [work.load_stat(work.for_each_row(tensor)) for tensor in (gamma, beta)]
        for first in range(0, cols, width):
            with work.briefly():
                count = min(width, cols - first)
                source, values = sources.columns(first, count), work.take(float32, batch, count)
                own_mean, own_variance = work.take(float32, 1, count), work.take(float32, 1, count)
                tiles.convert(values, source)
                tiles.fold_rows("Add", own_mean, values)
                tiles.lanewise("Muls", own_mean, own_mean, scalar=1 / batch)
                centre = own_mean.down(batch)
                work.compute(
                    values, lambda x, mean: (difference := x - mean) * difference * (1 / batch), values, centre
                )
                tiles.fold_rows("Add", own_variance, values)
                tiles.convert(means.columns(first, count), own_mean)
                tiles.convert(variances.columns(first, count), own_variance)
                work.compute(own_variance, lambda variance: 1 / sqrt(variance + epsilon), own_variance)
                others = (centre, own_variance.down(batch), *(weight.across(count) for weight in weights))
                work.compute(targets.columns(first, count), _normalized, source, *others)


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
    with _Rows.tiled(x, scratch, tiling, tiling.one_cal_size) as work:
        gradients, results, given, sources = map(work.matrix, (dx, normalized, dy, x))
        variances, means, weights = work.for_each_row(variance), work.for_each_row(mean), work.for_each_column(gamma)
        for cut in work.groups(GRAD, work.rows, work.cols):
            inverse = work.inverse_root(work.load_stat(cut(variances)), epsilon)
            scaled, unit = (work.take(float32, inverse.rows, work.cols) for _ in range(2))
            work.compute(scaled, Value.__mul__, cut(given), cut(weights))
            centre = work.load_stat(cut(means)).across(work.cols)
            work.compute(unit, lambda x, mean, r: (x - mean) * r, cut(sources), centre, inverse.across(work.cols))
            slope = work.mean_of_formula(Value.__mul__, scaled, unit)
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
    with _Rows.tiled(dy, scratch, tiling, tiling.one_cal_size) as work:
        outputs = [work.operand(tensor, 1, work.cols) for tensor in (d_gamma, d_beta)]
        units, given = work.matrix(normalized), work.matrix(dy)
        sums = [work.take(float32, 1, work.cols) for _ in outputs]
        for total in sums:
            tiles.fill(total, 0)
        for cut in work.groups(RowNeed(2, 0), work.rows, work.cols):
            values = work.take(float32, cut(given).rows, work.cols)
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
    with _Rows(mean, scratch, 1, para.ab_length, para.ab_length) as work:
        outputs = [work.operand(tensor, 1, 1) for tensor in (out_mean, out_variance)]
        means, variances = work.matrix(mean), work.matrix(variance)
        given = None if counts is None else work.matrix(counts)
        weights, values = work.take(float32, 1, work.cols), work.take(float32, 1, work.cols)
        is_even = given is None and not para.tail_count_length
        if given is not None:
            tiles.convert(weights, given)
        else:
            tiles.fill(weights, para.rn_length if is_even else para.tail_count)
            tiles.fill(weights.columns(0, 0 if is_even else para.head_count_length), para.head_count)
        if not is_even:
            tiles.lanewise("Mul", values, means, weights)
        total = work.stat("Add", means, para.ab_rec) if is_even else work.stat("Add", values, para.r_rec)
        sources = (means, total.across(work.cols), weights, variances)
        work.compute(values, lambda m, total, w, v: (d := m - total) * d * w + v, *sources)
        work.store_stat(outputs[0], total)
        work.store_stat(outputs[1], work.stat("Add", values, para.r_rec))
