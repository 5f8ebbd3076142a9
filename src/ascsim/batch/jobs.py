"""What to run: a job as users give it, and checked, as a task that can be sent to another process."""

import dataclasses
import difflib
import functools
import json
import os
import re
import shlex
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from ascsim import sizes
from ascsim.errors import InvalidInput
from ascsim.findings import accepting
from ascsim.platform.chip import DEFAULT_SOC, select

AnyPath = str | os.PathLike[str]
Paths = AnyPath | Sequence[AnyPath]

MAX_JOBS = 10**6
MAX_LIST_BYTES = 256 << 20
MAX_TIMEOUT = 10**6
MIN_MEMORY = 64 << 20
DEFAULT_TIMEOUT = 300
DEFAULT_MEMORY = "4G"
_PATH_KEYS = ("path", "includes", "files", "uses", "accept")
# Of an operator's argument or reference: what comes before its file's path, the path, and what follows.
_NAMED_FILE = re.compile(r"(\w+=|)(.*\.(?:npy|bin|py))((?::[^:]*)*)", re.IGNORECASE | re.DOTALL)


@dataclass(frozen=True)
class Job:
    """One program, with the settings of `ascsim.run`, or one call of an operator, with those of `ascsim op`."""

    path: Paths
    _: KW_ONLY
    name: str = ""  # by default the path, with the settings that differ from the usual
    args: Sequence[object] = ()
    defines: Mapping[str, object] = field(default_factory=dict)
    includes: Paths = ()
    files: Paths = ()  # copied into the job's working folder
    uses: Paths = ()  # what else it reads where it lies
    target: str = ""  # a project's executable or operator, if it has several
    operator: bool = False  # a folder with op_host/, or a job with a reference, is one anyway
    reference: AnyPath = ""
    rtol: float | None = None
    atol: float | None = None
    soc: str = DEFAULT_SOC
    check: bool = True
    auto_sync: bool = True
    strict: bool = False
    pedantic: bool = False
    accept: Paths = ()  # files of known findings
    build_only: bool = False
    timeout: float = DEFAULT_TIMEOUT
    memory: int | str = DEFAULT_MEMORY  # bytes, or a size such as "512M"


class Task(NamedTuple):
    """Plain JSON values, with every path absolute."""

    name: str
    paths: list[str]
    args: list[str]
    defines: list[str]
    includes: list[str]
    files: list[str]
    uses: list[str]
    target: str
    soc: str
    check: bool
    auto_sync: bool
    strict: bool
    pedantic: bool
    timeout: float
    memory: int
    operator: bool = False
    reference: str = ""
    tolerances: Sequence[float | None] = ()  # relative and absolute
    accept: Sequence[str] = ()
    build_only: bool = False

    def named_files(self) -> list[str]:
        texts = [*self.args, self.reference] if self.operator else []
        return [match[2] for text in texts if (match := _NAMED_FILE.fullmatch(text))]

    def moved(self, move: Callable[[str], str]) -> "Task":
        """With each of its paths changed."""
        lists: dict[str, Any] = {key: list(map(move, getattr(self, key))) for key in ("paths", *_PATH_KEYS[1:])}
        if self.operator:
            lists |= {"args": [_moved(text, move) for text in self.args], "reference": _moved(self.reference, move)}
        return self._replace(**lists, soc=move(self.soc) if os.path.isabs(self.soc) else self.soc)


def _moved(text: str, move: Callable[[str], str]) -> str:
    match = _NAMED_FILE.fullmatch(text)
    return match[1] + move(match[2]) + match[3] if match else text


def is_operator(job: Job) -> bool:
    folders = (os.path.join(path, "op_host") for path in paths_of("path", job.path))
    return (
        _expect("operator", job.operator, bool, "true or false")
        or bool(job.reference)
        or any(map(os.path.isdir, folders))
    )


def _operator_settings(job: Job) -> tuple[bool, str, Sequence[float | None]]:
    tolerances = [job.rtol, job.atol] if job.rtol is not None or job.atol is not None else []
    for tolerance in tolerances:
        if tolerance is not None and not _expect("a tolerance", tolerance, int | float, "a number") >= 0:
            raise InvalidInput(f"a tolerance must be 0 or more, not {tolerance}")
    if tolerances and not job.reference:
        raise InvalidInput("rtol and atol need a reference")
    if not is_operator(job):
        return False, "", ()
    first, *others = paths_of("path", job.path)
    if job.build_only and job.reference:
        raise InvalidInput("build_only runs nothing, so it does not go with a reference")
    if others or not (job.args or job.build_only or job.reference):
        raise InvalidInput(f"{first} is an operator, so it runs alone and needs arguments, such as random:float16:8x64")
    return True, _text("reference", job.reference), tolerances


def _expect(key: str, value: object, kind: Any, wanted: str) -> Any:
    if not isinstance(value, kind) or (isinstance(value, bool) and kind is not bool):
        raise InvalidInput(f"{key} must be {wanted}, not {value!r}")
    return value


def _text(key: str, value: object) -> str:
    text = str(_expect(key, value, str | int | float | os.PathLike, "text or a number"))
    if re.search("[\0\ud800-\udc7f\udd00-\udfff]", text):
        raise InvalidInput(f"{key} holds a character that no program can be given: {text!r}")
    return text


def paths_of(key: str, given: object) -> list[str]:
    entries = given if isinstance(given, list | tuple) else [given]
    return [_text(key, _expect(key, entry, str | os.PathLike, "a path or a list of paths")) for entry in entries]


def _defines(given: object) -> list[str]:
    defines = _expect("defines", given, Mapping, 'a mapping such as {"TILE": 512}')
    values = {name: int(value) if isinstance(value, bool) else value for name, value in defines.items()}
    return [_text("defines", name if value is None else f"{name}={value}") for name, value in values.items()]


def _bytes(size: object) -> int:
    text = str(_expect("memory", size, int | str, "a size such as 512M or 4G"))
    count = sizes.parse("memory", text)
    if not MIN_MEMORY <= count < 1 << 50:
        raise InvalidInput(f"memory must be at least 64M and under 1024T, and {text} is {count} bytes")
    return count


@functools.lru_cache(64)
def _shipped_chip(name: str) -> str:
    return select(name).name


def _is_file(soc: str) -> bool:
    return soc.lower().endswith(".ini") or os.sep in soc


def _chip(soc: str) -> str:
    if not _is_file(soc):
        return _shipped_chip(soc)
    select(soc)
    return os.path.abspath(soc)


def task_of(job: Job) -> Task:
    _expect("a job", job, Job, "an ascsim.batch.Job")
    paths, includes, files, uses, accept = (paths_of(key, getattr(job, key)) for key in _PATH_KEYS)
    if not paths or not all(paths):
        raise InvalidInput("path is empty")
    if not 0 < _expect("timeout", job.timeout, int | float, "a number of seconds") <= MAX_TIMEOUT:
        raise InvalidInput(f"timeout must be more than 0 seconds, and at most {MAX_TIMEOUT}")
    args = [_text("args", entry) for entry in _expect("args", job.args, list | tuple, "a list")]
    defines, soc, target = _defines(job.defines), _text("soc", job.soc), _text("target", job.target)
    check, auto_sync, strict, pedantic = (
        _expect(key, getattr(job, key), bool, "true or false") for key in ("check", "auto_sync", "strict", "pedantic")
    )
    words = [*paths, *(f"-D{define}" for define in defines), *["--target", target] * bool(target)]
    words += ["--soc", soc] * (soc != DEFAULT_SOC) + ["--", *args] * bool(args)
    name = _text("name", job.name) or (paths[0] if len(words) == 1 else shlex.join(words))
    task = Task(
        *(name, paths, args, defines, includes, files, uses, target, _chip(soc)),
        *(check, auto_sync, strict, pedantic, job.timeout, _bytes(job.memory), *_operator_settings(job)),
        accept=accepting.checked(accept),
        build_only=_expect("build_only", job.build_only, bool, "true or false"),
    ).moved(os.path.abspath)
    if len({os.path.basename(file) for file in task.files}) < len(set(task.files)):
        raise InvalidInput(f"two of the files would have the same name in the job's folder: {', '.join(files)}")
    return task


def tasks_of(jobs: Iterable[Job]) -> list[Task]:
    tasks: dict[str, Task] = {}
    for job in _expect("jobs", jobs, Iterable, "a list of jobs"):
        task = task_of(job)
        if task.name in tasks:
            raise InvalidInput(f"two jobs are named {task.name!r}; give each a name of its own")
        if len(tasks) == MAX_JOBS:
            raise InvalidInput(f"there are more jobs than the limit of {MAX_JOBS:,}")
        tasks[task.name] = task
    return list(tasks.values())


def _listed_job(line: str, folder: Path, defaults: Job) -> Job:
    try:
        record = json.loads(line)
    except (ValueError, RecursionError) as error:
        raise InvalidInput(f"not JSON ({getattr(error, 'msg', error)}); a list has one whole object a line") from None
    keys = [entry.name for entry in dataclasses.fields(Job)]
    if not isinstance(record, dict):
        raise InvalidInput('a job is an object such as {"path": "add.asc"}')
    if "fingerprint" in record:
        raise InvalidInput("this is a file of results, not a list of jobs; name it with --results")
    for key in record.keys() - keys:
        close = difflib.get_close_matches(key.lower(), keys, n=1)
        raise InvalidInput(f"unknown key {key!r}; " + (f"did you mean {close[0]}?" if close else f"use {keys}"))
    if not record.get("path"):
        raise InvalidInput("the job has no path")
    record = {key: value for key, value in record.items() if value is not None}
    for key in record.keys() & _PATH_KEYS:
        own = [os.path.join(*folder.parts, path) for path in paths_of(key, record[key])]
        record[key] = [*own, *paths_of(key, getattr(defaults, key))]
    if isinstance(record.get("defines"), dict):
        record["defines"] = {**defaults.defines, **record["defines"]}
    if isinstance(record.get("soc"), str) and _is_file(record["soc"]):
        record["soc"] = os.path.join(*folder.parts, record["soc"])
    job = dataclasses.replace(defaults, **record)
    if is_operator(job):
        beside_list = functools.partial(_moved, move=lambda path: os.path.join(*folder.parts, path))
        if isinstance(record.get("args"), list):
            job = dataclasses.replace(job, args=[beside_list(_text("args", text)) for text in job.args])
        if "reference" in record:
            job = dataclasses.replace(job, reference=beside_list(_text("reference", job.reference)))
    task_of(job)
    return job


def read_list(path: Path, defaults: Job) -> list[Job]:
    """One JSON object on each line. Its paths start at the list's folder. `defaults` has no path."""
    try:
        with open(path, encoding="utf-8-sig") as file:
            text = file.read(MAX_LIST_BYTES + 1)
    except OSError as error:
        raise InvalidInput(f"cannot read {path}: {error.strerror}") from None
    except UnicodeDecodeError:
        raise InvalidInput(f"{path} is not UTF-8; save it as UTF-8") from None
    if len(text) > MAX_LIST_BYTES or text.count('"path"') > MAX_JOBS:
        raise InvalidInput(f"{path} is past the limits of a list: {MAX_JOBS:,} jobs and {MAX_LIST_BYTES >> 20} MiB")
    jobs = []
    for number, line in enumerate(text.split("\n"), 1):
        try:
            jobs += [_listed_job(line, path.parent, defaults)] if line.strip() else []
        except InvalidInput as error:
            raise InvalidInput(f"{path}:{number}: {error}") from None
    return jobs
