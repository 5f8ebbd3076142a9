"""How a run is checked."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

# What a launch finds in L2 and the cores' caches: what it would leave itself, nothing, or what earlier launches left.
Caches = Literal["warm", "cold", "carried"]


class Options(NamedTuple):
    check: bool = True
    auto_sync: bool = True  # model the synchronisation that the vendor's compiler inserts
    pedantic: bool = False  # also report what is harmless as it stands: leaks and needless synchronisation
    timing: bool = True
    timeline: bool = False  # give each launch a profile, for the trace and the page
    accept: Sequence[str] = ()  # the full paths of files of accepted findings
    caches: Caches = "warm"
    origins: Sequence[str] = ()  # elements of the kernels' arguments, such as "y[17]", whose origin is to be shown
    explains_nan: bool = False  # look for the line that made a NaN which a launch leaves
    launch: int | None = None  # the only one that origins and dumps are about, counted in each process
    dump_lines: Sequence[tuple[str, int]] = ()  # each file as the end of a path
    dump_folder: str = ""
    dump_cores: Sequence[Sequence[int]] = ()  # the first and last of each range. With none, all
    dump_iterations: Sequence[Sequence[int]] = ()
