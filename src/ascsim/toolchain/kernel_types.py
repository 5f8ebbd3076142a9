"""The type of a kernel that states none, from the names of ours that it reaches."""

import functools
from collections import defaultdict
from collections.abc import Sequence, Set

from ascsim.isa.arch import Arch
from ascsim.isa.model import Call
from ascsim.isa.raw import raw_functions

_MULTIPLYING = {"Mmad", "MmadWithSparse", "mad", "mad_s4", "mad_sp"}
_EITHER_KIND = {"DataCopy", "CrossCoreSetFlag", "NotifyEvent", "ffts_cross_core_sync"}


@functools.cache
def _telltales(arch: Arch) -> tuple[set[str], set[str]]:
    """The names that only cube code uses, and those that only vector code does."""
    pipes: dict[str, set[str]] = defaultdict(set)
    for function in (*arch.functions, *raw_functions(arch)):
        pipes[function.name] |= {str(step.instruction.pipe) for step in function.steps if isinstance(step, Call)}
        # A copy's pipe depends on its ends.
        spaces = {argument.type.partition(" ")[0] for argument in function.arguments}
        pipes[function.name] |= {pipe for space, pipe in (("__ubuf__", "V"), ("__cbuf__", "MTE1")) if space in spaces}
    vector = {name for name, used in pipes.items() if "V" in used} | {
        "DataCopyPad",
        "UB",
        "LCM",
        *arch.memories[1].positions,
    }
    cube = {name for name, used in pipes.items() if used & {"M", "FIX", "MTE1"} and "V" not in used}
    cube |= {"MatmulProxy<true>", "MatmulRegistration<true>", "MatmulRegistration<false>"}  # true is cube-only
    vector |= {"MatmulRegistration<false>"}
    # DataCopy has a form that runs on FIX, and serves both kinds of core.
    return cube - {"DataCopy"} | {"A1", "B1", "A2", "B2", "CO1", "L1"}, vector


def deduce(arch: Arch, builds: Sequence[Set[str]]) -> str:
    """`builds` has what the vector's build reaches, and then the cube's if there is one."""
    cube, vector = (any(names & reached for reached in builds) for names in _telltales(arch))
    # A vector build that leaves the products to the cube may do nothing but copy, and say that it has.
    if builds[1:] and _MULTIPLYING & builds[1] and not _MULTIPLYING & builds[0]:
        vector |= bool(_EITHER_KIND & builds[0])
    return "MIX_AIC_1_2" if cube and vector else "AIC_ONLY" if cube else "AIV_ONLY"
