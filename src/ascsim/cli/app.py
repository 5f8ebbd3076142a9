"""The commands, put together."""

import typer

from ascsim.cli import info, queue, run

app = typer.Typer(
    help="Run and check programs written for Ascend NPUs on an ordinary CPU.",
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)
app.command(cls=run.RunCommand)(run.run)
for _command in (info.soc, info.explain, info.api, info.env):
    app.command()(_command)
app.add_typer(queue.app, name="queue")
