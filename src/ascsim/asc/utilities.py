"""pyasc's small functions that are no instruction."""

import re
import sys
from collections.abc import Callable
from typing import Any

from ascsim import host
from ascsim.kernel import core, functions
from ascsim.kernel.scalars import Scalar, int1, int32
from ascsim.kernel.translation import Translator


def ascend_is_aic() -> Scalar:
    return int1(core.current().is_cube)


def ascend_is_aiv() -> Scalar:
    return int1(not core.current().is_cube)


def get_data_block_size_in_bytes() -> Scalar:
    return int32(constant("ONE_BLK_SIZE"))


def get_arch_version(core_version: object = None) -> Any:
    """pyasc has an argument here, which cannot carry the answer back."""
    return functions.PUBLIC["get_arch_version"]()


def constant(name: str) -> int:
    """One of the table's constants."""
    return int(eval(Translator({}).expression(name)))


def static_assert(test: object, message: str = "static assertion failed") -> None:
    if not test:
        raise AssertionError(message)


def printf(desc: str, *params: Any) -> None:
    """C's formats."""
    text = re.sub(r"%(%|([-+ #0-9.]*)(?:hh?|ll?|z)?(\w))", _python_format, desc)
    values = (param.value if isinstance(param, Scalar) else getattr(param, "address", param) for param in params)
    sys.stdout.write(text % tuple(values))


def _python_format(found: re.Match[str]) -> str:
    return "%%" if found[1] == "%" else f"%{found[2]}{found[3]}".replace("%p", "%#x")


def in_order_with_print(dump: Callable[..., None]) -> Callable[..., None]:
    """The engine prints through C's buffer, and Python has its own."""

    def flushing(*arguments: Any, **keywords: Any) -> None:
        sys.stdout.flush()
        dump(*arguments, **keywords)
        host.flush_c_output()

    return flushing
