"""Download logs from CI services. Start at `command`.

Each service's module takes a `Query` and lists `Job`s, through `http`. The `collector` decides what
becomes of each job, and the `archive` keeps its log.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from typing import NamedTuple

from tfstats.common.addresses import fits_any
from tfstats.common.times import parse_time
from tfstats.fetch.http import Deadline, Fault

# Listings go by creation, and a job can be approved or re-run long after. GitHub allows 30 days.
_LONGEST_WAIT = timedelta(days=35)


@dataclass(frozen=True, slots=True)
class Job:
    """One attempt of a CI job, or one HCP run."""

    id: str
    name: str
    started_at: datetime
    finished_at: datetime | None  # None while it runs
    commit: str | None
    url: str | None
    read_log: Callable[[], Iterator[bytes]]
    read_versions: Callable[[], dict[str, str]] = dict
    workflow: str | None = None
    labels: dict[str, str] = field(default_factory=dict)
    is_provisional: bool = False  # a saved plan, whose log grows if it is applied


class Unlisted(NamedTuple):
    """A part of the history whose jobs could not be listed."""

    name: str
    fault: Fault


@dataclass(frozen=True, slots=True)
class Query:
    """Whose jobs to list, which of them are wanted, and how long that may take."""

    url: str
    project: str
    since: datetime | None
    globs: tuple[str, ...]
    workflows: tuple[str, ...]
    deadline: Deadline

    def wants(self, name: str) -> bool:
        return not self.globs or fits_any(name, self.globs)

    def too_old(self, finished_at: datetime | None) -> bool:
        return bool(self.since and finished_at and finished_at < self.since)

    def ends_at(self, created: list[str]) -> bool:
        """Whether a newest-first listing can stop after a page with these creation times."""
        if self.since is None:
            return False
        return self.since - max(map(parse_time, created)) > _LONGEST_WAIT


class Service(NamedTuple):
    """What the shared code needs to know about a service."""

    title: str
    token_variable: str
    project_shape: str
    project_slashes: range
    example_url: str
