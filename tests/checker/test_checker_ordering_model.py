"""Random programs for one vector core, judged against a happens-before graph that shares nothing with the checker."""

import itertools
import random
from collections import Counter, defaultdict
from pathlib import Path
from typing import NamedTuple

import pytest

SOURCE = Path(__file__).with_name("interpreter.asc")
FIRST_LINE = next(i for i, line in enumerate(SOURCE.read_text().splitlines(), 1) if "the first step" in line)
STEPS, BLOCK, UB_BLOCKS, TENSOR_BLOCKS = 16, 8, 48, 24
LOAD, STORE, COMPUTE, GET, PUT, SET, WAIT, BARRIER = range(8)
S, V, MTE2, MTE3, ALL = range(5)
PIPE_OF = {LOAD: MTE2, STORE: MTE3, COMPUTE: V, GET: S, PUT: S}


class Step(NamedTuple):
    action: int
    first: int = 0  # the destination, or a flag's source
    second: int = 0  # the source, or a flag's target
    size: int = 0  # in blocks, or a flag's id

    def _words(self, place):
        return range(place * BLOCK, place * BLOCK + (1 if self.action in (GET, PUT) else self.size * BLOCK))

    @property
    def reads(self):
        return self._words(self.second) if self.action in (LOAD, STORE, COMPUTE, GET) else range(0)

    @property
    def writes(self):
        return self._words(self.first) if self.action in (LOAD, STORE, COMPUTE, PUT) else range(0)


def random_program(rng):
    """The places cluster round the ends of the checker's 512-byte pages."""
    steps, raised, last_pipe = [], [], V
    care = rng.choice((0.4, 0.7, 0.9))
    while len(steps) + len(raised) <= STEPS - 3:
        action = rng.choice((LOAD, LOAD, STORE, STORE, COMPUTE, COMPUTE, COMPUTE, GET, PUT))
        pipe, size = PIPE_OF[action], rng.randint(1, 3)
        if rng.random() < care and pipe != last_pipe and (last_pipe, pipe, 0) not in raised:
            steps += [Step(SET, last_pipe, pipe), Step(WAIT, last_pipe, pipe)]
        elif rng.random() < care / 2:
            steps.append(Step(BARRIER, rng.choice((ALL, pipe or V, pipe or MTE2, MTE3))))
        elif raised and rng.random() < 0.7:
            steps.append(Step(WAIT, *raised.pop(rng.randrange(len(raised)))))
        elif (flag := (*rng.sample((S, V, MTE2, MTE3), 2), 1)) not in raised:
            steps.append(Step(SET, *flag))
            raised.append(flag)
        here, there = (rng.choice((14, 15, 16, 30, 31, 32)) for _ in range(2))
        far = UB_BLOCKS + rng.choice((14, 15, 17))
        there = here if abs(here - there) < size else there
        steps.append(Step(action, *{LOAD: (here, far), STORE: (far, here)}.get(action, (here, there)), size))
        last_pipe = pipe
    return steps + [Step(WAIT, *flag) for flag in raised]


class Graph:
    """Each pipe is a chain of points at which it starts things. Work ends at a point of its own, outside the chain."""

    def __init__(self):
        self.before = [set()]
        self.head = dict.fromkeys((S, V, MTE2, MTE3), 0)
        self.ends = defaultdict(list)

    def point(self, *sources):
        self.before.append({*sources, *(earlier for source in sources for earlier in self.before[source])})
        return len(self.before) - 1

    def advance(self, pipe, *sources):
        self.head[pipe] = self.point(self.head[pipe], self.head[S], *sources)
        return self.head[pipe]

    def drained(self, pipe):
        return self.point(self.advance(pipe), *self.ends[pipe])


def tensors(words):
    return {word // BLOCK // TENSOR_BLOCKS for word in words if word < UB_BLOCKS * BLOCK}


def depends(earlier, later, within=set):
    """What two steps have in common where one of them writes."""
    return within(earlier.writes) & within([*later.reads, *later.writes]) | within(earlier.reads) & within(later.writes)


def severity(earlier, later, auto_sync, changes):
    pipes = PIPE_OF[earlier.action], PIPE_OF[later.action]
    if pipes[0] == S:
        return "warning" if earlier.action == PUT and pipes[1] != S and not auto_sync else None
    if pipes == (V, V):
        return None if auto_sync else "error" if set(earlier.writes) & set(later.reads) else "warning"
    return "error" if pipes[0] != pipes[1] or changes & set(earlier.writes) else None


def races(steps, auto_sync):
    """The severity of each racing pair of steps, as (later, earlier)."""
    graph, flags, ends, found = Graph(), {}, {}, {}
    memory = [-2] * UB_BLOCKS * BLOCK + list(range(UB_BLOCKS * BLOCK))
    for index, step in enumerate(steps):
        if step.action == SET:
            flags[step[1:]] = graph.drained(step.first)
        elif step.action == WAIT:
            graph.advance(step.second, flags.pop(step[1:]))
        elif step.action == BARRIER and step.first == ALL:
            graph.advance(S, *map(graph.drained, (S, V, MTE2, MTE3)))
        elif step.action == BARRIER:
            graph.advance(step.first, graph.drained(step.first))
        else:
            pipe = PIPE_OF[step.action]
            for other in (V, MTE2, MTE3) if auto_sync and pipe == S else ():
                pending = [steps[i] for i, end in ends.items() if end not in graph.before[graph.head[S]]]
                if any(PIPE_OF[work.action] == other and depends(work, step, tensors) for work in pending):
                    graph.advance(S, graph.drained(other))
            start = graph.advance(pipe)
            values = [-1] if step.action == PUT else [memory[i] + 1000 * (step.action == COMPUTE) for i in step.reads]
            changes = {word for word, value in zip(step.writes, values, strict=False) if memory[word] != value}
            memory[step.writes.start : step.writes.stop] = values[: len(step.writes)]
            for i, end in ends.items():
                if depends(steps[i], step) and end not in graph.before[start]:
                    found[index, i] = severity(steps[i], step, auto_sync, changes)
            ends[index] = graph.point(start)
            graph.ends[pipe].append(ends[index])
    return {pair: verdict for pair, verdict in found.items() if verdict}


PROGRAMS = [(random_program(random.Random(seed)), seed % 2 == 0) for seed in range(120)]


@pytest.mark.parametrize("seed", range(len(PROGRAMS)))
def test_checker_agrees_with_the_model(seed, check):
    steps, auto_sync = PROGRAMS[seed]
    report = check(SOURCE, *(number for step in steps for number in step), auto_sync=auto_sync)
    assert report.status == "ok"
    assert {finding.kind for finding in report.findings} <= {"race"}
    reported = {tuple(site.line - FIRST_LINE for site in f.sites): f.severity for f in report.findings}
    assert len(reported) == len(report.findings)
    expected = races(steps, auto_sync)
    assert reported.items() <= expected.items(), steps
    # The checker forgets an access that a later one covers, so past the first race it may name fewer pairs.
    assert min((later for later, _ in reported), default=None) == min((later for later, _ in expected), default=None)


def test_programs_have_every_outcome():
    worst = Counter(min(races(*program).values(), default="silent") for program in PROGRAMS)
    assert worst["error"] >= 30 and worst["silent"] >= 20 and worst["warning"] >= 1, worst


def removals(steps):
    """The positions of each barrier, and of each set with its wait."""
    for index, step in enumerate(steps):
        if step.action == BARRIER:
            yield (index,)
        elif step.action == SET:
            yield index, steps.index(Step(WAIT, *step[1:]), index)


def without(steps, positions):
    return [step for index, step in enumerate(steps) if index not in positions]


def test_in_a_correct_program_every_needed_flag_is_missed_and_no_other(check):
    def kinds(steps, auto_sync):
        report = check(SOURCE, *(number for step in steps for number in step), auto_sync=auto_sync)
        return {finding.kind for finding in report.findings}

    generated = ((random_program(random.Random(seed)), seed % 2 == 0) for seed in itertools.count(1000))
    needed = Counter()
    for steps, auto_sync in itertools.islice((program for program in generated if not races(*program)), 20):
        assert kinds(steps, auto_sync) == set(), steps
        for positions in removals(steps):
            is_needed = bool(races(rest := without(steps, positions), auto_sync))
            assert kinds(rest, auto_sync) == ({"race"} if is_needed else set()), (steps, positions)
            needed[is_needed] += 1
        # Half of a pair is wrong whether or not the pair was needed.
        for set_at, wait_at in [positions for positions in removals(steps) if len(positions) == 2][-1:]:
            assert "deadlock" in kinds(without(steps, [set_at]), auto_sync), (steps, set_at)
            assert "unpaired-event" in kinds(without(steps, [wait_at]), auto_sync), (steps, wait_at)
    assert needed[True] >= 20 and needed[False] >= 20, needed
