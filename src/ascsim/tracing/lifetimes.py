"""Each on-chip buffer's lifetime, and the most of each memory that holds data at once."""

import functools
import itertools
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from ascsim.engine.native import engine
from ascsim.findings.locations import site_at
from ascsim.findings.wording import lines_of
from ascsim.isa.arch import Arch
from ascsim.report import Site
from ascsim.report.profile import Buffer, Peak, Profile

# A life is drawn in at most so many columns.
COLUMNS = 160


class _Life(NamedTuple):
    memory: int
    start: int
    length: int
    used: int
    site: int
    first_site: int
    last_site: int
    steps: int  # of its core
    intervals: list[tuple[int, int, int]]  # the first and the last step, from 1, and the site of the first


def _shares(life: _Life) -> str:
    """A digit for each column: 0 if it is dead throughout, and 9 if it is live throughout."""
    columns = min(life.steps, COLUMNS)
    live = [0] * columns
    for first, last, _ in life.intervals:
        # In units of which a step has `columns`, and a column `steps`.
        low, high = (first - 1) * columns, last * columns
        for column in range(low // life.steps, -(-high // life.steps)):
            live[column] += min(high, (column + 1) * life.steps) - max(low, column * life.steps)
    return "".join(str(-(-9 * share // life.steps)) for share in live)


def _covered(lives: Iterator[_Life]) -> int:
    total = reached = 0
    for start, end in sorted((life.start, life.start + min(life.used, life.length)) for life in lives):
        total, reached = total + max(0, end - max(start, reached)), max(reached, end)
    return total


def _peak(lives: Sequence[_Life]) -> tuple[int, int, frozenset[int]]:
    """The bytes, the site at which they are first reached, and the indices of the buffers that are live then."""
    changes = sorted(
        change
        for index, life in enumerate(lives)
        for first, last, site in life.intervals
        for change in ((first, True, index, site), (last + 1, False, index, 0))
    )
    covered = functools.cache(lambda live: _covered(map(lives.__getitem__, live)))
    live: frozenset[int] = frozenset()
    best = 0, 0, live
    for _, begins, index, site in changes:
        live = live | {index} if begins else live - {index}
        if begins and covered(live) > best[0]:
            best = covered(live), site, live
    return best


def add_to(profile: Profile, arch: Arch) -> None:
    """Those of the latest launch."""

    @functools.cache
    def index_of(site: int) -> int:
        profile.sites += site_at(lines_of(site)) or [Site("", 0)]
        return len(profile.sites) - 1

    everything = sorted(map(_Life._make, engine.tracing.lifetimes()), key=lambda life: life.memory)
    for memory, group in itertools.groupby(everything, lambda life: life.memory):
        lives, name = list(group), arch.memory_names[memory]
        size, site, live = _peak(lives)
        if size:
            is_cut = lives[0].steps >= engine.tracing.MAX_STEPS
            profile.peaks.append(Peak(name, size, index_of(site), lives[0].steps, is_cut))
        for index, life in enumerate(lives):
            uses = (life.used, index_of(life.first_site), index_of(life.last_site), _shares(life)) if life.used else ()
            buffer = Buffer(name, life.start, life.length, index_of(life.site), *uses)
            profile.buffers.append(buffer._replace(is_in_peak=index in live))
