"""Numbers of bytes, as users write them."""

import re

from ascsim.errors import InvalidInput


def parse(what: str, text: str) -> int:
    match = re.fullmatch(r"(\d{1,15}(?:\.\d+)?) ?([KMGT]?)I?B?", text.strip().upper())
    if not match:
        raise InvalidInput(f"{what} must be a size such as 512M or 4G, not {text!r}")
    return int(float(match[1]) * (1 << 10 * " KMGT".index(match[2] or " ")))
