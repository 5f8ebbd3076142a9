"""Makes a failing shape smaller, one size at a time, for as long as it fails in the same way."""

import bisect
from collections.abc import Callable, Sequence

from ascsim.batch.shapes import replaced

Sizes = tuple[int, ...]
# Says which of several cases fail. They can run side by side.
Test = Callable[[Sequence[Sizes]], list[bool]]

_WAVE = 4
_NEIGHBOURS = 4
# Kernels fail by a size's remainder as often as by its magnitude, so some steps keep the remainder.
_STRIDES = (256, 32, 1)


def _first_failing(positions: Sequence[int], fails: Callable[[Sequence[int]], list[bool]]) -> int | None:
    for start in range(0, len(positions), _WAVE):
        wave = positions[start : start + _WAVE]
        if True in (verdicts := fails(wave)):
            return wave[verdicts.index(True)]
    return None


def _lowest(allowed: Sequence[int], size: int, fails: Callable[[Sequence[int]], list[bool]]) -> int:
    """Works on positions in `allowed`. The one that `size` has is known to fail."""
    best = bisect.bisect_left(allowed, size)
    # Tiles are mostly powers of two, and a bug shows at a whole one or just after.
    edges = (bisect.bisect_left(allowed, (1 << bits) + step) for bits in range(size.bit_length()) for step in (0, 1))
    probes = sorted({position for position in (0, *edges) if position < best})
    if (found := _first_failing(probes, fails)) is not None:
        best = found
    # A power of two that passes says nothing of the ragged sizes below it.
    floor = max((position for position in probes if position < best - 1), default=-1)
    for stride in _STRIDES:
        # Most often a probe has found it already.
        if best - stride > floor and fails([best - stride])[0]:
            ladder = range(best, floor, -stride)[::-1]
            best = ladder[bisect.bisect_left(ladder, True, hi=len(ladder) - 2, key=lambda at: fails([at])[0])]
    found = _first_failing(range(max(best - _NEIGHBOURS, floor + 1), best), fails)
    return allowed[best if found is None else found]


def shrink(sizes: Sizes, allowed: Sequence[Sequence[int]], test: Test) -> Sizes:
    """Ends where no single size can be made a little smaller. `test` should remember its answers."""
    while True:
        before = sizes
        for dimension in sorted(range(len(sizes)), key=before.__getitem__):

            def fails(positions: Sequence[int], rest: Sizes = sizes, dimension: int = dimension) -> list[bool]:
                return test([replaced(rest, dimension, allowed[dimension][position]) for position in positions])

            sizes = replaced(sizes, dimension, _lowest(allowed[dimension], sizes[dimension], fails))
        if sizes == before:
            return sizes
