"""pyasc's high-level kernel APIs."""

from ascsim.asc import matmul, missing

globals().update(matmul.NAMES)
__getattr__ = missing.members_of("asc.adv")
