"""The settings that launches run with, and where their records go."""

import functools

from ascsim.device import debugging
from ascsim.device.options import Options
from ascsim.findings.collecting import Findings, Sink
from ascsim.isa.legality import Legality
from ascsim.platform import Platform

_legality_of = functools.lru_cache(maxsize=8)(Legality)


class Run:
    """All devices share one, so that a line that is wrong on each of them gives one finding."""

    def __init__(self, platform: Platform, options: Options, sink: Sink) -> None:
        self.platform, self.options, self.sink = platform, options, sink
        self.legality = _legality_of(platform)
        self.arch = self.legality.arch
        self.findings = Findings(sink, self.legality, options.accept)
        debugging.prepare(options)

    def mute(self) -> None:
        """For a fork that only repeats a launch."""
        self.sink = lambda record: None
        self.findings = Findings(self.sink, self.legality, self.options.accept)
