"""`ascsim run`."""

import contextlib
import itertools
from pathlib import Path
from typing import Annotated, Any

import typer
import typer.core

from ascsim.cli import debugging
from ascsim.cli.outcome import carry_out, write_refusal
from ascsim.device.options import Caches, Options
from ascsim.errors import InvalidInput
from ascsim.platform.chip import DEFAULT_SOC
from ascsim.runner.program import Request

MAX_TIMEOUT = 10**6


class RunCommand(typer.core.TyperCommand):
    """Keeps what follows `--` for the program."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        end = args.index("--") if "--" in args else len(args)
        ctx.meta["program_arguments"] = args[end + 1 :]
        try:
            return super().parse_args(ctx, args[:end])
        except Exception as error:
            if ctx.info_name == "run" and hasattr(error, "format_message"):  # Typer does not export its usage error
                _report_wrong_call(args[:end], error.format_message())
            raise


def _report_wrong_call(words: list[str], message: str) -> None:
    """Or an earlier run's report would pass for this one's."""
    named = (word.removeprefix("--report=") for word in words if word.startswith("--report="))
    following = (word for option, word in itertools.pairwise(words) if option == "--report")
    for name in (*named, *following):
        # In a wrong call, any other name may be an input that was meant to follow the report's.
        if name.lower().endswith(".json"):
            with contextlib.suppress(InvalidInput):
                write_refusal(Path(name), message)


def _seconds(value: float | None) -> float | None:
    if value is not None and not 0 < value <= MAX_TIMEOUT:
        raise typer.BadParameter(f"give more than 0 seconds, and at most {MAX_TIMEOUT}")
    return value


# The options that other commands take too.
Includes = Annotated[list[Path] | None, typer.Option("-I", metavar="DIR", help="Search this folder for headers.")]
Soc = Annotated[str, typer.Option(metavar="NAME", help="The chip, or the path of a platform ini file.")]
NoCheck = Annotated[bool, typer.Option("--no-check", help="Compute values only.")]
NoAutoSync = Annotated[bool, typer.Option("--no-auto-sync", help="Check as if built with --cce-auto-sync=off.")]
StartingCaches = Annotated[
    Caches, typer.Option(help="Time each launch as if it had just run, on empty caches, or after the earlier ones.")
]
BuildOnly = Annotated[bool, typer.Option("--build-only", help="Only check that it builds for the chip.")]
Strict = Annotated[bool, typer.Option("--strict", help="Make warnings errors.")]
Pedantic = Annotated[bool, typer.Option("--pedantic", help="Also warn of leaks and needless synchronisation.")]
Accept = Annotated[
    list[str] | None, typer.Option(metavar="FILE", help="Accept the known findings that this file lists.")
]
Timeout = Annotated[
    float | None, typer.Option(metavar="SECONDS", callback=_seconds, help="Stop the program after this long.")
]
ReportFile = Annotated[
    Path | None, typer.Option(metavar="F.json", readable=False, help="Write the report here, whatever the outcome.")
]
TraceFile = Annotated[
    Path | None,
    typer.Option(metavar="F.json", readable=False, help="Write the estimated timeline as a trace for Perfetto."),
]
PageFile = Annotated[
    Path | None,
    typer.Option(metavar="F.html", readable=False, help="Write a page with the findings and where the time goes."),
]
CsvFile = Annotated[
    Path | None,
    typer.Option(metavar="F.csv", readable=False, help="Write the estimated times as msprof's op_summary."),
]


def run(
    context: typer.Context,
    paths: Annotated[
        list[Path],
        typer.Argument(
            metavar="PATH... [-- PROGRAM ARGS]", readable=False, help="C++ sources, a CMake folder or a Python script."
        ),
    ],
    defines: Annotated[
        list[str] | None,
        typer.Option("-D", metavar="NAME[=VALUE]", help="Define a macro, or a variable that the CMake project uses."),
    ] = None,
    includes: Includes = None,
    soc: Soc = DEFAULT_SOC,
    build_only: BuildOnly = False,
    no_check: NoCheck = False,
    no_timing: Annotated[bool, typer.Option("--no-timing", help="Estimate no times.")] = False,
    caches: StartingCaches = "warm",
    no_auto_sync: NoAutoSync = False,
    strict: Strict = False,
    pedantic: Pedantic = False,
    accept: Accept = None,
    timeout: Timeout = None,
    report: ReportFile = None,
    trace: TraceFile = None,
    html: PageFile = None,
    csv: CsvFile = None,
    target: Annotated[
        str, typer.Option(metavar="NAME", help="The executable to run, if the project has several.")
    ] = "",
    operators: Annotated[
        list[Path] | None,
        typer.Option("--op", metavar="DIR", readable=False, help="Offer this operator project's aclnn functions."),
    ] = None,
    gdb: Annotated[bool, typer.Option("--gdb", help="Build with full debug information, and run under gdb.")] = False,
    origins: debugging.Origins = None,
    dump: debugging.DumpLines = None,
    dump_to: debugging.DumpFolder = None,
    cores: debugging.Cores = "",
    iterations: debugging.Iterations = "",
    launch: debugging.Launch = None,
) -> None:
    """Build a program, run it and report its bugs."""
    try:
        if no_timing and (trace or html or csv):
            raise InvalidInput("--trace, --html and --csv show estimated times, so they do not go with --no-timing")
        wishes = debugging.options(origins, dump, dump_to, cores, iterations, launch)
    except InvalidInput as refusal:
        if report:
            write_refusal(report, str(refusal))
        raise
    options = Options(
        not no_check, not no_auto_sync, pedantic, not no_timing, bool(trace or html), accept or (), caches
    )
    arguments = context.meta["program_arguments"]
    request = Request(
        paths,
        arguments,
        defines or (),
        includes or (),
        target,
        soc,
        options._replace(**wishes),
        strict,
        timeout,
        gdb,
        operators or (),
        build_only=build_only,
    )
    raise typer.Exit(carry_out(request, {"report": report, "CSV": csv, "trace": trace, "page": html}))
