"""What our headers call about a program that is wrong."""

from ascsim.bridge.runtime import Runtime
from ascsim.device.server import server
from ascsim.errors import InvalidInput, Unsupported
from ascsim.isa import ARCHS


def launch_without_configuration(name: str) -> None:
    raise InvalidInput(f"the kernel {name} is called without <<<blocks, 0, stream>>>")


def wrong_argument_count(name: str, wanted: int, given: int) -> None:
    raise InvalidInput(f"{name} takes {wanted} arguments, and is launched with {given}")


def device_call_on_host() -> None:
    raise InvalidInput("host code calls a function that exists only inside a kernel")


def tensor_in_wrong_memory() -> None:
    raise InvalidInput("a Copy or Mmad of the tensor API is given a tensor in another memory than its atom takes")


def unsupported(name: str) -> None:
    raise Unsupported(f"{name} is not simulated for {server.run.arch.name}")


def no_such_cast() -> None:
    raise InvalidInput("Reg::Cast does not exist between these types")


def built_for(number: int) -> None:
    """A module says this as it is loaded."""
    server.prefer(ARCHS[number])


def narrowed(runtime: Runtime, target: str, value: int, bits: int) -> None:
    if server.run.options.check:
        kept = value % (1 << bits)
        server.run.findings.add("parameter.narrowed", runtime.site, target=target, value=value, bits=bits, kept=kept)


def doubted(warning: str) -> None:
    """A module says this as it is loaded, so that it is heard however the module was built."""
    server.run.sink({"note": warning})
