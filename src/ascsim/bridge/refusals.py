"""What our headers call to end a program that cannot go on."""

from ascsim.errors import InvalidInput, Unsupported


def launch_without_configuration(name: str) -> None:
    raise InvalidInput(f"the kernel {name} is called without <<<blocks, 0, stream>>>")


def wrong_argument_count(name: str, wanted: int, given: int) -> None:
    raise InvalidInput(f"{name} takes {wanted} arguments, and is launched with {given}")


def device_call_on_host() -> None:
    raise InvalidInput("host code calls a function that exists only inside a kernel")


def unsupported(name: str) -> None:
    raise Unsupported(f"{name} is not simulated for dav-2201")
