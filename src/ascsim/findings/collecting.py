"""Collects a run's findings, folding the repeats of each pair of source lines into one."""

import dataclasses
from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from typing import Any, NamedTuple

from ascsim.engine import limits
from ascsim.findings import accepting
from ascsim.findings.locations import site_at
from ascsim.findings.rules import RULES
from ascsim.findings.wording import Running, Wording, lines_of
from ascsim.isa.legality import Legality
from ascsim.report import KINDS, Finding, Site

MAX_GROUP_SITES = 32

# Takes one record of the run: see records.py.
Sink = Callable[[dict[str, Any]], None]


class Seen(NamedTuple):
    """What the engine tells findings apart by."""

    rule: str
    site: int
    other_site: int
    stops: bool


class Findings:
    def __init__(self, sink: Sink, legality: Legality, accept: Sequence[str] = ()) -> None:
        self.running: Running | None = None
        self._sink, self._legality, self._entries = sink, legality, accepting.entries_of(accept)
        self._folded: dict[Hashable, tuple[str, Finding]] = {}  # with the key that its records carry
        self._keys: dict[Seen, Hashable] = {}
        self._waits: dict[Seen, Wording] = {}  # the parts of a hang

    def forget(self) -> None:
        """From now on, a finding that has been seen before counts as new."""
        self._folded.clear()
        self._keys.clear()
        self._waits.clear()

    def first(self, rule: str, site: int, other_site: int, core: int, facts: Mapping[str, Any], stops: bool) -> None:
        """Words a finding and sends it at once, so that a later crash cannot lose it."""
        if (seen := Seen(rule, site, other_site, stops)) in self._keys:
            return
        wording = Wording(site, other_site, core, facts, self.running, self._legality)
        finding = wording.finding(rule)
        if finding.kind not in KINDS:
            return self.end(finding.kind, finding.message, site)
        finding.accepted = accepting.acceptance(finding, self._entries)
        if stops and finding.accepted:
            self._sink({"note": f"{finding.accepted}: not accepted, since the launch cannot go on from this finding"})
            finding.accepted = ""
        # A helper's line may be accepted at one of its callers, and not at another.
        lines = repr((rule, *lines_of(site)[:1], *lines_of(other_site)[:1], finding.accepted))
        key = RULES[rule].group or lines
        if key not in self._folded and (note := limits.refusal_of(finding, len(self._folded))):
            return self._sink({"note": note})
        self._keys[seen] = key
        self._folded.setdefault(key, (lines, finding))
        if RULES[rule].group:
            self._waits[seen] = wording
        self._send(key, 0)

    def accepts_race(self, site: int, other_site: int) -> bool:
        sites = [*site_at(lines_of(site)), *site_at(lines_of(other_site))]
        return bool(accepting.acceptance(Finding("core-race", "error", "", "", sites=sites), self._entries))

    def count(self, counts: Iterable[tuple[str, int, int, bool, int, list[int]]]) -> None:
        """How often a launch has met each finding, and on which cores."""
        totals: Counter[Hashable] = Counter()
        all_cores: dict[Hashable, set[int]] = {}
        waits: dict[Seen, list[int]] = {}
        for rule, site, other_site, stops, times, cores in counts:
            if key := self._keys.get(seen := Seen(rule, site, other_site, stops)):
                totals[key] += times
                all_cores.setdefault(key, set()).update(cores)
                waits |= {seen: cores} if seen in self._waits else {}
        if waits:
            key = self._keys[next(iter(waits))]
            self._folded[key][1].sites, totals[key] = self._sites_of_hang(waits), 1
        for key, times in totals.items():
            _, finding = self._folded[key]
            finding.cores = max(finding.cores, len(all_cores[key]))
            self._send(key, times)

    def _sites_of_hang(self, waits: Mapping[Seen, list[int]]) -> list[Site]:
        """One for each line at which cores wait, in the order in which the engine told of them."""
        by_line: dict[Hashable, tuple[Seen, set[int]]] = {}
        for seen in filter(waits.__contains__, self._waits):
            line = seen.rule, *lines_of(seen.site)[:1], *lines_of(seen.other_site)[:1]
            by_line.setdefault(line, (seen, set()))[1].update(waits[seen])
        stuck = {core for cores in waits.values() for core in cores}
        sites: dict[tuple[str, int], Site] = {}
        for seen, cores in by_line.values():
            wording = self._waits[seen]
            wording.waiting_here, wording.waiting_anywhere = cores, stuck
            for site in wording.finding(seen.rule).sites:
                sites.setdefault((site.file, site.line), site)
        return list(sites.values())[:MAX_GROUP_SITES]

    def add(self, rule: str, site: int, other_site: int = 0, **facts: Any) -> None:
        """A finding about the host's own calls. The fact `stops` says that its launch does not run."""
        stops = facts.get("stops", False)
        self.first(rule, site, other_site, -1, facts, stops)
        self.count([(rule, site, other_site, stops, 1, [])])

    def end(self, status: str, message: str, site: int, label: str = "") -> None:
        """Says why the run cannot succeed, where that is no finding."""
        sites = [dataclasses.asdict(place) for place in site_at(lines_of(site), label)]
        self._sink({"status": status, "message": message, "sites": sites})

    def _send(self, key: Hashable, times: int) -> None:
        lines, finding = self._folded[key]
        self._sink({"finding": dataclasses.asdict(finding), "key": lines, "times": times})
