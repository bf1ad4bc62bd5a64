"""`tfstats review`: the advice on a dependency pull request, in the terminal."""

from dataclasses import replace
from enum import StrEnum
from typing import Annotated

import typer

import tfstats
from tfstats.cli import options as o
from tfstats.cli import terminal
from tfstats.cli.explain import PastLogs
from tfstats.errors import TfstatsError

app = typer.Typer()
_STYLES = {"HOLD": "red", "CHECK": "yellow", "MERGE": "green"}


class Gate(StrEnum):
    HOLD = "hold"
    CHECK = "check"


@app.command()
@o.selects_logs
def review(
    plans: Annotated[list[str], typer.Argument(help="The logs of the pull request's plans.")],
    selection: PastLogs,
    base: Annotated[
        list[str] | None,
        typer.Option(metavar="LOGS", help="The base branch's plans, to compare with; repeatable."),
    ] = None,
    changelog: o.Changelog = None,
    known_issues: o.KnownIssues = None,
    markdown: Annotated[bool, typer.Option("--markdown", help="Give it as a comment.")] = False,
    as_json: Annotated[bool, typer.Option("--json", help="Give it as JSON.")] = False,
    fail_on: Annotated[
        list[Gate] | None, typer.Option(help="Exit 1 on a hold, or on a check or a hold.")
    ] = None,
) -> None:
    """Say whether to hold, check or merge a pull request, by comparing its plans with main's.

    Dates and labels choose among the runs of --history alone.
    """
    from tfstats.analysis.known_issues import flaws_of, read_known_issues
    from tfstats.upgrade.pull_request import comment, judge

    if not base and not selection.logs:
        raise TfstatsError("give --base, the base branch's plans; or else --history, earlier logs")
    if markdown and as_json:
        raise TfstatsError("give --markdown or --json, and not both")
    issues = read_known_issues(known_issues)
    fresh = _plans(selection, plans)
    base_plans = _plans(selection, base) if base else None
    history = selection.load() if selection.logs else None
    o.say_what_was_read(history or fresh)
    for flaw in flaws_of(issues):
        terminal.remark(flaw)
    found = judge(fresh, base_plans, history, changelog, issues)
    if as_json:
        terminal.as_json(found.to_dict())
    elif markdown:
        terminal.markdown(comment.as_markdown(comment.comment_on(found)))
    else:
        for line in comment.as_text(comment.comment_on(found)).splitlines():
            terminal.say(line.replace("`", ""), _STYLES.get(line.partition(" ")[0], ""))
    if fail_on and (found.advice == "hold" or found.advice in fail_on):
        raise typer.Exit(1)


def _plans(selection: PastLogs, logs: list[str]) -> "tfstats.History":
    """Some plans, even if no log holds a run: that is for the review to say."""
    return replace(selection, logs=logs, since=None, until=None, where=None).read()
