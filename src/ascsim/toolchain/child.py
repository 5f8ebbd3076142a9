"""The process in which a user's program runs, so that its crash or hang can be reported. See records.py."""

import ctypes
import json
import os
import signal
import sys
from typing import Any, NoReturn

from ascsim.device.device import Device
from ascsim.device.native import engine, libc
from ascsim.device.options import Options
from ascsim.device.runtime import Runtime
from ascsim.platform.chip import select
from ascsim.toolchain import host_families  # noqa: F401 - the import registers the functions

_PR_SET_PDEATHSIG = 1


def main(descriptor: int, soc: str, options: Options, module: str, arguments: list[str]) -> NoReturn:
    libc.prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)
    for number in (signal.SIGINT, signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(number, signal.SIG_DFL)

    def send(record: dict[str, Any]) -> None:
        os.write(descriptor, f"{json.dumps(record)}\n".encode())

    runtime = Runtime(Device(select(soc), options, send))
    engine.report_crashes_to(descriptor)
    try:
        entry = ctypes.CDLL(module, os.RTLD_GLOBAL).main
    except (OSError, AttributeError) as error:
        runtime.end("invalid", f"cannot load the program: {error}")
    argv = (ctypes.c_char_p * (len(arguments) + 1))(*map(os.fsencode, arguments))
    status = entry(len(arguments), argv, ctypes.c_void_p.in_dll(libc, "environ"))
    runtime.device.report_leaks()
    # Not Python's own exit: the program's destructors may still call the runtime.
    libc.exit(status)
    raise AssertionError("exit returned")


if __name__ == "__main__":
    _descriptor, _soc, _options, _module, *_arguments = sys.argv[1:]
    main(int(_descriptor), _soc, Options(*json.loads(_options)), _module, _arguments)
