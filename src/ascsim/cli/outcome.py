"""Runs a request to its end: the report on the terminal and on disk, and the exit status."""

import json
import os
import sys
from pathlib import Path

from ascsim.cli import INTERRUPTED
from ascsim.errors import InvalidInput
from ascsim.report import Report, terminal
from ascsim.toolchain import program


def _check_destination(path: Path, request: program.Request) -> None:
    """Before the run, so that a long one is not lost."""
    if path.is_dir() or not os.access(path if path.exists() else path.absolute().parent, os.W_OK):
        raise InvalidInput(f"cannot write the report to {path}")
    if path.exists() and any(source.exists() and source.samefile(path) for source in request.paths):
        raise InvalidInput(f"the report would overwrite the source {path}")


def _save(report: Report, path: Path) -> None:
    text = json.dumps(report.to_json(), indent=1) + "\n"
    if path.exists() and not path.is_file():
        path.write_text(text)
        return
    path = path.resolve()
    partial = path.with_name(f".{path.name}.{os.getpid()}")
    try:
        partial.write_text(text)
        partial.replace(path)
    except OSError as error:
        raise InvalidInput(f"cannot write the report to {path}: {error.strerror}") from None
    finally:
        partial.unlink(missing_ok=True)


def carry_out(request: program.Request, report_file: Path | None) -> int:
    if report_file:
        _check_destination(report_file, request)
    try:
        report = program.run(request)
        exit_code = report.exit_code
    except program.Interrupted as interrupted:
        report, exit_code = interrupted.report, INTERRUPTED
    sys.stdout.flush()
    terminal.show(report, checked=request.options.check)
    if report_file:
        _save(report, report_file)
    return exit_code
