"""Matrix products."""

import struct
from typing import Any

from ascsim.errors import InvalidInput, Unsupported
from ascsim.graph import lowering
from ascsim.graph.code import round_up
from ascsim.graph.enums import F16, F32, FLOATS, I8, I32, SIZES, U32, DataType
from ascsim.graph.tensors import NONE, Shape
from ascsim.pypto import arithmetic, primitives, settings, tracing, views
from ascsim.pypto.conversion import converted
from ascsim.pypto.enums import CastMode, ReLuType, TransMode
from ascsim.pypto.handles import Tensor, checked_dtype
from ascsim.pypto.primitives import require_tensor
from ascsim.pypto.scalars import constant

_DROPPED_BITS = 13  # Fixpipe keeps 10 bits of a scale's fraction


def _tiles(dtype: DataType, sizes: Shape) -> list[Shape]:
    """For m, k and n, the L0 size and then the L1 size, once they are known to fit."""
    if not (given := settings.current().cube):
        raise InvalidInput("call pypto.set_cube_tile_shapes before the first matmul")
    size, memories = SIZES[dtype], lowering.current_memories()
    tiles = [
        tuple(round_up(min(part, whole), 32 if size == 1 else 16) for part in parts)
        for parts, whole in zip(given, sizes, strict=True)
    ]
    (m0, m1), (k0, k1a, k1b), (n0, n1) = ((*t, t[-1])[:count] for t, count in zip(tiles, (2, 3, 2), strict=True))
    for memory, what, needed in (
        ("L0A", f"{m0} x {k0} of {dtype}", m0 * k0 * size),
        ("L0B", f"{k0} x {n0} of {dtype}", k0 * n0 * size),
        ("L0C", f"{m0} x {n0} sums of 4 bytes", m0 * n0 * 4),
        ("L1", f"{m1} x {k1a} and {k1b} x {n1} of {dtype}", (m1 * k1a + k1b * n1) * size),
    ):
        if needed > getattr(memories, memory):
            raise InvalidInput(
                f"the cube tile, {what}, takes {needed} bytes of {memory}, which has {getattr(memories, memory)}; "
                "choose a smaller shape with set_cube_tile_shapes"
            )
    return tiles


def _product(a: Tensor, b: Tensor, dtype: DataType, a_trans: bool, b_trans: bool) -> Tensor:
    rank = max(a.dim, b.dim)
    a, b = primitives.widened(a, rank), primitives.widened(b, rank)
    a_way, b_way = -1 if a_trans else 1, -1 if b_trans else 1
    (m, k), (depth, n) = a.sizes[-2:][::a_way], b.sizes[-2:][::b_way]
    if k != depth:
        raise InvalidInput(f"matmul cannot multiply {m} x {k} by {depth} x {n}")
    (rows, a_depth), (b_depth, columns) = a.region.shape[-2:][::a_way], b.region.shape[-2:][::b_way]
    batch, valid = primitives.broadcast([a.sizes[:-2], b.sizes[:-2]], [a.region.shape[:-2], b.region.shape[:-2]])
    m_tile, k_tile, n_tile = _tiles(a.dtype, (m, k, n))
    result = Tensor.new((*batch, m, n), (*valid, rows, columns), dtype)
    if not (depth := min(a_depth, b_depth)):
        return primitives.write_lanes("Copy", result, constant(0, dtype))

    regions, follows = [], [primitives.axes_of(result.shape)]
    for tensor, matrix, axes in (
        (a, (rows, depth)[::a_way], (rank - 2, NONE)[::a_way]),
        (b, (depth, columns)[::b_way], (NONE, rank - 1)[::b_way]),
    ):
        leading = [axis if tensor.sizes[axis] == batch[axis] else NONE for axis in range(rank - 2)]
        regions.append(
            tensor.region._replace(shape=(*(1 if axis == NONE else valid[axis] for axis in leading), *matrix))
        )
        follows.append((*leading, *axes))
    tile = (*[1] * (rank - 2), m_tile[0], n_tile[0])
    attributes = (a_trans, b_trans, k_tile[0], min(k_tile[1:]))
    tracing.current().emit("Matmul", result.region, *regions, follows=tuple(follows), tile=tile, attributes=attributes)
    return result


def _column_scales(words: Tensor, columns: int) -> Tensor:
    """The low half of each 64-bit word is a float, of which Fixpipe keeps as much as of one scale."""
    if SIZES[require_tensor(words).dtype] != 8 or words.sizes[-2:] != (1, columns):
        raise InvalidInput(f"scale_tensor must be a row of {columns} 64-bit words, not {words!r}")
    low = views.view(views.view(views.unsqueeze(words, -1), dtype=U32), [*words.sizes, 1], [0] * (words.dim + 1))
    bits = views.reshape(low, words.sizes)
    for shift in ("ShiftRight", "ShiftLeft"):
        bits = primitives.lanes(shift, U32, bits, constant(_DROPPED_BITS, U32))
    return primitives.reinterpreted(bits, F32)


def _finished(sums: Tensor, dtype: DataType, extras: dict[str, Any]) -> Tensor:
    """The bias, ReLU and scale are applied on the vector cores."""
    if (bias := extras.get("bias_tensor")) is not None:
        sums = arithmetic.add(sums, converted(require_tensor(bias), sums.dtype))
    if extras.get("relu_type") == ReLuType.RELU:
        sums = arithmetic.relu(sums)
    if scale := extras.get("scale"):
        [kept] = struct.unpack("f", struct.pack("I", constant(scale, F32).bits >> _DROPPED_BITS << _DROPPED_BITS))
        sums = arithmetic.mul(converted(sums, F32), kept)
    if (scales := extras.get("scale_tensor")) is not None:
        sums = arithmetic.mul(converted(sums, F32), _column_scales(scales, sums.sizes[-1]))
    return converted(sums, dtype, CastMode.CAST_RINT, saturates=True)


def matmul(
    input: Tensor,
    mat2: Tensor,
    out_dtype: DataType,
    *,
    a_trans: bool = False,
    b_trans: bool = False,
    c_matrix_nz: bool = False,
    extend_params: dict[str, Any] | None = None,
) -> Tensor:
    dtype, extras = require_tensor(input).dtype, {k: v for k, v in (extend_params or {}).items() if v is not None}
    if dtype != require_tensor(mat2).dtype or dtype not in (*FLOATS, I8) or min(input.dim, mat2.dim) < 2:
        raise InvalidInput(f"matmul takes two matrices of one type, float or DT_INT8, not {input!r} and {mat2!r}")
    if extras.get("trans_mode") == TransMode.CAST_NONE:
        del extras["trans_mode"]
    for name in extras.keys() - {"bias_tensor", "relu_type", "scale", "scale_tensor"}:
        raise Unsupported(f"matmul's extend_params[{name!r}] is not simulated")
    if c_matrix_nz:
        raise InvalidInput("PyPTO's matmul cannot give the NZ format, so c_matrix_nz must be False")
    summed = I32 if dtype == I8 else F32
    direct = (I32,) if dtype == I8 else FLOATS
    if checked_dtype(out_dtype) not in (
        *direct,
        *((F16, I8) if extras.get("scale") or "scale_tensor" in extras else ()),
    ):
        raise InvalidInput(f"a product of {dtype} cannot be {out_dtype}")
    result = _product(input, mat2, summed if extras else out_dtype, bool(a_trans), bool(b_trans))
    if not extras:
        return result
    with primitives.own_steps(result.region):
        return _finished(result, out_dtype, extras)
