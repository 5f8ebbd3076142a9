"""One element's bytes as a number and as text."""

import math
import struct
from typing import NamedTuple

from ascsim.elements import Element

_FORMATS = {"f16": "<e", "f32": "<f", "f64": "<d"}


def size_of(element: Element) -> int:
    return -(-element.bits // 8)


def is_float(element: Element) -> bool:
    return element.short in (*_FORMATS, "bf16")


class Value(NamedTuple):
    element: Element
    data: bytes | None  # none if it is uninitialised

    @property
    def number(self) -> float:
        if self.data is None:
            return 0
        if self.element.short == "bf16":
            return float(struct.unpack("<f", b"\0\0" + self.data)[0])
        if is_float(self.element):
            return float(struct.unpack(_FORMATS[self.element.short], self.data)[0])
        return int.from_bytes(self.data, "little", signed=self.element.short.startswith("s"))

    @property
    def oddness(self) -> int:
        """0 for a finite number, then 1 for an infinity, 2 for NaN and 3 for no value at all."""
        return 3 if self.data is None else 2 * math.isnan(self.number) + math.isinf(self.number)

    def __str__(self) -> str:
        if self.data is None:
            return "uninitialised"
        if self.element.bits < 8 or not (is_float(self.element) or "int" in self.element.name):
            return f"0x{self.data.hex()}"
        number = self.number
        if self.oddness or not is_float(self.element):
            return "NaN" if math.isnan(number) else str(number)
        # Enough digits to tell it from its neighbours.
        precision = {"f16": 11, "bf16": 8, "f32": 24, "f64": 53}[self.element.short]
        close = math.ldexp(1, math.frexp(number)[1] - precision - 1)
        if number.is_integer() and abs(number) < 1e9:
            return f"{number:.0f}"
        texts = (f"{number:.{digits}g}" for digits in range(1, 18))
        return next(text for text in texts if abs(float(text) - number) < close)
