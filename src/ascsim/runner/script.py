"""The process in which `ascsim run` runs a Python script. It writes the records of toolchain/records.py."""

import dataclasses
import json
import os
import runpy
import signal
import sys
import traceback
from types import FrameType
from typing import Any

from ascsim import compat
from ascsim.device import session, visits
from ascsim.device.options import Options
from ascsim.engine import kernel_calls
from ascsim.errors import Error, status_of
from ascsim.findings import locations, python_sites
from ascsim.platform.chip import DEFAULT_SOC
from ascsim.runner import hosting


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


def main(descriptor: int, soc: str, options: Options, script: str, arguments: list[str]) -> int:
    def send(record: dict[str, Any]) -> None:
        os.write(descriptor, f"{json.dumps(record)}\n".encode())

    def report_place(number: int, frame: FrameType | None) -> None:
        kernel_frame = kernel_calls.running_frame()
        frames = [(entry.f_code, entry.f_lasti) for entry, _ in traceback.walk_stack(kernel_frame or frame)]
        sites = [dataclasses.asdict(site) for site in locations.site_at(python_sites.user_lines(frames), "it was here")]
        send({"signal": number, "in_kernel": bool(kernel_frame), "frames": [], "sites": sites})
        sys.stdout.flush()
        os.kill(os.getpid(), signal.SIGKILL)

    hosting.end_with_parent()
    signal.signal(signal.SIGXCPU, report_place)
    compat.install()
    sys.argv = [script, *arguments]
    sys.path.insert(0, os.path.dirname(os.path.realpath(script)))
    session.set_for_process(session.Session(None if soc == DEFAULT_SOC else soc, options, sink=send))
    try:
        runpy.run_path(script, run_name="__main__")
    except Exception as error:
        is_ours, is_syntax = isinstance(error, Error), isinstance(error, SyntaxError)
        sites = (is_ours and vars(error).get("sites")) or visits.traceback_sites(error)
        message = vars(error).get("reason", str(error)) if is_ours else f"the script raised {type(error).__name__}"
        if not is_ours:
            traceback.print_exception(_users_part(error))
        status = "invalid" if is_syntax else status_of(error)
        send({"status": status, "message": message, "sites": [dataclasses.asdict(site) for site in sites]})
        return 1
    return 0


if __name__ == "__main__":
    _descriptor, _soc, _options, _script, _, *_arguments = sys.argv[1:]
    sys.exit(main(int(_descriptor), _soc, Options(*json.loads(_options)), _script, _arguments))
