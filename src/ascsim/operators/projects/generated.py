"""The aclnn functions that the vendor's build generates from an operator's definition, as C++."""

import itertools
import json
from collections.abc import Sequence
from pathlib import Path

from ascsim.operators.definition import Attribute, Parameter, snake_case
from ascsim.operators.hostcode.declarations import Declared
from ascsim.operators.projects import compiled
from ascsim.operators.projects.project import Project
from ascsim.toolchain.home import quoted

_ATTRIBUTE_TYPES = {"int": "int64_t", "bool": "bool", "float": "double", "str": "const char*"}
_ATTRIBUTE_TYPES |= {f"list_{kind}": f"const acl{kind.title()}Array*" for kind in ("int", "bool", "float")}
_HEAD = '#include "aclnn/acl_meta.h"\n'


def manifest(project: Project, defines: Sequence[str] = (), includes: Sequence[Path] = ()) -> str:
    """What installed.py finds the project by."""
    places = {"folder": str(project.folder), "kernels": str(project.kernel_folder)}
    options = {"defines": list(defines), "includes": [str(folder.absolute()) for folder in includes]}
    return json.dumps(places | {"sources": [str(path) for path in project.host_sources]} | options)


def _cpp_type(entry: Parameter | Attribute, declared: Declared) -> str:
    if isinstance(entry, Attribute):
        return _ATTRIBUTE_TYPES.get(entry.kind, "")
    scalars = [node.name for node in declared.inputs if node.calls.keys() & {"Scalar", "ScalarList"}]
    if entry.is_constant or entry.name in scalars:
        return "const void*"  # a scalar, an array or a tensor
    return "const aclTensorList*" if entry.kind == "dynamic" else "const aclTensor*"


def names_of(declared: Declared) -> dict[int, str]:
    """What follows `aclnn` in the function of each version."""
    return {0: declared.type} | {version: f"{declared.type}V{version}" for version in declared.versions.values()}


def _file_of(declared: Declared, prefix: str, version: int) -> str:
    return f"{prefix}_{snake_case(declared.type)}{f'_v{version}' * bool(version)}.h"


def _functions(declared: Declared, text: str, prefix: str, version: int) -> dict[str, str]:
    """The head and the body of each. None if aclnn cannot pass an attribute."""
    definition = declared.definition()
    types = [_cpp_type(entry, declared) for entry in compiled.aclnn_parameters(definition, declared, version)]
    parameters = "".join(f"{cpp} p{index}, " for index, cpp in enumerate(types))
    words = "".join(f"::ascsim::word_of(p{i}), " if cpp == "double" else f"p{i}, " for i, cpp in enumerate(types))
    # The vendor offers a second form, in which constant inputs are tensors.
    forms = ["", "Tensor"] if any(entry.is_constant for entry in definition.inputs) else [""]
    name = prefix + names_of(declared)[version]
    plan = f'ASCSIM_ACLNN(plan, {quoted(text)}, "{declared.type}", {version}, {words}size, executor)'
    functions = {
        f"aclnnStatus {name}{form}GetWorkspaceSize({parameters}uint64_t* size, aclOpExecutor** executor)": plan
        for form in forms
    }
    run = f"aclnnStatus {name}(void* workspace, uint64_t size, aclOpExecutor* executor, aclrtStream stream)"
    return functions | {run: "ASCSIM_ACLNN(launch, workspace, size, executor, stream)"} if all(types) else {}


def headers(declared: Declared, text: str) -> dict[str, str]:
    def header(version: int) -> str:
        if not (functions := _functions(declared, text, "aclnn", version)):
            return f"#error {declared.type} has an attribute that is a list of lists, which aclnn cannot pass\n"
        return f"#pragma once\n{_HEAD}" + "".join(f"ASCSIM_API {a} {{ return {b}; }}\n" for a, b in functions.items())

    return {_file_of(declared, "aclnn", version): header(version) for version in names_of(declared)}


def exported(declared: Declared, text: str) -> str:
    """They are weak, since the project may have a hand-written one of the same name."""
    forms = itertools.product(("aclnn", "aclnnInner"), names_of(declared))
    functions = (pair for form in forms for pair in _functions(declared, text, *form).items())
    return _HEAD + "".join(f'extern "C" __attribute__((weak)) {a} {{ return {b}; }}\n' for a, b in functions)


def prototypes(declared: Declared) -> dict[str, str]:
    """The headers by which hand-written code calls the generated functions."""
    return {
        _file_of(declared, "aclnnInner", version): f"#pragma once\n{_HEAD}"
        + "".join(f'extern "C" {head};\n' for head in _functions(declared, "", "aclnnInner", version))
        for version in names_of(declared)
    }
