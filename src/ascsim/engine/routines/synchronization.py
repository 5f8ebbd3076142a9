"""Synchronisation that the chip builds on polling GM. Here each is a primitive, so that its polling is no race."""

import ctypes

import numpy as np

from ascsim.engine.native import engine
from ascsim.engine.routines.step import BLOCK, Step, cells_of, undefined
from ascsim.isa import sync
from ascsim.isa.dav2201 import ARCH

# The second word of a key, where it is not a mailbox's state.
_BARRIER, _TURN, _GROUP, _GROUP_LEFT = 2, 3, 4, 5
# A group's workspace has a line for each member, with counts of arrivals and waits. They are sent from UB's end.
_GROUP_LINE, _GROUP_COUNTS, _GROUP_UB = 512, (0, 64), 1600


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
        step.store("ubWorkspace", cells_of(np.array([1], np.int32)), offset=size)
        _use_workspaces(step, 0, size, needs_zeros=False)


def _turn(step: Step, counter: int) -> tuple[int, int]:
    """The workspace, and this core's place in an order that goes round the cores."""
    index, cores, _ = step.core()
    address = step.operand("gmWorkspace").address
    rounds = step.next_round(address, _TURN, counter)
    if (step.load("ubWorkspace", 4, offset=cores * BLOCK)[0] != cells_of(np.array([rounds + 1], np.int32))).any():
        step.report("parameter.turn_count", "ubWorkspace")
    step.store("ubWorkspace", undefined(cores * BLOCK))
    step.store("ubWorkspace", cells_of(np.array([rounds + 1 + counter], np.int32)), offset=cores * BLOCK)
    _drain(step)
    return address, rounds * cores + index


def wait_turn(step: Step) -> None:
    if _drain(step):
        address, turn = _turn(step, 0)
        if turn:
            step.wait((address, _TURN, turn - 1), 1, 1, "deadlock.mailbox")


def pass_turn(step: Step) -> None:
    if _drain(step):
        address, turn = _turn(step, 1)
        step.signal((address, _TURN, turn))


def open_group(step: Step) -> None:
    if not step.core()[2]:
        step.spoil("ub", _GROUP_UB, engine.memory_size(ARCH.memory_names.index("UB")) - _GROUP_UB)


def _count_in_group(step: Step, members: int, count_at: int) -> int:
    """Returns the workspace. Its counts stay in GM, as on the chip, so the next launch needs it cleared again."""
    address, lines = step.operand("groupWorkspace").address, max(step["arriveSize"], step["waitSize"])
    if not 0 <= step["index"] < members:
        step.report("parameter.group_index", value=step["index"], size=members)
    step.check_bounds("groupWorkspace", 0, (lines - 1) * _GROUP_LINE + _GROUP_COUNTS[1] + BLOCK)
    engine.mark_workspace(address)
    if not step.next_round(address, _GROUP, 0, shared=True):
        places = [address + line * _GROUP_LINE + count for line in range(lines) for count in _GROUP_COUNTS]
        if any(engine.undefined_bytes(place, 4) for place in places):
            step.report("uninitialized.workspace", "groupWorkspace")
        elif any(ctypes.c_int32.from_address(place).value for place in places):
            step.report("parameter.workspace", "groupWorkspace")
    for line in range(lines):
        ctypes.c_int32.from_address(address + line * _GROUP_LINE + count_at).value += 1
    open_group(step)
    step.set_register("atomic_op", 0)
    return address


def group_arrive(step: Step) -> None:
    if not step.core()[2]:
        address, number = _count_in_group(step, step["arriveSize"], _GROUP_COUNTS[0]), step["round"]
        if number:
            step.wait((address, _GROUP_LEFT, number - 1), step["waitSize"], step["arriveSize"], "deadlock.barrier")
        step.signal((address, _GROUP, number), "MTE3")


def group_wait(step: Step) -> None:
    if not step.core()[2]:
        address, number = _count_in_group(step, step["waitSize"], _GROUP_COUNTS[1]), step["round"]
        step.wait((address, _GROUP, number), step["arriveSize"], step["waitSize"], "deadlock.barrier")
        step.signal((address, _GROUP_LEFT, number), "MTE3")
