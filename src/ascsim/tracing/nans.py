"""Finds the line that made a NaN, by running the launch that left it again, with the tracer on."""

import ctypes
import dataclasses
import zlib
from collections.abc import Callable, Sequence
from typing import Any

from ascsim.elements import Element
from ascsim.engine import limits
from ascsim.findings import locations
from ascsim.findings.wording import lines_of
from ascsim.report.origins import Origin, Step
from ascsim.tracing import apart
from ascsim.tracing.chain import Chain
from ascsim.tracing.launches import Launched
from ascsim.tracing.values import size_of
from ascsim.tracing.walk import log

_tried: set[str] = set()


def _digests(written: Sequence[tuple[int, int, int]]) -> list[int]:
    return [zlib.crc32((ctypes.c_char * (high - low)).from_address(low)) for _, low, high in written]


def _traced(
    launch: Launched,
    address: int,
    element: Element,
    written: Sequence[tuple[int, int, int]],
    again: Callable[[], object],
) -> dict[str, Any] | None:
    before = _digests(written)
    for allocation, *_ in written:
        log.restore_upload(allocation)
    log.stop()
    log.start(limits.NAN_TRACE_BYTES, None, None)
    log.begin_launch(launch.number)
    again()
    # A launch that has overwritten its input may do something else the second time.
    if log.is_full() or _digests(written) != before:
        return None
    origin = Chain({launch.number: launch}, only_odd=True).origin("nan", address, element)
    return dataclasses.asdict(origin) if origin.birth is not None else None


def explained(
    launch: Launched,
    address: int,
    element: Element,
    site: int,
    written: Sequence[tuple[int, int, int]],
    again: Callable[[], object],
) -> Origin:
    """`written` has each allocation that the launch wrote, with the stretch. `site` is its last store to this one."""
    kernel = launch.running.kernel
    if kernel not in _tried and len(_tried) < limits.NAN_TRACES:
        _tried.add(kernel)
        found = apart.result_of(lambda: _traced(launch, address, element, written, again), limits.NAN_TRACE_SECONDS)
        if found:
            return Origin.from_json(found)
    if named := launch.argument_at(address):
        place = f"{named[0]}[{named[1].index_of(address, size_of(element))}]"
        message = f"`{place}` is NaN after {kernel}; to see where it came from, add --origin '{place}'"
        return Origin("nan", place, "NaN", f"{message} --launch {launch.number}", kernel)
    store = Step("a store", "GM", "NaN", sites=locations.site_at(lines_of(site)))
    return Origin("nan", "GM", "NaN", f"{kernel} left NaN in GM", kernel, steps=[store])
