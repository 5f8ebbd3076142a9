"""Intrinsics of dav-2201 that are not simulated. Libraries name them in functions that most programs never call."""

from collections.abc import Iterator

from ascsim.isa.model import Argument, Function

_NAMES = (
    "copy_gm_to_ubuf_align_v2 copy_ubuf_to_gm_align_v2 copy_matrix_cbuf_to_cc copy_matrix_cc_to_cbuf_b4 "
    "img2colv2_cbuf_to_ub load_image_to_cbuf load_gm_to_cbuf_unzip vaddreluconv_vdeqs162b8 vreduce vld_va_reg "
    "hset_flag hwait_flag st_atomic set_st_atomic_cfg get_st_atomic_cfg set_lrelu_alpha set_lpcnt get_lpcnt get_fpc "
    "set_condition_flag get_condition_flag set_pcie_rd_ctrl get_arch_ver get_coreid get_ffts_base_addr get_pc "
    "get_l2_in_main get_l2_vaddr_base get_overflow_status get_smmu_tag_ver get_stack_phy_base get_status "
    "get_sys_va_base get_thread_dim get_thread_id"
)
NAMES = (*_NAMES.split(), *(f"set_aipp_spr_{i}" for i in range(25)), *(f"set_data_exp_{i}" for i in range(4)))


def functions() -> Iterator[Function]:
    for name in NAMES:
        given = (Argument("const Given&...", "given", ""),)
        steps = (f'unsupported("{name}"); return 0;',)
        yield Function(name, "class... Types, class... Given", given, steps, "int64_t", is_global=True)
