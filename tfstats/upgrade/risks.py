"""What the workspaces that have yet to upgrade should fix first, and where to try it next."""

from collections.abc import Collection, Iterator
from dataclasses import asdict, dataclass, replace

import pandas as pd

from tfstats.analysis.workspaces import in_production, outstanding_deprecations
from tfstats.common.formats import UNKNOWN
from tfstats.common.frames import Record, among, records
from tfstats.common.versions import version_key
from tfstats.history import History
from tfstats.parsing.deprecations import is_provider_heading
from tfstats.upgrade.blame import owners_of
from tfstats.upgrade.facts import Facts
from tfstats.upgrade.plans import plans_of
from tfstats.upgrade.runs import runs_with_versions

# The kinds of evidence that a workspace is at risk, the strongest first.
REFUSED = "refused: must fix"
REMOVED = "warned about, and removed"
WARNED = "warned about; a major version may remove it"
NOTED = "a breaking note on its type"
_STRENGTH = [REFUSED, REMOVED, WARNED, NOTED]
_MOST_CANARIES, _MOST_ALTERNATIVES = 5, 3


@dataclass(frozen=True)
class Risk:
    """A row of the review's `at_risk`."""

    workspace: str | None
    resource_type: str | None
    attribute: str | None
    evidence: str
    version: str | None = None  # these three are a release note's
    text: str | None = None
    url: str | None = None
    file: str | None = None  # and the rest a warning's or an error's
    line: int | None = None
    folded: int | None = None
    config_file: str | None = None
    config_line: int | None = None

    @property
    def argument(self) -> tuple[str | None, str | None]:
        return self.resource_type, self.attribute

    def with_note(self, note: Record) -> "Risk":
        return replace(self, version=note["version"], text=note["text"], url=note["url"])


def at_risk(facts: Facts, notes: pd.DataFrame) -> pd.DataFrame:
    """One row for each workspace that has yet to get through, and reason to doubt that it will."""
    breaking = records(notes[notes["kind"] == "breaking"])
    in_drafts = list(_refused_in_drafts(facts))
    errors = [error for broken in facts.broken for error in broken.refused]
    refused = {(error.resource_type, error.attribute) for error in errors}
    refused |= {risk.argument for risk in in_drafts}
    risks = list(_from_warnings(facts, breaking, refused))
    warned = {(risk.workspace, risk.argument) for risk in risks}
    risks += [risk for risk in in_drafts if (risk.workspace, risk.argument) not in warned]
    risks += _from_notes(facts, breaking, risks)

    def order(risk: Risk) -> tuple[object, ...]:
        names = (risk.resource_type, risk.attribute, risk.workspace)
        return _STRENGTH.index(risk.evidence), *(name or "~" for name in names)

    dtypes = dict.fromkeys(Risk.__annotations__, "str")
    dtypes |= dict.fromkeys(["line", "folded", "config_line"], "Int64")
    return pd.DataFrame(map(asdict, sorted(risks, key=order)), columns=list(dtypes)).astype(dtypes)


def standing_warnings(facts: Facts) -> pd.DataFrame:
    """The deprecation warnings still printed in the workspaces that have yet to get through.

    `is_subjects` marks a provider's, and those that name none, as with `-compact-warnings`.
    """
    history, subject, runs = facts.history, facts.subject, facts.runs
    on_new = among(history.runs["run_id"], runs["run_id"][runs["side"] == "new"])
    warnings = outstanding_deprecations(history, ~on_new)
    warnings = warnings[among(warnings["workspace"], _waiting(runs)) & (subject.kind == "provider")]
    is_providers = warnings["summary"].map(is_provider_heading).astype(bool)
    is_nameless = warnings["provider"].isna() & is_providers
    return warnings.assign(is_subjects=warnings["provider"].isin(subject.marks) | is_nameless)


def canaries(
    history: History, changed: pd.DataFrame, untried: Collection[str], unfit: Collection[str]
) -> pd.DataFrame:
    """The workspaces that have `changed` the most `untried` types, out of production if they can.

    On a tie, one that has upgraded comes first, and then the busiest.
    """
    old = changed[(changed["side"] == "old") & ~changed["workspace"].isin(unfit)]
    table = old.groupby("workspace", as_index=False).agg(
        types=("resource_type", frozenset), applies=("run_id", "nunique")
    )
    table["upgraded"] = table["workspace"].isin(changed["workspace"][changed["side"] == "new"])
    table["production"] = table["workspace"].isin(in_production(history))
    candidates, left = records(table), set(untried)

    def merit(place: Record) -> tuple[int, ...]:
        covered = len(place["types"] & left)
        return not place["production"], covered, place["upgraded"], place["applies"]

    picked: list[Record] = []
    while len(picked) < _MOST_CANARIES:
        useful = [place for place in candidates if place["types"] & left]
        if not useful:
            break
        best, *others = sorted(useful, key=merit, reverse=True)
        covers = best["types"] & left
        alike = [place["workspace"] for place in others if covers <= place["types"]]
        picked.append(best | {"covers": sorted(covers), "alternatives": alike[:_MOST_ALTERNATIVES]})
        left -= covers
    columns = ["workspace", "covers", "upgraded", "production", "alternatives"]
    return pd.DataFrame(picked, columns=columns)


def _from_warnings(
    facts: Facts, breaking: list[Record], refused: set[tuple[str | None, str | None]]
) -> Iterator[Risk]:
    if facts.history.deprecations.empty:
        return
    is_major = _is_major(facts.subject.old_versions[-1], facts.subject.new)
    accepted = _accepted_on_new(facts)
    warnings = standing_warnings(facts)
    columns = [name for name in Risk.__annotations__ if name in warnings and name != "url"]
    for warning in records(warnings.loc[warnings["is_subjects"], columns]):
        risk = Risk(**warning, evidence=WARNED)
        note = next((note for note in breaking if _removes(note, risk)), None)
        if note:
            risk = replace(risk.with_note(note), evidence=REMOVED)
        if risk.attribute and risk.argument in refused:
            yield replace(risk, evidence=REFUSED)
        elif note or (is_major and risk.argument not in accepted):
            yield risk


def _accepted_on_new(facts: Facts) -> set[tuple[str, str | None]]:
    """The arguments that the new version only warns about, in a run that passed."""
    runs, warnings = facts.runs, facts.history.deprecations
    passed = runs["run_id"][(runs["side"] == "new") & runs["passed_whole"]]
    warnings = warnings[among(warnings["run_id"], passed)].dropna(subset="resource_type")
    return {(row["resource_type"], row["attribute"]) for row in records(warnings)}


def _refused_in_drafts(facts: Facts) -> Iterator[Risk]:
    """What the newest pull request that tried the new version had refused, where none is merged."""
    if not facts.history.runs["is_draft"].any():
        return
    runs = runs_with_versions(facts.history, facts.subject)
    drafts = runs[runs["is_draft"] & runs["ended"] & (runs["side"] == "new")]
    drafts = drafts[among(drafts["workspace"], _waiting(facts.runs))]
    newest = drafts.drop_duplicates("workspace", keep="last")
    for plan in plans_of(facts.history, newest["run_id"][newest["failed"]]):
        for error in plan.errors:
            is_subjects = owners_of(error, frozenset([facts.subject.name]))
            if error.kind == "rejected" and is_subjects:
                yield Risk(
                    plan.workspace,
                    error.resource_type,
                    error.attribute,
                    REFUSED,
                    file=plan.file,
                    line=error.line,
                    config_file=error.config_file,
                    config_line=error.config_line,
                )


def _from_notes(facts: Facts, breaking: list[Record], known: list[Risk]) -> list[Risk]:
    """A risk for each workspace and type with a breaking note, and no stronger evidence."""
    covered = {(risk.workspace, risk.resource_type) for risk in known}
    waiting = set(_waiting(facts.runs).fillna(UNKNOWN)) if breaking else ()
    risks = []
    for note in breaking:
        kind = note["resource_type"]
        for workspace in note["workspaces"]:
            if kind and workspace in waiting and (workspace, kind) not in covered:
                covered.add((workspace, kind))
                risks.append(Risk(workspace, kind, None, NOTED).with_note(note))
    return risks


def _waiting(runs: pd.DataFrame) -> pd.Series:
    """The workspaces that are on the old version or between, and have not passed on the new."""
    known = runs.loc[runs["version"].notna() & (runs["side"] != "new"), ["workspace", "side"]]
    last = known.drop_duplicates("workspace", keep="last")
    passed = runs.loc[(runs["side"] == "new") & runs["passed_whole"], "workspace"].dropna()
    return last.loc[last["side"].notna() & ~among(last["workspace"], passed), "workspace"]


def _removes(note: Record, risk: Risk) -> bool:
    """Whether a breaking note removes the argument, or the whole type, that a warning is about."""
    if note["resource_type"] != risk.resource_type:
        return False
    if risk.attribute:
        return not set(risk.attribute.split(".")).isdisjoint(note["removes"])
    is_about_type = bool(note["resource_type"]) and not note["attributes"]
    return is_about_type and "remov" in note["text"].lower()


def _is_major(old: str, new: str) -> bool:
    """Whether the new version may remove things. Before 1.0, a minor version may."""
    before, after = version_key(old)[0], version_key(new)[0]
    return after[0] > before[0] or (after[0] == 0 and after[1] > before[1])
