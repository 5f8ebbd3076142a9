"""The operations by their public names, and as a tensor's methods and operators."""

from collections.abc import Callable
from typing import Any

from ascsim.graph.enums import I8, I32
from ascsim.pypto import arithmetic, conversion, functions, indexing, products, reductions, shaping, subscripts, views
from ascsim.pypto.handles import Tensor

_HOMES = {
    arithmetic: "add sub mul div maximum minimum exp log sqrt neg reciprocal relu clip ceil floor trunc floor_div "
    "eq ne gt ge lt le where logical_not logical_and",
    conversion: "cast",
    functions: "rsqrt sigmoid exp2 expm1 tanh log2 log10 erf erfc softmax rms_norm",
    indexing: "gather scatter scatter_ scatter_update index_select topk",
    products: "matmul",
    reductions: "amax amin",
    shaping: "full zeros ones arange expand_clone permute transpose concat fillpad pad",
    views: "view reshape unsqueeze clone assemble",
}
OPERATIONS: dict[str, Callable[..., Any]] = {
    **{name: getattr(home, name) for home, names in _HOMES.items() for name in names.split()},
    "abs": arithmetic.absolute,
    "greater": arithmetic.gt,
    "pow": functions.power,
    "round": functions.round_to,
    "sum": reductions.total,
}


def _reflected(function: Callable[..., Tensor]) -> Callable[[Tensor, Any], Tensor]:
    return lambda self, other: function(other, self)


def _fill(tensor: Tensor, other: Any) -> Tensor:
    views.move(tensor, shaping.full(tensor.shape, other, tensor.dtype))
    return tensor


def _equality(function: Callable[..., Tensor]) -> Callable[[Tensor, Any], Any]:
    return lambda self, other: function(self, other) if isinstance(other, Tensor | int | float) else NotImplemented


_METHODS: dict[str, Any] = {
    **{name: function for name, function in OPERATIONS.items() if name not in ("full", "zeros", "ones", "arange")},
    "move": views.move,
    "assemble": lambda self, input, offsets, parallel=False: views.assemble(input, offsets, self),
    "concat": lambda self, tensors, dim=0: shaping.concat([self, *tensors], dim),
    "where": lambda self, condition, other: arithmetic.where(condition, self, other),
    "__getitem__": subscripts.read,
    "__setitem__": subscripts.write,
    **{f"__{name}__": OPERATIONS[name] for name in "add sub mul neg abs pow gt ge lt le".split()},
    "__eq__": _equality(arithmetic.eq),
    "__ne__": _equality(arithmetic.ne),
    "__pos__": lambda self: self,
    "fill_": _fill,
    "__truediv__": arithmetic.div,
    "__floordiv__": arithmetic.floor_div,
    "__radd__": arithmetic.add,
    "__rmul__": arithmetic.mul,
    "__rsub__": _reflected(arithmetic.sub),
    "__rtruediv__": lambda self, other: arithmetic.mul(arithmetic.reciprocal(self), other),
    "__matmul__": lambda self, other: products.matmul(self, other, I32 if self.dtype == I8 else self.dtype),
}
for _name, _method in _METHODS.items():
    setattr(Tensor, _name, _method)
