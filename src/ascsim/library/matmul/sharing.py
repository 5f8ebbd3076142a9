"""IBShare: the chip keeps one matrix whole in L1 for both vector cores, and knows it by its address alone."""

import ctypes
import zlib

from ascsim.device import launch_scope
from ascsim.engine import kernel_calls
from ascsim.kernel.enums import Memory
from ascsim.library import calls
from ascsim.library.matmul.jobs import Job
from ascsim.library.matmul.rules import Types, misuse
from ascsim.library.matmul.vocabulary import ENUMS, ceil_div

IterateOrder = ENUMS["IterateOrder"]


def check(job: Job, types: Types) -> None:
    """For the IBShare configuration."""
    if bool(types.a.ib_share) == bool(types.b.ib_share):
        message = "the IBShare configuration is for IBSHARE on just one of A and B"
        return calls.report("bad-parameter", message, "set it in one MatmulType, or use Norm", "warning")
    index, tiling, fixed = int(bool(types.b.ib_share)), job.tiling, job.config.iterate_order
    name, side, matrix = "AB"[index], "MN"[index], (job.a, job.b)[index]
    if matrix.place.memory != Memory.GM or matrix.constant is not None:
        misuse(f"{name} has IBSHARE, and is no tensor in GM", "pass a GlobalTensor")
    depth, step = ((tiling.depth_a1, tiling.step_m), (tiling.depth_b1, tiling.step_n))[index]
    blocks, steps = job.counts[index], job.counts[2]
    if depth < blocks * steps or step < blocks:
        message = (
            f"IBShare keeps all {blocks} x {steps} base blocks of {name} in L1, "
            f"and the tiling has depth{name}1 {depth} and step{side} {step}"
        )
        calls.report("bad-parameter", message, f"give each core a part of {name} that fits whole, or use Norm")
    elif blocks > 1 and (tiling.iterate_order if fixed == IterateOrder.UNDEF else fixed) == index:
        message = f"with {side} first, IBShare keeps every base block of {name} along {side} in the same place"
        calls.report("bad-parameter", message, f"go along {'NM'[index]} first, with SetTraverse", "warning")
    return None


def check_unchanged(job: Job, types: Types, site: int) -> None:
    """On the cube core, before a product."""
    index, bits = int(bool(types.b.ib_share)), job.dtype.bitwidth
    matrix, extent = ((job.a, job.m), (job.b, job.n))[index]
    rows, columns = (extent, job.k) if matrix.k_is_inner else (job.k, extent)
    count, length, pitch = rows, columns * bits // 8, matrix.pitch * bits // 8
    if matrix.is_nz:
        count, length, pitch = ceil_div(columns * bits, 256), rows * 32, matrix.pitch * 32
    start, checksum = matrix.place.address, 0
    allocation = kernel_calls.find_allocation(start)
    if matrix.copy or not allocation or allocation[4] or start + (count - 1) * pitch + length > allocation[1]:
        return
    for row in range(count):
        checksum = zlib.crc32(ctypes.string_at(start + row * pitch, length), checksum)
    key, place = ("shared matrix", kernel_calls.core_info()[0]), (start, count, length)
    before, launch_scope.kept[key] = launch_scope.kept.get(key), (place, checksum)
    if before and before[0] == place and before[1] != checksum:
        message = f"{'AB'[index]} has changed since the last product, and IBShare goes on with its old copy in L1"
        calls.report("bad-parameter", message, "put the new values at another address, or use Norm", site=site)
