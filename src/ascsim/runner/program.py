"""Builds a program and runs it in a child process."""

import contextlib
import os
import shutil
import signal
import subprocess
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ascsim.device.options import Options
from ascsim.errors import Error, InvalidInput, Unsupported
from ascsim.findings import accepting
from ascsim.findings.records import Reader
from ascsim.isa import arch_of
from ascsim.platform.chip import DEFAULT_SOC, select
from ascsim.report import Report
from ascsim.runner.log import Log
from ascsim.toolchain import cache, compiler, launchers, processes
from ascsim.toolchain.driver import SOURCE_SUFFIXES
from ascsim.toolchain.home import building_for

# How long a program has to say where it is, before it is killed.
_GRACE_SECONDS = 2


@dataclass(frozen=True)
class Request:
    paths: Sequence[Path]
    arguments: Sequence[str] = ()
    defines: Sequence[str] = ()
    includes: Sequence[Path] = ()
    target: str = ""
    soc: str = DEFAULT_SOC
    options: Options = Options()  # noqa: RUF009 - immutable
    strict: bool = False
    timeout: float | None = None
    debugger: bool = False
    operators: Sequence[Path] = ()  # projects whose aclnn functions the program calls
    job: tuple[str, Any] | None = None  # one of child.py, with its details, which runs in place of `paths`
    build_only: bool = False


class Interrupted(KeyboardInterrupt):
    """Ctrl-C, with what had been found by then."""

    def __init__(self, report: Report) -> None:
        self.report = report


def _is_linked_by_us(path: Path) -> bool:
    return (
        path.suffix.lower() not in SOURCE_SUFFIXES
        and path.is_file()
        and os.access(path, os.X_OK)
        and b"ascsim_start" in path.read_bytes()
    )


def _is_script(path: Path) -> bool:
    return path.suffix.lower() == ".py" and not path.is_dir()


def _build(request: Request) -> Path:
    first = request.paths[0]
    if request.target and first.is_file():
        raise InvalidInput(f"--target picks an executable of a CMake folder, and {first} is a file")
    if any(map(_is_script, request.paths)):
        if len(request.paths) > 1 or request.defines or request.includes or request.operators:
            raise InvalidInput("a Python script runs alone, with no -D or -I or --op; put its own arguments after --")
        if not os.access(first, os.R_OK):
            raise InvalidInput(f"cannot read {first}: {'permission denied' if first.exists() else 'no such file'}")
        return first
    if len(request.paths) == 1 and _is_linked_by_us(first):
        if request.defines or request.includes or request.operators:
            raise InvalidInput(f"{first} is built already, so -D, -I and --op cannot take effect; give its sources")
        return first
    for folder in request.includes:
        if not folder.is_dir():
            raise InvalidInput(f"-I names {folder}, which is not a folder")
    packages = [launchers.aclnn_package(project, request.includes) for project in request.operators]
    includes = [f"-I{folder.absolute()}" for folder in (*request.includes, *(top / "include" for top in packages))]
    settings = compiler.Settings(request.defines, includes, compiler.DEBUG_FLAGS if request.debugger else ())
    if first.is_dir() and len(request.paths) == 1:
        from ascsim.toolchain import projects

        return projects.build(first, settings, request.target)
    for path in request.paths:
        if path.suffix.lower() not in SOURCE_SUFFIXES and path.exists():
            raise InvalidInput(
                f"{path} is not a source file ({', '.join(SOURCE_SUFFIXES)}); give sources, or one CMake folder"
            )
    if headers := launchers.launch_headers(request.paths):
        settings = settings._replace(preprocessor_flags=[*includes, f"-I{headers[0]}"], has_launchers=True)
    objects = [compiler.compile_source(path, settings).object for path in dict.fromkeys(request.paths)]
    libraries = [str(top / "lib/libcust_opapi.so") for top in packages]
    return compiler.link(objects, is_executable=True, flags=libraries)


def _wait(process: "subprocess.Popen[bytes]", timeout: float | None) -> str:
    """Returns why the program was cut short, if it was."""
    try:
        process.wait(timeout)
        return ""
    except subprocess.TimeoutExpired:
        reason = f"the time limit of {timeout:g} s ran out"
    except KeyboardInterrupt:
        reason = "interrupted"
    process.send_signal(signal.SIGXCPU)
    with contextlib.suppress(subprocess.TimeoutExpired, KeyboardInterrupt):
        process.wait(_GRACE_SECONDS)
    return reason


def _debug(command: list[str]) -> int:
    if not shutil.which("gdb"):
        raise InvalidInput("--gdb needs gdb, which is not installed")
    printers = Path(__file__).parents[1] / "tracing" / "gdb_printers.py"
    setup = ("set breakpoint pending on", "set print thread-events off", "skip -gfile ascsim/*.h", f"source {printers}")
    # Ctrl-C is for gdb. A handler, unlike SIG_IGN, is not inherited.
    signal.signal(signal.SIGINT, lambda *_: None)
    return subprocess.call(["gdb", "-q", *(f"-iex={line}" for line in setup), "--args", *command])


def _job_of(request: Request) -> tuple[str, Any]:
    module = _build(request)
    return "script" if _is_script(module) else "program", str(module.absolute())


def _execute(request: Request, report: Report) -> None:
    options = request.options._replace(accept=accepting.checked(request.options.accept))
    options = options._replace(explains_nan=options.check and not request.debugger)
    job, details = request.job or _job_of(request)
    if request.build_only:
        report.notes.append("it was only built, and nothing ran")
        if job == "script":
            raise InvalidInput("--build-only is for C++; a Python script has no build")
        if not request.job:
            return
    with contextlib.closing(Log(None if request.soc == DEFAULT_SOC else request.soc, options)) as log:
        command = [*processes.child(job, details=details, run=log.run), request.paths[0].stem, *request.arguments]
        if request.debugger:
            exit_code, cut_short = _debug(command), ""
        else:
            with processes.started(command) as process:
                cut_short = _wait(process, request.timeout)
            exit_code = process.returncode
        log.end_workers(reader := Reader(report))
        reader.close(exit_code, cut_short)
    if cut_short == "interrupted":
        raise KeyboardInterrupt
    if options.check and (report.launches or report.findings):
        entries = [*accepting.entries_of(options.accept), *accepting.comments_in(request.paths)]
        report.notes += accepting.unmatched(entries, report.findings)
    _check_debugging(options, report)


def _check_debugging(options: Options, report: Report) -> None:
    """Says what was asked to be shown and is not. Only a run that is otherwise sound fails for that."""
    of_launch = "" if options.launch is None else f" number {options.launch}"
    missing = [origin.message for origin in report.origins if not origin.value]
    report.origins = [origin for origin in report.origins if origin.value]
    if options.origins and not missing and not report.origins:
        missing.append(f"--origin has nothing to show, since there was no launch{of_launch}")
    for file, line in options.dump_lines:
        if not any(dump["line"] == line and Path(dump["file"]).resolve().match(file) for dump in report.dumps):
            is_narrowed = options.dump_cores or options.dump_iterations or of_launch
            where = " in the chosen cores, iterations and launch" if is_narrowed else ""
            missing.append(f"--dump has nothing to show for {Path(file).name}:{line}, which uses no tensor{where}")
    if missing and not (report.message or report.errors):
        raise InvalidInput("; ".join(missing))
    report.notes += missing


def _conclude(report: Report, strict: bool) -> Report:
    for finding in report.findings if strict else ():
        finding.severity = "error"
    if report.errors:
        # What the program did after a bug says little, but a missing API still explains why the run is short.
        if report.status == "failed" and report.message.startswith("the program exited"):
            report.message = ""
        report.status = "findings"
    # NaN may be just what a run that succeeds was meant to give.
    if report.status in ("failed", "findings"):
        is_explained = any(origin.birth is not None or origin.reason == "mismatch" for origin in report.origins)
        shown = {origin.element for origin in report.origins if origin.reason == "mismatch"}
        report.origins = [
            origin
            for origin in report.origins
            if origin.reason != "nan"
            or (origin.element not in shown and (origin.birth is not None or not is_explained))
        ]
    else:
        report.origins = [origin for origin in report.origins if origin.reason != "nan"]
    return report


def run(request: Request) -> Report:
    """Every outcome is a report, a program that does not build too."""
    report = Report(request.soc)
    try:
        report.soc = (platform := select(request.soc)).name
        with cache.holding(), building_for(arch_of(platform)):
            _execute(request, report)
    except (Error, OSError) as error:
        report.status, report.message = "unsupported" if isinstance(error, Unsupported) else "invalid", str(error)
    except KeyboardInterrupt:
        report.status, report.message = "failed", report.message or "interrupted"
        raise Interrupted(_conclude(report, request.strict)) from None
    return _conclude(report, request.strict)
