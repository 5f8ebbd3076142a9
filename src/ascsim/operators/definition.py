"""What an operator takes and gives."""

import dataclasses
import difflib
import re
from collections.abc import Iterable, Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any

from ascsim.elements import type_name
from ascsim.errors import InvalidInput
from ascsim.tiling import attributes
from ascsim.tiling.formats import format_name

PARAMETER_KINDS = ("required", "optional", "dynamic")


def snake_case(op_type: str) -> str:
    """The vendor's name for an operator's files and kernel."""
    return re.sub(r"(?<=[a-z0-9])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])", "_", op_type).lower()


def suggestion(name: str, known: Iterable[str]) -> str:
    by_lower_case = {entry.lower(): entry for entry in known}
    close = difflib.get_close_matches(name.lower(), by_lower_case, n=1)
    return f"; did you mean `{by_lower_case[close[0]]}`?" if close else f"; it has {', '.join(by_lower_case.values())}"


def _several(given: Any) -> Sequence[Any]:
    return given if isinstance(given, list | tuple) else [given]


@dataclass(frozen=True)
class Parameter:
    """An input or an output. Entry k of `dtypes` and `formats` belongs to combination k; a lone entry, to all."""

    name: str
    dtypes: Sequence[str]
    _: KW_ONLY
    formats: Sequence[str] = ("ND",)
    kind: str = "required"
    is_constant: bool = False  # an input whose values the host reads
    shape_like: str = ""  # the input whose shape an output has
    initial_values: Sequence[float] = ()  # what an output holds before the launch, for each combination
    is_shape_computed: bool = False  # the kernel says how much of this output it has filled

    def __post_init__(self) -> None:
        if self.kind not in PARAMETER_KINDS:
            raise InvalidInput(f"the kind of `{self.name}` is {self.kind!r}; use {', '.join(PARAMETER_KINDS)}")
        vars(self).update(
            dtypes=tuple(map(type_name, _several(self.dtypes))),
            formats=tuple(map(format_name, _several(self.formats))),
            initial_values=tuple(_several(self.initial_values)),
        )


@dataclass(frozen=True)
class Attribute:
    """Without a default it is required."""

    name: str
    kind: str
    default: Any = None

    def __post_init__(self) -> None:
        if self.kind not in attributes.KINDS:
            raise InvalidInput(f"the kind of `{self.name}` is {self.kind!r}; use {', '.join(attributes.KINDS)}")
        if self.default is not None:
            vars(self)["default"] = attributes.converted(self.name, self.kind, self.default)


@dataclass(frozen=True)
class Definition:
    type: str
    inputs: Sequence[Parameter]
    outputs: Sequence[Parameter]
    attributes: Sequence[Attribute] = ()

    def __post_init__(self) -> None:
        if not self.outputs and not self.inputs:
            raise InvalidInput(f"{self.type} has no input and no output")
        # An output may share an input's name: it is then written in place.
        for group in (self.inputs, self.outputs):
            names = [parameter.name for parameter in group] + [attribute.name for attribute in self.attributes]
            if repeated := [name for name in names if names.count(name) > 1]:
                raise InvalidInput(f"{self.type} declares `{repeated[0]}` twice")
        for output in self.outputs:
            if output.shape_like not in ("", *(parameter.name for parameter in self.inputs)):
                raise InvalidInput(f"`{output.name}` follows `{output.shape_like}`, which is no input of {self.type}")
        count = max(len(column) for entry in (*self.inputs, *self.outputs) for column in (entry.dtypes, entry.formats))
        vars(self).update(
            inputs=tuple(self._widened(entry, count) for entry in self.inputs),
            outputs=tuple(self._widened(entry, count) for entry in self.outputs),
            attributes=tuple(self.attributes),
        )

    def _widened(self, parameter: Parameter, count: int) -> Parameter:
        columns: dict[str, Any] = {}
        for name in ("dtypes", "formats", "initial_values"):
            column = getattr(parameter, name)
            if len(column) not in (1, count) and (column or name != "initial_values"):
                raise InvalidInput(
                    f"{self.type} has {count} combinations, and `{parameter.name}` lists {len(column)} {name}"
                )
            columns[name] = column * count if len(column) == 1 else column
        return dataclasses.replace(parameter, **columns)

    @property
    def combinations(self) -> list[dict[str, str]]:
        """Each distinct choice of types, by the names of the inputs and outputs."""
        parameters = (*self.inputs, *self.outputs)
        rows = dict.fromkeys(zip(*(parameter.dtypes for parameter in parameters), strict=True))
        return [{parameter.name: dtype for parameter, dtype in zip(parameters, row, strict=True)} for row in rows]

    def __str__(self) -> str:
        lines = [self.type]
        for role, parameters in (("input", self.inputs), ("output", self.outputs)):
            for entry in parameters:
                notes = [entry.kind] * (entry.kind != "required") + ["constant"] * entry.is_constant
                types = (
                    dtype + f"/{form}" * (form != "ND") for dtype, form in zip(entry.dtypes, entry.formats, strict=True)
                )
                lines.append(f"  {role} {entry.name}{''.join(f', {note}' for note in notes)}: {' '.join(types)}")
        for attribute in self.attributes:
            default = "required" if attribute.default is None else f"default {attribute.default!r}"
            lines.append(f"  attribute {attribute.name}: {attribute.kind}, {default}")
        return "\n".join(lines)
