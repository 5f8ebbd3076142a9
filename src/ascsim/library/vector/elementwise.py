"""What the lane-by-lane functions share: their scratch space, and the signature that most of them have."""

from collections.abc import Callable
from typing import NamedTuple

from ascsim.errors import InvalidInput
from ascsim.kernel.scalars import DataType, float32
from ascsim.kernel.tensors import LocalTensor
from ascsim.library.vector.api import FLOATS, Scratch, Tensor, api, current_name, refuse, require_types
from ascsim.library.vector.formulas import Formula
from ascsim.library.vector.tiles import BLOCK, REPEAT, align
from ascsim.library.vector.work import Work


class Factors(NamedTuple):
    """The vendor's figures for scratch space, as multiples of the source's bytes, by the width of its elements."""

    narrow: int
    wide: int
    reuses: bool = False  # whether a source that may be overwritten saves one

    def factor(self, size: int, is_reuse_source: bool = False) -> int:
        return self.narrow if size < 4 else self.wide - (self.reuses and is_reuse_source)

    def bytes(self, count: int, size: int, is_reuse_source: bool = False) -> int:
        """The most that a call uses. The least that it may be given is this for no elements."""
        return self.factor(size, is_reuse_source) * max(align(count * size, BLOCK), REPEAT)


NO_SCRATCH = Factors(0, 0)
# By the name in the function's size helpers.
FACTORS: dict[str, Factors] = {}


def run(
    formula: Formula,
    factors: Factors,
    dst: LocalTensor,
    sources: list[LocalTensor],
    scratch: LocalTensor | None,
    count: int | None,
    *,
    types: tuple[DataType, ...] = FLOATS,
    inside: DataType | None = float32,
    is_reuse_source: bool = False,
    is_mixed: bool = False,
) -> None:
    for tensor in (*sources, dst)[: len(sources) + (not is_mixed)]:
        require_types(tensor, *types)
        if not is_mixed and tensor.dtype is not sources[0].dtype:
            raise InvalidInput(f"the tensors of {current_name()} must have one element type")
    size = sources[0].dtype.sizeof()
    count = sources[0].length // size if count is None else count
    if not 0 <= count < 1 << 31:
        refuse(f"the count is {count - (1 << 32) * (count > 0)}", "give a count that is not negative")
    factor = factors.factor(size, is_reuse_source)
    with Work(scratch, factors.bytes(count, size, is_reuse_source)) as work:
        operands = [work.operand(tensor, 1, count) for tensor in (dst, *sources)]
        work.claim(factor * align(count * size, BLOCK))
        work.compute(operands[0], formula, *operands[1:], inside=inside)
        work.expect(factor * min(align(count * size, BLOCK), REPEAT))


def unary(name: str, factors: Factors, inside: DataType | None = float32) -> Callable[[Formula], Callable[..., None]]:
    """Makes a formula of one value into the function `name`."""
    FACTORS[name] = factors

    def define(formula: Formula) -> Callable[..., None]:
        def function(
            dst: Tensor, src: Tensor, scratch: Scratch, count: int | None, *, is_reuse_source: bool = False
        ) -> None:
            run(formula, factors, dst, [src], scratch, count, inside=inside, is_reuse_source=is_reuse_source)

        function.__module__, function.__name__ = formula.__module__, formula.__name__
        return api(name)(function)

    return define
