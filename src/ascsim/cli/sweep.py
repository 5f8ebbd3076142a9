"""`ascsim sweep`."""

from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

import typer
from rich.console import Console
from rich.table import Table

from ascsim.batch import Job, grid, jobs, running
from ascsim.cli import many, run
from ascsim.cli.destination import Destination
from ascsim.errors import InvalidInput
from ascsim.report.terminal import microseconds

_BAR_WIDTH = 20
_CASES, _ELEMENTS = 100, 1 << 20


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
            help="One program or operator. {NAME} in its arguments stands for -D NAME, or for a size to search.",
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
    includes: run.Includes = None,
    files: many.Files = None,
    uses: many.Uses = None,
    target: Annotated[
        str, typer.Option(metavar="NAME", help="The executable or the operator, if the project has several.")
    ] = "",
    no_check: run.NoCheck = False,
    no_auto_sync: run.NoAutoSync = False,
    strict: run.Strict = False,
    pedantic: run.Pedantic = False,
    accept: run.Accept = None,
    operator: many.IsOperator = False,
    reference: many.Reference = "",
    rtol: many.Rtol = None,
    atol: many.Atol = None,
    cases: Annotated[
        int, typer.Option(metavar="N", min=1, max=grid.MAX_POINTS, help="How many shapes and types a search tries.")
    ] = _CASES,
    sizes: Annotated[
        list[str] | None,
        typer.Option("--size", metavar="NAME=LOW..HIGH[/STEP]", help="What a search may put for {NAME}; or A,B,C."),
    ] = None,
    dtypes: Annotated[
        list[str] | None,
        typer.Option("--dtype", metavar="TYPE,...", help="Search only these types of the first input."),
    ] = None,
    elements: Annotated[
        int, typer.Option(metavar="N", min=1, max=1 << 40, help="The most that a search puts in one tensor.")
    ] = _ELEMENTS,
    seed: Annotated[int, typer.Option(metavar="N", help="Another one gives a search other shapes.")] = 0,
) -> None:
    """Rank one program's settings by estimated time, or search an operator's shapes and types for a failure."""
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
        accept=accept or (),
        timeout=timeout,
        memory=memory,
        operator=operator,
        reference=reference,
        rtol=rtol,
        atol=atol,
    )
    for path in paths:
        if not path.exists():
            raise InvalidInput(f"cannot read {path}: no such file")
    if plot and plot.suffix.lower() != ".svg":
        raise InvalidInput(f"the plot is SVG, so its name must end in .svg, unlike {plot}")
    axes = grid.axes_of(defines or (), socs or ())
    points, outputs = grid.points(axes), many.checked({"results": results, "plot": plot}, paths)
    if jobs.is_operator(base) and len(points) == 1:
        from ascsim.cli import search

        if plot:
            raise InvalidInput("--plot draws a ranking, so it needs several values of a -D or of --soc")
        wanted = [dtype for text in dtypes or () for dtype in grid.values_of(text)]
        settings = search.Settings(cases, seed, sizes or (), wanted, elements)
        with (
            many.showing(0, results, lists_jobs=False) as progress,
            running.runner(workers, scheduler, results, outputs) as runner,
        ):
            lines, exit_code = search.run(grid.job_at(points[0], base), settings, runner, progress)
        typer.echo("\n".join(map(many.printable, lines)))
        raise typer.Exit(exit_code)
    if sizes or dtypes or (cases, elements, seed) != (_CASES, _ELEMENTS, 0):
        raise InvalidInput(
            "--size, --dtype, --cases, --elements and --seed are for a search, "
            "which takes an operator and no list of values"
        )
    if not axes:
        raise InvalidInput("say what to vary, as in -D TILE=256,512,1024 or --soc Ascend910B1,Ascend910B4")
    tasks = jobs.tasks_of(grid.job_at(point, base) for point in points)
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
