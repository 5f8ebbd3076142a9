"""The vendor's opbase, whose templates many operators for the Ascend 950 are written on. The user supplies it."""

from collections.abc import Sequence
from pathlib import Path

from ascsim.operators.projects.repository import Repository
from ascsim.toolchain import cache

# What is taken from it, by the name under which it is included. Its other headers have counterparts in sdk/.
_FOLDERS = {"atvoss": "pkg_inc/op_common/atvoss", "op_kernel": "include/op_common/op_kernel"}
# The first two are where the repositories' own builds look, from their roots.
_PLACES = ("../../ops-base", "third_party/opbase", "../opbase")
HINT = "it is a header of cann/opbase: put a checkout of that beside the repository, as opbase, or give it with -I"


class Opbase:
    def __init__(self, root: Path) -> None:
        self.root = root.resolve()
        self.sources = Repository(self.root / "src/op_common")

    @property
    def includes(self) -> Path:
        def link(tree: Path) -> None:
            (tree / "op_common").mkdir()
            for top in (tree, tree / "op_common"):
                for name, folder in _FOLDERS.items():
                    (top / name).symlink_to(self.root / folder)

        return cache.entry("operators", ["opbase", self.root], link)

    @property
    def links(self) -> dict[str, Path]:
        """Each path through `includes`, with the folder that it leads to."""
        tops = (self.includes, self.includes / "op_common")
        return {f"{top}/{name}/": self.root / folder for top in tops for name, folder in _FOLDERS.items()}

    @property
    def host_options(self) -> list[str]:
        return [f"-I{self.includes}", *(f"-idirafter{self.root / top}" for top in ("include/op_common", "include"))]


def find(repository: Path, includes: Sequence[Path]) -> Opbase | None:
    places = (*includes, *(repository / place for place in _PLACES))
    return next((Opbase(place) for place in places if (place / _FOLDERS["atvoss"]).is_dir()), None)
