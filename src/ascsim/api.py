"""Running programs and collecting launches from Python."""

import contextlib
import os
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar, get_args

from ascsim.device import session
from ascsim.device.options import Caches, Options
from ascsim.errors import InvalidInput
from ascsim.findings import accepting
from ascsim.platform.chip import DEFAULT_SOC
from ascsim.report import Report
from ascsim.report.origins import checked_elements

if TYPE_CHECKING:
    from ascsim.operators import Operator
    from ascsim.toolchain.loading import CompiledKernel

AnyPath = str | os.PathLike[str]
Array = TypeVar("Array")
MAX_TIMEOUT = 10**6


def _paths(what: str, given: AnyPath | Sequence[AnyPath]) -> list[Path]:
    try:
        return [Path(path) for path in ([given] if isinstance(given, str | os.PathLike) else given)]
    except TypeError:
        raise InvalidInput(f"{what} must be a path or a list of paths, not {given!r}") from None


def _accepting(given: AnyPath | Sequence[AnyPath]) -> tuple[str, ...]:
    return accepting.checked(_paths("accept", given))


def _defines(defines: Mapping[str, object] | None) -> list[str]:
    if not isinstance(defines, Mapping | None):
        raise InvalidInput(f"defines must be a dict such as {{'TILE': 512}}, not {defines!r}")
    values = {name: int(value) if isinstance(value, bool) else value for name, value in (defines or {}).items()}
    return [name if value is None else f"{name}={value}" for name, value in values.items()]


def _caches(given: Caches) -> Caches:
    if given not in get_args(Caches):
        raise InvalidInput(f"caches must be one of {', '.join(get_args(Caches))}, not {given!r}")
    return given


def run(
    path: AnyPath | Sequence[AnyPath],
    *,
    args: Sequence[object] = (),
    defines: Mapping[str, object] | None = None,
    includes: AnyPath | Sequence[AnyPath] = (),
    soc: str = DEFAULT_SOC,
    check: bool = True,
    auto_sync: bool = True,
    strict: bool = False,
    pedantic: bool = False,
    timeout: float | None = None,
    accept: AnyPath | Sequence[AnyPath] = (),
    origins: str | Sequence[str] = (),
    caches: Caches = "warm",
) -> Report:
    """As `ascsim run`, in a child process. Every outcome is a report but `invalid`, which raises InvalidInput."""
    from ascsim.runner import program

    if not (paths := _paths("path", path)):
        raise InvalidInput("there is nothing to run: the list of paths is empty")
    if isinstance(args, str | bytes) or not isinstance(args, Iterable):
        raise InvalidInput("args must be a list, with one entry for each of the program's arguments")
    arguments = [str(argument) for argument in args]
    if any("\0" in argument for argument in arguments):
        raise InvalidInput("args holds a NUL character, which no program can be given")
    if timeout is not None and not (isinstance(timeout, int | float) and 0 < timeout <= MAX_TIMEOUT):
        raise InvalidInput(f"timeout must be more than 0 seconds, and at most {MAX_TIMEOUT}")
    elements = checked_elements("origins", [origins] if isinstance(origins, str) else origins)
    request = program.Request(
        paths,
        arguments=arguments,
        defines=_defines(defines),
        includes=_paths("includes", includes),
        soc=str(soc),
        options=Options(
            check=check,
            auto_sync=auto_sync,
            pedantic=pedantic,
            accept=_accepting(accept),
            origins=elements,
            caches=_caches(caches),
        ),
        strict=strict,
        timeout=timeout,
    )
    report = program.run(request)
    if report.status == "invalid":
        raise InvalidInput(report.message)
    return report


def simulate(
    soc: str | None = None,
    *,
    check: bool | None = None,
    auto_sync: bool | None = None,
    strict: bool | None = None,
    pedantic: bool | None = None,
    accept: AnyPath | Sequence[AnyPath] = (),
    caches: Caches | None = None,
) -> contextlib.AbstractContextManager[Report]:
    """Collects this thread's launches and findings in a report, where they would otherwise raise.

    A setting that is left out is that of the `simulate`, `ascsim run` or `pytest --ascsim` around this one.
    The files of `accept` are added to theirs.
    """
    outer = session.current() or session.Session()
    given: dict[str, Any] = {"check": check, "auto_sync": auto_sync, "pedantic": pedantic}
    given = {name: bool(value) for name, value in given.items() if value is not None}
    is_strict = outer.strict if strict is None else strict
    files = _accepting(accept)
    options = outer.options._replace(
        **given, accept=(*outer.options.accept, *files), caches=_caches(caches or outer.options.caches)
    )
    return session.entered(session.Session(str(soc) if soc else outer.soc, options, is_strict), files * options.check)


def workspace(array: Array) -> Array:
    """Declares that kernels may leave unwritten bytes in this array or tensor, and returns it."""
    from ascsim.kernel.arguments import declare_workspace

    declare_workspace(array)
    return array


def load_kernel(
    path: AnyPath,
    name: str | None = None,
    *,
    defines: Mapping[str, object] | None = None,
    includes: AnyPath | Sequence[AnyPath] = (),
) -> "CompiledKernel":
    """A kernel of an Ascend C source, to launch as `kernel[cores](arguments)`.

    `name` is as C++ would write it, such as "add<half>". It can be left out if the source has one plain kernel.
    """
    from ascsim.toolchain import loading

    [source] = _paths("path", [path])
    return loading.load(source, name, _defines(defines), _paths("includes", includes))


def load_operator(
    path: AnyPath,
    name: str | None = None,
    *,
    defines: Mapping[str, object] | None = None,
    includes: AnyPath | Sequence[AnyPath] = (),
) -> "Operator":
    """The operator of a folder with op_host/ and op_kernel/, or of a Python file. `name` chooses among several."""
    from ascsim import compat
    from ascsim.operators import loading

    [place] = _paths("path", [path])
    if loading.is_python(place):
        compat.install()
    return loading.load(place, name, _defines(defines), _paths("includes", includes))
