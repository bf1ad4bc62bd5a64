"""What plans on the new version replace or delete, which those on the old did not."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

import pandas as pd

from tfstats.common.frames import among
from tfstats.history import History, with_tables
from tfstats.upgrade.blame import Blame, Harm, suspects_of
from tfstats.upgrade.plans import Change, Plan, compare, plans_of
from tfstats.upgrade.runs import moved_in
from tfstats.upgrade.subject import Subject

_ACTIONS = ("replace", "delete")
_RUNS_BEYOND_AN_EDIT = 3  # that want a change on the new version, while one on the old does not
_DTYPES = {
    "workspace": "str",
    "address": "str",
    "action": "str",
    "attributes": "object",
    "file": "str",
    "line": "int64",
    "url": "str",
    "applied": "bool",
    "blamed": "bool",
}


@dataclass(frozen=True)
class Attempt:
    """A run, with those of its changes that destroy something that nobody asked it to."""

    plan: Plan
    changes: list[Change]
    version: str
    side: str | None
    upgraded: bool


@dataclass(frozen=True)
class Sighting:
    """A change that a workspace wants only since the upgrade, as its own runs show it."""

    change: Change
    attempt: Attempt  # the first that wanted it
    in_first_plan: bool  # of that version
    was_applied: bool
    has_past: bool  # without one, it may be made in every run
    ran_old: bool
    old_version_disagrees: bool  # on that commit, or between plans that go on wanting it

    @property
    def kind(self) -> tuple[object, ...]:
        return self.change.resource_type, self.change.action, self.change.forced_by


@dataclass(frozen=True)
class Replacement:
    """A sighting, and what the rest of the fleet shows of it."""

    seen: Sighting
    is_on_subject: bool
    is_edit: bool  # only a module can take a resource out of the configuration
    rivals: tuple[str, ...]
    workspaces_alike: int  # whose first plans want the same of such a resource
    times_on_old: int  # that any workspace did so
    others_wait_too: bool = False  # another workspace's first plan is a suspect, and unapplied

    @property
    def is_familiar(self) -> bool:
        return self.times_on_old >= max(self.workspaces_alike, 1)

    @property
    def is_ordinary(self) -> bool:
        if self.seen.in_first_plan:
            return self.is_familiar and self.seen.was_applied
        return self.is_familiar or not self.is_on_subject

    @property
    def is_suspect(self) -> bool:
        has_excuse = self.is_edit or self.rivals or not self.seen.ran_old
        return self.seen.in_first_plan and self.is_on_subject and not has_excuse

    @property
    def is_blamed(self) -> bool:
        is_repeated = not self.is_familiar and (self.workspaces_alike > 1 or self.others_wait_too)
        return self.is_suspect and (is_repeated or self.seen.old_version_disagrees)


def replacements(history: History, subject: Subject, runs: pd.DataFrame) -> list[Replacement]:
    """The resources that the upgrade makes a plan replace or delete, or may; the surest first."""
    by_workspace = _attempts(history, runs)
    sightings = [seen for attempts in by_workspace for seen in _sightings(attempts)]
    if not sightings:
        return []
    firsts = {(seen.kind, seen.attempt.plan.workspace) for seen in sightings if seen.in_first_plan}
    workspaces_alike = Counter(kind for kind, _ in firsts)
    on_old = _made_on_old(by_workspace)

    sightings = [seen for seen in sightings if seen.has_past]
    harms = [Harm(seen.attempt.plan.run_id, seen.change) for seen in sightings]
    moved = moved_in(history, subject, runs, {harm.run_id for harm in harms})
    found = []
    for seen, suspects in zip(sightings, suspects_of(harms, moved), strict=True):
        change = seen.change
        blame = Blame.of(subject, change, suspects)
        replacement = Replacement(
            seen,
            is_on_subject=subject.owns_resource(change.provider, change.module),
            is_edit=change.reason == "removed" and subject.kind != "module",
            rivals=blame.rivals,
            workspaces_alike=workspaces_alike[seen.kind],
            times_on_old=_times_like(change, on_old[change.resource_type, change.action]),
        )
        if not blame.clears(subject) and not replacement.is_ordinary:
            found.append(replacement)
    found = _with_others_waiting(_once_each(found))
    return sorted(found, key=lambda each: (not each.is_blamed, each.seen.attempt.plan.workspace))


def as_table(found: list[Replacement]) -> pd.DataFrame:
    """The review's `replacements` frame."""
    rows = []
    for replacement in found:
        change, plan = replacement.seen.change, replacement.seen.attempt.plan
        row = {
            "workspace": plan.workspace,
            "address": change.address,
            "action": change.action,
            "attributes": change.attributes,
            "file": plan.file,
            "line": change.line,
            "url": plan.url,
            "applied": replacement.seen.was_applied,
            "blamed": replacement.is_blamed,
        }
        rows.append(row)
    return pd.DataFrame(rows, columns=list(_DTYPES)).astype(_DTYPES)


def _attempts(history: History, runs: pd.DataFrame) -> list[list[Attempt]]:
    """The runs of each workspace that has ever destroyed something, in order."""
    # Applies on still older versions show a workspace's ordinary work too.
    has_upgraded = runs["upgraded"].groupby(runs["workspace"], dropna=False).cummax()
    is_older = runs["is_apply"] & runs["passed_whole"] & ~has_upgraded
    runs = runs[(runs["side"].notna() | is_older) & (runs["command"] != "destroy")]
    destructive = history.changes[history.changes["action"].isin(_ACTIONS)]
    places = runs["workspace"][among(runs["run_id"], destructive["run_id"])].dropna()
    runs = runs[among(runs["workspace"], places)]
    tables = {"changes": destructive, "side_changes": history.side_changes[:0]}
    plans = plans_of(with_tables(history, tables), runs["run_id"])
    by_workspace = defaultdict(list)
    for plan, *facts in zip(plans, runs["version"], runs["side"], runs["upgraded"], strict=True):
        changes = [_as_meant(change, plan) for change in plan.changes if not change.is_asked_for]
        by_workspace[plan.workspace].append(Attempt(plan, changes, *facts))
    return list(by_workspace.values())


def _as_meant(change: Change, plan: Plan) -> Change:
    """An apply that stopped in mid-replacement, and prints no plan, shows only a delete."""
    is_half = change.action == "delete" and not change.reason and plan.outcome != "succeeded"
    return replace(change, action="replace") if is_half and change.status != "planned" else change


def _sightings(attempts: list[Attempt]) -> Iterator[Sighting]:
    """The changes that one workspace wants only since the upgrade, and that are worth a look.

    An upgrade shows in a version's first plan. A change that comes later and is applied was
    somebody's edit. One that was never applied counts for as long as it is wanted.
    """
    past = [attempt for attempt in attempts if not attempt.upgraded and attempt.plan.is_whole]
    on_old = [attempt for attempt in past if attempt.side == "old"]
    old_commits = {attempt.plan.commit for attempt in on_old} - {None}
    for position, change, in_first_plan in _first_wanted(attempts):
        attempt, later = attempts[position], attempts[position:]
        wanting = [each for each in later if each.upgraded and _wants(each, change)]
        was_applied = any(_wants(each, change, begun=True) for each in wanting)
        back_on_old = [each for each in later if not each.upgraded and each.plan.is_whole]
        old_wants_it = bool(back_on_old) and not _is_new(change, _by_key(back_on_old[0].changes))
        if was_applied and not in_first_plan:
            continue
        if not was_applied and (old_wants_it or not _is_still_wanted(change, later)):
            continue
        old_does_not = bool(back_on_old) and not old_wants_it
        is_only_on_new = old_does_not and len(wanting) >= _RUNS_BEYOND_AN_EDIT
        yield Sighting(
            change,
            attempt,
            in_first_plan,
            was_applied,
            has_past=bool(past),
            ran_old=bool(on_old),
            old_version_disagrees=attempt.plan.commit in old_commits or is_only_on_new,
        )


def _is_still_wanted(change: Change, attempts: list[Attempt]) -> bool:
    """Whether the newest run wants it, or else no whole plan on the new version has dropped it."""
    if attempts[-1].upgraded and _wants(attempts[-1], change):
        return True
    whole = [attempt for attempt in attempts if attempt.upgraded and attempt.plan.is_whole]
    return not whole or _wants(whole[-1], change)


def _first_wanted(attempts: list[Attempt]) -> Iterator[tuple[int, Change, bool]]:
    """Each change that is no ordinary work here, where it first comes, and if in a first plan."""
    ever_on_old: dict[tuple[object, ...], Change] = {}
    last_on_old: list[Change] = []
    versions_planned, already_found = set(), set()
    for position, attempt in enumerate(attempts):
        if not attempt.upgraded:
            parts = _by_key(attempt.changes)
            for part in parts:
                ever_on_old[part.address, part.action, part.attributes, part.keys] = part
            last_on_old = parts if attempt.plan.is_whole else last_on_old + parts
            continue
        for change in attempt.changes:
            identity = change.address, change.action, change.forced_by
            if identity in already_found:
                continue
            ordinary = list(ever_on_old.values())
            if change.attributes:
                # A replacement that names no key is like any, so only the latest may excuse it.
                ordinary = [part for part in ordinary if part.attributes] + last_on_old
            if _is_new(change, ordinary):
                already_found.add(identity)
                yield position, change, attempt.version not in versions_planned
        if attempt.plan.is_whole:
            versions_planned.add(attempt.version)


def _is_new(change: Change, earlier_parts: list[Change]) -> bool:
    """Whether a key forces this change that forces none of some parts from `_by_key`."""
    return bool(compare(_by_key([change]), earlier_parts).new)


def _by_key(changes: Iterable[Change]) -> list[Change]:
    """One change for each key that forces a replacement. What else it changes only follows."""
    parts = []
    for change in changes:
        if not change.attributes:
            parts.append(replace(change, keys=None))
        for key in change.forced_by:
            keys = None if change.keys is None else (key,)
            parts.append(
                replace(change, keys=keys, known_values=0, attributes=(key.partition(".")[0],))
            )
    return parts


def _wants(attempt: Attempt, change: Change, *, begun: bool = False) -> bool:
    return any(
        (other.address, other.action) == (change.address, change.action)
        and (other.status != "planned" or not begun)
        for other in attempt.changes
    )


def _made_on_old(by_workspace: list[list[Attempt]]) -> dict[object, list[Change]]:
    """By resource type and action, the old version's changes, once for each commit."""
    once: dict[object, Change] = {}
    for attempts in by_workspace:
        for attempt in attempts:
            plan = attempt.plan
            for change in attempt.changes if attempt.side == "old" else ():
                occasion = plan.workspace, plan.commit or plan.run_id
                once[occasion, change.resource_type, change.action, change.forced_by] = change
    found: dict[object, list[Change]] = defaultdict(list)
    for change in once.values():
        found[change.resource_type, change.action].append(change)
    return found


def _times_like(change: Change, others: list[Change]) -> int:
    keys = set(change.forced_by)
    return sum(not other.forced_by or keys <= set(other.forced_by) for other in others)


def _once_each(found: list[Replacement]) -> list[Replacement]:
    """The first for each resource. A saved plan's apply names no keys, so is met a second time."""
    first: dict[object, Replacement] = {}
    for each in found:
        first.setdefault((each.seen.attempt.plan.workspace, each.seen.change.address), each)
    return list(first.values())


def _with_others_waiting(found: list[Replacement]) -> list[Replacement]:
    waiting = [each for each in found if each.is_suspect and not each.seen.was_applied]
    places = {each.seen.attempt.plan.workspace for each in waiting if not each.is_familiar}
    return [
        replace(each, others_wait_too=bool(places - {each.seen.attempt.plan.workspace}))
        for each in found
    ]
