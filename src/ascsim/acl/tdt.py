"""The acltdt channel calls, by which C++ programs reach host queues."""

import contextlib
from collections.abc import Iterator
from typing import TYPE_CHECKING

from ascsim.acl.tdt_datasets import ABNORMAL, HEADER, dataset_of, item_of
from ascsim.bridge.host_calls import ERRORS, AclError, declare, host_function, put, required, text_at
from ascsim.bridge.runtime import Runtime
from ascsim.device.server import DEVICES
from ascsim.errors import InvalidInput
from ascsim.hostqueue.errors import MessageTooLarge, OutOfSharedMemory, QueueEmpty, QueueError, QueueFull

if TYPE_CHECKING:
    from ascsim.acl.tdt_channel import Channel

_CAPACITIES = range(2, 8192 + 1)
_DEFAULT_CAPACITY = 128

declare(HEADER, "struct acltdtChannelHandle;\n")


@contextlib.contextmanager
def _as_acl_errors() -> Iterator[None]:
    try:
        yield
    except (InvalidInput, MessageTooLarge) as error:
        raise AclError("INVALID_PARAM", str(error)) from error
    except OutOfSharedMemory as error:
        raise AclError("BAD_ALLOC", str(error)) from error
    except QueueError as error:
        raise AclError("FAILURE", str(error)) from error


def _channel_type() -> type["Channel"]:
    # Imported late, so that programs without a channel start without NumPy.
    from ascsim.acl.tdt_channel import Channel

    return Channel


def _channel(runtime: Runtime, handle: int, *, release: bool = False) -> "Channel":
    return runtime.resolve(required(handle), _channel_type(), release=release)


def _seconds(milliseconds: int) -> float | None:
    if milliseconds < -1:
        raise AclError("INVALID_PARAM", f"a timeout is -1, 0 or a number of milliseconds, not {milliseconds}")
    return None if milliseconds == -1 else milliseconds / 1000


@host_function("acltdtChannelHandle* acltdtCreateChannel(uint32_t deviceId, const char* name)", HEADER)
@host_function(
    "acltdtChannelHandle* acltdtCreateChannelWithCapacity(uint32_t deviceId, const char* name, size_t capacity)", HEADER
)
def create_channel(runtime: Runtime, device_id: int, name: int, capacity: int = _DEFAULT_CAPACITY) -> int:
    if device_id >= DEVICES:
        raise AclError("RT_INVALID_DEVICEID", f"device {device_id} is outside 0 to {DEVICES - 1}")
    if capacity not in _CAPACITIES:
        raise AclError("INVALID_PARAM", f"a capacity is {_CAPACITIES[0]} to {_CAPACITIES[-1]}, not {capacity % 2**64}")
    with _as_acl_errors():
        channel = _channel_type()(text_at(name).decode(errors="surrogateescape"), capacity)
    runtime.exit_actions.append(channel.close)
    return runtime.handle_for(channel)


@host_function("aclError acltdtDestroyChannel(acltdtChannelHandle* handle)", HEADER, exclusive=False)
def destroy_channel(runtime: Runtime, handle: int) -> None:
    channel = _channel(runtime, handle, release=True)
    runtime.exit_actions.remove(channel.close)
    channel.close(None)


@host_function(
    "aclError acltdtSendTensor(const acltdtChannelHandle* handle, const acltdtDataset* dataset, int32_t timeout)",
    HEADER,
    exclusive=False,
)
def send(runtime: Runtime, handle: int, dataset: int, timeout: int) -> int | None:
    items = [item_of(runtime, item) for item in dataset_of(runtime, dataset).items]
    with _as_acl_errors():
        try:
            _channel(runtime, handle).send(items, _seconds(timeout))
        except QueueFull:
            # Not raised: programs poll, and every raised error is logged.
            return ERRORS["RT_QUEUE_FULL"]
    return None


@host_function(
    "aclError acltdtReceiveTensor(const acltdtChannelHandle* handle, acltdtDataset* dataset, int32_t timeout)",
    HEADER,
    exclusive=False,
)
def receive(runtime: Runtime, handle: int, dataset: int, timeout: int) -> int | None:
    target = dataset_of(runtime, dataset)
    if target.items != target.received:
        raise AclError("INVALID_PARAM", "the dataset holds items that the program added; receive into an empty one")
    with _as_acl_errors():
        try:
            items, cause = _channel(runtime, handle).receive(_seconds(timeout))
        except QueueEmpty:
            return ERRORS["RT_QUEUE_EMPTY"]
    if not items:
        raise AclError("FAILURE", "the message has no items")
    if items[0].kind == ABNORMAL:
        # An item has no room for the cause, but the report of a run that then fails can give it.
        runtime.device.sink({"last_error": f"acltdtReceiveTensor: an abnormal message: {cause or 'it has no cause'}"})
    target.replace(runtime, items)
    return None


@host_function(
    "aclError acltdtQueryChannelSize(const acltdtChannelHandle* handle, size_t* size)", HEADER, exclusive=False
)
def channel_size(runtime: Runtime, handle: int, size: int) -> None:
    with _as_acl_errors():
        put(size, _channel(runtime, handle).queue.qsize())


@host_function("aclError acltdtCleanChannel(acltdtChannelHandle* handle)", HEADER, exclusive=False)
def clean_channel(runtime: Runtime, handle: int) -> None:
    with _as_acl_errors():
        _channel(runtime, handle).endpoint.discard_all()


@host_function("aclError acltdtStopChannel(acltdtChannelHandle* handle)", HEADER, exclusive=False)
def stop_channel(runtime: Runtime, handle: int) -> None:
    _channel(runtime, handle).endpoint.stop_waiting()
