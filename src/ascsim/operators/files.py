"""An operator's arguments as a command line spells them, and arrays in .npy and .bin files."""

import ast
import os
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from ascsim.elements import type_name
from ascsim.errors import InvalidInput
from ascsim.operators.calls import is_positional
from ascsim.operators.definition import Attribute, Definition, Parameter, suggestion
from ascsim.operators.made_up import random_values
from ascsim.tiling import Tensor
from ascsim.tiling.formats import format_name
from ascsim.tiling.tensors import Array, file_values, numpy_type

_FILE = re.compile(r"(.*\.(npy|bin))((?::[^:]*)*)", re.IGNORECASE | re.DOTALL)
_SHAPE = re.compile(r"[\[(]?\s*(\d+\s*([xX,*]\s*\d+\s*)*,?)?[\])]?")


def _details(words: Sequence[str]) -> dict[str, Any]:
    """A type, a shape and a format, each optional, in any order."""
    details: dict[str, Any] = {}
    for word in filter(None, words):
        if _SHAPE.fullmatch(word):
            details["shape"] = [int(digits) for digits in re.findall(r"\d+", word)]
            continue
        try:
            details["format"] = format_name(word)
        except InvalidInput:
            details["dtype"] = type_name(word)
    return details


def _npy(path: str, details: dict[str, Any]) -> Array:
    try:
        with open(path, "rb") as file:
            array: Array = np.lib.format.read_array(file)  # type: ignore[no-untyped-call,unused-ignore]
    except OSError as error:
        raise InvalidInput(f"cannot read {path}: {error.strerror}") from None
    except (ValueError, MemoryError) as error:
        raise InvalidInput(f"{path} is not a whole .npy file of numbers: {error}") from None
    wanted = numpy_type(details["dtype"]) if "dtype" in details else array.dtype
    # NumPy saves bfloat16 as bare pairs of bytes.
    if array.dtype.kind == "V" and not array.dtype.names:
        if array.itemsize == 2 and wanted.itemsize == 2:
            array = array.view(numpy_type(details.get("dtype", "bfloat16")))
    elif wanted.name != array.dtype.name:
        raise InvalidInput(f"{path} holds {array.dtype.name}, not {details['dtype']}")
    if list(array.shape) != details.get("shape", list(array.shape)):
        raise InvalidInput(f"{path} has the shape {list(array.shape)}, not {details['shape']}")
    return array


def _bin(path: str, details: dict[str, Any]) -> Tensor:
    if not {"dtype", "shape"} <= details.keys():
        raise InvalidInput(f"a .bin file needs its type and shape, as in {path}:float16:8x64")
    tensor = Tensor(**details)
    values = file_values(tensor, path)
    if (size := os.path.getsize(path)) != tensor.nbytes:
        raise InvalidInput(f"{path} has {size} bytes, and {tensor} takes {tensor.nbytes}")
    return Tensor(**details, values=values)


def _literal(text: str) -> Any:
    return ast.literal_eval(re.sub(r"(?i)\b(true|false)\b", lambda word: word[0].title(), text.strip()))


def _random(key: str, words: Sequence[str]) -> Array:
    details = _details([word for word in words if ".." not in word])
    if details.keys() != {"dtype", "shape"}:
        raise InvalidInput("random values need a type and a shape, as in random:float16:8x64 or random:int8:9:0..5")
    return random_values(key, Tensor(**details), next((word for word in words if ".." in word), ""))


def _input(name: str, text: str, instance: int = 0) -> Any:
    if text.startswith("random:"):
        return _random(f"{name} {instance}", text.split(":")[1:])
    if match := _FILE.fullmatch(text):
        details = _details(match[3].split(":"))
        if match[2].lower() == "bin":
            tensor = _bin(match[1], details)
            is_plain = (
                "format" not in details and tensor.values is not None and tensor.values.dtype.name == tensor.dtype
            )
            return tensor.values if is_plain else tensor
        array = _npy(match[1], details)
        return Tensor.of(array, details["format"]) if "format" in details else array
    try:
        return _literal(text)
    except (SyntaxError, ValueError, TypeError):
        raise InvalidInput(f"`{name}` is given {text!r}, which is neither a .npy or .bin file nor numbers") from None


def _output(parameter: Parameter, text: str) -> Any:
    if _FILE.fullmatch(text):
        return _input(parameter.name, text)
    if text.lower() == "none" or (parameter.kind == "dynamic" and text.isdecimal()):
        return _literal(text.title())
    details = _details(text.split(":"))
    if "dtype" not in details:
        raise InvalidInput(f"the output `{parameter.name}` needs a type, as in {parameter.name}=float16:8x64")
    return Tensor(**details) if "shape" in details else details["dtype"]


def _attribute(attribute: Attribute, text: str) -> Any:
    """What cannot be read stays text, which the call then refuses by the attribute's kind."""
    try:
        value = text if attribute.kind == "str" else float(text) if attribute.kind == "float" else _literal(text)
    except (SyntaxError, ValueError, TypeError):
        return text
    return [value] if attribute.kind.startswith("list_") and not isinstance(value, list | tuple) else value


def keywords_from(definition: Definition, arguments: Sequence[str]) -> dict[str, Any]:
    """An argument without a name is the next input that has none yet. A dynamic input takes all that follow."""
    inputs, outputs = ({entry.name: entry for entry in group} for group in (definition.inputs, definition.outputs))
    attributes = {entry.name: entry for entry in definition.attributes}
    pairs = [
        match.groups() if (match := re.fullmatch(r"(\w+)=(.*)", text, re.DOTALL)) else ("", text) for text in arguments
    ]
    unnamed = [entry for entry in definition.inputs if all(entry.name != name for name, _ in pairs)]
    keywords: dict[str, Any] = {}
    for name, text in pairs:
        if not name and not unnamed:
            raise InvalidInput(f"{text} is one input too many for {definition.type}; outputs are written with -o")
        name = name or (unnamed[0] if unnamed[0].kind == "dynamic" else unnamed.pop(0)).name
        parameter = inputs.get(name) or outputs.get(name)
        if is_positional(definition, name):
            attributes[name] = Attribute(name, "int")  # any literal is taken, and anything else is text
        if not parameter and name not in attributes:
            known = [*inputs, *outputs, *attributes]
            raise InvalidInput(f"{definition.type} has no input, output or attribute `{name}`{suggestion(name, known)}")
        if not parameter:
            value = _attribute(attributes[name], text)
        else:
            earlier = keywords[name] if isinstance(keywords.get(name), list) else ()
            value = _input(name, text, len(earlier)) if name in inputs else _output(parameter, text)
        if parameter and parameter.kind == "dynamic" and (name in inputs or not isinstance(value, int)):
            value = [*(keywords.pop(name) if isinstance(keywords.get(name), list) else ()), value]
        if name in keywords:
            raise InvalidInput(f"`{name}` is given twice")
        keywords[name] = value
    return keywords


def save(path: Path, values: Array) -> None:
    """As bare bytes, unless the name ends in .npy."""
    try:
        with path.open("wb") as file:
            np.save(file, values) if path.suffix == ".npy" else file.write(values.tobytes())
    except OSError as error:
        raise InvalidInput(f"cannot write an output: {error.strerror or error}") from None
