"""How a Matmul object reaches a cube core: its own, or in mixed mode the one that serves its block.

A request is sent on the vector core's MTE3, so it follows that core's earlier stores. Data in UB travels through GM.
"""

import collections
import functools
import itertools
from collections.abc import Callable
from typing import Any, NamedTuple

from ascsim.device import launch_scope
from ascsim.engine import kernel_calls, routines
from ascsim.engine.issuing import Operand, issue
from ascsim.engine.routines.step import Step
from ascsim.kernel import core, scalars
from ascsim.kernel.core import Op
from ascsim.kernel.enums import Memory
from ascsim.library import calls
from ascsim.library.matmul.resources import HANDLED, PIPES, Issuer
from ascsim.library.matmul.scripted import Cube

Work = Callable[[Cube], object]
# The engine's own signals have small negative keys, and the routines' begin with an address.
_FIRST_KEY = -16
_ANSWERING_PIPES = ("FIX", "MTE2")
_REQUEST = -1  # the part of a key that is otherwise the work that is answered


def own_cube() -> Cube:
    """That of the running cube core, with its instructions blamed on the present call."""
    key, site = ("cube", kernel_calls.core_info()[0]), kernel_calls.current_site()
    cube: Cube = launch_scope.kept.get(key) or launch_scope.kept.setdefault(key, Cube(site))
    cube.blame(site)
    return cube


class Request(NamedTuple):
    number: int
    site: int
    signals: int
    works: tuple[Work, ...]
    is_answered: bool  # after each of its works
    holds: bool | None  # whether L0C has a result afterwards, for which the other core must wait; None: as before
    is_joint: bool  # both vector cores send it, and it is done once
    is_last: bool
    takes_turns: bool  # it is served only after one such request of the other vector core


class Ticket(NamedTuple):
    request: int
    work: int
    flag: int | None  # the cross-core flag by which the chip would answer


class Line:
    """From one vector core to its cube core."""

    def __init__(self, block: int, sub_block: int) -> None:
        self.channel = _FIRST_KEY - 2 * block - sub_block
        self.waiting: collections.deque[Request] = collections.deque()
        self.sent = 0
        self.is_open = False  # as the vector core sees it
        self.has_left = False  # as the cube core does
        self.l1_taken = 0  # by the largest tiling so far
        self._mirror = 0
        self._last_reader = self._answered = -1  # requests: the last to read the mirror, and the last known done
        self._has_fetched = False

    def signal(self, number: int, part: int, pipe: str, site: int) -> None:
        issue(Op.Signal, channel=self.channel, number=number, part=part, pipe=PIPES[pipe], within=site)

    def await_signals(self, number: int, part: int, count: int, site: int) -> None:
        key = {"channel": self.channel, "number": number, "part": part}
        issue(Op.AwaitSignal, **key, signals=count, waiters=1, hangRule=b"deadlock.matmul_answer", within=site)

    def send(
        self,
        *works: Work,
        is_answered: bool = False,
        holds: bool | None = False,
        is_joint: bool = False,
        is_last: bool = False,
        takes_turns: bool = False,
        reads_ub: bool = False,
        flag: int | None = None,
        site: int = 0,
    ) -> list[Ticket]:
        number, site = self.sent, site or kernel_calls.current_site()
        # The cube core may overwrite what this core has been fetching.
        pipes = ("MTE3", "MTE2") if self._has_fetched else ("MTE3",)
        request = Request(number, site, len(pipes), works, is_answered, holds, is_joint, is_last, takes_turns)
        self.waiting.append(request)
        if is_answered and flag is not None:
            # A cube core's flag reaches both vector cores, and stays set on the one that does not wait for it.
            issue(Op.CountAnswers, flagId=flag, change=len(works), onBoth=not is_joint, within=site)
        for pipe in pipes:
            self.signal(number, _REQUEST, pipe, site)
        self.sent, self._has_fetched = number + 1, False
        if reads_ub:
            self._last_reader = number
        return [Ticket(number, index, flag) for index in range(len(works))]

    def wait(self, ticket: Ticket, site: int = 0) -> None:
        site = site or kernel_calls.current_site()
        self.await_signals(ticket.request, ticket.work, len(_ANSWERING_PIPES), site)
        if ticket.flag is not None:
            issue(Op.CountAnswers, flagId=ticket.flag, change=-1, within=site)

    def call(self, work: Work, **options: Any) -> None:
        """Sends a request, and waits until it and all before it are done."""
        [ticket] = self.send(work, is_answered=True, **options)
        self.wait(ticket, options.get("site", 0))
        self._answered = ticket.request

    def open(self) -> None:
        self.is_open = True
        issue(Op.RelayCopies, isOn=True)

    def close(self) -> None:
        if self.is_open:
            self.is_open = False
            issue(Op.RelayCopies, isOn=False)
            self.send(is_last=True)

    def mirror(self, address: int, dtype: scalars.DataType, *, is_result: bool) -> Operand:
        """The place in GM that stands for an address of UB."""
        # Twice the size, so that a result that overruns UB is reported there.
        size = 2 * kernel_calls.memory_size(Memory.UB)
        self._mirror = self._mirror or launch_scope.allocate(2 * size, kernel_calls.current_site())
        return Operand(self._mirror + is_result * size + address, Memory.GM, dtype.index)

    def export(self, place: Operand, length: int, dtype: scalars.DataType, site: int = 0) -> Operand:
        """Copies bytes of UB to where the cube core can read them."""
        if self._last_reader > self._answered:
            self.call(lambda cube: None, holds=None, site=site)
        target = self.mirror(place.address, dtype, is_result=False)
        Issuer(site or kernel_calls.current_site()).order("V_MTE3")
        _copy_bytes(functools.partial(issue, site=site) if site else core.current().issue, target, place, length)
        return target

    def fetch(self, target: Operand, source: Operand, length: int, count: int = 1, pitch: int = 0) -> None:
        """Copies rows of a result from GM into UB. They are `pitch` bytes apart in both."""
        self._has_fetched = True
        if count > 1 and (length % 32 or pitch % 32):
            length, count = (count - 1) * pitch + length, 1
        _copy_bytes(core.current().issue, target, source, length, count, pitch - length if count > 1 else 0)

    def fetch_padded(
        self, target: Operand, source: Operand, size: int, rows: int, width: int, src_gap: int, dst_gap: int
    ) -> None:
        self._has_fetched = True
        shape = {"blockCount": rows, "blockLen": width * size, "srcStride": src_gap, "dstStride": dst_gap}
        ends = target.viewed(scalars.uint8.index), source.viewed(scalars.uint8.index)
        core.current().issue(HANDLED["copy_pad"], *ends, **shape, isPad=1, rightPadding=-width * size % 32)

    def note_fetching(self) -> None:
        """The kernel is about to read a result from the workspace by itself."""
        self._has_fetched = True


def _copy_bytes(
    issue: Callable[..., int], target: Operand, source: Operand, length: int, count: int = 1, gap: int = 0
) -> None:
    ends = target.viewed(scalars.uint8.index), source.viewed(scalars.uint8.index)
    issue(HANDLED["copy_pad"], *ends, blockCount=count, blockLen=length, srcStride=gap, dstStride=gap // 32)


def line_of(block: int, sub_block: int) -> Line:
    key = ("line", block, sub_block)
    line: Line = launch_scope.kept.get(key) or launch_scope.kept.setdefault(key, Line(block, sub_block))
    return line


def own_line() -> Line:
    block, _, sub_block, *_ = kernel_calls.core_info()
    return line_of(block, sub_block)


def as_cube_sees(place: Operand) -> Operand:
    """A vector core's number for a buffer means nothing to the cube core."""
    return place if place.memory == Memory.GM else Operand(place.address, place.memory, place.dtype)


class Server:
    def __init__(self) -> None:
        self._site, self._cube = kernel_calls.current_site(), own_cube()
        block = kernel_calls.core_info()[0]
        self._lines = [line_of(block, sub_block) for sub_block in range(kernel_calls.cores_of_block()[1])]
        self._holder: Line | None = None
        self._had_turn = self._lines[-1] if self._lines[1:] else None

    def _next(self) -> list[Line]:
        """The lines whose first request is to be served now. None are left once every vector core has ended."""
        while lines := [line for line in self._lines if not line.has_left]:
            allowed = [self._holder] if self._holder else lines
            for line in allowed:
                is_early = line.waiting and line.waiting[0].takes_turns and line is self._had_turn
                if line.waiting and not line.waiting[0].is_joint and not is_early:
                    # To the back, so that the two take turns.
                    self._lines.sort(key=lambda other: other is line)
                    return [line]
            if all(line.waiting and line.waiting[0].is_joint for line in lines):
                return sorted(lines, key=lambda line: line.channel, reverse=True)
            silent = [line for line in allowed if not line.waiting] or [line for line in lines if not line.waiting]
            if not silent:
                message = "the kernel hangs: with IBShare the cube core takes IterateAll from its vector cores in turn"
                fix = "call it as often on each of the two, with fakeMsg where one has no work"
                calls.fail("deadlock", message, fix, allowed[0].waiting[0].site)
            keys = {"channel": silent[0].channel, "number": silent[0].sent, "part": _REQUEST}
            keys |= {"otherChannel": silent[-1].channel, "otherNumber": silent[-1].sent}
            issue(Op.AwaitEither, **keys, hangRule=b"deadlock.matmul_request", within=self._site)
        return []

    def serve(self, own_work: Work | None = None) -> None:
        """Until the vector cores have ended. With work of its own, until they have asked for that."""
        cube = self._cube
        while lines := self._next():
            requests = [line.waiting.popleft() for line in lines]
            for line, request in zip(lines, requests, strict=True):
                line.await_signals(request.number, _REQUEST, request.signals, request.site)
                line.has_left = request.is_last
            first = requests[0]
            if first.takes_turns and self._had_turn:
                self._had_turn = lines[0]
            is_own = own_work is not None and first.is_joint
            cube.blame(self._site if is_own else first.site)
            for index, work in enumerate([own_work] if own_work and is_own else first.works):
                work(cube)
                for (line, request), pipe in itertools.product(zip(lines, requests, strict=True), _ANSWERING_PIPES):
                    if request.is_answered:
                        line.signal(request.number, index, pipe, cube.site)
            if is_own:
                return
            if first.holds is not None:
                self._holder = lines[0] if first.holds else None
        cube.blame(self._site)
        (own_work or Cube.end)(cube)


def _source_bytes(given: dict[str, int], bits: int) -> int:
    """How far into its source a copy reads."""
    if "ndNum" in given:
        last_row = (given["ndNum"] - 1) * given["srcNdMatrixStride"] + (given["nValue"] - 1) * given["srcDValue"]
        return max(last_row + given["dValue"], 0) * max(bits // 8, 1)
    if given["useCount"]:
        return given["count"] * bits // 256 * 32
    return max(given["blockCount"] * (given["blockLen"] + given["srcStride"]) - given["srcStride"], 0) * 32


def _check_clear_of_matmul(line: Line, place: Operand, site: int) -> None:
    if place.address < line.l1_taken:
        message = f"a buffer at L1 {place.address:#x} lies in the {line.l1_taken} bytes that Matmul's tiling takes"
        fix = "take it from a TSCM queue, and leave room for it with SetBufferSpace"
        calls.fail("capacity", message, fix, site)


def _copy_on_cube(step: Step) -> None:
    """A vector core has no way into L1. Where it has registered a Matmul, the cube core makes such copies for it."""
    line, site, op, params = own_line(), step.site, step.entry.index, step.params
    target, source = as_cube_sees(step.operand("dst")), step.operand("src", as_given=True)
    _check_clear_of_matmul(line, target, site)
    reads_ub = source.memory == Memory.UB
    if reads_ub:
        dtype = scalars.BY_INDEX[source.dtype]
        source = line.export(source, _source_bytes(params, dtype.bitwidth), dtype, site)

    def copy(cube: Cube) -> None:
        cube.order("MTE1_MTE2")
        cube.barrier("MTE2")
        issue(op, target, source, **params, site=cube.site)
        cube.order("MTE2_MTE1")

    line.send(copy, holds=None, reads_ub=reads_ub, site=site)


routines.OFFERED["copy_on_cube"] = _copy_on_cube
