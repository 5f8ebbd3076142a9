"""The jit decorator. A kernel's body runs at each call, and adds to a graph that is then compiled and launched."""

import functools
import inspect
import time
from collections.abc import Callable
from typing import Any

from ascsim.device import session, visits
from ascsim.errors import Error, InvalidInput, Unsupported
from ascsim.graph import Graph, arrays, compiler
from ascsim.graph.tensors import Region
from ascsim.kernel.arguments import is_array
from ascsim.pypto import settings, tracing
from ascsim.pypto.enums import RunMode, StatusType, TileOpFormat
from ascsim.pypto.handles import Tensor
from ascsim.pypto.scalars import SymbolicScalar

_SWITCHES = ("new_ir", "create_new_logical_tensor", "use_cache")


def _parameter(name: str, annotation: Any, region: Region) -> Tensor:
    declared = annotation if isinstance(annotation, Tensor) else Tensor()
    if declared.dtype not in (None, region.dtype):
        raise InvalidInput(f"`{name}` is declared as {declared.dtype}, and the argument is {region.dtype}")
    entries = declared.shape or [...]
    if entries[-1] is ...:
        entries = entries[:-1] + [StatusType.STATIC] * (len(region.shape) - len(entries) + 1)
    pairs = list(zip(entries, region.shape, strict=False))
    if len(entries) != len(region.shape) or any(isinstance(e, int) and e not in (size, -1) for e, size in pairs):
        shown = ", ".join("..." if entry is ... else str(getattr(entry, "name", entry)) for entry in declared.shape)
        raise InvalidInput(f"`{name}` is declared as [{shown}], and the argument is {list(region.shape)}")
    tensor = Tensor.over(region, [SymbolicScalar(size) if e in (StatusType.DYNAMIC, -1) else size for e, size in pairs])
    tensor.name, tensor.format, tensor.is_parameter = name, declared.format, True
    return tensor


class Kernel:
    latest_compile_seconds = 0.0  # of any kernel

    def __init__(self, function: Callable[..., Any], options: dict[str, Any]) -> None:
        functools.update_wrapper(self, function)
        self._function, self._options = function, options

    @functools.cached_property
    def _signature(self) -> inspect.Signature:
        try:
            return inspect.signature(self._function, eval_str=True)
        except NameError as error:
            raise InvalidInput(f"cannot evaluate the annotations of {self._function.__name__}: {error}") from None

    def _trace(self, arguments: tuple[Any, ...], keywords: dict[str, Any]) -> tracing.Trace:
        name = self._function.__name__
        # The caller may have changed the options since the decorator saw them.
        if (mode := (self._options.get("runtime_options") or {}).get("run_mode", RunMode.SIM)) not in list(RunMode):
            raise InvalidInput(f"run_mode must be RunMode.NPU or RunMode.SIM, not {mode!r}")
        try:
            bound = self._signature.bind(*arguments, **keywords)
        except TypeError as error:
            raise InvalidInput(f"{name}: {error}") from None
        with tracing.started(name) as trace, settings.options(**self._options):
            for key, value in bound.arguments.items():
                annotation = self._signature.parameters[key].annotation
                value = value.host if isinstance(value, Tensor) and value.host is not None else value
                if hasattr(annotation, "to_tensor") or is_array(value):
                    bound.arguments[key] = _parameter(key, annotation, trace.add_argument(key, value))
            if self._function(*bound.args, **bound.kwargs) is not None:
                raise InvalidInput(f"{name} returns a value, but a kernel's outputs are parameters that it writes")
        return trace

    @compiler.without_collection()
    def _compile(self, arguments: tuple[Any, ...], keywords: dict[str, Any]) -> tuple[Graph, list[Any]]:
        start = time.perf_counter()
        try:
            trace = self._trace(arguments, keywords)
        except Error as error:
            if "sites" not in vars(error) and (sites := visits.traceback_sites(error)):
                vars(error).update(reason=str(error), sites=sites)
                error.args = (f"{sites[0].file}:{sites[0].line}: {error}",)
            raise
        graph = trace.compile()
        Kernel.latest_compile_seconds = time.perf_counter() - start
        return graph, list(trace.hosts.values())

    def compile(self, *arguments: Any, **keywords: Any) -> Graph:
        """The graph that this call would run. Its `run` takes the tensor arguments alone."""
        return self._compile(arguments, keywords)[0]

    @compiler.without_collection()
    def __call__(self, *arguments: Any, **keywords: Any) -> Any:
        if tracing.active():
            return self._function(*arguments, **keywords)
        if session.is_deferred(lambda: self(*arguments, **keywords)):
            return None
        graph, hosts = self._compile(arguments, keywords)
        return graph.run(*hosts)


def jit(function: Callable[..., Any] | None = None, **options: Any) -> Any:
    groups = {key: value for key, value in options.items() if key not in _SWITCHES}
    for key in groups.keys() - {f"{group}_options" for group in settings.OPTION_GROUPS}:
        raise InvalidInput(f"jit has no option {key}")
    return functools.partial(jit, **options) if function is None else Kernel(function, groups)


def function(body: Callable[..., Any] | None = None) -> Any:
    """A helper that kernels call, which any Python function can be."""
    return function if body is None else body


def from_torch(
    tensor: Any, name: str = "", dynamic_axis: Any = None, tensor_format: Any = None, dtype: Any = None
) -> Tensor:
    wrapped = Tensor(None, arrays.dtype_of(name or "tensor", tensor), name, tensor_format or TileOpFormat.TILEOP_ND)
    if dtype not in (None, wrapped.dtype):
        raise Unsupported(f"taking a tensor of {wrapped.dtype} as {dtype} is not simulated")
    wrapped.shape, wrapped.host = list(tensor.shape), tensor
    return wrapped
