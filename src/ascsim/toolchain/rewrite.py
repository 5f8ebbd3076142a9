"""Turns preprocessed Ascend C into plain C++, keeping every line where it was.

Working after the preprocessor means that comments are gone, and that kernels made by macros or held in headers are
found like any other. Bytes pass through as Latin-1, so no encoding matters.
"""

import itertools
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from ascsim.cxx.lexer import Tokens, is_name
from ascsim.cxx.symbols import entry_symbol
from ascsim.errors import InvalidInput
from ascsim.isa import DEFAULT_ARCH
from ascsim.isa.arch import Arch

_MARKER = re.compile(r'^# (\d+) "(.*)".*$', re.MULTILINE)
_NOT_THE_USERS = re.compile(r"/ascsim-[0-9a-f]{16}/|/include/c\+\+/|^/usr/(include|lib|bin)/|^<")
_QUALIFIERS = {"__vector__": "AIV_ONLY", "__cube__": "AIC_ONLY"}
_MIXES = {"0,1": "MIX_AIV_1_0", "1,0": "MIX_AIC_1_0", "1,1": "MIX_AIC_1_1", "1,2": "MIX_AIC_1_2"}
_ATTRIBUTES = ("__mix__", "__schedmode__", "__attribute__", "__launch_bounds__")
_INLINES = ("inline", "__inline__", "__inline")


@dataclass
class Kernel:
    name: str
    parameters: list[str] = field(default_factory=list)
    template_parameters: list[str] = field(default_factory=list)
    workspace: str = "nullptr"
    schedule_mode: str = "0"
    type: str = ""
    is_plain_function: bool = True  # no template, and in no namespace
    units: frozenset[str] = frozenset()
    body: range = range(0)


class Rewritten(NamedTuple):
    text: str
    kernels: list[Kernel]


def user_stretches(text: str) -> Iterator[tuple[str, int, int, str]]:
    """What is neither ours nor the system's: its file, still in Latin-1, first line, marker's place, and text."""
    for marker, following in itertools.pairwise([*_MARKER.finditer(text), None]):
        if marker and not _NOT_THE_USERS.search(marker[2]):
            stretch = text[marker.end() + 1 : following.start() if following else len(text)]
            yield marker[2].encode("latin-1").decode("unicode_escape"), int(marker[1]), marker.start(), stretch


def user_files(text: str) -> set[str]:
    return {name for name, *_ in user_stretches(text)}


def _user_spans(text: str) -> Iterator[tuple[int, int]]:
    # Only a change between the user's files and others cuts the text, so that a raw string stays whole.
    start: int | None = 0
    for marker in [*_MARKER.finditer(text), None]:
        if marker and not _NOT_THE_USERS.search(marker[2]):
            start = marker.start() if start is None else start
        elif start is not None:
            yield start, marker.start() if marker else len(text)
            start = None


class Source(Tokens):
    """The user's part of a preprocessed text."""

    def __init__(self, text: str) -> None:
        super().__init__(text, _user_spans(text))

    def fail(self, index: int, message: str) -> InvalidInput:
        start = self.starts[index]
        *_, marker = _MARKER.finditer(self.text, 0, start)
        line = int(marker[1]) + self.text.count("\n", marker.end() + 1, start)
        return InvalidInput(f"{marker[2].encode('latin-1').decode(errors='replace')}:{line}: error: {message}")

    def rewrite_launch(self, opening: int) -> None:
        """`k<<<a, b, c>>>(x)` becomes `(configure(a, b, c), k(x))`."""
        words, closing = self.words, opening + 1
        while words[closing : closing + 4] != [">", ">", ">", "("]:
            if words[closing] in (";", ""):
                raise self.fail(opening, "expected `>>>` and the kernel's arguments after `<<<`")
            closing = self.skip(closing)
        if closing + 3 not in self.partner:
            raise self.fail(closing, "the kernel's arguments have no closing `)`")
        first = self.callee_start(opening)
        given = self.spelled(range(opening + 1, closing))
        self.edits[first] = f"(::ascsim::configure({given}), {words[first]}"
        self.erase(opening, closing + 3)
        self.edits[self.partner[closing + 3]] = "))"

    def read_parameters(self, kernel: Kernel, opening: int) -> None:
        for parameter in self.arguments(opening):
            declared = [*itertools.takewhile(lambda word: word not in ("=", "["), (self.words[i] for i in parameter))]
            if len([word for word in declared if word != "const"]) > 1 and is_name(declared[-1]):
                kernel.parameters.append(declared[-1] + "..." * ("." in declared))
                if "__kfc_workspace__" in declared:
                    kernel.workspace = f"(void*){declared[-1]}"

    def kernels(self) -> list[Kernel]:
        """Those that have a body."""
        found = (self.read_kernel(index) for index, word in enumerate(self.words) if word == "__global__")
        return [kernel for kernel in found if kernel]

    def read_kernel(self, marker: int) -> Kernel | None:
        """Reads the declaration around a `__global__`."""
        words, index = self.words, marker
        while index and words[index - 1] not in (";", "{", "}"):
            index -= 1
        kernel = Kernel("")
        while words[index] not in ("{", ";", "") or (not kernel.name and words[index] == "{"):
            word = words[index]
            kernel.type = _QUALIFIERS.get(word, kernel.type)
            if word == "template":
                kernel.is_plain_function = False
                declared = self.split(index + 2, self.skip_template_arguments(index + 1) - 1)
                kernel.template_parameters = [self.spelled(parameter) for parameter in declared]
            elif word == "__schedmode__":
                kernel.schedule_mode = self.spelled(range(index + 1, self.skip(index + 1)))
            elif word == "__mix__":
                kernel.type = _MIXES.get("".join(words[index + 2 : self.skip(index + 1) - 1]), "")
                if not kernel.type:
                    raise self.fail(index, "__mix__ takes (1, 2), (1, 1), (1, 0) or (0, 1), as plain numbers")
            elif (
                word == "("
                and index > marker
                and words[index - 1] not in _ATTRIBUTES
                and not kernel.name
                and index in self.partner
            ):
                kernel.name = words[self.callee_start(index)] if words[index - 1] == ">" else words[index - 1]
                self.read_parameters(kernel, index)
            index = self.skip(index)
        if words[index] != "{" or index not in self.partner:
            return None
        kernel.body = range(index, self.partner[index])
        scopes = (first for first, last in self.partner.items() if first < index < last)
        kernel.is_plain_function &= all(words[first - 1] == '"C"' for first in scopes)
        return kernel

    def read_stated_type(self, arch: Arch, kernel: Kernel) -> None:
        words = self.words
        for index in kernel.body:
            if words[index] == "KERNEL_TASK_TYPE_DEFAULT":
                kernel.type = words[self.skip(index + 1) - 2].removeprefix("KERNEL_TYPE_")
                if kernel.type not in (kind.name for kind in arch.kernel_types):
                    raise self.fail(index, f"{words[index + 2]} is not a kernel type of {arch.name}")
                self.erase(index, self.skip(index + 1))

    def rewrite_ub_array(self, marker: int) -> None:
        """`__ubuf__ T a[n], b[m];` declares arrays in UB. Anywhere else the word only qualifies a pointer."""
        words, index = self.words, marker + 1
        self.erase(marker, marker + 1)
        while words[index] not in ("[", ";", "*", "&", "(", ")", "=", ",", "{", ""):
            index += 1
        if words[index] != "[" or words[marker - 1] not in (";", "{", "}", "static", ")"):
            return
        element, name = self.spelled(range(marker + 1, index - 1)), index - 1
        self.erase(marker - (words[marker - 1] == "static"), name)
        while is_name(words[name]) and words[name + 1] == "[":
            end = name + 1
            while words[end] == "[":
                end = self.skip(end)
            array = f"::ascsim::ub_array<{element} {self.spelled(range(name + 1, end))}>([] {{}})"
            self.erase(name, end)
            self.edits[name] = f"auto& {words[name]} = {array}"
            if words[end] == ";":
                return
            if words[end] != ",":
                break
            self.edits[end], name = ";", end + 1
        raise self.fail(marker, "an array in UB is declared as `__ubuf__ T name[size];`, with no initial values")

    def erase_qualifiers(self) -> None:
        words = self.words
        for index, word in enumerate(words):
            if word in ("__global__", "__kfc_workspace__", *_QUALIFIERS):
                self.erase(index, index + 1)
            elif word == "__ubuf__":
                self.rewrite_ub_array(index)
            elif word in ("__mix__", "__schedmode__"):
                self.erase(index, self.skip(index + 1))
            elif word == "[" and "".join(words[index : self.skip(index)]) in ("[aicore]", "[host,aicore]"):
                self.erase(index, self.skip(index))
            elif word in _INLINES:
                # The vendor's __inline__ may stand beside inline.
                following = index + 1
                while words[following] in ("static", "constexpr", "__attribute__", "(", "["):
                    following = self.skip(following)
                if words[following] in _INLINES:
                    self.erase(index, index + 1)


def entry(name: str, expression: str = "", workspace_from_end: int = 0) -> str:
    """Text for the end of a source, preprocessed or not, by which the host finds a kernel under `name`: see entry.h.

    Its file name is one that findings leave out.
    """
    return (
        f'\n# 1 "/ascsim-0000000000000000/entry"\nextern "C" const ::ascsim::KernelEntry {entry_symbol(name)} = '
        f"::ascsim::entry_of<&{expression or name}>({workspace_from_end});\n"
    )


def rewrite(
    text: str,
    arch: Arch = DEFAULT_ARCH,
    *,
    auto_sync: bool = True,
    is_twin: bool = False,
    twin: Rewritten | None = None,
) -> Rewritten:
    """A twin is the same source as built for cube cores: see kernel.h."""
    source = Source(text)
    kernels = source.kernels()
    for kernel in kernels:
        source.read_stated_type(arch, kernel)
    source.erase_qualifiers()
    for index, word in enumerate(source.words):
        if word == "<<<" and source.words[index - 1] != "operator":
            source.rewrite_launch(index)
    launcher = "offer_twin" if is_twin else "launch_with_twin" if twin else "launch"
    for kernel in kernels:
        is_declared = bool(kernel.type)
        if not is_declared:
            # Most kernels state their type, and need not load the instruction table.
            from ascsim.toolchain.kernel_types import deduce, units_used

            kernel.units = units_used(arch, source.words, source.partner, kernel.body)
            namesakes = (other.units for other in (twin.kernels if twin else ()) if other.name == kernel.name)
            kernel.type = deduce(kernel.units.union(*namesakes))
        facts = f'"{kernel.name}", KERNEL_TYPE_{kernel.type}, {is_declared:d}, {auto_sync:d}, '
        facts += f"{kernel.schedule_mode}, {kernel.workspace}"
        if twin:
            facts += ", ::ascsim_twin_begin, ::ascsim_twin_end"
        # Both builds of a kernel must capture the same things, whichever they use.
        captures = ", ".join(kernel.parameters) if is_twin or twin else "="
        source.edits[kernel.body.start] = f"{{ ::ascsim::{launcher}({{{facts}}}, [{captures}]() mutable -> void {{"
        source.edits[kernel.body.stop] = "}); }"
    return Rewritten(source.edited(), kernels)
