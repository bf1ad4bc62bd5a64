"""Failed runs gathered by what they failed on, and ranked."""

from collections import defaultdict
from dataclasses import dataclass
from datetime import datetime, timedelta

import pandas as pd

from tfstats.analysis.known_issues import KnownIssue, Match, match_error
from tfstats.analysis.workspaces import in_production
from tfstats.common.frames import among, rows_as, values_in
from tfstats.history import History
from tfstats.reports.trouble import VARIED, Destroyed, FailedRun, Problem, Streak, Trouble

_BYGONE = timedelta(weeks=6)


@dataclass(frozen=True)
class Failed:
    """The frames that a page has to account for."""

    runs: pd.DataFrame  # some of `failed_runs`, with their hours
    streaks: pd.DataFrame  # from `streaks_of`
    destroyed: pd.DataFrame  # the resources that are left destroyed
    problems: pd.DataFrame  # those of the runs, with their stories, the most telling first
    matches: dict[str, Match]  # the known issues of those problems


def troubles_in(history: History, failed: Failed, issues: list[KnownIssue]) -> list[Trouble]:
    """The troubles: left destroyed, then still failing, and then by time lost.

    A run with two inconsistencies counts under both, but its hours and harm go to the first.
    """
    incidents = history.incidents[among(history.incidents["run_id"], failed.runs["cause_run_id"])]
    stories_of = stories_of_runs(incidents, failed.problems)
    found: dict[object, Trouble] = {
        key: Trouble(story, failed.matches.get(key))
        for key, story in stories_in(failed.problems).items()
    }
    charged: dict[str, Trouble] = {}  # by the id of the run that is the cause
    runs = failed.runs.sort_values("time", na_position="first", kind="stable")
    for run in rows_as(FailedRun, runs):
        troubles = [found[key] for key in stories_of.get(run.cause_run_id, ())]
        troubles = troubles or [_trouble_of_error(run, issues, found)]
        charged[run.cause_run_id] = troubles[0]
        troubles[0].hours += run.hours or 0
        for trouble in troubles:
            listed = trouble.knock_ons if run.is_knock_on else trouble.runs
            listed.append(run)

    production = in_production(history)
    for streak in rows_as(Streak, _gravest_first(failed.streaks, production, "hours")):
        if streak.run_id in charged:
            trouble = charged[streak.run_id]
            streaks = trouble.stuck if streak.is_open else trouble.ended
            streaks.append(streak)
    cut_off = Trouble()
    for resource in rows_as(Destroyed, _gravest_first(failed.destroyed, production, "started_at")):
        charged.get(resource.run_id, cut_off).destroyed.append(resource)

    distinct = dict.fromkeys([*charged.values(), cut_off])
    troubles = [trouble for trouble in distinct if trouble.runs or trouble.destroyed]
    recent = runs["time"].max() - _BYGONE
    return sorted(troubles, key=lambda trouble: _urgency(trouble, recent), reverse=True)


def stories_in(problems: pd.DataFrame) -> dict[str, list[Problem]]:
    """The problems that always fail together, by the id of the first."""
    if "status" not in problems:
        problems = problems.assign(status=None, newly_logged=False, new_only_here=False)
    stories = defaultdict(list)
    for problem in rows_as(Problem, problems):
        stories[problem.story].append(problem)
    return stories


def stories_of_runs(incidents: pd.DataFrame, problems: pd.DataFrame) -> dict[str, list[str]]:
    """By `run_id`, the stories that each run had, in the order of `problems`."""
    pairs = problems[["problem_id", "story"]].merge(incidents[["problem_id", "run_id"]])
    stories = defaultdict(list)
    for run_id, story in values_in(pairs.drop_duplicates(["run_id", "story"]), "run_id", "story"):
        stories[run_id].append(story)
    return stories


def _trouble_of_error(
    run: FailedRun, issues: list[KnownIssue], found: dict[object, Trouble]
) -> Trouble:
    """Like errors share a trouble, unless the team tracks them apart."""
    match = match_error(issues, run.failure_id)
    is_varied = run.category in VARIED or run.reason != "other"
    summary = run.summary if is_varied else None
    issue = id(match.issue) if match else None
    return found.setdefault((run.category, summary, issue), Trouble(match=match))


def _gravest_first(table: pd.DataFrame, production: set[str], then: str) -> pd.DataFrame:
    table = table.assign(is_production=table["workspace"].isin(production))
    return table.sort_values(["is_production", then], ascending=False, kind="stable")


def _urgency(trouble: Trouble, recent: datetime) -> tuple[object, ...]:
    """What troubles are ranked by. One that has not failed since `recent` comes after the rest."""
    newest = trouble.runs[-1].time if trouble.runs else None
    is_bygone = newest is not None and newest < recent
    return (
        bool(trouble.destroyed),
        bool(trouble.harm),
        any(each.is_production for each in trouble.harm),
        len({each.workspace for each in trouble.harm}),
        max((streak.hours or 0 for streak in trouble.stuck), default=0),
        not is_bygone,
        trouble.hours,
        len(trouble.runs),
    )
