"""The vendor's Python kernel language, pyasc. Under `ascsim run` and `pytest --ascsim`, this is `import asc`."""

from ascsim.asc import adv, language, lib, runtime
from ascsim.asc.decorator import ConstExpr, jit
from ascsim.asc.portability import PortabilityWarning

globals().update(language.NAMES)
__getattr__ = language.__getattr__

__all__ = ["ConstExpr", "PortabilityWarning", "adv", "jit", "language", "lib", "runtime"]
__all__ += language.NAMES
