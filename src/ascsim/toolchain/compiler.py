"""Compiling and linking, through a cache that is keyed by content."""

import contextlib
import os
import re
import tempfile
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from ascsim.errors import InvalidInput
from ascsim.toolchain import diagnostics, processes, rewrite
from ascsim.toolchain.home import digest, home, quoted

MAX_SOURCE_BYTES = 64 << 20
DEBUG_FLAGS = ("-O0", "-g")


class Settings(NamedTuple):
    defines: Sequence[str] = ()  # NAME or NAME=VALUE
    preprocessor_flags: Sequence[str] = ()
    code_flags: Sequence[str] = ()  # these come after ours, and so override them
    auto_sync: bool = True
    has_launchers: bool = False  # each plain kernel gets an entry, for ACLRT_LAUNCH_KERNEL


class Compiled(NamedTuple):
    object: Path
    kernels: list[rewrite.Kernel]
    files: set[str]  # the user's files that went into it


@contextlib.contextmanager
def scratch_folder() -> Iterator[Path]:
    """Inside the cache, so that a finished file can be moved into place in one step."""
    with tempfile.TemporaryDirectory(prefix="work-", dir=home().path) as folder:
        yield Path(folder)


def run(scratch: Path, *arguments: str | Path) -> None:
    succeeded, output = processes.capture([*home().compiler, *arguments], {"TMPDIR": str(scratch)})
    if not succeeded:
        raise diagnostics.error_for(output)


def cached(name: str) -> Path:
    (home().path / "built").mkdir(exist_ok=True)
    return home().path / "built" / name


def _macro(define: str) -> str:
    name, has_value, value = define.partition("=")
    if not re.fullmatch(r"[A-Za-z_]\w*(\([\w\s,.]*\))?", name) or re.search(r"[\r\n]|\\$", value):
        raise InvalidInput(f"-D takes NAME or NAME=VALUE on one line, not {define!r}")
    return f"#define {name} {value if has_value else 1}\n"


def stored(path: Path, data: bytes) -> Path:
    """Writes a file of the cache that is named after its content."""
    if not path.exists():
        with scratch_folder() as scratch:
            (scratch / "file").write_bytes(data)
            (scratch / "file").replace(path)
    return path


def macro_file(defines: Sequence[str]) -> Path:
    """The user's macros come after the precompiled header, so that they can neither spoil nor invalidate it."""
    macros = "".join(map(_macro, defines))
    return stored(cached(f"{digest(macros)}.h"), os.fsencode(macros))


def _depends_on_core(text: bytes) -> bool:
    names = (macro.partition("=")[0] for macros in home().arch.core_macros.values() for macro in macros)
    return any(name.encode() in text for name in names)


def _preprocess(source: Path, settings: Settings, core: str, scratch: Path) -> str:
    precompiled = [] if home().is_clang or settings.code_flags else ["-fpch-preprocess"]
    # g++ would put the working directory in the text, and so build a source anew for each folder that runs it.
    placeless = [] if home().is_clang else ["-fno-working-directory"]
    flags = [*home().code_flags(), *settings.code_flags, *precompiled, *placeless, *settings.preprocessor_flags]
    run(
        scratch,
        *flags,
        "-include",
        home().include / "ascsim/prelude.h",
        "-include",
        macro_file((*home().arch.core_macros[core], *settings.defines)),
        "-E",
        "-xc++",
        source,
        "-o",
        scratch / "in.ii",
    )
    return (scratch / "in.ii").read_bytes().decode("latin-1")


def _compile_text(text: str, settings: Settings, scratch: Path) -> Path:
    target = cached(f"{digest(text.encode('latin-1'), *settings.code_flags)}.o")
    if not target.exists():
        (scratch / "out.ii").write_bytes(text.encode("latin-1"))
        run(scratch, *home().code_flags(), *settings.code_flags, "-c", scratch / "out.ii", "-o", scratch / "out.o")
        (scratch / "out.o").replace(target)
    return target


def check_readable(source: Path) -> None:
    try:
        if not source.is_file():
            raise InvalidInput(f"cannot read {source}: {'it is not a file' if source.exists() else 'no such file'}")
        if source.stat().st_size > MAX_SOURCE_BYTES:
            raise InvalidInput(f"{source} is larger than the limit of {MAX_SOURCE_BYTES >> 20} MiB for a source file")
        if b"\0" in source.read_bytes()[:4096]:
            raise InvalidInput(f"{source} is UTF-16 or binary; save it as UTF-8")
    except OSError as error:
        raise InvalidInput(f"cannot read {source}: {error.strerror}") from None


def compile_source(source: Path, settings: Settings, adapt: Callable[[str], str] = str) -> Compiled:
    """`adapt` may change the preprocessed text."""
    check_readable(source)
    source = source.absolute()
    with scratch_folder() as scratch:
        text = adapt(_preprocess(source, settings, "vector", scratch))
        files = {
            file for name in rewrite.user_files(text) if os.path.isfile(file := os.fsdecode(name.encode("latin-1")))
        }
        if any(_depends_on_core(Path(file).read_bytes()) for file in files):
            result = _with_twin(text, adapt(_preprocess(source, settings, "cube", scratch)), settings, scratch)
        else:
            result = rewrite.rewrite(text, home().arch, auto_sync=settings.auto_sync)
        plain = [kernel.name for kernel in result.kernels if kernel.is_plain_function and settings.has_launchers]
        names = {define.partition("=")[0] for define in settings.defines}
        workspace_from_end = ("HAVE_WORKSPACE" in names) * (1 + ("HAVE_TILING" in names))
        entries = "".join(rewrite.entry(name, name, workspace_from_end) for name in plain)
        return Compiled(_compile_text(result.text + entries, settings, scratch), result.kernels, files)


def _with_twin(text: str, text_for_cube: str, settings: Settings, scratch: Path) -> rewrite.Rewritten:
    """The vendor builds a source once for each kind of core. The cube's build travels inside the vector's."""
    cube = rewrite.rewrite(text_for_cube, home().arch, is_twin=True)
    twin = link([_compile_text(cube.text, settings, scratch)], is_executable=False)
    result = rewrite.rewrite(text, home().arch, auto_sync=settings.auto_sync, twin=cube)
    assembly = f".pushsection .rodata\nascsim_twin_begin: .incbin {quoted(twin)}\nascsim_twin_end:\n.popsection"
    return result._replace(text=f"{result.text}\n__asm__({quoted(assembly)});\n")


def link_to(target: Path, inputs: Sequence[str | Path], *, is_executable: bool) -> None:
    with scratch_folder() as scratch:
        run(scratch, *inputs, *home().link_flags(is_executable=is_executable), "-o", target)


def link(objects: Sequence[Path], *, is_executable: bool, flags: Sequence[str] = ()) -> Path:
    target = cached(f"{digest(*objects, *flags, *home().link_flags(is_executable=is_executable))}.so")
    if not target.exists():
        with scratch_folder() as scratch:
            link_to(scratch / "out.so", [*objects, *flags], is_executable=is_executable)
            (scratch / "out.so").replace(target)
    return target
