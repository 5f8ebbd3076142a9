"""The NZ format. Such a tensor keeps its shape, and its storage holds strips of columns, in whole tiles."""

import enum
import math
from typing import Any

import torch

from ascsim.errors import Unsupported

_ROWS = 16  # of a tile


class Format(enum.IntEnum):
    UNDEFINED = -1
    NCHW = 0
    NHWC = 1
    ND = 2
    NC1HWC0 = 3
    FRACTAL_Z = 4
    FRACTAL_NZ = 29
    NCDHW = 30


def get_npu_format(tensor: Any) -> Format:
    return Format(torch.ops.npu.get_npu_format(tensor))


def _stored_shape(shape: list[int], itemsize: int) -> list[int]:
    *batch, rows, columns = [*shape, 1, 1][: max(len(shape), 2)]
    strip = 32 // min(itemsize, 2)
    return [*batch, -(-columns // strip), -(-rows // _ROWS), _ROWS, strip]


def _rows_of(tensor: Any) -> tuple[Any, int, int]:
    """Its storage by matrix, row, strip and byte; and how many of the rows, and of a row's bytes, are no padding."""
    *shape, itemsize = torch.ops.npu._base_of(tensor)
    *batch, strips, tiles, _, strip = _stored_shape(shape, itemsize)
    stored = torch.ops.npu._stored_bytes(tensor).view(math.prod(batch), strips, tiles * _ROWS, strip * itemsize)
    rows, columns = [*shape, 1, 1][len(batch) :][:2]
    return stored.transpose(1, 2), rows, columns * itemsize


def _as(like: Any, storage: Any) -> Any:
    return like.new_empty(0).set_(storage, like.storage_offset(), like.shape, like.stride())


def plain(tensor: Any) -> Any:
    """The tensor itself or, for one in the NZ format, the same view of a row-major copy of its storage."""
    if torch.ops.npu.get_npu_format(tensor) != Format.FRACTAL_NZ:
        return tensor
    stored, rows, width = _rows_of(tensor)
    whole = stored.clone(memory_format=torch.contiguous_format).flatten(2)
    return _as(tensor, whole[:, :rows, :width].contiguous().untyped_storage())


def write_back(tensor: Any, copy: Any) -> None:
    """`copy` is what `plain` gave."""
    if copy is not tensor:
        stored, rows, width = _rows_of(tensor)
        given = torch.ops.npu._stored_bytes(copy)[: len(stored) * rows * width].view(len(stored), rows, width)
        padded = given.new_zeros(stored.shape)
        padded.flatten(2)[:, :rows, :width] = given
        stored.copy_(padded)


def npu_format_cast(tensor: Any, acl_format: Any, customize_dtype: Any = None) -> Any:
    wanted = get_npu_format(acl_format) if isinstance(acl_format, torch.Tensor) else acl_format
    if wanted not in (Format.NCHW, Format.ND, Format.NCDHW, Format.FRACTAL_NZ) or customize_dtype is not None:
        raise Unsupported(f"npu_format_cast to the format {wanted}, or with customize_dtype, is not simulated yet")
    if get_npu_format(tensor) == wanted:
        return tensor
    dense = tensor.detach().clone(memory_format=torch.contiguous_format)
    if wanted != Format.FRACTAL_NZ:
        torch.ops.npu._set_format(dense, int(wanted), dense.shape)
        return dense
    stored = _stored_shape(list(tensor.shape), tensor.itemsize)
    result = _as(dense, dense.new_empty(stored).untyped_storage())
    torch.ops.npu._set_format(result, int(wanted), stored)
    write_back(result, dense)
    return result


def npu_format_cast_(tensor: Any, acl_format: Any) -> Any:
    tensor.data = npu_format_cast(tensor, acl_format)
    return tensor
