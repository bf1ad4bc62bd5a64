"""GitHub Actions."""

from collections.abc import Iterator
from functools import cached_property, partial
from urllib.parse import quote

from tfstats.common.safety import web_link
from tfstats.common.times import parse_time
from tfstats.fetch import Job, Query, Service, Unlisted
from tfstats.fetch.archive import Notes
from tfstats.fetch.http import Api, Fault, Gone, Record, Transient

SERVICE = Service("GitHub", "GITHUB_TOKEN", "OWNER/REPO", range(1, 2), "https://HOST/api/v3")

_KEPT_FIELDS = ("id", "name", "status", "started_at", "completed_at")
# GitHub can fail to put together a page of 100 jobs, and yet serve a smaller one.
_JOB_PAGE_SIZES = (100, 30, 10)
# A comment such as /plan runs on the default branch's commit, and plans the pull request's.
_OF_PULL_REQUEST = ("pull_request", "merge_group", "issue_comment")
_ON_DEFAULT_BRANCH = {"push": "push", "workflow_dispatch": "manual"}


def list_jobs(query: Query, token: str, notes: Notes) -> Iterator[Job | Unlisted]:
    with Api(query.url, "Authorization", f"token {token}", query.deadline) as api:
        actions = _Actions(api, query, notes)
        if not query.workflows:
            yield from actions.jobs_of_runs("runs")
        for workflow in query.workflows:
            try:
                yield from actions.jobs_of_runs(f"workflows/{quote(workflow, safe='')}/runs")
            except Fault as fault:
                yield Unlisted(f"the runs of {workflow}", fault)


class _Actions:
    def __init__(self, api: Api, query: Query, notes: Notes) -> None:
        self._api = api
        self._path = f"repos/{query.project}/actions"
        self._query = query
        self._notes = notes
        self._job_page_size = _JOB_PAGE_SIZES[0]

    def jobs_of_runs(self, path: str) -> Iterator[Job | Unlisted]:
        """The jobs of the runs that `path` lists, from the newest run."""
        # A listing filtered by date is capped at 1,000 runs, so dates are compared here.
        first = {"per_page": 100, "page": 1}
        for page in self._api.pages(f"{self._path}/{path}", first, "workflow_runs"):
            for run in page["workflow_runs"]:
                finished = run["status"] == "completed"
                if finished and self._query.too_old(parse_time(run["updated_at"])):
                    continue
                try:
                    yield from self._jobs_of(run)
                except Gone:
                    pass  # deleted since it was listed
                except Fault as fault:
                    yield Unlisted(f"the jobs of run {run['id']}", fault)
            if self._query.ends_at([run["created_at"] for run in page["workflow_runs"]]):
                return

    def _jobs_of(self, run: Record) -> Iterator[Job]:
        # One request for each run on every call would soon use up the hour's allowance.
        key = f"run {run['id']} {run.get('run_attempt')} {run['updated_at']}"
        jobs = self._notes.get(key)
        if jobs is None:
            jobs = [_as_noted(job) for job in _really_run(self._job_records(int(run["id"])))]
            if all(record["status"] == "completed" for record in (run, *jobs)):
                self._notes.add(key, jobs)
        workflow = (run.get("path") or "").partition("@")[0].rpartition("/")[2]
        labels = {"workflow": workflow, "trigger": self._trigger(run)}
        for job in jobs:
            started = job["started_at"] or run["created_at"]
            finished = job["status"] == "completed"
            yield Job(
                id=str(job["id"]),
                name=job["name"],
                started_at=parse_time(started),
                finished_at=parse_time(job["completed_at"] or started) if finished else None,
                commit=run["head_sha"],
                url=job["url"],
                read_log=partial(self._api.blocks, f"{self._path}/jobs/{int(job['id'])}/logs"),
                workflow=workflow,
                labels={name: value for name, value in labels.items() if value},
            )

    def _trigger(self, run: Record) -> str | None:
        event = run.get("event") or ""
        if event.startswith(_OF_PULL_REQUEST):
            return "pull_request"
        if event not in _ON_DEFAULT_BRANCH:
            return event  # of the others, only `schedule` says whose run it is
        if not self._default_branch:
            return None
        return _ON_DEFAULT_BRANCH[event] if run["head_branch"] == self._default_branch else "branch"

    @cached_property
    def _default_branch(self) -> str | None:
        return self._api.default_branch(f"repos/{self._query.project}")

    def _job_records(self, run_id: int) -> list[Record]:
        """The jobs of all a run's attempts, read in the largest pages that the server manages."""
        sizes = [size for size in _JOB_PAGE_SIZES if size <= self._job_page_size]
        for size in sizes:
            parameters = {"filter": "all", "per_page": size, "page": 1}
            listing = self._api.pages(f"{self._path}/runs/{run_id}/jobs", parameters, "jobs")
            try:
                jobs = [job for page in listing for job in page["jobs"]]
            except Transient as fault:
                failure = fault
            else:
                self._job_page_size = size  # the next run's matrix is likely as large
                return jobs
        raise failure


def _as_noted(job: Record) -> Record:
    return {field: job[field] for field in _KEPT_FIELDS} | {"url": web_link(job["html_url"])}


def _really_run(jobs: list[Record]) -> Iterator[Record]:
    """The jobs that began, once each.

    Re-running some jobs lists the others again, under new ids but with their old times.
    """
    first_attempts: dict[tuple[object, ...], int] = {}
    for job in sorted(jobs, key=lambda job: job.get("run_attempt", 1)):
        attempt = job.get("run_attempt", 1)
        same = (job["name"], job["started_at"], job["completed_at"], job["conclusion"])
        had_runner = job.get("runner_name") or job.get("steps")
        never_began = job["conclusion"] == "skipped" or (
            job["conclusion"] == "cancelled" and not had_runner
        )
        if first_attempts.setdefault(same, attempt) == attempt and not never_began:
            yield job
