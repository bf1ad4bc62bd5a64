"""The frames behind an upgrade's page and its JSON."""

from functools import cached_property

import pandas as pd

from tfstats import templates
from tfstats.analysis.coverage import coverage_of
from tfstats.analysis.failures import failures_in
from tfstats.analysis.known_issues import KnownIssue, KnownIssuesPath, Match, read_known_issues
from tfstats.analysis.problems import (
    KEY,
    best_matches,
    dated_incidents,
    distinct_values,
    problems_of,
)
from tfstats.analysis.rates import frequency
from tfstats.analysis.workspaces import streaks_in
from tfstats.changelogs import Sources
from tfstats.common.formats import UNKNOWN
from tfstats.common.frames import Record, among, look_up, records
from tfstats.history import History, only_runs, with_tables
from tfstats.reports.entries import Entry, as_frame
from tfstats.upgrade import entries, forecast, risks
from tfstats.upgrade.facts import BEFORE_AND_AFTER, facts_of
from tfstats.upgrade.headline import Standing, headline
from tfstats.upgrade.review import review_of
from tfstats.upgrade.runs import types_changed
from tfstats.upgrade.subject import subject_in, where_used

_OF_PROBLEM = ["problem_id", *KEY, "cause", "status", "runs"]
_STATUS = pd.CategoricalDtype(["new", "risen", "unchanged", "gone", "untested"], ordered=True)


class Upgrade:
    """An upgrade's `review`, as `tfstats.review_upgrade` gives it, and the frames of its page."""

    def __init__(
        self,
        history: History,
        provider: str,
        old: str,
        new: str,
        *,
        tolerance: float = 0.02,
        known_issues: KnownIssuesPath = None,
        changelog: Sources | None = None,
    ) -> None:
        self.issues = read_known_issues(known_issues)
        self.history, self.has_changelog = history, bool(changelog)
        self.subject = subject = subject_in(history, provider, old, new)
        self._history = where_used(history, subject)
        notes = forecast.changelog_of(subject, changelog)
        self._facts = facts_of(self._history, subject)
        self._runs, self._rates = self._facts.runs, self._facts.rates
        self.review, self.findings = review_of(self._facts, tolerance, notes)
        # Until each workspace has one name, any other advice would be wrong.
        self.needs_joining = self.findings.gaps.confounded == BEFORE_AND_AFTER
        self.coverage = coverage_of(self._history)
        self.old, self.new = (templates.words("verdict", side, subject) for side in ("old", "new"))

    def on_either_version(self, table: pd.DataFrame) -> pd.DataFrame:
        """The rows whose `provider` and `provider_version` are those under review, if one is."""
        if self.subject.kind != "provider":
            return table
        versions = self.subject.old_versions + self.subject.new_versions
        return table[self.subject.owns(table) & table["provider_version"].isin(versions)]

    @property
    def runs(self) -> tuple[int, int]:
        """How many runs, plans included, used the old version and the new."""
        return int((self._runs["side"] == "old").sum()), int((self._runs["side"] == "new").sum())

    @cached_property
    def standing(self) -> Standing:
        warned = self.to_mend["workspaces"].explode().nunique()
        return Standing.of(self.review, warned, has_run_new=bool(self.runs[1]))

    @property
    def headline(self) -> str:
        """The name of the instruction that the page leads with."""
        return headline(self.review.verdict, self.findings, self.standing)

    @cached_property
    def compared(self) -> History:
        """The subject's changes and incidents on the two versions, for `tfstats.frequency`.

        Its runs have the column `version`, which is `old` or `new` as the page names them.
        """
        history, owns = self._history, self.subject.owns
        sides = self._with_side(history.runs[["run_id"]])["side"]
        names = {"old": self.old.replace("`", ""), "new": self.new.replace("`", "")}
        versions = pd.Categorical(sides.map(names), list(names.values()), ordered=True)
        incidents = history.incidents[owns(history.incidents)]
        tables = {
            "runs": history.runs.assign(version=versions),
            "changes": history.changes[owns(history.changes)],
            "incidents": incidents,
            "inconsistencies": history.inconsistencies.merge(incidents[["run_id", "address"]]),
        }
        return only_runs(with_tables(history, tables), sides.isin(["old", "new"]))

    def with_notes(self, table: pd.DataFrame) -> pd.DataFrame:
        """A frequency table by type and attribute, with a `note` where another cause is known."""
        incidents, notes = self._history.incidents, {}
        for problem in self._rates.set_aside:
            began = templates.words("verdict", "began_elsewhere", problem).replace("`", "")
            like = records(incidents[incidents["problem_id"] == problem.problem_id].head(1))[0]
            for attribute in (like["key_attribute"], *like["attributes"]):
                notes[like["resource_type"], attribute] = began
        rows = zip(table["resource_type"], table["attribute"], strict=True)
        return table.assign(note=pd.array([notes.get(row) for row in rows], "str"))

    @cached_property
    def timeline(self) -> pd.DataFrame:
        """Each run since a workspace came to either version, with its `side` and how it `went`."""
        runs = self._runs
        has_come = runs["side"].notna().groupby(runs["workspace"], dropna=False).cummax()
        runs = runs[has_come & runs["ended"] & runs["version"].notna()]
        facts, failed = self._facts, runs["failed"]
        shown = [run for each in facts.broken for run in each.streak.runs]
        shown += [run for tally in entries.listed_failures(self._context) for run in tally.runs]
        is_shown = runs["run_id"].isin([run.run_id for run in shown])
        is_shown |= among(runs["run_id"], self._placed["run_id"][~self._is_set_aside(self._placed)])
        replacing = [each.seen.attempt.plan.run_id for each in facts.replacements]
        went = [
            (failed & is_shown, "failed"),
            (failed, "other failure"),
            (runs["run_id"].isin(replacing), "replaces"),
            (runs["changed_anything"], "applied"),
        ]
        runs = runs.assign(
            upgraded=runs["side"] == "new", went=pd.Series("planned", runs.index).case_when(went)
        )
        columns = ["workspace", "time", "upgraded", "went", "version", "side"]
        return self.review.rollout[["workspace"]].merge(runs[columns])

    @cached_property
    def to_do(self) -> list[Entry]:
        return [] if self.needs_joining else entries.entries_of(self._context)

    @cached_property
    def fix_first(self) -> pd.DataFrame:
        """What to do, the gravest first."""
        return as_frame(self.to_do)

    @cached_property
    def workspaces(self) -> pd.DataFrame:
        """Affected and exposed applies on each side; those that ran the new version come first.

        `set_aside` counts the affected ones whose problems began with something else.
        """
        applies = self._runs[self._runs["changed_subject"]]
        incidents = self._incidents[self._incidents["phase"] == "apply"]
        affected = among(applies["run_id"], incidents["run_id"])
        counted = among(applies["run_id"], incidents["run_id"][~self._is_set_aside(incidents)])
        columns: dict[str, pd.Series] = {}
        for side in ("old", "new"):
            picked = applies["side"] == side
            columns |= {f"{side}_affected": picked & affected, f"{side}_applies": picked}
        columns["set_aside"] = affected & ~counted & applies["side"].isin(["old", "new"])
        table = pd.DataFrame(columns).groupby(applies["workspace"], dropna=False).sum()
        table = table[table.any(axis="columns")].assign(moved=table["new_applies"] > 0)
        order = ["moved", "new_affected", "old_affected"]
        table = table.sort_values(order, ascending=False).drop(columns="moved").reset_index()
        if self.coverage.failures_only:
            table.attrs["failures_only"] = True  # a page then shows counts
        return table

    @cached_property
    def problems(self) -> pd.DataFrame:
        """`tfstats.problems` for the two versions, with a `status`."""
        incidents = self._incidents
        table = problems_of(self._placed, self._rates.episodes, self.issues)
        ids = table["problem_id"]
        on_old = ids.isin(incidents.query("side == 'old'")["problem_id"])
        on_new = ids.isin(incidents.query("side == 'new'")["problem_id"])
        cases = [
            (on_new & ~on_old, "new"),
            (ids.isin(self._risen), "risen"),
            (on_new, "unchanged"),
            (ids.isin(self._rates.gone), "gone"),
        ]
        versions = distinct_values(incidents.dropna(subset="provider_version"), "provider_version")
        status = pd.Series("untested", table.index).case_when(cases).astype(_STATUS)
        table = table.assign(status=status, provider_versions=ids.map(versions))
        return table.sort_values("status", kind="stable", ignore_index=True)

    @cached_property
    def untried_resource_types(self) -> list[str]:
        """Those changed on the old version, and never yet on the new."""
        return sorted(self._types("old") - self._types("new"))

    @cached_property
    def canaries(self) -> pd.DataFrame:
        """Where to try it next: never where it is in trouble, and nowhere if it is `worse`."""
        review, streaks = self.review, streaks_in(self._history)
        untried = {*self.untried_resource_types, *self._rates.untried_types}
        if review.verdict == "worse" or self.needs_joining:
            untried = set()
        troubled = review.rollout.query("state in ['broken', 'replaces', 'troubled']")["workspace"]
        failing = streaks["workspace"][streaks["is_open"]]
        unfit = {*troubled, *failing, *review.at_risk["workspace"]}
        return risks.canaries(self._history, self._changed, untried, unfit)

    @cached_property
    def to_mend(self) -> pd.DataFrame:
        """The warnings in `review.at_risk`, by what to change, each with one place to see it."""
        at_risk, keys = self.review.at_risk, ["resource_type", "attribute", "evidence"]
        warned = at_risk[at_risk["evidence"] != risks.NOTED].fillna({"workspace": UNKNOWN})
        groups = warned.groupby(keys, dropna=False, sort=False)["workspace"]
        places = groups.unique().map(tuple).reset_index(name="workspaces")
        return places.merge(warned.drop_duplicates(keys).drop(columns=["workspace", "folded"]))

    @cached_property
    def hiding_warnings(self) -> list[str]:
        """The workspaces still to try the new version whose logs do not show each warning.

        The engine folds warnings by heading, so another provider's can hide this one's.
        """
        warnings = risks.standing_warnings(self._facts)
        is_named = warnings["provider"].notna()
        hides = (warnings["folded"] > 0).where(is_named, warnings["is_subjects"]).astype(bool)
        names = warnings.loc[hides, "workspace"].fillna(UNKNOWN)
        return sorted(set(names) - set(self.review.broken["workspace"]))

    @cached_property
    def other_errors(self) -> pd.DataFrame:
        """How many runs on each side, plans included, met each other error that is no knock-on."""
        errors = self._history.errors.drop_duplicates(["run_id", "summary"])
        failures = failures_in(self._history)
        knock_ons = failures["run_id"][failures["is_knock_on"]]
        errors = self._with_side(errors[~among(errors["run_id"], knock_ons)])
        on_side = {f"{side}_runs": errors["side"] == side for side in ("old", "new")}
        table = pd.DataFrame(on_side).groupby(errors["summary"]).sum()
        table = table[table.any(axis="columns")]
        return table.sort_values(["new_runs", "old_runs"], ascending=False).reset_index()

    @cached_property
    def tolerated(self) -> pd.DataFrame:
        """Attributes with tolerated warnings on one side only, on types that both sides changed.

        `comparable` is false when the other side logged no such warning at all, as without TF_LOG.
        """
        warnings = self._with_side(self._history.inconsistencies.query("tolerated"))
        rows = warnings[warnings["resource_type"].isin(self._types("old") & self._types("new"))]
        rows = rows[["resource_type", "attribute", "side"]].dropna().query("side != 'between'")
        rows = rows.drop_duplicates().drop_duplicates(["resource_type", "attribute"], keep=False)
        table = rows.assign(
            change=rows["side"].map({"new": "appeared", "old": "vanished"}).astype("str"),
            comparable={"old", "new"} <= set(warnings["side"]),
        )
        order = ["change", "resource_type", "attribute"]
        return table.drop(columns="side").sort_values(order, ignore_index=True)

    @cached_property
    def known_issues(self) -> pd.DataFrame:
        """The entries that may affect the new version, with what each is `about`."""
        rows = [
            vars(issue) | {"about": issue.subjects(), "known_issue": issue.source}
            for issue in self._issues
        ]
        columns = ["about", "note", "known_issue", "ticket", "owner", "url", "fixed_in"]
        return pd.DataFrame(rows, columns=columns)

    def to_dict(self) -> Record:
        """The content of `upgrade.json`."""
        by_version = frequency(self._history, ["provider", "provider_version"])
        return {
            **self.review.to_dict(),
            "simulated": bool(self._history.runs["simulated"].any()),
            "versions": records(self.on_either_version(by_version).sort_values("provider_version")),
            "workspaces": records(self.workspaces),
            "problems": [self._problem_as_json(row) for row in records(self.problems)],
            "other_errors": records(self.other_errors),
            "tolerated": records(self.tolerated),
            "known_issues": [issue.to_dict() for issue in self._issues],
            "untried_resource_types": self.untried_resource_types,
            "canaries": records(self.canaries),
        }

    def _problem_as_json(self, row: Record) -> Record:
        match = self._matches.get(row["problem_id"])
        return {name: row[name] for name in _OF_PROBLEM} | {
            "versions": row["provider_versions"],
            "workspaces": row["workspace_names"],
            "known_issue": match.to_dict() if match else None,
        }

    @cached_property
    def _risen(self) -> set[str]:
        """The problems that have risen, alone or as part of a rise, or that stop a workspace."""
        odds = self._rates.odds
        risen = set(odds.risen)
        if self.findings.proofs.failures_rose:
            risen = {problem for problem, found in odds.by_problem.items() if found > 1}
        return risen | {each.last.failure_id for each in self._facts.broken if each.is_blamed}

    @cached_property
    def _context(self) -> entries.Context:
        errors = {run.name for error in self._facts.risen_errors for run in error.runs}
        return entries.Context(
            facts=self._facts,
            findings=self.findings,
            is_worse=self.review.verdict == "worse",
            at_risk=self.review.at_risk,
            risen=self._risen | errors,
            problems={problem["problem_id"]: problem for problem in records(self.problems)},
            matches=self._matches,
        )

    @cached_property
    def _matches(self) -> dict[str, Match]:
        return best_matches(self._placed, self.issues)

    def _is_set_aside(self, incidents: pd.DataFrame) -> pd.Series:
        return incidents["problem_id"].isin([each.problem_id for each in self._rates.set_aside])

    @cached_property
    def _issues(self) -> list[KnownIssue]:
        """A public bug counts only if its resource type is in use."""
        types = forecast.types_in_use(self._history, self.subject)["type"].unique()
        problems = list(self._history.incidents["problem_id"].unique())
        issues = forecast.issues_on_new(self.subject, self.issues, problems)
        return [
            issue for issue in issues if issue.fits("resource_type", *types) or not issue.public
        ]

    @cached_property
    def _incidents(self) -> pd.DataFrame:
        incidents = dated_incidents(self._history)
        return self._with_side(incidents[self.subject.owns(incidents)])

    @property
    def _placed(self) -> pd.DataFrame:
        return self._incidents[self._incidents["side"].isin(["old", "new"])]

    @cached_property
    def _changed(self) -> pd.DataFrame:
        types = types_changed(self._history, self.subject).dropna()
        return types.merge(self._runs[["run_id", "workspace", "side"]])

    def _types(self, side: str) -> set[str]:
        return set(self._changed.loc[self._changed["side"] == side, "resource_type"])

    def _with_side(self, table: pd.DataFrame) -> pd.DataFrame:
        return table.join(look_up(table, self._runs, ["run_id"], ["side"]))
