"""From a call's arguments to one of the definition's combinations, with every output's type and shape."""

import dataclasses
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from ascsim.elements import type_name
from ascsim.errors import InvalidInput
from ascsim.operators.definition import Definition, Parameter, suggestion
from ascsim.platform import Platform
from ascsim.tiling import Tensor, TilingContext, attributes
from ascsim.tiling.builder import MAX_TENSORS
from ascsim.tiling.context import Attribute
from ascsim.tiling.formats import PLAIN_FORMATS
from ascsim.tiling.tensors import as_array, is_torch, numpy_type

Inference = Callable[[TilingContext], Sequence[Any] | None]
_UNKNOWN = Tensor("undefined", ())


@dataclass(eq=False)
class Slot:
    """One tensor of a call. What the caller left open is settled step by step."""

    parameter: Parameter
    tensor: Tensor = _UNKNOWN
    has_shape: bool = False
    has_format: bool = False
    numbers: Any = None  # Python's numbers, which take the type that the combination wants

    def converted(self, dtype: str) -> Any:
        """The numbers as an array, or None if that type would change them."""
        target = numpy_type(dtype)
        with np.errstate(all="ignore"):
            array = self.numbers.astype(target)
        is_exact = self.numbers.dtype.kind != "f" and np.array_equal(array, self.numbers)
        return array if "float" in dtype or is_exact else None

    def has_type(self, column: int) -> bool:
        dtype = self.parameter.dtypes[column]
        if self.numbers is not None:
            return self.converted(dtype) is not None
        return self.tensor.dtype in (dtype, "undefined")

    def fits(self, column: int) -> bool:
        wanted = self.parameter.formats[column]
        is_open = wanted in PLAIN_FORMATS or not self.has_shape
        return self.has_type(column) and (wanted == self.tensor.storage_format if self.has_format else is_open)

    def settle(self, column: int) -> None:
        dtype, form = self.parameter.dtypes[column], self.parameter.formats[column]
        if self.numbers is not None:
            self.tensor, self.numbers = Tensor.of(self.converted(dtype), form), None
        elif not self.has_format:
            self.tensor = dataclasses.replace(self.tensor, dtype=dtype, format=form, storage_format=form)

    def __str__(self) -> str:
        form = f"/{self.tensor.storage_format}" * (self.tensor.storage_format != "ND")
        return f"{self.parameter.name}: {self.tensor.dtype}{form}"


def _given_slot(parameter: Parameter, value: Any) -> Slot | None:
    if isinstance(value, Tensor):
        # A bare type and shape stand for an array.
        is_bare = value.values is None and value.format == value.storage_format == "ND"
        return Slot(parameter, value, has_shape=True, has_format=not is_bare)
    if isinstance(value, np.ndarray | np.generic) or is_torch(value):
        try:
            return Slot(parameter, Tensor.of(value), has_shape=True)
        except InvalidInput as error:
            raise InvalidInput(f"`{parameter.name}`: {error}") from None
    return None


def _input_slot(parameter: Parameter, value: Any) -> Slot:
    if slot := _given_slot(parameter, value):
        return slot
    try:
        numbers = np.atleast_1d(as_array(value))
    except ValueError:
        numbers = np.array(None)
    if numbers.dtype.kind not in "biuf":
        raise InvalidInput(f"`{parameter.name}` takes an array, a tensor or numbers, not {type(value).__name__}")
    numbers = numbers if numbers.size else numbers.astype(np.int64)
    return Slot(parameter, Tensor.of(numbers), has_shape=True, numbers=numbers)


def _output_slot(parameter: Parameter, value: Any) -> Slot:
    if value is ...:
        return Slot(parameter)
    try:
        return _given_slot(parameter, value) or Slot(parameter, Tensor(type_name(value), ()))
    except InvalidInput:
        raise InvalidInput(
            f"the output `{parameter.name}` takes an array to fill, a Tensor or an element type, not {value!r}"
        ) from None


def _instances(op_type: str, parameter: Parameter, value: Any) -> Sequence[Any]:
    if value is None and parameter.kind != "optional":
        raise InvalidInput(f"{op_type} needs its {'list ' * (parameter.kind == 'dynamic')}`{parameter.name}`")
    if parameter.kind != "dynamic":
        return [] if value is None else [value]
    if not isinstance(value, list | tuple) or not 0 < len(value) <= MAX_TENSORS:
        raise InvalidInput(
            f"`{parameter.name}` of {op_type} is dynamic, and takes a list of 1 to {MAX_TENSORS} tensors"
        )
    return value


def is_positional(definition: Definition, name: str) -> bool:
    """Some host code reads attributes that its definition leaves out. They are given as attr3, attr4 and so on."""
    tensors = [entry.name for entry in (*definition.inputs, *definition.outputs)]
    declared = tensors + [entry.name for entry in definition.attributes]
    return bool(re.fullmatch(r"attr\d+", name)) and name not in declared


class UnknownShape(InvalidInput):
    """The caller must give an output's shape."""


class Call:
    """`inputs` and `outputs` hold a list of slots for each declared parameter."""

    def __init__(
        self, definition: Definition, arguments: Sequence[Any], keywords: Mapping[str, Any], may_be_empty: bool = False
    ) -> None:
        """With `may_be_empty` a dynamic parameter may have no tensor, as under aclnn."""
        self.definition, self.column, self._may_be_empty = definition, 0, may_be_empty
        further = [name for name in keywords if is_positional(definition, name)]
        values = self._named(arguments, {name: value for name, value in keywords.items() if name not in further})
        self.inputs = [
            [_input_slot(entry, value) for value in self._instances(entry, values.get(entry.name))]
            for entry in definition.inputs
        ]
        self._by_name = {entry.name: slots for entry, slots in zip(definition.inputs, self.inputs, strict=True)}
        self.outputs = [self._output_slots(entry, values.get(entry.name, ...)) for entry in definition.outputs]
        self.attributes = []
        for entry in definition.attributes:
            value = entry.default if values.get(entry.name) is None else values[entry.name]
            if value is None:
                raise InvalidInput(f"{definition.type} needs its attribute `{entry.name}`, of kind {entry.kind}")
            self.attributes.append(
                Attribute(entry.name, entry.kind, attributes.converted(entry.name, entry.kind, value))
            )
        for name in (f"attr{len(definition.attributes) + index}" for index in range(len(further))):
            if name not in keywords:
                raise InvalidInput(f"`{name}` is left out, and attributes by position can have no gap")
            kind = attributes.kind_of(name, keywords[name])
            self.attributes.append(Attribute(name, kind, attributes.converted(name, kind, keywords[name])))

    def _instances(self, parameter: Parameter, value: Any) -> Sequence[Any]:
        is_empty = self._may_be_empty and parameter.kind == "dynamic" and not value
        return [] if is_empty else _instances(self.definition.type, parameter, value)

    def _named(self, arguments: Sequence[Any], keywords: Mapping[str, Any]) -> dict[str, Any]:
        definition = self.definition
        names = [entry.name for entry in definition.inputs]
        if len(arguments) > len(names):
            raise InvalidInput(
                f"{definition.type} is given {len(arguments)} inputs, and has {len(names)}: {', '.join(names)}; "
                "attributes and outputs go by name"
            )
        known = names + [entry.name for entry in definition.outputs] + [entry.name for entry in definition.attributes]
        for name in keywords:
            if name not in known:
                raise InvalidInput(
                    f"{definition.type} has no input, output or attribute `{name}`{suggestion(name, known)}"
                )
            if name in names[: len(arguments)]:
                raise InvalidInput(f"`{name}` of {definition.type} is given twice")
        return dict(zip(names, arguments, strict=False)) | dict(keywords)

    def _output_slots(self, parameter: Parameter, value: Any) -> list[Slot]:
        if parameter.name in self._by_name:
            return self._by_name[parameter.name]
        if parameter.kind == "dynamic" and value is ...:
            if not parameter.shape_like:
                raise InvalidInput(f"the output `{parameter.name}` is dynamic; give its length, or a list of arrays")
            value = len(self._by_name[parameter.shape_like])
        if parameter.kind == "dynamic" and isinstance(value, int):
            value = [...] * min(value, MAX_TENSORS + 1)
        return [_output_slot(parameter, item) for item in self._instances(parameter, value)]

    @property
    def input_slots(self) -> list[Slot]:
        return [slot for slots in self.inputs for slot in slots]

    @property
    def output_slots(self) -> list[Slot]:
        return [slot for slots in self.outputs for slot in slots]

    def context(self, platform: Platform) -> TilingContext:
        """Host code gets the values only of the inputs that are declared constant."""

        def seen(slot: Slot) -> Tensor:
            if not slot.parameter.is_constant:
                return dataclasses.replace(slot.tensor, values=None)
            if slot.tensor.values is None:
                raise InvalidInput(f"the host reads `{slot.parameter.name}`, so it needs values and not only a shape")
            return slot.tensor

        return TilingContext(
            self.definition.type,
            self.definition.type,
            [seen(slot) for slot in self.input_slots],
            [dataclasses.replace(slot.tensor, values=None) for slot in self.output_slots],
            [len(slots) for slots in self.inputs],
            [len(slots) for slots in self.outputs],
            self.attributes,
            platform,
            input_names=[entry.name for entry in self.definition.inputs],
            has_buffers=False,
        )

    def _refusal(self) -> InvalidInput:
        op_type, slots = self.definition.type, self.input_slots + self.output_slots
        for slot in slots:
            entry, columns = slot.parameter, range(len(slot.parameter.dtypes))
            if not any(map(slot.has_type, columns)):
                known = ", ".join(dict.fromkeys(entry.dtypes))
                return InvalidInput(f"`{entry.name}` of {op_type} cannot be {slot.tensor.dtype}; its types are {known}")
            if not any(map(slot.fits, columns)):
                known = ", ".join(dict.fromkeys(entry.formats[k] for k in columns if slot.has_type(k)))
                return InvalidInput(
                    f"`{entry.name}` of {op_type} cannot have the format {slot.tensor.storage_format}; "
                    f"for {slot.tensor.dtype} its formats are {known}"
                )
        given = ", ".join(dict.fromkeys(str(slot) for slot in slots if slot.tensor.dtype != "undefined"))
        return InvalidInput(f"no combination of {op_type} has {given}. The definition is\n{self.definition}")

    def _choose_column(self, platform: Platform, infer_types: Inference) -> None:
        slots = self.input_slots + self.output_slots
        count = len((*self.definition.outputs, *self.definition.inputs)[0].dtypes)
        columns = [column for column in range(count) if all(slot.fits(column) for slot in slots)]
        if not columns:
            raise self._refusal()
        # Python's numbers prefer a type that keeps them: an integer type if they are whole. Arrays prefer ND.
        plain = [slot for slot in slots if slot.numbers is not None]
        columns.sort(key=lambda k: sum("float16" in slot.parameter.dtypes[k] for slot in plain))
        loose = [slot for slot in plain if slot.numbers.dtype.kind != "f"]
        columns.sort(key=lambda k: sum("float" in slot.parameter.dtypes[k] for slot in loose))
        columns.sort(key=lambda k: sum(slot.parameter.formats[k] != "ND" for slot in slots))
        if plain:
            for slot in self.input_slots:
                slot.settle(columns[0])
            columns = [column for column in columns if all(slot.fits(column) for slot in self.input_slots)]
        choices = {tuple(slot.parameter.dtypes[k] for slot in self.output_slots): k for k in reversed(columns)}
        if len(choices) > 1:
            inferred = infer_types(self.context(platform))
            if inferred is None or tuple(inferred) not in choices:
                raise self._ambiguity(list(choices), inferred)
            columns = [choices[tuple(inferred)]]
        self.column = columns[0]
        for slot in slots:
            slot.settle(self.column)

    def _ambiguity(self, choices: list[tuple[str, ...]], inferred: Sequence[str] | None) -> InvalidInput:
        options = [sorted(set(column)) for column in zip(*choices, strict=True)]
        name, types = next((s.parameter.name, t) for s, t in zip(self.output_slots, options, strict=True) if t[1:])
        cause = f"infers {', '.join(inferred)}, which fits none" if inferred else "does not infer which"
        return InvalidInput(
            f"for these inputs `{name}` may be {' or '.join(types)}, and {self.definition.type} {cause}; "
            f"choose with {name}={types[0]!r}"
        )

    def _followed(self, slot: Slot, index: int) -> Sequence[int]:
        if slot.has_shape:
            return slot.tensor.shape
        if not (leaders := self._by_name.get(slot.parameter.shape_like)):
            raise UnknownShape(
                f"{self.definition.type} does not infer the shape of `{slot.parameter.name}`; "
                "give that output by name, as an array or a Tensor"
            )
        return leaders[min(index, len(leaders) - 1)].tensor.shape

    def settle(self, platform: Platform, infer_types: Inference, infer_shapes: Inference) -> None:
        """As under aclnn, what the caller gives of the outputs is not inferred."""
        self._choose_column(platform, infer_types)
        outputs = self.output_slots
        if not all(slot.has_shape for slot in outputs):
            shapes = infer_shapes(self.context(platform))
            if shapes is None:
                shapes = [self._followed(slot, index) for slots in self.outputs for index, slot in enumerate(slots)]
            if not isinstance(shapes, list | tuple) or len(shapes) != len(outputs):
                raise InvalidInput(f"shape inference must give a list of {len(outputs)} shapes, not {shapes!r}")
            for slot, shape in zip(outputs, shapes, strict=True):
                slot.tensor = slot.tensor if slot.has_shape else Tensor(slot.tensor.dtype, shape, slot.tensor.format)
        for slot in self.input_slots + outputs:
            if any(dim < 0 for dim in slot.tensor.storage_shape):
                raise UnknownShape(
                    f"`{slot.parameter.name}` of {self.definition.type} is {slot.tensor}, of no known size; "
                    "give it by name, as an array that is large enough"
                )
