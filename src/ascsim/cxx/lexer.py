"""C++ text as tokens, with its brackets paired. It serves sources and the preprocessor's output alike."""

import itertools
import re
from collections.abc import Iterable

_TOKEN = re.compile(
    r"""(?P<skipped> ^\#(?:\ \d|pragma|ident).* | //.* | /\*(?s:.*?)(?:\*/|\Z) )
    | (?:u8|[uUL])?R"(?P<fence>[^(\s]*)\((?s:.*?)\)(?P=fence)"
    | "(?:\\.|[^"\\\n])*"
    | \.?\d(?:[eEpP][+-]|'\w|[\w.])*
    | '(?:\\.|[^'\\\n])*'
    | [\w$\x80-\xff]+ | <<< | :: | -> | \S""",
    re.VERBOSE | re.MULTILINE,
)
_CLOSERS = {"(": ")", "[": "]", "{": "}"}


def is_name(word: str) -> bool:
    return word[:1].isalpha() or word[:1] == "_"


class Tokens:
    """Four empty words end `words`, so that looking ahead needs no check. `stretches` limit what is read."""

    def __init__(self, text: str, stretches: Iterable[tuple[int, int]] | None = None) -> None:
        spans = [(0, len(text))] if stretches is None else stretches
        found = [token for span in spans for token in _TOKEN.finditer(text, *span) if not token[1]]
        self.text = text
        self.words = [token[0] for token in found] + [""] * 4
        self.starts = [token.start() for token in found] + [len(text)] * 4
        self.partner: dict[int, int] = {}
        self.edits: dict[int, str] = {}
        opened: list[int] = []
        for index, word in enumerate(self.words):
            if word in _CLOSERS:
                opened.append(index)
            elif opened and word == _CLOSERS[self.words[opened[-1]]]:
                first = opened.pop()
                self.partner[first], self.partner[index] = index, first

    def find(self, pattern: str) -> list[int]:
        """The indices of the words that match."""
        wanted = set(filter(re.compile(pattern).fullmatch, set(self.words)))
        return [index for index, word in enumerate(self.words) if word in wanted] if wanted else []

    def skip(self, index: int) -> int:
        """The index after this token, or after the brackets that it opens."""
        return max(self.partner.get(index, index), index) + 1

    def skip_template_arguments(self, index: int) -> int:
        """The index after the `<...>` that opens here, or this one if none does."""
        depth, end = 0, index
        while self.words[index] == "<" and self.words[end] not in (";", "?", ")", "]", "}", ""):
            depth += {"<": 1, ">": -1}.get(self.words[end], 0)
            end = self.skip(end)
            if not depth:
                return end
        return index

    def split(self, first: int, stop: int) -> list[range]:
        """The items of a list with commas."""
        items, index = [], first
        while index < stop:
            if self.words[index] == ",":
                items.append(range(first, index))
                first = index + 1
            is_template = is_name(self.words[index - 1]) and self.words[index + 1] != "<"
            end = self.skip_template_arguments(index) if is_template else index
            index = end if index < end <= stop else self.skip(index)
        return [*items, range(first, stop)] if first < stop else items

    def arguments(self, opening: int) -> list[range]:
        """Empty if the bracket is never closed."""
        return self.split(opening + 1, self.skip(opening) - 1)

    def spelled(self, indices: Iterable[int]) -> str:
        """These tokens on one line, with a space where the text has a gap."""
        words, starts = self.words, self.starts
        return "".join(" " * (starts[i] > starts[i - 1] + len(words[i - 1])) + words[i] for i in indices).strip()

    def callee_start(self, index: int) -> int:
        """Where the expression that ends just before `index` begins."""
        words = self.words
        while True:
            index -= 1
            if words[index] == ">":
                depth = 1
                while depth and index > 0:
                    index = min(self.partner.get(index - 1, index - 1), index - 1)
                    depth += {">": 1, "<": -1}.get(words[index], 0)
            elif words[index] in ")]" and index in self.partner:
                is_subscript, index = words[index] == "]", self.partner[index]
                if not is_subscript:
                    return index
            elif words[index - 1] in ("::", ".", "->"):
                index -= 1
                if words[index] == "::" and (
                    words[index - 1] in ("return", "else", "do")
                    or not (is_name(words[index - 1]) or words[index - 1] == ">")
                ):
                    return index
            else:
                return index

    def erase(self, first: int, stop: int) -> None:
        self.edits |= {index: " " * len(self.words[index]) for index in range(first, stop)}

    def edited(self) -> str:
        """The text with `edits` in place of their tokens. Every line stays where it was."""
        pieces, position = [], 0
        for index, replacement in sorted(self.edits.items()):
            pieces += [self.text[position : self.starts[index]], replacement]
            position = self.starts[index] + len(self.words[index])
        return "".join([*pieces, self.text[position:]])

    def edited_starts(self) -> list[int]:
        """Where each token starts in the edited text."""
        growth = (len(self.edits.get(index, word)) - len(word) for index, word in enumerate(self.words))
        return [
            start + moved for start, moved in zip(self.starts, itertools.accumulate(growth, initial=0), strict=False)
        ]
