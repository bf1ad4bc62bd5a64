"""The entries of a page's list of things to do."""

import shlex
from collections.abc import Iterable
from dataclasses import asdict, dataclass, fields, replace
from functools import partial

import pandas as pd

from tfstats import templates
from tfstats.analysis.known_issues import Match
from tfstats.analysis.onset import Onsets
from tfstats.history import History, arguments_of
from tfstats.reports.remedies import Fault, remedy
from tfstats.reports.trouble import Trouble

MOST_ONSETS = 60  # since each takes a moment to weigh
_words = partial(templates.words, "entries")


@dataclass(frozen=True)
class Entry:
    """One thing to do, on any page. A `fix_first` frame has a column for each field."""

    status: str | None  # its badge
    title: str
    detail: str = ""
    remedy: str = ""
    runs: int = 0
    workspaces: tuple[str | None, ...] = ()
    hours: float = 0.0
    problem_id: str | None = None
    category: str | None = None
    url: str | None = None
    file: str | None = None
    line: int = 0
    known_issue: str | None = None  # team or public
    ticket: str | None = None
    owner: str | None = None
    issue_url: str | None = None
    regression: bool = False
    note: str | None = None
    fixed_in: str | None = None
    failure_id: str | None = None
    command: str | None = None  # that investigates it
    places: tuple[str, ...] = ()  # all of them, where the detail has room for a few

    def with_issue(self, known: Match | None) -> "Entry":
        if not known:
            return self
        return replace(
            self,
            known_issue=known.issue.source,
            ticket=known.issue.ticket,
            owner=known.issue.owner,
            issue_url=known.issue.url,
            regression=known.regression,
            note=known.issue.note,
            fixed_in=known.issue.fixed_in,
        )


def places_of(workspaces: Iterable[str | None]) -> tuple[str, ...]:
    return tuple(map(templates.as_name, workspaces))


def as_frame(entries: list[Entry]) -> pd.DataFrame:
    dtypes = {field.name: "str" for field in fields(Entry)}
    dtypes |= {"runs": "int64", "line": "int64", "hours": "float64"}
    dtypes |= {"workspaces": "object", "places": "object", "regression": "bool"}
    return pd.DataFrame(map(asdict, entries), columns=list(dtypes)).astype(dtypes)


def fix_first(troubles: list[Trouble], onsets: Onsets, history: History) -> pd.DataFrame:
    """An entry for each of some troubles of a history."""
    weighed = [_entry(trouble, onsets, history) for trouble in troubles[:MOST_ONSETS]]
    rest = [_entry(trouble, None, history) for trouble in troubles[MOST_ONSETS:]]
    return as_frame(weighed + rest)


def with_next_steps(
    problems: pd.DataFrame, matches: dict[str, Match], onsets: Onsets, history: History
) -> pd.DataFrame:
    """The problems, each with its `remedy` and the `command` that investigates it."""
    remedies, commands = [], []
    causes = problems["cause"].fillna("")
    for rank, (problem, cause) in enumerate(zip(problems["problem_id"], causes, strict=True)):
        found = onsets.finding(problem) if rank < MOST_ONSETS else None
        remedies.append(remedy(Fault(cause=cause, match=matches.get(problem), found=found)))
        commands.append(investigate_command(history, "--problem", problem))
    return problems.assign(remedy=pd.array(remedies, "str"), command=pd.array(commands, "str"))


def investigate_command(history: History, *options: str) -> str | None:
    """What to type to investigate a history, if its logs can be named."""
    arguments = arguments_of(history)
    if arguments is None:
        return None
    return shlex.join(["tfstats", "investigate", *arguments, *options])


def _entry(trouble: Trouble, onsets: Onsets | None, history: History) -> Entry:
    failure_id = trouble.failure_id
    if not failure_id or not trouble.runs:
        return _cut_off_entry(trouble)
    run = trouble.shown
    is_one_fault = bool(trouble.story) or {each.failure_id for each in trouble.runs} == {failure_id}
    found = onsets.finding(failure_id) if onsets and is_one_fault else None
    if trouble.story:
        fault = Fault(cause=trouble.story[0].cause, match=trouble.match, found=found)
    else:
        fault = Fault(run.reason, run.category, match=trouble.match, found=found)
    if trouble.destroyed:
        title = _words("destroyed_title", trouble.destroyed)
        detail = _words("destroyed_detail", trouble, found)
    else:
        title = _words("title", trouble)
        detail = _words("detail", trouble, found)
    options = ("--problem", failure_id) if is_one_fault else ("--category", run.category)
    entry = Entry(
        status=trouble.status,
        title=title,
        detail=detail,
        remedy=_words("remedy", trouble, remedy(fault)),
        runs=len(trouble.runs),
        workspaces=trouble.workspaces,
        places=places_of(trouble.workspaces),
        hours=trouble.hours,
        problem_id=failure_id if trouble.story else None,
        category=fault.category,
        url=run.url,
        file=run.file,
        line=run.line,
        failure_id=failure_id,
        command=investigate_command(history, *options),
    )
    return entry.with_issue(fault.known)


def _cut_off_entry(trouble: Trouble) -> Entry:
    """The entry for what was left destroyed by runs that show no error."""
    first = trouble.destroyed[0]
    return Entry(
        status=trouble.status,
        title=_words("destroyed_title", trouble.destroyed),
        detail=_words("cut_off_detail", trouble),
        remedy=_words("cut_off_remedy"),
        runs=len({resource.run_id for resource in trouble.destroyed}),
        workspaces=trouble.workspaces,
        places=places_of(trouble.workspaces),
        hours=trouble.hours,
        url=first.url,
        file=first.file,
        line=first.line,
    )
