"""The one host function through which C++ reaches the library, which is loaded at the first call."""

from ascsim.device.host_calls import host_function
from ascsim.device.runtime import Runtime


@host_function("int64_t call_library(const char* name, const Argument* arguments, ...)", header="")
def call_library(runtime: Runtime, *words: int) -> int:
    from ascsim.library import bridge

    site = runtime.site
    try:
        return bridge.call(*words)
    finally:
        runtime.site = site  # other cores and callbacks may have made calls meanwhile
