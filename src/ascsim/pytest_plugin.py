"""`pytest --ascsim`: runs tests' kernels here, and fails the tests with an error finding. It is off otherwise."""

import contextlib
import dataclasses
import json
import sys
from collections.abc import Generator, Iterable, Iterator
from typing import TYPE_CHECKING, Any

import pytest

from ascsim.errors import Error

if TYPE_CHECKING:
    from ascsim.device.session import Session
    from ascsim.report import Finding


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup("ascsim")
    group.addoption("--ascsim", action="store_true", help="Run kernels on ascsim; fail on error findings.")
    group.addoption("--ascsim-soc", metavar="NAME", help="The chip, whichever the tests ask for.")
    group.addoption("--ascsim-no-check", action="store_true", help="Compute values only.")
    group.addoption("--ascsim-strict", action="store_true", help="Make warning findings errors.")
    group.addoption("--ascsim-accept", metavar="FILE", action="append", help="Accept the findings that it lists.")


@pytest.hookimpl(tryfirst=True)
def pytest_load_initial_conftests(early_config: pytest.Config) -> None:
    """This early, since a conftest.py may import asc."""
    if early_config.known_args_namespace.ascsim:
        _install()


def _install() -> None:
    from ascsim import compat

    try:
        compat.install()
    except Error as error:
        raise pytest.UsageError(str(error)) from None


def _show_last_words(config: pytest.Config) -> None:
    """Compiled code may call exit(), as a stale build does, and pytest would then lose the reason that it gave."""
    import ctypes

    from ascsim.host import flush_c_output, libc

    capture, owner = config.pluginmanager.getplugin("capturemanager"), ctypes.c_void_p(id(config))

    def show(_: int) -> None:
        if capture and not is_over:
            flush_c_output()
            capture.stop_global_capturing()
            sys.stdout.flush()
            sys.stderr.flush()

    @config.add_cleanup
    def forget() -> None:
        is_over.append(handler)
        libc["__cxa_finalize"](owner)

    is_over: list[object] = []
    handler = ctypes.CFUNCTYPE(None, ctypes.c_void_p)(show)
    libc["__cxa_atexit"](handler, None, owner)


def pytest_configure(config: pytest.Config) -> None:
    if config.getoption("ascsim"):
        _install()
        config.pluginmanager.register(_Checks(config))
        _show_last_words(config)
    elif any(config.getoption(f"ascsim_{name}") for name in ("soc", "no_check", "strict", "accept")):
        raise pytest.UsageError("the --ascsim-* options need --ascsim")


class _Checks:
    def __init__(self, config: pytest.Config) -> None:
        from ascsim.device import shared_run
        from ascsim.device.options import Options
        from ascsim.findings import accepting
        from ascsim.platform.chip import select
        from ascsim.runner.log import Log

        self._soc, self._strict = config.getoption("ascsim_soc"), config.getoption("ascsim_strict")
        try:
            accept = accepting.checked(config.getoption("ascsim_accept") or ())
            if self._soc:
                select(self._soc)
        except Error as error:
            raise pytest.UsageError(str(error)) from None
        self._options = Options(check=not config.getoption("ascsim_no_check"), accept=accept)
        self._entries = accepting.entries_of(accept * self._options.check)
        self._accepted: dict[str, Finding] = {}  # of all the tests, by their places
        self._log = Log(self._soc, self._options, is_of_tests=True)
        self._late: list[str] = []  # what workers found after the last test
        outer, environment = shared_run.join(self._log.run), pytest.MonkeyPatch()
        for name, value in self._log.run.environment().items():
            environment.setenv(name, value)

        @config.add_cleanup
        def leave() -> None:
            environment.undo()
            shared_run.join(outer)
            self._log.close()

    def _hear_workers(self, own: "Session", is_last: bool = False) -> bool:
        """Adds what child processes have sent by now. Returns whether there is cause to fail."""
        from ascsim.findings.records import Reader
        from ascsim.report import Report

        reader = Reader(Report(own.report.soc))
        if is_last:
            # It ends its own as Python exits, and would wait for ever on a lock that a killed one held.
            multiprocessing = sys.modules.get("multiprocessing")
            spared = [process.pid for process in multiprocessing.active_children()] if multiprocessing else []
            self._log.end_workers(reader, spared)
        self._log.read(reader)
        own.add(reader.report)
        self._keep_accepted(own.report.findings)
        return bool(own.report.errors or reader.report.message)

    def _keep_accepted(self, findings: "Iterable[Finding]") -> None:
        self._accepted |= {repr((f.kind, f.accepted, f.sites)): f for f in findings if f.accepted}

    @contextlib.contextmanager
    def _checked(self) -> Iterator[None]:
        """The test runs to its end. Its own failure, if it has one, is shown before the findings."""
        from ascsim.device import session

        own = session.Session(self._soc, self._options, self._strict)
        outer = session.set_for_process(own)
        failure: BaseException | None = None
        try:
            yield
            session.raise_unraised()
        except (Exception, pytest.fail.Exception, pytest.skip.Exception) as error:
            failure = error
        finally:
            session.set_for_process(outer)
        with contextlib.suppress(Error):
            session.raise_unraised()  # the test has failed already, and the next must not
        if self._hear_workers(own):
            raise pytest.fail.Exception(session.described(own.report), pytrace=False) from failure
        if failure:
            raise failure
        session.warn(own.report)

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_call(self) -> Generator[None, None, None]:
        with self._checked():
            return (yield)

    pytest_runtest_setup = pytest_runtest_teardown = pytest_runtest_call

    def pytest_sessionfinish(self, session: pytest.Session) -> None:
        from ascsim.device.session import Session, described

        if self._hear_workers(own := Session(self._soc, self._options, self._strict), is_last=True):
            self._late.append(described(own.report))
        accepted = json.dumps([dataclasses.asdict(finding) for finding in self._accepted.values()])
        getattr(session.config, "workeroutput", {}).update(ascsim=self._late, ascsim_accepted=accepted)
        if self._late and session.exitstatus == pytest.ExitCode.OK:
            session.exitstatus = pytest.ExitCode.TESTS_FAILED

    @pytest.hookimpl(optionalhook=True)
    def pytest_testnodedown(self, node: Any) -> None:
        """A process of xdist has run its tests."""
        from ascsim.report import Finding

        output = getattr(node, "workeroutput", {})
        self._late += output.get("ascsim", ())
        self._keep_accepted(map(Finding.from_json, json.loads(output.get("ascsim_accepted", "[]"))))

    def pytest_terminal_summary(self, terminalreporter: Any) -> None:
        from ascsim.findings import accepting
        from ascsim.report import Report, terminal

        accepted = list(self._accepted.values())
        if (notes := accepting.unmatched(self._entries, accepted)) or accepted:
            terminalreporter.section("accepted findings")
            terminalreporter.line(terminal.problems(Report("", findings=accepted, notes=notes)))
        for text in self._late:
            terminalreporter.section("found in a child process, outside any test", red=True)
            terminalreporter.line(text)
