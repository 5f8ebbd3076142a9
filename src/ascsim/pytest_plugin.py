"""`pytest --ascsim`: runs pyasc and PyPTO tests here, and fails those with an error finding. It is off otherwise."""

import contextlib
from collections.abc import Generator, Iterator

import pytest

from ascsim.errors import Error


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup("ascsim")
    group.addoption("--ascsim", action="store_true", help="Run pyasc and PyPTO on ascsim; fail on error findings.")
    group.addoption("--ascsim-soc", metavar="NAME", help="The chip, whichever the tests ask for.")
    group.addoption("--ascsim-no-check", action="store_true", help="Compute values only.")
    group.addoption("--ascsim-strict", action="store_true", help="Make warning findings errors.")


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


def pytest_configure(config: pytest.Config) -> None:
    if config.getoption("ascsim"):
        _install()
        config.pluginmanager.register(_Checks(config))
    elif any(config.getoption(f"ascsim_{name}") for name in ("soc", "no_check", "strict")):
        raise pytest.UsageError("the --ascsim-* options need --ascsim")


class _Checks:
    def __init__(self, config: pytest.Config) -> None:
        from ascsim.device.options import Options
        from ascsim.platform.chip import select

        self._soc, self._strict = config.getoption("ascsim_soc"), config.getoption("ascsim_strict")
        self._options = Options(check=not config.getoption("ascsim_no_check"))
        try:
            if self._soc:
                select(self._soc)
        except Error as error:
            raise pytest.UsageError(str(error)) from None

    @contextlib.contextmanager
    def _checked(self) -> Iterator[None]:
        """The test runs to its end. Its own failure, if it has one, is shown before the findings."""
        from ascsim.device import session

        own = session.Session(self._soc, self._options, self._strict)
        outer = session.set_for_process(own)
        failure: BaseException | None = None
        try:
            yield
        except (Exception, pytest.fail.Exception, pytest.skip.Exception) as error:
            if not own.report.errors:
                raise
            failure = error
        finally:
            session.set_for_process(outer)
        if own.report.errors:
            raise pytest.fail.Exception(session.described(own.report), pytrace=False) from failure
        session.warn(own.report)

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_call(self) -> Generator[None, None, None]:
        with self._checked():
            return (yield)

    pytest_runtest_setup = pytest_runtest_teardown = pytest_runtest_call
