"""Runs built programs as `ascsim run` does, but forks for each: starting Python takes far longer than a small kernel.

Each line of standard input is [module, options, arguments], and is answered with a report.
"""

import contextlib
import json
import os
import signal
import subprocess
import sys

from ascsim.device.options import Options
from ascsim.findings.records import Reader
from ascsim.platform.chip import DEFAULT_SOC, select
from ascsim.report import Report
from ascsim.runner import child, hosting
from ascsim.runner.log import Log

# A wild pointer is worded on the signal stack, where AddressSanitizer's vfork would clear terabytes of shadow memory.
subprocess._USE_VFORK = False

TIME_LIMIT = 40


def serve():
    platform = select(DEFAULT_SOC)
    for line in sys.stdin:
        module, options, arguments = json.loads(line)
        with contextlib.closing(Log(None, Options(*options))) as log:
            if not (pid := os.fork()):
                os.dup2(sys.stderr.fileno(), sys.stdout.fileno())
                signal.alarm(TIME_LIMIT)
                child.begin(log.run)
                hosting.run_main(log.run, module, ["program", *arguments])
            exit_code = os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])
            log.end_workers(reader := Reader(report := Report(platform.name)))
            reader.close(exit_code)
        print(json.dumps(report.to_json()), flush=True)


if __name__ == "__main__":
    serve()
