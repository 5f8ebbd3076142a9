"""Which tile operation must wait for which: exact to the element, through any view or reshape."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ascsim.graph.enums import SIZES
from ascsim.graph.tensors import IN_GM, Buffer, Region
from ascsim.graph.tiling import TileOp

_NOBODY = -1
# Below this many cells, a Python set is quicker than NumPy.
_FEW = 256


def _distinct(cells: NDArray[Any]) -> list[int]:
    if cells.size <= _FEW:
        return sorted(set(cells.ravel().tolist()))
    flat = cells.ravel()
    return np.unique(flat[np.flatnonzero(flat[1:] != flat[:-1])].tolist() + flat[-1:].tolist()).tolist()  # type: ignore[no-any-return]


class _History:
    """A buffer in cells that no tile divides. Each has its last writer, and the chain of its readers since."""

    def __init__(self) -> None:
        self.grain = 0  # a cell's bytes
        self.last_write = self.last_use = 0
        self._cells: NDArray[np.int32] | None = None

    def note(self, region: Region) -> None:
        size = SIZES[region.dtype]
        self.grain = math.gcd(self.grain, region.raw[-1] * size, region.offset[-1] * size, region.extents[-1] * size)

    def cells(self, region: Region) -> NDArray[np.int32]:
        """The writers, and the readers."""
        if self._cells is None:
            self._cells = np.full((2, region.buffer.size // self.grain), _NOBODY, np.int32)
        size, grain = SIZES[region.dtype], self.grain
        box = [slice(start, start + extent) for start, extent in zip(region.offset, region.extents, strict=True)]
        box[-1] = slice(box[-1].start * size // grain, box[-1].stop * size // grain)
        return self._cells.reshape(2, *region.raw[:-1], -1)[:, *box]


def _histories(tiles: list[TileOp]) -> dict[Buffer, _History]:
    """Only for buffers that something writes."""
    histories: dict[Buffer, _History] = {}
    for tile in tiles:
        buffer = tile.operation.output.buffer
        (histories.get(buffer) or histories.setdefault(buffer, _History())).last_write = tile.magic
    for tile in tiles:
        for region in tile.operands:
            if isinstance(region, Region) and (history := histories.get(region.buffer)):
                history.note(region)
                history.last_use = tile.magic
    return histories


class _Linker:
    def __init__(self, tiles: list[TileOp]) -> None:
        self._tiles, self._histories = tiles, _histories(tiles)
        self._chains: list[tuple[int, int]] = []  # a reader, and the link before it
        self.read_unwritten: set[Buffer] = set()

    def link(self, tile: TileOp) -> None:
        output, in_gm = tile.operands[0], IN_GM.get(tile.operation.kind, ())
        assert isinstance(output, Region)
        after: set[int] = set()
        for index, region in enumerate(tile.operands):
            # An output that stays in GM on a vector core is changed only in part, which counts as a read.
            if not isinstance(region, Region) or (index == 0 and tile.operation.kind != "PutRows"):
                continue
            writers = self._read(tile, region)
            if len(writers) == 1 and index not in in_gm and self._is_result(region, self._tiles[writers[0]]):
                tile.producers[index] = self._tiles[writers[0]]
            else:
                after.update(writers)
        overwritten, displaced = self._write(tile, output)
        tile.after, tile.displaces = (
            tuple([self._tiles[magic] for magic in sorted(magics - {tile.magic, _NOBODY})])
            for magics in (after.union(overwritten), displaced)
        )
        for region in tile.operands:
            history = self._histories.get(region.buffer) if isinstance(region, Region) else None
            if history and history.last_use == tile.magic:
                del self._histories[region.buffer]  # type: ignore[union-attr]

    @staticmethod
    def _is_result(region: Region, writer: TileOp) -> bool:
        result = writer.operands[0]
        assert isinstance(result, Region)
        return 0 not in IN_GM.get(writer.operation.kind, ()) and (
            result == region or result.identity() == region.identity()
        )

    def _read(self, tile: TileOp, region: Region) -> list[int]:
        history = self._histories.get(region.buffer)
        cells = history.cells(region) if history else None
        writers = [_NOBODY] if cells is None else _distinct(cells[0])
        if writers[0] == _NOBODY:
            self.read_unwritten.add(region.buffer)
            del writers[0]
        for magic in writers:
            readers = self._tiles[magic].readers
            if not readers or readers[-1] is not tile:
                readers.append(tile)
        if history and cells is not None and history.last_write > tile.magic:
            links = _distinct(cells[1])
            cells[1] = len(self._chains) + (np.searchsorted(links, cells[1]) if len(links) > 1 else 0)
            self._chains += [(tile.magic, link) for link in links]
        return writers

    def _write(self, tile: TileOp, region: Region) -> tuple[list[int], set[int]]:
        """Returns the earlier writers, and the readers since."""
        cells = self._histories[region.buffer].cells(region)
        writers, readers = _distinct(cells[0]), set()
        if self._chains:
            seen = {_NOBODY}
            for link in _distinct(cells[1]):
                while link not in seen:
                    seen.add(link)
                    reader, link = self._chains[link]
                    readers.add(reader)
            cells[1] = _NOBODY
        cells[0] = tile.magic
        return writers, readers


def link(tiles: list[TileOp]) -> set[Buffer]:
    """Fills in each tile operation's neighbours. Returns the buffers that are read where nothing has written."""
    linker = _Linker(tiles)
    for tile in tiles:
        linker.link(tile)
    return linker.read_unwritten
