"""Instructions that Python issues once, and that the engine then issues again by itself: see native/cores/script.h.

A load, a store, a finding or a callback makes a recording unfit to be played. Code whose instructions depend on
anything else that its key leaves out must call `depends_on_data`.
"""

from collections.abc import Callable, Hashable, Sequence
from typing import Any, Generic, TypeVar

from ascsim.engine.issuing import Operand
from ascsim.engine.native import engine

Note = TypeVar("Note")
Script = Any  # its `play(site, owners)` says whether it has been played
is_recording: Callable[[], bool] = engine.is_recording
depends_on_data: Callable[[], None] = engine.depends_on_data
new: Callable[[int], Script] = engine.Script
state_of_queues: Callable[[], int] = engine.state_of_queues
# Takes scripts by that state, the first index, its step and a count. Returns how many passes it has played.
play_passes: Callable[[dict[int, Script], int, int, int], int] = engine.play_passes
_MAX_STEPS = 200_000  # on one shelf, which is some 30 MB
_STEPS_FOR_A_KEY = 16


def record(work: Callable[[], Any], script: Script, owners: Sequence[Operand]) -> tuple[Script | None, Any]:
    """Runs `work`. Returns its script if that can be played, and its result."""
    script.start()
    try:
        result = work()
    finally:
        is_repeatable = script.finish(owners)
    return script if is_repeatable else None, result


class Shelf(Generic[Note]):
    """Scripts by their keys, each with what Python must know after playing it. It is emptied when it is full."""

    def __init__(self) -> None:
        self._kept: dict[Hashable, tuple[Script, Note]] = {}
        self._steps = 0
        self.get: Callable[[Hashable], tuple[Script, Note] | None] = self._kept.get

    def keep(self, key: Hashable, script: Script, note: Note) -> bool:
        steps: int = script.size + _STEPS_FOR_A_KEY
        if steps > _MAX_STEPS:
            return False
        if self._steps + steps > _MAX_STEPS:
            self._kept.clear()
            engine.forget_known_calls()
            self._steps = 0
        self._kept[key] = script, note
        self._steps += steps
        return True
