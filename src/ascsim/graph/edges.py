"""Edges between tasks whose ids are in a legal order: which ones follow from others."""

from collections.abc import Iterable, Sequence

# Paths are followed this many ids back, so that the work grows no faster than the graph. A longer edge is kept.
WINDOW = 2048
_MASK = (1 << WINDOW) - 1


class Ancestry:
    def __init__(self, predecessors: Sequence[Iterable[int]]) -> None:
        # Bit n stands for the task n ids before.
        self._ancestors: list[int] = []
        self.reduced: list[list[int]] = []
        for task, earlier in enumerate(predecessors):
            ancestors, kept = 0, []
            for other in sorted(earlier, reverse=True):
                distance = task - other
                if distance >= WINDOW:
                    kept.append(other)
                elif not ancestors >> distance & 1:
                    kept.append(other)
                    ancestors |= (self._ancestors[other] | 1) << distance & _MASK
            self._ancestors.append(ancestors)
            self.reduced.append(kept)

    def precedes(self, earlier: int, later: int) -> bool:
        """False where that is not known."""
        return earlier < later and bool(self._ancestors[later] >> later - earlier & 1)
