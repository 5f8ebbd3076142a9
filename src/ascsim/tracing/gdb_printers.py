"""Has gdb print the values of tensors and small floats. gdb's own Python runs this, so it imports nothing of ascsim."""

import struct
from collections.abc import Iterator
from typing import Any

import gdb  # type: ignore[import-not-found,import-untyped,unused-ignore]

# As in native/memory/arena.h and ascsim/abi.h.
SLOT_SIZE, SLOTS, MEMORY_WINDOW = 1 << 32, 256, 16 << 20
# Of a GlobalTensor that has been given no size.
SHOWN_WITHOUT_SIZE = 16

_SMALL_FLOATS = {
    "ascsim::numbers::Float16<false>": "half",
    "ascsim::numbers::Float16<true>": "bfloat16_t",
    "_Float16": "half",
    "__bf16": "bfloat16_t",
}


def _read(address: int, size: int) -> bytes:
    return bytes(gdb.selected_inferior().read_memory(address, size))


def _name_of(type: Any) -> str:
    return str(type.strip_typedefs().unqualified())


def _small_float(name: str, data: bytes) -> Any:
    number = struct.unpack("<e", data)[0] if name == "half" else struct.unpack("<f", b"\0\0" + data)[0]
    return gdb.Value(struct.pack("<f", number), gdb.lookup_type("float"))


def _engine() -> tuple[int, int, tuple[int, ...]]:
    """See DebuggersView in native/tracing/tracer.cpp."""
    address = int(gdb.parse_and_eval("(unsigned long)&ascsim_for_debugger"))
    arena, defined, *threads = struct.unpack(f"<{2 + SLOTS}Q", _read(address, 8 * (2 + SLOTS)))
    return arena, defined, tuple(threads)


class SmallFloat:
    def __init__(self, name: str, value: Any) -> None:
        self._name, self._value = name, value

    def to_string(self) -> Any:
        value = self._value
        is_class = value.type.strip_typedefs().code == gdb.TYPE_CODE_STRUCT
        return _small_float(
            self._name, struct.pack("<H", int(value["bits_"])) if is_class else _read(int(value.address), 2)
        )


class Tensor:
    def __init__(self, value: Any, first: int = 0, count: int | None = None) -> None:
        self._kind = _name_of(value.type).removeprefix("AscendC::").partition("<")[0]
        self._type = value.type.strip_typedefs().template_argument(0)
        self._is_packed = "Packed<" in _name_of(self._type)
        self._small = _SMALL_FLOATS.get(_name_of(self._type))
        view = value["view_"]
        self._memory = str(view["place"]["memory"]).rpartition("::")[2]
        self._window, self._address = int(view["place"]["memory"]) - 1, int(view["place"]["address"])
        self._size = int(view["length"]) // self._type.sizeof
        self._first = first
        self._count = count if count is not None else self._size or SHOWN_WITHOUT_SIZE * (self._memory == "GM")

    def _start(self) -> int | None:
        """The host's address of its first element, unless it has none yet."""
        arena, _, threads = _engine()
        if self._memory == "GM":
            return self._address or None
        thread = gdb.selected_thread().ptid[1]
        if (
            not 0 <= self._window < 8
            or self._memory == "NONE"
            or thread not in threads
            or self._address >= MEMORY_WINDOW
        ):
            return None
        return arena + threads.index(thread) * SLOT_SIZE + self._window * MEMORY_WINDOW + self._address

    def to_string(self) -> str:
        name = f"{self._kind}<{self._small or ('packed' if self._is_packed else self._type)}>"
        if self._start() is None:
            return f"{name}, with no memory yet"
        unit = "bytes" if self._is_packed else "elements"
        return (
            f"{name} of {f'{self._size} {unit}' if self._size else 'unknown size'} at {self._memory} {self._address:#x}"
        )

    def display_hint(self) -> str:
        return "array"

    def children(self) -> Iterator[tuple[str, Any]]:
        start, size = self._start(), self._type.sizeof
        arena, defined, _ = _engine()
        for index in range(self._first, self._first + self._count) if start is not None else ():
            address = (start or 0) + index * size
            try:
                data = _read(address, size)
                bits = int.from_bytes(_read(defined + (address - arena) // 8, size // 8 + 2), "little") >> address % 8
            except (gdb.MemoryError, OverflowError):
                return
            if ~bits & (1 << size) - 1:
                yield f"[{index}]", "uninitialised"
            elif self._small:
                yield f"[{index}]", _small_float(self._small, data)
            elif size == 1:
                yield f"[{index}]", int.from_bytes(data, "little", signed=_name_of(self._type) == "signed char")
            else:
                yield f"[{index}]", gdb.Value(data, self._type)


def _plain(value: Any) -> Any:
    is_reference = value.type.strip_typedefs().code in (gdb.TYPE_CODE_REF, gdb.TYPE_CODE_RVALUE_REF)
    return value.referenced_value() if is_reference else value


def _printer_of(value: Any) -> Tensor | SmallFloat | None:
    name = _name_of(value.type)
    if name.startswith(("AscendC::LocalTensor<", "AscendC::GlobalTensor<")) and name.endswith(">"):
        return Tensor(value)
    if name in _SMALL_FLOATS and (name.startswith("ascsim") or value.address):
        return SmallFloat(_SMALL_FLOATS[name], value)
    return None


class Elements(gdb.Command):  # type: ignore[misc,unused-ignore]
    """Print some elements of a tensor: elements TENSOR FIRST COUNT"""

    def invoke(self, text: str, from_terminal: bool) -> None:
        try:
            tensor, first, count = map(gdb.parse_and_eval, text.rsplit(None, 2))
            shown = Tensor(_plain(tensor), int(first), int(count))
        except (ValueError, RuntimeError) as error:
            raise gdb.GdbError(
                f"give a tensor, an index and a count, as in `elements xLocal 100 8` ({error})"
            ) from None
        for index, value in shown.children():
            gdb.write(f"{index} = {value}\n")


gdb.pretty_printers.append(_printer_of)
Elements("elements", gdb.COMMAND_DATA, gdb.COMPLETE_EXPRESSION)
