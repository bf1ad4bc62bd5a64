"""The deprecation warnings that workspaces have not dealt with yet."""

import pandas as pd

from tfstats.analysis.exposure import APPLY_COMMANDS, runs_in_order
from tfstats.history import History

_SAME_WARNING = ["workspace", "resource_type", "attribute", "summary"]


def outstanding_deprecations(history: History, runs: pd.Series | None = None) -> pd.DataFrame:
    """One row for each warning that a workspace still prints, in all its runs or some `runs`.

    Only a run that succeeded can show that a warning has gone, since any other may have stopped
    before printing it. The columns are those of `deprecations`, and `workspace`, `file` and `url`.
    """
    wanted = history.runs["command"] != "test"
    if history.deprecations.empty:
        return history.deprecations.assign(workspace=None, file=None, url=None)
    ordered = runs_in_order(history, wanted if runs is None else wanted & runs)
    position, sequence = ordered.index.to_series(), ordered["sequence"]
    passed = (ordered["outcome"] == "succeeded") & ordered["command"].notna()
    # An apply of a saved plan prints only some warnings again, so its plan speaks for it.
    follows_plan = ordered["command"].groupby(sequence).shift() == "plan"
    begins = position - (follows_plan & ordered["command"].isin(APPLY_COMMANDS))
    is_current = position >= begins.where(passed, -1).groupby(sequence).transform("max")

    places = ordered[["run_id", "workspace", "file", "url"]].assign(is_current=is_current)
    warnings = places.merge(history.deprecations)
    # The engine shows one of several like warnings, so an earlier one may only be hidden now.
    hiding = warnings["folded"].where(warnings["is_current"], 0).fillna(0)
    hidden_now = hiding.groupby([warnings["workspace"], warnings["summary"]], dropna=False)
    may_be_hidden = hidden_now.transform("max") >= warnings["folded"].fillna(0).clip(lower=1)
    still = warnings[warnings["is_current"] | may_be_hidden].drop(columns="is_current")
    return still.drop_duplicates(_SAME_WARNING, keep="last").reset_index(drop=True)
