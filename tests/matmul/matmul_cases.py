"""Matrices in each stored form, and a way to run a plain Python function as a Matmul kernel."""

import ml_dtypes
import numpy as np

import ascsim
from ascsim import asc
from ascsim.asc.lib import host
from ascsim.asc.runtime.config import KernelType

GM, VECIN, VECOUT, TSCM = asc.TPosition.GM, asc.TPosition.VECIN, asc.TPosition.VECOUT, asc.TPosition.TSCM
ND, NZ, ND_ALIGN = asc.CubeFormat.ND, asc.CubeFormat.NZ, asc.CubeFormat.ND_ALIGN
NUMPY = {
    "float32": np.float32,
    "float16": np.float16,
    "bfloat16": ml_dtypes.bfloat16,
    "int8": np.int8,
    "int4": np.int8,
    "int32": np.int32,
}
HOST = {"float32": "FLOAT", "float16": "FLOAT16", "bfloat16": "BF16", "int8": "INT8", "int4": "INT4", "int32": "INT32"}


def round_up(value, unit):
    return -(-value // unit) * unit


def small(rng, *shape):
    """Whole numbers whose products and sums every type holds exactly."""
    return rng.integers(-3, 4, shape)


def to_nz(matrix, strip):
    rows, columns = matrix.shape
    padded = np.zeros((round_up(rows, 16), round_up(columns, strip)), matrix.dtype)
    padded[:rows, :columns] = matrix
    return padded.reshape(len(padded), -1, strip).transpose(1, 0, 2).copy()


def stored(matrix, dtype, is_nz=False):
    values = (to_nz(matrix, 256 // asc.DataType(dtype).bitwidth) if is_nz else matrix).astype(NUMPY[dtype]).ravel()
    return (values[::2] & 15 | values[1::2] << 4).view(np.uint8) if dtype == "int4" else values


def kind(dtype, position=GM, format=ND, *rest):
    return asc.adv.MatmulType(position, format, asc.DataType(dtype), *rest)


def host_tiling(m, n, k, a, b, c, bias=None, cores=1, **calls):
    """`calls` are further setters, each with its arguments."""
    search = host.MultiCoreMatmulTiling(host.get_ascendc_platform())
    for setter, given in (
        (search.set_a_type, a),
        (search.set_b_type, b),
        (search.set_c_type, c),
        (search.set_bias_type, bias),
    ):
        if given:
            facts = host.TPosition[given.position.name], given.format, host.DataType[f"DT_{HOST[given.dtype.name]}"]
            setter(*facts, *[given.is_trans] * (setter in (search.set_a_type, search.set_b_type)))
    search.set_dim(cores)
    search.set_shape(m, n, k)
    search.enable_bias(bool(bias))
    for name, arguments in calls.items():
        getattr(search, name)(*arguments)
    tiling = asc.adv.TCubeTiling()
    assert search.get_tiling(tiling) == 0
    return tiling


def tensor(address, dtype=None):
    return asc.GlobalTensor(address.cast(asc.DataType(dtype)) if dtype else address)


@asc.jit
def _kernel(body: asc.ConstExpr, a, b, c, bias, extra, workspace):
    body(a, b, c, bias, extra, workspace)


def launch(body, a, b, c, bias=None, extra=None, *, blocks=1, mixed=False, ratio=2, workspace=0):
    """Runs `body(a, b, c, bias, extra, workspace)` on every core, and returns the report."""
    nothing = np.zeros(1, np.uint8)
    space = np.zeros((workspace or 16 << 20) if mixed else 1, np.uint8)
    ascsim.workspace(space)
    arrays = (a, b, c, *(nothing.copy() if array is None else array for array in (bias, extra)), space)
    mix = KernelType.MIX_AIC_1_2 if ratio == 2 else KernelType.MIX_AIC_1_1
    with ascsim.simulate() as report:
        _kernel[blocks](body, *arrays, kernel_type=mix if mixed else KernelType.AIC_ONLY, matmul_cube_only=not mixed)
    return report


def registered(workspace, tiling, *types, **options):
    pipe, matmul = asc.TPipe(), asc.adv.Matmul(*types, **options)
    asc.adv.register_matmul(pipe, workspace, matmul, tiling)
    return pipe, matmul


def assert_clean(report):
    assert [finding.message for finding in report.findings] == []


def order(event):
    asc.set_flag(event, 0)
    asc.wait_flag(event, 0)


def plain(tiling, types, prepare=None, **options):
    """The body of a kernel that multiplies its arguments whole."""

    def body(a, b, c, bias, extra, workspace):
        _, matmul = registered(workspace, tiling, *types, **options)
        matmul.set_tensor_a(tensor(a), types[0].is_trans)
        matmul.set_tensor_b(tensor(b), types[1].is_trans)
        if not (prepare and prepare(matmul, tensor(c), tensor(bias), tensor(extra))):
            matmul.iterate_all(tensor(c))
        matmul.end()

    return body


def halves(*matrices):
    return [stored(matrix, "float16") for matrix in matrices]


def buffer(pipe, dtype, count):
    room = asc.TBuf()
    pipe.init_buffer(room, count * dtype.sizeof())
    return room.get(dtype)


def copy_out(target, source, count):
    asc.pipe_barrier(asc.PipeID.PIPE_ALL)
    asc.data_copy_pad(target, source, asc.DataCopyExtParams(1, count * source.dtype.sizeof(), 0, 0, 0))
    asc.pipe_barrier(asc.PipeID.PIPE_ALL)


HALF, FLOAT = kind("float16"), kind("float32")
