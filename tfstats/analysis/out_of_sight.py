"""The one test behind all good news: may failures only have gone out of sight?"""

from typing import NamedTuple

import pandas as pd

from tfstats.analysis.episodes import Episodes, repeated_by
from tfstats.analysis.statistics import STRONG, odds
from tfstats.analysis.timeline import RELATED_ERRORS

_RISES = (3, 10, 100)


class Signs(NamedTuple):
    """The signs that failures are hidden. It is true if there is any."""

    cut_off: bool = False  # far more applies lose their ending, and so any error
    other_message: tuple[str | None, ...] = ()  # workspaces where a like fault has become commoner
    other_problem: bool = False  # the problem's attribute now fails under another problem's id

    def __bool__(self) -> bool:
        return any(self)


def out_of_sight(before: pd.DataFrame, after: pd.DataFrame) -> Signs:
    """The signs that failures seen `before` go on unseen `after`; both are rows of the timeline."""
    sides = [_as_signs(before).assign(is_after=False), _as_signs(after).assign(is_after=True)]
    return _signs_in(pd.concat(sides, ignore_index=True))


class LaterRuns:
    """The runs that follow each problem's last failure in each of its workspaces."""

    def __init__(self, runs: pd.DataFrame, episodes: Episodes) -> None:
        """`runs` is the whole timeline."""
        incidents, applies = episodes.exposure.incidents, episodes.exposure.applies
        when = applies[["workspace", "time"]]
        failures = episodes.failures.join(when, on="run")
        last = failures.groupby(["problem_id", "workspace"], dropna=False)["time"].max()
        self._last_failures = last.reset_index(name="last")
        # The applies that failed on a problem's attribute, and did not have that problem.
        repeats = repeated_by(incidents, episodes.inconsistencies).merge(episodes.failures, "left")
        repeats = _with_is_after(
            repeats[repeats["episode"].isna()].join(when, on="run"), self._last_failures
        )
        self._repeated = set(repeats["problem_id"][repeats["is_after"]].unique())
        runs = _as_signs(runs)
        has_sign = (runs["cut_off"] | runs["is_related"]).groupby(runs["workspace"], dropna=False)
        self._runs = runs[has_sign.transform("any")]

    def signs_of(self, problem_id: str) -> Signs:
        """The signs that a problem has gone on unseen since it last failed."""
        last_failures = self._last_failures[self._last_failures["problem_id"] == problem_id]
        signs = _signs_in(_with_is_after(self._runs, last_failures))
        return signs._replace(other_problem=problem_id in self._repeated)


def _with_is_after(runs: pd.DataFrame, last_failures: pd.DataFrame) -> pd.DataFrame:
    runs = runs.merge(last_failures)
    is_before = runs["time"] <= runs["last"]  # so an undated run may have come after
    return runs.assign(is_after=~is_before)


def _as_signs(runs: pd.DataFrame) -> pd.DataFrame:
    is_related = runs["reason"].isin(RELATED_ERRORS)
    return runs[["workspace", "time", "is_apply", "cut_off"]].assign(is_related=is_related)


def _signs_in(runs: pd.DataFrame) -> Signs:
    return Signs(is_far_commoner(runs[runs["is_apply"]], "cut_off"), _more_related_errors_in(runs))


def is_far_commoner(runs: pd.DataFrame, flag: str) -> bool:
    """Whether runs with a flag are far commoner where `is_after`, each workspace against itself."""
    if not (runs[flag] & runs["is_after"]).any():
        return False
    share = runs.groupby("workspace", dropna=False)["is_after"].transform("mean")
    return odds(runs.loc[runs[flag], "is_after"], 1, share[runs[flag]], _RISES) >= STRONG


def _more_related_errors_in(runs: pd.DataFrame) -> tuple[str | None, ...]:
    is_related, is_after = runs["is_related"], runs["is_after"]
    if not (is_related & is_after).any():
        return ()
    flags = is_related.astype(float)
    sides = pd.DataFrame({"before": flags.mask(is_after), "after": flags.where(is_after)})
    shares = sides.groupby(runs["workspace"], dropna=False).mean()
    risen = shares.index[shares["after"] > shares["before"].fillna(0)]
    return tuple(None if pd.isna(name) else name for name in risen)
