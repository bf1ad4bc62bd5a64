"""The advice on each workspace of a pull request. No plan that was given is dropped."""

import re
from collections import defaultdict
from dataclasses import dataclass, field, replace

from tfstats.common.frames import among
from tfstats.history import History, with_tables
from tfstats.loading.copies import SAME_AS
from tfstats.upgrade.pull_request.bases import (
    Base,
    Past,
    Versioned,
    paired,
    pasts_of,
    stand_in,
    versioned_plans,
)
from tfstats.upgrade.pull_request.rule import ADVICE, Ground, gravest, grounds_against

_PREPARATION = re.compile(r"(?i)(?:init|version|validate|fmt|setup)[^/]*$")


@dataclass(frozen=True)
class Judged:
    """One plan, its base, and the grounds against it."""

    fresh: Versioned
    base: Base
    grounds: list[Ground]


@dataclass(frozen=True)
class Workspace:
    name: str | None
    plans: list[Judged]
    missing: list[Ground] = field(default_factory=list)

    @property
    def grounds(self) -> list[Ground]:
        """The gravest first."""
        grounds = [ground for judged in self.plans for ground in judged.grounds] + self.missing
        return sorted(grounds, key=lambda ground: ADVICE.index(ground.advice))

    @property
    def advice(self) -> str:
        return gravest(ground.advice for ground in self.grounds)

    @property
    def counts(self) -> dict[str, int | None]:
        """`added`, `changed` and `destroyed`, as its plans print them."""
        counts = {}
        for name in ("added", "changed", "destroyed"):
            printed = [getattr(judged.fresh.plan, name) for judged in self.plans]
            known = [count for count in printed if count is not None]
            counts[name] = sum(known) if known else None
        return counts

    @property
    def has_failed(self) -> bool:
        return any(judged.fresh.plan.outcome == "failed" for judged in self.plans)

    @property
    def has_comparison(self) -> bool:
        return any(judged.base.source or judged.base.versions for judged in self.plans)

    @property
    def wants_anything(self) -> bool:
        return any(judged.fresh.plan.changes for judged in self.plans)


def against_base(plans: History, base: History) -> list[Workspace]:
    """Each workspace that either has a plan of."""
    fresh, bases = _by_workspace(plans), _by_workspace(base)
    workspaces = []
    for name in dict.fromkeys([*fresh, *bases]):
        partners, lacking = paired(fresh[name], bases[name])
        judged = [_judged(*pair) for pair in zip(fresh[name], partners, strict=True)]
        workspaces.append(Workspace(name, judged, [Ground("missing", name)] if lacking else []))
    return workspaces


def named_as(base: History, plans: History) -> History:
    """The base, with the plans' name for what lies directly in `main-plans/` and `pr-plans/`."""
    theirs, ours = base._top_workspace, plans._top_workspace
    if not theirs or not ours:
        return base
    names = base.runs["workspace"]
    is_guessed = base.runs["workspace_source"] == "folder"
    is_top = is_guessed & (names + "/").str.startswith(f"{theirs}/")
    is_shared = among(names, plans.runs["workspace"])
    names = names.mask(is_top & ~is_shared, ours + names.str.slice(len(theirs)))
    return with_tables(base, {"runs": base.runs.assign(workspace=names)})


def against_history(plans: History, history: History) -> list[Workspace]:
    """Each workspace that has a plan. `history` need hold no other."""
    pasts = pasts_of(history)
    workspaces = []
    for name, fresh in _by_workspace(plans).items():
        past = pasts.get(name, Past())
        workspaces.append(Workspace(name, [_judged(each, stand_in(each, past)) for each in fresh]))
    return workspaces


def lost_files(plans: History) -> list[str]:
    """The files that could not be read whole, or that hold no run though they look like plans."""
    files, runs = plans.files, plans.runs
    status, names = files["status"], files["file"]
    suffixes = names.str.replace(r"^.*\.", "", regex=True)
    folders = names.str.replace(r"[^/]*$", "", regex=True)
    has_run = among(names, runs["file"])
    is_like_others = suffixes.isin(suffixes[has_run]) & ~names.str.contains(_PREPARATION)
    is_alone = ~among(folders, folders[has_run]) & names.str.contains(r"(?i)plan[^/]*$|\.log$")
    is_empty = (status == "skipped") & (is_like_others | is_alone)
    is_cut = (status == "truncated") & ~among(names, runs["file"][runs["outcome"] == "incomplete"])
    return sorted(names[(status == "unreadable") | is_cut | is_empty])


def _judged(fresh: Versioned, base: Base) -> Judged:
    return Judged(fresh, base, grounds_against(fresh, base))


def _by_workspace(history: History) -> dict[str | None, list[Versioned]]:
    """The plans in some logs. A step such as `init.log` is none, if its workspace has one."""
    runs = history.runs[history.runs["command"] != "test"].sort_values(["file", "line"])
    is_step = runs["outcome"].isna() & runs["file"].str.contains(_PREPARATION)
    runs = runs[~(is_step & among(runs["workspace"], runs["workspace"][~is_step]))]
    # Two workspaces in one folder can have plans of the same bytes, which loading counts once.
    copies = defaultdict(list)
    for file, note in history.files.query("status == 'duplicate'")[["file", "note"]].to_numpy():
        copies[note.removeprefix(SAME_AS)].append(file)
    found = defaultdict(list)
    for each in versioned_plans(history, runs["run_id"]):
        for file in [each.plan.file, *copies[each.plan.file]]:
            found[each.plan.workspace].append(replace(each, plan=replace(each.plan, file=file)))
    for plans in found.values():
        plans.sort(key=lambda each: each.plan.file)
    return found
