"""The two directions of a launch: how Python starts a compiled kernel, and what that kernel then asks of the device."""

import ctypes
from collections.abc import Sequence
from typing import Self

from ascsim.bridge.structs import shared
from ascsim.cxx.symbols import entry_symbol


@shared(
    """const char* name; int64_t type, declared, auto_sync, schedule_mode; void* workspace;
    const char* pointer_names; const void* pointers;
    const void* twin_begin; const void* twin_end; const char* twin_key;
    int64_t blocks; void* stream; void* closure; size_t closure_size; Action run, destroy; int64_t arch""",
    Action=ctypes.c_uint64,
)
class KernelCall(ctypes.Structure):
    """A launch as the kernel's host stub describes it. `closure` holds the arguments and belongs to the runtime.

    The rewrite gives the members up to `twin_end`. A twin is set when cube cores need their own build of the kernel.
    `pointers` has a Pointer for each of `pointer_names`, which are parted by spaces.
    """


@shared("uint64_t address; int64_t kind, bits")
class Pointer(ctypes.Structure):
    """See kernel.h."""

    @property
    def type_name(self) -> str:
        return {"f": "float", "b": "bfloat", "i": "int", "u": "uint"}.get(chr(self.kind), "") + str(self.bits)


@shared(
    """int64_t blocks = 0; void* stream = nullptr; bool is_set = false; void* workspace = nullptr;
    int64_t type = -1, schedule_mode = 0; uint64_t parameter_base = 0"""
)
class Configuration(ctypes.Structure):
    """What `<<<>>>` says, and what only the host's other launches do.

    `workspace` is the system's, which an operator's kernel is not passed. `type` is for a kernel that states none.
    `parameter_base` is where an operator's kernel finds its arguments in GM.
    """


@shared("int64_t is_pointer, size, dtype; Convert convert", Convert=ctypes.c_uint64)
class KernelParameter(ctypes.Structure):
    """`dtype` is the type of the number that it is or points at, or -1."""


@shared(
    "Launch start; const KernelParameter* table; size_t count, workspace_from_end",
    Launch=ctypes.CFUNCTYPE(None, ctypes.c_void_p, ctypes.c_void_p),
)
class KernelEntry(ctypes.Structure):
    """See entry.h."""

    @classmethod
    def find(cls, module: ctypes.CDLL, name: str) -> Self:
        """Raises ValueError if the module has none under this name."""
        return cls.in_dll(module, entry_symbol(name))

    def parameters(self) -> Sequence[KernelParameter]:
        return list((KernelParameter * self.count).from_address(self.table))

    def launch(self, arguments: int | Sequence[bytes], **configuration: int) -> None:
        """`arguments` are the bytes of each, or the address of a table of pointers to them."""
        table = arguments if isinstance(arguments, int) else (ctypes.c_char_p * len(arguments))(*arguments)
        self.start(ctypes.byref(Configuration(type=-1, **configuration)), table)
