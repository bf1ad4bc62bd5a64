"""`tfstats explain`: an answer in the terminal, without Jupyter."""

from collections import Counter
from dataclasses import dataclass
from typing import Annotated, Any

import typer

import tfstats
from tfstats.cli import options as o
from tfstats.cli import terminal
from tfstats.cli.options import Selection, say_what_was_read, selects_logs
from tfstats.errors import TfstatsError

app = typer.Typer()
Record = dict[str, Any]

_DIFF_STYLES = {"+": "green", "-": "red"}
_MOST_IN_FULL, _MOST_DIFFS = 20, 10


@dataclass
class PastLogs(Selection):
    logs: Annotated[
        list[str] | None,
        typer.Option("--history", metavar="LOGS", help="Earlier logs to compare with; repeatable."),
    ] = None


@app.command()
@selects_logs
def explain(
    log: Annotated[
        str,
        typer.Argument(
            help="A log, a pasted fragment, or a FILE:LINE from a page; - is standard input."
        ),
    ],
    selection: PastLogs,
    show_values: Annotated[
        bool, typer.Option("--show-values", help="Add a diff of the values. It may show secrets.")
    ] = False,
    markdown: Annotated[
        bool,
        typer.Option("--markdown", help="Draft a bug report for the provider, with no values."),
    ] = False,
    as_json: Annotated[bool, typer.Option("--json", help="Give it all as JSON.")] = False,
    known_issues: o.KnownIssues = None,
    changelog: o.Changelog = None,
) -> None:
    """Say what failed in one log, what to do next, and whether a retry is likely to pass.

    The options that choose runs apply to --history.
    """
    from tfstats.analysis.coverage import require_runs
    from tfstats.analysis.known_issues import flaws_of, read_known_issues
    from tfstats.cli.printed_path import PrintedPath, same_logs_in
    from tfstats.reports.explain import add_fixes, bug_report, explain_runs

    if markdown and show_values and not as_json:
        raise TfstatsError("--markdown never holds values; leave out --show-values")
    issues = read_known_issues(known_issues)
    for flaw in flaws_of(issues):
        terminal.remark(flaw)
    path = PrintedPath.parse(log)
    loaded = tfstats.load(
        path.source,
        layout=selection.layout,
        cache=bool(path.member) and not selection.no_cache,  # an archive is read whole
        trust_mtime=selection.trust_mtime,
    )
    require_runs(loaded)
    logs, past = path.logs_in(loaded), selection.load() if selection.logs else None
    if past:
        say_what_was_read(past)
        # The history may hold this very log, joined to its plan job and that job's versions.
        logs = same_logs_in(past, logs) or logs
    answer = explain_runs(logs, path.runs_in(logs), issues, past)
    found = answer["incidents"]
    if changelog:
        add_fixes(found, changelog)
    if show_values:
        _add_values(found, path.source)
    if path.line or not as_json:
        found.sort(key=lambda facts: _urgency(facts, path.line))
    if as_json:
        answer["incidents"] = [facts | {"bug_report": bug_report(facts)} for facts in found]
        terminal.as_json(answer)
    elif markdown and found:
        by_problem = {facts["problem_id"]: facts for facts in found}
        terminal.markdown("\n\n---\n\n".join(map(bug_report, by_problem.values())))
    else:
        _print_answer(answer, past, show_values)


def _urgency(facts: Record, line: int | None) -> tuple[bool, bool]:
    """Sorts the incident on the line first, and then the resources that were left destroyed."""
    is_asked_for = any(complaint["line"] == line for complaint in facts["complaints"])
    return not is_asked_for, facts["resource_state"] != "destroyed"


def _add_values(found: list[Record], source: str | None) -> None:
    from tfstats.loading import inconsistencies_in
    from tfstats.parsing.values import line_diff

    complaints = inconsistencies_in(source)
    for facts in found:
        for row in facts["complaints"]:
            again = complaints.get((facts["file"], row["line"], facts["address"]))
            row["diff"] = line_diff(again.pop(0)) if again else []


def _print_answer(answer: Record, past: "tfstats.History | None", show_values: bool) -> None:
    from tfstats.reports.explain import like_errors, like_incidents, unfinished_runs, words

    terminal.heading(words("destroyed", answer["destroyed"]), "bold red")
    terminal.heading(words("headline", answer))
    groups = like_incidents(answer["incidents"])
    for first, *alike in groups[:_MOST_IN_FULL]:
        _print_part("incident", first, alike)
        # Where a log lacks its provider's namespace, the history has the problem under another id.
        if past and first["onset"] and "/" in (first["provider"] or "/"):
            _print_command(past, first["problem_id"])
        if show_values:
            _print_diffs([first, *alike])
    if groups[_MOST_IN_FULL:]:
        _print_part("in_short", groups[_MOST_IN_FULL:])
    for errors in like_errors(answer["other_errors"]):
        _print_part("errors", errors)
        error = errors[0]["knock_on_of"] or errors[0]
        if past and (errors[0]["onset"] or errors[0]["knock_on_of"]):
            _print_command(past, error["failure_id"])
    for run in unfinished_runs(answer):
        _print_part("run", run)
    if not groups:
        ended = [run for run in answer["runs"] if run["outcome"]]
        endings = Counter((run["command"], run["outcome"]) for run in ended)
        _print_part("what_was_read", answer, endings)
    elif not show_values:
        terminal.say()
        terminal.say("Values are hidden, as they may be secret. --show-values adds a diff.", "dim")
    for file in answer["files"]:
        if file["status"] in ("unreadable", "truncated"):
            terminal.remark(f"{file['file']}: {file['note']}")


def _print_command(past: "tfstats.History", failure_id: str) -> None:
    from tfstats.reports.entries import investigate_command

    if command := investigate_command(past, "--problem", failure_id):
        terminal.command("More", command)


def _print_part(macro: str, *findings: object) -> None:
    from tfstats.reports.explain import account

    title, sections = account(macro, *findings)
    terminal.say()
    terminal.heading(title)
    for label, lines in sections.items():
        terminal.labelled(label, lines)


def _print_diffs(alike: list[Record]) -> None:
    for facts in alike[:_MOST_DIFFS]:
        for row in facts["complaints"]:
            if row["symptom"] != "became_unknown" and row["diff"]:
                name = ".".join(filter(None, [facts["address"], row["path"]]))
                terminal.say()
                terminal.say(f"  {name} (- planned, + actual)", "cyan")
                for line in row["diff"]:
                    terminal.say(f"  {line}", _DIFF_STYLES.get(line[0], ""))
    if alike[_MOST_DIFFS:]:
        terminal.say("  --json has the diffs of the rest.", "dim")
