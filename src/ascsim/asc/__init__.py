"""The vendor's Python kernel language, pyasc. Under `ascsim run` and `pytest --ascsim`, this is `import asc`."""

from typing import Any

from ascsim import kernel
from ascsim.asc import adv, language, lib, missing, runtime, utilities
from ascsim.asc.decorator import ConstExpr, jit
from ascsim.asc.portability import PortabilityWarning
from ascsim.kernel import scalars
from ascsim.library.matmul import vocabulary
from ascsim.library.vector.interpolation import bilinear_interpolation

_UTILITIES = "ascend_is_aic ascend_is_aiv get_arch_version get_data_block_size_in_bytes printf static_assert"
_NAMES: dict[str, Any] = {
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
globals().update(_NAMES)

__all__ = ["ConstExpr", "PortabilityWarning", "adv", "jit", "language", "lib", "runtime"]
__all__ += _NAMES


def __getattr__(name: str) -> Any:
    if name not in missing.NAMES:
        raise AttributeError(f"module 'asc' has no attribute {name!r}")
    return missing.Missing(f"asc.{name}")
