"""The layout of a C++ tiling struct, from the debug information of the host code that fills it."""

import functools
import os
from collections.abc import Iterator
from io import BytesIO
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from ascsim.findings import paths

# DWARF's encodings, as NumPy's kinds.
_KINDS = {2: "b", 4: "f", 5: "i", 6: "i", 7: "u", 8: "u"}
_RECORDS = ("DW_TAG_structure_type", "DW_TAG_class_type", "DW_TAG_union_type")


class Layout(NamedTuple):
    dtype: np.dtype[Any]
    name: str  # as C++ spells it, without namespaces; an array's is that of its elements
    members: tuple[tuple[str, int, "Layout"], ...] = ()  # with their offsets
    is_users: bool = False  # a struct that our headers do not define


def _value(entry: Any, attribute: str, default: Any = None) -> Any:
    found = entry.attributes.get(f"DW_AT_{attribute}")
    return default if found is None else os.fsdecode(found.value) if isinstance(found.value, bytes) else found.value


def _is_users(entry: Any) -> bool:
    header = entry.dwarfinfo.line_program_for_CU(entry.cu).header
    folder = header["file_entry"][_value(entry, "decl_file", 1) - 1].dir_index
    return not folder or not paths.is_own(f"{os.fsdecode(header['include_directory'][folder - 1])}/")


def _members(entry: Any) -> Iterator[tuple[str, int, Layout]]:
    for child in entry.iter_children():
        is_stored = not _value(child, "declaration") and not _value(child, "bit_size")
        if child.tag in ("DW_TAG_member", "DW_TAG_inheritance") and is_stored:
            offset, layout = _value(child, "data_member_location", 0), _layout(child)
            if name := _value(child, "name"):
                yield name, offset, layout
            else:
                yield from ((name, offset + start, inner) for name, start, inner in layout.members)


def _layout(holder: Any) -> Layout:
    entry = holder.get_DIE_from_attribute("DW_AT_type")
    size = _value(entry, "byte_size", 8)
    if entry.tag == "DW_TAG_array_type":
        counts = [_value(axis, "count", _value(axis, "upper_bound", -1) + 1) for axis in entry.iter_children()]
        element = _layout(entry)
        return element._replace(dtype=np.dtype((element.dtype.base, (*counts, *element.dtype.shape))))
    if entry.tag in _RECORDS:
        members = tuple({member[0]: member for member in _members(entry)}.values())
        if _value(entry, "name", "").startswith("array<") and members:
            return members[0][2]
        parts = {"names": [m[0] for m in members], "offsets": [m[1] for m in members]}
        dtype = np.dtype({**parts, "formats": [m[2].dtype for m in members], "itemsize": size})  # type: ignore[call-overload]
        return Layout(dtype, _value(entry, "name", ""), members, _is_users(entry))
    if entry.tag != "DW_TAG_pointer_type" and "DW_AT_type" in entry.attributes:
        return _layout(entry)
    dtype = np.dtype(f"{_KINDS.get(_value(entry, 'encoding'), 'u') if size <= 8 else 'V'}{size}")
    return Layout(dtype, _value(entry, "name") if dtype.kind in "bf" else f"{dtype.name}_t")


def _functions(scope: Any) -> Iterator[Any]:
    for entry in scope.iter_children():
        if entry.tag == "DW_TAG_subprogram":
            yield entry
        elif entry.tag == "DW_TAG_namespace" and _value(entry, "name") == "ascsim":
            yield from _functions(entry)


@functools.cache
def marked_by(module: Path, marker: int) -> Layout:
    """`marker` is the offset of `type_marker<T>`: see register/tilingdata_base.h."""
    from elftools.elf.elffile import ELFFile

    debug: Any = ELFFile(BytesIO(module.read_bytes())).get_dwarf_info()
    unit = debug.get_CU_at(debug.get_aranges().cu_offset_at_addr(marker))
    function = next(entry for entry in _functions(unit.get_top_DIE()) if _value(entry, "low_pc") == marker)
    return _layout(next(child for child in function.iter_children() if child.tag == "DW_TAG_template_type_param"))


def definitions(layout: Layout) -> dict[str, str]:
    """C++ for the struct and those inside it, by name, as the vendor generates it for a kernel."""
    if not layout.is_users:
        return {}
    found: dict[str, str] = {}
    lines = []
    for name, offset, member in layout.members:
        found |= definitions(member)
        alignment = "alignas(8) " if member.members and offset % 8 == 0 else ""
        lines.append(f"{alignment}{member.name} {name}{''.join(f'[{count}]' for count in member.dtype.shape)};")
    alignment = "alignas(8) " if layout.dtype.base.itemsize % 8 == 0 else ""
    return found | {layout.name: f"struct {alignment}{layout.name} {{ {' '.join(lines)} }};"}
