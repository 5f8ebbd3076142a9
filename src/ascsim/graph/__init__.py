"""Tile graphs: the records that a scheduler runs from, and compiled graphs. See docs/tile-graphs.md."""

from ascsim.graph.compiled import Graph
from ascsim.graph.enums import CoreType, DataType
from ascsim.graph.fields import GraphError
from ascsim.graph.parameters import Argument, InvokeInfo, Parameter, ParamKind, ParamLoc, SubfuncParam, TensorInfo
from ascsim.graph.topology import Entry, Topology

__all__ = [
    "Argument",
    "CoreType",
    "DataType",
    "Entry",
    "Graph",
    "GraphError",
    "InvokeInfo",
    "ParamKind",
    "ParamLoc",
    "Parameter",
    "SubfuncParam",
    "TensorInfo",
    "Topology",
]
