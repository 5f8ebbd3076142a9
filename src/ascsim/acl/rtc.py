"""aclrtc: a program compiles a kernel from a string while it runs."""

import ctypes
import os
from dataclasses import dataclass, field
from pathlib import Path

from ascsim.bridge.host_calls import AclError, declare, host_function, put, required, text_at, words_at
from ascsim.bridge.runtime import Runtime
from ascsim.errors import InvalidInput
from ascsim.toolchain import cache, compiler, driver, rewrite

_HEADER = "acl/acl_rt_compile.h"
declare(_HEADER, "typedef void* aclrtcProg;")


@dataclass
class Program:
    name: str
    files: dict[str, bytes]
    expressions: list[bytes] = field(default_factory=list)
    log: bytes = b"\0"
    binary: bytes = b""


@host_function(
    "aclError aclrtcCreateProg(aclrtcProg* prog, const char* src, const char* name, int numHeaders, "
    "const char** headers, const char** includeNames)",
    _HEADER,
)
def create(runtime: Runtime, result: int, source: int, name: int, count: int, headers: int, names: int) -> None:
    pairs = zip(words_at(names, count), words_at(headers, count), strict=True)
    files = {os.path.normpath(os.fsdecode(text_at(name))): text_at(text) for name, text in pairs}
    if any(path.startswith(("/", "..")) for path in files):
        raise AclError("INVALID_PARAM", "a header's name must be a relative path without `..`")
    own_name = Path(os.fsdecode(text_at(name)) if name else "").stem + ".asc"
    put(result, runtime.handle_for(Program(own_name, files | {own_name: text_at(source)})))


@host_function("aclError aclrtcAddNameExpr(aclrtcProg prog, const char* nameExpression)", _HEADER)
def add_name(runtime: Runtime, program: int, expression: int) -> None:
    runtime.resolve(program, Program).expressions.append(text_at(expression))


def _write(files: dict[str, bytes]) -> Path:
    """The sources stay in the cache, since findings quote them."""
    return cache.written("rtc", files)


def _build(program: Program, options: list[str]) -> bytes:
    settings = driver.Command(options).settings
    kernels = compiler.compile_source(_write(program.files) / program.name, settings).kernels
    names = {*map(os.fsdecode, program.expressions), *(kernel.name for kernel in kernels if kernel.is_plain_function)}
    entries = os.fsencode("".join(map(rewrite.entry, sorted(names))))
    source = _write(program.files | {program.name: program.files[program.name] + entries}) / program.name
    return compiler.link([compiler.compile_source(source, settings).object], is_executable=False).read_bytes()


@host_function("aclError aclrtcCompileProg(aclrtcProg prog, int numOptions, const char** options)", _HEADER)
def compile_program(runtime: Runtime, handle: int, count: int, options: int) -> None:
    program = runtime.resolve(handle, Program)
    try:
        program.binary = _build(program, [os.fsdecode(text_at(option)) for option in words_at(options, count)])
    except InvalidInput as error:
        program.log = f"{error}\n\0".encode(errors="replace")
        raise AclError("FAILURE", str(error)) from None


@host_function(
    "aclError aclrtcGetLoweredName(aclrtcProg prog, const char* nameExpression, const char** loweredName)", _HEADER
)
def lowered_name(runtime: Runtime, program: int, expression: int, result: int) -> None:
    """The expression itself serves as the name."""
    if text_at(expression) not in runtime.resolve(program, Program).expressions:
        raise AclError("INVALID_PARAM", "that expression was not given to aclrtcAddNameExpr")
    put(result, runtime.lasting_text(text_at(expression)))


def _offer(name: str, attribute: str) -> None:
    @host_function(f"aclError aclrtcGet{name}Size(aclrtcProg prog, size_t* size)", _HEADER)
    def size(runtime: Runtime, program: int, result: int) -> None:
        put(result, len(getattr(runtime.resolve(program, Program), attribute)))

    @host_function(f"aclError aclrtcGet{name}(aclrtcProg prog, char* buffer)", _HEADER)
    def contents(runtime: Runtime, program: int, buffer: int) -> None:
        data = getattr(runtime.resolve(program, Program), attribute)
        ctypes.memmove(required(buffer), data, len(data))


_offer("BinData", "binary")
_offer("CompileLog", "log")


@host_function("aclError aclrtcDestroyProg(aclrtcProg* prog)", _HEADER)
def destroy(runtime: Runtime, program: int) -> None:
    runtime.resolve(words_at(program, 1)[0], Program, release=True)
    put(program, 0)
