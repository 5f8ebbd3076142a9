"""pyasc's names that are not simulated yet. They can be imported, and stop the run when they are used."""

from collections.abc import Callable
from typing import Any, NoReturn

from ascsim.errors import Unsupported

NAMES = frozenset(
    """
    AippChannelPaddingParams AippColorSpaceConvParams AippDataTypeConvParams AippInputFormat AippPaddingParams
    AippParams AippSingleLineParams AippSwapParams AtomicDtype AtomicOp CheckLocalMemoryIAParam
    CodegenOptions CompileOptions LaunchOptions ListTensorDesc
    LoadData2DParamsV2 LoadData2dTransposeParamsV2 LoadData3DParamsV1 LoadImageToLocalParams
    TensorDesc check_local_memory_ia get_gather_mask_remain_count get_hccl_context
    get_icache_preload_status get_program_counter get_store_atomic_config inline load_image_to_local mrg_sort4
    print_time_stamp proposal_concat proposal_extract rp_sort16 scatter set_aipp_functions set_hccl_context
    set_store_atomic_config
    """.split()
)


class Missing:
    def __init__(self, name: str) -> None:
        self._name = name

    def __call__(self, *arguments: Any, **keywords: Any) -> NoReturn:
        raise Unsupported(f"{self._name} is not simulated yet")

    def __getattr__(self, name: str) -> "Missing":
        return members_of(self._name)(name)


def members_of(owner: str) -> Callable[[str], Missing]:
    """A `__getattr__` under which every public name is missing."""

    def member(name: str) -> Missing:
        if name.startswith(("_", "pytest")):
            raise AttributeError(name)
        return Missing(f"{owner}.{name}")

    return member
