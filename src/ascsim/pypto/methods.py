"""The operations by their public names, and as a tensor's methods and operators."""

import functools
from collections.abc import Callable
from typing import Any, NoReturn

from ascsim.asc.missing import Missing
from ascsim.errors import InvalidInput
from ascsim.graph.enums import I8, I32
from ascsim.pypto import (
    arithmetic,
    bits,
    conversion,
    convolution,
    division,
    functions,
    indexing,
    positions,
    products,
    quantization,
    reductions,
    rules,
    shaping,
    subscripts,
    trigonometry,
    updates,
    views,
)
from ascsim.pypto.handles import Tensor

_HOMES = {
    arithmetic: "add sub mul div maximum minimum exp log sqrt neg reciprocal relu lrelu prelu clip ceil floor trunc "
    "sign eq ne gt ge lt le where logical_not logical_and isnan isfinite",
    bits: "bitwise_and bitwise_or bitwise_xor bitwise_not bitwise_left_shift bitwise_right_shift copysign signbit",
    conversion: "cast",
    convolution: "conv",
    division: "floor_div ceil_div fmod remainder gcd",
    functions: "rsqrt sigmoid exp2 expm1 expand_exp_dif tanh log2 log10 log1p cbrt erf erfc softmax rms_norm var",
    indexing: "gather scatter scatter_ scatter_update index_select topk argsort",
    positions: "argmax argmin tril triu one_hot gathermask cumsum cumprod",
    products: "matmul",
    quantization: "quantize dequantize pack unpack",
    reductions: "amax amin prod",
    shaping: "full zeros ones arange expand_clone permute transpose concat fillpad pad",
    trigonometry: "sin cos tan asin acos atan atan2 hypot sinh cosh asinh acosh atanh",
    updates: "axpy_ atomic_add index_add_ index_add_ub index_add__ub index_put_",
    views: "view reshape unsqueeze clone assemble",
}
_UNCHECKED: dict[str, Callable[..., Any]] = {
    **{name: getattr(home, name) for home, names in _HOMES.items() for name in names.split()},
    "abs": arithmetic.absolute,
    "greater": arithmetic.gt,
    "index_add": updates.index_add_,  # the vendor's changes its input too, whatever its manual says
    "pow": functions.power,
    "round": functions.round_to,
    "sum": reductions.total,
}
OPERATIONS: dict[str, Callable[..., Any]] = {
    **{name: rules.applied(name, function) for name, function in _UNCHECKED.items()},
    **{name: Missing(f"pypto.{name}") for name in ("mrgsort", "sort32")},
    **{
        name: functools.partial(rules.only_950, name)
        for name in "deinterleave interleave normal quant_mx scaled_mm uniform".split()
    },
}
# The operations that the vendor's Tensor has as methods.
_AS_METHODS = """
    acosh add amax amin argmax argmin asinh axpy_ ceil clone cos cosh cumprod cumsum div erfc exp exp2 expand_clone
    expm1 fillpad floor fmod gather gathermask gcd greater hypot index_add index_add_ log log10 log1p log2 logical_not
    lrelu matmul maximum mrgsort mul prelu quant_mx reciprocal relu remainder reshape round rsqrt scatter scatter_
    scatter_update sigmoid sign signbit sin sinh softmax sort32 sqrt sub sum tanh topk transpose tril triu trunc
    unsqueeze var view
    """.split()


def _call(name: str, *arguments: Any) -> Tensor:
    result: Tensor = OPERATIONS[name](*arguments)
    return result


def _replaced(tensor: Tensor, value: Tensor) -> Tensor:
    views.move(tensor, value)
    return tensor


def _equality(name: str) -> Callable[[Tensor, Any], Any]:
    return lambda self, other: _call(name, self, other) if isinstance(other, Tensor | int | float) else NotImplemented


def _no_method(name: str) -> Callable[..., Any]:
    def refuse(*arguments: Any, **keywords: Any) -> NoReturn:
        raise InvalidInput(f"PyPTO's Tensor has no method {name}; call pypto.{name}")

    return refuse


_METHODS: dict[str, Any] = {
    **{name: OPERATIONS[name] if name in _AS_METHODS else _no_method(name) for name in OPERATIONS},
    "move": views.move,
    "assemble": lambda self, input, offsets, parallel=False: views.assemble(input, offsets, self),
    "concat": lambda self, tensors, dim=0: _call("concat", [self, *tensors], dim),
    "pad": lambda self, pad, mode="constant", value=0: _call("pad", self, pad, mode, value),
    "permute": lambda self, perm: _call("permute", self, perm),
    "where": lambda self, condition, other: _call("where", condition, self, other),
    "fill_": lambda self, other: _replaced(self, _call("full", self.shape, other, self.dtype)),
    "tril_": lambda self, diagonal=0: _replaced(self, _call("tril", self, diagonal)),
    "triu_": lambda self, diagonal=0: _replaced(self, _call("triu", self, diagonal)),
    "__getitem__": subscripts.read,
    "__setitem__": subscripts.write,
    **{f"__{name}__": OPERATIONS[name] for name in "add sub mul neg pow gt ge lt le".split()},
    "__abs__": _no_method("abs"),
    "__eq__": _equality("eq"),
    "__ne__": _equality("ne"),
    "__pos__": lambda self: self,
    "__truediv__": OPERATIONS["div"],
    "__floordiv__": lambda self, other: _call("floor", _call("div", self, other)),
    "__mod__": OPERATIONS["remainder"],
    "__radd__": OPERATIONS["add"],
    "__rmul__": OPERATIONS["mul"],
    "__rsub__": lambda self, other: _call("neg", _call("sub", self, other)),
    "__rtruediv__": lambda self, other: _call("mul", _call("reciprocal", self), other),
    "__matmul__": lambda self, other: _call("matmul", self, other, I32 if self.dtype == I8 else self.dtype),
}
for _name, _method in _METHODS.items():
    setattr(Tensor, _name, _method)
