"""`pypto.operation`, from which some programs import."""

from collections.abc import Callable
from typing import Any

from ascsim.pypto.views import assemble, clone, reshape, unsqueeze, view

__all__ = ["assemble", "clone", "op_wrapper", "reshape", "unsqueeze", "view"]


def op_wrapper(function: Callable[..., Any]) -> Callable[..., Any]:
    """The vendor's unwraps tensors for its C++ side. Ours need no unwrapping."""
    return function
