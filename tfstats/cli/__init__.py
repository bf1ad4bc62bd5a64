"""The `tfstats` command. Exit status: 0 done, 1 a gate tripped, 2 bad input or a failure."""

import sys

import typer

from tfstats.cli import fetch
from tfstats.errors import TfstatsError
from tfstats.safety import printable

app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)
app.add_typer(fetch.app, name="fetch")


@app.callback()
def tfstats() -> None:
    """How often Terraform and OpenTofu applies fail because a provider broke its own plan."""


def main() -> None:
    try:
        app()
    except TfstatsError as error:
        print(f"tfstats: {printable(str(error))}", file=sys.stderr)
        sys.exit(2)
