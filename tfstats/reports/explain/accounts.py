"""An answer's parts, gathered so that `templates/words/explain.txt` words like things once."""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import asdict, dataclass, replace
from functools import partial

from tfstats import templates
from tfstats.common.frames import Record
from tfstats.reports.explain.answer import Answer, Incident, OtherError, Run

words = partial(templates.words, "explain")


@dataclass(frozen=True)
class Account:
    title: str
    sections: dict[str, list[str]]  # the lines under each label


def account(macro: str, *findings: object) -> Account:
    """What a macro of `words/explain.txt` prints, and each `line` that it calls."""
    sections: dict[str, list[str]] = {}

    def line(label: str, caller: Callable[[], str]) -> str:
        text = templates.line(caller())
        if text and text not in sections.get(label, ()):
            sections.setdefault(label, []).append(text)
        return ""

    title = words(macro, line, *findings)
    return Account(title, sections)


def like_incidents(incidents: list[Incident]) -> list[list[Incident]]:
    """The incidents, gathered where one account and one piece of advice fit them all."""
    groups = defaultdict(list)
    for incident in incidents:
        fault = incident.run_id, incident.provider, incident.kind, incident.attributes
        outcome = incident.plan.action, incident.resource_state, bool(incident.run.later_apply)
        background = incident.cause, incident.known_issue, incident.history, incident.changelog
        groups[fault, outcome, repr(background)].append(incident)
    return list(groups.values())


def like_errors(errors: list[OtherError]) -> list[list[OtherError]]:
    """The other errors, gathered where they share their advice, and a provider's faults first."""
    groups = defaultdict(list)
    for error in sorted(errors, key=lambda error: not error.same_family):
        background = error.known_issue, error.history
        groups[error.same_family, error.kind, error.category, repr(background)].append(error)
    return list(groups.values())


def unfinished_runs(answer: Answer) -> list[Run]:
    """The runs that were cut off, or failed midway, and that no incident's account covers."""
    told = {incident.run_id for incident in answer.incidents}
    unfinished = []
    for run in answer.runs:
        # With no command it is a plan that was pasted apart, which an incident's account names.
        was_cut_off = run.outcome == "incomplete" and (run.command or not told)
        failed_midway = run.outcome == "failed" and (run.applied or run.in_flight)
        if (was_cut_off or failed_midway) and run.run_id not in told:
            unfinished.append(run)
    return unfinished


def may_have_destroyed(run: Run, answer: Answer) -> bool:
    """Whether a run was replacing something, besides what it is known to have destroyed."""
    known = {each.address for each in answer.destroyed if each.run_id == run.run_id}
    replacing = {change.address for change in run.in_flight if change.action == "replace"}
    return not replacing <= known


def bug_report(incident: Incident) -> str:
    """A draft for the provider's tracker, in Markdown."""
    if incident.follows_module:
        return words("no_bug_report", incident)
    # Attribute names are the provider's; the keys in a path are the user's.
    symptoms = sorted({(each.attribute or "", each.symptom) for each in incident.complaints})
    return templates.render("bug_report.md", **vars(incident), symptoms=symptoms).strip()


def as_json(answer: Answer) -> Record:
    """The object of `explain --json`."""
    incidents = [each.to_dict() | {"bug_report": bug_report(each)} for each in answer.incidents]
    return asdict(replace(answer, incidents=[])) | {"incidents": incidents}
