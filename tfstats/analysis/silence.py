"""The workspaces that used to run, and have stopped."""

from datetime import datetime, timedelta

import pandas as pd

from tfstats.analysis.timeline import timeline
from tfstats.history import History

IDLE_AFTER = timedelta(weeks=6)  # so that a workspace that applies monthly is not idle
_FEWEST_DAYS, _RECENT_DAYS = 6, 30  # with a run, that show a workspace's pace
_SHORTEST, _TIMES_LONGEST_PAUSE = timedelta(days=3), 3


def silent_workspaces(history: History, now: datetime | None) -> pd.DataFrame:
    """Each `workspace` whose `last_run_at` is three times as long ago as its longest recent pause.

    One that was destroyed, or has long been idle, is not missed. The newest run gives the `url`,
    `file` and `line`.
    """
    runs = timeline(history).dropna(subset=["workspace", "time"])
    runs = runs[~runs["is_draft"]]
    days = runs.assign(day=runs["time"].dt.floor("D"))
    days = days.drop_duplicates(["workspace", "day"], keep="last")
    days = days.groupby("workspace").tail(_RECENT_DAYS)
    pauses = days.groupby("workspace")["day"].diff().groupby(days["workspace"])
    days = days.assign(longest=pauses.transform("max"), days=pauses.transform("size"))
    last = days.drop_duplicates("workspace", keep="last")
    silence = (now or last["time"]) - last["time"]
    is_overdue = (silence > _SHORTEST) & (silence > _TIMES_LONGEST_PAUSE * last["longest"])
    is_missed = (last["days"] >= _FEWEST_DAYS) & (last["command"] != "destroy")
    table = last[is_overdue & is_missed & (silence < IDLE_AFTER)].sort_values("time")
    table = table.rename(columns={"time": "last_run_at"})
    return table[["workspace", "last_run_at", "url", "file", "line"]].reset_index(drop=True)
