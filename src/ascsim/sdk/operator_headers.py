"""The generated headers of operators' host code, and the many names that the vendor gives to the others."""

from ascsim.elements import TYPES
from ascsim.tiling.formats import FORMATS

# Each header on the right is another name for the one on the left.
_UTILITIES = "const_util math_util opbase_export platform_util shape_util fp16 bfloat16"
_HELPERS = "tiling_base_util tiling_base_class infershape_elewise_util infershape_broadcast_util infershape_reduce_util"
_RUNTIME = (
    "compute_node_info context_extend continuous_vector extended_kernel_context infer_datatype_context "
    "infer_shape_context infer_shape_range_context kernel_context kernel_run_context runtime_attrs shape storage_shape "
    "storage_format tensor tiling_context tiling_data tiling_parse_context"
)
_OPDEV = (
    "common_types data_type_utils fast_vector format_utils framework_op make_op_executor op_def op_dfx op_executor "
    "shape_utils tensor_view_utils op_arg_def aicpu/aicpu_task"
)
_L0_HEADERS = "cast contiguous reshape slice transdata transpose"
ALIASES = {
    "aclnn/acl_meta.h": ["aclnn/aclnn_base.h", "aclnn_util.h", "aclnnop/aclnn_util.h", "opdev/op_errno.h"],
    "ascsim/host/small_floats.h": [
        "opdev/fp16_t.h",
        "opdev/bfloat16.h",
        "aclnn/opdev/fp16_t.h",
        "aclnn/opdev/bfloat16.h",
    ],
    "ascsim/host/op_log.h": ["opdev/op_log.h", "aclnn/opdev/op_log.h"],
    "ascsim/host/opdev.h": [f"{top}opdev/{name}.h" for top in ("", "aclnn/") for name in _OPDEV.split()],
    # Tiling code includes these too, and keeps its own OP_LOGD.
    "ascsim/host/op_types.h": [
        f"{top}opdev/{name}.h" for top in ("", "aclnn/") for name in ("platform", "small_vector")
    ],
    "ascsim/host/op_checks.h": ["aclnn_kernels/common/op_error_check.h"],
    "ascsim/host/l0op.h": [f"aclnn_kernels/{name}.h" for name in _L0_HEADERS.split()],
    "ascsim/host/slog.h": [
        f"{top}{name}.h" for top in ("", "toolchain/", "base/") for name in ("slog", "alog_pub", "dlog_pub")
    ],
    "ascsim/host/log_base.h": [
        *("base/err_msg.h", "error_manager/error_manager.h", "graph/utils/type_utils.h"),
        *("register/op_impl_registry_base.h", "register/register_types.h"),
    ],
    "tiling/tiling_api.h": ["tiling/broadcast/broadcast_tiling.h"],
    "tikicpulib.h": ["stub_def.h", "kern_fwk.h", "cpu_debug_launch.h"],
    "graph/types.h": ["graph/c_types.h", "graph/ge_error_codes.h"],
    "ascsim/host/contexts.h": [
        *(f"{folder}runtime/{name}.h" for folder in ("", "exe_graph/") for name in _RUNTIME.split()),
    ],
    "ascsim/host/platform.h": [
        *(f"platform/{name}.h" for name in "platform_info platform_info_def platform_infos_def soc_spec".split()),
    ],
    "ascsim/host/registries.h": [f"register/{name}.h" for name in ("op_impl_registry", "device_op_impl_registry")],
    "ascsim/host/definition.h": [f"register/{name}.h" for name in ("op_def", "op_def_registry", "op_config_registry")],
    "ascsim/host/prototypes.h": ["graph/operator_reg.h"],
    "graph/tensor.h": ["graph/operator.h", "graph/ascend_string.h"],
    "ascsim/host/log.h": [
        *(f"{top}log/{name}.h" for top in ("", "op_common/") for name in ("log", "error_code")),
    ],
    "ascsim/host/helpers.h": [
        *(f"{top}util/{name}.h" for top in ("", "op_host/", "op_common/op_host/") for name in _UTILITIES.split()),
        *(f"{top}{name}.h" for top in ("", "op_host/", "op_common/op_host/") for name in _HELPERS.split()),
        "atvoss/elewise/elewise_tiling.h",
    ],
    "ascsim/host/context_builder.h": [f"{top}context/context_builder.h" for top in ("tiling/", "utils/")],
    "ascsim/host/tiling_builder.h": ["base/context_builder/op_tiling_context_builder.h"],
    "ascsim/template_keys.h": [
        f"{top}tiling/template_argument.h" for top in ("", "utils/", "ascendc/host_api/", "host_api/")
    ],
    "ascsim/operator_math.h": [
        f"{top}op_kernel/{name}_util.h" for top in ("", "op_common/") for name in ("math", "platform")
    ],
}
# Some operators' kernels include these, and can use nothing of them. There DT_FLOAT and its kin are macros.
_IDLE_IN_KERNELS = ("ascsim/host/platform.h", "ascsim/host/registries.h")
_COMPLAINTS = {"SHAPE": "shape", "SHAPEDIM": "rank", "SHAPESIZE": "size", "FORMAT": "format", "DTYPE": "type"}
_COMPLAINTS |= {"TENSORNUM": "tensor count", "VALUE": "value", "LISTSIZE": "length", "STRIDE": "stride"}


def _enumerators(prefix: str) -> tuple[str, str]:
    types = ", ".join(f"{prefix}DT_{entry.vendor_name} = {entry.code}" for entry in TYPES.values())
    formats = ", ".join(f"{prefix}FORMAT_{name} = {code}" for name, code in FORMATS.items())
    return f"{types}, {prefix}DT_MAX", f"{formats}, {prefix}FORMAT_END, {prefix}FORMAT_MAX = 0xFF"


def _table(entries: dict[int, object], missing: str) -> str:
    return ", ".join(str(entries.get(code, missing)) for code in range(max(entries) + 1))


def _log_forms() -> str:
    """The macros that say what is wrong with a parameter: they take the right value, or a reason."""
    lines = []
    for suffix, noun in _COMPLAINTS.items():
        head = f'(node, name, given, wanted) ASCSIM_COMPLAIN("the {noun} of ", name, " is ", given, '
        names = (f"FOR_INVALID_{suffix}", f"WITH_INVALID_INPUT_{suffix}")
        lines += [f'#define OP_LOGE_{name}{head}", and must be ", wanted)' for name in names]
        lines += [f'#define OP_LOGE_FOR_INVALID_{suffix}{s}_WITH_REASON{head}": ", wanted)' for s in ("", "S")]
    lines += ["#define OP_LOGE_WITH_INVALID_ATTR OP_LOGE_FOR_INVALID_VALUE"]
    return "\n".join([*lines, "#define OP_LOGE_WITH_INVALID_ATTR_SIZE OP_LOGE_FOR_INVALID_LISTSIZE\n"])


def generate() -> dict[str, str]:
    (types, formats), (c_types, c_formats) = _enumerators(""), _enumerators("C_")
    type_names = _table({entry.code: f'"DT_{entry.vendor_name}"' for entry in TYPES.values()}, '"UNDEFINED"')
    bits = _table({entry.code: entry.bits for entry in TYPES.values()}, "0")
    format_names = _table({code: f'"{name}"' for name, code in FORMATS.items()}, "")
    enums = (
        f"#pragma once\nenum C_DataType {{ {c_types} }};\nenum C_Format {{ {c_formats} }};\n"
        f"namespace ge {{\nenum DataType {{ {types} }};\nenum Format : int {{ {formats} }};\n}}\n"
        f"namespace ascsim {{\ninline constexpr const char* GE_TYPE_NAMES[] = {{{type_names}}};\n"
        f"inline constexpr const char* GE_FORMAT_NAMES[] = {{{format_names}}};\n"
        f"inline constexpr int GE_TYPE_BITS[] = {{{bits}}};\n}}\n"
    )
    # In an operator's kernel these are macros, so that they work in #if.
    macros = [f"#define DT_{entry.vendor_name} {entry.code}\n" for entry in TYPES.values()]
    macros += [f"#define FORMAT_{name} {code}\n" for name, code in FORMATS.items()]
    # A kernel has such a macro if its operator has an input called `end` or `max`.
    for name in ("FORMAT_END", "FORMAT_MAX"):
        enums = f'#pragma push_macro("{name}")\n#undef {name}\n{enums}#pragma pop_macro("{name}")\n'
    files = {"ascsim/graph_enums.h": enums, "ascsim/graph_macros.h": "".join(macros)}
    files["ascsim/host/log_forms.h"] = _log_forms()
    for name, aliases in ALIASES.items():
        text = f'#include "{name}"\n'
        files |= dict.fromkeys(
            aliases, f"#ifndef ASCENDC_TPL_KERNEL\n{text}#endif\n" if name in _IDLE_IN_KERNELS else text
        )
    return files
