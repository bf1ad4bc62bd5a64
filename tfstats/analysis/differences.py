"""What differed between two runs of a workspace, such as its last good one and its first bad."""

from collections import defaultdict
from dataclasses import dataclass
from datetime import datetime
from typing import NamedTuple

import pandas as pd

from tfstats import templates
from tfstats.analysis.timeline import timeline
from tfstats.common.formats import ENGINE_NAMES
from tfstats.common.frames import Record, among, records
from tfstats.history import History

COLUMNS = ["problem_id", "workspace", "last_good_at", "started_at", "changed", "url", "file"]

Versions = dict[tuple[str, str], str]  # by the kind of their owner, and its name


class Move(NamedTuple):
    kind: str  # provider, module or engine
    name: str
    old: str
    new: str


@dataclass(frozen=True)
class Difference:
    """A workspace's first run with a problem, against its last good one."""

    problem_id: str
    workspace: str | None
    last_good_at: datetime | None
    started_at: datetime | None
    changed: str  # all of it, in words
    url: str | None
    file: str
    moved: list[Move]
    commit: str | None  # the bad run's, if the good one had another


def differences(history: History, incidents: pd.DataFrame, most: int) -> list[Difference]:
    """One for each problem and each of its first `most` workspaces with a good run before."""
    runs = timeline(history)
    is_good = (runs["outcome"] == "succeeded") & ~runs["command"].isin(["plan", "test"])
    last_good = runs.index.to_series().where(is_good).groupby(runs["sequence"]).ffill()
    pairs = runs[["run_id", "workspace", "time"]].assign(bad=runs.index, good=last_good)
    pairs = pairs[runs["ended"] & ~runs["is_draft"]]
    pairs = pairs.merge(incidents[["run_id", "problem_id"]].drop_duplicates())
    pairs = pairs.drop_duplicates(["problem_id", "workspace"]).dropna(subset="good")
    pairs = pairs.sort_values("time", kind="stable").groupby("problem_id").head(most)

    good_runs = runs.loc[pairs["good"].astype(int)]
    bad_runs = runs.loc[pairs["bad"]]
    versions = _versions(history, pd.concat([good_runs, bad_runs]))
    compared = zip(pairs["problem_id"], records(good_runs), records(bad_runs), strict=True)
    return [_difference(problem, good, bad, versions) for problem, good, bad in compared]


def as_table(found: list[Difference]) -> pd.DataFrame:
    return pd.DataFrame(map(vars, found), columns=COLUMNS)


def _difference(
    problem_id: str, good: Record, bad: Record, versions: dict[str, Versions]
) -> Difference:
    before, after = versions[good["run_id"]], versions[bad["run_id"]]
    shared = [owner for owner in after if owner in before]
    differing = [owner for owner in shared if before[owner] != after[owner]]
    moved = [Move(*owner, old=before[owner], new=after[owner]) for owner in differing]
    return Difference(
        problem_id=problem_id,
        workspace=bad["workspace"],
        last_good_at=good["time"],
        started_at=bad["time"],
        changed=templates.words("onset", "difference", good, bad, moved, bool(shared)),
        url=bad["url"],
        file=bad["file"],
        moved=moved,
        commit=bad["commit"] if good["commit"] not in (None, bad["commit"]) else None,
    )


def _versions(history: History, runs: pd.DataFrame) -> dict[str, Versions]:
    """By `run_id`, the versions that each of some runs' logs gives."""
    versions: dict[str, Versions] = defaultdict(dict)
    for kind, table in (("provider", history.providers), ("module", history.modules)):
        is_wanted = among(table["run_id"], runs["run_id"]) & table["version"].notna()
        for row in records(table[is_wanted]):
            versions[row["run_id"]][kind, row[kind]] = row["version"]
    for run in records(runs.dropna(subset="engine_version")):
        name = ENGINE_NAMES.get(run["engine"], "version")
        versions[run["run_id"]]["engine", ""] = f"{name} {run['engine_version']}"
    return versions
