"""The `tfstats` command. Commands import what they need when they run, so `--help` is quick."""

import atexit
import gc
import io
import os
import sys
import traceback
from typing import Annotated

import typer

import tfstats
from tfstats.cli import explain, fetch, reports, review, terminal

app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)
for commands in (reports.app, review.app, explain.app):
    app.add_typer(commands)
app.add_typer(fetch.app, name="fetch")


def _show_version(asked: bool) -> None:
    if asked:
        print(f"tfstats {tfstats.__version__}")
        raise typer.Exit


@app.callback()
def about(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Show the version and exit.")
    ] = False,
) -> None:
    """How often Terraform and OpenTofu applies fail because a provider broke its own plan.

    Exit status: 0 done, 1 a --fail-on gate tripped, 2 bad input or a failure,
    3 fetch stopped at --max-minutes, 4 some logs within fetch's --since cannot be had.
    """


def _with_home(argument: str) -> str:
    """The argument with a leading `~` spelt out, which shells on Windows leave to the program."""
    if argument == "~" or argument.startswith(("~/", f"~{os.sep}")):
        return os.path.expanduser(argument)  # noqa: PTH111 (a Path would respell the rest)
    return argument


def main() -> None:
    # nbformat imports jsonschema, which would spend over a second on building this optional
    # grammar of addresses. No notebook is checked with it.
    sys.modules.setdefault("rfc3987_syntax", None)  # type: ignore[arg-type]
    gc.set_threshold(100_000)  # imports and tables make many objects, and little garbage
    atexit.register(gc.freeze)  # a last search for garbage would only delay the exit
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")  # not every console can show every log
    try:
        # Left to read them itself on Windows, typer would turn --job "apply*" into file names.
        app([_with_home(argument) for argument in sys.argv[1:]], prog_name="tfstats")
    except (tfstats.TfstatsError, OSError) as error:
        terminal.remark(f"tfstats: {error}")
        sys.exit(2)
    except Exception:  # Python would exit 1, which pipelines take for a tripped gate
        for line in traceback.format_exc().splitlines():
            terminal.remark(line)
        sys.exit(2)
