"""What `ascsim batch` and `ascsim sweep` share: options, and showing progress."""

import contextlib
import logging
import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Annotated

import typer
from rich import progress
from rich.console import Console
from rich.text import Text

from ascsim.batch import Result
from ascsim.cli.destination import Destination
from ascsim.cli.exits import INTERRUPTED
from ascsim.report import EXIT_CODES

Files = Annotated[
    list[Path] | None, typer.Option("--file", metavar="PATH", help="Copy this file or folder into each job's folder.")
]
Uses = Annotated[
    list[Path] | None,
    typer.Option(metavar="PATH", help="Another file or folder that the jobs read: it is sent to a cluster with them."),
]
Timeout = Annotated[float, typer.Option(metavar="SECONDS", help="The time for each job to build and run.")]
Memory = Annotated[str, typer.Option(metavar="SIZE", help="The memory for all of a job's processes together.")]
Workers = Annotated[
    int | None, typer.Option("-j", "--workers", metavar="N", help="Jobs at a time.  [default: one for each CPU]")
]
Scheduler = Annotated[str | None, typer.Option(metavar="ADDRESS", help="Run the jobs on this Dask cluster.")]
Results = Annotated[
    Path | None,
    typer.Option(
        metavar="F.jsonl", readable=False, help="Add each result to this file, and skip the jobs that it has."
    ),
]
IsOperator = Annotated[bool, typer.Option("--op", help="A .py file is an operator, not a script.")]
Reference = Annotated[str, typer.Option(metavar="F.py[:NAME]", help="Compare an operator with this function.")]
Rtol = Annotated[float | None, typer.Option(help="The relative tolerance of --reference.")]
Atol = Annotated[float | None, typer.Option(help="The absolute tolerance of --reference.")]

_STYLES = {"ok": "green", "unsupported": "yellow"}


def printable(text: str) -> str:
    """A job's name or message must not drive the terminal."""
    return re.sub("[\x00-\x1f\x7f-\x9f\ud800-\udfff]", " ", text)


def checked(files: Mapping[str, Path | None], inputs: Sequence[Path]) -> list[Path]:
    """Before the work, so that a long run is not lost."""
    destinations = [Destination(what, path) for what, path in files.items() if path]
    for index, destination in enumerate(destinations):
        destination.check(inputs, destinations[:index])
    return [destination.path for destination in destinations]


def exit_code(statuses: Counter[str]) -> int:
    """2 and 3 are kept for the call itself."""
    worst = "findings" if statuses["findings"] else "ok" if statuses["ok"] == statuses.total() else "failed"
    return EXIT_CODES[worst]


class Progress:
    """On standard error: a bar on a terminal, and a line for each job that ends."""

    def __init__(self, total: int, lists_jobs: bool) -> None:
        self.statuses: Counter[str] = Counter()
        self.total, self._resumed = total, 0
        self.console = Console(stderr=True, soft_wrap=True, markup=False, emoji=False, highlight=False)
        self._lists_jobs = lists_jobs or not self.console.is_terminal
        columns = progress.BarColumn(), progress.MofNCompleteColumn(), progress.TimeRemainingColumn()
        self.bar = progress.Progress(
            *columns,
            "{task.description}",
            console=self.console,
            transient=True,
            redirect_stdout=False,
            refresh_per_second=4,
            disable=not self.console.is_terminal,
        )
        self._row = self.bar.add_task("", total=total)

    def counts(self) -> str:
        return ", ".join(f"{self.statuses[status]} {status}" for status in EXIT_CODES if self.statuses[status])

    def summary(self) -> str:
        jobs = f"{self.total} job{'' if self.total == 1 else 's'}"
        done = jobs if self.statuses.total() == self.total else f"{self.statuses.total()} of {jobs}"
        earlier = f" ({self._resumed} from an earlier run)" if self._resumed else ""
        return f"{done}{earlier}: {self.counts() or 'no result'}"

    def add(self, result: Result) -> None:
        self.statuses[result.status] += 1
        self._resumed += result.resumed
        self.bar.update(self._row, total=self.total, advance=1, description=self.counts())
        if self._lists_jobs and not (result.resumed and result.status == "ok"):
            line = Text(f"[{self.statuses.total():{len(str(self.total))}}/{self.total}] ")
            line.append(f"{result.status:11} ", _STYLES.get(result.status, "red"))
            self.console.print(line.append(printable(": ".join(filter(None, [result.name, result.summary])))))


@contextlib.contextmanager
def showing(total: int, results: Path | None, *, lists_jobs: bool = True) -> Iterator[Progress]:
    # Dask would log a traceback for each failure that we word ourselves.
    logging.getLogger("distributed.client").disabled = True
    shown = Progress(total, lists_jobs)
    try:
        with shown.bar:
            yield shown
    except KeyboardInterrupt:
        advice = "; the same command goes on from here" if results else ""
        shown.console.print(f"ascsim: interrupted after {shown.summary()}{advice}")
        raise typer.Exit(INTERRUPTED) from None
    shown.console.print(f"ascsim: {shown.summary()}", style="bold")
