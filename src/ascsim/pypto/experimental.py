"""`pypto.experimental`."""

import functools

from ascsim.asc import missing
from ascsim.errors import InvalidInput
from ascsim.graph.enums import DataType
from ascsim.pypto import indexing, products, rules, settings, shaping, views
from ascsim.pypto.handles import Tensor
from ascsim.pypto.primitives import require_tensor

set_operation_options, get_operation_options = settings.setter("operation"), settings.getter("operation")
online_softmax = functools.partial(rules.only_950, "online_softmax")
online_softmax_update = functools.partial(rules.only_950, "online_softmax_update")


def transposed_batchmatmul(tensor_a: Tensor, tensor_b: Tensor, out_dtype: DataType) -> Tensor:
    """[M, B, K] by [B, K, N] gives [M, B, N]."""
    if (require_tensor(tensor_a).dim, require_tensor(tensor_b).dim) != (3, 3):
        raise InvalidInput(f"transposed_batchmatmul takes tensors of 3 axes, not {tensor_a!r} and {tensor_b!r}")
    by_batch = Tensor.over(tensor_a.region.arranged((1, 0, 2)), [tensor_a.sizes[axis] for axis in (1, 0, 2)])
    return shaping.transpose(products.matmul(by_batch, tensor_b, out_dtype), 0, 1)


def gather_in_ub(param: Tensor, indices: Tensor, block_table: Tensor, block_size: int, axis: int) -> Tensor:
    if require_tensor(param).dim != 2 or axis not in (-2, 0):
        raise InvalidInput(f"gather_in_ub takes the rows of a matrix, not axis {axis} of {param!r}")
    return indexing.paged_rows(param, indices, block_table, block_size)


def gather_in_l1(
    src: Tensor, indices: Tensor, block_table: Tensor, block_size: int, size: int, is_b_matrix: bool, is_trans: bool
) -> Tensor:
    """The rows reach L1 through UB and GM here. The last two arguments say only how a matmul will take them."""
    columns = views.view(src, [require_tensor(src).sizes[0], size], [0, 0])
    return gather_in_ub(columns, indices, block_table, block_size, -2)


__getattr__ = missing.members_of("pypto.experimental")
