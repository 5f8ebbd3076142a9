"""Which of an instruction's signatures a given chip has."""

from ascsim.isa import arch_of
from ascsim.isa.model import Instruction, Signature
from ascsim.platform import Platform


class Legality:
    def __init__(self, platform: Platform) -> None:
        self.arch = arch_of(platform)
        # The chip's tables write a type either way: f16 or float16.
        short_names = {dtype.name: dtype.short for dtype in self.arch.dtypes.values()}
        self._tokens = {
            name.removeprefix("Intrinsic_"): {
                short_names.get(token.strip(), token.strip()) for token in types.split(",")
            }
            for name, types in platform.instructions("ai_core").items()
        }

    def allows(self, signature: Signature) -> bool:
        """A chip file with no instruction table restricts nothing."""
        if not signature.intrinsic or not self._tokens:
            return True
        return signature.token in self._tokens.get(signature.intrinsic, ())

    def signatures(self, entry: Instruction) -> list[Signature]:
        return [signature for signature in entry.signatures if self.allows(signature)]
