"""Element types, and the conversion of what users send into NumPy arrays."""

import sys
from collections.abc import Mapping
from typing import Any

import ml_dtypes
import numpy as np
from numpy.typing import NDArray

from ascsim.errors import InvalidInput

Array = NDArray[Any]

# aclDataType values.
BOOL = 12
STRING = 13
DTYPES: dict[int, np.dtype[Any]] = {
    0: np.dtype("float32"),
    1: np.dtype("float16"),
    2: np.dtype("int8"),
    3: np.dtype("int32"),
    4: np.dtype("uint8"),
    6: np.dtype("int16"),
    7: np.dtype("uint16"),
    8: np.dtype("uint32"),
    9: np.dtype("int64"),
    10: np.dtype("uint64"),
    11: np.dtype("float64"),
    BOOL: np.dtype("bool"),
    16: np.dtype("complex64"),
    17: np.dtype("complex128"),
    27: np.dtype(ml_dtypes.bfloat16),
    35: np.dtype(ml_dtypes.float8_e5m2),
    36: np.dtype(ml_dtypes.float8_e4m3fn),
    37: np.dtype(ml_dtypes.float8_e8m0fnu),
}
CODES = {dtype: code for code, dtype in DTYPES.items()}
# These are packed below a byte or have no NumPy type.
WITHOUT_DTYPE = {
    29: "int4",
    30: "uint1",
    33: "complex32",
    34: "hifloat8",
    38: "float6_e3m2",
    39: "float6_e2m3",
    40: "float4_e2m1",
    41: "float4_e1m2",
}

_EXTENDED_FLOATS = {f"torch.{DTYPES[code].name}": DTYPES[code] for code in (27, 35, 36, 37)}
_MAX_NESTING = 100

KeyOrders = dict[frozenset[Any], list[Any]]


def flatten(batch: object, key_orders: KeyOrders) -> list[Any]:
    """The tensors of a batch, depth first.

    Keys are not sent, so mappings with the same keys all follow the order of the first one, kept in `key_orders`.
    """
    tensors: list[Any] = []
    for part in batch if isinstance(batch, (list, tuple)) else (batch,):
        if type(part) is np.ndarray:
            tensors.append(part)
        else:
            _collect(part, tensors, key_orders, 0)
    return tensors


def _collect(value: object, tensors: list[Any], key_orders: KeyOrders, nesting: int) -> None:
    if nesting > _MAX_NESTING:
        raise InvalidInput(f"the batch is nested more than {_MAX_NESTING} levels deep")
    if isinstance(value, Mapping):
        for key in key_orders.setdefault(frozenset(value), list(value)):
            _collect(value[key], tensors, key_orders, nesting + 1)
    elif isinstance(value, list | tuple) and _holds_tensors(value):
        for part in value:
            _collect(part, tensors, key_orders, nesting + 1)
    else:
        tensors.append(value)


def _holds_tensors(values: list[Any] | tuple[Any, ...]) -> bool:
    """Tells a group of tensors from one tensor that is written as a list."""
    pending, seen = [values], {id(values)}
    while pending:
        for value in pending.pop():
            if isinstance(value, list | tuple):
                if id(value) not in seen:
                    seen.add(id(value))
                    pending.append(value)
            elif isinstance(value, Mapping) or (hasattr(value, "shape") and not isinstance(value, np.generic)):
                return True
    return False


def to_array(value: Any) -> Array:
    """An array whose dtype is in CODES, or else an object array of bytes."""
    torch = sys.modules.get("torch")
    try:
        if torch is not None and isinstance(value, torch.Tensor):
            value = _from_torch(value, torch)
        elif hasattr(value, "numpy"):
            # TensorFlow's __array__ fails for a scalar string.
            value = value.numpy()
        array = np.array(value, dtype=object) if isinstance(value, str | bytes) else np.asarray(value)
        if array.dtype.kind in "SU" and isinstance(value, list | tuple):
            # NumPy's own string types drop trailing zero bytes, and turn numbers among strings into text.
            array = np.array(value, dtype=object)
    except (TypeError, ValueError, RuntimeError) as error:
        raise InvalidInput(f"cannot send this {type(value).__name__} as a tensor: {error}") from error
    if array.dtype.kind in "OSUT":
        return np.array([_to_bytes(element) for element in array.flat], dtype=object).reshape(array.shape)
    if not array.dtype.isnative:
        array = array.astype(array.dtype.newbyteorder("="))
    if array.dtype not in CODES:
        raise InvalidInput(f"a message cannot carry the element type {array.dtype}")
    return array


def _from_torch(tensor: Any, torch: Any) -> Array:
    extended = _EXTENDED_FLOATS.get(str(tensor.dtype))
    if extended is None:
        return np.asarray(tensor.numpy(force=True))
    bits = tensor.detach().view(torch.int16 if extended.itemsize == 2 else torch.uint8)
    return np.asarray(bits.numpy(force=True)).view(extended)


def _to_bytes(element: object) -> bytes:
    if isinstance(element, bytes):
        return bytes(element)
    if not isinstance(element, str):
        raise InvalidInput(f"a tensor holds numbers of one type or strings, but this one holds {element!r:.80}")
    try:
        # File names that are not UTF-8 get their own bytes back.
        return element.encode(errors="surrogateescape")
    except UnicodeEncodeError as error:
        raise InvalidInput(f"cannot send the string {element!r:.80}: {error}") from error
