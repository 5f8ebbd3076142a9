"""The cases of a search: an operator's arguments, with sizes and types left open, and how to fill them in."""

import bisect
import itertools
import math
import random
import re
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from ascsim.elements import TYPES, type_name
from ascsim.errors import InvalidInput

USUAL_SHAPE = "{m}x{n}"
_SIZE = re.compile(r"\{([A-Za-z_]\w*)\}")
_SHAPE = re.compile(r"(\d+|\{\w+\})([xX*,](\d+|\{\w+\}))*")
_BLOCK, _REPEAT, _MAX_REPEATS = 32, 256, 255


class Input(NamedTuple):
    name: str
    kind: str
    is_constant: bool


class Case(NamedTuple):
    types: tuple[str, ...]  # of each declared input
    sizes: tuple[int, ...]


class Chip(NamedTuple):
    core_counts: tuple[int, ...]
    ub_size: int


def allowed_sizes(texts: Sequence[str]) -> dict[str, Sequence[int]]:
    """From NAME=LOW..HIGH, NAME=LOW..HIGH/STEP or NAME=A,B,C."""
    allowed: dict[str, Sequence[int]] = {}
    for text in texts:
        name, _, values = text.replace(" ", "").partition("=")
        if match := re.fullmatch(r"(\d{1,12})\.\.(\d{1,12})(?:/([1-9]\d{0,11}))?", values):
            allowed[name] = range(int(match[1]), int(match[2]) + 1, int(match[3] or 1))
        elif re.fullmatch(r"\d{1,12}(,\d{1,12})*", values):
            allowed[name] = sorted(set(map(int, values.split(","))))
        if not allowed.get(name):
            raise InvalidInput(f"--size takes n=1..4096, n=16..4096/16 or n=32,64, and not {text!r}")
    return allowed


def _type_in(words: Sequence[str]) -> str | None:
    for word in words:
        try:
            return type_name(word)
        except InvalidInput:
            continue
    return None


def _named(inputs: Sequence[Input], arguments: Sequence[str]) -> list[tuple[str, str]]:
    """As `ascsim op` names them, with random values for the inputs that are needed and not given."""
    pairs = [(m[1], m[2]) if (m := re.fullmatch(r"(\w+)=(.*)", text, re.DOTALL)) else ("", text) for text in arguments]
    unnamed = [entry for entry in inputs if all(entry.name != name for name, _ in pairs)]
    for index, (name, text) in enumerate(pairs):
        if not name and not unnamed:
            raise InvalidInput(f"{text} is one input too many; the inputs are {', '.join(e.name for e in inputs)}")
        pairs[index] = name or (unnamed[0] if unnamed[0].kind == "dynamic" else unnamed.pop(0)).name, text
    added = []
    for entry in inputs:
        if entry.kind != "optional" and all(entry.name != name for name, _ in pairs):
            if entry.is_constant:
                raise InvalidInput(f"the host reads `{entry.name}`, so give its values, as in -- {entry.name}=[1,2]")
            added += [(entry.name, f"random:{USUAL_SHAPE}")] * (2 if entry.kind == "dynamic" else 1)
    return added + pairs


class Space:
    def __init__(
        self,
        inputs: Sequence[Input],
        types: Sequence[Sequence[str]],
        arguments: Sequence[str],
        allowed: Mapping[str, Sequence[int]],
        max_elements: int,
    ) -> None:
        self._pairs, self._max_elements = _named(inputs, arguments), max_elements
        self.names = list(dict.fromkeys(name for _, text in self._pairs for name in _SIZE.findall(text)))
        for name in allowed.keys() - self.names:
            raise InvalidInput(f"--size names {name}, and the arguments have {', '.join(self.names) or 'no {NAME}'}")
        self.allowed = [allowed.get(name, range(1, max_elements + 1)) for name in self.names]
        self._places = {entry.name: index for index, entry in enumerate(inputs)}
        made_up = [(n, text.split(":")) for n, text in self._pairs if n in self._places and text.startswith("random:")]
        self._shapes = [word for _, words in made_up for word in words if _SHAPE.fullmatch(word)]
        fixed = [(self._places[name], dtype) for name, words in made_up if (dtype := _type_in(words))]
        self._typed = sorted({self._places[name] for name, _ in made_up})
        fitting = (tuple(row) for row in types if all(row[place] == dtype for place, dtype in fixed))
        self.types = list({self._types_of(row): row for row in fitting}.values())
        if not self._typed:
            raise InvalidInput("there is nothing to search: no input is random, as in x=random:{m}x{n}")
        if not self.types:
            raise InvalidInput("the operator declares no combination of these types in a plain format such as ND")
        if not self.fits(self.smallest()):
            raise InvalidInput(f"even the smallest case has a tensor of more than --elements, {max_elements:,}")

    def _types_of(self, row: Sequence[str]) -> tuple[str, ...]:
        return tuple(row[place] for place in self._typed)

    def keep_types(self, wanted: Sequence[str]) -> None:
        """Those of the first random input."""
        known = list(dict.fromkeys(row[self._typed[0]] for row in self.types))
        for dtype in set(map(type_name, wanted)) - set(known):
            raise InvalidInput(f"--dtype names {dtype}, and the first random input can be {', '.join(known)}")
        self.types = [row for row in self.types if not wanted or row[self._typed[0]] in map(type_name, wanted)]

    def _filled(self, text: str, sizes: Sequence[int]) -> str:
        return _SIZE.sub(lambda match: str(sizes[self.names.index(match[1])]), text)

    def arguments(self, case: Case) -> list[str]:
        def typed(name: str, text: str) -> str:
            if name not in self._places or not text.startswith("random:") or _type_in(text.split(":")):
                return text
            return text.replace("random:", f"random:{case.types[self._places[name]]}:", 1)

        return [f"{name}={typed(name, self._filled(text, case.sizes))}" for name, text in self._pairs]

    def type_label(self, types: Sequence[str]) -> str:
        return "/".join(dict.fromkeys(self._types_of(types)))

    def label(self, case: Case) -> str:
        sizes = (f"{name}={size}" for name, size in zip(self.names, case.sizes, strict=True))
        return " ".join([self.type_label(case.types), *sizes])

    def elements(self, sizes: Sequence[int]) -> int:
        """Of the largest random input."""
        shapes = (re.findall(r"\d+", self._filled(shape, sizes)) for shape in self._shapes)
        return max((math.prod(map(int, shape)) for shape in shapes), default=1)

    def fits(self, sizes: Sequence[int]) -> bool:
        return self.elements(sizes) <= self._max_elements

    def smallest(self) -> tuple[int, ...]:
        return tuple(allowed[0] for allowed in self.allowed)

    def _near(self, dimension: int, size: int) -> int:
        """The first size that is allowed, from this one up."""
        allowed = self.allowed[dimension]
        return allowed[min(bisect.bisect_left(allowed, size), len(allowed) - 1)]

    def _landmarks(self, element: int, chip: Chip) -> Iterator[tuple[int, ...]]:
        """One element; a tail alone; whole blocks; then each size past the cores, a repeat count and all of UB."""
        block, cores, dimensions = _BLOCK // element, max(chip.core_counts), range(len(self.names))
        for size in (1, block + 1, 8 * block):
            yield tuple(self._near(i, size) for i in dimensions)
        for size in (cores + 1, _MAX_REPEATS * _REPEAT // element + 1, 2 * chip.ub_size // element + 3):
            for large in reversed(dimensions):
                yield tuple(self._near(i, size if i == large else 3) for i in dimensions)

    def _random_sizes(self, rng: random.Random, element: int, chip: Chip) -> tuple[int, ...]:
        block, sizes = _BLOCK // element, list(self.smallest())
        units = [block, _REPEAT // element, *chip.core_counts, *(cores * block for cores in chip.core_counts)]
        for dimension in rng.sample(range(len(sizes)), len(sizes)):
            for _ in range(20):
                edge = rng.choice(
                    [
                        rng.randint(1, 8),
                        rng.choice(units) * rng.choice((1, 1, 2, 3, 32, 128)),
                        1 << rng.randint(4, self._max_elements.bit_length() + 4),
                        round(self._max_elements ** rng.random()),
                    ]
                )
                size = self._near(dimension, edge + rng.choice((-1, 0, 0, 1)))
                if edge <= 2 * self.allowed[dimension][-1] and self.fits(replaced(sizes, dimension, size)):
                    sizes[dimension] = size
                    break
        return tuple(sizes)

    def cases(self, count: int, seed: int, chip: Chip) -> list[Case]:
        """The types take turns. There are fewer than `count` only if the space is about that small."""
        rng = random.Random(seed)

        def of_types(row: tuple[str, ...]) -> Iterator[Case]:
            element = min(max(TYPES[row[self._typed[0]]].bits // 8, 1), _BLOCK)
            drawn = (self._random_sizes(rng, element, chip) for _ in itertools.count())
            return (Case(row, sizes) for sizes in itertools.chain(self._landmarks(element, chip), drawn))

        turns = itertools.chain.from_iterable(zip(*map(of_types, self.types), strict=False))
        found: dict[Case, None] = {}
        for case in itertools.islice(turns, 1000 + 10 * count):
            if self.fits(case.sizes):
                found[case] = None
            if len(found) == count:
                break
        return list(found)


def replaced(sizes: Sequence[int], dimension: int, size: int) -> tuple[int, ...]:
    return (*sizes[:dimension], size, *sizes[dimension + 1 :])
