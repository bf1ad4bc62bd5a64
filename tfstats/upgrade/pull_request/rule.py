"""The advice on one plan, given its base. docs/pull-requests.md has the rule as a table."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from tfstats.upgrade.blame import owners_of
from tfstats.upgrade.plans import DESTRUCTIVE, OUTAGES, Change, Error, Plan, compare
from tfstats.upgrade.pull_request.bases import Base, Versioned, moves
from tfstats.upgrade.subject import kind_of

ADVICE = ["hold", "check", "merge"]  # the gravest first
_HOLDS = ("destroys", "fails", "proved_worse")  # any other ground calls for a check


@dataclass(frozen=True)
class Ground:
    """A reason not to merge. `words/review.txt` has a macro of each `name`."""

    name: str
    workspace: str | None
    plan: Plan | None = None
    about: Change | Error | None = None
    detail: str | None = None
    rivals: tuple[str, ...] = ()  # the other upgrades that explain it as well

    @property
    def advice(self) -> str:
        return "hold" if self.name in _HOLDS else "check"


def gravest(advice: Iterable[str]) -> str:
    return min(advice, key=ADVICE.index, default="merge")


def grounds_against(fresh: Versioned, base: Base) -> list[Ground]:
    """Why a plan cannot be merged; nothing if it can."""
    return [*_how_it_ended(fresh.plan, base), *_what_it_wants(fresh, base)]


def _how_it_ended(plan: Plan, base: Base) -> Iterator[Ground]:
    if plan.outcome == "failed" and not plan.errors:
        yield Ground("fails", plan.workspace, plan)
    elif plan.outcome == "failed":
        yield from _failures(plan, base)
    elif plan.outcome != "succeeded" or not plan.command:
        yield Ground("cut_short", plan.workspace, plan)
    elif plan.is_partial:
        yield Ground("partial", plan.workspace, plan)
    elif plan.has_unlisted_changes:
        yield Ground("unlisted", plan.workspace, plan)


def _failures(plan: Plan, base: Base) -> Iterator[Ground]:
    errors = [error for error in plan.errors if error.category not in OUTAGES]
    new = [error for error in errors if error.fault not in base.faults]
    for error in new:
        yield Ground("fails", plan.workspace, plan, error)
    if errors and not new:
        yield Ground("fails_as_main", plan.workspace, plan, errors[0])
    elif not errors:
        yield Ground("outage", plan.workspace, plan, plan.errors[0])


def _what_it_wants(fresh: Versioned, base: Base) -> Iterator[Ground]:
    plan, perhaps = fresh.plan, set(base.perhaps)
    difference = compare(plan.changes, base.wanted)
    for change in difference.new:
        if change in perhaps:
            name = "repeats"
        elif base.source == "apply" and _is_unexplained(change, fresh, base):
            name = "unexplained"
        else:
            name = "destroys" if change.action in DESTRUCTIVE else "changes"
        yield Ground(name, plan.workspace, plan, change)
    for change in difference.unsure:
        yield Ground("unsure", plan.workspace, plan, change)


def _is_unexplained(change: Change, fresh: Versioned, base: Base) -> bool:
    """Whether only other providers moved, so that a replacement may be main's own doing."""
    moved = frozenset(moves(base.versions, fresh.versions))
    if change.action != "replace" or any(kind_of(name) != "provider" for name in moved):
        return False
    name = change.provider or ""
    is_known = name == "builtin/terraform" or (base.versions.get(name) and fresh.versions.get(name))
    return bool(moved and is_known) and not owners_of(change, moved)
