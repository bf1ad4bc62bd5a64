"""`tfstats review`: the advice on a dependency pull request, in the terminal."""

from dataclasses import replace
from enum import StrEnum
from typing import TYPE_CHECKING, Annotated

import typer

from tfstats.cli import options as o
from tfstats.cli import terminal
from tfstats.cli.explain import PastLogs
from tfstats.errors import TfstatsError

if TYPE_CHECKING:
    from tfstats.reports.upgrade.pull_request import PullRequest

app = typer.Typer()
_LONGEST_COMMENT = 60_000  # bytes; GitHub takes 65,536 characters
_STYLES = {"HOLD": "red", "CHECK": "yellow", "MERGE": "green"}


class Gate(StrEnum):
    HOLD = "hold"
    CHECK = "check"


@app.command()
@o.selects_logs
def review(
    plans: Annotated[list[str], typer.Argument(help="The logs of the pull request's plans.")],
    selection: PastLogs,
    changelog: o.Changelog = None,
    known_issues: o.KnownIssues = None,
    markdown: Annotated[bool, typer.Option("--markdown", help="Give it as a comment.")] = False,
    as_json: Annotated[bool, typer.Option("--json", help="Give it as JSON.")] = False,
    fail_on: Annotated[
        list[Gate] | None, typer.Option(help="Exit 1 on a hold, or on a check or a hold.")
    ] = None,
) -> None:
    """Say whether to hold, check or merge each upgrade in a pull request, from its plans.

    Dates and labels choose among the runs of --history alone.
    """
    from tfstats import templates
    from tfstats.analysis.known_issues import flaws_of, read_known_issues
    from tfstats.reports.upgrade.pull_request import judge

    if not selection.logs:
        raise TfstatsError("give --history, the logs that show what each workspace ran before")
    if markdown and as_json:
        raise TfstatsError("give --markdown or --json, and not both")
    issues = read_known_issues(known_issues)
    fresh = replace(selection, logs=plans, since=None, until=None, where=None).load()
    history = selection.load()
    o.say_what_was_read(history)
    for flaw in flaws_of(issues):
        terminal.remark(flaw)
    found = judge(fresh, history, changelog, issues)
    if as_json:
        terminal.as_json(found.to_dict())
    elif markdown:
        terminal.markdown(_comment(found))
    else:
        for line in templates.render("review.txt", found=found).splitlines():
            terminal.say(line.replace("`", ""), _STYLES.get(line.partition(" ")[0], ""))
    if fail_on and (found.advice == "hold" or found.advice in fail_on):
        raise typer.Exit(1)


def _comment(found: "PullRequest") -> str:
    """The Markdown, with its lists as long as a comment has room for."""
    from tfstats import templates

    for most in (200, 50, 10, 1):
        text = templates.render("review.md", found=found, most=most)
        if len(text.encode()) <= _LONGEST_COMMENT:
            break
    return text
