"""What the table offers, by name."""

import functools

from ascsim.isa import buffers, scalar
from ascsim.isa.arch import Arch


@functools.cache
def simulated_names(arch: Arch) -> frozenset[str]:
    members = (member for text in buffers.CLASSES.values() for member in text.split())
    types = (*arch.records, *buffers.CLASSES, *arch.enums, *arch.global_enums, *scalar.TYPE_ALIASES)
    return frozenset((*(function.name for function in arch.functions), *members, *types, *scalar.UTILITIES))
