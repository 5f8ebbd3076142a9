"""The command line."""

import signal
import sys
from typing import NoReturn

from ascsim.errors import Error, Unsupported
from ascsim.report import EXIT_CODES


def end_on_signals() -> None:
    """Makes `kill` and a closed terminal clean up as Ctrl-C does."""
    for number in (signal.SIGTERM, signal.SIGHUP):
        if signal.getsignal(number) != signal.SIG_IGN:
            signal.signal(number, signal.default_int_handler)


def main() -> NoReturn:
    from ascsim.cli.app import app

    end_on_signals()
    try:
        app(prog_name="ascsim")
    except Error as error:
        status = "unsupported" if isinstance(error, Unsupported) else "invalid"
        print(f"ascsim: {status}: {error}", file=sys.stderr)
        sys.exit(EXIT_CODES[status])
    sys.exit(0)
