"""The pages of `ascsim explain`. Each is a kernel in kinds/, broken when BROKEN is defined, under its explanation."""

import re
import textwrap
from pathlib import Path


def path(kind: str) -> Path:
    return Path(__file__).with_name("kinds") / f"{kind}.asc"


def _parts(kind: str) -> tuple[str, str]:
    comment, _, code = path(kind).read_text().partition("\n\n")
    return re.sub(r"^// ?", "", comment, flags=re.MULTILINE), code


def summary(kind: str) -> str:
    return _parts(kind)[0].partition("\n")[0]


def kernel(kind: str, *, broken: bool) -> str:
    def choose(block: re.Match[str]) -> str:
        return (block[2] if broken != bool(block[1]) else block[3]) or ""

    return re.sub(r"#if(n)?def BROKEN\n(.*?)(?:#else\n(.*?))?#endif\n", choose, _parts(kind)[1], flags=re.DOTALL)


def page(kind: str) -> str:
    broken, repaired = (textwrap.indent(kernel(kind, broken=broken), "    ") for broken in (True, False))
    return f"{kind}: {_parts(kind)[0]}\n\nBroken:\n\n{broken}\nRepaired:\n\n{repaired}".rstrip()
