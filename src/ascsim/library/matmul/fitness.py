"""Whether a Matmul's configuration suits its types and its tiling. The lowering copes without, but the chip's does not.

What the vendor's release build may get by with is a warning.
"""

from typing import Any

from ascsim.kernel import scalars
from ascsim.kernel.enums import Memory, memory_of
from ascsim.library import calls
from ascsim.library.matmul.rules import Types, misuse
from ascsim.library.matmul.vocabulary import ENUMS, CubeFormat, LayoutMode, Policy, ceil_div

BatchMode, IterateOrder = ENUMS["BatchMode"], ENUMS["IterateOrder"]
_PRELOADED = {1: ("A", "stepKa"), 2: ("B", "stepKb")}


def _warn(message: str, fix: str) -> None:
    calls.report("bad-parameter", message, fix, "warning")


def check_types(config: Any, types: Types, policy: Any) -> None:
    """The vendor's compiler refuses each of these."""
    a, b, c, _ = types
    is_float_nz = (memory_of(c.position), c.format, c.dtype) == (Memory.GM, CubeFormat.NZ, scalars.float32)
    if config.is_enable_channel_split and not is_float_nz:
        misuse("isEnableChannelSplit needs C to be float, NZ and in GM", "change C's MatmulType, or turn it off")
    is_large = config.batch_mode in (BatchMode.BATCH_LARGE_THAN_L1, BatchMode.SINGLE_LARGE_THAN_L1)
    if is_large and {a.layout, b.layout, c.layout} != {LayoutMode.NORMAL}:
        misuse("this batchMode needs LayoutMode::NORMAL for A, B and C", "change the layouts, or the batchMode")
    if policy == Policy.NBuffer33MatmulPolicy and not config.do_multi_data_load:
        misuse("NBuffer33MatmulPolicy works only with MDL", "use GetMDLConfig")
    if config.enable_mix_dual_master and not (a.ib_share and b.ib_share):
        misuse("enableMixDualMaster needs IBSHARE for both A and B", "set it in their MatmulTypes")


def _check_depths(tiling: Any) -> None:
    for name, depth, steps, chunk in (
        ("depthA1", tiling.depth_a1, "stepM * stepKa", tiling.step_m * tiling.step_k_a),
        ("depthB1", tiling.depth_b1, "stepN * stepKb", tiling.step_n * tiling.step_k_b),
    ):
        if chunk > 0 and depth not in (chunk, 2 * chunk):
            _warn(f"with MDL, {name} is {depth} where {steps} is {chunk}", f"make it {chunk} or {2 * chunk}")


def _check_steps(tiling: Any, steps: int) -> None:
    rounds = []
    for name, step, k_name, step_k in (
        ("stepM", tiling.step_m, "stepKa", tiling.step_k_a),
        ("stepN", tiling.step_n, "stepKb", tiling.step_k_b),
    ):
        rounds.append(ceil_div(steps, max(step_k, 1)))
        if min(step, step_k) <= 0 or (step > 1 and step_k < steps):
            message = f"MDL cannot work with {name} {step} and {k_name} {step_k}, where K has {steps} base blocks"
            _warn(message, f"make both positive, and {name} 1 unless K fits whole")
    if min(rounds) and max(rounds) % min(rounds):
        message = f"with MDL, A would be loaded in {rounds[0]} parts along K and B in {rounds[1]}"
        _warn(message, "choose stepKa and stepKb so that one count divides the other")


def _check_preloading(config: Any, tiling: Any, steps: int) -> None:
    if config.do_mte2_preload in _PRELOADED:
        matrix, name = _PRELOADED[config.do_mte2_preload]
        if (step_k := tiling.step_k_a if matrix == "A" else tiling.step_k_b) < steps:
            message = f"doMTE2Preload needs all of K of {matrix} in L1: {steps} base blocks, and {name} is {step_k}"
            calls.report("bad-parameter", message, f"make {name} {steps}, or turn preloading off")


def _check_outer_product(config: Any, tiling: Any, steps: int) -> None:
    if steps > 1:
        message = f"OUTER_PRODUCT needs K to be one base block, and it is {steps}"
        calls.report("bad-parameter", message, "give the schedule to SetMatmulConfigParams, or use INNER_PRODUCT")
    if config.do_multi_data_load and config.iterate_order == IterateOrder.UNDEF:
        calls.report("bad-parameter", "OUTER_PRODUCT with MDL has no iterateOrder", "set it in the MatmulConfig")


def check_tiling(config: Any, types: Types, policy: Any, tiling: Any, shape: list[int]) -> None:
    """`shape` is the core's."""
    rows, _, steps = map(ceil_div, shape, (tiling.base_m, tiling.base_n, tiling.base_k))
    if policy == Policy.NBuffer33MatmulPolicy:
        if max(rows, steps) > 3:
            message = f"NBuffer33MatmulPolicy holds 3 x 3 base blocks of A, and this core has {rows} x {steps}"
            calls.report("bad-parameter", message, "give ScheduleType::N_BUFFER_33 to SetMatmulConfigParams")
    elif config.do_multi_data_load:
        _check_steps(tiling, steps)
        _check_preloading(config, tiling, steps)
    if config.do_multi_data_load or config.do_special_mdl:
        _check_depths(tiling)
    if config.do_special_mdl and tiling.step_k_b < shape[2] // tiling.base_k and tiling.step_n > 2:
        _warn(f"SpecialMDL has stepN {tiling.step_n} while K does not fit in L1 whole", "make it at most 2")
    is_outer = config.schedule_type == ENUMS["ScheduleType"].OUTER_PRODUCT
    if is_outer and (config.do_multi_data_load or types.a.layout != LayoutMode.NONE):
        _check_outer_product(config, tiling, steps)
    if config.do_basic_block or config.do_special_basic_block:
        is_vector = types.a.format == CubeFormat.VECTOR
        if (shape[0] % max(config.basic_m, 1) and not is_vector) or shape[1] % max(config.basic_n, 1):
            message = f"BasicBlock has no tails, and C on this core is {shape[0]} x {shape[1]}"
            _warn(message, f"make it whole blocks of {config.basic_m} x {config.basic_n}, or use Norm")
