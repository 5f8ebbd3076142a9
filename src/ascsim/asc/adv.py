"""pyasc's high-level kernel APIs, which are not simulated yet."""

from ascsim.asc import missing

__getattr__ = missing.members_of("asc.adv")
