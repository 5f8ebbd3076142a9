"""Trap, DumpTensor, and calls that only have a finding to make."""

import ctypes
import math
from typing import Any

import numpy as np

from ascsim.engine.routines.step import ShapeInfo, Step, cells_of, values_of
from ascsim.host import libc
from ascsim.isa import WIDEST_ARCH, sync
from ascsim.isa.dav2201 import ARCH


def trap(step: Step) -> None:
    step.fail("trap")


def miss_system_workspace(step: Step) -> None:
    step.report("parameter.no_system_workspace")


def _nested(texts: Any) -> str:
    return "[" + (",".join(texts) if texts.ndim == 1 else ",\n".join(map(_nested, texts))) + "]"


def _texts(values: Any, type_name: str) -> list[str]:
    return [f"{float(value):f}" if "f" in type_name else str(value) for value in values]


def dump_register(address: int, dtype: int, desc: int, count: int) -> None:
    element = list(WIDEST_ARCH.dtypes.values())[dtype]
    cells = cells_of(np.frombuffer(ctypes.string_at(address, count * max(element.bits // 8, 1)), np.uint8))
    texts = _texts(values_of(cells, element.name if element.bits >= 8 else "uint8"), element.name)
    head = f"DumpTensor: desc={desc}, data_type={element.name}, position=REG, dump_size={count}"
    libc.puts(f"{head}\n[{', '.join(texts)}]".encode())


def dump(step: Step) -> None:
    tensor, count = step.operand("tensor"), step["dumpSize"]
    element, memory = step.element("tensor"), ARCH.memory_names[tensor.memory]
    step.issue(sync.CLEAN, entire=1)
    step.issue(sync.BARRIER, pipe=ARCH.pipe_all)
    dtype = element.name if element.bits >= 8 else "uint8"
    values = values_of(step.load("tensor", count * element.bits // 8)[0], dtype)
    texts = _texts(values, element.name)
    lines = [
        f"DumpTensor: desc={step['desc']}, addr={tensor.address:#x}, "
        f"data_type={element.name}, position={memory}, dump_size={count}"
    ]
    if not step["shapeInfo"]:
        lines.append(f"[{', '.join(texts)}]")
    else:
        info = ShapeInfo.from_address(step["shapeInfo"])
        shape = info.shape[: info.dimensions] or [0]
        size = math.prod(shape)
        if size != count:
            lines.append(f"shape is {shape}, dumpSize is {count}, which is {'more' if count > size else 'less'}.")
        # A shape far beyond the data would only print dashes.
        lines.append(
            _nested(
                np.array((texts + ["-"] * (size - count))[:size], str).reshape(shape)
                if size <= 2 * count + 4096
                else np.array(texts, str)
            )
        )
    # Through C's buffer, so that it keeps its place among the program's own output.
    libc.puts("\n".join(lines).encode())
