"""Whose a source file is."""

import re

USERS, OURS, SYSTEM = "user", "ours", "system"
# A pattern for the folders of the cache that hold our own headers and sources.
OWN_FOLDER = "/ascsim-[0-9a-f]{16}/"
_OURS = re.compile(OWN_FOLDER)
_SYSTEM = re.compile(r"/include/c\+\+/|^/usr/(include|lib|bin)/|/ziglang/lib/|^<|^$")


def origin_of(file: str) -> str:
    return OURS if _OURS.search(file) else SYSTEM if _SYSTEM.search(file) else USERS
