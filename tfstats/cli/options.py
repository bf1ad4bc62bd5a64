"""The arguments that several commands share, and the logs and runs that they choose."""

import functools
import inspect
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

import typer

import tfstats
from tfstats.cli import terminal
from tfstats.errors import TfstatsError

_READING, _NARROWING = "Reading the logs", "Choosing runs"

Logs = Annotated[
    list[str] | None,
    typer.Argument(
        help="Files, folders, globs, archives or URLs. With none, the simulated sample.",
        show_default=False,
    ),
]
Output = Annotated[
    Path, typer.Option("--output", "-o", metavar="DIR", help="The folder to write to.")
]
KnownIssues = Annotated[
    str | None, typer.Option(metavar="FILE", help="Your team's known issues, as TOML.")
]
Changelog = Annotated[
    list[str] | None,
    typer.Option(metavar="SOURCE", help="A provider's changelog, a path or URL; repeatable."),
]
Notebook = Annotated[
    Path | None,
    typer.Option(metavar="FILE", help="Publish your own copy; what you leave out keeps its value."),
]
Title = Annotated[str | None, typer.Option(metavar="TEXT", help="The page's heading.")]


def _option(panel: str, metavar: str | None, text: str, *names: str) -> object:
    return typer.Option(
        *names, metavar=metavar, help=text, rich_help_panel=panel, show_default=False
    )


Layout = Annotated[
    str | None,
    _option(_READING, "PATTERN", "What paths say, such as '{workspace}/{date}_{commit}.log'."),
]
TrustMtime = Annotated[
    bool,
    _option(_READING, None, "Date otherwise undated logs by their file time.", "--trust-mtime"),
]
Jobs = Annotated[
    int | None, _option(_READING, "N", "Processes to read with; by default, as many as pay.")
]
NoCache = Annotated[bool, _option(_READING, None, "Neither use nor fill the cache.", "--no-cache")]
Scheduler = Annotated[str | None, _option(_READING, "ADDRESS", "Read on this Dask cluster.")]

Since = Annotated[str | None, _option(_NARROWING, "DATE", "From this date or ISO week.")]
Until = Annotated[str | None, _option(_NARROWING, "DATE", "Up to and including this date or week.")]
Workspace = Annotated[
    list[str] | None, _option(_NARROWING, "GLOB", "Only these workspaces; repeatable.")
]
Where = Annotated[
    list[str] | None, _option(_NARROWING, "LABEL=GLOB", "Only runs with this label; repeatable.")
]
Exclude = Annotated[
    list[str] | None, _option(_NARROWING, "GLOB", "Not these workspaces; repeatable.")
]


@dataclass
class Selection:
    """Its fields are the options that `selects_logs` gives a command."""

    logs: Logs = None
    layout: Layout = None
    trust_mtime: TrustMtime = False
    jobs: Jobs = None
    no_cache: NoCache = False
    scheduler: Scheduler = None
    since: Since = None
    until: Until = None
    workspace: Workspace = None
    exclude: Exclude = None
    where: Where = None

    def load(self) -> "tfstats.History":
        """The chosen runs, read in this process. Choosing none is refused."""
        from tfstats.analysis.coverage import require_runs, unmatched_filter

        history = self.read()
        require_runs(history)
        if refusal := unmatched_filter(history):
            raise TfstatsError(refusal)
        return history

    def read(self) -> "tfstats.History":
        """The chosen runs, which may be none."""
        return tfstats.load(
            self.logs or None,
            layout=self.layout,
            jobs=self.jobs,
            cache=not self.no_cache,
            trust_mtime=self.trust_mtime,
            scheduler=self.scheduler,
        ).narrow(
            since=self.since,
            until=self.until,
            workspace=self.workspace,
            exclude=self.exclude,
            where=self._labels(),
        )

    def parameters(self) -> dict[str, Any]:
        """The options that were given, as a notebook's parameters."""
        given = {
            name: value
            for name, value in (vars(self) | {"where": self._labels()}).items()
            if value is not None and value is not False and value not in ([], {})
        }
        if given.pop("no_cache", False):
            given["cache"] = False
        return given

    def _labels(self) -> dict[str, list[str]]:
        """The globs that `--where` gives for each label."""
        labels: dict[str, list[str]] = {}
        for text in self.where or ():
            label, _, glob = (part.strip() for part in text.partition("="))
            if not label or not glob:
                raise TfstatsError(f"--where takes LABEL=GLOB, such as team=payments, not {text!r}")
            labels.setdefault(label, []).append(glob)
        return labels


def say_what_was_read(history: "tfstats.History") -> None:
    from tfstats.analysis.coverage import reading_remarks

    for remark in reading_remarks(history):
        terminal.remark(remark)


def selects_logs(command: Callable[..., None]) -> Callable[..., None]:
    """Show a command's `selection` parameter to typer as the options that make one."""
    kind = command.__annotations__["selection"]
    shared = inspect.signature(kind).parameters
    parameters = [
        parameter.replace(kind=inspect.Parameter.KEYWORD_ONLY)
        for name, declared in inspect.signature(command).parameters.items()
        for parameter in (shared.values() if name == "selection" else [declared])
    ]

    @functools.wraps(command)
    def with_selection(**arguments: Any) -> None:
        selection = kind(**{name: arguments.pop(name) for name in shared})
        command(selection=selection, **arguments)

    with_selection.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    with_selection.__annotations__ = {each.name: each.annotation for each in parameters}
    return with_selection
