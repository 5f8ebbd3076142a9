"""Saves the tensors that chosen lines read and write, as .npy files."""

import functools
import itertools
import os
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ascsim.elements import Element, numpy_dtype
from ascsim.engine import limits
from ascsim.findings import paths
from ascsim.findings.wording import lines_of
from ascsim.report import Location
from ascsim.tracing.launches import Launched, is_lowered
from ascsim.tracing.values import size_of
from ascsim.tracing.walk import GM

Ranges = Sequence[Sequence[int]]  # first and last


class Choice(NamedTuple):
    lines: Sequence[tuple[str, int]]  # each file as the end of a path
    folder: str
    cores: Ranges
    iterations: Ranges


def _is_among(number: int, ranges: Ranges) -> bool:
    return not ranges or any(first <= number <= last for first, last in ranges)


class _Bytes:
    """Some bytes of one memory. They are kept by pages, so that a loop over the same ones takes no more room."""

    PAGE = 1 << 14
    HELD, DEFINED = 0x100, 0x200  # beside each byte's value

    def __init__(self) -> None:
        self._pages: dict[int, NDArray[np.uint16]] = {}

    def _pieces(self, addresses: NDArray[np.int64]) -> Iterator[tuple[NDArray[np.uint16], NDArray[np.int64], slice]]:
        numbers = addresses // self.PAGE
        for start, stop in itertools.pairwise([0, *(np.flatnonzero(np.diff(numbers)) + 1), len(numbers)]):
            if (number := int(numbers[start])) not in self._pages:
                self._pages[number] = np.zeros(self.PAGE, np.uint16)
            yield self._pages[number], addresses[start:stop] % self.PAGE, slice(start, stop)

    def put(self, addresses: NDArray[np.int64], cells: NDArray[np.uint16]) -> None:
        for page, places, part in self._pieces(addresses):
            page[places] = cells[part]

    def holds(self, addresses: NDArray[np.int64]) -> NDArray[np.bool_]:
        return np.concatenate([page[places] for page, places, _ in self._pieces(addresses)]) > 0

    def in_order(self) -> NDArray[np.uint16]:
        return np.concatenate([page[page > 0] for _, page in sorted(self._pages.items())])


@dataclass
class _Tensor:
    name: str
    element: Element
    shape: tuple[int, ...]  # of its first access, if that is rows of equal length
    contents: _Bytes = field(default_factory=_Bytes)

    def array(self) -> tuple[NDArray[Any], int]:
        """Also how many of its elements are uninitialised."""
        cells = self.contents.in_order()
        size = size_of(self.element) if len(cells) % size_of(self.element) == 0 else 1
        data, undefined = cells.astype(np.uint8), int((cells < _Bytes.DEFINED).reshape(-1, size).any(axis=1).sum())
        values: NDArray[Any]
        if self.element.short == "bf16" and size == 2:
            values = (data.view(np.uint16).astype(np.uint32) << 16).view(np.float32)
        else:
            values = data.view(numpy_dtype(self.element.name)) if 8 * size == self.element.bits else data
        return values.reshape(self.shape if np.prod(self.shape) == values.size else -1), undefined


@dataclass
class _Pass:
    """One core's run through a chosen line, which may take many instructions."""

    number: int
    sites: set[int] = field(default_factory=set)
    tensors: dict[tuple[bool, object], _Tensor] = field(default_factory=dict)  # those written have True
    written: dict[int, _Bytes] = field(default_factory=dict)  # by memory


def _addresses(access: Any) -> NDArray[np.int64]:
    runs = [
        (access.address + offset + np.arange(count)[:, None] * stride + np.arange(length)).ravel()
        for offset, length, count, stride in access.spans
    ]
    return np.concatenate(runs)


class Dumper:
    def __init__(self, choice: Choice, sink: Callable[[dict[str, Any]], None]) -> None:
        self.choice, self.sink = choice, sink
        self._files = 0
        self._launch: Launched | None = None
        self._passes: dict[tuple[Location, int], _Pass] = {}
        # The engine holds no reference to these.
        self.callbacks = self._wants, self._take
        self._chosen_at = functools.cache(self._find_lines)

    def _find_lines(self, site: int) -> list[tuple[Location, bool]]:
        """The chosen lines that lead to a site, each with whether the instruction is that line's own call."""
        return [
            (line, not depth and not is_lowered(site))
            for depth, line in enumerate(lines_of(site))
            for file, number in self.choice.lines
            if number == line.line and (paths.started_in / line.file).resolve().match(file)
        ]

    def _wants(self, site: int) -> bool:
        return self._files <= limits.DUMP_FILES and bool(self._chosen_at(site))

    def begin(self, launch: Launched) -> None:
        self._launch = launch

    def _take(self, step: Any) -> None:
        assert self._launch
        if not _is_among(self._launch.running.identity(step.core)[1], self.choice.cores):
            return
        lines = dict(self._chosen_at(step.site))
        for (line, core), earlier in self._passes.items() if len(self.choice.lines) > 1 else ():
            if core == step.core and line not in lines:
                self._save(line, core, earlier)
        for line, is_own_call in lines.items():
            current = self._passes.setdefault((line, step.core), _Pass(0))
            if not step.follows or (is_own_call and step.site in current.sites):
                self._save(line, step.core, current)
            current.sites.add(step.site)
            for access in step.accesses if _is_among(current.number, self.choice.iterations) else ():
                self._add(current, step, access, is_own_call)

    def end(self) -> None:
        for (line, core), current in self._passes.items():
            self._save(line, core, current)
        self._passes.clear()

    def _add(self, current: _Pass, step: Any, access: Any, is_own_call: bool) -> None:
        assert self._launch
        arch, addresses = self._launch.legality.arch, _addresses(access)
        defined = np.frombuffer(access.defined or b"\1", np.uint8).astype(np.uint16)
        cells = np.frombuffer(access.bytes, np.uint8) | defined * np.uint16(_Bytes.DEFINED) | np.uint16(_Bytes.HELD)
        if access.writes and not is_own_call:
            current.written.setdefault(access.memory, _Bytes()).put(addresses, cells)
        elif not is_own_call and access.memory in current.written:
            # What the line has worked out for itself is none of its inputs.
            kept = ~current.written[access.memory].holds(addresses)
            addresses, cells = addresses[kept], cells[kept]
        if not len(addresses):
            return
        element = list(arch.dtypes.values())[access.dtype]
        named = self._launch.argument_at(access.low) if access.memory == GM else None
        if named and named[1].element and arch.instructions[step.op].name in ("Load", "Store"):
            element = named[1].element
        if is_own_call:
            operand = arch.instructions[step.op].operands[access.operand].name
            name = self._launch.call_at(step.site, access.operand)[1] or (named[0] if named else operand)
            key: object = step.site, access.operand
        else:
            start = access.buffer_low if access.buffer_high else access.address
            key = name = (
                named[0] if named else "GM" if access.memory == GM else f"{arch.memory_names[access.memory]}-{start:#x}"
            )
        (_, length, count, stride), *others = access.spans
        shape = (count, length // size_of(element)) if count > 1 and stride > length and not others else ()
        tensor = current.tensors.setdefault((access.writes, key), _Tensor(name, element, shape or (-1,)))
        tensor.element = element if access.writes else tensor.element
        tensor.contents.put(addresses, cells)

    def _save(self, line: Location, core: int, current: _Pass) -> None:
        """Ends the pass, if it has begun."""
        assert self._launch
        kind, number = self._launch.running.identity(core)
        head = f"{Path(line.file).name}.{line.line}.launch{self._launch.number}.{kind.split()[0]}{number}"
        for (writes, _), tensor in current.tensors.items():
            self._files += 1
            if self._files > limits.DUMP_FILES:
                self.sink({"note": limits.DUMPS_LEFT_OUT})
                break
            values, undefined = tensor.array()
            name = re.sub(r"[^\w-]+", "_", tensor.name).strip("_")[:64]
            stem = f"{head}.iteration{current.number}.{'writes' if writes else 'reads'}.{name}"
            try:
                path = self._write(stem, values)
            except OSError as error:
                message = f"cannot write a dump to {self.choice.folder}: {error.strerror}"
                self.sink({"status": "invalid", "message": message, "sites": []})
                break
            place = {"file": line.file, "line": line.line, "core": f"{kind} {number}", "iteration": current.number}
            facts = {"name": tensor.name, "writes": writes, "dtype": tensor.element.name, "uninitialized": undefined}
            self.sink({"dump": {"path": paths.shorten(path), "launch": self._launch.number, **place, **facts}})
        current.number += bool(current.sites)
        current.sites, current.tensors, current.written = set(), {}, {}

    def _write(self, stem: str, values: NDArray[Any]) -> str:
        """Two operands or two workers may have the same name, and neither replaces the other."""
        copy = 1
        while True:
            path = os.path.join(self.choice.folder, f"{stem}{f'-{copy}' * (copy > 1)}.npy")
            try:
                with open(path, "xb") as file:
                    np.save(file, values)
                return path
            except FileExistsError:
                copy += 1
            except OSError:
                Path(path).unlink(missing_ok=True)
                raise
