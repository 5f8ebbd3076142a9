"""The commands that run no program: soc, explain, api, env and cache."""

import difflib
import json
import shlex
from collections.abc import Iterable, Mapping
from typing import Annotated

import typer

from ascsim.errors import InvalidInput, Unsupported
from ascsim.platform import Platform, catalog
from ascsim.platform.chip import DEFAULT_SOC, select
from ascsim.report import KINDS


def _unknown(what: str, name: str, known: Iterable[str], listing: str) -> InvalidInput:
    spellings = {entry.lower(): entry for entry in known}
    close = difflib.get_close_matches(name.lower(), spellings, n=1)
    return InvalidInput(f"unknown {what} {name!r}; {f'did you mean {spellings[close[0]]}? ' if close else ''}{listing}")


def _device_info(platform: Platform) -> dict[str, str | None]:
    return {key: platform.figure(*place) for key, place in catalog.device_keys().items()}


def soc(
    name: Annotated[str, typer.Argument(help="A chip, or the path of a platform ini file.")] = "",
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON.")] = False,
) -> None:
    """List the chips, or show one's figures and instruction types."""
    if name:
        platform = select(name)
        tables = {core: platform.instructions(core) for core in catalog.INSTRUCTION_SECTIONS}
        if as_json:
            return print(
                json.dumps(
                    {"name": platform.name, "device_info": _device_info(platform), "instructions": tables}, indent=1
                )
            )
        sections: dict[str, Mapping[str, str | None]] = {platform.name: _device_info(platform), **tables}
        for title, table in sections.items():
            print(title, *(f"  {key:32} {value or '-'}" for key, value in table.items()), sep="\n")
        return
    chips = {name: _device_info(Platform(name)) for name in Platform.names()}
    if as_json:
        return print(json.dumps([{"name": name, "device_info": info} for name, info in chips.items()], indent=1))
    from ascsim.isa import ARCHS

    columns = ("NPU_ARCH", "AICORE_CNT", "VECTOR_CORE_CNT", "AICORE_UB_SIZE")
    print(f"{'NAME':20}", *(f"{column:>15}" for column in columns))
    for name, info in chips.items():
        print(
            f"{name:20}",
            *(f"{info[column] or '-':>15}" for column in columns),
            *["  runs kernels"] * (int(info["NPU_ARCH"] or 0) in ARCHS),
        )


def explain(kind: Annotated[str, typer.Argument(help="A kind of finding, such as race.")] = "") -> None:
    """Say what a kind of finding means, with a broken kernel and its repair."""
    from ascsim.report import explanations

    if not kind:
        return print(*(f"{name:18} {explanations.summary(name)}" for name in KINDS), sep="\n")
    if kind.lower() not in KINDS:
        raise _unknown("kind", kind, KINDS, "`ascsim explain` lists them all")
    print(explanations.page(kind.lower()))


def api(
    name: Annotated[str, typer.Argument(help="A function, class or struct, such as DataCopyPad.")] = "",
    chip: Annotated[str, typer.Option("--soc", metavar="NAME", help="The chip.")] = DEFAULT_SOC,
) -> None:
    """List what is simulated, or show one name's overloads and types."""
    from ascsim.isa import arch_of
    from ascsim.sdk import api_listing
    from ascsim.toolchain import diagnostics

    name, arch = name.removeprefix("AscendC::"), arch_of(select(chip))
    if not name:
        return print(api_listing.overview(arch))
    if text := api_listing.describe(arch, name):
        return print(text)
    if name in diagnostics.vendor_names():
        raise Unsupported(f"{name} is not simulated yet")
    raise _unknown("name", name, api_listing.names(arch), "`ascsim api` lists what is simulated")


def env() -> None:
    """Print shell settings under which a project's own cmake, bisheng and python commands use ascsim.

    Use it as: eval "$(ascsim env)"
    """
    from ascsim.toolchain import torch_package
    from ascsim.toolchain.home import first_in, home

    settings = home().settings()
    if site := torch_package.site_folder():
        settings["PYTHONPATH"] = first_in("PYTHONPATH", site)
    print(*(f"export {name}={shlex.quote(value)}" for name, value in settings.items()), sep="\n")


def cache(
    action: Annotated[str, typer.Argument(metavar="[clear]", help="Remove all that no run is using.")] = "",
) -> None:
    """Show the cache of compiled headers and programs, or clear it."""
    from ascsim.toolchain import cache

    if action not in ("", "clear"):
        raise InvalidInput(f"unknown action {action!r}; use `ascsim cache` or `ascsim cache clear`")
    limit = cache.limit()
    if action:
        cache.clear()
    entries, size = cache.usage()
    in_use = ", which runs are using" if action and entries else ""
    print(
        f"{cache.folder()}: {size / 2**20:,.1f} MiB of at most {limit / 2**20:,.0f} MiB, in {entries:,} entries{in_use}"
    )
