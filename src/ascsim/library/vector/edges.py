"""Which of the vendor's functions have no barrier at their start or end. That matters only with auto-sync off."""

from ascsim.kernel.scalars import float32

_OPEN_AT_BOTH = frozenset(("Acos", "Log", "Log10", "ClampMax", "ClampMin", "Sum", "Mean"))
_ONE_STEP_FOR_FLOATS = frozenset(("Floor", "Round", "Log2"))
_OPEN_AT_THE_START = frozenset(
    (
        *("Sin", "Cos", "Tan", "Asin", "Atan", "Sinh", "Cosh", "Tanh", "Asinh", "Acosh", "Atanh", "Erf", "Erfc"),
        *("Ceil", "Trunc", "Frac", "Xor", "Gelu", "FasterGelu", "FasterGeluV2", "Silu", "Swish"),
        *_OPEN_AT_BOTH,
        *_ONE_STEP_FOR_FLOATS,
    )
)


def waits_at_start(name: str) -> bool:
    return name not in _OPEN_AT_THE_START


def waits_at_end(name: str, dtype: object) -> bool:
    return not (name in _OPEN_AT_BOTH or (name in _ONE_STEP_FOR_FLOATS and dtype is float32))
