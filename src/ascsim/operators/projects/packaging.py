"""Writes the aclnn headers of a project's operators. They name its sources, which are built at the first call."""

import json
import sys
from pathlib import Path

from ascsim.errors import Error, InvalidInput, Unsupported
from ascsim.operators.definition import Attribute, Parameter, snake_case
from ascsim.operators.hostcode.declarations import Declared
from ascsim.operators.projects import compiled
from ascsim.operators.projects.project import Project
from ascsim.report import EXIT_CODES
from ascsim.toolchain.home import quoted

_ATTRIBUTE_TYPES = {"int": "int64_t", "bool": "bool", "float": "double", "str": "const char*"}
_ATTRIBUTE_TYPES |= {f"list_{kind}": f"const acl{kind.title()}Array*" for kind in ("int", "bool", "float")}


def _cpp_type(entry: Parameter | Attribute, declared: Declared) -> str:
    if isinstance(entry, Attribute):
        return _ATTRIBUTE_TYPES.get(entry.kind, "")
    scalars = [node.name for node in declared.inputs if node.calls.keys() & {"Scalar", "ScalarList"}]
    if entry.is_constant or entry.name in scalars:
        return "const void*"  # a scalar, an array or a tensor
    return "const aclTensorList*" if entry.kind == "dynamic" else "const aclTensor*"


def _header(declared: Declared, manifest: str) -> str:
    definition = declared.definition()
    types = [_cpp_type(entry, declared) for entry in compiled.aclnn_parameters(definition)]
    if not all(types):
        return f"#error {declared.type} has an attribute that is a list of lists, which aclnn cannot pass\n"
    parameters = "".join(f"{cpp} p{index}, " for index, cpp in enumerate(types))
    words = "".join(f"::ascsim::word_of(p{i}), " if cpp == "double" else f"p{i}, " for i, cpp in enumerate(types))
    # The vendor offers a second form, in which constant inputs are tensors.
    forms = ["", "Tensor"] if any(entry.is_constant for entry in definition.inputs) else [""]
    plans = "".join(
        f"ASCSIM_API aclnnStatus aclnn{declared.type}{form}GetWorkspaceSize({parameters}uint64_t* size, "
        "aclOpExecutor** executor) {\n"
        f'    return ASCSIM_ACLNN(plan, {quoted(manifest)}, "{declared.type}", {words}size, executor);\n}}\n'
        for form in forms
    )
    return (
        f'#pragma once\n#include "aclnn/acl_meta.h"\n{plans}'
        f"ASCSIM_API aclnnStatus aclnn{declared.type}(void* workspace, uint64_t size, aclOpExecutor* executor, "
        "aclrtStream stream) {\n    return ASCSIM_ACLNN(launch, workspace, size, executor, stream);\n}\n"
    )


def write_headers(output: Path, project: Project) -> None:
    library = compiled.build_host(project, (), ())
    if not library.operators:
        raise InvalidInput(f"{project.folder} defines no operator; that takes an OpDef class and OP_ADD")
    sources = [str(path) for path in project.host_sources]
    manifest = json.dumps({"folder": str(project.folder), "kernels": str(project.kernel_folder), "sources": sources})
    output.mkdir(parents=True, exist_ok=True)
    for op_type, declared in library.operators.items():
        path, text = output / f"aclnn_{snake_case(op_type)}.h", _header(declared, manifest)
        # An untouched file lets make leave the program as it is.
        if not path.exists() or path.read_text() != text:
            path.with_suffix(".new").write_text(text)
            path.with_suffix(".new").replace(path)


def main(output: str, folder: str, kernels: str = "", *sources: str) -> int:
    try:
        paths = list(dict.fromkeys(map(Path, sources)))
        write_headers(Path(output), Project(Path(folder), paths, Path(kernels) if kernels else None))
    except (Error, OSError) as error:
        status = "unsupported" if isinstance(error, Unsupported) else "invalid"
        print(f"ascsim: {status}: {error}", file=sys.stderr)
        return EXIT_CODES[status]
    return 0
