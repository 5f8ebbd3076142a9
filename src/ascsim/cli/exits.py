"""How a command ends when it is stopped. It imports little, so that it is in place before the rest is loaded."""

import gc
import signal
import sys
from collections.abc import Callable
from typing import NoReturn

from ascsim.errors import Error, Unsupported

INTERRUPTED = 130


def end_on_signals() -> None:
    """Makes `kill` and a closed terminal clean up as Ctrl-C does."""
    for number in (signal.SIGTERM, signal.SIGHUP):
        if signal.getsignal(number) != signal.SIG_IGN:
            signal.signal(number, signal.default_int_handler)


def exit_interrupted() -> NoReturn:
    print("ascsim: interrupted", file=sys.stderr)
    sys.exit(INTERRUPTED)


def _refuse(status: str, message: object) -> NoReturn:
    print(f"ascsim: {status}: {message}", file=sys.stderr)
    from ascsim.report import EXIT_CODES

    sys.exit(EXIT_CODES[status])


def guarded(work: Callable[[], int | None]) -> NoReturn:
    """Gives each way in which a command can be stopped one line. `work` does its own importing."""
    # Searching all that is imported for cycles, again and again and at the exit, takes a quarter of a small run.
    gc.set_threshold(100_000)
    try:
        sys.exit(work())
    except KeyboardInterrupt:
        exit_interrupted()
    except Error as error:
        _refuse("unsupported" if isinstance(error, Unsupported) else "invalid", error)
    except OSError as error:
        _refuse("invalid", f"{error.filename}: {error.strerror}" if error.filename else error.strerror or error)
    except (MemoryError, ImportError) as error:
        if isinstance(error, ImportError) and "failed to map segment" not in str(error):
            raise
        _refuse("invalid", "there is not enough memory; free some, or raise `ulimit -v`")
    finally:
        gc.freeze()
