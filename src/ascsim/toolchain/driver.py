"""`bisheng`: the vendor compiler's command line, for CMake and for users' own scripts."""

import os
import re
import shlex
import shutil
import sys
from collections.abc import Iterator
from pathlib import Path

from ascsim.errors import Error, InvalidInput, Unsupported
from ascsim.isa import ARCHS, DEFAULT_ARCH
from ascsim.report import EXIT_CODES
from ascsim.toolchain import cache, compiler, launchers
from ascsim.toolchain.home import building_for, home

SOURCE_SUFFIXES = (".asc", ".cpp", ".cc", ".cxx", ".cce")
_WITH_VALUE = ("-D", "-U", "-I", "-o", "-x", "-MF", "-MT", "-L", "-l", "-isystem", "-iquote", "-include", "-Xlinker")
# Optimisation, debugging, warnings and the vendor's tools make no difference to a simulated run. Stripping would take
# the lines from its findings.
_IGNORED = re.compile(
    r"-(O|g|W(?!l,)|w$|x|M|f|m|std=(c|gnu)\+\+1|dc$|pedantic|pipe|rdynamic|pie$|-sanitizer|-?cce-|-asc-|-run-mode"
    r"|Xhost-(start|end)$|Xaicore-(start|end)$|s$)"
)
_VENDORS_OWN = re.compile(r"--(cce|asc|npu|ascsim)-|-X(host|aicore)-")
_MEANINGFUL = re.compile(
    r"-f(no-)?(unsigned-char|signed-char|pack-struct(=\d+)?|short-enums|wrapv|ms-extensions|declspec)"
)


def _expanded(arguments: list[str]) -> Iterator[str]:
    for argument in arguments:
        if argument.startswith("@"):
            yield from shlex.split(os.fsdecode(Path(argument[1:]).read_bytes()))
        elif argument.startswith("-Wp,"):
            yield from (part for part in argument.split(",") if part.startswith(("-D", "-U", "-I")))
        else:
            yield argument


class Command:
    def __init__(self, arguments: list[str]) -> None:
        self.sources: list[Path] = []
        self.link_inputs: list[str | Path] = []
        self.values: dict[str, str] = {}
        self.switches: set[str] = set()
        self.arch = DEFAULT_ARCH
        defines: list[str] = []
        preprocessor: list[str] = []
        code: list[str] = []
        asked: list[str] = []
        core, stack_size = "", compiler.Settings().stack_size
        self.launch_headers: Path | None = None  # the folder for them, in an ascendc_library
        remaining = iter(_expanded(arguments))
        for argument in remaining:
            option = next((name for name in _WITH_VALUE if argument.startswith(name)), "")
            value = self.values[option] = option and (argument.removeprefix(option) or next(remaining, ""))
            self.switches.add(argument)
            if option == "-D":
                defines.append(value)
            elif option == "-U":
                defines = [define for define in defines if define.partition("=")[0] != value]
                if any(value == macro.partition("=")[0] for macro in self.arch.macros):
                    raise Unsupported(f"-U{value} is not simulated: the headers are built with that macro")
            elif option in ("-I", "-isystem", "-iquote", "-include"):
                preprocessor += [option, value if option == "-include" else str(Path(value).absolute())]
            elif option in ("-L", "-l", "-Xlinker"):
                self.link_inputs += [option, value]
            elif argument.startswith(("--npu-arch=", "--cce-aicore-arch=")):
                named = (arch for arch in ARCHS.values() if argument.partition("=")[2].startswith(arch.build_names))
                if not (found := next(named, None)):
                    names = " and ".join(arch.name for arch in ARCHS.values())
                    raise Unsupported(f"{argument} is not simulated; kernels run for {names}")
                self.arch = found
                core = {"cube": "cube", "vec": "vector"}.get(argument.rpartition("-")[2], "")
            elif size := re.fullmatch(r"-?-cce-aicore-(?:function-)?stack-size=(0x[\da-fA-F]+|[1-9]\d*)", argument):
                stack_size = max(stack_size, int(size[1], 0))
            elif argument.startswith("--ascsim-headers="):
                self.launch_headers = Path(argument.partition("=")[2])
            elif argument.startswith("--ascsim-define="):
                asked.append(argument.partition("=")[2])
            elif argument == "--ascsim-debug":
                code += compiler.DEBUG_FLAGS
            elif _MEANINGFUL.fullmatch(argument) or (argument.startswith("-std=") and not _IGNORED.match(argument)):
                code.append(argument)
            elif argument.lower().endswith(SOURCE_SUFFIXES) and not argument.startswith("-"):
                self.sources.append(Path(argument))
                self.link_inputs.append(self.sources[-1])
            elif not (option or _IGNORED.match(argument) or argument in ("-c", "-shared", "--enable-simt")):
                self.link_inputs.append(argument)
        auto_sync = not self.switches & {"--cce-auto-sync=off", "--cce-auto-sync=false"}
        defines += ["__ASC_DISABLE_VF_STACK_RESERVED__"] * ("--cce-disable-vf-stack-reserved-ubuf" in self.switches)
        self.settings = compiler.Settings(
            asked, preprocessor, code, auto_sync, bool(self.launch_headers), defines, core, stack_size
        )._replace(has_threads="--enable-simt" in self.switches)


def _for_make(path: str) -> str:
    return re.sub(r"([ #])", r"\\\1", path).replace("$", "$$")


def _compile_for_host(arguments: list[str]) -> None:
    """A source that is said to be plain C or C++, as in a project whose only compiler is bisheng."""
    own = ("-g1", "-gdwarf-4", "-fPIC", "-fno-omit-frame-pointer", "-isystem", str(home().include))
    given = [word for word in re.sub(r"-mllvm\0[^\0]*", "", "\0".join(arguments)).split("\0") if word]
    with cache.scratch_folder() as scratch:
        compiler.run(scratch, *own, *(word for word in given if not _VENDORS_OWN.match(word)))


def run(arguments: list[str]) -> None:
    if "--version" in arguments:
        print("bisheng, as ascsim simulates it")
        return
    command = Command(arguments)
    with building_for(command.arch):
        if "-c" in command.switches and command.values.get("-x") in ("c", "c++"):
            return _compile_for_host(list(_expanded(arguments)))
        _carry_out(command)


def _carry_out(command: Command) -> None:
    if not command.link_inputs:
        raise InvalidInput("no input files")
    compiled = {source: compiler.compile_source(source, command.settings) for source in command.sources}
    for warning in dict.fromkeys(warning for result in compiled.values() for warning in result.warnings):
        print(f"ascsim: warning: {warning}", file=sys.stderr)
    if folder := command.launch_headers:
        folder.mkdir(parents=True, exist_ok=True)
        kernels = (kernel for result in compiled.values() for kernel in result.kernels if kernel.is_plain_function)
        for name, text in launchers.headers_for(kernel.name for kernel in kernels).items():
            if not (folder / name).exists():
                (folder / name).write_bytes(text)
    if not command.switches & {"-c", "-dc"}:
        inputs = [compiled[item].object if isinstance(item, Path) else item for item in command.link_inputs]
        compiler.link_to(
            Path(command.values.get("-o", "a.out")), inputs, is_executable="-shared" not in command.switches
        )
        return
    for source, result in compiled.items():
        target = command.values.get("-o", f"{source.stem}.o")
        shutil.copyfile(result.object, target)
        if "-MF" in command.values:
            rule = f"{_for_make(command.values.get('-MT', target))}: {' '.join(map(_for_make, sorted(result.files)))}\n"
            Path(command.values["-MF"]).write_text(rule, errors="surrogateescape")


def main() -> int:
    try:
        run(sys.argv[1:])
    except (Error, OSError) as error:
        status = "unsupported" if isinstance(error, Unsupported) else "invalid"
        print(f"ascsim: {status}: {error}", file=sys.stderr)
        return EXIT_CODES[status]
    except KeyboardInterrupt:
        return 130
    return 0


if __name__ == "__main__":
    sys.exit(main())
