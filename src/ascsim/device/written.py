"""What a launch has written."""

from typing import NamedTuple


class Written(NamedTuple):
    """The stretch of one allocation that a launch wrote."""

    allocation: int
    low: int
    high: int
    site: int
    is_workspace: bool  # the kernel has given it to a call that takes one
    was_read_last: bool
    dtype: int  # of its latest write
