"""Which failures count, what each really failed on, and what fixed it.

One walk through each workspace's runs decides all three, and every report rests on that walk.
"""

from dataclasses import dataclass, field
from datetime import datetime
from typing import NamedTuple

import pandas as pd

from tfstats.analysis.derived import once_per_history
from tfstats.analysis.timeline import (
    finished_changes,
    newest_of,
    timeline,
)
from tfstats.common.frames import sets_by, values_in
from tfstats.history import History

COLUMNS = [
    "run_id",
    "workspace",
    "started_at",
    "file",
    "line",
    "url",
    "failure_id",
    "category",
    "summary",
    "is_knock_on",
    "hours",
]
# What a knock-on takes from the failure that it follows.
OF_CAUSE = [
    "failure_id",
    "problem_id",
    "reason",
    "category",
    "summary",
    "address",
    "resource_type",
    "attribute",
]
KNOCK_ONS = ("stale_plan", "lock")
DAYS_OF_FAILED_PLANS = 3  # after which plans of unknown kind are no longer taken for drafts

_UNDATED = -1


def failures(history: History) -> pd.DataFrame:
    """One row for each failed run that counts; docs/tables.md lists the columns.

    A draft never counts. A stale plan or a held lock after an unfixed failure `is_knock_on`, and
    has that failure's id, category and summary.
    """
    return failures_in(history)[COLUMNS].reset_index(drop=True)


@once_per_history
def failures_in(history: History) -> pd.DataFrame:
    """The timeline's rows for the failures that count, with their `hours` until the newest log."""
    runs = timeline(history)
    return with_hours(failures_among(history, runs), newest_of(runs["time"]))


@once_per_history
def failed_runs(history: History) -> pd.DataFrame:
    """The failures, and the failed plans of unknown kind that may be drafts: `is_doubtful`.

    Such a plan stops no workspace and costs no time, but its error can still be looked into.
    """
    runs, counted = timeline(history), failures_in(history)
    plans = runs[runs["failed"] & ~runs["is_draft"] & ~runs.index.isin(counted.index)]
    plans = plans.assign(
        cause_run_id=plans["run_id"],
        started_at=plans["time"],
        is_knock_on=False,
        is_unfixed=False,
        is_last=False,
    )
    table = pd.concat([counted.assign(is_doubtful=False), plans.assign(is_doubtful=True)])
    return table.sort_index()


def without_likely_drafts(failed: pd.DataFrame) -> pd.DataFrame:
    """Some `failed_runs`, less the doubtful plans that failed on their configuration."""
    return failed[~(failed["is_doubtful"] & (failed["category"] == "configuration"))]


def failures_among(history: History, runs: pd.DataFrame) -> pd.DataFrame:
    """The failures that count among some rows of a history's timeline, by their positions there.

    Each has the number of its `streak`, the position of its `cause` and that `cause_run_id`, which
    are its own unless it `is_knock_on`, and whether it `is_unfixed`. A streak's last failure has
    the position of the run that the streak was `fixed_by`. `started_at` is its time, and `ended_at`
    that of the next failure or the fix.
    """
    runs = runs[runs["ended"] & ~runs["is_draft"]]
    troubled = runs[runs["failed"].groupby(runs["sequence"]).cummax()]
    days, _ = troubled["time"].dt.floor("D").factorize()
    troubled = troubled.assign(position=troubled.index, day=days)
    walk = _Walk(history)
    for values in values_in(troubled, *_Run._fields):
        walk.take(_Run._make(values))
    return _as_table(walk.streaks, runs)


def with_hours(table: pd.DataFrame, now: datetime | None) -> pd.DataFrame:
    """Some failures with their `hours`, which for the last of an open streak run until `now`."""
    end = table["ended_at"].mask(table["is_last"] & table["fixed_by"].isna(), now)
    return table.assign(hours=(end - table["started_at"]).dt.total_seconds().clip(lower=0) / 3600)


class _Run(NamedTuple):
    """What the walk needs of a row of the timeline."""

    position: int
    run_id: str
    sequence: int
    day: int  # a number that the runs of one date share
    command: str
    is_apply: bool
    is_plan: bool
    is_main: bool
    failed: bool
    passed_whole: bool
    is_partial: bool
    changed_anything: bool
    reason: str
    category: str
    address: str


class _Failure(NamedTuple):
    """What the walk adds to it. `failures_among` explains each field."""

    position: int
    streak: int
    cause: int
    is_unfixed: bool
    is_last: bool
    fixed_by: int | None


@dataclass
class _Streak:
    causes: dict[int, int] = field(default_factory=dict)  # by the position of each failure
    unfixed: list[_Run] = field(default_factory=list)  # less the knock-ons
    fixed_by: int | None = None


class _Walk:
    """Takes the runs that ended, in order, and gathers their failures into `streaks`."""

    def __init__(self, history: History) -> None:
        self.streaks: list[_Streak] = []
        self._open: dict[int, _Streak] = {}  # by sequence
        self._doubtful_plans: dict[int, list[_Run]] = {}  # likewise
        about = ["run_id", "address"]
        faults = pd.concat([history.incidents[about], history.errors[about]]).dropna()
        self._failed_on = sets_by(faults, "run_id", "address")
        self._finished = finished_changes(history, faults["address"].drop_duplicates())

    def take(self, run: _Run) -> None:
        if not run.failed:
            self._take_success(run)
        elif run.is_plan and not run.is_main:
            self._take_doubtful_plan(run)
        else:
            self._add_failure(run)

    def _take_doubtful_plan(self, run: _Run) -> None:
        """A plan of unknown kind may be a draft, until such plans have failed for some days."""
        plans = self._doubtful_plans.setdefault(run.sequence, [])
        plans.append(run)
        if run.day == _UNDATED:
            return
        streak = self._open.get(run.sequence)
        are_counted_already = streak and plans[0].position in streak.causes
        if are_counted_already:
            self._add_failure(run)
        elif len({plan.day for plan in plans}) >= DAYS_OF_FAILED_PLANS:
            for plan in plans:
                self._add_failure(plan)

    def _add_failure(self, run: _Run) -> None:
        if run.sequence not in self._open:
            self._open[run.sequence] = _Streak()
            self.streaks.append(self._open[run.sequence])
        streak = self._open[run.sequence]
        if run.category in KNOCK_ONS and streak.unfixed:
            streak.causes[run.position] = streak.unfixed[-1].position
        else:
            streak.causes[run.position] = run.position
            streak.unfixed.append(run)

    def _take_success(self, run: _Run) -> None:
        if run.passed_whole:
            self._doubtful_plans.pop(run.sequence, None)
        streak = self._open.get(run.sequence)
        if not streak:
            return
        while run.is_apply and streak.unfixed and self._got_past(run, streak.unfixed[-1]):
            # A run of the whole workspace would have met any earlier failure that was still there.
            streak.unfixed = streak.unfixed[:-1] if streak.unfixed[-1].is_partial else []
        streak.unfixed = [failure for failure in streak.unfixed if not _fixes(run, failure)]
        if not streak.unfixed:
            self._open.pop(run.sequence).fixed_by = run.position
            self._doubtful_plans.pop(run.sequence, None)

    def _got_past(self, apply: _Run, failure: _Run) -> bool:
        """Whether an apply, even one with -target, finished all that a failure was about."""
        return {failure.address, *self._failed_on[failure.run_id]} <= self._finished[apply.run_id]


def _fixes(success: _Run, failure: _Run) -> bool:
    """Whether a run that succeeded shows that an earlier failure is over."""
    if not success.passed_whole:  # with -target or -refresh-only, it may have passed it over
        return False
    if success.command == "test":
        return failure.command == "test"
    if not success.is_plan:
        return True
    if failure.is_plan:
        return success.is_main or not failure.is_main
    # A value that is known only in mid-apply is refused there, where no plan looks.
    return failure.reason == "rejected" and not failure.changed_anything


def _as_table(streaks: list[_Streak], runs: pd.DataFrame) -> pd.DataFrame:
    rows = []
    for number, streak in enumerate(streaks):
        unfixed = {run.position for run in streak.unfixed}
        last = max(streak.causes)
        for position, cause in sorted(streak.causes.items()):
            failure = _Failure(
                position,
                streak=number,
                cause=cause,
                is_unfixed=cause in unfixed,
                is_last=position == last,
                fixed_by=streak.fixed_by if position == last else None,
            )
            rows.append(failure)
    dtypes = {
        "position": "int64",
        "streak": "int64",
        "cause": "int64",
        "is_unfixed": "bool",
        "is_last": "bool",
        "fixed_by": "Int64",
    }
    walked = pd.DataFrame(rows, columns=list(dtypes)).astype(dtypes).set_index("position")
    table = runs.loc[walked.index].rename_axis(None).join(walked)
    table[OF_CAUSE] = runs.loc[table["cause"], OF_CAUSE].set_axis(table.index)
    fixed_at = runs["time"].reindex(table["fixed_by"].to_numpy("int64", na_value=-1))
    return table.assign(
        is_knock_on=table["cause"] != table.index,
        cause_run_id=runs.loc[table["cause"], "run_id"].array,
        started_at=table["time"],
        ended_at=table["time"].shift(-1).mask(table["is_last"], fixed_at.array),
    ).sort_index()
