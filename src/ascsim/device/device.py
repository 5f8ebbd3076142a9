"""One simulated device: its memory and its launches."""

import contextlib
import dataclasses
import os
from typing import Any, NamedTuple

from ascsim.device import guard, launch_scope
from ascsim.device.options import Options
from ascsim.device.run import Run
from ascsim.engine import limits, routines
from ascsim.engine.native import engine
from ascsim.errors import InvalidInput, Unsupported
from ascsim.findings import locations, polling
from ascsim.findings.collecting import Findings, Sink
from ascsim.findings.wording import Running, lines_of
from ascsim.isa import ARCHS
from ascsim.isa.arch import Arch
from ascsim.platform import Platform
from ascsim.platform.ascendc import MEMORY_FIGURES, PlatformAscendC
from ascsim.platform.chip import number
from ascsim.report import Launch
from ascsim.timing import advice
from ascsim.timing.estimates import Timing
from ascsim.timing.tasks import Tasks, add_schedule

MAX_CORES = 256  # the engine's slots
MAX_LOCAL_MEMORY = 2 << 20
DEFAULT_MEMORY = 64 << 30  # for a chip whose file gives none


class Use(NamedTuple):
    """The stretch of one allocation that some work read or wrote."""

    allocation: int
    low: int
    high: int
    writes: bool
    site: int


class Allocation(NamedTuple):
    start: int
    end: int
    site: int
    freed: bool
    free_site: int
    device: int

    def facts(self, low: int, high: int) -> dict[str, int]:
        span = {"low": low - self.start, "high": high - self.start}
        return {**span, "start": 0, "length": self.end - self.start, "origin": self.site}


class Kernel(NamedTuple):
    name: str
    type: int  # an index into the Arch's kernel types
    is_declared: bool
    auto_sync: bool
    run_on_vector: int
    run_on_cube: int
    tasks: Tasks | None = None  # of a graph, one for each block
    schedule_mode: int = 0  # 1 if it starts only once all its cores are free


def allocation_at(address: int) -> Allocation | None:
    found = engine.find_allocation(address)
    return Allocation(*found) if found else None


def _loop_around(arch: Arch, site: int) -> int:
    op, frames = engine.site(site)[:2]
    return int(polling.loop_around(lines_of(site), arch.instructions[op].name, locations.user_module(frames)))


def _instruction_set() -> int:
    names: list[str] = engine.INSTRUCTION_SETS
    wanted = os.environ.get("ASCSIM_ISA") or names[-1]
    if wanted not in names:
        raise InvalidInput(f"ASCSIM_ISA is {wanted!r}, and this machine runs {', '.join(names)}")
    return names.index(wanted)


class Device:
    def __init__(self, number: int, run: Run) -> None:
        self.number, self.run = number, run
        self._native = engine.device(number)
        self._native.connect(
            routines.run, lambda *facts: self.findings.first(*facts), lambda site: _loop_around(self.run.arch, site)
        )
        # As on the chip, nothing more runs once a kernel has been stopped.
        self.is_stopped = False
        self.allocated = 0
        self.time_us = 0.0  # the predicted time of all launches so far, which is what events record
        self._live: set[int] = set()
        self._configured: tuple[Platform, Options] | None = None
        self.last_uses: list[Use] = []  # of its latest launch

    @property
    def platform(self) -> Platform:
        return self.run.platform

    @property
    def options(self) -> Options:
        return self.run.options

    @property
    def sink(self) -> Sink:
        return self.run.sink

    @property
    def findings(self) -> Findings:
        return self.run.findings

    @property
    def memory_size(self) -> int:
        return min(number(self.platform, "SoCInfo", "memory_size") or DEFAULT_MEMORY, limits.DEVICE_MEMORY)

    def _configure(self) -> None:
        chip = PlatformAscendC(self.platform)
        if chip.arch not in ARCHS:
            names = " and ".join(arch.name for arch in ARCHS.values())
            raise Unsupported(f"kernels run only on {names} chips, and {self.platform.name} is dav-{chip.arch}")
        on_chip = {
            name: size if isinstance(size, int) else number(self.platform, *MEMORY_FIGURES[size])
            for name, *_, size in self.run.arch.memories[1:]
        }
        sizes = list(on_chip.values())
        cube, vector = chip.core_num_aic(), chip.core_num_aiv()
        if not cube or vector < 2 or cube + vector > MAX_CORES or max(sizes) > MAX_LOCAL_MEMORY or sizes[0] < 8 << 10:
            raise InvalidInput(
                f"{self.platform.name} cannot run kernels: a chip needs a cube core, 2 vector cores and 8 KiB of UB, "
                f"and may have {MAX_CORES} cores in all and {MAX_LOCAL_MEMORY >> 20} MiB in each on-chip memory"
            )
        legal = [
            self.run.legality.allows(signature)
            for entry in self.run.arch.instructions
            for signature in entry.signatures
        ]
        check, pedantic = self.options.check, self.options.pedantic
        self._native.configure(cube, vector, [0, *sizes], legal, check, pedantic, _instruction_set())
        self._timing = Timing(self.platform, on_chip, {"aic": cube, "aiv": vector})
        self._timing.configure(self._native, self.options.timing)
        self._configured = self.platform, self.options

    def launch(self, kernel: Kernel, blocks: int, closure: int, workspace: int, site: int) -> list[Use]:
        if self._configured != (self.platform, self.options):
            self._configure()
        if not 1 <= blocks <= limits.BLOCKS and not kernel.tasks:
            self.findings.add("parameter.blocks", site, value=blocks, at_caller=True)
            self.is_stopped = True
        if self.is_stopped:
            return []
        self.findings.running = Running(
            kernel.name, self.run.arch.kernel_types[kernel.type], blocks, bool(kernel.tasks)
        )
        auto_sync = kernel.auto_sync and self.options.auto_sync
        is_compiled = kernel.run_on_vector != engine.RUN_PYTHON
        with guard.kernel(kernel.name, self.findings) if is_compiled else contextlib.nullcontext():
            result = self._native.launch(
                kernel.type,
                kernel.is_declared,
                auto_sync,
                blocks,
                closure,
                kernel.run_on_vector,
                kernel.run_on_cube,
                workspace,
                site,
                kernel.tasks.for_engine() if kernel.tasks else ((), (), ()),
            )
        self.findings.running = None
        librarys_own = launch_scope.end(self._native)
        for counted in result["counts"]:
            self.findings.count(*counted)
        self.is_stopped = result["stopped"]
        launch = Launch(kernel.name, result["cores"], result["instructions"], result["checker_bytes"])
        launch.type, launch.blocks, launch.start_us = self.run.arch.kernel_types[kernel.type].name, blocks, self.time_us
        if kernel.tasks:
            kernel.tasks.describe(launch, self.platform)
        profile = self._predict(launch, result["recording"], site, kernel.tasks) if result["recording"] else {}
        if self.options.timing and not self.is_stopped and not result["recording"]:
            self.sink({"note": limits.untimed(kernel.name)})
        self.sink({"launch": dataclasses.asdict(launch), **profile})
        self.last_uses = [Use(*use) for use in result["uses"] if use[0] not in librarys_own]
        return self.last_uses

    def _predict(self, launch: Launch, recording: object, site: int, tasks: Tasks | None) -> dict[str, Any]:
        """Fills in the launch's times. Returns its profile as part of a record, if one is wanted."""
        timing = self._timing
        replayed = timing.replay(recording, timeline=self.options.timeline)
        task_us = timing.fill_in(launch, replayed)
        launch.bound = advice.bound(replayed, task_us, timing.rates)
        profile = timing.profile(replayed) if self.options.timeline else None
        if tasks:
            add_schedule(tasks, replayed, launch, profile)
        else:
            launch.advice = advice.advise(replayed, task_us, timing.rates, site)
        self.time_us += task_us
        return {"profile": profile.to_json()} if profile else {}

    def allocate(self, size: int, site: int, padding: int = 0) -> int:
        """Returns 0 when the chip's memory is full. `padding` is what the allocator leaves after the bytes."""
        has_room = self.allocated + size <= self.memory_size and len(self._live) < limits.ALLOCATIONS
        address: int = self._native.allocate(size, site, padding) if has_room else 0
        if address:
            self.allocated += size
            self._live.add(address)
        return address

    def why_full(self) -> str:
        if len(self._live) >= limits.ALLOCATIONS:
            return f"ascsim's limit is {limits.ALLOCATIONS:,} allocations of device memory at a time"
        if self.memory_size > engine.ADDRESSES_OF_A_DEVICE // 4:
            return f"this host's address space leaves {engine.ADDRESSES_OF_A_DEVICE:,} bytes for a device and its gaps"
        return f"{self.platform.name} has {self.memory_size:,} bytes of device memory"

    def free(self, allocation: Allocation, site: int) -> None:
        self.allocated -= allocation.end - allocation.start
        self._live.discard(allocation.start)
        self._native.free(allocation.start, site)

    def check_host_access(self, address: int, size: int, writes: bool, site: int, op: str) -> list[Use] | None:
        """What a copy or fill by the host would use of device memory, or None if it must not go ahead."""
        allocation = allocation_at(address)
        if not allocation:
            return []
        facts: dict[str, Any] = allocation.facts(address, address + size) | {"writes": writes, "op": op}
        if allocation.freed:
            self.findings.add("lifetime.global", site, allocation.free_site, **facts)
        elif address < allocation.start or address + size > -(-allocation.end // 32) * 32 + 32:
            self.findings.add("bounds.host", site, **facts)
        else:
            return [Use(allocation.start, address, address + size, writes, site)]
        return None

    def copy(self, dst: int, src: int, size: int, site: int) -> None:
        """What reaches the host is the program's output, and must be initialised."""
        allocation = allocation_at(src)
        if allocation and not allocation_at(dst) and self.options.check and not self.is_stopped:
            for store, first, last, count, is_filler in engine.undefined_bytes(src, size):
                facts = allocation.facts(allocation.start + first, allocation.start + last) | {"bytes": count}
                if store:
                    rule = "uninitialized.filler" if is_filler else "uninitialized.output"
                    self.findings.add(rule, store, site, operand=0, **facts)
                else:
                    self.findings.add("uninitialized.unwritten", site, **facts)
        engine.copy(dst, src, size)

    def report_leaks(self) -> None:
        if self.options.check and self.options.pedantic and not self.is_stopped:
            for allocation in filter(None, map(allocation_at, sorted(self._live))):
                self.findings.add("leak.memory", allocation.site)
