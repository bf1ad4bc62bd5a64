"""`tfstats.onset`: does a failure follow a provider, the engine, a module, or only a date?"""

import datetime
from dataclasses import dataclass, replace
from functools import cached_property

import pandas as pd

from tfstats import templates
from tfstats.analysis.derived import once_per_history
from tfstats.analysis.differences import Difference, differences
from tfstats.analysis.episodes import episodes_in, episodes_of
from tfstats.analysis.onset_weighing import Finding, Weighing
from tfstats.analysis.ordinary_errors import errors_met, exposure_to_errors
from tfstats.common import ids
from tfstats.common.formats import list_in_words
from tfstats.errors import TfstatsError
from tfstats.history import History

_MOST_WEIGHED = 60


@dataclass(frozen=True)
class Onset:
    """What a problem follows; see docs/method.md."""

    follows: str | None  # provider, engine, module, date, unclear, or None for a steady rate
    reason: str
    first_bad: str | None = None
    first_fixed: str | None = None
    date: datetime.date | None = None


def onset(history: History, problem_id: str) -> Onset:
    """Whether a failure follows its provider's version, the engine's, a module's or a date.

    `problem_id` may be any `failure_id`. The result has `follows`, `first_bad`, `first_fixed`,
    `date` and `reason`, one sentence.
    """
    problem_id = str(problem_id).strip().lower()
    seen = _sightings(history)["problem_id"]
    if not (seen == problem_id).any():
        known = list_in_words(seen.value_counts().index, 30) or "none"
        raise TfstatsError(f"no failure has the id {problem_id!r}; there is {known}")
    return Onsets(history).of(problem_id)


class Onsets:
    """When each of a history's failures began, as one page may say it.

    The page may be about a `part` of the history, such as one team's. A failure began when it
    began, whoever asks, but the run that it first struck is then one of that part's.
    """

    def __init__(self, history: History, part: History | None = None) -> None:
        self._history, self._part = history, part or history
        self._weighings: dict[str, Weighing] = {}

    def finding(self, failure_id: str) -> Finding:
        """What the logs show of when a failure began and ended."""
        weighing = self._weighing(failure_id)
        found = weighing.finding(failure_id) or Finding(
            "too_few",
            first_failure=self._first_differences.get(failure_id),
            contrast=weighing.contrast(failure_id),
        )
        counts = "run" if failure_id.startswith(ids.ERROR) else "apply"
        return replace(found, counts=counts, is_fleet_wide=self._is_wider_than_part)

    def of(self, failure_id: str) -> Onset:
        """The public form of a `finding`."""
        found = self.finding(failure_id)
        reason = templates.words("onset", found.name, found)
        if found.name == "steady":
            return Onset(None, reason)
        day = self._weighing(failure_id).first_day(failure_id, found.window)
        if found.name != "found":
            return Onset("unclear", reason, date=day)
        kind = found.changes[0].kind
        steps = {change.verb: change.step.value for change in found.changes if change.step}
        versions = {} if kind == "date" else steps
        first_bad = versions.get("began") or versions.get("rose")
        first_fixed = versions.get("stopped") or versions.get("fell")
        return Onset(kind, reason, first_bad, first_fixed, day)

    def added_to(self, problems: pd.DataFrame) -> pd.DataFrame:
        """The problems, with what the first few dozen each `follows`, and the `onset` in words."""
        listed = problems["problem_id"]
        found = {problem: self.of(problem) for problem in listed.head(_MOST_WEIGHED)}
        follows = {problem: onset.follows for problem, onset in found.items()}
        reasons = {problem: onset.reason for problem, onset in found.items()}
        table = problems.assign(
            follows=listed.map(follows).astype("str"), onset=listed.map(reasons).astype("str")
        )
        # A provider's public bug, and its fix, would point away from the module.
        misleading = (table["follows"] == "module") & (table["known_issue"] == "public")
        of_issue = ["known_issue", "ticket", "url", "note", "versions", "fixed_in"]
        table.loc[misleading, of_issue] = None
        return table.assign(regression=table["regression"] & ~misleading)

    def module_versions(self, failure_id: str) -> pd.Series:
        """By `run_id`, each apply's version of the module that a failure follows."""
        return self._weighing(failure_id).module_versions(failure_id)

    def _weighing(self, failure_id: str) -> Weighing:
        letter = failure_id[0]
        if letter not in self._weighings:
            weigh = _weigh_errors if letter == ids.ERROR else _weigh_problems
            self._weighings[letter] = weigh(self._history)
        return self._weighings[letter]

    @cached_property
    def _is_wider_than_part(self) -> bool:
        return self._history.runs["workspace"].nunique() > self._part.runs["workspace"].nunique()

    @cached_property
    def _first_differences(self) -> dict[str, Difference]:
        found = differences(self._part, _sightings(self._part), most=1)
        return {difference.problem_id: difference for difference in found}


def _sightings(history: History) -> pd.DataFrame:
    """A `run_id` and a `problem_id` for each incident and each ordinary error."""
    errors = errors_met(history)
    errors = errors[["run_id"]].assign(problem_id=errors["failure_id"])
    return pd.concat([history.incidents[["run_id", "problem_id"]], errors])


@once_per_history
def _weigh_problems(history: History) -> Weighing:
    return Weighing(episodes_in(history))


@once_per_history
def _weigh_errors(history: History) -> Weighing:
    exposure = exposure_to_errors(history)
    return Weighing(episodes_of(exposure, exposure.incidents))
