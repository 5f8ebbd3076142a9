"""`torch_npu.utils.cpp_extension`."""

from typing import Any

from torch.utils import cpp_extension

from ascsim.compat.torch_npu.backend import PACKAGE

PYTORCH_NPU_INSTALL_PATH = str(PACKAGE)


def NpuExtension(name: str, sources: list[str], *arguments: Any, **options: Any) -> Any:
    """A setuptools extension that finds torch_npu's and acl's headers, and links torch_npu."""
    additions = {
        "include_dirs": [str(PACKAGE / "include"), str(PACKAGE / "include/third_party/acl/inc")],
        "library_dirs": [str(PACKAGE / "lib")],
        "libraries": ["torch_npu"],
    }
    options |= {key: [*options.get(key, ()), *values] for key, values in additions.items()}
    return cpp_extension.CppExtension(name, sources, *arguments, **options)
