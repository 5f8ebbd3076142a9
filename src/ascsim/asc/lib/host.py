"""pyasc's host tiling library, which is not simulated yet."""

from ascsim.asc import missing

__getattr__ = missing.members_of("asc.lib.host")
