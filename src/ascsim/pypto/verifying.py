"""The vendor's checks of its own passes. As there, they do nothing unless `enable_pass_verify` is set."""

from contextvars import ContextVar
from typing import Any

from ascsim.errors import Unsupported
from ascsim.pypto import settings

_has_goldens = ContextVar("has_goldens", default=False)


def _refuse_if_enabled(name: str) -> None:
    if settings.getter("verify")().get("enable_pass_verify"):
        raise Unsupported(f"pypto.{name} is not simulated; leave enable_pass_verify off")


def pass_verify_print(*values: Any, cond: Any = 1) -> None:
    _refuse_if_enabled("pass_verify_print")


def pass_verify_save(tensor: Any, fname: str, cond: Any = 1, **scalars: Any) -> None:
    _refuse_if_enabled("pass_verify_save")


def set_verify_golden_data(in_out_tensors: Any = None, goldens: Any = None) -> None:
    _has_goldens.set(bool(goldens))


def use_goldens() -> None:
    """They serve the next kernel."""
    if _has_goldens.get():
        _has_goldens.set(False)
        _refuse_if_enabled("set_verify_golden_data")
