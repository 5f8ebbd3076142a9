"""Tells a program that is wrong from one that needs a real API which is not simulated yet."""

import functools
import re
from pathlib import Path

from ascsim.errors import Error, InvalidInput, Unsupported
from ascsim.findings import paths
from ascsim.toolchain.home import home

MAX_LINES = 60
_UNKNOWN_NAME = re.compile(
    r"""'(?:\w+::)*(\w+)'\ (?:is\ not\ a\ (?:member|type|template|namespace)|was\ not\ declared|has\ not\ been\ declared
                            |(?:in\ namespace\ '[\w:]+'\ )?does\ not\ name)
    | (?:no\ (?:member|type|template)\ named|undeclared\ identifier|unknown\ type\ name|no\ arguments\ to)\ '(\w+)'
    | fatal\ error:\ '?([\w./-]+?)(?::\ No\ such\ file|'\ file\ not\ found)
    | Unknown\ CMake\ command\ "(\w+)"
    | cannot\ find\ -l(\w+)""",
    re.VERBOSE,
)


@functools.cache
def vendor_names() -> frozenset[str]:
    """Names and headers of the vendor's API, whether simulated or not."""
    text = Path(__file__).with_name("vendor_names.txt").read_text()
    return frozenset(re.sub(r"#.*", "", text).split())


def _missing(output: str) -> list[str]:
    names = dict.fromkeys(next(filter(None, match)) for match in _UNKNOWN_NAME.findall(output))
    # A simulated name that the compiler does not know has only lost its namespace or its header.
    return [
        name
        for name in names
        if {name, name.removesuffix("_sync"), f"{name.partition('/')[0]}/"} & vendor_names()
        and name not in home().simulated_names()
    ]


def _tidy(output: str, limit: int = MAX_LINES) -> str:
    """Leaves out the notes about our own headers, and the lines that quote them."""
    kept, is_ours = [], False
    for line in output.replace(f"{Path.cwd()}/", "").splitlines():
        if not re.match(r"\s", line):
            is_ours = paths.is_own(line) and not re.search(r"error|undefined|static assert", line)
        if not is_ours:
            kept.append(re.sub(r"(/[^/:]+)*/ascsim-[0-9a-f]{16}/(include/)?", "", line))
    return "\n".join(kept[:limit] + [f"... and {len(kept) - limit} more lines"] * (len(kept) > limit))


def error_for(output: str) -> Error:
    error: Error = InvalidInput(f"the program does not build\n{_tidy(output)}")
    if found := re.search(r"atvoss/[\w/]+\.h(?=: No such file|' file not found)", output):
        remedy = "put a checkout of it beside the repository, as opbase, or give its folder with -I"
        error = InvalidInput(f"{found[0]} is a header of cann/opbase; {remedy}\n{_tidy(output)}")
    elif missing := _missing(output):
        lines = _tidy(output, limit=len(output)).splitlines()
        places = dict.fromkeys(next((line for line in lines if f"{name}" in line), "") for name in missing)
        head = f"{', '.join(missing)} {'is' if len(missing) == 1 else 'are'} not simulated yet"
        error = Unsupported("\n".join([head, *filter(None, places)][:MAX_LINES]))
    vars(error)["output"] = output
    return error


def may_need_spaces(error: BaseException | None) -> bool:
    """Whether the errors are of the kinds that come from dropping address spaces, or from our classes for halves."""
    return bool(re.search("redefinition|redeclared|ambiguous|static assertion|Float16", vars(error).get("output", "")))


def worded_error(output: str) -> Error | None:
    """The error that one of our own tools has printed, if any."""
    found = re.search(
        r"^ascsim: (invalid|unsupported): (.*?)(?=^g?make|^ascsim: |\Z)", output, re.MULTILINE | re.DOTALL
    )
    return (Unsupported if found[1] == "unsupported" else InvalidInput)(found[2].rstrip()) if found else None
