"""`ascsim graph`."""

import re
from pathlib import Path
from typing import Annotated

import typer

from ascsim.errors import InvalidInput


def graph(
    file: Annotated[Path, typer.Argument(help="A saved graph, or PyPTO's program.json, topo.json or dyn_topo.txt.")],
    task: Annotated[int | None, typer.Option(help="Show this task of a saved graph, with its instructions.")] = None,
    everything: Annotated[bool, typer.Option("--all", help="List every task and program.")] = False,
) -> None:
    """Validate and show a saved tile graph or a topology."""
    from ascsim.graph import Graph, describing, dumps

    found = dumps.read(file)
    if isinstance(found, Graph):
        lines = describing.graph_lines(found, everything) if task is None else describing.task_lines(found, task)
    elif task is None:
        lines = (line for dump in found for line in describing.dump_lines(dump, everything))
    else:
        raise InvalidInput(f"--task needs a saved graph, and {file} holds only a topology")
    for line in lines:
        # A name in the file must not drive the terminal.
        print(re.sub(r"[\x00-\x1f\x7f-\x9f\ud800-\udfff]", " ", line))
