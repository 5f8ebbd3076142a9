"""pyasc's launch settings."""

from ascsim.asc.runtime import config

__all__ = ["config"]
