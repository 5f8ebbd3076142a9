"""A job's verdict, and the file that keeps verdicts. Its lines are a contract: keys may be added, never changed."""

import contextlib
import dataclasses
import fcntl
import json
import os
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, BinaryIO, Self

from ascsim.batch.jobs import Task
from ascsim.errors import InvalidInput
from ascsim.report import Report

SCHEMA = 1
MAX_OUTPUT = 256 << 20
# In the message of a job that the machine has let down, which is no verdict on the job.
MACHINE_TROUBLE = re.compile("the build ran out|cannot use the cache|raise `ulimit|ended without a report")
_LINE_START = b'{"schema": '


def limits_of(task: Task) -> dict[str, float]:
    return {"time": task.timeout, "memory": task.memory, "output": MAX_OUTPUT}


@dataclass
class Result:
    name: str
    report: Report
    seconds: float = 0
    peak_memory: int = 0
    stdout: str = ""
    stderr: str = ""
    exceeded: str = ""  # the key of the limit that stopped the job
    limits: dict[str, float] = field(default_factory=dict)  # `time`, `memory` and `output`
    host: str = ""
    fingerprint: str = ""  # of its settings and its files' contents, and of ascsim
    path: str = ""  # the job's first
    reads: list[str] | None = None  # see reads.py
    reads_digest: str = ""  # of what those held, if that is known
    resumed: bool = field(default=False, compare=False)  # it was read from an earlier run's file

    @property
    def status(self) -> str:
        return self.report.status

    @property
    def task_us(self) -> float | None:
        """The predicted time of all its launches, if each has one."""
        times = [launch.task_us for launch in self.report.launches]
        return sum(filter(None, times)) if times and None not in times else None

    @property
    def summary(self) -> str:
        """One line on what is wrong."""
        if errors := self.report.errors:
            text, sites = f"{errors[0].kind}: {errors[0].message}", errors[0].sites
        else:
            first, *rest = self.report.message.splitlines() or [""]
            text, sites = next((line for line in rest if "error" in line), first), self.report.sites
            if text.startswith("the program exited") and (said := self.stderr.strip() or self.stdout.strip()):
                text += f", after printing: {said.splitlines()[-1][:200]}"
        return text + "".join(f" ({os.path.basename(site.file)}:{site.line})" for site in sites[:1])

    def to_json(self) -> dict[str, Any]:
        head = {"schema": SCHEMA, "name": self.name, "status": self.status, "summary": self.summary}
        own = {key: value for key, value in vars(self).items() if key not in ("report", "resumed")}
        return {**head, "task_us": self.task_us, **own, "report": self.report.to_json()}

    @classmethod
    def from_json(cls, record: dict[str, Any]) -> Self:
        known = {entry.name: record[entry.name] for entry in dataclasses.fields(cls) if entry.name in record}
        known["report"] = Report.from_json(record["report"])
        return cls(**known)


def _read(file: Iterable[bytes], path: Path) -> tuple[dict[str, Result], int]:
    """The last result of each name, and the size of the lines that are whole."""
    results, size = {}, 0
    for number, line in enumerate(file, 1):
        try:
            if line.strip():
                record = json.loads(line)
                if record["schema"] > SCHEMA:
                    raise InvalidInput(f"{path} was written by a later version of ascsim")
                results[record["name"]] = dataclasses.replace(Result.from_json(record), resumed=True)
        except (ValueError, LookupError, TypeError, AttributeError, RecursionError) as error:
            is_unfinished = isinstance(error, ValueError) and not line.endswith(b"\n")
            if is_unfinished and line.startswith(_LINE_START[: len(line)]):
                break  # cut off by a kill
            raise InvalidInput(f"line {number} of {path} is not a result of ascsim batch") from None
        size += len(line)
    return results, size


def read_results(path: str | os.PathLike[str]) -> list[Result]:
    """The latest result of each job in a results file."""
    try:
        with open(path, "rb") as file:
            return list(_read(file, Path(path))[0].values())
    except OSError as error:
        raise InvalidInput(f"cannot read {path}: {error.strerror}") from None


@contextlib.contextmanager
def _explained(path: Path) -> Iterator[None]:
    try:
        yield
    except BlockingIOError:
        raise InvalidInput(f"another batch is writing its results to {path}") from None
    except OSError as error:
        raise InvalidInput(f"cannot write the results to {path}: {error.strerror}") from None


class ResultsFile:
    """Only ever grows, by whole lines that are on the disk before anyone hears of them."""

    def __init__(self, path: Path, file: BinaryIO) -> None:
        self._path, self._file = path, file
        fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        file.seek(0)
        self.earlier, size = _read(file, path)
        file.truncate(size)
        if size and os.pread(file.fileno(), 1, size - 1) != b"\n":
            file.write(b"\n")

    def add(self, result: Result) -> None:
        with _explained(self._path):
            self._file.write(f"{json.dumps(result.to_json())}\n".encode())
            self._file.flush()
            os.fsync(self._file.fileno())


@contextlib.contextmanager
def opened(path: Path) -> Iterator[ResultsFile]:
    with _explained(path):
        if path.exists() and not path.is_file():
            raise InvalidInput(f"cannot write the results to {path}: it is not a file")
        file = path.open("a+b")
    try:
        with _explained(path):
            results = ResultsFile(path, file)
        yield results
    finally:
        with contextlib.suppress(OSError):  # a line that a full disk refused has been reported
            file.close()
