"""A call's arguments as C++. Every number comes from the plan, so one compiled statement serves many cases."""

import numpy as np
from instructions.formats import CPP, NUMPY
from instructions.tensors import Tensor

POSITIONS = {"UB": "VECCALC", "L1": "A1", "L0A": "A2", "L0B": "B2", "L0C": "CO1", "BT": "C2", "FB": "C2PIPE2GM"}
_SCALARS = {numpy: CPP[name] for name, numpy in NUMPY.items()}


class Named(str):
    """An enumerator, such as "CMPMODE::LT"."""


class Kept(str):
    """A LocalTensor variable of this type that lasts from one call to the next."""


class Struct:
    """A parameter struct, from a constructor's arguments and then field by field."""

    def __init__(self, name, *given, **fields):
        self.name, self.given, self.fields = name, given, fields


class Array:
    def __init__(self, element, items):
        self.element, self.items = element, list(items)


class Out:
    """A variable that the call sets, and that is then stored at the start of a tensor."""

    def __init__(self, tensor, count=0):
        self.tensor, self.count = tensor, count


class Address:
    """A tensor's address, as an integer or as a pointer."""

    def __init__(self, tensor, is_pointer=False):
        self.tensor, self.is_pointer = tensor, is_pointer


def render(argument, words):
    """Returns C++ that reads the numbers which this appends to `words`."""

    def word(value):
        words.append(value)
        return f"w[{len(words) - 1}]"

    def each(items):
        return ", ".join(render(item, words) for item in items)

    match argument:
        case Tensor(buffer=buffer, dtype=dtype) if buffer.memory == "GM":
            return f"global<{CPP[dtype]}>(gm + {word(argument.address)})"
        case Tensor(buffer=buffer, dtype=dtype):
            place = (buffer.address, len(buffer.data) * 8 // argument.bits, argument.start)
            words.extend(place)
            return f"local<{CPP[dtype]}>(TPosition::{POSITIONS[buffer.memory]}, w + {len(words) - len(place)})"
        case Named():
            return f"{argument.partition('::')[0]}(NAMED[{word(argument)}])"
        case Kept():
            return f"kept<{CPP[argument]}>"
        case Struct(name=name, given=given, fields=fields):
            made = f"{name}({each(given)})"
            settings = "".join(f"s.{field} = {render(value, words)}; " for field, value in fields.items())
            return f"[&] {{ auto s = {made}; {settings}return s; }}()" if fields else made
        case Array(element=element, items=items):
            listed = ", ".join(f"{element}({render(item, words)})" for item in items)
            return f"std::array<{element}, {len(items)}>{{{listed}}}.data()"
        case Out(tensor=tensor, count=count):
            variable = f"Variable<{CPP[tensor.dtype]}, {count or 1}>{{{render(tensor, words)}}}.values()"
            return variable if count else f"*{variable}"
        case Address(tensor=tensor, is_pointer=is_pointer):
            return f"({f'{CPP[tensor.dtype]}*' if is_pointer else 'uint64_t'}){render(tensor, words)}.GetPhyAddr()"
        case bool() | np.bool_():
            return f"bool({word(int(argument))})"
        case int():
            return word(argument)
    return f"number<{_SCALARS[type(argument)]}>({word(int.from_bytes(argument.tobytes(), 'little'))})"


def type_of(argument):
    """The C++ type by which an overload is chosen. A plain number has none, since it suits any."""
    match argument:
        case Tensor(buffer=buffer):
            return "Global" if buffer.memory == "GM" else "Local"
        case Named():
            return argument.partition("::")[0]
        case Struct(name=name):
            return name.partition("<")[0]
        case Array(element=element):
            return element.partition("<")[0] + "[]"
        case Out(tensor=tensor, count=count) if count:
            return CPP[tensor.dtype] + "[]"
        case Kept():
            return "Local"
        case bool() | np.bool_():
            return "bool"
    return _SCALARS.get(type(argument), "")
