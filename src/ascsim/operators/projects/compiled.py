"""An operator of a C++ project."""

import functools
import math
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ascsim.bridge.entries import KernelEntry
from ascsim.device import visits
from ascsim.device.server import server
from ascsim.engine import kernel_calls
from ascsim.errors import InvalidInput, KernelError, Unsupported
from ascsim.isa import ARCHS, arch_of
from ascsim.kernel.arguments import Arrays, Blank, Scratch
from ascsim.operators.calls import Call, Slot
from ascsim.operators.definition import Attribute, Definition, Parameter
from ascsim.operators.hostcode import host, linking
from ascsim.operators.hostcode.declarations import Declared
from ascsim.operators.operator import CAPACITY, Operator
from ascsim.operators.projects import entries
from ascsim.operators.projects.project import Project
from ascsim.operators.projects.variants import Variants
from ascsim.tiling import Tiling, TilingContext, attributes
from ascsim.tiling.context import Attribute as GivenAttribute
from ascsim.tiling.tensors import Array
from ascsim.toolchain.home import building_for

SYSTEM_WORKSPACE = 16 << 20
SHAPE_WORDS = 9  # of a computed shape: its rank, and up to 8 dimensions
# A kernel may copy a larger struct than the host wrote, and use only a part of it.
_TILING_SLACK = 32 << 10

Upload = Callable[[bytes, int], int]  # puts bytes on the device, with slack after them


class Memory(NamedTuple):
    """Where a launch's data lies on the device."""

    tensors: Mapping[Slot, int]
    workspace: int
    shapes: int  # 0 unless an output's shape is computed
    upload: Upload


def _tensor_list(slots: Sequence[Slot], addresses: Mapping[Slot, int]) -> bytes:
    """As ListTensorDesc reads it."""
    shapes = (slot.tensor.storage_shape for slot in slots)
    records = [word for index, shape in enumerate(shapes) for word in (len(shape) | index << 32, *(shape or [1]))]
    return np.array([8 + 8 * len(records), *records, *(addresses[slot] for slot in slots)], np.uint64).tobytes()


def _as_words(array: Array) -> Array:
    """The same memory, in a type that the device has."""
    plain = array if array.dtype.isnative else array.astype(array.dtype.newbyteorder("="))
    return plain.view(f"u{min(array.itemsize, 8)}")


def computed_shape(slot: Slot, words: Array) -> tuple[int, ...]:
    rank = int(words[0]) & 0x7FFFFFFF
    shape = tuple(words[1:][:rank].tolist())
    if rank >= SHAPE_WORDS or math.prod(shape) > slot.tensor.size:
        raise KernelError(
            f"the kernel gives `{slot.parameter.name}` the rank {rank} and the shape {list(shape)}, "
            f"which does not fit in {slot.tensor}"
        )
    return shape


def aclnn_parameters(definition: Definition, declared: Declared, version: int) -> list[Parameter | Attribute]:
    """An output that is written in place is passed once, as the input."""
    inputs = {entry.name for entry in definition.inputs}
    outputs = (entry for entry in definition.outputs if entry.name not in inputs)
    every: list[Parameter | Attribute] = [*definition.inputs, *definition.attributes, *outputs]
    return [entry for entry in every if declared.versions.get(entry.name, 0) <= version]


def _as_declared(definition: Definition, given: Sequence[GivenAttribute]) -> list[GivenAttribute]:
    """C++ reads an attribute by its position and as its declared kind, so a slip in a builder would go unseen."""
    names = [entry.name for entry in definition.attributes]
    if missing := [entry.name for entry in definition.attributes[len(given) :] if entry.default is None]:
        raise InvalidInput(f"{definition.type} needs its attribute `{missing[0]}`; add, in order: {', '.join(names)}")
    result = list(given)
    for index, (entry, (name, _, value)) in enumerate(zip(definition.attributes, given, strict=False)):
        if name != entry.name and name in names:
            raise InvalidInput(f"`{name}` is added in the place of `{entry.name}`; add, in order: {', '.join(names)}")
        result[index] = GivenAttribute(name, entry.kind, attributes.converted(name, entry.kind, value))
    return result


class CompiledOperator(Operator):
    def __init__(
        self,
        project: Project,
        library: host.HostLibrary,
        declared: Declared,
        defines: Sequence[str],
        includes: Sequence[Path],
    ) -> None:
        if declared.is_for_other_chips:
            socs = [arch.usual_soc for arch in ARCHS.values() if declared.configs.keys() & arch.compute_units]
            remedy = f"choose a chip such as {socs[0]}" if socs else f"kernels run for {project.arch.compute_units[0]}"
            raise Unsupported(f"{declared.type} is only for {', '.join(declared.configs)}; {remedy}")
        self._arch = project.arch
        self.definition, self.declared = declared.definition(), declared
        self._functions = host.HostFunctions(library, declared)
        self._capacity = declared.calls.get("Tiling", [0, 0])[1] or CAPACITY
        self._launches_when_empty = bool(declared.calls.get("LaunchWhenEmpty", [0])[0])
        # A generated aclnn function keeps an absent input's index, and the launcher of op_api code closes the gap.
        self._keeps_absent = not project.launches_itself(declared.type)
        self._variants = Variants(project, library, declared, defines, includes)

    def tiling_function(self, context: TilingContext) -> None:
        context.attributes = _as_declared(self.definition, context.attributes)
        self._functions.tile(context)

    def _infer_types(self, context: TilingContext) -> Sequence[str] | None:
        return self._functions.infer_types(context)

    def _infer_shapes(self, context: TilingContext) -> Sequence[Sequence[int]] | None:
        return self._functions.infer_shapes(context)

    def _build(self, call: Call | None, tiling: Tiling | None) -> None:
        if call and tiling:
            variants = [(call.column, tiling.key)]
        else:
            first, *others = self._variants.keys(self.definition)
            columns = range(len((*self.definition.inputs, *self.definition.outputs)[0].dtypes))
            variants = [*((column, first) for column in columns), *((0, key) for key in others)]
        for column, key in variants:
            self._variant(column, key)

    def _kernel(self, call: Call, tiling: Tiling) -> KernelEntry:
        return self._variant(call.column, tiling.key)

    def _variant(self, column: int, key: int) -> KernelEntry:
        if (arch := arch_of(server.platform())) is not self._arch:
            raise InvalidInput(
                f"{self.definition.type} was loaded for {self._arch.name}, and this chip is {arch.name}; "
                "load it inside ascsim.simulate for the chip that it is to run on"
            )
        try:
            module = self._variants.get(self.definition, column, key)
        except InvalidInput as error:
            # A search of shapes must not take this for the operator's refusal of one.
            start = "" if "does not build" in str(error) else "the kernel does not build: "
            raise InvalidInput(f"{start}{error}") from None
        kernel = KernelEntry.find(module, entries.NAME)
        names = [entry.name for entry in (*self.definition.inputs, *self.definition.outputs)]
        names += ["the shapes"] * any(entry.is_shape_computed for entry in self.definition.outputs)
        if kernel.count != len(names) + 2:
            raise InvalidInput(
                f"the kernel of {self.definition.type} has {kernel.count} parameters, "
                f"and must have {len(names) + 2}: {', '.join(names)}, workspace, tiling"
            )
        return kernel

    def _starter(
        self, call: Call, tiling: Tiling, kernel: KernelEntry, memory: Memory, stream: int = 0
    ) -> Callable[[], object]:
        words = []
        parameters = (*self.definition.inputs, *self.definition.outputs)
        for parameter, slots in zip(parameters, call.inputs + call.outputs, strict=True):
            if parameter.kind == "dynamic":
                words.append(memory.upload(_tensor_list(slots, memory.tensors), 0))
            else:
                words.append(memory.tensors[slots[0]] if slots else 0)
        # The vendor's generated entry hands the kernel its own share of the workspace.
        words += [memory.shapes] * bool(memory.shapes) + [memory.workspace + SYSTEM_WORKSPACE]
        # A kernel can also find its arguments in GM, with the tiling data behind them.
        size = 8 * (len(words) + 1)
        words.append(size + memory.upload(bytes(size) + tiling.data, _TILING_SLACK))
        kernel_calls.write(words[-1] - size, np.array(words, np.uint64).tobytes())
        return functools.partial(
            kernel.launch,
            [word.to_bytes(8, "little") for word in words],
            blocks=tiling.block_dim,
            stream=stream,
            workspace=memory.workspace,
            schedule_mode=tiling.schedule_mode,
            parameter_base=words[-1] - size,
        )

    def _launch(self, call: Call, tiling: Tiling, arrays: dict[Slot, Array], blank: set[Slot]) -> None:
        kernel = self._kernel(call, tiling)
        computed = [slot for slot in call.output_slots if slot.parameter.is_shape_computed]
        names = {slot: slot.parameter.name for slot in arrays}
        for slots in call.inputs + call.outputs:
            names |= {slot: f"{slot.parameter.name}[{index}]" for index, slot in enumerate(slots) if slots[1:]}
        kinds = {slot: Scratch if slot in computed else Blank for slot in blank}
        host_arrays = Arrays(
            {names[slot]: _as_words(arrays[slot]).view(kinds.get(slot, np.ndarray)) for slot in arrays}
        )
        shapes = np.zeros((len(computed), SHAPE_WORDS), np.uint64)
        with visits.visit(host_arrays.regions) as visit:
            on_device = host_arrays.on_device(visit.addresses)
            tensors = {slot: int(on_device[name]) for slot, name in names.items()}
            size = sum(tiling.workspace_sizes)
            has_shapes = any(entry.is_shape_computed for entry in self.definition.outputs)
            shapes_at = visit.upload(shapes.tobytes()) if has_shapes else 0
            memory = Memory(tensors, visit.allocate(size) if size else 0, shapes_at, visit.upload)
            visit.run_compiled(self.definition.type, self._starter(call, tiling, kernel, memory))
            visit.download(shapes.ctypes.data, shapes_at, shapes.nbytes)
            for slot, words in zip(computed, shapes, strict=True):
                shape = computed_shape(slot, words)
                arrays[slot] = arrays[slot].reshape(-1)[: math.prod(shape)].reshape(shape)
                if slot in blank:
                    visit.download(arrays[slot].ctypes.data, tensors[slot], arrays[slot].nbytes)


def build_host(project: Project, defines: Sequence[str], includes: Sequence[Path]) -> host.HostLibrary:
    sources = [*project.host_sources, *project.borrowed_sources()]
    opbase = project.opbase(includes)

    def definitions(name: list[str]) -> tuple[list[Path], list[Path]]:
        own, foreign = project.host_definitions(name)
        return [*(opbase.defining(name) if opbase else ()), *own], foreign

    with building_for(project.arch):
        options = project.host_options(includes)
        try:
            library = linking.build(sources, defines, options, definitions)
        except InvalidInput as error:
            if not (stale := [path for path in project.unnamed_prototypes() if f"{path.name}:" in str(error)]):
                raise
            library = linking.build([path for path in sources if path not in stale], defines, options, definitions)
        return host.load(library)
