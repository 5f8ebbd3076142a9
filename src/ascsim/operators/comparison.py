"""Compares an operator's outputs with a reference function's, and says where they differ."""

import copy
import inspect
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ascsim.errors import InvalidInput
from ascsim.operators.calls import Call
from ascsim.operators.definition import Definition
from ascsim.tiling.tensors import as_array

MAX_SHOWN = 8
# Relative and absolute, by the output's type. Integers must be equal.
TOLERANCES = {"float16": 2e-3, "bfloat16": 1.6e-2, "float32": 1e-4, "float64": 1e-9, "complex64": 1e-4}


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

    def __bool__(self) -> bool:
        return not self.mismatches and not self.problem

    def __str__(self) -> str:
        if self.problem:
            return f"`{self.output}` {self.problem}"
        within = f" (rtol {self.rtol:g}, atol {self.atol:g})" if self.rtol or self.atol else ""
        if self:
            return f"`{self.output}` matches the reference in all {self.size} values{within}"
        box = ", ".join(f"{low}:{high + 1}" for low, high in zip(self.low, self.high, strict=True))
        head = (
            f"`{self.output}` differs from the reference in {self.mismatches} of {self.size} values{within}, "
            f"all within [{box}]; the largest error is {self.largest_error:g}"
        )
        return head + "".join(f"\n  {list(at)} is {value}, not {expected}" for at, value, expected in self.first)


def compare_arrays(
    name: str, values: Any, reference: Any, rtol: float | None = None, atol: float | None = None
) -> Comparison:
    """NaN equals NaN. The reference is first rounded to the output's type, so it may well be float64."""
    actual, expected = as_array(values), as_array(reference)
    if expected.dtype.kind in "USO":
        return Comparison(name, actual.size, problem=f"is compared with {type(reference).__name__}, which is no array")
    if actual.shape != expected.shape and not actual.size == expected.size == 1:
        problem = f"has the shape {list(actual.shape)}, and the reference's has {list(expected.shape)}"
        return Comparison(name, actual.size, problem=problem)
    default = TOLERANCES.get(actual.dtype.name, 0)
    result = Comparison(name, actual.size, 0, default if rtol is None else rtol, default if atol is None else atol)
    actual, expected = np.atleast_1d(actual), np.atleast_1d(expected.reshape(actual.shape))
    wide = np.complex128 if "c" in (actual.dtype.kind, expected.dtype.kind) else np.float64
    with np.errstate(all="ignore"):
        if default and (expected.dtype.kind != "c" or actual.dtype.kind == "c"):
            expected = expected.astype(actual.dtype)
        if default or result.rtol or result.atol:
            wrong = ~np.isclose(actual.astype(wide), expected.astype(wide), result.rtol, result.atol, equal_nan=True)
        else:
            wrong = actual != expected
        if wrong.any():
            places = np.nonzero(wrong)
            result.mismatches = len(places[0])
            result.largest_error = float(np.abs(actual[wrong].astype(wide) - expected[wrong].astype(wide)).max())
            result.low, result.high = (tuple(int(edge(axis)) for axis in places) for edge in (np.min, np.max))
            indices = zip(*(axis[:MAX_SHOWN].tolist() for axis in places), strict=True)
            result.first = [(at, actual[at].item(), expected[at].item()) for at in indices]
    return result


def expected_from(
    reference: Callable[..., Any], definition: Definition, arguments: Sequence[Any], keywords: Mapping[str, Any]
) -> Any:
    """`reference` gets copies of the inputs as arrays, in order, and by name the attributes that it takes."""
    call = Call(definition, arguments, keywords)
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
    return reference(*inputs, **{a.name: a.value for a in call.attributes if takes_all or a.name in names})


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
    """Both are as a call returns them. An output for which `expected` has None is left out."""
    actual, wanted = dict(named_outputs(definition, results)), dict(named_outputs(definition, expected))
    if not wanted:
        raise InvalidInput("the reference returns None, so there is nothing to compare")
    lists = {name.partition("[")[0] for name in wanted}
    surplus = [name for name in actual if name not in wanted and name.partition("[")[0] in lists]
    return [
        compare_arrays(name, actual[name], values, rtol, atol)
        if name in actual
        else Comparison(name, 0, problem="is absent, and the reference gives it")
        for name, values in wanted.items()
    ] + [Comparison(name, 0, problem="is more than the reference gives") for name in surplus]
