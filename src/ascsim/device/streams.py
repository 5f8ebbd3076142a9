"""Streams and events. Work runs at once, in the order given; clocks then tell what a real device could reorder."""

from collections.abc import Callable
from dataclasses import dataclass, field

from ascsim.device.device import Use, allocation_at
from ascsim.device.server import server

Work = Callable[[], list[Use]]
# For each stream, how many of its tasks are known to have finished.
Clock = dict["Stream", int]
# Enough to hold every pending use of real programs; beyond it the oldest are taken as finished.
MAX_PENDING = 64


@dataclass(eq=False)
class Capture:
    """Work that was recorded instead of run, with a name for each task."""

    tasks: list[tuple[str, Work]] = field(default_factory=list)
    streams: list["Stream"] = field(default_factory=list)


@dataclass(eq=False)
class Stream:
    clock: Clock = field(default_factory=dict)
    capture: Capture | None = None


@dataclass(eq=False)
class Event:
    clock: Clock = field(default_factory=dict)
    capture: Capture | None = None
    time_us: float | None = None


def join(clock: Clock, other: Clock) -> None:
    for stream, count in other.items():
        clock[stream] = max(clock.get(stream, 0), count)


class Streams:
    def __init__(self) -> None:
        self.default = Stream()
        self._host: Clock = {}
        self._busy: set[Stream] = set()
        # By allocation: the latest task of each stream to make each use.
        self._pending: dict[int, dict[tuple[Stream, Use], int]] = {}

    def submit(self, stream: Stream, name: str, work: Work) -> None:
        if stream.capture:
            stream.capture.tasks.append((name, work))
            return
        join(stream.clock, self._host)
        task = stream.clock[stream] = stream.clock.get(stream, 0) + 1
        self._busy.add(stream)
        uses = work()
        self._check(uses, stream.clock, "race.streams")
        for use in uses:
            pending = self._pending.setdefault(use.allocation, {})
            pending.pop((stream, use), None)
            pending[stream, use] = task
            if len(pending) > MAX_PENDING:
                del pending[next(iter(pending))]

    def check_host(self, uses: list[Use], rule: str = "race.host") -> None:
        self._check(uses, self._host, rule)

    def _check(self, uses: list[Use], clock: Clock, rule: str) -> None:
        for use in uses if server.run.options.check and not server.device().is_stopped else ():
            for (stream, earlier), task in self._pending.get(use.allocation, {}).items():
                low, high = max(use.low, earlier.low), min(use.high, earlier.high)
                allocation = low < high and task > clock.get(stream, 0) and allocation_at(use.allocation)
                if allocation and (use.writes or earlier.writes):
                    facts = allocation.facts(low, high) | {"writes": use.writes, "wrote": earlier.writes}
                    server.run.findings.add(rule, use.site, earlier.site, **facts)

    def wait_for(self, clock: Clock) -> None:
        join(self._host, clock)
        self._busy = {stream for stream in self._busy if stream.clock[stream] > self._host.get(stream, 0)}
        if not self._busy:
            self._pending.clear()

    def wait_for_all(self) -> None:
        for stream in list(self._busy):
            self.wait_for(stream.clock)
