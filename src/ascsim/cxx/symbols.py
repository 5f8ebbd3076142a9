"""Names in compiled modules."""

from ascsim.cxx.lexer import Tokens, is_name


def qualified_name(declaration: str) -> list[str]:
    """The parts of what a demangled symbol names, without template arguments. An operator goes by its class."""
    tokens, parts, index = Tokens(declaration), list[str](), 0
    while (word := tokens.words[index]) not in ("(", "operator", ""):
        if is_name(word):
            before = tokens.words[index - 1]
            parts = [*parts, "~" * (before == "~") + word] if before in ("::", "~") else [word]
        index = max(tokens.skip_template_arguments(index), tokens.skip(index))
    return parts or [declaration]


def entry_symbol(name: str) -> str:
    """Of a kernel's entry. `name` may be any expression."""
    is_plain = name.isascii() and name.isidentifier()
    return f"ascsim_entry_{name if is_plain else '0' + name.encode(errors='surrogateescape').hex()}"
