"""pyasc's host-side libraries."""

from ascsim.asc.lib import host, runtime

__all__ = ["host", "runtime"]
