"""Failed runs by week and cause, for `charts.weeks`."""

import pandas as pd

from tfstats import templates
from tfstats.analysis.exposure import exposure_of
from tfstats.analysis.onset import Onsets
from tfstats.common.times import week_of
from tfstats.history import History
from tfstats.reports.trouble import Trouble
from tfstats.reports.troubles import stories_in, stories_of_runs

_MOST_IN_KEY = 3


def inconsistencies_by_week(
    history: History, wanted: pd.Series, problems: pd.DataFrame, onsets: Onsets
) -> pd.DataFrame:
    """The `wanted` applies that failed on an inconsistency, each under the first of `problems`."""
    applies = exposure_of(history).applies
    applies = applies[wanted & applies["exposed"]]
    stories = stories_of_runs(history.incidents, problems)
    first_story = {run_id: keys[0] for run_id, keys in stories.items()}
    failure_ids = applies["run_id"].map(first_story).astype("str").where(applies["affected"])
    names = {
        key: templates.words("entries", "subject", story)
        for key, story in stories_in(problems).items()
    }
    return _by_week(applies["time"], failure_ids, names, onsets)


def troubles_by_week(runs: pd.DataFrame, troubles: list[Trouble], onsets: Onsets) -> pd.DataFrame:
    """Those of some rows of the timeline that failed, each under the gravest of its troubles."""
    names: dict[str, str] = {}
    failure_ids: dict[str, str] = {}  # by `run_id`
    for trouble in reversed(troubles):
        if trouble.runs and trouble.failure_id:
            names[trouble.failure_id] = templates.words("entries", "name", trouble)
            failure_ids |= {run.run_id: trouble.failure_id for run in trouble.runs}
    return _by_week(runs["time"], runs["run_id"].map(failure_ids).astype("str"), names, onsets)


def _by_week(
    times: pd.Series, failure_ids: pd.Series, names: dict[str, str], onsets: Onsets
) -> pd.DataFrame:
    """`week`, `problem`, `note` and `affected`, for runs that failed if they have an id.

    A week with no failure has one row with no problem. The problems that failed the newest week
    come first, and then the commonest.
    """
    days = times.dt.floor("D")
    weeks = days.map({day: week_of(day) for day in days.dropna().unique()}).astype("str")
    table = pd.DataFrame({"week": weeks, "id": failure_ids, "affected": failure_ids.notna()})
    table = table.groupby(["week", "id"], dropna=False, as_index=False).sum()
    total = table.groupby("id")["affected"].transform("sum")
    is_current = table["id"].isin(table.loc[table["week"] == table["week"].max(), "id"])
    table = table.assign(weight=total * (1 + is_current)).sort_values("weight", ascending=False)
    notes = {
        key: templates.words("onset", "in_short", onsets.finding(key), with_commit=False)
        for key in table["id"].dropna().unique()[:_MOST_IN_KEY]
    }
    table["problem"] = table["id"].map(names).astype("str").str.replace("`", "")
    table["note"] = table["id"].map(notes).astype("str").str.replace("`", "")
    return table[["week", "problem", "note", "affected"]].reset_index(drop=True)
