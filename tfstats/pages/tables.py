"""Show frames as sections of a page."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import asdict
from typing import NamedTuple

import pandas as pd

from tfstats import templates
from tfstats.common.frames import Record, records
from tfstats.errors import TfstatsError
from tfstats.pages.section import Section, sentence
from tfstats.reports.entries import Entry
from tfstats.reports.explain.accounts import account
from tfstats.reports.remedies import Fault, remedy

_MOST_FOLDED, _MOST_PROBLEMS, _MOST_RUNS, _MOST_URGENT = 200, 60, 30, 6
_MOST_ENTRIES = 500
_HEADINGS = {
    "address": "Resource",
    "cause": "Likely cause",
    "file": "Where in the logs",
    "changed": "What differed",
    "config_file": "File",
    "config_line": "Line",
    "failure": "Failed on",
    "hours": "Lasted",
    "last_run_at": "Last run (UTC)",
    "problem_id": "Problem",
    "provider_version": "Version",
    "provider_versions": "Versions",
    "started_at": "Started (UTC)",
    "workspace_names": "In",
}
_OF_RUN = ["started_at", "workspace", "provider_version", "file"]


class _Table(NamedTuple):
    headings: dict[str, str]
    shown: list[Record]
    folded: list[Record]
    left_out: int


def table(
    frame: pd.DataFrame,
    columns: Sequence[str] | Mapping[str, str] | None = None,
    *,
    rows: int = 10,
    empty: str | None = "None.",
    title: str = "",
    about: str = "",
    fold: str = "",
) -> Section:
    """Any frame as a table that fits a phone, in the frame's own order.

    Columns that tfstats knows draw on the rest of their row: `problem_id` shows the problem's
    name, `file` its line, and a time links to its run.

    Args:
        columns: The columns to show, or a dict of them and their headings. By default, all.
        rows: How many rows to show before the rest are folded away.
        empty: What to say if the frame has no rows. With None, nothing at all is shown.
        title, about: A heading and a sentence to go above the table.
        fold: A count, like "6 runs", to show beside the title, with the table shut behind them.
            Such a table shows nothing if it has no rows.
    """
    frame = _flat(frame)
    headings = _headings(list(frame.columns) if columns is None else columns)
    if missing := [name for name in headings if name not in frame]:
        raise TfstatsError(f"no column {missing[0]!r}; the frame has {', '.join(frame.columns)}")
    if frame.empty and (empty is None or fold):
        return Section("")
    marks = {"failures_only": frame.attrs.get("failures_only")}
    listed = [marks | row for row in records(frame.head(rows + _MOST_FOLDED))]
    folding = _folded(headings, listed, rows, len(frame))
    words = {"title": title, "about": about, "empty": empty, "fold": fold}
    return Section(templates.render("table.html", table=folding, **words))


def entries(frame: pd.DataFrame, *, rows: int = 3, title: str = "Fix first") -> Section:
    """A report's `fix_first` as a list, in the frame's own order; nothing if it has no rows.

    Those after `rows` are folded, unless they are destroyed or still failing.
    """
    if frame.empty:
        return Section("")
    shown = len(first_entries(frame, rows))
    blank = asdict(Entry(None, ""))  # a frame of your own needs only a status and a title
    listed = [blank | row for row in records(frame.head(shown + _MOST_ENTRIES))]
    parts = {
        "shown": listed[:shown],
        "folded": listed[shown:],
        "left_out": len(frame) - len(listed),
    }
    return Section(templates.render("entries.html", title=title, **parts))


def first_entries(frame: pd.DataFrame, rows: int = 3) -> pd.DataFrame:
    """The first `rows` entries, and a few more while they are urgent."""
    urgent = int(frame["status"].isin(["destroyed", "failing"]).cummin().sum())
    return frame.head(max(rows, min(urgent, _MOST_URGENT)))


def problem_runs(
    problems: pd.DataFrame, incidents: pd.DataFrame, *, most: int = 8, title: str = ""
) -> Section:
    """Each problem's likely cause and its runs, newest first; `most` problems are unfolded.

    With a `title`, all of it is shut behind that.
    """
    if problems.empty:
        return Section("") if title else sentence("There are no problems, so no runs to list.")
    listed = problems.head(_MOST_PROBLEMS)
    runs = incidents[incidents["problem_id"].isin(listed["problem_id"])]
    runs = runs.drop_duplicates(["problem_id", "run_id"]).sort_values("started_at", ascending=False)
    totals = runs["problem_id"].value_counts().to_dict()
    newest: dict[str, list[Record]] = {problem: [] for problem in listed["problem_id"]}
    for run in records(runs.groupby("problem_id").head(_MOST_RUNS)):
        newest[run["problem_id"]].append(run)
    tables = {
        problem: _folded(_headings(_OF_RUN), rows, 3, totals.get(problem, 0))
        for problem, rows in newest.items()
    }
    html = templates.render(
        "problem_runs.html",
        problems=[_with_next_step(problem) for problem in records(listed)],
        runs=tables,
        most=most,
        title=title,
        left_out=len(problems) - len(listed),
    )
    return Section(html)


def incident(facts: Record | None, *, title: str = "") -> Section:
    """What `tfstats explain` says of an incident, from `Investigation.explain`.

    With a `title`, it is shut behind that.
    """
    if facts is None:
        return Section("") if title else sentence("There is no incident to explain.")
    told = account("incident", facts)
    html = templates.render("incident.html", title=told.title, sections=told.sections, fold=title)
    return Section(html)


def _with_next_step(problem: Record) -> Record:
    """A report's problems have their own; those of `tfstats.problems` go by their cause."""
    optional = dict.fromkeys(["cause", "command", "fails_with", "known_issue"])
    return optional | {"remedy": remedy(Fault(cause=problem.get("cause")))} | problem


def _flat(frame: pd.DataFrame | pd.Series) -> pd.DataFrame:
    """The frame with its labels as columns, and one distinct name for each column."""
    table, index = pd.DataFrame(frame), frame.index
    if any(index.names) or isinstance(frame, pd.Series) or index.dtype.kind not in "iu":
        table = table.reset_index(allow_duplicates=True)
    seen: Counter[str] = Counter()
    names = []
    for label in table.columns:
        name = " ".join(map(str, label)).strip() if isinstance(label, tuple) else str(label)
        seen[name] += 1
        names.append(name if seen[name] == 1 else f"{name} ({seen[name]})")
    table.columns = names
    table.attrs = frame.attrs
    return table


def _headings(columns: Sequence[str] | Mapping[str, str]) -> dict[str, str]:
    if isinstance(columns, Mapping):
        return dict(columns)
    return {name: _HEADINGS.get(name, name.replace("_", " ").capitalize()) for name in columns}


def _folded(headings: dict[str, str], rows: list[Record], shown: int, total: int) -> _Table:
    if shown and total <= shown + 2:  # a fold would take as much room
        shown = total
    return _Table(headings, rows[:shown], rows[shown:], total - len(rows))
