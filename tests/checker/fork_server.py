"""Runs built programs as `ascsim run` does, but forks for each: starting Python takes far longer than a small kernel.

Each line of standard input is [module, options, arguments], and is answered with a report.
"""

import json
import os
import signal
import subprocess
import sys
import tempfile

from ascsim.device.options import Options
from ascsim.platform.chip import DEFAULT_SOC, select
from ascsim.report import Report
from ascsim.runner import hosting, records

# A wild pointer is worded on the signal stack, where AddressSanitizer's vfork would clear terabytes of shadow memory.
subprocess._USE_VFORK = False

TIME_LIMIT = 120


def serve():
    platform = select(DEFAULT_SOC)
    for line in sys.stdin:
        module, options, arguments = json.loads(line)
        with tempfile.TemporaryFile() as log:
            if not (child := os.fork()):
                os.dup2(sys.stderr.fileno(), sys.stdout.fileno())
                signal.alarm(TIME_LIMIT)
                hosting.run_main(log.fileno(), platform, Options(*options), module, ["program", *arguments])
            exit_code = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
            log.seek(0)
            report = Report(platform.name)
            records.read(report, log, exit_code)
        print(json.dumps(report.to_json()), flush=True)


if __name__ == "__main__":
    serve()
