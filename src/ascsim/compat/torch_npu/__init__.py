"""torch_npu. Importing it gives torch an `npu` device, whose storage is the simulated devices' memory."""

import torch

from ascsim.asc import missing
from ascsim.compat.torch_npu import backend, formats, npu, operators, registration
from ascsim.compat.torch_npu.formats import Format, get_npu_format

__all__ = ["Format", "get_npu_format", "npu"]

globals().update((name, value) for name, value in (vars(formats) | vars(operators)).items() if name.startswith("npu_"))
# Builds look for the headers and the library beside this file.
__file__ = str(backend.PACKAGE / "__init__.py")
__version__ = torch.__version__.partition("+")[0]
registration.register()

# The vendor's other operators, such as torch_npu.npu_rms_norm.
__getattr__ = missing.members_of("torch_npu")
