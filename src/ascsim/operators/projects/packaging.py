"""Writes a package of operators: aclnn headers, and a libcust_opapi.so whose functions build at their first call."""

import argparse
import contextlib
import re
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path

from ascsim.errors import Error, InvalidInput, Unsupported
from ascsim.operators.projects import compiled, generated, installed
from ascsim.operators.projects.project import Project
from ascsim.report import EXIT_CODES
from ascsim.toolchain import cache, compiler
from ascsim.toolchain.home import home, quoted

_FIRST_PHASE = re.compile(rb"\baclnnStatus\s+(aclnn\w+)GetWorkspaceSize\s*\([^;{}]*\)\s*\{")


def _hand_written(project: Project) -> list[str]:
    return [name.decode() for source in project.api_sources for name in _FIRST_PHASE.findall(source.read_bytes())]


def _generated(manifest: str, project: Project) -> list[str]:
    """A binding asks which versions there are, and only the host code can tell."""
    if any(re.search(rb"\.\s*Version\s*\(", source.read_bytes()) for source in project.host_sources):
        # One that is for another chip says so when it is called.
        with contextlib.suppress(Unsupported):
            built = (installed.load(manifest.encode()).operator(op_type) for op_type in project.operator_types)
            return [name for operator in built for name in generated.names_of(operator.declared).values()]
    return project.operator_types


def _write(path: Path, data: bytes) -> None:
    """An untouched file lets make leave the program as it is."""
    path.parent.mkdir(parents=True, exist_ok=True)
    if not path.exists() or path.read_bytes() != data:
        path.with_suffix(".new").write_bytes(data)
        path.with_suffix(".new").replace(path)


def write_library(path: Path, manifests: Mapping[str, Project]) -> list[str]:
    """Returns the names of the functions."""
    owners: dict[str, str] = {}
    for manifest, project in manifests.items():
        owners = {f"aclnn{name}": manifest for name in _generated(manifest, project)} | owners
        owners |= dict.fromkeys(_hand_written(project), manifest)
    text = '#include "ascsim/forwarding.h"\n'
    for name, manifest in owners.items():
        forms = (name, f"{name}GetWorkspaceSize", f"{name}TensorGetWorkspaceSize")
        text += "".join(
            f"ASCSIM_FORWARD({form}, {quoted(manifest)})\n" for form in forms if form not in owners or form == name
        )

    def build(folder: Path) -> None:
        (folder / "stubs.cpp").write_text(text)
        flags = ("-std=gnu++17", "-shared", "-fPIC", "-fno-omit-frame-pointer", "-ldl")
        with cache.scratch_folder() as scratch:
            compiler.run(scratch, "-isystem", home().include, folder / "stubs.cpp", *flags, "-o", folder / path.name)

    _write(path, (cache.entry(cache.OWN, [text, home().path], build) / path.name).read_bytes())
    return list(owners)


def write_headers(
    folder: Path, manifest: str, project: Project, defines: Sequence[str], includes: Sequence[Path]
) -> None:
    own = _hand_written(project)
    headers: dict[str, str] = {}
    if any(f"aclnn{op_type}" not in own for op_type in project.operator_types) or not own:
        library = compiled.build_host(project, defines, includes)
        if not library.operators:
            raise InvalidInput(f"{project.folder} defines no operator; that takes an OpDef class and OP_ADD")
        for declared in library.operators.values():
            headers |= generated.headers(declared, manifest)
    for path in {header for source in project.api_sources for header in source.parent.glob("aclnn_*.h")}:
        headers[path.name] = f'#include "{path}"\n'
    for name, text in headers.items():
        _write(folder / name, text.encode(errors="surrogateescape"))
        # Where the toolkit keeps those of its own operators.
        for place in ("aclnnop", "aclnnop/level2"):
            _write(folder / place / name, f'#include "{"../" * (place.count("/") + 1)}{name}"\n'.encode())


def projects_in(paths: Sequence[Path]) -> list[Project]:
    found = []
    for path in paths:
        hosts = [path / "op_host"] if (path / "op_host").is_dir() else sorted(path.glob("**/op_host"))
        if not (own := [Project(host.parent) for host in hosts if Project.is_operator(host.parent)]):
            raise InvalidInput(f"{path} holds no operator, which is a folder with op_host/ and op_kernel/")
        found += own
    return found


def install(target: Path, paths: Sequence[Path], defines: Sequence[str], includes: Sequence[Path]) -> list[str]:
    manifests = {generated.manifest(project, defines, includes): project for project in projects_in(paths)}
    try:
        return write_library(target / "op_api/lib/libcust_opapi.so", manifests)
    except OSError as error:
        raise InvalidInput(f"cannot write to {target}: {error.strerror}") from None


def main(*arguments: str) -> int:
    """Writes include/ and lib/ for one project, for CMake and for `--op`."""
    parser = argparse.ArgumentParser()
    parser.add_argument("-I", action="append", default=[], type=Path)
    parser.add_argument("-D", action="append", default=[])
    parser.add_argument("paths", nargs="+")
    given = parser.parse_args(arguments)
    output, folder, kernels, *sources = given.paths + [""] * (len(given.paths) < 3)
    try:
        project = Project(Path(folder), list(dict.fromkeys(map(Path, sources))), Path(kernels) if kernels else None)
        manifest = generated.manifest(project, given.D, given.I)
        write_headers(Path(output, "include"), manifest, project, given.D, given.I)
        write_library(Path(output, "lib/libcust_opapi.so"), {manifest: project})
    except (Error, OSError) as error:
        status = "unsupported" if isinstance(error, Unsupported) else "invalid"
        print(f"ascsim: {status}: {error}", file=sys.stderr)
        return EXIT_CODES[status]
    return 0
