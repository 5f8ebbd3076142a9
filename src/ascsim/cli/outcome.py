"""Runs a request to its end: the report on the terminal and on disk, and the exit status."""

import json
import sys
from collections.abc import Iterable, Mapping
from pathlib import Path

from ascsim.cli.destination import Destination
from ascsim.cli.exits import INTERRUPTED
from ascsim.errors import InvalidInput
from ascsim.platform import chip
from ascsim.report import Report, terminal
from ascsim.runner import program

# The renderings are imported when they are asked for, so that a plain run does not wait for them.


def _report(report: Report, request: program.Request) -> Iterable[str]:
    return json.dumps(report.to_json(), indent=1), "\n"


def _trace(report: Report, request: program.Request) -> Iterable[str]:
    from ascsim.report import trace

    return trace.render(report)


def _summary(report: Report, request: program.Request) -> Iterable[str]:
    from ascsim.report import summary_csv

    # With no launch, the chip itself may be what was wrong.
    cube_cores = chip.number(chip.select(request.soc), "SoCInfo", "ai_core_cnt") if report.launches else 0
    return [summary_csv.render(report, cube_cores)]


def _page(report: Report, request: program.Request) -> Iterable[str]:
    from ascsim.report import page

    title = ", ".join(path.absolute().name for path in request.paths)
    return [page.render(report, title, checked=request.options.check)]


_RENDERINGS = {"report": _report, "trace": _trace, "CSV": _summary, "page": _page}


def write_refusal(path: Path, message: str) -> None:
    """The report of a call that is too wrong to make a request of."""
    destination = Destination("report", path)
    destination.check(())
    destination.write(_report(Report(chip.DEFAULT_SOC, "invalid", message=message), program.Request(())))


def carry_out(request: program.Request, files: Mapping[str, Path | None], inputs: Iterable[Path] = ()) -> int:
    """`files` says where to write the report, trace, CSV or page, whatever the outcome."""
    destinations = [Destination(what, path) for what, path in files.items() if path]
    sources = [*request.paths, *inputs, *map(Path, (request.soc, *request.options.accept))]
    # Before the run, so that a long one is not lost.
    for index, destination in enumerate(destinations):
        destination.check(sources, destinations[:index])
    try:
        report = program.run(request)
        exit_code = report.exit_code
    except program.Interrupted as interrupted:
        report, exit_code = interrupted.report, INTERRUPTED
    sys.stdout.flush()
    terminal.show(report, checked=request.options.check)
    failures = []
    for destination in destinations:
        try:
            destination.write(_RENDERINGS[destination.what](report, request))
        except InvalidInput as failure:
            failures.append(str(failure))
    if failures:
        raise InvalidInput("; ".join(failures))
    return exit_code
