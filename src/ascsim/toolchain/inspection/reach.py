"""Follows host code to its kernels, and each kernel to all that it calls, through instantiated templates."""

import re
from dataclasses import dataclass, field
from typing import Any

from ascsim.cxx.origins import OURS, USERS, origin_of
from ascsim.toolchain.inspection import cursors
from ascsim.toolchain.inspection.cursors import FUNCTIONS, Cursor, children, is_a, kind, kinds, marks

_REFERENCES = kinds("DECL_REF_EXPR", "MEMBER_REF_EXPR", "CALL_EXPR")
_PATTERNS = kinds("FUNCTION_TEMPLATE", "CLASS_TEMPLATE", "CLASS_TEMPLATE_PARTIAL_SPECIALIZATION")
_NEVER_RUN = _PATTERNS | kinds("STATIC_ASSERT", "CXX_UNARY_EXPR", "TYPE_ALIAS_DECL", "TYPEDEF_DECL", "ENUM_DECL")
_CHOICES = kinds("IF_STMT", "CONDITIONAL_OPERATOR")
_LOCAL_CLASSES = kinds("STRUCT_DECL", "CLASS_DECL", "UNION_DECL")


@dataclass(eq=False)
class Function:
    """One that runs on the device."""

    cursor: Cursor
    caller: "Function | None"  # the first that was seen
    called_at: int
    calls: list[tuple["Function", Cursor]] = field(default_factory=list)
    names: set[str] = field(default_factory=set)  # of ours that it uses
    nodes: list[Cursor] = field(default_factory=list)  # those that can run, and that a rule may be about

    def reached(self) -> list["Function"]:
        found = {self: None}
        waiting = [self]
        while waiting:
            new = {callee: None for callee, _ in waiting.pop().calls if callee not in found}
            found |= new
            waiting += new
        return list(found)


class Program:
    def __init__(self, unit: Cursor, text: bytes, wanted: frozenset[int]) -> None:
        """`wanted` are the kinds of node to keep."""
        self.text, self._wanted = text, wanted
        self.kernels: list[Function] = []
        self.functions: dict[int, Function] = {}
        self.host_calls: list[Cursor] = []  # of functions that are marked for the device
        self._origins: dict[int, str] = {}
        self._on_host: list[Cursor] = []
        self._seen_on_host: set[int] = set()
        self._on_device: list[Function] = []
        cursors.walk(unit, self._declared)
        while self._on_host:
            cursors.walk(self._on_host.pop(), self._visit_host)
        while self._on_device:
            self._read(self._on_device.pop())

    def origin(self, declaration: Cursor) -> str:
        key = declaration.location.int_data
        if key not in self._origins:
            self._origins[key] = origin_of(cursors.file_of(declaration))
        return self._origins[key]

    def has_keyword(self, declaration: Cursor, word: bytes) -> bool:
        """Before the name of something of the user's."""
        return word in self.text[declaration.extent.start.offset : declaration.location.offset].split()

    def _declared(self, node: Cursor) -> bool:
        if kind(node) in _NEVER_RUN or (self.origin(node) != USERS and not node.spelling.startswith("ascsim_entry_")):
            return False
        if kind(node) in FUNCTIONS:
            self._follow_on_host(node)
        elif is_a(node, "VAR_DECL") and not self.has_keyword(node, b"constexpr"):
            # A class template's static member is made only for the side that uses it.
            self._on_host += [node] * ("<" not in node.semantic_parent.displayname)
        return kind(node) not in FUNCTIONS and not is_a(node, "VAR_DECL") and not is_a(node, "FIELD_DECL")

    def _follow_on_host(self, function: Cursor) -> None:
        if not (body := function.get_definition()) or body.data[0] in self._seen_on_host:
            return
        self._seen_on_host.add(body.data[0])
        marked = marks(body)
        if "global" in marked:
            self.kernels.append(self._function(body, None, 0))
        elif "aicore" not in marked:
            self._on_host.append(body)

    def _visit_host(self, node: Cursor) -> bool:
        if kind(node) in _REFERENCES and (target := node.referenced) and kind(target) in FUNCTIONS:
            if self.origin(target) == USERS:
                self._follow_on_host(target)
                if is_a(node, "CALL_EXPR") and (marked := marks(target)) and "host" not in marked:
                    self.host_calls.append(node)
        elif is_a(node, "VAR_DECL"):
            return not self.has_keyword(node, b"constexpr")
        elif is_a(node, "LAMBDA_EXPR"):
            return b"__aicore__" not in self.text[node.extent.start.offset : node.extent.end.offset].partition(b"{")[0]
        return kind(node) not in _NEVER_RUN

    def _function(self, body: Cursor, caller: Function | None, called_at: int) -> Function:
        key = body.data[0]
        if key not in self.functions:
            self.functions[key] = Function(body, caller, called_at)
            self._on_device.append(self.functions[key])
        return self.functions[key]

    def _read(self, function: Function) -> None:
        def visit(node: Cursor) -> bool:
            what = kind(node)
            if what in _NEVER_RUN or what in _LOCAL_CLASSES:
                return False
            if what in _CHOICES and cursors.is_expression((parts := children(node))[0]):
                value = cursors.value_of(parts[0]) if len(parts) <= 3 else None
                if value is not None:
                    for live in parts[1:2] if value else parts[2:]:
                        if visit(live):
                            cursors.walk(live, visit)
                    return False
            elif is_a(node, "VAR_DECL") and not self._note_variable(function, node):
                return False
            elif what in _REFERENCES and (target := node.referenced):
                if is_a(node, "CALL_EXPR") and cursors.is_constant(node):
                    return False
                self._note_use(function, node, target)
            if what in self._wanted:
                function.nodes.append(node)
            return True

        cursors.walk(function.cursor, visit)

    def _note_variable(self, function: Function, variable: Cursor) -> bool:
        """Returns whether it is made at run time."""
        if self.has_keyword(variable, b"constexpr"):
            return False
        self._note_destructors(function, variable, variable.type.get_canonical())
        return True

    def _note_destructors(self, function: Function, variable: Cursor, canonical: Any) -> None:
        if canonical._kind_id == cursors.RECORD and self.origin(record := canonical.get_declaration()) == USERS:
            for member in children(record):
                if is_a(member, "DESTRUCTOR") and marks(member):
                    self._note_use(function, variable, member)
                elif is_a(member, "FIELD_DECL") or is_a(member, "CXX_BASE_SPECIFIER"):
                    self._note_destructors(function, variable, member.type.get_canonical())

    def _note_use(self, function: Function, node: Cursor, target: Cursor) -> None:
        origin = self.origin(target)
        if origin == OURS:
            is_member = not is_a(target, "FUNCTION_DECL") and not is_a(target, "VAR_DECL")
            owner = target.semantic_parent.type.spelling if is_member else ""
            function.names.update([target.spelling], re.findall(r"\w+", owner.partition("<")[0]))
            function.names.update(f"{name}<{form}>" for name, form in re.findall(r"(\w+)<(true|false)\b", owner)[:1])
            function.names.update(re.findall(r"(?:TPosition|Hardware)::(\w+)", f"{owner} {target.displayname}"))
        elif origin == USERS and kind(target) in FUNCTIONS and (body := target.get_definition()):
            if marks(body) or is_lambda(body) or self.has_keyword(body, b"constexpr") or not self.marks_matter():
                function.calls.append((self._function(body, function, node.location.offset), node))
        elif (
            origin == USERS
            and is_a(target, "VAR_DECL")
            and target.type.get_canonical().spelling.endswith("::TPosition")
        ):
            used = (part.referenced for part in target.walk_preorder() if is_a(part, "DECL_REF_EXPR"))
            function.names.update(each.spelling for each in used if each and self.origin(each) == OURS)

    def marks_matter(self) -> bool:
        """A program may define `__aicore__` as nothing, to build for the vendor's CPU debugger."""
        return any("aicore" in marks(kernel.cursor) for kernel in self.kernels)


def is_lambda(function: Cursor) -> bool:
    owner = function.semantic_parent
    return bool(owner and kind(owner) in _LOCAL_CLASSES and owner.type.spelling.startswith("(lambda"))
