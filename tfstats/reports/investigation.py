"""The facts about some failures: when, where, why and at what cost."""

from datetime import datetime
from functools import cached_property

import pandas as pd

from tfstats.analysis.coverage import coverage_of, require_runs
from tfstats.analysis.differences import as_table, differences
from tfstats.analysis.episodes import COLUMNS, episodes_in
from tfstats.analysis.exposure import exposure_of
from tfstats.analysis.failures import OF_CAUSE, failed_runs, with_hours, without_likely_drafts
from tfstats.analysis.filters import filtered, matching_errors
from tfstats.analysis.known_issues import KnownIssuesPath, Match, read_known_issues
from tfstats.analysis.onset import Onsets
from tfstats.analysis.onset_weighing import Finding
from tfstats.analysis.ordinary_errors import errors_met
from tfstats.analysis.problems import (
    KEY,
    best_matches,
    dated_incidents,
    problems_of,
    with_first_sightings,
    with_stories,
)
from tfstats.analysis.rates import total_of
from tfstats.analysis.timeline import RELATED_ERRORS, newest_of, timeline
from tfstats.analysis.workspaces import destroyed_resources, streaks_in
from tfstats.common import ids
from tfstats.common.formats import subject_of
from tfstats.common.frames import Record, among, look_up, records
from tfstats.history import (
    History,
    narrowing_of,
    only_runs,
    trusted_times,
    with_earlier_runs,
    with_tables,
)
from tfstats.reports import entries
from tfstats.reports.by_week import inconsistencies_by_week, troubles_by_week
from tfstats.reports.explain import explain_incidents
from tfstats.reports.module_notes import with_module_notes
from tfstats.reports.trouble import Trouble
from tfstats.reports.troubles import Failed, troubles_in

_GROUPINGS: dict[str | None, list[str]] = {
    "provider": ["provider", "provider_version"],
    "engine": ["engine", "engine_version"],
    "module": ["module_version"],
}


class Investigation:
    """The frames of an investigation: `fix_first`, `problems`, `workspaces`, `episodes` and more.

    It is `about` "inconsistencies", ordinary "errors", or with no filter, "everything". `matching`
    is a `History` of the incidents that pass the filters and of the applies that were exposed to
    them, for `tfstats.frequency`.
    """

    def __init__(
        self,
        history: History,
        *,
        provider: str | None = None,
        version: str | None = None,
        resource_type: str | None = None,
        attribute: str | None = None,
        problem: str | None = None,
        category: str | None = None,
        known_issues: KnownIssuesPath = None,
    ) -> None:
        self.issues = read_known_issues(known_issues)
        require_runs(history)
        given = {
            "category": category and category.strip().lower(),
            "provider": provider,
            "version": version,
            "resource_type": resource_type,
            "attribute": attribute,
            "problem": problem and str(problem).strip(),
        }
        self.filters = {name: value for name, value in given.items() if value}
        self.about = _subject_of(self.filters)
        self.history = history
        self.coverage = coverage_of(history)
        if self.about == "errors":
            self._errors = matching_errors(history, self.filters)
            self.matching = _errors_alone(history, self._errors)
        else:
            of_incidents = dict(self.filters)
            of_incidents.pop("category", None)
            self.matching = filtered(history, **of_incidents)
        self._exposure = exposure_of(self.matching)
        self.total = total_of(episodes_in(self.matching))
        self.incidents = dated_incidents(self.matching)

        # Episodes are found before filtering, so that one which outlives a filter stays whole.
        self._earlier = with_earlier_runs(history)
        self._all_incidents = dated_incidents(self._earlier)
        self._all_episodes = episodes_in(self._earlier)
        self._onsets = Onsets(narrowing_of(history).whole, self._earlier)

    def by_week(self) -> pd.DataFrame:
        """The matching runs that failed, by `week` and `problem`, for `charts.weeks`."""
        if self.about != "inconsistencies":
            return troubles_by_week(timeline(self.history), self.troubles, self._onsets)
        wanted = self._exposure.applies["exposed"]
        return inconsistencies_by_week(self.matching, wanted, self.problems, self._onsets)

    def with_notes(self, table: pd.DataFrame) -> pd.DataFrame:
        """A frequency table of `matching`, with a `note` on what a module caused."""
        return with_module_notes(table, self.history, self.incidents, self._onsets)

    @cached_property
    def failures(self) -> pd.DataFrame:
        """`tfstats.failures` for the matching runs and their knock-ons, with any doubtful plans."""
        failed = failed_runs(self._earlier)
        failed = with_hours(failed, newest_of(trusted_times(narrowing_of(self.history).whole)))
        failed = failed[among(failed["run_id"], self.history.runs["run_id"])]
        if self.about == "everything":
            return without_likely_drafts(failed)
        if self.about == "inconsistencies":
            return failed[among(failed["cause_run_id"], self.incidents["run_id"])]
        # A run is known by its most telling error, which may not be the one that was asked for.
        failed = failed[among(failed["cause_run_id"], self._errors["run_id"])]
        asked_for = look_up(failed, self._errors, ["cause_run_id"], [*OF_CAUSE, "line"])
        asked_for["line"] = asked_for["line"].mask(failed["is_knock_on"], failed["line"])
        return failed.assign(**{name: asked_for[name] for name in (*OF_CAUSE, "line")})

    @cached_property
    def troubles(self) -> list[Trouble]:
        """What the matching runs failed on, the gravest first."""
        streaks = streaks_in(self._earlier)
        streaks = streaks[:0] if self.coverage.is_pile else streaks
        frames = Failed(self.failures, streaks, self.left_destroyed, self.problems, self._matches)
        return troubles_in(self._earlier, frames, self.issues)

    @cached_property
    def fix_first(self) -> pd.DataFrame:
        """What to fix, ranked: left destroyed, still failing, and then by time lost."""
        return entries.fix_first(self.troubles, self._onsets, self.history)

    @cached_property
    def episodes(self) -> pd.DataFrame:
        """`tfstats.episodes` for the matching incidents, with links to the runs at either end."""
        found = self._all_episodes
        table = found.table[found.holding(self.incidents)]
        applies = found.exposure.applies
        table = table[COLUMNS].assign(
            url=table["first"].map(applies["url"]).astype("str"),
            cleared_url=table["cleared_by"].map(applies["url"]).astype("str"),
            cleared_file=table["cleared_by"].map(applies["file"]).astype("str"),
        )
        return table.merge(self.problems[["problem_id", *KEY]])

    @cached_property
    def workspaces(self) -> pd.DataFrame:
        """Each workspace with a matching failure: its failed `runs`, and if it is `failing`."""
        failed = self.failures[~self.failures["is_knock_on"]]
        failed = failed.sort_values("time", na_position="first", kind="stable")
        table = failed.groupby("workspace", dropna=False, as_index=False).agg(
            runs=("run_id", "nunique"),
            first_seen=("time", "min"),
            last_seen=("time", "max"),
            failing=("is_unfixed", "any"),
        )
        newest = look_up(table, failed[::-1], ["workspace"], ["url", "file", "line"])
        table = table.join(newest.rename(columns={"url": "last_url"}))
        return table.sort_values(["failing", "runs"], ascending=False, ignore_index=True)

    @cached_property
    def left_destroyed(self) -> pd.DataFrame:
        """The resources that a matching run destroyed, and none has made again."""
        table = destroyed_resources(self._earlier)
        runs = self.history.runs if self.about == "everything" else self.failures
        return table[~table["applied_since"] & among(table["run_id"], runs["run_id"])]

    @cached_property
    def problems(self) -> pd.DataFrame:
        """`tfstats.problems` for the matching incidents, with what each `follows` and its `onset`.

        Those two and `first_seen` look past the filters.
        """
        table = problems_of(self.incidents, self._all_episodes, self.issues)
        table = with_first_sightings(table, self._all_incidents)
        table = self._onsets.added_to(with_stories(table, self._all_incidents))
        return entries.with_next_steps(table, self._matches, self._onsets, self.history)

    @cached_property
    def leads(self) -> pd.DataFrame:
        """One of the `problems` for each story, with its `name`.

        Those that follow something known come first, and then the most recent.
        """
        stories = self.problems.drop_duplicates("story")
        names = [subject_of(row["resource_type"], row["key_attribute"]) for row in records(stories)]
        is_known = stories["follows"].notna() & (stories["follows"] != "unclear")
        order = stories[["last_seen"]].assign(is_known=is_known)
        order = order.sort_values(["is_known", "last_seen"], ascending=False, kind="stable")
        return stories.assign(name=names).loc[order.index]

    @property
    def lead(self) -> Trouble | None:
        """The trouble that the page is headed by."""
        troubles = [trouble for trouble in self.troubles if trouble.runs]
        if self.about == "inconsistencies":
            by_id = {trouble.failure_id: trouble for trouble in troubles}
            troubles = [by_id[story] for story in self.leads["story"] if story in by_id]
        return troubles[0] if troubles else None

    def first_seen(self, trouble: Trouble) -> datetime | None:
        """When these workspaces first met a trouble, whatever `since` leaves out."""
        if trouble.story:
            return trouble.story[0].first_seen
        errors = errors_met(self._earlier)
        is_like = errors["failure_id"].isin({run.failure_id for run in trouble.runs})
        times = errors.loc[is_like, "time"].dropna()
        return times.min() if len(times) else None

    def began(self, problem_id: str) -> Finding:
        """What the logs show of when a problem began and ended."""
        return self._onsets.finding(problem_id)

    def around_onset(self, problem_id: str) -> tuple[History, list[str]]:
        """The history of a problem in the workspaces that have had it, and the grouping that shows
        what it follows. Both are for `tfstats.frequency`.
        """
        history = filtered(self._earlier, problem=problem_id)
        runs, follows = history.runs, self._onsets.of(problem_id).follows
        if follows == "module":
            versions = self._onsets.module_versions(problem_id).reindex(runs["run_id"])
            runs = runs.assign(module_version=versions.set_axis(runs.index))
        here = among(runs["workspace"], history.incidents["workspace"])
        history = only_runs(with_tables(history, {"runs": runs}), here)
        return history, _GROUPINGS.get(follows, ["week"])

    @cached_property
    def differences(self) -> pd.DataFrame:
        """What `changed` between a workspace's last good run and its first with each problem.

        A problem whose onset is known is left out, since that says more.
        """
        unexplained = self.leads[self.leads["follows"].fillna("unclear") == "unclear"]
        seen = self._all_incidents
        seen = seen[seen["problem_id"].isin(unexplained["problem_id"])]
        table = as_table(differences(self._earlier, seen, most=5))
        return self.leads[["problem_id", *KEY]].merge(table.astype({"problem_id": "str"}))

    @cached_property
    def related_errors(self) -> int:
        """How many runs of the matching workspaces had such a fault under another message."""
        if self.about == "errors":
            return 0
        failed = timeline(self.history)
        failed = failed[~failed["is_draft"]]
        here = among(failed["workspace"], self.matching.runs["workspace"])
        return int((here & failed["reason"].isin(RELATED_ERRORS)).sum())

    @cached_property
    def applies(self) -> pd.DataFrame:
        """Each exposed apply in order, with the version of the provider that fails most there."""
        if self.about == "errors":
            return self._runs_around_errors()
        applies = self._exposure.applies[self._exposure.applies["exposed"]]
        # The provider that has failed in a workspace comes before one that was only used there.
        providers = [
            _commonest_providers(self._exposure.incidents, applies),
            _commonest_providers(self._exposure.resources, applies),
        ]
        return self._as_applies(applies, pd.concat(providers))

    def explain(self, incidents: pd.DataFrame) -> Record | None:
        """What `tfstats explain --json` says of the first of some incidents; None for none."""
        if incidents.empty:
            return None
        [first] = explain_incidents(self.history, incidents.head(1), self.issues, self._earlier)
        return first.to_dict()

    @cached_property
    def _matches(self) -> dict[str, Match]:
        return best_matches(self.incidents, self.issues)

    @property
    def _failing(self) -> pd.Series:
        return self.workspaces["workspace"][self.workspaces["failing"]]

    def _runs_around_errors(self) -> pd.DataFrame:
        """As `applies`, for the workspaces that met the errors, with the plans that did."""
        runs = timeline(self.history)
        affected = among(runs["run_id"], self._errors["run_id"])
        is_here = among(runs["workspace"], self._errors["workspace"])
        runs = runs.assign(affected=affected)[affected | (is_here & runs["changed_anything"])]
        table = self._as_applies(runs, self._errors)
        table.attrs["affected_by"] = "this failure"
        return table

    def _as_applies(self, runs: pd.DataFrame, providers: pd.DataFrame) -> pd.DataFrame:
        """Some rows of the timeline, with the version of their workspace's first of `providers`."""
        table = runs[["run_id", "workspace", "outcome", "affected"]]
        table = table.join(look_up(table, providers, ["workspace"], ["provider"]))
        versions = look_up(table, self.history.providers, ["run_id", "provider"], ["version"])
        return table.assign(
            provider_version=versions["version"],
            started_at=runs["time"],
            failing=table["workspace"].isin(self._failing),
        )


def _commonest_providers(rows: pd.DataFrame, applies: pd.DataFrame) -> pd.DataFrame:
    """Each `workspace` and `provider` in some rows of an exposure, the commonest first."""
    rows = rows[["run", "provider"]].join(applies["workspace"], on="run", how="inner")
    return rows.value_counts(["workspace", "provider"], dropna=False).reset_index()


def _subject_of(filters: dict[str, str]) -> str:
    if filters.get("category", "inconsistency") != "inconsistency":
        return "errors"
    if filters.get("problem", "").lower().startswith(ids.ERROR):
        return "errors"
    return "inconsistencies" if filters else "everything"


def _errors_alone(history: History, errors: pd.DataFrame) -> History:
    """The runs that met some errors, with nothing in them to take a rate of."""
    history = only_runs(history, among(history.runs["run_id"], errors["run_id"]))
    emptied = ("changes", "incidents", "inconsistencies")
    return with_tables(history, {name: getattr(history, name)[:0] for name in emptied})
