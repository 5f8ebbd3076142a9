"""The little of the vendor's C++ module that programs call."""

from types import SimpleNamespace
from typing import Any

from ascsim.asc import missing
from ascsim.graph.enums import DataType
from ascsim.pypto import arithmetic, frontend
from ascsim.pypto.enums import CastMode, ReLuType, TileOpFormat
from ascsim.pypto.handles import Tensor
from ascsim.pypto.scalars import Element

__all__ = ["CastMode", "DataType", "Element", "ReLuType", "TileOpFormat"]

ConvReLuType = ReLuType
TileL0Info = TileL1Info = SimpleNamespace


def ScalarDivS(tensor: Tensor, value: Any, reverse: bool = False) -> Tensor:
    return arithmetic.div(value, tensor) if reverse else arithmetic.div(tensor, value)


def GetCompilerMonitorTotalElapsed() -> float:
    """The seconds that our compiler took for the latest kernel."""
    return frontend.Kernel.latest_compile_seconds


__getattr__ = missing.members_of("pypto_impl")
