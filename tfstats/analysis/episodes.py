"""Episodes: one problem failing a workspace's applies until one gets past it."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from tfstats.analysis.exposure import Exposure
from tfstats.frames import among, look_up

ENDINGS = {
    "same_commit": "cleared on the same commit",
    "edit": "cleared after an edit",
    "upgrade": "cleared after an upgrade",
    "cleared": "cleared, with no commits to say how",
    "open": "not cleared yet",
}
_OF_APPLY = ["run_id", "time", "workspace", "workspace_source", "commit", "engine_version"]


@dataclass(slots=True)
class _Episode:
    problem_id: str
    first: int
    last: int
    addresses: set[object]
    failures: int = 1
    cleared_by: int = -1


@dataclass
class Episodes:
    # For each apply: whether it is a trial of its own rather than a retry, and whether it failed.
    independent: pd.Series
    begins: pd.Series
    _found: list[_Episode]
    _exposure: Exposure

    @cached_property
    def table(self) -> pd.DataFrame:
        return _table(self._found, self._exposure)


def episodes_of(exposure: Exposure, incidents: pd.DataFrame | None = None) -> Episodes:
    """The episodes of `incidents`, which are by default all that the exposure holds."""
    incidents = exposure.incidents if incidents is None else incidents
    applies = exposure.applies
    failing: dict[int, dict[str, set[object]]] = defaultdict(lambda: defaultdict(set))
    for run, problem, address in _rows(incidents, "run", "problem_id", "address"):
        failing[run][problem].add(address)
    finished = _finished_in_failed_applies(exposure, incidents)
    independent, begins = np.ones(len(applies), bool), np.zeros(len(applies), bool)
    found: list[_Episode] = []
    ongoing: dict[str, _Episode] = {}
    places = applies["workspace"].factorize()[0].tolist()
    for run, succeeded in enumerate((applies["outcome"] == "succeeded").tolist()):
        if run and places[run] != places[run - 1]:
            ongoing = {}
        if not ongoing and run not in failing:
            continue
        now = failing.get(run, {})
        begins[run] = any(problem not in ongoing for problem in now)
        independent[run] = begins[run] or not ongoing
        for problem, episode in list(ongoing.items()):
            if problem in now:
                episode.last, episode.addresses = run, now[problem]
                episode.failures += 1
            elif succeeded or episode.addresses <= finished.get(run, set()):
                ongoing.pop(problem).cleared_by = run
        for problem in now:
            if problem not in ongoing:
                ongoing[problem] = _Episode(problem, run, run, now[problem])
                found.append(ongoing[problem])
    return Episodes(pd.Series(independent), pd.Series(begins), found, exposure)


def _rows(table: pd.DataFrame, *columns: str) -> Iterator[tuple[Any, ...]]:
    return zip(*(table[column].tolist() for column in columns), strict=True)


def _finished_in_failed_applies(
    exposure: Exposure, incidents: pd.DataFrame
) -> dict[int, set[object]]:
    """An apply can get past one resource and still fail on another."""
    changes, applies = exposure.history.changes, exposure.applies
    done = changes[(changes["status"] == "done") & among(changes["address"], incidents["address"])]
    done = done.merge(applies.loc[applies["outcome"] == "failed", ["run_id", "run"]], on="run_id")
    finished: dict[int, set[object]] = defaultdict(set)
    for run, address in _rows(done, "run", "address"):
        finished[run].add(address)
    return finished


def _table(found: list[_Episode], exposure: Exposure) -> pd.DataFrame:
    table = pd.DataFrame(
        [(e.problem_id, e.first, e.last, e.cleared_by, e.failures) for e in found],
        columns=["problem_id", "first", "last", "cleared_by", "failures"],
    ).astype({"problem_id": "str", "first": int, "last": int, "cleared_by": int, "failures": int})
    provider = look_up(table, exposure.incidents, ["problem_id"], ["provider"])["provider"]

    def apply_at(column: str) -> pd.DataFrame:
        runs = exposure.applies[_OF_APPLY].reindex(table[column]).set_axis(table.index)
        runs["provider"] = provider
        versions = look_up(runs, exposure.history.providers, ["run_id", "provider"], ["version"])
        return runs.join(versions)

    first, last, clear = apply_at("first"), apply_at("last"), apply_at("cleared_by")
    is_open = table["cleared_by"] < 0

    def changed(column: str) -> pd.Series:
        return last[column].notna() & clear[column].notna() & (last[column] != clear[column])

    ending = np.select(
        [
            is_open,
            changed("version") | changed("engine_version"),
            changed("commit"),
            last["commit"] == clear["commit"],
        ],
        ["open", "upgrade", "edit", "same_commit"],
        "cleared",
    )
    hours = (clear["time"].fillna(last["time"]) - first["time"]).dt.total_seconds() / 3600
    return table.assign(
        workspace=first["workspace"],
        guessed=first["workspace_source"] == "folder",
        started_at=first["time"],
        retries=table["failures"] - is_open,
        hours=hours,
        ending=pd.Series(ending, table.index, "str"),
    )
