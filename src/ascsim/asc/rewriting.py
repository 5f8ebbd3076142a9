"""Recompiles a kernel so that its numbers become run-time scalars wherever pyasc's compiler makes them so.

Every line keeps its number, so tracebacks and debuggers show the user's own code.
"""

import ast
import inspect
import operator
import sys
import types
from collections.abc import Callable, Collection, Iterator
from typing import Any

from ascsim.asc import passes, portability
from ascsim.asc.matmul import Iteration
from ascsim.errors import InvalidInput
from ascsim.kernel.scalars import RunTimeRange, Scalar, at_run_time, int1

_HELPER = "_asc"


class _Helpers:
    """What the rewritten code calls."""

    at_run_time = staticmethod(at_run_time)
    passes_of = staticmethod(passes.of_loop)
    note_update = staticmethod(passes.note_update)

    @staticmethod
    def is_run_time(head: object) -> bool:
        return isinstance(head, Scalar | RunTimeRange | Iteration)

    @staticmethod
    def negate(value: object) -> object:
        return int1(not value) if isinstance(value, Scalar) else not value

    @staticmethod
    def combine(is_and: bool, left: object, later: Callable[[], object]) -> object:
        """A run-time operand does not short-circuit."""
        if isinstance(left, Scalar):
            return int1((operator.and_ if is_and else operator.or_)(bool(left), bool(later())))
        if bool(left) != is_and:
            return left
        right = later()
        return int1(right) if isinstance(right, Scalar) else right

    @staticmethod
    def returned(value: object, *heads: object) -> object:
        if any(map(_Helpers.is_run_time, heads)):
            frame = sys._getframe(1)
            portability.warn(frame.f_code.co_filename, frame.f_lineno, "`return` in a run-time block", frame.f_globals)
        return tuple(map(at_run_time, value)) if type(value) is tuple else at_run_time(value)


def _placed(text: str, place: ast.AST) -> list[Any]:
    """Statements that count as part of the first line of `place`."""
    statements = ast.parse(text).body
    for node in (node for statement in statements for node in ast.walk(statement)):
        vars(node).update(
            lineno=vars(place)["lineno"], end_lineno=vars(place)["lineno"], col_offset=0, end_col_offset=0
        )
    return statements


def _call(name: str, place: ast.AST, *arguments: ast.expr) -> ast.expr:
    call: ast.Call = _placed(f"{_HELPER}.{name}()", place)[0].value
    call.args = list(arguments)
    return ast.copy_location(call, place)


def _stored(statements: Collection[ast.AST]) -> Iterator[str]:
    names = (node for statement in statements for node in ast.walk(statement) if isinstance(node, ast.Name))
    return (name.id for name in names if isinstance(name.ctx, ast.Store))


class _Rewriter(ast.NodeTransformer):
    def __init__(self, parameters: Collection[str], in_closures: set[str]) -> None:
        self._bound, self._in_closures = set(parameters), in_closures
        self._heads: list[str] = []  # the variables that hold the conditions of the blocks around this place

    def visit_Name(self, node: ast.Name) -> ast.AST:
        if isinstance(node.ctx, ast.Store):
            self._bound.add(node.id)
        return node

    def visit_AugAssign(self, node: ast.AugAssign) -> list[ast.AST]:
        name = node.target.id if isinstance(node.target, ast.Name) else ""
        return [*_placed(f"{_HELPER}.note_update({name})" * bool(name), node), self.generic_visit(node)]

    def visit_BoolOp(self, node: ast.BoolOp) -> ast.AST:
        self.generic_visit(node)
        result = node.values[0]
        for value in node.values[1:]:
            later = _placed("lambda: 0", value)[0].value
            later.body = value
            result = _call("combine", node, ast.Constant(isinstance(node.op, ast.And)), result, later)
        return result

    def visit_UnaryOp(self, node: ast.UnaryOp) -> ast.AST:
        self.generic_visit(node)
        return _call("negate", node, node.operand) if isinstance(node.op, ast.Not) else node

    def visit_IfExp(self, node: ast.IfExp) -> ast.AST:
        self.generic_visit(node)
        return _call("at_run_time", node, node)

    def visit_Return(self, node: ast.Return) -> ast.AST:
        self.generic_visit(node)
        heads = (ast.Name(head, ast.Load()) for head in self._heads)
        node.value = _call("returned", node, node.value or ast.Constant(None), *heads)
        return node

    def _block(self, node: ast.If | ast.For | ast.While) -> list[ast.AST]:
        """What a run-time block assigns to an older variable is a run-time value afterwards."""
        carried = sorted(self._bound.intersection(_stored([*node.body, *node.orelse])))
        if not carried and not any(isinstance(inner, ast.Return) for inner in ast.walk(node)):
            return [self.generic_visit(node)]
        head, field = f"{_HELPER}_{node.lineno}", "iter" if isinstance(node, ast.For) else "test"
        self._heads.append(head)
        self.generic_visit(node)
        self._heads.pop()
        setattr(node, field, ast.NamedExpr(ast.Name(head, ast.Store()), getattr(node, field)))
        condition = "True" if isinstance(node, ast.While) else f"{_HELPER}.is_run_time({head})"
        settle = "if {0}:\n try: {1} = {2}.at_run_time({1})\n except NameError: pass"
        return [node, *(line for name in carried for line in _placed(settle.format(condition, name, _HELPER), node))]

    visit_If = visit_While = _block

    def visit_For(self, node: ast.For) -> list[ast.AST]:
        could_be_played, statements = passes.could_be_played(node, self._in_closures), self._block(node)
        if could_be_played:
            node.iter = _call("passes_of", node, node.iter)
        return statements

    def visit_With(self, node: ast.With) -> Any:
        """`with matmul.iterate() as count:` runs its body once for each block of the result."""
        source, count = node.items[0].context_expr, node.items[0].optional_vars
        if len(node.items) > 1 or getattr(getattr(source, "func", None), "attr", "") != "iterate":
            return self.generic_visit(node)
        loop = ast.For(count or ast.Name(f"{_HELPER}_count", ast.Store()), source, node.body, [])
        return self.visit(ast.copy_location(loop, node))


def _definition(function: types.FunctionType) -> ast.FunctionDef:
    try:
        lines, first = inspect.getsourcelines(function.__code__)
        is_indented = lines[0][:1].isspace()
        tree: Any = ast.parse("if 1:\n" * is_indented + "".join(lines))
        definition = (tree.body[0] if is_indented else tree).body[0]
    except (OSError, SyntaxError):
        definition = None
    if not isinstance(definition, ast.FunctionDef) or definition.name != function.__code__.co_name:
        raise InvalidInput(f"asc.jit needs the source of {function.__name__}: write it with `def`, in a file")
    return ast.increment_lineno(definition, first - 1 - is_indented)


def rewritten(function: types.FunctionType, run_time_parameters: Collection[str]) -> Callable[..., Any]:
    definition, code = _definition(function), function.__code__
    portability.check(definition, function)
    is_pure = not passes.changes_objects(definition.body)
    rewriter = _Rewriter(inspect.signature(function).parameters, passes.names_in_closures(definition))
    definition.body = rewriter.generic_visit(ast.Module(definition.body, [])).body  # type: ignore[attr-defined]
    conversions = "\n".join(f"{name} = {_HELPER}.at_run_time({name})" for name in run_time_parameters)
    definition.body[:0] = _placed(conversions, definition)
    definition.decorator_list = []

    # It is compiled inside another function, so that these names become free variables.
    cells = dict(zip(code.co_freevars, function.__closure__ or (), strict=True)) | {_HELPER: types.CellType(_Helpers)}
    if "range" not in (*cells, *function.__globals__):
        cells["range"] = types.CellType(RunTimeRange)
    own_name = "" if definition.name in cells else f"global {definition.name}"
    [outer] = _placed(f"def outer({', '.join(cells)}): {own_name or 'pass'}", definition)
    outer.body.append(definition)
    module = compile(ast.fix_missing_locations(ast.Module([outer], [])), code.co_filename, "exec", dont_inherit=True)
    inner = _code_in(_code_in(module, "outer"), definition.name)
    passes.note_function(inner, is_pure)
    closure = tuple(cells[name] for name in inner.co_freevars)
    result = types.FunctionType(inner, function.__globals__, function.__name__, function.__defaults__, closure)
    result.__kwdefaults__ = function.__kwdefaults__
    return result


def _code_in(code: types.CodeType, name: str) -> types.CodeType:
    return next(item for item in code.co_consts if isinstance(item, types.CodeType) and item.co_name == name)
