"""Work that is recorded from streams instead of run, with the order that events gave it."""

from typing import NamedTuple

from ascsim.device.device import Done, Uses
from ascsim.device.streams import Queue, Work

GLOBAL, THREAD_LOCAL, RELAXED = range(3)
# For each branch, how many of its steps come before some step.
Place = dict[int, int]


class Step(NamedTuple):
    name: str  # empty for a wait
    work: Work
    branch: int
    after: Place


class Capture:
    """Each stream that it takes in is a branch. The one on which it began is branch 0."""

    def __init__(self, origin: Queue, mode: int, thread: int, site: int) -> None:
        self.mode, self.thread, self.site = mode, thread, site
        self.is_invalid = False
        self.steps: list[Step] = []
        self.branches: dict[Queue, int] = {origin: 0}
        self._places: list[Place] = [{}]
        self._side_streams: list[Queue] = []

    def place_of(self, stream: Queue) -> Place:
        return dict(self._places[self.branches[stream]])

    def add(self, stream: Queue, name: str, work: Work) -> None:
        branch = self.branches[stream]
        place = self._places[branch]
        self.steps.append(Step(name, work, branch, dict(place)))
        place[branch] = place.get(branch, 0) + 1

    def add_wait(self, stream: Queue, other: Place) -> None:
        if stream not in self.branches:
            self.branches[stream] = len(self._places)
            self._places.append({})
            self._side_streams.append(Queue(stream.device))
        place = self._places[self.branches[stream]]
        place |= {branch: count for branch, count in other.items() if count > place.get(branch, 0)}
        self.add(stream, "", lambda: Done(Uses()))

    def is_joined(self) -> bool:
        """Whether the first stream has waited for the last step of every other."""
        return all(self._places[0].get(branch) == place.get(branch) for branch, place in enumerate(self._places))

    def replay(self, stream: Queue) -> None:
        """Its branches run beside each other, as the streams would have."""
        streams = [stream, *self._side_streams]
        starts = [each.tasks for each in streams]
        for side in self._side_streams:
            side.follow(stream.clock)
        for name, work, branch, after in self.steps:
            if not name:
                streams[branch].follow({streams[other]: starts[other] + count for other, count in after.items()})
            streams[branch].run(work)
