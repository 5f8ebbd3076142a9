"""Reserving addresses and mapping memory to them. Libraries declare allocators on these that most runs never use."""

from ascsim.bridge.host_calls import declare

_FUNCTIONS = """
aclrtMallocPhysical aclrtFreePhysical aclrtReserveMemAddress aclrtReleaseMemAddress aclrtMapMem aclrtUnmapMem
aclrtMemGetAllocationGranularity
"""

declare(
    "acl/acl_rt.h",
    """
typedef void* aclrtDrvMemHandle;
enum aclrtMemLocationType { ACL_MEM_LOCATION_TYPE_HOST, ACL_MEM_LOCATION_TYPE_DEVICE };
enum aclrtMemHandleType { ACL_MEM_HANDLE_TYPE_NONE };
enum aclrtMemAllocationType { ACL_MEM_ALLOCATION_TYPE_PINNED };
enum aclrtMemGranularityOptions { ACL_RT_MEM_ALLOC_GRANULARITY_MINIMUM, ACL_RT_MEM_ALLOC_GRANULARITY_RECOMMENDED };
struct aclrtMemLocation { uint32_t id; aclrtMemLocationType type; };
struct aclrtPhysicalMemProp {
    aclrtMemHandleType handleType;
    aclrtMemAllocationType allocationType;
    aclrtMemAttr memAttr;
    aclrtMemLocation location;
    uint64_t reserve;
};
""",
)
for _name in _FUNCTIONS.split():
    _body = f'return ::ascsim::unsupported("{_name}"), ACL_ERROR_API_NOT_SUPPORT;'
    declare("acl/acl_rt.h", f"inline aclError {_name}(...) {{ {_body} }}")
