"""The seven tables that `load` returns."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import date
from html import escape

import pandas as pd

from tfstats import schema
from tfstats.frames import Tables, keep_runs
from tfstats.globs import fits_any
from tfstats.phrases import count
from tfstats.times import span

Moment = str | date | None


@dataclass(frozen=True, eq=False, repr=False)
class History:
    """What was read from a set of logs. Every table is a plain DataFrame; see docs/tables.md."""

    runs: pd.DataFrame
    providers: pd.DataFrame
    changes: pd.DataFrame
    inconsistencies: pd.DataFrame
    incidents: pd.DataFrame
    errors: pd.DataFrame
    files: pd.DataFrame
    trust_mtime: bool = False

    def narrow(
        self,
        *,
        since: Moment = None,
        until: Moment = None,
        workspace: str | Iterable[str] | None = None,
        exclude: str | Iterable[str] | None = None,
    ) -> "History":
        """Keep the runs between two dates, both included, in or out of workspace patterns.

        A run with no trusted time is in no range of dates. Patterns are globs, like `prod/*`.
        """
        wanted = between(trusted_times(self), since, until)
        if workspace:
            wanted &= matching(self.runs["workspace"], workspace)
        if exclude:
            wanted &= ~matching(self.runs["workspace"], exclude)
        if wanted.all():
            return self
        return History(**keep_runs(tables_of(self), wanted), trust_mtime=self.trust_mtime)

    def __repr__(self) -> str:
        sizes = (f"  {name:<16}{len(table):>10,}" for name, table in tables_of(self).items())
        return "\n".join([f"<History: {describe(self)}>", *sizes])

    def _repr_html_(self) -> str:
        rows = "".join(
            f"<tr><th>.{name}</th><td>{len(table):,}</td>"
            f"<td style='text-align:left'>{escape(', '.join(map(str, table.columns)))}</td></tr>"
            for name, table in tables_of(self).items()
        )
        head = "<tr><th>table</th><th>rows</th><th style='text-align:left'>columns</th></tr>"
        return f"<p><b>History</b>: {describe(self)}</p><table>{head}{rows}</table>"


def describe(history: History) -> str:
    runs, times = history.runs, trusted_times(history).dropna()
    dates = f"{times.min():%Y-%m-%d} to {times.max():%Y-%m-%d}" if len(times) else "undated"
    workspaces = count(runs["workspace"].nunique(), "workspace")
    simulated = ", simulated" if runs["simulated"].any() else ""
    return f"{count(len(runs), 'run')} in {workspaces}, {dates}{simulated}"


def tables_of(history: History) -> Tables:
    return {name: getattr(history, name) for name in schema.TABLES}


def trusted_times(history: History) -> pd.Series:
    """Each run's start, unless it is only a guess from the file's modification time."""
    runs = history.runs
    return runs["started_at"].where((runs["time_source"] != "mtime") | history.trust_mtime)


def between(times: pd.Series, since: Moment, until: Moment) -> pd.Series:
    wanted = pd.Series(True, times.index)
    if since:
        wanted &= times >= span(since)[0]
    if until:
        start, end = span(until)
        wanted &= times < end if end > start else times <= end
    return wanted


def matching(values: pd.Series, patterns: str | Iterable[str]) -> pd.Series:
    """Which values equal one of the patterns, or match it as a glob."""
    globs = [str(patterns)] if isinstance(patterns, str | int) else list(map(str, patterns))
    names = [name for name in values.dropna().unique() if fits_any(name, globs)]
    return values.isin(names)
