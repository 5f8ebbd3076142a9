"""Chip figures, ini files and platform queries."""

from ascsim.platform.chip import Platform, PlatformError

__all__ = ["Platform", "PlatformError"]
