"""Streams, events and stream capture."""

import ctypes
import json
import os
from pathlib import Path

from ascsim.bridge.host_calls import AclError, declare, host_function, put, text_at
from ascsim.bridge.runtime import Runtime
from ascsim.device.streams import Capture, Event, Stream, join

declare(
    "acl/acl_rt.h",
    """
typedef void* aclmdlRI;
constexpr uint32_t ACL_EVENT_SYNC = 1, ACL_EVENT_CAPTURE_STREAM_PROGRESS = 2, ACL_EVENT_TIME_LINE = 8;
constexpr uint32_t ACL_STREAM_FAST_LAUNCH = 1, ACL_STREAM_FAST_SYNC = 2;
enum aclrtEventRecordedStatus { ACL_EVENT_RECORDED_STATUS_NOT_READY, ACL_EVENT_RECORDED_STATUS_COMPLETE };
enum aclrtStreamStatus { ACL_STREAM_STATUS_COMPLETE, ACL_STREAM_STATUS_NOT_READY };
enum aclmdlRICaptureMode {
    ACL_MODEL_RI_CAPTURE_MODE_GLOBAL, ACL_MODEL_RI_CAPTURE_MODE_THREAD_LOCAL, ACL_MODEL_RI_CAPTURE_MODE_RELAXED
};
""",
)


@host_function("aclError aclrtCreateStream(aclrtStream* stream)")
@host_function("aclError aclrtCreateStreamWithConfig(aclrtStream* stream, uint32_t priority, uint32_t flag)")
def create_stream(runtime: Runtime, result: int, *options: int) -> None:
    runtime.require_device()
    put(result, runtime.handle_for(Stream()))


@host_function("aclError aclrtDestroyStream(aclrtStream stream)")
@host_function("aclError aclrtDestroyStreamForce(aclrtStream stream)")
def destroy_stream(runtime: Runtime, stream: int) -> None:
    runtime.streams.wait_for(runtime.resolve(stream, Stream, release=True).clock)


@host_function("aclError aclrtSynchronizeStream(aclrtStream stream)")
@host_function("aclError aclrtSynchronizeStreamWithTimeout(aclrtStream stream, int32_t timeout)")
def synchronize_stream(runtime: Runtime, stream: int, *timeout: int) -> None:
    if runtime.stream(stream).capture:
        raise AclError("RT_STREAM_CAPTURED", "the stream is being captured")
    runtime.streams.wait_for(runtime.stream(stream).clock)
    runtime.require_health()


@host_function("aclError aclrtStreamQuery(aclrtStream stream, aclrtStreamStatus* status)")
def query_stream(runtime: Runtime, stream: int, status: int) -> None:
    synchronize_stream(runtime, stream)
    put(status, 0, ctypes.c_int32)


@host_function("aclError aclrtSynchronizeDevice()")
@host_function("aclError aclrtSynchronizeDeviceWithTimeout(int32_t timeout)")
def synchronize_device(runtime: Runtime, *timeout: int) -> None:
    runtime.streams.wait_for_all()
    runtime.require_health()


@host_function("aclError aclrtCreateEvent(aclrtEvent* event)")
@host_function("aclError aclrtCreateEventWithFlag(aclrtEvent* event, uint32_t flag)")
@host_function("aclError aclrtCreateEventExWithFlag(aclrtEvent* event, uint32_t flag)")
def create_event(runtime: Runtime, result: int, *flag: int) -> None:
    runtime.require_device()
    put(result, runtime.handle_for(Event()))


@host_function("aclError aclrtDestroyEvent(aclrtEvent event)")
def destroy_event(runtime: Runtime, event: int) -> None:
    runtime.resolve(event, Event, release=True)


@host_function("aclError aclrtRecordEvent(aclrtEvent event, aclrtStream stream)")
def record_event(runtime: Runtime, handle: int, stream: int) -> None:
    event, source = runtime.resolve(handle, Event), runtime.stream(stream)
    event.clock, event.capture, event.time_us = dict(source.clock), source.capture, runtime.device.time_us


@host_function("aclError aclrtResetEvent(aclrtEvent event, aclrtStream stream)")
def reset_event(runtime: Runtime, handle: int, stream: int) -> None:
    event = runtime.resolve(handle, Event)
    event.clock, event.capture, event.time_us = {}, None, None


@host_function("aclError aclrtStreamWaitEvent(aclrtStream stream, aclrtEvent event)")
def wait_for_event(runtime: Runtime, stream: int, handle: int) -> None:
    event, waiter = runtime.resolve(handle, Event), runtime.stream(stream)
    join(waiter.clock, event.clock)
    # Waiting for an event of a capture in progress draws a stream into it.
    if event.capture and event.capture.streams and not waiter.capture:
        waiter.capture = event.capture
        event.capture.streams.append(waiter)


@host_function("aclError aclrtSynchronizeEvent(aclrtEvent event)")
@host_function("aclError aclrtSynchronizeEventWithTimeout(aclrtEvent event, int32_t timeout)")
def synchronize_event(runtime: Runtime, event: int, *timeout: int) -> None:
    runtime.streams.wait_for(runtime.resolve(event, Event).clock)
    runtime.require_health()


@host_function("aclError aclrtQueryEventStatus(aclrtEvent event, aclrtEventRecordedStatus* status)")
def query_event(runtime: Runtime, event: int, status: int) -> None:
    synchronize_event(runtime, event)
    put(status, 1, ctypes.c_int32)


@host_function("aclError aclrtEventElapsedTime(float* ms, aclrtEvent startEvent, aclrtEvent endEvent)")
def elapsed_time(runtime: Runtime, result: int, *events: int) -> None:
    start, end = (runtime.resolve(event, Event).time_us for event in events)
    if start is None or end is None:
        raise AclError("RT_EVENT_TIMESTAMP_INVALID", "an event has not been recorded")
    put(result, (end - start) / 1000, ctypes.c_float)


@host_function("aclError aclmdlRICaptureBegin(aclrtStream stream, aclmdlRICaptureMode mode)")
def begin_capture(runtime: Runtime, handle: int, mode: int) -> None:
    stream = runtime.stream(handle)
    if stream.capture:
        raise AclError("RT_STREAM_CAPTURED", "the stream is being captured already")
    stream.capture = Capture(streams=[stream])


@host_function("aclError aclmdlRICaptureEnd(aclrtStream stream, aclmdlRI* modelRI)")
def end_capture(runtime: Runtime, stream: int, result: int) -> None:
    capture = runtime.stream(stream).capture
    if not capture:
        raise AclError("RT_STREAM_NOT_CAPTURED", "the stream is not being captured")
    while capture.streams:
        capture.streams.pop().capture = None
    put(result, runtime.handle_for(capture))


@host_function("aclError aclmdlRIExecuteAsync(aclmdlRI modelRI, aclrtStream stream)")
def replay(runtime: Runtime, model: int, stream: int) -> None:
    for name, work in runtime.resolve(model, Capture).tasks:
        runtime.streams.submit(runtime.stream(stream), name, work)


@host_function("aclError aclmdlRIDebugJsonPrint(aclmdlRI modelRI, const char* path, uint32_t flags)")
def describe_capture(runtime: Runtime, model: int, path: int, flags: int) -> None:
    tasks = runtime.resolve(model, Capture).tasks
    events = [
        {"name": name, "ph": "X", "ts": index, "dur": 1, "pid": 0, "tid": 0} for index, (name, _) in enumerate(tasks)
    ]
    try:
        Path(os.fsdecode(text_at(path))).write_text(json.dumps(events))
    except OSError as error:
        raise AclError("INVALID_FILE", str(error)) from None


@host_function("aclError aclmdlRIDestroy(aclmdlRI modelRI)")
def destroy_capture(runtime: Runtime, model: int) -> None:
    runtime.resolve(model, Capture, release=True)
