"""The facts about some incidents: when, where, why and at what cost."""

from functools import cached_property

import pandas as pd

from tfstats.analysis.coverage import coverage_of, require_runs
from tfstats.analysis.differences import differences
from tfstats.analysis.episodes import COLUMNS, episodes_in
from tfstats.analysis.exposure import exposure_of
from tfstats.analysis.filters import filtered
from tfstats.analysis.known_issues import KnownIssuesPath, read_known_issues
from tfstats.analysis.onset import Finding, onsets_in
from tfstats.analysis.problems import (
    KEY,
    dated_incidents,
    problems_of,
    with_first_sightings,
    with_stories,
)
from tfstats.analysis.rates import rates
from tfstats.analysis.timeline import LOOKALIKES, timeline
from tfstats.analysis.workspaces import destroyed_resources
from tfstats.common.formats import subject_of
from tfstats.common.frames import Record, among, look_up, records
from tfstats.history import History, narrowing_of, only_runs, with_earlier_runs, with_tables
from tfstats.reports import entries
from tfstats.reports.explain import explain

_GROUPINGS: dict[str | None, list[str]] = {
    "provider": ["provider", "provider_version"],
    "engine": ["engine", "engine_version"],
    "module": ["module_version"],
}


class Investigation:
    """The frames of an investigation: `fix_first`, `problems`, `workspaces`, `episodes` and more.

    `matching` is a `History` of the incidents that pass the filters and of the applies that were
    exposed to them, for `tfstats.frequency`.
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
        known_issues: KnownIssuesPath = None,
    ) -> None:
        self.issues = read_known_issues(known_issues)
        require_runs(history)
        given = {
            "provider": provider,
            "version": version,
            "resource_type": resource_type,
            "attribute": attribute,
            "problem": problem,
        }
        self.filters = {name: value for name, value in given.items() if value}
        self.history = history
        self.coverage = coverage_of(history)
        self.matching = filtered(history, **self.filters)
        self._exposure = exposure_of(self.matching)
        self.total = records(rates(episodes_in(self.matching), None))[0]
        self.incidents = dated_incidents(self.matching)

        # Episodes are found before filtering, so that one which outlives a filter stays whole.
        self._earlier = with_earlier_runs(history)
        self._all_incidents = dated_incidents(self._earlier)
        self._all_episodes = episodes_in(self._earlier)
        self._onsets = onsets_in(narrowing_of(history).whole)  # whichever team's page this is

    def by_week(self) -> pd.DataFrame:
        """The matching applies that failed, by `week` and `problem`, for `charts.weeks`."""
        wanted = self._exposure.applies["exposed"]
        return entries.weeks_by_problem(self.matching, wanted, self.problems, self._onsets)

    @cached_property
    def fix_first(self) -> pd.DataFrame:
        """What to fix, ranked: left destroyed, still failing, and then by time lost."""
        runs = timeline(self._earlier)
        failed = runs[among(runs["run_id"], self.incidents["run_id"])]
        return entries.fix_first(
            self._earlier, failed, self.streaks, self.problems, self._onsets, self.left_destroyed
        )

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
    def streaks(self) -> pd.DataFrame:
        """The `episodes`, those that share a run as one. An open one lasts to the newest log."""
        table = self.episodes.sort_values("ended_at", ascending=False, na_position="first")
        table = table.drop_duplicates("last_run_id").drop_duplicates("first_run_id")
        table = table.head(0) if self.coverage.is_pile else table
        is_open = table["ending"] == "open"
        end = table["ended_at"].mask(is_open, self.coverage.newest)
        return table.assign(
            run_id=table["last_run_id"],
            is_open=is_open,
            retry_passed=table["ending"] == "same_commit",
            hours=(end - table["started_at"]).dt.total_seconds().clip(lower=0) / 3600,
        )

    @cached_property
    def workspaces(self) -> pd.DataFrame:
        """Each workspace with a matching incident: its failed `runs`, and if it is `failing`."""
        seen = self.incidents.groupby("workspace", dropna=False, as_index=False)
        table = seen.agg(
            runs=("run_id", "nunique"),
            first_seen=("started_at", "min"),
            last_seen=("started_at", "max"),
        )
        newest = look_up(table, self.incidents[::-1], ["workspace"], ["url", "file", "line"])
        unfixed = self.episodes.loc[self.episodes["ending"] == "open", "workspace"]
        table = table.assign(failing=table["workspace"].isin(unfixed))
        table = table.join(newest.rename(columns={"url": "last_url"}))
        return table.sort_values(["failing", "runs"], ascending=False, ignore_index=True)

    @cached_property
    def left_destroyed(self) -> pd.DataFrame:
        """The resources that a run with a matching incident destroyed, and none has made again."""
        table = destroyed_resources(self._earlier)
        return table[~table["applied_since"] & among(table["run_id"], self.incidents["run_id"])]

    @cached_property
    def problems(self) -> pd.DataFrame:
        """`tfstats.problems` for the matching incidents, with what each `follows` and its `onset`.

        Those two and `first_seen` look past the filters.
        """
        table = problems_of(self.incidents, self._all_episodes, self.issues)
        table = with_first_sightings(table, self._all_incidents)
        table = self._onsets.added_to(with_stories(table, self._all_incidents))
        return entries.with_commands(table, self.history)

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
        table = differences(self._earlier, seen, most=5).drop(columns=["moved", "commit"])
        return self.leads[["problem_id", *KEY]].merge(table.astype({"problem_id": "str"}))

    @cached_property
    def lookalikes(self) -> int:
        """How many runs of the matching workspaces had such a fault under another message."""
        failed = timeline(self.history)
        here = among(failed["workspace"], self.matching.runs["workspace"])
        return int((here & failed["reason"].isin(LOOKALIKES)).sum())

    @cached_property
    def applies(self) -> pd.DataFrame:
        """Each exposed apply in order, with the version of the provider that fails most there."""
        applies = self._exposure.applies[self._exposure.applies["exposed"]]
        commonest_first = [
            rows[["run", "provider"]]
            .join(applies["workspace"], on="run", how="inner")
            .value_counts(["workspace", "provider"], dropna=False)
            .reset_index()
            for rows in (self._exposure.incidents, self._exposure.resources)
        ]
        table = applies[["run_id", "workspace", "outcome", "affected"]]
        table = table.join(look_up(table, pd.concat(commonest_first), ["workspace"], ["provider"]))
        versions = look_up(table, self.history.providers, ["run_id", "provider"], ["version"])
        return table.assign(provider_version=versions["version"], started_at=applies["time"])

    def explain(self, incidents: pd.DataFrame) -> Record | None:
        """What `tfstats explain --json` says of the first of some incidents; None for none."""
        if incidents.empty:
            return None
        return explain(self.history, incidents.head(1), self.issues, self._earlier)[0]
