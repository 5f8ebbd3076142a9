"""What pyasc's programs import from `asc.language` and the modules below it: the same names as in `asc`."""

import types
from typing import Any

from ascsim import kernel
from ascsim.asc import adv, lib, missing, runtime, utilities
from ascsim.asc.decorator import ConstExpr, jit
from ascsim.asc.portability import PortabilityWarning
from ascsim.kernel import scalars
from ascsim.library.matmul import vocabulary
from ascsim.library.vector.interpolation import bilinear_interpolation

KnownTypes = types.SimpleNamespace(
    **{dtype.name: dtype for dtype in (*scalars.BY_CPP_NAME.values(), scalars.void)},
    bit=scalars.int1,
    bool_=scalars.int8,
    int_=scalars.int32,
    half=scalars.float16,
    float_=scalars.float32,
    double=scalars.float64,
)
PlainValue = scalars.Scalar


_UTILITIES = "ascend_is_aic ascend_is_aiv get_arch_version get_data_block_size_in_bytes printf static_assert"
NAMES: dict[str, Any] = {
    **kernel.NAMES,
    **vocabulary.ENUMS,
    **{name: getattr(utilities, name) for name in _UTILITIES.split()},
    **{name: utilities.in_order_with_print(kernel.NAMES[name]) for name in ("dump_tensor", "dump_acc_chk_point")},
    **{
        name: utilities.constant(name)
        for name in ("DEFAULT_C0_SIZE", "ONE_BLK_SIZE", "TOTAL_L0C_SIZE", "TOTAL_L1_SIZE")
    },
    "bilinear_interpolation": bilinear_interpolation,
    "array": scalars.Array,
    "property": scalars.int32,
    "range": scalars.RunTimeRange,
    "half": scalars.float16,
    "float_": scalars.float32,
    "double": scalars.float64,
    "int_": scalars.int32,
}
globals().update(NAMES)

__all__ = ["ConstExpr", "PortabilityWarning", "adv", "jit", "lib", "runtime"]
__all__ += NAMES


def __getattr__(name: str) -> Any:
    if name not in missing.NAMES:
        raise AttributeError(f"module 'asc' has no attribute {name!r}")
    return missing.Missing(f"asc.{name}")
