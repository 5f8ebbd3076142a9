"""A Matmul object's setters, and the job that they add up to."""

import dataclasses
import operator
from collections.abc import Callable
from typing import Any

from ascsim.engine import kernel_calls
from ascsim.engine.issuing import Operand
from ascsim.errors import InvalidInput, Unsupported
from ascsim.isa.dav2201 import ARCH
from ascsim.kernel.enums import Memory, TPosition
from ascsim.kernel.scalars import Number
from ascsim.kernel.tensors import GlobalAddress, GlobalTensor, Tensor
from ascsim.library import calls
from ascsim.library.matmul import rules
from ascsim.library.matmul.cube import is_quantized
from ascsim.library.matmul.jobs import Job, Matrix, Scales
from ascsim.library.matmul.rules import MatmulType, Types, misuse
from ascsim.library.matmul.vocabulary import (
    TILING_FIELDS,
    CubeFormat,
    Tiling,
    block_bytes,
    ceil_div,
    fixed_config,
    round_up,
    type_rules,
)

Callback = Callable[..., object] | None


def place_of(tensor: Any, name: str, dtype: Any = None) -> Operand:
    if not isinstance(tensor, Tensor):
        raise InvalidInput(f"Matmul takes a tensor for {name}, not {type(tensor).__name__}")
    if dtype and tensor.dtype is not dtype:
        raise InvalidInput(f"the tensor given for {name} holds {tensor.dtype}, where Matmul expects {dtype}")
    return tensor.operand


class Settings:
    def __init__(self, types: Types, config: Any, constant: Any, callbacks: tuple[Callback, ...]) -> None:
        """`constant` is the tiling that was fixed at compile time, if any, with -1 for what it leaves open."""
        self._types, self._constant = types, constant
        self._config = fixed_config(config)
        self._copy_out, *self._copies_in = callbacks
        self._tiling: Any = None
        self._inputs: list[tuple[Operand, bool, int | None] | None] = [None, None]  # place, is transposed, constant
        self._scale_formats: tuple[int, ...] = ()  # of A's and of B's, if the product has scales along K
        self._group_scales: list[tuple[Operand, bool] | None] = [None, None]  # place, is transposed
        self._is_direct = False  # UB reaches the cube core without a workspace
        self._bias: Operand | None = None
        self._indices: Operand | None = None
        self._scale: int | None = None
        self._scales: Operand | None = None
        self._workspace: Operand | None = None
        self._user_words = [0, 0]
        self._single = self._whole = [0, 0, 0]
        self._has_own_whole = False
        self._batches = (0, 0)
        self._has_changed = False  # the bias or the scales, since the last job was made
        self._is_fresh = True  # whether a matrix has been set since the last product began
        self._restart()

    def _restart(self) -> None:
        """The next Iterate begins with the first block."""
        raise NotImplementedError

    def has_whole_tiling(self) -> bool:
        return bool(self._constant and self._constant.single_core_m > 0)

    def _adopt(self, tiling: Any) -> None:
        fixed = {name: getattr(self._constant, name, -1) for name in TILING_FIELDS}
        tiling = dataclasses.replace(tiling or Tiling(), **{name: size for name, size in fixed.items() if size != -1})
        rules.check_tiling(tiling, self._types)
        self._tiling, self._has_own_whole, self._is_fresh = tiling, False, True
        self._single = [tiling.single_core_m, tiling.single_core_n, tiling.single_core_k]
        self._whole = [tiling.m, tiling.n, tiling.k_a, tiling.k_b, 0]
        self._batches = (tiling.batch_num, tiling.batch_num)
        self._restart()

    def _set_input(self, index: int, value: Any, transpose: Any) -> None:
        declared, name = self._types[index], "AB"[index]
        if isinstance(value, Tensor):
            place = place_of(value, name, declared.dtype)
            rules.check_position(name, declared, place.memory)
            if transpose:
                rules.check_transposition(name, declared)
            self._inputs[index] = place, bool(transpose), None
        elif index:
            misuse("the chip's Matmul takes no scalar for B, though the manual shows one", "pass a tensor")
        else:
            self._inputs[index] = Operand(0, Memory.GM, declared.dtype.index), False, declared.dtype(value).bits()
        self._is_fresh = True
        self._restart()

    def set_tensor_a(self, tensor: Any = None, transpose: Any = False, *, scalar: Number = None) -> None:
        self._set_input(0, scalar if tensor is None else tensor, transpose)

    def set_tensor_b(self, tensor: Any = None, transpose: Any = False, *, scalar: Number = None) -> None:
        self._set_input(1, scalar if tensor is None else tensor, transpose)

    def use_paths(self, is_direct: bool, *scale_formats: int) -> None:
        self._is_direct, self._scale_formats = is_direct, scale_formats * (min(scale_formats) >= 0)

    def set_group_scales(self, index: int, tensor: Any, transpose: bool) -> None:
        self._group_scales[index] = place_of(tensor, f"scale{'AB'[index]}"), transpose
        self._restart()

    def _scales_of(self, index: int, extent: int, k: int) -> Scales | None:
        """`extent` and `k` are those of the whole matrix."""
        if not self._scale_formats:
            return None
        if not (given := self._group_scales[index]):
            misuse(f"Matmul has no scale{'AB'[index]} yet", f"call SetTensorScale{'AB'[index]} first")
        place, k_is_inner = given[0], given[1] == bool(index)
        is_nz = self._scale_formats[index] == CubeFormat.NZ or place.memory == Memory.L1
        if (place.memory == Memory.UB and not is_nz) or self._types[index].position == TPosition.TSCM:
            raise Unsupported("a Matmul with scales is not simulated with a matrix in L1, or with ND scales in UB")
        if place.memory != Memory.GM:
            extent, k = self._single[index], self._single[2]
        return Scales(place, k_is_inner, is_nz, ceil_div(k, 64) if is_nz or k_is_inner else extent)

    def set_bias(self, tensor: Any) -> None:
        if not self._config.enable_set_bias:
            calls.report("bad-parameter", "a bias is set, but the MatmulConfig has enableSetBias off", "turn it on")
        self._bias = place_of(tensor, "the bias", self._types.bias.dtype)
        self._has_changed = True

    def disable_bias(self) -> None:
        self._bias, self._has_changed = None, True

    def set_sparse_index(self, index_global: Any) -> None:
        self._indices = place_of(index_global, "the indices")

    def set_quant_scalar(self, quant_scalar: Number) -> None:
        self._scale, self._scales, self._has_changed = operator.index(quant_scalar), None, True

    def set_quant_vector(self, quant_vector: Any) -> None:
        self._scale, self._scales, self._has_changed = None, place_of(quant_vector, "the scales"), True

    def set_workspace(self, addr: Any, size: Number = None) -> None:
        address = addr.address if isinstance(addr, GlobalTensor | GlobalAddress) else operator.index(addr)
        kernel_calls.mark_workspace(address)
        self._workspace = Operand(address, Memory.GM, self._types.c.dtype.index)

    def set_user_def_info(self, tiling_ptr: Any) -> None:
        self._user_words[0] = int(tiling_ptr)

    def set_self_define_data(self, data_ptr: Any) -> None:
        self._user_words[1] = int(data_ptr)

    def set_org_shape(
        self, org_m: Number, org_n: Number, org_ka: Number, org_kb: Number = None, org_kc: Number = None
    ) -> None:
        sizes = (org_m, org_n, org_ka, org_ka if org_kb is None else org_kb, org_kc or 0)
        self._whole, self._has_own_whole = list(map(operator.index, sizes)), True

    def set_tail(self, tail_m: Number = -1, tail_n: Number = -1, tail_k: Number = -1) -> None:
        sizes = map(operator.index, (tail_m, tail_n, tail_k))
        self._single = [old if new == -1 else new for old, new in zip(self._single, sizes, strict=True)]
        self._restart()

    def set_single_shape(self, single_m: Number, single_n: Number, single_k: Number) -> None:
        self.set_tail(single_m, single_n, single_k)

    def set_batch_num(self, batch_a: Number, batch_b: Number) -> None:
        self._batches = operator.index(batch_a), operator.index(batch_b)

    def _whole_shape(self) -> list[int]:
        """M, N, Ka, Kb, and the N of C."""
        m, n, k = self._single
        sizes = [whole or own for whole, own in zip(self._whole, (m, n, k, k), strict=False)]
        return [*sizes, self._whole[4] or sizes[1]]

    def _matrix(self, index: int) -> Matrix:
        given, declared = self._inputs[index], self._types[index]
        if given is None:
            misuse(f"Matmul has no {'AB'[index]} yet", f"call SetTensor{'AB'[index]} first")
        place, is_transposed, constant = given
        k_is_inner, whole = is_transposed == bool(index), self._whole_shape()
        k_is_inner ^= declared.format == CubeFormat.COLUMN_MAJOR
        # On the chip there is only this core's part.
        is_part = place.memory == Memory.L1 or (place.memory == Memory.UB and not self._has_own_whole)
        extent, k = (self._single[index], self._single[2]) if is_part else (whole[index], whole[2 + index])
        indices = self._indices if index else None
        rows, columns = (extent, k // 2 if indices else k) if k_is_inner else (k, extent)
        is_nz = declared.format == CubeFormat.NZ or place.memory == Memory.L1
        pitch = round_up(rows, 16) if is_nz else columns
        if declared.format == CubeFormat.VECTOR and is_nz:
            pitch = 1
        if self._is_direct and place.memory == Memory.UB and not is_nz:
            pitch = round_up(pitch, 256 // declared.dtype.bitwidth)
        copy, scales = self._copies_in[index], self._scales_of(index, whole[index], whole[2 + index])
        return Matrix(place, k_is_inner, is_nz, pitch, constant, indices, round_up(rows, 16), copy, scales)

    def _column_unit(self, c: MatmulType) -> int:
        if c.format == CubeFormat.NZ:
            is_split = self._config.is_enable_channel_split and c.dtype.bitwidth == 32
            return 8 if is_split else 32 if c.dtype.bitwidth == 8 else 16
        return 256 // c.dtype.bitwidth if c.format == CubeFormat.ND_ALIGN else 1

    def _job(self) -> Job:
        if self._tiling is None:
            misuse("this Matmul has no tiling", "pass one when it is registered, or call Init")
        self._has_changed = False
        a, _, c, bias = self._types
        sums, config, tiling = type_rules()[a.dtype].sums, self._config, self._tiling
        if is_quantized(sums, c.dtype) and self._scale is None and self._scales is None:
            misuse(
                f"{c.dtype} from {a.dtype} is quantised, and no scale is set", "call SetQuantScalar or SetQuantVector"
            )
        in_chunks = config.do_multi_data_load or config.do_special_mdl
        job = Job(
            *(tiling, config, a.dtype, sums, c.dtype),
            *(self._single[0], self._single[1], self._single[2]),
            *(self._matrix(0), self._matrix(1)),
            bias=self._bias,
            bias_dtype=bias.dtype,
            scale=self._scale or 0,
            scales=self._scales,
            result_is_nz=c.format == CubeFormat.NZ,
            column_unit=self._column_unit(c),
            step_cycles=ARCH.matmul_step_cycles["constant" if self._constant else "MDL" if in_chunks else "Norm"],
            copy_out=self._copy_out,
            user_words=(self._user_words[0], self._user_words[1]),
            result_has_columns=c.format == CubeFormat.COLUMN_MAJOR,
            is_scaled=self._scale is not None,
        )
        rules.check_job(job, self._types, self._block_bytes(job.a.k_is_inner, job.b.k_is_inner))
        return job

    def _block_bytes(self, a_k_is_inner: bool, b_k_is_inner: bool) -> tuple[int, int]:
        tiling, bits = self._tiling, self._types.a.dtype.bitwidth
        return (
            block_bytes(tiling.base_m, tiling.base_k, bits, a_k_is_inner),
            block_bytes(tiling.base_n, tiling.base_k, bits, b_k_is_inner),
        )

    def _pitch(self, job: Job, memory: int) -> int:
        """C's, when its blocks go each to its place."""
        whole = self._whole_shape()
        m, n = (whole[0], whole[4]) if memory == Memory.GM else (job.m, job.n)
        if job.result_is_nz or job.result_has_columns:
            return round_up(m, 16) if memory == Memory.L1 else m
        return round_up(n, job.column_unit)
