"""What the table offers, by name."""

import functools

from ascsim.isa import FUNCTIONS, RECORDS, buffers, scalar
from ascsim.isa.dav2201 import machine


@functools.cache
def simulated_names() -> frozenset[str]:
    members = (member for text in buffers.CLASSES.values() for member in text.split())
    types = (*RECORDS, *buffers.CLASSES, *machine.ENUMS, *machine.GLOBAL_ENUMS, *scalar.TYPE_ALIASES)
    return frozenset((*(function.name for function in FUNCTIONS), *members, *types, *scalar.UTILITIES))
