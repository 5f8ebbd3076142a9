"""An operator that is written wholly in Python."""

import inspect
import runpy
import sys
import warnings
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from ascsim.asc.portability import PortabilityWarning
from ascsim.device import visits
from ascsim.elements import type_name
from ascsim.errors import Error, InvalidInput
from ascsim.kernel.arguments import ABSENT, Blank, Scratch, TensorList
from ascsim.kernel.structs import Struct
from ascsim.operators.calls import Call, Slot
from ascsim.operators.definition import Attribute, Definition, Parameter
from ascsim.operators.operator import Operator
from ascsim.tiling import Tensor, Tiling, TilingContext, TilingError
from ascsim.tiling.tensors import Array, empty

Hook = Callable[[TilingContext], Any]


def _place(error: BaseException) -> str:
    return "".join(f" at {site.file}:{site.line}" for site in visits.traceback_sites(error))


class _PythonOperator(Operator):
    def __init__(self, definition: Definition, kernel: Any, hooks: dict[str, Hook | None]) -> None:
        self.definition, self._kernel, self._hooks = definition, kernel, hooks
        names = list(inspect.signature(kernel.fn).parameters)
        self._extras = [name for name in ("workspace", "tiling", "tiling_key") if name in names]
        tensors = [entry.name for entry in (*definition.inputs, *definition.outputs)]
        if names[len(tensors) :] != [name for name in names if name in self._extras] or len(names) < len(tensors):
            raise InvalidInput(
                f"the kernel of {definition.type} must take {len(tensors)} tensors ({', '.join(tensors)}), and then "
                f"any of workspace, tiling and tiling_key; it takes {', '.join(names)}"
            )

    def _run(self, what: str, context: TilingContext) -> Any:
        hook = self._hooks[what]
        try:
            return hook(context) if hook else None
        except Error:
            raise
        except Exception as error:
            failure = TilingError if what == "tiling function" else InvalidInput
            cause = f"{type(error).__name__}{_place(error)}: {error}"
            raise failure(f"the {what} of {self.definition.type} raised {cause}") from error

    def tiling_function(self, context: TilingContext) -> Any:
        return self._run("tiling function", context)

    def _infer_types(self, context: TilingContext) -> Sequence[str] | None:
        types = self._run("type inference", context)
        return types and [type_name(dtype) for dtype in (types if isinstance(types, list | tuple) else [types])]

    def _infer_shapes(self, context: TilingContext) -> Any:
        return self._run("shape inference", context)

    def _launch(self, call: Call, tiling: Tiling, arrays: dict[Slot, Array], blank: set[Slot]) -> None:
        arguments: list[Any] = []
        parameters = (*self.definition.inputs, *self.definition.outputs)
        for parameter, slots in zip(parameters, call.inputs + call.outputs, strict=True):
            given = [arrays[slot].view(Blank) if slot in blank else arrays[slot] for slot in slots]
            arguments.append(TensorList(given) if parameter.kind == "dynamic" else next(iter(given), ABSENT))
        record = tiling._record()
        extras = {
            "workspace": empty(Tensor("uint8", [sum(tiling.workspace_sizes)])).view(Scratch),
            "tiling": record if isinstance(record, Struct) else np.frombuffer(tiling.data, np.uint8),
            "tiling_key": tiling.key,
        }
        # Such an operator runs only here, so it need not keep to what pyasc can compile.
        with warnings.catch_warnings(action="ignore", category=PortabilityWarning):
            self._kernel[tiling.block_dim](*arguments, **{name: extras[name] for name in self._extras})


def define(
    type: str,
    *,
    inputs: Sequence[Parameter],
    outputs: Sequence[Parameter],
    attributes: Sequence[Attribute] = (),
    tiling: Hook,
    kernel: Any,
    infer_shapes: Hook | None = None,
    infer_types: Hook | None = None,
) -> Operator:
    """Each function takes a TilingContext. Those that infer return a list, with an entry for each output tensor."""
    if not hasattr(kernel, "fn"):
        raise InvalidInput(f"the kernel of {type} must be marked with @asc.jit")
    if any(output.is_shape_computed for output in outputs):
        raise InvalidInput(f"{type} has an output whose shape is computed, which only a C++ kernel can report")
    hooks = {"tiling function": tiling, "shape inference": infer_shapes, "type inference": infer_types}
    return _PythonOperator(Definition(type, inputs, outputs, attributes), kernel, hooks)


def run_file(path: Path) -> dict[str, Any]:
    """The names that a user's Python file defines. It can import its neighbours."""
    if not path.is_file():
        raise InvalidInput(f"cannot read {path}: no such file")
    folder = str(path.resolve().parent)
    sys.path.insert(0, folder)
    try:
        return runpy.run_path(str(path.absolute()), run_name=f"ascsim_loaded_{path.stem}")
    except Error:
        raise
    except (Exception, SystemExit) as error:
        raise InvalidInput(f"cannot load {path}: {type(error).__name__}{_place(error)}: {error}") from error
    finally:
        sys.path.remove(folder)


def operators_in(path: Path) -> dict[str, Operator]:
    return {value.definition.type: value for value in run_file(path).values() if isinstance(value, Operator)}
