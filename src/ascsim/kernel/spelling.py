"""Where pyasc's signatures depart from the C++ ones in the table. Everything not listed here is derived."""

from typing import Any

# pyasc's keyword -> the table's names that it may stand for.
KEYWORDS = {
    keyword: tuple(names.split())
    for keyword, names in {
        "arg0": "kind",
        "boundary": "boundary_value",
        "dst_block_stride": "dst_blk_stride",
        "dst_repeat_stride": "dst_rep_stride",
        "elem_count": "count",
        "elem_offset": "count",
        "gather_mask_mode": "mode",
        "index": "desc",
        "length": "len",
        "repeat": "repeat_time",
        "repeat_time": "repeat_times",
        "repeat_times": "repeat_time",
        "scalar": "scalar_value",
        "shape_info": "shape",
        "slice_list1": "dst_slice_info",
        "slice_list2": "src_slice_info",
        "sort_list": "src",
        "src0": "src",
        "src_base": "src_base_offset",
        "trans_mode": "hf32_trans_mode",
        "vdeq_info": "info",
    }.items()
}

# Defaults that C++ does not have, by function.
DEFAULTS: dict[str, dict[str, Any]] = {
    "set_flag": {"event_id": 0},
    "wait_flag": {"event_id": 0},
    "sort": {"is_full_sort": "false"},
}

# A record's constructor, where pyasc's has another order or other defaults. Fields that it leaves out follow.
CONSTRUCTORS = {
    "CopyRepeatParams": "dst_stride src_stride dst_repeat_size=0 src_repeat_size=0",
    "DataCopyPadExtParams": "dtype",
    "FixpipeParamsV220": "n_size m_size src_stride dst_stride quant_pre deq_scalar nd_num src_nd_stride dst_nd_stride "
    "relu_en",
    "GatherMaskParams": "src0_block_stride repeat_times=1 src0_repeat_stride=0 src1_repeat_stride=0",
    "LoadData2DParams": "start_index repeat_times=1",
    "LoadData2dTransposeParams": "start_index repeat_times=1",
    "LoadData3DParamsV2": "pad_list l1_h=1 l1_w=1 channel_size=1 k_extension=1 m_extension=1 k_start_pt m_start_pt "
    "stride_w stride_h filter_w filter_h dilation_filter_w dilation_filter_h en_transpose pad_value filter_size_w "
    "filter_size_h f_matrix_ctrl",
    "LoadDataRepeatParam": "repeat_time",
    "MrgSort4Info": "element_lengths if_exhausted_suspension valid_bit=15",
    "MrgSortSrcList": "dtype",
}
# pyasc's name for a field -> the table's.
FIELDS = {
    **{f"{name}_in": name for name in ("deq_value", "sid_store_mode", "is_relu", "pad_mode", "pad_value")},
    **{name: f"vdeq_{name}" for name in ("scale", "offset", "sign_mode")},
}
