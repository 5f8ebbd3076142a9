"""Launches, from `<<<>>>` and from loaded binaries."""

import ctypes
import functools
import os
import weakref
from typing import NamedTuple

from ascsim import host
from ascsim.bridge.entries import KernelCall, KernelEntry, Pointer
from ascsim.bridge.host_calls import AclError, declare, host_function, put, required, text_at
from ascsim.bridge.runtime import Runtime
from ascsim.device.debugging import Pointers
from ascsim.device.device import Done, Kernel
from ascsim.errors import Unsupported

declare(
    "acl/acl_rt.h",
    """
typedef void *aclrtBinHandle, *aclrtFuncHandle;
struct aclrtLaunchKernelCfg;
constexpr uint32_t ACL_RT_BINARY_MAGIC_ELF_AICORE = 0x43554245, ACL_RT_BINARY_MAGIC_ELF_VECTOR_CORE = 0x41415246,
                   ACL_RT_BINARY_MAGIC_ELF_CUBE_CORE = 0x41494343;
enum aclrtBinaryLoadOptionType {
    ACL_RT_BINARY_LOAD_OPT_LAZY_LOAD = 1, ACL_RT_BINARY_LOAD_OPT_LAZY_MAGIC, ACL_RT_BINARY_LOAD_OPT_MAGIC = 2
};
struct aclrtBinaryLoadOption { aclrtBinaryLoadOptionType type; union { uint32_t isLazyLoad, magic, rsv[4]; } value; };
struct aclrtBinaryLoadOptions { aclrtBinaryLoadOption* options; size_t numOpt; };
""",
)


class Binary(NamedTuple):
    module: ctypes.CDLL


class Function(NamedTuple):
    entry: KernelEntry


_load = functools.cache(host.load_image)


@host_function("void register_twin(const char* key, void* run)", header="")
def register_twin(runtime: Runtime, key: int, run: int) -> None:
    runtime.cube_twins[text_at(key)] = run


@host_function("aclError launch(const KernelCall* call)", header="")
def launch(runtime: Runtime, address: int) -> None:
    call, site = KernelCall.from_address(address), runtime.site
    name, blocks, closure, workspace = call.name.decode(errors="replace"), call.blocks, call.closure, call.workspace
    run_on_cube = call.run
    if call.twin_key and call.twin_key not in runtime.cube_twins:
        _load(ctypes.string_at(call.twin_begin, call.twin_end - call.twin_begin))
    if call.twin_key:
        run_on_cube = runtime.cube_twins.get(call.twin_key, 0) or runtime.end(
            "invalid", f"{name} is not built for cube cores"
        )
    names = call.pointer_names.split()
    given = (Pointer * len(names)).from_buffer_copy((Pointer * len(names)).from_address(call.pointers))

    def pointers() -> Pointers:
        return {name.decode(): (p.address, p.type_name, None, ()) for name, p in zip(names, given, strict=True)}

    kernel = Kernel(
        name,
        call.type,
        bool(call.declared),
        bool(call.auto_sync),
        call.run,
        run_on_cube,
        schedule_mode=call.schedule_mode,
        closure_size=call.closure_size,
        arch=call.arch,
        pointers=pointers,
    )

    def work() -> Done:
        return stream.device.launch(kernel, blocks, closure, workspace, site)

    # A captured launch keeps its arguments for as long as the capture lives.
    weakref.finalize(work, ctypes.CFUNCTYPE(None, ctypes.c_void_p)(call.destroy), closure)
    try:
        stream = runtime.stream(call.stream)
    except AclError as error:
        # `<<<>>>` returns no error code, so the program could not notice.
        runtime.end("failed", f"{name} cannot be launched: {error}")
    stream.submit(name, work)


@host_function(
    "aclError aclrtBinaryLoadFromData(const void* data, size_t length, const aclrtBinaryLoadOptions* options, "
    "aclrtBinHandle* binHandle)"
)
def load_binary(runtime: Runtime, data: int, length: int, options: int, result: int) -> None:
    try:
        module = _load(ctypes.string_at(required(data), length))
    except OSError:
        raise Unsupported("aclrtBinaryLoadFromData can load only what aclrtcCompileProg built under ascsim") from None
    put(result, runtime.handle_for(Binary(module)))


@host_function(
    "aclError aclrtBinaryGetFunction(aclrtBinHandle binHandle, const char* kernelName, aclrtFuncHandle* funcHandle)"
)
def find_function(runtime: Runtime, binary: int, name: int, result: int) -> None:
    try:
        entry = KernelEntry.find(runtime.resolve(binary, Binary).module, os.fsdecode(text_at(name)))
    except ValueError:
        wanted = text_at(name).decode(errors="replace")
        raise AclError("RT_KERNEL_LOOKUP", f"the binary has no kernel {wanted}") from None
    put(result, runtime.handle_for(Function(entry)))


@host_function("aclError aclrtBinaryUnLoad(aclrtBinHandle binHandle)")
def unload_binary(runtime: Runtime, binary: int) -> None:
    runtime.resolve(binary, Binary, release=True)


@host_function(
    "aclError aclrtLaunchKernelWithArgsArray(void* func, uint32_t numBlocks, aclrtStream stream, "
    "aclrtLaunchKernelCfg* cfg, void** args)"
)
def launch_function(runtime: Runtime, function: int, blocks: int, stream: int, config: int, arguments: int) -> None:
    runtime.stream(stream)
    runtime.resolve(function, Function).entry.launch(arguments, blocks=blocks, stream=stream)
