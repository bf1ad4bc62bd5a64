"""Weigh what a problem may follow: a provider, the engine, a module, or only a date."""

import datetime
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from tfstats.analysis import onset_axes as axes
from tfstats.analysis.differences import Difference
from tfstats.analysis.episodes import Episodes
from tfstats.analysis.onset_axes import Trials, Window, weigh
from tfstats.analysis.out_of_sight import LaterRuns, Signs
from tfstats.analysis.timeline import timeline
from tfstats.common import ids
from tfstats.common.frames import records

_FEWEST_EPISODES = 3
_EPISODES_FOR_STEADY = 8  # fewer could hide any change
_ODDS_OF_CHANGE, _ODDS_OF_HINT = 20, 8
_SURE, _LIKELY = 0.95, 0.8
_OUTSIDE_MODULES_PRIOR = 0.04  # shared by the modules that do not hold the resource


class Change(NamedTuple):
    """A step at which a problem's rate changed, or may have."""

    verb: str  # began, rose, stopped, fell, or changed where no step is known
    kind: str  # provider, engine, module or date
    step: axes.Step | None
    is_likely: bool = True  # that this is the very step
    # The calm side: the applies before a rise or since a fall, and their first and last version.
    failed: int = 0
    applies: int = 0
    versions: tuple[str, ...] = ()


class Contrast(NamedTuple):
    """A problem's failures from the first version that it failed on, against none before."""

    kind: str  # provider, engine or module
    step: axes.Step
    failed: int
    applies: int
    applies_before: int


@dataclass(frozen=True)
class Finding:
    """An onset as data. `templates/words/onset.txt` has the words for each `name`."""

    name: str  # found, rivals, no_versions, no_step, nothing_moves, steady or too_few
    changes: tuple[Change, ...] = ()  # what was found, or the rivals, the likeliest first
    beliefs: tuple[tuple[axes.Axis, float], ...] = ()  # how likely each is to be what it follows
    hidden: Signs = field(default_factory=Signs)
    episodes: int = 0
    unversioned: int = 0  # failed applies that have no version of what it follows
    first_failure: Difference | None = None
    contrast: Contrast | None = None  # where its failures are too few to weigh, but for retries
    window: Window | None = None
    counts: str = "apply"  # or run, for an ordinary error
    is_fleet_wide: bool = False  # it rests on workspaces that a page's filters leave out


class _Problem(NamedTuple):
    provider: str | None
    resource_type: str | None
    modules: list[str]  # the calls in which it has failed


class Weighing:
    """The evidence on an exposure's problems. What they share is worked out once."""

    def __init__(self, episodes: Episodes) -> None:
        self._exposure, self._episodes = episodes.exposure, episodes
        self._provider_axes: dict[str | None, axes.Axis] = {}
        self._found: dict[str, Finding | None] = {}

    def rules_out(self, problem_id: str, is_meant: Callable[[axes.Axis], bool]) -> bool:
        """Whether the problem surely follows something other than some of the axes."""
        found = self.finding(problem_id)
        if not found or not found.beliefs:
            return False
        return sum(belief for axis, belief in found.beliefs if is_meant(axis)) < 1 - _SURE

    def windows(self, problem_id: str) -> list[Window]:
        """The likeliest window on each axis, however few the problem's episodes."""
        spans = self._episodes.spans
        episodes = spans[spans["problem_id"] == problem_id]
        return [window for window, _ in self._windows(problem_id, episodes, may_end=True)]

    def contrast(self, problem_id: str) -> Contrast | None:
        """The version that best parts a problem's failures from applies before, if it has some."""
        spans, failures = self._episodes.spans, self._episodes.failures
        failed = failures.loc[failures["problem_id"] == problem_id, "run"]
        if len(failed) < _FEWEST_EPISODES:
            return None
        problem = self._problems[problem_id]
        exposed = self._exposed(problem, spans[spans["problem_id"] == problem_id])
        others = [axis for axis, prior in self._other_axes(problem.modules) if prior == 1]
        found = []
        for axis in [self._provider_axis(problem.provider), *others]:
            first = axis.step_of[failed].min()
            steps = axis.step_of[np.union1d(exposed, failed)]
            before = int(((steps < first) & (steps != axes.UNKNOWN_STEP)).sum())
            if before and axis.kind != "date":
                since = int((steps >= first).sum())
                found.append(Contrast(axis.kind, axis.steps[first], len(failed), since, before))
        return min(found, key=lambda contrast: contrast.applies, default=None)

    def module_versions(self, problem_id: str) -> pd.Series:
        """By `run_id`, each apply's version of the module that the problem follows."""
        found = self.finding(problem_id)
        assert found and found.window
        window = found.window
        names = [f"module {step.owner or 'root'} {step.value}" for step in window.axis.steps]
        versions = pd.Categorical.from_codes(window.axis.step_of, pd.Index(names), ordered=True)
        return pd.Series(versions, self._exposure.applies["run_id"])

    def finding(self, problem_id: str) -> Finding | None:
        """The finding, or None where the episodes are too few to show anything."""
        if problem_id not in self._found:
            episodes = self._episodes_by_problem.get(problem_id)
            self._found[problem_id] = None if episodes is None else self._find(problem_id, episodes)
        return self._found[problem_id]

    def _find(self, problem_id: str, episodes: pd.DataFrame) -> Finding | None:
        problem = self._problems[problem_id]
        is_ordinary = problem_id.startswith(ids.ERROR)  # so it has no other message to hide under
        hidden = Signs() if is_ordinary else self._later_runs.signs_of(problem_id)
        provider = self._provider_axis(problem.provider)
        weighed = self._windows(problem_id, episodes, may_end=not hidden)
        if not weighed:
            return Finding("nothing_moves")
        windows = [window for window, _ in weighed]
        priors = np.array([prior for _, prior in weighed])
        logs = np.array([window.log_odds for window in windows]) + np.log(priors / priors.sum())

        change = np.logaddexp.reduce(logs)
        if change < np.log(_ODDS_OF_CHANGE):
            if len(episodes) < _EPISODES_FOR_STEADY or change > np.log(_ODDS_OF_HINT):
                return None
            return Finding("steady", hidden=hidden, episodes=len(episodes))

        beliefs = np.exp(logs - change)
        best = windows[int(beliefs.argmax())]
        # A provider whose versions the logs lack could explain anything.
        lacks_version = provider.step_of[episodes["first"]] == axes.UNKNOWN_STEP
        unlogged = lacks_version.mean() > 1 - _LIKELY
        if unlogged and best.axis.kind == "date":
            return Finding("no_versions", (_possible_change(best),), window=best)
        if beliefs.max() < _SURE:
            likeliest_first = beliefs.argsort()[::-1]
            rivals = [windows[index] for index in likeliest_first if beliefs[index] > 0.01]
            found = Finding("rivals", tuple(map(_possible_change, rivals[:3])))
        else:
            found = self._counted(best, self._exposed(problem, episodes), episodes)
        on_each = tuple(zip((window.axis for window in windows), beliefs.tolist(), strict=True))
        return found if unlogged else replace(found, beliefs=on_each)

    def _windows(
        self, problem_id: str, episodes: pd.DataFrame, *, may_end: bool
    ) -> list[tuple[Window, float]]:
        """The likeliest window on each axis along which the trials move, and that axis' prior."""
        problem = self._problems[problem_id]
        trials = self._trials(self._exposed(problem, episodes), episodes)
        provider = self._provider_axis(problem.provider)
        weighed = []
        for axis, prior in [(provider, 1), *self._other_axes(problem.modules)]:
            if window := weigh(axis, trials, may_end=may_end):
                weighed.append((window, prior))
        return weighed

    def _counted(
        self, window: Window, exposed: NDArray[np.intp], episodes: pd.DataFrame
    ) -> Finding:
        """The window's changes, with the counts that show them."""
        axis, failures = window.axis, self._episodes.failures
        failed = np.isin(exposed, failures.loc[failures["episode"].isin(episodes.index), "run"])
        step = axis.step_of[exposed]
        is_known = step != axes.UNKNOWN_STEP

        def change(at: int, calm: NDArray[np.bool_], *, wholly: str, partly: str) -> Change:
            """The change at a step. Its verb says whether the `calm` side has any failure."""
            first, last = axis.steps[step[calm].min()], axis.steps[step[calm].max()]
            seen = int(failed[calm].sum())
            return Change(
                verb=partly if seen else wholly,
                kind=axis.kind,
                step=axis.steps[at],
                failed=seen,
                applies=int(calm.sum()),
                versions=tuple(dict.fromkeys([first.value, last.value])),
            )

        changes = []
        if window.start is not None:
            before = is_known & (step < window.start)
            rise = change(window.start, before, wholly="began", partly="rose")
            changes.append(rise._replace(is_likely=window.start_belief >= _LIKELY))
        if window.end is not None and window.end_belief >= _SURE:
            changes.append(change(window.end, step >= window.end, wholly="stopped", partly="fell"))
        if not changes:
            return Finding("no_step")
        unversioned = int(failed[~is_known].sum()) if axis.kind != "date" else 0
        return Finding("found", tuple(changes), unversioned=unversioned, window=window)

    def first_day(self, problem_id: str, window: Window | None) -> datetime.date | None:
        """The day of the first episode within the window, if the logs show it begin."""
        if not window or window.start is None:
            return None
        episodes = self._episodes_by_problem[problem_id]
        inside = window.axis.step_of[episodes["first"]] >= window.start
        times = self._exposure.applies.loc[episodes.loc[inside, "first"], "time"].dropna()
        return times.min().date() if len(times) else None

    def _exposed(self, problem: _Problem, episodes: pd.DataFrame) -> NDArray[np.intp]:
        """The applies that changed the problem's type, in workspaces that have had it."""
        resources = self._exposure.resources
        of_type = resources["resource_type"] == problem.resource_type
        runs = np.union1d(resources.loc[of_type, "run"], episodes["first"]).astype(np.intp)
        return runs[np.isin(self._places[runs], self._places[episodes["first"]])]

    def _trials(self, exposed: NDArray[np.intp], episodes: pd.DataFrame) -> Trials:
        """Those of the exposed applies that were no retry of this problem."""
        sequence = self._exposure.applies["sequence"].to_numpy()
        is_retry = np.zeros(len(sequence), bool)
        for first, cleared_by in zip(episodes["first"], episodes["cleared_by"], strict=True):
            is_open = cleared_by < first
            last = np.flatnonzero(sequence == sequence[first])[-1] if is_open else cleared_by
            is_retry[first + 1 : last + 1] = True
        runs = exposed[~is_retry[exposed]]
        places = np.unique(self._places[runs], return_inverse=True)[1]
        return Trials(runs, places, np.isin(runs, episodes["first"]))

    def _provider_axis(self, provider: str | None) -> axes.Axis:
        if provider not in self._provider_axes:
            self._provider_axes[provider] = axes.provider_axis(self._exposure, provider)
        return self._provider_axes[provider]

    def _other_axes(self, calls: list[str]) -> list[tuple[axes.Axis, float]]:
        """Each axis with its prior. A module that only feeds the resource is a long shot."""
        holders = {axes.ROOT}
        for call in calls:
            path = call.split(".")
            holders.update(".".join(path[: depth + 1]) for depth in range(len(path)))
        *modules, engine, date = self._shared_axes
        outside = _OUTSIDE_MODULES_PRIOR / max(len(modules), 1)
        of_modules = [(module, 1 if module.calls & holders else outside) for module in modules]
        return [(engine, 1), (date, 1), *of_modules]

    @cached_property
    def _shared_axes(self) -> list[axes.Axis]:
        exposure = self._exposure
        return [*axes.module_axes(exposure), axes.engine_axis(exposure), axes.date_axis(exposure)]

    @cached_property
    def _episodes_by_problem(self) -> dict[object, pd.DataFrame]:
        table = self._episodes.spans
        enough = table.groupby("problem_id")["first"].transform("size") >= _FEWEST_EPISODES
        return dict(iter(table[enough].groupby("problem_id")))

    @cached_property
    def _problems(self) -> dict[str, _Problem]:
        columns = ["problem_id", "provider", "resource_type", "module"]
        problems: dict[str, _Problem] = {}
        for row in records(self._exposure.incidents[columns].drop_duplicates()):
            new = _Problem(row["provider"], row["resource_type"], modules=[])
            problem = problems.setdefault(row["problem_id"], new)
            if row["module"]:
                problem.modules.append(row["module"])
        return problems

    @cached_property
    def _later_runs(self) -> LaterRuns:
        return LaterRuns(timeline(self._exposure.history), self._episodes)

    @cached_property
    def _places(self) -> NDArray[np.intp]:
        return self._exposure.applies["workspace"].factorize(use_na_sentinel=False)[0]


def _possible_change(window: Window) -> Change:
    axis = window.axis
    if window.start is not None:
        return Change("rose", axis.kind, axis.steps[window.start])
    if window.end is not None:
        return Change("fell", axis.kind, axis.steps[window.end])
    return Change("changed", axis.kind, None)
