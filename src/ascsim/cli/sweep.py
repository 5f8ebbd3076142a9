"""`ascsim sweep`."""

from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

import typer
from rich.console import Console
from rich.table import Table

from ascsim.batch import Job, grid, jobs, running
from ascsim.cli import many
from ascsim.cli.destination import Destination
from ascsim.errors import InvalidInput
from ascsim.report.terminal import microseconds

_BAR_WIDTH = 20


def _show(rows: Sequence[grid.Row]) -> None:
    console = Console(markup=False, emoji=False, highlight=False, width=10_000)
    times = [row.time for row in rows if row.time]
    table = Table(box=None, pad_edge=False)
    table.add_column("rank", justify="right")
    for name in rows[0].settings:
        table.add_column("chip" if name == grid.CHIP else many.printable(name))
    for title in ("estimated", "ratio"):
        table.add_column(title, justify="right")
    table.add_column("", style="blue")
    table.add_column("bound by")
    block = "#" if console.options.ascii_only else "\N{LOWER THREE QUARTERS BLOCK}"
    for rank, (row, time) in enumerate(zip(rows, times, strict=False), 1):
        bar = block * max(1, round(_BAR_WIDTH * time / times[-1]))
        settings = map(many.printable, row.settings.values())
        table.add_row(str(rank), *settings, microseconds(time), f"{time / times[0]:.2f}", bar, row.remark)
    if times:
        console.print(table)
    if unranked := rows[len(times) :]:
        console.print("\nnot ranked:" if times else "not ranked:", style="bold")
        for row in unranked:
            console.print(many.printable(f"  {row.label}: {row.remark}"))


def sweep(
    context: typer.Context,
    paths: Annotated[
        list[Path],
        typer.Argument(
            metavar="PATH... [-- PROGRAM ARGS]",
            readable=False,
            help="One program, as for `ascsim run`. {NAME} in its arguments stands for the value of -D NAME.",
        ),
    ],
    defines: Annotated[
        list[str] | None, typer.Option("-D", metavar="NAME[=VALUE,...]", help="Try each of these values of a macro.")
    ] = None,
    socs: Annotated[
        list[str] | None, typer.Option("--soc", metavar="NAME,...", help="Try each of these chips.")
    ] = None,
    plot: Annotated[
        Path | None, typer.Option(metavar="F.svg", readable=False, help="Draw the ranking as a bar chart.")
    ] = None,
    results: many.Results = None,
    workers: many.Workers = None,
    scheduler: many.Scheduler = None,
    timeout: many.Timeout = jobs.DEFAULT_TIMEOUT,
    memory: many.Memory = jobs.DEFAULT_MEMORY,
    includes: many.Includes = None,
    files: many.Files = None,
    uses: many.Uses = None,
    target: Annotated[
        str, typer.Option(metavar="NAME", help="The executable to run, if the project has several.")
    ] = "",
    no_check: many.NoCheck = False,
    no_auto_sync: many.NoAutoSync = False,
    strict: many.Strict = False,
    pedantic: many.Pedantic = False,
) -> None:
    """Run one program over a grid of settings, and rank the correct runs by estimated time."""
    base = Job(
        paths,
        args=context.meta["program_arguments"],
        includes=includes or (),
        files=files or (),
        uses=uses or (),
        target=target,
        check=not no_check,
        auto_sync=not no_auto_sync,
        strict=strict,
        pedantic=pedantic,
        timeout=timeout,
        memory=memory,
    )
    for path in paths:
        if not path.exists():
            raise InvalidInput(f"cannot read {path}: no such file")
    if plot and plot.suffix.lower() != ".svg":
        raise InvalidInput(f"the plot is SVG, so its name must end in .svg, unlike {plot}")
    if not defines and not socs:
        raise InvalidInput("say what to vary, as in -D TILE=256,512,1024 or --soc Ascend910B1,Ascend910B4")
    axes = grid.axes_of(defines or (), socs or ())
    tasks = jobs.tasks_of(grid.job_at(point, base) for point in grid.points(axes))
    outputs = many.checked({"results": results, "plot": plot}, paths)
    with (
        many.showing(len(tasks), results, lists_jobs=False) as progress,
        running.runner(workers, scheduler, results, outputs) as runner,
    ):
        rows = grid.ranked(axes, runner.run(tasks, progress.add))
    _show(rows)
    for name in grid.idle_names(rows):
        note = f"note: {name} made no difference; if the source defines it too, put that inside #ifndef {name}"
        typer.echo(many.printable(note), err=True)
    if plot:
        from ascsim.batch.plot import render

        Destination("plot", plot).write([render(", ".join(path.absolute().name for path in paths), rows)])
    # Some points of a grid are bound to be wrong.
    raise typer.Exit(0 if progress.statuses["ok"] else many.exit_code(progress.statuses))
