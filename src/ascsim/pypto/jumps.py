"""Python can leave a `pypto.loop` early, and the vendor's compiler cannot. Only the source shows every such jump."""

import ast
import functools
import linecache
from collections.abc import Iterator, Sequence
from types import CodeType, FrameType

from ascsim.graph.tensors import error_at
from ascsim.report import Location


def _jumps(statements: Sequence[ast.AST], is_nested: bool = False) -> Iterator[ast.stmt]:
    for node in statements:
        if isinstance(node, ast.Return) or (isinstance(node, ast.Break | ast.Continue) and not is_nested):
            yield node
        elif isinstance(node, ast.For | ast.While):
            yield from _jumps(node.body, is_nested=True)
        elif not isinstance(node, ast.FunctionDef | ast.expr):
            yield from _jumps(list(ast.iter_child_nodes(node)), is_nested)


@functools.lru_cache(maxsize=64)
def _first_jumps(source: str) -> dict[int, ast.stmt]:
    """By the line of each `for` that goes straight over a loop of PyPTO's."""
    try:
        tree = ast.parse(source)
    except SyntaxError:  # the file has changed since it was imported
        return {}
    return {
        node.iter.lineno: jump
        for node in ast.walk(tree)
        if isinstance(node, ast.For) and isinstance(node.iter, ast.Call)
        if ast.unparse(node.iter.func).rpartition(".")[2] in ("loop", "loop_unroll")
        if (jump := next(_jumps(node.body), None))
    }


@functools.lru_cache(maxsize=1024)
def _jumps_near(code: CodeType, file: str) -> dict[int, ast.stmt]:
    linecache.checkcache(file)
    return _first_jumps("".join(linecache.getlines(file)))


def refuse(caller: FrameType) -> None:
    file = caller.f_code.co_filename
    if jump := _jumps_near(caller.f_code, file).get(caller.f_lineno):
        problem = f"PyPTO allows no `{type(jump).__name__.lower()}` in a pypto.loop; put the rest under an `if`"
        raise error_at((Location(file, jump.lineno),), problem)
