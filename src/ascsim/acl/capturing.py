"""Capturing the work of streams, and replaying it."""

import ctypes
import json
import os
from pathlib import Path

from ascsim.acl import ordering
from ascsim.bridge.host_calls import AclError, declare, host_function, put, required, text_at
from ascsim.bridge.runtime import Runtime
from ascsim.device.captures import GLOBAL, RELAXED, THREAD_LOCAL, Capture
from ascsim.device.contexts import Context, contexts
from ascsim.device.streams import Queue

declare(
    "acl/acl_rt.h",
    """
typedef void* aclmdlRI;
enum aclmdlRICaptureMode {
    ACL_MODEL_RI_CAPTURE_MODE_GLOBAL, ACL_MODEL_RI_CAPTURE_MODE_THREAD_LOCAL, ACL_MODEL_RI_CAPTURE_MODE_RELAXED
};
enum aclmdlRICaptureStatus {
    ACL_MODEL_RI_CAPTURE_STATUS_NONE, ACL_MODEL_RI_CAPTURE_STATUS_ACTIVE, ACL_MODEL_RI_CAPTURE_STATUS_INVALIDATED
};
""",
)


class Model:
    """A capture as the program knows it."""

    def __init__(self, runtime: Runtime, capture: Capture) -> None:
        self.capture, self.context, self.handle = capture, runtime.context, runtime.handle_for(self)


_in_progress: dict[Capture, Model] = {}


def refuse_blocking(runtime: Runtime, op: str, code: str) -> None:
    """A replay would not repeat what the host does itself, so the capture's mode and the thread's may forbid it."""
    thread = contexts.thread
    for capture in runtime.context.captures:
        binds_all = capture.mode == thread.capture_mode == GLOBAL
        if RELAXED not in (capture.mode, thread.capture_mode) and (binds_all or capture.thread == thread.number):
            remedy = (
                "make this call before aclmdlRICaptureBegin; or, if each replay should repeat it, use its Async form "
                "with memory from aclrtMallocHost"
            )
            runtime.drop(op, code, "it blocks, and a capture is in progress", remedy, capture.site)


def _check_mode(mode: int) -> int:
    if mode not in (GLOBAL, THREAD_LOCAL, RELAXED):
        raise AclError("RT_PARAM_INVALID", f"there is no capture mode {mode}")
    return mode


@host_function("aclError aclmdlRICaptureThreadExchangeMode(aclmdlRICaptureMode* mode)")
def exchange_mode(runtime: Runtime, pointer: int) -> None:
    mode, thread = ctypes.c_int32.from_address(required(pointer)), contexts.thread
    thread.capture_mode, mode.value = _check_mode(mode.value), thread.capture_mode


@host_function("aclError aclmdlRICaptureBegin(aclrtStream stream, aclmdlRICaptureMode mode)")
def begin_capture(runtime: Runtime, handle: int, mode: int) -> None:
    stream = runtime.stream(handle)
    if stream is stream.context.default_stream:
        raise AclError("RT_PARAM_INVALID", "a default stream cannot be captured")
    if stream.capture:
        raise AclError("RT_STREAM_CAPTURED", "the stream is being captured already")
    stream.capture = Capture(stream, _check_mode(mode), contexts.thread.number, runtime.site)
    stream.context.captures.append(stream.capture)
    _in_progress[stream.capture] = Model(runtime, stream.capture)


@host_function("aclError aclmdlRICaptureGetInfo(aclrtStream stream, aclmdlRICaptureStatus* status, aclmdlRI* modelRI)")
def capture_info(runtime: Runtime, stream: int, status: int, model: int) -> None:
    capture = runtime.stream(stream).capture
    if status:
        put(status, 1 + capture.is_invalid if capture else 0, ctypes.c_int32)
    if model:
        put(model, _in_progress[capture].handle if capture else 0)


def _stop(context: Context, capture: Capture) -> None:
    """Frees its streams, whether or not it is fit to replay."""
    context.captures.remove(capture)
    for stream in context.streams:
        stream.capture = None if stream.capture is capture else stream.capture
    if capture.mode != RELAXED and capture.thread != contexts.thread.number:
        raise AclError("RT_STREAM_CAPTURE_WRONG_THREAD", "the capture began in another thread")
    if capture.is_invalid:
        raise AclError("RT_STREAM_CAPTURE_INVALIDATED", "an earlier error has spoilt the capture")
    if not capture.is_joined():
        raise AclError("RT_STREAM_UNJOINED", "the first stream has not waited for the last work of every other")


@host_function("aclError aclmdlRICaptureEnd(aclrtStream stream, aclmdlRI* modelRI)")
def end_capture(runtime: Runtime, handle: int, result: int) -> None:
    stream = runtime.stream(handle)
    if not (capture := stream.capture):
        raise AclError("RT_STREAM_NOT_CAPTURED", "the stream is not being captured")
    if capture.branches[stream]:
        capture.is_invalid = True
        raise AclError("RT_STREAM_CAPTURE_UNMATCHED", "the capture began on another stream")
    model = _in_progress.pop(capture)
    try:
        _stop(stream.context, capture)
    except AclError:
        runtime.resolve(model.handle, Model, release=True)
        raise
    if result:
        put(result, model.handle)


def _finished(runtime: Runtime, handle: int) -> Model:
    model = runtime.resolve(handle, Model)
    if model.capture in _in_progress:
        raise AclError("RT_STREAM_CAPTURED", "its capture has not ended")
    return model


def _replay(runtime: Runtime, handle: int, queue: Queue) -> None:
    model = _finished(runtime, handle)
    if model.context is not runtime.context:
        raise AclError("RT_MODEL_CONTEXT", "it was captured in another context")
    model.capture.replay(queue)


@host_function("aclError aclmdlRIExecuteAsync(aclmdlRI modelRI, aclrtStream stream)")
def replay_later(runtime: Runtime, model: int, handle: int) -> None:
    stream = runtime.stream(handle)
    if stream.capture:
        raise AclError("RT_STREAM_CAPTURED", "the stream is being captured")
    _replay(runtime, model, stream)


@host_function("aclError aclmdlRIExecute(aclmdlRI modelRI, int32_t timeout)")
def replay(runtime: Runtime, model: int, timeout: int) -> None:
    queue = Queue(runtime.context.device)
    _replay(runtime, model, queue)
    ordering.wait(queue.device, queue.clock, timeout)


@host_function("aclError aclmdlRIDebugJsonPrint(aclmdlRI modelRI, const char* path, uint32_t flags)")
def describe_capture(runtime: Runtime, model: int, path: int, flags: int) -> None:
    tasks = [step for step in runtime.resolve(model, Model).capture.steps if step.name]
    events = [
        {"name": task.name, "ph": "X", "ts": index, "dur": 1, "pid": 0, "tid": task.branch}
        for index, task in enumerate(tasks)
    ]
    try:
        Path(os.fsdecode(text_at(path))).write_text(json.dumps(events))
    except OSError as error:
        raise AclError("INVALID_FILE", str(error)) from None


@host_function("aclError aclmdlRIDestroy(aclmdlRI modelRI)")
def destroy_capture(runtime: Runtime, model: int) -> None:
    runtime.resolve(_finished(runtime, model).handle, Model, release=True)
