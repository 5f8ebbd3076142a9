"""A cube core that meets the same work in the same state issues the same instructions, so the engine plays them.

Only the addresses in GM, and the leases of local tensors, may differ from the recording's.
"""

import functools
from collections.abc import Callable, Hashable
from typing import Any

from ascsim.engine import kernel_calls, scripts
from ascsim.engine.issuing import Operand
from ascsim.kernel.enums import Memory
from ascsim.library import calls
from ascsim.library.matmul.cube import Lowering
from ascsim.library.matmul.dav3510 import TileLowering
from ascsim.library.matmul.jobs import Job, Target, Tile

_GM = int(Memory.GM)


class _State:
    """There is one for each value, so that a key need not hash that."""

    def __init__(self, value: tuple[Any, ...]) -> None:
        self.value = value


_state_for = functools.lru_cache(maxsize=1 << 14)(_State)
_shelf = scripts.Shelf[tuple[_State, bool]]()


def _with_places(job: Job, change: Callable[[Any], Any]) -> Job:
    a, b = job.a._replace(place=change(job.a.place)), job.b._replace(place=change(job.b.place))
    b = b._replace(indices=change(b.indices)) if b.indices else b
    if a.scales and b.scales:
        a = a._replace(scales=a.scales._replace(place=change(a.scales.place)))
        b = b._replace(scales=b.scales._replace(place=change(b.scales.place)))
    return job._replace(a=a, b=b, bias=job.bias and change(job.bias), scales=job.scales and change(job.scales))


class _Owners(list[Operand]):
    """The places of a call, in the order in which they are met."""

    def formed(self, place: Operand) -> Hashable:
        self.append(place)
        return place.dtype if place.memory == _GM else place.unleased()

    def marked(self, place: Operand) -> Operand:
        self.append(place.marked(len(self) + 1) if place.memory == _GM else place)
        return self[-1]


class Cube:
    """The calls of `Lowering`. While scripts are played, that object is left behind, and is caught up when needed."""

    def __init__(self, site: int) -> None:
        self._lowering = lowering = (TileLowering if calls.on_registers() else Lowering)(site)
        self.order, self.barrier = lowering.order, lowering.barrier
        self.site, self._block = site, kernel_calls.core_info()[0]
        self._state, self._is_behind = _state_for(lowering.state()), False
        self._job: Job | None = None

    def blame(self, site: int) -> None:
        self.site = site
        self._lowering.blame(site)

    def set_register(self, name: str, value: int) -> None:
        self._lowering.set_register(name, value)

    def prepare(self, operand_bytes: int, result_bytes: int, bias_bytes: int) -> None:
        self._catch_up().prepare(operand_bytes, result_bytes, bias_bytes)
        self._state, self._job = _state_for(self._lowering.state()), None

    def multiply(self, job: Job, tile: Tile, accumulates: bool = False, *, into: Operand | None = None) -> None:
        def work(lowering: Lowering, jobs: list[Job], place: Any) -> None:
            lowering.multiply(jobs[0], tile, accumulates, into=place)

        self._run(("multiply", tile, accumulates), [job], into, work)
        self._job = job

    def send(self, job: Job, tile: Tile, target: Target) -> None:
        def work(lowering: Lowering, jobs: list[Job], place: Operand) -> None:
            lowering.send(jobs[0], tile, target._replace(place=place))

        self._run(("send", tile, target[1:]), [job], target.place, work)

    def compute(self, jobs: list[Job], tiles: list[Tile], target: Target) -> None:
        def work(lowering: Lowering, jobs: list[Job], place: Operand) -> None:
            lowering.compute(jobs, tiles, target._replace(place=place))

        if tiles:
            self._run(("compute", *tiles, target[1:]), jobs, target.place, work)
            self._job = jobs[-1]

    def end(self) -> None:
        self._run(("end",), [], None, lambda lowering, jobs, place: lowering.end())
        self._job = None

    def _catch_up(self) -> Lowering:
        if self._is_behind:
            self._is_behind = False
            self._lowering.restore(self._state.value)
        return self._lowering

    def _run(
        self,
        call: tuple[Hashable, ...],
        jobs: list[Job],
        place: Operand | None,
        work: Callable[[Lowering, list[Job], Any], None],
    ) -> None:
        lowering, owners = self._lowering, _Owners()
        goes_on = bool(jobs) and jobs[0] is self._job
        block = self._block if jobs and jobs[0].config.enable_kdim_reorder_load else 0
        forms = [_with_places(job, owners.formed) for job in jobs]
        key = (
            call,
            lowering.to_nz,
            self._state,
            lowering.is_new_call,
            goes_on,
            block,
            *forms,
            place and owners.formed(place),
        )
        if (kept := _shelf.get(key)) and kept[0].play(self.site, owners):
            (self._state, lowering.is_new_call), self._is_behind = kept[1], True
            return
        owners = _Owners()
        marked = [_with_places(job, owners.marked) for job in jobs]
        place = place and owners.marked(place)
        self._catch_up().go_on_with(marked[0] if goes_on else None)
        script, _ = scripts.record(lambda: work(lowering, marked, place), scripts.new(self.site), owners)
        self._state = _state_for(lowering.state())
        if script:
            _shelf.keep(key, script, (self._state, lowering.is_new_call))
