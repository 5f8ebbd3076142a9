"""`ascsim diff`."""

import contextlib
import dataclasses
import json
import os
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated

import typer

from ascsim.cli import run
from ascsim.cli.many import printable
from ascsim.device.options import Options
from ascsim.errors import InvalidInput, error_for
from ascsim.platform.chip import DEFAULT_SOC
from ascsim.report import EXIT_CODES, Report
from ascsim.report.difference import Difference
from ascsim.report.model import SCHEMA
from ascsim.runner import program

MAX_REPORT_BYTES = 1 << 30
_SIDE = "A report (.json), or a program as for `ascsim run`."


def _is_report(path: Path) -> bool:
    return path.suffix.lower() == ".json"


def _read(path: Path) -> Report:
    if path.stat().st_size > MAX_REPORT_BYTES:
        raise InvalidInput(f"{path} is past the limit of {MAX_REPORT_BYTES >> 30} GiB for a report")
    try:
        record = json.loads(path.read_bytes())
        report = Report.from_json(record)
        if record.get("schema", SCHEMA) > SCHEMA:
            raise InvalidInput(f"{path} was written by a later version of ascsim")
        # Whatever is of the wrong type shows here, where the file can be named.
        list(Difference(report, report).text_lines()), report.exit_code
    except (ValueError, TypeError, LookupError, AttributeError, RecursionError) as error:
        raise InvalidInput(f"{path} is not what `ascsim run --report` writes: {error}") from None
    return report


@contextlib.contextmanager
def _output_aside() -> Iterator[None]:
    """Standard output is for the difference."""
    kept = os.dup(sys.stdout.fileno())
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())
    try:
        yield
    finally:
        os.dup2(kept, sys.stdout.fileno())
        os.close(kept)


def _report_of(path: Path, request: program.Request, defines: list[str] | None) -> Report:
    if _is_report(path):
        if defines:
            raise InvalidInput(f"{path} is a report, so a macro cannot take effect")
        report = _read(path)
    else:
        with _output_aside():
            report = program.run(
                dataclasses.replace(request, paths=[path], defines=[*request.defines, *(defines or ())])
            )
    if report.status in ("invalid", "unsupported"):
        raise error_for(report.status, f"{path}: {report.message}")
    return report


def _verdict(difference: Difference, most: float | None) -> tuple[str, str]:
    """A status, and why it is not ok."""
    if {*map(id, difference.came)} & {*map(id, difference.new.errors)}:
        return "findings", "the new run has an error that the old one has not"
    if difference.new.status == "failed":
        return "failed", f"the new run failed: {difference.new.message}"
    _, old_us, new_us = difference.total
    if most is None:
        return "ok", ""
    if old_us is None or new_us is None or difference.old.status == "failed":
        return "failed", "the times cannot be held to --max-slowdown: a run failed, or lacks an estimate for a launch"
    if new_us > old_us * (1 + most / 100 + 1e-9):
        return "failed", f"the new run takes {new_us:.3f} us, which is more than {most:g}% above {old_us:.3f} us"
    return "ok", ""


def _percent(text: str) -> float:
    with contextlib.suppress(ValueError):
        if 0 <= (value := float(text.strip().removesuffix("%"))) < float("inf"):
            return value
    raise typer.BadParameter("give a percentage of 0 or more, such as 5")


def diff(
    context: typer.Context,
    old: Annotated[Path, typer.Argument(metavar="OLD", readable=False, help=_SIDE)],
    new: Annotated[Path, typer.Argument(metavar="NEW [-- PROGRAM ARGS]", readable=False, help=_SIDE)],
    max_slowdown: Annotated[
        float | None,
        typer.Option(metavar="PERCENT", parser=_percent, help="Fail if all launches together take this much longer."),
    ] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON.")] = False,
    defines: Annotated[list[str] | None, typer.Option("-D", metavar="NAME[=VALUE]", help="A macro for both.")] = None,
    old_defines: Annotated[
        list[str] | None, typer.Option("--old", metavar="NAME[=VALUE]", help="A macro for OLD.")
    ] = None,
    new_defines: Annotated[
        list[str] | None, typer.Option("--new", metavar="NAME[=VALUE]", help="A macro for NEW.")
    ] = None,
    includes: run.Includes = None,
    soc: run.Soc = DEFAULT_SOC,
    accept: run.Accept = None,
    timeout: run.Timeout = None,
) -> None:
    """Compare two reports or two programs: findings that came and went, and estimated times."""
    arguments, options = context.meta["program_arguments"], Options(timeline=True, accept=accept or ())
    is_for_programs = arguments or defines or includes or accept or timeout or soc != DEFAULT_SOC
    if _is_report(old) and _is_report(new) and is_for_programs:
        raise InvalidInput("both are reports, so nothing runs, and a program's options cannot take effect")
    request = program.Request((), arguments, defines or (), includes or (), soc=soc, options=options, timeout=timeout)
    difference = Difference(_report_of(old, request, old_defines), _report_of(new, request, new_defines))
    print(json.dumps(difference.to_json(), indent=1) if as_json else "\n".join(map(printable, difference.text_lines())))
    status, reason = _verdict(difference, max_slowdown)
    if reason:
        print(f"ascsim: {status}: {printable(reason)}", file=sys.stderr)
    raise typer.Exit(EXIT_CODES[status])
