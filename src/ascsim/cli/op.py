"""`ascsim op`. The work is done in a child process, so that a crash or a hang becomes a report."""

import tempfile
from pathlib import Path
from typing import Annotated

import typer

from ascsim.cli import debugging, run
from ascsim.cli.destination import Destination
from ascsim.cli.outcome import carry_out
from ascsim.device.options import Options
from ascsim.errors import InvalidInput
from ascsim.platform.chip import DEFAULT_SOC
from ascsim.report import EXIT_CODES
from ascsim.runner.program import Request

_ARGUMENTS = (
    "Inputs in order, or NAME=VALUE for an input, an attribute or an output. An input is x.npy, x.bin:float16:8x64, "
    "random:float16:8x64 or numbers such as [1,2]; repeat a NAME for a list. With none, "
    "the definition is shown."
)


def _tolerance(value: float | None) -> float | None:
    if value is not None and not value >= 0:
        raise typer.BadParameter("give 0 or more")
    return value


def op(
    path: Annotated[
        Path,
        typer.Argument(metavar="DIR", readable=False, help="A folder with op_host/ and op_kernel/, or a .py file."),
    ],
    arguments: Annotated[list[str] | None, typer.Argument(metavar="[ARG]...", help=_ARGUMENTS)] = None,
    outputs: Annotated[
        list[Path] | None,
        typer.Option("-o", "--output", metavar="FILE", readable=False, help="Write the next output, as .npy or .bin."),
    ] = None,
    reference: Annotated[
        str, typer.Option(metavar="F.py[:NAME]", help="Compare with this function: `reference`, or a torch `Model`.")
    ] = "",
    rtol: Annotated[float | None, typer.Option(callback=_tolerance, help="The relative tolerance.")] = None,
    atol: Annotated[
        float | None, typer.Option(callback=_tolerance, help="The absolute tolerance. By default it follows the scale.")
    ] = None,
    tiling: Annotated[bool, typer.Option("--tiling", help="Print the tiling as JSON, and run no kernel.")] = False,
    name: Annotated[str, typer.Option(metavar="TYPE", help="The operator, if the project has several.")] = "",
    defines: Annotated[list[str] | None, typer.Option("-D", metavar="NAME[=VALUE]", help="Define a macro.")] = None,
    includes: run.Includes = None,
    soc: run.Soc = DEFAULT_SOC,
    build_only: run.BuildOnly = False,
    no_check: run.NoCheck = False,
    caches: run.StartingCaches = "warm",
    no_auto_sync: run.NoAutoSync = False,
    strict: run.Strict = False,
    pedantic: run.Pedantic = False,
    accept: run.Accept = None,
    timeout: run.Timeout = None,
    report: run.ReportFile = None,
    trace: run.TraceFile = None,
    html: run.PageFile = None,
    csv: run.CsvFile = None,
    origins: debugging.Origins = None,
    dump: debugging.DumpLines = None,
    dump_to: debugging.DumpFolder = None,
    cores: debugging.Cores = "",
    iterations: debugging.Iterations = "",
    launch: debugging.Launch = None,
) -> None:
    """Run an operator on arrays in files, and report its bugs."""
    if tiling and (outputs or reference):
        raise InvalidInput("--tiling runs no kernel, so there is nothing for -o or --reference")
    if build_only and (outputs or reference or tiling):
        raise InvalidInput("--build-only runs nothing, so it does not go with -o, --reference or --tiling")
    files = {"report": report, "CSV": csv, "trace": trace, "page": html}
    destinations = [Destination("output", file) for file in outputs or ()]
    others = [Destination(what, file) for what, file in files.items() if file]
    sources = [Path(argument.rpartition("=")[2].partition(":")[0]) for argument in arguments or ()]
    for index, destination in enumerate(destinations):
        destination.check(sources, others + destinations[:index])
    with tempfile.TemporaryDirectory(prefix="ascsim-op-") as folder:
        staged = [Path(folder, f"{index}{entry.path.suffix.lower()}") for index, entry in enumerate(destinations)]
        job = {
            "path": str(path),
            "name": name,
            "arguments": arguments or [],
            "outputs": list(map(str, staged)),
            "reference": reference,
            "tolerances": {"rtol": rtol, "atol": atol},
            "tiling": tiling,
            "build_only": build_only,
            "defines": defines or [],
            "includes": list(map(str, includes or ())),
        }
        options = Options(
            not no_check, not no_auto_sync, pedantic, timeline=bool(trace or html), accept=accept or (), caches=caches
        )
        request = Request(
            [path],
            soc=soc,
            options=options._replace(**debugging.options(origins, dump, dump_to, cores, iterations, launch)),
            strict=strict,
            timeout=timeout,
            job=("operator", job),
            build_only=build_only,
        )
        exit_code = carry_out(request, files, sources)
        # The job gives a file its name only when it is whole. It does not know that --strict made a warning an error.
        if exit_code != EXIT_CODES["findings"] and all(file.exists() for file in staged):
            for destination, file in zip(destinations, staged, strict=True):
                destination.copy_from(file)
    raise typer.Exit(exit_code)


def install(
    paths: Annotated[
        list[Path], typer.Argument(metavar="DIR...", readable=False, help="Operators, or folders that hold them.")
    ],
    target: Annotated[
        Path, typer.Option("--to", metavar="DIR", readable=False, help="The package, for ASCEND_CUSTOM_OPP_PATH.")
    ],
    defines: Annotated[list[str] | None, typer.Option("-D", metavar="NAME[=VALUE]", help="Define a macro.")] = None,
    includes: run.Includes = None,
) -> None:
    """Write the libcust_opapi.so in which an extension finds these operators. Each builds at its first call."""
    from ascsim.operators.projects import packaging

    names = packaging.install(target, paths, defines or (), includes or ())
    print(f"installed {len(names)} aclnn function{'s' * (len(names) != 1)} in {target}")
