"""Synchronisation that the chip builds on polling GM. Here each is a primitive, so that its polling is no race."""

import ctypes

from ascsim.engine.native import engine
from ascsim.engine.routines.step import BLOCK, Step, undefined
from ascsim.isa import sync
from ascsim.isa.dav2201 import ARCH

# The second word of a key, where it is not a mailbox's state.
_BARRIER, _TURN, _GROUP = 2, 3, 4


def _drain(step: Step) -> bool:
    """Returns whether this core takes part, which only vector cores do. They wait for their pipes first."""
    if takes_part := not step.core()[2]:
        step.issue(sync.BARRIER, pipe=ARCH.pipe_all)
    return takes_part


def _use_workspaces(step: Step, offset: int, size: int, needs_zeros: bool = True) -> int:
    """Checks the bytes of GM that the real call would poll, and returns their address."""
    address = step.operand("gmWorkspace").address + offset
    step.check_bounds("gmWorkspace", offset, size)
    engine.mark_workspace(address)
    if needs_zeros and engine.undefined_bytes(address, size):
        step.report("uninitialized.workspace", "gmWorkspace")
    elif needs_zeros and any(memoryview(ctypes.string_at(address, size)).cast("i")[:: BLOCK // 4]):
        step.report("parameter.workspace", "gmWorkspace")
    step.store("ubWorkspace", undefined(size))
    _drain(step)
    return address


def software_sync_all(step: Step) -> None:
    index, cores, _ = step.core()
    cores = step["usedCores"] or cores
    if _drain(step) and index < cores:
        address = _use_workspaces(step, 0, cores * BLOCK)
        key = (address, _BARRIER, step.next_round(address, _BARRIER, 0))
        step.signal(key)
        step.wait(key, cores, cores, "deadlock.barrier")


def _mailbox(step: Step) -> int:
    return _use_workspaces(step, (step["slots"] * step["eventID"] + step["blockIdx"]) * BLOCK, BLOCK)


def mailbox_set(step: Step) -> None:
    if _drain(step):
        slot = _mailbox(step)
        # Each set but the first waits for the one before it to be taken.
        if turn := step.next_round(slot, 1, 0, shared=True):
            step.wait((slot, 0, turn - 1), 1, 1, "deadlock.mailbox")
        step.signal((slot, 1, turn))


def mailbox_wait(step: Step) -> None:
    if _drain(step):
        slot = _mailbox(step)
        turn = step.next_round(slot, 0, 0, shared=True)
        step.wait((slot, 1, turn), 1, 1, "deadlock.mailbox")
        step.signal((slot, 0, turn))


def start_turns(step: Step) -> None:
    if _drain(step):
        size = step.core()[1] * BLOCK
        # The count of turns follows the copy of the workspace. This is no barrier between the cores.
        step.store("ubWorkspace", undefined(4), offset=size)
        _use_workspaces(step, 0, size, needs_zeros=False)


def _turn(step: Step, counter: int) -> tuple[int, int]:
    """The workspace, and this core's place in an order that goes round the cores."""
    index, cores, _ = step.core()
    address = step.operand("gmWorkspace").address
    return address, step.next_round(address, _TURN, counter) * cores + index


def wait_turn(step: Step) -> None:
    if _drain(step):
        address, turn = _turn(step, 0)
        if turn:
            step.wait((address, _TURN, turn - 1), 1, 1, "deadlock.mailbox")


def pass_turn(step: Step) -> None:
    if _drain(step):
        address, turn = _turn(step, 1)
        step.signal((address, _TURN, turn))


def group_arrive(step: Step) -> None:
    if not step.core()[2]:
        step.signal((step.operand("groupWorkspace").address, _GROUP, step["round"]), "MTE3")


def group_wait(step: Step) -> None:
    if not step.core()[2]:
        key = (step.operand("groupWorkspace").address, _GROUP, step["round"])
        step.wait(key, step["arriveSize"], step["waitSize"], "deadlock.barrier")
