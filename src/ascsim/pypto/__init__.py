"""PyPTO, the vendor's language of whole tensors, on ascsim's engine. See docs/tile-graphs.md."""

import sys
from types import SimpleNamespace
from typing import Any

from ascsim.asc.missing import Missing
from ascsim.graph.enums import SIZES, DataType
from ascsim.isa.dav2201 import ARCH
from ascsim.pypto import (
    control,
    enums,
    experimental,
    frontend,
    methods,
    modules,
    pypto_impl,
    recording,
    runtime,
    scalars,
    settings,
    verifying,
)
from ascsim.pypto.handles import Tensor, checked_dtype

# The vendor's names that are not simulated yet. They stop the run when they are used.
_MISSING = frozenset(
    """
    ConfigScope ConvTile CubeTile Function InternalError LogLevel PassConfigs SatStatus check distributed
    get_current_function get_current_scope get_last_function get_log_level get_options_tree get_pass_configs
    internal_check ir log_debug log_error log_event log_fatal log_info log_warn pil raise_error set_log_level verify
    """.split()
)
_HOMES = {
    control: "cond is_loop_begin is_loop_end loop loop_unroll",
    enums: "AtomicRMWMode AtomicType CachePolicy CastMode CompStage DequantScaleRoundingMode OpType OutType "
    "PassConfigKey PrecisionType ReduceMode ReLuType RunMode SaturationMode ScatterMode StatusType TileOpFormat "
    "TopKAlgo TransMode",
    frontend: "from_torch jit",
    recording: "function",
    runtime: "_cost_model_run_once_data_from_host",
    scalars: "Element SymbolicScalar ceildiv",
    settings: "get_conv_tile_shapes get_cube_tile_shapes get_global_config get_pass_config get_pass_default_config "
    "get_vec_tile_shapes options reset_options set_conv_tile_shapes set_cube_tile_shapes set_global_config "
    "set_matrix_size set_options set_pass_config set_pass_default_config set_print_options set_semantic_label "
    "set_vec_tile_shapes",
    verifying: "pass_verify_print pass_verify_save set_verify_golden_data",
}
_NAMES: dict[str, Any] = {
    **{name: getattr(home, name) for home, names in _HOMES.items() for name in names.split()},
    **methods.OPERATIONS,
    **DataType.__members__,
    **enums.DequantScaleRoundingMode.__members__,
    **{f"set_{group}_options": settings.setter(group) for group in settings.OPTION_GROUPS},
    **{f"get_{group}_options": settings.getter(group) for group in settings.OPTION_GROUPS},
    **enums.StatusType.__members__,
    **dict.fromkeys(("Tensor", "tensor"), Tensor),
    "ConvReLuType": enums.ReLuType,
    "DataType": DataType,
    "SymInt": scalars.SymbolicScalar | int,
    "bytes_of": lambda dtype: SIZES[checked_dtype(dtype)],
    "element": scalars.Element,
    "max": scalars.larger,
    "min": scalars.smaller,
    "platform": SimpleNamespace(npuarch=f"DAV_{ARCH.number}"),
    "symbolic_scalar": scalars.SymbolicScalar,
}
__all__ = ["experimental", "frontend", "pypto_impl", "runtime"]
__all__ += list(_NAMES)
globals().update(_NAMES)
modules.install(sys.modules[__name__], _NAMES)


def __getattr__(name: str) -> Any:
    if name not in _MISSING:
        raise AttributeError(f"module 'pypto' has no attribute {name!r}")
    return Missing(f"pypto.{name}")
