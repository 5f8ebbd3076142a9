"""The lowering: what a cube core issues to compute one block of C, and to send it out."""

import itertools
from typing import Any

from ascsim.engine import kernel_calls
from ascsim.engine.issuing import Operand, issue
from ascsim.kernel import scalars
from ascsim.kernel.core import Op
from ascsim.kernel.enums import ENUMS, Memory, TPosition
from ascsim.kernel.structs import Field, Struct
from ascsim.kernel.tensors import LocalTensor
from ascsim.library.matmul import feeding
from ascsim.library.matmul.feeding import Feed
from ascsim.library.matmul.jobs import Job, Target, Tile
from ascsim.library.matmul.resources import HANDLED, Resources, Slot
from ascsim.library.matmul.vocabulary import block_bytes, ceil_div, round_up

# Below this many tiles, the hardware does not order an Mmad before the next on the same L0C.
SELF_ORDERING_TILES = 10
KEEP_UNIT_FLAG, FLIP_UNIT_FLAG = 2, 3
_MMAD, _FIXPIPE = HANDLED["mmad"], HANDLED["fixpipe"]
_Mode = ENUMS["QuantMode_t"]
# Fixpipe's mode with one scale, by the types of the sums and of C. The mode with a vector of scales is the next.
_MODES = {
    (scalars.float32, scalars.float16): _Mode.F322F16,
    (scalars.float32, scalars.bfloat16): _Mode.F322BF16,
    (scalars.float32, scalars.int8): _Mode.QF322B8_PRE,
    (scalars.int32, scalars.float16): _Mode.DEQF16,
    (scalars.int32, scalars.int8): _Mode.REQ8,
}


def is_quantized(sums: scalars.DataType, result: scalars.DataType) -> bool:
    return result.bitwidth == 8 or (sums is scalars.int32 and result is not sums)


class DataCopyOutParams(Struct):
    c_burst_num = Field(scalars.uint16)
    burst_len = Field(scalars.uint16)
    src_stride = Field(scalars.uint16)
    dst_stride = Field(scalars.uint32)
    ori_n_size = Field(scalars.uint16)
    en_unit_flag = Field(scalars.uint8)
    quant_scalar = Field(scalars.uint64)
    cbuf_workspace_addr = Field(scalars.uint64)


def l0c_bytes(tiling: Any, bits: int, b_k_is_inner: bool) -> int:
    return int(tiling.base_m * round_up(tiling.base_n, 16 if b_k_is_inner else max(256 // bits, 16)) * 4)


class Lowering(Resources):
    feed = Feed
    # With its slots, regions and feeds, these are all that one call leaves for the next.
    _KEPT = (
        *("_layout", "_uses_unit_flag", "_turn", "_result", "_first_step", "_l0_bytes", "_l0_count"),
        *("_sum_bytes", "_sum_count", "_sum_region", "_mmad_sources"),
    )

    def __init__(self, site: int) -> None:
        super().__init__(site)
        self._a, self._b = self.feed(self, is_b=False), self.feed(self, is_b=True)
        self._l0, self._sums = self.slots("MTE1_M", 2), self.slots("M_FIX", 2)
        [self._bias], [self._table] = self.slots("MTE2_MTE1", 1), self.slots("MTE1_M", 1)
        [self._scales] = self.slots("MTE2_FIX", 1)
        self._job: Job | None = None
        self._layout: tuple[Any, ...] = ()
        self._uses_unit_flag = False
        self._turn = self._result = 0

    def blame(self, site: int) -> None:
        super().blame(site)
        self.is_new_call = True

    def _parts(self) -> list[Feed | Slot]:
        return [self._a, self._b, *self._slots]

    def state(self) -> tuple[Any, ...]:
        """It holds no address in GM."""
        parts = tuple(part.state() for part in self._parts())
        return tuple(getattr(self, name, None) for name in self._KEPT), tuple(self.regions.items()), parts

    def restore(self, state: tuple[Any, ...]) -> None:
        values, regions, parts = state
        vars(self).update(zip(self._KEPT, values, strict=True), regions=dict(regions))
        for part, own in zip(self._parts(), parts, strict=True):
            part.restore(own)

    def go_on_with(self, job: Job | None) -> None:
        """Says which job is the one that it has started, if any."""
        self._job = job
        if job:
            self._a.go_on_with(job)
            self._b.go_on_with(job)

    def prepare(self, operand_bytes: int, result_bytes: int, bias_bytes: int) -> None:
        """Takes the memory of one object's tiling."""
        self.forget_if_reset()
        self.reserve("operands", Memory.L1, operand_bytes)
        self.reserve("sums", Memory.L0C, result_bytes)
        self.reserve("bias", Memory.L1, bias_bytes)
        self._job = None

    def _start(self, job: Job, own_sums: bool) -> None:
        tiling, bits = job.tiling, job.dtype.bitwidth
        plans = feeding.plan_for(job, is_b=False), feeding.plan_for(job, is_b=True)
        a_bytes, b_bytes = (plan.block_bytes * feeding.depth_of(tiling, bool(is_b)) for is_b, plan in enumerate(plans))
        operands = self.reserve("operands", Memory.L1, a_bytes + b_bytes)
        self._l0_bytes = (
            block_bytes(tiling.base_m, tiling.base_k, bits, job.a.k_is_inner),
            block_bytes(tiling.base_n, tiling.base_k, bits, job.b.k_is_inner),
        )
        self._l0_count = 2 if tiling.db_l0a == tiling.db_l0b == 2 else 1
        self._sum_bytes, self._sum_count = l0c_bytes(tiling, bits, job.b.k_is_inner), 2 if tiling.db_l0c == 2 else 1
        self._sum_region = self.reserve("sums", Memory.L0C, self._sum_bytes * self._sum_count * own_sums)
        slots = tuple((plan.slots, plan.slot_bytes * (plan.slots - 1)) for plan in plans)
        layout = (operands, a_bytes, slots, self._l0_bytes, self._l0_count, self._sum_region, self._sum_bytes)
        if self._layout and layout != self._layout:
            # Each slot's flags guard other bytes from now on.
            for event in ("MTE1_MTE2", "M_MTE1", "FIX_M"):
                self.order(event)
        self._job, self._layout, self._first_step = job, layout, feeding.first_step(job, plans)
        self._a.start(job, plans[0], operands, 0)
        self._b.start(job, plans[1], operands, a_bytes)
        (a_size, b_size), table = self._l0_bytes, Operand(0, Memory.BT, job.sums.index)
        self._mmad_sources = tuple(
            (self._a.l0.moved(n * a_size), self._b.l0.moved(n * b_size), table) for n in range(2)
        )
        for slot in (*self._l0, self._bias, self._scales):
            slot.content = None

    def _load_columns(self, job: Job, tile: Tile, name: str, source: Operand, size: int) -> Operand:
        """Copies the tile's part of a vector with `size` bytes for each column into L1, and not a byte more."""
        slot, (_, columns, padded) = self._bias if name == "bias" else self._scales, job.extent(tile)
        region = self.reserve(name, Memory.L1, round_up(job.tiling.base_n * size, 64))
        place, halves = region.operand(scalars.uint16), columns * size // 2
        slot.take()
        if slot.content != tile.column:
            slot.content = tile.column
            if padded > columns:
                feeding.fill(self, place, region.length)
                self.barrier("MTE2")
            first = source.moved(tile.column * job.tiling.base_n * size).viewed(scalars.uint16.index)
            feeding.copy_to_nz(self, place, first, (1, halves, halves, 1))
            slot.hand_over()
        return place

    def _load_bias(self, job: Job, tile: Tile, bias: Operand) -> None:
        size = job.bias_dtype.sizeof()
        place = self._load_columns(job, tile, "bias", bias, size)
        self._table.take()
        ends = Operand(0, Memory.BT, job.sums.index), place.viewed(job.bias_dtype.index)
        self._fill_table(*ends, job.extent(tile)[2] * size)
        self._bias.give_back()
        self._table.hand_over()

    def _fill_table(self, table: Operand, source: Operand, length: int) -> None:
        issue(HANDLED["copy"], table, source, blockCount=1, blockLen=ceil_div(length, 64), site=self.site)

    def _width(self, job: Job, columns: int) -> int:
        """Of the Mmad."""
        bits = job.dtype.bitwidth
        return columns if job.b.k_is_inner or bits >= 16 else round_up(columns, 256 // bits)

    def _mmad(self, job: Job, operands: tuple[Operand, ...], m: int, **params: int) -> None:
        own = {"kDirectionAlign": not job.a.k_is_inner, "sparse": job.b.indices is not None}
        # With one row, Mmad would take A for a plain vector.
        issue(_MMAD, *operands, m=max(m, 2), **params, **own, site=self.site)

    def _mode(self, job: Job) -> int:
        return int(_MODES.get((job.sums, job.result), _Mode.NoQuant))

    def _fixpipe(self, job: Job, operands: tuple[Operand, ...], params: dict[str, int]) -> None:
        issue(_FIXPIPE, *operands, **params, nz2ndEn=not job.result_is_nz, site=self.site)

    def _next_sums(self, job: Job, accumulates: bool, unit_flag: bool) -> Operand:
        if not accumulates:
            self._sums[self._result].give_back()
            self._result = (self._result + 1) % self._sum_count
        if unit_flag != self._uses_unit_flag:
            self._uses_unit_flag = unit_flag
            self.order("FIX_M")
        if not unit_flag:
            self._sums[self._result].take()
        return self._sums_place(job)

    def _sums_place(self, job: Job) -> Operand:
        return self._sum_region.operand(job.sums, self._result * self._sum_bytes)

    def multiply(
        self,
        job: Job,
        tile: Tile,
        accumulates: bool = False,
        *,
        is_sent_next: bool = False,
        into: Operand | None = None,
    ) -> None:
        """Leaves the tile in L0C. With `is_sent_next`, unit flags may take the place of events."""
        if job is not self._job:
            self._start(job, own_sums=not into)
        a, b, base_k = self._a, self._b, job.tiling.base_k
        if self.is_new_call:
            self.is_new_call, a.height, b.height = False, 0, 0
            self.set_register("load_repeat_times", 1)
            self.barrier("FIX")
        rows, _, columns = job.extent(tile)
        wide = self._width(job, columns)
        # Fixpipe must take every strip whose flag the Mmad has set.
        unit_flag = is_sent_next and job.config.en_unit_flag and ceil_div(wide, 16) == ceil_div(columns, 16)
        unit_flag = bool(unit_flag and not job.copy_out)
        sums = into or self._next_sums(job, accumulates, unit_flag)
        is_small = ceil_div(rows, 16) * ceil_div(wide, 16) < SELF_ORDERING_TILES
        bias = None if accumulates or tile.steps[0] else job.bias
        steps = [*tile.steps[self._first_step :], *tile.steps[: self._first_step]]
        for step in steps:
            kernel_calls.spend(job.step_cycles)
            k = min(base_k, job.k - step * base_k)
            a.leave(tile.row, step)
            b.leave(tile.column, step)
            self._turn = (self._turn + 1) % self._l0_count
            slot = self._l0[self._turn]
            at_a, at_b = self._turn * self._l0_bytes[0], self._turn * self._l0_bytes[1]
            in_a, in_b, table = self._mmad_sources[self._turn]
            has_a, has_b = slot.content or (None, None)
            needs_a, needs_b = slot.content = (tile.row, step), (tile.column, step)
            block_a = a.fetch(*needs_a) if has_a != needs_a else None
            block_b = b.fetch(*needs_b) if has_b != needs_b else None
            if bias:
                self._load_bias(job, tile, bias)
            slot.take()
            if block_a:
                a.load(at_a, *block_a, rows, k)
            if block_b:
                b.load(at_b, *block_b, columns, k)
            slot.hand_over()
            flag = unit_flag and (FLIP_UNIT_FLAG if step == steps[-1] else KEEP_UNIT_FLAG)
            given = {"unitFlag": flag, "cmatrixInitVal": not accumulates and not bias, "hasBias": bool(bias)}
            self._mmad(job, (sums, in_a, in_b, table), rows, n=wide, k=k, **given)
            if is_small:
                self.barrier("M")
            slot.give_back()
            if bias:
                self._table.give_back()
            accumulates, bias = True, None

    def send(self, job: Job, tile: Tile, target: Target) -> None:
        """Sends the last tile out of L0C."""
        rows, _, columns = job.extent(tile)
        size, slot = job.result.sizeof(), self._sums[self._result]
        place = target.place.moved(job.offset(tile, target.pitch)) if target.pitch else target.place
        pitch = target.pitch or (rows if job.result_is_nz else columns)
        stride = pitch * job.column_unit * size // 32 if job.result_is_nz else pitch
        mode, table = self._mode(job), Operand(0, Memory.FB, scalars.uint64.index)
        if job.scales:
            loaded = self._load_columns(job, tile, "scales", job.scales, 8)
            mode, table = mode + 1, loaded.viewed(scalars.uint64.index)
        if not self._uses_unit_flag:
            slot.take()
            slot.hand_over()
        if target.atomic:
            issue(Op.SetAtomic, operation=target.atomic, dtype=job.result.index, site=self.site)
        sums = self._sums_place(job)
        if job.copy_out:
            gap = stride - rows * job.column_unit * size // 32 if job.result_is_nz else stride
            self._call_copy_out(job, place, sums, (rows, columns, gap), table.address)
        else:
            params = {"nSize": columns, "mSize": rows, "srcStride": round_up(rows, 16), "dstStride": stride, "ndNum": 1}
            params |= {"quantPre": mode, "deqScalar": job.scale, "unitFlag": FLIP_UNIT_FLAG * self._uses_unit_flag}
            params |= {"isChannelSplit": job.result_is_nz and job.column_unit == 8}
            self._fixpipe(job, (place, sums, table), params)
        if target.atomic:
            self.set_register("atomic_op", ENUMS["AtomicOp"].NONE)
        slot.give_back()
        self._scales.give_back()
        if place.memory == Memory.L1:
            self.order("FIX_MTE1")

    def _call_copy_out(self, job: Job, place: Operand, sums: Operand, shape: tuple[int, int, int], table: int) -> None:
        assert job.copy_out
        rows, columns, stride = shape
        raw = sums.viewed(scalars.int8.index)
        tensor = object.__new__(LocalTensor)._place(scalars.int8, raw, self._sum_bytes, TPosition.CO1)
        values = (ceil_div(columns, 16), rows * 2, 0, stride, columns, False, job.scale, table)
        params = DataCopyOutParams(**dict(zip(DataCopyOutParams._fields, values, strict=True)))
        job.copy_out(place.address, tensor, params, *job.user_words)

    def compute(self, jobs: list[Job], tiles: list[Tile], target: Target) -> None:
        """Sends out the sum of the jobs' products. Packed tiles lie a whole base block apart."""
        block = jobs[0].tiling.base_m * jobs[0].tiling.base_n * jobs[0].result.sizeof()
        for offset, tile in zip(itertools.count(0, 0 if target.pitch else block), tiles, strict=False):
            for index, job in enumerate(jobs):
                self.multiply(job, tile, index > 0, is_sent_next=len(jobs) == 1)
            self.send(jobs[-1], tile, target._replace(place=target.place.moved(offset)))

    def end(self) -> None:
        self.give_back_all()
        self._job = None
