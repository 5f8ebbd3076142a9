"""Gives this process over to a Python script, or to a job of ours."""

import dataclasses
import os
import runpy
import signal
import sys
import traceback
from collections.abc import Callable
from types import FrameType

from ascsim import compat
from ascsim.device import visits
from ascsim.device.shared_run import SharedRun
from ascsim.engine import kernel_calls
from ascsim.errors import Error, status_of
from ascsim.findings import locations, python_sites

_MAX_TEXT = 2000


def _users_part(error: BaseException) -> BaseException:
    """Drops the frames that led to the script, and ours."""
    links, link = [], error.__traceback__
    while link:
        code = link.tb_frame.f_code
        if not python_sites.is_own(code) and "runpy" not in code.co_filename:
            links.append(link)
        link = link.tb_next
    for link, following in zip(links, [*links[1:], None], strict=False):
        link.tb_next = following
    return error.with_traceback(links[0] if links else None)


def _described(error: Exception) -> str:
    text = str(error).strip()
    return type(error).__name__ + (f": {text[:_MAX_TEXT]}{'...' * (len(text) > _MAX_TEXT)}" if text else "")


def run_file(script: str, arguments: list[str]) -> None:
    sys.argv = [script, *arguments]
    sys.path.insert(0, os.path.dirname(os.path.realpath(script)))
    runpy.run_path(script, run_name="__main__")


def watched(run: SharedRun, work: Callable[[], None]) -> int:
    """Tells the run where an exception or the time limit ends `work`. Returns the exit status."""

    def report_place(number: int, frame: FrameType | None) -> None:
        kernel_frame = kernel_calls.running_frame()
        frames = [(entry.f_code, entry.f_lasti) for entry, _ in traceback.walk_stack(kernel_frame or frame)]
        sites = [dataclasses.asdict(site) for site in locations.site_at(python_sites.user_lines(frames), "it was here")]
        run.send({"signal": number, "pid": os.getpid(), "in_kernel": bool(kernel_frame), "sites": sites})
        sys.stdout.flush()
        os.kill(os.getpid(), signal.SIGKILL)

    signal.signal(signal.SIGXCPU, report_place)
    compat.install()
    try:
        work()
    except Exception as error:
        is_ours, is_syntax = isinstance(error, Error), isinstance(error, SyntaxError)
        sites = (is_ours and vars(error).get("sites")) or visits.traceback_sites(error)
        message = vars(error).get("reason", str(error)) if is_ours else f"the script raised {_described(error)}"
        if not is_ours:
            traceback.print_exception(_users_part(error))
        status = "invalid" if is_syntax else status_of(error)
        run.send({"status": status, "message": message, "sites": [dataclasses.asdict(site) for site in sites]})
        return 1
    return 0
