"""`tfstats.review_upgrade`: may this upgrade of a provider, the engine or a module go on?

`sides` sorts the runs, `stops` and `plans` find the facts, `evidence` weighs the rates, and
`verdict` has the rules. `forecast` looks ahead, and `pull_request` judges fresh plans.
"""

from dataclasses import asdict, dataclass, field, fields

import numpy as np
import pandas as pd

from tfstats import templates
from tfstats.analysis.statistics import Comparison
from tfstats.analysis.timeline import is_failures_only
from tfstats.changelogs import Sources
from tfstats.changelogs.matching import Changelog
from tfstats.common.frames import Record, records
from tfstats.errors import TfstatsError
from tfstats.history import History
from tfstats.reports.upgrade import forecast, plans, stops, verdict
from tfstats.reports.upgrade.evidence import Evidence, weigh
from tfstats.reports.upgrade.sides import Subject, on_each_side, subject_in, where_used
from tfstats.reports.upgrade.verdict import Findings, present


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
    findings: Findings = field(repr=False, compare=False)

    def to_dict(self) -> Record:
        """The review as JSON can hold it, with the `findings` by name alone."""
        values = {item.name: getattr(self, item.name) for item in fields(self)}
        frames = {name: records(v) for name, v in values.items() if isinstance(v, pd.DataFrame)}
        effect = asdict(self.effect) | {"rise": self.effect.rise}
        effect = {name: None if pd.isna(value) else value for name, value in effect.items()}
        lists = {"warnings": list(self.warnings), "findings": list(self.findings)}
        return values | frames | lists | {"effect": effect}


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
    return review(where_used(history, subject), subject, tolerance, notes)[0]


def review(
    history: History, subject: Subject, tolerance: float = 0.02, changelog: Changelog | None = None
) -> tuple[UpgradeReview, pd.DataFrame, Evidence]:
    """An upgrade's review, with the runs on each side and the evidence that it rests on."""
    if not 0 < tolerance < 1:
        raise TfstatsError(f"tolerance is a share, such as 0.02 for two points, not {tolerance}")
    runs = on_each_side(history, subject)
    evidence = weigh(history, subject, runs)
    counted = stops.counted_runs(history, runs, evidence.set_aside)
    streaks, failures = stops.open_streaks(history, counted), stops.failures_by_name(counted)
    broken = stops.broken_workspaces(history, counted, streaks)
    replaced = plans.replacements(history, subject, runs)
    incidents = evidence.episodes.exposure.incidents
    errors = stops.risen_errors(counted, incidents["run_id"][subject.owns(incidents)])
    rollout = _rollout(runs, broken, replaced, [it for it in failures if it["is_new"]])
    notes, gap = forecast.fleet_notes(history, subject, runs, changelog)

    rivals = [evidence.rivals, *broken["rivals"], *(it["rivals"] for it in [*replaced, *errors])]
    failing = {it["workspace"] for it in streaks if it["command"] != "plan"}
    stuck = stops.kept_failing(counted, streaks) - set(broken["workspace"])
    crashes = [it for it in failures if it["name"] == "crash"]
    findings = present(
        stopped=broken["workspace"][broken["blamed"]],
        not_through=broken["workspace"][~broken["blamed"]],
        replaces=[it for it in replaced if it["blamed"]],
        may_replace=[it for it in replaced if not it["blamed"]],
        problems_rose=[it["summary"] for it in failures if it["problem_id"] in evidence.risen],
        errors_came=[it["summary"] for it in errors if it["blamed"]],
        errors_rose=[it["summary"] for it in errors if not it["blamed"]],
        crashed=[it for it in crashes if it["runs"] > 3 * it["old_runs"] and not it["is_foreign"]],
        rivals=sorted({name for names in rivals for name in names}),
        kept_failing=sorted(stuck),
        still_failing=sorted(failing - {*broken["workspace"], *stuck, *evidence.one_offs.index}),
        failing_unversioned=stops.failing_with_no_version(history, subject, runs),
        never_finished=stops.never_finished(runs),
        anothers=runs["workspace"][runs["is_anothers"]],
        changelog_gap=gap,
    )
    findings |= verdict.from_rates(evidence, tolerance) | _gaps(history, subject, runs, evidence)
    name, reasons = verdict.decide(findings)
    reason = templates.words(
        "verdict", "reason", name, reasons, findings, evidence.effect, rollout, subject
    )
    more = verdict.more_applies(findings, evidence.effect, tolerance) or (None, None)
    notices = [note for note in verdict.NOTES if note in findings]
    found = UpgradeReview(
        provider=subject.name,
        old=subject.old,
        new=subject.new,
        tolerance=tolerance,
        verdict=name,
        reason=reason,
        effect=evidence.effect,
        confounded="confounded" in findings,
        unknown_version_applies=int((runs["changed_own"] & runs["version"].isna()).sum()),
        more_old_applies=more[0],
        more_new_applies=more[1],
        warnings=[templates.words("verdict", note, findings[note], subject) for note in notices],
        broken=broken,
        at_risk=forecast.at_risk(history, subject, runs, notes, broken),
        release_notes=notes[forecast.NOTE_COLUMNS],
        rollout=rollout,
        replacements=plans.as_table(replaced),
        findings=findings,
    )
    return found, runs, evidence


def _rollout(
    runs: pd.DataFrame, broken: pd.DataFrame, replaced: list[Record], new_failures: list[Record]
) -> pd.DataFrame:
    """Each workspace's `state`, the furthest `version` that it has run, and its real `applies`."""
    passed = (runs["side"] == "new") & runs["passed_whole"]
    applied = runs["workspace"][passed & runs["changed_own"]].value_counts()
    placed = runs.loc[runs["side"].notna(), ["workspace", "version", "upgraded"]]
    table = placed.sort_values("upgraded", kind="stable").drop_duplicates("workspace", keep="last")
    states = {
        "broken": broken["workspace"],
        "replaces": [change["workspace"] for change in replaced],
        "troubled": [name for failure in new_failures for name in failure["workspaces"]],
        "applied": applied.index,
        "planned": runs["workspace"][passed].unique(),
        "not_tried": table["workspace"],
    }
    table["rank"] = np.argmax([table["workspace"].isin(names) for names in states.values()], axis=0)
    table["state"] = table["rank"].map(dict(enumerate(states))).astype("str")
    table["applies"] = table["workspace"].map(applied).fillna(0).astype("int64")
    table = table.sort_values(["rank", "workspace"], ignore_index=True)
    return table[["workspace", "version", "state", "applies"]]


def _gaps(history: History, subject: Subject, runs: pd.DataFrame, evidence: Evidence) -> Findings:
    """Why there are no rates to compare, if there are none, and what weakens those there are."""
    on_old, on_new = runs["side"] == "old", runs["side"] == "new"
    old, new = (set(runs["workspace"][side].dropna().unique()) for side in (on_old, on_new))
    if old and new and not old & new:
        # Folders like before/X and after/X, or else a name for each pull request.
        old, new = ({name.partition("/")[2] for name in side} - {""} for side in (old, new))
        return {"confounded": "*/{workspace}/*" if old & new else "{workspace}-pr-*/*"}
    applies = runs[runs["changed_own"] & (on_old | on_new)]
    types = list(forecast.types_in_use(history, subject, runs)["type"]) if applies.empty else []
    if types and all(name.startswith("data.") for name in types):  # so a plan is its test
        waiting = sorted(old - set(runs["workspace"][on_new & runs["passed_whole"]]))
        return {"plans_awaited": waiting} if waiting or not old else {"plans_passed": True}
    if lacking := [side for side in ("old", "new") if not (applies["side"] == side).any()]:
        return {"no_applies": lacking[0]}
    return present(
        failures_only=is_failures_only(history),
        mingled=evidence.mingled and not evidence.effect.workspaces,
        few_pairs=not evidence.mingled and not evidence.effect.workspaces,
        guessed_workspaces=bool((applies["workspace_source"] == "folder").any()),
        undated=bool(applies["time"].isna().any()),
    )
