"""The headers that a source may include, found from its text."""

import contextlib
import os
import re
from collections.abc import Sequence
from pathlib import Path

from ascsim.device.shared_run import READS_VARIABLE

_INCLUDE = re.compile(rb'(?:#[ \t]*include[ \t]*|__has_include[ \t]*\([ \t]*)["<]([^">\n\0]+)[">]')


def named_in(text: bytes) -> list[str]:
    return [os.fsdecode(name) for name in _INCLUDE.findall(text)]


def show_to_batch(source: Path, flags: Sequence[str]) -> None:
    """Opens each place where a header is sought, since a batch cannot see into a statically linked compiler.

    A job then runs again if a header that failed to build is mended, or a new one hides another.
    """
    folders = [name for flag in flags if os.path.isdir(name := flag.removeprefix("-I"))]
    waiting, seen = [str(source)] if READS_VARIABLE in os.environ else [], set[str]()
    while waiting:
        real = os.path.realpath(path := waiting.pop())
        if real not in seen and (os.path.isfile(real) or not os.path.exists(real)):
            seen.add(real)
            with contextlib.suppress(OSError):
                names = named_in(Path(path).read_bytes())
                waiting += [os.path.join(top, name) for top in (os.path.dirname(path), *folders) for name in names]
