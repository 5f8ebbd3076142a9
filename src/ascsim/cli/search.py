"""`ascsim sweep` on an operator: a search of shapes and types."""

import dataclasses
import re
import shlex
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from ascsim.batch import Job, Result, jobs, search, shapes
from ascsim.batch.results import MACHINE_TROUBLE
from ascsim.batch.running import Runner
from ascsim.cli import many
from ascsim.platform.chip import DEFAULT_SOC
from ascsim.report import EXIT_CODES, terminal

# An invalid case that says nothing of its shape: the kernel, the reference or the machine is broken.
_NO_REFUSAL = re.compile(
    rf"does not build|{MACHINE_TROUBLE.pattern}"
    r"|the reference raised (Name|UnboundLocal|Attribute|Import|ModuleNotFound|Memory)Error"
)


class Settings(NamedTuple):
    cases: int
    seed: int
    sizes: Sequence[str]
    dtypes: Sequence[str]
    elements: int


def _command(job: Job, result: Result) -> str:
    """Repeats one case, from the folder in which the sweep was started."""
    task = jobs.task_of(job)
    words = ["ascsim", "op", *jobs.paths_of("path", job.path), *map(str, job.args)]
    words += [f"-D{define}" for define in task.defines] + [f"-I{path}" for path in jobs.paths_of("-I", job.includes)]
    valued = {
        "--reference": job.reference or None,
        "--name": job.target or None,
        "--rtol": job.rtol,
        "--atol": job.atol,
    }
    valued["--soc"] = None if job.soc == DEFAULT_SOC else job.soc
    valued["--timeout"] = f"{job.timeout:g}" if result.exceeded == "time" else None
    words += [str(word) for flag, value in valued.items() if value is not None for word in (flag, value)]
    words += [word for file in jobs.paths_of("--accept", job.accept) for word in ("--accept", file)]
    flags = {"--no-check": not job.check, "--no-auto-sync": not job.auto_sync, "--strict": job.strict}
    return shlex.join(words + [flag for flag, is_on in (flags | {"--pedantic": job.pedantic}).items() if is_on])


def _exit_code(results: Sequence[Result]) -> int:
    """An operator may refuse some shapes, but it must build, and take at least one."""
    statuses = {r.status for r in results if r.status != "invalid" or _NO_REFUSAL.search(r.report.message)}
    worst = (status for status in ("findings", "failed", "invalid", "unsupported", "ok") if status in statuses)
    return EXIT_CODES[next(worst, "invalid")]


def run(base: Job, settings: Settings, runner: Runner, progress: many.Progress) -> tuple[list[str], int]:
    """Returns the lines to print, and the exit status."""

    def run_tasks(tasks: Sequence[jobs.Task]) -> list[Result]:
        progress.total += len(tasks)
        return runner.run(tasks, progress.add)

    allowed = shapes.allowed_sizes(settings.sizes)
    inputs, types = search.definition_of(base, lambda tasks: runner.run(tasks, lambda _: None))
    space = shapes.Space(inputs, types, list(map(str, base.args)), allowed, settings.elements)
    space.keep_types(settings.dtypes)
    cases = space.cases(settings.cases, settings.seed, search.chip_of(base.soc))
    searcher = search.Search(base, space, run_tasks)
    results = searcher.results(cases)

    lines = []
    for row in space.types:
        outcomes = Counter(
            "ok" if result.status == "ok" else "failed" if search.is_failure(result) else "refused"
            for case, result in zip(cases, results, strict=True)
            if case.types == row
        )
        counts = ", ".join(f"{outcomes[word]} {word}" for word in ("ok", "failed", "refused") if outcomes[word])
        lines.append(f"{space.type_label(row)}: {counts or 'not tried; raise --cases'}")
    if not base.reference:
        lines.append("values were not compared; give --reference")
    for index, group in enumerate(searcher.groups(cases)):
        share = f"{len(group.cases)} of {len(cases)} cases"
        if search.is_failure(group.result):
            group = searcher.shrunk(group) if index < search.MAX_SHRUNK else group
            lines += ["", f"{share} fail like this one, the smallest found: {space.label(group.smallest)}"]
            lines += terminal.problems(group.result.report).splitlines()
        else:
            lines += ["", f"{share} were refused like {space.label(group.smallest)}: {group.result.summary}"]
        given = dataclasses.replace(base, args=space.arguments(group.smallest))
        lines.append(f"repeat it: {_command(given, group.result)}")
    return lines, _exit_code(results)
