"""The host's tiling classes. Their state is a block of int32, which for a C++ program lies in its own object."""

import ctypes
import dataclasses
import sys
from typing import Any

from ascsim.bridge.structs import shared
from ascsim.device import session
from ascsim.elements import TYPES
from ascsim.errors import InvalidInput, Unsupported
from ascsim.kernel import scalars
from ascsim.kernel.structs import Struct
from ascsim.library import calls
from ascsim.library.matmul import acceptance, search
from ascsim.library.matmul.search import Axis, Impossible, Problem, Side
from ascsim.library.matmul.vocabulary import HOST_ENUMS, TILING_FIELDS, Tiling, ceil_div, enums, go_together, type_rules
from ascsim.platform import Platform
from ascsim.platform.ascendc import PlatformAscendC

ENUMS = enums(HOST_ENUMS)
TPosition, CubeFormat, DataType = ENUMS["TPosition"], ENUMS["CubeFormat"], ENUMS["DataType"]
MatrixTraverse, ScheduleType = ENUMS["MatrixTraverse"], ENUMS["ScheduleType"]
OK, FAILED = 0, -1
MEMORIES = ("L1", "L0_C", "UB", "BT", "L0_A", "L0_B")

_IN_UB = (TPosition.VECIN, TPosition.VECOUT, TPosition.VECCALC)
_LENGTHS = {
    **dict.fromkeys(("a", "b", "c", "bias", "org"), 4),
    **dict.fromkeys(("shape", "single", "base", "align", "counts"), 3),
    **dict.fromkeys(("memories", "single_range", "chosen"), 6),
    "layouts": 15,
}
_FLAGS = "cores batch has_bias traverse schedule has_scales splits_k is_sparse is_norm is_plain_batch is_mx".split()


@shared(f"int32_t {', '.join([*(f'{name}[{length}]' for name, length in _LENGTHS.items()), *_FLAGS])}")
class State(ctypes.Structure):
    """All zeros is a new object. `chosen` and `counts` are the last tiling's shapes and split."""


@dataclasses.dataclass
class MatmulConfigParams:
    mm_config_type: int = 1
    enable_l1_cache_ub: bool = False
    schedule_type: Any = ScheduleType.INNER_PRODUCT
    traverse: Any = MatrixTraverse.NOSET
    en_vec_nd2nz: bool = False


def _refuse(reason: object) -> int:
    print(f"ascsim: MatmulApi Tiling failed: {reason}", file=sys.stderr, flush=True)
    return FAILED


def _store(field: Any, *values: Any) -> int:
    try:
        given = [int(value) for value in values]
    except (TypeError, ValueError):
        raise InvalidInput(f"a Matmul tiling takes whole numbers and enumerators, not {values!r}") from None
    if not all(-(1 << 31) <= value < 1 << 31 for value in given):
        return _refuse(f"one of {', '.join(map(str, given))} does not fit in 32 bits")
    field[: len(given)] = given
    return OK


def _dtypes() -> dict[int, scalars.DataType]:
    codes = {DataType(TYPES[dtype.name].matmul_code): dtype for dtype in (*type_rules(), scalars.int32)}
    return codes | {DataType.DT_BFLOAT16: scalars.bfloat16}


def _dtype(matrix: str, value: int) -> scalars.DataType:
    if value not in _dtypes():
        name = next((member.name for member in DataType if member == value), value)
        raise Impossible(f"{matrix} has type {name}, which Matmul does not take on this chip")
    return _dtypes()[value]


class MatmulApiTilingBase:
    def __init__(self, platform: Any = None, state: State | None = None) -> None:
        """`platform` answers `core_mem_size`. With `state`, this continues an object that exists."""
        self._state: Any = state or State()
        if state is None:
            chip = platform or PlatformAscendC(Platform(session.current_soc()))
            self.set_memories(*map(chip.core_mem_size, MEMORIES))

    def set_memories(self, *sizes: int) -> int:
        """In the order of MEMORIES."""
        return _store(self._state.memories, *sizes)

    def set_a_type(self, pos: Any, type: Any, data_type: Any, is_trans: bool = False) -> int:
        return _store(self._state.a, pos, type, data_type, is_trans)

    def set_b_type(self, pos: Any, type: Any, data_type: Any, is_trans: bool = False) -> int:
        return _store(self._state.b, pos, type, data_type, is_trans)

    def set_c_type(self, pos: Any, type: Any, data_type: Any) -> int:
        return _store(self._state.c, pos, type, data_type)

    def set_bias_type(self, pos: Any, type: Any, data_type: Any) -> int:
        return _store(self._state.bias, pos, type, data_type, True)

    def set_shape(self, m: int, n: int, k: int) -> int:
        return _store(self._state.shape, m, n, k)

    def set_org_shape(
        self, org_m_in: int, org_n_in: int, org_k_in: int = 0, org_kb_in: int | None = None, *, org_ka_in: int = 0
    ) -> int:
        k_a = org_k_in or org_ka_in
        sizes = (org_m_in, org_n_in, k_a, k_a if org_kb_in is None else org_kb_in)
        if min(sizes) <= 0:
            return _refuse(f"SetOrgShape needs sizes above 0, and got {', '.join(map(str, sizes))}")
        return _store(self._state.org, *sizes)

    def _set_layout(self, matrix: int, *sizes: int) -> int:
        if min(sizes) <= 0:
            return _refuse(f"a layout needs sizes above 0, and got {', '.join(map(str, sizes))}")
        layouts = self._state.layouts
        return _store(layouts, *layouts[: 5 * matrix], *sizes)

    def set_a_layout(self, b: int, s: int, n: int, g: int, d: int) -> int:
        return self._set_layout(0, b, s, n, g, d)

    def set_b_layout(self, b: int, s: int, n: int, g: int, d: int) -> int:
        return self._set_layout(1, b, s, n, g, d)

    def set_c_layout(self, b: int, s: int, n: int, g: int, d: int) -> int:
        return self._set_layout(2, b, s, n, g, d)

    def set_batch_info_for_normal(self, batch_a: int, batch_b: int, m: int, n: int, k: int) -> int:
        batch, self._state.is_plain_batch = max(batch_a, batch_b), True
        return (
            self.set_a_layout(batch_a, m, 1, 1, k)
            or self.set_b_layout(batch_b, n, 1, 1, k)
            or self.set_c_layout(batch, m, 1, 1, n)
            or self.set_batch_num(batch)
        )

    def set_batch_num(self, batch: int) -> int:
        if batch <= 0:
            return _refuse(f"SetBatchNum needs at least 1, and got {batch}")
        self._state.batch = batch
        return OK

    def enable_bias(self, is_bias_in: bool = False) -> int:
        self._state.has_bias = bool(is_bias_in)
        return OK

    def set_fix_split(self, base_m_in: int = -1, base_n_in: int = -1, base_k_in: int = -1) -> int:
        if 0 in (base_m_in, base_n_in, base_k_in):
            return _refuse("SetFixSplit got 0; -1 leaves a size to the search")
        state = self._state
        units = (16, 16, 256 // _dtypes().get(state.a[2], scalars.float32).bitwidth)
        # The sizes before a bad one are kept, and GetTiling goes on without the rest.
        for axis, (size, unit) in enumerate(zip((base_m_in, base_n_in, base_k_in), units, strict=True)):
            if size != -1 and size % unit:
                return _refuse(f"SetFixSplit ignores base{'MNK'[axis]} {size}, which is not a multiple of {unit}")
            if size != -1 and _store(state.base, *state.base[:axis], size):
                return FAILED
        return OK

    def set_buffer_space(self, l1_size: int = -1, l0_c_size: int = -1, ub_size: int = -1, bt_size: int = -1) -> int:
        sizes = (l1_size, l0_c_size, ub_size, bt_size)
        if min(sizes) < -1:
            return _refuse(f"SetBufferSpace got a size of {min(sizes)}; -1 stands for the whole memory")
        for name, size, room in zip(MEMORIES, sizes, self._state.memories, strict=False):
            if size > room:
                return _refuse(f"SetBufferSpace changes nothing, since {size} bytes of {name} are more than {room}")
        rooms = zip(sizes, self._state.memories, strict=False)
        return _store(self._state.memories, *(room if size == -1 else size // 32 * 32 for size, room in rooms))

    def set_traverse(self, traverse: Any) -> int:
        self._state.traverse = traverse
        return OK

    def set_dequant_type(self, dequant_type: Any) -> int:
        self._state.has_scales = dequant_type == ENUMS["DequantType"].TENSOR
        return OK

    def set_mad_type(self, mad_type: Any) -> int:
        self._state.is_mx = mad_type == ENUMS["MatrixMadType"].MXMODE
        if self._state.is_mx and not calls.on_registers():
            raise Unsupported("MatrixMadType::MXMODE is for dav-3510, and is not simulated on this chip")
        return OK

    def set_scale_type(self, *given: Any) -> int:
        """The room for scales is the same wherever they lie."""
        return self.set_mad_type(ENUMS["MatrixMadType"].MXMODE)

    def set_matmul_config_params(self, *arguments: Any, **keywords: Any) -> None:
        given = keywords.get("config_params", arguments[0] if arguments else None)
        params = given if isinstance(given, MatmulConfigParams) else MatmulConfigParams(*arguments, **keywords)
        self._state.schedule = params.schedule_type
        self._state.traverse, self._state.is_norm = params.traverse, params.mm_config_type == 0

    def set_sparse(self, is_sparce_in: bool = False) -> int:
        """A sparse B and its indices fit where the dense one would, so the tiling is the same."""
        self._state.is_sparse = bool(is_sparce_in)
        return OK

    def set_split_range(self, *sizes: int, **named: int) -> int:
        """The manual says that the vendor's search ignores this and the next."""
        return OK

    def set_double_buffer(self, *switches: bool, **named: bool) -> int:
        return OK

    def _base(self, axis: int) -> int:
        return int(self._state.chosen[3 + axis] or self._state.base[axis] or -1)

    def get_base_m(self) -> int:
        return self._base(0)

    def get_base_n(self) -> int:
        return self._base(1)

    def get_base_k(self) -> int:
        return self._base(2)

    def _problem(self) -> Problem:
        state = self._state
        dtype, result = _dtype("A", state.a[2]), _dtype("C", state.c[2])
        if not go_together(dtype, _dtype("B", state.b[2])):
            raise Impossible(f"A is {dtype} and B is {_dtype('B', state.b[2])}; they need one type that the cube takes")
        a = Side(bool(state.a[3]) == (state.a[1] == CubeFormat.COLUMN_MAJOR), state.a[0] == TPosition.TSCM)
        b = Side(bool(state.b[3]) != (state.b[1] == CubeFormat.COLUMN_MAJOR), state.b[0] == TPosition.TSCM)
        c0 = 256 // dtype.bitwidth
        square = max(c0, 16)
        units = (
            16 if a.k_is_inner else square,
            max(16 if b.k_is_inner else square, 32 if result.bitwidth == 8 else 16),
            64 if state.is_mx else 2 * c0 if state.is_sparse else c0 if a.k_is_inner and b.k_is_inner else square,
        )
        # A matrix that the kernel holds on the chip is whole on every core.
        splits = (state.a[0] == TPosition.GM, state.b[0] == TPosition.GM, bool(state.splits_k))
        sizes = [size if size > 0 else whole for size, whole in zip(state.shape, state.org, strict=False)]
        # Once one side of a core's shape is given, the others are not split.
        has_single, axes = max(state.single) > 0, []
        for index, name in enumerate("MNK"):
            given = (state.single, state.base, state.align, state.single_range[3:], state.single_range)
            single, base, align, least, most = (max(values[index], 0) for values in given)
            single = single or sizes[index] * has_single
            if name == "N" and state.is_mx and not b.k_is_inner and not most:
                # The vendor keeps B's rows whole up to 256 bytes, and kernels with scales count on that.
                least = least or 2048 // dtype.bitwidth
            reach = 32 if name == "N" and dtype.bitwidth <= 8 else 16
            axes.append(Axis(name, sizes[index], single, base, units[index], align, least, most, splits[index], reach))
        l1, l0c, ub, table = state.memories[:4]
        bias_bytes = _dtype("the bias", state.bias[2]).sizeof() if state.has_bias else 0
        return Problem(
            *(axes[0], axes[1], axes[2], a, b),
            bits=dtype.bitwidth,
            cores=1 if state.batch else max(state.cores, 1),
            # A kernel may set a vector of scales without saying so here.
            column_bytes=bias_bytes + 8 * (state.has_scales or result.bitwidth < type_rules()[dtype].sums.bitwidth),
            has_bias=bool(state.has_bias),
            ub_result_bytes=result.sizeof() if state.c[0] in _IN_UB else 0,
            n_first=state.traverse == MatrixTraverse.FIRSTN,
            three_by_three=state.schedule == ScheduleType.N_BUFFER_33,
            has_shape=max(state.shape[:2]) > 0,
            needs_whole_k=state.schedule == ScheduleType.OUTER_PRODUCT and bool(state.batch or not state.is_norm),
            held_batches=0 if state.is_plain_batch else state.batch,
            l1=l1 - state.is_mx * ceil_div(l1, 4 * dtype.bitwidth),
            l0a=state.memories[4],
            l0b=state.memories[5],
            l0c=l0c,
            ub=ub,
            bias_table=table,
        )

    def compute(self) -> Any:
        """The Tiling, or None after saying why there is none."""
        state = self._state
        try:
            problem = self._problem()
            acceptance.check(problem)
            tiling = search.search(problem)
        except Impossible as reason:
            _refuse(reason)
            return None
        sizes = [axis.size for axis in problem[:3]]
        state.chosen[:] = dataclasses.astuple(tiling)[5:11]
        state.counts[:] = list(map(ceil_div, sizes, state.chosen))
        whole = state.org if state.org[0] else (*sizes, sizes[2])
        return dataclasses.replace(
            tiling,
            **dict(zip(("m", "n", "k_a", "k_b"), whole, strict=True)),
            **dict(zip((name for name in TILING_FIELDS if "layout" in name), state.layouts, strict=True)),
            **dict.fromkeys(("batch_m", "batch_n", "single_batch_m", "single_batch_n"), 1),
            is_bias=state.has_bias,
            batch_num=state.batch,
        )

    def get_tiling(self, tiling: Any) -> int:
        if not isinstance(tiling, Struct) or not hasattr(tiling, "used_core_num"):
            raise InvalidInput(f"get_tiling fills in an asc.adv.TCubeTiling, not a {type(tiling).__name__}")
        found = self.compute()
        for name in TILING_FIELDS if found else ():
            setattr(tiling, name, getattr(found, name))
        return OK if found else FAILED


class MatmulApiTiling(MatmulApiTilingBase):
    """For one core."""


class MultiCoreMatmulTiling(MatmulApiTilingBase):
    def set_dim(self, dim: int) -> int:
        if dim <= 0:
            return _refuse(f"SetDim needs at least 1 core, and got {dim}")
        self._state.cores = min(dim, 1 << 30)
        return OK

    def set_single_shape(self, single_m_in: int = -1, single_n_in: int = -1, single_k_in: int = -1) -> int:
        sizes = zip((single_m_in, single_n_in, single_k_in), self._state.single, strict=True)
        return _store(self._state.single, *(new if new > 0 else old for new, old in sizes))

    def set_single_range(
        self, max_m: int = -1, max_n: int = -1, max_k: int = -1, min_m: int = -1, min_n: int = -1, min_k: int = -1
    ) -> int:
        return _store(self._state.single_range, max_m, max_n, max_k, min_m, min_n, min_k)

    def set_align_split(self, align_m: int, align_n: int, align_k: int) -> int:
        return _store(self._state.align, align_m, align_n, align_k)

    def enable_multi_core_split_k(self, flag: bool) -> None:
        self._state.splits_k = bool(flag)

    def get_single_shape(self) -> tuple[int, ...] | None:
        return tuple(self._state.chosen[:3]) if self._state.chosen[0] else None

    def get_core_num(self) -> tuple[int, ...] | None:
        m, n, k = self._state.counts
        return (max(self._state.cores, 1) if max(self._state.single) > 0 else m * n * k, m, n) if m else None


class BatchMatmulTiling(MatmulApiTilingBase):
    def get_core_num(self) -> tuple[int, ...] | None:
        return (1, 1, 1, 1, 1) if self._state.counts[0] else None


def tiling_at(address: int) -> Any:
    return Tiling(*(ctypes.c_int32 * len(TILING_FIELDS)).from_address(address))
