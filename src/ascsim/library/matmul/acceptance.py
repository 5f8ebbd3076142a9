"""The requests that the vendor's GetTiling refuses, though a tiling may exist."""

from ascsim.library import calls
from ascsim.library.matmul.search import MAX_CORES, Axis, Impossible, Problem
from ascsim.library.matmul.vocabulary import block_bytes, ceil_div, round_up

MAX_BIAS_COLUMNS = 256


def _length(axis: Axis) -> int:
    return axis.single or axis.size


def _likely_share(problem: Problem) -> tuple[int, int]:
    """The rows and columns of C on one core. The vendor shares C out before it looks at a fixed base block."""
    m, n = (ceil_div(_length(axis), 16) for axis in problem[:2])
    cores = 1 if problem.m.single else min(problem.cores, MAX_CORES)
    k = ceil_div(problem.k.size * problem.bits, 256)
    if cores == 1 or (m * n <= min(cores, 32) and max(m, n) * k <= 128):
        return m * 16, n * 16

    def counts(size: int) -> list[int]:
        rounded = size if size < 16 else max(1 << (size - 1).bit_length(), 32)
        return [part for part in range(1, min(size, cores) + 1) if not all(x % part for x in (size, rounded, cores))]

    def rank(parts: tuple[int, int]) -> tuple[int, ...]:
        rows, columns = ceil_div(m, parts[0]), ceil_div(n, parts[1])
        # It keeps stored rows 256 elements long, then takes the fewest base blocks, the most cores and the least load.
        is_cut = (columns < 16 <= n and not problem.b.k_is_inner) or (rows < 16 <= m and not problem.a.k_is_inner)
        width = min(columns, 16)
        height = min(rows, 128 // width, 64)
        blocks = ceil_div(rows, height) * ceil_div(columns, width) * ceil_div(k, min(64 // max(height, width), k))
        return is_cut or parts == (1, 1), blocks, -parts[0] * parts[1], m * parts[1] + n * parts[0]

    parts = min(((down, along) for along in counts(n) for down in counts(m) if down * along <= cores), key=rank)
    return ceil_div(m, parts[0]) * 16, ceil_div(n, parts[1]) * 16


def _check_share(problem: Problem, share: tuple[int, int]) -> None:
    for axis, length in zip(problem[:2], share, strict=True):
        if axis.base > round_up(length, axis.fixed_unit):
            raise Impossible(
                f"base{axis.name} is {axis.base}, more than the {length} of {axis.name} that one core gets; "
                "make it smaller, or give the core's shape to SetSingleShape"
            )


def _check_fixed_block(problem: Problem) -> None:
    m, n, k = (axis.base for axis in problem[:3])
    for name, needed, room in (
        ("L0A", m * (k * problem.bits // 8 or 32), problem.l0a),
        ("L0B", n * (k * problem.bits // 8 or 32), problem.l0b),
        ("L0C", (m or 16) * (n or 16) * 4, problem.l0c),
    ):
        if needed > room:
            raise Impossible(f"the base block needs {needed} bytes of {name}, which has {room}")
    if problem.has_bias and n > (most := MAX_BIAS_COLUMNS * (4 if calls.on_registers() else 1)):
        raise Impossible(f"baseN is {n}, and with a bias it is at most {most}")


def _check_free_columns(problem: Problem, columns: int) -> None:
    """Left to choose baseN for a wide C, the vendor's search takes nothing narrower than this."""
    least = 128 if problem.bits == 32 else 256
    if problem.n.base or columns < least:
        return
    rows = problem.m.base or 16
    streamed = rows * (not problem.a.is_resident) + least * (not problem.b.is_resident)
    for name, needed, room in (
        ("L0C", rows * least * 4, problem.l0c),
        ("L1", streamed * 32 + least * 4 * problem.has_bias, problem.l1),
        ("the bias table", least * 4 * problem.has_bias, problem.bias_table),
    ):
        if needed > room:
            raise Impossible(
                f"with N this large a free baseN is at least {least}, which needs {needed} bytes of {name}, "
                f"and that has {room}; give baseN to SetFixSplit"
            )


def _check_resident(problem: Problem) -> None:
    """With several cores, the vendor's search wants room for a core's part of such a B twice."""
    if problem.b.is_resident and problem.cores > 1 and not problem.m.single:
        columns = round_up(ceil_div(problem.n.size, problem.cores), 16)
        if (needed := 2 * block_bytes(columns, problem.k.size, problem.bits, True)) > problem.l1:
            raise Impossible(f"B in TSCM needs {needed} bytes of L1 on each core, which has {problem.l1}")


def _check_batches(problem: Problem) -> None:
    m, n, k = map(_length, problem[:3])
    needed = ((m + n) * k + n * problem.has_bias) * problem.held_batches * problem.bits // 8
    if needed > problem.l1:
        raise Impossible(f"{problem.held_batches} batches of A and B need {needed} bytes of L1, which has {problem.l1}")


def check(problem: Problem) -> None:
    for axis in problem[:3]:
        if axis.size <= 0:
            raise Impossible(f"{axis.name} is {axis.size}; give the shape with SetShape or SetOrgShape")
    _check_fixed_block(problem)
    _check_resident(problem)
    is_shared_out = problem.cores > 1 and not problem.m.single
    if is_shared_out and problem.three_by_three and not problem.k.splits and problem.k.size * problem.bits > 3 << 10:
        raise Impossible("on several cores N_BUFFER_33 holds 384 bytes along K; call EnableMultiCoreSplitK")
    # With several cores, these take another way through the vendor's search.
    if not (is_shared_out and (problem.three_by_three or problem.k.splits or not problem.has_shape)):
        share = _likely_share(problem)
        _check_share(problem, share)
        _check_free_columns(problem, share[1])
    _check_batches(problem)
