"""The lowering on dav-3510, whose L0A holds NZ, and whose products may have scales."""

from collections.abc import Iterator

from ascsim.engine.issuing import Operand, issue
from ascsim.isa.dav3510 import ARCH, cube, movement
from ascsim.isa.enums import enum_values
from ascsim.kernel import scalars
from ascsim.kernel.core import Op
from ascsim.kernel.enums import Memory
from ascsim.library.matmul import feeding
from ascsim.library.matmul.cube import Lowering, is_quantized
from ascsim.library.matmul.feeding import FRACTAL, Feed, Words, kept
from ascsim.library.matmul.jobs import Job
from ascsim.library.matmul.resources import PIPES
from ascsim.library.matmul.vocabulary import block_bytes, block_shape, ceil_div, round_up

# The elements along K that one pair of scales is for.
SCALED_K = 64
_MODES, _LAYOUTS = dict(enum_values(ARCH.quant_modes)), dict(enum_values(ARCH.enums["CO2Layout"]))
_SCALED_FLOATS = {"float32": "F32", "float16": "F16", "bfloat16": "BF16", "float8_e4m3fn": "FP8", "hifloat8": "HIF8"}
_SCALED_INTEGERS = {"float16": "DEQF16", "bfloat16": "QS322BF16_PRE", "int8": "REQ8"}


class TileFeed(Feed):
    def go_on_with(self, job: Job) -> None:
        super().go_on_with(job)
        dtype = self._matrix.place.dtype
        self.l0, self._l1 = self.l0.viewed(dtype), self._l1.viewed(dtype)

    def _plan_load(self, address: int, source: Operand, height: int, extent: int, k: int) -> Iterator[Words]:
        target, c0, tiles = self.l0.moved(address), 256 // self._bits, ceil_div(extent, 16)
        strides = {"srcStride": height // 16, "dstStride": tiles}
        if self._matrix.k_is_inner:
            yield kept(cube.LOAD_TILES.index, target, source, mStep=tiles, kStep=ceil_div(k, c0), **strides)
            return
        side = max(c0, 16)
        across, squares = round_up(extent, side) // c0, ceil_div(k, side)
        # Whole squares are written. Where those pass the last tile, each row of them covers the rest of the one before.
        at_once = 1 if tiles * 16 % side else squares
        for row in range(0, squares, at_once):
            ends = target.moved(row * tiles * FRACTAL), source.moved(row * side * 32)
            if row:
                yield kept(Op.PipeBarrier, pipe=PIPES["MTE1"])
            yield kept(cube.LOAD_TILES.index, *ends, mStep=at_once * side // 16, kStep=across, ifTranspose=1, **strides)


class ScaledFeed(TileFeed):
    """Each chunk in L1 has whole groups of 64 along K, and is followed by its scales."""

    def _depth(self, k: int) -> int:
        return round_up(k, SCALED_K) if self._matrix.scales else k

    def _chunk(self, index: int, step: int) -> tuple[int, int, int, int]:
        """The first block and step of the one that holds these, its length along K, and where its scales start."""
        plan = self._plan
        blocks, steps = (1, 1) if plan.by_block else (plan.step, plan.step_k)
        first = step - step % steps
        k = min(steps * self._base_k, self._job.k - first * self._base_k)
        size = block_bytes(self._base, self._base_k, self._bits, self._matrix.k_is_inner)
        return index - index % blocks, first, k, blocks * steps * size

    def fetch(self, index: int, step: int) -> tuple[Operand, int]:
        place, height = super().fetch(index, step)
        if not (scales := self._matrix.scales):
            return place, height
        first, first_step, k, offset = self._chunk(index, step)
        if scales.place.memory == Memory.L1:
            start, pitch, first, first_step = scales.place, scales.pitch, 0, 0
        else:
            within = self._within(place, height, index - first, step - first_step).address - place.address
            start, pitch = place.moved(offset - within), ceil_div(k, SCALED_K)
        tiles = (index - first) * self._base // 16 * pitch + (step - first_step) * self._base_k // SCALED_K
        self._scales = start.moved(tiles * 32), pitch
        return place, height

    def _copy(self, place: Operand, height: int, index: int, step: int, extent: int, padded: int, k: int) -> None:
        resources, scales = self._resources, self._matrix.scales
        if self._depth(k) > k:
            feeding.fill(
                resources,
                place,
                height * block_shape(padded, self._depth(k), self._bits, self._matrix.k_is_inner)[1] * self._bits // 8,
            )
            resources.barrier("MTE2")
        super()._copy(place, height, index, step, extent, padded, k)
        if not scales or scales.place.memory == Memory.L1:
            return
        target, source = (
            at.viewed(scalars.uint16.index) for at in (place.moved(self._chunk(index, step)[3]), scales.place)
        )
        row, pair, pairs = index * self._base, step * self._base_k // SCALED_K, ceil_div(k, SCALED_K)
        if scales.is_nz:
            source = source.moved((row // 16 * scales.pitch + pair) * 32)
            self._bursts(target, source, ceil_div(extent, 16), pairs, scales.pitch, pairs)
        elif scales.k_is_inner:
            sizes = {"nValue": pairs, "dValue": extent, "srcDValue": scales.pitch, "dstNzC0Stride": pairs}
            source = source.moved(2 * (row * scales.pitch + pair))
            resources.issue(cube.COLUMNS_TO_NZ.index, target, source, dnNum=1, **sizes, dstNzNStride=1)
        else:
            source = source.moved(2 * (pair * scales.pitch + row))
            feeding.copy_to_nz(resources, target, source, (pairs, extent, scales.pitch, pairs))

    def load(self, address: int, source: Operand, height: int, extent: int, k: int) -> None:
        super().load(address, source, height, extent, self._depth(k))
        if self._matrix.scales:
            (start, pitch), pairs = self._scales, ceil_div(k, SCALED_K)
            steps = {"xStep": ceil_div(extent, 16), "yStep": pairs, "srcStride": pitch, "dstStride": pairs}
            self._resources.issue(cube.LOAD_SCALES.index, self.l0.moved(address), start, **steps)


class TileLowering(Lowering):
    feed = ScaledFeed
    to_nz = cube.TO_NZ.index

    def _fill_table(self, table: Operand, source: Operand, length: int) -> None:
        issue(movement.COPY.index, table, source, blockCount=1, blockLen=ceil_div(length, 32), site=self.site)

    def _width(self, job: Job, columns: int) -> int:
        return columns

    def _mmad(self, job: Job, operands: tuple[Operand, ...], m: int, **params: int) -> None:
        if job.a.scales:
            params |= {"k": round_up(params["k"], SCALED_K), "isScaled": 1}
        issue(
            (cube.SCALED if job.a.scales else cube.MMAD).index, *operands, m=m, **params, disableGemv=1, site=self.site
        )

    def _mode(self, job: Job) -> int:
        if job.sums is scalars.int32:
            return _MODES[_SCALED_INTEGERS.get(job.result.name, "NoQuant")]
        if job.is_scaled or job.scales or is_quantized(job.sums, job.result):
            return _MODES[f"QF322{_SCALED_FLOATS.get(job.result.name, 'B8')}_PRE"]
        return super()._mode(job)

    def _fixpipe(self, job: Job, operands: tuple[Operand, ...], params: dict[str, int]) -> None:
        layout = "NZ" if job.result_is_nz else "COLUMN_MAJOR" if job.result_has_columns else "ROW_MAJOR"
        if job.result_is_nz:
            params["dstStride"] *= 32 // job.result.sizeof()
        own = {"layout": _LAYOUTS[layout], "srcRowStride": 1, "reluEn": job.config.enable_relu}
        issue(cube.MOVE_OUT.index, *operands, **params, **own, site=self.site)
