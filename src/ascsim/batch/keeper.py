"""The process that runs tasks one after another, and holds each to its limits.

It reads a task from each line of standard input, and answers with a line that has a `result` or an `error`. When its
input closes, as it does however the batch ends, it stops the job and clears up.
"""

import contextlib
import dataclasses
import json
import os
import resource
import selectors
import shutil
import signal
import socket
import sys
import tempfile
import time
import traceback
from pathlib import Path
from typing import NoReturn

import psutil

from ascsim import host
from ascsim.batch import reads
from ascsim.batch.jobs import Task
from ascsim.batch.results import Result, limits_of
from ascsim.device.options import Options
from ascsim.device.shared_run import READS_VARIABLE
from ascsim.errors import Error
from ascsim.findings import paths
from ascsim.report import Report
from ascsim.runner import program
from ascsim.toolchain import cache, processes
from ascsim.toolchain.home import home

KEPT_OUTPUT = 16 << 10  # at each end of each stream
MAX_FILE_BYTES = 16 << 30
_GRACE_SECONDS = 10  # for a stopped job to write its report
_WEIGHING_SECONDS = 0.025
_LISTING_SECONDS = 0.2  # finding a job's processes means reading all the machine's


class _Output:
    """A stream's start and end."""

    def __init__(self) -> None:
        self.size, self._start, self._end = 0, b"", b""

    def add(self, data: bytes) -> None:
        room = KEPT_OUTPUT - len(self._start)
        self.size += len(data)
        self._start, self._end = self._start + data[:room], (self._end + data[room:])[-KEPT_OUTPUT:]

    def text(self) -> str:
        left_out = self.size - len(self._start) - len(self._end)
        gap = f"\n[{left_out:,} bytes left out]\n" if left_out else ""
        return (self._start + gap.encode() + self._end).decode(errors="replace")


def _for_operator(task: Task, request: program.Request) -> program.Request:
    """Runs it as `ascsim op` does. With no arguments, it is only described."""
    job = {
        "path": task.paths[0],
        "name": task.target,
        "arguments": task.args,
        "outputs": [],
        "reference": task.reference,
        "tolerances": dict(zip(("rtol", "atol"), task.tolerances, strict=False)),
        "tiling": False,
        "build_only": task.build_only,
        "defines": task.defines,
        "includes": task.includes,
    }
    return dataclasses.replace(
        request, arguments=(), job=("operator" if task.args or task.build_only else "describe", job)
    )


def _report(task: Task) -> Report:
    for file in map(Path, dict.fromkeys(task.files)):
        try:
            shutil.copytree(file, file.name) if file.is_dir() else shutil.copy(file, file.name)
        except OSError as error:
            return Report(task.soc, "invalid", message=f"cannot copy {file}: {error.strerror or error}")
    options = Options(check=task.check, auto_sync=task.auto_sync, pedantic=task.pedantic, accept=task.accept)
    paths, includes = list(map(Path, task.paths)), list(map(Path, task.includes))
    request = program.Request(paths, task.args, task.defines, includes, task.target, task.soc, options, task.strict)
    request = dataclasses.replace(request, build_only=task.build_only)
    try:
        return program.run(_for_operator(task, request) if task.operator else request)
    except program.Interrupted as interrupted:
        return interrupted.report


def _become_job(task: Task, folder: Path, streams: list[int]) -> NoReturn:
    try:
        os.setsid()
        host.end_with_parent()
        signal.signal(signal.SIGINT, signal.default_int_handler)
        for number, stream in enumerate([os.open(os.devnull, os.O_RDONLY), *streams]):
            os.dup2(stream, number)
        for limit, most in ((resource.RLIMIT_CORE, 0), (resource.RLIMIT_FSIZE, MAX_FILE_BYTES)):
            with contextlib.suppress(ValueError):  # it is lower already
                resource.setrlimit(limit, (most, resource.getrlimit(limit)[1]))
        # If the machine itself runs out of memory, a job should be what goes.
        with contextlib.suppress(OSError):
            Path("/proc/self/oom_score_adj").write_text("1000")
        for name in ("work", "tmp"):
            (folder / name).mkdir()
        os.chdir(folder / "work")
        paths.started_in = Path.cwd()
        os.environ.update(TMPDIR=str(folder / "tmp"), PWD=os.getcwd())
        (folder / "reads").touch()
        os.environ[READS_VARIABLE] = str(folder / "reads")
        report = _report(task)
        signal.signal(signal.SIGINT, signal.SIG_IGN)
        (folder / "report.json").write_text(json.dumps(report.to_json()))
    except Exception:
        traceback.print_exc()
    finally:
        os._exit(0)


def _kill(victims: list[psutil.Process]) -> None:
    for process in victims:
        with contextlib.suppress(psutil.Error):
            process.kill()


def _kill_leftovers() -> None:
    """As a subreaper we inherit even those that left the job's session."""
    with contextlib.suppress(ChildProcessError):
        while True:
            if not os.waitpid(-1, os.WNOHANG)[0]:
                _kill(psutil.Process().children(recursive=True))
                os.wait()


def _weigh(members: list[psutil.Process]) -> int:
    total = 0
    for process in members:
        with contextlib.suppress(psutil.Error):
            total += process.memory_info().rss
    return total


class _RunningJob:
    def __init__(self, task: Task, folder: Path) -> None:
        self.limits, self.peak, self.exceeded, self.is_abandoned = limits_of(task), 0, "", False
        self._start, self._stopped_at = time.monotonic(), 0.0
        self._members: list[psutil.Process] = []
        self._next_listing = self._start + _LISTING_SECONDS
        (stdout, to_stdout), (stderr, to_stderr), (self._alive, held_by_job) = (os.pipe() for _ in range(3))
        self._pid = os.fork() or _become_job(task, folder, [to_stdout, to_stderr])
        for descriptor in (to_stdout, to_stderr, held_by_job):
            os.close(descriptor)
        self.outputs = {stdout: _Output(), stderr: _Output()}

    def _stop(self, limit: str) -> None:
        """Leaves the job's first process to report what had been found by then."""
        if not self._stopped_at:
            self.exceeded, self._stopped_at = limit, time.monotonic()
            if limit != "memory":
                os.kill(self._pid, signal.SIGINT)

    def _enforce(self, now: float) -> None:
        if now > self._next_listing:
            self._members, self._next_listing = psutil.Process().children(recursive=True), now + _LISTING_SECONDS
        self.peak = max(self.peak, used := _weigh(self._members))
        if used > self.limits["memory"]:
            self._stop("memory")
            _kill([member for member in self._members if member.pid != self._pid] or self._members)
        elif now - self._start > self.limits["time"]:
            self._stop("time")
        if self._stopped_at and now - self._stopped_at > _GRACE_SECONDS:
            os.kill(self._pid, signal.SIGKILL)

    def _read(self, stream: int) -> bool:
        self.outputs[stream].add(data := os.read(stream, 1 << 16))
        return bool(data)

    def _flooded(self) -> bool:
        return sum(output.size for output in self.outputs.values()) > self.limits["output"]

    def watch(self) -> float:
        """Returns when nothing of the job is left, with the time that it took."""
        with selectors.DefaultSelector() as selector:
            for descriptor in (*self.outputs, self._alive, sys.stdin.fileno()):
                selector.register(descriptor, selectors.EVENT_READ)
            next_weighing = 0.0
            while self._alive in selector.get_map():
                for key, _ in selector.select(_WEIGHING_SECONDS):
                    if key.fd == sys.stdin.fileno():
                        self.is_abandoned = True
                        self._stop("")
                    if key.fd not in self.outputs or not self._read(key.fd):
                        selector.unregister(key.fd)
                if self._flooded():
                    self._stop("output")
                if (now := time.monotonic()) > next_weighing:
                    self._enforce(now)
                    next_weighing = now + _WEIGHING_SECONDS
            seconds = time.monotonic() - self._start
            # The kernel knows of a peak that fell between two weighings.
            self.peak = max(self.peak, os.wait4(self._pid, 0)[2].ru_maxrss << 10)
            _kill_leftovers()
        for stream in self.outputs:
            os.set_blocking(stream, False)
            with contextlib.suppress(BlockingIOError):
                while self._read(stream):
                    pass
            os.close(stream)
        os.close(self._alive)
        if not self.exceeded:
            self.exceeded = "memory" if self.peak > self.limits["memory"] else "output" if self._flooded() else ""
        return seconds


def _blame(report: Report, limit: str, amount: float) -> None:
    """Words the end of a job as the limit's doing, in place of the signal's."""
    reason = f"the {limit} limit of " + (
        f"{amount:g} s ran out" if limit == "time" else f"{amount / 2**20:g} MiB was passed"
    )
    where = report.message.removeprefix("interrupted") if report.message.startswith("interrupted") else ""
    report.message = reason + where
    report.status = "findings" if report.errors else "failed"


def _run(task: Task) -> Result:
    if not task.paths[0].lower().endswith(".py"):
        home()  # its first use builds the headers, which is no job's time
    with tempfile.TemporaryDirectory(prefix="ascsim-job-", ignore_cleanup_errors=True) as folder:
        job = _RunningJob(task, Path(folder))
        seconds = job.watch()
        if job.is_abandoned:
            sys.exit()
        noted = reads.noted_in(Path(folder, "reads"), Path(folder))
        try:
            report = Report.from_json(json.loads(Path(folder, "report.json").read_bytes()))
        except (OSError, ValueError):
            report = Report(task.soc, "failed", message="the job's process ended without a report")
    if job.exceeded:
        _blame(report, job.exceeded, job.limits[job.exceeded])
    stdout, stderr = (output.text() for output in job.outputs.values())
    facts = round(seconds, 3), job.peak, stdout, stderr, job.exceeded, job.limits, socket.gethostname()
    return Result(task.name, report, *facts, reads=noted)


def _serve() -> None:
    host.adopt_orphans()
    os.environ.update({"ASCSIM_CACHE": str(cache.folder()), processes.IN_GROUP: "1"})
    os.environ.setdefault("ASCSIM_THREADS", "1")  # the other CPUs have jobs of their own
    for line in sys.stdin:
        try:
            answer: dict[str, object] = {"result": _run(Task(**json.loads(line))).to_json()}
        except (Error, OSError) as error:
            answer = {"error": str(error)}
        try:
            print(json.dumps(answer), flush=True)
        except BrokenPipeError:
            os._exit(0)


if __name__ == "__main__":
    _serve()
