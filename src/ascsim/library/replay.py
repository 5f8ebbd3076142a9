"""A call with the same arguments issues the same instructions, so they are worked out once and then issued again.

That makes the calls of a kernel's loop several times cheaper. Whatever a function does to the engine, other than
an instruction, goes through `do`, as `calls` does.
"""

import functools
from collections.abc import Callable, Hashable, Mapping
from typing import Any

from ascsim.engine.issuing import Operand, by_position
from ascsim.kernel import core, scalars
from ascsim.kernel.buffers import pop_stack_buffer
from ascsim.kernel.structs import Struct
from ascsim.kernel.tensors import LocalTensor

_MAX_STEPS = 100_000  # kept in all, which is some 30 MB
_NO_OWNER = Operand(0, 0, 0)
Action = Callable[[], object]


class Script:
    """`owners` are the operands of the call's tensors. A queue's tensor has a new lease on each pass."""

    def __init__(self, owners: list[Operand]) -> None:
        self._owners = owners
        self.steps: list[Action | tuple[int, tuple[Any, ...], dict[str, int]]] = []
        self.stack: LocalTensor | None = None
        self.is_repeatable = True

    @functools.cached_property
    def _prepared(self) -> list[tuple[Action | None, list[Any], list[tuple[int, int]]]]:
        """An action, or an instruction's arguments with the place and the owner of each operand that has one."""
        owners = [*self._owners, self.stack.operand] if self.stack else self._owners
        numbers = {(owner.buffer, owner.lease): number for number, owner in enumerate(owners)}

        def prepare(op: int, given: tuple[Any, ...], params: dict[str, int]) -> Any:
            keys = enumerate(((each.buffer, each.lease) for each in given if type(each) is Operand), 1)
            words = by_position(op, given, params) if params else [op, *given]
            return None, words, [(place, numbers[key]) for place, key in keys if key in numbers]

        self._recorded_owners = owners
        return [prepare(*step) if isinstance(step, tuple) else (step, [], []) for step in self.steps]

    def play(self, owners: list[Operand]) -> bool:
        if self.stack:
            space = pop_stack_buffer(scalars.uint8)
            if (space.address, space.length) != (self.stack.address, self.stack.length):
                return False
            owners = [*owners, space.operand]
        steps, issue = self._prepared, core.current().issue
        have_changed = owners != self._recorded_owners
        for action, words, owned in steps:
            if action:
                action()
                continue
            if have_changed:
                words = words.copy()
                for place, owner in owned:
                    words[place] = words[place].owned_like(owners[owner])
            issue(*words)
        return True


_scripts: dict[Hashable, Script] = {}
_kept_steps = 0


def do(action: Action) -> None:
    action()
    if script := core.current().script:
        script.steps.append(action)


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
        operand, shape = value.operand, value.shape_info and bytes(value.shape_info)
        return operand.owned_like(_NO_OWNER), operand.buffer, value.length, shape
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


def run(function: Callable[..., Any], given: Mapping[str, Any], work: Callable[[], Any]) -> Any:
    """`work` is the call of `function` with the `given` arguments."""
    global _kept_steps
    owners = [value.operand for value in given.values() if isinstance(value, LocalTensor)]
    # One buffer under two leases is a use after FreeTensor, whose finding must name the right operand.
    if len({(owner.buffer, owner.lease) for owner in owners}) != len({owner.buffer for owner in owners}):
        return work()
    key = (function, *given, *map(_key, given.values()))
    if key in _scripts and _scripts[key].play(owners):
        return None
    running, script = core.current(), Script(owners)
    issue = running.issue

    def record(op: int, *given: Any, **params: int) -> int:
        script.steps.append((op, given, params))
        return issue(op, *given, **params)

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
