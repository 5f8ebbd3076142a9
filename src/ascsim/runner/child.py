"""The entry of every process in which ascsim runs a user's code, so that its crash or hang can be reported.

Its first argument is the request, as JSON: the `job`, the job's `details`, and the `run` that it begins, if any. The
other arguments are the program's. Each job imports only what it needs, since every run waits for that.
"""

import gc
import json
import os
import sys
from typing import Any

from ascsim import host
from ascsim.device import shared_run
from ascsim.errors import Error, Unsupported
from ascsim.runner import noting


def carry_out(run: shared_run.SharedRun, job: str, details: Any, arguments: list[str]) -> int:
    # What is imported makes no garbage, and neither does the runtime of a compiled program.
    usual = gc.get_threshold()
    gc.set_threshold(100_000)
    try:
        if job == "program":
            from ascsim.runner import hosting

            hosting.run_main(run, details, arguments)
        from ascsim.runner import script

        gc.freeze()
        gc.set_threshold(*usual)
        if job == "script":
            return script.watched(run, lambda: script.run_file(details, arguments[1:]))
        from ascsim.runner import operator_jobs

        return script.watched(run, lambda: operator_jobs.JOBS[job](details))
    except Error as error:
        status = "unsupported" if isinstance(error, Unsupported) else "invalid"
        run.send({"status": status, "message": str(error), "sites": []})
        return 1


def begin(run: shared_run.SharedRun) -> None:
    host.end_with_parent()
    noting.start()
    shared_run.join(run)
    os.environ.update(run.environment())
    # They were for this run. A built program that is given some by this one has a run of its own.
    os.environ.pop("ASCSIM_OPTIONS", None)
    run.send({"main": os.getpid()})


def main(request: dict[str, Any], arguments: list[str]) -> int:
    if request["job"] == "package":
        from ascsim.operators.projects import packaging

        return packaging.main(*arguments)
    begin(run := shared_run.SharedRun.from_json(request["run"]))
    return carry_out(run, request["job"], request["details"], arguments)


if __name__ == "__main__":
    sys.exit(main(json.loads(sys.argv[1]), sys.argv[2:]))
