"""The device as a Python process uses it: host bytes in, one launch, host bytes out."""

import contextlib
import ctypes
import functools
import os
import signal
import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from types import FrameType
from typing import Any, NamedTuple, NoReturn

from ascsim.device import locations, python_sites, session
from ascsim.device.device import Device, Kernel, Use, allocation_at
from ascsim.device.native import engine, libc
from ascsim.device.options import Options
from ascsim.device.runtime import Runtime
from ascsim.device.tasks import Tasks
from ascsim.device.wording import lines_of
from ascsim.errors import Error, InvalidInput, KernelError, Unsupported
from ascsim.platform import Platform
from ascsim.platform.chip import select
from ascsim.report import Finding, Launch, Report, Site
from ascsim.report.profile import Profile

# What a Python kernel calls: see native/bindings/python_kernels.cpp.
issue, ask, insert, load, store = engine.issue, engine.ask, engine.insert, engine.load, engine.store
core_info, in_kernel, current_site = engine.core_info, engine.in_kernel, engine.python_site
issue_at, ask_at, spend, cores_of_block = engine.issue_at, engine.ask_at, engine.spend, engine.cores_of_block
send_signal, await_signal, wait_for_any = engine.signal, engine.await_signal, engine.wait_for_any
on_copy_to_l1, memory_size, fail_at = engine.on_copy_to_l1, engine.memory_size, engine.fail_at
call_back, report, spoil = engine.call_back, engine.report, engine.spoil

_ERRORS: dict[str, type[Error]] = {"invalid": InvalidInput, "unsupported": Unsupported, "failed": KernelError}
_CRASHES = {signal.SIGFPE: "an integer division by zero", signal.SIGABRT: "an abort"}
_INTERRUPT_EVERY_SECONDS = 0.01


def _refuse_host_call() -> NoReturn:
    raise InvalidInput("this call works only inside a kernel; launch one with kernel[cores](arguments)")


engine.on_call_outside_kernel(_refuse_host_call)


class HostBytes(NamedTuple):
    address: int
    size: int
    refusal: str  # why a kernel must not write to them, if so
    padding: int = 0  # what the allocator leaves after their copy
    goes_in: bool = True  # if not, their copy starts uninitialised, and all of it is an output
    comes_out: bool = True
    is_workspace: bool = False  # if so, uninitialised bytes may come out


class _Device(Device):
    """Keeps each launch apart from the last, in a report of its own."""

    def __init__(self, soc: str, options: Options) -> None:
        super().__init__(select(soc), options, self._receive)
        self.start_afresh()

    def start_afresh(self) -> None:
        self.report = Report(self.platform.name)
        self.uses: list[Use] = []
        self.exception: BaseException | None = None
        self.is_stopped = False
        self.findings.forget()

    def _receive(self, record: dict[str, Any]) -> None:
        if "finding" in record:
            self.report.findings[record["index"] : record["index"] + 1] = [Finding.from_json(record["finding"])]
        elif "launch" in record:
            if "profile" in record:
                self.report.profiles[len(self.report.launches)] = Profile.from_json(record["profile"])
            self.report.launches.append(Launch.from_json(record["launch"]))
        elif "note" in record:
            self.report.add_note(record["note"])
        elif "status" in record:
            self.end(record["status"], record["message"], [Site.from_json(site) for site in record["sites"]])

    def end(self, status: str, message: str, sites: list[Site]) -> None:
        if not self.report.message:
            self.report.status, self.report.message, self.report.sites = status, message, sites

    def launch(self, *arguments: Any, **keywords: Any) -> list[Use]:
        self.uses = super().launch(*arguments, **keywords)
        return self.uses


class _Runtime(Runtime):
    """Serves compiled kernels. What would end a C++ program ends only the launch."""

    def end(self, status: str, message: str) -> NoReturn:
        self.device.findings.end(status, message, self.site)
        if engine.in_kernel():
            engine.stop_launch()
        raise engine.Stop

    def _dispatch(self, name: str, arguments: list[int], frames: list[int]) -> int:
        try:
            return super()._dispatch(name, arguments, frames)
        except engine.Stop:
            if engine.in_kernel():
                raise
            return 0


# The engine serves one chip at a time, so a change of settings replaces the device.
@functools.lru_cache(maxsize=1)
def _device(soc: str, options: Options) -> _Device:
    device = _Device(soc, options)
    _Runtime(device).device_id = 0
    return device


_one_at_a_time = threading.Lock()
os.register_at_fork(after_in_child=lambda: globals().update(_one_at_a_time=threading.Lock()))


def flush_c_output() -> None:
    libc.fflush(None)


def running_frame() -> FrameType | None:
    """From another thread: where the running core's Python code is."""
    return sys._current_frames().get(engine.running_thread())


def connect() -> None:
    """Compiled code may call the runtime as soon as it is loaded."""
    active = session.current()
    with _one_at_a_time:
        _device(session.current_soc(), active.options if active else Options())


@contextlib.contextmanager
def host_code(platform: Platform | None = None) -> Iterator[int]:
    """The body of the `with` runs compiled host code. It is given the handle by which that code knows `platform`."""
    if Runtime.connected and not isinstance(Runtime.connected, _Runtime):
        # This process runs a C++ program, whose call has led here.
        yield Runtime.connected.platform_handle(platform)
        return
    active = session.current()
    with _one_at_a_time:
        device = _device(session.current_soc(), active.options if active else Options())
        device.start_afresh()
        assert Runtime.connected
        try:
            yield Runtime.connected.platform_handle(platform)
        finally:
            if device.report.message:
                raise _ERRORS[device.report.status](device.report.message)


def write(address: int, data: bytes) -> None:
    """To device memory."""
    engine.copy(address, ctypes.cast(ctypes.c_char_p(data), ctypes.c_void_p).value, len(data))


def _interruptibly(work: Callable[[], object]) -> None:
    """Python handles signals only on its main thread, so that one must not be the one that waits in the engine."""
    errors: list[BaseException] = []
    done = threading.Event()

    def run() -> None:
        try:
            work()
        except BaseException as error:
            errors.append(error)
        done.set()

    thread = threading.Thread(target=run, name="ascsim launch", daemon=True)
    try:
        thread.start()
        done.wait()
    finally:
        while thread.ident and not done.is_set():
            with contextlib.suppress(KeyboardInterrupt):
                engine.interrupt(engine.Stop)
                done.wait(_INTERRUPT_EVERY_SECONDS)
    if errors:
        raise errors[0]


def traceback_sites(error: BaseException) -> list[Site]:
    frames, link = [], error.__traceback__
    while link:
        frames.append((link.tb_frame.f_code, link.tb_lasti))
        link = link.tb_next
    return locations.site_at(python_sites.user_lines(reversed(frames)), "raised here")


def status_of(error: BaseException) -> str:
    return (
        "unsupported" if isinstance(error, Unsupported) else "invalid" if isinstance(error, InvalidInput) else "failed"
    )


class Visit:
    """One launch, with the device's copies of the host's bytes at `addresses`."""

    def __init__(self, device: _Device, site: int) -> None:
        self._device, self._site = device, site
        self.addresses: list[int] = []
        self._workspaces: list[int] = []

    def add_workspace(self, size: int) -> int:
        """Device memory that the host never sees."""
        self._workspaces.append(self._device.allocate(max(size, 1), self._site))
        if not self._workspaces[-1]:
            raise InvalidInput(f"a workspace of {size} bytes does not fit beside the arguments")
        return self._workspaces[-1]

    def run_tasks(self, name: str, tasks: Tasks, body: Callable[[int], None]) -> None:
        """Calls `body` with each task's id, on a core of that task's kind."""
        self.run_python(name, 0, False, len(tasks.programs), lambda: body(core_info()[0]), tasks)

    def run_python(
        self,
        name: str,
        kernel_type: int,
        auto_sync: bool,
        blocks: int,
        body: Callable[[], None],
        tasks: Tasks | None = None,
    ) -> None:
        device = self._device

        def run_core() -> None:
            block, _, sub_block, ratio, is_cube, _ = engine.core_info()
            try:
                body()
            except engine.Stop:
                engine.stop_launch()
            except BaseException as error:
                core = f"{'cube' if is_cube else 'vector'} core {block * ratio + sub_block}"
                cause = str(error) if isinstance(error, Error) else f"{type(error).__name__}: {error}"
                device.end(status_of(error), f"{cause} (in {name}, on {core})", traceback_sites(error))
                device.exception = device.exception or error
                engine.stop_launch()

        kernel = Kernel(name, kernel_type, True, auto_sync, engine.RUN_PYTHON, engine.RUN_PYTHON, tasks)
        _interruptibly(lambda: device.launch(kernel, blocks, id(run_core), 0, self._site))

    def run_compiled(self, name: str, launch: Callable[[], object]) -> None:
        """`launch` calls the kernel's host stub."""
        sys.stdout.flush()
        engine.contain_crashes(True)
        try:
            _interruptibly(launch)
        finally:
            number, site = engine.contain_crashes(False)
            flush_c_output()
        if number:
            cause = _CRASHES.get(number) or signal.Signals(number).name
            self._device.end("failed", f"{name} was ended by {cause}", locations.site_at(lines_of(site), "it was here"))

    def allocate(self, size: int, padding: int = 0) -> int:
        # An empty array still needs an address of its own.
        address = self._device.allocate(max(size, 1), self._site)
        if not address:
            raise InvalidInput(f"the arguments do not fit: {self._device.why_full()}")
        self.addresses.append(address)
        engine.pad(address, padding)
        return address

    def upload(self, data: bytes, padding: int = 0) -> int:
        address = self.allocate(len(data), padding)
        write(address, data)
        return address

    def download(self, target: int, source: int, size: int) -> None:
        if size and not self._device.is_stopped:
            self._device.copy(target, source, size, self._site)

    def copy_in(self, regions: Sequence[HostBytes]) -> None:
        for region in regions:
            engine.copy(self.allocate(region.size, region.padding), region.address, region.size * region.goes_in)

    def copy_out(self, regions: Sequence[HostBytes]) -> None:
        """All that the kernel wrote or, after an error, nothing."""
        written = {use.allocation: use for use in self._device.uses if use.writes and not self._device.is_stopped}
        placed = [(region, start) for region, start in zip(regions, self.addresses, strict=False) if region.comes_out]
        outputs = [(region, written[start]) for region, start in placed if start in written and region.goes_in]
        for region, use in outputs:
            if region.refusal:
                self._device.end("invalid", region.refusal, locations.site_at(lines_of(use.site), "written here"))
                return
        for region, use in outputs:
            low, high = max(use.low - use.allocation, 0), min(use.high - use.allocation, region.size)
            download = engine.copy if region.is_workspace else self.download
            download(region.address + low, use.allocation + low, max(high - low, 0))
        for region, start in placed:
            self.download(region.address, start, region.size * (not region.goes_in))

    def release(self) -> None:
        for allocation in filter(None, map(allocation_at, self.addresses + self._workspaces)):
            self._device.free(allocation, self._site)


@contextlib.contextmanager
def visit(regions: Sequence[HostBytes]) -> Iterator[Visit]:
    """The body of the `with` runs the kernel. Leaving it reports the launch, and raises what has to be raised."""
    if engine.in_kernel():
        raise InvalidInput("a kernel cannot launch a kernel; call the function without [cores]")
    if session.captured.get() is not None:
        raise Unsupported("torch.npu.graph captures only torch's operations and PyPTO kernels")
    active = session.current()
    with _one_at_a_time:
        device = _device(session.current_soc(), active.options if active else Options())
        device.start_afresh()
        report, launch = device.report, Visit(device, engine.python_site())
        try:
            launch.copy_in(regions)
            yield launch
            launch.copy_out(regions)
        finally:
            launch.release()
            exception, device.exception, status = device.exception, None, report.status
            report.status = "findings" if report.errors else status
            session.record(report)
    if exception and not isinstance(exception, Exception):
        raise exception
    if report.message:
        place = "".join(f"{site.file}:{site.line}: " for site in report.sites[:1])
        error = _ERRORS[status](place + report.message)
        # For `ascsim run`, which shows the place in its own way.
        vars(error).update(reason=report.message, sites=report.sites)
        raise error from exception
    session.raise_if_unheard(report)
