"""Gives this process over to a compiled program's `main`."""

import ctypes
import json
import os
import signal
from typing import Any, NoReturn

from ascsim.bridge import dispatch
from ascsim.device.options import Options
from ascsim.device.run import Run
from ascsim.device.server import server
from ascsim.engine.native import engine, libc
from ascsim.platform import Platform

_PR_SET_PDEATHSIG = 1


def end_with_parent() -> None:
    libc.prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)


def run_main(descriptor: int, platform: Platform, options: Options, module: str, arguments: list[str]) -> NoReturn:
    """The run's records go to `descriptor`."""
    end_with_parent()
    for number in (signal.SIGINT, signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(number, signal.SIG_DFL)

    def send(record: dict[str, Any]) -> None:
        os.write(descriptor, f"{json.dumps(record)}\n".encode())

    server.run_program(Run(platform, options, send))
    dispatch.connect()
    runtime = dispatch.runtime
    engine.report_crashes_to(descriptor)

    def after_destructors(status: int, _: int) -> None:
        runtime.run_exit_actions(f"the program exited with status {status}" if status else None)

    # Registered before the program is loaded, so that it runs last.
    exit_handler = ctypes.CFUNCTYPE(None, ctypes.c_int, ctypes.c_void_p)(after_destructors)
    libc.on_exit(exit_handler, None)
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
