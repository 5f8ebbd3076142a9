"""Random programs of kernels, copies, events and waits, against a model that keeps every task and every byte."""

import random
from typing import NamedTuple

import pytest

import ascsim

SIZE, STREAMS, STEPS = 2048, 3, 120
READ, WRITE, ADD, MAX = range(4)


class Task(NamedTuple):
    number: int
    uses: list[tuple[int, set[int]]]


def rows_at(address, width, rows, pitch):
    return {address + row * pitch + byte for row in range(rows) for byte in range(width)}


class Model:
    """What the host, each stream and each event comes after is a set of tasks."""

    def __init__(self):
        self.tasks, self.after = [], {"host": set()}

    def join(self, who, *others):
        self.after[who] = set().union(*(self.after.get(each, ()) for each in (who, *others)))

    def races(self, who, *uses):
        self.join(who, "host")
        found = any(
            mine & theirs and (kind != other or kind == WRITE)
            for task in self.tasks
            if task.number not in self.after[who]
            for other, theirs in task.uses
            for kind, mine in uses
        )
        if who != "host":
            self.after[who].add(len(self.tasks))
            self.tasks.append(Task(len(self.tasks), uses))
        return found


def random_step(rng, call, model, device, pinned, streams, events):
    """Does one thing, and returns whether the model takes it for a race."""
    stream, event = rng.choice(streams), rng.choice(events)
    width, rows = rng.randint(1, 2), rng.randint(1, 6)
    pitch = width + rng.randint(0, 4)
    what = rng.choice(["kernel"] * 4 + ["copy", "record", "follow", "host"] * 2 + ["blocking", "stream", "event"])
    if what == "kernel":
        start, kind = device + 32 * rng.randrange(SIZE // 32 - 36), rng.choice([READ, READ, WRITE, ADD, ADD, MAX])
        scalar = kind <= WRITE and rng.random() < 0.3
        call("launch", stream, start, kind, width, rows, pitch, scalar)
        return model.races(stream, (kind, rows_at(start, 4 if scalar else 32 * width, rows, 32 * pitch)))
    dst, src = (memory + rng.randrange(SIZE - 300) for memory in rng.sample([device, pinned], 2))
    if what == "copy":
        shape = 7 * width, rows, 7 * pitch
        assert call("copy_later", stream, dst, src, *shape) == 0
        return model.races(stream, (WRITE, rows_at(dst, *shape)), (READ, rows_at(src, *shape)))
    if what == "blocking":
        assert call("copy", dst, src, 40) == 0
        return model.races("host", (WRITE, rows_at(dst, 40, 1, 0)), (READ, rows_at(src, 40, 1, 0)))
    if what == "host":
        used = [byte for task in model.tasks[-6:] for _, bytes_ in task.uses for byte in bytes_ if byte >= pinned]
        byte, writes = rng.choice(used or [pinned]) + rng.randint(0, 3), rng.randint(0, 1)
        call("touch", byte, writes)
        return model.races("host", (writes, {byte}))
    if what == "record":
        assert call("record", event, stream) == 0
        model.after[event] = set(model.after.get(stream, ()))
    elif what == "follow":
        assert call("follow", stream, event) == 0
        model.join(stream, event)
    else:
        awaited = stream if what == "stream" else event
        assert call(f"wait_for_{what}", awaited) == 0
        model.join("host", awaited)
    return False


@pytest.mark.parametrize("seed", range(8))
def test_races_are_exactly_those_of_the_model(seed, call):
    rng, model, verdicts = random.Random(seed), Model(), []
    device, pinned = call("make", ord("d"), SIZE), call("make", ord("p"), SIZE)
    streams, events = ([call("make", ord(what), 0) for _ in range(STREAMS)] for what in "se")
    for step in range(STEPS):
        with ascsim.simulate() as report:
            verdicts.append(random_step(rng, call, model, device, pinned, streams, events))
        assert {finding.kind for finding in report.findings} == ({"race"} if verdicts[-1] else set()), step
    assert call("wait_for_all") == 0
    assert 5 < sum(verdicts) < STEPS / 2
