"""Runs tasks on this machine, through a keeper process for each worker."""

import contextlib
import json
import os
import selectors
import subprocess
import sys
from collections.abc import Iterable, Iterator

from ascsim.batch import reads
from ascsim.batch.jobs import Task
from ascsim.batch.results import Result
from ascsim.device.shared_run import READS_VARIABLE
from ascsim.errors import Error


class _Keeper:
    def __init__(self, environment: dict[str, str]) -> None:
        # In a session of its own, it outlives whatever kills us for just long enough to stop its job.
        self.process = subprocess.Popen(
            [sys.executable, "-P", "-m", "ascsim.batch.keeper"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            start_new_session=True,
            env=environment,
        )
        assert self.process.stdin and self.process.stdout
        self.tasks, self.answers = self.process.stdin, self.process.stdout

    def start(self, task: Task) -> None:
        with contextlib.suppress(BrokenPipeError):  # `result` will say so
            self.tasks.write(f"{json.dumps(task._asdict())}\n".encode())
            self.tasks.flush()

    def result(self) -> Result:
        line = self.answers.readline()
        if not line.endswith(b"\n"):
            raise Error("a worker process was killed")
        answer = json.loads(line)
        if "error" in answer:
            raise Error(answer["error"])
        return Result.from_json(answer["result"])

    def dismiss(self) -> None:
        for stream in (self.tasks, self.answers):
            with contextlib.suppress(BrokenPipeError):
                stream.close()


class Pool:
    def __init__(self, size: int) -> None:
        self._size = size
        self._keepers: list[_Keeper] = []
        self._environment = {name: value for name, value in os.environ.items() if name != READS_VARIABLE}
        self._library = reads.library().open("rb") if reads.library().exists() else None
        if self._library:
            # Through our descriptor, since LD_PRELOAD cannot hold a path with a space.
            preloaded = f"{os.environ.get('LD_PRELOAD', '')} /proc/{os.getpid()}/fd/{self._library.fileno()}"
            self._environment["LD_PRELOAD"] = preloaded.strip()

    def run(self, tasks: Iterable[Task]) -> Iterator[Result]:
        """In the order in which they end."""
        idle = list(self._keepers)
        with selectors.DefaultSelector() as busy:

            def next_result() -> Result:
                key, _ = busy.select()[0]
                busy.unregister(key.fileobj)
                idle.append(key.data)
                return idle[-1].result()

            for task in tasks:
                if len(busy.get_map()) == self._size:
                    yield next_result()
                if not idle:
                    idle.append(self._hire())
                keeper = idle.pop()
                keeper.start(task)
                busy.register(keeper.answers, selectors.EVENT_READ, keeper)
            while busy.get_map():
                yield next_result()

    def _hire(self) -> _Keeper:
        try:
            self._keepers.append(_Keeper(self._environment))
        except OSError as error:
            raise Error(f"cannot start worker {len(self._keepers) + 1}: {error.strerror}") from None
        return self._keepers[-1]

    def close(self) -> None:
        for keeper in self._keepers:
            keeper.dismiss()
        for keeper in self._keepers:
            keeper.process.wait()
        if self._library:
            self._library.close()
