"""What `ascsim op`, and a batch or a search of an operator, do in their child process."""

import json
from collections.abc import Callable
from pathlib import Path
from typing import Any

from ascsim.device import session, shared_run, visits
from ascsim.errors import Error, InvalidInput, KernelError
from ascsim.operators import Operator, comparison, files, in_python, loading, models
from ascsim.operators.calls import UnknownShape
from ascsim.platform.chip import select
from ascsim.tiling import Tensor
from ascsim.tiling.formats import PLAIN_FORMATS
from ascsim.tiling.tensors import as_array


def _reference(operator: Operator, text: str, keywords: dict[str, Any]) -> Callable[..., Any]:
    """A model adds the arguments that `keywords` leaves out."""
    path, _, name = text.rpartition(":") if ".py:" in text.lower() else (text, "", "")
    names = in_python.run_file(Path(path))
    if "Model" in names and (name == "Model" or (not name and "reference" not in names)):
        model = models.Model(names, operator.definition)
        keywords.update(model.completed(keywords))
        return model
    if not callable(function := names.get(name or "reference")):
        raise InvalidInput(f"{path} has no function `{name or 'reference'}`; name the right one as {path}:NAME")
    return function  # type: ignore[no-any-return]


def _expected(operator: Operator, text: str, keywords: dict[str, Any]) -> comparison.Reference:
    try:
        function = _reference(operator, text, keywords)
        return comparison.Reference(function, operator.definition, **keywords)
    except Error:
        raise
    except (Exception, SystemExit) as error:
        failure = InvalidInput(f"the reference raised {type(error).__name__}: {error}")
        vars(failure)["sites"] = visits.traceback_sites(error)
        raise failure from None


def _with_shapes(operator: Operator, keywords: dict[str, Any], expected: comparison.Reference) -> dict[str, Any]:
    """The reference gives the shapes that the operator does not infer."""
    try:
        operator._settled((), keywords, select(session.current_soc()))
    except UnknownShape:
        outputs = comparison.named_outputs(operator.definition, expected.results)
        shapes = {name: Tensor("undefined", as_array(values).shape) for name, values in outputs if "[" not in name}
        return shapes | keywords
    return keywords


def _show_tiling(operator: Operator, keywords: dict[str, Any]) -> None:
    tiling = operator.tiling(**keywords)
    record = {"key": tiling.key, "block_dim": tiling.block_dim, "workspace_sizes": tiling.workspace_sizes}
    print(json.dumps(record | {"fields": tiling.fields, "data": tiling.data.hex()}, indent=1, default=bytes.hex))


def _save(tensors: list[tuple[str, Any]], paths: list[Path]) -> None:
    if len(paths) > len(tensors):
        names = ", ".join(name for name, _ in tensors)
        raise InvalidInput(f"-o is given {len(paths)} times, and the outputs are only {names}")
    for (_, values), path in zip(tensors, paths, strict=False):
        partial = path.with_stem("partial")
        files.save(partial, values)
        partial.replace(path)


def _load(job: dict[str, Any]) -> Operator:
    return loading.load(Path(job["path"]), job["name"], job["defines"], [*map(Path, job["includes"])])


def _describe(job: dict[str, Any]) -> None:
    """Prints what a search needs of the definition, as a last line of JSON."""
    inputs = _load(job).definition.inputs
    columns = zip(*(zip(entry.dtypes, entry.formats, strict=True) for entry in inputs), strict=True)
    plain = [tuple(dtype for dtype, _ in column) for column in columns if all(f in PLAIN_FORMATS for _, f in column)]
    described = [(entry.name, entry.kind, entry.is_constant) for entry in inputs]
    print(f"\n{json.dumps({'inputs': described, 'types': list(dict.fromkeys(plain))})}")


def _show_origin(operator: Operator, arguments: list[str], element: str, mismatch: str) -> None:
    """Runs the operator again, on fresh inputs and with the tracer on."""
    from ascsim.tracing import apart

    run = shared_run.current()
    if not run or run.options.origins:
        return
    # First, so that a limit on time or memory that the second run reaches cannot take its place.
    run.send({"status": "failed", "message": mismatch, "sites": []})

    def traced() -> Any:
        shared_run.join(run._replace(is_of_tests=True))
        options = run.options._replace(origins=[element], launch=None, dump_lines=(), timeline=False)
        with session.entered(session.Session(run.soc, options)) as report:
            operator(**files.keywords_from(operator.definition, arguments))
        return report.to_json()["origins"]

    for origin in apart.result_of(traced) or ():
        run.send({"origin": origin | {"reason": "mismatch"}} if origin["value"] else {"note": origin["message"]})


def _run(job: dict[str, Any]) -> None:
    operator = _load(job)
    definition = operator.definition
    if job.get("build_only"):
        return operator.build(**files.keywords_from(definition, job["arguments"]) if job["arguments"] else {})
    if not (job["arguments"] or job["outputs"] or job["reference"] or job["tiling"]):
        return print(definition)
    keywords = files.keywords_from(definition, job["arguments"])
    if job["tiling"]:
        return _show_tiling(operator, keywords)
    # Before the operator, which may write to its inputs.
    expected = _expected(operator, job["reference"], keywords) if job["reference"] else None
    keywords = _with_shapes(operator, keywords, expected) if expected else keywords
    results, active = operator(**keywords), session.current()
    if active and active.report.errors:
        return None
    _save(list(comparison.named_outputs(definition, results)), [*map(Path, job["outputs"])])
    outcomes = comparison.compare(definition, results, expected, **job["tolerances"]) if job["reference"] else []
    for match in filter(None, outcomes):
        print(match)
    for name, _ in comparison.named_outputs(definition, results) if outcomes else ():
        if all(outcome.output != name for outcome in outcomes):
            print(f"`{name}` is not compared, since the reference gives None for it")
    if not all(outcomes):
        message = "\n".join(str(outcome) for outcome in outcomes if not outcome)
        for wrong in [outcome for outcome in outcomes if outcome.first][:1]:
            _show_origin(operator, job["arguments"], f"{wrong.output}{list(wrong.first[0][0])}", message)
        raise KernelError(message)
    return None


JOBS = {"operator": _run, "describe": _describe}
