"""What C++ host code declares as it is loaded: OpDef, IMPL_OP_OPTILING and the like. See host/registries.h."""

import itertools
import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from ascsim.elements import TYPE_NAMES
from ascsim.errors import InvalidInput
from ascsim.operators.definition import Attribute, Definition, Parameter
from ascsim.tiling.formats import FORMAT_NAMES

_KINDS = {1: "optional", 2: "required", 3: "dynamic"}
_FOLLOWS = {"DataType": (0, 1), "Format": (0, 2), "shape": (0, 3)}
_ZEROS = {"int": 0, "bool": False, "float": 0.0, "str": ""}
_MAX_COMBINATIONS = 1 << 16


@dataclass(eq=False)
class Node:
    """An object of the C++ interface, with the last arguments of each of its methods."""

    role: str
    name: str
    calls: dict[str, list[Any]] = field(default_factory=dict)
    parts: dict[tuple[str, str], int] = field(default_factory=dict)
    entries: dict[str, Any] = field(default_factory=dict)  # of AddConfig or ExtendCfgInfo

    def named(self, role: str) -> dict[str, "Node"]:
        return {name: NODES[number] for (kind, name), number in self.parts.items() if kind == role}

    def first(self, method: str, default: Any = None) -> Any:
        return self.calls.get(method, [default])[0]


# A node's number is its position. None has the number 0.
NODES = [Node("", "")]


def _copied(number: int) -> int:
    node = NODES[number]
    parts = {key: _copied(part) for key, part in node.parts.items()}
    NODES.append(Node(node.role, node.name, dict(node.calls), parts, dict(node.entries)))
    return len(NODES) - 1


def tell(number: int, method: str, *values: Any) -> int:
    node = NODES[number]
    if method == "AddConfig":
        # It is taken by value, and may then be changed for another chip.
        node.entries[values[0]] = _copied(values[1])
    elif method == "ExtendCfgInfo":
        node.entries[values[0]] = values[1]
    elif method == "DataDependency":
        node.calls.setdefault(method, []).extend(values[0])
    elif number and method not in ("Input", "Output", "Attr"):
        node.calls[method] = list(values)
    else:
        key = (method, "".join(values))
        if not number or key not in node.parts:
            node.parts[key] = len(NODES)
            NODES.append(Node(*key))
        return node.parts[key]
    return 0


def _attribute(node: Node) -> Attribute:
    kind, *default = node.calls.get("Kind", ["int"])
    if node.first("AttrType", 2) == 2:
        return Attribute(node.name, kind)
    return Attribute(node.name, kind, default[0] if default else _ZEROS.get(kind, []))


class Declared:
    """All that a library's nodes say about one operator type."""

    def __init__(self, op_type: str, nodes: Sequence[Node], families: Sequence[str]) -> None:
        self.type, self._families = op_type, families
        own = [node for node in nodes if node.name == op_type and node.role in ("Definition", "Functions")]
        self._own = sorted(own, key=lambda node: node.role)
        # Each function's address, and what was registered with it.
        self.calls = {method: values for node in self._own for method, values in node.calls.items()}
        self.configs = {family: NODES[number] for node in self._own for family, number in node.entries.items()}
        self._config = next((self.configs[family] for family in families if family in self.configs), NODES[0])
        self.settings: dict[str, str] = self._config.entries
        self.inputs, self.outputs = self._parameters("Input"), self._parameters("Output")
        # Those that the kernel takes as they are, with their strides.
        self.strided = {node.name for node in self.inputs + self.outputs if "IgnoreContiguous" in node.calls}
        # Those that only the aclnn functions of this version, or of a later one, take.
        nodes = [*self.inputs, *self.outputs, *self._own[0].named("Attr").values()]
        self.versions: dict[str, int] = {node.name: node.first("Version") for node in nodes if node.first("Version")}

    @property
    def is_for_other_chips(self) -> bool:
        return bool(self.configs) and not self.configs.keys() & self._families

    def _parameters(self, role: str) -> list[Node]:
        """A chip's configuration may declare a parameter anew."""
        own, special = self._own[0].named(role), self._config.named(role)
        both = {name: (own.get(name, NODES[0]), special.get(name, NODES[0])) for name in own | special}
        return [Node(role, name, first.calls | second.calls) for name, (first, second) in both.items()]

    def _leader(self, node: Node, what: str) -> Node:
        """The parameter at the end of a chain of Follow."""
        for _ in range(len(self.inputs) + 1):
            name, follows = node.calls.get("Follow", ["", -1])
            if follows not in _FOLLOWS[what]:
                return node
            if not (leaders := [entry for entry in self.inputs if entry.name == name]):
                raise InvalidInput(f"`{node.name}` follows `{name}`, which is no input of {self.type}")
            node = leaders[0]
        raise InvalidInput(f"the inputs of {self.type} follow one another in a circle")

    def _columns(self) -> dict[tuple[Node, str], list[int]]:
        """DataTypeList and FormatList combine with everything, so they multiply the columns."""
        leaders = {
            (node, what): self._leader(node, what)
            for node in self.inputs + self.outputs
            for what in ("DataType", "Format")
        }
        lists = {(node, what): node.first(f"{what}List") for node, what in leaders if f"{what}List" in node.calls}
        fixed = {key: key[0].first(key[1]) for key in leaders if key[1] in key[0].calls and key not in lists}
        count = max(map(len, fixed.values()), default=1)
        for (node, what), column in fixed.items():
            if len(column) != count:
                raise InvalidInput(
                    f"{self.type} has {count} combinations, and `{node.name}` lists {len(column)} in {what}"
                )
        if not 0 < count * math.prod(map(len, lists.values())) <= _MAX_COMBINATIONS:
            raise InvalidInput(f"{self.type} must have from 1 to {_MAX_COMBINATIONS} combinations of types and formats")
        rows = [
            {key: column[k] for key, column in fixed.items()} | dict(zip(lists, choice, strict=True))
            for k in range(count)
            for choice in itertools.product(*lists.values())
        ]
        for (node, what), leader in leaders.items():
            if what == "DataType" and (leader, what) not in rows[0]:
                raise InvalidInput(f"`{node.name}` of {self.type} has no DataType")
        return {key: [row.get((leader, key[1]), 2) for row in rows] for key, leader in leaders.items()}

    def _listed(self, method: str, nodes: list[Node]) -> list[Node]:
        lists = (node.calls.get(method, []) for node in self._own)
        indices = {
            index for values in lists for item in values for index in (item if isinstance(item, list) else [item])
        }
        return [node for index, node in enumerate(nodes) if index in indices]

    def definition(self) -> Definition:
        columns = self._columns()
        constant, computed = self._listed("DataDependency", self.inputs), self._listed("ComputedShapes", self.outputs)

        def parameter(node: Node) -> Parameter:
            codes, initial = columns[node, "DataType"], node.first("InitValue", [])
            by_type = dict(zip(node.first("DataType") or node.first("DataTypeList") or (), initial, strict=False))
            leader = self._leader(node, "shape")
            return Parameter(
                node.name,
                [TYPE_NAMES.get(code, "undefined") for code in codes],
                formats=[FORMAT_NAMES.get(code, "RESERVED") for code in columns[node, "Format"]],
                kind=_KINDS.get(node.first("ParamType"), "required"),
                is_constant=node in constant or "ValueDepend" in node.calls,
                shape_like="" if leader is node or node.role == "Input" else leader.name,
                initial_values=[by_type.get(code, initial[0]) for code in codes] if initial else (),
                is_shape_computed=node in computed or "OutputShapeDependOnCompute" in node.calls,
            )

        attributes = [_attribute(node) for node in self._own[0].named("Attr").values()]
        return Definition(self.type, [*map(parameter, self.inputs)], [*map(parameter, self.outputs)], attributes)


def defined_in(nodes: Sequence[Node], families: Sequence[str]) -> dict[str, Declared]:
    return {node.name: Declared(node.name, nodes, families) for node in nodes if node.role == "Definition"}
