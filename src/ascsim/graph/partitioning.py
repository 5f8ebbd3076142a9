"""Groups tile operations into subgraphs, each all cube or all vector, within which results stay in UB.

Every group has a level, above those of all that it depends on. An operation joins the highest groups that it depends
on, if it takes whole tiles from them. They are on one level, so no path joins them and merging them makes no cycle.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass

from ascsim.graph.code import ceil_div
from ascsim.graph.tiling import TileOp

MAX_OPERATIONS = 512
# A group may work on this share of UB side by side. More would leave cores idle, and rarely fit.
_WIDTH_SHARE = 3


@dataclass(eq=False, slots=True)
class _Group:
    level: int
    width: int
    tiles: list[TileOp]


def _stays_in_ub(tile: TileOp, index: int, widest: int) -> bool:
    """A tile that many others broadcast would draw them all into one task. Along a short row, that is wanted."""
    operation, producer = tile.operation, tile.producers[index]
    follows, counts = operation.follows[index], list(map(ceil_div, operation.space, operation.tile))
    sharers = math.prod(count for axis, count in enumerate(counts) if axis not in follows)
    is_near = sharers == 1 or (
        sharers == counts[-1] and len(counts) - 1 not in follows and sharers * tile.size <= widest
    )
    return is_near and producer.operation.scope == operation.scope


def _sources(tile: TileOp, groups: set[int]) -> set[TileOp]:
    """What feeds it through UB. Their loads have ended before it can store, so it may overwrite what they read."""
    found = [producer for producer in tile.producers.values() if producer.group in groups]
    seen = set(found)
    for source in found:
        fresh = {other for other in source.producers.values() if other.group == source.group} - seen
        seen |= fresh
        found += fresh
    return seen


def partition(tiles: list[TileOp], ub_size: int) -> list[list[TileOp]]:
    groups: dict[int, _Group] = {}
    widest = ub_size // _WIDTH_SHARE
    for tile in tiles:
        near = {p.group for index, p in tile.producers.items() if _stays_in_ub(tile, index, widest)}
        far = {p.group for p in tile.producers.values()} - near | {other.group for other in tile.after}
        if tile.displaces:
            sources = _sources(tile, near)
            far.update(other.group for other in tile.displaces if other not in sources)
        far_level = max([groups[number].level for number in far], default=-1)
        level = max([groups[number].level for number in near], default=-1)
        top = sorted((n for n in near if groups[n].level == level), key=lambda n: (-len(groups[n].tiles), n))
        width = sum(groups[number].width for number in top)
        is_small = sum(len(groups[number].tiles) for number in top) < MAX_OPERATIONS and (
            len(top) == 1 or width <= widest
        )
        if level <= far_level or not is_small:
            tile.group, groups[tile.magic] = tile.magic, _Group(max(level, far_level) + 1, tile.size, [tile])
            continue
        kept = groups[top[0]]
        for joining in (*(other for number in top[1:] for other in groups.pop(number).tiles), tile):
            joining.group = top[0]
            kept.tiles.append(joining)
        kept.width = max(width, tile.size)
    return [sorted(group.tiles, key=lambda tile: tile.magic) for group in groups.values()]


def halves(tiles: list[TileOp]) -> Iterator[list[TileOp]]:
    """For a subgraph that does not fit: its earlier and its later half, each in its connected parts."""
    for half in (tiles[: len(tiles) // 2], tiles[len(tiles) // 2 :]):
        parts: dict[TileOp, list[TileOp]] = {}
        for tile in half:
            joined = {id(parts[p]): parts[p] for p in tile.producers.values() if p in parts}
            part = [*sorted((other for each in joined.values() for other in each), key=lambda t: t.magic), tile]
            parts |= dict.fromkeys(part, part)
        for part in {id(part): part for part in parts.values()}.values():
            for tile in part:
                tile.group = part[0].magic
            yield part
