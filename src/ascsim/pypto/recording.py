"""`with pypto.function(...)`, which records a graph on declared tensors, and the call that then runs it."""

import contextlib
import math
from collections.abc import Iterator
from contextvars import ContextVar
from typing import Any

from ascsim.errors import InvalidInput, Unsupported
from ascsim.graph import Graph
from ascsim.graph.enums import F32
from ascsim.pypto import settings, tracing
from ascsim.pypto.handles import Tensor, checked_dtype, checked_shape

_latest: ContextVar[Graph | None] = ContextVar("latest", default=None)


def _declare(trace: tracing.Trace, tensor: Tensor) -> None:
    name, taken = tensor.name or "tensor", trace.graph.arguments
    name = f"{name} {len(taken)}" if name in taken else name
    if tensor.host is not None:
        region = trace.add_argument(name, tensor.host)
    elif all(isinstance(size, int) and size >= 0 for size in tensor.shape):
        dtype = checked_dtype(F32 if tensor.dtype is None else tensor.dtype)
        region = trace.declare_argument(name, checked_shape(tensor.shape), dtype)
    else:
        raise Unsupported(f"pypto.function on a dynamic shape, that of `{name}`, is not simulated; use from_torch")
    tensor.become(region, region.shape)
    tensor.is_parameter = True


@contextlib.contextmanager
def function(name: str, *args: Any) -> Iterator[range]:
    """Gives a loop of one pass, in which some programs put the body."""
    if tracing.active():
        raise InvalidInput("a pypto.function cannot lie inside another, or inside a kernel")
    with tracing.located(), tracing.started(name) as trace, settings.scope():
        for tensor in args:
            if isinstance(tensor, Tensor):
                _declare(trace, tensor)
        yield range(1)
    _latest.set(trace.compile())


def run_latest(*tensors: Tensor) -> None:
    if not (graph := _latest.get()):
        raise InvalidInput("no pypto.function has been recorded")
    if not all(isinstance(tensor, Tensor) and tensor.host is not None for tensor in tensors):
        raise InvalidInput(f"{graph.name} runs on tensors that pypto.from_torch made")
    hosts = [tensor.host for tensor in tensors]
    # The vendor's runtime takes only their addresses.
    for place, (host, magic) in enumerate(zip(hosts, graph.parameters.values(), strict=False)):
        if math.prod(shape := graph.tensors[magic][1]) == math.prod(host.shape) and shape != tuple(host.shape):
            hosts[place] = host.reshape(shape)
    graph.run(*hosts)
