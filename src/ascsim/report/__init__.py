"""Findings and launches as data, and their renderings."""

from ascsim.report.model import EXIT_CODES, KINDS, Advice, Finding, Launch, Report
from ascsim.report.sites import Location, Site

__all__ = ["EXIT_CODES", "KINDS", "Advice", "Finding", "Launch", "Location", "Report", "Site"]
