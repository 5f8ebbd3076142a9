"""The `torch_npu` package as builds look for it: a folder with headers, a library and a distribution's metadata."""

import importlib.metadata
import importlib.util
import sys
from pathlib import Path

from ascsim.errors import InvalidInput
from ascsim.toolchain import cache, processes
from ascsim.toolchain.home import home

_SOURCES = Path(__file__).parents[1] / "sdk/torch_npu"
_HEADERS = """
aten/NPUNativeFunctions aten/CustomFunctions aten/common/from_blob core/NPUBridge core/NPUStorageImpl
core/npu/DeviceUtils core/npu/NPUCachingAllocator core/npu/NPUException core/npu/NPUFormat core/npu/NPUFunctions
core/npu/NPUGuard core/npu/NPUMacros core/npu/NPUStream framework/OpCommand framework/interface/EnvVariables
framework/utils/CalcuOpUtil framework/utils/OpAdapter framework/utils/OpPreparation npu/Module
"""
_PACKAGE = """# ascsim's torch_npu takes this module's place.
import sys

from ascsim import compat

del sys.modules[__name__]
compat.install()
import torch_npu
"""
_AUTOLOAD = """# torch calls this as it is imported. Another Python under `ascsim env` may have no ascsim.
import importlib.util


def load():
    if importlib.util.find_spec("ascsim"):
        from ascsim import compat

        compat.install()
"""


def _torch_folder() -> Path | None:
    found = importlib.util.find_spec("torch")
    return Path(found.origin).parent if found and found.origin else None


def _library_key(torch: Path) -> list[cache.Part]:
    """Of our headers, only those that reach the engine matter. The compiler must not, since CMake changes CXX."""
    stamp = (torch / "lib/libtorch_cpu.so").stat()
    used = [home().include / name for name in ("ascsim/abi.h", "ascsim/shared_tables.h", "ascsim/opapi.cpp")]
    sources = (path.read_bytes() for path in (*sorted(_SOURCES.iterdir()), *used))
    return [torch, f"{stamp.st_size} {stamp.st_mtime_ns}", *sources]


def site_folder() -> Path | None:
    """For PYTHONPATH, if torch is installed. The library is built only when torch is first imported."""
    if not (torch := _torch_folder()):
        return None
    version, key = importlib.metadata.version("torch").partition("+")[0], _library_key(torch)

    def write(top: Path) -> None:
        site = top / "python"
        files = {f"torch_npu/include/torch_npu/csrc/{name}.h": '#include "ascsim/npu.h"\n' for name in _HEADERS.split()}
        files |= {"torch_npu/__init__.py": _PACKAGE, "_ascsim_autoload.py": _AUTOLOAD}
        files["torch_npu/include/ascsim/npu.h"] = (_SOURCES / "npu.h").read_text()
        metadata = f"torch_npu-{version}.dist-info"
        files[f"{metadata}/METADATA"] = f"Metadata-Version: 2.1\nName: torch-npu\nVersion: {version}\n"
        files[f"{metadata}/entry_points.txt"] = "[torch.backends]\ntorch_npu = _ascsim_autoload:load\n"
        for name, text in files.items():
            (site / name).parent.mkdir(parents=True, exist_ok=True)
            (site / name).write_text(text)
        # The vendor's package carries its own copy of acl's headers.
        include = site / "torch_npu/include"
        (include / "third_party/acl").mkdir(parents=True)
        (include / "third_party/acl/inc").symlink_to(home().include)
        for path in (home().include / "acl", *(home().include / "ascsim").iterdir()):
            (include / path.relative_to(home().include)).symlink_to(path)
        (site / "torch_npu/lib").symlink_to(cache.place_of(cache.OWN, key))

    return cache.entry(cache.OWN, [*key, home().path, _HEADERS, _PACKAGE, _AUTOLOAD], write, is_lasting=True) / "python"


def library(uses_new_abi: bool) -> Path:
    torch, site = _torch_folder(), site_folder()
    assert torch and site

    def build(folder: Path) -> None:
        print("ascsim: building the npu device for this torch, once; it takes about half a minute", file=sys.stderr)
        source = folder / "backend.cpp"
        source.write_bytes((_SOURCES / source.name).read_bytes())
        flags = ["-std=c++20", "-w", "-fPIC", "-shared", f"-D_GLIBCXX_USE_CXX11_ABI={uses_new_abi:d}"]
        flags += ["-fvisibility-inlines-hidden", f"-I{torch / 'include'}", f"-I{site / 'torch_npu/include'}"]
        flags += ["-Wl,-soname,libtorch_npu.so", f"-L{torch / 'lib'}", "-lc10", "-ltorch_cpu", "-ldl"]
        with cache.scratch_folder() as scratch:
            command: processes.Command = [*home().compiler, source, *flags, "-o", folder / "libtorch_npu.so"]
            succeeded, output = processes.capture(command, {"TMPDIR": str(scratch)})
        if not succeeded:
            cause = next((line for line in output.splitlines() if "error" in line), output)
            raise InvalidInput(f"the npu device does not build against the torch in {torch}\n{cause}")

    return cache.entry(cache.OWN, _library_key(torch), build, is_lasting=True) / "libtorch_npu.so"
