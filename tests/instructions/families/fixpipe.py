"""The way out of L0C: layouts, conversions, quantisation and atomics."""

import itertools

import numpy as np
from instructions import formats
from instructions.arguments import Named, Struct
from instructions.case import recipe
from instructions.copies import placed
from instructions.families.conversion import hard_to_round, quantized
from instructions.families.movement import ATOMICS
from instructions.formats import BITS, CPP, any_bits, stored, to_integer
from instructions.matrices import bias_table, left, mmad_params, result, right

ROWS, COLUMNS = 32, 256
MODES = [
    ("NoQuant", "f32", "f32"),
    ("NoQuant", "s32", "s32"),
    ("F322F16", "f32", "f16"),
    ("F322BF16", "f32", "bf16"),
    *((mode, "s32", "f16") for mode in ("DEQF16", "VDEQF16")),
    *itertools.product(("QF322B8_PRE", "VQF322B8_PRE"), ["f32"], ("s8", "u8")),
    *itertools.product(("REQ8", "VREQ8"), ["s32"], ("s8", "u8")),
    *((mode, "f32", "f16") for mode in ("QF322F16_PRE", "VQF322F16_PRE")),
    *((mode, "s32", "s16") for mode in ("SHIFTS322S16", "VSHIFTS322S16")),
]


def filled_l0c(case, dtype, target):
    """Only Mmad writes L0C: here a column times a row, plus a bias. Returns it with its contents, as they lie."""
    rng = case.rng
    if dtype == "f32":
        source, bias = "f32", np.zeros(COLUMNS)
        column = np.where(
            rng.random(ROWS) < 0.3, formats.sample(rng, "f32", ROWS), hard_to_round("f32", target)(rng, "f32", ROWS)
        )
        row = np.ldexp(rng.choice([-1.0, 1], COLUMNS), rng.integers(-3, 4, COLUMNS))
    else:
        source, bias = "s8", formats.sample(rng, "s32", COLUMNS) >> 1
        column, row = any_bits(rng, "s8", ROWS), any_bits(rng, "s8", COLUMNS) >> case.pick(0, 5)
    a, b, bias = left(case, source, column[:, None]), right(case, source, row[None]), bias_table(case, dtype, bias)
    c = result(case, source, ROWS, COLUMNS)
    case.call("Mmad", c, a.tensor, b.tensor, bias.tensor, mmad_params(ROWS, COLUMNS, 1, cmatrixInitVal=False))
    parts = stored(a.values * b.values + bias.values, dtype), a.unknown | b.unknown | bias.unknown
    return c, *(part.reshape(ROWS, -1, 16).transpose(1, 0, 2).ravel() for part in parts)


class Quantization:
    """A 64-bit word for each column: a scale, a right shift of 1 to 16 bits with its switch, an offset and a sign."""

    def __init__(self, case, mode, target, columns):
        self.mode, self.target, rng = mode, target, case.rng
        count = columns if mode.startswith("V") else 1
        self.scales = rng.choice([1, 0.5, *abs(rng.normal(0, 0.05, 3)), 2.0**-20], count).astype(np.float32)
        self.shifts = rng.integers(1, 17, count) * (rng.random(count) < 0.3) * ("F322" not in mode)
        self.offsets = (rng.integers(-256, 256, count) >> case.pick(0, 4)) * (BITS[target] == 8)
        shifting = np.where(self.shifts, self.shifts - 1 | 16, rng.integers(0, 16, count))
        self.signs = rng.integers(0, 2, count)
        self.words = self.scales.view(np.uint32) | shifting << 32 | (self.offsets & 511) << 37 | self.signs << 46

    def apply(self, values, relu, saturate):
        if relu:
            values = np.where(values < 0, 0, values)
        if self.mode in ("NoQuant", "F322F16", "F322BF16"):
            return stored(values, self.target, saturate)
        if self.target == "s16":
            return to_integer(values >> (self.words >> 32 & 15) + 1, "s16", True)
        if values.dtype.kind == "i":
            values = np.where(self.shifts, to_integer(values >> self.shifts, "s16", True), values)
        if BITS[self.target] == 8:
            return np.where(self.signs, *(quantized(values, self.scales, self.offsets, kind) for kind in ("s8", "u8")))
        scales = (self.scales.view(np.uint32) & 0xFFFFE000).view(np.float32)
        products = stored(stored(values.astype(float), "f32") * scales, "f32")
        return stored(products, "f16", saturate)


class Layout:
    """Sizes and strides, and for each [matrix, row, column] where it is read and where it is written."""

    def __init__(self, case, kind, target):
        self.is_nd, self.splits = kind == "ND", kind == "split"
        self.m, self.count = case.between(1, 33), case.between(1, 2) if self.is_nd else 1
        self.n = (
            case.between(1, 64) if self.is_nd else 8 * case.between(1, 8) if self.splits else 16 * case.between(1, 4)
        )
        self.src_stride, self.src_matrix_stride = 16 * case.between(-(-self.m // 16), 3), case.between(1, 16)
        matrix, row, column = np.indices((self.count, self.m, self.n))
        self.read = matrix * self.src_matrix_stride * 256 + (column // 16 * self.src_stride + row) * 16 + column % 16
        if self.is_nd:
            self.dst_stride = self.n + case.between(0, 9)
            self.dst_matrix_stride = self.m * self.dst_stride + case.between(0, 9)
            self.written = matrix * self.dst_matrix_stride + row * self.dst_stride + column
            return
        # Bytes merge two strips into one, but for an odd one at the end.
        width = 8 if self.splits else 32 if BITS[target] == 8 else 16
        self.dst_stride, self.dst_matrix_stride = self.m * width * BITS[target] // 256 + case.between(0, 3), 0
        strip_start = column // width * self.dst_stride * 256 // BITS[target]
        self.written = strip_start + row * np.minimum(width, self.n - column // width * width) + column % width


def call_fixpipe(case, dst, c, layout, quantization, relu):
    mode, words = Named(f"QuantMode_t::{quantization.mode}"), quantization.words
    table = (
        [case.tensor("u64", -(-len(words) // 16) * 16, words, "L1", holes=False)] if quantization.mode[0] == "V" else []
    )
    sizes = (layout.n, layout.m, layout.src_stride, layout.dst_stride, relu, mode, int(words[0]))
    matrices = (layout.count, layout.src_matrix_stride, layout.dst_matrix_stride)
    name = "Fixpipe" if layout.is_nd else f"Fixpipe<{CPP[dst.dtype]}, {CPP[c.dtype]}, CFG_NZ>"
    case.call(name, dst, c, *table, Struct("FixpipeParamsV220", *sizes, *matrices, 0, layout.splits))


def call_data_copy(case, dst, c, layout, quantization, relu):
    """The same through registers."""
    words = quantization.words
    if quantization.mode[0] == "V":
        staged = case.tensor("u64", -(-len(words) // 16) * 16, words, "L1", holes=False)
        case.tensor("u64", 16, [0], "FB")
        table = case.tensor("u64", len(staged), [0], "FB")
        case.call("DataCopy", table, staged, Struct("DataCopyParams", 1, len(staged) // 16, 0, 0))
        case.call("SetFixPipeConfig", *[table] * case.between(1, 2))
    else:
        case.call("SetFixpipePreQuantFlag", int(words[0]))
    if layout.is_nd:
        case.call("SetFixpipeNz2ndFlag", layout.count, layout.src_matrix_stride, layout.dst_matrix_stride)
    sizes = (layout.n, layout.m, layout.dst_stride, layout.src_stride, Named(f"QuantMode_t::{quantization.mode}"))
    case.call("DataCopy", dst, c, Struct("DataCopyCO12DstParams", *sizes, int(relu), layout.splits, layout.is_nd))


CALLS = {"Fixpipe": call_fixpipe, "DataCopy": call_data_copy}
ROUTES = [
    *((*mode, "GM", kind) for mode in MODES for kind in ("ND", "NZ")),
    *((*mode, "L1", "NZ") for mode in MODES[2:]),
    (*MODES[0], "GM", "split"),
]


@recipe(CALLS, ROUTES, seeds=3)
def move_out(case, way, mode, source, target, memory, kind):
    c, values, unknown = filled_l0c(case, source, target)
    saturate, relu, layout = case.saturation(), case.chance(), Layout(case, kind, target)
    quantization = Quantization(case, mode, target, layout.n)
    dst = case.tensor(target, layout.written.max() + 20, memory=memory)
    CALLS[way](case, dst, c, layout, quantization, relu)
    dst.put(layout.written, quantization.apply(values[layout.read], relu, saturate), unknown[layout.read], 0)


@recipe([MODES[4], MODES[5]], holes=False)
def fixpipe_sets_the_registers_of_data_copy(case, mode, source, target):
    c, values, _ = filled_l0c(case, source, target)
    layout = Layout(case, "ND", target)
    quantization = Quantization(case, mode, target, layout.n)
    first, second = (case.tensor(target, layout.written.max() + 1, memory="GM") for _ in range(2))
    call_fixpipe(case, first, c, layout, quantization, False)
    sizes = (layout.n, layout.m, layout.dst_stride, layout.src_stride, Named(f"QuantMode_t::{mode}"))
    case.call("DataCopy", second, c, Struct("DataCopyCO12DstParams", *sizes, 0, False, True))
    for dst in (first, second):
        dst.put(layout.written, quantization.apply(values[layout.read], False, False), tolerance=0)


@recipe([("GM", "ND"), ("GM", "NZ"), ("L1", "NZ")], [MODES[2], *MODES[4:6]])
def old_parameters(case, memory, kind, mode, source, target):
    """FixpipeParams counts strips of 16 columns, and their length in blocks."""
    c, values, unknown = filled_l0c(case, source, target)
    strips = case.between(1, 4)
    quantization = Quantization(case, mode, target, 16 * strips)
    table = [case.tensor("u64", 16 * strips, quantization.words, "L1", holes=False)] if mode[0] == "V" else []
    row, column = np.indices((ROWS, 16 * strips))
    read = (column // 16 * ROWS + row) * 16 + column % 16
    written, dst = row * 16 * strips + column if kind == "ND" else read, case.tensor(target, read.size, memory=memory)
    fields = {
        "quantParams": Struct("QuantParams", Named(f"QuantMode_t::{mode}"), int(quantization.words[0])),
        "nz2ndParams": Struct("Nz2NdParams", kind == "ND", 1, 0, 0, 16 * strips),
    }
    sizes = (strips, ROWS * 16 * 4 // 32, 0, 16 * strips * (kind == "ND"))
    case.call("Fixpipe", dst, c, *table, Struct(f"FixpipeParams<{CPP[source]}>", *sizes, **fields))
    dst.put(written, quantization.apply(values[read], False, False), unknown[read], 0)


@recipe(ATOMICS, MODES[:4], holes=False)
def atomic_move_out(case, operation, mode, source, target):
    c, values, _ = filled_l0c(case, source, target)
    layout = Layout(case, "ND", target)
    dst, quantization = (
        placed(case, target, layout.written.max() + 1, "GM", formats.small),
        Quantization(case, mode, target, 1),
    )
    case.call(f"SetAtomic{operation}<{CPP[target]}>")
    call_fixpipe(case, dst, c, layout, quantization, False)
    results = ATOMICS[operation](dst.get(layout.written), quantization.apply(values[layout.read], False, False))
    dst.put(layout.written, stored(results, target), tolerance=0)
