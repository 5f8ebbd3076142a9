"""The device's language rules. refusals.py has their words, and docs/compiler.md their evidence."""

import re
from collections.abc import Iterator
from typing import Any

from ascsim.cxx.origins import OURS, SYSTEM, USERS
from ascsim.toolchain.inspection import cursors
from ascsim.toolchain.inspection.cursors import (
    BFLOAT16,
    CASTS,
    DOUBLE,
    FLOAT,
    FUNCTIONS,
    HALF,
    LONG_DOUBLE,
    UNSIGNED,
    Cursor,
    as_written,
    children,
    is_a,
    is_constant,
    kind,
    kinds,
    marks,
    type_kind,
)
from ascsim.toolchain.inspection.reach import Function, Program, is_lambda

Breach = tuple[str, Cursor, str]  # a rule, where it is broken, and the name that it is about

_OPERATORS = kinds("BINARY_OPERATOR", "COMPOUND_ASSIGNMENT_OPERATOR")
_HEAP = kinds("CXX_NEW_EXPR", "CXX_DELETE_EXPR")
_NAMESPACES = kinds("TRANSLATION_UNIT", "NAMESPACE", "LINKAGE_SPEC", "UNEXPOSED_DECL")
WANTED = CASTS | _OPERATORS | _HEAP | kinds("CALL_EXPR", "DECL_REF_EXPR", "VAR_DECL", "CXX_TYPEID_EXPR")
_WIDE = (DOUBLE, LONG_DOUBLE)
_ARITHMETIC = re.compile(rb"[-+*/]=?")
_COMPARISON = re.compile(rb"[<>]=?|[=!]=")
# What the vendor's compiler or its headers have under the C library's names.
_BUILT_IN = {"sqrt", "abs", "printf", "__assert_fail", "operator new"}
_LIBM_BUILT_IN = re.compile(r"__builtin_(exp|exp2|expm1|log|log2|log10|log1p|tanh|pow|sin|cos|tan|erf)[fl]?")
# AscendC::Std is these, under another name.
_TUPLE_HEADERS = re.compile(r"/(tuple|utility|utility\.h|move\.h|stl_pair\.h|type_traits|initializer_list)$")
ADDRESS_SPACE = re.compile(r"\b__(global|local|constant|private|generic|global_device|global_host)\b")


class Rules:
    def __init__(self, program: Program, stack_size: int) -> None:
        self._program, self._stack_size, self._marks_matter = program, stack_size, program.marks_matter()

    def on_host(self) -> Iterator[Breach]:
        for call in self._program.host_calls:
            if "global" in marks(call.referenced):
                yield "plain_launch", call, call.spelling
            elif not is_constant(call) and not self._program.has_keyword(call.referenced, b"constexpr"):
                yield "device_function", call, call.spelling

    def of_kernel(self, kernel: Cursor) -> Iterator[Breach]:
        if kernel.result_type.spelling != "void":
            yield "kernel_result", kernel, kernel.spelling
        for parameter in kernel.get_arguments():
            if not self._is_plain_data(parameter.type):
                yield "kernel_argument", parameter, parameter.spelling

    def _is_plain_data(self, given: Any) -> bool:
        """Members with initial values are allowed, since tiling structs have them."""
        canonical = given.get_canonical()
        if canonical._kind_id == cursors.ARRAY:
            return self._is_plain_data(canonical.element_type)
        if canonical._kind_id != cursors.RECORD or canonical.is_pod():
            return True
        declaration = canonical.get_declaration()
        if (origin := self._program.origin(declaration)) != USERS:
            return origin == OURS or declaration.spelling in ("array", "pair", "tuple")
        methods = (member for member in children(declaration) if kind(member) in FUNCTIONS)
        if any(method.is_virtual_method() for method in methods):
            return False
        return all(self._is_plain_data(field.type) for field in canonical.get_fields())

    def inside(self, function: Function) -> Iterator[Breach]:
        result = function.cursor.result_type
        if ADDRESS_SPACE.search(result.spelling) and not re.search(r"[*&<]", result.get_canonical().spelling):
            yield "space_on_result", function.cursor, function.cursor.spelling
        frame = 0
        for node in function.nodes:
            what = kind(node)
            if what in CASTS:
                yield from self._cast(node)
            elif what in _OPERATORS:
                yield from self._operator(node)
            elif what in _HEAP and not re.match(rb"(::)?\s*new\s*\(", self._text(node)):
                yield "heap", node, ""
            elif is_a(node, "CXX_TYPEID_EXPR"):
                yield "typeid", node, ""
            elif is_a(node, "CALL_EXPR") and (target := node.referenced) and kind(target) in FUNCTIONS:
                yield from self._call(node, target)
            elif is_a(node, "DECL_REF_EXPR") and (target := node.referenced) and self._is_writable_global(target):
                yield "global_variable", node, node.spelling
            elif is_a(node, "VAR_DECL"):
                if re.match(rb"(const\s+)?(::)?std\s*::\s*tuple\s*<", self._text(node)):
                    yield "standard_library", node, "std::tuple"
                if frame <= self._stack_size < (frame := frame + self._bytes_on_stack(node)):
                    yield "stack", node, f"{frame} bytes, and the limit is {self._stack_size}"

    def _text(self, node: Cursor) -> bytes:
        return self._program.text[node.extent.start.offset : node.extent.end.offset]

    def _cast(self, node: Cursor) -> Iterator[Breach]:
        if not (below := children(node)) or not cursors.is_expression(below[-1]):
            return
        source = as_written(below[-1])
        target_type, source_type = type_kind(node), type_kind(source)
        pair, rule = {target_type, source_type}, ""
        if len(pair) == 1 or is_a(source, "INIT_LIST_EXPR"):
            return
        if target_type in _WIDE or (self._is_run_time_double(source) and node.type.spelling != "void"):
            rule = "double"
        elif pair & {FLOAT, HALF} and (target_type in UNSIGNED or source_type in UNSIGNED):
            rule = "unsigned_cast"
        elif pair == {FLOAT, BFLOAT16}:
            rule = "bfloat16_cast"
        if rule and not is_constant(source):
            yield rule, node, ""

    def _is_run_time_double(self, node: Cursor) -> bool:
        """A float that meets a double literal, as in `x * 0.5`, is not known to be refused."""
        if type_kind(node) not in _WIDE or is_constant(node):
            return False
        if is_a(node, "CALL_EXPR"):
            return bool(node.referenced) and self._program.origin(node.referenced) == USERS
        return kind(node) in kinds("DECL_REF_EXPR", "MEMBER_REF_EXPR", "ARRAY_SUBSCRIPT_EXPR") or self._text(
            node
        ).startswith(b"*")

    def _operator(self, node: Cursor) -> Iterator[Breach]:
        sides = children(node)
        if len(sides) != 2 or not {type_kind(side) for side in sides} & {HALF, FLOAT, *_WIDE}:
            return
        between = self._program.text[sides[0].extent.end.offset : sides[1].extent.start.offset]
        sign, written = re.sub(rb"(?m)^#.*|\s", b"", between), [as_written(side) for side in sides]
        is_arithmetic = _ARITHMETIC.fullmatch(sign)
        if (is_arithmetic or _COMPARISON.fullmatch(sign)) and any(map(self._is_run_time_double, written)):
            yield "double", node, ""
        elif is_arithmetic and any(type_kind(side) == HALF and not is_constant(side) for side in written):
            yield "half_arithmetic", node, ""

    def _call(self, node: Cursor, target: Cursor) -> Iterator[Breach]:
        name, origin = target.spelling, self._program.origin(target)
        if name.startswith("__builtin_"):
            if _LIBM_BUILT_IN.fullmatch(name):
                yield "c_library", node, name
        elif origin == SYSTEM:
            if name not in _BUILT_IN and not _TUPLE_HEADERS.search(file := cursors.file_of(target)):
                is_c = "/c++/" not in file or file.endswith("/cmath")
                yield "c_library" if is_c else "standard_library", node, name
        elif origin == OURS:
            if name == "SetValue" and self._is_on_const_global_tensor(node):
                yield "const_set_value", node, ""
        elif target.is_virtual_method():
            yield "virtual", target, name
        else:
            if is_a(target, "CONSTRUCTOR"):
                yield from self._virtual_parts(target.semantic_parent)
            if self._is_hosts(node, target):
                yield "host_function", node, name

    def _is_on_const_global_tensor(self, call: Cursor) -> bool:
        tensors = [part for part in children(as_written(children(call)[0])) if cursors.is_expression(part)]
        spelled = as_written(tensors[0]).type.get_canonical().spelling if tensors else ""
        return spelled.startswith("const AscendC::GlobalTensor<")

    def _virtual_parts(self, owner: Cursor) -> Iterator[Breach]:
        for part in children(owner):
            if is_a(part, "CXX_BASE_SPECIFIER") and re.search(rb"\bvirtual\b", self._text(part)):
                yield "virtual", part, part.spelling

    def _is_hosts(self, call: Cursor, target: Cursor) -> bool:
        body = target.get_definition() or target
        if not self._marks_matter or marks(body) - {"host"} or marks(target) - {"host"}:
            return False
        if target.is_default_method() or body.is_default_method() or is_lambda(target):
            return False
        if is_a(target, "CONSTRUCTOR") and body.extent.start.offset == body.extent.end.offset - len(target.spelling):
            return False  # inherited
        if not self._program.has_keyword(body, b"constexpr"):
            return True
        numbers = (*cursors.INTEGERS, FLOAT, HALF)
        return any(type_kind(given) in numbers and not is_constant(given) for given in call.get_arguments())

    def _is_writable_global(self, variable: Cursor) -> bool:
        if not is_a(variable, "VAR_DECL") or kind(variable.semantic_parent) not in _NAMESPACES:
            return False
        if (origin := self._program.origin(variable)) == OURS:
            return False
        canonical = variable.type.get_canonical()
        if canonical.is_const_qualified() or (canonical._kind_id == cursors.ARRAY and "const" in canonical.spelling):
            return False
        placed = (b"thread_local", b"__gm__", b"__ubuf__")
        return origin == SYSTEM or not any(self._program.has_keyword(variable, word) for word in placed)

    def _bytes_on_stack(self, variable: Cursor) -> int:
        if any(self._program.has_keyword(variable, word) for word in (b"static", b"__ubuf__", b"const")):
            return 0
        return self._bytes_in_arrays(variable.type.get_canonical())

    def _bytes_in_arrays(self, canonical: Any) -> int:
        """Only those of numbers count, since our own classes do not have the vendor's sizes."""
        if canonical.get_size() < 256:
            return 0
        if canonical._kind_id == cursors.ARRAY:
            element = canonical.element_type.get_canonical()
            is_nested = element._kind_id in (cursors.ARRAY, cursors.RECORD)
            return int(canonical.element_count * (self._bytes_in_arrays(element) if is_nested else element.get_size()))
        if canonical._kind_id != cursors.RECORD or self._program.origin(canonical.get_declaration()) != USERS:
            return 0
        return sum(self._bytes_in_arrays(field.type.get_canonical()) for field in canonical.get_fields())

    def recursion(self) -> Iterator[tuple[Function, Breach]]:
        """The compiler turns a call in a function's last step into a loop, so that is weak evidence."""
        open_calls: set[Function] = set()
        done: set[Function] = set()
        for kernel in self._program.kernels:
            path = [(kernel, iter(kernel.calls))]
            while path:
                function, calls = path[-1]
                open_calls.add(function)
                callee, node = next(calls, (None, None))
                if not callee or not node:
                    open_calls.remove(function)
                    done.add(path.pop()[0])
                elif callee in open_calls and is_a(node, "CALL_EXPR"):
                    start, end = node.extent.start.offset, node.extent.end.offset
                    before, after = (
                        self._program.text[:start].rstrip(),
                        self._program.text[end : end + 64].lstrip(b" )"),
                    )
                    is_last = before.endswith((b"return", b":", b"?")) and after.startswith((b";", b":"))
                    yield function, ("tail_recursion" if is_last else "recursion", node, callee.cursor.spelling)
                elif callee not in done and callee not in open_calls:
                    path.append((callee, iter(callee.calls)))
