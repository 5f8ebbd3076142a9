"""What a C++ program's host code talks to: the device, its streams, and the handles given out for them."""

import ctypes
import itertools
import os
from collections.abc import Callable
from contextvars import ContextVar
from typing import Any, NoReturn, TypeVar

from ascsim.bridge.host_calls import AclError
from ascsim.device.device import Device
from ascsim.device.server import server
from ascsim.device.streams import Stream, Streams
from ascsim.engine.native import engine, libc
from ascsim.platform import Platform

Kind = TypeVar("Kind")
# Compiled code may keep a handle for longer than its runtime lives.
_handle_numbers = itertools.count(0x1000, 16)
# While Python runs compiled host code: the statuses and messages of the calls that failed.
failures_wanted: ContextVar[list[tuple[str, str]] | None] = ContextVar("failures", default=None)


class Runtime:
    def __init__(self) -> None:
        self.streams = Streams()
        self.site = 0  # of the exclusive call that is running
        self.is_initialized = False
        self.has_device = False
        self.context = 0
        self.last_error: AclError | None = None
        self.cube_twins: dict[bytes, int] = {}
        # Each is called as the program ends, with why it failed, or None.
        self.exit_actions: list[Callable[[str | None], None]] = []
        self._handles: dict[int, Any] = {}
        self._texts: dict[bytes, ctypes.Array[ctypes.c_char]] = {}
        self._platforms: dict[Platform, int] = {}

    @property
    def device(self) -> Device:
        return server.device()

    def end(self, status: str, message: str) -> NoReturn:
        """For a call that the caller cannot be allowed to get past. It ends a program, or else the launch or call."""
        if not server.runs_program and (failures := failures_wanted.get()) is not None:
            failures.append((status, message))
        else:
            server.run.findings.end(status, message, self.site)
        if server.runs_program:
            self.run_exit_actions(message)
            libc.fflush(None)
            os._exit(1)
        if engine.in_kernel():
            engine.stop_launch()
        raise engine.Stop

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
        platform = platform or server.platform()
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
        if server.runs_program and not self.has_device:
            raise AclError("RT_CONTEXT_NULL", "there is no current context; call aclrtSetDevice first")

    def require_health(self) -> None:
        if self.device.is_stopped:
            raise AclError("RT_AICORE_EXCEPTION", "a kernel was stopped")
