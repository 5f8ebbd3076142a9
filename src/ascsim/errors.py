"""The exceptions that ascsim raises."""


class Error(Exception):
    """The base of every error that ascsim raises."""


class InvalidInput(Error):
    """A wrong call, an unreadable input or a compile error."""


class Unsupported(Error):
    """A real API or chip that is not simulated yet."""


class KernelError(Error):
    """A kernel that was launched from Python raised an exception, trapped or crashed."""


def status_of(error: BaseException) -> str:
    """The status of a run that this error has ended."""
    return (
        "unsupported" if isinstance(error, Unsupported) else "invalid" if isinstance(error, InvalidInput) else "failed"
    )


def error_for(status: str, message: str) -> Error:
    return {"invalid": InvalidInput, "unsupported": Unsupported, "failed": KernelError}[status](message)
