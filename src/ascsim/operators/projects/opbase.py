"""The vendor's opbase, whose templates many operators for the Ascend 950 are written on. The user supplies it."""

from collections.abc import Sequence
from pathlib import Path

from ascsim.operators.projects.repository import Repository
from ascsim.toolchain import cache

# What is taken from it, by the name under which it is included. Its logging gives way to that of sdk/.
_FOLDERS = {"atvoss": "pkg_inc/op_common/atvoss", "util": "include/op_common/op_host/util"}
_FOLDERS |= {name: f"include/op_common/{name}" for name in ("op_kernel", "op_host")}
# The first two are where the repositories' own builds look, from their roots.
_PLACES = ("../../ops-base", "third_party/opbase", "../opbase")
MACROS = ["OPBASE_API="]  # its own log.h would define this


class Opbase:
    def __init__(self, root: Path) -> None:
        self.root = root.resolve()
        self._sources = Repository(self.root / "src/op_common")

    def defining(self, name: Sequence[str]) -> list[Path]:
        # The members of its half are defined under an alias of the class.
        return self._sources.defining(["fp16_t"] if "tagFp16" in name else name, self.root)

    @property
    def includes(self) -> Path:
        def link(tree: Path) -> None:
            (tree / "op_common").mkdir()
            for top in (tree, tree / "op_common"):
                for name, folder in _FOLDERS.items():
                    (top / name).symlink_to(self.root / folder)

        return cache.entry("operators", [self.root, *_FOLDERS], link)

    @property
    def links(self) -> dict[str, Path]:
        """Each path through `includes`, with the folder that it leads to."""
        tops = (self.includes, self.includes / "op_common")
        return {f"{top}/{name}/": self.root / folder for top in tops for name, folder in _FOLDERS.items()}

    @property
    def host_includes(self) -> list[Path]:
        return [self.includes, self.includes / "op_host"]

    @property
    def folders(self) -> list[Path]:
        """All that a build may read of it."""
        return [self._sources.root, *(self.root / folder for folder in _FOLDERS.values())]


def find(repository: Path, includes: Sequence[Path]) -> Opbase | None:
    places = (*includes, *(repository / place for place in _PLACES))
    return next((Opbase(place) for place in places if (place / _FOLDERS["atvoss"]).is_dir()), None)
