"""How a failure in one log has fared in a history, for `explain --history`."""

from dataclasses import asdict, dataclass
from functools import cached_property

import pandas as pd

from tfstats.analysis.episodes import episodes_in
from tfstats.analysis.failures import failures_in
from tfstats.analysis.onset import Onsets
from tfstats.analysis.onset_weighing import Finding
from tfstats.analysis.ordinary_errors import errors_met
from tfstats.analysis.problems import dated_incidents
from tfstats.common.addresses import short_name
from tfstats.common.formats import ENDINGS, or_unknown
from tfstats.common.frames import Record, records
from tfstats.history import History
from tfstats.reports.explain.answer import EarlierFailure, Seen


@dataclass(frozen=True)
class Fared:
    """`history` and `onset` are as in `explain --json`."""

    history: Seen | None = None
    onset: Record | None = None
    found: Finding | None = None


NO_PAST = Fared()


class Past:
    """A history, asked about one failure after another."""

    def __init__(self, history: History) -> None:
        self._history, self._onsets = history, Onsets(history)
        self._fared: dict[str, Fared] = {}

    def of_incident(self, incident: Record) -> Fared:
        problem_id = incident["problem_id"]
        if problem_id not in self._fared:
            runs = self._like(incident).drop_duplicates("run_id")
            episodes = episodes_in(self._history).table
            episodes = episodes[episodes["problem_id"].isin(runs["problem_id"].unique())]
            endings = {name: int((episodes["ending"] == name).sum()) for name in ENDINGS}
            history = _seen_in(runs, endings, is_guessed=episodes["guessed"])
            self._fared[problem_id] = self._with_onset(history, runs["problem_id"])
        return self._fared[problem_id]

    def of_error(self, failure_id: str) -> Fared:
        if failure_id not in self._fared:
            runs = self._errors[self._errors["failure_id"] == failure_id]
            history = _seen_in(runs, {}, is_guessed=runs["workspace_source"] == "folder")
            self._fared[failure_id] = self._with_onset(history, runs["failure_id"])
        return self._fared[failure_id]

    def cause_of_knock_on(self, run_id: str) -> EarlierFailure | None:
        """The unfixed failure that a run's stale plan or held lock followed, if there was one."""
        return self._causes.get(run_id)

    def _like(self, incident: Record) -> pd.DataFrame:
        seen = self._incidents
        provider: str | None = incident["provider"]
        if not provider or "/" in provider:
            return seen[seen["problem_id"] == str(incident["problem_id"])]
        # One log alone may not know the namespace.
        is_like: pd.Series = seen["provider"].fillna("").map(short_name) == provider
        for column in ("resource_type", "kind", "key_attribute"):
            is_like &= seen[column].fillna("") == (incident[column] or "")
        return seen[is_like]

    def _with_onset(self, history: Seen, failure_ids: pd.Series) -> Fared:
        if failure_ids.empty:
            return Fared(history)
        commonest = failure_ids.mode()[0]
        onset = self._onsets.of(commonest)
        as_json = asdict(onset) | {"date": onset.date and onset.date.isoformat()}
        return Fared(history, as_json, self._onsets.finding(commonest))

    @cached_property
    def _incidents(self) -> pd.DataFrame:
        return dated_incidents(self._history)

    @cached_property
    def _errors(self) -> pd.DataFrame:
        return errors_met(self._history)

    @cached_property
    def _causes(self) -> dict[str, EarlierFailure]:
        failures = failures_in(self._history)
        knock_ons = failures[failures["is_knock_on"]]
        causes = failures.loc[knock_ons["cause"], ["failure_id", "summary", "file", "line"]]
        earlier = [EarlierFailure(**row) for row in records(causes)]
        return dict(zip(knock_ons["run_id"], earlier, strict=True))


def _seen_in(runs: pd.DataFrame, endings: dict[str, int], *, is_guessed: pd.Series) -> Seen:
    versions = runs.groupby("provider_version", dropna=False, observed=True).size()
    times = runs["started_at"].dropna()
    return Seen(
        runs=len(runs),
        workspaces=list(map(or_unknown, runs["workspace"].value_counts(dropna=False).index)),
        versions={or_unknown(version): int(count) for version, count in versions.items()},
        first_seen=times.min().isoformat() if len(times) else None,
        last_seen=times.max().isoformat() if len(times) else None,
        episodes=endings,
        workspaces_guessed=bool(is_guessed.any()),
    )
