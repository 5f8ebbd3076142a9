"""What the lane-by-lane functions share: their scratch space, and the signature that most of them have."""

import functools
from collections.abc import Callable

from ascsim.errors import InvalidInput
from ascsim.kernel.scalars import DataType, float32, int32
from ascsim.kernel.tensors import LocalTensor
from ascsim.library import calls
from ascsim.library.vector import needs
from ascsim.library.vector.api import FLOATS, Scratch, Tensor, api, current_name, refuse, require_types
from ascsim.library.vector.formulas import Formula
from ascsim.library.vector.needs import FACTORS, Factors
from ascsim.library.vector.tiles import BLOCK, REPEAT, align
from ascsim.library.vector.work import Work

# These keep their buffers together at the start of the scratch space. The first pad each to whole repeats of floats.
_PADDED = ("Tan", "Asinh", "Acosh", "Atanh", "Round")
_TOGETHER = (*_PADDED, "Exp", "Fmod", "SwiGLU", "GeGLU", "Sigmoid", "Xor")


def _spread(name: str, size: int, width: int, buffers: int, count: int, length: int) -> list[tuple[int, int]]:
    """The start and size of the vendor's buffers in `length` bytes. Most have `width` bytes for an element."""
    start, share = 0, length // (buffers * 32 * width) * 32
    places = [(index * width, width) for index in range(buffers)]
    if name in ("Asin", "Acos"):
        share = length // (32 * (12 if size == 2 else 16)) * 32
        places = [(4, 4), (8, 2), (10, 2)] if size == 2 else [(4, 4)]
    elif name == "Sign":
        share = length // (3 * 32 * size) * 32
        start, places = 2 * align(share // 8, BLOCK), [(0, size), (size, size)]
    elif name == "Power":
        start, share = REPEAT, max(length - REPEAT, 0) // (buffers * 128) * 32
    elif name == "Lgamma" and size == 2:
        places = [*places[:6], *places[7:], places[6]]
    # The last buffer of these holds four masks.
    first_mask, used = places.pop()[0] if name in ("Power", "Lgamma", "Digamma") else None, min(count, share)
    masks = [] if first_mask is None else [(start + (first_mask + i) * share, -(-used // 8)) for i in range(4)]
    return masks + [(start + place * share, used * each) for place, each in places]


def run(
    formula: Formula,
    name: str,
    dst: LocalTensor,
    sources: list[LocalTensor],
    scratch: LocalTensor | None,
    count: int | None,
    *,
    types: tuple[DataType, ...] = FLOATS,
    inside: DataType | None = float32,
    is_reuse_source: bool = False,
    is_mixed: bool = False,
    factors: Factors | None = None,
    reserved: int = 0,
) -> None:
    """`name` is the one in the function's size helpers, which `factors` overrule for a form that takes more or less.

    On a chip with registers the function asks for `reserved` bytes of scratch space for each element.
    """
    for tensor in (*sources, dst)[: len(sources) + (not is_mixed)]:
        require_types(tensor, *types)
        if not is_mixed and tensor.dtype is not sources[0].dtype:
            raise InvalidInput(f"the tensors of {current_name()} must have one element type")
    size = sources[0].dtype.sizeof()
    count = sources[0].length // size if count is None else count
    if not 0 <= count < 1 << 31:
        refuse(f"the count is {count - (1 << 32) * (count > 0)}", "give a count that is not negative")
    factors, reuse = factors or FACTORS[name], is_reuse_source and size == 4
    used, is_shared = factors.factor(size, reuse) * align(count * size, BLOCK), reuse and factors.reuses
    with Work(scratch, max(used, factors.factor(size, reuse) * REPEAT)) as work:
        target, *operands = (work.operand(tensor, 1, count) for tensor in (dst, *sources))
        if work.on_registers:
            work.reserves(count * (reserved or {"Lgamma": 4, "Digamma": 8 * (size == 2)}.get(name, 0)))
            return work.compute(target, formula, *operands, inside=inside)
        if any(map(target.overlaps, operands[: _apart(name, size, reuse)])):
            message = f"{current_name()} cannot work in place, since it reads its source again after writing"
            calls.fail("overlap", message, "give the destination bytes of its own")
        work.require(factors.step(size, reuse))
        work.claim(used)
        work.compute(target, formula, *operands, inside=inside)
        width = size if name == "Gelu" and inside is None else 4
        step = factors.factor(size) * 32 * size if name == "Power" else factors.step(size, reuse)
        buffers = max(step // (32 * width), 1)
        if name in _PADDED and used:
            work.claim_parts(lambda length: [(0, min((buffers - 1) * align(4 * count, REPEAT) + 4 * count, length))])
        elif name not in _TOGETHER and used and inside is not int32:
            work.claim_parts(functools.partial(_spread, name, size, width, buffers, count))
        if name in FACTORS:
            work.expect(min(used, needs.lanes(name, 0, size, reuse).least))
        if is_shared:
            work.spends(operands[0], target)
    return None


def _apart(name: str, size: int, reuse: bool) -> int:
    """How many of the sources must not be the destination. The manual says all; the chip is less strict."""
    if name in ("Silu", "Swish", "Sign", "Xor", "Asin", "Acos") or (reuse and name in ("Sin", "Cos", "Exp")):
        return 2
    return {"Frac": 1, "ReGlu": 1, "Fmod": 2, "SwiGLU": 2, "GeGLU": 2}.get(name, 0) * (size == 4)


def unary(name: str, inside: DataType | None = float32) -> Callable[[Formula], Callable[..., None]]:
    """Makes a formula of one value into the function `name`."""

    def define(formula: Formula) -> Callable[..., None]:
        def function(
            dst: Tensor, src: Tensor, scratch: Scratch, count: int | None, *, is_reuse_source: bool = False
        ) -> None:
            run(formula, name, dst, [src], scratch, count, inside=inside, is_reuse_source=is_reuse_source)

        function.__module__, function.__name__ = formula.__module__, formula.__name__
        return api(name)(function)

    return define
