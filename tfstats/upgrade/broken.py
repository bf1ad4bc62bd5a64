"""The workspaces that are failing since an upgrade, and which of them it has broken."""

from collections import defaultdict
from dataclasses import dataclass

import pandas as pd

from tfstats.analysis.failures import failures_among
from tfstats.analysis.statistics import chance_of_as_many
from tfstats.history import History
from tfstats.upgrade.failures import SPECIFIC, FailedRun, Outcomes
from tfstats.upgrade.plans import OUTAGES, Error

PERSISTENT, LONG = 3, 5  # commits or days
_CHANCE = 0.01  # below which a coincidence is no excuse
_DTYPES = {
    "workspace": "str",
    "summary": "str",
    "resource_type": "str",
    "attribute": "str",
    "file": "str",
    "line": "int64",
    "url": "str",
    "failures": "int64",
    "rolled_back": "bool",
    "blamed": "bool",
    "version": "str",
    "refused": "object",
    "rivals": "object",
}


@dataclass(frozen=True)
class Streak:
    """A workspace's failures since the upgrade, which nothing has fixed."""

    runs: list[FailedRun]
    had_got_through: bool  # before the first of them
    ran_old: bool
    fails_on_old_too: bool  # just before the upgrade, or after a rollback
    old_version_met_it: bool  # in any workspace

    @property
    def last(self) -> FailedRun:
        return self.runs[-1]

    @property
    def is_broken(self) -> bool:
        return self.ran_old and not self.had_got_through and not self.fails_on_old_too

    @property
    def is_lasting(self) -> bool:
        """Whether it is too long to pass over. What the rates weigh is given longer."""
        is_known = self.old_version_met_it or self.last.reason == "inconsistency"
        is_long = length_of(self.runs) >= (LONG if is_known else PERSISTENT)
        return is_long and not self.fails_on_old_too

    @property
    def may_be_outage(self) -> bool:
        is_familiar = self.old_version_met_it and self.last.reason not in SPECIFIC
        return is_familiar or self.last.category in OUTAGES


@dataclass(frozen=True)
class Broken:
    """A workspace that has not got through on the new version."""

    streak: Streak
    rolled_back: bool  # and then passed
    commit_passed: bool  # on the old version
    is_shared: bool  # another workspace is failing alike
    may_be_fixed: bool  # by a run in no known order, such as an undated one
    is_one_of_too_many: bool

    @property
    def last(self) -> FailedRun:
        return self.streak.last

    @property
    def refused(self) -> list[Error]:
        return [error for error in self.last.errors if error.kind == "rejected"]

    @property
    def is_blamed(self) -> bool:
        return bool(reason_to_blame(self)) and not self.last.rivals and not self.may_be_fixed


def reason_to_blame(broken: Broken) -> str | None:
    """Why chance cannot explain a broken workspace, or None if it can."""
    streak = broken.streak
    if not streak.old_version_met_it and not streak.may_be_outage:
        if any(error.is_unreadable_state for error in streak.last.errors):
            return "state_refused"
        if length_of(streak.runs) >= PERSISTENT:
            return "persisted"
        if broken.rolled_back and len(streak.runs) > 1:
            return "cured_by_rollback"
        is_no_typo = broken.rolled_back or broken.commit_passed or broken.is_shared
        if streak.last.is_refusal and is_no_typo:
            return "configuration_refused"
    return "too_many_workspaces" if broken.is_one_of_too_many else None


def length_of(runs: list[FailedRun]) -> int:
    """In commits or days, since retries within the hour are no persistence."""
    commits = {run.commit for run in runs if run.commit}
    days = {run.time.date() for run in runs if run.time}
    return max(len(commits), len(days)) or len(runs)


def open_streaks(history: History, outcomes: Outcomes) -> list[Streak]:
    runs = outcomes.runs
    old, upgraded = runs[~runs["upgraded"]], runs[runs["upgraded"]]
    ran_old = set(old["workspace"].unique())
    met_on_old = {run.name for run in outcomes.failed.values() if run.side == "old"}
    streaks = []
    for failed in _streaks_among(history, outcomes, upgraded, only_open=True):
        first, last = failed[0], failed[-1]
        passed = upgraded[(upgraded["sequence"] == last.sequence) & ~upgraded["failed"]]
        # A brief fault may leave its retry nothing to do. After a long one, the change was dropped.
        applied_since = passed["is_apply"] & passed["passed_whole"] & (passed.index > last.position)
        if applied_since.any() and length_of(failed) < PERSISTENT:
            continue
        streak = Streak(
            runs=failed,
            had_got_through=_had_got_through(failed, passed[passed.index < first.position]),
            ran_old=last.workspace in ran_old,
            fails_on_old_too=_fails_on_old_too(last, old, outcomes),
            old_version_met_it=last.name in met_on_old,
        )
        streaks.append(streak)
    return streaks


def broken_workspaces(history: History, outcomes: Outcomes, streaks: list[Streak]) -> list[Broken]:
    """One for each workspace, those that the upgrade is blamed for first."""
    stuck, runs = [streak for streak in streaks if streak.is_broken], outcomes.runs
    if not stuck:
        return []
    past = _streaks_among(history, outcomes, runs[~runs["upgraded"]], only_open=False)
    suspect = [streak for streak in stuck if not streak.may_be_outage]
    found = []
    for streak in stuck:
        last = streak.last
        passed = runs[(runs["workspace"] == last.workspace) & ~runs["failed"]]
        is_in_order, on_old = passed["sequence"] == last.sequence, ~passed["upgraded"]
        broken = Broken(
            streak,
            rolled_back=bool((is_in_order & on_old & (passed.index > last.position)).any()),
            commit_passed=bool((on_old & (passed["commit"] == last.commit)).any()),
            is_shared=sum(other.last.name == last.name for other in streaks) > 1,
            may_be_fixed=bool((~is_in_order & ~on_old).any()),
            is_one_of_too_many=not streak.may_be_outage and _too_many(streak, suspect, past, runs),
        )
        found.append(broken)
    by_workspace: dict[str, Broken] = {}
    for broken in sorted(found, key=lambda broken: (not broken.is_blamed, broken.last.workspace)):
        by_workspace.setdefault(broken.last.workspace, broken)
    return list(by_workspace.values())


def as_table(workspaces: list[Broken]) -> pd.DataFrame:
    """The review's `broken` frame."""
    rows = []
    for broken in workspaces:
        run, refused = broken.last, broken.refused
        # The run's first refusal may be another provider's.
        error = refused[0] if refused and run.reason == "rejected" else run
        row = {
            "workspace": run.workspace,
            "summary": error.summary,
            "resource_type": error.resource_type,
            "attribute": error.attribute,
            "file": run.file,
            "line": error.line,
            "url": run.url,
            "failures": len(broken.streak.runs),
            "rolled_back": broken.rolled_back,
            "blamed": broken.is_blamed,
            "version": run.version,
            "refused": [_argument_and_place(each) for each in refused],
            "rivals": list(run.rivals),
        }
        rows.append(row)
    return pd.DataFrame(rows, columns=list(_DTYPES)).astype(_DTYPES)


def _argument_and_place(error: Error) -> dict[str, object]:
    return {
        "resource_type": error.resource_type,
        "attribute": error.attribute,
        "config_file": error.config_file,
        "config_line": error.config_line,
    }


def _streaks_among(
    history: History, outcomes: Outcomes, runs: pd.DataFrame, *, only_open: bool
) -> list[list[FailedRun]]:
    # Any plan tries a version, and an apply that changes nothing shows no more than a plan does.
    is_real = runs["is_apply"] & (runs["failed"] | runs["changed_anything"])
    failures = failures_among(history, runs.assign(is_plan=~is_real, is_main=True))
    if only_open:
        failures = failures[failures.groupby("streak")["is_unfixed"].transform("any")]
    streaks = defaultdict(list)
    for position, number in zip(failures.index, failures["streak"], strict=True):
        streaks[number].append(outcomes.failed[position])
    return list(streaks.values())


def _had_got_through(failed: list[FailedRun], passed_before: pd.DataFrame) -> bool:
    """Whether a workspace had gone as far on the new version as the runs that now fail."""
    first = failed[0]
    # Each release may refuse something more, and passing on the way says nothing of the next.
    if first.is_refusal or first.side == "between":
        passed_before = passed_before[passed_before["version"] == first.version]
    if any(run.changed_anything for run in failed):
        return bool(passed_before["changed_subject"].any())
    return not passed_before.empty


def _fails_on_old_too(run: FailedRun, old: pd.DataFrame, outcomes: Outcomes) -> bool:
    # A plan that passes does not show that an apply would.
    is_telling = old["failed"] | old["is_apply"] | run.is_refusal
    run_ids = old["run_id"][(old["sequence"] == run.sequence) & is_telling]
    before = run_ids[run_ids.index < run.position]
    after = run_ids[run_ids.index > run.position]
    neighbours = [*before.tail(1), *after.head(1)]
    faults = outcomes.faults
    return any(faults[run.run_id] <= faults.get(run_id, frozenset()) for run_id in neighbours)


def _too_many(
    streak: Streak, stuck: list[Streak], past: list[list[FailedRun]], runs: pd.DataFrame
) -> bool:
    """Whether more workspaces are stuck like this one than the old version's record explains."""

    def is_like(failed: list[FailedRun]) -> bool:
        is_as_long = length_of(failed) >= length_of(streak.runs)
        return is_as_long and failed[-1].is_refusal == streak.last.is_refusal

    now = sum(is_like(other.runs) for other in stuck)
    before = sum(is_like(failed) for failed in past)
    old = runs[~runs["upgraded"]]
    attempts = old[~(old["is_plan"] & old["is_main"] & ~old["failed"])]  # nightly plans try nothing
    if streak.last.is_refusal:
        rate = before / max(len(attempts), 1)
    else:  # any fleet has bad luck one day, so allow for one more
        rate = (before + 1) / ((old["command"] != "plan").sum() or len(old))
    tried = runs.loc[runs["upgraded"], "workspace"].nunique()
    return bool(chance_of_as_many(now, tried * rate) <= _CHANCE)
