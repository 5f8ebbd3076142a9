"""Each thread's current device and streams. torch knows a stream by a number: 0 for the default one, or its handle."""

import contextlib
import itertools
import threading
from collections.abc import Iterator
from typing import Any

import torch

from ascsim.acl import ordering
from ascsim.bridge.host_calls import ERRORS, host_function
from ascsim.bridge.runtime import Runtime
from ascsim.compat.torch_npu import backend
from ascsim.device import contexts as own
from ascsim.device.contexts import contexts
from ascsim.device.server import DEVICES, server

_POOL_SIZE = 32  # as in torch_npu, further streams are these again
_pools: dict[own.Context, Iterator[int]] = {}


class _Current(threading.local):
    def __init__(self) -> None:
        self.streams = [0] * DEVICES


_current = _Current()


@host_function("int npu_count()", header="", exclusive=False)
def _count(runtime: Runtime) -> int:
    return DEVICES


@host_function("int npu_device()", header="", exclusive=False)
def _device(runtime: Runtime) -> int:
    return current_device()


@host_function("aclError npu_choose(int device)", header="", exclusive=False)
def _choose(runtime: Runtime, device: int) -> int:
    if device >= DEVICES:
        return ERRORS["RT_INVALID_DEVICEID"]
    if device >= 0 and device != current_device():
        with server.turn():
            contexts.choose(contexts.default_of(device))
    return 0


@host_function("int64_t npu_stream(int device)", header="", exclusive=False)
def _stream(runtime: Runtime, device: int) -> int:
    return _current.streams[device] if device < DEVICES else 0


@host_function("void npu_set_stream(int device, int64_t stream)", header="", exclusive=False)
def _set_stream(runtime: Runtime, device: int, stream: int) -> None:
    _current.streams[device] = stream


def next_of_pool(runtime: Runtime) -> int:
    if (context := runtime.context) not in _pools:
        _pools[context] = itertools.cycle(runtime.handle_for(own.Stream(context)) for _ in range(_POOL_SIZE))
    return next(_pools[context])


def handle_of(runtime: Runtime, device: int, stream: int) -> int:
    return stream or runtime.lasting_handle(contexts.default_of(device).default_stream)


def current(runtime: Runtime, device: int | None = None) -> own.Stream:
    device = current_device() if device is None else device
    return runtime.any_stream(handle_of(runtime, device, _current.streams[device]))


def wait_for(stream: own.Stream) -> None:
    if stream.capture:
        raise RuntimeError("the host cannot wait for a stream, or copy pageable memory, while it is being captured")
    ordering.wait(stream.device, stream.clock)


def current_device() -> int:
    return contexts.device().number


def index_of(device: Any) -> int:
    given = torch.device(device) if isinstance(device, str) else device
    if isinstance(given, torch.device) and given.type != "npu":
        raise ValueError(f"Expected a npu device, but got: {given}")
    index = given.index if isinstance(given, torch.device) else given
    return current_device() if index is None else int(index)


def set_device(device: Any) -> None:
    with backend.call() as runtime:
        if _choose(runtime, index := index_of(device)):
            raise RuntimeError(f"NPU function error: there is no device {index}")


@contextlib.contextmanager
def device(device: Any) -> Iterator[None]:
    before = current_device()
    set_device(device)
    try:
        yield
    finally:
        set_device(before)


class Stream(torch.Stream):
    def __new__(cls, device: Any = None, priority: int = 0, **identity: int) -> Any:
        place = {} if identity else {"device": torch.device("npu", index_of(device))}
        return super().__new__(cls, **place, **identity)

    @property
    def npu_stream(self) -> int:
        with backend.call() as runtime:
            return handle_of(runtime, self.device_index, self.stream_id)

    @property
    def _as_parameter_(self) -> int:
        return self.npu_stream

    def synchronize(self) -> None:
        with backend.call(waits=True) as runtime:
            wait_for(runtime.any_stream(self.npu_stream))

    def record_event(self, event: Any = None) -> Any:
        event = event or Event()
        event.record(self)
        return event

    def wait_event(self, event: Any) -> None:
        event.wait(self)


class Event:
    """It holds torch's event, whose methods refuse a subclass."""

    def __init__(self, enable_timing: bool = False, blocking: bool = False, interprocess: bool = False) -> None:
        self._event = torch.Event("npu", enable_timing=enable_timing)

    def record(self, stream: Any = None) -> None:
        self._event.record(stream or current_stream())

    def wait(self, stream: Any = None) -> None:
        self._event.wait(stream or current_stream())

    def query(self) -> bool:
        return bool(self._event.query())

    def elapsed_time(self, end_event: "Event") -> float:
        return float(self._event.elapsed_time(end_event._event))

    def synchronize(self) -> None:
        with backend.call(waits=True):
            self._event.synchronize()


def _numbered(device: int, number: int) -> Any:
    kind = torch._C._autograd.DeviceType.PrivateUse1.value
    return Stream(stream_id=number, device_index=device, device_type=kind)


def current_stream(device: Any = None) -> Any:
    return _numbered(index := index_of(device), _current.streams[index])


def default_stream(device: Any = None) -> Any:
    return _numbered(index_of(device), 0)


def set_stream(stream: Any) -> None:
    if stream is not None:
        set_device(stream.device_index)
        _current.streams[stream.device_index] = stream.stream_id


@contextlib.contextmanager
def stream(stream: Any) -> Iterator[None]:
    with device(stream and stream.device_index):
        before = current_stream()
        set_stream(stream)
        try:
            yield
        finally:
            set_stream(before)
