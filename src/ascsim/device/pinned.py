"""Pinned memory as code without hooks sees it: Python, libraries and plain C++ sources.

A stream's copy into it lands only when the host waits. What a stream copies from it must be the same by then. Only the
latest copy of each allocation is followed, and any use that ascsim sees ends that, since it is judged by itself.
"""

import ctypes
import zlib
from collections.abc import Callable
from dataclasses import dataclass, field

from ascsim.device.device import Allocation, Device, Done, any_allocation_at
from ascsim.device.transfers import Rows


@dataclass
class Copy:
    device: Device
    allocation: Allocation
    rows: Rows
    site: int
    arrived: list[bytes] = field(default_factory=list)  # for a copy into it
    checksum: int | None = None  # for a copy from it
    is_awaited: Callable[[], bool] = bool


_latest: dict[int, Copy] = {}


def _contents(rows: Rows) -> list[bytes]:
    return [ctypes.string_at(rows.row(index), rows.width) for index in range(rows.height)]


def _put(rows: Rows, contents: list[bytes]) -> None:
    for index, content in enumerate(contents):
        ctypes.memmove(rows.row(index), content, rows.width)


def _checksum(rows: Rows) -> int:
    checksum = 0
    for index in range(rows.height):
        checksum = zlib.crc32((ctypes.c_char * rows.width).from_address(rows.row(index)), checksum)
    return checksum


def settle(address: int) -> None:
    """Before a use that is checked."""
    if _latest and (allocation := any_allocation_at(address)) and (copy := _latest.pop(allocation.start, None)):
        _put(copy.rows, copy.arrived)


def following(device: Device, rows: Rows, writes: bool, site: int, work: Callable[[], Done]) -> Done:
    """Does a stream's copy, of which `rows` is the host's end."""
    allocation = any_allocation_at(rows.address)
    is_inside = allocation and allocation.start <= rows.address and rows.end <= allocation.limit
    if not (allocation and is_inside and allocation.is_pinned and not allocation.freed and device.options.check):
        return work()
    settle(rows.address)
    old = _contents(rows) if writes else []
    done, copy = work(), Copy(device, allocation, rows, site)
    if writes:
        copy.arrived = _contents(rows)
        _put(rows, old)
    else:
        copy.checksum = _checksum(rows)
    _latest[allocation.start] = copy
    return done._replace(copy=copy)


def finish_awaited() -> None:
    for copy in [copy for copy in _latest.values() if copy.is_awaited()]:
        settle(copy.rows.address)
        if copy.checksum is not None and copy.checksum != _checksum(copy.rows):
            facts = copy.allocation.facts(copy.rows.address, copy.rows.end)
            copy.device.findings.add("race.unseen_host", copy.site, **facts, writes=False)
