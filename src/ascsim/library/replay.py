"""A call with the same arguments issues the same instructions, so they are worked out once and then issued again.

That makes the calls of a kernel's loop several times cheaper. Whatever a function does to the engine, other than
an instruction, goes through `do`, as `calls` does.
"""

import collections
import functools
from collections.abc import Callable, Hashable, Mapping
from typing import Any

from ascsim.engine.issuing import Operand, by_position
from ascsim.isa.dav2201 import ARCH
from ascsim.kernel import core, scalars
from ascsim.kernel.buffers import pop_stack_buffer
from ascsim.kernel.structs import Struct
from ascsim.kernel.tensors import LocalTensor

_MAX_STEPS = 100_000  # kept in all, which is some 30 MB
_NO_OWNER = Operand(0, 0, 0)
Action = Callable[[], object]


class Script:
    def __init__(self, owners: list[Operand]) -> None:
        self.owners = owners  # the operands of the call's tensors, and then the stack's if it took that
        self.steps: list[tuple[Action | None, Any]] = []  # an action, or the arguments of an instruction
        self.stack: LocalTensor | None = None
        self.is_repeatable = True

    @functools.cached_property
    def _uses(self) -> list[list[tuple[int, int]]]:
        """Readies the steps for their first replay. For each owner, the steps and the places that have its lease."""
        uses = collections.defaultdict(list)
        for index, (action, call) in enumerate(self.steps):
            if not action:
                op, given, params = call
                self.steps[index] = None, by_position(op, given, params) if params else [op, *given]
                for place, operand in enumerate(given[: len(ARCH.instructions[op].operands)], 1):
                    uses[operand.buffer, operand.lease].append((index, place))
        return [uses[owner.buffer, owner.lease] for owner in self.owners]

    def play(self, owners: list[Operand]) -> bool:
        if self.stack:
            space = pop_stack_buffer(scalars.uint8)
            if (space.address, space.length) != (self.stack.address, self.stack.length):
                return False
            owners = [*owners, space.operand]
        uses, steps, issue = self._uses, self.steps.copy(), core.current().issue
        # A queue's tensor has a new lease on each pass.
        for old, new, own_uses in zip(self.owners, owners, uses, strict=True):
            for index, place in () if old == new else own_uses:
                words = steps[index][1].copy()
                words[place], steps[index] = words[place].owned_like(new), (None, words)
        for action, words in steps:
            (action or issue)(*words)
        return True


_scripts: dict[Hashable, Script] = {}
_kept_steps = 0


def do(action: Action) -> None:
    action()
    if script := core.current().script:
        script.steps.append((action, ()))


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
        script.steps.append((None, (op, given, params)))
        return issue(op, *given, **params)

    running.issue, running.script = record, script
    try:
        result = work()
    finally:
        running.issue, running.script = issue, None
    script.owners += [script.stack.operand] if script.stack else []
    if script.is_repeatable and result is None and len(script.steps) <= _MAX_STEPS:
        _kept_steps += len(script.steps)
        if _kept_steps > _MAX_STEPS:
            _scripts.clear()
            _kept_steps = len(script.steps)
        _scripts[key] = script
    return result
