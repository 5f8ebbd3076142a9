"""The toolkit's many kernel-side headers, each as another name for one of our few.

Each has several spellings, so they are entries of one header map, which clang searches as it does a folder.
"""

import re
import struct
from collections.abc import Container, Iterator
from pathlib import Path

# A folder of the toolkit, and what its include path and its links from older layouts leave of that.
_SPELLINGS = {
    "include/basic_api/": ("", "basic_api/", "interface/"),
    "include/adv_api/matmul/": ("",),
    "include/adv_api/": ("", "adv_api/", "lib/"),
    "include/c_api/": ("", "c_api/"),
    "include/simt_api/": ("", "simt_api/"),
    "include/utils/": ("", "utils/"),
    "impl/basic_api/": ("", "impl/"),
    "impl/adv_api/": ("",),
    "impl/utils/": ("",),
}
# The headers that older toolkits had in lib/, as lib/sigmoid/kernel_operator_sigmoid_intf.h.
_OLDER = re.compile(r"include/adv_api/(?!matmul|hc|conv)\w+/([a-z0-9_]+)(?<!_utils)\.h")


def _paths() -> Iterator[str]:
    for word in re.sub(r"#.*", "", Path(__file__).with_suffix(".txt").read_text()).split():
        if word.endswith(":"):
            folder = word.removesuffix(":")
        else:
            yield f"{folder}/{word}.h"


def aliases() -> dict[str, str]:
    """Each spelling, with the header of ours that stands for it."""
    found: dict[str, str] = {}
    for path in _paths():
        ours = "c_api/asc_simd.h" if "c_api" in path.split("/") else "kernel_operator.h"
        names = [
            path,
            *(start + path[len(top) :] for top in _SPELLINGS if path.startswith(top) for start in _SPELLINGS[top]),
        ]
        if older := _OLDER.fullmatch(path):
            names.append(f"lib/{older[1]}/kernel_operator_{older[1]}_intf.h")
        found |= dict.fromkeys(names, "lib/matmul_intf.h" if "/matmul/" in path else ours)
    return found


def header_map(real_files: Container[str]) -> bytes:
    """In the format of clang's HeaderMapTypes.h: a hash table of offsets in a list of strings."""
    names = {name: ours for name, ours in aliases().items() if name not in real_files}
    strings, offsets = bytearray(b"\0"), {}
    for text in dict.fromkeys([*names, *names.values()]):
        offsets[text] = len(strings)
        strings += text.encode() + b"\0"
    buckets = [(0, 0, 0)] * (1 << (2 * len(names)).bit_length())
    following: dict[int, int] = {}
    for name, ours in names.items():
        home = 13 * sum(name.lower().encode()) % len(buckets)
        index = following.get(home, home)
        while buckets[index][0]:
            index = (index + 1) % len(buckets)
        buckets[index], following[home] = (offsets[name], offsets[ours], 0), index
    longest = max(map(len, names.values()))
    head = struct.pack(
        "=IHHIIII", int.from_bytes(b"hmap"), 1, 0, 24 + 12 * len(buckets), len(names), len(buckets), longest
    )
    return head + b"".join(struct.pack("=III", *bucket) for bucket in buckets) + strings
