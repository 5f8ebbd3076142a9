"""Builds a CMake project in the cache, leaving its own folder untouched."""

import json
import os
import re
import shlex
from pathlib import Path

import cmake
import filelock

from ascsim.errors import InvalidInput
from ascsim.toolchain import compiler, diagnostics, processes
from ascsim.toolchain.home import digest, home


def _cmake(*arguments: str | Path) -> None:
    succeeded, output = processes.capture([Path(cmake.CMAKE_BIN_DIR, "cmake"), *arguments], home().settings())
    if succeeded:
        return
    raise diagnostics.worded_error(output) or diagnostics.error_for(
        re.sub(r"^(-- |\[ *\d+%\]|g?make).*\n", "", output, flags=re.MULTILINE)
    )


def _options(folder: Path, settings: compiler.Settings) -> list[str]:
    """A -D name that the project's CMake files mention sets that variable. Any other is a macro."""
    files = [*folder.rglob("CMakeLists.txt"), *folder.rglob("*.cmake")]
    mentioned = set(re.findall(r"\w+", "".join(file.read_text(errors="replace") for file in files)))
    variables, flags = [], [*settings.preprocessor_flags]
    for define in settings.defines:
        name, has_value, value = define.partition("=")
        if name in mentioned or name.startswith("CMAKE_"):
            variables.append(f"-D{name}={value if has_value else 1}")
        else:
            flags.append(f"-D{define}")
    debug = ["--ascsim-debug"] if settings.code_flags else []
    languages = {"ASC": shlex.join([*flags, *debug]), "CXX": shlex.join([*flags, *settings.code_flags])}
    return [*(f"-DCMAKE_{name}_FLAGS={text.replace('$', '$$')}" for name, text in languages.items()), *variables]


def _executables(build: Path) -> dict[str, Path]:
    reply = build / ".cmake/api/v1/reply"
    index = json.loads(max(reply.glob("index-*.json")).read_bytes())
    model = json.loads((reply / index["reply"]["codemodel-v2"]["jsonFile"]).read_bytes())
    targets = (json.loads((reply / entry["jsonFile"]).read_bytes()) for entry in model["configurations"][0]["targets"])
    return {
        target["name"]: build / target["artifacts"][0]["path"] for target in targets if target["type"] == "EXECUTABLE"
    }


def build(folder: Path, settings: compiler.Settings, target: str = "") -> Path:
    if not (folder / "CMakeLists.txt").is_file():
        raise InvalidInput(f"{folder} has no CMakeLists.txt; name its source files instead")
    options = _options(folder, settings)
    tree = home().path.parent / "projects" / digest(home().toolkit, folder.resolve(), *options)
    query = tree / ".cmake/api/v1/query"
    query.mkdir(parents=True, exist_ok=True)
    (query / "codemodel-v2").touch()
    with filelock.FileLock(tree / "lock"):
        _cmake(
            "-S", folder.resolve(), "-B", tree, "-G", "Unix Makefiles", "-DCMAKE_POLICY_VERSION_MINIMUM=3.5", *options
        )
        executables = _executables(tree)
        if not executables:
            raise InvalidInput(f"{folder} builds no executable")
        if target not in executables and (target or len(executables) > 1):
            raise InvalidInput(f"choose one of the project's executables with --target: {', '.join(executables)}")
        target = target or next(iter(executables))
        _cmake("--build", tree, "--target", target, "--parallel", str(os.cpu_count() or 1))
    return executables[target]
