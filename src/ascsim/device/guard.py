"""Runs compiled code in a Python process, which must outlive its crash."""

import contextlib
from collections.abc import Iterator

from ascsim.engine.native import engine
from ascsim.errors import KernelError
from ascsim.findings import crashes, locations
from ascsim.findings.collecting import Findings
from ascsim.findings.wording import lines_of


@contextlib.contextmanager
def kernel(name: str, findings: Findings) -> Iterator[None]:
    """The body of the `with` launches it. A bad access is a finding, and any other crash fails the launch."""
    engine.guard_kernel()
    try:
        yield
    finally:
        if crash := engine.release_kernel():
            number, is_overflow, site = crash
            findings.end("failed", crashes.described(name, number, is_overflow), site, "it was here")


def call(what: str, function: int, pointers: tuple[int, int, int], logged: list[str]) -> int:
    """Its crash raises, with the lines that it has `logged` by then."""
    result, crash = engine.call_guarded(function, *pointers)
    if not crash:
        return int(result)
    number, is_overflow, site = crash
    reason = "\n  ".join([crashes.described(what, number, is_overflow), *logged])
    sites = locations.site_at(lines_of(site), "it was here")
    error = KernelError("".join(f"{place.file}:{place.line}: " for place in sites) + reason)
    vars(error).update(reason=reason, sites=sites)
    raise error
