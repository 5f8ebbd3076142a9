"""A call with the same arguments issues the same instructions, so they are recorded once, and then played.

When a compiled kernel makes such a call again, the engine finds the script without entering Python.
"""

from collections.abc import Callable, Hashable, Mapping
from typing import Any

from ascsim.engine import kernel_calls, scripts
from ascsim.kernel import core, scalars
from ascsim.kernel.structs import Struct
from ascsim.kernel.tensors import LocalTensor
from ascsim.library import calls

# With the state in which the call leaves inserted synchronisation.
_shelf = scripts.Shelf[Any]()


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


def run(function: Callable[..., Any], given: Mapping[str, Any], work: Callable[[], Any]) -> Any:
    """`work` is the call of `function` with the `given` arguments."""
    if scripts.is_recording():
        return work()
    running, site = core.current(), kernel_calls.current_site()
    owners = [value.operand for value in given.values() if isinstance(value, LocalTensor)]
    sync = running.inserted_sync
    key = (function, calls.on_registers(), sync and (site, sync.state()), *given, *map(_key, given.values()))
    if (kept := _shelf.get(key)) and kept[0].play(site, owners):
        script = kept[0]
        if sync:
            sync.restore(kept[1])
    else:
        script, result = scripts.record(work, site, owners)
        if result is not None or not script or not _shelf.keep(key, script, sync and sync.state()):
            return result
    if running.called is function:
        script.answer_this_call(site)
    return None
