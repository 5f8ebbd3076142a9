"""The commands, put together."""

import sys
from typing import Any

import typer
import typer.core

from ascsim.cli import graph, info, op, run
from ascsim.cli.exits import exit_interrupted


class _Commands(typer.core.TyperGroup):
    def invoke(self, ctx: Any) -> Any:
        try:
            return super().invoke(ctx)
        except KeyboardInterrupt:
            exit_interrupted()  # Typer would exit without a word


app = typer.Typer(
    cls=_Commands,
    help="Run and check programs written for Ascend NPUs on an ordinary CPU.",
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)
app.command(cls=run.RunCommand)(run.run)
for _command in (op.op, op.install, graph.graph, info.soc, info.explain, info.api, info.env, info.cache):
    app.command()(_command)
# The queue commands bring in NumPy, which would double the time that a small program takes to run.
if sys.argv[1:2] != ["run"]:
    from ascsim.cli import batch, diff, queue, sweep

    for _many in (batch.batch, sweep.sweep, diff.diff):
        app.command(cls=run.RunCommand)(_many)
    app.add_typer(queue.app, name="queue")
