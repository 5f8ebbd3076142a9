"""One chip, and the questions that programs ask about it."""

import functools
import os
from pathlib import Path
from typing import Self

from ascsim.errors import InvalidInput
from ascsim.platform import catalog, ini

DEFAULT_SOC = "Ascend910B1"
MAX_INI_BYTES = 1 << 20


class PlatformError(InvalidInput):
    """An unknown chip, a bad ini file, or a query that the chip cannot answer."""


class Platform:
    """The figures of one chip: a shipped one by name, or your own with `from_ini`."""

    def __init__(self, name: str = DEFAULT_SOC) -> None:
        sections = catalog.sections(name := str(name))
        if sections is None:
            raise PlatformError(f"unknown chip {name!r}; {_suggestion(name)}`ascsim soc` lists them all")
        self._load(sections)

    @classmethod
    def from_ini(cls, path: str | os.PathLike[str]) -> Self:
        try:
            with open(path, encoding="utf-8-sig", errors="replace") as file:
                text = file.read(MAX_INI_BYTES + 1)
        except OSError as error:
            raise PlatformError(f"cannot read {path}: {error.strerror}") from None
        if len(text) > MAX_INI_BYTES:
            raise PlatformError(f"{path} is larger than the limit of {MAX_INI_BYTES} bytes for a platform file")
        sections = ini.parse(text)
        for section, key in (("version", "SoC_version"), ("SoCInfo", "ai_core_cnt")):
            if key not in sections.get(section, {}):
                raise PlatformError(f"{path} has no {key} under [{section}] (the file is UTF-8; names keep their case)")
        platform = cls.__new__(cls)
        platform._load(sections)
        return platform

    @staticmethod
    def names() -> list[str]:
        """The names of the shipped chips."""
        return catalog.names()

    def _load(self, sections: catalog.Sections) -> None:
        self._sections = sections
        self._instructions: dict[str, dict[str, str]] = {}
        for core, section in catalog.INSTRUCTION_SECTIONS.items():
            table = self._instructions[core] = {}
            for key, entry in sorted(sections.get(section, {}).items()):
                name, bar, types = entry.partition("|")
                if not bar:
                    raise PlatformError(f"entry {key} under [{section}] has no `|` between its name and its types")
                table.setdefault(name, types)

    @property
    def name(self) -> str:
        return self._sections["version"]["SoC_version"]

    def figure(self, section: str, key: str) -> str | None:
        """The text of any ini entry, or None where the chip has none. An instruction's types go by its name too."""
        for core, table in catalog.INSTRUCTION_SECTIONS.items():
            if section == table and key in self._instructions[core]:
                return self._instructions[core][key]
        return self._sections.get(section, {}).get(key)

    def device_info(self, key: str) -> str:
        """The answer to one of the 17 device queries, such as "AICORE_CNT"."""
        if key not in catalog.device_keys():
            raise PlatformError(f"unknown device key {key!r}; the keys are {', '.join(catalog.device_keys())}")
        value = self.figure(*catalog.device_keys()[key])
        if value is None:
            raise PlatformError(f"{self.name} has no value for {key}")
        return value

    def instructions(self, core: str) -> dict[str, str]:
        """Every instruction of "ai_core" or "vector_core", with its types."""
        if core not in self._instructions:
            raise PlatformError(f"unknown core type {core!r}; use 'ai_core' or 'vector_core'")
        return {name: types for name, types in self._instructions[core].items() if types}

    def instruction_info(self, core: str, instruction: str) -> str:
        """The comma-separated types of one instruction, such as "Intrinsic_vexp"."""
        types = self.instructions(core).get(instruction)
        if types is None:
            hint = "" if instruction.startswith("Intrinsic_") else "; names begin with Intrinsic_"
            raise PlatformError(f"the {core} of {self.name} has no instruction {instruction!r}{hint}")
        return types

    def __repr__(self) -> str:
        return f"Platform({self.name!r})"


@functools.lru_cache(maxsize=16)
def _shipped(name: str) -> Platform:
    return Platform(name)


def is_file(name_or_path: str) -> bool:
    return name_or_path.lower().endswith(".ini") or len(Path(name_or_path).parts) > 1


def select(name_or_path: str) -> Platform:
    """The chip that a `--soc` value names."""
    return Platform.from_ini(name_or_path) if is_file(name_or_path) else _shipped(name_or_path)


def number(platform: Platform, section: str, key: str) -> int:
    """A figure as an integer; 0 where the chip has none."""
    text = platform.figure(section, key) or "0"
    if not (text.isascii() and text.isdigit() and len(text) < 19):
        raise PlatformError(f"{key} under [{section}] of {platform.name} is {text!r}, not a whole number")
    return int(text)


def _suggestion(name: str) -> str:
    import difflib

    known = {known.lower(): known for known in catalog.names()}
    close = difflib.get_close_matches(name.lower(), known, n=1)
    return f"did you mean {known[close[0]]}? " if close else ""
