"""Where an operator project keeps its sources and its settings. Its CMake files are read, never run."""

import functools
import json
import os
import re
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from ascsim.errors import InvalidInput
from ascsim.operators.definition import snake_case

_SUFFIXES = (".cpp", ".cc", ".cxx", ".asc", ".cce")
# Hand-written aclnn layers, tests, and code for other chips.
_FOREIGN = re.compile(r"op_api|tests?|build(_out)?|arch(?!22$|32$)\d+|ascend(?!910b$|910_93$)\d\w*|\..*")
_FOREIGN_FILE = re.compile(r"aclnn_.*|.*_(apt|arch35|regbase|aicpu|aicpu_def)|\..*")
SETTINGS = "scripts/kernel/binary_config/ascendc_config.json"
_OPTION_COMMANDS = ("add_ops_compile_options", "npu_op_kernel_options", "add_kernel_sources")
_FAMILY = "ascend910b"


class Command(NamedTuple):
    name: str
    words: list[str]

    def after(self, keyword: str) -> str:
        return self.words[self.words.index(keyword) + 1] if keyword in self.words[:-1] else ""

    def applies_to(self, op_type: str) -> bool:
        chips = [word.lower() for word in self.words if re.fullmatch(r"(?i)(ascend|kirin)\w?\d\w*", word)]
        named = self.after("OP_TYPE") or self.after("OP_NAME")
        if self.name != "add_kernel_sources" and self.name in _OPTION_COMMANDS:
            named = named or "".join(self.words[self.name == "npu_op_kernel_options" :][:1])
        return named in ("", "ALL", op_type) and (not chips or _FAMILY in chips)


def sources_in(folder: Path) -> list[Path]:
    found = []
    for parent, folders, files in os.walk(folder):
        folders[:] = [name for name in folders if not _FOREIGN.fullmatch(name)]
        found += [Path(parent, name) for name in files]
    return sorted(path for path in found if path.suffix.lower() in _SUFFIXES and not _FOREIGN_FILE.fullmatch(path.stem))


def _commands(file: Path) -> Iterator[Command]:
    text = re.sub(r"#.*", "", file.read_text(errors="replace")) if file.is_file() else ""
    for name, inside in re.findall(r"(\w+)\s*\(([^()]+)\)", text):
        yield Command(name.lower(), re.findall(r'[^\s";]+', inside))


def _commands_of(*folders: Path) -> list[Command]:
    return [command for folder in dict.fromkeys(folders) for command in _commands(folder / "CMakeLists.txt")]


def _needed_by(kernel_folder: Path) -> set[str]:
    """The operators that this one's CMake files name, or whose kernels it includes."""
    folder, names = kernel_folder.parent, set[str]()
    for name, words in _commands_of(folder, folder / "op_host", kernel_folder):
        if name == "add_dependent_ops" or "DEPENDENCIES" in words:
            names.update(words[words.index("DEPENDENCIES") if "DEPENDENCIES" in words else 0 :])
    for path in kernel_folder.rglob("*"):
        if path.suffix.lower() in (*_SUFFIXES, ".h", ".hpp") and path.is_file():
            names.update(map(os.fsdecode, re.findall(rb'#\s*include\s*"(?:\.\./)+(\w+)/', path.read_bytes())))
    return {name for name in names if name.islower() and name.isidentifier()}


def _registered(source: Path) -> set[tuple[bytes, bytes]]:
    """Pairs of a macro and an operator's type."""
    return set(re.findall(rb"\b(OP_ADD|IMPL_OP\w*)\s*\(\s*(\w+)", source.read_bytes()))


class KernelSettings(NamedTuple):
    source: Path
    auto_sync: bool
    defines: list[str]
    modes: str  # the implementation modes that the project asks for, if any


class Project:
    """`host_sources` and `kernel_folder` come from the folders op_host and op_kernel, unless they are given."""

    def __init__(self, folder: Path, host_sources: Sequence[Path] = (), kernel_folder: Path | None = None) -> None:
        self.folder = folder = Path(os.path.abspath(folder))
        self.kernel_folder = kernel_folder or folder / "op_kernel"
        self.host_sources = list(host_sources) or sources_in(folder / "op_host")
        if not self.host_sources:
            cause = "has no C++ source in op_host/" if folder.exists() else "does not exist"
            raise InvalidInput(f"{folder} {cause}; an operator is a folder with op_host/ and op_kernel/, or a .py file")
        self._commands = _commands_of(folder, folder / "op_host", self.kernel_folder)
        # The repository of many operators that this one is part of, if any.
        self.root = next((parent for parent in folder.parents if (parent / "common/inc").is_dir()), None)

    @property
    def host_includes(self) -> list[Path]:
        own = [self.folder / "op_host", self.folder, self.kernel_folder]
        if not self.root:
            return own
        shared = [self.root / name for name in ("", "common/inc", "common/inc/op_api")]
        return [*own, *shared, *self._host_folders, self.folder.parent]

    @functools.cached_property
    def neighbours(self) -> dict[str, Path]:
        """The kernel folders of this operator and of all that it depends on, by their installed names."""
        places = [self.folder.parent, *(sorted(self.root.iterdir()) if self.root else ())]
        found, waiting = {self.folder.name: self.kernel_folder}, [self.folder / "op_kernel"]
        while waiting:
            for name in sorted(_needed_by(waiting.pop()) - found.keys()):
                parts = (place / name / part for place in places for part in ("op_kernel", "op_host"))
                if part := next(filter(Path.is_dir, parts), None):
                    waiting.append(found.setdefault(name, part.with_name("op_kernel")))
        return ({"inc": self.root / "common/inc/op_kernel"} if self.root else {}) | found

    @property
    def _host_folders(self) -> list[Path]:
        kernels = (path for name, path in self.neighbours.items() if name != "inc")
        return [path.with_name("op_host") for path in kernels] + (
            [self.root / "common/src/op_host"] if self.root else []
        )

    def borrowed_sources(self) -> list[Path]:
        """The neighbours' host sources that register a function for an operator that is defined here."""
        own = {pair for source in self.host_sources for pair in _registered(source)}
        others = (path for folder in self._host_folders for path in sources_in(folder) if path not in self.host_sources)
        return [path for path in others if any((b"OP_ADD", op_type) in own for _, op_type in _registered(path) - own)]

    def sources_with(self, name: str) -> tuple[list[Path], list[Path]]:
        """The host sources, here and in the neighbours, that may define a function: this chip's, and the others'."""
        folders = self._host_folders
        ours = {path for folder in folders for path in sources_in(folder)}
        definition = re.compile(rb"\b%s\s*\([^;{}()]*\)[\w\s]*[{:]" % re.escape(name).encode())
        found = [path for folder in folders for path in folder.rglob("*.cpp") if definition.search(path.read_bytes())]
        return sorted(ours.intersection(found)), sorted(set(found) - ours)

    def _kernel_source(self, op_type: str, settings: Mapping[str, str], commands: list[Command]) -> Path:
        for command in commands:
            name = command.after("KERNEL_SRC") or command.after("KERNEL_FILE")
            if name and (path := self.kernel_folder / command.after("KERNEL_DIR") / name).is_file():
                return path
        sources = [path for path in sources_in(self.kernel_folder) if path not in self.host_sources]
        sources.sort(key=lambda path: len(path.parts))
        stem = settings.get("opFile.value") or snake_case(op_type)
        if (named := self.kernel_folder / f"{stem}.cpp").is_file():
            return named
        stems = (stem, snake_case(op_type), f"{stem}_kernel", self.folder.name)
        matches = [path for wanted in stems for path in sources if path.stem.lower() == wanted.lower()]
        if not matches and len(sources) != 1:
            raise InvalidInput(f"the kernel of {op_type} is not found; it belongs in {named}")
        return (matches or sources)[0]

    def _shared_settings(self, op_type: str) -> tuple[bool, list[str], str]:
        if not self.root or not (file := self.root / SETTINGS).is_file():
            return True, [], ""
        try:
            for entry in json.loads(file.read_bytes()):
                if entry["name"] == op_type and _FAMILY in entry.get("compute_units", [_FAMILY]):
                    setting = entry.get("auto_sync", True)
                    is_on = setting.get(_FAMILY, True) if isinstance(setting, dict) else setting
                    options = " ".join(entry.get("compile_options", {}).get(_FAMILY, [])).split()
                    return bool(is_on), options, str(entry.get("impl_mode", ""))
        except (ValueError, LookupError, TypeError, AttributeError) as error:
            raise InvalidInput(f"cannot read {file}: {error}") from None
        return True, [], ""

    def kernel_settings(self, op_type: str, settings: Mapping[str, str]) -> KernelSettings:
        commands = [command for command in self._commands if command.applies_to(op_type)]
        auto_sync, options, modes = self._shared_settings(op_type)
        for command in commands:
            options += command.words if command.name in _OPTION_COMMANDS else []
            auto_sync &= command.after("AUTO_SYNC").lower() not in ("false", "off")
            modes = command.after("IMPL_MODE") or modes
        auto_sync &= not {"--cce-auto-sync=off", "--cce-auto-sync=false"} & set(options)
        defines = [option[2:] for option in options if re.match(r"-D\w", option) and "$" not in option]
        return KernelSettings(self._kernel_source(op_type, settings, commands), auto_sync, defines, modes)
