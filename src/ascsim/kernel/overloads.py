"""One of the table's C++ overloads as a Python function, written for one shape of call.

Arguments come first and template parameters after them, or the other way round. A template's type is taken from the
arguments where C++ would take it, and is otherwise `dtype`. What C++ returns through a reference is returned.
"""

import enum
import functools
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from types import SimpleNamespace
from typing import Any, NamedTuple

import numpy as np

from ascsim.errors import InvalidInput, Unsupported
from ascsim.findings.python_names import spelled, translated
from ascsim.findings.python_sites import GENERATED
from ascsim.isa import model
from ascsim.isa.dav2201 import ARCH
from ascsim.kernel import core, records, scalars, spelling, tensors
from ascsim.kernel.enums import ENUMS, EVENT_PIPES, Memory
from ascsim.kernel.scalars import NUMBERS, Array, DataType, Scalar
from ascsim.kernel.tensors import GlobalAddress, GlobalTensor, LocalTensor
from ascsim.kernel.translation import HELPERS, Translator, Untranslatable, indented, variable

# What a function returns when the element types or the contents of a list are not its own.
MISMATCH = object()
_CLASSES = records.CLASSES | {"ShapeInfo": tensors.ShapeInfo}
_TENSORS = {"Local": LocalTensor, "LocalTensor": LocalTensor, "Global": GlobalTensor, "GlobalTensor": GlobalTensor}
_ALL_BITS = (1 << 64) - 1


def _require(condition: bool, message: str) -> None:
    if not condition:
        raise InvalidInput(translated(message))


def _unsupported(what: str) -> None:
    raise Unsupported(f"{translated(what)} is not simulated yet")


def _global_operand(pointer: GlobalAddress) -> tensors.Tensor:
    return tensors.operand(pointer.address, 0, 0, Memory.GM, pointer.dtype)


def _raw_operand(address: int, buffer: int, lease: int, memory: int, dtype: int) -> tensors.Tensor:
    return tensors.operand(address, buffer, lease, memory, list(scalars.BY_CPP_NAME.values())[dtype])


def _addressed_dtype() -> DataType:
    """pyasc takes the element type behind raw addresses from the tensors that they came from."""
    dtype: DataType | None = core.current().addressed_dtype
    if not dtype:
        raise InvalidInput("these addresses come from no tensor's get_phy_addr(); name their element type with dtype=")
    return dtype


_HELPERS: dict[str, Any] = {
    "bits": lambda value: value.bits() if isinstance(value, Scalar) else value,
    "control": lambda op, *params: SimpleNamespace(result=core.current().issue(op, *params)),
    "core": core.current,
    "global_operand": _global_operand,
    "pointer_operand": _global_operand,
    "operand": lambda tensor: tensor,
    "Operand": _raw_operand,
    "sizeof": DataType.sizeof,
    "source_of": lambda event: EVENT_PIPES[event][0],
    "target_of": lambda event: EVENT_PIPES[event][1],
    "unsupported": _unsupported,
    "__builtin_clrsbll": lambda word: 63 - (word if word >= 0 else ~word).bit_length(),
    "__builtin_clzll": lambda word: 64 - word.bit_length(),
    "__builtin_ffsll": lambda word: (word & -word & _ALL_BITS).bit_length(),
    "__builtin_popcountll": lambda word: (word & _ALL_BITS).bit_count(),
}


@functools.cache
def _namespace() -> dict[str, Any]:
    return {
        **{f"helper_{name}": _HELPERS[name] for name in HELPERS},
        **{f"type_{name}": dtype for name, dtype in records.SCALAR_TYPES.items()},
        **{f"convert_{name}": records.converter(name) for name in (*records.SCALAR_TYPES, "bool")},
        **{f"enum_{name}_{key}": value for name, kind in ENUMS.items() for key, value in kind.__members__.items()},
        **_CLASSES,
        **{item.__name__: item for item in (LocalTensor, records.packed, records.fixed_array, scalars.at_run_time)},
        "at": lambda dtype: lambda address: tensors.operand(int(address) & 0xFFFFFFFF, 0, 0, Memory.UB, dtype),
        "addressed_dtype": _addressed_dtype,
        "require": _require,
        "MISMATCH": MISMATCH,
    }


class Parameter(NamedTuple):
    name: str  # in C++
    keyword: str
    type: str  # without const and &; "class" for a type
    default: str | None  # C++
    length: str | None  # of an array, which may be ""
    is_const: bool = True
    is_output: bool = False

    @property
    def base(self) -> str:
        return self.type.partition("<")[0]

    @property
    def element(self) -> str:
        """The type in its angle brackets, or the one that it points at."""
        return self.type.removesuffix("*").removesuffix(">").rpartition("<")[2]

    def accepts(self, kind: Any) -> bool:
        if self.length is not None:
            return issubclass(kind, list | tuple | Array | np.ndarray)
        if self.type.endswith("*"):
            return issubclass(kind, GlobalAddress)
        if wanted := {"class": DataType, **_TENSORS, **_CLASSES, **ENUMS}.get(self.base):
            return issubclass(kind, wanted)
        if dtype := records.SCALAR_TYPES.get(self.type):
            is_mode = issubclass(kind, enum.Enum) and kind is not ENUMS["event_t"]
            return not is_mode and issubclass(kind, NUMBERS if dtype.is_float() else (int, Scalar, np.integer))
        return issubclass(kind, NUMBERS) and not issubclass(kind, enum.Enum)

    def __str__(self) -> str:
        kind = {"class": "DataType"}.get(self.type) or getattr(_TENSORS.get(self.base), "__name__", "")
        kind = kind or getattr(ENUMS.get(self.type), "__name__", "") or translated(self.base)
        kind = "GlobalAddress" if self.type.endswith("*") else "number" if len(kind) == 1 else kind
        text = f"{self.keyword}: {kind if self.length is None else f'list[{kind}]'}"
        return text if self.default is None else f"{text} = ..."


def _parameter(argument: model.Argument, defaults: Mapping[str, Any]) -> Parameter:
    plain = argument.type.removeprefix("const ").removesuffix("&")
    length = re.match(r"\[(\w*)\]", argument.suffix)
    keyword = spelled(argument.name)
    default = argument.suffix.partition(" = ")[2] or (str(defaults[keyword]) if keyword in defaults else None)
    is_const = argument.type.startswith("const ")
    is_output = argument.type.endswith("&") and not is_const
    return Parameter(argument.name, keyword, plain, default, length[1] if length else None, is_const, is_output)


class Overload:
    def __init__(self, entry: model.Function, functions: Mapping[str, Callable[..., Any]]) -> None:
        """`functions` are those that the entry's steps may call."""
        self._entry, self._functions, self.name = entry, functions, spelled(entry.name)
        defaults = spelling.DEFAULTS.get(self.name, {})
        self._arguments = [_parameter(argument, defaults) for argument in entry.arguments]
        self._declared = [_parameter(argument, defaults) for argument in model.arguments(entry.template)]
        self.outputs = [argument for argument in self._arguments if argument.is_output]
        self._inputs = [argument for argument in self._arguments if not argument.is_output]
        deduced = {argument.element for argument in self._inputs if argument.base not in ARCH.records}
        # A record's own type parameter defaults to the tensors'.
        self._derived = [t for t in self._declared if t.type == "class" and t.name not in deduced and t.default]
        self.templates = [
            self._dtype(template) if template.type == "class" else template
            for template in self._declared
            if template.name not in deduced and template not in self._derived
        ]
        # The type of a lone number is its own, unless `dtype` says otherwise.
        typed = {argument.element for argument in self._inputs if argument.element != argument.type}
        self._loose = [t for t in self._declared if t.type == "class" and t.name in deduced - typed]
        if not any(template.keyword == "dtype" for template in self.templates):
            self.templates += [template._replace(keyword="dtype", default="") for template in self._loose[:1]]

    def _dtype(self, template: Parameter) -> Parameter:
        text = str(self._entry.steps) + self._entry.returns
        is_needed = re.search(rf"\b{template.name}\b", text) and f"at<{template.name}>" not in text
        return template._replace(keyword="dtype", default=None if is_needed else "")

    def __str__(self) -> str:
        parameters = sorted((*self._inputs, *self.templates), key=lambda parameter: parameter.default is not None)
        return f"{self.name}({', '.join(map(str, parameters))})"

    def bind(self, positional: Sequence[type], named: Mapping[str, type]) -> Callable[..., Any] | None:
        """The function for arguments of these types, if they suit this overload."""
        required = [template for template in self.templates if template.default is None]
        optional = [template for template in self.templates if template.default is not None]
        # C++ accepts isSetMask on only some forms, pyasc on all.
        if not any(template.name == "isSetMask" for template in optional) and "count" in str(self):
            optional.append(Parameter("isSetMask", "is_set_mask", "bool", "true", None))
        orders = [[*self._inputs, *self.templates], [*self._inputs, *required, *optional]]
        orders += [[*required[:n], *self._inputs, *required[n:], *optional] for n in range(len(required), 0, -1)]
        for order in orders:
            if (given := _match(order, positional, named)) is not None:
                return self.function(given[: len(positional)], dict(zip(named, given[len(positional) :], strict=True)))
        return None

    def function(self, positional: Sequence[Parameter], named: Mapping[str, Parameter]) -> Callable[..., Any]:
        head = [*(variable(parameter.name) for parameter in positional), *named]
        lines = [f"{variable(parameter.name)} = {keyword}" for keyword, parameter in named.items()]
        try:
            lines += self._body({parameter.name for parameter in (*positional, *named.values())})
        except Untranslatable as reason:
            raise Unsupported(f"{self.name} is not simulated for Python kernels yet: {reason}") from None
        source = "\n".join([f"def {self.name}_({', '.join(head)}):", *indented(lines)])
        made: dict[str, Callable[..., Any]] = {}
        exec(compile(source, GENERATED, "exec"), _namespace() | {"functions": self._functions}, made)
        return made[f"{self.name}_"]

    def required(self) -> list[Parameter]:
        return [parameter for parameter in (*self._inputs, *self.templates) if parameter.default is None]

    def _body(self, given: set[str]) -> list[str]:
        translator = Translator({p.name: p.type for p in (*self._arguments, *self._declared)})
        lines = [*self._deduce_types(given, translator)]
        for parameter in (*self.templates, *self._inputs):
            if parameter.type == "class":
                continue
            if parameter.name not in given:
                lines.append(f"{variable(parameter.name)} = {translator.expression(parameter.default or '')}")
            lines += _conversion(parameter, translator)
        for step in self._entry.steps:
            lines += translator.statements(step) if isinstance(step, str) else [self._issue(step, translator)]
        outputs = [f"{_typed(output.type, translator)}({variable(output.name)})" for output in self.outputs]
        if outputs:
            return [*lines, f"return {', '.join(outputs)}"]
        # pyasc's indices are int32, where C++ has int64_t.
        is_identity = any("return core()" in str(step) for step in self._entry.steps)
        returns = _typed(self._entry.returns.replace("int64_t", "int" if is_identity else "int64_t"), translator)
        return [re.sub(r"^(\s*return) (.*)", rf"\1 {returns}(\2)", line) for line in lines] or ["pass"]

    def _deduce_types(self, given: set[str], translator: Translator) -> Iterator[str]:
        known = {template.name for template in self._declared if template.name in given}
        for argument in self._inputs:
            value, element = variable(argument.name), argument.element
            if argument.length is not None:
                item = _TENSORS.get(argument.base) or _CLASSES.get(argument.base)
                test = f"isinstance(item, {item.__name__})" if item else "not isinstance(item, LocalTensor)"
                yield f"if not all({test} for item in {value}): return MISMATCH"
                if item and argument.length:
                    yield f"if len({value}) != {argument.length}: return MISMATCH"
                value += "[0]"
            if argument.type == "bfloat16_t":  # other numbers take the overload for float
                yield f"if at_run_time({value}).dtype is not {translator.expression(element)}: return MISMATCH"
            if argument.type == "uint8_t*" or not (argument.base in _TENSORS or argument.type.endswith("*")):
                continue
            if element in known or element in records.SCALAR_TYPES:
                yield f"if {value}.dtype is not {translator.expression(element)}: return MISMATCH"
            else:
                known.add(element)
                yield f"{variable(element)} = {value}.dtype"
        for template in (*self._loose, *self._derived, *self.templates):
            if template.type != "class" or template.name in known:
                continue
            known.add(template.name)
            number = next((argument for argument in self._inputs if argument.type == template.name), None)
            if number:
                yield f"{variable(template.name)} = at_run_time({variable(number.name)}).dtype"
            elif template.default:
                yield f"{variable(template.name)} = {translator.expression(template.default)}"
            elif f"at<{template.name}>" in str(self._entry.steps):
                yield f"{variable(template.name)} = addressed_dtype()"

    def _issue(self, call: model.Call, translator: Translator) -> str:
        entry = call.instruction
        words = [f"({self._word(call, slot.name, translator)}).operand" for slot in entry.operands]
        words += [self._word(call, param.name, translator) for param in entry.handler.params]
        guard = f"if {translator.expression(call.condition)}: " if call.condition else ""
        return f"{guard}result = helper_core().issue({', '.join((str(entry.index), *words))})"

    def _word(self, call: model.Call, name: str, translator: Translator) -> str:
        """Follows the rule of the headers: a binding, an argument or a record's field of that name, or 0."""
        if name in call.bindings:
            code = translator.expression(call.bindings[name])
            return f"int({code})" if "get_phy_addr" in code else code
        for argument in self._arguments:
            if argument.name == name:
                code = variable(name)
                return code if argument.length is None else f"packed({code}, {argument.type!r})"
            for field in ARCH.records[argument.base].fields if argument.base in ARCH.records else ():
                if field.name == name and argument.length is None:
                    code = translator.expression(f"{argument.name}.{name}")
                    return f"packed({code}, {field.type!r})" if field.suffix.startswith("[") else code
        return "0"


def _typed(cpp_type: str, translator: Translator) -> str:
    """What makes a run-time value of this type. It is empty for a tensor or a pointer."""
    if cpp_type in records.SCALAR_TYPES or translator.types.get(cpp_type) == "class":
        return translator.expression(cpp_type)
    return "type_uint1b_t" if cpp_type == "bool" else ""


def _conversion(parameter: Parameter, translator: Translator) -> list[str]:
    value = variable(parameter.name)
    if parameter.type == "uint8_t*":
        return [f"{value} = {value}.cast(type_uint8_t)"]
    if translator.types.get(parameter.type) == "class":
        return [f"{value} = {variable(parameter.type)}({value})"]
    if parameter.type not in (*records.SCALAR_TYPES, "bool"):
        return []
    if parameter.length is None:
        return [f"{value} = convert_{parameter.type}({value})"]
    # An array that the function writes to stays the caller's.
    if not parameter.is_const:
        return []
    return [f"{value} = fixed_array(convert_{parameter.type}, {parameter.length or 2})({value})"]


def _match(order: list[Parameter], positional: Sequence[type], named: Mapping[str, type]) -> list[Parameter] | None:
    """The parameter for each argument."""
    given, free = order[: len(positional)], order[len(positional) :]
    if len(given) < len(positional) or not all(map(Parameter.accepts, given, positional)):
        return None
    own = {parameter.keyword for parameter in order}
    for keyword, kind in named.items():
        names = (keyword,) if keyword in own else spelling.KEYWORDS.get(keyword, ())
        # pyasc names its records freely, and their class already tells which is meant.
        by_class = issubclass(kind, records.Record) and "param" in keyword
        found = next((p for p in free if (by_class or p.keyword in names) and p.accepts(kind)), None)
        if not found:
            return None
        given.append(found)
        free.remove(found)
    return None if any(parameter.default is None for parameter in free) else given
