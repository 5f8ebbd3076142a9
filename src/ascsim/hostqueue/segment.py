"""A queue's shared memory: its mutex, its blocks and the list of queued messages.

A process may die between any two stores. So a block changes hands by one store, to its HOLDER word, and all the
lists and counts can be rebuilt from those words. The next process to lock does so if it finds BUSY still set.
"""

import ctypes
import errno
import mmap
import os
import time
import weakref
from collections.abc import Callable
from pathlib import Path
from typing import Self, TypeVar

from ascsim.hostqueue import files, head, linux
from ascsim.hostqueue import layout as at
from ascsim.hostqueue.errors import QueueError

Argument = TypeVar("Argument")
Result = TypeVar("Result")

# The mutex is held for about a microsecond, far less than it takes to sleep and be woken.
_LOCK_ATTEMPTS = 40
_LOCK_SLICE_SECONDS = 1.0
_FIRST_FILE_BYTES = 1 << 20
# Finding the blocks of departed handles means a walk over all blocks, so a deep queue lets departures add up.
_BLOCKS_PER_DEPARTURE = 64


class DeadlinePassed(Exception):
    """Becomes QueueFull or QueueEmpty before a user sees it."""


class Segment:
    """Owns the descriptor. The memory stays mapped while this object or a view of a block is alive."""

    def __init__(self, fd: int, path: Path) -> None:
        linux.check_machine()
        self.fd = fd
        self.path = path
        self.is_abandoned = False  # its owner was dead when it was attached to
        weakref.finalize(self, os.close, fd).atexit = False

    @classmethod
    def create(cls, name: str, settings: dict[int, int]) -> Self:
        """An empty queue that is not yet published under its name."""
        path = files.path_of(name)
        try:
            self = cls(files.create_unnamed(path.parent), path)
            os.ftruncate(self.fd, _FIRST_FILE_BYTES)
            os.posix_fallocate(self.fd, 0, at.CONTROL_BYTES)
            self._map_control()
        except OSError as error:
            raise files.storage_error(error, path.parent, f"creating the queue {name!r}") from error
        linux.init_mutex(self._mutex)
        encoded = files.encode_name(name)
        self.control_bytes[at.NAME_OFFSET : at.NAME_OFFSET + len(encoded)] = encoded
        for word, value in settings.items():
            self.control[word] = value
        self.control[at.FORMAT] = at.MAGIC
        self.control[at.OWNER_PID] = os.getpid()
        self.control[at.FILE_BYTES] = _FIRST_FILE_BYTES
        self.control[at.BLOCKS_END] = at.CONTROL_BYTES // 8
        self.control[at.LAST_TOKEN] = at.OWNER_TOKEN - 1
        return self

    @classmethod
    def open(cls, path: Path, name: str) -> Self:
        self = cls(files.open_private(path, name), path)
        if os.fstat(self.fd).st_size >= at.CONTROL_BYTES:
            self._map_control()
            if self.control[at.FORMAT] == at.MAGIC and self.control[at.FILE_BYTES] <= os.fstat(self.fd).st_size:
                return self
        raise QueueError(f"{path} is damaged, or is a queue of another version of ascsim; delete it if it is unused")

    def _map_control(self) -> None:
        # Mapped apart from the blocks, because a mutex must keep its address when the file grows.
        self.control_bytes = mmap.mmap(self.fd, at.CONTROL_BYTES)
        self.control = memoryview(self.control_bytes).cast("Q")
        start = ctypes.c_char.from_buffer(self.control_bytes)
        self._mutex = ctypes.byref(start, 8 * at.MUTEX)
        self.futexes = {word: ctypes.byref(start, 8 * word) for word in (at.READERS_WAIT, at.WRITERS_WAIT)}
        self._mapped_bytes = 0

    def _map_blocks(self, size: int) -> None:
        self.memory = mmap.mmap(self.fd, size)
        self.words = memoryview(self.memory).cast("Q")
        self._mapped_bytes = size

    @property
    def name(self) -> str:
        field = self.control_bytes[at.NAME_OFFSET : at.NAME_OFFSET + files.MAX_NAME_BYTES]
        return field.rstrip(b"\0").decode(errors="surrogateescape")

    def locked(self, action: Callable[[Argument], Result], argument: Argument, deadline: float | None = None) -> Result:
        """Runs an action under the mutex. It should return, not raise, its ordinary outcomes: raising costs a rebuild.

        A `with` block would not do: Ctrl-C inside its __enter__ or __exit__ would leave the mutex held.
        """
        control = self.control
        status = 0
        try:
            status = linux.try_lock(self._mutex)
            if status:
                status = self._contend(status, deadline)
                if status == errno.EDEADLK:
                    raise QueueError(f"a signal handler or finalizer used the queue {self.name!r} inside a call to it")
            if control[at.FILE_BYTES] != self._mapped_bytes:
                self._follow_growth()
            if control[at.BUSY]:
                self.rebuild()
            control[at.BUSY] = 1
            result = action(argument)
            control[at.BUSY] = 0
            return result
        finally:
            # Unlocking is refused, harmlessly, if the lock was never got.
            if status != errno.EDEADLK:
                linux.unlock(self._mutex)

    def _contend(self, status: int, deadline: float | None) -> int:
        for _ in range(_LOCK_ATTEMPTS):
            if status != errno.EBUSY:
                break
            status = linux.try_lock(self._mutex)
        while status in (errno.EBUSY, errno.ETIMEDOUT):
            if status == errno.ETIMEDOUT and deadline is not None and time.monotonic() > deadline:
                raise DeadlinePassed
            status = linux.timed_lock(self._mutex, _LOCK_SLICE_SECONDS)
        if status == errno.EOWNERDEAD:
            status = linux.mark_consistent(self._mutex)
        if status not in (0, errno.EDEADLK):
            raise QueueError(f"cannot lock the queue {self.name!r}: {os.strerror(status)}")
        return status

    def _follow_growth(self) -> None:
        try:
            self._map_blocks(self.control[at.FILE_BYTES])
        except OSError as error:
            raise files.storage_error(error, self.path.parent, f"mapping the queue {self.name!r}") from error

    def wake(self, futex: int) -> None:
        self.control[futex] = 0
        linux.wake(self.futexes[futex])

    def destroy(self) -> None:
        """Frees the name and stops all senders. The memory goes with the last handle."""
        self.control[at.DESTROYED] = 1
        files.unpublish(self.fd, self.path)
        self.wake(at.READERS_WAIT)
        self.wake(at.WRITERS_WAIT)

    def back(self, block: int, size: int) -> None:
        """Puts memory behind a held block. Storing to a page that cannot be had would be a SIGBUS, not an OSError."""
        # A failed call also takes back the untouched pages of earlier ones.
        self.words[block + at.BACKED_BYTES] = at.PAYLOAD_OFFSET
        os.posix_fallocate(self.fd, 8 * block, size)
        self.words[block + at.BACKED_BYTES] = size

    def _kind_word(self, payload_bytes: int) -> int:
        """The word of a block that has the message's kind in its upper half, or 0 for a batch with no tensors."""
        prefix = head.PREFIX_BYTES if self.control[at.HETEROGENEOUS] else 0
        return (at.PAYLOAD_OFFSET + prefix) // 8 if payload_bytes > prefix else 0

    def is_ending(self, block: int) -> bool:
        word = self._kind_word(self.words[block + at.PAYLOAD_BYTES])
        return bool(word and self.words[block + word] >> 32)

    def undelivered(self) -> int:
        """The batches that are queued, or that a failed reader had in hand. It is for a queue that nobody reads.

        It needs neither the mutex nor the mapping, so a finalizer may call it.
        """
        control, count, block = self.control, 0, at.CONTROL_BYTES // 8
        failed = {control[seat + at.TOKEN] for seat in self.seats() if control[seat + at.LEFT] != at.CLOSED}
        while block < control[at.BLOCKS_END] and (failed or control[at.COUNT]):
            words = memoryview(os.pread(self.fd, at.HEAD_OFFSET, 8 * block)).cast("Q")
            if words[at.HOLDER] == at.QUEUED or (words[at.HOLDER] == words[at.IN_HAND] and words[at.HOLDER] in failed):
                word = self._kind_word(words[at.PAYLOAD_BYTES])
                count += not (word and any(os.pread(self.fd, 4, 8 * (block + word) + 4)))
            block += 1 << words[at.SIZE_CLASS] - 3
        return count + bool(control[at.LOST_TRANS_ID])

    # The methods below need the mutex.

    def take_back(self, token: int, pid: int) -> None:
        """Queues again, in their old places, the batches that a dead reader had in hand.

        One whose sequence has ended is lost instead, and so is one that has been with two dead readers, which it may
        be what kills.
        """
        control, words = self.control, self.words
        held = [block for block in self._blocks() if words[block + at.HOLDER] == token == words[block + at.IN_HAND]]
        for block in held:
            if words[block + at.DEAD_PID] or words[block + at.TRANS_ID] < control[at.TAKEN_ENDING_ID]:
                control[at.LOST_HOLDER], control[at.LOST_TRANS_ID] = pid, words[block + at.TRANS_ID]
                words[block + at.IN_HAND] = 0
            else:
                words[block + at.DEAD_PID] = pid
                words[block + at.HOLDER] = at.QUEUED
        if held:
            self.rebuild()
            self.wake(at.READERS_WAIT)

    def reuse(self, size_class: int, token: int) -> int:
        """A free block, or 0."""
        block = self.control[at.FREE_LISTS + size_class]
        if block:
            self.control[at.FREE_LISTS + size_class] = self.words[block + at.NEXT]
            self.words[block + at.HOLDER] = token
        return block

    def allocate(self, size_class: int, token: int) -> int:
        control = self.control
        if not control[at.FREE_LISTS + size_class] and (
            control[at.SEATS_VACATED] * _BLOCKS_PER_DEPARTURE > control[at.BLOCK_COUNT]
        ):
            self.rebuild()
        if block := self.reuse(size_class, token):
            return block
        block = control[at.BLOCKS_END]
        end = 8 * block + (1 << size_class)
        if end > self._mapped_bytes:
            size = max(end, 2 * self._mapped_bytes)
            os.ftruncate(self.fd, size)
            self._map_blocks(size)
            control[at.FILE_BYTES] = size
        os.posix_fallocate(self.fd, 8 * block, at.PAYLOAD_OFFSET)
        self.words[block + at.BACKED_BYTES] = at.PAYLOAD_OFFSET
        self.words[block + at.SIZE_CLASS] = size_class
        self.words[block + at.HOLDER] = token
        control[at.BLOCKS_END] = end // 8
        control[at.BLOCK_COUNT] += 1
        return block

    def free(self, block: int) -> None:
        words = self.words
        free_list = at.FREE_LISTS + words[block + at.SIZE_CLASS]
        words[block + at.HOLDER] = at.FREE
        words[block + at.IN_HAND] = words[block + at.DEAD_PID] = 0
        words[block + at.NEXT] = self.control[free_list]
        self.control[free_list] = block

    def enqueue(self, block: int) -> None:
        control, words = self.control, self.words
        words[block + at.NEXT] = 0
        words[block + at.HOLDER] = at.QUEUED
        count = control[at.COUNT]
        if count:
            words[control[at.LAST] + at.NEXT] = block
        else:
            control[at.FIRST] = block
        control[at.LAST] = block
        control[at.COUNT] = count + 1

    def dequeue(self, token: int) -> int:
        control = self.control
        block = control[at.FIRST]
        self.words[block + at.HOLDER] = token
        control[at.FIRST] = self.words[block + at.NEXT]
        control[at.COUNT] -= 1
        return block

    def seats(self) -> list[int]:
        """The occupied seats."""
        end = at.SEATS + at.SEAT_WORDS * self.control[at.SEATS_IN_USE]
        return [seat for seat in range(at.SEATS, end, at.SEAT_WORDS) if self.control[seat + at.TOKEN]]

    def _blocks(self) -> list[int]:
        blocks = []
        block = at.CONTROL_BYTES // 8
        while block < self.control[at.BLOCKS_END]:
            blocks.append(block)
            block += 1 << self.words[block + at.SIZE_CLASS] - 3
        return blocks

    def rebuild(self) -> None:
        """Makes the lists and counts anew, and frees the blocks of handles that are gone."""
        control, words = self.control, self.words
        tokens = {control[seat + at.TOKEN] for seat in self.seats()}
        blocks = self._blocks()
        control[at.COUNT] = control[at.SEATS_VACATED] = 0
        control[at.BLOCK_COUNT] = len(blocks)
        for size_class in range(at.SIZE_CLASSES):
            control[at.FREE_LISTS + size_class] = 0
        queued = []
        for block in blocks:
            if words[block + at.HOLDER] == at.QUEUED:
                queued.append((words[block + at.TRANS_ID], block))
            elif words[block + at.HOLDER] not in tokens:
                self.free(block)
        for _, block in sorted(queued):
            self.enqueue(block)

    def trim(self) -> None:
        """Gives the memory behind free blocks back to the system."""
        self.rebuild()
        for block in self._blocks():
            start = -(-(8 * block + at.PAYLOAD_OFFSET) // mmap.PAGESIZE) * mmap.PAGESIZE
            end = (8 * block + (1 << self.words[block + at.SIZE_CLASS])) // mmap.PAGESIZE * mmap.PAGESIZE
            if self.words[block + at.HOLDER] == at.FREE and start < end:
                self.words[block + at.BACKED_BYTES] = at.PAYLOAD_OFFSET
                self.memory.madvise(mmap.MADV_REMOVE, start, end - start)
