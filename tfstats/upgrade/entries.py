"""What to do about an upgrade, the gravest first. `words/upgrade_entries.txt` has the words."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import partial

import pandas as pd

from tfstats import templates
from tfstats.analysis.known_issues import Match
from tfstats.common.frames import Record, records
from tfstats.reports.entries import Entry, places_of
from tfstats.upgrade import risks
from tfstats.upgrade.broken import Broken
from tfstats.upgrade.facts import Facts
from tfstats.upgrade.failures import FailedRun, Tally
from tfstats.upgrade.replacements import Replacement
from tfstats.upgrade.verdict import Findings

_words = partial(templates.words, "upgrade_entries")


@dataclass(frozen=True)
class Context:
    """What every entry of one page draws on."""

    facts: Facts
    findings: Findings
    is_worse: bool
    at_risk: pd.DataFrame
    risen: set[str]  # the names of the failures that have risen
    problems: Mapping[str, Record]  # by id
    matches: Mapping[str, Match]


def entries_of(context: Context) -> list[Entry]:
    return [
        *_replacements(context),
        *_refusals(context),
        *_other_broken(context),
        *_rivals(context),
        *_failures(context),
        *_risks(context),
    ]


def listed_failures(context: Context) -> list[Tally]:
    """Those that have risen, are new, stop a workspace or are unexplained; the risen first."""
    facts = context.facts
    names = {streak.last.name for streak in facts.still_failing}
    names |= {run.name for run in facts.unexplained} | context.risen
    listed = [tally for tally in facts.tallies if tally.is_new or tally.newest.name in names]
    return sorted(listed, key=lambda tally: tally.newest.name not in context.risen)


def _replacements(context: Context) -> Iterator[Entry]:
    findings = context.findings
    for group in (findings.proofs.replaces, findings.doubts.may_replace):
        if not group:
            continue
        change, plan = group[0].seen.change, group[0].seen.attempt.plan
        places = tuple(_words("replaced", each.seen, context.facts.subject) for each in group)
        waiting = sum(not each.seen.was_applied for each in group)
        yield Entry(
            status="replaces",
            title=_words("replacements_title", len(group), waiting),
            detail=_words("some_of", places),
            remedy=_words(_advice_on(group[0], waiting), context.facts.subject),
            workspaces=tuple(dict.fromkeys(each.seen.attempt.plan.workspace for each in group)),
            places=places,
            url=plan.url,
            file=plan.file,
            line=change.line,
        )


def _advice_on(replacement: Replacement, waiting: int) -> str:
    if not replacement.is_blamed:
        return "plan_on_old"
    return "do_not_apply" if waiting else "check_for_loss"


def _refusals(context: Context) -> Iterator[Entry]:
    """One entry for the workspaces in which a version refuses the same arguments."""
    alike: dict[object, list[Broken]] = defaultdict(list)
    for broken in context.facts.broken:
        if broken.refused:
            arguments = frozenset(error.fault for error in broken.refused)
            alike[broken.last.version, arguments].append(broken)
    for group in alike.values():
        first = group[0]
        places = tuple(_words("refused_at", each.last.workspace, each.refused) for each in group)
        yield Entry(
            status="must fix",
            title=_words("refusal_title", first.refused, first.last.version),
            detail=_words("some_of", places),
            remedy=_words("change_or_remove", len(first.refused)),
            runs=sum(len(each.streak.runs) for each in group),
            workspaces=tuple(each.last.workspace for each in group),
            places=places,
            url=first.last.url,
            file=first.last.file,
            line=first.refused[0].line,
        )


def _other_broken(context: Context) -> Iterator[Entry]:
    alike: dict[str, list[Broken]] = defaultdict(list)
    for broken in context.facts.broken:
        if not broken.refused:
            alike[broken.last.summary].append(broken)
    for group in alike.values():
        run, subject = group[0].last, context.facts.subject
        advice = "stay_there" if group[0].is_blamed else "run_again"
        if any(error.is_unreadable_state for error in run.errors):
            advice = "state_is_refused"
        names = tuple(each.last.workspace for each in group)
        yield _about(
            run,
            context,
            status="failing",
            detail=_words("has_stopped", names, run.version),
            remedy=_words(advice, subject),
            runs=sum(len(each.streak.runs) for each in group),
            workspaces=names,
        )


def _rivals(context: Context) -> Iterator[Entry]:
    if rivals := context.findings.doubts.rivals:
        detail = templates.words("verdict", "rivals", rivals, context.facts.subject)
        yield Entry(None, _words("rivals_title"), detail)


def _failures(context: Context) -> Iterator[Entry]:
    facts = context.facts
    broken = {each.last.workspace for each in facts.broken}
    failing = defaultdict(list)
    for streak in facts.still_failing:
        failing[streak.last.name].append(streak.last)
    tallies = listed_failures(context)
    # Two kinds of failure are in no tally: a typo that is still there, and one of no version.
    uncounted = defaultdict(list)
    for run in [*facts.unversioned, *(streak.last for streak in facts.still_failing)]:
        if not run.version or all(tally.newest.name != run.name for tally in tallies):
            uncounted[run.name, run.side].append(run)

    for tally in tallies:
        if broken.issuperset(tally.workspaces):
            continue
        run = tally.newest
        stuck = [each.workspace for each in failing[run.name]]
        status = "risen" if tally.old_runs else "new"
        yield _about(
            run,
            context,
            status="failing" if stuck else status,
            detail=_words("counted", tally, stuck, facts.subject),
            remedy=_words(_advice_for(run, context, is_stuck=bool(stuck)), facts.subject),
            runs=len(tally.runs),
            workspaces=tuple(tally.workspaces),
        )
    for runs in uncounted.values():
        names = tuple(dict.fromkeys(run.workspace for run in runs))
        has_version = runs[-1].version
        yield _about(
            runs[-1],
            context,
            status="failing" if has_version else None,
            detail=_words("failing_in" if has_version else "has_no_version", names),
            remedy=_words("run_again" if has_version else "log_the_version", facts.subject),
            runs=len(runs),
            workspaces=names,
        )


def _advice_for(run: FailedRun, context: Context, *, is_stuck: bool) -> str:
    if run.name in context.risen and context.is_worse and run.reason != "rejected":
        return "stay_and_report"
    if is_stuck:
        return "run_again"
    return "same_fix" if run.reason == "rejected" else "watch"


def _about(
    run: FailedRun,
    context: Context,
    *,
    status: str | None,
    detail: str,
    remedy: str,
    runs: int,
    workspaces: tuple[str, ...],
) -> Entry:
    """The entry for some failures, of which `run` is shown."""
    problem = context.problems.get(run.failure_id)
    entry = Entry(
        status=status,
        title=_words("failure_title", run, problem),
        detail=detail,
        remedy=remedy,
        runs=runs,
        workspaces=workspaces,
        places=places_of(workspaces),
        problem_id=run.problem_id,
        failure_id=run.failure_id,
        category=run.category,
        url=run.url,
        file=run.file,
        line=run.line,
    )
    return entry.with_issue(context.matches.get(run.failure_id))


def _risks(context: Context) -> Iterator[Entry]:
    """One entry for each argument to fix before upgrading, with every place that has it."""
    broken = {each.last.workspace for each in context.facts.broken}
    alike: dict[object, list[Record]] = defaultdict(list)
    for risk in records(context.at_risk):
        is_listed = risk["evidence"] == risks.REFUSED and risk["workspace"] in broken
        if risk["evidence"] != risks.NOTED and not is_listed:
            alike[risk["resource_type"], risk["attribute"], risk["evidence"]].append(risk)
    for group in alike.values():
        first = group[0]
        is_refused = first["evidence"] == risks.REFUSED
        places = tuple(_words("used_at", risk) for risk in group)
        yield Entry(
            status="must fix" if is_refused else "warned about",
            title=_words("risk_title", first),
            detail=_words("risk_detail", first, places, is_refused, context.facts.subject),
            workspaces=tuple(dict.fromkeys(risk["workspace"] for risk in group)),
            places=places,
            file=first["file"],
            line=first["line"],
        )
