"""Episodes: one problem failing a workspace's applies until one gets past it."""

from collections import defaultdict
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from tfstats.analysis.derived import once_per_history
from tfstats.analysis.exposure import RESOURCE, Exposure, exposure_of
from tfstats.analysis.timeline import finished_changes
from tfstats.common.frames import among, look_up, values_in
from tfstats.history import History

COLUMNS = [
    "problem_id",
    "workspace",
    "started_at",
    "ended_at",
    "retries",
    "hours",
    "ending",
    "first_run_id",
    "last_run_id",
]
_OF_APPLY = ["run_id", "time", "workspace", "workspace_source", "commit", "engine_version"]
_OPEN = -1


def episodes(history: History) -> pd.DataFrame:
    """One row for each episode: a problem failing a workspace's applies until one gets past it.

    The columns are `problem_id`, `workspace`, `started_at`, `ended_at`, `retries`, `hours`,
    `ending`, and the `first_run_id` and `last_run_id` that failed. An episode whose `ending` is
    `open` has no `ended_at` and no `hours`.
    """
    return episodes_in(history).table[COLUMNS]


@dataclass(slots=True)
class _Episode:
    problem_id: str
    failed_runs: list[int]
    addresses: set[object]  # those of its last failure
    cleared_by: int = _OPEN


@dataclass
class Episodes:
    """The episodes of an exposure, and what they make of each of its applies."""

    independent: pd.Series  # the apply is a trial of its own, and not a retry
    begins: pd.Series  # the apply begins an episode
    exposure: Exposure
    _found: list[_Episode]

    @cached_property
    def spans(self) -> pd.DataFrame:
        """`problem_id`, `failures`, and the positions `first`, `last` and `cleared_by`."""
        found = self._found
        columns = {
            "problem_id": pd.array([episode.problem_id for episode in found], "str"),
            "first": np.array([episode.failed_runs[0] for episode in found], int),
            "last": np.array([episode.failed_runs[-1] for episode in found], int),
            "cleared_by": np.array([episode.cleared_by for episode in found], int),
            "failures": np.array([len(episode.failed_runs) for episode in found], int),
        }
        return pd.DataFrame(columns)

    @cached_property
    def table(self) -> pd.DataFrame:
        """The `spans` with the public columns, and whether the workspace is `guessed`."""
        return _described(self.spans, self.exposure)

    @cached_property
    def failures(self) -> pd.DataFrame:
        """`episode`, `problem_id` and `run`, for each apply that an episode failed."""
        spans = self.spans
        numbers = spans.index.repeat(spans["failures"])
        runs = [run for episode in self._found for run in episode.failed_runs]
        table = spans.loc[numbers, ["problem_id"]].reset_index(names="episode")
        return table.assign(run=np.array(runs, int))

    @cached_property
    def inconsistencies(self) -> pd.DataFrame:
        """The fatal ones, with their incident's facts, their `_episode` and their `_attempt`.

        An attempt is an apply and its retries, which are one event as far as chance goes. An
        underscore keeps a working column apart from the user's labels.
        """
        rows = self.exposure.inconsistencies
        rows = rows[["run", "address", *RESOURCE, "attribute", "symptom", "kind"]]
        of_incident = ["problem_id", "key_attribute", "cause", "module"]
        rows = rows.join(look_up(rows, self.exposure.incidents, ["run", "address"], of_incident))
        rows = rows.join(self.independent.cumsum().rename("_attempt"), on="run")
        names = {"episode": "_episode", "key_attribute": "_key_attribute"}
        return rows.merge(self.failures, how="left").rename(columns=names)

    @cached_property
    def tries(self) -> pd.Series:
        """How many applies failed in each attempt."""
        return self.inconsistencies.groupby("_attempt")["run"].nunique()

    def holding(self, incidents: pd.DataFrame) -> pd.Series:
        """Which episodes some incidents belong to."""
        failures = self.failures.join(self.exposure.applies["run_id"], on="run")
        touched = failures.merge(incidents[["run_id", "problem_id"]])["episode"]
        return self.spans.index.to_series().isin(touched)


@once_per_history
def episodes_in(history: History) -> Episodes:
    """The episodes of all a history's incidents."""
    exposure = exposure_of(history)
    return episodes_of(exposure, exposure.incidents)


def episodes_of(exposure: Exposure, incidents: pd.DataFrame) -> Episodes:
    """The episodes of some of an exposure's incidents."""
    applies = exposure.applies
    failing: dict[int, dict[str, set[object]]] = defaultdict(dict)
    for run, problem, address in values_in(incidents, "run", "problem_id", "address"):
        failing[run].setdefault(problem, set()).add(address)
    finished = finished_changes(exposure.history, incidents["address"])
    independent = np.ones(len(applies), bool)
    begins = np.zeros(len(applies), bool)
    found: list[_Episode] = []
    ongoing_in: dict[int, dict[str, _Episode]] = defaultdict(dict)
    columns = ("run", "run_id", "sequence", "passed_whole")
    for run, run_id, sequence, passed_whole in values_in(applies, *columns):
        ongoing, now = ongoing_in[sequence], failing.get(run, {})
        if not ongoing and not now:
            continue
        has_new_problem = bool(now.keys() - ongoing.keys())
        begins[run] = has_new_problem
        independent[run] = has_new_problem or not ongoing
        for problem in ongoing.keys() - now.keys():
            if passed_whole or ongoing[problem].addresses <= finished[run_id]:
                ongoing.pop(problem).cleared_by = run
        for problem, addresses in now.items():
            if problem not in ongoing:
                ongoing[problem] = _Episode(problem, [], addresses)
                found.append(ongoing[problem])
            ongoing[problem].failed_runs.append(run)
            ongoing[problem].addresses = addresses
    return Episodes(pd.Series(independent), pd.Series(begins), exposure, found)


def tally(episodes: Episodes, old: pd.Series, new: pd.Series) -> pd.DataFrame:
    """Trials and episodes for each workspace, among the applies that `old` and `new` pick."""
    columns = {}
    for side, picked in (("old", old), ("new", new)):
        columns[f"{side}_applies"] = picked
        columns[f"{side}_trials"] = picked & episodes.independent
        columns[f"{side}_episodes"] = picked & episodes.begins
    return pd.DataFrame(columns).groupby(episodes.exposure.applies["workspace"], dropna=False).sum()


def repeated_by(incidents: pd.DataFrame, inconsistencies: pd.DataFrame) -> pd.DataFrame:
    """The `problem_id` and `run` for each of `Episodes.inconsistencies` that repeats a problem.

    That goes by resource type and attribute. A problem's id would change with the kind of error,
    with one more attribute, or with an engine that adds the provider's namespace.
    """
    fault = ["resource_type", "key_attribute"]
    problems = incidents[["problem_id", *fault]].drop_duplicates()
    faults = []
    for column in ("attribute", "_key_attribute"):
        is_named = among(inconsistencies[column], problems["key_attribute"])
        named = inconsistencies.loc[is_named, ["run", "resource_type", column]]
        faults.append(named.rename(columns={column: "key_attribute"}))
    return problems.merge(pd.concat(faults).drop_duplicates(), on=fault)[["problem_id", "run"]]


def _described(table: pd.DataFrame, exposure: Exposure) -> pd.DataFrame:
    provider = look_up(table, exposure.incidents, ["problem_id"], ["provider"])["provider"]

    def apply_at(column: str) -> pd.DataFrame:
        runs = exposure.applies[_OF_APPLY].reindex(table[column]).set_axis(table.index)
        return runs.assign(provider=provider)

    def with_version(runs: pd.DataFrame) -> pd.DataFrame:
        providers = exposure.history.providers
        return runs.join(look_up(runs, providers, ["run_id", "provider"], ["version"]))

    first = apply_at("first")
    last = with_version(apply_at("last"))
    clearing = with_version(apply_at("cleared_by"))
    is_open = table["cleared_by"] == _OPEN
    return table.assign(
        workspace=first["workspace"],
        started_at=first["time"],
        ended_at=clearing["time"],
        retries=table["failures"] - is_open,  # the apply that clears it is a retry too
        hours=(clearing["time"] - first["time"]).dt.total_seconds() / 3600,
        ending=_endings(last, clearing).mask(is_open, "open"),
        first_run_id=first["run_id"],
        last_run_id=last["run_id"],
        guessed=first["workspace_source"] == "folder",
    )


def _endings(last: pd.DataFrame, clearing: pd.DataFrame) -> pd.Series:
    """What differed between each episode's last failure and the apply that cleared it."""

    def changed(column: str) -> pd.Series:
        return last[column].notna() & clearing[column].notna() & (last[column] != clearing[column])

    endings = {
        "upgrade": changed("version") | changed("engine_version"),
        "edit": changed("commit"),
        "same_commit": last["commit"] == clearing["commit"],
    }
    return pd.Series(np.select(list(endings.values()), list(endings), "cleared"), last.index, "str")
