"""Print the answer of `tfstats explain`."""

from collections import Counter
from dataclasses import replace

from tfstats.cli import terminal
from tfstats.history import History
from tfstats.loading import inconsistencies_in
from tfstats.parsing.values import line_diff
from tfstats.reports.entries import investigate_command
from tfstats.reports.explain import accounts
from tfstats.reports.explain.answer import Answer, Incident, OtherError

_DIFF_STYLES = {"+": "green", "-": "red"}
_MOST_IN_FULL, _MOST_DIFFS = 20, 10


def most_urgent_first(incidents: list[Incident], line: int | None) -> list[Incident]:
    """The incident on the line first, and then the resources that were left destroyed."""

    def urgency(incident: Incident) -> tuple[bool, bool]:
        is_asked_for = any(complaint.line == line for complaint in incident.complaints)
        return is_asked_for, incident.resource_state == "destroyed"

    return sorted(incidents, key=urgency, reverse=True)


def with_values(incidents: list[Incident], source: str | None) -> list[Incident]:
    """The incidents with a `diff` for each complaint. No table has values, so the log is reread."""
    by_place = inconsistencies_in(source)
    found = []
    for incident in incidents:
        complaints = []
        for complaint in incident.complaints:
            reread = by_place.get((incident.file, complaint.line, incident.address))
            complaints.append(replace(complaint, diff=line_diff(reread.pop(0)) if reread else []))
        found.append(replace(incident, complaints=complaints))
    return found


def print_answer(answer: Answer, past: History | None, *, show_values: bool) -> None:
    terminal.heading(accounts.words("destroyed", answer.destroyed), "bold red")
    terminal.heading(accounts.words("headline", answer))
    groups = accounts.like_incidents(answer.incidents)
    for incidents in groups[:_MOST_IN_FULL]:
        _print_incidents(incidents, past)
        if show_values:
            _print_diffs(incidents)
    if groups[_MOST_IN_FULL:]:
        _print_account("in_short", groups[_MOST_IN_FULL:])
    for errors in accounts.like_errors(answer.other_errors):
        _print_errors(errors, past)
    for run in accounts.unfinished_runs(answer):
        _print_account("run", run, accounts.may_have_destroyed(run, answer))

    if not groups:
        endings = Counter((run.command, run.outcome) for run in answer.runs if run.outcome)
        _print_account("what_was_read", answer, endings)
    elif not show_values:
        terminal.say()
        terminal.say("Values are hidden, as they may be secret. --show-values adds a diff.", "dim")
    for file in answer.files:
        if file["status"] in ("unreadable", "truncated"):
            terminal.remark(f"{file['file']}: {file['note']}")


def _print_incidents(incidents: list[Incident], past: History | None) -> None:
    first, *alike = incidents
    _print_account("incident", first, alike)
    # Where a log lacks its provider's namespace, the history has the problem under another id.
    lacks_namespace = first.provider and "/" not in first.provider
    if past and first.onset and not lacks_namespace:
        _print_command(past, first.problem_id)


def _print_errors(errors: list[OtherError], past: History | None) -> None:
    _print_account("errors", errors)
    first = errors[0]
    if past and first.knock_on_of:
        _print_command(past, first.knock_on_of.failure_id)
    elif past and first.onset:
        _print_command(past, first.failure_id)


def _print_command(past: History, failure_id: str) -> None:
    if command := investigate_command(past, "--problem", failure_id):
        terminal.command("More", command)


def _print_account(macro: str, *findings: object) -> None:
    told = accounts.account(macro, *findings)
    terminal.say()
    terminal.heading(told.title)
    for label, lines in told.sections.items():
        terminal.labelled(label, lines)


def _print_diffs(incidents: list[Incident]) -> None:
    for incident in incidents[:_MOST_DIFFS]:
        for complaint in incident.complaints:
            if complaint.symptom != "became_unknown" and complaint.diff:
                name = ".".join(filter(None, [incident.address, complaint.path]))
                terminal.say()
                terminal.say(f"  {name} (- planned, + actual)", "cyan")
                for line in complaint.diff:
                    terminal.say(f"  {line}", _DIFF_STYLES.get(line[0], ""))
    if incidents[_MOST_DIFFS:]:
        terminal.say("  --json has the diffs of the rest.", "dim")
