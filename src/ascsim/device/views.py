"""Strided arrays in device memory, for the work that the host does in the place of the vendor's own kernels."""

import ctypes
import math
from typing import Any, NamedTuple

import numpy as np

from ascsim.device.device import Uses, any_allocation_at
from ascsim.engine.native import engine

Array = np.ndarray[Any, Any]


def dense_strides(shape: tuple[int, ...]) -> tuple[int, ...]:
    return tuple(math.prod(shape[axis + 1 :]) for axis in range(len(shape)))


class View(NamedTuple):
    address: int
    shape: tuple[int, ...]
    strides: tuple[int, ...]  # in elements
    itemsize: int

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def reach(self) -> int:
        """The bytes from its first to its last."""
        last = sum((length - 1) * stride for length, stride in zip(self.shape, self.strides, strict=True))
        return (last + 1) * self.itemsize if self.size else 0

    @property
    def is_dense(self) -> bool:
        """Whether it is in row-major order, with no gaps."""
        axes = zip(self.shape, self.strides, dense_strides(self.shape), strict=True)
        return not self.size or all(length == 1 or stride == wanted for length, stride, wanted in axes)

    def _axes(self) -> list[tuple[int, int]]:
        steps = (stride * self.itemsize for stride in self.strides)
        return [*zip(self.shape, steps, strict=True), (self.itemsize, 1)]

    def array(self, dtype: "np.dtype[Any]") -> Array:
        memory: Any = (ctypes.c_char * self.reach).from_address(self.address)
        return np.ndarray(self.shape, dtype, memory, 0, [stride * self.itemsize for stride in self.strides])

    def first_undefined_row(self) -> tuple[int, int]:
        """Its address and its length, or zeros."""
        return engine.first_undefined_row(self.address, self._axes()) if self.size else (0, 0)

    def defined(self) -> Array | None:
        """A flag for each byte of each element, or None if all have been written."""
        if not self.first_undefined_row()[1]:
            return None
        flags = np.empty((*self.shape, self.itemsize), bool)
        engine.read_defined(self.address, self._axes(), flags.ctypes.data)
        return flags

    def set_defined(self, flags: Array | None = None) -> None:
        """Flags for elements of another size count for whole elements."""
        if flags is not None:
            flags = flags if flags.shape[-1] == self.itemsize else np.asarray(flags.all(-1, keepdims=True))
            flags = np.ascontiguousarray(np.broadcast_to(flags, (*self.shape, self.itemsize)))
        if self.size:
            engine.write_defined(self.address, self._axes(), 0 if flags is None else flags.ctypes.data)

    def add_to(self, uses: Uses, writes: bool, site: int) -> None:
        if self.size and (allocation := any_allocation_at(self.address)):
            engine.add_view(uses, allocation.start, self.address, self._axes(), writes, site)

    def copy_plainly(self, source: "View") -> bool:
        """Copies if the two are laid out alike. The store that left bytes unwritten then stays to blame."""
        if is_plain := self[1:] == source[1:] and self.is_dense:
            engine.copy(self.address, source.address, self.reach)
        return is_plain
