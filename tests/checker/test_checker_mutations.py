"""Single faults in correct kernels. Each must be caught, or be harmless by a model that is not the checker's."""

import functools
import itertools
import random
from collections import Counter, defaultdict
from typing import NamedTuple

import numpy as np
import pytest

import ascsim
from ascsim import asc

pytestmark = pytest.mark.filterwarnings("ignore::ascsim.asc.PortabilityWarning")
CORES, BLOCK, TILE, UB_BLOCKS = 2, 8, 2, 512
LENGTHS = (1, 2, 3, 9, 17, 40)
PIPES = ("MTE2", "V", "MTE3")
MUTANTS = 6  # for each kernel, length and kind of fault


class Move(NamedTuple):
    """A copy, or on V a doubling. A place is a memory and a block, and in GM each core adds its own offset."""

    pipe: str
    dst: tuple[str, int]
    src: tuple[str, int]
    blocks: int
    shared: str = ""  # the array in which the cores have lost their offsets


class Flag(NamedTuple):
    is_set: bool
    source: str
    target: str
    id: int
    pair: object  # the same for a set and its wait


def order(source, target, pair, id=0):
    return [Flag(is_set, source, target, id, (source, target, pair)) for is_set in (True, False)]


def buffered(slots, length):
    """y = 2x, in so many buffers for the input and for the output."""
    steps = []
    for i in range(length):
        slot = i % slots
        loaded, doubled = ("ub", slot * TILE), ("ub", (slots + slot) * TILE)
        steps += order("V", "MTE2", i - slots, slot)[1:] * (i >= slots)
        steps += [Move("MTE2", loaded, ("x", i * TILE), TILE), *order("MTE2", "V", i)]
        steps += order("MTE3", "V", i - slots, slot)[1:] * (i >= slots)
        steps += [Move("V", doubled, loaded, TILE), *order("V", "MTE2", i, slot)[: i + slots < length]]
        steps += [*order("V", "MTE3", i), Move("MTE3", ("y", i * TILE), doubled, TILE)]
        steps += order("MTE3", "V", i, slot)[: i + slots < length]
    return steps


def rows(length):
    """Rows are loaded one by one, and doubled in two halves, each with a flag of its own."""
    count = length * TILE
    loads = [Move("MTE2", ("ub", row), ("x", row), 1) for row in range(count)]
    (set_first, wait_first), (set_second, wait_second) = order("MTE2", "V", 0), order("MTE2", "V", 1, 1)
    first, second = (Move("V", ("ub", count + start), ("ub", start), length) for start in (0, length))
    steps = [*loads[:length], set_first, *loads[length:], set_second, wait_first, first, wait_second, second]
    return [*steps, *order("V", "MTE3", 0), Move("MTE3", ("y", 0), ("ub", count), count)]


def through_scratch(length):
    """Each tile goes out to a workspace and comes back."""
    steps = []
    for i in range(length):
        first, second, third = (("ub", part * TILE) for part in range(3))
        steps += [Move("MTE2", first, ("x", i * TILE), TILE), *order("MTE2", "MTE3", i)]
        steps += [Move("MTE3", ("w", 0), first, TILE), *order("MTE3", "MTE2", i)]
        steps += [Move("MTE2", second, ("w", 0), TILE), *order("MTE2", "V", i)]
        steps += [Move("V", third, second, TILE), *order("V", "MTE3", i), Move("MTE3", ("y", i * TILE), third, TILE)]
    return steps


KERNELS = {
    "one buffer": functools.partial(buffered, 1),
    "two buffers": functools.partial(buffered, 2),
    "rows": rows,
    "scratch": through_scratch,
}


def pick(rng, steps, kind):
    return rng.choice([index for index, step in enumerate(steps) if isinstance(step, kind)])


def dropped_wait(rng, steps):
    pair, keeps_set = steps[pick(rng, steps, Flag)].pair, rng.random() < 0.2
    return [step for step in steps if getattr(step, "pair", None) != pair or (keeps_set and step.is_set)]


def early_set(rng, steps):
    old = rng.choice([index for index, step in enumerate(steps) if getattr(step, "is_set", False)])
    new = rng.randrange(old)
    return [*steps[:new], steps[old], *steps[new:old], *steps[old + 1 :]]


def wrong_event(rng, steps):
    chosen = steps[pick(rng, steps, Flag)]
    source, target = rng.choice([ends for ends in itertools.permutations(PIPES, 2) if ends != chosen[1:3]])
    is_wrong = (lambda step: step == chosen) if rng.random() < 0.2 else (lambda step: step[-1] == chosen.pair)
    return [step._replace(source=source, target=target, id=2) if is_wrong(step) else step for step in steps]


def count_off(rng, steps):
    index = pick(rng, steps, Move)
    wrong = steps[index]._replace(blocks=steps[index].blocks + rng.choice((-1, 1)))
    return [*steps[:index], wrong, *steps[index + 1 :]]


def shared_offset(rng, steps):
    array = rng.choice(sorted({step.dst[0] for step in steps if isinstance(step, Move)} - {"ub"}))
    return [step._replace(shared=array) if isinstance(step, Move) else step for step in steps]


FAULTS = (dropped_wait, early_set, wrong_event, count_off, shared_offset)


def start_of(move, place, core, share):
    memory, block = place
    return block + core * share * (memory not in ("ub", move.shared))


@asc.jit(auto_sync=False)
def play(x, y, w, steps: asc.ConstExpr[object], share: asc.ConstExpr[int]):
    tensors = {"x": asc.GlobalTensor(x), "y": asc.GlobalTensor(y), "w": asc.GlobalTensor(w)}
    tensors["ub"] = asc.LocalTensor(asc.float32, asc.TPosition.VECCALC, 0, UB_BLOCKS * BLOCK)
    core = int(asc.get_block_idx())
    for step in steps:
        if isinstance(step, Flag):
            (asc.set_flag if step.is_set else asc.wait_flag)(asc.HardEvent[f"{step.source}_{step.target}"], step.id)
        elif step.blocks:
            dst, src = (tensors[place[0]][start_of(step, place, core, share) * BLOCK :] for place in step[1:3])
            count = step.blocks * BLOCK
            asc.muls(dst, src, 2, count) if step.pipe == "V" else asc.data_copy(dst, src, count)


def hazards(steps, share):
    """What could go otherwise on the chip: "flags", "pipes", "one pipe", "cores" or "stores"."""
    found, uses = set(), defaultdict(list)  # by block
    for core in range(CORES):
        issued, known, raised = defaultdict(set), defaultdict(set), {}
        for number, step in enumerate(steps):
            if isinstance(step, Flag):
                if step.is_set == (step[1:4] in raised):
                    return {"flags"}
                if step.is_set:
                    raised[step[1:4]] = issued[step.source] | known[step.source]
                else:
                    known[step.target] |= raised.pop(step[1:4])
                continue
            issued[step.pipe].add(number)
            for place, writes in ((step.src, False), (step.dst, True)):
                start = start_of(step, place, core, share)
                for block in range(start, start + step.blocks):
                    earlier = uses[place[0], core * (place[0] == "ub"), block]
                    for other_core, other, wrote in earlier:
                        if other_core != core and (writes or wrote):
                            found.add("stores" if writes and wrote else "cores")
                        elif (writes or wrote) and other != number and other not in known[step.pipe]:
                            found.add("one pipe" if steps[other].pipe == step.pipe else "pipes")
                    earlier.append((core, number, writes))
        if raised:
            return {"flags"}
    return found


def outcome(steps, length, is_constant):
    share = length * TILE
    size = (CORES * share + 1) * BLOCK
    x = np.ones(size, np.float32) if is_constant else np.arange(1, size + 1, dtype=np.float32)
    y = np.zeros(size, np.float32)
    with ascsim.simulate() as report:
        play[CORES](x, y, ascsim.workspace(np.zeros(size, np.float32)), tuple(steps), share)
    return report, np.array_equal(y[:-BLOCK], 2 * x[:-BLOCK]) and not y[-BLOCK:].any()


def verdict(steps, length, is_constant):
    found = hazards(steps, length * TILE)
    report, is_right = outcome(steps, length, is_constant)
    errors, kinds = ({finding.kind for finding in findings} for findings in (report.errors, report.findings))
    if "flags" in found:
        assert errors & {"deadlock", "unpaired-event"}
    if "pipes" in found:
        assert "race" in errors
    if "cores" in found or ("stores" in found and not is_constant):
        assert "core-race" in (kinds if is_constant else errors)
    if is_right and not found:
        assert not report.errors
        return "harmless"
    if report.findings:
        return "finding"
    # With nothing left to the order, the chip gives these same values.
    assert found <= {"stores", "one pipe"}
    return "equal stores" if is_right else "wrong values"


@pytest.mark.parametrize("name", KERNELS)
def test_each_single_fault_is_caught_or_harmless(name):
    verdicts = Counter()
    for length in LENGTHS:
        steps = KERNELS[name](length)
        assert verdict(steps, length, False) == "harmless" and not outcome(steps, length, True)[0].findings
        for fault, seed in itertools.product(FAULTS, range(MUTANTS)):
            rng = random.Random(f"{name} {length} {fault.__name__} {seed}")
            try:
                verdicts[fault, verdict(fault(rng, steps), length, seed % 2)] += 1
            except AssertionError as error:
                raise AssertionError(f"{fault.__name__}, seed {seed}, length {length}") from error
    print({(fault.__name__, text): count for (fault, text), count in verdicts.items()})
    assert all(verdicts[fault, "finding"] for fault in FAULTS)
