"""The exceptions that ascsim raises."""


class Error(Exception):
    """The base of every error that ascsim raises."""


class InvalidInput(Error):
    """A wrong call, an unreadable input or a compile error."""


class Unsupported(Error):
    """A real API or chip that is not simulated yet."""


class KernelError(Error):
    """A kernel that was launched from Python raised an exception, trapped or crashed."""
