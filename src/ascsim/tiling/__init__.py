"""Tiling functions and the contexts that they run in. See docs/operators.md."""

from ascsim.tiling.builder import ContextBuilder
from ascsim.tiling.context import KernelRunContext, Tiling, TilingContext, TilingError
from ascsim.tiling.tensors import Tensor

__all__ = ["ContextBuilder", "KernelRunContext", "Tensor", "Tiling", "TilingContext", "TilingError"]
