"""HCP Terraform and Terraform Enterprise."""

import posixpath
import tarfile
import tempfile
import time
import zlib
from collections import deque
from collections.abc import Iterator
from contextlib import suppress
from functools import cache, partial
from typing import NamedTuple
from urllib.parse import quote

from requests import Response

from tfstats.common.times import parse_time
from tfstats.fetch import Job, Query, Service, Unlisted
from tfstats.fetch.archive import Notes
from tfstats.fetch.http import Api, Fault, Forbidden, Gone, OutOfTime, Record, Unsupported
from tfstats.files.companions import LOCK_FILE
from tfstats.files.sidecars import BUILT_IN_NAMES, read_lock_file

SERVICE = Service("HCP Terraform", "TFE_TOKEN", "ORGANISATION", range(1), "https://HOST")

_SAVED_PLAN = "planned_and_saved"  # which may wait for ever, or yet be applied
_FINISHED = {
    "applied",
    "assessed",
    "canceled",
    "discarded",
    "errored",
    "force_canceled",
    "planned_and_finished",
    "policy_soft_failed",
    _SAVED_PLAN,
}
_RUN_INCLUDES = "configuration_version,configuration_version.ingress_attributes"
# Plan-only runs are hidden unless they are named, and then so must all the others be.
_OPERATIONS = "plan_and_apply,plan_only,save_plan,refresh_only,destroy,empty_apply"
_NEWER_OPERATIONS = ",action_only"
_CHUNK = 1 << 20
_LISTINGS_A_MINUTE = 30
# What names a workspace's project and tags. An older server refuses what it does not have.
_LABEL_INCLUDES = ("project,effective_tag_bindings", "project")
_STOPPED_AT = "stopped at workspace"


class _Workspace(NamedTuple):
    id: str
    name: str
    folder: str
    labels: dict[str, str]


def list_jobs(query: Query, token: str, notes: Notes) -> Iterator[Job | Unlisted]:
    with _Hcp(query, token) as api:
        workspaces = [workspace for workspace in api.workspaces() if query.wants(workspace.name)]
        # Listings are slow, so calls that always began at the top might never reach the bottom.
        ids = [workspace.id for workspace in workspaces]
        stopped_at = notes.get(_STOPPED_AT)
        first = ids.index(stopped_at) if stopped_at in ids else 0
        # By workspace, since the organisation's own listing of runs covers one year at a time.
        for workspace in workspaces[first:] + workspaces[:first]:
            try:
                yield from api.runs_of(workspace)
            except Fault as fault:
                yield Unlisted(f"the runs of {workspace.name}", fault)
            except (OutOfTime, GeneratorExit):  # in this listing, or in the caller's download
                notes.add(_STOPPED_AT, workspace.id)
                raise


class _Hcp(Api):
    def __init__(self, query: Query, token: str) -> None:
        self._site = query.url.removesuffix("/api/v2")
        super().__init__(f"{self._site}/api/v2", "Authorization", f"Bearer {token}", query.deadline)
        self._query = query
        self._operations = _OPERATIONS + _NEWER_OPERATIONS
        self._listed_at: deque[float] = deque(maxlen=_LISTINGS_A_MINUTE)
        # Many runs share a configuration version.
        self._versions = cache(self._read_versions)

    def workspaces(self) -> list[_Workspace]:
        """The organisation's workspaces, with as many labels as the server gives."""
        for include in _LABEL_INCLUDES:
            with suppress(Fault):
                return self._workspaces({"include": include})
        return self._workspaces({})

    def runs_of(self, workspace: _Workspace) -> Iterator[Job]:
        """A workspace's runs of every operation that the server knows, from the newest."""
        path = f"workspaces/{_quote(workspace.id)}/runs"
        first = {"filter[operation]": self._operations, "include": _RUN_INCLUDES, "page[size]": 100}
        try:
            for page in self.pages(path, first, "data"):
                included = _included(page)
                yield from (self._job(workspace, run, included) for run in page["data"])
                if self._query.ends_at([run["attributes"]["created-at"] for run in page["data"]]):
                    return
        except Unsupported:
            if self._operations == _OPERATIONS:
                raise
            self._operations = _OPERATIONS
            yield from self.runs_of(workspace)

    def answer(
        self, address: str, parameters: Record | None = None, *, stream: bool = False
    ) -> Response:
        """The response, asked for no sooner than the limit on listings of runs allows."""
        if not address.endswith("/runs"):
            return super().answer(address, parameters, stream=stream)
        if len(self._listed_at) == _LISTINGS_A_MINUTE:
            self.deadline.sleep(max(0, self._listed_at[0] + 60 - time.monotonic()))
        try:
            return super().answer(address, parameters)
        finally:
            self._listed_at.append(time.monotonic())

    def next_page(self, response: Response, parameters: Record) -> Record:
        number = response.json().get("meta", {}).get("pagination", {}).get("next-page")
        return parameters | {"page[number]": number} if number else {}

    def _workspaces(self, parameters: Record) -> list[_Workspace]:
        path = f"organizations/{self._query.project}/workspaces"
        listing = self.pages(path, parameters | {"page[size]": 100}, "data")
        return [_workspace(record, _included(page)) for page in listing for record in page["data"]]

    def _job(self, workspace: _Workspace, run: Record, included: dict[str, Record]) -> Job:
        facts = run["attributes"]
        stamps = {"created-at": facts["created-at"]} | (facts.get("status-timestamps") or {})
        times = {name: parse_time(stamp) for name, stamp in stamps.items() if stamp}
        configuration = _related(run, "configuration-version")
        version = included.get(configuration, {})
        ingress = included.get(_related(version, "ingress-attributes"), {})
        page = f"app/{self._query.project}/{_quote(workspace.name)}/runs/{_quote(run['id'])}"
        return Job(
            id=run["id"],
            name=workspace.name,
            started_at=times.get("applying-at") or times.get("planning-at") or times["created-at"],
            finished_at=max(times.values()) if facts["status"] in _FINISHED else None,
            commit=ingress.get("attributes", {}).get("commit-sha"),
            url=f"{self._site}/{page}",
            read_log=partial(self._log, run),
            read_versions=partial(self._versions, configuration, workspace.folder),
            labels=workspace.labels | {"trigger": _trigger(facts, version, ingress)},
            is_provisional=facts["status"] == _SAVED_PLAN,
        )

    def _log(self, run: Record) -> Iterator[bytes]:
        """The plan's log and then the apply's, as one: no commit need tie them together."""
        with suppress(Gone):  # the apply's log may still be there
            yield from self._phase_log("plans", _related(run, "plan"))
            yield b"\n"  # even for a run that never began, since an empty log counts as expired
        yield from self._phase_log("applies", _related(run, "apply"))

    def _phase_log(self, kind: str, phase_id: str) -> Iterator[bytes]:
        if not phase_id:
            return
        try:
            phase = self.answer(f"{kind}/{_quote(phase_id)}").json()["data"]["attributes"]
        except Gone as fault:
            # The run names this phase, so it exists: HCP answers 404 for "not allowed" too.
            raise Forbidden(str(fault)) from None
        if phase["status"] in ("pending", "unreachable"):
            return
        try:
            yield from self._chunks(phase.get("log-read-url"))
        except Gone:
            # One that was stopped before it began never had a log.
            started = (phase.get("status-timestamps") or {}).get("started-at")
            if started or phase["status"] == "finished":
                raise

    def _chunks(self, link: str | None) -> Iterator[bytes]:
        """A log's chunks, without the control characters STX and ETX that may wrap it."""
        offset, first, chunk = 0, b"", b""
        while link and not chunk.endswith(b"\x03"):
            chunk = b"".join(self.blocks(link, {"limit": _CHUNK, "offset": offset}))
            # A store that ignores the offset would send its first chunk for ever.
            if chunk in (b"", first):
                break
            yield (chunk if offset else chunk.removeprefix(b"\x02")).removesuffix(b"\x03")
            offset, first = offset + len(chunk), first or chunk
        if not offset:
            raise Gone("the log is empty")

    def _read_versions(self, configuration: str, folder: str) -> dict[str, str]:
        """The provider versions in the lock file of a configuration's folder."""
        if not configuration:
            return {}
        wanted = posixpath.normpath(f"./{folder}/{LOCK_FILE}")
        with tempfile.TemporaryFile() as file:
            file.writelines(self.blocks(f"configuration-versions/{_quote(configuration)}/download"))
            file.seek(0)
            try:
                with tarfile.open(fileobj=file, mode="r:*") as members:
                    for member in members:
                        found = member.isfile() and posixpath.normpath(member.name) == wanted
                        if found and (lock := members.extractfile(member)):
                            return read_lock_file(lock.read(_CHUNK))
            except (tarfile.TarError, EOFError, zlib.error, OSError):
                raise Fault("its configuration is not a readable archive") from None
        return {}


def _trigger(run: Record, version: Record, ingress: Record) -> str:
    """What began a run, from its attributes, its configuration version and that one's origin."""
    origin = ingress.get("attributes", {})
    if run["status"] == "assessed":
        return "drift"
    if origin.get("is-pull-request"):
        return "pull_request"
    if run.get("plan-only") or version.get("attributes", {}).get("speculative"):
        return "speculative"
    if run.get("save-plan"):  # its configuration is not the workspace's until it is applied
        return "saved_plan"
    return "push" if origin and run.get("trigger-reason") != "manual" else "manual"


def _workspace(record: Record, included: dict[str, Record]) -> _Workspace:
    facts = record["attributes"]
    folder = facts.get("working-directory") or ""
    return _Workspace(record["id"], facts["name"], folder, _labels(record, included))


def _labels(workspace: Record, included: dict[str, Record]) -> dict[str, str]:
    """A workspace's `project`, each tag that has a value, and as `tags` those that have none."""
    labels = {}
    plain_tags = set(workspace["attributes"].get("tag-names") or ())
    bindings = workspace.get("relationships", {}).get("effective-tag-bindings", {}).get("data")
    for binding in bindings or ():
        tag = included.get(binding["id"], {}).get("attributes", {})
        if tag.get("value"):
            is_taken = tag["key"] in {"project", "tags", "trigger", *BUILT_IN_NAMES}
            labels[f"tag_{tag['key']}" if is_taken else tag["key"]] = tag["value"]
        elif tag:
            plain_tags.add(tag["key"])
    if plain_tags:
        labels["tags"] = ",".join(sorted(plain_tags))
    if project := included.get(_related(workspace, "project")):
        labels["project"] = project["attributes"]["name"]
    return labels


def _included(page: Record) -> dict[str, Record]:
    """The records that those of a page refer to, by id."""
    return {record["id"]: record for record in page.get("included", ())}


def _related(record: Record, name: str) -> str:
    related = record.get("relationships", {}).get(name, {}).get("data")
    return str(related["id"]) if related else ""


def _quote(name: str) -> str:
    return quote(name, safe="")
