"""The vendor's platform ini dialect.

configparser does not fit: here `;` and a trailing `#` are plain text, and the first of a repeated name wins.
"""

from ascsim.platform.catalog import Sections


def parse(text: str) -> Sections:
    sections: Sections = {}
    current: dict[str, str] = {}
    for line in text.split("\n"):
        if line.startswith("#"):
            continue
        if line.startswith("["):
            if "]" in line:
                name, current = line[1 : line.rindex("]")].strip(), {}
                if not sections.get(name):
                    sections[name] = current
            continue
        key, _, value = (part.strip() for part in line.partition("="))
        if key and value:
            current.setdefault(key, value)
    return {name: entries for name, entries in sections.items() if entries}
