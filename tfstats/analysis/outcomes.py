"""How many applies did not succeed, for whatever reason."""

from dataclasses import dataclass

import pandas as pd

from tfstats.analysis.exposure import exposure_of
from tfstats.analysis.timeline import timeline
from tfstats.common.frames import among, look_up
from tfstats.errors import TfstatsError
from tfstats.history import History

COUNTS = ["applies", "unsuccessful", "cut_off", "inconsistent"]


@dataclass(frozen=True)
class Outcomes:
    applies: int
    unsuccessful: int  # those that failed or were cut off
    cut_off: int
    inconsistent: int

    @classmethod
    def of(cls, applies: pd.DataFrame) -> "Outcomes":
        return cls(*(int(applies[name].sum()) for name in COUNTS))


def applies_of(history: History) -> pd.DataFrame:
    """One row for each apply that was not cancelled: `run_id`, `time`, and a flag for each count.

    A run that failed before it showed its command is taken for an apply that never started.
    """
    runs, exposed = timeline(history), exposure_of(history).applies
    never_started = runs["failed"] & runs["command"].isna() & ~runs["is_plan"] & ~runs["is_draft"]
    runs = runs[(runs["is_apply"] & (runs["ended"] | runs["cut_off"])) | never_started]
    return runs[["run_id", "time", "cut_off"]].assign(
        applies=True,
        unsuccessful=runs["failed"] | runs["cut_off"],
        inconsistent=among(runs["run_id"], exposed["run_id"][exposed["affected"]]),
    )


def outcomes_by(history: History, applies: pd.DataFrame, column: str) -> pd.DataFrame:
    """The counts of some applies, for each value in a column of `runs`."""
    if column not in history.runs or column in COUNTS:
        raise TfstatsError(f"cannot group by {column!r}; choose a label or a column of runs")
    groups = look_up(applies, history.runs, ["run_id"], [column])[column]
    return applies[COUNTS].groupby(groups, dropna=False).sum().reset_index()
