"""What stands behind an upgrade's verdict, and where to try the new version next."""

import re

import pandas as pd

from tfstats.analysis.known import KnownIssue
from tfstats.analysis.problems import Problem, problems_of, sightings
from tfstats.analysis.rates import rates
from tfstats.analysis.sides import Sides
from tfstats.frames import Record, among, records
from tfstats.versions import PARTIAL_VERSION, has_prefix

MAX_CANARIES = 5
_MISSED = 2  # episodes that the old rate predicts
STATUSES = ("new", "unchanged", "gone", "untested")


def by_version(sides: Sides) -> pd.DataFrame:
    table = sides.of_provider(rates(sides.exposure, ["provider", "provider_version"]))
    ours = table["provider_version"].isin(sides.old_versions + sides.new_versions)
    return table[ours].sort_values("provider_version")


def by_workspace(sides: Sides) -> pd.DataFrame:
    """Affected and exposed applies on each side; those that ran the new version come first."""
    applies = sides.exposure.applies
    affected = applies["run"].isin(sides.incidents["run"])
    columns: dict[str, pd.Series] = {}
    for side, picked in (("old", sides.on_old), ("new", sides.on_new)):
        columns |= {f"{side}_affected": picked & affected, f"{side}_applies": picked}
    table = pd.DataFrame(columns).groupby(applies["workspace"], dropna=False).sum()
    table = table[table.any(axis="columns")].assign(moved=lambda t: t["new_applies"] > 0)
    order = ["moved", "new_affected", "old_affected"]
    return table.sort_values(order, ascending=False).drop(columns="moved").reset_index()


def compared_problems(sides: Sides, issues: list[KnownIssue]) -> list[Problem]:
    """A problem is only gone if the new version has had fair chances to show it."""
    seen = sides.of_provider(sightings(sides.history))
    ours = seen[seen["provider_version"].isin(sides.old_versions + sides.new_versions)]
    problems = problems_of(ours, issues)
    old_applies, new_applies = (
        sides.resources[sides.resources["provider_version"].isin(side)].value_counts(
            "resource_type"
        )
        for side in (sides.old_versions, sides.new_versions)
    )
    episodes, on_new_runs = sides.episodes.table, sides.on_new.index[sides.on_new]
    chances = (new_applies / old_applies).fillna(0)
    for problem in problems:
        on_old, on_new = (
            not set(problem.versions).isdisjoint(side)
            for side in (sides.old_versions, sides.new_versions)
        )
        if on_new:
            problem.status = "unchanged" if on_old else "new"
        else:
            own = episodes[episodes["problem_id"] == problem.id]
            expected = max(len(own), len(problem.workspaces)) * chances.get(
                problem.resource_type, 0
            )
            cured = (own["ending"] == "upgrade") & own["cleared_by"].isin(on_new_runs)
            problem.status = "gone" if expected >= _MISSED or cured.any() else "untested"
        elsewhere = seen.loc[seen["problem_id"] == problem.id, "provider_version"].dropna()
        problem.versions = [str(version) for version in elsewhere.sort_values().unique()]
    return sorted(problems, key=lambda problem: STATUSES.index(problem.status))


def other_errors(sides: Sides) -> pd.DataFrame:
    """How many runs on each side, plans included, met each other error."""
    errors = sides.history.errors.drop_duplicates(["run_id", "summary"])
    sides_of = {
        "old_runs": among(errors["run_id"], sides.old_runs),
        "new_runs": among(errors["run_id"], sides.new_runs),
    }
    table = pd.DataFrame(sides_of).groupby(errors["summary"]).sum()
    table = table[table.any(axis="columns")]
    return table.sort_values(["new_runs", "old_runs"], ascending=False).reset_index()


def tolerated_changes(sides: Sides) -> list[Record]:
    """Attributes with tolerated warnings on one side only, on types that both sides changed."""
    rows = sides.of_provider(sides.history.inconsistencies)
    shared = _types(sides, sides.old_versions) & _types(sides, sides.new_versions)
    rows = rows[rows["tolerated"] & rows["resource_type"].isin(shared) & rows["attribute"].notna()]
    old, new = (
        set(zip(side["resource_type"], side["attribute"], strict=True))
        for versions in (sides.old_versions, sides.new_versions)
        for side in [rows[rows["provider_version"].isin(versions)]]
    )
    return [
        {"resource_type": resource_type, "attribute": attribute, "change": change}
        for change, pairs in (("appeared", new - old), ("vanished", old - new))
        for resource_type, attribute in sorted(pairs)
    ]


def sides_without_warnings(sides: Sides) -> list[str]:
    rows = sides.history.inconsistencies
    warned = rows.loc[rows["tolerated"], "run_id"]
    runs = zip(sides.labels, (sides.old_runs, sides.new_runs), strict=True)
    return [label for label, ids in runs if not among(ids, warned).any()]


def untried_types(sides: Sides) -> list[str]:
    return sorted(_types(sides, sides.old_versions) - _types(sides, sides.new_versions))


def canaries(sides: Sides) -> list[Record]:
    """Greedily, the workspaces that cover the most untried types; on a tie, the busiest."""
    untried = set(untried_types(sides))
    applies = sides.exposure.applies
    old = sides.resources[sides.resources["run"].isin(applies["run"][sides.on_old])]
    old = old.assign(workspace=applies["workspace"][old["run"]].to_numpy())
    upgraded = set(applies.loc[sides.on_new, "workspace"])
    options = old.groupby("workspace").agg(types=("resource_type", set), applies=("run", "nunique"))
    candidates = records(options.reset_index())
    picked: list[Record] = []
    while untried and candidates and len(picked) < MAX_CANARIES:
        best = max(
            candidates,
            key=lambda c: (len(c["types"] & untried), c["workspace"] in upgraded, c["applies"]),
        )
        covers = sorted(best["types"] & untried)
        if not covers:
            break
        untried -= best["types"]
        picked.append(
            {
                "workspace": best["workspace"],
                "covers": covers,
                "upgraded": best["workspace"] in upgraded,
            }
        )
    return picked


def issues_on_new(sides: Sides, issues: list[KnownIssue]) -> list[KnownIssue]:
    """Entries that may affect the new version, and a resource type that is in use."""
    types = sides.resources["resource_type"].dropna().unique()
    ids = sides.of_provider(sides.history.incidents)["problem_id"].unique()
    found = []
    for issue in issues:
        # The prefix may name versions that nobody has run: try its ends, and the range's own.
        bounds = re.findall(PARTIAL_VERSION, issue.versions or "")
        samples = [sides.new, *sides.new_versions, *(v for v in bounds if has_prefix(v, sides.new))]
        samples += [f"{sides.new}.9999"] * (sides.new.count(".") < 2)
        if (
            issue.fits_provider(sides.provider)
            and issue.fits("id", *ids)
            and (issue.fits("resource_type", *types) or not issue.public)
            and any(issue.covers(v) and not issue.is_fixed_at(v) for v in samples)
        ):
            found.append(issue)
    return found


def _types(sides: Sides, versions: list[str]) -> set[str]:
    on_side = sides.resources[sides.resources["provider_version"].isin(versions)]
    return set(on_side["resource_type"].dropna())
