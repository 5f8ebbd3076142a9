"""Compares an operator's outputs with a reference function's, and says where they differ."""

import contextlib
import copy
import functools
import inspect
import io
import itertools
import warnings
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ascsim.errors import InvalidInput
from ascsim.operators import tolerances
from ascsim.operators.calls import Call
from ascsim.operators.definition import Definition
from ascsim.tiling.tensors import Array, as_array

MAX_SHOWN = 8


@dataclass
class Comparison:
    """Of one output tensor. It is true if the values match, and its text says where they do not."""

    output: str
    size: int
    mismatches: int = 0
    rtol: float = 0
    atol: float = 0
    largest_error: float = 0
    low: tuple[int, ...] = ()  # the corners of the box around the mismatches
    high: tuple[int, ...] = ()
    first: list[tuple[tuple[int, ...], Any, Any]] = field(default_factory=list)  # index, value, expected value
    problem: str = ""  # why the values could not be compared
    doubt: str = ""  # why a match says little

    def __bool__(self) -> bool:
        return not self.mismatches and not self.problem

    def __str__(self) -> str:
        if self.problem:
            return f"`{self.output}` {self.problem}"
        within = f" (rtol {self.rtol:g}, atol {self.atol:.3g})" if self.rtol or self.atol else ""
        if self:
            return f"`{self.output}` matches the reference in all {self.size} values{within}{self.doubt}"
        box = ", ".join(f"{low}:{high + 1}" for low, high in zip(self.low, self.high, strict=True))
        head = (
            f"`{self.output}` differs from the reference in {self.mismatches} of {self.size} values{within}, "
            f"all within [{box}]; the largest error is {self.largest_error:g}"
        )
        return head + "".join(f"\n  {list(at)} is {value}, not {expected}" for at, value, expected in self.first)


def compare_arrays(
    name: str,
    values: Any,
    reference: Any,
    rtol: float | None = None,
    atol: float | None = None,
    source: "Reference | None" = None,
) -> Comparison:
    """NaN equals NaN. The reference is first rounded to the output's type, so it may well be float64."""
    actual, expected = as_array(values), as_array(reference)
    if expected.dtype.kind in "USO":
        return Comparison(name, actual.size, problem=f"is compared with {type(reference).__name__}, which is no array")
    if actual.shape != expected.shape and not actual.size == expected.size == 1:
        problem = f"has the shape {list(actual.shape)}, and the reference's has {list(expected.shape)}"
        return Comparison(name, actual.size, problem=problem)
    default = tolerances.RELATIVE.get(actual.dtype.name, 0)
    result = Comparison(name, actual.size, 0, default if rtol is None else rtol, atol or 0)
    actual, expected = np.atleast_1d(actual), np.atleast_1d(expected.reshape(actual.shape))
    wide = np.complex128 if "c" in (actual.dtype.kind, expected.dtype.kind) else np.float64
    with np.errstate(all="ignore"):
        exact = expected.astype(wide)
        if default and (expected.dtype.kind != "c" or actual.dtype.kind == "c"):
            expected = expected.astype(actual.dtype)
        allowed: Any = result.atol

        def differs(values: Any) -> Array:
            if not (default or result.rtol or result.atol):
                return np.asarray(values != expected)
            given, wanted = np.asarray(values).astype(wide), expected.astype(wide)
            is_near = np.isfinite(wanted) & (np.abs(given - wanted) <= result.rtol * np.abs(wanted) + allowed)
            return np.asarray(~(is_near | (given == wanted) | (np.isnan(given) & np.isnan(wanted))))

        if follows_scale := bool(default) and atol is None:
            scale = tolerances.scale_of(exact)
            allowed = np.maximum(default * scale.local, tolerances.smallest_step(actual.dtype))
            result.atol = max(default * scale.whole, tolerances.smallest_step(actual.dtype))
        wrong = differs(actual)
        if follows_scale and source and source.inexact_inputs and wrong.any():
            probe = functools.partial(source.probe, name, exact)
            allowed = allowed + tolerances.for_rounding(actual.dtype, scale.whole, exact, source.inexact_inputs, probe)
            wrong = differs(actual)
        if exact.size and np.isnan(exact).all():
            result.doubt = "; but all are NaN, so give other inputs"
        elif exact.any() and not differs(0).any():
            result.doubt = "; but so would zeros, so give other inputs or tolerances"
        if wrong.any():
            places = np.nonzero(wrong)
            result.mismatches = len(places[0])
            result.largest_error = float(np.abs(actual[wrong].astype(wide) - expected[wrong].astype(wide)).max())
            result.low, result.high = (tuple(int(edge(axis)) for axis in places) for edge in (np.min, np.max))
            indices = zip(*(axis[:MAX_SHOWN].tolist() for axis in places), strict=True)
            result.first = [(at, actual[at].item(), expected[at].item()) for at in indices]
    return result


def _reference_arguments(reference: Callable[..., Any], call: Call, definition: Definition) -> tuple[list[Any], Any]:
    """Copies of the inputs as arrays, in order, and by name the attributes that it takes."""
    inputs: list[Any] = []
    for parameter, slots in zip(definition.inputs, call.inputs, strict=True):
        arrays = [copy.copy(slot.tensor.values) for slot in slots]
        inputs.append(arrays if parameter.kind == "dynamic" else next(iter(arrays), None))
    try:
        taken = list(inspect.signature(reference).parameters.values())
    except ValueError:  # a built-in, such as numpy.add
        taken = []
    names = {entry.name for entry in taken}
    # A reference need not take the last optional inputs while they are absent.
    positions = [entry for entry in taken if entry.kind <= entry.POSITIONAL_OR_KEYWORD]
    room = len({entry.name for entry in positions} - {entry.name for entry in definition.attributes})
    while len(inputs) > room and inputs[-1] is None:
        inputs.pop()
    takes_all = any(entry.kind == entry.VAR_KEYWORD for entry in taken)
    return inputs, {a.name: a.value for a in call.attributes if takes_all or a.name in names}


class Reference:
    """A reference function's results for one call. With it, `compare` can tell how far rounding may move them.

    Make it before the operator runs, if that writes to its inputs.
    """

    def __init__(
        self, function: Callable[..., Any], definition: Definition, /, *arguments: Any, **keywords: Any
    ) -> None:
        self._function, self._definition = function, definition
        self._inputs, self._attributes = _reference_arguments(
            function, Call(definition, arguments, keywords), definition
        )
        arrays = (array for entry in self._inputs for array in (entry if isinstance(entry, list) else [entry]))
        self.inexact_inputs: list[Array] = list(filter(tolerances.is_inexact, arrays))
        self.results = self._run(copy.copy)

    def _run(self, change: Callable[[Any], Any]) -> Any:
        inputs = [[*map(change, entry)] if isinstance(entry, list) else change(entry) for entry in self._inputs]
        return self._function(*inputs, **self._attributes)

    def probe(self, output: str, exact: Array, number: int, direction: int) -> Array:
        """An output when the inputs are nudged, or `exact` if the function does not take that."""
        counter = itertools.count()

        def change(array: Any) -> Any:
            is_inexact = tolerances.is_inexact(array)
            return tolerances.nudged(array, (number, next(counter)), direction) if is_inexact else copy.copy(array)

        try:
            with warnings.catch_warnings(action="ignore"), contextlib.redirect_stdout(io.StringIO()):
                values = dict(named_outputs(self._definition, self._run(change)))[output]
            return as_array(values).astype(exact.dtype).reshape(exact.shape)
        except Exception:
            return exact


def named_outputs(definition: Definition, results: Any) -> Iterator[tuple[str, Any]]:
    """Each tensor of what a call returns."""
    outputs = definition.outputs
    results = [results] if len(outputs) == 1 else results
    if not isinstance(results, list | tuple) or len(results) != len(outputs):
        raise InvalidInput(f"the reference must return {len(outputs)} values: {', '.join(o.name for o in outputs)}")
    for output, result in zip(outputs, results, strict=True):
        if result is not None and output.kind == "dynamic":
            yield from ((f"{output.name}[{index}]", item) for index, item in enumerate(result))
        elif result is not None:
            yield output.name, result


def compare(
    definition: Definition, results: Any, expected: Any, *, rtol: float | None = None, atol: float | None = None
) -> list[Comparison]:
    """Both are as a call returns them, or `expected` is a Reference. An output for which it has None is left out."""
    source, expected = (expected, expected.results) if isinstance(expected, Reference) else (None, expected)
    actual, wanted = dict(named_outputs(definition, results)), dict(named_outputs(definition, expected))
    if not wanted:
        raise InvalidInput("the reference returns None, so there is nothing to compare")
    lists = {name.partition("[")[0] for name in wanted}
    surplus = [name for name in actual if name not in wanted and name.partition("[")[0] in lists]
    return [
        compare_arrays(name, actual[name], values, rtol, atol, source)
        if name in actual
        else Comparison(name, 0, problem="is absent, and the reference gives it")
        for name, values in wanted.items()
    ] + [Comparison(name, 0, problem="is more than the reference gives") for name in surplus]
