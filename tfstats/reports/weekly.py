"""The facts of one week, against the four before it."""

from datetime import UTC, datetime, timedelta
from functools import cached_property

import pandas as pd

from tfstats import templates
from tfstats.analysis.coverage import coverage_of, require_runs
from tfstats.analysis.derived import snapshot_of
from tfstats.analysis.drift import drift_in
from tfstats.analysis.episodes import episodes_in, tally
from tfstats.analysis.failures import failed_runs, with_hours, without_likely_drafts
from tfstats.analysis.known_issues import KnownIssuesPath, read_known_issues
from tfstats.analysis.onset import Onsets
from tfstats.analysis.out_of_sight import Signs, is_far_commoner, out_of_sight
from tfstats.analysis.outcomes import Outcomes, applies_of, outcomes_by
from tfstats.analysis.problems import (
    best_matches,
    dated_incidents,
    problems_of,
    with_first_sightings,
    with_stories,
)
from tfstats.analysis.rates import total_of
from tfstats.analysis.silence import IDLE_AFTER, silent_workspaces
from tfstats.analysis.statistics import Comparison, compare, exact_test
from tfstats.analysis.timeline import (
    REASONS,
    RELATED_ERRORS,
    in_the_future,
    is_pile,
    newest_of,
    timeline,
)
from tfstats.analysis.workspaces import (
    destroyed_resources,
    in_production,
    outstanding_deprecations,
    streaks_of,
    workspaces,
)
from tfstats.common.frames import among, look_up, records
from tfstats.common.times import week_of, week_start
from tfstats.errors import TfstatsError
from tfstats.history import History, narrowing_of, only_runs, trusted_times, with_earlier_runs
from tfstats.reports import entries
from tfstats.reports.by_week import inconsistencies_by_week
from tfstats.reports.module_notes import with_module_notes
from tfstats.reports.trouble import Trouble
from tfstats.reports.troubles import Failed, troubles_in

_WEEK = timedelta(weeks=1)
_BASELINE = timedelta(weeks=4)
_STALE_AFTER = timedelta(days=7)
_FEWEST_FAILURES = 3  # that can make a week worse, however calm the weeks before were
_FEWEST_APPLIES = 20  # in the weeks before, for there to be a usual range
_DAYS_OF_DRIFT = 2  # on which a change was wanted; on one, its apply may be on its way
_STATUS = pd.CategoricalDtype(["new", "returning", "ongoing", "undated"], ordered=True)


class Week:
    """The frames of a weekly report: `fix_first`, `problems`, `failing`, `failures` and more.

    `week` is like `2026-W51`, or `last`, or `all`; None is the newest in the logs. For `all`, or
    where the logs have too few dates, `name` is None and everything covers all the logs.
    """

    def __init__(
        self, history: History, week: str | None = None, *, known_issues: KnownIssuesPath = None
    ) -> None:
        self.issues = read_known_issues(known_issues)
        require_runs(history)
        history = snapshot_of(history)  # its frames come later, and must be of the same tables
        self.history, self.coverage = history, coverage_of(history)
        self.start = _chosen_week(history, week)
        self.name = week_of(self.start) if self.start else None
        self.end = self.start and self.start + timedelta(days=6)  # its last day
        self.incidents = dated_incidents(self._until_the_end(history))

        # What is new, or still failing, is judged on all earlier runs, whatever `since` says.
        self._so_far = self._until_the_end(with_earlier_runs(history))
        self._timeline_so_far = timeline(self._so_far)
        # A problem began when it began, whichever team's page this is.
        whole = narrowing_of(history).whole
        self._whole_so_far = self._so_far if whole is history else self._until_the_end(whole)
        self._onsets = Onsets(self._whole_so_far, self._so_far)

        self._episodes = episodes_in(history)
        times = self._episodes.exposure.applies["time"]
        self.total = total_of(self._episodes, self._within(times))
        self.before = total_of(self._episodes, self._in_baseline(times))
        runs = timeline(history)
        runs = self._timeline = runs[~runs["is_draft"]]
        self.runs = runs[self._within(runs["time"])]
        self.undated_failures = runs[runs["failed"] & runs["time"].isna() & bool(self.start)]

    def last_weeks(self, number: int) -> tuple[str | None, str | None]:
        """The first and the last of the `number` weeks that end with this one."""
        return week_of(self.start - (number - 1) * _WEEK) if self.start else None, self.name

    def by_week(self, number: int = 26) -> pd.DataFrame:
        """The failed applies of the last `number` weeks by `problem`, for `charts.weeks`."""
        times = self._episodes.exposure.applies["time"]
        seen = self.incidents[self.incidents["phase"] == "apply"]
        problems = with_stories(problems_of(seen, self._episodes, []), seen)
        wanted = self._within(times, number * _WEEK) | times.isna()
        return inconsistencies_by_week(self.history, wanted, problems, self._onsets)

    def outcomes(self, by: str, number: int = 12) -> pd.DataFrame:
        """How the last `number` weeks' applies ended, by a label, for `charts.outcomes`."""
        times = self._applies["time"]
        applies = self._applies[self._within(times, number * _WEEK) | times.isna()]
        table = outcomes_by(self.history, applies, by)
        table.attrs["failures_only"] = self.coverage.failures_only
        return table

    def with_notes(self, table: pd.DataFrame, number: int = 12) -> pd.DataFrame:
        """A frequency table of the last `number` weeks, with a `note` on what a module caused."""
        times = self.incidents["started_at"]
        incidents = self.incidents[self._within(times, number * _WEEK) | times.isna()]
        return with_module_notes(table, self.history, incidents, self._onsets)

    @cached_property
    def now(self) -> Outcomes:
        """How this week's applies ended."""
        return Outcomes.of(self._applies[self._within(self._applies["time"])])

    @cached_property
    def usually(self) -> Outcomes:
        """Likewise for the four weeks before."""
        return Outcomes.of(self._applies[self._in_baseline(self._applies["time"])])

    @cached_property
    def drift(self) -> pd.DataFrame:
        """`tfstats.drift` at the end of the week, in the workspaces that are drifting."""
        table = drift_in(self._so_far)
        names = table["workspace"]
        is_listed = names.isin(names[table["days"] >= _DAYS_OF_DRIFT]) & names.isin(self._active)
        table = table[is_listed & ~names.isin(self.failing["workspace"])]
        return table.sort_values("since", kind="stable", ignore_index=True)

    @cached_property
    def silent(self) -> pd.DataFrame:
        """The workspaces that used to run and have stopped, less those that are failing."""
        table = silent_workspaces(self._so_far, self._newest_log)
        return table[~table["workspace"].isin(self.failing["workspace"])]

    @cached_property
    def answer(self) -> str:
        """The name of the claim that the page leads with: the first of these that holds.

        Good news needs more than a lower rate, and an ordinary week is a claim too.
        """
        total, before, test = self.total, self.before, self.comparison
        last_failed = self.streaks.loc[self.streaks["is_open"], "last_failed_at"]
        last_runs = self.runs[self.runs["ended"]].drop_duplicates("sequence", keep="last")
        is_doubtful = bool(
            self.hidden
            or among(last_runs["run_id"], self._failed["run_id"]).any()
            or len(self.left_destroyed)
            or len(self.undated_failures)
            or self._within(last_failed).any()
        )
        is_lower = self.direction == "lower" and total.rate < before.rate
        is_usual = before.applies >= _FEWEST_APPLIES and total.rate <= before.high
        is_clean = not (self.runs["failed"] | self.runs["cut_off"]).any() and last_failed.empty
        is_watched = self.drift.empty and self.silent.empty
        is_all_read = not self.coverage.unreadable and not self.workspaces["incomplete"].any()
        has_related_errors = self.runs["reason"].isin(RELATED_ERRORS).any()
        claims = {
            "counts_only": self.coverage.failures_only,
            "worse": self.direction == "higher",
            "other_message": has_related_errors and not total.affected,
            "worse_otherwise": self._more_runs_failed,
            "plain": is_doubtful or not total.applies,
            "better": is_lower and self._fewer_runs_failed,
            "quiet": is_clean and is_all_read and is_watched,
            "ordinary": test.workspaces and not is_lower and is_usual,
        }
        return next((name for name, holds in claims.items() if holds), "plain")

    @cached_property
    def fix_first(self) -> pd.DataFrame:
        """What to fix, ranked: left destroyed, still failing, and then by time lost."""
        return entries.fix_first(self.troubles, self._onsets, self.history)

    @cached_property
    def troubles(self) -> list[Trouble]:
        """What this week's runs failed on, and what still stops a workspace from before."""
        failed, stuck = self._failed, self.streaks[self.streaks["is_open"]]
        is_recent = self._within(failed["time"]) | failed["time"].isna()
        passes_filters = among(failed["run_id"], self.history.runs["run_id"])
        stuck_run = look_up(failed, stuck, ["workspace", "failure_id"], ["run_id"])["run_id"]
        still_stops = failed["is_unfixed"] & stuck_run.notna()
        has_destroyed = among(failed["run_id"], self.left_destroyed["run_id"])
        listed = (is_recent & passes_filters) | still_stops | has_destroyed
        # A knock-on needs its cause, which may be last week's.
        failed = failed[listed | among(failed["run_id"], failed["cause_run_id"][listed])]
        seen = self._all_incidents
        incidents = seen[among(seen["run_id"], failed["run_id"])]
        problems = self._problems_of(incidents, seen)
        matches = best_matches(incidents, self.issues)
        frames = Failed(failed, self.streaks, self.left_destroyed, problems, matches)
        return troubles_in(self._so_far, frames, self.issues)

    @cached_property
    def streaks(self) -> pd.DataFrame:
        """The streaks of failure that reach into the week, leaving aside idle workspaces."""
        table = streaks_of(self._failed[~self._failed["is_doubtful"]], self._timeline_so_far)
        is_idle = table["workspace"].isin(self.failing.loc[self.failing["idle"], "workspace"])
        is_recent = self._within(table["ended_at"]) | table["time"].isna()
        return table[is_recent.mask(table["is_open"], ~is_idle) & (not self.coverage.is_pile)]

    @property
    def stuck_workspaces(self) -> list[str | None]:
        """Those that are still failing and not idle: production first, and then the longest."""
        stuck = self.streaks[self.streaks["is_open"]]
        stuck = stuck.assign(is_production=stuck["workspace"].isin(in_production(self.history)))
        stuck = stuck.sort_values(["is_production", "hours"], ascending=False)
        return [row["workspace"] for row in records(stuck[["workspace"]])]

    @cached_property
    def hours_lost(self) -> float:
        """How long workspaces were failing within the week, summed over them."""
        hours = self.streaks["hours"]
        if self.start:
            earlier = (self.start - self.streaks["started_at"]).dt.total_seconds() / 3600
            hours = hours - earlier.clip(lower=0)
        return float(hours.clip(lower=0).sum())

    @cached_property
    def problems(self) -> pd.DataFrame:
        """`tfstats.problems` for this week's applies, and for undated ones, with a `status`.

        `follows` and `onset` are from `tfstats.onset`. `newly_logged` marks a new problem that the
        logs cannot show to be new, and `new_only_here` one that other workspaces had before.
        """
        seen = self.incidents[self.incidents["phase"] == "apply"]
        this_week = self._within(seen["started_at"])
        elsewhere = ~seen["problem_id"].isin(seen.loc[this_week, "problem_id"].unique())
        listed = seen[this_week | (elsewhere & seen["started_at"].isna())]
        table = self._problems_of(listed, self._all_incidents.query("phase == 'apply'"))
        matches = best_matches(listed, self.issues)
        return entries.with_next_steps(table, matches, self._onsets, self.history)

    @cached_property
    def invalid_plans(self) -> pd.DataFrame:
        """`tfstats.problems` for this week's invalid plans, and undated ones, with a `status`."""
        seen = self.incidents[self.incidents["phase"] == "plan"]
        seen = seen[among(seen["run_id"], self._timeline["run_id"])]
        listed = seen[self._within(seen["started_at"]) | seen["started_at"].isna()]
        table = problems_of(listed, self._episodes, self.issues)
        return self._with_status(table, self._all_incidents.query("phase == 'plan'"))

    @cached_property
    def destroyed(self) -> pd.DataFrame:
        """The resources that a failed run left destroyed, this week or with no good apply since."""
        table = destroyed_resources(self._so_far)
        times = table["started_at"]
        return table[self._within(times) | times.isna() | ~table["applied_since"]]

    @property
    def left_destroyed(self) -> pd.DataFrame:
        """Those of `destroyed` that no apply is known to have made again."""
        return self.destroyed[~self.destroyed["applied_since"]]

    @cached_property
    def failures(self) -> pd.DataFrame:
        """This week's failed runs by what they failed on, with those that were only plans apart."""
        failed = self.runs[self.runs["failed"]].sort_values("time", na_position="first")
        titles = templates.module("entries").TITLES_OF_REASONS
        failed = failed.assign(
            failure=failed["reason"].map(titles).astype("str").fillna(failed["summary"]),
            runs=failed["command"] != "plan",
            plans=failed["command"] == "plan",
            rank=failed["reason"].map(REASONS.index),
        )
        groups = failed.groupby("failure")
        table = groups[["runs", "plans"]].sum()
        table["workspaces"] = groups["workspace"].nunique(dropna=False)
        newest = failed.drop_duplicates("failure", keep="last").set_index("failure")
        table = table.join(newest[["time", "url", "file", "line", "category", "rank"]])
        table = table.sort_values(["rank", "runs", "plans"], ascending=[True, False, False])
        names = {"time": "last_seen", "url": "last_url"}
        return table.drop(columns="rank").rename(columns=names).reset_index()

    @cached_property
    def deprecations(self) -> pd.DataFrame:
        """The deprecation warnings that each workspace still printed at the end of the week."""
        return outstanding_deprecations(self._so_far)

    @cached_property
    def workspaces(self) -> pd.DataFrame:
        """`tfstats.workspaces`, as they stood at the end of the week."""
        return workspaces(self._so_far)

    @cached_property
    def failing(self) -> pd.DataFrame:
        """The `workspaces` that were failing, those with the most failures in a row first.

        One is `idle` if it has had no run of any kind for six weeks. A pile of pastes has none.
        """
        is_failing = self.workspaces["failing"] & (not self.coverage.is_pile)
        failing = self.workspaces.assign(idle=~self.workspaces["workspace"].isin(self._active))
        failing = failing[is_failing]
        return failing.sort_values("failures", ascending=False, kind="stable")

    @cached_property
    def tolerated(self) -> pd.DataFrame:
        """The resource types with tolerated warnings, in the last 26 weeks or undated runs."""
        times, rows = trusted_times(self.history), self.history.inconsistencies
        runs = self.history.runs.loc[self._within(times, 26 * _WEEK) | times.isna(), "run_id"]
        rows = rows[rows["tolerated"] & among(rows["run_id"], runs)]
        table = rows.groupby(["resource_type", "provider"], dropna=False).agg(
            runs=("run_id", "nunique"),
            attributes=("attribute", lambda names: sorted(names.dropna().unique())),
        )
        return table.reset_index().sort_values("runs", ascending=False, kind="stable")

    @cached_property
    def comparison(self) -> Comparison:
        """This week against the four before, counting each episode once."""
        return compare(self._tally)

    @cached_property
    def direction(self) -> str | None:
        """`higher` or `lower`, if chance cannot explain that comparison."""
        return exact_test(self._tally).direction

    @cached_property
    def _tally(self) -> pd.DataFrame:
        applies = self._episodes.exposure.applies
        before = applies["exposed"] & self._in_baseline(applies["time"])
        now = applies["exposed"] & self._within(applies["time"])
        return tally(self._episodes, before, now)

    @cached_property
    def hidden(self) -> Signs:
        """The signs that this week's failures have gone out of sight."""
        runs = self._timeline
        return out_of_sight(runs[self._in_baseline(runs["time"])], self.runs)

    @property
    def partial(self) -> bool:
        """Whether the week is not over, or the whole fleet's logs stop before its last day."""
        whole, steps = narrowing_of(self.history)
        is_cut = any(step.until for step in steps)
        newest = newest_of(trusted_times(self.history if is_cut else whole))
        if not self.start or not newest:
            return False
        # A fleet that never runs at weekends has a whole week by Friday.
        days = trusted_times(whole)[lambda times: times < self.start].dt.day_of_week
        last_day = 4 if days.nunique() >= 5 and days.max() == 4 else 6
        return datetime.now(UTC) < self.start + _WEEK or newest < self.start + timedelta(last_day)

    @property
    def stale(self) -> bool:
        """Whether no run is from the last week. One that is dated in the future does not count."""
        times = trusted_times(self.history)
        is_recent = times >= datetime.now(UTC) - _STALE_AFTER
        return not (is_recent & ~in_the_future(times)).any()

    @cached_property
    def _attempts(self) -> pd.DataFrame:
        """The runs of this week and the four before that changed something, or failed to."""
        runs = self._timeline
        # More runs that change nothing, as from a new drift check, would only dilute a share.
        runs = runs[
            (runs["failed"] | runs["cut_off"] | runs["changed_anything"])
            & (runs["command"] != "plan")
        ]
        runs = runs.assign(is_after=self._within(runs["time"]))
        return runs[runs["is_after"] | self._in_baseline(runs["time"])]

    @property
    def _more_runs_failed(self) -> bool:
        """Whether first attempts failed far more often this week, for whatever reason."""
        runs = self._attempts
        first = runs[~runs.groupby("sequence")["failed"].shift(fill_value=False)]
        failures = (first["failed"] & first["is_after"]).sum()
        return bool(failures >= _FEWEST_FAILURES) and is_far_commoner(first, "failed")

    @property
    def _fewer_runs_failed(self) -> bool:
        """Whether a smaller share of runs than before failed, for any reason, or was cut off."""
        runs = self._attempts
        is_bad = runs["failed"] | runs["cut_off"]
        return bool(is_bad[runs["is_after"]].mean() < is_bad[~runs["is_after"]].mean())

    @cached_property
    def _failed(self) -> pd.DataFrame:
        """The failed runs so far. What is unfixed lasts as far into the week as any log reaches."""
        now = newest_of(trusted_times(narrowing_of(self.history).whole))
        if now and self.start:
            now = min(now, self.start + _WEEK)
        return with_hours(without_likely_drafts(failed_runs(self._so_far)), now)

    @cached_property
    def _newest_log(self) -> datetime | None:
        return newest_of(trusted_times(self._whole_so_far))

    @cached_property
    def _applies(self) -> pd.DataFrame:
        return applies_of(self.history)

    @cached_property
    def _active(self) -> pd.Series:
        runs, now = self._timeline_so_far, self.end or self.coverage.newest or datetime.now(UTC)
        return runs["workspace"][~(runs["time"] < now - IDLE_AFTER)].drop_duplicates()

    @cached_property
    def _all_incidents(self) -> pd.DataFrame:
        """Those so far. A draft's would keep a problem from being new when it reaches main."""
        seen, runs = dated_incidents(self._so_far), self._timeline_so_far
        return seen[~among(seen["run_id"], runs["run_id"][runs["is_draft"]])]

    @cached_property
    def _problems_before(self) -> pd.Series:
        """Those that the whole fleet had met before this week."""
        seen = dated_incidents(self._whole_so_far)
        return seen["problem_id"][~self._within(seen["started_at"])].drop_duplicates()

    def _until_the_end(self, history: History) -> History:
        """The history less the runs that came after this week."""
        if not self.start:
            return history
        is_later = trusted_times(history) >= self.start + _WEEK
        return snapshot_of(only_runs(history, ~is_later))

    def _within(self, times: pd.Series, length: timedelta = _WEEK) -> pd.Series:
        """Which times fall in the stretch of that length that ends with this week."""
        if self.start is None:
            return pd.Series(True, times.index)
        end = self.start + _WEEK
        return (times >= end - length) & (times < end)

    def _in_baseline(self, times: pd.Series) -> pd.Series:
        return self._within(times, _BASELINE + _WEEK) & ~self._within(times)

    def _problems_of(self, listed: pd.DataFrame, seen: pd.DataFrame) -> pd.DataFrame:
        """The problems of some incidents, judged against all those `seen` so far."""
        table = with_stories(problems_of(listed, self._episodes, self.issues), seen)
        return self._onsets.added_to(self._with_status(table, seen))

    def _with_status(self, table: pd.DataFrame, seen: pd.DataFrame) -> pd.DataFrame:
        """The problems with their `status` among all the incidents `seen`, the new first."""
        start = self.start
        if not start or table.empty:
            return table.assign(
                status=pd.Series(dtype=_STATUS), newly_logged=False, new_only_here=False
            )
        times, ids = seen["started_at"], table["problem_id"]
        table = with_first_sightings(table, seen)
        recent = seen.loc[self._in_baseline(times), "problem_id"].unique()
        status = pd.Series("returning", table.index).case_when(
            [
                (table["last_seen"].isna(), "undated"),
                (table["first_seen"] >= start, "new"),
                (ids.isin(recent) | (table["last_seen"] < start), "ongoing"),
            ]
        )
        runs = self._timeline_so_far
        logged_before = set(runs.loc[runs["time"] < start, "workspace"].unique())
        no_past = table["workspace_names"].map(logged_before.isdisjoint).astype(bool)
        also_undated = ids.isin(seen.loc[times.isna(), "problem_id"].unique())
        return table.assign(
            status=status.astype(_STATUS),
            newly_logged=(status == "new") & (no_past | also_undated),
            new_only_here=(status == "new") & ids.isin(self._problems_before),
        ).sort_values("status", kind="stable")


def _chosen_week(history: History, name: str | None) -> datetime | None:
    """The Monday of the week that `name` asks for, or None for all the logs."""
    times = trusted_times(history).dropna()
    name = str(name or "").strip().lower()
    if name == "all":
        return None
    if not name:
        newest = None if is_pile(history) else newest_of(times)
        return week_start(week_of(newest)) if newest else None
    start = week_start(week_of(datetime.now(UTC) - _WEEK) if name == "last" else name.upper())
    if times.empty:
        raise TfstatsError(f"no run has a date, so none is in {week_of(start)}; see --trust-mtime")
    if not ((times >= start) & (times < start + _WEEK)).any():
        raise TfstatsError(
            f"no runs in {week_of(start)}; the logs cover {week_of(times.min())} to "
            f"{week_of(times.max())}"
        )
    return start
