"""Copies and fills, by the host or by a stream."""

from typing import NamedTuple

from ascsim.device.device import Uses, any_allocation_at
from ascsim.device.run import Run


class Rows(NamedTuple):
    """One end of a copy."""

    address: int
    width: int
    height: int = 1
    pitch: int = 0

    @property
    def end(self) -> int:
        return self.address + (self.height - 1) * self.pitch + self.width

    def row(self, index: int) -> int:
        return self.address + index * self.pitch


def uses_of(run: Run, op: str, site: int, target: Rows | None, source: Rows | None = None) -> Uses | None:
    """What it would use of device and pinned memory, or None if it must not go ahead."""
    uses, is_sound = Uses(), True
    for rows, writes in ((target, True), (source, False)):
        if not rows or not (allocation := any_allocation_at(rows.address)):
            continue
        facts = {**allocation.facts(rows.address, rows.end), "writes": writes, "op": op, **rows._asdict()}
        if allocation.freed:
            run.findings.add("lifetime.global", site, allocation.free_site, **facts)
            is_sound = False
        elif rows.address < allocation.start or rows.end > allocation.limit:
            run.findings.add("bounds.host", site, **facts)
            is_sound = False
        else:
            uses.add(allocation.start, *rows, writes, site)
    return uses if is_sound else None
