"""`torch.npu.graph` and `NPUGraph`, on the runtime's stream capture."""

import contextlib
import ctypes
import weakref
from collections.abc import Callable, Iterator
from typing import Any

from ascsim.acl import capturing
from ascsim.compat.torch_npu import backend, memory, streams
from ascsim.device import captures, session
from ascsim.device.device import Done, Uses

_MODES = {"global": captures.GLOBAL, "thread_local": captures.THREAD_LOCAL, "relaxed": captures.RELAXED}
_unused: list[tuple[int, captures.Capture]] = []  # what the graphs that have died had captured


def _submit(launch: Callable[[], object]) -> None:
    def work() -> Done:
        launch()
        return Done(Uses())

    with backend.call() as runtime:
        streams.current(runtime).submit("a launch from Python", work)


class NPUGraph:
    def __init__(self) -> None:
        self._model = ctypes.c_uint64()
        self._end: Callable[[], object] = lambda: None

    def capture_begin(self, pool: Any = None, capture_error_mode: str = "global") -> None:
        self.reset()
        self._stream = streams.current_stream()
        if not self._stream.stream_id:
            raise RuntimeError("NPU graphs must be captured on a non-default stream.")
        with backend.call() as runtime:
            while _unused:
                model, capture = _unused.pop()
                capturing.destroy_capture(runtime, model)
                memory.forget(capture)
            capturing.begin_capture(runtime, self._stream.npu_stream, _MODES[capture_error_mode])
            begun = streams.current(runtime).capture
            assert begun
            memory.keep_for(begun)
        self._capture, self._token = begun, session.captured.set(_submit)

    def capture_end(self) -> None:
        session.captured.reset(self._token)
        with backend.call() as runtime:
            capturing.end_capture(runtime, self._stream.npu_stream, ctypes.addressof(self._model))
        self._end = weakref.finalize(self, _unused.append, (self._model.value, self._capture))

    def replay(self) -> None:
        if not self._model.value:
            raise RuntimeError("Called NPUGraph::replay without a preceding successful capture.")
        with streams.device(self._stream.device_index), backend.call() as runtime:
            capturing.replay_later(runtime, self._model.value, streams.current_stream().npu_stream)

    def reset(self) -> None:
        self._end()
        self._model.value = 0

    def pool(self) -> tuple[int, int]:
        return graph_pool_handle()


def graph_pool_handle() -> tuple[int, int]:
    """Graphs share no memory here, so all pools are alike."""
    return (0, 1)


def is_current_stream_capturing() -> bool:
    with backend.call() as runtime:
        return bool(streams.current(runtime).capture)


def synchronize(device: Any = None) -> None:
    with streams.device(device), backend.call(waits=True) as runtime:
        for stream in list(runtime.context.streams):
            streams.wait_for(stream)
        memory.release_dead(runtime)


@contextlib.contextmanager
def graph(
    npu_graph: NPUGraph,
    pool: Any = None,
    stream: Any = None,
    auto_dispatch_capture: bool = False,
    capture_error_mode: str = "global",
) -> Iterator[None]:
    synchronize()
    with streams.stream(stream or streams.Stream()):
        npu_graph.capture_begin(pool, capture_error_mode)
        try:
            yield
        finally:
            npu_graph.capture_end()
