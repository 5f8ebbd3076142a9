"""The options of `ascsim run` and `ascsim op` that trace a value or dump a line."""

import glob
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Any

import typer

from ascsim.errors import InvalidInput
from ascsim.report.origins import checked_elements

_PANEL = "Debugging"
_DEFAULT_FOLDER = Path("ascsim-dump")
_DUMP_NAME = re.compile(r".+\.\d+\.launch\d+\.[a-z]+\d+\.iteration\d+\.(reads|writes)\.[\w-]*\.npy")


def _option(name: str, metavar: str, help: str, **more: Any) -> Any:
    return typer.Option(name, metavar=metavar, help=help, rich_help_panel=_PANEL, **more)


Origins = Annotated[
    list[str] | None,
    _option("--origin", "ELEMENT", "Show the instructions that made this element of a kernel's argument."),
]
DumpLines = Annotated[
    list[str] | None, _option("--dump", "FILE:LINE", "Save the tensors that this line reads and writes, as .npy.")
]
DumpFolder = Annotated[
    Path | None, _option("--dump-to", "DIR", f"The folder for them, by default {_DEFAULT_FOLDER}.", readable=False)
]
Cores = Annotated[str, _option("--cores", "0,4-7", "Dump only on these cores.")]
Iterations = Annotated[str, _option("--iterations", "0,4-7", "Dump only these of each core's passes through the line.")]
Launch = Annotated[int | None, _option("--launch", "N", "Trace or dump only this launch, counted from 0.", min=0)]


def _ranges(option: str, text: str) -> list[tuple[int, int]]:
    ranges = []
    for part in text.split(",") if text else ():
        match = re.fullmatch(r"\s*(\d{1,18})\s*(?:-\s*(\d{1,18})\s*)?", part)
        if not match or int(match[2] or match[1]) < int(match[1]):
            raise InvalidInput(f"{option} takes numbers and ranges such as 0,4-7, not {text!r}")
        ranges.append((int(match[1]), int(match[2] or match[1])))
    return ranges


def _line(text: str) -> tuple[str, int]:
    """A file that is not there is the end of a path, since an operator's sources lie in folders of their own."""
    match = re.fullmatch(r"(.*[^/.]):\s*([1-9]\d{0,8})\s*", text)
    if not match:
        raise InvalidInput(f"--dump takes a source line such as add.asc:34, not {text!r}")
    file = Path(match[1])
    return glob.escape(str(file.resolve() if file.is_file() else file)), int(match[2])


def _emptied(folder: Path) -> str:
    """An earlier run's dumps would pass for this one's. Nothing else is touched."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
        for file in folder.iterdir():
            if _DUMP_NAME.fullmatch(file.name):
                file.unlink()
    except OSError as error:
        raise InvalidInput(f"cannot write dumps to {folder}: {error.strerror}") from None
    return str(folder.absolute())


def options(
    origins: Sequence[str] | None,
    lines: Sequence[str] | None,
    folder: Path | None,
    cores: str,
    iterations: str,
    launch: int | None,
) -> dict[str, Any]:
    """As fields of Options."""
    if not lines and (folder or cores or iterations):
        raise InvalidInput("--dump-to, --cores and --iterations go with --dump")
    if launch is not None and not (lines or origins):
        raise InvalidInput("--launch goes with --origin or --dump")
    return {
        "origins": checked_elements("--origin", origins or ()),
        "launch": launch,
        "dump_lines": [*map(_line, lines or ())],
        "dump_cores": _ranges("--cores", cores),
        "dump_iterations": _ranges("--iterations", iterations),
        "dump_folder": _emptied(folder or _DEFAULT_FOLDER) if lines else "",
    }
