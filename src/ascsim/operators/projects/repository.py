"""A repository of many operators: the include folders that its CMake files name, and the sources that it shares."""

import functools
import os
import re
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from ascsim.isa.arch import Arch
from ascsim.operators.projects import cmake_text

SUFFIXES = (".cpp", ".cc", ".cxx", ".asc", ".cce")
_NOT_HOST_CODE = re.compile(r"op_kernel.*|op_graph|framework|tests?|examples|docs|scripts|third_party|build.*|\..*")
_INCLUDING = re.compile(r"(target_)?include_directories")
_TESTING = re.compile(r"(?<![A-Z])UT(?!IL)|AICPU|TEST|ONNX|_cases_|_tmp|_common_obj")
_DEFINITION = re.compile(r'(?<!\S)(?:-D)?([A-Z]\w*)(=("[^"$]*"|\w+))?(?!\S)')
_OWN_FOLDER = re.compile(r"\$\{CMAKE_CURRENT_(SOURCE|LIST)_DIR\}")


def _sources(folder: Path, left_out: re.Pattern[str]) -> Iterator[Path]:
    for parent, folders, files in os.walk(folder):
        folders[:] = sorted(name for name in folders if not left_out.fullmatch(name))
        yield from (Path(parent, name) for name in sorted(files) if name.lower().endswith(SUFFIXES))


def _other_chips(arch: Arch, names: str = r"arch\d+|ascend\d\w*|regbase") -> str:
    return f"(?!(?:{'|'.join((arch.code_folders, *arch.compute_units))})$)(?:{names})"


def _own_sources(folder: Path, arch: Arch) -> Iterator[Path]:
    """Without hand-written aclnn layers, tests, and code for other chips."""
    return _sources(folder, re.compile(rf"op_api|tests?|build(_out)?|{_other_chips(arch)}|\..*"))


def _tiling_folders(host_folder: Path, arch: Arch) -> Iterator[Path]:
    """Those that the operator's CMake files pair with this chip, whichever chip they are named after."""
    lists: dict[str, list[str]] = {}
    for top in (host_folder.parent, host_folder):
        for name, words, *_ in cmake_text.written(top / "CMakeLists.txt"):
            words = [part.strip('"') for word in words for part in lists.get(word, [word])]
            if name == "set" and words:
                lists[f"${{{words[0]}}}"] = words[1:]
            elif {"COMPUTE_UNIT", "TILING_DIR"} <= {*words}:
                pairs = zip(*(words[words.index(key) + 1 :] for key in ("COMPUTE_UNIT", "TILING_DIR")), strict=False)
                yield from (host_folder / place for unit, place in pairs if unit in arch.compute_units and place)


def sources_in(folder: Path, arch: Arch) -> list[Path]:
    foreign = rf"aclnn_.*|fallback_.*|.*_({_other_chips(arch, 'apt|arch35|regbase')}|aicpu|aicpu_def)|\..*"
    found = {path for path in _own_sources(folder, arch) if not re.fullmatch(foreign, path.stem)}
    for place in _tiling_folders(folder, arch) if folder.name == "op_host" else ():
        found |= {path for path in _own_sources(place, arch) if re.fullmatch(_other_chips(arch), place.name)}
    return sorted(found)


def api_sources_in(folder: Path, arch: Arch) -> list[Path]:
    own = [path for place in ("op_api", "op_host/op_api") for path in _own_sources(folder / place, arch)]
    return own + [path for path in _own_sources(folder / "op_host", arch) if path.stem.startswith("aclnn_")]


def types_in(sources: Iterable[Path]) -> list[str]:
    found = (re.findall(rb"^[^/\n]*\bOP_ADD\s*\(\s*(\w+)", source.read_bytes(), re.MULTILINE) for source in sources)
    return [name.decode() for names in found for name in names]


def _is_root(folder: Path) -> bool:
    return (folder / "CMakeLists.txt").is_file() and (folder / "cmake").is_dir() and (folder / "common").is_dir()


def around(folder: Path) -> "Repository":
    """An operator that is part of none is its own."""
    roots = [*filter(_is_root, folder.parents), *(top for top in folder.parents if (top / "common/inc").is_dir())]
    return Repository(roots[0] if roots else folder)


class Repository:
    def __init__(self, root: Path) -> None:
        self.root = root

    def _named_folders(self, commands: list[tuple[Path, cmake_text.Command]]) -> Iterator[tuple[str, Path]]:
        """Each with the variable or target that it is for. Its build is not run, so every branch counts."""
        values = dict.fromkeys(("CMAKE_SOURCE_DIR", "PROJECT_SOURCE_DIR"), str(self.root))
        for file, (name, words, *_) in commands * 2:
            here = self.root if file.suffix == ".cmake" else file.parent
            filled = [_OWN_FOLDER.sub(lambda _, at=here: str(at), word.strip('"')) for word in words]  # type: ignore[misc]
            filled = [re.sub(r"\$\{(\w+)\}", lambda found: values.get(found[1], found[0]), word) for word in filled]
            if name in ("set", "get_filename_component") and filled[1:] and filled[1].startswith(str(self.root)):
                values.setdefault(filled[0], filled[1])
            owner = " ".join(words[:2] if name == "list" else words[:1])
            if _INCLUDING.fullmatch(name) or (name in ("set", "list") and "INC" in owner.upper()):
                folders = (Path(os.path.normpath(here / word)) for word in filled if "$" not in word)
                own = (path for path in folders if path.is_relative_to(self.root) and path.is_dir())
                # The tests have stubs of the toolkit's headers.
                yield from (
                    (owner, path) for path in own if not {"test", "tests"} & {*path.relative_to(self.root).parts}
                )

    def _commands_for(self, folder: Path) -> list[tuple[Path, cmake_text.Command]]:
        chain = [top for top in reversed(folder.parents) if top.is_relative_to(self.root)]
        files = [self.root / "CMakeLists.txt", *sorted(self.root.glob("cmake/*.cmake"))]
        files += [*sorted(self.root.glob("*/CMakeLists.txt")), *(top / "CMakeLists.txt" for top in chain[2:])]
        files += [folder / "CMakeLists.txt", folder / "op_host/CMakeLists.txt"]
        return [(file, command) for file in files for command in cmake_text.written(file)]

    def macros(self, folder: Path, is_api: bool = False) -> list[str]:
        """Those that its build gives to the tiling or the aclnn library, but for the compiler's and the unknown."""
        found: dict[str, str] = {}
        for _, (name, words, *_) in self._commands_for(folder):
            if name == "target_compile_definitions" and re.search("opapi" if is_api else "tiling", words[0]):
                text = re.sub(r"\$<IF:\$<BOOL:[^>]*>,([^,]*),[^>]*>", r"\1", " ".join(words[1:]))
                for define in () if _TESTING.search(words[0]) else _DEFINITION.finditer(text):
                    found.setdefault(define[1], define[0].removeprefix("-D"))
        return [define for name, define in found.items() if name not in ("PRIVATE", "PUBLIC", "INTERFACE")]

    def includes(self, folder: Path, is_api: bool = False) -> list[Path]:
        """For the operator in `folder`. Those for the other kind of host code come last."""
        named = [pair for pair in self._named_folders(self._commands_for(folder)) if not _TESTING.search(pair[0])]
        named.sort(key=lambda pair: (not pair[1].is_relative_to(folder), ("API" in pair[0].upper()) != is_api))
        usual = (self.root / name for name in ("", "common/inc", "common/inc/op_api"))
        return list(dict.fromkeys([*(path for _, path in named), *filter(Path.is_dir, usual)]))

    @functools.cached_property
    def _host_code(self) -> dict[Path, bytes]:
        return {path: path.read_bytes() for path in _sources(self.root, _NOT_HOST_CODE)}

    def _nearest_first(self, paths: Iterable[Path], near: Path) -> list[Path]:
        return sorted(paths, key=lambda path: (-len(os.path.commonpath([path, near])), len(path.parts)))

    def is_foreign(self, path: Path, arch: Arch) -> bool:
        folders, ending = path.parent.relative_to(self.root).parts, f".*_{_other_chips(arch, 'arch35|regbase')}"
        return any(re.fullmatch(_other_chips(arch), name) for name in folders) or bool(re.fullmatch(ending, path.stem))

    def defining(self, name: Sequence[str], near: Path) -> list[Path]:
        """The sources that may define what has this qualified name: a function, a variable or a class's table."""
        words = [part.lstrip("~").encode() for part in name]
        pattern = re.compile(rb"\b%s\s*(\([^;{}]*\)[\w\s]*[{:]|::\s*~?\w+\s*\(|(\[\w*\]\s*)*=)" % re.escape(words[-1]))
        texts = self._host_code.items()
        found = (path for path, text in texts if all(word in text for word in words[-2:]) and pattern.search(text))
        return self._nearest_first(found, near)

    def folder_of(self, op_type: str, near: Path) -> Path | None:
        found = (path for path, text in self._host_code.items() if b"OP_ADD" in text and op_type.encode() in text)
        defining = (path for path in self._nearest_first(found, near) if op_type in types_in([path]))
        return next((top.parent for path in defining for top in path.parents if top.name == "op_host"), None)
