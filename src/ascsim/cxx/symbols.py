"""Names in compiled modules."""


def entry_symbol(name: str) -> str:
    """Of a kernel's entry. `name` may be any expression."""
    is_plain = name.isascii() and name.isidentifier()
    return f"ascsim_entry_{name if is_plain else '0' + name.encode(errors='surrogateescape').hex()}"
