"""TCubeTiling as a Struct."""

from typing import Any

from ascsim.kernel import scalars
from ascsim.kernel.structs import Field, Struct
from ascsim.library.matmul.vocabulary import TILING_FIELDS


def tiling_struct(name: str, default: int) -> Any:
    fields = {python: Field(scalars.int32, default, cpp) for python, cpp in TILING_FIELDS.items()}
    return type(name, (Struct,), {"__module__": __name__, **fields})


TCubeTiling = tiling_struct("TCubeTiling", 0)
