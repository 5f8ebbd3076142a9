"""Gives this process over to a compiled program's `main`."""

import ctypes
import os
import signal
from pathlib import Path
from typing import NoReturn

from ascsim import host
from ascsim.bridge import dispatch
from ascsim.device.run import Run
from ascsim.device.server import server
from ascsim.device.shared_run import SharedRun
from ascsim.engine.native import engine
from ascsim.findings import paths
from ascsim.host import libc
from ascsim.platform.chip import DEFAULT_SOC, select


def run_main(run: SharedRun, module: str, arguments: list[str]) -> NoReturn:
    for number in (signal.SIGINT, signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(number, signal.SIG_DFL)
    paths.started_in = Path(run.folder)
    server.run_program(Run(select(run.soc or DEFAULT_SOC), run.options, run.send), may_choose=not run.soc)
    runtime = dispatch.runtime
    engine.host_program(os.fsencode(run.log.path), run.log.device, run.log.inode)
    # Registered before the program is loaded, so that it runs after its destructors.
    host.on_exit(
        lambda status: runtime.run_exit_actions(f"the program exited with status {status}" if status else None)
    )
    try:
        entry = ctypes.CDLL(module, os.RTLD_GLOBAL).main
    except AttributeError:
        runtime.end("invalid", "the program has no main function")
    except OSError as error:
        runtime.end("invalid", f"cannot load the program: {error}")
    argv = (ctypes.c_char_p * (len(arguments) + 1))(*map(os.fsencode, arguments))
    status = entry(len(arguments), argv, ctypes.c_void_p.in_dll(libc, "environ"))
    for device in server.devices():
        device.report_leaks()
    # Not Python's own exit: the program's destructors may still call the runtime.
    libc.exit(status)
    raise AssertionError("exit returned")
