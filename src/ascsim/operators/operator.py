"""An operator that can be called, whatever language it is written in."""

import abc
from collections.abc import Sequence
from typing import Any

from ascsim.device import session
from ascsim.errors import InvalidInput
from ascsim.operators.calls import Call, Slot
from ascsim.operators.definition import Definition
from ascsim.platform import Platform
from ascsim.platform.chip import select
from ascsim.tiling import Tiling, TilingContext
from ascsim.tiling.tensors import Array, as_torch, empty, is_torch

# What aclnn leaves for the tiling data of an operator that states no limit.
CAPACITY = 800 << 10


def _torch_device(value: Any) -> Any:
    """That of the first torch tensor in it, if any."""
    if isinstance(value, list | tuple):
        return next(filter(None, map(_torch_device, value)), None)
    return value.device if is_torch(value) else None


class Operator(abc.ABC):
    """Call it with its inputs, in order or by name, and its attributes by name.

    An output may be given by name too: an array to fill, a Tensor for its shape and type, or only a type.
    """

    definition: Definition
    _capacity = CAPACITY
    _launches_when_empty = _keeps_absent = False

    @abc.abstractmethod
    def tiling_function(self, context: TilingContext) -> Any:
        """For `context.run`, with a context from a ContextBuilder."""

    @abc.abstractmethod
    def _infer_types(self, context: TilingContext) -> Sequence[str] | None: ...

    @abc.abstractmethod
    def _infer_shapes(self, context: TilingContext) -> Sequence[Sequence[int]] | None: ...

    @abc.abstractmethod
    def _launch(self, call: Call, tiling: Tiling, arrays: dict[Slot, Array], blank: set[Slot]) -> None:
        """Fills the outputs' arrays, or replaces them. Those in `blank` start uninitialised."""

    def _build(self, call: Call | None, tiling: Tiling | None) -> None:  # noqa: B027 - Python needs no build
        """The kernel for this call or, without one, for each combination of types and each key."""

    def __repr__(self) -> str:
        return f"<operator {self.definition.type}>"

    def _settled(self, arguments: Sequence[Any], keywords: dict[str, Any], platform: Platform) -> Call:
        call = Call(self.definition, arguments, keywords)
        call.settle(platform, self._infer_types, self._infer_shapes)
        return call

    def _tile(self, call: Call, platform: Platform) -> Tiling:
        context = call.context(platform)
        context.data_capacity, context.keeps_absent = self._capacity, self._keeps_absent
        return context.run(self.tiling_function)

    def _has_work(self, call: Call) -> bool:
        """aclnn neither tiles nor launches when every output is empty."""
        sizes = [slot.tensor.size for slot in call.output_slots]
        return self._launches_when_empty or any(sizes) or not sizes

    def tiling(self, /, *arguments: Any, **keywords: Any) -> Tiling:
        """Takes what a call takes, and builds no kernel. A Tensor without values can stand for an array."""
        platform = select(session.current_soc())
        return self._tile(self._settled(arguments, keywords, platform), platform)

    def build(self, /, *arguments: Any, **keywords: Any) -> None:
        """Builds the kernel that this call would run. With no arguments, each combination of types and each key."""
        if not arguments and not keywords:
            return self._build(None, None)
        platform = select(session.current_soc())
        call = self._settled(arguments, keywords, platform)
        return self._build(call, self._tile(call, platform))

    def __call__(self, /, *arguments: Any, **keywords: Any) -> Any:
        platform = select(session.current_soc())
        call = self._settled(arguments, keywords, platform)
        arrays, blank = {}, set()
        for slot in call.input_slots:
            if slot.tensor.values is None:
                raise InvalidInput(f"`{slot.parameter.name}` has no values; a shape is enough only for `tiling`")
            arrays[slot] = slot.tensor.values
        for slot in call.output_slots:
            arrays[slot] = empty(slot.tensor) if slot.tensor.values is None else slot.tensor.values
            if not (arrays[slot].flags.writeable and arrays[slot].dtype.isnative):
                raise InvalidInput(f"the output `{slot.parameter.name}` is read-only, or in another byte order")
            if slot.parameter.initial_values:
                arrays[slot][...] = slot.parameter.initial_values[call.column]
            elif slot.tensor.values is None:
                blank.add(slot)
        if self._has_work(call):
            self._launch(call, self._tile(call, platform), arrays, blank)
        device = _torch_device([*arguments, *keywords.values()])
        results: list[Any] = []
        for parameter, slots in zip(self.definition.outputs, call.outputs, strict=True):
            values = [
                as_torch(arrays[slot], slot.tensor.dtype).to(device) if device else arrays[slot] for slot in slots
            ]
            results.append(values if parameter.kind == "dynamic" else next(iter(values), None))
        return results[0] if len(results) == 1 else tuple(results)
