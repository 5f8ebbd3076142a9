"""Operators: a definition, shape inference, a tiling function and a kernel, run as one call. See docs/operators.md."""

from ascsim.operators.comparison import Comparison, Reference, compare
from ascsim.operators.definition import Attribute, Definition, Parameter
from ascsim.operators.in_python import define
from ascsim.operators.operator import Operator

__all__ = ["Attribute", "Comparison", "Definition", "Operator", "Parameter", "Reference", "compare", "define"]
