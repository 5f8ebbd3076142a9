"""Trap and DumpTensor."""

import math
from typing import Any

import numpy as np

from ascsim.engine.routines.step import ShapeInfo, Step, values_of
from ascsim.host import libc
from ascsim.isa import sync
from ascsim.isa.dav2201 import ARCH


def trap(step: Step) -> None:
    step.fail("trap")


def _nested(texts: Any) -> str:
    return "[" + (",".join(texts) if texts.ndim == 1 else ",\n".join(map(_nested, texts))) + "]"


def dump(step: Step) -> None:
    tensor, count = step.operand("tensor"), step["dumpSize"]
    element, memory = step.element("tensor"), ARCH.memory_names[tensor.memory]
    step.issue(sync.BARRIER, pipe=ARCH.pipe_all)
    dtype = element.name if element.bits >= 8 else "uint8"
    values = values_of(step.load("tensor", count * element.bits // 8)[0], dtype)
    texts = [f"{float(value):f}" if "f" in element.name else str(value) for value in values]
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
