"""The host's helpers: how much scratch space a function needs, and its tiling struct.

A helper's C++ parameters are given as words. `*` stands for its outputs, and `name=value` has a default.
"""

import math
from collections.abc import Callable
from types import SimpleNamespace
from typing import Any, NamedTuple

from ascsim.elements import TYPES
from ascsim.errors import InvalidInput
from ascsim.library.vector import (
    activation,  # noqa: F401 - the import fills FACTORS
    filtering,
    layout,
    maths,
    normalization,
    quantization,
    records,
    reduction,
    softmax,
    sorting,
)
from ascsim.library.vector.elementwise import FACTORS
from ascsim.library.vector.records import ReducePattern, Tiling
from ascsim.library.vector.tiles import BLOCK, REPEAT, align
from ascsim.library.vector.work import RowNeed, reduction_bytes

Given = SimpleNamespace
# The most that a call uses, and the least that it needs.
Range = Callable[[Given], tuple[int, int]]


class Helper(NamedTuple):
    name: str
    words: list[str]
    outputs: tuple[str, ...]  # their C++ types
    returns: str
    run: Callable[[Given], Any]


HELPERS: list[Helper] = []


def call(index: int, *arguments: Any) -> Any:
    helper = HELPERS[index]
    names = [word.partition("=")[0] for word in helper.words if word != "*"]
    given = SimpleNamespace(**{"reuse": False, "basic": False} | dict(zip(names, arguments, strict=True)))
    try:
        return helper.run(given)
    except (ValueError, ZeroDivisionError, IndexError):
        shown = ", ".join(f"{name} {value}" for name, value in zip(names, arguments, strict=True))
        raise InvalidInput(f"{helper.name} cannot take these dimensions or sizes: {shown}") from None


def _both(names: str, words: str, sizes: Range, returns: str = "void") -> None:
    for name in names.split():
        name = name if name.startswith("Get") else f"Get{name}MaxMinTmpSize"
        HELPERS.append(Helper(name, words.split(), ("uint32_t",) * 2, returns, lambda g: (*sizes(g), True)))


def _each(names: str, words: str, sizes: Range) -> None:
    for name in names.split():
        HELPERS.append(Helper(f"Get{name}MaxTmpSize", words.split(), (), "uint32_t", lambda g: sizes(g)[0]))
        HELPERS.append(Helper(f"Get{name}MinTmpSize", words.split(), (), "uint32_t", lambda g: sizes(g)[1]))


def _factor(name: str, words: str, factor: Callable[[Given], int], extra: int = 0) -> None:
    _both(f"Get{name}TmpBufferFactorSize", words, lambda g: (factor(g), extra))


def _tiling(names: str, words: str, kind: type[Tiling], fields: Callable[[Given], Any], returns: str = "void") -> None:
    def run(given: Given) -> tuple[Tiling, bool]:
        values = fields(given)
        return kind(**{name: value for name, value in values.items() if name in kind._fields}), values.get("fits", True)

    HELPERS.extend(Helper(name, words.split(), (kind.__name__,), returns, run) for name in names.split())


def _count(shape: list[int]) -> int:
    return max(math.prod(shape), 0)


def _by_factor(name: str) -> Range:
    return lambda g: (FACTORS[name].bytes(_count(g.shape), g.size, g.reuse), FACTORS[name].bytes(0, g.size, g.reuse))


def _by_element(each: int, extra: int = 0) -> Range:
    return lambda g: (max(align(_count(g.shape), 64), 64) * each + extra, 64 * each + extra)


def _power(g: Given) -> tuple[int, int]:
    factors = maths.INTEGER_POWER if g.is_int else FACTORS["Power"]
    return factors.bytes(max(_count(g.shape), _count(g.other_shape)), g.size), factors.bytes(0, g.size)


def _lane_by_lane() -> None:
    usual = "shape size reuse *"
    unusual = {"Gelu": "shape size *", "SwiGLU": "shape size * reuse"}
    for name in sorted(FACTORS.keys() - {"Power"}):
        _both(name, unusual.get(name, usual), _by_factor(name), "bool" if name == "Exp" else "void")
        _factor(name, "size *", lambda g, name=name: FACTORS[name].factor(g.size))  # type: ignore[misc]
    _both("Clamp", usual, _by_element(1))
    _factor("Clamp", "size *", lambda g: 1)
    _each("Gelu", "shape size", _by_factor("Gelu"))
    _both("GetSiluTmpSize GetSwishTmpSize", usual, lambda g: (0, 0))
    _both("Arange ArithProgression", "*", lambda g: (0, 0))
    _both("Power", "shape other_shape is_int size reuse *", _power)
    _factor(
        "Power",
        "is_base_tensor is_exponent_tensor is_int size *",
        lambda g: (maths.INTEGER_POWER if g.is_int else FACTORS["Power"]).factor(g.size),
    )


def _matrix(shape: list[int], size: int) -> tuple[int, int]:
    return math.prod(shape[:-1]), align(shape[-1], BLOCK // size)


def _by_rows(need: RowNeed, matrix: Callable[[Given], tuple[int, int]] = lambda g: _matrix(g.shape, g.size)) -> Range:
    def sizes(given: Given) -> tuple[int, int]:
        rows, cols = matrix(given)
        return max(rows, 1) * need.bytes(1, cols), need.bytes(1, cols)

    return sizes


def _softmax_fields(need: RowNeed) -> Callable[[Given], dict[str, int]]:
    def fields(g: Given) -> dict[str, int]:
        (rows, cols), lanes = _matrix(g.shape, g.size), BLOCK // getattr(g, "stat_size", g.size)
        split = need.rows_in(g.room, rows, cols)
        rounds, tail = divmod(rows, split)
        shapes = {"src": (rows, cols), "out_max": (rows, lanes), "split": (split, cols), "reduce": (split, lanes)}
        found = {"range_m": rounds, "tail_m": tail, "tail_split_size": tail * cols, "tail_reduce_size": tail * lanes}
        for name, (m, k) in shapes.items():
            found |= {f"{name}_m": m, f"{name}_k": k, f"{name}_size": m * k}
        return found

    return fields


def _softmaxes() -> None:
    tiling, brc = records.SoftMaxTiling, "is_update basic=false is_flash_output_brc=false"
    plain, flash, grad = map(_softmax_fields, (softmax.SOFTMAX, softmax.FLASH, softmax.GRAD))
    _each("SoftMax LogSoftMax", "shape size reuse", _by_rows(softmax.SOFTMAX))
    _tiling("SoftMaxTilingFunc", "shape size room *", tiling, plain)
    _tiling("LogSoftMaxTilingFunc", "shape size room *", records.LogSoftMaxTiling, plain)
    _each("SoftMaxFlash", "shape size is_update reuse", _by_rows(softmax.FLASH))
    _tiling("SoftMaxFlashTilingFunc", "shape size room * is_update=false", tiling, flash)
    _each("SoftMaxFlashV2", f"shape size stat_size {brc}", _by_rows(softmax.FLASH))
    _tiling("SoftMaxFlashV2TilingFunc", f"shape size stat_size room * {brc}", tiling, flash)
    _both("SoftMaxFlashV3", "shape size stat_size * is_update basic=false", _by_rows(softmax.FLASH_V3))
    third = _softmax_fields(softmax.FLASH_V3)
    _tiling("SoftMaxFlashV3TilingFunc", "shape size stat_size room * is_update basic=false", tiling, third)
    _each("SoftMaxGrad", "shape size is_front reuse", _by_rows(softmax.GRAD))
    _tiling("SoftMaxGradTilingFunc", "shape size room * is_front=false", tiling, grad)


def _norm_shape(g: Given) -> list[int]:
    """B, S, the stored H and the true one, which is either the fourth of the shape or the last of the original."""
    batch, length, stored, *original = g.shape
    return [batch, length, stored, getattr(g, "original_shape", original or [stored])[-1]]


def _rounds(need: RowNeed, room: int, rows: int, cols: int) -> dict[str, Any]:
    """The fields that say how the rows are split, under the names that the various structs have for them."""
    split = need.rows_in(room, rows, cols)
    rounds, tail = divmod(rows, split)
    groups = {
        "input_x_size bsh_length": rows * cols,
        "mean_var_size bs_length": rows,
        "one_tmp_size one_cal_size input_round_size bsh_cur_length ar_cur_length main_bsh_length": split * cols,
        "mean_var_round_size noh_cal_size bs_cur_length a_cur_length main_bs_length": split,
        "main_bs_length_align": align(split, 8),
        "loop_round loop_num": rounds,
        "input_tail_size tail_size tail_bsh_length": tail * cols,
        "mean_var_tail_size noh_tail_size bs_tail_size tail_bs_length": tail,
        "input_tail_pos": (rows - tail) * cols,
        "mean_var_tail_pos": rows - tail,
        "tmp_buf_size stack_buffer_size": room // 4,
        "number_of_tmp_buf": need.copies,
        "fits": room >= need.bytes(1, cols),
    }
    return {name: value for names, value in groups.items() for name in names.split()}


def _norm_fields(need: RowNeed) -> Callable[[Given], dict[str, Any]]:
    def fields(g: Given) -> dict[str, Any]:
        batch, length, stored, original = _norm_shape(g)
        shape = {"b_length": batch, "s_length": length, "h_length": stored, "original_h_length": original}
        inverses = dict.fromkeys(("last_dim_value_back", "reciprocal_of_h_length"), 1 / original)
        return shape | inverses | _rounds(need, g.room, batch * length, stored)

    return fields


def _separate_fields(g: Given) -> dict[str, Any]:
    rows, length = g.shape
    rounds = _rounds(normalization.NORM, g.room, *_matrix(g.shape, g.size))
    return rounds | {"a_length": rows, "r_length": length, "r_value_back": 1 / length}


def _group_fields(g: Given) -> dict[str, Any]:
    batch, channels, height, width = g.shape
    each, stored = channels // g.groups, align(height * width, BLOCK // g.size)
    shape = {"n": batch, "c": channels, "hw": height * width, "g": g.groups, "d": each}
    sizes = {"hw_align_size": stored, "dhw_align_size": each * stored, "factor": 1 / (each * height * width)}
    return _rounds(normalization.NORM, 0, batch * g.groups, each * stored) | shape | sizes


def _batch_fields(g: Given) -> dict[str, Any]:
    batch, cols = g.original_shape[0], _count(g.shape[1:])
    fits = g.room >= normalization.batch_norm_bytes(batch, 16)
    return {"original_b_length": batch, "mean_var_size": cols, "first_dim_value_back": 1 / batch, "fits": fits}


def _normalizations() -> None:
    def by_rows(need: RowNeed) -> Range:
        return _by_rows(need, lambda g: (_count(g.shape[:2]), _norm_shape(g)[2]))

    norm, usual, tiled = normalization.NORM, "shape size reuse *", "shape room size reuse *"
    for name, need in (("", norm), ("Grad", normalization.GRAD), ("GradBeta", normalization.GRAD_BETA)):
        _both(f"LayerNorm{name}", usual, by_rows(need))
        names = f"GetLayerNorm{name}NDTilingInfo" + " GetLayerNormNDTillingInfo" * (not name)
        _tiling(names, tiled, getattr(records, f"LayerNorm{name}Tiling"), _norm_fields(need))
    _both("LayerNorm", "shape size reuse is_rstd is_only_output *", _by_rows(norm))
    words = "shape room size reuse is_rstd *"
    _tiling("GetLayerNormNDTilingInfo", words, records.LayerNormSeparateTiling, _separate_fields)
    _both("Normalize", "shape weight_size size reuse is_rstd is_only_output *", _by_rows(norm))
    _both("DeepNorm", "shape size reuse basic *", by_rows(norm), "bool")
    words = "shape original_shape room size"
    _tiling("GetDeepNormTilingInfo", f"{words} reuse basic *", records.DeepNormTiling, _norm_fields(norm), "bool")
    _both("RmsNorm", "shape size * basic=false", by_rows(normalization.RMS), "bool")
    fields = _norm_fields(normalization.RMS)
    _tiling("GetRmsNormTilingInfo", f"{words} * basic=false", records.RmsNormTiling, fields, "bool")
    _both(
        "BatchNorm",
        "shape original_shape size reuse * basic=false",
        lambda g: tuple(normalization.batch_norm_bytes(g.shape[0], cols) for cols in (_count(g.shape[1:]), 16)),  # type: ignore[arg-type,return-value]
        "bool",
    )
    _tiling("GetBatchNormNDTilingInfo", f"{words} reuse * basic=false", records.BatchNormTiling, _batch_fields, "bool")
    _both(
        "GroupNorm",
        "shape size reuse groups *",
        lambda g: (normalization.group_norm_bytes(g.shape[1] // g.groups, _count(g.shape[2:])),) * 2,
    )
    _tiling("GetGroupNormNDTilingInfo", "shape room size reuse groups *", records.GroupNormTiling, _group_fields)
    _both("WelfordUpdate", "shape size stat_size reuse is_inplace *", _by_element(8))
    _both("WelfordFinalize", usual, lambda g: (normalization.FINALIZE.bytes(1, _count(g.shape)),) * 2)


def _by_pattern(g: Given) -> tuple[int, int]:
    rows, cols = g.shape
    if g.type == TYPES["uint8"].code:
        most, least = _by_rows(RowNeed(1, 0), lambda g: (rows, cols))(g)
        return most + align(2 * max(rows, cols), BLOCK), least + align(2 * max(rows, cols), BLOCK)
    each = max(reduction_bytes(1, cols), BLOCK) if g.pattern == ReducePattern.AR else BLOCK
    return rows * each, each


def _product(g: Given) -> tuple[int, int]:
    rows, cols = g.shape
    return align(rows, 8) * cols * 4 + layout.TABLE_BYTES, cols * BLOCK + layout.TABLE_BYTES


def _reductions() -> None:
    words = "shape type pattern is_padded reuse *"
    _both("ReduceSum ReduceMean ReduceMax ReduceMin ReduceAny ReduceAll", words, _by_pattern)
    _both("ReduceProd", words, _product)
    _both("ReduceXorSum", "shape size reuse *", lambda g: (reduction.WIDENED.bytes(1, _count(g.shape)),) * 2)
    _both("Sum", "count size reuse *", lambda g: (max(reduction_bytes(1, g.count), BLOCK),) * 2)
    _both("Mean", "count size stat_size reuse *", lambda g: (_mean_bytes(g.count, g.size < g.stat_size),) * 2)
    _factor("Mean", "size *", lambda g: 8 // g.size, reduction.WIDENED.bytes(1, 0) + REPEAT)
    _both(
        "CumSum",
        "shape size is_last_axis reuse *",
        lambda g: (reduction.cum_sum_bytes(align(g.shape[0], 8), g.shape[1]), reduction.cum_sum_bytes(1, g.shape[1])),
    )


def _mean_bytes(count: int, is_widened: bool) -> int:
    return reduction.WIDENED.bytes(1, count) if is_widened else max(reduction_bytes(1, count), BLOCK)


def _broadcast(g: Given) -> tuple[int, int]:
    rows, cols, unit = _count(g.shape), g.other_shape[-1], BLOCK // g.size
    each = layout.broadcast_bytes(min(unit, rows), cols, g.size)
    return -(-rows // unit) * each, each


def _transpose_fields(g: Given) -> dict[str, int]:
    return {f"param{index}": size for index, size in enumerate(g.shape[:4])} | {"param17": getattr(g, "scene", 7)}


def _layouts() -> None:
    def table(given: Given) -> tuple[int, int]:
        return layout.TABLE_BYTES, layout.TABLE_BYTES

    _both("BroadCast", "platform shape other_shape size reuse *", _broadcast)
    _both("Pad", "shape size *", table)
    _tiling(
        "PadTilingFunc",
        "shape original_shape room size *",
        records.PadTiling,
        lambda g: {"src_height": g.shape[0], "src_width": g.shape[1], "src_ori_width": g.original_shape[1]},
    )
    _both("UnPad", "platform shape size *", table)
    words = "shape room size *"
    _tiling(
        "UnPadTilingFunc", words, records.UnPadTiling, lambda g: {"src_height": g.shape[0], "src_width": g.shape[1]}
    )
    _both("Transpose ConfusionTranspose", "shape size scene *", table)
    names, kind = "GetTransposeTilingInfo GetConfusionTransposeTilingInfo", records.ConfusionTransposeTiling
    _tiling(names, "shape room size scene *", kind, _transpose_fields)
    _tiling("GetConfusionTransposeOnlyTilingInfo", words, kind, _transpose_fields)
    _both("TransData", "platform shape other_shape type formats *", table, "bool")


def _filters_and_quantization() -> None:
    chosen = _by_element(filtering.BYTES_PER_ELEMENT)
    _both("DropOut", "shape size reuse *", chosen)
    _each("DropOut", "shape size reuse", chosen)
    words = "first_shape second_shape size shape mask_size reuse"
    _both("Select SelectWithBytesMask", f"{words} *", chosen)
    _each("Select SelectWithBytesMask", words, chosen)
    _both("AscendQuant", "shape size *", _by_element(quantization.QUANT_BYTES))
    _factor("AscendQuant", "*", lambda g: quantization.QUANT_BYTES // 2)

    def scales(given: Given) -> int:
        return align(given.shape[-1] * 4, BLOCK) + layout.TABLE_BYTES

    _both("AscendDequant", "shape size *", lambda g: _by_element(quantization.DEQUANT_BYTES, scales(g))(g))
    _both("GetAscendDequantTmpBufferFactorSize", "shape *", lambda g: (quantization.DEQUANT_BYTES // 4, scales(g)))
    words, spread = "shape scale_shape is_transpose type output_type", 2 * 18 * BLOCK
    _both("AscendAntiQuant", f"{words} *", _by_element(quantization.ANTIQUANT_BYTES, spread))
    _each("AscendAntiQuant", words, _by_element(quantization.ANTIQUANT_BYTES, spread))
    _factor("AscendAntiQuant", f"{words} *", lambda g: quantization.ANTIQUANT_BYTES, spread)


def _top_k_fields(g: Given) -> dict[str, int]:
    sizes = {"all_data_size": g.inner * g.outer, "inner_data_size": g.inner * sorting.RECORD // g.size}
    padded = {"k_align_four_bytes": align(g.k, 8), "k_align_two_bytes": align(g.k, 16)}
    return sizes | padded | {"tmp_local_size": sorting.top_k_bytes(g.outer, g.inner, g.mode) // g.size}


def _sorts() -> None:
    words = "platform inner outer reuse is_init_index mode is_largest size *"
    _both("TopK", words, lambda g: (sorting.top_k_bytes(g.outer, g.inner, g.mode),) * 2, "bool")
    words = "platform inner outer k size is_init_index mode is_largest *"
    _tiling("TopKTilingFunc", words, records.TopkTiling, _top_k_fields, "bool")
    words = "platform count size"
    HELPERS.append(Helper("GetSortTmpSize", words.split(), (), "uint32_t", lambda g: g.count * sorting.RECORD))
    HELPERS.append(Helper("GetConcatTmpSize", words.split(), (), "uint32_t", lambda g: 0))
    words = "shape type index_type reuse sorting *"
    _both("Sort", words, lambda g: (align(_count(g.shape), sorting.GROUP) * sorting.RECORD,) * 2)


for _define in (_lane_by_lane, _softmaxes, _normalizations, _reductions, _layouts, _filters_and_quantization, _sorts):
    _define()
