"""Runs tasks on a Dask cluster. Each travels with its files, so the workers need share no file system with us."""

import concurrent.futures
import contextlib
import importlib.metadata
import json
import logging
import warnings
from collections.abc import Iterable, Iterator
from typing import Any

from ascsim.batch import inputs, local
from ascsim.batch.jobs import Task
from ascsim.batch.results import Result, limits_of
from ascsim.errors import Error, InvalidInput
from ascsim.report import Report
from ascsim.toolchain import cache

# What is sent ahead of the results: enough to keep a large cluster busy, and little enough for the scheduler to hold.
MAX_PENDING_JOBS, MAX_PENDING_BYTES = 4096, 512 << 20


def work(version: str, settings: str, checksum: str, archive: bytes) -> str:
    """On a worker. Returns the result as JSON, with the paths that the client knows."""
    if version != (own := importlib.metadata.version("ascsim")):
        raise Error(f"it has ascsim {own}, and this machine has {version}")
    with cache.holding(), contextlib.closing(local.Pool(1)) as pool:
        root = str(inputs.unpack(checksum, archive))
        [result] = pool.run([Task(**json.loads(settings)).moved(lambda path: root + path)])
    return json.dumps(result.to_json()).replace(json.dumps(root)[1:-1], "")


def _verdict(task: Task, status: str, message: str) -> Result:
    return Result(task.name, Report(task.soc, status, message=message), limits=limits_of(task))


class Cluster:
    def __init__(self, address: str, files: inputs.Inputs) -> None:
        try:
            import distributed
        except ImportError:
            raise InvalidInput("a scheduler needs Dask: pip install 'ascsim[dask]'") from None
        self._dask, self._address, self._files = distributed, address, files
        # In two steps, to close a client that fails to start. Left to its finaliser, it would hang Python's exit.
        self._client = object.__new__(distributed.Client)
        try:
            distributed.Client.__init__(self._client, address, set_as_default=False, name="ascsim")
        except (OSError, ValueError, RuntimeError, TypeError) as error:
            self._client.close()
            raise InvalidInput(f"cannot reach a Dask scheduler at {address}: {error}") from None
        if not self._client.nthreads():
            logging.getLogger("ascsim").warning("ascsim: the scheduler has no workers yet; waiting for them")

    def _result(self, future: Any, task: Task) -> Result:
        try:
            return Result.from_json(json.loads(future.result()))
        except self._dask.KilledWorker as error:
            return _verdict(task, "failed", f"{error.allowed_failures + 1} workers died while they ran this job")
        except concurrent.futures.CancelledError:
            raise Error(f"lost the Dask scheduler at {self._address}") from None
        except Exception as error:
            # The cluster's fault, so no verdict on the job.
            raise Error(f"the cluster cannot run {task.name}: {error}; is ascsim installed on every node?") from None
        finally:
            future.release()

    def _submit(self, task: Task, checksum: str, archive: bytes) -> Any:
        version = importlib.metadata.version("ascsim")
        try:
            # Dask would have large data scattered, which is lost when its worker dies.
            with warnings.catch_warnings(action="ignore"):
                return self._client.submit(work, version, json.dumps(task._asdict()), checksum, archive, pure=False)
        except Exception as error:
            raise Error(f"lost the Dask scheduler at {self._address}: {error}") from None

    def run(self, tasks: Iterable[Task]) -> Iterator[Result]:
        """In the order in which they end."""
        ended = self._dask.as_completed(loop=self._client.loop)
        pending: dict[Any, tuple[Task, int]] = {}

        def is_full() -> bool:
            return len(pending) >= MAX_PENDING_JOBS or sum(size for _, size in pending.values()) > MAX_PENDING_BYTES

        for task in tasks:
            try:
                checksum, archive = self._files.pack(task)
            except InvalidInput as error:
                yield _verdict(task, "invalid", str(error))
                continue
            future = self._submit(task, checksum, archive)
            pending[future] = task, len(archive)
            ended.add(future)
            while ended.has_ready() or is_full():
                future = next(ended)
                yield self._result(future, pending.pop(future)[0])
        for future in ended:
            yield self._result(future, pending.pop(future)[0])

    def close(self) -> None:
        self._client.close()
