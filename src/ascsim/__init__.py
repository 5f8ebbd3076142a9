"""Run and check programs written for Ascend NPUs on an ordinary CPU.

PYTEST_DONT_REWRITE, since a worker of a run has imported this before its pytest starts.
"""

import importlib
from typing import TYPE_CHECKING, Any

from ascsim.errors import Error, InvalidInput, KernelError, Unsupported

if TYPE_CHECKING:
    from ascsim.api import load_kernel, load_operator, run, simulate, workspace
    from ascsim.device.session import FindingsError, FindingWarning
    from ascsim.report import Finding, Launch, Location, Report, Site

__all__ = [
    "Error",
    "Finding",
    "FindingWarning",
    "FindingsError",
    "InvalidInput",
    "KernelError",
    "Launch",
    "Location",
    "Report",
    "Site",
    "Unsupported",
    "load_kernel",
    "load_operator",
    "run",
    "simulate",
    "workspace",
]

# Imported at first use, since every command and every child process passes through here.
_HOMES = {
    **dict.fromkeys(("load_kernel", "load_operator", "run", "simulate", "workspace"), "api"),
    **dict.fromkeys(("FindingsError", "FindingWarning"), "device.session"),
    **dict.fromkeys(("Finding", "Launch", "Location", "Report", "Site"), "report"),
}

if not TYPE_CHECKING:

    def __getattr__(name: str) -> Any:
        if name not in _HOMES:
            raise AttributeError(f"module 'ascsim' has no attribute {name!r}")
        return getattr(importlib.import_module(f"ascsim.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
