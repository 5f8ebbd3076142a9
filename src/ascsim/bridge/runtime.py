"""What a C++ program's host code talks to: the device, its streams, and the handles given out for them."""

import ctypes
import itertools
import os
from collections.abc import Callable
from contextvars import ContextVar
from typing import Any, NoReturn, TypeVar, cast

from ascsim.bridge.host_calls import AclError
from ascsim.device.contexts import Context, Stream, contexts
from ascsim.device.device import Device
from ascsim.device.server import server
from ascsim.engine.native import engine
from ascsim.host import flush_c_output
from ascsim.platform import Platform

Kind = TypeVar("Kind")
# Compiled code may keep a handle for longer than its runtime lives.
_handle_numbers = itertools.count(0x1000, 16)
# While Python runs compiled host code: the statuses and messages of the calls that failed.
failures_wanted: ContextVar[list[tuple[str, str]] | None] = ContextVar("failures", default=None)


class Runtime:
    def __init__(self) -> None:
        self.site = 0  # of the exclusive call that is running
        self.is_initialized = False
        self.cube_twins: dict[bytes, int] = {}
        # Each is called as the program ends, with why it failed, or None.
        self.exit_actions: list[Callable[[str | None], None]] = []
        self._handles: dict[int, Any] = {}
        self._texts: dict[bytes, ctypes.Array[ctypes.c_char]] = {}
        self._lasting_handles: dict[object, int] = {}

    @property
    def device(self) -> Device:
        return contexts.device()

    @property
    def context(self) -> Context:
        if context := contexts.current():
            return context
        raise AclError("RT_CONTEXT_NULL", "this thread has no current context; call aclrtSetDevice first")

    @property
    def last_error(self) -> AclError | None:
        return cast(AclError | None, contexts.thread.last_error)

    @last_error.setter
    def last_error(self, error: AclError | None) -> None:
        contexts.thread.last_error = error

    def end(self, status: str, message: str) -> NoReturn:
        """For a call that the caller cannot be allowed to get past. It ends a program, or else the launch or call."""
        engine.quit_if_scout()
        if not server.runs_program and (failures := failures_wanted.get()) is not None:
            failures.append((status, message))
        else:
            server.run.findings.end(status, message, self.site)
        if server.runs_program:
            self.run_exit_actions(message)
            flush_c_output()
            os._exit(1)
        if engine.in_kernel():
            engine.stop_launch()
        raise engine.Stop

    def run_exit_actions(self, failure: str | None) -> None:
        for action in list(self.exit_actions):
            action(failure)

    def handle_for(self, target: object, address: int = 0) -> int:
        """`address` is that of its record, if C++ reads one."""
        handle = address or next(_handle_numbers)
        self._handles[handle] = target
        return handle

    def resolve(self, handle: int, kind: type[Kind], *, release: bool = False) -> Kind:
        target = self._handles.get(handle)
        if not isinstance(target, kind):
            raise AclError("RT_PARAM_INVALID", f"{handle:#x} is not a live {kind.__name__.lower()}")
        if release:
            del self._handles[handle]
        return target

    def forget(self, handle: int) -> None:
        self._handles.pop(handle, None)

    def lasting_handle(self, target: object) -> int:
        """The same one each time."""
        if target not in self._lasting_handles:
            self._lasting_handles[target] = self.handle_for(target)
        return self._lasting_handles[target]

    def platform_handle(self, platform: Platform | None) -> int:
        return self.lasting_handle(platform or server.platform())

    def platform(self, handle: int) -> Platform:
        """Null, or the address of a program's own PlatFormInfos, stands for the simulated chip."""
        target = self._handles.get(handle)
        return target if isinstance(target, Platform) else self.device.platform

    def any_stream(self, handle: int) -> Stream:
        """A stream of another context can only be waited for."""
        stream = self.resolve(handle, Stream) if handle else self.context.default_stream
        if not stream.context.is_live:
            raise AclError("RT_CONTEXT_NULL", "the stream has ended with its context")
        return stream

    def stream(self, handle: int) -> Stream:
        context, stream = self.context, self.any_stream(handle)
        if stream.context is not context:
            whose = "another context" if stream.device is context.device else f"device {stream.device.number}"
            raise AclError("RT_STREAM_CONTEXT", f"the stream belongs to {whose}, and not to this thread's context")
        return stream

    def lasting_text(self, text: bytes) -> int:
        """The address of a C string that is never freed."""
        return ctypes.addressof(self._texts.setdefault(text, ctypes.create_string_buffer(text)))

    def drop(self, op: str, code: str, cause: str, remedy: str, other_site: int = 0) -> NoReturn:
        """Refuses work without which a program that ignores the code would go on to wrong values."""
        error = AclError(code, cause)
        if server.run.options.check:
            facts = {"op": op, "code": error.code, "cause": cause, "remedy": remedy}
            server.run.findings.add("call.refused", self.site, other_site, **facts)
        raise error
