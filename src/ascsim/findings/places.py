"""Sites for instructions that a graph issues long after the user's line has run."""

from ascsim.engine.native import engine
from ascsim.report import Location

_numbers: dict[tuple[Location, ...], int] = {}
_places: list[tuple[Location, ...]] = [()]

# Until 0 is entered, this thread's instructions come from the place with that number.
enter = engine.set_place


def number_of(lines: tuple[Location, ...]) -> int:
    if _numbers.setdefault(lines, len(_places)) == len(_places):
        _places.append(lines)
    return _numbers[lines]


def lines_at(site: int) -> list[Location]:
    return list(_places[engine.place_of(site)])
