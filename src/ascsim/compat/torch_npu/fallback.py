"""torch's own operations on the npu. The CPU does them, as tasks of the current stream, and they take no time.

To learn which results depend on unwritten bytes, an operation that reads some is done again with other values there.
"""

import contextlib
import functools
from collections.abc import Callable, Collection, Iterator
from typing import Any, NamedTuple

import numpy as np
import torch

from ascsim.compat.torch_npu import backend, formats, replacements, streams
from ascsim.compat.torch_npu.copies import note_use
from ascsim.compat.torch_npu.on_host import alias_of, is_on_npu, view_of
from ascsim.device.device import Device, Done, Uses

# They use only some elements of their first argument, so it says nothing about what two streams share.
_PICKING = ("index", "_index", "_unsafe_index", "scatter", "gather", "embedding", "masked_", "take", "put_")
_OVERWRITING = ("::fill_", "::zero_")


class Role(NamedTuple):
    """What an operation does with its arguments, which are known by position or by name."""

    changed: Collection[int | str] = ()
    outputs: Collection[int | str] = ()  # these are overwritten whole, and may be resized
    is_random: bool = False


def _mapped(change: Callable[[Any], Any], value: Any) -> Any:
    if isinstance(value, list | tuple) and any(isinstance(item, torch.Tensor) for item in value):
        return [change(item) for item in value]
    return change(value)


def _tensors(value: Any) -> list[Any]:
    if isinstance(value, list | tuple):
        return [tensor for item in value for tensor in _tensors(item)]
    return [value] if isinstance(value, torch.Tensor) else []


def _replaced(value: Any, by_id: dict[int, Any]) -> Any:
    if isinstance(value, list | tuple):
        return type(value)(_replaced(item, by_id) for item in value)
    return by_id.get(id(value), value)


def _bytes_of(tensor: Any) -> Any:
    flat = tensor.detach().resolve_conj().resolve_neg().reshape(-1).clone(memory_format=torch.contiguous_format)
    return flat.view(torch.uint8).numpy().reshape(*tensor.shape, tensor.itemsize)


def _disturbed(tensor: Any, flags: Any, is_large: bool) -> Any:
    """A copy in which the unwritten bytes are others. Zeros become NaN and -1, or large numbers that rise and fall."""
    data = _bytes_of(tensor)
    if flags is not None:
        large = (0x70 + np.arange(tensor.numel()) % 11).reshape(*tensor.shape, 1)
        change = 1 if tensor.dtype == torch.bool else large if is_large else 0xFF
        data = np.where(flags, data, data ^ change).astype(np.uint8)
    return torch.from_numpy(data.reshape(-1)).view(tensor.dtype).view(tensor.shape) if data.size else tensor


def _outline(value: Any) -> Any:
    """What of an operation's value the host learns at once."""
    if isinstance(value, list | tuple):
        return [*map(_outline, value)]
    return value.shape if isinstance(value, torch.Tensor) else repr(value)


@contextlib.contextmanager
def _borrowing(generator: Any) -> Iterator[Any]:
    own = torch.Generator("cpu")
    own.set_state(generator.get_state())
    yield own
    generator.set_state(own.get_state())


class _Operation:
    def __init__(self, name: str, function: Callable[..., Any], given: dict[Any, Any], role: Role) -> None:
        self._name, self._function, self._role = name, function, role
        self._given = {key: _mapped(lambda x: formats.plain(x) if is_on_npu(x) else x, v) for key, v in given.items()}
        self._originals, self._written = given, [*role.changed, *role.outputs]
        self._is_picking = name.rpartition("::")[2].startswith(_PICKING)
        self.place = self._place()
        self._targets: list[Any] | None = None
        self.result: Any = None

    def _of(self, keys: Collection[int | str], given: dict[Any, Any] | None = None) -> list[Any]:
        return _tensors([value for key, value in (given or self._given).items() if key in keys])

    def _place(self) -> Any:
        tensors = [(key, tensor) for key, value in self._given.items() for tensor in _tensors(value)]
        named = [value for value in self._given.values() if isinstance(value, torch.device) and value.type == "npu"]
        place = next(iter([tensor.device for _, tensor in tensors if is_on_npu(tensor)] + named), torch.device("npu"))
        for key, tensor in tensors:
            is_index = "index" in self._name and isinstance(self._given[key], list | tuple)
            is_excused = not is_on_npu(tensor) and key not in self._written and (is_index or not tensor.dim())
            if tensor.device != place and not is_excused:
                raise RuntimeError(
                    f"{self._name}: Expected all tensors to be on the same device, but found at least two devices, "
                    f"{place} and {tensor.device}!"
                )
        return torch.device("npu", streams.index_of(place))

    def _compute(self, source: Callable[[Any], Any]) -> tuple[Any, list[Any]]:
        """Gives the function's value, and the tensors that it has changed, filled or made."""

        def on_host(key: int | str, value: Any) -> Any:
            if isinstance(value, torch.device):
                return torch.device("cpu")
            if isinstance(value, torch.Generator):
                return stack.enter_context(_borrowing(value))
            if key in self._role.outputs and is_on_npu(value):
                return torch.empty_like(alias_of(value))
            return source(value) if is_on_npu(value) else value

        with contextlib.ExitStack() as stack:
            given = {key: _mapped(functools.partial(on_host, key), value) for key, value in self._given.items()}
            named = {key: value for key, value in given.items() if isinstance(key, str)}
            value = self._function(*(value for key, value in given.items() if key not in named), **named)
        written = self._of(self._written, given)
        return value, written + [each for each in _tensors(value) if not any(each is other for other in written)]

    def _prepare(self, value: Any, results: list[Any]) -> list[Any]:
        """Gives each result its place on the npu."""
        targets = self._of(self._written)
        for target, result in zip(targets, results, strict=False):
            if target.shape != result.shape:
                target.resize_(result.shape)
        made = [torch.empty_like(result, device=self.place) for result in results[len(targets) :]]
        returned = dict(zip(map(id, results), self._of(self._written, self._originals) + made, strict=True))
        self.result, self._targets = _replaced(value, returned), targets + made
        return self._targets

    def prepare_only(self) -> None:
        self._prepare(*self._compute(lambda tensor: alias_of(tensor).clone()))

    def _other_outcomes(self, inputs: list[Any]) -> list[tuple[Any, list[Any]]] | None:
        """What other values of the unwritten bytes give, if there are any. None if it fails on them."""
        flags = {id(tensor): view_of(tensor).defined() for tensor in inputs if not self._name.endswith(_OVERWRITING)}
        if all(each is None for each in flags.values()):
            return []
        given = [value for value in self._given.values() if isinstance(value, torch.Generator)]
        states = [(each, each.get_state()) for each in [torch.default_generator, *given] if self._role.is_random]

        def outcome(is_large: bool) -> tuple[Any, list[Any]]:
            try:
                return self._compute(lambda tensor: _disturbed(alias_of(tensor), flags[id(tensor)], is_large))
            finally:
                for generator, state in states:
                    generator.set_state(state)

        try:
            return [outcome(False), outcome(True)]
        except (RuntimeError, IndexError):
            return None

    def run(self, device: Device, site: int) -> Done:
        inputs = [*filter(is_on_npu, self._of(self._given.keys() - self._role.outputs))]
        others = self._other_outcomes(inputs)
        value, results = self._compute(alias_of)
        if any(_outline(other) != _outline(value) for other, _ in others or ()):
            others = []
            for tensor in inputs:
                device.check_output(*view_of(tensor).first_undefined_row(), site)
        targets = self._prepare(value, results) if self._targets is None else self._targets
        for number, (target, result) in enumerate(zip(targets, results, strict=True)):
            if result.data_ptr() != target.data_ptr():
                alias_of(target).copy_(result)
            if others == []:
                view_of(target).set_defined()
            else:
                same = [_bytes_of(result) == _bytes_of(other[number]) for _, other in others or ()]
                are_equal = np.logical_and(*same) if same else np.zeros(1, bool)
                view_of(target).set_defined(np.asarray(are_equal.all(-1, keepdims=True)))
        uses = Uses()
        for tensors, writes in ((inputs, False), (targets, True)):
            for tensor in tensors:
                note_use(device, tensor)
                if not (self._is_picking and tensor is self._given.get(0)):
                    view_of(tensor).add_to(uses, writes, site)
        device.sink({"untimed": self._name})
        return Done(uses)

    def write_back(self) -> None:
        for original, copy in zip(self._of(self._written, self._originals), self._of(self._written), strict=True):
            formats.write_back(original, copy)


def run(name: str, function: Callable[..., Any], given: dict[Any, Any], role: Role | None = None) -> Any:
    """`given` has the function's arguments by position, in order, and then by name."""
    operation = _Operation(name, function, given, role or Role())
    with backend.call() as runtime:
        stream, site = streams.current(runtime, operation.place.index), runtime.site
        if stream.capture:
            operation.prepare_only()
        stream.submit(name, lambda: operation.run(stream.device, site))
    operation.write_back()
    return operation.result


@functools.cache
def _role_of(op: Any) -> tuple[Role, list[int]]:
    """And the positions that take only tensors."""
    formals = list(enumerate(op._schema.arguments))
    written = [(place, formal) for place, formal in formals if formal.alias_info and formal.alias_info.is_write]
    role = Role(
        [place for place, formal in written if not formal.kwarg_only],
        [formal.name for _, formal in written if formal.kwarg_only],
        torch.Tag.nondeterministic_seeded in op.tags,
    )
    takes_numbers = torch._C._should_allow_numbers_as_tensors(op._schema.name.rpartition("::")[2])
    return role, [place for place, formal in formals if str(formal.type) == "Tensor" and not takes_numbers]


def fall_back(op: Any, *arguments: Any, **keywords: Any) -> Any:
    role, tensor_places = _role_of(op)
    given: dict[Any, Any] = dict(enumerate(arguments)) | keywords
    # torch hands Python a number where C++ had made a tensor of it.
    for place in (place for place in tensor_places if isinstance(given.get(place), int | float | complex)):
        dtype = torch.result_type(_tensors(arguments + tuple(keywords.values()))[0], given[place])
        given[place] = torch.from_numpy(np.array(given[place])).to(dtype)
    return run(op._schema.name, replacements.function_for(op, arguments), given, role)
