"""A tensor: a static shape, and the region of GM that holds its valid part."""

import operator
from collections.abc import Sequence
from numbers import Integral
from typing import Any

from ascsim.errors import InvalidInput, Unsupported
from ascsim.graph.enums import F32, SIZES, DataType
from ascsim.graph.tensors import Region, Shape
from ascsim.pypto import tracing
from ascsim.pypto.enums import TileOpFormat
from ascsim.pypto.scalars import SymbolicScalar

_PARTS = (("shape", (list, tuple)), ("dtype", DataType), ("format", TileOpFormat), ("name", str))


def whole_numbers(what: str, values: Any, count: int | None = None) -> Shape:
    try:
        numbers = tuple([int(operator.index(value)) for value in values])
    except TypeError:
        raise InvalidInput(f"{what} must be a list of whole numbers, not {values!r}") from None
    if count not in (None, len(numbers)):
        raise InvalidInput(f"{what} must have {count} entries, one for each axis, not {list(numbers)}")
    return numbers


def checked_shape(values: Any) -> Shape:
    shape = whole_numbers("a shape", values)
    if min(shape, default=-1) < 0:
        raise InvalidInput(f"a shape needs at least one axis and no negative size, not {list(shape)}")
    return shape


def checked_dtype(dtype: Any) -> DataType:
    if not isinstance(dtype, DataType):
        raise InvalidInput(f"expected an element type such as pypto.DT_FP32, not {dtype!r}")
    if dtype not in SIZES:
        raise Unsupported(f"tensors of {dtype} are not simulated")
    return dtype


class TensorAnnotation:
    """It declares a kernel's parameter, and is never a scratch tensor."""

    def __init__(
        self,
        shape: Sequence[Any] | None = None,
        dtype: Any = None,
        name: str = "",
        format: Any = None,
        data_ptr: Any = None,
        device: Any = None,
        ori_shape: Any = None,
    ) -> None:
        self.shape: list[Any] = [] if shape is None else list(shape)
        self.dtype, self.name, self.format = dtype, name, format or TileOpFormat.TILEOP_ND

    def to_tensor(self, name: str = "") -> "Tensor":
        """Its presence marks an annotation as a tensor's."""
        return Tensor(self.shape, self.dtype, name or self.name, self.format)


class Tensor(TensorAnnotation):
    """Outside a kernel it is an annotation. Inside, the same call makes a scratch tensor.

    Operations add themselves as methods and operators: see methods.py.
    """

    __array_ufunc__ = None  # so that NumPy's scalars leave `scalar * tensor` to us
    _policies: frozenset[Any] = frozenset()

    def __init__(self, *arguments: Any, **keywords: Any) -> None:
        super().__init__(*arguments, **keywords)
        self.host: Any = None  # the array behind one that from_torch made
        self.is_parameter = False
        # Of a scratch tensor: how far the pieces that were assembled into it reach.
        self.filled: Shape | None = None
        self._region: Region | None = None
        # Of a bfloat16 result: the floats that it was rounded from, and the trace's stamp of it at that time.
        self.unrounded: tuple[Tensor, Any] | None = None
        if self.shape:
            self._allocate()

    def _allocate(self) -> None:
        if tracing.active() and self.shape and all(hasattr(size, "__index__") for size in self.shape):
            self.dtype = checked_dtype(F32 if self.dtype is None else self.dtype)
            self._region = Region.new(checked_shape(self.shape), self.dtype, self.name)
            self.shape = [size if isinstance(size, int) else SymbolicScalar(size) for size in self.shape]
            self.filled = (0,) * len(self.shape)

    def __class_getitem__(cls, item: Any) -> TensorAnnotation:
        """Each part is known by its type, in any order."""
        fields: dict[str, Any] = {}
        for part in item if isinstance(item, tuple) else (item,):
            fields |= part if isinstance(part, dict) else {k: part for k, kind in _PARTS if isinstance(part, kind)}
        return TensorAnnotation(**fields)

    @classmethod
    def over(cls, region: Region, shape: Sequence[int]) -> "Tensor":
        tensor = cls()
        tensor.become(region, shape)
        return tensor

    @classmethod
    def new(cls, shape: Shape, valid: Shape, dtype: DataType) -> "Tensor":
        return cls.over(Region.new(shape, dtype)._replace(shape=valid), shape)

    def become(self, region: Region, shape: Sequence[int]) -> None:
        self._region, self.shape, self.dtype, self.filled = region, list(shape), region.dtype, None

    def to_tensor(self, name: str = "") -> "Tensor":
        self.name = name or self.name
        return self

    def copy(self, name: str = "") -> "Tensor":
        """A new tensor like this one, without its values."""
        return super().to_tensor(name)

    @property
    def id(self) -> int:
        return id(self)

    @property
    def region(self) -> Region:
        if self._region is None and self.host is None:
            self._allocate()  # a scratch tensor that was declared outside the kernel
        if self._region is None:
            raise InvalidInput("this tensor has no data: it is only an annotation, or has not been given a value yet")
        return self._region._replace(shape=self.filled) if self.filled and all(self.filled) else self._region

    @property
    def sizes(self) -> Shape:
        """The static shape, as plain numbers."""
        return tuple(map(int, self.shape))

    @property
    def valid_shape(self) -> list[SymbolicScalar]:
        return list(map(SymbolicScalar, self.region.shape))

    @property
    def dim(self) -> int:
        return len(self.shape)

    def axis(self, dim: Any) -> int:
        if not isinstance(dim, Integral) or not -self.dim <= int(dim) < self.dim:
            raise InvalidInput(f"a tensor of {self.dim} axes has no axis {dim!r}")
        return int(dim) % self.dim

    def set_cache_policy(self, policy: Any, value: bool) -> None:
        """A hint to the vendor's runtime, which changes no value."""
        self._policies = self._policies | {policy} if value else self._policies - {policy}

    def get_cache_policy(self, policy: Any) -> bool:
        return policy in self._policies

    def is_empty(self) -> bool:
        """Whether it was made with no shape, and has not been given a value since."""
        return not self.shape

    def __repr__(self) -> str:
        return f"Tensor({self.name + ': ' if self.name else ''}{self.dtype}{self.shape})"

    # Without this, Python would iterate through __getitem__ for ever.
    __iter__ = None
