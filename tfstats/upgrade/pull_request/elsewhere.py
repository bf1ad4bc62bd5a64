"""What a history, a changelog and known issues add to the plans of one upgrade."""

from dataclasses import replace
from functools import partial

import pandas as pd

from tfstats import templates
from tfstats.analysis.known_issues import KnownIssue
from tfstats.analysis.problems import best_matches, dated_incidents, name_and_id
from tfstats.analysis.timeline import APPLY_COMMANDS
from tfstats.changelogs.matching import Changelog
from tfstats.common.frames import among, records
from tfstats.common.versions import in_order
from tfstats.history import History, only_runs
from tfstats.upgrade import forecast
from tfstats.upgrade.facts import facts_of, findings_of
from tfstats.upgrade.pull_request.rule import Ground
from tfstats.upgrade.pull_request.upgrades import Upgrade
from tfstats.upgrade.review import rollout_of
from tfstats.upgrade.runs import runs_with_versions
from tfstats.upgrade.subject import Subject, marks_of, versions_used
from tfstats.upgrade.verdict import names_in

_TOLERANCE = 0.02  # no proof depends on it
_words = partial(templates.words, "review")


def with_record(upgrade: Upgrade, history: History, used: pd.DataFrame) -> Upgrade:
    """The upgrade, with how its new version has fared in the workspaces that have run it.

    `used` has the history's `subject`, `version` and `workspace`, for what is no draft.
    """
    subject = upgrade.subject
    rows = used[used["subject"] == subject.name]
    sides = {version: subject.side_of(version) for version in rows["version"].unique()}
    rows = rows[rows["version"].map(sides).isin(["new", "between"])]
    # In the pull request's own workspaces, a mere plan on the new version is an earlier draft.
    is_earlier_draft = rows["workspace"].isin(list(upgrade.versions)) & ~rows["is_apply"]
    if is_earlier_draft.all():
        return replace(upgrade, elsewhere={})
    runs = history.runs
    is_there = among(runs["workspace"], rows["workspace"][~is_earlier_draft])
    there = only_runs(history, is_there & ~among(runs["run_id"], rows["run_id"][is_earlier_draft]))

    facts = facts_of(there, _as_it_came(there, subject))
    tried = rollout_of(facts).query("state != 'not_tried'")
    hurt = tried[tried["state"].isin(["broken", "replaces"])]
    if names_in(findings_of(facts, _TOLERANCE).proofs):
        troubled = tried[tried["state"] == "troubled"]
        worst = next(rows for rows in (hurt, troubled, tried) if len(rows))
        grounds = [Ground("proved_worse", row["workspace"]) for row in records(worst)]
    else:
        grounds = [Ground("hurt", row["workspace"], detail=row["state"]) for row in records(hurt)]
    states = {str(state): int(count) for state, count in tried["state"].value_counts().items()}
    return replace(upgrade, grounds=upgrade.grounds + grounds, elsewhere=states)


def versions_run(history: History, names: list[str]) -> pd.DataFrame:
    """The `used` of `with_record`, for some subjects."""
    used = versions_used(history).dropna()
    runs = history.runs[~history.runs["is_draft"].fillna(False) & history.runs["workspace"].notna()]
    runs = runs[["run_id", "workspace"]].assign(is_apply=runs["command"].isin(APPLY_COMMANDS))
    return used[used["subject"].isin(names)].merge(runs)


def with_forecast(
    upgrade: Upgrade,
    logs: list[History],
    history: History | None,
    changelog: Changelog | None,
    issues: list[KnownIssue],
) -> Upgrade:
    """The upgrade, with what is foretold of the types that its workspaces' `logs` show in use."""
    subject = upgrade.subject
    if subject.kind != "provider":
        return upgrade
    incidents = (history or logs[0]).incidents
    threats = forecast.issues_on_new(subject, issues, list(incidents["problem_id"].unique()))
    # Unless the old version had a fix for a public bug, it has that bug too.
    threats = [issue for issue in threats if not issue.public or issue.is_fixed_at(subject.old)]
    may_fix = _fixed_by_issues(history, subject, issues) if history else set()
    if not threats and not changelog:
        return replace(upgrade, may_fix=sorted(may_fix))

    in_use = pd.concat(forecast.types_in_use(each, subject) for each in logs).drop_duplicates()
    in_use = in_use[in_use["workspace"].isin(list(upgrade.versions))]
    notes = forecast.FleetNotes()
    if changelog:
        notes = forecast.fleet_notes(changelog, subject, upgrade.versions, in_use, incidents)
    grounds = list(upgrade.grounds)
    for note in records(notes.table[notes.table["kind"] == "breaking"]):
        about = _words("breaking_note", note["version"], note["resource_type"])
        grounds += [Ground("foretold", name, detail=about) for name in note["workspaces"]]
    for issue in threats:
        for workspace, kind in in_use.to_numpy():
            if issue.fits("resource_type", kind):
                grounds.append(Ground("foretold", workspace, detail=_words("issue", issue, kind)))
    may_fix.update(notes.table["may_fix"].explode().dropna())
    return replace(upgrade, grounds=grounds, may_fix=sorted(may_fix), changelog_gap=notes.gap)


def _as_it_came(history: History, subject: Subject) -> Subject:
    """The subject, with every version from which a workspace came to the new one as an old one."""
    runs = runs_with_versions(history, subject).dropna(subset="version")
    runs = runs[~runs["is_draft"]]
    has_come = runs["side"].isin(["new", "between"]).groupby(runs["workspace"]).cummax()
    came_from = runs[~has_come].drop_duplicates("workspace", keep="last")["version"]
    old = in_order({*subject.old_versions, *came_from})
    return replace(subject, old_versions=old, marks=marks_of(history, subject.name))


def _fixed_by_issues(history: History, subject: Subject, issues: list[KnownIssue]) -> set[str]:
    fixed = [issue for issue in issues if issue.is_fixed_at(subject.new)]
    fixed = [issue for issue in fixed if not issue.is_fixed_at(subject.old)]
    if not fixed:
        return set()
    incidents = dated_incidents(history)
    incidents = incidents[subject.owns(incidents)]
    cured = incidents[incidents["problem_id"].isin(list(best_matches(incidents, fixed)))]
    return set(map(name_and_id, records(cured.drop_duplicates("problem_id"))))
