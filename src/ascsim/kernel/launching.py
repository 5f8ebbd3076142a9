"""Runs a Python function as a kernel."""

import contextlib
import copy
import operator
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from ascsim.device import session, visits
from ascsim.errors import InvalidInput
from ascsim.isa.dav2201 import ARCH
from ascsim.kernel import core, inserted_sync, scalars
from ascsim.kernel.arguments import ABSENT, Arrays, TensorList, is_array
from ascsim.kernel.structs import Struct

_KERNEL_TYPES = [kind.name for kind in ARCH.kernel_types]


def block_count(blocks: Any) -> int:
    try:
        return int(scalars.int64.narrow(operator.index(blocks)))
    except TypeError:
        raise InvalidInput(f"the number of cores in kernel[cores] must be an int, not {blocks!r}") from None


def _by_value(name: str, value: Any) -> Any:
    if value is ABSENT:
        return None
    if isinstance(value, Struct | scalars.Scalar):
        return value
    if not isinstance(value, int | float | np.generic):
        raise InvalidInput(
            f"`{name}` is a {type(value).__name__}; a kernel takes NumPy arrays, torch tensors, numbers and Structs, "
            "and anything else only as a ConstExpr"
        )
    try:
        if isinstance(value, bool):
            return scalars.int8(value)
        return scalars.at_run_time(int(value) if isinstance(value, int) else value)
    except InvalidInput as error:
        raise InvalidInput(f"`{name}`: {error}") from None


def launch(
    name: str,
    function: Callable[[dict[str, Any]], object],
    blocks: int,
    arguments: Mapping[str, Any],
    *,
    kernel_type: str = "AIV_ONLY",
    auto_sync: bool = True,
    matmul_cube_only: bool = False,
    insert_sync: bool | None = None,
) -> None:
    """Calls `function` on every core, with the arguments as a kernel sees them.

    Without `insert_sync`, synchronisation is inserted from the first LocalTensorAuto on.
    """
    lists = {key: value for key, value in arguments.items() if isinstance(value, TensorList)}
    flat = {key: value for key, value in arguments.items() if key not in lists}
    flat |= {f"{key}[{index}]": array for key, items in lists.items() for index, array in enumerate(items)}
    arrays = Arrays({key: value for key, value in flat.items() if is_array(value)}, is_padded=True)
    values = {key: _by_value(key, value) for key, value in flat.items() if not is_array(value)}
    pointers: dict[str, Any] = {}

    def run_core() -> None:
        running = core.start()
        try:
            running.may_insert_sync = insert_sync is not False
            if insert_sync:
                inserted_sync.turn_on(running)
            running.is_matmul_cube_only = matmul_cube_only
            with contextlib.suppress(core.Return):
                function(pointers | {key: copy.copy(v) if isinstance(v, Struct) else v for key, v in values.items()})
            for action in running.exit_actions:
                action()
            # As its destructor does in C++.
            while running.pipe:
                running.pipe.destroy()
        finally:
            core.finish()

    def run() -> None:
        with visits.visit(arrays.regions) as visit:
            pointers.update(arrays.on_device(visit.addresses))
            for key, items in lists.items():
                pointers[key] = tuple(pointers.pop(f"{key}[{index}]") for index in range(len(items)))
            visit.run_python(name, _KERNEL_TYPES.index(kernel_type), auto_sync, block_count(blocks), run_core)

    if not session.is_deferred(run):
        run()
