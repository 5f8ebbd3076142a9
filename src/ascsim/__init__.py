"""Run and check programs written for Ascend NPUs on an ordinary CPU."""

from ascsim.errors import Error

__all__ = ["Error"]
