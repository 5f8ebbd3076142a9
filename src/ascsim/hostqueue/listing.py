"""Looks at queues from outside. It takes neither a seat nor the mutex, so it cannot disturb them or be held up."""

import os
from dataclasses import dataclass
from pathlib import Path

from ascsim.hostqueue import files, seats
from ascsim.hostqueue import layout as at
from ascsim.hostqueue.errors import QueueError, QueueNotFound
from ascsim.hostqueue.segment import Segment


@dataclass(frozen=True)
class HandleStatus:
    pid: int
    roles: list[str]


@dataclass(frozen=True)
class QueueStatus:
    name: str
    path: str
    depth: int
    queued: int
    sent: int
    producers: int
    max_message_bytes: int
    heterogeneous: bool
    memory_bytes: int
    owner_pid: int
    owner_alive: bool
    handles: list[HandleStatus]


def status(name: str) -> QueueStatus:
    return _status(Segment.open(files.path_of(name), name))


def all_statuses() -> tuple[list[QueueStatus], list[QueueError]]:
    """This user's queues by name, and the errors of the files that could not be read as queues."""
    statuses, errors = [], []
    for path in files.all_paths():
        try:
            statuses.append(_status(Segment.open(path, path.name)))
        except QueueNotFound:
            continue
        except QueueError as error:
            errors.append(error)
    return sorted(statuses, key=lambda queue: queue.name), errors


def remove(queue: QueueStatus) -> None:
    Segment.open(Path(queue.path), queue.name).destroy()


def remove_unused(queue: QueueStatus) -> bool:
    """Destroys a queue if no process has it open, and says whether it did."""
    segment = Segment.open(Path(queue.path), queue.name)
    unused = not seats.open_seats(segment)
    if unused:
        segment.destroy()
    return unused


def _status(segment: Segment) -> QueueStatus:
    control = segment.control
    handles = []
    for seat in seats.open_seats(segment):
        roles = {
            "owner": control[seat + at.TOKEN] == at.OWNER_TOKEN,
            "producer": control[seat + at.PRODUCING],
            "consumer": control[seat + at.CONSUMING],
        }
        handles.append(HandleStatus(control[seat + at.PID], [role for role, held in roles.items() if held]))
    return QueueStatus(
        name=segment.name,
        path=str(segment.path),
        depth=control[at.DEPTH],
        queued=control[at.COUNT],
        sent=control[at.LAST_TRANS_ID],
        producers=control[at.PRODUCERS],
        max_message_bytes=control[at.MAX_MESSAGE_BYTES],
        heterogeneous=bool(control[at.HETEROGENEOUS]),
        memory_bytes=os.fstat(segment.fd).st_blocks * 512,
        owner_pid=control[at.OWNER_PID],
        owner_alive=seats.owner_is_alive(segment),
        handles=handles,
    )
