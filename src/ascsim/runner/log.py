"""The reading end of a run that processes share."""

import contextlib
import json
import os
import signal
from collections.abc import Container
from pathlib import Path

from ascsim import host
from ascsim.device.options import Options
from ascsim.device.shared_run import SharedRun
from ascsim.findings.records import Reader
from ascsim.platform import chip

_NO_ROOM = "the temporary file for the run's findings cannot grow; raise `ulimit -f` or `ulimit -n`, or free memory"


class Log:
    def __init__(self, soc: str | None, options: Options, is_of_tests: bool = False) -> None:
        descriptor, file = host.create_shared_file()
        self._file = open(descriptor, "rb")  # noqa: SIM115 - see `close`
        self._processes: dict[int, int] = {}  # and when each started, since its id may come round again
        soc = str(Path(soc).absolute()) if soc and chip.is_file(soc) else soc
        self.run = SharedRun(os.getpid(), file, soc, options, os.getcwd(), is_of_tests)

    def read(self, reader: Reader) -> None:
        """The records that have come since the last call."""
        if self.run.log.has_a_gap():
            reader.take({"status": "invalid", "message": _NO_ROOM, "sites": []})
        for line in self._file:
            if not line.endswith(b"\n"):
                self._file.seek(-len(line), os.SEEK_CUR)
                return
            try:
                record = json.loads(line) if line != b"\n" else {}
            except ValueError:
                continue  # cut off by a kill
            if "process" in record:
                self._processes.update([record["process"]])
            elif record:
                reader.take(record)

    def end_workers(self, reader: Reader, spared: Container[int] = ()) -> None:
        """Kills the processes that are left, and reads all that they have sent."""
        self.read(reader)
        while self._processes:
            while self._processes:
                pid, started = self._processes.popitem()
                if pid not in spared and host.start_time(pid) == started:
                    with contextlib.suppress(ProcessLookupError, PermissionError):
                        (os.killpg if os.getpgid(pid) == pid else os.kill)(pid, signal.SIGKILL)
            self.read(reader)

    def close(self) -> None:
        self._file.close()
