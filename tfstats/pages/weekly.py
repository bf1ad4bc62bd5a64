"""The weekly page's first screen, with its Markdown and its gates."""

from dataclasses import dataclass, replace

import pandas as pd

from tfstats.analysis.timeline import RELATED_ERRORS
from tfstats.common.addresses import block_of
from tfstats.common.formats import count, list_in_words, or_unknown, subject_of
from tfstats.common.frames import Record, records
from tfstats.pages.section import Section, screen
from tfstats.pages.tables import first_entries
from tfstats.reports.weekly import Week

_MANY_RETRIES = 3


@dataclass(frozen=True)
class Summary:
    """The counts and names that the first screen gives, besides the week's outcomes."""

    failed_plans: int
    related_errors: int  # runs that failed like an inconsistency, under another message
    invalid_plans: int
    problems: int
    idle: int
    cut_off_in: list[str | None]
    destroyed: list[str]
    remade: list[str]
    drifting: list[Record]  # the oldest change of each workspace
    silent: list[Record]
    new_problems: list[str]  # those that no entry on the first screen names
    retries: int  # if they are why a bad week is not called worse


def first_screen(week: Week) -> Section:
    """The top of a week's page, in the words of `templates/words/weekly.txt`."""
    shown = first_entries(week.fix_first)
    section = screen(
        "weekly",
        week.history,
        week.coverage,
        week.issues,
        gates=_tripped_gates(week),
        markdown="screen.md",
        report=week,
        summary=_summary(week, shown),
        entries=records(shown),
        more_entries=len(week.fix_first) - len(shown),
    )
    assert section.result
    return replace(section, result=replace(section.result, unjudged=_unjudged_gates(week)))


def _summary(week: Week, shown: pd.DataFrame) -> Summary:
    failed = week.runs[week.runs["failed"]]
    new = _new_problems(week)
    named_stories = new["story"][new["problem_id"].isin(shown["problem_id"])]
    unnamed = new[~new["story"].isin(named_stories)].drop_duplicates("story")
    return Summary(
        failed_plans=int(failed["is_plan"].sum()),
        related_errors=int(failed["reason"].isin(RELATED_ERRORS).sum()),
        invalid_plans=int(week.invalid_plans["runs"].sum()),
        problems=week.problems["story"].nunique(),
        idle=int(week.failing["idle"].sum()),
        cut_off_in=list(week.workspaces.query("incomplete and not failing")["workspace"]),
        destroyed=list(dict.fromkeys(map(block_of, week.left_destroyed["address"]))),
        remade=list(week.destroyed.query("applied_since")["address"].unique()),
        drifting=records(week.drift.drop_duplicates("workspace")),
        silent=records(week.silent),
        new_problems=_names(unnamed),
        retries=_excusing_retries(week),
    )


def _new_problems(week: Week) -> pd.DataFrame:
    invalid = week.invalid_plans.assign(story=week.invalid_plans["problem_id"])
    columns = ["problem_id", "story", "resource_type", "key_attribute"]
    return pd.concat(
        table.loc[table["status"] == "new", columns] for table in (week.problems, invalid)
    )


def _names(problems: pd.DataFrame) -> list[str]:
    names = [subject_of(row["resource_type"], row["key_attribute"]) for row in records(problems)]
    return list(dict.fromkeys(names))


def _excusing_retries(week: Week) -> int:
    total, before = week.total, week.before
    retries = total.affected - week.comparison.new_episodes
    is_unusual = total.rate > before.high
    is_excused = week.answer == "plain" and retries >= max(total.affected / 2, _MANY_RETRIES)
    return retries if is_unusual and is_excused else 0


def _tripped_gates(week: Week) -> dict[str, str]:
    """Each `--fail-on` gate that would trip, and why."""
    gates = {}
    if new := _names(_new_problems(week)):
        gates["new-problem"] = f"new this week: {list_in_words(new)}"
    failing = week.failing["workspace"]
    failing = failing[failing.isin(week.runs["workspace"].unique())]
    if len(failing):
        gates["failing"] = f"still failing: {list_in_words(map(or_unknown, failing))}"
    if week.stale:
        gates["stale"] = "no log is dated within the last 7 days"
    return gates


def _unjudged_gates(week: Week) -> dict[str, str]:
    """Each gate that these logs could not be said to pass, and why."""
    gates = {}
    undated = sum(
        (table["status"] == "undated").sum() for table in (week.problems, week.invalid_plans)
    )
    if week.start is None:
        gates["new-problem"] = (
            "this page is on all the logs, and only a dated week has new problems"
        )
    elif undated:
        gates["new-problem"] = f"the logs of {count(undated, 'problem')} have no date"
    if week.coverage.is_pile:
        gates["failing"] = "these logs are loose failures, and no workspace's history"
    elif week.start and week.failing["last_run_at"].isna().any():
        gates["failing"] = "a workspace is failing in logs with no date"
    return gates
