"""Threads' accesses that are judged together get the findings and the times of those that are judged one by one."""

import random
import re
from pathlib import Path

import numpy as np

KERNEL = Path(__file__).with_name("sweeping.asc")
WAYS = re.findall(r"[A-Z_]{4,}", KERNEL.read_text().partition("enum Way {")[2].partition("}")[0])
SOUND = WAYS[: WAYS.index("NEIGHBOUR")]


def plans(ways):
    chance = random.Random(21)
    for way in ways:
        for threads in (96, 250, 1024):
            yield WAYS.index(way), threads, 2 * chance.randrange(threads, 3 * threads), chance.randrange(33, 55)


def both_ways(workspace, ways):
    lines = "".join(f"{way} {threads} {count} {odd}\n" for way, threads, count, odd in plans(ways))
    arguments = KERNEL, "--soc", "Ascend950PR_9589"
    logged, each = (workspace.run(*arguments, stdin=lines, env=env) for env in ({}, {"ASCSIM_EVERY_CALL": "1"}))
    assert logged.out == each.out and len(logged.report["launches"]) == 3 * len(ways), logged.err
    assert logged.report == each.report
    return logged


def test_sound_kernels(module_workspace):
    outcome = both_ways(module_workspace, SOUND)
    assert outcome.kinds == []
    for (way, _, count, _), line in zip(plans(SOUND), outcome.out.splitlines(), strict=True):
        if WAYS[way] in ("STRIDING", "IN_PLACE", "EQUAL_STORES"):
            np.testing.assert_array_equal(np.array(line.split(), float), np.arange(3 * count) % 251 * 2)


def test_each_fault_is_found_at_its_line(module_workspace):
    findings = both_ways(module_workspace, WAYS[len(SOUND) :]).report["findings"]
    source = KERNEL.read_text().splitlines()
    blamed = {(finding["kind"], source[site["line"] - 1]) for finding in findings for site in finding["sites"]}
    for kind, text in (
        ("race", "== NEIGHBOUR"),
        ("race", "== OTHER_WARP"),
        ("race", "&& i == odd"),
        ("race", "= shared["),
        ("uninitialized", "= shared["),
        ("core-race", "== BLOCKS_OVERLAP"),
        ("out-of-bounds", "== OVERRUNS"),
    ):
        assert any(kind == found and text in line for found, line in blamed), (kind, text)
