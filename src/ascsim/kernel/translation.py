"""Translates the little C++ that the table's functions are written in to Python.

It knows C's expressions and a few statements, and no types: integers stay exact until they reach the engine.
"""

import re
from collections.abc import Mapping

from ascsim.findings.python_names import spelled
from ascsim.isa import scalar
from ascsim.isa.dav2201 import ARCH
from ascsim.kernel.core import Op
from ascsim.kernel.enums import ENUMS
from ascsim.kernel.records import SCALAR_TYPES

_TOKEN = re.compile(r'"[^"]*"|(?:::)?\w+(?:::\w+)*|<<|>>|[<>=!|&+\-*]=|&&|\|\||\+\+|\S')
_LEVELS = ("||", "&&", "|", "^", "&", "== !=", "< > <= >=", "<< >>", "+ -", "* / %")
_PRECEDENCE = {symbol: level for level, symbols in enumerate(_LEVELS) for symbol in symbols.split()}
_OPERATORS = {"||": "or", "&&": "and", "/": "//"}
_FUNCTION_NAMES = {function.name for function in ARCH.functions}
_CONSTANTS = dict(word.split("=") for text in scalar.CONSTANTS.values() for word in text.split())
_WORDS = {
    "true": "True",
    "false": "False",
    "nullptr": "None",
    "is_cpu_debugging": "False",
    "result": "result",
    "CFG_ROW_MAJOR": "FixpipeConfig.cfg_row_major()",
    "CFG_NZ": "FixpipeConfig.cfg_nz()",
    "IS_RESER_LOAD3D_DEFAULT_CONFIG": "IsResetLoad3dConfig()",
    **{name: f"enum_{kind}_{name}" for kind in ARCH.global_enums for name in ENUMS[kind].__members__},
}
# Templates, as formats of their template arguments.
_TEMPLATES = {"dtype_of": "{}.index", "is_same_v": "({} is {})", "at": "at({})", "from_bits": "{}.from_bits"}
_TEMPLATES["is_integral_v"] = "(not {}.is_float())"
# Functions that kernel/overloads.py offers to the translated code.
HELPERS = (
    "bits control core global_operand operand pointer_operand sizeof source_of target_of unsupported Operand "
    "__builtin_clrsbll __builtin_clzll __builtin_ffsll __builtin_popcountll"
).split()


class Untranslatable(Exception):
    pass


def variable(name: str) -> str:
    """Kept apart from keywords and from the helpers."""
    return f"v_{name}"


class Translator:
    """`types` holds the C++ type of each name in scope. That of a template's type parameter is "class"."""

    def __init__(self, types: Mapping[str, str]) -> None:
        self.types = dict(types)
        self._tokens: list[str] = []

    def expression(self, text: str) -> str:
        self._start(text)
        code = self._expression()
        self._expect("")
        return code

    def statements(self, text: str) -> list[str]:
        self._start(text)
        lines = []
        while self._tokens[-1]:
            lines += self._statement()
        return lines

    def _start(self, text: str) -> None:
        tokens = (re.sub(r"^(::)?((ascsim|AscendC|std)::)?", "", token) for token in _TOKEN.findall(text))
        self._tokens = ["", "", *reversed(list(tokens))]

    def _take(self, token: str) -> bool:
        is_next = self._tokens[-1] == token
        if is_next and token:
            self._tokens.pop()
        return is_next

    def _expect(self, token: str) -> None:
        if not self._take(token):
            raise Untranslatable(f"expected {token!r} before {self._tokens[-1]!r}")

    def _statement(self) -> list[str]:
        if self._take("{"):
            lines = []
            while not self._take("}"):
                lines += self._statement()
            return lines or ["pass"]
        if self._take("if"):
            self._take("constexpr")
            lines = [f"if {self._primary()}:", *indented(self._statement())]
            return [*lines, "else:", *indented(self._statement())] if self._take("else") else lines
        if self._take("for"):
            self._expect("(")
            start, [condition] = self._statement(), self._statement()
            self._expect("++")
            step = f"{variable(self._tokens.pop())} += 1"
            self._expect(")")
            return [*start, f"while {condition}:", *indented([*self._statement(), step])]
        code = f"return {self._expression()}" if self._take("return") else self._assignment()
        self._expect(";")
        return [code]

    def _assignment(self) -> str:
        if self._take("static_assert"):
            return f"require{self._arguments('(', ')')}"
        self._take("const")
        if self._tokens[-1] in (*SCALAR_TYPES, *ARCH.records, "auto", "bool") and self._tokens[-2] != "(":
            declared = self._tokens.pop()
            self._take("&")
            self.types[self._tokens[-1]] = declared
        code = self._expression()
        if re.fullmatch(r"[|&+\-*]?=", self._tokens[-1]):
            return f"{code} {self._tokens.pop()} {self._expression()}"
        return code

    def _expression(self) -> str:
        condition = self._binary(0)
        if not self._take("?"):
            return condition
        chosen = self._expression()
        self._expect(":")
        return f"({chosen} if {condition} else {self._expression()})"

    def _binary(self, level: int) -> str:
        code = self._unary()
        while _PRECEDENCE.get(self._tokens[-1], -1) >= level:
            symbol = self._tokens.pop()
            code = f"({code} {_OPERATORS.get(symbol, symbol)} {self._binary(_PRECEDENCE[symbol] + 1)})"
        return code

    def _unary(self) -> str:
        for symbol, form in (("!", "(not {})"), ("-", "(-{})"), ("~", "(~{})"), ("&", "bytes({})")):
            if self._take(symbol):
                return form.format(self._unary())
        owner = self.types.get(self._tokens[-1], "")
        code = self._primary()
        while self._tokens[-1] in ("(", "{", "[", "."):
            if self._take("."):
                code, owner = self._member(code, owner, self._tokens.pop()), ""
            elif self._take("["):
                code = f"{code}[{self._expression()}]"
                self._expect("]")
            elif self._tokens[-1] == "(" or code == "helper_Operand":
                code += self._arguments(*{"(": "()", "{": "{}"}[self._tokens[-1]])
            else:
                break
        return code

    def _member(self, code: str, owner: str, name: str) -> str:
        """A field whose type is the record's template parameter gets that type here."""
        record, _, argument = owner.removesuffix(">").partition("<")
        is_typed = record in ARCH.records and any((f.name, f.type) == (name, "T") for f in ARCH.records[record].fields)
        return f"{variable(argument)}({code}.{spelled(name)})" if is_typed else f"{code}.{spelled(name)}"

    def _arguments(self, opening: str, closing: str) -> str:
        self._expect(opening)
        arguments = []
        while not self._take(closing):
            arguments.append(self._binary(_PRECEDENCE["+"]) if closing == ">" else self._expression())
            self._take(",")
        return f"({', '.join(arguments)})"

    def _primary(self) -> str:
        if self._take("("):
            code = self._expression()
            self._expect(")")
            return f"({code})"
        token = self._tokens.pop()
        if token[:1].isdigit():
            return token.rstrip("uUlL")
        if token[:1] == '"':
            return token
        if token in ("static_cast", "reinterpret_cast"):
            while self._tokens[-1] and self._tokens.pop() != ">":
                pass
            return self._primary()
        if token in _TEMPLATES:
            return _TEMPLATES[token].format(*self._arguments("<", ">")[1:-1].split(", "))
        return self._name(token)

    def _name(self, token: str) -> str:
        scope, _, member = token.rpartition("::")
        if token in self.types:
            return variable(token)
        if token in SCALAR_TYPES:
            is_integer_cast = self._tokens[-1] == "(" and not SCALAR_TYPES[token].is_float()
            return f"type_{token}.narrow" if is_integer_cast else f"type_{token}"
        if scope == "Op":
            return str(getattr(Op, member))
        if scope in ENUMS:
            return f"enum_{scope}_{member}"
        if token in _WORDS:
            return _WORDS[token]
        if token in _CONSTANTS:
            return f"({Translator({}).expression(_CONSTANTS[token])})"
        if token in HELPERS:
            return f"helper_{token}"
        if token in _FUNCTION_NAMES and self._tokens[-1] == "(":
            return f"functions[{spelled(token)!r}]"
        raise Untranslatable(f"it uses {token}")


def indented(lines: list[str]) -> list[str]:
    return [f"    {line}" for line in lines]
