"""Stands in for a module of the library, for bridge.asc."""

from ascsim import kernel
from ascsim.errors import Unsupported
from ascsim.library import calls

CORRECT, RACE, STOPPED_IN_CALLBACK, REFUSED, UNSUPPORTED = range(5)


class Scaling(kernel.Struct):
    count = kernel.Field(kernel.int32)
    factor = kernel.Field(kernel.float32)


kept = {}


def prepare(scaling: Scaling, sizes, offset, dtype, position: kernel.TPosition, *others):
    assert (sizes, dtype, others) == ([4, 16], kernel.float32, (None, "text", True))
    assert position is kernel.TPosition.VECOUT
    kept.update(count=scaling.count, factor=scaling.factor, offset=offset)


@calls.named("Scale")
def scale(values, mode):
    if mode == REFUSED:
        calls.fail("bad-parameter", "Scale cannot do {that}", "do less")
    if mode == UNSUPPORTED:
        raise Unsupported("Scale is not simulated in this mode")
    kernel.muls(values, values, kept["factor"], kept["count"])
    return values, kept["count"]


def hand_over(values, target: kernel.GlobalAddress, count, mode, callback):
    callback(values, target, -1 if mode == STOPPED_IN_CALLBACK else count, Scaling(count=0, factor=kept["offset"]))
