"""What release notes and known issues say of a new version. None of this changes a verdict."""

import re
from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass, field

import pandas as pd

from tfstats.analysis.known_issues import KnownIssue
from tfstats.analysis.problems import KEY, name_and_id
from tfstats.changelogs import Sources, read_changelog
from tfstats.changelogs.matching import Changelog, may_fix
from tfstats.common.addresses import typed_as
from tfstats.common.formats import UNKNOWN
from tfstats.common.frames import records
from tfstats.common.versions import PARTIAL_VERSION, has_prefix, version_key
from tfstats.errors import TfstatsError
from tfstats.history import History
from tfstats.upgrade.subject import Subject

NOTE_COLUMNS = ["version", "kind", "resource_type", "text", "url", "workspaces", "may_fix"]
_NOTE_KINDS = ["breaking", "deprecation", "fix", "other"]


@dataclass(frozen=True)
class FleetNotes:
    """Release notes, with the `workspaces` that each concerns and the problems it `may_fix`."""

    table: pd.DataFrame = field(default_factory=lambda: pd.DataFrame(columns=NOTE_COLUMNS))
    gap: str | None = None  # a sentence on the releases that the changelog lacks


def types_in_use(history: History, subject: Subject) -> pd.DataFrame:
    """Each `workspace` and provider's `type` in it. A data source's starts with `data.`."""
    resting = history.providers[history.providers["provider"].isin(subject.marks)]
    parts = [resting[["run_id"]].assign(type=resting["unchanged_types"])]
    for table in (history.changes, history.deprecations):
        rows = table[table["provider"].isin(subject.marks) & table["resource_type"].notna()]
        parts.append(rows[["run_id"]].assign(type=rows["address"].map(typed_as, "ignore")))
    seen = pd.concat(parts).merge(history.runs[["run_id", "workspace"]])[["workspace", "type"]]
    seen = seen.drop_duplicates().explode("type").dropna(subset="type")
    return seen.astype("str").fillna(UNKNOWN).drop_duplicates()


def changelog_of(subject: Subject, source: Sources | None) -> Changelog | None:
    """A provider's changelog, if one was given."""
    if source and subject.kind != "provider":
        raise TfstatsError(f"only a provider's changelog can be read, and {subject.name} is none")
    return read_changelog(source, subject.name) if source else None


def fleet_notes(
    changelog: Changelog,
    subject: Subject,
    versions: dict[str, str],
    in_use: pd.DataFrame,
    incidents: pd.DataFrame,
) -> FleetNotes:
    """The notes up to the new version that concern some workspaces, given their `versions`."""
    oldest = min(versions.values(), key=version_key, default=subject.old_versions[0])
    notes = changelog.between(oldest, subject.new)
    cures = _cures(incidents[subject.owns(incidents)], notes)
    users = in_use[in_use["workspace"].isin(versions)].groupby("type")["workspace"].agg(sorted)
    places, fixes = [], []
    for note in records(notes):
        cured = cures.get((note["note"], note["resource_type"]), [])
        prefix = "data." if note["data_source"] else ""
        names = users.get(f"{prefix}{note['resource_type']}", [])
        if note["provider_wide"] and (cured or note["kind"] in ("breaking", "deprecation")):
            names = sorted(versions)
        release = version_key(note["version"])
        places.append(tuple(name for name in names if version_key(versions[name]) < release))
        fixes.append(tuple(cured))
    notes = notes.assign(
        workspaces=pd.Series(places, notes.index, object),
        may_fix=pd.Series(fixes, notes.index, object),
    )
    notes = notes[notes["workspaces"].astype(bool) | notes["may_fix"].astype(bool)]
    # Some changelogs repeat a note under a later release.
    notes = notes.sort_values("version").drop_duplicates(["resource_type", "text"])
    notes = notes.sort_values("kind", key=lambda kind: kind.map(_NOTE_KINDS.index), kind="stable")
    return FleetNotes(notes.reset_index(drop=True), changelog.gap(oldest, subject.new))


def issues_on_new(
    subject: Subject, issues: list[KnownIssue], failure_ids: Collection[str]
) -> list[KnownIssue]:
    """The entries that may affect a provider's new version, of those for no id or for these."""
    if subject.kind != "provider":
        return []
    fitting = [
        issue
        for issue in issues
        if issue.fits_provider(subject.name) and issue.fits("id", *failure_ids)
    ]
    return [issue for issue in fitting if _may_affect_new(issue, subject)]


def _may_affect_new(issue: KnownIssue, subject: Subject) -> bool:
    """The new version may be a prefix, which covers releases that nobody has run."""
    new = subject.new
    bounds = re.findall(PARTIAL_VERSION, issue.versions or "")
    samples = [new, *subject.new_versions, *(bound for bound in bounds if has_prefix(bound, new))]
    if new.count(".") < 2:
        samples.append(f"{new}.9999")
    return any(issue.covers(version) and not issue.is_fixed_at(version) for version in samples)


def _cures(incidents: pd.DataFrame, notes: pd.DataFrame) -> dict[tuple[int, str | None], list[str]]:
    """The problems that each fix may cure: those not seen on its release or a later one."""
    newest = incidents.sort_values("provider_version", na_position="first")
    cures: dict[tuple[int, str | None], list[str]] = defaultdict(list)
    for problem in records(newest.drop_duplicates(KEY, keep="last")):
        seen_on = version_key(problem["provider_version"] or "0")
        about = (problem["resource_type"], problem["key_attribute"])
        for fix in records(may_fix(notes, *about, problem["kind"])):
            if version_key(fix["version"]) > seen_on:
                cures[fix["note"], fix["resource_type"]].append(name_and_id(problem))
    return cures
