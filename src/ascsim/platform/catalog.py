"""The chips that ship with ascsim, unpacked from socs.json."""

import functools
import json
from pathlib import Path
from typing import Any

Sections = dict[str, dict[str, str]]

INSTRUCTION_SECTIONS = {"ai_core": "AICoreintrinsicDtypeMap", "vector_core": "VectorCoreintrinsicDtypeMap"}


@functools.cache
def _catalog() -> Any:
    return json.loads(Path(__file__).with_name("socs.json").read_bytes())


def names() -> list[str]:
    return [name for family in _catalog()["families"].values() for name in family["socs"]]


def _location(figure: str) -> tuple[str, str]:
    if figure == "SoC_version":
        return "version", figure
    section = next(name for name, figures in _catalog()["sections"].items() if figure in figures.split())
    return section, figure.removeprefix("v.")


@functools.cache
def device_keys() -> dict[str, tuple[str, str]]:
    """The ini section and key behind each device query, in the order of the vendor's enum."""
    return {key: _location(figure) for key, figure in _catalog()["device_info"]}


def sections(name: str) -> Sections | None:
    """A chip's figures as its ini file would give them, or None for an unknown name."""
    catalog = _catalog()
    name = catalog["aliases"].get(name, name)
    for family_name, family in catalog["families"].items():
        if name not in family["socs"]:
            continue
        own = family["socs"][name]
        result: Sections = {"version": {"SoC_version": name, "Short_SoC_version": family_name}}
        for figure, value in (family["shared"] | own).items():
            if figure not in INSTRUCTION_SECTIONS and value is not None:
                section, key = _location(figure)
                result.setdefault(section, {})[key] = str(value)
        for core, section in INSTRUCTION_SECTIONS.items():
            table = catalog["tables"].get(family[core], {})
            answers = {short: types for types, shorts in table.items() for short in shorts.split()} | own.get(core, {})
            result[section] = {short: f"Intrinsic_{short}|{types}" for short, types in answers.items() if types}
        return result
    return None
