"""The one test behind all good news: may failures only have gone out of sight?"""

from collections.abc import Callable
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
    sides = [before.assign(is_after=False), after.assign(is_after=True)]
    runs = pd.concat(sides, ignore_index=True)
    return Signs(is_far_commoner(runs[runs["is_apply"]], "cut_off"), _more_related_errors_in(runs))


def problems_out_of_sight(runs: pd.DataFrame, episodes: Episodes) -> Callable[[str], Signs]:
    """A function from a problem's id to the signs that it has gone on unseen since it last failed.

    `runs` is the whole timeline. Each of the problem's workspaces counts from its own last failure.
    """
    incidents, applies = episodes.exposure.incidents, episodes.exposure.applies
    when = applies[["workspace", "time"]]
    failures = episodes.failures.join(when, on="run")
    # The applies that failed on a problem's attribute, and did not have that problem.
    repeats = repeated_by(incidents, episodes.inconsistencies).merge(episodes.failures, "left")
    repeats = repeats[repeats["episode"].isna()].join(when, on="run")
    is_sign = runs["cut_off"] | runs["reason"].isin(RELATED_ERRORS)
    suspect = runs["workspace"].isin(runs.loc[is_sign, "workspace"].unique())
    runs = runs.loc[suspect, ["workspace", "time", "is_apply", "cut_off", "reason"]]

    def signs_of(problem_id: str) -> Signs:
        of_problem = failures[failures["problem_id"] == problem_id]
        last = of_problem.groupby("workspace", dropna=False)["time"].max().rename("last")

        def split(rows: pd.DataFrame) -> tuple[pd.DataFrame, pd.DataFrame]:
            here = rows.merge(last, left_on="workspace", right_index=True)
            is_before = here["time"] <= here["last"]  # so an undated run may have come after
            return here[is_before], here[~is_before]

        signs = out_of_sight(*split(runs)) if len(runs) else Signs()
        others = repeats[repeats["problem_id"] == problem_id]
        return signs._replace(other_problem=len(others) > 0 and len(split(others)[1]) > 0)

    return signs_of


def is_far_commoner(runs: pd.DataFrame, flag: str) -> bool:
    """Whether runs with a flag are far commoner where `is_after`, each workspace against itself."""
    share = runs.groupby("workspace", dropna=False)["is_after"].transform("mean")
    return odds(runs.loc[runs[flag], "is_after"], 1, share[runs[flag]], _RISES) >= STRONG


def _more_related_errors_in(runs: pd.DataFrame) -> tuple[str | None, ...]:
    is_alike = runs["reason"].isin(RELATED_ERRORS)
    if not (is_alike & runs["is_after"]).any():
        return ()
    shares = pd.DataFrame(
        {"before": is_alike.mask(runs["is_after"]), "after": is_alike.where(runs["is_after"])}
    )
    shares = shares.astype(float).groupby(runs["workspace"], dropna=False).mean()
    before, after = shares["before"], shares["after"]
    return tuple(None if pd.isna(name) else name for name in after.index[after > before.fillna(0)])
