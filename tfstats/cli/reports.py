"""The commands that write files: report, investigate, upgrade, export and lab."""

import json
import os
import subprocess
import sys
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

import tfstats
from tfstats import schema
from tfstats.cli import options as o
from tfstats.cli import terminal
from tfstats.cli.options import Selection, say_what_was_read, selects_logs
from tfstats.common import resources
from tfstats.common.formats import list_in_words
from tfstats.common.safety import printable, spreadsheet_text
from tfstats.common.versions import version_key
from tfstats.errors import TfstatsError

if TYPE_CHECKING:
    import pandas as pd

app = typer.Typer()
_DEFAULT_FOLDER = Path("report")
_FIRST_PAGE = "/lab/tree/investigation.ipynb"


class Gate(StrEnum):
    NEW_PROBLEM = "new-problem"
    FAILING = "failing"
    STALE = "stale"


class Verdict(StrEnum):
    WORSE = "worse"
    BETTER = "better"
    NO_WORSE = "no_worse"
    NOT_ENOUGH_EVIDENCE = "not_enough_evidence"


class Format(StrEnum):
    CSV = "csv"
    PARQUET = "parquet"


@app.command()
@selects_logs
def report(
    selection: Selection,
    output: o.Output = _DEFAULT_FOLDER,
    week: Annotated[
        str | None,
        typer.Option(help="Like 2026-W51, or 'last' or 'all'. By default, the newest in the logs."),
    ] = None,
    by: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME", help="One more chart, by a label or a grouping; repeatable."),
    ] = None,
    known_issues: o.KnownIssues = None,
    fail_on: Annotated[
        list[Gate] | None,
        typer.Option(help="Exit 1 on a new problem, a failing workspace or old logs; repeatable."),
    ] = None,
    notebook: o.Notebook = None,
    title: o.Title = None,
) -> None:
    """Write the weekly reliability report: a page, its notebook, and Markdown for chat."""
    from tfstats.cli.publish import Publication

    if Gate.NEW_PROBLEM in (fail_on or ()) and (week or "").strip().lower() == "all":
        raise TfstatsError("--fail-on new-problem needs one week: with --week all, nothing is new")
    parameters = selection.parameters() | {
        "week": week,
        "by": by or None,
        "known_issues": known_issues,
    }
    Publication("weekly", output, notebook, title).publish(parameters, fail_on or ())


@app.command()
@selects_logs
def investigate(
    selection: Selection,
    output: o.Output = _DEFAULT_FOLDER,
    provider: Annotated[str | None, typer.Option(help="Like aws or hashicorp/aws.")] = None,
    version: Annotated[str | None, typer.Option(help="A provider version, or a prefix.")] = None,
    resource_type: Annotated[str | None, typer.Option(help="A name or a glob.")] = None,
    attribute: Annotated[str | None, typer.Option(help="A name or a glob.")] = None,
    problem: Annotated[str | None, typer.Option(metavar="ID", help="From a report.")] = None,
    category: Annotated[str | None, typer.Option(help="Like quota, or inconsistency.")] = None,
    known_issues: o.KnownIssues = None,
    notebook: o.Notebook = None,
    title: o.Title = None,
) -> None:
    """Write a page on the failures that match the filters: when, where, why and at what cost."""
    from tfstats.cli.publish import Publication

    parameters = selection.parameters() | {
        "provider": provider,
        "version": version,
        "resource_type": resource_type,
        "attribute": attribute,
        "problem": problem,
        "category": category,
        "known_issues": known_issues,
    }
    Publication("investigation", output, notebook, title).publish(parameters)


@app.command()
@selects_logs
def upgrade(
    provider: Annotated[str | None, typer.Argument(help="Like aws, engine or module.vpc.")] = None,
    old: Annotated[str | None, typer.Argument(help="A version, or a prefix such as 5.40.")] = None,
    new: Annotated[str | None, typer.Argument(help="Likewise; nobody need have run it.")] = None,
    *,
    selection: Selection,
    output: o.Output = _DEFAULT_FOLDER,
    tolerance: Annotated[
        float | None, typer.Option(help="The rise that a green may leave open; by default 0.02.")
    ] = None,
    changelog: o.Changelog = None,
    known_issues: o.KnownIssues = None,
    fail_on: Annotated[
        list[Verdict] | None,
        typer.Option(metavar="VERDICT", help=f"Exit 1 on {', '.join(Verdict)}; repeatable."),
    ] = None,
    notebook: o.Notebook = None,
    title: o.Title = None,
) -> None:
    """Review an upgrade: a verdict and a forecast, as a page, Markdown and JSON."""
    from tfstats.cli.publish import Publication

    if new is None and not notebook:
        raise TfstatsError("say what is upgraded, from what and to what: tfstats upgrade aws 5 6")
    if new is None:  # the copy has all three, so a word or two can only be logs
        selection.logs, provider, old = [word for word in (provider, old) if word], None, None
    parameters = selection.parameters() | {
        "provider": provider,
        "old": old,
        "new": new,
        "tolerance": tolerance,
        "changelog": changelog or None,
        "known_issues": known_issues,
    }
    Publication("upgrade", output, notebook, title).publish(parameters, fail_on or ())


@app.command()
@selects_logs
def export(
    selection: Selection,
    output: o.Output = _DEFAULT_FOLDER,
    file_format: Annotated[
        Format, typer.Option("--format", help="The files' format.")
    ] = Format.CSV,
) -> None:
    """Write the tables, one file each. None holds an attribute's value."""
    from tfstats.cli.publish import replacing
    from tfstats.history import tables_of

    history = selection.load()
    tables = tables_of(history)
    with replacing(output) as scratch:
        for name, table in tables.items():
            if file_format == Format.CSV:
                _for_spreadsheets(name, table).to_csv(scratch / f"{name}.csv", index=False)
            else:
                table.to_parquet(scratch / f"{name}.parquet", index=False)
    names = [f"{name}.{file_format}" for name in tables]
    say_what_was_read(history)
    terminal.say(f"Wrote {list_in_words(names, len(names))} in {output}")


def _for_spreadsheets(name: str, table: "pd.DataFrame") -> "pd.DataFrame":
    """The table with no cell that a spreadsheet would run as a formula."""
    columns = {}
    for column in table:
        kind = schema.TABLES[name].get(str(column), schema.TEXT)  # a label is text
        values = table[column]
        if kind == schema.NAMES:
            values = values.map(" ".join, na_action="ignore")
        if kind in (schema.TEXT, schema.NAMES):
            safe = {text: spreadsheet_text(printable(text)) for text in values.dropna().unique()}
            columns[str(column)] = values.map(safe)
    return table.assign(**columns)


@app.command()
@selects_logs
def lab(
    selection: Selection,
    known_issues: o.KnownIssues = None,
    port: Annotated[int | None, typer.Option(help="The port for JupyterLab.")] = None,
    no_browser: Annotated[
        bool, typer.Option("--no-browser", help="Only print the address.")
    ] = False,
) -> None:
    """Copy the three notebooks into this folder, set to your logs, and open them in JupyterLab.

    A notebook that is already here is never overwritten.
    """
    history = selection.load()
    say_what_was_read(history)
    values = selection.parameters() | {"known_issues": known_issues}
    for source in sorted(resources.NOTEBOOKS.glob("*.ipynb")):
        upgrade = _likeliest_upgrade(history) if source.stem == "upgrade" else {}
        try:
            with Path(source.name).open("x", encoding="utf-8") as copy:
                json.dump(_with_defaults(source, values | upgrade), copy, indent=1)
            terminal.say(f"Copied {source.name}")
        except FileExistsError:
            terminal.say(f"Kept your {source.name}, with the logs that its first cell names")
    del history
    command = [sys.executable, "-P", "-m", "jupyterlab", f"--LabApp.default_url={_FIRST_PAGE}"]
    if no_browser:
        command.append("--no-browser")
    if port is not None:
        command.append(f"--port={port}")
    if os.name != "posix":
        raise typer.Exit(2 if subprocess.call(command) else 0)
    if os.geteuid() == 0:
        command.append("--allow-root")
    sys.stdout.flush()
    # Becoming JupyterLab leaves Ctrl-C and every other signal to it.
    os.execv(sys.executable, command)


def _with_defaults(source: Path, values: dict[str, Any]) -> Any:
    """The notebook, with `values` written into its parameters cell."""
    notebook = json.loads(source.read_text(encoding="utf-8"))
    cells = notebook["cells"]
    cell = next(each for each in cells if "parameters" in each["metadata"].get("tags", ()))
    for number, line in enumerate(cell["source"]):
        name = line.partition(" = ")[0]
        if name in values:
            cell["source"][number] = f"{name} = {values[name]!r}  #{line.partition('  #')[2]}"
    return notebook


def _likeliest_upgrade(history: "tfstats.History") -> dict[str, str]:
    """Somewhere to start: the most used provider's last major upgrade, or else its next."""
    known = history.providers.dropna(subset="version")
    if known.empty:
        return {}
    provider = known["provider"].value_counts().index[0]
    versions = known.loc[known["provider"] == provider, "version"].unique()
    majors = sorted({version_key(version)[0][0] for version in versions})
    old, new = majors[-2:] if len(majors) > 1 else (majors[0], majors[0] + 1)
    return {"provider": str(provider), "old": str(old), "new": str(new)}
