"""A queue as a C++ program uses it: items are raw bytes, so types that NumPy lacks pass too."""

import contextlib
import ctypes
import os

import numpy as np

from ascsim.acl.tdt_datasets import TENSOR, DataItem
from ascsim.errors import InvalidInput
from ascsim.hostqueue import wire
from ascsim.hostqueue.errors import QueueExists, QueueNotFound
from ascsim.hostqueue.head import KINDS
from ascsim.hostqueue.queue import HostQueue
from ascsim.hostqueue.tensors import STRING


def _create_or_attach(name: str, capacity: int) -> HostQueue:
    while True:
        with contextlib.suppress(QueueExists):
            return HostQueue.create(name, capacity)
        with contextlib.suppress(QueueNotFound):
            return HostQueue.attach(name)


class Channel:
    def __init__(self, name: str, capacity: int) -> None:
        self.queue = _create_or_attach(name, capacity)
        self.endpoint = self.queue._join()
        self._pid = os.getpid()

    def send(self, items: list[DataItem], timeout: float | None) -> None:
        if any(item.kind != TENSOR for item in items):
            if len(items) > 1:
                raise InvalidInput("an end-of-sequence or abnormal item must be alone in its dataset")
            self.endpoint.send_ending(KINDS[items[0].kind], "", timeout)
            return
        pieces, size = wire.data_pieces([], self.endpoint.heterogeneous)
        for index, item in enumerate(items):
            wire.check_item(item.element_type, item.dims, item.size)
            data = np.frombuffer(memoryview((ctypes.c_char * item.size).from_address(item.address)), np.uint8)
            if item.element_type == STRING:
                # Refuses a wrong table here, where the mistake is, and not in the reader.
                wire.arrays(data, [(STRING, item.dims, 0, item.size)], copy=False)
            header = wire.item_header(index, len(items), item.element_type, item.dims, item.size)
            pieces += header, data
            size += len(header) + item.size
        self.endpoint.send(pieces, size, timeout)

    def receive(self, timeout: float | None) -> tuple[list[DataItem], str]:
        """The items of the next message, as aligned copies, and its cause."""
        endpoint = self.endpoint
        taken = endpoint.receive(timeout)
        if isinstance(taken, wire.Message):
            return [DataItem(KINDS.index(taken.kind), is_received=True)], taken.cause
        try:
            kind, parsed = wire.parse(endpoint.segment.memory, *endpoint.payload_range(taken))
            if kind != "data":
                return [DataItem(KINDS.index(kind), is_received=True)], endpoint.cause(taken).decode(errors="ignore")
            items = []
            for element_type, dims, start, size in parsed:
                data = np.frombuffer(endpoint.segment.memory, np.uint8, size, start).copy()
                items.append(DataItem(TENSOR, element_type, dims, data.ctypes.data, size, data, is_received=True))
            return items, ""
        finally:
            endpoint.finish(taken)

    def close(self, failure: str | None) -> None:
        # A child that the program forked shares this seat, and must not give it up.
        if os.getpid() == self._pid:
            self.endpoint.close(failure)
            self.queue.close()
