"""pyasc's high-level kernel APIs."""

from ascsim.asc import matmul, missing, vector

globals().update(matmul.NAMES | vector.NAMES)
__getattr__ = missing.members_of("asc.adv")
