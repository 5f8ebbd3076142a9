"""An operator project behind aclnn functions. Each part of it is built when a program first calls it."""

import ctypes
import functools
import json
from pathlib import Path

from ascsim.errors import InvalidInput, Unsupported
from ascsim.operators.hostcode import host, linking
from ascsim.operators.projects import compiled, generated
from ascsim.operators.projects.project import Project
from ascsim.toolchain import cache
from ascsim.toolchain.home import building_for, home


class Installed:
    def __init__(self, manifest: bytes) -> None:
        given, self._manifest = json.loads(manifest), manifest.decode()
        self.project = Project(Path(given["folder"]), [*map(Path, given["sources"])], Path(given["kernels"]))
        self._defines, self._includes = given.get("defines", []), [*map(Path, given.get("includes", ()))]
        self._operators: dict[str, compiled.CompiledOperator] = {}

    @functools.cached_property
    def _library(self) -> host.HostLibrary:
        if missing := next((path for path in self.project.host_sources if not path.is_file()), None):
            raise InvalidInput(f"an installed operator is built from its sources, and {missing} is gone")
        return compiled.build_host(self.project, self._defines, self._includes)

    def operator(self, op_type: str) -> compiled.CompiledOperator:
        if op_type not in self._library.operators:
            raise InvalidInput(f"{self.project.folder} no longer defines {op_type}; build the program again")
        if op_type not in self._operators:
            parts = self.project, self._library, self._library.operators[op_type], self._defines, self._includes
            self._operators[op_type] = compiled.CompiledOperator(*parts)
        return self._operators[op_type]

    @functools.cached_property
    def _api(self) -> ctypes.CDLL:
        """The project's own op_api code, with the generated functions that it may call or leave as they are."""
        project, own = self.project, self.project.api_sources
        declared = [self._library.operators[name] for name in project.operator_types if name in self._library.operators]
        files = {"generated.cpp": "".join(generated.exported(each, self._manifest) for each in declared).encode()}
        files |= {name: text.encode() for each in declared for name, text in generated.prototypes(each).items()}
        folder = cache.written(cache.OWN, files)
        options = [*project.host_options(self._includes, is_api=True), f"-I{folder}"]
        with building_for(project.arch):
            sources = [*own, folder / "generated.cpp", *[home().include / "ascsim/host/l0op.cpp"] * bool(own)]
            path = linking.build(sources, self._defines, options, project.api_definitions, is_api=True)
        return ctypes.CDLL(str(path))

    def function(self, name: str) -> int:
        try:
            return ctypes.cast(self._api[name], ctypes.c_void_p).value or 0
        except AttributeError:
            raise InvalidInput(f"{self.project.folder} no longer defines {name}; install it again") from None

    def beside(self, op_type: str) -> "Installed | None":
        """The project that defines this operator: itself, or another of its repository."""
        if op_type in self.project.operator_types:
            return self
        folder = self.project.repository.folder_of(op_type, self.project.folder)
        return load(generated.manifest(Project(folder), self._defines, self._includes).encode()) if folder else None


_loaded: dict[bytes, Installed] = {}


def load(manifest: bytes) -> Installed:
    if manifest not in _loaded:
        _loaded[manifest] = Installed(manifest)
    return _loaded[manifest]


def operator_named(op_type: str) -> compiled.CompiledOperator:
    """For op_api code, which knows an operator only by its type."""
    for each in sorted(_loaded.values(), key=lambda each: op_type not in each.project.operator_types):
        if found := each.beside(op_type):
            return found.operator(op_type)
    raise Unsupported(f"the toolkit's own operator {op_type} is not simulated")
