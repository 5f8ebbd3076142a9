"""The words for a signal that has ended a program, a kernel or a function of an operator's host code."""

import signal

_CAUSES: dict[int, str] = {
    signal.SIGSEGV: "a null or wild pointer",
    signal.SIGBUS: "a wild pointer",
    signal.SIGFPE: "an integer division by zero",
    signal.SIGABRT: "an abort, a failed assertion or an uncaught exception",
    signal.SIGKILL: "something outside it, perhaps for lack of memory",
}


def described(what: str, number: int, is_overflow: bool | None, where: str = "") -> str:
    """`is_overflow` is None if the crash left no word of itself, as on a thread that has run out of stack."""
    name = signal.Signals(number).name if number in set(signal.Signals) else f"signal {number}"
    cause = "a stack overflow" if is_overflow else _CAUSES.get(number)
    if number == signal.SIGSEGV and is_overflow is None:
        cause = f"{cause}, or a stack overflow"
    return f"{what} was ended by {name}{where}" + (f": {cause}" if cause else "")
