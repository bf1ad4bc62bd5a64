"""What main wants anyway: from the base branch's plans, or else from the history."""

import posixpath
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import pandas as pd

from tfstats.analysis.failures import KNOCK_ONS
from tfstats.analysis.timeline import timeline
from tfstats.common.frames import among, records, values_in
from tfstats.history import History
from tfstats.upgrade.plans import DESTRUCTIVE, OUTAGES, Change, Plan, compare, plans_of
from tfstats.upgrade.subject import are_different, versions_used

Versions = dict[str, str | None]  # by subject
_MOST_DOUBTFUL = 5  # the newest plans of unknown kind that are looked at


@dataclass(frozen=True)
class Versioned:
    plan: Plan
    versions: Versions


@dataclass(frozen=True)
class Base:
    """What one plan is compared with. With nothing to compare, it wants nothing."""

    wanted: list[Change] = field(default_factory=list)
    perhaps: list[Change] = field(default_factory=list)  # the plan's own, which main may want too
    faults: frozenset[object] = frozenset()
    versions: Versions = field(default_factory=dict)
    source: str | None = None  # base, plan or apply


@dataclass(frozen=True)
class Past:
    """The runs of a workspace's history that can stand in for its base."""

    newest: Versioned | None = None  # of main's
    applied: Versioned | None = None
    doubtful: list[Versioned] = field(default_factory=list)  # later plans of unknown kind
    versions: Versions = field(default_factory=dict)  # the last that main is known to have had
    is_in_order: bool = True


def versioned_plans(history: History, run_ids: pd.Series) -> list[Versioned]:
    used = versions_used(history)
    versions = _by_key(used[among(used["run_id"], run_ids)], "run_id")
    return [Versioned(plan, versions[plan.run_id]) for plan in plans_of(history, run_ids)]


def moves(old: Versions, new: Versions) -> list[str]:
    """The subjects whose versions differ. One that is added or removed has not moved."""
    return [name for name in new if are_different(old.get(name), new[name])]


# The base branch's plans


def paired(plans: list[Versioned], bases: list[Versioned]) -> tuple[list[Base], int]:
    """A base for each of one workspace's plans, and how many bases are left with no plan.

    Several are paired by the names of their files, or else in order. A plan with no partner must
    agree with every base that has none.
    """
    partners = dict(zip(_places(bases), bases, strict=True))
    by_name = [partners.pop(place, None) for place in _places(plans)]
    left, unpaired = list(partners.values()), by_name.count(None)
    in_order = iter(left) if len(left) == unpaired else None
    found = []
    for partner in by_name:
        if not partner and in_order:
            partner = next(in_order)
        found.append(_agreed([partner] if partner else left))
    return found, max(len(left) - unpaired, 0)


def _places(plans: list[Versioned]) -> list[tuple[str, int]]:
    """Each plan's file name, and how many plans before it have that name."""
    seen: Counter[str] = Counter()
    places = []
    for each in plans:
        name = posixpath.basename(each.plan.file)
        places.append((name, seen[name]))
        seen[name] += 1
    return places


def _agreed(bases: list[Versioned]) -> Base:
    if not bases:
        return Base()
    first, *others = bases
    wanted, faults = list(first.plan.changes), _faults(first.plan)
    for other in others:
        difference = compare(wanted, other.plan.changes)
        disputed = {*difference.new, *difference.unsure}
        wanted = [change for change in wanted if change not in disputed]
        faults &= _faults(other.plan)
    return Base(wanted, faults=faults, versions=first.versions, source="base")


def _faults(plan: Plan) -> frozenset[object]:
    return frozenset(error.fault for error in plan.errors)


# The history


def pasts_of(history: History) -> dict[str | None, Past]:
    """The `Past` of each named workspace."""
    runs = timeline(history)
    shows_nothing = runs["category"].isin([*KNOCK_ONS, *OUTAGES]) & ~runs["changed_anything"]
    runs = runs[(runs["passed_whole"] | runs["failed"]) & ~shows_nothing & ~runs["is_draft"]]
    runs = runs[runs["workspace"].notna() & (runs["command"] != "test")]
    runs = runs.sort_values("time", na_position="first", kind="stable")
    main = runs[runs["is_main"]]
    has_main_to_come = runs["is_main"][::-1].groupby(runs["workspace"]).cummax()[::-1]
    newest = main.groupby("workspace").tail(1)
    applied = main[main["is_apply"]].groupby("workspace").tail(1)
    doubtful = runs[~has_main_to_come].groupby("workspace").tail(_MOST_DOUBTFUL)
    run_ids = pd.concat([newest, applied, doubtful])["run_id"].drop_duplicates()
    by_id = {each.plan.run_id: each for each in versioned_plans(history, run_ids)}

    newest_in = {name: by_id[run] for name, run in values_in(newest, "workspace", "run_id")}
    applied_in = {name: by_id[run] for name, run in values_in(applied, "workspace", "run_id")}
    doubtful_in = defaultdict(list)
    for name, run in values_in(doubtful, "workspace", "run_id"):
        doubtful_in[name].append(by_id[run])
    used = main[["run_id", "workspace"]].merge(versions_used(history).dropna())
    versions_in = _by_key(used, "workspace")
    sequences = runs.groupby("workspace", as_index=False).agg(count=("sequence", "nunique"))
    return {
        name: Past(
            newest=newest_in.get(name),
            applied=applied_in.get(name),
            doubtful=doubtful_in[name],
            versions=versions_in[name],
            is_in_order=count == 1,
        )
        for name, count in values_in(sequences, "workspace", "count")
    }


def stand_in(fresh: Versioned, past: Past) -> Base:
    """The base that main's newest run gives, with what later plans of unknown kind add to it."""
    newest, versions = past.newest, past.versions
    if newest and past.applied and _is_of_this_pull_request(newest, fresh, past.applied):
        newest, versions = past.applied, versions | past.applied.versions
    base = Base(versions=versions)
    if newest and newest.plan.command in ("apply", "destroy"):
        base = _from_apply(fresh.plan, newest.plan, versions)
    elif newest:
        base = replace(_agreed([newest]), versions=versions, source="plan")
    if not past.is_in_order:  # so the run may not be the newest
        base = replace(base, wanted=[], perhaps=base.perhaps + _among(fresh.plan, base.wanted))
    for doubtful in reversed(past.doubtful):
        is_on_mains_versions = not moves(versions, doubtful.versions)
        if is_on_mains_versions and moves(doubtful.versions, fresh.versions):
            return _with_doubtful(base, fresh.plan, doubtful)
    return base


def _is_of_this_pull_request(run: Versioned, fresh: Versioned, applied: Versioned) -> bool:
    """A push to the pull request's branch may be labelled as main's, but has its versions."""
    return not moves(run.versions, fresh.versions) and bool(moves(applied.versions, run.versions))


def _from_apply(plan: Plan, apply: Plan, versions: Versions) -> Base:
    """After an apply main wants nothing, but for what it makes in every run."""
    made = [replace(change, moved_from=None) for change in apply.changes]
    computed = [change for change in made if change.is_computed and not change.is_asked_for]
    recurring = [change for change in _among(plan, computed) if change.is_computed]
    touched = {change.address for change in made}
    may_recur = [each for each in plan.changes if each.is_computed and each.address in touched]
    faults = frozenset() if apply.changes else _faults(apply)
    return Base(recurring, _among(plan, made) + may_recur, faults, versions, "apply")


def _with_doubtful(base: Base, plan: Plan, doubtful: Versioned) -> Base:
    """A plan of unknown kind on main's versions may be a draft, so it excuses nothing grave."""
    changes = doubtful.plan.changes
    mild = [change for change in changes if change.action not in DESTRUCTIVE]
    if not base.source:  # with no run of main, nothing says that these are main's versions
        mild = []
    return replace(
        base,
        wanted=base.wanted + mild,
        perhaps=base.perhaps + _among(plan, changes),
        faults=base.faults | _faults(doubtful.plan),
        versions=doubtful.versions | base.versions,
    )


def _among(plan: Plan, others: Sequence[Change]) -> list[Change]:
    """Those of a plan's changes that are, or may be, among some others."""
    new = set(compare(plan.changes, others).new)
    return [change for change in plan.changes if change not in new]


def _by_key(used: pd.DataFrame, key: str) -> dict[str, Versions]:
    """Some rows of `versions_used` by one of their columns. The last of several wins."""
    found: dict[str, Versions] = defaultdict(dict)
    rows = used[[key, "subject", "version"]].drop_duplicates(keep="last")
    for row in records(rows):
        found[row[key]][row["subject"]] = row["version"]
    return found
