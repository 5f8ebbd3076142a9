"""Masks, repeats and strides, chosen at random: which lanes a vector call acts on, and where they lie."""

from typing import NamedTuple

import numpy as np
from instructions.arguments import Array, Struct
from instructions.formats import BITS, CPP, sample
from instructions.tensors import Tensor

# "mask" is a number of lanes and "bits" a bit for each. With "counter", it is the total number of elements.
# With "preset", the call has isSetMask = false, and SetVectorMask has been called before it.
MASK_FORMS = ("mask", "bits", "counter bits")
PRESET_FORMS = ("preset mask", "preset bits", "preset counter mask")
STRIDED_FORMS = (*MASK_FORMS, *PRESET_FORMS)
FORMS = ("count", *STRIDED_FORMS)


class Operand(NamedTuple):
    tensor: Tensor
    index: np.ndarray  # of each active lane
    block_stride: int
    repeat_stride: int

    def get(self):
        return self.tensor.get(self.index)

    def unknown(self):
        return self.tensor.unknown(self.index)

    def put(self, values, unknown=False, tolerance=None):
        self.tensor.put(self.index, values, unknown, tolerance)


def bit_mask(active):
    bits = sum(1 << int(lane) for lane in np.flatnonzero(active))
    return [bits % (1 << 64), bits >> 64]


class Lanes:
    """`repeat` and `lane` number each active lane. `arguments` follow the tensors: a count, or a mask and repeats."""

    def __init__(self, case, form, dtype, step=1, repeats=None, least=1):
        """`dtype` is the widest type. Lanes are chosen in groups of `step`, at `least` so many."""
        self.case, self.per_repeat = case, 2048 // BITS[dtype]
        self.is_dense = form.endswith("count")
        self.is_preset = "preset" in form
        self.repeats = repeats or case.pick(1, 2, 3, 5)
        groups = self.per_repeat // step
        leading = step * (groups if case.chance(0.3) else case.between(least, groups))
        self.active = np.tile(np.arange(self.per_repeat) < leading, (self.repeats, 1))
        repeats, is_counter = self.repeats, "count" in form
        if is_counter:
            self.active[:-1] = True
            leading = int(self.active.sum())
            repeats = case.between(1, 3)  # and ignored
        elif "bits" in form:
            chosen = case.rng.random(groups) < case.pick(0.05, 0.5, 0.95)
            chosen[case.between(0, groups - 1)] = True
            self.active[:] = chosen.repeat(step)
        self.repeat, self.lane = np.nonzero(self.active)
        self.number = self.repeat * self.per_repeat + self.lane

        words = [leading, 0] if is_counter else bit_mask(self.active[0])
        self.mask = Array("uint64_t", words) if "bits" in form else leading
        if is_counter and form != "count":
            case.call("SetMaskCount")
        if self.is_preset:
            name = f"SetVectorMask<{CPP[dtype]}, MaskMode::{'COUNTER' if is_counter else 'NORMAL'}>"
            case.call(name, *(words[::-1] if "bits" in form or (is_counter and case.chance()) else [leading]))
            self.mask = Array("uint64_t", [0, 0]) if "bits" in form else 1 if self.is_dense else 0
        self.arguments = [self.mask] if self.is_dense else [self.mask, repeats]

    def spell(self, name, *template):
        """The function's name, with the template arguments that lead up to isSetMask if that is false."""
        return f"{name}<{', '.join(CPP.get(part, part) for part in template)}, false>" if self.is_preset else name

    def _strides(self, blocks, is_written, has_block_stride):
        case = self.case
        if self.is_dense or case.chance(0.25):
            return 1, blocks
        block = case.between(int(is_written), 3) if has_block_stride else 1
        if not is_written:
            return block, case.between(0, 12)
        # Either the repeats follow each other, or their blocks alternate.
        if has_block_stride and case.chance(0.2):
            return self.repeats + case.between(0, 1), 1
        return block, block * blocks + case.between(0, 3)

    def operand(self, dtype, data=sample, is_written=False, has_block_stride=True, room=0):
        per_block = 256 // BITS[dtype]
        block, repeat = self._strides(self.per_repeat // per_block, is_written, has_block_stride)
        index = (self.repeat * repeat + self.lane // per_block * block) * per_block + self.lane % per_block
        return Operand(self.case.tensor(dtype, max(index.max() + 1, room), data), index, block, repeat)

    def destination(self, dtype, data=sample, has_block_stride=True):
        return self.operand(dtype, data, True, has_block_stride)

    def tail(self, *operands):
        """The last arguments of a call with UnaryRepeatParams or BinaryRepeatParams."""
        if self.is_dense:
            return self.arguments
        return [*self.arguments, repeat_params(*operands)]


def repeat_params(*operands):
    strides = [operand.block_stride for operand in operands] + [operand.repeat_stride for operand in operands]
    return Struct("UnaryRepeatParams" if len(operands) == 2 else "BinaryRepeatParams", *strides)
