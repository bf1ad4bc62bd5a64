"""How the rate of inconsistencies on the new version compares with the old, like with like.

docs/method.md has the reasons. A *trial* is an apply that changed the subject and was no retry.
"""

from dataclasses import dataclass, replace
from datetime import datetime, timedelta

import numpy as np
import pandas as pd

from tfstats.analysis.episodes import Episodes, episodes_of, repeated_by, tally
from tfstats.analysis.exposure import exposure_of
from tfstats.analysis.onset_axes import Axis
from tfstats.analysis.onset_weighing import Finding, Weighing
from tfstats.analysis.out_of_sight import Signs, out_of_sight
from tfstats.analysis.statistics import (
    OVERWHELMING,
    STRONG,
    Comparison,
    compare,
    odds,
    pooled,
    wilson,
)
from tfstats.common.formats import subject_of
from tfstats.common.frames import look_up, records
from tfstats.history import History
from tfstats.upgrade.runs import moved_in, types_changed
from tfstats.upgrade.subject import Subject, kind_of

_RISES, _NEW_BUG = (1.5, 2, 3, 5), (10, 100)  # the ratios of rates that the odds are of
_AS_WELL = np.log(3)  # two explanations are alike unless one is three times as likely
_IN_USE, _TRIED = 10, 3  # trials of a type on the old version, and on the new
_ESTABLISHED = 3  # trials, below which a workspace is a one-off
_JUST_BEFORE = timedelta(days=2)
_MOST_MOVES = 4  # between the versions, in a folder that is really one workspace


@dataclass(frozen=True)
class SetAside:
    """A problem that surely began with something other than the subject."""

    problem_id: str
    name: str
    onset: Finding | None


@dataclass(frozen=True)
class Effect:
    """The two versions' rates, each workspace against itself."""

    comparison: Comparison
    bound: float  # on the rise, with the workspaces that ran only the new version
    one_offs: list[str]  # the workspaces that ran once or twice, all on the new version
    failed_one_offs: int


@dataclass(frozen=True)
class Odds:
    """Against no difference, within each workspace and resource type."""

    higher: float
    lower: float
    tripled: float
    by_problem: dict[str, float]  # that it is far commoner on the new version
    risen: list[str]  # the problems for which those odds are strong
    rivals: list[str]  # the other upgrades that explain a rise as well as the subject does


@dataclass(frozen=True)
class Rates:
    episodes: Episodes  # of the problems on the subject's resources
    effect: Effect
    odds: Odds
    gone: list[str]  # the problems that the new version has had every chance to show, and has not
    set_aside: list[SetAside]
    lockstep: list[str]  # what else moved with it, in every workspace compared
    untried_types: list[str]
    hidden: Signs
    unversioned_failures: list[str]  # their runs, if there are too many to ignore
    has_ambiguous_workspaces: bool
    baseline_ends: datetime | None


def weigh(history: History, subject: Subject, runs: pd.DataFrame) -> Rates:
    """The evidence in the applies that changed a subject's resources."""
    exposure = exposure_of(history)
    episodes = episodes_of(exposure, exposure.incidents[subject.owns(exposure.incidents)])
    applies, baseline_ends = _applies(runs, episodes)
    is_placed = applies["on_old"] | applies["on_new"]
    compared = applies[is_placed & ~applies["is_ambiguous"] & episodes.independent]
    trials = compared[["run", "workspace"]].assign(is_new=compared["on_new"])
    trials = trials.merge(types_changed(history, subject))
    trials = with_shares(trials, ["workspace", "resource_type"])

    weighing, all_starts = Weighing(episodes), _starts(episodes)
    set_aside = _following_something_else(all_starts.merge(trials), subject, weighing)
    starts = all_starts[~all_starts["problem_id"].isin([each.problem_id for each in set_aside])]
    failed_trials = starts.merge(trials)
    effect = _effect(applies, replace(episodes, begins=applies["run"].isin(starts["run"])))
    lockstep = _in_lockstep(history, subject, runs, compared)

    hidden = out_of_sight(runs[runs["side"] == "old"], runs[runs["side"] == "new"])
    in_placed_workspace = applies["workspace"].isin(applies["workspace"][is_placed].unique())
    unversioned = applies[applies["may_be_new"] & in_placed_workspace & episodes.independent]
    return Rates(
        episodes=episodes,
        effect=effect,
        odds=_odds(failed_trials, subject, weighing, lockstep),
        gone=_gone(failed_trials, episodes, applies["on_new"] | applies["may_be_new"], hidden),
        set_aside=set_aside,
        lockstep=lockstep,
        untried_types=_untried_types(trials),
        hidden=hidden,
        unversioned_failures=_too_many_to_ignore(unversioned, episodes, effect.comparison),
        has_ambiguous_workspaces=bool((applies["is_ambiguous"] & applies["on_new"]).any()),
        baseline_ends=baseline_ends,
    )


def with_shares(trials: pd.DataFrame, stratum: list[str]) -> pd.DataFrame:
    """Trials in order, with the `share` of their stratum that is new, and `is_first_on_new`."""
    is_new = trials.groupby(stratum, dropna=False)["is_new"]
    return trials.assign(
        share=is_new.transform("mean").astype(np.float64),
        is_first_on_new=trials["is_new"] & (is_new.cumsum() == 1),
    )


def _applies(runs: pd.DataFrame, episodes: Episodes) -> tuple[pd.DataFrame, datetime | None]:
    """The exposure's applies, and the time at which those on the old version stop counting.

    Each is `on_old`, `on_new`, or neither; one of no version `may_be_new`; and its workspace
    `is_ambiguous` if that may really be several.
    """
    about = ["workspace", "workspace_source", "time", "side", "changed_subject", "version"]
    applies = episodes.exposure.applies[["run", "run_id"]].merge(runs[["run_id", *about]], "left")
    applies["on_old"] = applies["changed_subject"] & (applies["side"] == "old")
    applies["on_new"] = applies["changed_subject"] & (applies["side"] == "new")
    applies["is_ambiguous"] = _is_ambiguous(applies)
    is_early = applies["time"] < applies["time"][applies["on_new"]].min()
    applies["may_be_new"] = applies["changed_subject"] & applies["version"].isna() & ~is_early
    baseline_ends = _baseline_end(applies[applies["on_old"]], applies[applies["on_new"]], episodes)
    if baseline_ends:
        applies["on_old"] &= applies["time"] < baseline_ends
    return applies, baseline_ends


def _starts(episodes: Episodes) -> pd.DataFrame:
    """The `run` that began each episode, with its problem."""
    starts = episodes.spans[["problem_id", "first"]].rename(columns={"first": "run"})
    about = ["resource_type", "key_attribute"]
    return starts.join(look_up(starts, episodes.exposure.incidents, ["problem_id"], about))


def _effect(applies: pd.DataFrame, episodes: Episodes) -> Effect:
    counts = tally(episodes, applies["on_old"], applies["on_new"])
    is_clear = ~counts.index.isin(applies["workspace"][applies["is_ambiguous"]].unique())
    comparison = compare(counts[is_clear])
    # Workspaces that are in no pair cannot be compared, yet their failures must block a green.
    is_unpaired = (counts["old_trials"] == 0) | ~is_clear
    is_one_off = is_unpaired & (counts["new_trials"] < _ESTABLISHED)
    bound = comparison.high
    if counts.loc[is_unpaired & ~is_one_off, "new_episodes"].any():
        bound = max(bound, compare(pooled(counts[~is_one_off])).high)
    one_offs = counts[is_one_off & (counts["new_trials"] > 0)]
    return Effect(
        comparison, bound, list(one_offs.index), int((one_offs["new_episodes"] > 0).sum())
    )


def _odds(failed: pd.DataFrame, subject: Subject, weighing: Weighing, lockstep: list[str]) -> Odds:
    """The odds that some failed trials give. A rise that a rival explains is no proof."""
    by_problem = {
        str(problem): odds(trials["is_new"], 1, trials["share"], _NEW_BUG)
        for problem, trials in failed.groupby("problem_id")
    }
    risen = [name for name, found in by_problem.items() if found >= STRONG * len(by_problem)]
    rivals: dict[str, list[str]] = {}
    if risen or _total_odds(failed, _RISES) >= STRONG:
        for problem in failed["problem_id"][failed["is_new"]].unique():
            rivals[problem] = lockstep or _rivals(problem, subject, weighing)
    rivalled = [problem for problem, names in rivals.items() if names]
    return Odds(
        higher=_total_odds(failed[~failed["problem_id"].isin(rivalled)], _RISES),
        lower=_total_odds(failed, tuple(1 / ratio for ratio in _RISES)),
        tripled=_total_odds(failed, (3,)),
        by_problem=by_problem,
        risen=[problem for problem in risen if problem not in rivalled],
        rivals=sorted({name for names in rivals.values() for name in names}),
    )


def _untried_types(trials: pd.DataFrame) -> list[str]:
    on_new = trials.groupby("resource_type")["is_new"].sum()
    on_old = trials.groupby("resource_type").size() - on_new
    return list(on_new.index[(on_old >= _IN_USE) & (on_new < _TRIED)])


def _total_odds(failed: pd.DataFrame, ratios: tuple[float, ...]) -> float:
    # An apply that fails on several types is one piece of evidence, shared among them.
    failed = failed.drop_duplicates(["run", "resource_type"])
    weight = 1 / failed.groupby("run")["run"].transform("size")
    return odds(failed["is_new"] * weight, weight, failed["share"], ratios)


def _following_something_else(
    failed: pd.DataFrame, subject: Subject, weighing: Weighing
) -> list[SetAside]:
    """When all upgrade on one day, the upgrade's own failures look like that day's.

    So a problem that mostly strikes a first try of the new version is never set aside.
    """
    is_later = failed.groupby("problem_id")["is_first_on_new"].transform("mean") <= 0.5
    found = []
    for row in records(failed[is_later].drop_duplicates("problem_id")):
        problem = row["problem_id"]
        if weighing.rules_out(problem, lambda axis: _is_of(axis, subject)):
            name = subject_of(row["resource_type"], row["key_attribute"])
            found.append(SetAside(problem, name, weighing.finding(problem)))
    return found


def _rivals(problem: str, subject: Subject, weighing: Weighing) -> list[str]:
    """What else has a version with which a problem rose, as clearly as with the subject's."""
    rises = [window for window in weighing.windows(problem) if window.start is not None]
    rises = [window for window in rises if window.axis.kind != "date"]
    subjects = max((rise.log_odds for rise in rises if _is_of(rise.axis, subject)), default=0)
    axes = [rise.axis for rise in rises if rise.log_odds >= max(subjects - _AS_WELL, _AS_WELL)]
    names = {"provider": "{}", "engine": "engine", "module": "module.{}"}
    others = [axis for axis in axes if not _is_of(axis, subject)]
    return [names[axis.kind].format(axis.steps[0].owner) for axis in others]


def _is_of(axis: Axis, subject: Subject) -> bool:
    is_called = subject.kind != "module" or subject.name.removeprefix("module.") in axis.calls
    return axis.kind == subject.kind and is_called


def _in_lockstep(
    history: History, subject: Subject, runs: pd.DataFrame, compared: pd.DataFrame
) -> list[str]:
    """What else had moved by the first try of the new version, in each workspace that ran both."""
    ran_old = compared["workspace"].isin(compared["workspace"][compared["on_old"]].unique())
    first_tries = compared[compared["on_new"] & ran_old].drop_duplicates("workspace")
    moved = list(moved_in(history, subject, runs, list(first_tries["run_id"])).values())
    everywhere = frozenset.intersection(*moved) if moved else ()
    return sorted(name for name in everywhere if kind_of(name) != subject.kind)


def _gone(failed: pd.DataFrame, episodes: Episodes, is_late: pd.Series, hidden: Signs) -> list[str]:
    overdue = set()
    for problem, trials in failed.groupby("problem_id"):
        has_fallen = odds(trials["is_new"], 1, trials["share"], (1 / 10, 1 / 100)) >= OVERWHELMING
        if has_fallen and not trials["workspace"].isin(hidden.other_message).any():
            overdue.add(str(problem))
    if not overdue or hidden.cut_off:
        return []
    fatal = episodes.inconsistencies
    seen = repeated_by(episodes.exposure.incidents, fatal[fatal["run"].map(is_late).astype(bool)])
    return sorted(overdue - set(seen["problem_id"]))


def _too_many_to_ignore(trials: pd.DataFrame, episodes: Episodes, new: Comparison) -> list[str]:
    """Those of some trials that failed, if they fail far more often than the new version's."""
    failed = trials["run_id"][episodes.begins[trials.index]]
    least, _ = wilson(len(failed), len(trials))
    _, most = wilson(new.new_episodes, new.new_trials)
    return list(failed) if least > most else []


def _is_ambiguous(applies: pd.DataFrame) -> pd.Series:
    """A workspace may be several if it has no name, or is a lone folder or one that wavers."""
    placed = applies[applies["on_old"] | applies["on_new"]]
    has_moved = placed["on_new"] != placed.groupby("workspace")["on_new"].shift()
    moves = has_moved.groupby(placed["workspace"]).sum() - 1
    doubtful = moves.index if len(moves) == 1 else moves.index[moves > _MOST_MOVES]
    is_guessed = applies["workspace_source"] == "folder"
    return applies["workspace"].isna() | (is_guessed & applies["workspace"].isin(doubtful))


def _baseline_end(old: pd.DataFrame, new: pd.DataFrame, episodes: Episodes) -> datetime | None:
    """Just before the rollout, if workspaces tend to upgrade because they have just failed.

    Their last days on the old version were picked for being bad, and would flatter the new.
    """
    upgraded = new.groupby("workspace")["time"].min().dropna()
    upgraded = upgraded[upgraded.index.isin(old["workspace"].unique())]
    failed = old[episodes.begins[old.index]]
    wait = upgraded.reindex(failed["workspace"]).set_axis(failed.index) - failed["time"]
    prompted = failed.loc[wait.between(timedelta(0), _JUST_BEFORE), "workspace"].nunique()
    if prompted < max(0.4 * len(upgraded), _ESTABLISHED):
        return None
    first_upgrade: datetime = upgraded.min()
    return first_upgrade - _JUST_BEFORE
