"""The Matmul object. On a cube core it does the work, and on a vector core it asks its cube core to."""

import collections
import enum
import functools
import itertools
import operator
from collections.abc import Sequence
from typing import Any

from ascsim.device import launch_scope
from ascsim.engine import kernel_calls
from ascsim.engine.issuing import Operand, issue
from ascsim.errors import Unsupported
from ascsim.isa.dav2201 import ARCH
from ascsim.kernel.core import Op
from ascsim.kernel.enums import Memory, memory_of
from ascsim.kernel.scalars import Number
from ascsim.kernel.tensors import GlobalAddress, GlobalTensor
from ascsim.library import calls
from ascsim.library.calls import named
from ascsim.library.matmul import fitness, links, rules, sharing, workspace
from ascsim.library.matmul.batches import Batches
from ascsim.library.matmul.cube import l0c_bytes
from ascsim.library.matmul.jobs import Job, Matrix, Target, Tile
from ascsim.library.matmul.links import Line, Server, Ticket, Work
from ascsim.library.matmul.rules import Types, misuse
from ascsim.library.matmul.scripted import Cube
from ascsim.library.matmul.sequencing import Sequencing
from ascsim.library.matmul.settings import Callback, place_of
from ascsim.library.matmul.vocabulary import ENUMS, CubeFormat, LayoutMode, Policy, ceil_div, round_up

MAX_OBJECTS = 4
_START_FLAG = 15  # by which the cube core says that the system workspace is ready
IterateMode, IterateOrder = ENUMS["IterateMode"], ENUMS["IterateOrder"]


class Role(enum.Enum):
    WORKS = "a cube core that runs the kernel itself"
    ASKS = "a vector core in mixed mode"
    IDLES = "a core whose calls are another's to make"


def tiles_of(job: Job, policy: Any, *, is_order_free: bool = False) -> list[Tile]:
    """In the order of Iterate or, where no one can tell, the one that makes most of L1."""
    rows, columns, steps = job.counts
    tiling, fixed = job.tiling, job.config.iterate_order
    n_first = (tiling.iterate_order if fixed == IterateOrder.UNDEF else fixed) == IterateOrder.ORDER_N
    inner, outer = (columns, rows) if n_first else (rows, columns)
    step, step_k = (tiling.step_m, tiling.step_k_a) if n_first else (tiling.step_n, tiling.step_k_b)
    group = 1 if is_order_free and step_k < steps else max(step, 1)
    order = (
        (far, near) if n_first else (near, far)
        for first in range(0, outer, group)
        for near in range(inner)
        for far in range(first, min(first + group, outer))
    )
    if policy in (Policy.TrianUpperMatmulPolicy, Policy.TrianLowerMatmulPolicy):
        is_kept = operator.le if policy == Policy.TrianUpperMatmulPolicy else operator.ge
        order = (pair for pair in order if is_kept(*pair))
    parts = [range(step, step + 1) for step in range(steps)] if job.config.is_partial_output else [range(steps)]
    return [Tile(row, column, part) for row, column in order for part in parts]


def _in_turn(works: Sequence[Work]) -> Work:
    return lambda cube: [work(cube) for work in works]


class Product(Sequencing):
    def __init__(
        self,
        types: Types,
        config: Any,
        *,
        is_cube_only: bool,
        constant: Any = None,
        policy: Any = Policy.MatmulPolicy,
        callbacks: tuple[Callback, ...] = (None, None, None),
    ) -> None:
        rules.check_options(config)
        rules.check_types(types)
        fitness.check_types(config, types, policy)
        if policy == Policy.SplitNMatmulPolicy:
            raise Unsupported("SplitNMatmulPolicy is not simulated yet")
        self.is_cube_only = is_cube_only
        self.is_dual = bool(config.enable_mix_dual_master) and not is_cube_only
        if not kernel_calls.cores_of_block()[0]:
            misuse("Matmul needs a cube core, and this kernel has none", "declare it __cube__ or __mix__(1, 2)")
        if kernel_calls.core_info()[4]:
            self._role = Role.WORKS if is_cube_only or self.is_dual else Role.IDLES
        else:
            self._role = Role.IDLES if is_cube_only else Role.ASKS
        self.number = 0  # its place among those that are registered together
        self._awaited: collections.deque[Ticket] = collections.deque()
        self._last: tuple[Job, Tile] | None = None  # what L0C holds
        super().__init__(types, config, constant, callbacks, policy, self._role is Role.ASKS and not self.is_dual)

    def _restart(self) -> None:
        self._round: tuple[Job, collections.deque[Tile]] | None = None
        self._is_ahead = False  # whether the round was computed at its first Iterate
        # The results of an asynchronous call that are still to be fetched: each one's place and bytes.
        self._results: collections.deque[tuple[Ticket | None, Operand, tuple[int, int, int]]] = collections.deque()

    def _line(self) -> Line:
        line = links.own_line()
        if not line.is_open:
            fix = "register it first, in a scope that lasts as long as it is used"
            misuse("this Matmul sends its work to the cube core, and is not registered", fix)
        return line

    @property
    def shares_both(self) -> bool:
        return bool(self._types.a.ib_share and self._types.b.ib_share)

    @property
    def _flag(self) -> int | None:
        """The cross-core flag by which the vendor's cube core answers this vector core."""
        if self._is_direct or self.is_dual:
            return None
        return 2 * self.number + (0 if self.shares_both else int(kernel_calls.core_info()[2]))

    def _do(self, work: Work, *, waits: bool = False, **options: Any) -> None:
        if self._role is Role.WORKS:
            work(links.own_cube())
        elif self._role is Role.ASKS and not self.is_dual:
            (self._line().call if waits else self._line().send)(work, flag=self._flag, **options)

    def _refuse_if_joint(self, call: str) -> None:
        if self.is_dual:
            misuse(f"{call} does not work with enableMixDualMaster", "use IterateAll")
        if self._is_remote and self.shares_both and not self._is_direct:
            misuse(f"{call} does not work when both A and B have IBSHARE", "use IterateAll, into GM")

    @named("Matmul's Init")
    def adopt(self, tiling: Any) -> None:
        if self._role is Role.IDLES:
            return
        self._adopt(tiling)
        kernel_calls.spend(ARCH.matmul_setup_cycles["constant" if self._constant else "run-time"])
        self._sent_single = self._single
        a, b, c, bias = self._types
        tiling, blocks = self._tiling, self._block_bytes(not a.is_trans, bool(b.is_trans))
        depths = (tiling.depth_a1, tiling.depth_b1)
        copied = (memory_of(side.position) != Memory.L1 for side in (a, b))
        operand_bytes = sum(size * depth * flag for size, depth, flag in zip(blocks, depths, copied, strict=True))
        result_bytes = l0c_bytes(tiling, a.dtype.bitwidth, bool(b.is_trans)) * (2 if tiling.db_l0c == 2 else 1)
        result_bytes *= memory_of(c.position) != Memory.L0C
        # A constant tiling says that there is a bias wherever there may be one.
        bias_bytes = round_up(tiling.base_n * bias.dtype.sizeof(), 64) * bool(tiling.is_bias and not self._constant)
        if self._role is Role.ASKS:
            self._line().l1_taken = max(self._line().l1_taken, operand_bytes + bias_bytes)
        self._do(lambda cube: cube.prepare(operand_bytes, result_bytes, bias_bytes), holds=None)

    def _reachable(self, place: Operand, length: int, dtype: Any) -> Operand:
        if self._role is Role.WORKS and place.memory == Memory.UB:
            misuse("a cube core has no UB, and this Matmul runs on one alone", "use GM, or mixed mode")
        if self._role is Role.WORKS:
            return place
        if place.memory != Memory.UB:
            return links.as_cube_sees(place)
        if not self._is_direct:
            workspace.check_for_data(length)
        return self._line().export(place, length, dtype)

    def _delivered(self, job: Job, batches: Batches | None = None, rounds: int = 1) -> Job:
        """With its operands where the cube core can read them."""
        bits = job.dtype.bitwidth

        def delivered(index: int, matrix: Matrix, extent: int) -> Matrix:
            rows, columns = (extent, job.k) if matrix.k_is_inner else (job.k, extent)
            if batches:
                length = batches.input_elements(index, rounds) * bits // 8
            elif matrix.is_nz:
                length = ((ceil_div(columns * bits, 256) - 1) * matrix.pitch + rows) * 32
            else:
                length = ceil_div(((rows - 1) * matrix.pitch + columns) * bits, 8)
            if scales := matrix.scales:
                place = self._reachable(scales.place, round_up(extent, 16) * scales.pitch * 2, job.dtype)
                matrix = matrix._replace(scales=scales._replace(place=place))
            return matrix._replace(place=self._reachable(matrix.place, length, job.dtype))

        for name, place in (("bias", job.bias), ("vector of scales", job.scales)):
            if place and place.memory == Memory.L1:
                raise Unsupported(f"a Matmul's {name} in L1 is not simulated yet")
        biases = batches.results * rounds if batches and job.config.is_bias_batch else 1
        return job._replace(
            a=delivered(0, job.a, job.m),
            b=delivered(1, job.b, job.n),
            bias=job.bias and self._reachable(job.bias, biases * job.n * job.bias_dtype.sizeof(), job.bias_dtype),
        )

    def _target(self, tensor: Any, job: Job, atomic: Number, is_packed: Any) -> tuple[Target, Operand | None]:
        """Where the cube core is to write, and the place in UB that it stands for, if any."""
        place, atomic = place_of(tensor, "C", job.result), operator.index(atomic)
        if not 0 <= atomic <= 3 or (atomic and place.memory != Memory.GM):
            misuse(f"enAtomic is {atomic} for a C in {Memory(place.memory).name}", "use 1, 2 or 3, and only with GM")
        if place.memory not in (Memory.GM, Memory.UB, Memory.L1) or (
            place.memory == Memory.L1 and not job.result_is_nz
        ):
            misuse(f"C cannot be sent to {Memory(place.memory).name} in this format", "use GM or UB, or NZ for TSCM")
        pitch = 0 if is_packed else self._pitch(job, place.memory)
        if place.memory != Memory.UB or self._role is Role.WORKS:
            return Target(self._reachable(place, 0, job.result), pitch, atomic), None
        if not self._is_direct:
            workspace.check_for_data(tensor.length)
        return Target(self._line().mirror(place.address, job.result, is_result=True), pitch), place

    def _fetch(self, place: Operand, source: Operand, rows: Sequence[int], *, waits: bool) -> None:
        self._line().fetch(place, source, *rows)
        if waits:
            calls.order("MTE2_V")

    def _spoil_rest(self, tensor: Any, length: int) -> None:
        """The vendor fetches as many bytes as the tensor has, however few the result has."""
        if tensor.length > length and self._types.c.format != CubeFormat.ND_ALIGN and not self._is_direct:
            kernel_calls.spoil(tensor.operand.moved(length), tensor.length - length)

    @staticmethod
    def _rows(job: Job, m: int, n: int, pitch: int) -> tuple[int, int, int]:
        """An m by n part of C as rows: their bytes, their number, and the bytes from each to the next."""
        size, unit = job.result.sizeof(), job.column_unit
        if job.result_is_nz:
            return m * unit * size, ceil_div(n, unit), pitch * unit * size
        return n * size, m, pitch * size

    @named("Iterate")
    def step(self, en_partial_sum: Any = False, sync: Any = True, local_c_matrix: Any = None) -> bool:
        """Computes the next block. Returns whether there was one."""
        if self._role is Role.IDLES:
            return False
        self._refuse_if_joint("Iterate")
        is_first = self._round is None
        if self._policy == Policy.NBuffer33MatmulPolicy:
            misuse("NBuffer33MatmulPolicy has no Iterate", "use IterateAll")
        if self._round is None:
            job = self._delivered(self._begin("Iterate", IterateMode.ITERATE_MODE_NORMAL, stays_open=bool(sync)))
            self._round, self._is_ahead = (job, collections.deque(tiles_of(job, self._policy))), False
        elif self._has_changed and not self._is_remote:
            self._round = self._delivered(self._job()), self._round[1]
        job, tiles = self._round
        if not tiles:
            self._round = None
            return False
        if en_partial_sum and job.counts[:2] != (1, 1):
            misuse("enPartialSum needs C on this core to be one base block", "make singleCoreM and N the base's")
        if self._role is Role.ASKS and not sync and memory_of(self._types.c.position) == Memory.UB:
            if is_first:
                self._compute_ahead(job, list(tiles))
            tiles.popleft()
            return True
        into = None if local_c_matrix is None else place_of(local_c_matrix, "C", job.sums)
        if (into.memory if into else None) != (Memory.L0C if memory_of(self._types.c.position) == Memory.L0C else None):
            misuse("Iterate takes a tensor in CO1 exactly when C's MatmulType says CO1", "make the two agree")
        self._last = job, tiles.popleft()
        work = functools.partial(
            Cube.multiply, job=job, tile=self._last[1], accumulates=bool(en_partial_sum), into=into
        )
        self._do(work, holds=True, reads_ub=self._reads_ub)
        return True

    def _own_workspace(self, call: str) -> Operand:
        return self._workspace or misuse(f"{call} keeps its results in a workspace", "call SetWorkspace first")

    def _compute_ahead(self, job: Job, tiles: list[Tile]) -> None:
        space, self._is_ahead = self._own_workspace("an asynchronous Iterate"), True
        lengths = [job.result_bytes(tile) for tile in tiles]
        places = [space.moved(offset) for offset in itertools.accumulate(lengths[:-1], initial=0)]
        works = (
            functools.partial(Cube.compute, jobs=[job], tiles=[tile], target=Target(place, 0))
            for tile, place in zip(tiles, places, strict=True)
        )
        tickets = self._line().send(*works, is_answered=True, reads_ub=self._reads_ub, flag=self._flag)
        self._results.extend(zip(tickets, places, ((length, 1, 0) for length in lengths), strict=True))

    def _take_result(self, tensor: Any, sync: Any, is_awaited: bool = True) -> GlobalTensor | None:
        ticket, place, rows = self._results.popleft()
        if ticket:
            self._line().wait(ticket)
        dtype = self._types.c.dtype
        if tensor is None:
            links.own_line().note_fetching()
            return GlobalTensor(GlobalAddress(place.address, dtype), rows[0] * rows[1] // dtype.sizeof())
        target = place_of(tensor, "C", dtype)
        if target.memory != Memory.UB:
            misuse("this result is in the workspace, and only UB can take it from there", "pass a LocalTensor")
        self._fetch(target, place, rows, waits=bool(sync))
        if not sync and is_awaited:
            calls.order("MTE2_V")
        return None

    @named("GetTensorC")
    def get_tensor_c(
        self,
        tensor: Any = None,
        en_atomic: Number = 0,
        en_sequential_write: Any = False,
        sync: Any = True,
        optional_tensor: Any = None,
    ) -> GlobalTensor | None:
        if self._role is Role.IDLES:
            return GlobalTensor() if tensor is None else None
        self._require_switch("GetTensorC", "enableGetTensorC", self._config.enable_get_tensor_c)
        if self._results:
            if optional_tensor is not None:
                raise Unsupported("an asynchronous GetTensorC to both GM and UB is not simulated yet")
            return self._take_result(tensor, sync)
        if not self._last and not sync and self._role is Role.ASKS and self._round and self._round[1]:
            self.step()
        if not self._last or tensor is None:
            misuse("GetTensorC has no result to fetch", "call it once for each block that Iterate computes")
        (job, tile), tensors = self._last, [tensor] if optional_tensor is None else [tensor, optional_tensor]
        if en_sequential_write and job.config.schedule_type == ENUMS["ScheduleType"].OUTER_PRODUCT:
            raise Unsupported("GetTensorC with enSequentialWrite under OUTER_PRODUCT is not simulated yet")
        if job.config.do_special_mdl and job.tiling.step_n > 1 and job.counts[1] > 1 and en_sequential_write:
            raise Unsupported("GetTensorC with enSequentialWrite under SpecialMDL is simulated only with stepN 1")
        targets = [self._target(one, job, en_atomic * (one is tensor), en_sequential_write) for one in tensors]
        self._do(
            _in_turn([functools.partial(Cube.send, job=job, tile=tile, target=to) for to, _ in targets]), waits=True
        )
        self._last = None
        for target, place in targets:
            if place and self._policy == Policy.SplitMMatmulPolicy:
                self._fetch_half(job, tile, place, target, waits=bool(sync))
            elif place:
                rows, _, columns = job.extent(tile)
                offset = job.offset(tile, target.pitch) if target.pitch else 0
                shape = self._rows(job, rows, columns, target.pitch) if target.pitch else (job.result_bytes(tile),)
                if target.pitch and not self._is_direct and not workspace.keeps_its_place(tensors[-1].length):
                    # The vendor fetches the whole tensor, from a new place of the workspace each time.
                    kernel_calls.spoil(place, tensors[-1].length * (optional_tensor is None))
                self._fetch(place.moved(offset), target.place.moved(offset), shape, waits=bool(sync))
                if not target.pitch:
                    self._spoil_rest(tensors[-1], shape[0])
        return None

    def _fetch_half(self, job: Job, tile: Tile, place: Operand, target: Target, *, waits: bool) -> None:
        """The first vector core gets the upper rows of a block, and the second the lower."""
        if target.pitch or job.result_is_nz:
            raise Unsupported("SplitMMatmulPolicy is simulated only for rows of C with enSequentialWrite")
        rows, _, columns = job.extent(tile)
        half, row, is_second = ceil_div(rows, 2), columns * job.result.sizeof(), kernel_calls.core_info()[2]
        self._fetch(
            place,
            target.place.moved(is_second * half * row),
            ((rows - half if is_second else half) * row,),
            waits=waits,
        )

    @named("GetTensorC")
    def fetch_padded(self, tensor: Any, height: int, width: int, src_gap: int = 0, dst_gap: int = 0) -> None:
        """With doPad: each row of the next result fills whole blocks of UB, with zeros after it."""
        if self._role is Role.IDLES:
            return
        if not self._results:
            raise Unsupported("GetTensorC with doPad is simulated only after an asynchronous Iterate")
        ticket, place, _ = self._results.popleft()
        if ticket:
            self._line().wait(ticket)
        dtype = self._types.c.dtype
        self._line().fetch_padded(place_of(tensor, "C", dtype), place, dtype.sizeof(), height, width, src_gap, dst_gap)
        calls.order("MTE2_V")

    def async_get_tensor_c(self, c: Any) -> None:
        if self._role is not Role.IDLES and self._results:
            self._require_switch("GetTensorC", "enableGetTensorC", self._config.enable_get_tensor_c)
            self._take_result(c, sync=False, is_awaited=False)
        else:
            self.get_tensor_c(c, en_sequential_write=True, sync=False)

    @named("WaitGetTensorC")
    def wait_get_tensor_c(self) -> None:
        if self._role is Role.ASKS:
            calls.order("MTE2_V")

    def _finish(self, work: Work, sync: Any, is_awaited: Any, **options: Any) -> None:
        """For the calls that compute a whole result."""
        self._round = self._last = None
        options |= {"reads_ub": self._reads_ub, "flag": self._flag}
        if self._role is Role.WORKS and self.is_dual:
            Server().serve(work)
            if sync and not self._is_direct:
                issue(Op.CountAnswers, flagId=self.number, onBoth=True)
        elif self._role is Role.WORKS:
            work(links.own_cube())
        elif sync:
            self._line().call(work, **options)
        else:
            tickets = self._line().send(work, is_answered=bool(is_awaited), **options)
            self._awaited.extend(tickets if is_awaited else ())

    @named("IterateAll")
    def iterate_all(
        self,
        tensor: Any,
        en_atomic: Number = 0,
        sync: Any = True,
        en_sequential_write: Any = False,
        wait_iterate_all: Any = False,
        fake_msg: Any = False,
    ) -> None:
        if self._role is Role.IDLES:
            return
        shares_one = bool(self._types.a.ib_share) != bool(self._types.b.ib_share) and not self._is_direct
        options = {"is_joint": self.is_dual or self.shares_both, "takes_turns": shares_one}
        if fake_msg or (self.is_dual and self._role is Role.ASKS):
            return self._finish(_in_turn([]), sync, wait_iterate_all, **options)
        job = self._delivered(self._begin("IterateAll", IterateMode.ITERATE_MODE_ALL))
        if en_sequential_write and not self._is_remote and self._policy != Policy.NBuffer33MatmulPolicy:
            message = "on a cube core that runs the kernel itself, IterateAll ignores enSequentialWrite"
            calls.report("bad-parameter", message, "leave it out, or use Iterate and GetTensorC", "warning")
            en_sequential_write = False
        if self._policy == Policy.SplitMMatmulPolicy:
            raise Unsupported("SplitMMatmulPolicy is simulated only with Iterate and GetTensorC")
        if job.config.is_partial_output:
            misuse("isPartialOutput gives a result for each step along K", "use Iterate and GetTensorC")
        target, place = self._target(tensor, job, en_atomic, en_sequential_write)
        if place and en_sequential_write:
            misuse("IterateAll into UB has no enSequentialWrite", "leave it out, or use Iterate and GetTensorC")
        if place and self.shares_both and not self._is_direct:
            misuse("C cannot be sent to UB when both A and B have IBSHARE", "give IterateAll a GlobalTensor")
        tiles = tiles_of(job, self._policy, is_order_free=not en_sequential_write)
        work: Work = functools.partial(Cube.compute, jobs=[job], tiles=tiles, target=target)
        if shares_one and job.config.do_ib_share_norm:
            work = _in_turn([lambda cube: sharing.check_unchanged(job, self._types, cube.site), work])
        self._finish(work, sync or place, wait_iterate_all, **options)
        if place:
            length, count, _ = self._rows(job, job.m, round_up(job.n, job.column_unit), target.pitch)
            self._fetch(place, target.place, (length * count,), waits=True)
            self._spoil_rest(tensor, length * count)

    @named("WaitIterateAll")
    def wait_iterate_all(self) -> None:
        if self._role is not Role.ASKS:
            return
        if not self._awaited:
            message = "the kernel hangs: it waits for a Matmul call that will not signal its end"
            calls.fail("deadlock", message, "make that call asynchronous, with waitIterateAll or waitIterateBatch set")
        self._line().wait(self._awaited.popleft())
        self._line().note_fetching()

    wait_iterate_batch = wait_iterate_all

    def _batch_works(
        self, target: Target, job: Job, batches: Batches, rounds: int, accumulates: Any = False
    ) -> list[Work]:
        if accumulates:
            raise Unsupported("IterateBatch with enPartialSum is not simulated yet")
        if job.a.scales or CubeFormat.COLUMN_MAJOR in (given.format for given in self._types):
            raise Unsupported("IterateBatch with scales or with COLUMN_MAJOR is not simulated yet")
        job = self._delivered(job, batches, rounds)
        tiles = tiles_of(job, self._policy, is_order_free=True)

        def work(cube: Cube, number: int) -> None:
            for jobs, place in batches.products(job, target, number):
                cube.compute(jobs, tiles, place)

        return [functools.partial(work, number=number) for number in range(rounds)]

    def _batches_of(self, job: Job, counts: Sequence[Number], strides: Sequence[Number], is_packed: Any) -> Batches:
        count_a, count_b, stride_a, stride_b = map(operator.index, (*counts, *strides))
        return Batches(job, self._types, (count_a, count_b), (stride_a, stride_b), bool(is_packed))

    @named("IterateBatch")
    def iterate_batch(
        self,
        tensor: Any,
        batch_a: Number = None,
        batch_b: Number = None,
        en_sequential_write: Any = False,
        matrix_stride_a: Number = 0,
        matrix_stride_b: Number = 0,
        matrix_stride_c: Number = 0,
        en_partial_sum: Any = False,
        en_atomic: Number = 0,
        sync: Any = True,
        wait_iterate_batch: Any = False,
    ) -> None:
        """Without counts, those of SetBatchNum."""
        if self._role is Role.IDLES:
            return
        self._refuse_if_joint("IterateBatch")
        job = self._begin("IterateBatch", IterateMode.ITERATE_MODE_BATCH)
        counts = self._batches if batch_a is None else (batch_a, batch_b)
        batches = self._batches_of(job, counts, (matrix_stride_a, matrix_stride_b), en_sequential_write)
        target, place = self._target(tensor, job, en_atomic, False)
        [work] = self._batch_works(target, job, batches, 1, en_partial_sum)
        self._finish(work, sync or place, wait_iterate_batch)
        if place:
            self._fetch(place, target.place, batches.result_rows(), waits=True)

    @named("IterateNBatch")
    def iterate_n_batch(
        self,
        batch_loop: Number,
        batch_a: Number,
        batch_b: Number,
        en_sequential_write: Any,
        matrix_stride_a: Number = 0,
        matrix_stride_b: Number = 0,
        matrix_stride_c: Number = 0,
        sync: Any = True,
        wait_iterate_batch: Any = False,
    ) -> None:
        if self._role is Role.IDLES:
            return
        self._refuse_if_joint("IterateNBatch")
        if not self._config.is_n_batch:
            misuse("IterateNBatch needs isNBatch", "set it in the MatmulConfig")
        if LayoutMode.NORMAL in (given.layout for given in self._types[:3]):
            misuse("IterateNBatch has no LayoutMode::NORMAL", "use IterateBatch, or another layout")
        job = self._begin("IterateNBatch", IterateMode.ITERATE_MODE_N_BATCH)
        space, rounds = self._own_workspace("IterateNBatch"), operator.index(batch_loop)
        batches = self._batches_of(job, (batch_a, batch_b), (matrix_stride_a, matrix_stride_b), en_sequential_write)
        works = self._batch_works(Target(space, 0), job, batches, rounds)
        tickets: Sequence[Ticket | None] = [None] * rounds
        if sync or wait_iterate_batch or self._role is Role.WORKS:
            self._finish(_in_turn(works), sync, wait_iterate_batch)
        else:
            tickets = self._line().send(*works, is_answered=True, reads_ub=self._reads_ub, flag=self._flag)
        places = (space.moved(batches.result_offset(number)) for number in range(rounds))
        self._results = collections.deque(zip(tickets, places, itertools.repeat(batches.result_rows()), strict=False))

    @named("GetBatchTensorC")
    def fetch_batch(self, tensor: Any = None) -> GlobalTensor | None:
        if self._role is Role.IDLES:
            return GlobalTensor() if tensor is None else None
        if not self._results:
            misuse("GetBatchTensorC has no result to fetch", "call it once for each round of IterateNBatch")
        return self._take_result(tensor, sync=True)

    @named("SetHF32")
    def set_hf32(self, enable_hf32: Any = False, trans_mode: Number = 0) -> None:
        values = {"hf32": bool(enable_hf32), "hf32_ties_to_zero": operator.index(trans_mode) == 1}
        works = [functools.partial(Cube.set_register, name=name, value=value) for name, value in values.items()]
        self._do(_in_turn(works), holds=None)
        self._send_alone("SetHF32")

    @named("End")
    def end(self) -> None:
        # The cube core ends an asynchronous product by itself, and its results can still be fetched.
        if self._is_ahead:
            return
        self._restart()
        self._last = None
        self._note_end()
        if self._role is Role.WORKS or links.own_line().is_open:
            self._do(Cube.end)


def _tilings(pairs: Sequence[tuple[Product, Any]]) -> list[Any]:
    """The cube core works by the tilings that it has registered, so a vector core may leave its own out."""
    block, *_, is_cube = kernel_calls.core_info()[:5]
    own, key = [tiling for _, tiling in pairs], ("registered tilings", block)
    if is_cube:
        launch_scope.kept[key] = own
    if is_cube or pairs[0][0].is_cube_only or pairs[0][0].is_dual or all(own):
        return own
    if key not in launch_scope.kept:
        links.own_line().call(lambda cube: None, holds=None)
    return [
        tiling or served for tiling, served in zip(own, [*launch_scope.kept[key], *[None] * len(own)], strict=False)
    ]


@named("the Matmul's registration")
def register(pairs: Sequence[tuple[Product, Any]]) -> bool:
    """Takes each object with its tiling, or None. Returns whether this core's part in the kernel is over."""
    vector_cores = kernel_calls.cores_of_block()[1]
    is_cube, first = kernel_calls.core_info()[4], pairs[0][0]
    if len(pairs) > MAX_OBJECTS:
        calls.fail("capacity", f"{len(pairs)} Matmul objects are registered", f"keep to {MAX_OBJECTS}")
    if not first.is_cube_only and not vector_cores:
        fix = "define ASCENDC_CUBE_ONLY before including lib/matmul_intf.h, or in Python set matmul_cube_only"
        misuse("Matmul is in mixed mode, and this kernel has no vector core to ask for the work", fix)
    for number, (product, _) in enumerate(pairs):
        product.number = number
        if not first.is_cube_only and (product.shares_both, product.is_dual) != (first.shares_both, first.is_dual):
            fix = "give all objects the same"
            misuse("these Matmul objects differ in enableMixDualMaster, or in IBSHARE for both A and B", fix)
    if not first.is_cube_only and not is_cube:
        if not first.is_dual and not first._is_direct:
            workspace.check_for_messages()
            issue(Op.CountAnswers, flagId=_START_FLAG, isAtStart=True)
        links.own_line().open()
    for (product, _), tiling in zip(pairs, _tilings(pairs), strict=True):
        if tiling or product.has_whole_tiling():
            product.adopt(tiling)
    if first.is_cube_only or first.is_dual or not is_cube:
        return first.is_cube_only and not is_cube
    kernel_calls.spend(ARCH.matmul_server_cycles)
    Server().serve()
    return True
