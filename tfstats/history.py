"""The tables that `load` returns."""

from collections.abc import Iterable, Mapping
from dataclasses import KW_ONLY, dataclass, replace
from datetime import date
from typing import NamedTuple

import pandas as pd

from tfstats import schema, templates
from tfstats.common.addresses import fits_any
from tfstats.common.formats import count, list_in_words
from tfstats.common.frames import Tables, among, keep_runs
from tfstats.common.times import span
from tfstats.errors import TfstatsError

Moment = str | date | None
Globs = str | Iterable[str] | None

_EVER = "1970-01-01"  # which, like any date, leaves out the undated runs


@dataclass(frozen=True)
class Filters:
    """The arguments of one call of `narrow`."""

    since: Moment
    until: Moment
    workspace: list[str]
    exclude: list[str]
    where: dict[str, list[str]]  # the globs for each label

    def options(self) -> dict[str, list[str]]:
        """The values that were given, by name, leaving aside the labels."""
        given = {
            "since": as_list(str(self.since or "")),
            "until": as_list(str(self.until or "")),
            "workspace": self.workspace,
            "exclude": self.exclude,
        }
        return {name: values for name, values in given.items() if values}


class Narrowing(NamedTuple):
    """Where a narrowed history came from, so that a page can name its filters."""

    whole: "History"
    steps: tuple[Filters, ...]


@dataclass(frozen=True, eq=False, repr=False)
class History:
    """What was read from a set of logs. Every table is a plain DataFrame; see docs/tables.md."""

    runs: pd.DataFrame
    providers: pd.DataFrame
    changes: pd.DataFrame
    inconsistencies: pd.DataFrame
    incidents: pd.DataFrame
    errors: pd.DataFrame
    modules: pd.DataFrame
    deprecations: pd.DataFrame
    side_changes: pd.DataFrame
    files: pd.DataFrame
    _: KW_ONLY
    trust_mtime: bool = False
    # The history that `narrow` was called on to give this one, and the arguments of that call.
    _narrowing: "tuple[History, Filters] | None" = None
    # What to type after a command to read the same logs; None where nothing would.
    _arguments: tuple[str, ...] | None = None
    # The workspace that is guessed for a log in the very folder that was loaded.
    _top_workspace: str | None = None

    def narrow(
        self,
        *,
        since: Moment = None,
        until: Moment = None,
        workspace: Globs = None,
        exclude: Globs = None,
        where: Mapping[str, object] | None = None,
    ) -> "History":
        """The runs between two dates, both included, and in or out of some workspaces.

        A run with no trusted time is in no range of dates. Workspaces are globs, like `prod/*`.
        `where` gives labels a glob, a value or a list of them, as in `{"team": "pay*", "tier": 1}`.
        Every label must match.
        """
        labels = _checked_labels(self.runs, where)
        return _narrowed(self, Filters(since, until, as_list(workspace), as_list(exclude), labels))

    @property
    def labels(self) -> list[str]:
        """The columns of `runs` that came from labels, or that you added."""
        return labels_of(self.runs)

    def __repr__(self) -> str:
        sizes = (f"  {name:<16}{len(table):>10,}" for name, table in tables_of(self).items())
        return "\n".join([f"<History: {describe(self)}>", *sizes])

    def _repr_html_(self) -> str:
        return templates.render("history.html", about=describe(self), tables=tables_of(self))


def _narrowed(history: History, filters: Filters) -> History:
    if not filters.options() and not filters.where:
        return history
    runs = history.runs
    wanted = between(trusted_times(history), filters.since, filters.until)
    if filters.workspace:
        wanted &= matching(runs["workspace"], filters.workspace)
    if filters.exclude:
        wanted &= ~matching(runs["workspace"], filters.exclude)
    for label, globs in filters.where.items():
        wanted &= matching(runs[label].astype("str"), globs)
    return replace(only_runs(history, wanted), _narrowing=(history, filters))


def _checked_labels(runs: pd.DataFrame, where: Mapping[str, object] | None) -> dict[str, list[str]]:
    if where and not isinstance(where, Mapping):
        raise TfstatsError(f'where takes a mapping like {{"team": "payments"}}, not {where!r}')
    labels: dict[str, list[str]] = {}
    for label, given in (where or {}).items():
        if label not in runs:
            known = list_in_words(labels_of(runs), 30)
            advice = f"there is {known}" if known else "give labels in a sidecar or a layout"
            raise TfstatsError(f"no run has the label {label!r}; {advice}")
        for value in _several(given):
            labels.setdefault(label, []).extend(_spellings(value, runs[label]))
    return labels


def _spellings(value: object, column: pd.Series) -> list[str]:
    """How a column spells a value. Labels are text, so True may be `true`, and 1.5 be `1.50`."""
    texts = column.dropna().astype("str").drop_duplicates()
    if pd.api.types.is_bool(value):
        return list(texts[texts.str.lower() == str(value).lower()]) or [str(value).lower()]
    if pd.api.types.is_number(value):
        return list(texts[pd.to_numeric(texts, errors="coerce") == value]) or [str(value)]
    return [str(value)]


def labels_of(runs: pd.DataFrame) -> list[str]:
    """The columns of `runs` that came from labels, or that the user added."""
    return [str(name) for name in runs if name not in schema.TABLES["runs"]]


def describe(history: History) -> str:
    """`1,656 runs in 25 workspaces, 2026-06-22 to 2026-12-20`."""
    runs, times = history.runs, trusted_times(history).dropna()
    dates = f"{times.min():%Y-%m-%d} to {times.max():%Y-%m-%d}" if len(times) else "undated"
    workspaces = count(runs["workspace"].nunique(), "workspace")
    simulated = ", simulated" if runs["simulated"].any() else ""
    return f"{count(len(runs), 'run')} in {workspaces}, {dates}{simulated}"


def tables_of(history: History) -> Tables:
    return {name: getattr(history, name) for name in schema.TABLES}


def from_tables(tables: Tables, *, trust_mtime: bool = False) -> History:
    return History(**tables, trust_mtime=trust_mtime)  # type: ignore[arg-type]


def with_tables(history: History, tables: Tables) -> History:
    """The history with some of its tables replaced."""
    return replace(history, **tables)  # type: ignore[arg-type]


def only_runs(history: History, wanted: pd.Series) -> History:
    """The history less the rows of unwanted runs."""
    return history if wanted.all() else with_tables(history, keep_runs(tables_of(history), wanted))


def narrowing_of(history: History) -> Narrowing:
    if history._narrowing is None:
        return Narrowing(history, ())
    wider, step = history._narrowing
    whole, steps = narrowing_of(wider)
    return Narrowing(whole, (*steps, step))


def arguments_of(history: History) -> list[str] | None:
    """What to type after a command to read the same logs with the same filters, if anything."""
    if history._arguments is None:
        return None
    arguments = list(history._arguments)
    for step in narrowing_of(history).steps:
        for name, values in step.options().items():
            for value in values:
                arguments += [f"--{name}", value]
        for label, globs in step.where.items():
            for glob in globs:
                arguments += ["--where", f"{label}={glob}"]
    return arguments


def with_earlier_runs(history: History) -> History:
    """The history and the runs that `since` left out, lest an old problem should look new.

    Those runs come as they were before `narrow`, so later edits do not reach them.
    """
    has_since = any(step.since for step in narrowing_of(history).steps)
    if not history._narrowing or not has_since:
        return history
    wider, step = history._narrowing
    unedited = _narrowed(wider, step).runs
    ever = _narrowed(with_earlier_runs(wider), replace(step, since=_EVER if step.since else None))
    known = pd.concat([unedited["run_id"], history.runs["run_id"]])
    earlier = keep_runs(tables_of(ever), ~among(ever.runs["run_id"], known))
    del earlier["files"]
    now = tables_of(history)
    joined = {name: pd.concat([earlier[name], now[name]], ignore_index=True) for name in earlier}
    return with_tables(history, joined)


def trusted_times(history: History) -> pd.Series:
    """Each run's start, unless it is only a guess from the file's modification time."""
    runs = history.runs
    return runs["started_at"].where((runs["time_source"] != "mtime") | history.trust_mtime)


def between(times: pd.Series, since: Moment, until: Moment) -> pd.Series:
    """Which times are from `since` up to and including `until`."""
    wanted = pd.Series(True, times.index)
    if since:
        wanted &= times >= span(since)[0]
    if until:
        start, end = span(until)
        wanted &= times < end if end > start else times <= end
    return wanted


def matching(values: pd.Series, patterns: Globs) -> pd.Series:
    """Which values equal one of the patterns, or match it as a glob."""
    globs = as_list(patterns)
    return values.isin([name for name in values.dropna().unique() if fits_any(name, globs)])


def as_list(names: Globs) -> list[str]:
    """One name or several, as a list. papermill passes a name like 2024 as a number."""
    return [str(name) for name in _several(names)]


def _several(given: object) -> list[object]:
    if isinstance(given, Iterable) and not isinstance(given, str):
        return list(given)
    return [] if given is None or str(given) == "" else [given]
