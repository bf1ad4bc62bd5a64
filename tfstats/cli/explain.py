"""`tfstats explain`: an answer in the terminal, without Jupyter."""

from dataclasses import dataclass, replace
from typing import Annotated

import typer

import tfstats
from tfstats.cli import options as o
from tfstats.cli import terminal
from tfstats.cli.options import Selection, say_what_was_read, selects_logs
from tfstats.errors import TfstatsError

app = typer.Typer()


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
    from tfstats.cli import explanation
    from tfstats.cli.printed_path import PrintedPath, same_logs_in
    from tfstats.reports.explain import accounts, explain_runs
    from tfstats.reports.explain.fixes import with_fixes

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
    logs = path.logs_in(loaded)
    past = selection.load() if selection.logs else None
    if past:
        say_what_was_read(past)
        # The history may hold this very log, joined to its plan job and that job's versions.
        logs = same_logs_in(past, logs) or logs
    answer = explain_runs(logs, path.runs_in(logs), issues, past)
    incidents = answer.incidents
    if changelog:
        incidents = with_fixes(incidents, changelog)
    if show_values:
        incidents = explanation.with_values(incidents, path.source)
    if path.line or not as_json:
        incidents = explanation.most_urgent_first(incidents, path.line)
    answer = replace(answer, incidents=incidents)

    if as_json:
        terminal.as_json(accounts.as_json(answer))
    elif markdown and incidents:
        by_problem = {incident.problem_id: incident for incident in incidents}
        terminal.markdown("\n\n---\n\n".join(map(accounts.bug_report, by_problem.values())))
    else:
        explanation.print_answer(answer, past, show_values=show_values)
