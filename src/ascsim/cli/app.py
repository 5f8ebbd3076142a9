"""The commands, put together."""

import sys

import typer

from ascsim.cli import graph, info, op, run

app = typer.Typer(
    help="Run and check programs written for Ascend NPUs on an ordinary CPU.",
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)
app.command(cls=run.RunCommand)(run.run)
for _command in (op.op, graph.graph, info.soc, info.explain, info.api, info.env):
    app.command()(_command)
# The queue commands bring in NumPy, which would double the time that a small program takes to run.
if sys.argv[1:2] != ["run"]:
    from ascsim.cli import batch, queue, sweep

    for _many in (batch.batch, sweep.sweep):
        app.command(cls=run.RunCommand)(_many)
    app.add_typer(queue.app, name="queue")
