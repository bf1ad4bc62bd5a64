"""GitLab CI."""

from collections.abc import Callable, Iterator
from functools import cache, partial
from urllib.parse import quote

from tfstats.common.times import parse_time
from tfstats.fetch import Job, Query, Service
from tfstats.fetch.archive import Notes
from tfstats.fetch.http import Api, Forbidden, Record, Withheld

SERVICE = Service("GitLab", "GITLAB_TOKEN", "GROUP/PROJECT", range(22), "https://HOST")

_FINISHED = ("success", "failed", "canceled")
# GitLab limits how deep numbered pages go. A server too old for keysets numbers them anyway.
_FIRST_PAGE = {"pagination": "keyset", "order_by": "id", "sort": "desc", "per_page": "100"}
_OF_MERGE_REQUEST = ("merge_request_event", "external_pull_request_event")
_ON_DEFAULT_BRANCH = {"push": "push", "schedule": "schedule", "web": "manual"}


def list_jobs(query: Query, token: str, notes: Notes) -> Iterator[Job]:
    url = query.url.removesuffix("/api/v4") + "/api/v4"
    with Api(url, "PRIVATE-TOKEN", token, query.deadline) as api:
        project = f"projects/{quote(query.project, safe='')}"
        default_branch = cache(partial(api.default_branch, project))
        # The project's listing, unlike a pipeline's, holds the jobs that were retried.
        path = f"{project}/jobs"
        for page in api.pages(path, _FIRST_PAGE):
            for job in page:
                if job["started_at"]:
                    yield _job(api, path, job, _trigger(job, default_branch))
            if query.ends_at([job["created_at"] for job in page]):
                return


def _job(api: Api, path: str, job: Record, trigger: str | None) -> Job:
    trace = f"{path}/{int(job['id'])}/trace"
    finished = job["status"] in _FINISHED
    return Job(
        id=str(job["id"]),
        name=job["name"],
        started_at=parse_time(job["started_at"]),
        finished_at=parse_time(job["finished_at"] or job["started_at"]) if finished else None,
        commit=(job.get("commit") or {}).get("id"),
        url=job.get("web_url"),
        read_log=partial(_log, api, trace),
        labels={"trigger": trigger} if trigger else {},
    )


def _trigger(job: Record, default_branch: Callable[[], str | None]) -> str | None:
    source = (job.get("pipeline") or {}).get("source", "")
    ref = job.get("ref") or ""
    # A child pipeline has its parent's ref, and not its source.
    if source in _OF_MERGE_REQUEST or ref.startswith("refs/merge-requests/"):
        return "merge_request"
    if not ref or not default_branch():
        return None
    return _ON_DEFAULT_BRANCH.get(source, "main") if ref == default_branch() else "branch"


def _log(api: Api, trace: str) -> Iterator[bytes]:
    try:
        yield from api.blocks(trace)
    except Forbidden:
        raise Withheld("GitLab shows a log with CI_DEBUG_TRACE only to a Developer") from None
