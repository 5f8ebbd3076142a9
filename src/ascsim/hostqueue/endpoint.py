"""One handle's side of the protocol: sending, receiving, waiting and leaving.

Payloads are copied outside the mutex, in blocks that the handle holds. A sender keeps a spare block for its next
message and a reader frees its last block when it takes the next, so that a message costs each side one lock.
Until then that batch is in the reader's hand, and goes back into the queue if the reader dies.
"""

import contextlib
import threading
import time
import weakref
from collections.abc import Callable
from typing import Any

import numpy as np

from ascsim.errors import InvalidInput
from ascsim.hostqueue import files, linux, seats, wire
from ascsim.hostqueue import layout as at
from ascsim.hostqueue.errors import MessageTooLarge, PeerDied, QueueClosed, QueueEmpty, QueueError, QueueFull, warn
from ascsim.hostqueue.head import END_FLAG, KINDS, PREFIX_BYTES, Kind, encode_head
from ascsim.hostqueue.segment import DeadlinePassed, Segment
from ascsim.hostqueue.tensors import Array

# A dying process wakes nobody, so sleepers look for themselves this often.
_PEER_CHECK_SECONDS = 0.25
_NO_ROOM = _NOTHING = 0
_DONE = 1


def deadline_after(timeout: float) -> float:
    if not isinstance(timeout, int | float | np.integer | np.floating) or not timeout >= 0:
        raise InvalidInput(f"a timeout is None or a number of seconds from 0 up, not {timeout!r}")
    return time.monotonic() + float(timeout)


def warn_of_dropped(segment: Segment, event: str) -> None:
    if count := segment.undelivered():
        what = f"{count} undelivered batch{' is' if count == 1 else 'es are'}"
        warn(f"{what} dropped: the queue {segment.name!r} was {event}")


class Endpoint:
    def __init__(self, segment: Segment) -> None:
        self.segment = segment
        self.control = segment.control
        self.heterogeneous = bool(self.control[at.HETEROGENEOUS])
        self.closed = False
        self._depth = self.control[at.DEPTH]
        self._max_message_bytes = self.control[at.MAX_MESSAGE_BYTES]
        self._seat = seats.Seat(segment)
        self._token = self._seat.token
        self.is_owner = self._token == at.OWNER_TOKEN
        self._producing = self._seat.word + at.PRODUCING
        self.is_consuming = False
        self._spares: list[int] = []
        self._finished_blocks: list[int] = []
        self._in_hand: dict[int, int] = {}  # each thread's last batch
        self._may_wait = True
        # The threads that know of the latest ending. A threading.local would forget a C++ thread after each call.
        self._told: dict[int, set[int]] = {}

    def set_producing(self, state: int) -> None:
        self.control[self._producing] = state

    def send(self, pieces: list[wire.Piece], size: int, timeout: float | None) -> None:
        """Sends a data payload."""
        if size > self._max_message_bytes:
            raise MessageTooLarge(
                f"the message has {size} bytes, and the queue {self.segment.name!r} takes at most "
                f"{self._max_message_bytes}; split it, or create the queue with a larger max_message_bytes"
            )
        deadline = None if timeout is None else deadline_after(timeout)
        try:
            if timeout is not None and self.control[at.COUNT] >= self._depth:
                # Spares a caller who polls a full queue the copying.
                self._wait_to_write(self._has_fewer_than, self._depth, deadline)
            self._submit(self._commit, self._fill(pieces, size, 0, deadline), deadline)
        except DeadlinePassed:
            raise self._full() from None

    def send_ending(self, kind: Kind, cause: str, timeout: float | None) -> None:
        deadline = None if timeout is None else deadline_after(timeout)
        try:
            self._submit(self._commit_ending, self._fill_ending(kind, cause, deadline), deadline)
        except DeadlinePassed:
            raise self._full() from None

    def drain(self, timeout: float | None) -> None:
        try:
            self._wait_to_write(self._is_drained, 0, None if timeout is None else deadline_after(timeout))
        except DeadlinePassed:
            raise QueueFull(f"the queue {self.segment.name!r} still holds unread messages") from None

    def _full(self) -> QueueFull:
        return QueueFull(f"the queue {self.segment.name!r} is full; the message was not sent, so send it again")

    def _fill(self, pieces: list[wire.Piece], size: int, cause_bytes: int, deadline: float | None) -> int:
        segment = self.segment
        needed = at.PAYLOAD_OFFSET + size + cause_bytes
        try:
            block = self._spares.pop()
        except IndexError:
            block = self._reserve(needed, 0, deadline)
        else:
            words = segment.words
            if not 1 << words[block + at.SIZE_CLASS] - 1 < needed <= words[block + at.BACKED_BYTES]:
                block = self._reserve(needed, block, deadline)
        wire.write(pieces, segment.memory, 8 * block + at.PAYLOAD_OFFSET)
        words = segment.words
        words[block + at.PAYLOAD_BYTES] = size
        words[block + at.CAUSE_BYTES] = cause_bytes
        words[block + at.END_FLAG] = 0
        return block

    def _fill_ending(self, kind: Kind, cause: str, deadline: float | None) -> int:
        pieces, size = wire.ending(kind, self.heterogeneous)
        text = cause.encode(errors="backslashreplace")[: at.MAX_CAUSE_BYTES]
        block = self._fill([*pieces, text], size, len(text), deadline)
        self.segment.words[block + at.END_FLAG] = END_FLAG if kind == "end_of_sequence" else 0
        return block

    def _reserve(self, needed: int, unfit_spare: int, deadline: float | None) -> int:
        segment = self.segment
        if unfit_spare:
            self._finished_blocks.append(unfit_spare)

        def attempt(trim: bool) -> int:
            block = segment.locked(self._allocate, ((needed - 1).bit_length(), trim), deadline)
            if segment.words[block + at.BACKED_BYTES] < needed:
                try:
                    segment.back(block, needed)
                except OSError:
                    self._finished_blocks.append(block)
                    raise
            return block

        for trim in (False, True):
            try:
                return attempt(trim)
            except OSError as error:
                failure = files.storage_error(
                    error, segment.path.parent, f"adding {needed} bytes to the queue {segment.name!r}"
                )
        raise failure

    def _put_down(self) -> None:
        if block := self._in_hand.pop(threading.get_ident(), 0):
            self.segment.words[block + at.IN_HAND] = 0

    def _free_finished(self) -> None:
        finished = self._finished_blocks
        # Other threads may append meanwhile.
        for index in range(len(finished) - 1, -1, -1):
            if self.segment.words[finished[index] + at.IN_HAND] != self._token:
                self.segment.free(finished.pop(index))

    def _allocate(self, request: tuple[int, bool]) -> int:
        size_class, trim = request
        if trim:
            self._put_down()
        self._free_finished()
        if trim:
            seats.reap(self.segment)
            self.segment.trim()
        return self.segment.allocate(size_class, self._token)

    def _submit(self, commit: Callable[[int], int], block: int, deadline: float | None) -> None:
        try:
            if not self.segment.locked(commit, block, deadline):
                self._wait_to_write(commit, block, deadline)
        except (QueueError, DeadlinePassed):
            self._spares.append(block)
            raise
        if self.control[at.READERS_WAIT]:
            self.segment.wake(at.READERS_WAIT)

    def _commit(self, block: int) -> int:
        control = self.control
        if control[at.COUNT] >= self._depth or self.closed or control[at.DESTROYED]:
            return _NO_ROOM
        control[self._producing] = at.MID_SEQUENCE
        self._append(block)
        if not self._spares and (spare := self.segment.reuse(self.segment.words[block + at.SIZE_CLASS], self._token)):
            self._spares.append(spare)
        return _DONE

    def _append(self, block: int) -> None:
        trans_id = self.control[at.LAST_TRANS_ID] + 1
        self.control[at.LAST_TRANS_ID] = self.segment.words[block + at.TRANS_ID] = trans_id
        self.segment.enqueue(block)

    def _commit_ending(self, block: int) -> int:
        """An abnormal message may exceed the depth, so that a failing sender never has to wait."""
        segment, control = self.segment, self.control
        abnormal = not segment.words[block + at.END_FLAG]
        last_producer = control[at.ENDED_PRODUCERS] + 1 >= control[at.PRODUCERS]
        if (
            self.closed
            or control[at.DESTROYED]
            or (last_producer and not abnormal and control[at.COUNT] >= self._depth)
        ):
            return _NO_ROOM
        if last_producer:
            seats.reap(segment)
            segment.words[block + at.DEAD_PID], control[at.CUT_SHORT_BY] = control[at.CUT_SHORT_BY], 0
        if abnormal or last_producer:
            self._append(block)
        else:
            segment.free(block)
        if last_producer:
            cause = self.cause(block)
            segment.control_bytes[at.CAUSE_OFFSET : at.CAUSE_OFFSET + len(cause)] = cause
            control[at.ENDING_CAUSE_BYTES] = len(cause)
            control[at.ENDING_KIND] = KINDS.index("abnormal" if abnormal else "end_of_sequence")
            control[at.ENDING_TRANS_ID] = control[at.LAST_TRANS_ID]
            control[at.LOST_PRODUCER] = 0
        control[at.ENDED_PRODUCERS] = 0 if last_producer else control[at.ENDED_PRODUCERS] + 1
        control[self._producing] = at.BETWEEN_SEQUENCES
        return _DONE

    def _has_fewer_than(self, count: int) -> int:
        return self.control[at.COUNT] < count

    def _is_drained(self, _: int) -> int | PeerDied:
        seats.reap(self.segment)
        return self._loss() or not self.control[at.COUNT]

    def _loss(self) -> PeerDied | None:
        """For the first who asks."""
        trans_id, self.control[at.LOST_TRANS_ID] = self.control[at.LOST_TRANS_ID], 0
        if not trans_id:
            return None
        return PeerDied(
            f"a consumer of the queue {self.segment.name!r}, process {self.control[at.LOST_HOLDER]}, died or failed "
            f"holding message {trans_id}, which cannot be delivered again"
        )

    def receive(self, timeout: float | None) -> int | wire.Message:
        """The block of the next message, to be passed to `finish` or `lend`, or an ending that another reader took."""
        deadline = None if timeout is None else deadline_after(timeout)
        try:
            if not self.is_consuming:
                self.segment.locked(self._start_consuming, None, deadline)
            taken: int | wire.Message | PeerDied = self.segment.locked(self._take, None, deadline) or self._wait(
                self._take, None, at.READERS_WAIT, deadline
            )
        except DeadlinePassed:
            raise QueueEmpty(f"the queue {self.segment.name!r} is empty") from None
        if self.control[at.WRITERS_WAIT]:
            self.segment.wake(at.WRITERS_WAIT)
        if isinstance(taken, PeerDied):
            raise taken
        if self.segment.is_abandoned:
            self._refuse_clean_end(taken)
        if isinstance(taken, int) and self.segment.words[taken + at.DEAD_PID]:
            self._tell_of_death(taken)
        return taken

    def _refuse_clean_end(self, taken: int | wire.Message) -> None:
        if self.segment.words[taken + at.END_FLAG] if isinstance(taken, int) else taken.kind == "end_of_sequence":
            self._finished_blocks += [taken] if isinstance(taken, int) else []
            raise PeerDied(
                f"this sequence of the queue {self.segment.name!r} was left by its owner, process "
                f"{self.control[at.OWNER_PID]}, which had died before this handle attached"
            )

    def _tell_of_death(self, block: int) -> None:
        words, name = self.segment.words, self.segment.name
        who = f"process {words[block + at.DEAD_PID]}, which died or failed"
        if not self.segment.is_ending(block):
            warn(f"message {words[block + at.TRANS_ID]} of the queue {name!r} is delivered again: it was held by {who}")
        elif words[block + at.END_FLAG]:
            warn(f"the sequence that ends here in the queue {name!r} lacks the rest of the batches of {who}")

    def _start_consuming(self, _: None) -> None:
        seats.reap(self.segment)
        self.control[at.LOST_CONSUMER] = 0
        self.control[self._seat.word + at.CONSUMING] = 1
        self.is_consuming = True

    def _take(self, _: None) -> int | wire.Message | PeerDied:
        segment, control = self.segment, self.control
        if self.closed:
            return _NOTHING
        self._put_down()
        self._free_finished()
        is_ending = segment.is_ending(control[at.FIRST]) if control[at.COUNT] else self._is_to_be_told()
        if is_ending:
            seats.reap(segment)  # a dead reader's batch comes first
            is_ending = not control[at.COUNT] or segment.is_ending(control[at.FIRST])
        if control[at.LOST_TRANS_ID] and (loss := self._loss()):
            return loss
        if control[at.COUNT]:
            block = control[at.FIRST]
            if is_ending:
                control[at.TAKEN_ENDING_ID] = segment.words[block + at.TRANS_ID]
                if control[at.COUNT] == 1 and control[at.ENDING_TRANS_ID] == control[at.LAST_TRANS_ID]:
                    self._mark_told(control[at.ENDING_TRANS_ID])
            else:
                segment.words[block + at.IN_HAND] = self._token
                self._in_hand[threading.get_ident()] = block
            return segment.dequeue(self._token)
        return self._latest_ending() if is_ending else _NOTHING

    def _is_to_be_told(self) -> bool:
        control = self.control
        trans_id = control[at.ENDING_TRANS_ID]
        return not (
            trans_id != control[at.LAST_TRANS_ID]
            or not trans_id
            or threading.get_native_id() in self._told.get(trans_id, ())
            or (not control[at.DESTROYED] and self._others_are(at.PRODUCING, at.MID_SEQUENCE))
        )

    def _latest_ending(self) -> wire.Message:
        segment, control = self.segment, self.control
        trans_id = control[at.ENDING_TRANS_ID]
        self._mark_told(trans_id)
        kind = KINDS[control[at.ENDING_KIND]]
        cause = segment.control_bytes[at.CAUSE_OFFSET : at.CAUSE_OFFSET + control[at.ENDING_CAUSE_BYTES]]
        return wire.Message(kind, [], encode_head(kind, trans_id), cause.decode(errors="ignore"))

    def _mark_told(self, trans_id: int) -> None:
        self._told = {trans_id: self._told.get(trans_id, set()) | {threading.get_native_id()}}

    def payload_range(self, block: int) -> tuple[int, int]:
        """The offsets of a block's items, without the prefix."""
        start = 8 * block + at.PAYLOAD_OFFSET
        end = start + self.segment.words[block + at.PAYLOAD_BYTES]
        return start + PREFIX_BYTES if self.heterogeneous else start, end

    def head(self, block: int) -> bytes:
        return self.segment.memory[8 * block + at.HEAD_OFFSET : 8 * block + at.PAYLOAD_OFFSET]

    def cause(self, block: int) -> bytes:
        _, start = self.payload_range(block)
        return self.segment.memory[start : start + self.segment.words[block + at.CAUSE_BYTES]]

    def finish(self, block: int) -> None:
        self._finished_blocks.append(block)

    def lend(self, block: int) -> Array:
        """A read-only view of a block's items. The block is finished when the view and all views of it are gone."""
        start, end = self.payload_range(block)
        view = np.frombuffer(memoryview(self.segment.memory)[start:end].toreadonly(), np.uint8)
        weakref.finalize(view, self.finish, block).atexit = False
        return view

    def discard_all(self) -> None:
        def discard(segment: Segment) -> None:
            while self.control[at.COUNT]:
                segment.free(segment.dequeue(self._token))
            self.control[at.ENDING_TRANS_ID] = 0

        self.segment.locked(discard, self.segment)
        self.segment.wake(at.WRITERS_WAIT)

    def stop_waiting(self) -> None:
        """Makes calls that are waiting, and all later ones, behave as if their time had run out."""
        self._may_wait = False
        self.segment.wake(at.READERS_WAIT)
        self.segment.wake(at.WRITERS_WAIT)

    def _wait_to_write(self, attempt: Callable[[int], object], argument: int, deadline: float | None) -> None:
        self._wait(attempt, argument, at.WRITERS_WAIT, deadline)

    def _wait(self, attempt: Callable[[Any], Any], argument: object, futex: int, deadline: float | None) -> Any:
        """Repeats an attempt until it gives something. Raises DeadlinePassed, or the reason why it never will."""
        segment = self.segment

        def attempt_or_enlist(check_peers: bool) -> Any:
            # Peers are checked under the same lock as the attempt, so their last messages come before their death.
            if check_peers:
                seats.reap(segment)
            result = attempt(argument) or self._obstacle(futex, check_peers)
            if not result:
                self.control[futex] = 1
            return result

        now = time.monotonic()
        next_check = now + _PEER_CHECK_SECONDS
        while True:
            late = not self._may_wait or (deadline is not None and now >= deadline)
            check_peers = late or now >= next_check
            result = segment.locked(attempt_or_enlist, check_peers, deadline)
            if isinstance(result, QueueError):
                raise result
            if result:
                return result
            if late:
                raise DeadlinePassed
            if check_peers:
                next_check = now + _PEER_CHECK_SECONDS
            linux.sleep_while_set(segment.futexes[futex], min(next_check, deadline or next_check) - now)
            now = time.monotonic()

    def _obstacle(self, futex: int, check_peers: bool) -> QueueError | None:
        segment, control = self.segment, self.control
        if self.closed:
            return QueueClosed(f"this handle of the queue {segment.name!r} is closed")
        reading = futex == at.READERS_WAIT
        if control[at.DESTROYED]:
            return QueueClosed(f"the queue {segment.name!r} was destroyed")
        if not check_peers:
            return None
        if self._others_are(at.PRODUCING, at.MID_SEQUENCE) if reading else self._others_are(at.CONSUMING, 1):
            return None
        role, lost = ("producer", control[at.LOST_PRODUCER]) if reading else ("consumer", control[at.LOST_CONSUMER])
        if not lost and not seats.owner_is_alive(segment):
            role, lost = "owner", control[at.OWNER_PID]
        return PeerDied(f"the {role} of the queue {segment.name!r}, process {lost}, died or failed") if lost else None

    def _others_are(self, field: int, state: int) -> bool:
        return any(
            seat != self._seat.word and self.control[seat + field] == state for seat in seats.open_seats(self.segment)
        )

    def close(self, failure: str | None, *, is_quiet: bool = False) -> None:
        """Leaves the queue, telling the other side of a failure. Without one it takes no lock, as finalizers need."""
        if self.closed:
            return
        segment, control = self.segment, self.control
        if failure is not None:
            self._report(failure)
        self.closed = True
        control[self._seat.word + at.LEFT] = at.CLOSED if failure is None else at.FAILED
        if self.is_owner or not (seats.owner_is_alive(segment) or seats.open_seats(segment)):
            segment.destroy()
        self.stop_waiting()
        if control[at.DESTROYED] and not is_quiet and not seats.may_be_read(segment):
            warn_of_dropped(segment, "closed with no reader left; call drain() before the owner closes")

    def _report(self, failure: str) -> None:
        control = self.control

        def abort(block: int) -> None:
            if control[self._producing] == at.MID_SEQUENCE:
                self._commit_ending(block)
            self.closed = True

        if control[self._producing] == at.MID_SEQUENCE:
            deadline = time.monotonic()
            with contextlib.suppress(QueueError, DeadlinePassed):
                self.segment.locked(abort, self._fill_ending("abnormal", failure, deadline), deadline)
        if control[self._producing] != at.BETWEEN_SEQUENCES:
            seats.record_loss(self.segment, self._seat.word)
        elif self.is_consuming:
            control[at.LOST_CONSUMER] = control[self._seat.word + at.PID]
