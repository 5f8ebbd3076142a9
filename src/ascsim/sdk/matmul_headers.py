"""The generated part of Matmul's C++: its enumerations and plain structs."""

from ascsim.bridge import cpp_types
from ascsim.library.matmul import host, vocabulary
from ascsim.library.matmul.cube import DataCopyOutParams
from ascsim.library.matmul.structs import TCubeTiling

# Each header on the right is another name for the one on the left.
_ALIASES = {
    "lib/matmul_intf.h": [
        f"{folder}/{name}.h"
        for folder, names in (
            ("lib/matmul", "matmul_intf matmul matmul_client"),
            ("adv_api", "matmul_intf"),
            ("adv_api/matmul", "matmul_intf matmul matmul_client"),
            ("lib/matrix/matmul", "matmul_intf matmul matmul_client"),
        )
        for name in names.split()
    ],
    "ascsim/matmul_config.h": [
        f"{folder}/{name}.h"
        for folder in ("lib/matmul", "adv_api/matmul", "lib/matrix/matmul")
        for name in ("tiling", "matmul_config", "constant_tiling")
    ],
    "tiling/tiling_api.h": [
        f"{folder}/{name}.h"
        for folder in ("tiling/matmul", "tiling/matrix", "lib/matmul", "adv_api/matmul")
        for name in ("matmul_tiling", "bmm_tiling", "matmul_tiling_base", "matmul_tilingdata")
    ],
}
_UNSCOPED = {"IterateMode": "uint8_t", "BatchOutMode": "int32_t"}


def _kernel_types() -> str:
    enums = (
        cpp_types.enumeration(vocabulary.ENUMS[name], _UNSCOPED.get(name, "int32_t"), is_scoped=name not in _UNSCOPED)
        for name in vocabulary.KERNEL_ENUMS
    )
    options = (f"{kind} {name} = {kind}({default});" for kind, name, default in vocabulary.CONFIG_FIELDS.values())
    constants = (f"int32_t {name} = -1;" for name in vocabulary.TILING_FIELDS.values())
    return "\n".join(
        [
            *enums,
            f"struct MatmulConfig {{ {' '.join(options)} }};",
            f"namespace ascsim {{ struct ConstantTiling {{ {' '.join(constants)} }}; }}",
            f"namespace AscendC {{ {cpp_types.record(DataCopyOutParams)} }}",
        ]
    )


def _host_types() -> str:
    enums = "\n".join(map(cpp_types.enumeration, host.ENUMS.values()))
    return f"namespace matmul_tiling {{\n{enums}\n}}"


def headers() -> dict[str, str]:
    texts = {
        "ascsim/cube_tiling.h": cpp_types.tiling(TCubeTiling),
        "ascsim/matmul_types.h": _kernel_types(),
        "ascsim/matmul_tiling_types.h": _host_types(),
    }
    files = {name: f'#pragma once\n#include "ascsim/bridge.h"\n{text}\n' for name, text in texts.items()}
    return files | {alias: f'#include "{name}"\n' for name, aliases in _ALIASES.items() for alias in aliases}
