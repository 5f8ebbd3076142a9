"""A call with the same arguments issues the same instructions, so they are recorded once, and then played.

When a compiled kernel makes such a call again, the engine finds the script without entering Python.
"""

from collections.abc import Callable, Hashable, Mapping
from typing import Any

from ascsim.engine import kernel_calls, scripts
from ascsim.kernel import core, scalars
from ascsim.kernel.structs import Struct
from ascsim.kernel.tensors import LocalTensor
from ascsim.kernel.tracing import Tracing
from ascsim.library import calls

Work = Callable[[Mapping[str, Any]], Any]
# With the state in which the call leaves inserted synchronisation.
_shelf = scripts.Shelf[Any]()


def _is_float(value: Any) -> bool:
    return isinstance(value.value if isinstance(value, scalars.Scalar) else value, float)


def _key(value: Any) -> Hashable:
    kind: type = type(value)
    if isinstance(value, LocalTensor):
        operand, shape = value.operand, value.shape_info and bytes(value.shape_info)
        return operand.unleased(), value.length, shape
    if isinstance(value, Struct):
        return kind, value.pack()
    if kind is scalars.Scalar:
        return _key(value.value)
    if kind in (list, tuple):
        return tuple(map(_key, value))
    if value is None or isinstance(value, int | scalars.DataType):
        return value
    # 0.0 and -0.0 are equal, and must not be taken for each other. Anything else may print less than it holds.
    return value.hex() if isinstance(value, float) else object()


def run(function: Callable[..., Any], given: Mapping[str, Any], work: Work, *, passes_floats: bool) -> Any:
    """`work` calls `function` with arguments such as the `given` ones.

    If that only `passes_floats` on to its instructions, one script serves for all their values.
    """
    running = core.current()
    outer = running.tracing and running.tracing.script
    if scripts.is_recording() and (not outer or outer.inner_site):
        return work(given)
    site = kernel_calls.current_site()
    if outer:
        outer.inner_site = site
        try:
            return work(given)
        finally:
            outer.inner_site = 0
    owners = [value.operand for value in given.values() if isinstance(value, LocalTensor)]
    floats = {name: float(value) for name, value in given.items() if _is_float(value)} if passes_floats else {}
    sync = running.inserted_sync
    keys = map(_key, (given | dict.fromkeys(floats, scalars.float64) if floats else given).values())  # type: ignore[operator]
    key = (function, calls.on_registers(), sync and (site, sync.state()), *given, *keys)
    if (kept := _shelf.get(key)) and kept[0].play(site, owners, [*floats.values()]):
        script = kept[0]
        if sync:
            sync.restore(kept[1])
    else:
        tracing = Tracing(scripts.new(site))
        traced = {name: tracing.given(scalars.float64(value)) for name, value in floats.items()}
        try:
            script, result = scripts.record(lambda: work({**given, **traced}), tracing.script, owners)
        finally:
            is_sound = tracing.end()
        if result is not None or not (script and is_sound and _shelf.keep(key, script, sync and sync.state())):
            return result
    if running.called is function:
        script.answer_this_call(site, len(floats))
    return None
