"""Collects a run's findings, folding the repeats of each pair of source lines into one."""

import dataclasses
from collections.abc import Callable, Hashable, Mapping
from typing import Any

from ascsim.engine import limits
from ascsim.findings.locations import site_at
from ascsim.findings.rules import RULES
from ascsim.findings.wording import Running, Wording, lines_of
from ascsim.isa.legality import Legality
from ascsim.report import KINDS, Finding

MAX_GROUP_SITES = 8

# Takes one record of the run: see records.py.
Sink = Callable[[dict[str, Any]], None]


class Findings:
    def __init__(self, sink: Sink, legality: Legality) -> None:
        self.running: Running | None = None
        self._sink, self._legality = sink, legality
        self._folded: dict[Hashable, tuple[str, Finding]] = {}  # with the key that its records carry
        self._keys: dict[tuple[str, int, int], Hashable] = {}

    def forget(self) -> None:
        """From now on, a finding that has been seen before counts as new."""
        self._folded.clear()
        self._keys.clear()

    def first(self, rule: str, site: int, other_site: int, core: int, facts: Mapping[str, Any]) -> None:
        """Words a finding and sends it at once, so that a later crash cannot lose it."""
        if (rule, site, other_site) in self._keys:
            return
        finding = Wording(site, other_site, core, facts, self.running, self._legality).finding(rule)
        if finding.kind not in KINDS:
            return self.end(finding.kind, finding.message, site)
        group, lines = RULES[rule].group, repr((rule, *lines_of(site)[:1], *lines_of(other_site)[:1]))
        key = group or lines
        if key not in self._folded and (note := limits.refusal_of(finding, len(self._folded))):
            return self._sink({"note": note})
        self._keys[rule, site, other_site] = key
        _, kept = self._folded.setdefault(key, (lines, finding))
        if group:
            shown = {(site.file, site.line) for site in kept.sites}
            kept.sites += [site for site in finding.sites if (site.file, site.line) not in shown]
            del kept.sites[MAX_GROUP_SITES:]
        self._send(key, 0)

    def count(self, rule: str, site: int, other_site: int, times: int, cores: int) -> None:
        if key := self._keys.get((rule, site, other_site)):
            _, finding = self._folded[key]
            finding.cores = finding.cores + cores if RULES[rule].group else max(finding.cores, cores)
            self._send(key, times)

    def add(self, rule: str, site: int, other_site: int = 0, **facts: Any) -> None:
        """A finding about the host's own calls."""
        self.first(rule, site, other_site, -1, facts)
        self.count(rule, site, other_site, 1, 0)

    def end(self, status: str, message: str, site: int, label: str = "") -> None:
        """Says why the run cannot succeed, where that is no finding."""
        sites = [dataclasses.asdict(place) for place in site_at(lines_of(site), label)]
        self._sink({"status": status, "message": message, "sites": sites})

    def _send(self, key: Hashable, times: int) -> None:
        lines, finding = self._folded[key]
        self._sink({"finding": dataclasses.asdict(finding), "key": lines, "times": times})
