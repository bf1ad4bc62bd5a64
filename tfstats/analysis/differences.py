"""What differed between two runs of a workspace, such as its last good one and its first bad."""

from collections import defaultdict

import pandas as pd

from tfstats import templates
from tfstats.analysis.timeline import timeline
from tfstats.common.formats import ENGINE_NAMES
from tfstats.common.frames import Record, among, records
from tfstats.history import History

COLUMNS = ["problem_id", "workspace", "last_good_at", "started_at", "changed", "url", "file"]

Versions = dict[tuple[str, str], str]  # by the kind of their owner, and its name


def differences(history: History, incidents: pd.DataFrame, most: int) -> pd.DataFrame:
    """A row for each problem and each of its first `most` workspaces with a good run before.

    Besides `COLUMNS`, `moved` has (kind, name, old, new) for each version that differs, and
    `commit` is the bad run's, if the good one had another.
    """
    runs = timeline(history)
    is_good = (runs["outcome"] == "succeeded") & ~runs["command"].isin(["plan", "test"])
    last_good = runs.index.to_series().where(is_good).groupby(runs["sequence"]).ffill()
    pairs = runs[["run_id", "workspace", "time"]].assign(bad=runs.index, good=last_good)
    pairs = pairs[runs["ended"] & ~runs["is_draft"]].merge(
        incidents[["run_id", "problem_id"]].drop_duplicates()
    )
    pairs = pairs.drop_duplicates(["problem_id", "workspace"]).dropna(subset="good")
    pairs = pairs.sort_values("time", kind="stable").groupby("problem_id").head(most)

    good_runs, bad_runs = (runs.loc[pairs[side].astype(int)] for side in ("good", "bad"))
    versions = _versions(history, pd.concat([good_runs, bad_runs]))
    rows = [
        _difference(good, bad, versions) | {"problem_id": problem}
        for problem, good, bad in zip(
            pairs["problem_id"], records(good_runs), records(bad_runs), strict=True
        )
    ]
    return pd.DataFrame(rows, columns=[*COLUMNS, "moved", "commit"])


def _difference(good: Record, bad: Record, versions: dict[str, Versions]) -> Record:
    before, after = versions[good["run_id"]], versions[bad["run_id"]]
    shared = [owner for owner in after if owner in before]
    moved = [
        (*owner, before[owner], after[owner]) for owner in shared if before[owner] != after[owner]
    ]
    return bad | {
        "last_good_at": good["time"],
        "started_at": bad["time"],
        "moved": moved,
        "commit": bad["commit"] if good["commit"] not in (None, bad["commit"]) else None,
        "changed": templates.words("onset", "difference", good, bad, moved, bool(shared)),
    }


def _versions(history: History, runs: pd.DataFrame) -> dict[str, Versions]:
    """By `run_id`, the versions that each of some runs' logs gives."""
    versions: dict[str, Versions] = defaultdict(dict)
    for kind, table in (("provider", history.providers), ("module", history.modules)):
        for row in records(
            table[among(table["run_id"], runs["run_id"]) & table["version"].notna()]
        ):
            versions[row["run_id"]][kind, row[kind]] = row["version"]
    for run in records(runs.dropna(subset="engine_version")):
        name = ENGINE_NAMES.get(run["engine"], "version")
        versions[run["run_id"]]["engine", ""] = f"{name} {run['engine_version']}"
    return versions
