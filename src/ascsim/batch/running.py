"""Runs jobs on this machine or a cluster, but for those that an earlier run has a result for."""

import contextlib
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path

from ascsim import host
from ascsim.batch import reads
from ascsim.batch import results as stored
from ascsim.batch.cluster import Cluster
from ascsim.batch.inputs import Inputs
from ascsim.batch.jobs import AnyPath, Job, Task, tasks_of
from ascsim.batch.local import Pool
from ascsim.batch.results import MACHINE_TROUBLE, Result, ResultsFile, limits_of
from ascsim.errors import InvalidInput

MAX_WORKERS = 1024
Listener = Callable[[Result], object]


class Runner:
    def __init__(self, workers: Pool | Cluster, inputs: Inputs, file: ResultsFile | None) -> None:
        self._workers, self._inputs, self._file = workers, inputs, file

    def _earlier(self, task: Task, fingerprint: str) -> Result | None:
        result = self._file.earlier.get(task.name) if self._file else None
        if not result or result.fingerprint != fingerprint:
            return None
        if result.reads_digest != self._inputs.contents.digest(result.reads or (), result.path, task.paths[0]):
            return None
        if limit := result.exceeded:
            return result if result.limits.get(limit) == limits_of(task).get(limit) else None
        return result if result.seconds <= task.timeout and result.peak_memory <= task.memory else None

    def _stamp(self, result: Result, task: Task, started_ns: int) -> None:
        result.path = task.paths[0]
        if result.reads is not None and not MACHINE_TROUBLE.search(result.report.message):
            digest = self._inputs.contents.digest(result.reads, result.path, result.path)
            result.reads_digest = digest if reads.are_as_read(result.reads, started_ns) else ""

    def run(self, tasks: Sequence[Task], listener: Listener) -> list[Result]:
        started_ns, by_name = time.time_ns(), {task.name: task for task in tasks}
        fingerprints = {task.name: self._inputs.fingerprint(task) for task in tasks}
        done = {task.name: result for task in tasks if (result := self._earlier(task, fingerprints[task.name]))}
        for result in done.values():
            listener(result)
        for result in self._workers.run([task for task in tasks if task.name not in done]):
            result.fingerprint, done[result.name] = fingerprints[result.name], result
            self._stamp(result, by_name[result.name], started_ns)
            if self._file:
                self._file.add(result)
            listener(result)
        return [done[task.name] for task in tasks]


@contextlib.contextmanager
def runner(
    workers: int | None, scheduler: str | None, results: Path | None, outputs: Iterable[Path] = ()
) -> Iterator[Runner]:
    """`outputs` are other files that the caller writes, which are no part of a job whose folder they lie in."""
    if workers is not None and (type(workers) is not int or not 1 <= workers <= MAX_WORKERS):
        raise InvalidInput(f"workers must be a whole number from 1 to {MAX_WORKERS}, not {workers!r}")
    if workers and scheduler:
        raise InvalidInput("give workers or a scheduler, not both: a cluster runs one job on each worker thread")
    inputs = Inputs(filter(None, [results, *outputs]))
    with contextlib.ExitStack() as stack:
        file = stack.enter_context(stored.opened(results)) if results else None
        chosen = Cluster(scheduler, inputs) if scheduler else Pool(workers or host.usable_processors())
        stack.callback(chosen.close)
        yield Runner(chosen, inputs, file)


def run(
    jobs: Iterable[Job],
    *,
    results: AnyPath | None = None,
    workers: int | None = None,
    scheduler: str | None = None,
    on_result: Listener | None = None,
) -> list[Result]:
    """As `ascsim batch`. Returns a result for each job, in their order; `on_result` hears of each as it ends."""
    tasks = tasks_of(jobs)
    with runner(workers, scheduler, Path(results) if results else None) as started:
        return started.run(tasks, on_result or (lambda _: None))
