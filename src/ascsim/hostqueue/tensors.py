"""The conversion of what users send into NumPy arrays."""

import sys
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ascsim.elements import BY_ACL_CODE, TYPES, numpy_dtype
from ascsim.errors import InvalidInput

Array = NDArray[Any]

# Element types go by their aclDataType values.
BOOL, STRING = TYPES["bool"].code, TYPES["string"].code
NUMERIC = {code: entry for code, entry in BY_ACL_CODE.items() if entry.fills_arrays}
_FROM_ML_DTYPES = {entry.name: code for code, entry in NUMERIC.items() if entry.package == "ml_dtypes"}
# The types from ml_dtypes join these two on first use, because importing it can take most of a second.
DTYPES = {code: numpy_dtype(entry.name) for code, entry in NUMERIC.items() if entry.package == "numpy"}
CODES = {dtype: code for code, dtype in DTYPES.items()}

_MAX_NESTING = 100

KeyOrders = dict[frozenset[Any], list[Any]]


def load_dtype(code: int) -> np.dtype[Any]:
    dtype = numpy_dtype(NUMERIC[code].name)
    DTYPES[code], CODES[dtype] = dtype, code
    return dtype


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
    if array.dtype not in CODES and array.dtype.name in _FROM_ML_DTYPES:
        load_dtype(_FROM_ML_DTYPES[array.dtype.name])
    if array.dtype not in CODES:
        raise InvalidInput(f"a message cannot carry the element type {array.dtype}")
    return array


def _from_torch(tensor: Any, torch: Any) -> Array:
    tensor = tensor.cpu()
    code = _FROM_ML_DTYPES.get(str(tensor.dtype).removeprefix("torch."))
    if code is None:
        return np.asarray(tensor.numpy(force=True))
    extended = load_dtype(code)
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
