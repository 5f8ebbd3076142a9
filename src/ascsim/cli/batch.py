"""`ascsim batch`."""

import dataclasses
import json
import sys
from pathlib import Path
from typing import Annotated

import typer

from ascsim.batch import Job, Result, jobs, running
from ascsim.cli import many, run
from ascsim.cli.destination import Destination
from ascsim.errors import InvalidInput
from ascsim.findings import accepting
from ascsim.platform.chip import DEFAULT_SOC


def _jobs(paths: list[Path], defaults: Job) -> list[Job]:
    found = []
    for path in dict.fromkeys(paths):
        is_list = path.suffix.lower() == ".jsonl"
        found += jobs.read_list(path, defaults) if is_list else [dataclasses.replace(defaults, path=path)]
    if not found:
        raise InvalidInput(f"there is no job in {', '.join(map(str, paths))}")
    return found


def batch(
    context: typer.Context,
    paths: Annotated[
        list[Path],
        typer.Argument(
            metavar="PATH... [-- PROGRAM ARGS]",
            readable=False,
            help="Each is a job: a C++ source, a CMake folder, a script or an operator. A .jsonl file lists jobs.",
        ),
    ],
    results: many.Results = None,
    junit: Annotated[
        Path | None, typer.Option(metavar="F.xml", readable=False, help="Write the results as JUnit XML.")
    ] = None,
    workers: many.Workers = None,
    scheduler: many.Scheduler = None,
    timeout: many.Timeout = jobs.DEFAULT_TIMEOUT,
    memory: many.Memory = jobs.DEFAULT_MEMORY,
    defines: Annotated[list[str] | None, typer.Option("-D", metavar="NAME[=VALUE]", help="Define a macro.")] = None,
    includes: run.Includes = None,
    files: many.Files = None,
    uses: many.Uses = None,
    soc: run.Soc = DEFAULT_SOC,
    no_check: run.NoCheck = False,
    no_auto_sync: run.NoAutoSync = False,
    strict: run.Strict = False,
    pedantic: run.Pedantic = False,
    accept: run.Accept = None,
    build_only: run.BuildOnly = False,
    operator: many.IsOperator = False,
    reference: many.Reference = "",
    rtol: many.Rtol = None,
    atol: many.Atol = None,
) -> None:
    """Run many programs, each in its own process and folder, with limits on time and memory."""
    parts = (define.partition("=") for define in defines or ())
    defaults = Job(
        (),
        args=context.meta["program_arguments"],
        defines={name: value if has_value else None for name, has_value, value in parts},
        includes=includes or (),
        files=files or (),
        uses=uses or (),
        soc=soc,
        check=not no_check,
        auto_sync=not no_auto_sync,
        strict=strict,
        pedantic=pedantic,
        accept=accept or (),
        build_only=build_only,
        timeout=timeout,
        memory=memory,
        operator=operator,
        reference=reference,
        rtol=rtol,
        atol=atol,
    )
    tasks = jobs.tasks_of(_jobs(paths, defaults))
    outputs = many.checked({"results": results, "JUnit report": junit}, [*paths, *map(Path, accept or ())])
    with (
        many.showing(len(tasks), results) as progress,
        running.runner(workers, scheduler, results, outputs) as runner,
    ):

        def announce(result: Result) -> None:
            if not results and not sys.stdout.isatty():
                print(json.dumps(result.to_json()), flush=True)
            progress.add(result)

        ended = runner.run(tasks, announce)
        entries = accepting.entries_of({file: 0 for task in tasks if task.check for file in task.accept})
        for note in accepting.unmatched(entries, [finding for result in ended for finding in result.report.findings]):
            progress.console.print(many.printable(f"note: {note} of any job"))
    if junit:
        from ascsim.batch.junit import render

        Destination("JUnit report", junit).write([render(ended)])
    raise typer.Exit(many.exit_code(progress.statuses))
