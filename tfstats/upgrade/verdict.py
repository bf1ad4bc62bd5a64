"""The findings about an upgrade, and the rules that make a verdict of them.

`templates/words/verdict.txt` has a sentence for each finding, and docs/method.md the reasons.
"""

import math
from collections.abc import Collection, Sequence
from dataclasses import dataclass, fields
from datetime import datetime

import numpy as np

from tfstats.analysis.statistics import Comparison, rise_interval
from tfstats.upgrade.failures import FailedRun
from tfstats.upgrade.rates import Effect, SetAside
from tfstats.upgrade.replacements import Replacement

NEGLIGIBLE = 0.1  # of the tolerance: a rise this small needs no relative bound
_EPISODES_TO_RULE_OUT_TRIPLING = 9  # on each side, if the rates are the same


@dataclass(frozen=True)
class Proofs:
    """Each of these shows that the upgrade does harm. Names are workspaces', unless it says."""

    stopped: Sequence[str] = ()
    replaces: Sequence[Replacement] = ()
    problems_rose: Sequence[str] = ()  # their summaries
    failures_rose: bool = False
    errors_came: Sequence[str] = ()  # likewise


@dataclass(frozen=True)
class Doubts:
    """These prove nothing against it, but they rule out good news."""

    rivals: Sequence[str] = ()  # other upgrades
    not_through: Sequence[str] = ()
    may_replace: Sequence[Replacement] = ()
    unexplained: Sequence[FailedRun] = ()
    cut_off: Sequence[str] = ()


@dataclass(frozen=True)
class Gaps:
    """What the logs have yet to show."""

    plans_awaited: Sequence[str] = ()
    confounded: str | None = None  # a layout that may join the workspaces
    no_applies: str | None = None  # the side
    failures_only: bool = False
    ambiguous_workspaces: bool = False
    few_pairs: bool = False
    untried_types: Sequence[str] = ()
    rise_possible: bool = False


@dataclass(frozen=True)
class Trend:
    """These decide when nothing else does."""

    failures_fell: bool = False
    tripling_possible: bool = False
    plans_passed: bool = False


@dataclass(frozen=True)
class Notes:
    """These change no verdict."""

    set_aside: Sequence[SetAside] = ()
    others_fault: Sequence[str] = ()
    lockstep: Sequence[str] = ()  # other upgrades
    renamed: Sequence[str | None] = ()
    still_failing: Sequence[str] = ()
    early_baseline: datetime | None = None
    one_offs: Effect | None = None
    guessed_workspaces: bool = False
    undated: bool = False
    changelog_gap: str | None = None


Group = Proofs | Doubts | Gaps | Trend | Notes


@dataclass(frozen=True)
class Findings:
    proofs: Proofs = Proofs()
    doubts: Doubts = Doubts()
    gaps: Gaps = Gaps()
    trend: Trend = Trend()
    notes: Notes = Notes()

    def by_name(self) -> dict[str, object]:
        """Those that hold, with what shows each."""
        groups = (self.proofs, self.doubts, self.gaps, self.trend, self.notes)
        return {name: getattr(group, name) for group in groups for name in names_in(group)}


@dataclass(frozen=True)
class Verdict:
    name: str
    reasons: list[str]  # the names of findings


def names_in(group: Group) -> list[str]:
    """The names of the findings that hold."""
    return [field.name for field in fields(group) if getattr(group, field.name)]


def decide(findings: Findings) -> Verdict:
    if proofs := names_in(findings.proofs):
        return Verdict("worse", proofs)
    if obstacles := names_in(findings.doubts) + names_in(findings.gaps):
        return Verdict("not_enough_evidence", obstacles)
    if findings.trend.failures_fell:
        return Verdict("better", ["failures_fell"])
    if findings.trend.tripling_possible:
        return Verdict("not_enough_evidence", ["tripling_possible"])
    return Verdict("no_worse", ["plans_passed" if findings.trend.plans_passed else "rise_bounded"])


def lacks_only_applies(findings: Findings, reasons: Collection[str]) -> bool:
    """Whether more applies could make a green of it."""
    if names_in(findings.proofs) or names_in(findings.doubts):
        return False
    is_unbounded = "rise_possible" in reasons or "tripling_possible" in reasons
    return is_unbounded or findings.gaps.no_applies == "new"


def more_applies(effect: Comparison, tolerance: float) -> tuple[int, int] | None:
    """The fewest more applies on the old version and on the new that would bound the rise."""
    episodes = effect.old_episodes + effect.new_episodes
    rate = (episodes + 0.5) / (effect.old_trials + effect.new_trials + 1)
    # Unpaired applies on the new version settle nothing, so they do not count towards it.
    have_old, have_new = effect.old_trials, effect.new_trials if effect.workspaces else 0
    for size in np.unique(np.geomspace(10, 1e6, 250).astype(int)).tolist():
        on_old, on_new = max(size, have_old), max(size, have_new)
        _, bound = rise_interval(rate, on_old, rate, on_new)
        expected = rate * 2 / (1 / on_old + 1 / on_new)
        rules_out_tripling = (
            expected >= _EPISODES_TO_RULE_OUT_TRIPLING
            or bound < NEGLIGIBLE * tolerance
            or not episodes
        )
        if bound < tolerance and rules_out_tripling and on_new > have_new:
            return _rounded_up(on_old - have_old), _rounded_up(on_new - have_new)
    return None


def _rounded_up(number: int) -> int:
    """To two digits."""
    step: int = 10 ** max(len(str(number)) - 2, 1)
    return math.ceil(number / step) * step
