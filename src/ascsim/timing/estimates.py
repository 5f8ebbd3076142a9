"""Turns the engine's replay of a launch into its predicted times and its profile."""

import math
import operator
import statistics
from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple

from ascsim.engine import limits
from ascsim.engine.native import engine
from ascsim.findings.locations import site_at
from ascsim.findings.wording import lines_of
from ascsim.isa import arch_of
from ascsim.isa.arch import Arch, Rates
from ascsim.platform import Platform
from ascsim.platform.chip import number
from ascsim.report import Launch, Site
from ascsim.report.profile import MAX_EVENTS, Event, LineTime, Profile

# For a chip whose file gives none: the Ascend910B1's.
DEFAULT_MHZ, DEFAULT_L2_SIZE = 1850, 192 << 20
# The profiler's names for the pipes.
PIPE_NAMES = {"S": "scalar", "V": "vec", "M": "mac", "MTE1": "mte1", "MTE2": "mte2", "MTE3": "mte3", "FIX": "fixpipe"}
# A timeline with fewer events than the chip has pipes would say nothing.
_FEWEST_EVENTS = 512


class CoreTime(NamedTuple):
    """One block's time on one core, in cycles."""

    place: int
    is_cube: bool
    start: float
    end: float
    gated: float  # how long it waited for other cores
    busy: list[float]
    occupied: list[float]  # without the latency that a following instruction could overlap


class Line(NamedTuple):
    """One site's instructions, in cycles over all cores."""

    site: int
    is_cube: bool
    pipe: int
    instructions: int
    busy: float
    waited: float
    conflicts: float
    small: float
    misaligned: float
    blocked: float  # what it lost by waiting for a buffer to be free


def kind_of(is_cube: bool) -> str:
    return "aic" if is_cube else "aiv"


def instruction_at(arch: Arch, site: int) -> str:
    opcode = engine.site(site)[0]
    return str(arch.instructions[opcode].name) if opcode >= 0 else "scalar code"


def _total(blocks: list[CoreTime]) -> CoreTime:
    """As if they had run without a gap."""
    first = blocks[0]
    if len(blocks) == 1:
        return first
    _, _, starts, ends, gated, *by_pipe = zip(*blocks, strict=True)
    busy, occupied = ([*map(math.fsum, zip(*rows, strict=True))] for rows in by_pipe)
    end = first.start + sum(map(operator.sub, ends, starts))
    return first._replace(end=end, gated=sum(gated), busy=busy, occupied=occupied)


class Replayed:
    def __init__(self, arch: Arch, recording: Any, rates: Rates, result: dict[str, Any], mhz: int) -> None:
        self.arch, self.recording, self.rates, self.result, self.mhz = arch, recording, rates, result, mhz
        self.lines = [Line(*line) for line in result["lines"]]
        # By the chip's cores, since one may run several blocks in turn.
        self.cores: dict[int, list[CoreTime]] = {}
        for core in result["cores"]:
            self.cores.setdefault(core[0], []).append(CoreTime._make(core))
        self.totals = {place: _total(blocks) for place, blocks in self.cores.items()}
        self._places = [[place for place, total in self.totals.items() if total.is_cube == kind] for kind in (0, 1)]

    def mean_us(self, cycles: float, is_cube: bool) -> float:
        return cycles / len(self._places[is_cube]) / self.mhz

    def core_us(self, place: int) -> float:
        total = self.totals[place]
        return (total.end - total.start) / self.mhz

    def pipes_us(self, places: Iterable[int], combine: Callable[[Sequence[float]], float]) -> dict[str, float]:
        """Each pipe's busy times on those cores, as one figure."""
        columns = zip(*[self.totals[place].busy for place in places], strict=True)
        return {pipe: combine(column) / self.mhz for pipe, column in zip(self.arch.pipes, columns, strict=True)}

    def places(self, kind: str) -> list[int]:
        return self._places[kind == "aic"]


def _costs(arch: Arch) -> list[tuple[float, ...]]:
    """For each instruction, as the engine's Pricing::Cost."""
    calls = arch.call_cycles
    return [
        (
            128 / entry.throughput[0],
            64 / entry.throughput[1],
            arch.vector_latencies.get(entry.name, 0),
            calls.get(entry.name, calls.get(str(entry.pipe), calls["other"])),
        )
        for entry in arch.instructions
    ]


def _name_of(place: int) -> str:
    return f"core{place // 3}.{('cubecore0', 'veccore0', 'veccore1')[place % 3]}"


class Timing:
    def __init__(self, platform: Platform, memory_sizes: dict[str, int], cores: dict[str, int], caches: str) -> None:
        self.arch = arch_of(platform)
        self.rates = self.arch.rates
        self._warm_rates = self.rates._replace(cold_us=0)
        self.mhz = number(platform, "AICoreSpec", "cube_freq") or DEFAULT_MHZ
        self._l2_size = number(platform, "SoCInfo", "l2_size") or DEFAULT_L2_SIZE
        self._memory_sizes, self._cores, self._caches = memory_sizes, cores, caches
        self._carried_l2 = engine.L2(self._l2_size) if caches == "carried" else None
        self._launched: set[str] = set()
        self._events_left = MAX_EVENTS

    def configure(self, device: Any, is_on: bool) -> None:
        device.configure_timing(is_on, self.rates, self.mhz, self._l2_size, _costs(self.arch), limits.RECORD_ENTRIES)

    def replay(self, recording: Any, kernel: str, *, timeline: bool) -> Replayed:
        is_cold = self._caches == "cold" or (self._caches == "carried" and kernel not in self._launched)
        self._launched.add(kernel)
        rates = self.rates if is_cold else self._warm_rates
        l2 = engine.L2(self._l2_size) if self._caches == "cold" else self._carried_l2
        # Each launch may take half of what is left, so that later ones get some too.
        events = self._events_left // 2 if timeline and self._events_left >= 2 * _FEWEST_EVENTS else 0
        replayed = Replayed(self.arch, recording, rates, recording.replay(rates, l2, events), self.mhz)
        self._events_left -= len(replayed.result["events"])
        return replayed

    def fill_in(self, launch: Launch, replayed: Replayed) -> float:
        """Returns the task time."""
        result, rates = replayed.result, self.rates
        launch.mhz, launch.record_bytes = self.mhz, result["record_bytes"]
        task_us: float = result["end"] / self.mhz + rates.completion_us
        launch.task_us = task_us
        cores_us, pipes_us = {}, dict[str, float]()
        for kind, pipes in (("aic", self.arch.cube_core_pipes), ("aiv", self.arch.vector_core_pipes)):
            if places := replayed.places(kind):
                cores_us[kind] = statistics.fmean([*map(replayed.core_us, places)])
                means = replayed.pipes_us(places, statistics.fmean)
                pipes_us |= {f"{kind}_{PIPE_NAMES[pipe]}": means[pipe] for pipe in pipes}
        launch.cores_us, launch.pipes_us = cores_us, pipes_us
        launch.work = {name: result[name] for name in ("cube_ops", "vector_ops", "gm_bytes", "hbm_bytes")}
        launch.peaks = {
            "cube_ops": self._cores["aic"] * self.mhz * result["cube_ops"] / (result["tile_steps"] or 1),
            "vector_ops": self._cores["aiv"] * self.mhz * result["vector_ops"] / (result["repeats"] or 1),
            "gm_bytes": self._cores["aic"] * rates.l2_rate * self.mhz,
            "hbm_bytes": rates.hbm_bytes_per_us,
        }
        return task_us

    def profile(self, replayed: Replayed) -> Profile:
        result, mhz = replayed.result, self.mhz
        profile = Profile(memory_sizes=self._memory_sizes)
        places = {place: index for index, place in enumerate(sorted(replayed.cores))}
        profile.cores = [*map(_name_of, places)]
        indices: dict[tuple[int, int], int] = {}

        def index_of(site: int, other_core: int = -1) -> int:
            if (site, other_core) not in indices:
                indices[site, other_core] = len(profile.sites)
                name = instruction_at(self.arch, site) + f" on {_name_of(other_core)}" * (other_core >= 0)
                profile.sites += site_at(lines_of(site), name) or [Site("", 0, name)]
            return indices[site, other_core]

        for place, pipe, site, start, duration, count, block, size, waited, *cause, idle, others in result["events"]:
            head = (places[place], self.arch.pipes[pipe], index_of(site), start / mhz, duration / mhz)
            wait = (waited / mhz, index_of(*cause) if cause[0] else -1)
            profile.events.append(Event(*head, count, block, size, *wait, idle / mhz, [*map(index_of, others)]))
        for line in replayed.lines:
            pipe = f"{kind_of(line.is_cube)}_{PIPE_NAMES[self.arch.pipes[line.pipe]]}"
            times = (replayed.mean_us(cycles, line.is_cube) for cycles in (line.busy, line.waited))
            profile.lines.append(LineTime(index_of(line.site), pipe, line.instructions, *times))
        if result["group"] != 1:
            how = (
                f"each event stands for up to {result['group']} instructions"
                if result["group"]
                else "this launch has none"
            )
            profile.thinned = f"a run's timelines hold about {MAX_EVENTS} events, so {how}"
        return profile
