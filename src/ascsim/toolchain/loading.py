"""A kernel of a C++ source, loaded into this process and launched on arrays."""

import ctypes
import difflib
import functools
import os
import re
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from ascsim.bridge.entries import KernelEntry
from ascsim.device import session, visits
from ascsim.device.server import server
from ascsim.errors import InvalidInput, Unsupported
from ascsim.isa import arch_of
from ascsim.kernel import scalars
from ascsim.kernel.arguments import Arrays, is_array
from ascsim.kernel.launching import block_count
from ascsim.kernel.scalars import DataType
from ascsim.kernel.structs import Struct
from ascsim.toolchain import cache, compiler, rewrite
from ascsim.toolchain.home import building_for

_DTYPES = dict(enumerate(scalars.BY_CPP_NAME.values()))


class _Parameter(NamedTuple):
    name: str
    is_pointer: bool
    size: int
    dtype: DataType | None

    def by_value(self, value: Any) -> bytes:
        if self.dtype:
            return self._number(value, self.dtype)
        is_record = isinstance(value, bytes | bytearray | ctypes.Structure | np.void | np.ndarray)
        data = value.pack() if isinstance(value, Struct) else _bytes_of(value) if is_record else None
        if data is None or len(data) != self.size:
            given = type(value).__name__ if data is None else f"{len(data)} bytes"
            raise InvalidInput(
                f"`{self.name}` is a struct of {self.size} bytes, and is given {given}; "
                "pass an asc.Struct, a ctypes.Structure, a NumPy record or bytes"
            )
        return data

    def _number(self, value: Any, dtype: DataType) -> bytes:
        kinds = (int, float, np.generic) if dtype.is_float() else (int, np.integer, np.bool_)
        if not isinstance(value, kinds):
            raise InvalidInput(f"`{self.name}` takes a number of type {dtype}, not {type(value).__name__}")
        if not dtype.is_float() and dtype.narrow(value) != value:
            raise InvalidInput(f"`{self.name}` is {value}, which does not fit in {dtype}")
        return dtype(value).bits().to_bytes(self.size, "little")

    def check_elements(self, given: DataType) -> None:
        """A pointer to bytes, as GM_ADDR is, takes any array."""
        if self.dtype not in (None, scalars.uint8, given):
            raise InvalidInput(f"`{self.name}` points at {self.dtype}, and is given an array of {given}")


def _bytes_of(record: Any) -> bytes:
    return record.tobytes() if isinstance(record, np.void | np.ndarray) else bytes(record)


def _as_array(parameter: _Parameter, value: Any) -> Any:
    """Tiling data behind a pointer may come as a struct."""
    if isinstance(value, np.void) or (isinstance(value, np.ndarray) and value.dtype.names):
        value = value.tobytes()
    if isinstance(value, Struct | bytes | ctypes.Structure):
        return np.frombuffer(value.pack() if isinstance(value, Struct) else bytes(value), np.uint8)
    if not is_array(value):
        raise InvalidInput(
            f"`{parameter.name}` is a pointer, and takes an array, a tensor, a struct or None, "
            f"not {type(value).__name__}"
        )
    return value


class CompiledKernel:
    """Launch it as `kernel[cores](arguments)`."""

    def __init__(self, name: str, entry: KernelEntry, names: Sequence[str]) -> None:
        self.name, self._entry = name, entry
        names = names if len(names) == entry.count else [f"argument {index + 1}" for index in range(entry.count)]
        self._parameters = [
            _Parameter(name, bool(given.is_pointer), given.size, _DTYPES.get(given.dtype))
            for name, given in zip(names, entry.parameters(), strict=True)
        ]

    def __repr__(self) -> str:
        return f"<kernel {self.name}({', '.join(parameter.name for parameter in self._parameters)})>"

    def __call__(self, *arguments: Any, **keywords: Any) -> None:
        raise InvalidInput(f"{self.name} is called without a number of cores; launch it as kernel[cores](...)")

    def __getitem__(self, cores: Any) -> Callable[..., None]:
        return functools.partial(self._launch, block_count(cores[0] if isinstance(cores, tuple) and cores else cores))

    def _launch(self, cores: int, /, *arguments: Any, **keywords: Any) -> None:
        names = [parameter.name for parameter in self._parameters]
        if len(arguments) > len(names) or sorted(keywords) != sorted(names[len(arguments) :]):
            raise InvalidInput(f"{self.name} takes {len(names)} arguments: {', '.join(names)}")
        values = dict(zip(names, arguments, strict=False)) | keywords
        pointers = [p for p in self._parameters if p.is_pointer and values[p.name] is not None]
        arrays = Arrays({p.name: _as_array(p, values[p.name]) for p in pointers})
        for pointer in pointers:
            pointer.check_elements(arrays.dtype_of(pointer.name))
        data = {p.name: bytes(8) if p.is_pointer else p.by_value(values[p.name]) for p in self._parameters}

        def run() -> None:
            with visits.visit(arrays.regions) as visit:
                on_device = arrays.on_device(visit.addresses).items()
                words = data | {key: int(at).to_bytes(8, "little") for key, at in on_device}
                visit.run_compiled(self.name, lambda: self._entry.launch([*words.values()], blocks=cores))

        if not session.is_deferred(run):
            run()


def load(source: Path, name: str | None, defines: Sequence[str], includes: Sequence[Path]) -> CompiledKernel:
    """It is built for the chip that a launch would now have."""
    with building_for(arch_of(server.platform())):
        return _load(source, name, defines, includes)


def _load(source: Path, name: str | None, defines: Sequence[str], includes: Sequence[Path]) -> CompiledKernel:
    settings = compiler.Settings(defines, [f"-I{folder.absolute()}" for folder in includes])
    kernels = {kernel.name: kernel for kernel in compiler.kernels_in(source, settings)}
    if name is None and len(kernels) == 1:
        [name] = kernels
    bare_name = re.sub(r"<.*", "", str(name)).rpartition("::")[2].strip()
    if name is None or bare_name not in kernels:
        close = difflib.get_close_matches(bare_name, kernels, n=1)
        problem = f"has no kernel {name}" if name else "needs a kernel's name" if kernels else "has no kernel"
        raise InvalidInput(f"{source} {problem}" + (f"; it has {', '.join(close or kernels)}" if kernels else ""))
    if kernels[bare_name].has_threads:
        raise Unsupported(f"load_kernel of the pure SIMT kernel {name} is not simulated; launch it from C++")
    if re.search(r'["\n]', str(source.absolute())):
        raise InvalidInput(f"a kernel cannot be loaded from {source}, since its path has a quote or a line break")
    text = os.fsencode(f'#include "{source.absolute()}"{rewrite.entry(name)}')
    wrapper = cache.own_file("load.asc", text)
    module = compiler.link([compiler.compile_source(wrapper, settings).object], is_executable=False)
    try:
        return CompiledKernel(name, KernelEntry.find(ctypes.CDLL(str(module)), name), kernels[bare_name].parameters)
    except OSError as error:
        raise InvalidInput(f"cannot load {source}: {str(error).rpartition('.so: ')[2]}") from None
