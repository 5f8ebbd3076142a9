"""Carries a call from compiled code to its function in Python."""

import contextlib
import functools
import importlib
from collections.abc import Callable, Iterator
from typing import NamedTuple

from ascsim.bridge.calls import Argument, Function
from ascsim.bridge.host_calls import HOST_FUNCTIONS, AclError
from ascsim.bridge.runtime import Runtime, failures_wanted
from ascsim.device import session
from ascsim.device.server import server
from ascsim.engine.native import engine
from ascsim.errors import Error, error_for, status_of
from ascsim.platform import Platform

runtime = Runtime()


class _Callee(NamedTuple):
    name: str
    run: Callable[[Runtime, list[Argument]], int | None]
    returns: str = ""
    is_exclusive: bool = True


@functools.cache
def _resolve(target: str) -> _Callee:
    """A program imports only the modules that it calls."""
    path, _, name = target.partition(":")
    module = importlib.import_module(f"ascsim.{path}")
    if (entry := HOST_FUNCTIONS.get(name)) and entry.target == target:

        def run(runtime: Runtime, arguments: list[Argument]) -> int | None:
            return entry.run(runtime, *[argument[2] for argument in arguments])

        return _Callee(name, run, entry.returns, entry.is_exclusive)
    if path.startswith("library."):
        from ascsim.bridge.library_calls import LibraryFunction

        return _Callee(name, LibraryFunction(getattr(module, name)))
    return _Callee(name, Function(getattr(module, name)))


def _call(function: _Callee, arguments: list[Argument]) -> int:
    site = runtime.site
    try:
        try:
            return function.run(runtime, arguments) or 0
        except AclError as error:
            error.args = (f"{function.name}: {error}",)
            runtime.last_error = error
            server.run.sink({"last_error": str(error)})
            return error.code if function.returns == "aclError" else 0
        except Error as error:
            runtime.site = site  # other cores and callbacks may have made calls meanwhile
            runtime.end(status_of(error), str(error))
    except engine.Stop:
        if engine.in_kernel():
            raise
        return 0


@contextlib.contextmanager
def turn() -> Iterator[None]:
    """For a call of the runtime. What it has found goes to the caller's session."""
    with server.turn() as report:
        try:
            yield
        finally:
            if report and (report.launches or report.findings or report.message or report.notes or report.untimed):
                session.record(report)
                session.warn_if_unheard(report)


def dispatch(target: str, arguments: list[Argument], frames: list[int]) -> int:
    """The engine calls this."""
    function = _resolve(target)
    if not function.is_exclusive:
        return _call(function, arguments)
    if engine.in_kernel():  # which runs in its launch's turn
        runtime.site = engine.intern_site(frames)
        return _call(function, arguments)
    with turn():
        runtime.site = engine.intern_site(frames)
        return _call(function, arguments)


@contextlib.contextmanager
def host_code(platform: Platform | None = None) -> Iterator[int]:
    """The body of the `with` runs compiled host code. It is given the handle by which that code knows `platform`.

    What would end a compiled program is raised when the body has ended.
    """
    failures: list[tuple[str, str]] = []
    token = failures_wanted.set(failures)
    try:
        yield runtime.platform_handle(platform)
    finally:
        failures_wanted.reset(token)
        if failures:
            raise error_for(*failures[0])
