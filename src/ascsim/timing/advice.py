"""What bounds a launch, and what its author could change."""

from collections.abc import Callable, Iterator

from ascsim.findings.locations import site_at
from ascsim.findings.wording import lines_of
from ascsim.isa.arch import Rates
from ascsim.report import Advice
from ascsim.timing.estimates import Line, Replayed, instruction_at, kind_of

# Less than this share of the launch, or than this time, is within the model's error.
LEAST_SHARE, LEAST_US = 0.1, 0.5
MAX_SITES = 3
_PIPE_WORDS = {
    "S": "scalar code",
    "V": "the vector pipe",
    "M": "the cube",
    "MTE1": "loads into L0 (MTE1)",
    "MTE2": "loads from GM (MTE2)",
    "MTE3": "stores to GM (MTE3)",
    "FIX": "Fixpipe",
}


def _busiest(replayed: Replayed) -> tuple[float, str]:
    return max((replayed.pipe_us(place, pipe), pipe) for place in replayed.cores for pipe in replayed.arch.pipes)


def bound(replayed: Replayed, task_us: float, rates: Rates) -> str:
    busy, pipe = _busiest(replayed)
    last_start = max(blocks[0].start for blocks in replayed.cores.values()) / replayed.mhz
    if last_start + rates.prologue_us + rates.completion_us > 0.5 * task_us:
        return "launch overhead"
    if replayed.result["hbm_cycles"] / replayed.mhz > 0.85 * task_us:
        return "HBM bandwidth"
    return _PIPE_WORDS[pipe] if busy > 0.6 * task_us else "waiting between pipes or cores"


class _Adviser:
    def __init__(self, replayed: Replayed, task_us: float, rates: Rates) -> None:
        self._replayed = replayed
        self.least = max(LEAST_SHARE * task_us, LEAST_US)
        self._working_us = max(map(replayed.core_us, replayed.cores)) - rates.prologue_us
        self.hbm_us = replayed.result["hbm_cycles"] / replayed.mhz

    def _slack(self, shortened: set[tuple[bool, int]]) -> float:
        """What a change can gain before a pipe that it leaves alone, or HBM, holds the launch up."""
        pipes = self._replayed.arch.pipes
        shortens_copies = any(pipes[pipe] != "V" for _, pipe in shortened)
        # Larger copies are fewer, and so take less scalar code too.
        shortened |= {(is_cube, pipes.index("S")) for is_cube, _ in shortened if shortens_copies}
        occupied = (
            sum(block.occupied[pipe] for block in blocks) / self._replayed.mhz
            for blocks in self._replayed.cores.values()
            for pipe in range(len(pipes))
            if (blocks[0].is_cube, pipe) not in shortened
        )
        return self._working_us - max(*occupied, 0 if shortens_copies else self.hbm_us)

    def blame(
        self, kind: str, message: str, fix: str, cycles: Callable[[Line], float], *, is_wait: bool = False
    ) -> Iterator[Advice]:
        times = {line: self._replayed.mean_us(cycles(line), line.is_cube) for line in self._replayed.lines}
        lost = sum(times.values())
        if lost < self.least:
            return
        total = min(lost, self._slack({(line.is_cube, line.pipe) for line in times if times[line] and not is_wait}))
        # A second buffer, or two pipes side by side, at best halves the time.
        total = min(total, self._working_us / 2) if is_wait else total
        if total >= self.least:
            share = total / lost
            worst = sorted(filter(times.get, times), key=lambda line: -times[line])
            worst = [line for line in worst if times[line] >= times[worst[0]] / 5]
            sites = [
                site
                for line in worst[:MAX_SITES]
                for site in site_at(lines_of(line.site), f"{times[line] * share:.3g} us")
            ]
            yield Advice(kind, message, fix, total, sites)

    def repeats(self, line: Line) -> bool:
        """Whether each core comes through this line more than once."""
        return line.instructions > sum(
            len(self._replayed.cores[place]) for place in self._replayed.places(kind_of(line.is_cube))
        )

    def uneven_cores(self, site: int) -> Iterator[Advice]:
        replayed = self._replayed
        slowest = max(replayed.cores, key=replayed.core_us)
        times = [replayed.core_us(place) for place in replayed.places(kind_of(replayed.cores[slowest][0].is_cube))]
        gain = max(times) - max(sum(times) / len(times), self.hbm_us)
        if gain >= self.least:
            message = f"the slowest core takes {max(times):.3g} us, and the quickest {min(times):.3g}"
            fix = "share the work out evenly, in as many blocks as the chip has cores"
            yield Advice("uneven-cores", message, fix, gain, site_at(lines_of(site)))


def advise(replayed: Replayed, task_us: float, rates: Rates, launch_site: int) -> list[Advice]:
    """The largest stake first."""
    adviser = _Adviser(replayed, task_us, rates)
    is_load = replayed.arch.pipes.index("MTE2").__eq__
    found = [
        *adviser.blame(
            "bank-conflict",
            "vector instructions wait for UB banks",
            "start the two sources an odd multiple of 256 bytes apart, and avoid block strides that are multiples of 2",
            lambda line: line.conflicts,
        ),
        *adviser.blame(
            "small-copy",
            "copies move GM in bursts too short to fill its requests",
            "copy at least 512 bytes in a burst, and several KiB in a call",
            lambda line: line.small * line.exposed_share,
        ),
        *adviser.blame(
            "misaligned-copy",
            "copies start in the middle of GM's 512-byte lines, and so touch more of them",
            "start each row and each core's share at a multiple of 512 bytes",
            lambda line: line.misaligned * line.exposed_share,
        ),
        *adviser.blame(
            "single-buffer",
            "loads wait for their buffer to be free, so they do not overlap the work on it",
            "give the queue 2 buffers in InitBuffer, or alternate between two tensors",
            lambda line: (line.waited + line.refills) * (is_load(line.pipe) and adviser.repeats(line)),
            is_wait=True,
        ),
        *adviser.blame(
            "barrier",
            "a barrier in a loop stops every pipe",
            "order only the two pipes that share data, with SetFlag and WaitFlag",
            lambda line: (
                line.waited * (instruction_at(replayed.arch, line.site) == "PipeBarrier" and adviser.repeats(line))
            ),
            is_wait=True,
        ),
        *adviser.uneven_cores(launch_site),
    ]
    return sorted(found, key=lambda advice: -advice.time_us)
