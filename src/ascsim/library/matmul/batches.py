"""Batches: where each matrix of a layout lies, and which products go into each C."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from ascsim.engine import kernel_calls
from ascsim.kernel.enums import Memory
from ascsim.library import calls
from ascsim.library.matmul.jobs import Job, Matrix, Target
from ascsim.library.matmul.rules import Types, misuse
from ascsim.library.matmul.vocabulary import ENUMS, LayoutMode, block_bytes, round_up


class Layout(NamedTuple):
    """In elements. The matrices that differ only in N and G lie `stride` apart."""

    pitch: int
    stride: int
    heads: int = 1
    outer_stride: int = 0

    def offset(self, index: int) -> int:
        outer, head = divmod(index, self.heads) if self.outer_stride else (0, index)
        return outer * self.outer_stride + head * self.stride


def _layout(mode: Any, axes: list[int], pitch: int, size: int) -> Layout:
    b, s, n, g, d = axes
    if mode not in (LayoutMode.BSNGD, LayoutMode.SBNGD):
        return Layout(pitch, size)
    if min(axes) <= 0:
        misuse(f"the tiling does not describe the {mode.name} layout", "call SetALayout, SetBLayout and SetCLayout")
    return Layout(b * n * g * d, d) if mode == LayoutMode.SBNGD else Layout(n * g * d, d, n * g, s * n * g * d)


def _axes(tiling: Any, matrix: str) -> list[int]:
    names = "b s1 n g s2" if matrix == "c" else "b s n g d"
    return [getattr(tiling, f"{matrix}_layout_info_{axis}") for axis in names.split()]


def _input_layout(job: Job, mode: Any, name: str, matrix: Matrix, extent: int, stride: int) -> Layout:
    rows, columns = (extent, job.k) if matrix.k_is_inner else (job.k, extent)
    if matrix.is_nz:
        rows, columns = round_up(rows, 16), round_up(columns, 256 // job.dtype.bitwidth)
    layout = _layout(mode, _axes(job.tiling, name), rows if matrix.is_nz else columns, rows * columns)
    return layout._replace(stride=stride) if stride else layout


def _check_l1(job: Job, counts: tuple[int, int]) -> None:
    """Unless the batchMode says otherwise, the vendor's Matmul loads all of a call's batches at once."""
    sides = zip((job.a, job.b), (job.m, job.n), counts, strict=True)
    needed = sum(count * block_bytes(size, job.k, job.dtype.bitwidth, one.k_is_inner) for one, size, count in sides)
    room = kernel_calls.memory_size(Memory.L1)
    if job.config.batch_mode == ENUMS["BatchMode"].BATCH_LESS_THAN_L1 and needed > room:
        message = f"the batches of A and B need {needed} bytes of L1, which has {room}"
        calls.report("capacity", message, "take fewer in one call, or set the MatmulConfig's batchMode")


class Batches:
    """One call's batches of A and of B. `rounds` such calls follow one another in IterateNBatch."""

    def __init__(
        self, job: Job, types: Types, counts: tuple[int, int], strides: tuple[int, int], is_packed: bool
    ) -> None:
        if LayoutMode.NONE in (types.a.layout, types.b.layout):
            misuse("a batch needs a layout for A and B", "give their MatmulTypes a LayoutMode")
        if min(counts) <= 0 or max(counts) % min(counts):
            misuse(f"A has {counts[0]} batches and B {counts[1]}", "make one a multiple of the other, and both above 0")
        self._job, self._counts, tiling = job, counts, job.tiling
        _check_l1(job, counts)
        self._a = _input_layout(job, LayoutMode(types.a.layout), "a", job.a, job.m, strides[0])
        self._b = _input_layout(job, LayoutMode(types.b.layout), "b", job.b, job.n, strides[1])
        columns = round_up(job.n, job.column_unit)
        mode = LayoutMode.NORMAL if is_packed else LayoutMode(types.c.layout)
        self._c = _layout(mode, _axes(tiling, "c"), job.m if job.result_is_nz else columns, job.m * columns)
        groups = max(tiling.a_layout_info_g, tiling.b_layout_info_g)
        # Without a G of its own, C is the sum over the inputs'.
        is_summed = types.a.layout != LayoutMode.NORMAL and tiling.c_layout_info_g == 1 and groups > 1
        self._summed = min(groups, max(counts)) if is_summed else 1
        self.results = max(counts) // self._summed

    def result_offset(self, round_number: int) -> int:
        """In bytes."""
        return self._c.offset(round_number * self.results) * self._job.result.sizeof()

    def result_rows(self) -> tuple[int, int, int]:
        """One round's results as rows: their bytes, their number, and the bytes from each to the next."""
        job, layout, size = self._job, self._c, self._job.result.sizeof()
        if layout.stride >= layout.pitch * job.m or job.result_is_nz:
            return self.results * layout.stride * size, 1, 0
        return min(self.results * layout.stride, layout.pitch) * size, job.m, layout.pitch * size

    def input_elements(self, index: int, rounds: int) -> int:
        """How far into A or B the batches reach."""
        job, layout = self._job, (self._a, self._b)[index]
        matrix, extent = (job.a, job.m) if index == 0 else (job.b, job.n)
        rows, columns = (extent, job.k) if matrix.k_is_inner else (job.k, extent)
        last = layout.stride if matrix.is_nz else (rows - 1) * layout.pitch + columns
        return layout.offset(rounds * self._counts[index] - 1) + last

    def products(self, job: Job, target: Target, round_number: int) -> Iterator[tuple[list[Job], Target]]:
        def moved(matrix: Matrix, layout: Layout, count: int, index: int) -> Matrix:
            own = round_number * count + index * count // max(self._counts)
            place = matrix.place.moved(layout.offset(own) * job.dtype.bitwidth // 8)
            return matrix._replace(place=place, pitch=layout.pitch)

        for result in range(self.results):
            number = round_number * self.results + result
            bias = job.bias and job.bias.moved(number * job.n * job.bias_dtype.sizeof() * job.config.is_bias_batch)
            jobs = [
                job._replace(
                    a=moved(job.a, self._a, self._counts[0], index),
                    b=moved(job.b, self._b, self._counts[1], index),
                    bias=bias,
                )
                for index in range(result * self._summed, (result + 1) * self._summed)
            ]
            place = target.place.moved(self._c.offset(number) * job.result.sizeof())
            yield jobs, Target(place, self._c.pitch, target.atomic)
