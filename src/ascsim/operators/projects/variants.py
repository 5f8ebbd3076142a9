"""An operator's kernel, built for one combination of types and one tiling key."""

import ctypes
import functools
import os
import re
from collections.abc import Callable, Sequence
from pathlib import Path

from ascsim.bridge import dispatch
from ascsim.elements import TYPES
from ascsim.errors import InvalidInput, Unsupported
from ascsim.operators.definition import Definition, snake_case
from ascsim.operators.hostcode import layouts
from ascsim.operators.hostcode.declarations import Declared
from ascsim.operators.hostcode.host import HostLibrary
from ascsim.operators.projects import entries
from ascsim.operators.projects.project import Project
from ascsim.tiling.formats import FORMATS
from ascsim.toolchain import cache, compiler
from ascsim.toolchain.home import building_for, home

_WRAPPER = """#include "ascsim/graph_enums.h"
#include "ascsim/graph_macros.h"
#include "kernel_tiling/kernel_tiling.h"
#define ASCENDC_TPL_KERNEL
#undef REGISTER_TILING_DEFAULT
#undef TILING_KEY_VAR
"""
# Empty folders that stand for the subfolders of an installed kernel, from which a header climbs out with ../ repeated.
_DEPTHS = ["/".join(["inner"] * depth) for depth in range(1, 7)]


def _type_macros(definition: Definition, column: int, goes_by_width: bool) -> list[str]:
    macros = []
    for parameter in (*definition.inputs, *definition.outputs):
        name, element = parameter.name.upper(), TYPES[parameter.dtypes[column]]
        if goes_by_width and element.name.startswith("complex") and element.bits <= 64:
            element = TYPES[f"int{element.bits}"]
        if not (cpp := entries.cpp_name(element)):
            raise Unsupported(f"`{parameter.name}` is {element.name}, which kernels for {home().arch.name} do not have")
        macros += [f"DTYPE_{name}={cpp}", f"ORIG_DTYPE_{name}={element.code}"]
        # FORMAT_ND must keep its meaning beside a parameter that is called nd.
        macros += [f"FORMAT_{name}={FORMATS[parameter.formats[column]]}"] * (name not in FORMATS)
    return macros


def _with_mode(defines: list[str], modes: str) -> list[str]:
    """The vendor builds a kernel for an implementation mode, which is high_performance unless another is asked for."""
    if any(define.partition("=")[0] in ("HIGH_PERFORMANCE", "HIGH_PRECISION") for define in defines):
        return defines
    return ["HIGH_PRECISION" if modes.startswith("high_precision") else "HIGH_PERFORMANCE", *defines]


def _installed(neighbours: dict[str, Path]) -> Path:
    """Installed kernels lie side by side, and include one another as ../<operator>/<file>."""

    def link(tree: Path) -> None:
        (tree / _DEPTHS[-1]).mkdir(parents=True)
        for name, folder in neighbours.items():
            (tree / name).symlink_to(folder)

    return cache.entry("operators", [*neighbours, *neighbours.values(), *_DEPTHS], link)


class _Keys(Exception):
    """Ends a build that was begun only to learn them."""


class Variants:
    def __init__(
        self,
        project: Project,
        library: HostLibrary,
        declared: Declared,
        defines: Sequence[str],
        includes: Sequence[Path],
    ) -> None:
        self._library, self._type = library, declared.type
        self._name = declared.settings.get("opInterface.value") or snake_case(declared.type)
        settings = project.kernel_settings(declared.type, declared.settings, defines)
        self._source, self._auto_sync, own_defines, own_includes, modes = settings
        if re.search(r'["\n]', str(self._source)):
            raise InvalidInput(f"a kernel cannot be built from {self._source}: its path has a quote or a line break")
        self._defines, self._neighbours = _with_mode([*own_defines, *defines], modes), project.neighbours
        self._asked = defines
        # Such an operator has one binary for all types of a width, which is built with an integer.
        lists = (project.folder.glob(f"op_host/config/{unit}/*_binary.json") for unit in project.arch.compute_units)
        self._goes_by_width = any(b'"DtypeByte"' in path.read_bytes() for paths in lists for path in paths)
        self._includes = [*includes, project.kernel_folder, *own_includes, *project.host_includes[1:]]
        self._includes += [self._neighbours["common"]] if "common" in self._neighbours else []
        self._arch, self._links = project.arch, {}
        if opbase := project.opbase(includes):
            self._includes, self._links = [*self._includes, opbase.includes], opbase.links
        self._built: dict[tuple[object, ...], ctypes.CDLL] = {}

    def _structs(self, key: int) -> tuple[str, str]:
        structs = {name: self._library.layout(marker) for name, marker in self._library.tiling_classes().items()}
        own = [layout for name, layout in structs.items() if name.partition("_")[0] == self._type]
        texts = {
            name: text for layout in (*structs.values(), *own) for name, text in layouts.definitions(layout).items()
        }
        default = structs.get(f"{self._type}_{key}") or structs.get(self._type)
        return " ".join(texts.values()), default.name if default else ""

    def _build(self, macros: Sequence[str], key: int, look: Callable[[str], None] | None = None) -> ctypes.CDLL:
        """`look` is shown the preprocessed text."""
        tree = _installed(self._neighbours)

        def adapt(text: str) -> str:
            # Findings name a neighbour's own file, and not the link to it.
            ways = [f"{depth}/{depth.replace('inner', '..')}" for depth in _DEPTHS]
            links = {f"{tree}/{way}/{name}/": folder for name, folder in self._neighbours.items() for way in ways}
            for through, folder in (links | self._links).items():
                old, new = (os.fsencode(path).decode("latin-1") for path in (through, f"{folder}/"))
                text = text.replace(old, new)
            if look:
                look(text)
            return entries.adapt(text, self._name, key, functools.partial(self._structs, key))

        # The key is no part of this file, so that a kernel which ignores it is built once.
        text = f'{_WRAPPER}#define TILING_KEY_VAR ASCSIM_KEY\n{entries.STRUCTS_MARK}\n#include "{self._source}"\n'
        wrapper = cache.own_file("operator.asc", os.fsencode(text))
        flags = [f"-I{folder.absolute()}" for folder in (*self._includes, *(tree / depth for depth in _DEPTHS))]
        settings = compiler.Settings(
            self._asked, flags, (), self._auto_sync, build_defines=[*macros, f"ASCSIM_KEY={key}UL", *self._defines]
        )
        module = compiler.link([compiler.compile_source(wrapper, settings, adapt).object], is_executable=False)
        try:
            with dispatch.host_code():
                return ctypes.CDLL(str(module))
        except OSError as error:
            raise InvalidInput(f"cannot load {self._source}: {str(error).rpartition('.so: ')[2]}") from None

    def keys(self, definition: Definition) -> list[int]:
        def stop(text: str) -> None:
            raise _Keys(entries.keys_in(text))

        try:
            with building_for(self._arch):
                self._build(_type_macros(definition, 0, self._goes_by_width), 0, stop)
        except _Keys as found:
            return list(found.args[0])
        return []

    def get(self, definition: Definition, column: int, key: int) -> ctypes.CDLL:
        with building_for(self._arch):
            macros = _type_macros(definition, column, self._goes_by_width)
            if (*macros, key) not in self._built:
                self._built[*macros, key] = self._build(macros, key)
        return self._built[*macros, key]
