"""Compiling and linking, through a cache that is keyed by content."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

from ascsim.errors import InvalidInput
from ascsim.toolchain import cache, diagnostics, macros, processes, rewrite
from ascsim.toolchain.home import home, quoted

MAX_SOURCE_BYTES = 64 << 20
DEBUG_FLAGS = ("-O0", "-g")


class Settings(NamedTuple):
    defines: Sequence[str] = ()  # the user's, as NAME or NAME=VALUE. A source that overrides one is refused
    preprocessor_flags: Sequence[str] = ()
    code_flags: Sequence[str] = ()  # these come after ours, and so override them
    auto_sync: bool = True
    has_launchers: bool = False  # each plain kernel gets an entry, for ACLRT_LAUNCH_KERNEL
    build_defines: Sequence[str] = ()  # those of a project's build, which a source may override, as on the chip


class Compiled(NamedTuple):
    object: Path
    kernels: list[rewrite.Kernel]
    files: set[str]  # the user's files that went into it
    warnings: list[str]


def run(scratch: Path, *arguments: str | Path) -> None:
    succeeded, output = processes.capture([*home().compiler, *arguments], {"TMPDIR": str(scratch)})
    if not succeeded:
        raise diagnostics.error_for(output)


def _depends_on_core(text: bytes) -> bool:
    names = (macro.partition("=")[0] for group in home().arch.core_macros.values() for macro in group)
    return any(name.encode() in text for name in names)


def _preprocess(source: Path, settings: Settings, core: str, scratch: Path, *options: str) -> str:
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
        macros.file_of((*home().arch.core_macros[core], *settings.build_defines, *settings.defines)),
        *options,
        "-E",
        "-xc++",
        source,
        "-o",
        scratch / "in.ii",
    )
    return (scratch / "in.ii").read_bytes().decode("latin-1")


def _compile_text(text: str, settings: Settings, scratch: Path) -> Path:
    def build(folder: Path) -> None:
        (scratch / "out.ii").write_bytes(text.encode("latin-1"))
        run(scratch, *home().code_flags(), *settings.code_flags, "-c", scratch / "out.ii", "-o", folder / "out.o")

    # The text does not show what the assembler reads.
    get = cache.fresh if ".incbin" in text else cache.entry
    return get("object", (home().path, text.encode("latin-1"), *settings.code_flags), build) / "out.o"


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
    with cache.scratch_folder() as scratch:
        text = adapt(_preprocess(source, settings, "vector", scratch))
        files = macros.files_in(text)
        cores = ["vector", *["cube"] * any(_depends_on_core(Path(file).read_bytes()) for file in files)]

        def with_directives() -> str:
            return "".join(_preprocess(source, settings, core, scratch, "-dD") for core in cores)

        macros.check_kept(settings.defines, files, with_directives)
        warnings = list(macros.overridden(settings.build_defines, files, with_directives))
        if "cube" in cores:
            result = _with_twin(text, adapt(_preprocess(source, settings, "cube", scratch)), settings, scratch)
        else:
            result = rewrite.rewrite(text, home().arch, auto_sync=settings.auto_sync)
        plain = [kernel.name for kernel in result.kernels if kernel.is_plain_function and settings.has_launchers]
        names = {define.partition("=")[0] for define in (*settings.build_defines, *settings.defines)}
        workspace_from_end = ("HAVE_WORKSPACE" in names) * (1 + ("HAVE_TILING" in names))
        entries = "".join(rewrite.entry(name, name, workspace_from_end) for name in plain)
        return Compiled(_compile_text(result.text + entries, settings, scratch), result.kernels, files, warnings)


def _with_twin(text: str, text_for_cube: str, settings: Settings, scratch: Path) -> rewrite.Rewritten:
    """The vendor builds a source once for each kind of core. The cube's build travels inside the vector's."""
    cube = rewrite.rewrite(text_for_cube, home().arch, is_twin=True)
    twin = link([_compile_text(cube.text, settings, scratch)], is_executable=False)
    result = rewrite.rewrite(text, home().arch, auto_sync=settings.auto_sync, twin=cube)
    assembly = f".pushsection .rodata\nascsim_twin_begin: .incbin {quoted(twin)}\nascsim_twin_end:\n.popsection"
    return result._replace(text=f"{result.text}\n__asm__({quoted(assembly)});\n")


def link_to(target: Path, inputs: Sequence[str | Path], *, is_executable: bool) -> None:
    with cache.scratch_folder() as scratch:
        run(scratch, *inputs, *home().link_flags(is_executable=is_executable), "-o", target)


def link(objects: Sequence[Path], *, is_executable: bool, flags: Sequence[str] = ()) -> Path:
    def build(folder: Path) -> None:
        link_to(folder / "out.so", [*objects, *flags], is_executable=is_executable)

    # An object of `cache.fresh` has the same path with other contents.
    contents = (path.read_bytes() for path in objects)
    key: list[cache.Part] = [*contents, *flags, *home().link_flags(is_executable=is_executable)]
    return cache.entry("module", key, build) / "out.so"
