"""The one host function through which C++ reaches the library, which is loaded at the first call."""

from ascsim.bridge.host_calls import host_function
from ascsim.bridge.runtime import Runtime


@host_function("int64_t call_library(const char* name, const Argument* arguments, ...)", header="")
def call_library(runtime: Runtime, *words: int) -> int:
    from ascsim.bridge import library_calls

    site = runtime.site
    try:
        return library_calls.call(*words)
    finally:
        runtime.site = site  # other cores and callbacks may have made calls meanwhile
