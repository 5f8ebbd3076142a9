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
_CHECKED = kinds("CALL_EXPR", "DECL_REF_EXPR", "VAR_DECL", "CXX_TYPEID_EXPR", "COMPOUND_STMT")
_IMPLICIT = kinds("UNEXPOSED_EXPR")
_WIDE = (DOUBLE, LONG_DOUBLE)
_REALS = {BFLOAT16, HALF, FLOAT, *_WIDE}
_ARITHMETIC = re.compile(rb"[-+*/]=?")
_COMPARISON = re.compile(rb"[<>]=?|[=!]=")
# What the vendor's compiler or its headers have under the C library's names.
_BUILT_IN = {"sqrt", "abs", "printf", "__assert_fail", "operator new"}
_LIBM_BUILT_IN = re.compile(
    r"__builtin_(exp(2|m1)?|log(2|10|1p)?|a?(sin|cos|tan)h?|atan2|pow|cbrt|erfc?|[lt]gamma)[fl]?"
)
# AscendC::Std is these, under another name.
_TUPLE_HEADERS = re.compile(r"/(tuple|utility|utility\.h|move\.h|stl_pair\.h|type_traits|initializer_list)$")
_SPELLED_IN_STD = re.compile(rb"(::)?std\s*::\s*(make_tuple|tie|swap)\b")
ADDRESS_SPACE = re.compile(r"\b__(global|local|constant|private|generic|global_device|global_host)\b")


def wanted(text: bytes) -> frozenset[int]:
    """The kinds of node that a rule may be about. Implicit conversions are many, and matter for only one type."""
    return CASTS | _OPERATORS | _HEAP | _CHECKED | (_IMPLICIT if b"bfloat16" in text.lower() else frozenset())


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
        yield from self._stack(function)
        for node in function.nodes:
            what = kind(node)
            if what in CASTS:
                yield from self._cast(node)
            elif what in _IMPLICIT:
                if (result := type_kind(node)) in _REALS and len(below := children(node)) == 1:
                    yield from self._conversion(function, node, result, below[0])
            elif what in _OPERATORS:
                yield from self._operator(node)
            elif what in _HEAP and not re.match(rb"(::)?\s*new\s*\(", self._text(node)):
                yield "heap", node, ""
            elif is_a(node, "CXX_TYPEID_EXPR"):
                yield "typeid", node, ""
            elif is_a(node, "CALL_EXPR") and (target := node.referenced) and kind(target) in FUNCTIONS:
                yield from self._call(node, target)
                if target.spelling == "SetValue" and self._program.origin(target) == OURS:
                    yield from self._set_value(function, node)
            elif is_a(node, "DECL_REF_EXPR") and (target := node.referenced) and self._is_writable_global(target):
                yield "global_variable", node, node.spelling
            elif is_a(node, "VAR_DECL") and re.match(rb"(const\s+)?(::)?std\s*::\s*tuple\s*<", self._text(node)):
                yield "standard_library", node, "std::tuple"

    def _stack(self, function: Function) -> Iterator[Breach]:
        """The arrays of blocks that follow one another share their bytes."""
        blocks = [[len(self._program.text), 0]]  # where each open one ends, and the bytes that are live in it
        for node in function.nodes:
            if is_a(node, "COMPOUND_STMT") or is_a(node, "VAR_DECL"):
                extent = node.extent
                while blocks[-1][0] <= extent.start.offset:
                    blocks.pop()
                before = blocks[-1][1]
                if is_a(node, "COMPOUND_STMT"):
                    blocks.append([extent.end.offset, before])
                else:
                    blocks[-1][1] = frame = before + self._bytes_on_stack(node)
                    if before <= self._stack_size < frame:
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
            # The known refusals are all of other spellings, and their text speaks of a variable.
            is_doubtful = is_a(node, "CXX_FUNCTIONAL_CAST_EXPR") and not is_a(source, "DECL_REF_EXPR")
            rule = "unsigned_construction" if is_doubtful else "unsigned_cast"
        if rule and not is_constant(source):
            yield rule, node, ""

    def _conversion(self, function: Function, node: Cursor, result: int, source: Cursor) -> Iterator[Breach]:
        """It is the vendor's back end that refuses these, with a cast or without, unless it has folded them."""
        pair = {result, type_kind(source)}
        if len(pair) == 2 and BFLOAT16 in pair and pair <= _REALS and not self._folds(function, as_written(source)):
            yield "bfloat16_cast", node, ""

    def _folds(self, function: Function, value: Cursor) -> bool:
        """Whether it is a constant, or a local variable that starts as one and is only ever read."""
        if is_constant(value):
            return True
        variable = value.referenced if is_a(value, "DECL_REF_EXPR") else None
        if not variable or not is_a(variable, "VAR_DECL") or not is_constant(variable):
            return False
        reads = (children(node) for node in function.nodes if kind(node) in _IMPLICIT)
        read = {below[0].hash for below in reads if len(below) == 1}
        uses = (node for node in function.nodes if is_a(node, "DECL_REF_EXPR") and node.referenced == variable)
        return all(use.hash in read or use.hash == value.hash for use in uses)

    def _is_run_time_double(self, node: Cursor) -> bool:
        """A float that meets a double literal, as in `x * 0.5`, is not known to be refused."""
        if type_kind(node) not in _WIDE or is_constant(node):
            return False
        if is_a(node, "CALL_EXPR"):
            return bool(node.referenced) and self._program.origin(node.referenced) == USERS
        if kind(node) in kinds("DECL_REF_EXPR", "MEMBER_REF_EXPR", "ARRAY_SUBSCRIPT_EXPR"):
            return True
        if is_a(node, "UNARY_OPERATOR") and self._text(node).startswith(b"*"):
            return True
        is_passed_on = kind(node) in kinds("UNARY_OPERATOR", "CONDITIONAL_OPERATOR")
        return is_passed_on and any(self._is_run_time_double(as_written(part)) for part in children(node)[-2:])

    def _operator(self, node: Cursor) -> Iterator[Breach]:
        sides = children(node)
        if len(sides) != 2 or not {type_kind(side) for side in sides} & _REALS:
            return
        between = self._program.text[sides[0].extent.end.offset : sides[1].extent.start.offset]
        sign, written = re.sub(rb"(?m)^#.*|\s", b"", between), [as_written(side) for side in sides]
        is_arithmetic = _ARITHMETIC.fullmatch(sign)
        if (is_arithmetic or _COMPARISON.fullmatch(sign)) and any(map(self._is_run_time_double, written)):
            yield "double", node, ""
        elif is_arithmetic and any(type_kind(side) == HALF and not is_constant(side) for side in written):
            yield "half_arithmetic", node, ""
        elif is_arithmetic and any(type_kind(side) == BFLOAT16 and not is_constant(side) for side in written):
            yield "bfloat16_arithmetic", node, ""

    def _call(self, node: Cursor, target: Cursor) -> Iterator[Breach]:
        name, origin = target.spelling, self._program.origin(target)
        if name in ("sqrt", "__builtin_sqrt") and origin != USERS:
            if any(self._is_run_time_double(as_written(given)) for given in node.get_arguments()):
                yield "double", node, ""
        elif name.startswith("__builtin_"):
            if _LIBM_BUILT_IN.fullmatch(name):
                yield "c_library", node, name
        elif origin == SYSTEM:
            if name not in _BUILT_IN and not _TUPLE_HEADERS.search(file := cursors.file_of(target)):
                is_c = "/c++/" not in file or file.endswith("/cmath")
                yield "c_library" if is_c else "standard_library", node, name
            elif _SPELLED_IN_STD.match(self._text(node)):
                yield "standard_library", node, name
        elif origin == USERS and target.is_virtual_method():
            yield "virtual", target, name
        elif origin == USERS:
            if is_a(target, "CONSTRUCTOR"):
                yield from self._virtual_parts(target.semantic_parent)
            if self._is_hosts(node, target):
                is_constexpr = self._program.has_keyword(target.get_definition() or target, b"constexpr")
                yield "constexpr_function" if is_constexpr else "host_function", node, name

    def _set_value(self, function: Function, call: Cursor) -> Iterator[Breach]:
        tensors = [part for part in children(as_written(children(call)[0])) if cursors.is_expression(part)]
        spelled = as_written(tensors[0]).type.get_canonical().spelling if tensors else ""
        if spelled.startswith("const AscendC::GlobalTensor<"):
            yield "const_set_value", call, ""
        # It converts the value to the tensor's type.
        if element := re.search(r"Tensor<(__bf16|_Float16|float)>", spelled):
            result = {"__bf16": BFLOAT16, "_Float16": HALF, "float": FLOAT}[element[1]]
            yield from self._conversion(function, call, result, children(call)[-1])

    def _virtual_parts(self, owner: Cursor) -> Iterator[Breach]:
        for part in cursors.members(owner):
            if is_a(part, "CXX_BASE_SPECIFIER"):
                if cursors.is_virtual_base(part):
                    yield "virtual", part, part.spelling
                elif (base := part.type.get_canonical())._kind_id == cursors.RECORD:
                    yield from self._virtual_parts(base.get_declaration())
            elif kind(part) in FUNCTIONS and part.is_virtual_method() and self._program.origin(part) == USERS:
                yield "virtual", part, part.spelling

    def _is_hosts(self, call: Cursor, target: Cursor) -> bool:
        body = target.get_definition() or target
        if not self._marks_matter or marks(body) - {"host"} or marks(target) - {"host"}:
            return False
        if target.is_default_method() or body.is_default_method() or is_lambda(target):
            return False
        if is_a(target, "CONSTRUCTOR") and b"(" not in self._text(body):
            return False  # inherited, so its text is only the name after `using`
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
