"""One call of `tfstats fetch`, from its options to its last line."""

import os
import re
import sys
from collections.abc import Generator, Iterator
from contextlib import closing, contextmanager, nullcontext
from datetime import UTC, datetime, timedelta
from pathlib import Path
from urllib.parse import urlsplit

from rich.console import Console

from tfstats.common import formats
from tfstats.common.times import span
from tfstats.errors import TfstatsError
from tfstats.fetch import Job, Query, Service, Unlisted, github, gitlab, hcp
from tfstats.fetch.archive import Archive
from tfstats.fetch.collector import EXPIRED, FAILED, KEPT, NOT_TERRAFORM, SAVED, WITHHELD, Collector
from tfstats.fetch.http import (
    MALFORMED,
    Deadline,
    Fault,
    Forbidden,
    Gone,
    Moved,
    OutOfTime,
    Refused,
    warn,
)

_MODULES = {"github": github, "gitlab": gitlab, "hcp": hcp}
_STOPPED_EARLY, _LOGS_LOST = 3, 4  # exit statuses


def fetch(
    name: str,
    project: str,
    output: Path,
    *,
    url: str,
    since: str | None,
    globs: list[str] | None,
    max_minutes: float | None,
    workspace_pattern: str | None = None,
    workflows: list[str] | None = None,
) -> None:
    """Add a project's new logs to the archive. Every option is checked before any request."""
    module = _MODULES[name]
    service = module.SERVICE
    if max_minutes is not None and not max_minutes > 0:
        raise TfstatsError("--max-minutes must be more than 0")
    query = Query(
        _server_address(url),
        _project_name(project, service.project_shape, service.project_slashes),
        None if since is None else _since_time(since),
        tuple(globs or ()),
        tuple(map(_workflow_file, workflows or ())),
        Deadline(max_minutes),
    )
    pattern = None if workspace_pattern is None else _workspace_pattern(workspace_pattern)
    token = _token_from(service.token_variable)
    with _explained(service, query, output):
        archive = Archive(output.expanduser(), name, query)
        collector = Collector(archive, query, service, pattern)
        if pattern and (changed := archive.correct_workspaces(collector.workspace_of)):
            print(f"Changed the workspace of {formats.count(changed, 'saved log')}")
        try:
            complete = _collect(collector, module.list_jobs(query, token, archive.notes))
        except BaseException:
            if collector.counts:
                print(collector.summary())
            raise
    _finish(collector, service, query, complete)


def _collect(collector: Collector, jobs: Generator[Job | Unlisted]) -> bool:
    """Whether the collector got through all the jobs before the deadline."""
    spinner = Console(stderr=True).status("Listing jobs")
    with closing(jobs), spinner if sys.stderr.isatty() else nullcontext():
        try:
            for job in jobs:
                collector.add(job)
                spinner.update(collector.summary())
        except OutOfTime:
            return False
    return True


def _finish(collector: Collector, service: Service, query: Query, complete: bool) -> None:
    if collector.unmatched:
        names = formats.list_in_words(f"'{name}'" for name in sorted(collector.unmatched))
        warn(f"--workspace-pattern does not match {names}, so the job's name is the workspace")
    if not complete:
        warn("stopped early to keep within --max-minutes; run this again to go on")
    elif not collector.counts and (query.globs or query.since or query.workflows):
        warn(f"nothing in {query.project} passes the filters")
    print(collector.summary())
    if failed := collector.counts[FAILED]:
        raise TfstatsError(f"{formats.count(failed, 'download')} failed; run this again to retry")
    if not complete:
        sys.exit(_STOPPED_EARLY)
    counts = collector.counts
    if counts[WITHHELD] and not (counts[SAVED] or counts[KEPT] or counts[NOT_TERRAFORM]):
        raise TfstatsError(f"no log could be read; {service.token_variable} may lack access")
    if query.since and (lost := counts[EXPIRED] + counts[WITHHELD]):
        logs = formats.count(lost, "log")
        warn(f"{logs} within --since cannot be had, so a report on that time is incomplete")
        sys.exit(_LOGS_LOST)


@contextmanager
def _explained(service: Service, query: Query, output: Path) -> Iterator[None]:
    """Put whatever ends a call early into one line."""
    try:
        yield
    except TfstatsError:
        raise
    except Moved as moved:
        raise TfstatsError(
            f"{query.url} redirects to {moved}; if that is your server, give it as --url"
        ) from None
    except Refused:
        raise TfstatsError(f"{query.url} refused the token in {service.token_variable}") from None
    except (Gone, Forbidden) as fault:
        raise TfstatsError(
            f"{query.url} has no {query.project}, or the token in {service.token_variable} "
            f"lacks access to it ({fault})"
        ) from None
    except Fault as fault:
        raise TfstatsError(f"could not list {query.project} at {query.url}: {fault}") from None
    except MALFORMED:
        raise TfstatsError(
            f"{query.url} does not answer as {service.title} does; "
            f"--url should be like {service.example_url}"
        ) from None
    except OSError as error:
        raise TfstatsError(f"cannot write to {output}: {error.strerror}") from None


def _token_from(variable: str) -> str:
    token = os.environ.get(variable, "").strip()
    if not token:
        raise TfstatsError(f"{variable} is not set; put a token that may read the logs in it")
    if not re.fullmatch(r"[!-~]+", token):
        raise TfstatsError(f"{variable} holds spaces or other characters that no token has")
    return token


def _server_address(url: str) -> str:
    try:
        parts = urlsplit(url.strip())
        named = re.fullmatch(r"[\w:][\w.:-]*", parts.hostname or "") and parts.port != 0
    except ValueError:
        named = False
    # The address is not repeated, because it may hold a password.
    if not named or parts.scheme not in ("http", "https") or re.search(r"[@?#\s]", url.strip()):
        raise TfstatsError("--url must be like https://ci.example.com, with no user or query")
    return parts.geturl().rstrip("/")


def _project_name(text: str, shape: str, slashes: range) -> str:
    name = text.strip().strip("/")
    parts = name.split("/")
    plain = all(re.fullmatch(r"[\w.-]+", part, re.ASCII) and part.strip(".") for part in parts)
    if not plain or len(parts) - 1 not in slashes:
        raise TfstatsError(f"name what to fetch as {shape}; a server's address goes in --url")
    return name


def _since_time(text: str) -> datetime:
    if days := re.fullmatch(r"(\d{1,5})d", text.strip()):
        return datetime.now(UTC) - timedelta(days=int(days[1]))
    try:
        return span(text)[0]
    except TfstatsError as error:
        raise TfstatsError(f"--since: {error}, or as a number of days such as 30d") from None


def _workflow_file(text: str) -> str:
    """The file's name alone, which is how GitHub knows a workflow."""
    name = re.split(r"[/\\]", text.strip())[-1]
    if not name.endswith((".yml", ".yaml")):
        raise TfstatsError("--workflow takes a workflow's file, such as deploy.yml")
    return name


def _workspace_pattern(text: str) -> re.Pattern[str]:
    """`* ({workspace})` as a regular expression. All but `*` and `{workspace}` is literal."""
    sides = text.split("{workspace}")
    if len(sides) != 2:
        raise TfstatsError(
            "--workspace-pattern must hold {workspace} once, as in '* ({workspace})'"
        )
    before, after = (".*?".join(map(re.escape, side.split("*"))) for side in sides)
    return re.compile(f"{before}(.+?){after}")
