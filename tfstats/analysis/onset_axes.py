"""What a problem might follow: a provider's version, the engine's, a module's, or the date.

Each is an axis of steps, along which `weigh` tries every window in which the rate might be higher.
"""

import math
import re
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from tfstats.analysis.exposure import Exposure
from tfstats.analysis.statistics import Floats, log_odds
from tfstats.common.formats import ENGINE_NAMES
from tfstats.common.frames import look_up
from tfstats.common.versions import PARTIAL_VERSION, in_order

UNKNOWN_STEP = -1
ROOT = ""  # the call of a root module that Terragrunt downloads
_RATIOS = (3, 10, 30, 100)
_MOST_EDGES = 130  # beyond this, neighbouring days go together
_PUBLIC_REGISTRY = r"^registry\.(?:terraform\.io|opentofu\.org)/"


class Step(NamedTuple):
    owner: str  # the provider, the engine or the module's call; nothing for a date
    value: str  # a version, or a day


@dataclass(frozen=True)
class Axis:
    kind: str  # provider, engine, module or date
    steps: list[Step]  # oldest first
    step_of: NDArray[np.intp]  # for each of an exposure's applies
    calls: frozenset[str] = frozenset()  # the names under which a module is called


def date_axis(exposure: Exposure) -> Axis:
    step_of, days = exposure.applies["time"].dt.floor("D").factorize(sort=True)
    return Axis("date", [Step("", f"{day:%Y-%m-%d}") for day in days], step_of)


def provider_axis(exposure: Exposure, provider: str | None) -> Axis:
    providers = exposure.history.providers
    used = providers[providers["provider"] == provider]
    versions = look_up(exposure.applies, used, ["run_id"], ["version"])["version"].astype("str")
    order = in_order(versions.dropna().unique())
    steps = [Step(str(provider), version) for version in order]
    return Axis("provider", steps, _positions(versions, order))


def engine_axis(exposure: Exposure) -> Axis:
    """Terraform's versions and then OpenTofu's, which is the way that fleets move."""
    applies = exposure.applies
    steps: list[Step] = []
    step_of = np.full(len(applies), UNKNOWN_STEP)
    for engine in ENGINE_NAMES:
        versions = applies["engine_version"].astype("str").where(applies["engine"] == engine)
        order = in_order(versions.dropna().unique())
        step_of = np.where(versions.notna(), len(steps) + _positions(versions, order), step_of)
        steps += [Step(engine, version) for version in order]
    return Axis("engine", steps, step_of)


def module_axes(exposure: Exposure) -> list[Axis]:
    """An axis for each source with several versions, whatever each workspace calls it."""
    modules, applies = exposure.history.modules.dropna(subset="version"), exposure.applies
    axes = []
    # Terraform's registry and OpenTofu's serve the same modules.
    sources = modules["source"].str.replace(_PUBLIC_REGISTRY, "", regex=True)
    for _, used in modules.groupby(sources):
        if used["version"].nunique() < 2:
            continue
        versions = look_up(applies, used, ["run_id"], ["version"])["version"].astype("str")
        order = versions[applies["time"].sort_values().index].dropna().unique().tolist()
        if all(re.fullmatch(PARTIAL_VERSION, version) for version in order):
            order = in_order(order)  # other git refs keep the order in which they were first used
        calls = used["module"].fillna(ROOT).value_counts().index
        steps = [Step(calls[0], version) for version in order]
        axes.append(Axis("module", steps, _positions(versions, order), frozenset(calls)))
    return axes


def _positions(values: pd.Series, order: list[str]) -> NDArray[np.intp]:
    return pd.Index(order, dtype="str").get_indexer(pd.Index(values))


class Trials(NamedTuple):
    """The applies that could have begun an episode, in workspaces that have had the problem."""

    runs: NDArray[np.intp]  # positions among an exposure's applies
    places: NDArray[np.intp]  # their workspaces, numbered from 0
    began: NDArray[np.bool_]


class Window(NamedTuple):
    """The likeliest window on an axis, and how much all the axis' windows together explain."""

    axis: Axis
    log_odds: float  # against a rate that never changed
    start: int | None  # a step; None where the problem was there from the first
    start_belief: float
    end: int | None  # the first step after it; None where it may still go on
    end_belief: float  # that it has ended at all


def weigh(axis: Axis, trials: Trials, *, may_end: bool) -> Window | None:
    """The verdict on an axis, or None if the trials do not move along it."""
    known = axis.step_of[trials.runs] != UNKNOWN_STEP
    steps, columns = np.unique(axis.step_of[trials.runs[known]], return_inverse=True)
    if len(steps) < 2:
        return None
    width = math.ceil(len(steps) / _MOST_EDGES)
    steps, columns = steps[::width], columns // width
    places, began = trials.places[known], trials.began[known]
    tried = _running_totals(places, columns, np.ones(len(places)))
    failed = _running_totals(places, columns, began)

    starts, ends = _windows_over(len(steps), may_end=may_end)
    goes_on = ends == len(steps)
    # Half the prior goes to the windows that end, and half to those that go on.
    prior = np.where(goes_on, 0.5 / goes_on.sum(), 0.5 / max((~goes_on).sum(), 1))

    share = (tried[ends] - tried[starts]) / np.maximum(tried[-1], 1)
    failed_anywhere = failed.sum(axis=1, keepdims=True)  # only their sum enters the odds
    inside = failed_anywhere[ends] - failed_anywhere[starts]
    logs = [log_odds(inside, failed[-1], share, ratio) for ratio in _RATIOS]
    weights = np.logaddexp.reduce(logs) + np.log(prior / prior.sum() / len(_RATIOS))
    total = float(np.logaddexp.reduce(weights))
    belief = np.exp(weights - total)  # in each window, given that there is one
    belief_in_start = np.bincount(starts, belief)
    start = int(belief_in_start.argmax())
    end = int(np.bincount(ends, belief).argmax())
    return Window(
        axis,
        total,
        start=int(steps[start]) if start else None,
        start_belief=float(belief_in_start[start]),
        end=int(steps[end]) if start < end < len(steps) else None,
        end_belief=float(belief[~goes_on].sum()),
    )


def _windows_over(steps: int, *, may_end: bool) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    """Each window's first bad step, and the step after its last. All the steps are no change."""
    starts, ends = np.triu_indices(steps + 1, 1)
    wanted = np.where(ends == steps, starts > 0, may_end)
    return starts[wanted], ends[wanted]


def _running_totals(
    places: NDArray[np.intp], columns: NDArray[np.intp], amounts: Floats | NDArray[np.bool_]
) -> Floats:
    """At row `i` and column `w`, workspace `w`'s amount on the steps before `i`."""
    totals = np.zeros((columns.max() + 2, places.max() + 1))
    np.add.at(totals, (columns + 1, places), amounts)
    return totals.cumsum(axis=0)
