"""How a run is checked."""

from collections.abc import Sequence
from typing import NamedTuple


class Options(NamedTuple):
    check: bool = True
    auto_sync: bool = True  # model the synchronisation that the vendor's compiler inserts
    pedantic: bool = False  # also report what is harmless as it stands: leaks and needless synchronisation
    timing: bool = True
    timeline: bool = False  # give each launch a profile, for the trace and the page
    accept: Sequence[str] = ()  # the full paths of files of accepted findings
