"""The items and datasets that C++ programs send and receive through acltdt channels."""

import ctypes
from dataclasses import dataclass, field

from ascsim.bridge.host_calls import AclError, declare, host_function, put, required
from ascsim.bridge.runtime import Runtime
from ascsim.device.device import allocation_at
from ascsim.errors import Unsupported

HEADER = "acl/acl_tdt.h"
# The first three values of acltdtTensorType are the message kinds.
TENSOR, END_OF_SEQUENCE, ABNORMAL, SLICE_TENSOR, END_TENSOR = range(5)
UNDEFINED = -1
_MAX_RANK = 128

declare(
    HEADER,
    """
enum acltdtTensorType {
    ACL_TENSOR_DATA_UNDEFINED = -1, ACL_TENSOR_DATA_TENSOR, ACL_TENSOR_DATA_END_OF_SEQUENCE, ACL_TENSOR_DATA_ABNORMAL,
    ACL_TENSOR_DATA_SLICE_TENSOR, ACL_TENSOR_DATA_END_TENSOR
};
struct acltdtDataItem;
struct acltdtDataset;
""",
)


@dataclass
class DataItem:
    """Points at the program's own memory, or at `storage` if it was received."""

    kind: int
    element_type: int = UNDEFINED
    dims: tuple[int, ...] = ()
    address: int = 0
    size: int = 0
    storage: object = None
    is_received: bool = False


@dataclass
class Dataset:
    """It owns the items that it received. Those that the program added stay the program's to destroy."""

    items: list[int] = field(default_factory=list)
    received: list[int] = field(default_factory=list)

    def replace(self, runtime: Runtime, items: list[DataItem]) -> None:
        for handle in self.received:
            runtime.resolve(handle, DataItem, release=True)
        self.received = [runtime.handle_for(item) for item in items]
        self.items = list(self.received)


def item_of(runtime: Runtime, handle: int) -> DataItem:
    return runtime.resolve(required(handle), DataItem)


def dataset_of(runtime: Runtime, handle: int) -> Dataset:
    return runtime.resolve(required(handle), Dataset)


@host_function(
    "acltdtDataItem* acltdtCreateDataItem(acltdtTensorType tdtType, const int64_t* dims, size_t dimNum, "
    "aclDataType dataType, void* data, size_t size)",
    HEADER,
)
def create_item(runtime: Runtime, kind: int, dims: int, rank: int, element_type: int, data: int, size: int) -> int:
    if kind in (SLICE_TENSOR, END_TENSOR):
        raise Unsupported("sliced tensors (ACL_TENSOR_DATA_SLICE_TENSOR, ACL_TENSOR_DATA_END_TENSOR) are not simulated")
    if kind in (END_OF_SEQUENCE, ABNORMAL):
        return runtime.handle_for(DataItem(kind))
    if kind != TENSOR:
        raise AclError("INVALID_PARAM", f"{kind} is not a type of item")
    if not 0 <= rank <= _MAX_RANK or size < 0:
        raise AclError("INVALID_PARAM", f"{rank % 2**64} dims or {size % 2**64} bytes are too many")
    if size and allocation_at(required(data)):
        raise AclError("INVALID_PARAM", "the data is in device memory, and a channel reads the host's")
    shape = tuple((ctypes.c_int64 * rank).from_address(required(dims))) if rank else ()
    return runtime.handle_for(DataItem(kind, element_type, shape, data, size))


# The rest leave the device alone, so a prefetching thread need not wait for another thread's kernel.


@host_function("aclError acltdtDestroyDataItem(acltdtDataItem* dataItem)", HEADER, exclusive=False)
def destroy_item(runtime: Runtime, item: int) -> None:
    if item_of(runtime, item).is_received:
        raise AclError("INVALID_PARAM", "a received item belongs to its dataset; destroy that instead")
    runtime.resolve(item, DataItem, release=True)


@host_function("acltdtTensorType acltdtGetTensorTypeFromItem(const acltdtDataItem* dataItem)", HEADER, exclusive=False)
def item_kind(runtime: Runtime, item: int) -> int:
    try:
        return item_of(runtime, item).kind
    except AclError:
        return UNDEFINED


@host_function("aclDataType acltdtGetDataTypeFromItem(const acltdtDataItem* dataItem)", HEADER, exclusive=False)
def item_element_type(runtime: Runtime, item: int) -> int:
    try:
        return item_of(runtime, item).element_type
    except AclError:
        return UNDEFINED


@host_function("void* acltdtGetDataAddrFromItem(const acltdtDataItem* dataItem)", HEADER, exclusive=False)
def item_address(runtime: Runtime, item: int) -> int:
    return item_of(runtime, item).address


@host_function("size_t acltdtGetDataSizeFromItem(const acltdtDataItem* dataItem)", HEADER, exclusive=False)
def item_size(runtime: Runtime, item: int) -> int:
    return item_of(runtime, item).size


@host_function("size_t acltdtGetDimNumFromItem(const acltdtDataItem* dataItem)", HEADER, exclusive=False)
def item_rank(runtime: Runtime, item: int) -> int:
    return len(item_of(runtime, item).dims)


@host_function(
    "aclError acltdtGetDimsFromItem(const acltdtDataItem* dataItem, int64_t* dims, size_t dimNum)",
    HEADER,
    exclusive=False,
)
def item_dims(runtime: Runtime, item: int, result: int, room: int) -> None:
    dims = item_of(runtime, item).dims
    if 0 <= room < len(dims):
        raise AclError("INVALID_PARAM", f"the item has {len(dims)} dims, and there is room for {room}")
    for index, dim in enumerate(dims):
        put(required(result) + 8 * index, dim, ctypes.c_int64)


@host_function(
    "aclError acltdtGetSliceInfoFromItem(const acltdtDataItem* dataItem, size_t* sliceNum, size_t* sliceId)",
    HEADER,
    exclusive=False,
)
def item_slices(runtime: Runtime, item: int, count: int, index: int) -> None:
    """No item is a slice, so both fields of its header are 0."""
    item_of(runtime, item)
    put(count, 0)
    put(index, 0)


@host_function("acltdtDataset* acltdtCreateDataset()", HEADER, exclusive=False)
def create_dataset(runtime: Runtime) -> int:
    return runtime.handle_for(Dataset())


@host_function("aclError acltdtDestroyDataset(acltdtDataset* dataset)", HEADER, exclusive=False)
def destroy_dataset(runtime: Runtime, dataset: int) -> None:
    runtime.resolve(required(dataset), Dataset, release=True).replace(runtime, [])


@host_function("aclError acltdtAddDataItem(acltdtDataset* dataset, acltdtDataItem* dataItem)", HEADER, exclusive=False)
def add_item(runtime: Runtime, dataset: int, item: int) -> None:
    item_of(runtime, item)
    dataset_of(runtime, dataset).items.append(item)


@host_function("acltdtDataItem* acltdtGetDataItem(const acltdtDataset* dataset, size_t index)", HEADER, exclusive=False)
def get_item(runtime: Runtime, dataset: int, index: int) -> int:
    items = dataset_of(runtime, dataset).items
    if not 0 <= index < len(items):
        raise AclError("INVALID_PARAM", f"there is no item {index % 2**64} in a dataset of {len(items)}")
    return items[index]


@host_function("size_t acltdtGetDatasetSize(const acltdtDataset* dataset)", HEADER, exclusive=False)
def dataset_size(runtime: Runtime, dataset: int) -> int:
    return len(dataset_of(runtime, dataset).items)


@host_function("const char* acltdtGetDatasetName(const acltdtDataset* dataset)", HEADER, exclusive=False)
def dataset_name(runtime: Runtime, dataset: int) -> int:
    """Only a device's own operators name a dataset, so every name here is empty."""
    dataset_of(runtime, dataset)
    return runtime.lasting_text(b"")
