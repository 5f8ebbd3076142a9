"""How a Matmul object reaches a cube core: its own, or in mixed mode the one that serves its block.

A request is sent on the vector core's MTE3, so it follows that core's earlier stores. Data in UB travels through GM.
"""

import collections
import itertools
from collections.abc import Callable
from typing import Any, NamedTuple

from ascsim.device import launch_scope
from ascsim.engine import kernel_calls
from ascsim.findings import wording
from ascsim.isa.dav2201 import ARCH
from ascsim.kernel import core, scalars
from ascsim.kernel.enums import Memory
from ascsim.kernel.tensors import tag_of
from ascsim.library.matmul.cube import Cube
from ascsim.library.matmul.feeding import retyped
from ascsim.library.matmul.jobs import Place
from ascsim.library.matmul.resources import HANDLED, PIPES, Issuer

Work = Callable[[Cube], object]
# The engine's own signals have small negative keys, and the routines' begin with an address.
_FIRST_KEY = -16
_ANSWERING_PIPES = ("FIX", "MTE2")
_WITHOUT_BUFFER = ~((1 << 48) - 1)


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


class Ticket(NamedTuple):
    request: int
    work: int


class Line:
    """From one vector core to its cube core."""

    def __init__(self, block: int, sub_block: int) -> None:
        self._key = _FIRST_KEY - 2 * block - sub_block
        self.waiting: collections.deque[Request] = collections.deque()
        self.sent = 0
        self.is_open = False  # as the vector core sees it
        self.has_left = False  # as the cube core does
        self.l1_taken = 0  # by the largest tiling so far
        self._mirror = 0
        self._last_reader = self._answered = -1  # requests: the last to read the mirror, and the last known done
        self._has_fetched = False

    def request_key(self, number: int) -> tuple[int, int, int]:
        return self._key, number, -1

    def answer_key(self, ticket: Ticket) -> tuple[int, int, int]:
        return self._key, *ticket

    def send(
        self,
        *works: Work,
        is_answered: bool = False,
        holds: bool | None = False,
        is_joint: bool = False,
        is_last: bool = False,
        reads_ub: bool = False,
        site: int = 0,
    ) -> list[Ticket]:
        number, site = self.sent, site or kernel_calls.current_site()
        # The cube core may overwrite what this core has been fetching.
        pipes = ("MTE3", "MTE2") if self._has_fetched else ("MTE3",)
        self.waiting.append(Request(number, site, len(pipes), works, is_answered, holds, is_joint, is_last))
        for pipe in pipes:
            kernel_calls.send_signal(self.request_key(number), PIPES[pipe], site)
        self.sent, self._has_fetched = number + 1, False
        if reads_ub:
            self._last_reader = number
        return [Ticket(number, index) for index in range(len(works))]

    def wait(self, ticket: Ticket, site: int = 0) -> None:
        kernel_calls.await_signal(self.answer_key(ticket), len(_ANSWERING_PIPES), site or kernel_calls.current_site())

    def call(self, work: Work, **options: Any) -> None:
        """Sends a request, and waits until it and all before it are done."""
        [ticket] = self.send(work, is_answered=True, **options)
        self.wait(ticket, options.get("site", 0))
        self._answered = ticket.request

    def close(self) -> None:
        if self.is_open:
            self.is_open = False
            self.send(is_last=True)

    def mirror(self, address: int, dtype: scalars.DataType, *, is_result: bool) -> Place:
        """The place in GM that stands for an address of UB."""
        # Twice the size, so that a result that overruns UB is reported there.
        size = 2 * kernel_calls.memory_size(Memory.UB)
        self._mirror = self._mirror or launch_scope.allocate(2 * size, kernel_calls.current_site())
        return Place(self._mirror + is_result * size + address, tag_of(Memory.GM, dtype))

    def export(self, place: Place, length: int, dtype: scalars.DataType, site: int = 0) -> Place:
        """Copies bytes of UB to where the cube core can read them."""
        if self._last_reader > self._answered:
            self.call(lambda cube: None, holds=None, site=site)
        target, issuer = self.mirror(place.address, dtype, is_result=False), Issuer(site or kernel_calls.current_site())
        issuer.order("V_MTE3")
        _copy_bytes(issuer.issue if site else core.current().issue, target, place, length)
        return target

    def fetch(self, target: Place, source: Place, length: int, count: int = 1, pitch: int = 0) -> None:
        """Copies rows of a result from GM into UB. They are `pitch` bytes apart in both."""
        self._has_fetched = True
        if count > 1 and (length % 32 or pitch % 32):
            length, count = (count - 1) * pitch + length, 1
        _copy_bytes(core.current().issue, target, source, length, count, pitch - length if count > 1 else 0)

    def note_fetching(self) -> None:
        """The kernel is about to read a result from the workspace by itself."""
        self._has_fetched = True


def _copy_bytes(
    issue: Callable[..., int], target: Place, source: Place, length: int, count: int = 1, gap: int = 0
) -> None:
    ends = (word for place in (target, source) for word in (place.address, retyped(place.tag, scalars.uint8)))
    issue(HANDLED["copy_pad"], *ends, count, length, gap, gap // 32)


def line_of(block: int, sub_block: int) -> Line:
    key = ("line", block, sub_block)
    line: Line = launch_scope.kept.get(key) or launch_scope.kept.setdefault(key, Line(block, sub_block))
    return line


def own_line() -> Line:
    block, _, sub_block, *_ = kernel_calls.core_info()
    return line_of(block, sub_block)


def as_cube_sees(place: Place) -> Place:
    """A vector core's number for a buffer means nothing to the cube core."""
    return place if place.memory == Memory.GM else Place(place.address, place.tag & _WITHOUT_BUFFER)


class Server:
    def __init__(self) -> None:
        self._site, self._cube = kernel_calls.current_site(), own_cube()
        block = kernel_calls.core_info()[0]
        self._lines = [line_of(block, sub_block) for sub_block in range(kernel_calls.cores_of_block()[1])]
        self._holder: Line | None = None

    def _next(self) -> list[Line]:
        """The lines whose first request is to be served now. None are left once every vector core has ended."""
        while lines := [line for line in self._lines if not line.has_left]:
            allowed = [self._holder] if self._holder else lines
            for line in allowed:
                if line.waiting and not line.waiting[0].is_joint:
                    # To the back, so that the two take turns.
                    self._lines.sort(key=lambda other: other is line)
                    return [line]
            if all(line.waiting and line.waiting[0].is_joint for line in lines):
                return sorted(lines, key=lambda line: line.request_key(0), reverse=True)
            silent = [line for line in allowed if not line.waiting] or [line for line in lines if not line.waiting]
            kernel_calls.wait_for_any([line.request_key(line.sent) for line in silent], self._site)
        return []

    def serve(self, own_work: Work | None = None) -> None:
        """Until the vector cores have ended. With work of its own, until they have asked for that."""
        cube = self._cube
        while lines := self._next():
            requests = [line.waiting.popleft() for line in lines]
            for line, request in zip(lines, requests, strict=True):
                kernel_calls.await_signal(line.request_key(request.number), request.signals, request.site)
                line.has_left = request.is_last
            first = requests[0]
            is_own = own_work is not None and first.is_joint
            cube.blame(self._site if is_own else first.site)
            for index, work in enumerate([own_work] if own_work and is_own else first.works):
                work(cube)
                for (line, request), pipe in itertools.product(zip(lines, requests, strict=True), _ANSWERING_PIPES):
                    if request.is_answered:
                        kernel_calls.send_signal(line.answer_key(Ticket(request.number, index)), PIPES[pipe], cube.site)
            if is_own:
                return
            if first.holds is not None:
                self._holder = lines[0] if first.holds else None
        cube.blame(self._site)
        (own_work or Cube.end)(cube)


def _source_bytes(op: int, params: list[int], bits: int) -> int:
    """How far into its source a copy reads."""
    given = dict(zip((param.name for param in ARCH.instructions[op].handler.params), params, strict=True))
    if "ndNum" in given:
        last_row = (given["ndNum"] - 1) * given["srcNdMatrixStride"] + (given["nValue"] - 1) * given["srcDValue"]
        return max(last_row + given["dValue"], 0) * max(bits // 8, 1)
    if given["useCount"]:
        return given["count"] * bits // 256 * 32
    return max(given["blockCount"] * (given["blockLen"] + given["srcStride"]) - given["srcStride"], 0) * 32


def _check_clear_of_matmul(line: Line, place: Place, site: int) -> None:
    if place.address < line.l1_taken:
        message = f"a buffer at L1 {place.address:#x} lies in the {line.l1_taken} bytes that Matmul's tiling takes"
        fix = "take it from a TSCM queue, and leave room for it with SetBufferSpace"
        kernel_calls.fail_at(site, "library.capacity.error", wording.remember(message, fix))


def _forward_copy(op: int, site: int, words: list[int]) -> bool:
    line = launch_scope.kept.get(("line", *kernel_calls.core_info()[:3:2]))
    if not (line and line.is_open) or op not in (HANDLED["copy"], HANDLED["nd_to_nz"]):
        return False
    target, source, params = as_cube_sees(Place(*words[:2])), Place(*words[2:4]), words[4:]
    _check_clear_of_matmul(line, target, site)
    reads_ub = source.memory == Memory.UB
    if reads_ub:
        dtype = list(scalars.BY_CPP_NAME.values())[source.tag >> 56]
        source = line.export(source, _source_bytes(op, params, dtype.bitwidth), dtype, site)

    def copy(cube: Cube) -> None:
        cube.order("MTE1_MTE2")
        cube.barrier("MTE2")
        cube.issue(op, *target, *source, *params)
        cube.order("MTE2_MTE1")

    line.send(copy, holds=None, reads_ub=reads_ub, site=site)
    return True


kernel_calls.on_copy_to_l1(_forward_copy)
