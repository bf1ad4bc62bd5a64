"""Decide what becomes of each job that a service lists, and keep count."""

import re
from collections import Counter
from datetime import UTC, datetime, timedelta
from functools import partial
from typing import IO

from tfstats.common.safety import shorten
from tfstats.errors import TfstatsError
from tfstats.fetch import Job, Query, Service, Unlisted
from tfstats.fetch.archive import Archive
from tfstats.fetch.http import Fault, Forbidden, Gone, Unreachable, Withheld, warn, with_retries
from tfstats.parsing import parse_log

SAVED, KEPT, EXPIRED, FAILED = "saved", "already there", "expired", "failed"
WITHHELD, NOT_TERRAFORM, RUNNING = "withheld", "without Terraform", "still running"

_NO_LOG = "no log"  # how the notes mark a log that is gone for good
# A log can be missing for a while after its job ends.
_SETTLED_AFTER = timedelta(days=1)
_MOST_UNREACHABLE = 10


class Collector:
    def __init__(
        self, archive: Archive, query: Query, service: Service, pattern: re.Pattern[str] | None
    ) -> None:
        self.counts: Counter[str] = Counter()
        # The names of saved jobs in which the pattern found no workspace.
        self.unmatched: set[str] = set()
        self._archive = archive
        self._query = query
        self._service = service
        self._pattern = pattern
        self._seen: set[str] = set()
        self._unreachable = 0

    def add(self, job: Job | Unlisted) -> None:
        if isinstance(job, Unlisted):
            self._report(f"list {job.name}", job.fault)
            self.counts[FAILED] += 1
        # New jobs push old ones onto the next page, where they are met again.
        elif job.id not in self._seen and self._wants(job):
            self._seen.add(job.id)
            self.counts[self._take(job)] += 1
        if self._unreachable >= _MOST_UNREACHABLE:
            raise TfstatsError(f"stopped after {self._unreachable} failed connections in a row")

    def summary(self) -> str:
        shown = [SAVED, KEPT, EXPIRED, FAILED]
        shown += [outcome for outcome in (WITHHELD, NOT_TERRAFORM, RUNNING) if self.counts[outcome]]
        return ", ".join(f"{self.counts[outcome]:,} {outcome}" for outcome in shown)

    def workspace_of(self, name: str, workflow: str | None) -> str | None:
        """What the pattern finds in a job's name, or else in `workflow/name`."""
        if self._pattern is None or not self._query.wants(name):
            return None
        if self._query.workflows and workflow not in self._query.workflows:
            return None
        found = self._pattern.fullmatch(name)
        if not found and workflow:
            found = self._pattern.fullmatch(f"{workflow}/{name}")
        return found[1].strip() if found else None

    def _wants(self, job: Job) -> bool:
        return self._query.wants(job.name) and not self._query.too_old(job.finished_at)

    def _take(self, job: Job) -> str:
        if self._archive.has(job):
            self._archive.add_labels(job)
            return KEPT
        if job.finished_at is None:
            return RUNNING
        key = f"job {job.id}"
        note = self._archive.notes.get(key)
        if note == NOT_TERRAFORM:
            return NOT_TERRAFORM
        if note == _NO_LOG:
            return EXPIRED
        self._query.deadline.check()
        try:
            outcome = self._download(job)
        except Gone:
            outcome = EXPIRED
        except Withheld as fault:
            warn(f"left out {_title(job)}: {fault}")
            outcome = WITHHELD
        except Fault as fault:
            self._report(f"download {_title(job)}", fault)
            return FAILED
        self._unreachable = 0
        if outcome == NOT_TERRAFORM:
            self._archive.notes.add(key, NOT_TERRAFORM)
        elif outcome == EXPIRED and datetime.now(UTC) - job.finished_at > _SETTLED_AFTER:
            self._archive.notes.add(key, _NO_LOG)
        return outcome

    def _report(self, task: str, fault: Fault) -> None:
        self._unreachable = self._unreachable + 1 if isinstance(fault, Unreachable) else 0
        message = f"could not {task}: {fault}"
        if isinstance(fault, Forbidden | Gone):
            message += f"; {self._service.token_variable} may lack access"
        if isinstance(fault, Gone):
            message += ", or it does not exist"
        warn(message)

    def _download(self, job: Job) -> str:
        with self._archive.scratch_file() as file:
            if not with_retries(partial(_read_into, file, job), self._query.deadline):
                return EXPIRED  # GitLab serves an erased log as an empty one
            file.seek(0)
            if not parse_log(iter(partial(file.read, 1 << 20), b"")).runs:
                return NOT_TERRAFORM
            workspace = self.workspace_of(job.name, job.workflow)
            if self._pattern and not workspace:
                self.unmatched.add(job.name)
            self._archive.save(job, file, workspace or job.name, self._versions(job))
        return SAVED

    def _versions(self, job: Job) -> dict[str, str]:
        """The job's provider versions, or none: a log is worth keeping even without them."""
        try:
            return with_retries(job.read_versions, self._query.deadline)
        except (Gone, Forbidden):
            return {}  # HCP archives most old configurations, so this is not worth a line each
        except Fault as fault:
            warn(f"saving {_title(job)} without provider versions: {fault}")
            return {}


def _read_into(file: IO[bytes], job: Job) -> int:
    """The size of the job's log, which replaces whatever an earlier try left in the file."""
    file.seek(0)
    file.truncate()
    return sum(map(file.write, job.read_log()))


def _title(job: Job) -> str:
    return f"{shorten(job.name, 80)} ({shorten(job.id, 40)})"
