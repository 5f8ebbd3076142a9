"""Carries a call from compiled code to its function in Python."""

import contextlib
import functools
from collections.abc import Iterator

from ascsim.bridge.host_calls import AclError, HostFunction, find_function
from ascsim.bridge.runtime import Runtime, failures_wanted
from ascsim.device import session
from ascsim.device.server import server
from ascsim.engine.native import engine
from ascsim.errors import Error, error_for, status_of
from ascsim.platform import Platform

runtime = Runtime()


def _call(function: HostFunction, arguments: list[int]) -> int:
    try:
        try:
            return function.run(runtime, *arguments) or 0
        except AclError as error:
            error.args = (f"{function.name}: {error}",)
            runtime.last_error = error
            server.run.sink({"last_error": str(error)})
            return error.code if function.returns == "aclError" else 0
        except Error as error:
            runtime.end(status_of(error), str(error))
    except engine.Stop:
        if engine.in_kernel():
            raise
        return 0


def _dispatch(name: str, arguments: list[int], frames: list[int]) -> int:
    function = find_function(name)
    if not function.is_exclusive:
        return _call(function, arguments)
    with server.turn() as report:
        runtime.site = engine.intern_site(frames)
        result = _call(function, arguments)
        if report and (report.launches or report.findings or report.message or report.notes):
            session.record(report)
            session.warn_if_unheard(report)
    return result


@functools.cache
def connect() -> None:
    """Compiled code may call the runtime as soon as it is loaded."""
    engine.connect(_dispatch)


@contextlib.contextmanager
def host_code(platform: Platform | None = None) -> Iterator[int]:
    """The body of the `with` runs compiled host code. It is given the handle by which that code knows `platform`.

    What would end a compiled program is raised when the body has ended.
    """
    connect()
    failures: list[tuple[str, str]] = []
    token = failures_wanted.set(failures)
    try:
        yield runtime.platform_handle(platform)
    finally:
        failures_wanted.reset(token)
        if failures:
            raise error_for(*failures[0])
