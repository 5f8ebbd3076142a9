"""What many launches and many torch calls leave behind, and what a move to the device costs."""

import numpy as np
import psutil
import torch
from measuring import compare, seconds

from ascsim import asc, compat


@asc.jit
def copy(x, y):
    tile = asc.LocalTensorAuto(x.dtype, 64)
    asc.data_copy(tile, asc.GlobalTensor(x), 64)
    asc.data_copy(asc.GlobalTensor(y), tile, 64)


def resident() -> int:
    return psutil.Process().memory_info().rss


def growth(title: str, call, count: int) -> None:
    """The first tenth fills the caches."""
    for _ in range(count // 10):
        call()
    before = resident()
    for _ in range(count):
        call()
    print(f"{count:,} {title}: {(resident() - before) / count:.0f} bytes each", flush=True)


def main() -> None:
    x, y = np.ones(64, np.float32), np.zeros(64, np.float32)
    growth("launches from Python", lambda: copy[1](x, y), 20_000)
    assert y.all()

    compat.install()
    small = torch.ones(64, device="npu")

    def on_new_tensors() -> None:
        copy[1](small + 1, result := torch.empty_like(small))
        assert result[0].item() == 2

    growth("calls on new npu tensors", on_new_tensors, 10_000)

    large, before = torch.ones(64 << 20), resident()
    moved = large.npu()
    print(f".npu() of 256 MiB: {(resident() - before) / large.nbytes:.2f} times its size in memory")
    assert moved[-1].item() == 1
    compare("the same in time", lambda: seconds(large.npu), "clone()", lambda: seconds(large.clone))


if __name__ == "__main__":
    main()
