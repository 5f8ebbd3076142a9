"""Who has a queue open, and whether they are still alive.

A handle proves that it lives by a file lock on the byte numbered by its token. Unlike a pid, that cannot be
mistaken for a zombie, a later process or a process in another container.
"""

import os
import threading
import weakref

from ascsim.hostqueue import files, linux
from ascsim.hostqueue import layout as at
from ascsim.hostqueue.errors import QueueError
from ascsim.hostqueue.segment import Segment


class Seat:
    """A place in the table of handles. Its blocks are safe from reuse while this object is alive."""

    def __init__(self, segment: Segment) -> None:
        with _no_fork:
            try:
                self._fd = linux.reopen(segment.fd)
            except OSError as error:
                raise files.storage_error(error, segment.path.parent, f"opening the queue {segment.name!r}") from error
            self.release = weakref.finalize(self, os.close, self._fd)
            self.release.atexit = False
            _seats.add(self)
        self.word, self.token = segment.locked(self._take, segment)

    def _take(self, segment: Segment) -> tuple[int, int]:
        control = segment.control
        reap(segment)
        occupied = set(segment.seats())
        if len(occupied) == at.MAX_SEATS:
            raise QueueError(f"the queue {segment.name!r} already has {at.MAX_SEATS} open handles, which is the limit")
        index = next(index for index in range(at.MAX_SEATS) if at.SEATS + index * at.SEAT_WORDS not in occupied)
        seat = at.SEATS + index * at.SEAT_WORDS
        token = control[at.LAST_TOKEN] = control[at.LAST_TOKEN] + 1
        linux.hold_byte(self._fd, token)
        control[at.SEATS_IN_USE] = max(control[at.SEATS_IN_USE], index + 1)
        control[seat + at.PRODUCING] = control[seat + at.CONSUMING] = control[seat + at.LEFT] = 0
        control[seat + at.PID] = os.getpid()
        control[seat + at.TOKEN] = token
        return seat, token


def owner_is_alive(segment: Segment) -> bool:
    return linux.is_byte_held(segment.fd, at.OWNER_TOKEN)


def open_seats(segment: Segment) -> list[int]:
    control = segment.control
    return [
        seat
        for seat in segment.seats()
        if not control[seat + at.LEFT] and linux.is_byte_held(segment.fd, control[seat + at.TOKEN])
    ]


def may_be_read(segment: Segment) -> bool:
    """A handle that has not sent may be there to read."""
    control = segment.control
    return any(control[seat + at.CONSUMING] or not control[seat + at.PRODUCING] for seat in open_seats(segment))


def reap(segment: Segment) -> None:
    """Vacates the seats of handles that are gone, and records those that went without closing. Needs the mutex."""
    control = segment.control
    for seat in segment.seats():
        if not linux.is_byte_held(segment.fd, control[seat + at.TOKEN]):
            if not control[seat + at.LEFT]:
                record_loss(segment, seat)
            if control[seat + at.CONSUMING] and control[seat + at.LEFT] != at.CLOSED:
                segment.take_back(control[seat + at.TOKEN], control[seat + at.PID])
            control[at.SEATS_VACATED] += 1
            control[seat + at.TOKEN] = 0


def record_loss(segment: Segment, seat: int) -> None:
    """A handle that had neither sent nor read may have been meant for either."""
    control = segment.control
    producing, consuming = control[seat + at.PRODUCING], control[seat + at.CONSUMING]
    if producing == at.MID_SEQUENCE:
        control[at.CUT_SHORT_BY] = control[seat + at.PID]
    if producing or not consuming:
        control[at.LOST_PRODUCER] = control[seat + at.PID]
    if consuming or not producing:
        control[at.LOST_CONSUMER] = control[seat + at.PID]


_seats: weakref.WeakSet[Seat] = weakref.WeakSet()
_no_fork = threading.RLock()


def _release_inherited() -> None:
    # Otherwise a forked child, such as a DataLoader worker, would keep its dead parent looking alive.
    for seat in list(_seats):
        seat.release()
    _no_fork.release()


os.register_at_fork(before=_no_fork.acquire, after_in_parent=_no_fork.release, after_in_child=_release_inherited)
