"""Streams and events."""

import ctypes
from dataclasses import dataclass, field

from ascsim.bridge.host_calls import AclError, declare, host_function, put, required
from ascsim.bridge.runtime import Runtime
from ascsim.device import streams
from ascsim.device.captures import Capture, Place
from ascsim.device.contexts import Context, Stream, contexts
from ascsim.device.device import Device, Done, Uses
from ascsim.device.streams import Clock

declare(
    "acl/acl_rt.h",
    """
constexpr uint32_t ACL_EVENT_SYNC = 1, ACL_EVENT_CAPTURE_STREAM_PROGRESS = 2, ACL_EVENT_TIME_LINE = 8;
constexpr uint32_t ACL_STREAM_FAST_LAUNCH = 1, ACL_STREAM_FAST_SYNC = 2;
enum aclrtEventRecordedStatus { ACL_EVENT_RECORDED_STATUS_NOT_READY, ACL_EVENT_RECORDED_STATUS_COMPLETE };
typedef void (*aclrtHostFunc)(void*);
enum aclrtStreamStatus { ACL_STREAM_STATUS_COMPLETE, ACL_STREAM_STATUS_NOT_READY };
""",
)
_MAX_STREAMS = 1984  # of a device, with the default ones
_EVENT_SYNC = 1
_FOR_EVER = -1


@dataclass(eq=False)
class Event:
    context: Context
    flags: int
    is_extended: bool  # made by aclrtCreateEventExWithFlag
    clock: Clock = field(default_factory=dict)
    time_us: float | None = None
    captured: tuple[Capture, Place] | None = None

    @property
    def capture(self) -> Capture | None:
        """The one in progress in which it was last recorded."""
        capture = self.captured[0] if self.captured else None
        return capture if any(capture in context.captures for context in contexts.live) else None


def wait(device: Device, clock: Clock, timeout: int = _FOR_EVER, timed_out: str = "RT_STREAM_SYNC_TIMEOUT") -> None:
    """The host learns of a kernel's fault only when it waits."""
    if timeout == 0 or timeout < _FOR_EVER:
        raise AclError("RT_PARAM_INVALID", f"the timeout is {timeout}, and must be -1 or above 0")
    streams.wait_for(clock)
    if not (fault := device.fault):
        return
    core = "RT_VECTOR_CORE" if fault.is_vector_kernel else "RT_AICORE"
    if fault.is_hang:
        raise AclError(f"{core}_TIMEOUT" if timeout == _FOR_EVER else timed_out, "a kernel hangs")
    raise AclError(f"{core}_EXCEPTION", "a kernel was stopped")


def _not_captured(stream: Stream) -> Stream:
    if stream.capture:
        raise AclError("RT_STREAM_CAPTURED", "the stream is being captured")
    return stream


@host_function("aclError aclrtCreateStream(aclrtStream* stream)")
@host_function("aclError aclrtCreateStreamWithConfig(aclrtStream* stream, uint32_t priority, uint32_t flag)")
def create_stream(runtime: Runtime, result: int, *options: int) -> None:
    context = runtime.context
    if sum(len(other.streams) for other in contexts.live if other.device is context.device) >= _MAX_STREAMS:
        raise AclError("RT_NO_STREAM_RESOURCE", f"a device has at most {_MAX_STREAMS} streams")
    put(required(result), runtime.handle_for(Stream(context)))


@host_function("aclError aclrtDestroyStream(aclrtStream stream)")
@host_function("aclError aclrtDestroyStreamForce(aclrtStream stream)")
def destroy_stream(runtime: Runtime, handle: int) -> None:
    stream = _not_captured(runtime.stream(required(handle)))
    if stream is stream.context.default_stream:
        raise AclError("RT_PARAM_INVALID", "a default stream ends only with its context")
    streams.wait_for(stream.clock)
    del stream.context.streams[runtime.resolve(handle, Stream, release=True)]


@host_function("aclError aclrtSynchronizeStream(aclrtStream stream)")
@host_function("aclError aclrtSynchronizeStreamWithTimeout(aclrtStream stream, int32_t timeout)")
def synchronize_stream(runtime: Runtime, handle: int, timeout: int = _FOR_EVER) -> None:
    stream = _not_captured(runtime.any_stream(handle))
    wait(stream.device, stream.clock, timeout)


@host_function("aclError aclrtStreamQuery(aclrtStream stream, aclrtStreamStatus* status)")
def query_stream(runtime: Runtime, stream: int, status: int) -> None:
    synchronize_stream(runtime, stream)
    put(status, 0, ctypes.c_int32)


@host_function("aclError aclrtSynchronizeDevice()")
@host_function("aclError aclrtSynchronizeDeviceWithTimeout(int32_t timeout)")
def synchronize_device(runtime: Runtime, timeout: int = _FOR_EVER) -> None:
    """For all its name, the runtime waits only for the streams of the current context."""
    context = runtime.context
    if context.captures:
        raise AclError("RT_STREAM_CAPTURED", "a stream is being captured")
    context.wait()
    wait(context.device, {}, timeout)


@host_function("aclError aclrtLaunchHostFunc(aclrtStream stream, aclrtHostFunc fn, void* args)")
def launch_host_function(runtime: Runtime, handle: int, function: int, argument: int) -> None:
    stream, run = runtime.stream(handle), ctypes.CFUNCTYPE(None, ctypes.c_void_p)(required(function))

    def work() -> Done:
        # It may read what the stream has copied, and all of the host's threads count as one.
        streams.wait_for(stream.clock)
        run(argument)
        return Done(Uses())

    stream.submit("aclrtLaunchHostFunc", work)


@host_function("aclError aclrtCreateEvent(aclrtEvent* event)")
@host_function("aclError aclrtCreateEventWithFlag(aclrtEvent* event, uint32_t flag)")
def create_event(runtime: Runtime, result: int, flags: int = _EVENT_SYNC) -> None:
    put(required(result), runtime.handle_for(Event(runtime.context, flags, is_extended=False)))


@host_function("aclError aclrtCreateEventExWithFlag(aclrtEvent* event, uint32_t flag)")
def create_extended_event(runtime: Runtime, result: int, flags: int) -> None:
    put(required(result), runtime.handle_for(Event(runtime.context, flags, is_extended=True)))


@host_function("aclError aclrtDestroyEvent(aclrtEvent event)")
def destroy_event(runtime: Runtime, event: int) -> None:
    runtime.resolve(event, Event, release=True)


def _check_capturable(runtime: Runtime, op: str, event: Event, capture: Capture) -> None:
    if not event.is_extended:
        cause = "a capture takes only events from aclrtCreateEventExWithFlag"
        remedy = "create the event with\naclrtCreateEventExWithFlag(&event, ACL_EVENT_SYNC);"
        runtime.drop(op, "RT_FEATURE_NOT_SUPPORT", cause, remedy, capture.site)


@host_function("aclError aclrtRecordEvent(aclrtEvent event, aclrtStream stream)")
def record_event(runtime: Runtime, handle: int, stream: int) -> None:
    event, source = runtime.resolve(handle, Event), runtime.stream(stream)
    if event.context.device is not source.device:
        raise AclError("RT_PARAM_INVALID", f"the event belongs to device {event.context.device.number}")
    if source.capture:
        _check_capturable(runtime, "aclrtRecordEvent", event, source.capture)
        event.captured = source.capture, source.capture.place_of(source)
    else:
        event.clock, event.time_us, event.captured = dict(source.clock), source.device.time_us, None


@host_function("aclError aclrtResetEvent(aclrtEvent event, aclrtStream stream)")
def reset_event(runtime: Runtime, handle: int, stream: int) -> None:
    event = runtime.resolve(handle, Event)
    runtime.stream(stream)
    if event.is_extended:
        raise AclError("RT_FEATURE_NOT_SUPPORT", "an event from aclrtCreateEventExWithFlag is not reset")
    event.clock, event.time_us = {}, None


def _wait_in_capture(waiter: Stream, capture: Capture, place: Place) -> None:
    """Waiting for an event of a capture in progress draws a stream into it."""
    if waiter is waiter.context.default_stream:
        raise AclError("RT_STREAM_CAPTURE_IMPLICIT", "a default stream cannot be captured")
    if waiter.capture not in (None, capture) or capture not in waiter.context.captures:
        capture.is_invalid = True
        raise AclError("STREAM_CAPTURE_CONFLICT", "the event belongs to another capture")
    waiter.capture = capture
    capture.add_wait(waiter, place)


@host_function("aclError aclrtStreamWaitEvent(aclrtStream stream, aclrtEvent event)")
def wait_for_event(runtime: Runtime, stream: int, handle: int) -> None:
    event, waiter = runtime.resolve(handle, Event), runtime.stream(stream)
    if not event.flags & _EVENT_SYNC:
        raise AclError("RT_FEATURE_NOT_SUPPORT", "the event was created without ACL_EVENT_SYNC")
    if event.captured and event.capture:
        _wait_in_capture(waiter, *event.captured)
    elif waiter.capture:
        _check_capturable(runtime, "aclrtStreamWaitEvent", event, waiter.capture)
        if event.time_us is not None:
            raise AclError("RT_CAPTURE_DEPENDENCY", "the event was recorded outside the capture")
    else:
        waiter.follow(event.clock)


def _uncaptured_event(runtime: Runtime, handle: int) -> Event:
    event = runtime.resolve(handle, Event)
    if event.capture:
        raise AclError("RT_EVENT_CAPTURED", "the event was recorded in a capture that has not ended")
    return event


@host_function("aclError aclrtSynchronizeEvent(aclrtEvent event)")
@host_function("aclError aclrtSynchronizeEventWithTimeout(aclrtEvent event, int32_t timeout)")
def synchronize_event(runtime: Runtime, handle: int, timeout: int = _FOR_EVER) -> None:
    event = _uncaptured_event(runtime, handle)
    wait(event.context.device, event.clock, timeout, "RT_EVENT_SYNC_TIMEOUT")


@host_function("aclError aclrtQueryEventStatus(aclrtEvent event, aclrtEventRecordedStatus* status)")
def query_event(runtime: Runtime, event: int, status: int) -> None:
    synchronize_event(runtime, event)
    put(status, 1, ctypes.c_int32)


@host_function("aclError aclrtEventElapsedTime(float* ms, aclrtEvent startEvent, aclrtEvent endEvent)")
def elapsed_time(runtime: Runtime, result: int, *events: int) -> None:
    start, end = (_uncaptured_event(runtime, event).time_us for event in events)
    if start is None or end is None:
        raise AclError("RT_EVENT_TIMESTAMP_INVALID", "an event has not been recorded")
    put(result, (end - start) / 1000, ctypes.c_float)
