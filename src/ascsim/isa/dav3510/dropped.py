"""The calls of dav-2201 that this chip has no instruction for. A kernel that reaches one gets a finding."""

import dataclasses

from ascsim.isa import dav2201
from ascsim.isa.model import Family, native

FAMILY = Family()

for _name in "SetLoadDataBoundary MmadWithSparse LoadDataWithSparse GetReduceRepeatMaxMinSpr".split():
    _steps = (FAMILY.instruction(_name, native("dropped"))(),)
    FAMILY.functions += (dataclasses.replace(old, steps=_steps) for old in dav2201.ARCH.functions if old.name == _name)
