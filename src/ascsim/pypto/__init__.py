"""PyPTO, the vendor's language of whole tensors, on ascsim's engine. See docs/tile-graphs.md."""

from types import SimpleNamespace
from typing import Any

from ascsim.asc.missing import Missing
from ascsim.graph.enums import SIZES, DataType
from ascsim.isa.dav2201 import ARCH
from ascsim.pypto import control, enums, experimental, frontend, methods, operation, runtime, scalars, settings
from ascsim.pypto.handles import Tensor, checked_dtype

# The vendor's names that are not simulated yet. They stop the run when they are used.
_MISSING = frozenset(
    """
    AtomicType DequantScaleRoundingMode Function OpType OutType PassConfigKey ReduceMode ScatterMode TransMode acos
    acosh argmax argmin argsort asin asinh atan atan2 atanh atomic_add axpy_ bitwise_and bitwise_left_shift bitwise_not
    bitwise_or bitwise_right_shift bitwise_xor cbrt ceil_div conv copysign cos cosh cumprod cumsum deinterleave
    dequantize distributed expand_exp_dif fmod function gathermask gcd get_conv_tile_shapes get_pass_config
    get_pass_configs get_pass_default_config hypot index_add index_add_ index_add__ub index_add_ub index_put_ interleave
    isfinite isnan log1p lrelu mrgsort normal one_hot pack pass_verify_print pass_verify_save prelu prod quant_mx
    quantize remainder scaled_mm set_conv_tile_shapes set_pass_config set_pass_default_config set_verify_golden_data
    sign signbit sin sinh sort32 tan tril triu uniform unpack var verify
    AtomicRMWMode CompStage ConvReLuType LogBaseType begin_function dump end_function error get_global_config reset
    set_build_static set_global_config set_log_level set_options set_print_options tril_ triu_
    """.split()
)
_HOMES = {
    control: "cond is_loop_begin is_loop_end loop loop_unroll",
    enums: "CachePolicy CastMode PrecisionType ReLuType RunMode SaturationMode StatusType TileOpFormat TopKAlgo",
    frontend: "from_torch jit",
    scalars: "Element SymbolicScalar ceildiv",
    settings: "get_cube_tile_shapes get_vec_tile_shapes options reset_options set_cube_tile_shapes set_matrix_size "
    "set_semantic_label set_vec_tile_shapes",
}
_NAMES: dict[str, Any] = {
    **{name: getattr(home, name) for home, names in _HOMES.items() for name in names.split()},
    **methods.OPERATIONS,
    **DataType.__members__,
    **{f"set_{group}_options": settings.setter(group) for group in settings.OPTION_GROUPS},
    **{f"get_{group}_options": settings.getter(group) for group in settings.OPTION_GROUPS},
    **dict.fromkeys(("DYN", "DYNAMIC"), enums.StatusType.DYNAMIC),
    **dict.fromkeys(("Tensor", "tensor"), Tensor),
    "STATIC": enums.StatusType.STATIC,
    "DataType": DataType,
    "SymInt": scalars.SymbolicScalar | int,
    "bytes_of": lambda dtype: SIZES[checked_dtype(dtype)],
    "element": scalars.Element,
    "max": scalars.larger,
    "min": scalars.smaller,
    "platform": SimpleNamespace(npuarch=f"DAV_{ARCH.number}"),
    "symbolic_scalar": scalars.SymbolicScalar,
}
__all__ = ["experimental", "frontend", "operation", "runtime"]
__all__ += list(_NAMES)
globals().update(_NAMES)
for _name in _MISSING:
    if _name.islower():
        setattr(Tensor, _name, Missing(f"pypto.{_name}"))
setattr(Tensor, "__mod__", Missing("`%` on a tensor"))  # noqa: B010 - the class declares no operators


def __getattr__(name: str) -> Any:
    if name not in _MISSING:
        raise AttributeError(f"module 'pypto' has no attribute {name!r}")
    return Missing(f"pypto.{name}")
