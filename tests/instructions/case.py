"""A case is one launch: tensors with random contents, some calls, and what a NumPy reference expects of every byte.

A recipe is a function that makes up a case. It runs for each combination of its parameters, a few times with different
seeds, and then once more with holes of uninitialised bytes in its tensors.
"""

import functools
import importlib
import itertools
import zlib
from collections import Counter, defaultdict
from typing import NamedTuple

import numpy as np
from instructions.arguments import Out, render
from instructions.formats import BITS, NUMPY, sample
from instructions.tensors import UNINITIALIZED, Buffer, Tensor, pack

ALIGNMENT = {"GM": 32, "UB": 32, "L1": 32, "L0A": 512, "L0B": 512, "L0C": 1024, "BT": 64, "FB": 128}
_RECIPES = defaultdict(list)


class Call(NamedTuple):
    function: str  # with its template arguments
    arguments: tuple
    statement: str
    words: list


class Case:
    def __init__(self, recipe, name, has_holes):
        self.recipe, self.name, self.has_holes = recipe, name, has_holes
        self.rng = np.random.default_rng(zlib.crc32(name.encode()))
        self.buffers, self.calls = [], []
        self.sizes = Counter()

    def between(self, low, high):
        return int(self.rng.integers(low, high + 1))

    def chance(self, odds=0.5):
        return bool(self.rng.random() < odds)

    def pick(self, *choices):
        return choices[self.between(0, len(choices) - 1)]

    def scalar(self, dtype, data=sample):
        return data(self.rng, dtype, 1)[0]

    def tensor(self, dtype, count, data=sample, memory="UB", holes=True):
        """A buffer with no more room than `count` elements need. `data` is their values, or a source of values."""
        alignment = ALIGNMENT[memory]
        size = max(-(-int(count) * BITS[dtype] // (8 * alignment)), 1) * alignment
        room = size * 8 // BITS[dtype]
        values = data(self.rng, dtype, room) if callable(data) else np.resize(np.asarray(data, NUMPY[dtype]), room)
        states = np.zeros(size, np.uint8)
        for _ in range(self.between(0, 3) if self.has_holes and holes else 0):
            start = self.between(0, size - 1)
            states[start : start + self.pick(1, 4, 20, 70)] = UNINITIALIZED
        buffer = Buffer(memory, self.sizes[memory], pack(values, dtype), states)
        self.sizes[memory] += size
        self.buffers.append(buffer)
        return Tensor(buffer, dtype)

    def variable(self, dtype, value):
        """A variable to which a call must give this value."""
        values = np.atleast_1d(value)
        tensor = self.tensor(dtype, len(values), holes=False)
        tensor.put(np.arange(len(values)), values)
        return Out(tensor, len(values) if np.ndim(value) else 0)

    def call(self, function, *arguments, result=None, warns=False):
        """With `warns`, the call must draw a bad-parameter warning."""
        words = []
        target = f"{render(result, words)} = " if result else ""
        statement = f"{target}{function}({', '.join(render(argument, words) for argument in arguments)});"
        self.calls.append(Call(function, arguments, statement + " /* warns */" * warns, words))

    def clear(self, tensor):
        """For a tensor that a call has spoilt, which would draw a finding when it is read back."""
        words = tensor.view("u32")
        self.call("Duplicate", words, np.uint32(0), len(words))
        words.fill(np.arange(len(words)), 0)

    def saturation(self):
        """Turns saturation mode on in one case out of three, and says whether it did."""
        if is_on := self.chance(1 / 3):
            self.call("SetSaturationFlag<SaturationMode::FLOAT>", True)
        return is_on


def recipe(*parameters, seeds=2, holes=True):
    """Each parameter is a list of its values. A tuple among them gives several arguments."""

    def register(make):
        _RECIPES[make.__module__].append((make, parameters, [False] * seeds + [True] * holes))
        return make

    return register


@functools.cache
@np.errstate(all="ignore")
def cases_of(family):
    module = importlib.import_module(f"instructions.families.{family}")
    cases = []
    for make, parameters, rounds in _RECIPES[module.__name__]:
        for combination in itertools.product(*parameters):
            arguments = [part for value in combination for part in (value if isinstance(value, tuple) else [value])]
            for seed, has_holes in enumerate(rounds):
                name = f"{make.__name__}({', '.join(map(str, arguments))}) #{seed}"
                cases.append(Case(make.__name__, name, has_holes))
                make(cases[-1], *arguments)
    return cases
