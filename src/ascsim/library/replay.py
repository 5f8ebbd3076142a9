"""A call with the same arguments issues the same instructions, so they are worked out once and then issued again.

That makes the calls of a kernel's loop several times cheaper. Whatever a function does to the engine, other than
an instruction, goes through `do`, as `calls` does.
"""

from collections.abc import Callable, Hashable, Mapping
from typing import Any, NamedTuple

from ascsim.isa.dav2201 import ARCH
from ascsim.kernel import core, scalars
from ascsim.kernel.buffers import pop_stack_buffer
from ascsim.kernel.structs import Struct
from ascsim.kernel.tensors import LocalTensor

_MAX_STEPS = 100_000  # kept in all, which is some 30 MB
# In a tag, the buffer and its lease. A queue's tensor has a new lease on each pass.
_OWNER, _BUFFER = (1 << 48) - 1, (1 << 32) - 1


class _Step(NamedTuple):
    function: Callable[..., object] | None  # None for an instruction
    words: tuple[Any, ...]
    tags: tuple[int, ...] = ()  # their places among the words


class Script:
    def __init__(self, owners: list[int]) -> None:
        self.owners = owners
        self.steps: list[_Step] = []
        self.stack: LocalTensor | None = None
        self.is_repeatable = True


_scripts: dict[Hashable, Script] = {}
_kept_steps = 0


def do(function: Callable[..., object], *words: Any) -> None:
    function(*words)
    if script := core.current().script:
        script.steps.append(_Step(function, words))


def depends_on_data() -> None:
    if script := core.current().script:
        script.is_repeatable = False


def stack() -> LocalTensor:
    """What the TPipe has not given out."""
    space = pop_stack_buffer(scalars.uint8)
    if script := core.current().script:
        script.stack = space
    return space


def _key(value: Any) -> Hashable:
    kind: type = type(value)
    if isinstance(value, LocalTensor):
        return (
            value.address,
            value.tag & ~_OWNER,
            value.buffer,
            value.length,
            value.shape_info and bytes(value.shape_info),
        )
    if isinstance(value, Struct):
        return kind, value.pack()
    if kind is scalars.Scalar:
        return _key(value.value)
    if kind in (list, tuple):
        return tuple(map(_key, value))
    if value is None or isinstance(value, int | scalars.DataType):
        return value
    # 0.0 and -0.0 are equal, and must not be taken for each other. Anything else may print less than it holds.
    return value.hex() if isinstance(value, float) else object()


def _play(script: Script, owners: list[int]) -> bool:
    moves = {old: new - old for old, new in zip(script.owners, owners, strict=True) if old != new}
    if script.stack is not None:
        space = pop_stack_buffer(scalars.uint8)
        if (space.address, space.length) != (script.stack.address, script.stack.length):
            return False
        moves[script.stack.tag & _OWNER] = (space.tag & _OWNER) - (script.stack.tag & _OWNER)
    issue = core.current().issue
    for function, words, tags in script.steps:
        if function:
            function(*words)
            continue
        moved = list(words)
        for place in tags:
            moved[place] += moves.get(moved[place] & _OWNER, 0)
        issue(*moved)
    return True


def run(function: Callable[..., Any], given: Mapping[str, Any], work: Callable[[], Any]) -> Any:
    """`work` is the call of `function` with the `given` arguments."""
    global _kept_steps
    owners = [value.tag & _OWNER for value in given.values() if isinstance(value, LocalTensor)]
    # One buffer under two leases is a use after FreeTensor, whose finding must name the right operand.
    if len(set(owners)) != len({owner & _BUFFER for owner in owners}):
        return work()
    key = (function, *given, *map(_key, given.values()))
    if key in _scripts and _play(_scripts[key], owners):
        return None
    running, script = core.current(), Script(owners)
    issue = running.issue

    def record(op: int, *words: int) -> int:
        script.steps.append(_Step(None, (op, *words), tuple(range(2, 2 * len(ARCH.instructions[op].operands) + 1, 2))))
        return issue(op, *words)

    running.issue, running.script = record, script
    try:
        result = work()
    finally:
        running.issue, running.script = issue, None
    if script.is_repeatable and result is None and len(script.steps) <= _MAX_STEPS:
        _kept_steps += len(script.steps)
        if _kept_steps > _MAX_STEPS:
            _scripts.clear()
            _kept_steps = len(script.steps)
        _scripts[key] = script
    return result
