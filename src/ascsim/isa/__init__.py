"""The instruction table: every simulated instruction, defined once."""

from ascsim.isa import buffers, cube, movement, reduction, registers, scalar, selection, sync, vector
from ascsim.isa.model import FUNCTIONS, INSTRUCTIONS, RECORDS

__all__ = ["FUNCTIONS", "INSTRUCTIONS", "RECORDS"]

# Importing a family fills the registries.
FAMILIES = (buffers, cube, movement, reduction, registers, scalar, selection, sync, vector)
