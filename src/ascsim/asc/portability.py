"""Python that runs here and that pyasc's compiler refuses. It gets a warning, so that the chip holds no surprise."""

import ast
import builtins
import types
import warnings
from collections.abc import Iterator
from typing import Any

_SYNTAX = {
    ast.Break: "`break`",
    ast.Continue: "`continue`",
    ast.FunctionDef: "a nested `def`",
    ast.Lambda: "`lambda`",
    ast.Try: "`try`",
    ast.Raise: "`raise`",
    ast.Dict: "a dict display",
    ast.Starred: "`*` unpacking",
    ast.NamedExpr: "`:=`",
    **dict.fromkeys((ast.Import, ast.ImportFrom), "`import`"),
    **dict.fromkeys((ast.Global, ast.Nonlocal), "`global` or `nonlocal`"),
    **dict.fromkeys((ast.ListComp, ast.SetComp, ast.DictComp, ast.GeneratorExp), "a comprehension"),
}
_BUILTINS = "dict float int isinstance issubclass len list range repr str tuple type".split()
# These are for looking into a kernel here, and everyone knows to take them out.
_DEBUGGING = ("print", "breakpoint")


class PortabilityWarning(UserWarning):
    """A kernel uses Python that runs under ascsim, and that pyasc cannot compile."""


def warn(file: str, line: int, what: str, module_globals: dict[str, Any], fate: str = "cannot compile it") -> None:
    registry = module_globals.setdefault("__warningregistry__", {})
    message = f"{what} runs here, but pyasc {fate}"
    warnings.warn_explicit(message, PortabilityWarning, file, line, module_globals.get("__name__"), registry)


def _refusal(node: ast.AST, function: types.FunctionType) -> str | None:
    if isinstance(node, ast.BoolOp) and len(node.values) > 2:
        return "`and` or `or` with more than two operands"
    if isinstance(node, ast.Compare) and len(node.ops) > 1:
        return "a chained comparison"
    if isinstance(node, ast.Compare) and isinstance(node.ops[0], ast.In | ast.NotIn):
        return "`in`"
    if isinstance(node, ast.For) and not isinstance(node.iter, ast.Call):
        return "a `for` over anything but a range"
    if isinstance(node, ast.Name) and node.id in vars(builtins) and node.id not in _BUILTINS:
        code = function.__code__
        own = (*code.co_varnames, *code.co_cellvars, *code.co_freevars, *function.__globals__)
        return None if node.id in own else f"the built-in `{node.id}`"
    return _SYNTAX.get(type(node))


def _nodes(node: ast.AST) -> Iterator[ast.AST]:
    if not (isinstance(node, ast.Call) and isinstance(node.func, ast.Name) and node.func.id in _DEBUGGING):
        yield node
        for child in ast.iter_child_nodes(node):
            if child is not getattr(node, "annotation", None):
                yield from _nodes(child)


def _names(nodes: list[Any], context: type) -> set[str]:
    found = (inner for node in nodes for inner in ast.walk(node) if isinstance(inner, ast.Name))
    return {name.id for name in found if isinstance(name.ctx, context)}


def check(definition: ast.FunctionDef, function: types.FunctionType) -> None:
    for node in (node for statement in definition.body for node in _nodes(statement)):
        if isinstance(node, ast.While) and _names([node.test], ast.Load) & _names(node.body, ast.Store):
            loop, fate = "a `while` on a variable that its body changes", "tests the value from before the loop"
            warn(function.__code__.co_filename, node.lineno, loop, function.__globals__, fate)
        if what := _refusal(node, function):
            warn(function.__code__.co_filename, vars(node)["lineno"], what, function.__globals__)
