"""Which side of an upgrade each run is on, and what else moved with it."""

from collections import defaultdict
from collections.abc import Collection

import pandas as pd

from tfstats.analysis.exposure import exposure_of
from tfstats.analysis.timeline import timeline
from tfstats.common.frames import among, look_up
from tfstats.history import History
from tfstats.upgrade.subject import Subject, are_different, versions_used


def runs_with_versions(history: History, subject: Subject) -> pd.DataFrame:
    """The timeline less its tests, with each run's `version` of the subject and its `side`."""
    runs, used = timeline(history), versions_used(history)
    runs = runs.join(look_up(runs, used[used["subject"] == subject.name], ["run_id"], ["version"]))
    sides = {version: subject.side_of(version) for version in runs["version"].dropna().unique()}
    runs["side"] = runs["version"].map(sides).astype("str")
    return runs[runs["command"] != "test"]


def on_each_side(history: History, subject: Subject) -> pd.DataFrame:
    """The `runs_with_versions` that are no drafts.

    `side` is `old`, `new`, or `between` in a workspace that has got no further; a run on either of
    the last two is `upgraded`. `changed_subject` marks the applies that changed its resources.
    """
    runs = runs_with_versions(history, subject)
    runs = runs[~runs["is_draft"]]
    side = runs["side"]
    has_arrived = side.isin(["new", "beyond"]).groupby(runs["workspace"], dropna=False)
    is_left_behind = (side == "between") & has_arrived.transform("any")
    side = side.mask(is_left_behind | (side == "beyond"))
    return runs.assign(
        side=side,
        upgraded=side.isin(["new", "between"]),
        changed_subject=among(runs["run_id"], types_changed(history, subject)["run_id"]),
    )


def types_changed(history: History, subject: Subject) -> pd.DataFrame:
    """The `run`, `run_id` and `resource_type` of each change that an apply made to a subject."""
    exposure = exposure_of(history)
    types = exposure.resources.loc[subject.owns(exposure.resources), ["run", "resource_type"]]
    return types.drop_duplicates().join(exposure.applies["run_id"], on="run")


def moved_in(
    history: History, subject: Subject, runs: pd.DataFrame, run_ids: Collection[str]
) -> dict[str, frozenset[str]]:
    """For some upgraded runs, the subject and all else that has moved since the old version."""
    moved = defaultdict(set, {run_id: {subject.name} for run_id in run_ids})
    used = versions_used(history).dropna()
    used = used[used["subject"] != subject.name]
    used = used[used.groupby("subject")["version"].transform("nunique") > 1]
    if moved and len(used):
        # What was applied comes before what was only planned, perhaps on another branch.
        old = runs[runs["side"] == "old"]
        old = old.assign(applied=old["is_apply"] & old["passed_whole"])
        old = old.sort_values("applied", kind="stable")[["run_id", "workspace"]].merge(used)
        later = runs.loc[runs["run_id"].isin(list(moved)), ["run_id", "workspace"]].merge(used)
        before = look_up(later, old[::-1], ["workspace", "subject"], ["version"])["version"]
        later = later.assign(before=before).dropna(subset="before")
        for run_id, name, version, earlier in later.drop(columns="workspace").to_numpy():
            if are_different(version, earlier):
                moved[run_id].add(name)
    return {run_id: frozenset(names) for run_id, names in moved.items()}
