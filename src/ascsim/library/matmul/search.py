"""The tiling search: the split among cores, the base block, and what stays in L1."""

import contextlib
import dataclasses
import itertools
import math
from collections.abc import Iterator
from typing import Any, NamedTuple

from ascsim.library.matmul.vocabulary import Tiling, block_bytes, ceil_div, round_up

# More cores than any chip has.
MAX_CORES = 256
MAX_BASE = 256
# Many kernels have no code for a tail, so a split without one wins unless it is this much slower.
RAGGED_PENALTY = 1.3


class Impossible(Exception):
    """Says why there is no tiling."""


class Axis(NamedTuple):
    """M, N or K, with what the caller has fixed. 0 leaves a figure free."""

    name: str
    size: int
    single: int = 0
    base: int = 0
    unit: int = 16  # of both
    align: int = 0
    least: int = 0
    most: int = 0
    splits: bool = True
    fixed_unit: int = 16  # a fixed base may reach the next multiple of this past the core's length


class Side(NamedTuple):
    """A or B."""

    k_is_inner: bool
    is_resident: bool  # in L1, which the kernel manages itself


class Problem(NamedTuple):
    m: Axis
    n: Axis
    k: Axis
    a: Side
    b: Side
    bits: int
    cores: int
    column_bytes: int  # what a column's bias and scale take in L1
    has_bias: bool
    ub_result_bytes: int  # of an element of C, if it goes to UB
    n_first: bool
    three_by_three: bool
    has_shape: bool  # from SetShape, and not only from SetOrgShape
    needs_whole_k: bool  # in one base block
    held_batches: int  # that must fit in L1 together
    l1: int
    l0a: int
    l0b: int
    l0c: int
    ub: int
    bias_table: int
    counts_resident: bool = True  # whether what the kernel holds in L1 is taken off `l1`


class Shape(NamedTuple):
    m: int
    n: int
    k: int


def _singles(axis: Axis, cores: int) -> list[int]:
    """The lengths that one core may get, longest first."""
    if axis.single:
        return [axis.single]
    unit = math.lcm(axis.unit, axis.base or 1, axis.align or 1)
    parts = range(1, (cores if axis.splits else 1) + 1)
    lengths = {min(round_up(ceil_div(axis.size, count), unit), axis.size) for count in parts}
    lengths |= {min(round_up(axis.least, unit), axis.size)} if axis.least and axis.splits else set()
    allowed = [length for length in lengths if min(axis.least, axis.size) <= length <= (axis.most or length)]
    if not allowed:
        raise Impossible(f"no singleCore{axis.name} on {cores} cores lies in the range given to SetSingleRange")
    return sorted(allowed, reverse=True)


def _bases(axis: Axis, single: int) -> list[int]:
    whole = round_up(single, axis.unit)
    if axis.base:
        return [axis.base] if axis.base <= round_up(single, axis.fixed_unit) else []
    return sorted({min(whole, size) for size in (16, 32, 64, 128, MAX_BASE) if size >= axis.unit}, reverse=True)


def _blocks(problem: Problem, base: Shape) -> tuple[int, int]:
    """The bytes of a base block of A and of B."""
    return (
        block_bytes(base.m, base.k, problem.bits, problem.a.k_is_inner),
        block_bytes(base.n, base.k, problem.bits, problem.b.k_is_inner),
    )


def _l1_room(problem: Problem, single: Shape, base_n: int) -> int:
    sides = ((problem.a, single.m), (problem.b, single.n))
    held = sum(block_bytes(size, single.k, problem.bits, side.k_is_inner) for side, size in sides if side.is_resident)
    return problem.l1 - held * problem.counts_resident - round_up(base_n * problem.column_bytes, 64)


def _misfit(problem: Problem, single: Shape, base: Shape, buffers: int) -> str:
    """What a base block is too large for, if anything."""
    a, b = _blocks(problem, base)
    is_free = not (problem.m.base and problem.n.base)
    streamed = a * (not problem.a.is_resident) + b * (not problem.b.is_resident)
    for name, needed, room in (
        ("L0C", base.m * base.n * 4, problem.l0c),
        ("the bias table", base.n * 4 * problem.has_bias, problem.bias_table),
        # A kernel that takes its results in UB needs room to work on them.
        ("UB", base.m * base.n * problem.ub_result_bytes * (1 + is_free), problem.ub),
        ("L0A", a * buffers, problem.l0a),
        ("L0B", b * buffers, problem.l0b),
        ("L1", streamed * buffers, _l1_room(problem, single, base.n)),
    ):
        if needed > room:
            return f"a base block of {base.m} x {base.n} x {base.k} needs {needed} bytes of {name}, which has {room}"
    return ""


def _with_base_k(problem: Problem, single: Shape, base_m: int, base_n: int) -> Shape | str:
    """The deepest block that allows double buffers or, failing that, single ones. Otherwise why there is none."""
    axis, reason = problem.k, ""
    whole = round_up(single.k, axis.unit)
    depths = [axis.base] if axis.base else sorted({min(whole, axis.unit << n) for n in range(7)}, reverse=True)
    if problem.three_by_three and not axis.base:
        depths = [round_up(ceil_div(single.k, parts), axis.unit) for parts in (1, 2, 3)]
    for buffers, depth in itertools.product((2, 1), depths):
        base = Shape(base_m, base_n, depth)
        if not (reason := _misfit(problem, single, base, buffers)):
            return base
    return reason


def _cycles(problem: Problem, single: Shape, base_m: int, base_n: int) -> float:
    """An estimate for one core, good only for comparing."""
    rate = 89  # bytes for each cycle, from L2 while all cores load
    m, n, k_bytes = round_up(single.m, 16), round_up(single.n, 16), single.k * problem.bits / 8
    loaded = (ceil_div(n, base_n) * m + ceil_div(m, base_m) * n) * k_bytes
    return m * n * k_bytes / (16 * 16 * 32) + (loaded + m * n * 4) / rate


def _base(problem: Problem, single: Shape) -> tuple[float, Shape]:
    for axis, length in zip(problem[:2], single, strict=False):
        if not _bases(axis, length):
            raise Impossible(f"base{axis.name} is {axis.base}, more than the {length} of singleCore{axis.name}")
    heights = _bases(problem.m, single.m)
    if problem.three_by_three and not problem.m.base:
        heights = [round_up(ceil_div(single.m, parts), problem.m.unit) for parts in (1, 2, 3)]
    pairs = itertools.product(heights, _bases(problem.n, single.n))

    def rank(pair: tuple[int, int]) -> tuple[float, int]:
        is_ragged = any(length > base and length % base for length, base in zip(single, pair, strict=False))
        # Kernels that take each block in UB seldom expect a smaller one.
        penalty = RAGGED_PENALTY if is_ragged and problem.ub_result_bytes else 1
        return _cycles(problem, single, *pair) * penalty, -pair[1]

    reason = ""
    for pair in sorted(pairs, key=rank):
        base = _with_base_k(problem, single, *pair)
        if isinstance(base, str):
            reason = base
        elif problem.three_by_three and (single.m > 3 * base.m or single.k > 3 * base.k):
            reason = "N_BUFFER_33 needs a core's part of A to be at most 3 x 3 base blocks"
        elif problem.needs_whole_k and single.k > base.k:
            raise Impossible(f"OUTER_PRODUCT needs K to be one base block, and it is {single.k} with baseK {base.k}")
        else:
            return rank(pair)[0], base
    raise Impossible(reason)


def core_counts(problem: Problem, single: Shape) -> Shape:
    return Shape(*(ceil_div(axis.size, length) for axis, length in zip(problem[:3], single, strict=True)))


def _splits(problem: Problem) -> Iterator[Shape]:
    cores = min(problem.cores, MAX_CORES)
    along_m, along_n, along_k = (_singles(axis, cores) for axis in problem[:3])
    for m, n in itertools.product(along_m, along_n):
        taken = ceil_div(problem.m.size, m) * ceil_div(problem.n.size, n)
        # A kernel that fixes its own shape may give a core several parts in turn.
        least = ceil_div(problem.k.size, along_k[0]) if problem.m.single and problem.n.single else 0
        for k in along_k:
            if ceil_div(problem.k.size, k) > max(cores // taken, least):
                break
            yield Shape(m, n, k)


def _split(problem: Problem) -> tuple[Shape, Shape]:
    ranked, failure = [], Impossible(f"the single-core shape needs more than the {problem.cores} cores of SetDim")
    for single in _splits(problem):
        try:
            cycles, base = _base(problem, single)
        except Impossible as reason:
            failure = reason
            continue
        counts = core_counts(problem, single)
        is_ragged = any(axis.size % length for axis, length in zip(problem[:3], single, strict=True))
        # With C in UB, blocks that lie in one column keep a kernel's offsets simple.
        columns = ceil_div(single.n, base.n) if problem.ub_result_bytes else 0
        ties = (columns, counts.m * counts.n * counts.k, single.m + single.n, single.m)
        ranked.append((round(cycles * (RAGGED_PENALTY if is_ragged else 1)), ties, single, base))
    if not ranked:
        raise failure
    return min(ranked)[2:]


class Stay(NamedTuple):
    """How one matrix uses L1, in base blocks."""

    step: int
    step_k: int
    buffers: int

    @property
    def depth(self) -> int:
        return self.step * self.step_k * self.buffers


def _stays(problem: Problem, single: Shape, base: Shape) -> tuple[Stay, Stay]:
    """The first that fits, in the order of how little they load."""
    counts = Shape(*map(ceil_div, single, base))
    sizes = [size * (not side.is_resident) for size, side in zip(_blocks(problem, base), problem[3:5], strict=True)]
    # The inner matrix changes with each block of C, and the outer one with each row or column of them.
    inner, outer = (counts.n, counts.m) if problem.n_first else (counts.m, counts.n)
    whole, panel = Stay(inner, counts.k, 1), Stay(1, counts.k, 1)
    streams = [Stay(1, step, 2) for step in (8, 4, 2, 1) if step < counts.k]
    if problem.three_by_three:
        return Stay(counts.m, counts.k, 1), Stay(1, counts.k, 1)
    options = [
        (whole, Stay(outer, counts.k, 1)),
        (whole, Stay(1, counts.k, 2)),
        (Stay(1, counts.k, 2), Stay(1, counts.k, min(outer, 2))),
        *((whole, stream) for stream in streams if inner == 1),
        *((stream, panel) for stream in streams if inner > 1 and stream.step_k > 1),
        *((stream, stream) for stream in streams),
        (Stay(1, 1, 1), Stay(1, 1, 1)),
    ]
    room = _l1_room(problem, single, base.n)
    pairs = ((second, first) if problem.n_first else (first, second) for first, second in options)
    return next((a, b) for a, b in pairs if a.depth * sizes[0] + b.depth * sizes[1] <= room)


def _relaxed(problem: Problem) -> Iterator[Problem]:
    """The problem, and then without each of the wishes that never make the vendor's search fail."""
    yield problem
    yield (problem := problem._replace(k=problem.k._replace(base=0)))
    m, n, k = (axis._replace(least=0, most=0, align=0) for axis in problem[:3])
    yield (problem := problem._replace(m=m, n=n, k=k))
    yield (problem := problem._replace(ub_result_bytes=0))
    yield problem._replace(counts_resident=False, bias_table=1 << 30 if n.base else problem.bias_table)


def _first_possible(problem: Problem) -> tuple[Problem, Shape, Shape]:
    *stricter, loosest = dict.fromkeys(_relaxed(problem))
    for attempt in stricter:
        with contextlib.suppress(Impossible):
            return attempt, *_split(attempt)
    return loosest, *_split(loosest)


def search(problem: Problem) -> Any:
    """The fields of a Tiling that are a matter of choice."""
    problem, single, base = _first_possible(problem)
    counts, (a, b), (stay_a, stay_b) = (
        core_counts(problem, single),
        _blocks(problem, base),
        _stays(problem, single, base),
    )
    result_bytes = base.m * base.n * 4
    db_l0c = 2 if 2 * result_bytes <= problem.l0c else 1
    l1 = stay_a.depth * a * (not problem.a.is_resident) + stay_b.depth * b * (not problem.b.is_resident)
    cores = problem.cores if problem.m.single else min(counts.m * counts.n * counts.k, problem.cores)
    return dataclasses.replace(
        Tiling(cores, 0, 0, 0, 0, *single, *base),
        depth_a1=stay_a.depth,
        depth_b1=stay_b.depth,
        step_m=stay_a.step,
        step_n=stay_b.step,
        step_k_a=stay_a.step_k,
        step_k_b=stay_b.step_k,
        iterate_order=int(problem.n_first),
        db_l0a=2 if 2 * a <= problem.l0a else 1,
        db_l0b=2 if 2 * b <= problem.l0b else 1,
        db_l0c=db_l0c,
        share_l1_size=l1 + base.n * problem.column_bytes,
        share_l0c_size=result_bytes * db_l0c,
    )
