"""`tfstats.drift`: what main's plans want, and no apply has made."""

import pandas as pd

from tfstats.analysis.derived import once_per_history
from tfstats.analysis.timeline import timeline
from tfstats.common.frames import among, look_up
from tfstats.history import History

COLUMNS = ["workspace", "address", "action", "attributes", "since", "plans", "file", "line"]
_ACTIONS = ["create", "update", "replace", "delete", "import", "remove"]
_OF_CHANGE = ["run_id", "address", "action", "status", "line", "attributes", "keys", "is_computed"]
_CHANGE = ["sequence", "address", "action"]


def drift(history: History) -> pd.DataFrame:
    """One row for each change that a workspace's newest plan of main wants, and no apply has made.

    `since` and `plans` go back over main's plans that wanted it without a break. A change that is
    made in every run, such as one to a `timestamp()`, is not drift.
    """
    return drift_in(history)[COLUMNS]


@once_per_history
def drift_in(history: History) -> pd.DataFrame:
    """The drift, with the `url` of its plan and the number of `days` on which it was wanted."""
    runs = timeline(history)
    runs = runs.assign(position=runs.index)
    applies = runs[runs["is_apply"]]
    # A whole apply leaves nothing that an earlier plan wanted.
    last_whole = runs["position"].where(runs["is_apply"] & runs["passed_whole"])
    is_later = ~(runs["position"] < last_whole.groupby(runs["sequence"]).transform("max"))
    plans = runs[runs["is_plan"] & runs["is_main"] & runs["passed_whole"] & is_later]
    plans = plans.assign(age=plans.groupby("sequence").cumcount(ascending=False))

    changes = history.changes.loc[history.changes["action"].isin(_ACTIONS), _OF_CHANGE]
    wanted = plans[["run_id", "workspace", "sequence", "position", "age", "time", "file", "url"]]
    wanted = wanted.merge(changes).sort_values("age", kind="stable")
    made = changes[(changes["status"] == "done") & among(changes["address"], wanted["address"])]
    made = applies[["run_id", "sequence", "position"]].merge(made)[::-1]
    last_made = look_up(wanted, made, ["sequence", "address"], ["position"])
    recurs = wanted["is_computed"] & _made_alike(wanted, made)
    wanted = wanted[~(last_made["position"] > wanted["position"]) & ~recurs]

    unbroken = wanted[wanted["age"] == wanted.groupby(_CHANGE).cumcount()]
    groups = unbroken.assign(day=unbroken["time"].dt.floor("D")).groupby(_CHANGE)
    table = unbroken.assign(
        since=groups["time"].transform("min"),
        plans=groups["age"].transform("size"),
        days=groups["day"].transform("nunique"),
    )
    table = table[table["age"] == 0].drop_duplicates(["workspace", "address"])
    return table.sort_values(["workspace", "line"], ignore_index=True)[[*COLUMNS, "url", "days"]]


def _made_alike(wanted: pd.DataFrame, made: pd.DataFrame) -> pd.Series:
    """Whether nothing shows the last apply of each resource to have changed other keys."""
    last = look_up(wanted, made[made["is_computed"]], _CHANGE, ["keys"])
    return last["keys"].isna() | (last["keys"] == wanted["keys"])
