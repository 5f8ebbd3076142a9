"""Allocating, copying and filling memory. As in the real runtime, a copy's direction follows from its addresses."""

import ctypes

from ascsim.bridge.host_calls import AclError, declare, host_function, put, required
from ascsim.bridge.runtime import Runtime
from ascsim.device.device import Use, allocation_at
from ascsim.device.server import server
from ascsim.device.streams import Work
from ascsim.engine.native import engine, libc

declare(
    "acl/acl_rt.h",
    """
enum aclrtMemcpyKind {
    ACL_MEMCPY_HOST_TO_HOST, ACL_MEMCPY_HOST_TO_DEVICE, ACL_MEMCPY_DEVICE_TO_HOST, ACL_MEMCPY_DEVICE_TO_DEVICE,
    ACL_MEMCPY_DEFAULT, ACL_MEMCPY_HOST_TO_BUF_TO_DEVICE, ACL_MEMCPY_INNER_DEVICE_TO_DEVICE
};
enum aclrtMemMallocPolicy {
    ACL_MEM_MALLOC_HUGE_FIRST, ACL_MEM_MALLOC_HUGE_ONLY, ACL_MEM_MALLOC_NORMAL_ONLY, ACL_MEM_MALLOC_HUGE_FIRST_P2P,
    ACL_MEM_MALLOC_HUGE_ONLY_P2P, ACL_MEM_MALLOC_NORMAL_ONLY_P2P, ACL_MEM_MALLOC_HUGE1G_ONLY,
    ACL_MEM_TYPE_LOW_BAND_WIDTH = 0x100, ACL_MEM_TYPE_HIGH_BAND_WIDTH = 0x1000
};
enum aclrtMemAttr { ACL_DDR_MEM, ACL_HBM_MEM };
""",
)
_COPY = "void* dst, size_t destMax, const void* src, size_t count, aclrtMemcpyKind kind"
_COPY_2D = "void* dst, size_t dpitch, const void* src, size_t spitch, size_t width, size_t height, aclrtMemcpyKind kind"
_FILL = "void* devPtr, size_t maxCount, int32_t value, size_t count"
_MAX_ROWS = 5 << 20  # the manual's limit
_host_blocks: set[int] = set()


def _check_size(runtime: Runtime, result: int, size: int) -> None:
    required(result)
    if not size:
        raise AclError("INVALID_PARAM", "the size is 0")
    runtime.require_device()


@host_function("aclError aclrtMalloc(void** devPtr, size_t size, aclrtMemMallocPolicy policy)")
@host_function("aclError aclrtMallocAlign32(void** devPtr, size_t size, aclrtMemMallocPolicy policy)")
def allocate(runtime: Runtime, result: int, size: int, policy: int) -> None:
    _check_size(runtime, result, size)
    device = runtime.device
    address = device.allocate(size % (1 << 64), runtime.site)
    if not address:
        # Many programs never look at the result, and go on with a null pointer.
        device.sink({"note": f"an allocation was refused: {device.why_full()}"})
        raise AclError("RT_MEMORY_ALLOCATION", f"{size % (1 << 64):,} bytes do not fit beside {device.allocated:,}")
    put(result, address)


@host_function("aclError aclrtFree(void* devPtr)")
def free(runtime: Runtime, address: int) -> None:
    allocation = allocation_at(required(address))
    if not allocation or allocation.start != address:
        raise AclError("RT_PARAM_INVALID", f"{address:#x} did not come from aclrtMalloc")
    if allocation.freed:
        runtime.device.findings.add("lifetime.double_free", runtime.site, allocation.free_site)
        raise AclError("RT_PARAM_INVALID", "the memory has been freed already")
    runtime.streams.check_host([Use(address, address, allocation.end, True, runtime.site)], "race.free")
    server.device(allocation.device).free(allocation, runtime.site)


@host_function("aclError aclrtMallocHost(void** hostPtr, size_t size)")
def allocate_host(runtime: Runtime, result: int, size: int) -> None:
    _check_size(runtime, result, size)
    if libc.posix_memalign(ctypes.c_void_p(result), ctypes.c_size_t(64), ctypes.c_size_t(size)):
        raise AclError("RT_MEMORY_ALLOCATION", f"the host has no room for {size % (1 << 64)} bytes")
    _host_blocks.add(ctypes.c_uint64.from_address(result).value)


@host_function("aclError aclrtFreeHost(void* hostPtr)")
def free_host(runtime: Runtime, address: int) -> None:
    if required(address) not in _host_blocks:
        raise AclError("RT_PARAM_INVALID", f"{address:#x} is not a live block from aclrtMallocHost")
    _host_blocks.remove(address)
    libc.free(ctypes.c_void_p(address))


@host_function("aclError aclrtGetMemInfo(aclrtMemAttr attr, size_t* free, size_t* total)")
def memory_info(runtime: Runtime, attribute: int, free: int, total: int) -> None:
    put(free, runtime.device.memory_size - runtime.device.allocated)
    put(total, runtime.device.memory_size)


def _uses(runtime: Runtime, op: str, site: int, size: int, *ends: tuple[int, bool]) -> list[Use]:
    found = [runtime.device.check_host_access(required(address), size, writes, site, op) for address, writes in ends]
    if None in found:
        raise AclError("RT_PARAM_INVALID", "it reaches outside a live device allocation")
    return [use for uses in found for use in uses or ()]


def _check_room(room: int, size: int) -> None:
    if size < 0 or size > room % (1 << 64):
        raise AclError("INVALID_PARAM", f"{size % (1 << 64)} bytes do not fit in a destination of {room}")


def _copying(runtime: Runtime, dst: int, room: int, src: int, size: int) -> Work:
    _check_room(room, size)
    site = runtime.site

    def work() -> list[Use]:
        uses = _uses(runtime, "aclrtMemcpy", site, size, (dst, True), (src, False)) if size else []
        runtime.device.copy(dst, src, size, site)
        return uses

    return work


def _copying_rows(runtime: Runtime, dst: int, dst_pitch: int, src: int, src_pitch: int, width: int, rows: int) -> Work:
    if not 0 < width <= min(dst_pitch, src_pitch) or not 0 < rows <= _MAX_ROWS:
        raise AclError("INVALID_PARAM", f"it takes 1 to {_MAX_ROWS} rows, each of at least a byte and at most a pitch")
    copies = [_copying(runtime, dst + row * dst_pitch, width, src + row * src_pitch, width) for row in range(rows)]
    return lambda: [use for copy_row in copies for use in copy_row()]


def _filling(runtime: Runtime, dst: int, room: int, value: int, size: int) -> Work:
    _check_room(room, size)
    site = runtime.site

    def work() -> list[Use]:
        uses = _uses(runtime, "aclrtMemset", site, size, (dst, True))
        engine.fill(dst, value, size)
        return uses

    return work


@host_function(f"aclError aclrtMemcpy({_COPY})")
def copy(runtime: Runtime, dst: int, room: int, src: int, size: int, kind: int) -> None:
    runtime.streams.check_host(_copying(runtime, dst, room, src, size)())


@host_function(f"aclError aclrtMemcpyAsync({_COPY}, aclrtStream stream)")
def copy_later(runtime: Runtime, dst: int, room: int, src: int, size: int, kind: int, stream: int) -> None:
    runtime.streams.submit(runtime.stream(stream), "aclrtMemcpyAsync", _copying(runtime, dst, room, src, size))


@host_function(f"aclError aclrtMemcpy2d({_COPY_2D})")
def copy_rows(runtime: Runtime, *arguments: int) -> None:
    runtime.streams.check_host(_copying_rows(runtime, *arguments[:6])())


@host_function(f"aclError aclrtMemcpy2dAsync({_COPY_2D}, aclrtStream stream)")
def copy_rows_later(runtime: Runtime, *arguments: int) -> None:
    runtime.streams.submit(runtime.stream(arguments[-1]), "aclrtMemcpy2dAsync", _copying_rows(runtime, *arguments[:6]))


@host_function(f"aclError aclrtMemset({_FILL})")
def fill(runtime: Runtime, dst: int, room: int, value: int, size: int) -> None:
    runtime.streams.check_host(_filling(runtime, dst, room, value, size)())


@host_function(f"aclError aclrtMemsetAsync({_FILL}, aclrtStream stream)")
def fill_later(runtime: Runtime, dst: int, room: int, value: int, size: int, stream: int) -> None:
    runtime.streams.submit(runtime.stream(stream), "aclrtMemsetAsync", _filling(runtime, dst, room, value, size))


@host_function("void device_memory_on_host(void* address, int writes)", header="")
def dereference(runtime: Runtime, address: int, writes: int) -> None:
    runtime.device.findings.add("bounds.host_pointer", runtime.site, writes=writes)
    runtime.end("failed", "the program would crash here: the host cannot address device memory")
