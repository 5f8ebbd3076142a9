"""What the library keeps for the length of one launch: its objects, and GM of its own that the program never sees."""

from typing import Any

from ascsim.engine.native import engine
from ascsim.errors import InvalidInput

kept: dict[Any, Any] = {}
_allocations: list[int] = []
# The arrays of a launch from Python, for those who trace it: see debugging.Pointers.
arrays: dict[str, Any] = {}


def allocate(size: int, site: int) -> int:
    address: int = engine.running_device().allocate(size, site, 0, False)
    if not address:
        raise InvalidInput("this launch has too many blocks for the GM that the library needs")
    _allocations.append(address)
    return address


def end(device: Any) -> set[int]:
    """Returns the addresses that were the library's."""
    own = set(_allocations)
    while _allocations:
        device.free(_allocations.pop(), 0)
    kept.clear()
    return own


def abandon() -> None:
    """In a fork, which has no launch."""
    kept.clear()
    _allocations.clear()
