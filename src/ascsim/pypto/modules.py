"""The vendor's submodules, which hold the package's names again."""

import sys
from collections.abc import Callable
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any

from ascsim.asc import missing
from ascsim.errors import InvalidInput
from ascsim.pypto import frontend, handles, methods


def op_wrapper(function: Callable[..., Any]) -> Callable[..., Any]:
    """The vendor's unwraps tensors for its C++ side. Ours need no unwrapping."""
    return function


_ERRORS = "PyptoError PyptoGeneralError ParserError RenderedParserError FeError PyptoRtError PassError VerifyError"
# Names that are only in submodules. Whatever PyPTO refuses is an InvalidInput here.
_INNER = {
    **dict.fromkeys(_ERRORS.split(), InvalidInput),
    "JitCallableWrapper": frontend.Kernel,
    "TensorAnnotation": handles.TensorAnnotation,
    "op_wrapper": op_wrapper,
}
_OP_FILES = "comparison conv creation indexing joining math matmul mutating other quantization random reduction verify"
_CONTENTS = {
    "_controller": "cond function is_loop_begin is_loop_end loop loop_unroll get_cube_tile_shapes get_vec_tile_shapes "
    "set_conv_tile_shapes set_cube_tile_shapes set_matrix_size set_vec_tile_shapes",
    "_element": "Element",
    "_op_wrapper": "op_wrapper",
    "_utils": "bytes_of ceildiv",
    "converter": "from_torch",
    "cost_model": "_cost_model_run_once_data_from_host",
    "error": _ERRORS,
    "frontend.parser": "jit",
    "frontend.parser.entry": "jit JitCallableWrapper RunMode",
    "operation": "assemble atomic_add clone max min op_wrapper reshape unsqueeze view",
    "operator": "rms_norm sigmoid softmax",
    "platform": "platform",
    "symbolic_scalar": "SymbolicScalar SymInt",
    "tensor": "Tensor TensorAnnotation",
}


def install(package: ModuleType, names: dict[str, Any]) -> None:
    known = names | _INNER
    contents = {path: listed.split() for path, listed in _CONTENTS.items()}
    contents["config"] = [name for name in names if name.endswith(("options", "_config", "_label", "CompStage"))]
    contents["enum"] = [name for name in names if name[0].isupper()]
    elsewhere = {*contents["operation"], *contents["operator"]}
    operations = [
        name for name in (*methods.OPERATIONS, "pass_verify_print", "pass_verify_save") if name not in elsewhere
    ]
    contents |= dict.fromkeys(["op", *(f"op.{file}" for file in _OP_FILES.split())], operations)
    contents["op.distributed"] = []
    for path, held in contents.items():
        full = f"{package.__name__}.{path}"
        module = sys.modules[full] = ModuleType(full)
        module.__spec__ = ModuleSpec(full, None)
        vars(module).update({name: known[name] for name in held}, __all__=held)
        if path.startswith("frontend"):
            vars(module)["function"] = frontend.function
        if not held:
            vars(module)["__getattr__"] = missing.members_of("pypto.distributed")
        # As in the vendor's package, `pypto.tensor` stays the class and `pypto.op.matmul` the function.
        parent, _, last = full.rpartition(".")
        vars(sys.modules[parent]).setdefault(last, module)
