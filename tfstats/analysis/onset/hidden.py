"""The signs that a problem has only gone out of sight, so that nobody may say that it stopped."""

from functools import cached_property

import pandas as pd

from tfstats.analysis.episodes import Episodes, repeated_by
from tfstats.analysis.exposure import APPLY_COMMANDS
from tfstats.analysis.failures import LOOKALIKES, failed_runs
from tfstats.analysis.intervals import wilson
from tfstats.history import trusted_times

_PLACE_AND_TIME = ["workspace", "time"]


class HiddenFailures:
    """What came after problems in their workspaces. What they share is worked out once."""

    def __init__(self, episodes: Episodes) -> None:
        self._episodes, self._exposure = episodes, episodes.exposure

    def of(self, problem_id: str, spans: pd.DataFrame) -> str | None:
        """Why the problem with these episodes may be going on unseen, if it may."""
        last = self._exposure.applies.loc[spans["last"], _PLACE_AND_TIME]
        if len(self._lookalikes) and _is_later(self._lookalikes, last).any():
            return "it now fails under another message"
        others = self._under_other_ids.get(problem_id)
        if others is not None and _is_later(others, last).any():
            return "its attribute now fails as part of another problem"
        if self._applies["is_cut_off"].any() and self._more_are_cut_off(last):
            return "its workspaces' logs are now often cut off"
        return None

    def _more_are_cut_off(self, last: pd.DataFrame) -> bool:
        is_later = _is_later(self._applies, last)
        is_cut_off = self._applies.loc[is_later.index, "is_cut_off"]
        least, _ = wilson(is_cut_off[is_later].sum(), is_later.sum())
        _, most = wilson(is_cut_off[~is_later].sum(), (~is_later).sum())
        return bool(least > most)

    @cached_property
    def _lookalikes(self) -> pd.DataFrame:
        failed = failed_runs(self._exposure.history)
        return failed.loc[failed["reason"].isin(LOOKALIKES), _PLACE_AND_TIME]

    @cached_property
    def _under_other_ids(self) -> dict[object, pd.DataFrame]:
        """By problem, the applies that failed on its attribute and did not have it."""
        repeats = repeated_by(self._exposure.incidents, self._episodes.inconsistencies)
        repeats = repeats.merge(self._episodes.failures, how="left")
        others = repeats[repeats["episode"].isna()]
        others = others.join(self._exposure.applies[_PLACE_AND_TIME], on="run")
        return dict(iter(others.groupby("problem_id")))

    @cached_property
    def _applies(self) -> pd.DataFrame:
        """Every apply, even one that has no ending."""
        history = self._exposure.history
        runs = history.runs[["workspace"]].assign(
            time=trusted_times(history), is_cut_off=history.runs["outcome"] == "incomplete"
        )
        return runs[history.runs["command"].isin(APPLY_COMMANDS)]


def _is_later(runs: pd.DataFrame, failures: pd.DataFrame) -> pd.Series:
    """For the runs in the failures' workspaces, whether each may have come after all of them."""
    last = failures.groupby("workspace", dropna=False)["time"].max().rename("last")
    both = runs.merge(last, left_on="workspace", right_index=True)
    return ~(both["time"] <= both["last"])
