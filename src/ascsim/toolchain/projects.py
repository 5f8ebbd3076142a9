"""Builds a CMake project in the cache, leaving its own folder untouched.

Each build starts from nothing, since make goes by the files' times and CMake remembers its variables. Unchanged
Ascend C is still not compiled twice: the driver knows it by its content.
"""

import json
import os
import re
import shlex
import shutil
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import cmake

from ascsim import host
from ascsim.errors import InvalidInput
from ascsim.toolchain import cache, cmake_variables, compiler, diagnostics, macros, processes
from ascsim.toolchain.home import home


def _cmake(tree: Path, *arguments: str | Path) -> None:
    # See toolchain.cmake.
    settings = home().settings() | {"ASCSIM_FLAGS": str(tree / "ascsim-flags"), "TMPDIR": str(tree)}
    succeeded, output = processes.capture([Path(cmake.CMAKE_BIN_DIR, "cmake"), *arguments], settings)
    if succeeded:
        return
    raise diagnostics.worded_error(output) or diagnostics.error_for(
        re.sub(r"^(-- |\[ *\d+%\]|g?make|Running with trace|Trace will).*\n", "", output, flags=re.MULTILINE)
    )


def _text_of(files: Sequence[Path]) -> str:
    return "\n".join(file.read_text(errors="replace") for file in files if file.is_file())


def _templates(tree: Path, folder: Path) -> str:
    inputs = _reply(tree, "cmakeFiles-v1")["inputs"]
    files = [folder / each["path"] for each in inputs if not each.get("isCMake") and not each.get("isGenerated")]
    return _text_of([file for file in files if file.name != "CMakeLists.txt" and file.suffix != ".cmake"])


def _configure(folder: Path, tree: Path, variables: Sequence[str], defines: Sequence[str]) -> list[str]:
    """Returns those of `defines` that the project takes as variables."""
    (query := tree / ".cmake/api/v1/query").mkdir(parents=True)
    for name in ("codemodel-v2", "cmakeFiles-v1"):
        (query / name).touch()
    options = [f"-D{define}" if "=" in define else f"-D{define}=1" for define in variables]
    options += ["--trace-format=json-v1", f"--trace-redirect={tree / 'trace'}"] * bool(defines)
    fixed = ("-G", "Unix Makefiles", "-DCMAKE_POLICY_VERSION_MINIMUM=3.5", "-DCMAKE_EXPORT_COMPILE_COMMANDS=ON")
    _cmake(tree, "-S", folder, "-B", tree, *fixed, *options)
    if not defines:
        return []
    steps = list(cmake_variables.steps_of(tree / "trace", (Path(cmake.CMAKE_BIN_DIR).parent, cache.store())))
    (tree / "trace").unlink()
    templates = _templates(tree, folder)
    return [define for define in defines if cmake_variables.takes(steps, templates, define)]


def _configure_for_macros(folder: Path, tree: Path, defines: Sequence[str]) -> list[str]:
    """Returns those of `defines` that are left to be macros."""
    files = [*folder.rglob("CMakeLists.txt"), *folder.rglob("*.cmake"), *folder.rglob("*.in")] if defines else []
    mentioned = set(re.findall(r"\w+", _text_of(files)))
    # A first guess, which spares most projects a second pass. find_package reads the names with these endings.
    variables = [
        define
        for define in defines
        if (name := cmake_variables.split(define)[0]) in mentioned
        or cmake_variables.is_cmakes(name)
        or name.endswith(("_DIR", "_ROOT"))
    ]
    while not set(taken := _configure(folder, tree, variables, defines)) <= set(variables):
        variables = [define for define in defines if define in variables or define in taken]
        shutil.rmtree(tree)
    return [re.sub(r"^(\w+):\w+=", r"\1=", define) for define in defines if define not in taken]


def _write_flags(tree: Path, settings: compiler.Settings) -> None:
    debug = ["--ascsim-debug"] if settings.code_flags else []
    for_driver = [*(f"--ascsim-define={define}" for define in settings.defines), *debug]
    plain = ["-include", str(macros.file_of(settings.defines)), *settings.code_flags]
    for suffix, flags in (("asc", for_driver), ("cxx", plain)):
        words = (re.sub(r"""([\s'"\\])""", r"\\\1", flag) for flag in (*settings.preprocessor_flags, *flags))
        (tree / f"ascsim-flags.{suffix}").write_bytes(os.fsencode(" ".join(words)))


def _check_plain_sources(tree: Path, defines: Sequence[str]) -> None:
    """The driver has checked its own."""
    listing = tree / "compile_commands.json"
    for entry in json.loads(listing.read_text(errors="surrogateescape")) if defines and listing.exists() else ():
        words = shlex.split(entry["command"].replace("$$", "$"))
        if f"@{tree}/ascsim-flags.cxx" in words and Path(entry["directory"], words[words.index("-o") + 1]).exists():
            words[words.index("-o") + 1] = str(output := tree / "macros.ii")
            if processes.capture(["env", "-C", entry["directory"], *words, "-E", "-dD"])[0]:
                text = output.read_bytes().decode("latin-1")
                output.unlink()
                macros.check_kept(defines, macros.files_in(text), text.__str__)


def _reply(tree: Path, query: str) -> Any:
    reply = tree / ".cmake/api/v1/reply"
    index = json.loads(max(reply.glob("index-*.json")).read_bytes())
    return json.loads((reply / index["reply"][query]["jsonFile"]).read_bytes())


def _executables(build: Path) -> dict[str, Path]:
    reply, model = build / ".cmake/api/v1/reply", _reply(build, "codemodel-v2")
    targets = (json.loads((reply / entry["jsonFile"]).read_bytes()) for entry in model["configurations"][0]["targets"])
    return {
        target["name"]: build / target["artifacts"][0]["path"] for target in targets if target["type"] == "EXECUTABLE"
    }


def build(folder: Path, settings: compiler.Settings, target: str = "") -> Path:
    if not (folder / "CMakeLists.txt").is_file():
        raise InvalidInput(f"{folder} has no CMakeLists.txt; name its source files instead")
    chosen: list[Path] = []

    def build_in(tree: Path) -> None:
        defines = _configure_for_macros(folder.resolve(), tree, settings.defines)
        _write_flags(tree, settings._replace(defines=defines))
        executables = _executables(tree)
        if not executables:
            raise InvalidInput(f"{folder} builds no executable")
        if target not in executables and (target or len(executables) > 1):
            raise InvalidInput(f"choose one of the project's executables with --target: {', '.join(executables)}")
        name = target or next(iter(executables))
        _cmake(tree, "--build", tree, "--target", name, "--parallel", str(host.usable_processors()))
        _check_plain_sources(tree, defines)
        chosen.append(executables[name])

    cache.fresh("project", [folder.resolve()], build_in)
    return chosen[0]
