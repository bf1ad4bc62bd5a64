"""The facts of one week, against the four before it."""

from datetime import UTC, datetime, timedelta
from functools import cached_property

import pandas as pd

from tfstats.analysis.comparison import Comparison, compare, tally
from tfstats.analysis.coverage import coverage_of, require_runs
from tfstats.analysis.episodes import episodes_of
from tfstats.analysis.exposure import exposure_of
from tfstats.analysis.known import KnownIssue
from tfstats.analysis.problems import Problem, problems_of, sightings
from tfstats.analysis.rates import fold_actions, rates
from tfstats.errors import TfstatsError
from tfstats.frames import Record, among, look_up, records
from tfstats.history import History, trusted_times
from tfstats.phrases import count, p_value, percent
from tfstats.times import week_of, week_start

BASELINE = timedelta(weeks=4)
CHARTED = timedelta(weeks=26)
STALE_AFTER = timedelta(days=7)
_WEEK = timedelta(weeks=1)


class Week:
    """With no dated run there is no week: `name` is None, and everything covers all the logs."""

    def __init__(self, history: History, name: str | None, issues: list[KnownIssue]) -> None:
        require_runs(history)
        self.history, self.issues = history, issues
        self.exposure = exposure_of(history)
        self.coverage = coverage_of(self.exposure)
        self.start = _chosen_week(history, name)
        self.name = self.start and week_of(self.start)
        times = self.exposure.applies["time"]
        self._this_week = self.within(times)
        self._baseline = self.within(times, BASELINE + _WEEK) & ~self._this_week
        self._charted = self.within(times, CHARTED) | times.isna()

    def within(self, times: pd.Series, length: timedelta = _WEEK) -> pd.Series:
        """Which times fall in the stretch of that length that ends with this week."""
        if self.start is None:
            return pd.Series(True, times.index)
        end = self.start + _WEEK
        return (times >= end - length) & (times < end)

    @property
    def partial(self) -> bool:
        """The week is not over, or the logs stop before its last day."""
        if not self.start or not self.coverage.newest:
            return False
        last_day = self.start + timedelta(days=6)
        return datetime.now(UTC) < self.start + _WEEK or self.coverage.newest < last_day

    @property
    def stale(self) -> bool:
        newest = self.coverage.newest
        return newest is None or datetime.now(UTC) - newest > STALE_AFTER

    @cached_property
    def total(self) -> Record:
        failed = self._this_week & (self.exposure.applies["outcome"] == "failed")
        return records(rates(self.exposure, None, self._this_week))[0] | {"failed": failed.sum()}

    @cached_property
    def before(self) -> Record:
        return records(rates(self.exposure, None, self._baseline))[0]

    @cached_property
    def comparison(self) -> Comparison:
        exposed = self.exposure.applies["exposed"]
        sides = (self._baseline & exposed, self._this_week & exposed)
        return compare(tally(self.exposure, episodes_of(self.exposure), *sides))

    @cached_property
    def undated_affected(self) -> int:
        applies = self.exposure.applies
        return int((applies["affected"] & applies["time"].isna()).sum()) if self.start else 0

    def breakdown(self, *by: str) -> pd.DataFrame:
        """Rates over the half year that ends with this week, and any undated runs."""
        exposure = fold_actions(self.exposure) if "attribute" in by else self.exposure
        return rates(exposure, by, self._charted)

    @cached_property
    def _sightings(self) -> pd.DataFrame:
        return sightings(self.history)

    @cached_property
    def problems(self) -> list[Problem]:
        """This week's problems: new first, then returning, then ongoing."""
        seen = self._sightings[self._sightings["phase"] == "apply"]
        problems = problems_of(seen[self.within(seen["time"])], self.issues)
        dated = seen[seen["time"].notna()] if self.start else seen
        first = {row["problem_id"]: row for row in records(dated.drop_duplicates("problem_id"))}
        recent = seen[self.within(seen["time"], BASELINE + _WEEK) & ~self.within(seen["time"])]
        recent_ids = set(recent["problem_id"].unique())
        for problem in problems:
            problem.first_seen = first[problem.id]
            if not self.start:
                continue
            if problem.first_seen["time"] >= self.start:
                problem.status = "new"
            else:
                problem.status = "ongoing" if problem.id in recent_ids else "returning"
        return sorted(problems, key=lambda p: ["new", "returning", "ongoing", ""].index(p.status))

    @cached_property
    def other_problems(self) -> list[Problem]:
        """Those behind the charts that were not seen this week."""
        seen = self._sightings[self._sightings["phase"] == "apply"]
        charted = self.within(seen["time"], CHARTED) | seen["time"].isna()
        listed = seen["problem_id"].isin([problem.id for problem in self.problems])
        return problems_of(seen[charted & ~listed], self.issues)

    @cached_property
    def invalid_plans(self) -> list[Problem]:
        seen = self._sightings[self._sightings["phase"] == "plan"]
        return problems_of(seen[self.within(seen["time"]) | seen["time"].isna()], self.issues)

    @cached_property
    def still_failing(self) -> list[Record]:
        """Each workspace whose last apply by the week's end failed, the newest first."""
        applies = self.exposure.applies
        if self.start:
            applies = applies[applies["time"] < self.start + _WEEK]
        place = applies["workspace"].fillna("")
        good = applies["run"].where(applies["outcome"] == "succeeded", -1)
        streak = applies[applies["run"] > good.groupby(place).transform("max")]
        grouped = streak.groupby("workspace", dropna=False)
        last = streak.assign(
            failures=grouped["run"].transform("size"), since=grouped["time"].transform("min")
        ).drop_duplicates("workspace", keep="last")
        incident = look_up(
            last,
            self.history.incidents,
            ["run_id"],
            ["problem_id", "resource_type", "key_attribute"],
        )
        error = look_up(last, self.history.errors, ["run_id"], ["summary"])
        return records(last.join([incident, error]).sort_values("time", ascending=False))

    @cached_property
    def tolerated(self) -> pd.DataFrame:
        """Tolerated warnings in the charted weeks, by resource type."""
        times = trusted_times(self.history)
        runs = self.history.runs.loc[self.within(times, CHARTED) | times.isna(), "run_id"]
        rows = self.history.inconsistencies
        rows = rows[rows["tolerated"] & among(rows["run_id"], runs)]
        table = rows.groupby(["provider", "resource_type"], dropna=False).agg(
            runs=("run_id", "nunique"),
            attributes=("attribute", lambda a: sorted(a.dropna().unique())),
        )
        return table.reset_index().sort_values("runs", ascending=False, kind="stable")

    def headline(self) -> str:
        total = self.total
        if not total["applies"]:
            return "No apply changed a resource, so there is no rate."
        applies = count(total["applies"], "apply")
        if not total["affected"]:
            return f"No inconsistency in {applies}."
        return (
            f"{total['affected']:,} of {applies} hit an inconsistency ({percent(total['rate'])}), "
            f"in {count(total['workspaces'], 'workspace')}."
        )

    def context(self) -> list[str]:
        """The sentences that say how to take the headline."""
        total, before, lines = self.total, self.before, []
        if not self.start:
            lines.append("No run has a date, so this covers all the logs and compares no weeks.")
        elif not before["applies"]:
            lines.append("There are no applies in the four weeks before to compare with.")
        else:
            lines.append(
                f"The four weeks before: {before['affected']:,} of {before['applies']:,} "
                f"({percent(before['rate'])})."
            )
            if total["applies"] and (total["affected"] or before["affected"]):
                lines.append(self._noise())
        if total["applies"] and not total["affected"]:
            lines.append(f"That many applies still allow a rate of up to {percent(total['high'])}.")
        lines.append(f"{count(total['failed'], 'apply')} failed in all, for any reason.")
        if self.undated_affected:
            undated = count(self.undated_affected, "undated apply")
            lines.append(f"Also, {undated} hit an inconsistency, in an unknown week.")
        return lines

    def _noise(self) -> str:
        test = self.comparison
        if not test.workspaces:
            return "Retries aside, no workspace applied in both periods, so this could be noise."
        if not test.direction:
            return "Counting retries once, the difference could be noise."
        word, p = ("rise", test.p_higher) if test.direction == "higher" else ("fall", test.p_lower)
        return f"Counting retries once, the {word} is unlikely to be noise ({p_value(p)})."


def _chosen_week(history: History, name: str | None) -> datetime | None:
    times = trusted_times(history).dropna()
    if not name:
        return week_start(week_of(times.max())) if len(times) else None
    start = week_start(week_of(datetime.now(UTC) - _WEEK) if name == "last" else str(name))
    if times.empty:
        raise TfstatsError(f"no run has a date, so none is in {week_of(start)}; see --trust-mtime")
    if not ((times >= start) & (times < start + _WEEK)).any():
        raise TfstatsError(
            f"no runs in {week_of(start)}; the logs cover {week_of(times.min())} to "
            f"{week_of(times.max())}"
        )
    return start
