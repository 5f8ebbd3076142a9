import ctypes
from pathlib import Path

import pytest

from ascsim.toolchain import compiler


@pytest.fixture(scope="session")
def library_path():
    built = compiler.compile_source(Path(__file__).with_name("library.asc"), compiler.Settings((), []))
    return compiler.link([built.object], is_executable=False)


@pytest.fixture(scope="session")
def call(library_path):
    """Calls a function of library.asc in this process."""
    library = ctypes.CDLL(str(library_path))

    def call(name, *arguments):
        function = getattr(library, name)
        function.restype = ctypes.c_void_p if name == "make" else ctypes.c_int
        return function(*map(ctypes.c_int64, arguments))

    return call
