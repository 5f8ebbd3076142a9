"""`torch.npu.graph` and `NPUGraph`: work that is recorded once, and done at each replay."""

import contextlib
from collections.abc import Callable, Iterator
from typing import Any

import torch
from torch.utils import _pytree
from torch.utils._python_dispatch import TorchDispatchMode

from ascsim.device import session
from ascsim.errors import InvalidInput


class _Recorder(TorchDispatchMode):
    """torch's own operations have to run during the capture, for their results' shapes. What they change is undone."""

    def __init__(self, steps: list[Callable[[], object]]) -> None:
        super().__init__()
        self._steps = steps
        self.overwritten: list[tuple[torch.Tensor, torch.Tensor]] = []

    def __torch_dispatch__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        kwargs, formals = kwargs or {}, func._schema.arguments
        given = dict(zip((formal.name for formal in formals), args, strict=False)) | kwargs
        written = [given.get(formal.name) for formal in formals if formal.alias_info and formal.alias_info.is_write]
        self.overwritten += [(tensor, tensor.clone()) for tensor in _tensors(written)]
        result = func(*args, **kwargs)

        def again() -> None:
            fresh = func(*args, **kwargs)
            for old, new in () if written else zip(_tensors(result), _tensors(fresh), strict=True):
                old.copy_(new)

        if not func.is_view and "empty" not in func.__name__:
            self._steps.append(again)
        return result


def _tensors(tree: Any) -> list[torch.Tensor]:
    return [leaf for leaf in _pytree.tree_leaves(tree) if isinstance(leaf, torch.Tensor)]


class NPUGraph:
    def __init__(self) -> None:
        self._steps: list[Callable[[], object]] | None = None
        self._capture = contextlib.ExitStack()

    def capture_begin(self, pool: Any = None, **modes: Any) -> None:
        self._capture.enter_context(graph(self))

    def capture_end(self) -> None:
        self._capture.close()

    def replay(self) -> None:
        if self._steps is None:
            raise InvalidInput("this NPUGraph has captured nothing; use it in `with torch.npu.graph(...)` first")
        with torch.no_grad():
            for step in self._steps:
                step()

    def reset(self) -> None:
        self._steps = None


def is_current_stream_capturing() -> bool:
    return session.captured.get() is not None


@contextlib.contextmanager
def graph(npu_graph: NPUGraph, pool: Any = None, stream: Any = None, **modes: Any) -> Iterator[None]:
    steps: list[Callable[[], object]] = []
    recorder, token = _Recorder(steps), session.captured.set(steps)
    try:
        with recorder:
            yield
    finally:
        session.captured.reset(token)
        with torch.no_grad():
            for tensor, before in reversed(recorder.overwritten):
                tensor.copy_(before)
    npu_graph._steps = steps
