"""`ascsim queue`: list, inspect and remove host queues."""

import json
from dataclasses import asdict
from typing import Annotated

import typer
from rich import filesize
from rich.console import Console
from rich.table import Table

from ascsim.errors import InvalidInput
from ascsim.hostqueue import listing

app = typer.Typer(help="List, inspect and remove this user's host queues.")

AsJson = Annotated[bool, typer.Option("--json", help="Print JSON.")]


def _shown(name: str) -> str:
    return name if name.isprintable() else ascii(name)


def _owner(queue: listing.QueueStatus) -> str:
    return f"{queue.owner_pid}{'' if queue.owner_alive else ' (dead)'}"


def _print(table: Table) -> None:
    # Wide enough never to cut a name, which people copy from here.
    Console(markup=False, emoji=False, highlight=False, width=2000).print(table)


def _say_removed(queue: listing.QueueStatus) -> None:
    typer.echo(f"removed {_shown(queue.name)}")
    if queue.queued:
        typer.echo(f"warning: {_shown(queue.name)} still had messages: {queue.queued}", err=True)


def _readable_queues() -> list[listing.QueueStatus]:
    queues, errors = listing.all_statuses()
    for error in errors:
        typer.echo(f"warning: {error}", err=True)
    return queues


@app.callback(invoke_without_command=True)
def list_by_default(context: typer.Context) -> None:
    if context.invoked_subcommand is None:
        list_queues()


@app.command("list")
def list_queues(as_json: AsJson = False) -> None:
    """List the queues."""
    queues = _readable_queues()
    if as_json:
        typer.echo(json.dumps([asdict(queue) for queue in queues], indent=2))
    elif not queues:
        typer.echo("There are no host queues.")
    else:
        table = Table("name", "queued", "sent", "memory", "handles", "owner", box=None, pad_edge=False)
        for queue in queues:
            table.add_row(
                _shown(queue.name),
                f"{queue.queued}/{queue.depth}",
                str(queue.sent),
                filesize.decimal(queue.memory_bytes),
                str(len(queue.handles)),
                _owner(queue),
            )
        _print(table)


@app.command()
def inspect(name: str, as_json: AsJson = False) -> None:
    """Show a queue's settings, how full it is and who has it open. No message is taken."""
    queue = listing.status(name)
    if as_json:
        typer.echo(json.dumps(asdict(queue), indent=2))
        return
    table = Table.grid(padding=(0, 2))
    table.add_row("name", _shown(queue.name))
    table.add_row("file", _shown(queue.path))
    table.add_row("queued", f"{queue.queued}/{queue.depth}")
    table.add_row("sent", str(queue.sent))
    table.add_row("memory", filesize.decimal(queue.memory_bytes))
    table.add_row("largest message", f"{queue.max_message_bytes} bytes")
    table.add_row("ends per sequence", str(queue.producers))
    table.add_row("heterogeneous", "yes" if queue.heterogeneous else "no")
    table.add_row("owner", _owner(queue))
    for handle in queue.handles:
        table.add_row("handle", f"{handle.pid}: {', '.join(handle.roles) or 'attached'}")
    _print(table)


@app.command()
def remove(
    names: Annotated[list[str] | None, typer.Argument(metavar="NAME...")] = None,
    unused: Annotated[bool, typer.Option("--unused", help="Remove every queue that no process has open.")] = False,
    force: Annotated[bool, typer.Option("--force", help="Remove the named queues even if they are open.")] = False,
) -> None:
    """Remove queues, such as those of killed processes."""
    if not names and not unused:
        raise InvalidInput("name the queues to remove, or pass --unused")
    named = [listing.status(name) for name in dict.fromkeys(names or [])]
    for queue in named:
        if queue.handles and not force:
            raise InvalidInput(
                f"the queue {queue.name!r} is open in process {queue.handles[0].pid}; pass --force to remove it anyway"
            )
    for queue in named:
        listing.remove(queue)
        _say_removed(queue)
    for queue in _readable_queues() if unused else []:
        if listing.remove_unused(queue):
            _say_removed(queue)
