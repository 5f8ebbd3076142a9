"""News on a terminal of a launch that takes long. Whole lines, since a kernel may print between them."""

import contextlib
import os
import time

_FIRST_SECONDS, _LONGEST_GAP = 2, 30
_STDERR = 2


class Progress:
    def __init__(self) -> None:
        self._name, self._start, self._next = "", 0.0, 0.0

    def begin(self, name: str) -> None:
        self._name, self._start, self._next = name, time.monotonic(), _FIRST_SECONDS

    def show(self, ended: int, cores: int) -> None:
        seconds = time.monotonic() - self._start
        if seconds < self._next or not os.isatty(_STDERR):
            return
        self._next = seconds + min(seconds, _LONGEST_GAP)
        line = f"ascsim: {self._name} has run for {seconds:.0f} s: {ended} of {cores} cores have finished\n"
        with contextlib.suppress(OSError):
            os.write(_STDERR, line.encode(errors="replace"))
