"""How the rate of inconsistencies on the new version compares with the old, like with like."""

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
from tfstats.reports.upgrade.sides import Subject, kind_of, moved_along, own_types

_RISES, _NEW_BUG = (1.5, 2, 3, 5), (10, 100)  # the ratios of rates that the odds are of
_AS_WELL = np.log(3)  # two explanations are alike unless one is three times as likely
_IN_USE, _TRIED = 10, 3  # trials of a type on the old version, and on the new
_ESTABLISHED = 3  # trials, below which a workspace is a one-off
_JUST_BEFORE = timedelta(days=2)
_MOST_MOVES = 4  # between the versions, in a folder that is really one workspace


@dataclass(frozen=True)
class Evidence:
    """The comparison's figures. `effect` is within workspaces, and odds within their types too."""

    episodes: Episodes  # of the problems on the subject's resources
    effect: Comparison
    bound: float  # on the rise, with the workspaces that ran only the new version
    odds_higher: float
    odds_lower: float
    odds_tripled: float
    odds_by_problem: dict[str, float]  # that it is far commoner on the new version
    risen: list[str]  # the problems for which those odds are strong
    gone: list[str]  # those that the new version has had every chance to show, and has not
    set_aside: dict[
        str, tuple[str, Finding | None]
    ]  # the name and onset of those that follow another
    rivals: list[str]  # what explains a rise as well as the subject does
    lockstep: list[str]  # what else moved with it, in every workspace compared
    untried_types: list[str]
    hidden: Signs
    unversioned_failures: int
    mingled: bool  # some workspaces on the new version cannot be told apart
    baseline_ends: datetime | None
    one_offs: pd.DataFrame  # the `tally` of workspaces that ran once or twice, on the new version


def weigh(history: History, subject: Subject, runs: pd.DataFrame) -> Evidence:
    """The evidence in the applies that changed a subject's resources; docs/method.md has why."""
    exposure = exposure_of(history)
    episodes = episodes_of(exposure, exposure.incidents[subject.owns(exposure.incidents)])
    onsets = Weighing(episodes)
    columns = ["run_id", "workspace", "workspace_source", "time", "side", "changed_own", "version"]
    applies = exposure.applies[["run", "run_id"]].merge(runs[columns], "left")
    on_old, on_new = (applies["changed_own"] & (applies["side"] == s) for s in ("old", "new"))
    mingled = _mingled(applies, on_old, on_new)
    baseline_ends = _baseline_end(applies[on_old], applies[on_new], episodes)
    if baseline_ends:
        on_old &= applies["time"] < baseline_ends
    compared = applies.assign(is_new=on_new)[(on_old | on_new) & ~mingled & episodes.independent]
    trials = compared[["run", "workspace", "is_new"]].merge(own_types(history, subject))
    trials = with_shares(trials, ["workspace", "resource_type"])

    began = episodes.spans[["problem_id", "first"]].rename(columns={"first": "run"})
    about = ["resource_type", "key_attribute"]
    began = began.join(look_up(began, exposure.incidents, ["problem_id"], about))
    set_aside = _following_something_else(began.merge(trials), subject, onsets)
    began = began[~began["problem_id"].isin(set_aside)]
    counts = tally(replace(episodes, begins=applies["run"].isin(began["run"])), on_old, on_new)
    effect, bound, one_offs = _comparison(counts, applies.loc[mingled, "workspace"])

    began = began.merge(trials)
    by_problem = {
        str(problem): odds(own["is_new"], 1, own["share"], _NEW_BUG)
        for problem, own in began.groupby("problem_id")
    }
    risen = [name for name, found in by_problem.items() if found >= STRONG * len(by_problem)]
    lockstep = _in_lockstep(history, subject, runs, compared)
    has_risen = risen or _total_odds(began, _RISES) >= STRONG
    suspect = began.loc[began["is_new"], "problem_id"].unique() if has_risen else ()
    rivals = {name: lockstep or _rivals(name, subject, onsets) for name in suspect}
    unrivalled = began[~began["problem_id"].isin([name for name in rivals if rivals[name]])]

    is_late = ~(applies["time"] < applies.loc[on_new, "time"].min())
    perhaps_new = applies["changed_own"] & applies["version"].isna() & is_late
    seen = runs[["workspace", "is_apply", "cut_off", "reason"]]
    hidden = out_of_sight(seen[runs["side"] == "old"], seen[runs["side"] == "new"])
    is_placed = applies["workspace"].isin(applies["workspace"][on_old | on_new].unique())
    return Evidence(
        episodes=episodes,
        effect=effect,
        bound=bound,
        odds_higher=_total_odds(unrivalled, _RISES),
        odds_lower=_total_odds(began, tuple(1 / ratio for ratio in _RISES)),
        odds_tripled=_total_odds(began, (3,)),
        odds_by_problem=by_problem,
        risen=[name for name in risen if not rivals[name]],
        gone=_gone(began, episodes, on_new | perhaps_new, hidden),
        set_aside=set_aside,
        rivals=sorted({name for names in rivals.values() for name in names}),
        lockstep=lockstep,
        untried_types=_untried_types(trials),
        hidden=hidden,
        unversioned_failures=_too_many_to_ignore(perhaps_new & is_placed, episodes, effect),
        mingled=bool(mingled[on_new].any()),
        baseline_ends=baseline_ends,
        one_offs=one_offs,
    )


def with_shares(trials: pd.DataFrame, stratum: list[str]) -> pd.DataFrame:
    """Trials in order, with the `share` of their stratum that is new, and `is_first_on_new`."""
    is_new = trials.groupby(stratum, dropna=False)["is_new"]
    return trials.assign(
        share=is_new.transform("mean").astype(np.float64),
        is_first_on_new=trials["is_new"] & (is_new.cumsum() == 1),
    )


def _comparison(counts: pd.DataFrame, mingled: pd.Series) -> tuple[Comparison, float, pd.DataFrame]:
    """The `effect`, `bound` and `one_offs` of a tally, less the workspaces that are `mingled`."""
    is_clear = ~counts.index.isin(mingled.unique())
    effect = compare(counts[is_clear])
    # Workspaces that are in no pair cannot be compared, yet their failures must block a green.
    unpaired = (counts["old_trials"] == 0) | ~is_clear
    one_off = unpaired & (counts["new_trials"] < _ESTABLISHED)
    bound = effect.high
    if counts.loc[unpaired & ~one_off, "new_episodes"].any():
        bound = max(bound, compare(pooled(counts[~one_off])).high)
    return effect, bound, counts[one_off & (counts["new_trials"] > 0)]


def _untried_types(trials: pd.DataFrame) -> list[str]:
    tried = trials.groupby("resource_type")["is_new"].agg(["size", "sum"])
    return list(tried.index[(tried["size"] - tried["sum"] >= _IN_USE) & (tried["sum"] < _TRIED)])


def _total_odds(began: pd.DataFrame, ratios: tuple[float, ...]) -> float:
    # An apply that fails on several types is one piece of evidence, shared among them.
    began = began.drop_duplicates(["run", "resource_type"])
    weight = 1 / began.groupby("run")["run"].transform("size")
    return odds(began["is_new"] * weight, weight, began["share"], ratios)


def _following_something_else(
    began: pd.DataFrame, subject: Subject, onsets: Weighing
) -> dict[str, tuple[str, Finding | None]]:
    """The problems whose onset is surely not the subject's.

    When all upgrade on one day, the upgrade's own failures look like that day's. So a problem
    that mostly strikes a first try of the new version stays.
    """
    is_later = began.groupby("problem_id")["is_first_on_new"].transform("mean") <= 0.5
    return {
        problem: (subject_of(row["resource_type"], row["key_attribute"]), onsets.finding(problem))
        for row in records(began[is_later].drop_duplicates("problem_id"))
        if onsets.rules_out(problem := row["problem_id"], lambda axis: _is_of(axis, subject))
    }


def _rivals(problem: str, subject: Subject, onsets: Weighing) -> list[str]:
    """What else has a version with which a problem rose, as clearly as with the subject's."""
    rises = [w for w in onsets.windows(problem) if w.start is not None and w.axis.kind != "date"]
    own = max((w.log_odds for w in rises if _is_of(w.axis, subject)), default=0)
    axes = [w.axis for w in rises if w.log_odds >= max(own - _AS_WELL, _AS_WELL)]
    names = {"provider": "{}", "engine": "engine", "module": "module.{}"}
    return [names[a.kind].format(a.steps[0].owner) for a in axes if not _is_of(a, subject)]


def _is_of(axis: Axis, subject: Subject) -> bool:
    is_called = subject.kind != "module" or subject.name.removeprefix("module.") in axis.calls
    return axis.kind == subject.kind and is_called


def _in_lockstep(
    history: History, subject: Subject, runs: pd.DataFrame, compared: pd.DataFrame
) -> list[str]:
    """What else had moved by the first try of the new version, in each workspace that ran both."""
    ran_old = compared["workspace"].isin(compared.loc[~compared["is_new"], "workspace"].unique())
    first = set(compared[compared["is_new"] & ran_old].drop_duplicates("workspace")["run_id"])
    moved = moved_along(history, subject, runs, first)
    everywhere = set.intersection(*(moved[run_id] for run_id in first)) if first else ()
    return sorted(name for name in everywhere if kind_of(name) != subject.kind)


def _gone(began: pd.DataFrame, episodes: Episodes, is_late: pd.Series, hidden: Signs) -> list[str]:
    overdue = [
        str(problem)
        for problem, own in began.groupby("problem_id")
        if odds(own["is_new"], 1, own["share"], (1 / 10, 1 / 100)) >= OVERWHELMING
        and not own["workspace"].isin(hidden.other_message).any()
    ]
    if not overdue or hidden.cut_off:
        return []
    fatal = episodes.inconsistencies
    seen = repeated_by(episodes.exposure.incidents, fatal[fatal["run"].map(is_late).astype(bool)])
    return sorted(set(overdue) - set(seen["problem_id"]))


def _too_many_to_ignore(unversioned: pd.Series, episodes: Episodes, effect: Comparison) -> int:
    """The episodes in some applies of no version, if they fail far more often than the new one."""
    tried = unversioned & episodes.independent
    failed = int((tried & episodes.begins).sum())
    least, _ = wilson(failed, tried.sum())
    _, most = wilson(effect.new_episodes, effect.new_trials)
    return failed if least > most else 0


def _mingled(applies: pd.DataFrame, on_old: pd.Series, on_new: pd.Series) -> pd.Series:
    """Which applies have a workspace that may really be several.

    That is one with no name, or a folder that is the only one or moves to and fro.
    """
    side = on_new[on_old | on_new].groupby(applies["workspace"])
    moves = side.agg(lambda is_new: (is_new != is_new.shift()).sum() - 1)
    doubtful = moves.index if len(moves) == 1 else moves.index[moves > _MOST_MOVES]
    guessed = applies["workspace_source"] == "folder"
    return applies["workspace"].isna() | (guessed & applies["workspace"].isin(doubtful))


def _baseline_end(old: pd.DataFrame, new: pd.DataFrame, episodes: Episodes) -> datetime | None:
    """Just before the rollout, if workspaces tend to upgrade because they have just failed.

    Their last days on the old version were picked for being bad, and would flatter the new.
    """
    upgraded = new.groupby("workspace")["time"].min().dropna()
    upgraded = upgraded[upgraded.index.isin(old["workspace"].unique())]
    began = old[episodes.begins[old.index]]
    wait = upgraded.reindex(began["workspace"]).set_axis(began.index) - began["time"]
    prompted = began.loc[wait.between(timedelta(0), _JUST_BEFORE), "workspace"].nunique()
    if prompted < max(0.4 * len(upgraded), _ESTABLISHED):
        return None
    first_upgrade: datetime = upgraded.min()
    return first_upgrade - _JUST_BEFORE
