"""A cube core's copies: into L1, and from there or from GM into L0A and L0B."""

import itertools

import numpy as np
from instructions import copies
from instructions.arguments import Array, Named, Struct
from instructions.case import recipe
from instructions.copies import bursts, placed
from instructions.formats import B8_TO_B32, B16_B32, BITS, CPP, NUMPY, any_bits
from instructions.tensors import SCRATCH

L0 = ("L0A", "L0B")
MATRIX_TYPES = ("s8", "u8", "f16", "bf16", "s32", "u32", "f32")


def fractal(dtype):
    return 4096 // BITS[dtype]


@recipe([*itertools.product(B8_TO_B32, ("count", "params")), ("f16", "enhanced")], [("L1", "GM"), ("GM", "L1")])
def copy_blocks(case, dtype, form, target, source):
    copies.copy_blocks(case, dtype, target, source, form)


@recipe(("s4", *B8_TO_B32), seeds=6)
def nd_to_nz(case, dtype):
    copies.nd_to_nz(case, dtype, "L1")


def steps(case, may_descend):
    """The first source unit, the repeats, the source's stride, whether that counts down, and each repeat's unit."""
    repeats, stride, descends = case.between(1, 4), case.between(0, 2), may_descend and case.chance()
    start = case.between(0, 2) + descends * stride * (repeats - 1)
    return start, repeats, stride, descends, start + np.arange(repeats) * (-stride if descends else stride)


@recipe(
    [
        *itertools.product(B8_TO_B32, ("L1", *L0), ["GM"], [False]),
        *itertools.product(("s4", *B8_TO_B32), L0, ["L1"], [False]),
        *itertools.product(("s16", "u16", "f16", "bf16"), L0, ["L1"], [True]),
    ]
)
def load_2d(case, dtype, target, source, transposes):
    start, repeats, stride, descends, units = steps(case, target == "L1")
    size, gap = fractal(dtype), case.between(0, 2)
    inside = np.arange(size).reshape(16, -1).T.ravel() if transposes else np.arange(size)
    to, read = bursts(repeats, size, gap * size), units[:, None] * size + inside
    dst, src = placed(case, dtype, to.max() + 1, target), placed(case, dtype, read.max() + 1, source)
    name = "LoadData2dParams" if transposes else "LoadData2DParams"
    case.call("LoadData", dst, src, Struct(name, start, repeats, stride, 0, gap, transposes, int(descends)))
    dst.move(to, src, read)


@recipe([*itertools.product(MATRIX_TYPES, L0), ("s4", "L0B")], seeds=4, holes=False)
def load_transposed(case, dtype, target):
    """Fractals that follow each other make up a square, which is transposed and cut up again."""
    size, per_block = fractal(dtype), 256 // BITS[dtype]
    side = max(16, per_block)
    parts, square = side * side // size, np.arange(side * side)
    if BITS[dtype] == 32:
        square = square.reshape(2, 16, 8).transpose(1, 0, 2).reshape(16, 16).T.reshape(16, 2, 8).transpose(1, 0, 2)
    else:
        square = square.reshape(side, side).T
    start, repeats, stride, _, units = steps(case, False)
    is_told_to_descend = case.chance(0.2)  # which the chip ignores
    gap, part_gap = case.pick((parts - 1 + case.between(0, 1), 0), (0, repeats - 1 + case.between(0, 1)))
    repeat, part, inside = np.ogrid[:repeats, :parts, :size]
    to, read = (repeat * (gap + 1) + part * (part_gap + 1)) * size + inside, square.reshape(parts, size)
    read = read + units[:, None, None] * side * side
    dst, src = placed(case, dtype, to.max() + 1, target), placed(case, dtype, read.max() + 1, "L1")
    params = Struct("LoadData2dTransposeParams", start, repeats, stride, gap, part_gap, *[1] * is_told_to_descend)
    case.call("LoadDataWithTranspose", dst, src, params, warns=is_told_to_descend)
    dst.move(to, src, read)


PADDING, OUTSIDE = -1, -2


class Convolution:
    """A feature map in C1HWC0, and its windows as a matrix of element indices: a row for each window."""

    def __init__(self, case, dtype, channels):
        self.per_block = per_block = 256 // BITS[dtype]
        self.height, self.width, self.channels = case.between(5, 9), case.between(5, 9), channels
        self.pads = left, right, top, bottom = [case.between(0, 2) for _ in range(4)]
        self.window = [case.between(1, limit) for limit in (2, 2, 3, 3, 2, 2)]
        stride_w, stride_h, filter_w, filter_h, dilation_w, dilation_h = self.window
        columns = []
        for first in range(0, channels, per_block):
            depth = min(per_block, channels - first)
            pixels = np.arange(self.height * self.width * depth).reshape(self.height, self.width, depth)
            pixels = np.pad(
                pixels + first * self.height * self.width,
                ((top, bottom), (left, right), (0, 0)),
                constant_values=PADDING,
            )
            reach = ((filter_h - 1) * dilation_h + 1, (filter_w - 1) * dilation_w + 1)
            windows = np.lib.stride_tricks.sliding_window_view(pixels, reach, (0, 1))
            windows = windows[::stride_h, ::stride_w, :, ::dilation_h, ::dilation_w].transpose(0, 1, 3, 4, 2)
            columns.append(windows.reshape(-1, filter_h * filter_w * depth))
        self.matrix = np.concatenate(columns, axis=1)
        self.size = self.height * self.width * channels

    def choose_extent(self, case):
        """kExtension, mExtension, kStartPt and mStartPt. Only the last fractal of the matrix may be ragged."""
        (rows, columns), per_block = self.matrix.shape, self.per_block
        m_start, k_start = (
            case.between(0, rows - 1) * case.chance(),
            per_block * case.between(0, (columns - 1) // per_block),
        )
        m, k = min(16 * case.between(1, 3), rows - m_start), min(per_block * case.between(1, 5), columns - k_start)
        return k, m, k_start, m_start

    def params(self, dtype, extent, transposes, pad_value):
        shape = (Array("uint8_t", self.pads), self.height, self.width, self.channels)
        return Struct(f"LoadData3DParamsV2<{CPP[dtype]}>", *shape, *extent, *self.window, transposes, False, pad_value)

    def part(self, k, m, k_start, m_start):
        return self.matrix[m_start : m_start + m, k_start : k_start + k]


def expect_windows(case, src, target, part, transposes, pad_value):
    """L0A takes the part or its transpose in ZZ. L0B takes it in ZN, with the windows along k."""
    per_block = 256 // src.bits

    def padded(matrix, rows, columns):
        return np.pad(matrix, ((0, -len(matrix) % rows), (0, -matrix.shape[1] % columns)), constant_values=OUTSIDE)

    part = padded(part, 16, 16).T if transposes or target == "L0B" else padded(part, 16, per_block)
    tiles = part.reshape(-1, 16, part.shape[1] // per_block, per_block)
    read = tiles.transpose((0, 2, 1, 3) if target == "L0A" else (2, 0, 1, 3)).ravel()
    dst = placed(case, src.dtype, len(read), target)
    dst.move(np.flatnonzero(read >= 0), src, read[read >= 0])
    dst.fill(np.flatnonzero(read == PADDING), pad_value)
    dst.mark(np.flatnonzero(read == OUTSIDE), SCRATCH)
    return dst


_WIDE = MATRIX_TYPES[2:]
WINDOW_ROUTES = [
    *itertools.product(("s4", *MATRIX_TYPES), ["L0A"], [False]),
    *itertools.product(_WIDE, ["L0A"], [True]),
    *itertools.product(_WIDE, ["L0B"], [False]),
]


def pad_value_for(case, dtype):
    return 0 if dtype == "s4" else case.scalar(dtype)


@recipe(WINDOW_ROUTES, ("whole blocks", "few channels", "a few more"), seeds=3)
def load_3d(case, dtype, target, transposes, channels):
    per_block = 256 // BITS[dtype]
    few = case.pick(*(count for count in (4, 8, 16, 32) if 2 * count <= per_block and count * BITS[dtype] >= 32))
    channels = {"whole blocks": per_block * case.between(1, 2), "few channels": few, "a few more": per_block + few}[
        channels
    ]
    image, pad_value = Convolution(case, dtype, channels), pad_value_for(case, dtype)
    src, extent = case.tensor(dtype, image.size, any_bits, "L1"), image.choose_extent(case)
    dst = expect_windows(case, src, target, image.part(*extent), transposes, pad_value)
    case.call("LoadData", dst, src, image.params(dtype, extent, transposes, pad_value))


@recipe([("s8", "L0A", False), ("f16", "L0A", True), ("f32", "L0B", False)], ("V2", "V2 right", "V2Pro"), seeds=3)
def load_3d_with_registers(case, dtype, target, transposes, way):
    image, pad_value = Convolution(case, dtype, 256 // BITS[dtype]), case.scalar(dtype)
    src, extent = case.tensor(dtype, image.size, any_bits, "L1"), image.choose_extent(case)
    dst = expect_windows(case, src, target, image.part(*extent), transposes, pad_value)
    side = Named(f"FmatrixMode::FMATRIX_{'RIGHT' if 'right' in way else 'LEFT'}")
    case.call("SetFmatrix", image.height, image.width, Array("uint8_t", image.pads), side)
    case.call("SetLoadDataPaddingValue", pad_value)
    if way == "V2Pro":
        fields = {
            "extConfig": sum(value << 16 * i for i, value in enumerate(extent)),
            "filterConfig": sum(value << 8 * i for i, value in enumerate(image.window)),
        }
        params = Struct("LoadData3DParamsV2Pro", channelSize=image.channels, enTranspose=transposes, **fields)
        case.call("LoadData", dst, src, params)
        return
    image.height, image.width, image.pads = 1, 1, [0] * 4
    params = image.params(dtype, extent, transposes, NUMPY[dtype](3))
    params.fields["fMatrixCtrl"] = "right" in way
    case.call(f"LoadData<{CPP[dtype]}, KEEP_REGISTERS>", dst, src, params)


def plain_matrix(case, dtype, rows, blocks):
    """With a 1 x 1 filter, the feature map is a matrix in NZ."""
    image = Convolution(case, dtype, blocks * 256 // BITS[dtype])
    image.height, image.width, image.pads, image.window = 1, rows, [0] * 4, [1] * 6
    image.size = rows * image.channels
    image.matrix = np.arange(image.size).reshape(blocks, rows, -1).transpose(1, 0, 2).reshape(rows, -1)
    return image, case.tensor(dtype, image.size, any_bits, "L1")


@recipe(
    [(d, *route) for d in ("f16", "f32") for route in (("L0A", False), ("L0A", True), ("L0B", False))], "MK", seeds=3
)
def load_3d_repeatedly(case, dtype, target, transposes, direction):
    """The repeats' parts are joined into one matrix."""
    image, src = plain_matrix(case, dtype, 112, 10)
    repeats, stride, per_block = case.between(2, 3), case.between(2, 3), image.per_block
    k, m = (2 * per_block, 16) if direction == "M" else (per_block * case.between(1, 2), 32)
    starts = [(0, i * stride * 16) if direction == "M" else (i * stride * per_block, 0) for i in range(repeats)]
    part = np.concatenate([image.part(k, m, *start) for start in starts], axis="MK".index(direction))
    dst = expect_windows(case, src, target, part, transposes, 0)
    case.call("SetLoadDataRepeat", Struct("LoadDataRepeatParam", stride, repeats, "MK".index(direction)))
    case.call("LoadData", dst, src, image.params(dtype, (k, m, 0, 0), transposes, NUMPY[dtype](0)))


@recipe(seeds=3)
def load_3d_past_the_boundary(case):
    """Reading goes on from the start of L1."""
    image, ring = plain_matrix(case, "f16", 32, 4)
    start = 16 * case.between(1, 100)
    dst = expect_windows(case, ring, "L0A", (image.matrix + start) % image.size, False, 0)
    case.call("SetLoadDataBoundary", 2 * image.size)
    case.call("LoadData", dst, ring[start], image.params("f16", (64, 32, 0, 0), False, np.float16(0)))


@recipe([*itertools.product(["Fill"], B16_B32), ("InitConstValue", "f16")], ("L1", *L0))
def fill(case, name, dtype, memory):
    unit = 256 // BITS[dtype] if memory == "L1" else fractal(dtype)
    repeats, blocks, gap, value = case.between(1, 3), case.between(1, 3), case.between(0, 2), case.scalar(dtype)
    to = bursts(repeats, blocks * unit, gap * unit)
    dst = placed(case, dtype, to.max() + 1, memory)
    case.call(name, dst, Struct(f"InitConstValueParams<{CPP[dtype]}>", repeats, blocks, gap, value))
    dst.fill(to, value)
