"""The command line."""

from typing import NoReturn

from ascsim.cli.exits import end_on_signals, guarded


def run_command() -> None:
    end_on_signals()
    from ascsim.cli.app import app

    app(prog_name="ascsim")


def main() -> NoReturn:
    guarded(run_command)
