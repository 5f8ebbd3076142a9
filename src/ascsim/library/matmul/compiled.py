"""What the C++ proxies in include/ascsim/matmul*.h call."""

import ctypes
import dataclasses
import struct
from typing import Any

from ascsim.device import launch_scope
from ascsim.kernel.enums import TPosition
from ascsim.library.matmul import host, links, product
from ascsim.library.matmul.product import Product
from ascsim.library.matmul.rules import MatmulType, Types
from ascsim.library.matmul.vocabulary import CONFIG_FIELDS, Config, CubeFormat, LayoutMode, Policy

_CODES = {"bool": "?", "uint8_t": "B"}
_CONFIG = struct.Struct("".join(_CODES.get(option.type, "I") for option in CONFIG_FIELDS.values()))
_TYPE_WORDS = len(dataclasses.fields(MatmulType))


def _type(position: int, format: int, dtype: Any, is_trans: bool, layout: int, ib_share: bool) -> MatmulType:
    return MatmulType(TPosition(position), CubeFormat(format), dtype, is_trans, LayoutMode(layout), ib_share)


def create(key: int, config: int, constant: int, is_cube_only: bool, policy: int, *rest: Any) -> None:
    """`key` is the proxy's address. The rest are the three callbacks, and the fields of the four types."""
    callbacks, words = rest[:3], rest[3:]
    types = Types(*(_type(*words[start : start + _TYPE_WORDS]) for start in range(0, len(words), _TYPE_WORDS)))
    launch_scope.kept["matmul", key] = Product(
        types,
        Config(*_CONFIG.unpack(ctypes.string_at(config, _CONFIG.size))),
        is_cube_only=is_cube_only,
        constant=host.tiling_at(constant) if constant else None,
        policy=Policy(policy),
        callbacks=callbacks,
    )


def call(key: int, method: str, *arguments: Any) -> Any:
    return getattr(launch_scope.kept["matmul", key], method)(*arguments)


def init(key: int, tiling: int) -> None:
    call(key, "adopt", host.tiling_at(tiling) if tiling else None)


def register(words: list[int]) -> bool:
    """Each object's key, and the address of its tiling or 0."""
    objects, tilings = words[::2], words[1::2]
    pairs = zip(objects, tilings, strict=True)
    return product.register([(launch_scope.kept["matmul", key], at and host.tiling_at(at)) for key, at in pairs])


def leave() -> None:
    links.own_line().close()


def call_tiling(state: host.State, method: str, *arguments: Any) -> Any:
    return getattr(host.MultiCoreMatmulTiling(state=state), method)(*arguments)


def ask_tiling(state: host.State, method: str) -> tuple[int, ...]:
    """Three answers, and the status."""
    answers = call_tiling(state, method)
    return (*answers, host.OK) if answers else (0, 0, 0, host.FAILED)


def get_tiling(state: host.State, target: int) -> int:
    tiling = host.MultiCoreMatmulTiling(state=state).compute()
    if not tiling:
        return host.FAILED
    values = list(dataclasses.astuple(tiling))
    (ctypes.c_int32 * len(values)).from_address(target)[:] = values
    return host.OK
