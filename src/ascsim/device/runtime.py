"""What a C++ program's host code talks to: the device, its streams, and the handles given out for them."""

import contextlib
import ctypes
import itertools
import os
import threading
from collections.abc import Callable
from typing import Any, ClassVar, NoReturn, TypeVar

from ascsim.device.device import Device
from ascsim.device.host_calls import AclError, find_function
from ascsim.device.native import engine, libc
from ascsim.device.streams import Stream, Streams
from ascsim.errors import Error, Unsupported
from ascsim.platform import Platform

Kind = TypeVar("Kind")
# Compiled code may keep a handle for longer than its runtime lives.
_handle_numbers = itertools.count(0x1000, 16)


class Runtime:
    connected: ClassVar["Runtime | None"] = None  # the one that the engine calls

    def __init__(self, device: Device) -> None:
        self.device = device
        self.streams = Streams(device)
        self.site = 0  # of the exclusive call that is running
        self.is_initialized = False
        self.device_id: int | None = None
        self.context = 0
        self.last_error: AclError | None = None
        self.cube_twins: dict[bytes, int] = {}
        # Each is called as the program ends, with why it failed, or None.
        self.exit_actions: list[Callable[[str | None], None]] = []
        self._handles: dict[int, Any] = {}
        self._texts: dict[bytes, ctypes.Array[ctypes.c_char]] = {}
        self._lock = threading.RLock()
        self._platforms: dict[Platform, int] = {}
        Runtime.connected = self
        engine.connect(self._dispatch, *device.callbacks())

    def _dispatch(self, name: str, arguments: list[int], frames: list[int]) -> int:
        function = find_function(name)
        try:
            if not function.is_exclusive:
                return function.run(self, *arguments) or 0
            # The thread that launched a kernel holds the lock on its behalf.
            with contextlib.nullcontext() if engine.in_kernel() else self._lock:
                self.site = engine.intern_site(frames)
                return function.run(self, *arguments) or 0
        except AclError as error:
            error.args = (f"{name}: {error}",)
            self.last_error = error
            self.device.sink({"last_error": str(error)})
            return error.code if function.returns == "aclError" else 0
        except Error as error:
            self.end("unsupported" if isinstance(error, Unsupported) else "invalid", str(error))

    def end(self, status: str, message: str) -> NoReturn:
        """Ends the program, for a call that it cannot be allowed to get past."""
        self.device.findings.end(status, message, self.site)
        self.run_exit_actions(message)
        libc.fflush(None)
        os._exit(1)

    def run_exit_actions(self, failure: str | None) -> None:
        for action in list(self.exit_actions):
            action(failure)

    def handle_for(self, target: object) -> int:
        handle = next(_handle_numbers)
        self._handles[handle] = target
        return handle

    def resolve(self, handle: int, kind: type[Kind], *, release: bool = False) -> Kind:
        target = self._handles.get(handle)
        if not isinstance(target, kind):
            raise AclError("RT_PARAM_INVALID", f"{handle:#x} is not a live {kind.__name__.lower()}")
        if release:
            del self._handles[handle]
        return target

    def platform_handle(self, platform: Platform | None) -> int:
        platform = platform or self.device.platform
        if platform not in self._platforms:
            self._platforms[platform] = self.handle_for(platform)
        return self._platforms[platform]

    def platform(self, handle: int) -> Platform:
        """Null, or the address of a program's own PlatFormInfos, stands for the simulated chip."""
        target = self._handles.get(handle)
        return target if isinstance(target, Platform) else self.device.platform

    def stream(self, handle: int) -> Stream:
        return self.resolve(handle, Stream) if handle else self.streams.default

    def lasting_text(self, text: bytes) -> int:
        """The address of a C string that is never freed."""
        return ctypes.addressof(self._texts.setdefault(text, ctypes.create_string_buffer(text)))

    def require_device(self) -> None:
        if self.device_id is None:
            raise AclError("RT_CONTEXT_NULL", "there is no current context; call aclrtSetDevice first")

    def require_health(self) -> None:
        if self.device.is_stopped:
            raise AclError("RT_AICORE_EXCEPTION", "a kernel was stopped")
