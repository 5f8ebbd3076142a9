"""What a launch's author could change. The time at stake is what a replay gains with the cause removed."""

import enum
import functools
import math
from collections.abc import Callable, Iterator, Sequence

from ascsim.findings.locations import site_at
from ascsim.findings.wording import lines_of
from ascsim.report import Advice
from ascsim.timing.estimates import CoreTime, Line, Replayed, instruction_at, kind_of

# Less than this share of the launch, or than this time, is within the model's error.
LEAST_SHARE, LEAST_US = 0.1, 0.5
MAX_SITES = 3
# A record of this many entries is replayed again for a few of its blocks only.
LONG_RECORD, SAMPLED_BLOCKS = 20_000, 4

# As native/timeline/repair.h numbers them.
_Repair = enum.IntEnum(
    "_Repair", "NONE BANKS MERGED_COPIES ALIGNED_COPIES ONE_MORE_BUFFER NO_BARRIERS EVEN_CORES", start=0
)


class _Adviser:
    def __init__(self, replayed: Replayed, task_us: float) -> None:
        self._replayed = replayed
        self._least = max(LEAST_SHARE * task_us, LEAST_US)

    def _end(
        self, repair: _Repair, lines: Sequence[Line] = (), shares: Sequence[float] = (), blocks: Sequence[int] = ()
    ) -> float:
        replayed, sites = self._replayed, [line.site for line in lines]
        return float(replayed.recording.repaired_end(replayed.rates, repair, sites, shares, blocks))

    @functools.cached_property
    def _sample(self) -> tuple[list[int], float]:
        """The blocks to replay, the last to end among them, and their end with nothing changed. None stands for all."""
        result = self._replayed.result
        cores, room = [CoreTime(*core) for core in result["cores"]], result["room"]
        if result["entries"] < LONG_RECORD or not result["are_apart"] or room < 3 * SAMPLED_BLOCKS:
            return [], result["end"]
        last = max(range(len(cores)), key=lambda core: cores[core].end) * room // len(cores)
        blocks = [(last + index * room // SAMPLED_BLOCKS) % room for index in range(SAMPLED_BLOCKS)]
        return blocks, self._end(_Repair.NONE, blocks=blocks)

    def _gain(self, repair: _Repair, lines: Sequence[Line]) -> float:
        blocks, end = self._sample
        return (
            (1 - self._end(repair, lines, blocks=blocks) / end)
            * float(self._replayed.result["end"])
            / self._replayed.mhz
        )

    def _slack(self, shortened: set[tuple[bool, int]]) -> float:
        """The most that a change can gain before a pipe that it leaves alone, or HBM, holds the launch up."""
        replayed = self._replayed
        pipes = replayed.arch.pipes
        occupied = (
            total.start + time
            for total in replayed.totals.values()
            for pipe, time in enumerate(total.occupied)
            if (total.is_cube, pipe) not in shortened
        )
        hbm = 0 if any(pipes[pipe] != "V" for _, pipe in shortened) else replayed.result["hbm_cycles"]
        return float(replayed.result["end"] - max(*occupied, hbm)) / replayed.mhz

    def blame(
        self, kind: str, repair: _Repair, message: str, fix: str, cycles: Callable[[Line], float]
    ) -> Iterator[Advice]:
        replayed = self._replayed
        times = {line: replayed.mean_us(lost, line.is_cube) for line in replayed.lines if (lost := cycles(line))}
        is_wait = repair in (_Repair.ONE_MORE_BUFFER, _Repair.NO_BARRIERS)
        # A replay is spent only on what could gain enough.
        if math.fsum(times.values()) < self._least:
            return
        if self._slack({(line.is_cube, line.pipe) for line in times if not is_wait}) < self._least:
            return
        if (gain := self._gain(repair, list(times))) < self._least:
            return
        share = gain / math.fsum(times.values())
        worst = sorted(times, key=lambda line: -times[line])[:MAX_SITES]
        sites = [
            site
            for line in worst
            if times[line] >= times[worst[0]] / 5
            for site in site_at(lines_of(line.site), f"{times[line] * share:.3g} us")
        ]
        yield Advice(kind, message, fix, gain, sites)

    def repeats(self, line: Line) -> bool:
        """Whether each core comes through this line more than once."""
        cores = self._replayed.cores
        return line.instructions > sum([len(cores[place]) for place in self._replayed.places(kind_of(line.is_cube))])

    def uneven_cores(self, site: int) -> Iterator[Advice]:
        replayed = self._replayed
        working = {
            place: (total.end - total.start - total.gated) / replayed.mhz for place, total in replayed.totals.items()
        }
        slowest = max(working, key=working.__getitem__)
        times = {place: working[place] for place in replayed.places(kind_of(replayed.cores[slowest][0].is_cube))}
        mean = sum(times.values()) / len(times)
        if working[slowest] - max(mean, replayed.result["hbm_cycles"] / replayed.mhz) < self._least:
            return
        shares = [mean / max(times.get(place, 0), mean) for place in range(max(times) + 1)]
        gain = (replayed.result["end"] - self._end(_Repair.EVEN_CORES, shares=shares)) / replayed.mhz
        if gain >= self._least:
            message = (
                f"the slowest core works for {working[slowest]:.3g} us, and the quickest for {min(times.values()):.3g}"
            )
            fix = "share the work out evenly, in as many blocks as the chip has cores"
            yield Advice("uneven-cores", message, fix, gain, site_at(lines_of(site)))


def advise(replayed: Replayed, task_us: float, launch_site: int) -> list[Advice]:
    """The largest stake first."""
    adviser = _Adviser(replayed, task_us)
    found = [
        *adviser.blame(
            "bank-conflict",
            _Repair.BANKS,
            "vector instructions wait for UB banks",
            "start the two sources an odd multiple of 256 bytes apart, and avoid block strides that are multiples of 2",
            lambda line: line.conflicts,
        ),
        *adviser.blame(
            "small-copy",
            _Repair.MERGED_COPIES,
            "copies move GM in bursts too short to fill its requests",
            "copy at least 512 bytes in a burst, and several KiB in a call",
            lambda line: line.small and line.small * adviser.repeats(line),
        ),
        *adviser.blame(
            "misaligned-copy",
            _Repair.ALIGNED_COPIES,
            "copies start in the middle of GM's 512-byte lines, and so touch more of them",
            "start each row and each core's share at a multiple of 512 bytes",
            lambda line: line.misaligned,
        ),
        *adviser.blame(
            "single-buffer",
            _Repair.ONE_MORE_BUFFER,
            "work waits for its buffer to be free, so it does not overlap the work before it",
            "give these queues one more buffer in InitBuffer, or take turns with one more tensor",
            lambda line: line.blocked and line.blocked * adviser.repeats(line),
        ),
        *adviser.blame(
            "barrier",
            _Repair.NO_BARRIERS,
            "a barrier in a loop stops every pipe",
            "order only the pipes that share data, with SetFlag and WaitFlag",
            lambda line: (
                line.waited
                and line.waited * (instruction_at(replayed.arch, line.site) == "PipeBarrier" and adviser.repeats(line))
            ),
        ),
        *adviser.uneven_cores(launch_site),
    ]
    return sorted(found, key=lambda advice: -advice.time_us)
