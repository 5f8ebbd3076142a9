"""Contexts, which own streams, and the one that each thread has."""

import contextlib
import dataclasses
from collections.abc import Iterator

from ascsim.device import captures, streams
from ascsim.device.captures import Capture
from ascsim.device.device import Device
from ascsim.device.server import server
from ascsim.device.streams import Queue, Work
from ascsim.engine.native import engine


class Stream(Queue):
    """A queue of a context, whose work may be captured."""

    def __init__(self, context: "Context") -> None:
        super().__init__(context.device)
        self.context = context
        self.capture: Capture | None = None
        context.streams[self] = None

    def submit(self, name: str, work: Work) -> None:
        if self.capture:
            self.capture.add(self, name, work)
        else:
            self.run(work)


class Context:
    def __init__(self, device: Device) -> None:
        self.device, self.is_live = device, True
        self.streams: dict[Stream, None] = {}  # in order of creation
        self.captures: list[Capture] = []  # in progress
        self.default_stream = Stream(self)

    def wait(self) -> None:
        for stream in self.streams:
            streams.wait_for(stream.clock)

    def end(self) -> None:
        self.wait()
        self.streams.clear()
        self.is_live = False


@dataclasses.dataclass
class Thread:
    """It has the context that it last created or chose; failing that, the default one of the device it last set."""

    number: int
    context: Context | None = None
    device: int | None = None
    capture_mode: int = captures.GLOBAL
    last_error: Exception | None = None


class Contexts:
    def __init__(self) -> None:
        self.implicit_device: int | None = None  # for threads that have set none, if the program has named one
        self.live: list[Context] = []
        self._defaults: dict[int, Context] = {}
        self._sets: dict[int, int] = {}  # that have not been reset
        self._threads: dict[int, Thread] = {}
        self._visit: Context | None = None

    @property
    def thread(self) -> Thread:
        number = engine.thread_number()
        return self._threads.get(number) or self._threads.setdefault(number, Thread(number))

    def _chosen(self) -> Context | None:
        thread = self._threads.get(engine.thread_number())
        if self._visit or not thread:
            return self._visit
        return thread.context or (None if thread.device is None else self._defaults.get(thread.device))

    def device(self) -> Device:
        """The calling thread's, or else the one that was last set."""
        context = self._chosen()
        return context.device if context else server.device()

    def current(self) -> Context | None:
        if context := self._chosen():
            return context if context.is_live else None
        # A Python process has a device without asking, as it would under torch_npu.
        implicit = self.implicit_device if server.runs_program else server.current
        if implicit is None or self.thread.device is not None:
            return None
        return self.default_of(implicit)

    def default_of(self, number: int) -> Context:
        return self._defaults.get(number) or self._retain(number)

    def _retain(self, number: int) -> Context:
        self._sets[number] = self._sets.get(number, 0) + 1
        if number not in self._defaults:
            self._defaults[number] = self._create(number)
        return self._defaults[number]

    def _create(self, number: int) -> Context:
        self.live.append(Context(server.device(number)))
        return self.live[-1]

    def is_default(self, context: Context) -> bool:
        return self._defaults.get(context.device.number) is context

    def choose(self, context: Context) -> None:
        thread, server.current = self.thread, context.device.number
        if self.is_default(context):
            thread.context, thread.device = None, context.device.number
        else:
            thread.context = context

    def set_device(self, number: int) -> None:
        self.choose(self._retain(number))

    def create(self, number: int) -> Context:
        self.choose(context := self._create(number))
        return context

    def reset_device(self, number: int, force: bool, site: int) -> bool:
        """Returns whether it had been set."""
        if number not in self._defaults:
            return False
        self._sets[number] = 0 if force else self._sets[number] - 1
        if not self._sets[number]:
            self.destroy(self._defaults.pop(number), site)
        return True

    def destroy(self, context: Context, site: int) -> None:
        """A device lets go of everything with its last context."""
        context.end()
        self.live.remove(context)
        if self.thread.context is context:
            self.thread.context = None
        if all(other.device is not context.device for other in self.live):
            context.device.reset(site)

    def wait_for_all(self) -> None:
        for context in self.live:
            context.wait()

    @contextlib.contextmanager
    def visit(self) -> Iterator[Device]:
        """A launch from Python has a context of its own, has ended when it returns, and reports its own fault."""
        device = self.device()
        self._visit, fault, device.fault = Context(device), device.fault, None
        try:
            yield device
        finally:
            self._visit.end()
            self._visit, device.fault = None, fault


contexts = Contexts()
