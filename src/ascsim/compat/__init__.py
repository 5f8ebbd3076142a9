"""Makes the vendor's module names resolve to ours, for one process."""

from ascsim.compat.imports import install

__all__ = ["install"]
