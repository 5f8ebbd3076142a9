"""Loads the device's C++ part, and lets the rest call the runtime as compiled code does."""

import contextlib
import ctypes
from collections.abc import Iterator

import torch

from ascsim.bridge import dispatch
from ascsim.bridge.host_calls import AclError
from ascsim.bridge.runtime import Runtime
from ascsim.device import session
from ascsim.engine.native import engine
from ascsim.toolchain import torch_package
from ascsim.toolchain.home import home

torch.utils.rename_privateuse1_backend("npu")
_library = ctypes.CDLL(str(torch_package.library(torch.compiled_with_cxx11_abi())))
_library.ascsim_npu_take_dead.restype = ctypes.c_void_p
# Extensions open it by its bare name, which finds it once it is loaded.
ctypes.CDLL(str(home().path / "lib64/libopapi.so"))
_site = torch_package.site_folder()
assert _site
PACKAGE = _site / "torch_npu"


def take_dead() -> Iterator[int]:
    """The addresses of the storages, and the handles of the events, that torch has let go since the last call."""
    return iter(_library.ascsim_npu_take_dead, None)


@contextlib.contextmanager
def call(*, waits: bool = False) -> Iterator[Runtime]:
    """One that `waits` for the device also raises what earlier calls from compiled code could not."""
    try:
        with dispatch.turn():
            dispatch.runtime.site = engine.python_site()
            yield dispatch.runtime
    except AclError as error:
        session.raise_unraised()
        raise RuntimeError(f"NPU function error: error code is {error.code}. {error}") from None
    if waits:
        session.raise_unraised()
