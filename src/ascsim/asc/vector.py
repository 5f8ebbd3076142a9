"""The vector functions of `asc.adv`: pyasc's signatures over the library's."""

from collections.abc import Callable
from typing import Any

from ascsim import kernel
from ascsim.kernel.scalars import Number
from ascsim.kernel.tensors import LocalTensor
from ascsim.library.vector import maths, normalization, quantization, records
from ascsim.library.vector import softmax as softmaxes

Optional = LocalTensor | None
_UNARY = (
    "acos acosh asin asinh atan atanh ceil cos cosh digamma erf erfc floor frac lgamma log sign sin sinh tan tanh trunc"
)


def _unary(function: Callable[..., None]) -> Callable[..., None]:
    def call(
        dst: LocalTensor,
        src: LocalTensor,
        count: Number = None,
        temp_buffer: Optional = None,
        is_reuse_source: bool = False,
    ) -> None:
        function(dst, src, temp_buffer, count, is_reuse_source=is_reuse_source)

    return call


def _binary(function: Callable[..., None]) -> Callable[..., None]:
    def call(
        dst: LocalTensor,
        src0: LocalTensor,
        src1: LocalTensor,
        count: Number = None,
        temp_buffer: Optional = None,
        is_reuse_source: bool = False,
    ) -> None:
        function(dst, src0, src1, temp_buffer, count, is_reuse_source=is_reuse_source)

    return call


def exp(
    dst: LocalTensor,
    src: LocalTensor,
    count: Number,
    taylor_expand_level: Number,
    temp_buffer: Optional = None,
    is_reuse_source: bool = False,
) -> None:
    maths.exp(dst, src, temp_buffer, count, taylor_expand_level=taylor_expand_level, is_reuse_source=is_reuse_source)


def axpy(
    dst: LocalTensor,
    src: LocalTensor,
    scalar: Number,
    count: Number = None,
    temp_buffer: Any = None,
    is_reuse_source: bool = False,
) -> None:
    maths.axpy(dst, src, scalar, temp_buffer, int(src.get_size() if count is None else count))


def softmax(
    dst: LocalTensor,
    sum: LocalTensor,
    max: LocalTensor,
    src: LocalTensor,
    tiling: records.SoftMaxTiling,
    temp_buffer: Optional = None,
    reuse_source: bool = False,
    basic_block: bool = False,
    data_format_nz: bool = False,
) -> None:
    softmaxes.softmax(dst, sum, max, src, temp_buffer, tiling, is_data_format_nz=data_format_nz)


def rmsnorm(
    dst: LocalTensor,
    src: LocalTensor,
    gamma: LocalTensor,
    epsilon: Number,
    tiling: records.RmsNormTiling,
    temp_buffer: Optional = None,
    basic_block: bool = False,
) -> None:
    normalization.rms_norm(dst, src, gamma, temp_buffer, epsilon, tiling)


class QuantConfig(records.AscendQuantConfig):
    def __init__(self, calc_count: int = 0, offset_count: int = 0, scale_count: int = 0, work_local_size: int = 0):
        super().__init__(
            calc_count=calc_count, offset_count=offset_count, scale_count=scale_count, work_local_size=work_local_size
        )


def quant(
    dst: LocalTensor,
    src: LocalTensor,
    scale: Number,
    offset: Number,
    count: Number = None,
    temp_buffer: Optional = None,
    reuse_source: bool = False,
    config: QuantConfig | None = None,
) -> None:
    quantization.quant(dst, src, temp_buffer, scale, offset, count, config=config or QuantConfig())


def concat(dst: LocalTensor, src: LocalTensor, tmp: LocalTensor, repeat_time: Number) -> None:
    """This chip sorts plain scores, so `dst` becomes another name for `src`."""
    dst.set_addr_with_offset(src, 0)


def extract(dst_value: LocalTensor, dst_index: LocalTensor, src: LocalTensor, repeat_time: Number) -> None:
    kernel.extract(dst_value, dst_index, src, repeat_time)


NAMES: dict[str, Any] = {
    **{name: _unary(getattr(maths, name)) for name in _UNARY.split()},
    **{name: _binary(getattr(maths, name)) for name in ("power", "xor")},
    **{item.__name__: item for item in (exp, axpy, softmax, rmsnorm, quant, concat, extract, QuantConfig)},
    "round": _unary(maths.round_to_even),
    "SoftmaxTiling": records.SoftMaxTiling,
    "RmsNormTiling": records.RmsNormTiling,
}
