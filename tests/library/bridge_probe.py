"""Stands in for a module of the library, for bridge.asc."""

from ascsim import kernel
from ascsim.errors import Unsupported
from ascsim.library import calls

CORRECT, RACE, STOPPED_IN_CALLBACK, REFUSED, UNSUPPORTED = range(5)


class Scaling(kernel.Struct):
    count = kernel.Field(kernel.int32)
    factor = kernel.Field(kernel.float32)


class Scaler:
    def __init__(self, scaling: Scaling, sizes, offset, dtype, position: kernel.TPosition, *others):
        assert (sizes, dtype, others) == ([4, 16], kernel.float32, (None, "text", True))
        assert position is kernel.TPosition.VECOUT
        self.count, self.factor, self.offset = scaling.count, scaling.factor, offset

    @calls.named("Scale")
    def scale(self, values, mode):
        if mode == REFUSED:
            calls.fail("bad-parameter", "Scale cannot do {that}", "do less")
        if mode == UNSUPPORTED:
            raise Unsupported("Scale is not simulated in this mode")
        kernel.muls(values, values, self.factor, self.count)
        return values, self.count

    def hand_over(self, values, target: kernel.GlobalAddress, count, mode, callback):
        callback(values, target, -1 if mode == STOPPED_IN_CALLBACK else count, Scaling(count=0, factor=self.offset))
