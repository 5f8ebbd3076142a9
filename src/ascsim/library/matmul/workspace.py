"""The system workspace, through which the vendor's Matmul passes its messages and its data in UB."""

from ascsim.engine import kernel_calls
from ascsim.engine.issuing import issue
from ascsim.kernel import core
from ascsim.kernel.core import Op
from ascsim.library import calls

# Its parts in order: the messages, a counter for each vector core, and a copy of each one's UB.
_MESSAGES, _COUNTER, _VECTOR_CORES, _UB_COPY = 844_800, 64, 50, 192 << 10
_UB_COPIES = _MESSAGES + _VECTOR_CORES * _COUNTER


def _start() -> int:
    return int(core.current().workspace or 0)


def _require(size: int, use: str) -> None:
    start = _start()
    allocation = start and kernel_calls.find_allocation(start)
    if allocation:
        issue(Op.TakeWorkspace, start=start, size=min(size, allocation[1] - start))
    if allocation and (room := allocation[1] - start) < size:
        calls.report(
            "capacity",
            f"Matmul {use} the first {size} bytes of the system workspace, which has {room}",
            "make it GetLibApiWorkSpaceSize() bytes, which is 16 MiB, and put the kernel's own workspace after those",
        )


def check_for_messages() -> None:
    if not _start():
        message = "in mixed mode Matmul's requests go through the system workspace, and this kernel has none"
        calls.report("bad-parameter", message, "mark a parameter __kfc_workspace__, with 16 MiB", "warning")
    _require(_MESSAGES + 2 * _COUNTER * min(kernel_calls.core_info()[0] + 1, _VECTOR_CORES // 2), "sends requests in")


def keeps_its_place(length: int) -> bool:
    """Whether data of this size passes through the same bytes each time."""
    return 2 * length >= _UB_COPY


def check_for_data(length: int) -> None:
    block, _, sub_block, *_ = kernel_calls.core_info()
    _require(_UB_COPIES + (2 * block + sub_block) * _UB_COPY + length, "passes data in UB through")
