"""The instruction that an upgrade's page leads with, and the figures under it."""

from dataclasses import dataclass

from tfstats.upgrade.review import STATES, UpgradeReview
from tfstats.upgrade.verdict import Findings, names_in


@dataclass(frozen=True)
class Standing:
    """How many workspaces are in each state, and what else a heading goes by."""

    states: dict[str, int]
    warned: int  # the workspaces with something to fix before they upgrade
    has_run_new: bool

    @classmethod
    def of(cls, review: UpgradeReview, warned: int, *, has_run_new: bool) -> "Standing":
        counts = review.rollout["state"].value_counts()
        return cls({state: int(counts.get(state, 0)) for state in STATES}, warned, has_run_new)

    @property
    def workspaces(self) -> int:
        return sum(self.states.values())

    @property
    def tried(self) -> int:
        return self.workspaces - self.states["not_tried"]


def headline(verdict: str, findings: Findings, standing: Standing) -> str:
    """The name of the first instruction that holds. `words/upgrade.txt` words each."""
    proofs, doubts, gaps = findings.proofs, findings.doubts, findings.gaps
    is_green, troubled = verdict in ("better", "no_worse"), standing.states["troubled"]
    instructions = {
        "hold_broken": proofs.stopped,
        "hold_replaces": proofs.replaces,
        "hold_new_failure": verdict == "worse" and troubled,
        "hold_risen": verdict == "worse",
        "fix_and_go_on": is_green and standing.warned,
        "go_on": is_green,
        "join_workspaces": gaps.confounded,
        "wait_rivals": doubts.rivals,
        "wait_replaces": doubts.may_replace,
        "wait_failures": names_in(doubts),
        "fix_first": not standing.has_run_new and standing.warned,
        "try_it": not standing.has_run_new,
        "name_workspaces": gaps.ambiguous_workspaces,
        "add_successes": gaps.failures_only,
        "slowly_troubled": troubled,
        "slowly_unproven": not standing.tried,
        "fix_and_go_slowly": standing.warned,
    }
    return next((name for name, holds in instructions.items() if holds), "go_slowly")
