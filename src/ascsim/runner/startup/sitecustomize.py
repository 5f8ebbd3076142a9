"""Python runs this as it starts, in each worker of a run, since the run puts this folder on PYTHONPATH."""

import os
import sys


def _join() -> None:
    try:
        from ascsim import compat
        from ascsim.device import shared_run
        from ascsim.runner import noting
    except (ImportError, SyntaxError):
        return  # another Python, which has no ascsim
    if shared_run.current():
        shared_run.announce()
        noting.start()
        compat.install()


sys.path[:] = [folder for folder in sys.path if folder != os.path.dirname(__file__)]
del sys.modules[__name__]
try:
    # The one that this has hidden. Python expects the ImportError if there is none.
    __import__(__name__)
finally:
    _join()
