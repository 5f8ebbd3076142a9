"""The vendor compiler's raw intrinsics, such as `vadd` and `mad`: the table's instructions, called with addresses.

Each issues its instruction under the registers as they are, with nothing before or after it. Only C++ has them.
"""

import functools

from ascsim.isa.arch import Arch
from ascsim.isa.model import Function
from ascsim.isa.raw import absent, control, copies, cube, internals, vector


@functools.cache
def raw_functions(arch: Arch) -> list[Function]:
    """With the vendor's `*Impl` functions, which take addresses too."""
    return [entry for part in (control, vector, copies, cube, internals) for entry in part.functions(arch)]


def absent_functions() -> list[Function]:
    """Those that are only declared. One that runs stops with its name."""
    return list(absent.functions())
