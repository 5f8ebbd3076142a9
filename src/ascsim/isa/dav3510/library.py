"""What the vector library needs besides lane operations. On the chip each is a part of a vector function."""

from ascsim.isa.dav3510.lanes import REALS
from ascsim.isa.model import Family, native, same

FAMILY = Family()

# A vector function leaves the mask registers alone, and the calls on tensors that stand for it here do not.
SHELVE_MASK = FAMILY.instruction("ShelveMask", native("shelve_mask", "restores"))
# Stable. `indices` is 0 for none, 1 for each element's place, and 2 for those of `srcIndex`.
SORT = FAMILY.instruction(
    "SortElements", native("sort_elements", "count descends indices:2"), "V", "dst dstIndex src srcIndex", same(REALS)
)
