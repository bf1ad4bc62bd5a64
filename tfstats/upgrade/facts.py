"""All that the logs show of an upgrade, and the findings that follow from it."""

from dataclasses import dataclass

import pandas as pd

from tfstats.analysis.statistics import STRONG
from tfstats.analysis.timeline import is_failures_only
from tfstats.common.formats import UNKNOWN
from tfstats.common.frames import among
from tfstats.history import History
from tfstats.upgrade import failures
from tfstats.upgrade.broken import Broken, Streak, broken_workspaces, open_streaks
from tfstats.upgrade.failures import FailedRun, RisenError, Tally
from tfstats.upgrade.forecast import types_in_use
from tfstats.upgrade.rates import Rates, weigh
from tfstats.upgrade.replacements import Replacement, replacements
from tfstats.upgrade.runs import on_each_side
from tfstats.upgrade.subject import Subject
from tfstats.upgrade.verdict import NEGLIGIBLE, Doubts, Findings, Gaps, Notes, Proofs, Trend

BEFORE_AND_AFTER, PER_PULL_REQUEST = "*/{workspace}/*", "{workspace}-pr-*/*"


@dataclass(frozen=True)
class Facts:
    history: History
    subject: Subject
    runs: pd.DataFrame  # from `on_each_side`
    rates: Rates
    broken: list[Broken]
    other_streaks: list[Streak]  # open ones on the new version, where nothing is broken
    replacements: list[Replacement]
    tallies: list[Tally]
    risen_errors: list[RisenError]
    unversioned: list[FailedRun]  # failures that may be the new version's
    others_fault: list[str]

    @property
    def still_failing(self) -> list[Streak]:
        """The `other_streaks`, less brief ones in one-offs and plans that may be drafts."""
        return [streak for streak in self.other_streaks if self._is_worth_naming(streak)]

    @property
    def unexplained(self) -> list[FailedRun]:
        """The failures that prove nothing against the upgrade, and that nothing else explains."""
        lasting = [streak.last for streak in self.other_streaks if streak.is_lasting]
        crashes = [run for tally in self.tallies if tally.is_new_crash for run in tally.runs]
        risen = [run for error in self.risen_errors if not error.is_blamed for run in error.runs]
        return lasting + crashes + risen + self.unversioned

    def _is_worth_naming(self, streak: Streak) -> bool:
        may_be_draft = streak.last.command == "plan" and not streak.last.is_main
        is_one_off = streak.last.workspace in self.rates.effect.one_offs
        return streak.is_lasting or not (may_be_draft or is_one_off)


def facts_of(history: History, subject: Subject) -> Facts:
    runs = on_each_side(history, subject)
    rates = weigh(history, subject, runs)
    set_aside = [problem.problem_id for problem in rates.set_aside]
    outcomes = failures.outcomes_of(history, subject, runs, set_aside)
    streaks = open_streaks(history, outcomes)
    broken = broken_workspaces(history, outcomes, streaks)
    stopped = {each.last.workspace for each in broken}
    on_new = [streak for streak in streaks if streak.last.side == "new"]
    incidents = rates.episodes.exposure.incidents
    too_many = runs[runs["run_id"].isin(rates.unversioned_failures)].dropna(subset="workspace")
    unfixed = failures.failing_with_no_version(history, subject, runs)
    return Facts(
        history=history,
        subject=subject,
        runs=runs,
        rates=rates,
        broken=broken,
        other_streaks=[streak for streak in on_new if streak.last.workspace not in stopped],
        replacements=replacements(history, subject, runs),
        tallies=failures.tallies_of(outcomes),
        risen_errors=failures.risen_errors(outcomes, incidents["run_id"][subject.owns(incidents)]),
        unversioned=failures.as_records(too_many, {}) + unfixed,
        others_fault=outcomes.others_fault,
    )


def findings_of(facts: Facts, tolerance: float, changelog_gap: str | None = None) -> Findings:
    is_judged_by_plans = _supplies_only_data(facts)
    gaps = _gaps(facts, tolerance, is_judged_by_plans=is_judged_by_plans)
    trend = _trend(facts.rates, tolerance, plans_passed=is_judged_by_plans and gaps == Gaps())
    return Findings(_proofs(facts), _doubts(facts), gaps, trend, _notes(facts, changelog_gap))


def _proofs(facts: Facts) -> Proofs:
    newest = [tally.newest for tally in facts.tallies]
    came = [error.runs[-1] for error in facts.risen_errors if error.is_blamed]
    return Proofs(
        stopped=[each.last.workspace for each in facts.broken if each.is_blamed],
        replaces=[each for each in facts.replacements if each.is_blamed],
        problems_rose=[run.summary for run in newest if run.problem_id in facts.rates.odds.risen],
        failures_rose=facts.rates.odds.higher >= STRONG,
        errors_came=[run.summary for run in came],
    )


def _doubts(facts: Facts) -> Doubts:
    rivals = set(facts.rates.odds.rivals)
    rivals.update(*(each.last.rivals for each in facts.broken))
    rivals.update(*(each.rivals for each in facts.replacements))
    rivals.update(*(each.rivals for each in facts.risen_errors))
    runs, cut_off = facts.runs, set(failures.never_finished(facts.runs))
    if facts.rates.hidden.cut_off:
        cut_off.update(runs["workspace"][runs["cut_off"] & (runs["side"] == "new")].fillna(UNKNOWN))
    return Doubts(
        rivals=sorted(rivals),
        not_through=[each.last.workspace for each in facts.broken if not each.is_blamed],
        may_replace=[each for each in facts.replacements if not each.is_blamed],
        unexplained=facts.unexplained,
        cut_off=sorted(cut_off),
    )


def _gaps(facts: Facts, tolerance: float, *, is_judged_by_plans: bool) -> Gaps:
    """Why there are no rates to compare, if there are none, or what those there are leave open."""
    runs, rates = facts.runs, facts.rates
    on_old, on_new = runs["side"] == "old", runs["side"] == "new"
    if layout := _layout_to_join(runs["workspace"][on_old], runs["workspace"][on_new]):
        return Gaps(confounded=layout)
    if is_judged_by_plans:
        ran_old = runs["workspace"][on_old].fillna(UNKNOWN)
        passed = runs["workspace"][on_new & runs["passed_whole"]].dropna()
        return Gaps(plans_awaited=sorted(set(ran_old[~among(ran_old, passed)])))
    for side, is_on_side in (("old", on_old), ("new", on_new)):
        if not (runs["changed_subject"] & is_on_side).any():
            return Gaps(no_applies=side)
    has_pairs = bool(rates.effect.comparison.workspaces)
    return Gaps(
        failures_only=is_failures_only(facts.history),
        ambiguous_workspaces=not has_pairs and rates.has_ambiguous_workspaces,
        few_pairs=not has_pairs and not rates.has_ambiguous_workspaces,
        untried_types=rates.untried_types if has_pairs else (),
        rise_possible=has_pairs and rates.effect.bound >= tolerance,
    )


def _layout_to_join(on_old: pd.Series, on_new: pd.Series) -> str | None:
    """A layout that may give a workspace one name, if none has run both versions."""
    old, new = set(on_old.dropna().unique()), set(on_new.dropna().unique())
    if not old or not new or old & new:
        return None
    endings = {name.partition("/")[2] for name in old} & {name.partition("/")[2] for name in new}
    return BEFORE_AND_AFTER if endings - {""} else PER_PULL_REQUEST


def _supplies_only_data(facts: Facts) -> bool:
    """Whether the subject is a provider of data sources alone here, so that a plan is its test."""
    runs = facts.runs
    if (runs["changed_subject"] & runs["side"].isin(["old", "new"])).any():
        return False
    types = types_in_use(facts.history, facts.subject)["type"]
    return bool(len(types) and types.str.startswith("data.").all())


def _trend(rates: Rates, tolerance: float, *, plans_passed: bool) -> Trend:
    comparison = rates.effect.comparison
    has_fallen = rates.odds.lower >= STRONG and comparison.rise < 0
    is_negligible = not comparison.new_episodes or rates.effect.bound < NEGLIGIBLE * tolerance
    may_have_tripled = bool(comparison.workspaces) and rates.odds.tripled > 1 / STRONG
    return Trend(
        failures_fell=has_fallen and not rates.hidden.other_message,
        tripling_possible=may_have_tripled and not is_negligible,
        plans_passed=plans_passed,
    )


def _notes(facts: Facts, changelog_gap: str | None) -> Notes:
    runs, rates = facts.runs, facts.rates
    applies = runs[runs["changed_subject"] & runs["side"].isin(["old", "new"])]
    has_pairs = bool(rates.effect.comparison.workspaces)
    has_both = applies["side"].nunique() == 2
    return Notes(
        set_aside=rates.set_aside if has_pairs else (),
        others_fault=facts.others_fault,
        lockstep=rates.lockstep,
        renamed=rates.hidden.other_message,
        still_failing=sorted({streak.last.workspace for streak in facts.still_failing}),
        early_baseline=rates.baseline_ends,
        one_offs=rates.effect if has_pairs and rates.effect.failed_one_offs else None,
        guessed_workspaces=has_both and bool((applies["workspace_source"] == "folder").any()),
        undated=has_both and bool(applies["time"].isna().any()),
        changelog_gap=changelog_gap,
    )
