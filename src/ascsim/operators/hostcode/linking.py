"""Links host code. The vendor links a whole repository into one library, so what is missing is sought in the rest."""

import ctypes
import functools
import re
from collections.abc import Callable, Sequence
from pathlib import Path

from ascsim.cxx.symbols import qualified_name
from ascsim.errors import Error, InvalidInput
from ascsim.host import libc
from ascsim.operators.hostcode import host_compiler
from ascsim.toolchain import cache, compiler, diagnostics, processes
from ascsim.toolchain.home import home, quoted

# For a qualified name, the sources that may define it: this chip's, and the others'.
Finder = Callable[[list[str]], tuple[list[Path], list[Path]]]
_MOST_TRIES = 3  # of the sources for one name
_TOOLKITS_NAMESPACES = {"l0op", "op", "ge", "gert", "fe", "error_message", "tuningtiling"}

# These only tell the toolkit's bank of tuned tilings how to read its entries, and there is no bank here.
_TUNING_REGISTRATION = re.compile(r"tuningtiling::(\w+::RegisterTilingData|(\w+Registry\w*)::\2)$")

# What these then answer: that all is ready, and that there is no such entry.
_WITHOUT_A_BANK = {
    "optiling::TilingPrepareForOpCache": 1,
    "RuntimeKb::QueryBank": 1,
    "optiling::GenWqbmmTiling": 0,
    "optiling::CheckSupportConditionQbmm": 0,
}
# The toolkit's closed searches for tilings.
_CLOSED = (
    "GenTiling",
    "GenWqbmmTiling",
    "GetTbeTiling",
    "CheckSupportConditionQbmm",
    "TilingPrepareForOpCache",
    "QueryBank",
)


def _name_of(symbol: str) -> list[str]:
    demangle = libc["__cxa_demangle"]
    demangle.restype = ctypes.POINTER(ctypes.c_char)
    # A C function's name may be a type's mangled one.
    text = symbol.startswith("_Z") and demangle(symbol.encode(), None, None, None)
    if not text:
        return [symbol]
    declaration = ctypes.string_at(text).decode(errors="replace")
    libc.free(text)
    return qualified_name(declaration)


@functools.cache
def _symbols(path: Path, *options: str) -> dict[str, str]:
    lines = processes.capture(["nm", "--format=posix", *options, path])[1].splitlines()
    return {words[0]: words[1] for words in map(str.split, lines) if words[1:]}


def _missing(library: Path) -> list[str]:
    """What the system's libraries have carries a version."""
    return [symbol for symbol, kind in _symbols(library, "-D").items() if kind == "U" and "@" not in symbol]


def _stand_ins(absent: dict[str, str]) -> Path:
    """Each stops the call that reaches it, with its text."""
    text = '#include "ascsim/bridge.h"\n#include <stdexcept>\n'
    for number, (symbol, what) in enumerate(absent.items()):
        body = f"::ascsim::unsupported({quoted(what)}); throw std::runtime_error({quoted(what)});"
        if _TUNING_REGISTRATION.match(what) or what in _WITHOUT_A_BANK:
            body = f"return {_WITHOUT_A_BANK.get(what, 0)};"
        if symbol.startswith("_ZTV"):
            table = ", ".join([f"ascsim_absent{number}"] * 256)
            text += f"static int ascsim_absent{number}() {{ {body} }}\n"
            text += f'int (*ascsim_table{number}[])() __asm__("{symbol}") = {{{table}}};\n'
        else:
            text += f'int ascsim_absent{number}() __asm__("{symbol}");\nint ascsim_absent{number}() {{ {body} }}\n'
    return cache.own_file("absent.cpp", text.encode())


def build(
    sources: Sequence[Path], defines: Sequence[str], options: Sequence[str], find: Finder, is_api: bool = False
) -> Path:
    def compiled(paths: Sequence[Path]) -> list[Path]:
        return host_compiler.objects(paths, defines, options, is_exported=is_api)

    def linked() -> Path:
        return compiler.link(objects, is_executable=False, flags=["-Wl,--gc-sections"])

    def tried(source: Path) -> list[Path]:
        """It may belong to another configuration of the repository, and not build in this one."""
        try:
            return [] if source in failures else compiled([source])
        except Error as error:
            failures[source] = error
            return []

    failures: dict[Path, Error] = {}
    objects, used = compiled([*sources, home().include / "ascsim/host/entry.cpp"]), set(sources)
    while missing := _missing(linked()):
        absent, added = {}, list[Path]()
        for symbol in missing:
            ours, foreign = find(name := _name_of(symbol))
            for source in [None, *[path for path in ours if path not in used][:_MOST_TRIES]]:
                offered = tried(source) if source else added
                if any(symbol in _symbols(each, "--defined-only") for each in offered):
                    added += offered if source else []
                    used |= {source} if source else set()
                    break
            else:
                is_real = name[0] in _TOOLKITS_NAMESPACES or name[-1] in (*_CLOSED, *diagnostics.vendor_names())
                if not (foreign or is_real or name[0].startswith("aclnn")):
                    undefined = InvalidInput(f"the host code uses {'::'.join(name)}, which none of its sources defines")
                    raise next((failures[path] for path in ours if path in failures), undefined)
                absent[symbol] = "::".join(name) + ", which is for another chip," * bool(foreign)
        objects += added or compiled([_stand_ins(absent)])
    return linked()
