"""Finds the operator that a path and a name mean."""

from collections.abc import Iterable, Sequence
from pathlib import Path

from ascsim.errors import InvalidInput
from ascsim.operators import in_python
from ascsim.operators.definition import snake_case, suggestion
from ascsim.operators.operator import Operator
from ascsim.operators.projects import compiled
from ascsim.operators.projects.project import Project


def is_python(path: Path) -> bool:
    return path.suffix.lower() == ".py" and not path.is_dir()


def _chosen(path: Path, name: str | None, types: Iterable[str]) -> str:
    if not (known := list(types)):
        how = "ascsim.operators.define" if is_python(path) else "an OpDef class and OP_ADD"
        raise InvalidInput(f"{path} defines no operator; that takes {how}")
    wanted = name or (known[0] if len(known) == 1 else path.resolve().stem)
    if matches := [op_type for op_type in known if wanted in (op_type, snake_case(op_type))]:
        return matches[0]
    if name:
        raise InvalidInput(f"{path} has no operator `{name}`{suggestion(name, known)}")
    raise InvalidInput(f"{path} has several operators; name one of {', '.join(known)}")


def load(path: Path, name: str | None, defines: Sequence[str], includes: Sequence[Path]) -> Operator:
    if not isinstance(name, str | None):
        raise InvalidInput(f"an operator's name is text, not {name!r}")
    if is_python(path):
        if defines or includes:
            raise InvalidInput("a Python operator takes no macros and no include folders")
        operators = in_python.operators_in(path)
        return operators[_chosen(path, name, operators)]
    try:
        project = Project(path)
        library = compiled.build_host(project, defines, includes)
        declared = library.operators[_chosen(path, name, library.operators)]
        return compiled.CompiledOperator(project, library, declared, defines, includes)
    except OSError as error:
        raise InvalidInput(f"cannot read {error.filename}: {error.strerror}") from None
