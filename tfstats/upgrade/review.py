"""`tfstats.review_upgrade`: the verdict on an upgrade, with its reason and its frames."""

from dataclasses import asdict, dataclass, field, fields

import pandas as pd

from tfstats import templates
from tfstats.analysis.statistics import Comparison
from tfstats.changelogs import Sources
from tfstats.changelogs.matching import Changelog
from tfstats.common.formats import UNKNOWN
from tfstats.common.frames import Record, records
from tfstats.errors import TfstatsError
from tfstats.history import History
from tfstats.upgrade import broken, forecast, replacements, risks, verdict
from tfstats.upgrade.facts import Facts, facts_of, findings_of
from tfstats.upgrade.subject import subject_in, where_used
from tfstats.upgrade.verdict import Findings

STATES = ["broken", "replaces", "troubled", "applied", "planned", "not_tried"]


@dataclass(frozen=True)
class UpgradeReview:
    """The verdict on an upgrade, and the facts behind it; docs/tables.md has each field."""

    provider: str
    old: str
    new: str
    tolerance: float
    verdict: str
    reason: str
    effect: Comparison
    confounded: bool
    unknown_version_applies: int
    more_old_applies: int | None
    more_new_applies: int | None
    warnings: list[str]
    broken: pd.DataFrame = field(repr=False, compare=False)
    at_risk: pd.DataFrame = field(repr=False, compare=False)
    release_notes: pd.DataFrame = field(repr=False, compare=False)
    rollout: pd.DataFrame = field(repr=False, compare=False)
    replacements: pd.DataFrame = field(repr=False, compare=False)
    findings: list[str] = field(repr=False, compare=False)

    def to_dict(self) -> Record:
        """The review as JSON can hold it."""
        values = {item.name: getattr(self, item.name) for item in fields(self)}
        for name, value in values.items():
            if isinstance(value, pd.DataFrame):
                values[name] = records(value)
        effect = asdict(self.effect) | {"rise": self.effect.rise}
        effect = {name: None if pd.isna(value) else value for name, value in effect.items()}
        return values | {"effect": effect}


@dataclass(frozen=True)
class Progress:
    """How far a rollout has got, in workspaces."""

    workspaces: int
    applied: int
    applies: int  # which those have made between them
    planned: int

    @classmethod
    def of(cls, rollout: pd.DataFrame) -> "Progress":
        applies, planned = rollout["applies"], rollout["state"] == "planned"
        return cls(len(rollout), int((applies > 0).sum()), int(applies.sum()), int(planned.sum()))


def review_upgrade(
    history: History,
    provider: str,
    old: str,
    new: str,
    *,
    tolerance: float = 0.02,
    changelog: Sources | None = None,
) -> UpgradeReview:
    """The review of an upgrade, between versions given whole or as a prefix like `"5"`.

    `provider` may also be `engine`, whose versions can be `terraform` and `opentofu`, or a module
    like `module.service`. `tolerance` is the rise in the rate of failure that a green may leave
    open; it never excuses a `worse`. `changelog` is the provider's own, as paths or URLs; it adds
    to the forecast, and never changes the verdict.
    """
    subject = subject_in(history, provider, old, new)
    notes = forecast.changelog_of(subject, changelog)
    review, _ = review_of(facts_of(where_used(history, subject), subject), tolerance, notes)
    return review


def review_of(
    facts: Facts, tolerance: float, changelog: Changelog | None
) -> tuple[UpgradeReview, Findings]:
    if not 0 < tolerance < 1:
        raise TfstatsError(f"tolerance is a share, such as 0.02 for two points, not {tolerance}")
    subject, runs, effect = facts.subject, facts.runs, facts.rates.effect.comparison
    notes = _release_notes(facts, changelog)
    findings = findings_of(facts, tolerance, notes.gap)
    decided = verdict.decide(findings)
    found = findings.by_name()
    rollout = rollout_of(facts)
    more = None
    if verdict.lacks_only_applies(findings, decided.reasons):
        more = verdict.more_applies(effect, tolerance)
    has_rates = effect.workspaces and not found.keys() & {"stopped", "replaces", "failures_only"}
    reason = templates.words(
        "verdict",
        "reason",
        subject,
        progress=Progress.of(rollout) if decided.name == "not_enough_evidence" else None,
        reasons={name: found.get(name) for name in decided.reasons},
        effect=effect if has_rates else None,
        set_aside=findings.notes.set_aside,
    )
    noted = verdict.names_in(findings.notes)
    review = UpgradeReview(
        provider=subject.name,
        old=subject.old,
        new=subject.new,
        tolerance=tolerance,
        verdict=decided.name,
        reason=reason,
        effect=effect,
        confounded=bool(findings.gaps.confounded),
        unknown_version_applies=int((runs["changed_subject"] & runs["version"].isna()).sum()),
        more_old_applies=more[0] if more else None,
        more_new_applies=more[1] if more else None,
        warnings=[templates.words("verdict", name, found[name], subject) for name in noted],
        broken=broken.as_table(facts.broken),
        at_risk=risks.at_risk(facts, notes.table),
        release_notes=notes.table[forecast.NOTE_COLUMNS],
        rollout=rollout,
        replacements=replacements.as_table(facts.replacements),
        findings=list(found),
    )
    return review, findings


def rollout_of(facts: Facts) -> pd.DataFrame:
    """Each workspace's `state`, the furthest `version` that it has run, and its real `applies`."""
    runs = facts.runs
    passed = (runs["side"] == "new") & runs["passed_whole"]
    applies = runs["workspace"][passed & runs["changed_subject"]].value_counts()
    placed = runs[runs["side"].notna()].sort_values("upgraded", kind="stable")
    table = placed.drop_duplicates("workspace", keep="last")[["workspace", "version"]]
    troubled = [name for tally in facts.tallies if tally.is_new for name in tally.workspaces]
    troubled += [streak.last.workspace for streak in facts.still_failing]
    members: dict[str, list[str | None]] = {
        "broken": [each.last.workspace for each in facts.broken],
        "replaces": [each.seen.attempt.plan.workspace for each in facts.replacements],
        "troubled": list(troubled),
        "applied": list(applies.index),
        "planned": list(runs["workspace"][passed].unique()),
    }
    cases = [(table["workspace"].isin(names), state) for state, names in members.items()]
    table["state"] = pd.Series("not_tried", table.index).case_when(cases).astype("str")
    table["applies"] = table["workspace"].map(applies).fillna(0).astype("int64")
    table["rank"] = table["state"].map(STATES.index)
    return table.sort_values(["rank", "workspace"], ignore_index=True).drop(columns="rank")


def _release_notes(facts: Facts, changelog: Changelog | None) -> forecast.FleetNotes:
    if not changelog:
        return forecast.FleetNotes()
    history, subject = facts.history, facts.subject
    last = facts.runs[facts.runs["side"] == "old"].drop_duplicates("workspace", keep="last")
    versions = dict(zip(last["workspace"].fillna(UNKNOWN), last["version"], strict=True))
    in_use = forecast.types_in_use(history, subject)
    return forecast.fleet_notes(changelog, subject, versions, in_use, history.incidents)
