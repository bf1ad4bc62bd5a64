"""Loopback servers that answer as the services' documentation says."""

import json
import re
import sys
import threading
import time
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlencode, urlsplit

TOKEN = "t0ken-for-tests"
SIGNATURE = "s1gnature-for-tests"
MARCH = datetime(2026, 3, 2, 9, tzinfo=UTC)
COMMIT = "c0ffee" * 6 + "c0de"
OPERATIONS = [
    "plan_only",
    "plan_and_apply",
    "save_plan",
    "refresh_only",
    "destroy",
    "empty_apply",
    "action_only",
]


def stamp(moment, minutes=0):
    return f"{moment + timedelta(minutes=minutes):%Y-%m-%dT%H:%M:%SZ}"


class Clock:
    """Stands in for the `time` module, so that waiting takes no time."""

    def __init__(self):
        self.now = time.time()

    def time(self):
        return self.now

    monotonic = time

    def sleep(self, seconds):
        assert seconds >= 0
        self.now += seconds


@dataclass
class Request:
    path: str
    query: dict
    headers: dict


@dataclass
class Reply:
    status: int = 200
    body: object = b""
    headers: dict = field(default_factory=dict)
    # Send half of the body, call this, and hang up.
    halfway: object = None


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"  # so that a connection lasts, as it does with a real service
    disable_nagle_algorithm = True

    def do_GET(self):
        parts = urlsplit(self.path)
        headers = {name.lower(): value for name, value in self.headers.items()}
        reply = self.server.reply(Request(parts.path, dict(parse_qsl(parts.query)), headers))
        is_json = not isinstance(reply.body, bytes)
        body = json.dumps(reply.body).encode() if is_json else reply.body
        self.send_response(reply.status)
        self.send_header("Content-Type", "application/json" if is_json else "text/plain")
        self.send_header("Content-Length", str(len(body)))
        for name, value in reply.headers.items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(body[: len(body) // 2] if reply.halfway else body)
        if reply.halfway:
            reply.halfway()
            self.close_connection = True

    def log_message(self, *_):
        pass


class Server(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.requests = []
        self.faults = []
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def handle_error(self, request, client_address):
        if not isinstance(sys.exception(), ConnectionError):  # a client may hang up at any time
            super().handle_error(request, client_address)

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    def fail(self, path, reply, times=10**6):
        """Answer so where the path matches. A function may return None to let a request by."""
        self.faults.append([path, reply, times])

    def asked(self, path):
        return [request for request in self.requests if re.search(path, request.path)]

    def reply(self, request):
        self.requests.append(request)
        for fault in self.faults:
            path, reply, times = fault
            if times and re.search(path, request.path):
                fault[2] -= 1
                if reply := reply(request) if callable(reply) else reply:
                    return reply
        return self.answer(request)


class Store(Server):
    """Signed links, at another port of the same host."""

    def __init__(self):
        super().__init__()
        self.files = {}
        self.largest_chunk = 1000

    def link(self, name, content):
        path = f"/{SIGNATURE}/{name}"
        self.files[path] = content
        return self.url + path

    def answer(self, request):
        content = self.files.get(request.path)
        if content is None:
            return Reply(404)
        if "limit" in request.query:
            size = min(int(request.query["limit"]), self.largest_chunk)
            content = content[int(request.query["offset"]) :][:size]
        return Reply(body=content)


def _page(items, number, size):
    number, size = int(number), min(int(size), 100)
    return items[(number - 1) * size : number * size], number * size < len(items) and number + 1


class GitHub(Server):
    command = ("github", "acme/infra")
    variable = "GITHUB_TOKEN"
    listing = "/runs$"
    downloads = "/logs$"
    cap = 1000  # on a filtered listing of runs

    def __init__(self, store):
        super().__init__()
        self.store = store
        self.url += "/api/v3"
        self.link_base = self.url
        self.runs, self.jobs, self.logs = {}, {}, {}

    def add(
        self,
        name,
        log,
        at=MARCH,
        *,
        run=None,
        attempt=1,
        running=False,
        workflow="deploy.yml",
        **fields,
    ):
        job_id = 101 + len(self.jobs)
        run = run or 5000 + job_id
        self.logs[job_id] = log
        self.jobs[job_id] = {
            "id": job_id,
            "run_id": run,
            "run_attempt": attempt,
            "name": name,
            "status": "in_progress" if running else "completed",
            "conclusion": None if running else "success",
            "started_at": stamp(at),
            "completed_at": None if running else stamp(at, 5),
            "head_sha": COMMIT,
            "html_url": f"https://github.example/acme/infra/actions/runs/{run}/job/{job_id}",
            "runner_name": "runner-1",
        } | fields
        first = {"id": run, "created_at": stamp(at), "path": f".github/workflows/{workflow}"}
        self.runs.setdefault(run, first).update(
            head_sha=COMMIT,
            run_attempt=attempt,
            status="in_progress" if running else "completed",
            updated_at=stamp(at, 5),
        )
        return job_id

    def finish(self, job_id):
        job = self.jobs[job_id]
        job.update(status="completed", conclusion="success", completed_at=job["started_at"])
        self.runs[job["run_id"]]["status"] = "completed"

    def answer(self, request):
        if request.headers.get("authorization") not in (f"token {TOKEN}", f"Bearer {TOKEN}"):
            return Reply(401, {"message": "Bad credentials"})
        if request.path.lower() == "/api/v3/repos/acme/infra":
            return Reply(body={"default_branch": "trunk"})
        path = request.path.lower().removeprefix("/api/v3/repos/acme/infra/actions/")
        if found := re.fullmatch(r"(?:workflows(/[^/]+)/)?runs", path):
            runs = sorted(self.runs.values(), key=lambda run: run["created_at"], reverse=True)
            if workflow := found[1]:
                runs = [run for run in runs if run["path"].endswith(workflow)]
                if not runs:
                    return Reply(404, {"message": "Not Found"})
            if request.query.keys() - {"page", "per_page"}:
                runs = runs[: self.cap]
            return self._listing(request, "workflow_runs", runs)
        if found := re.fullmatch(r"runs/(\d+)/jobs", path):
            run = self.runs[int(found[1])]
            jobs = [job for job in self.jobs.values() if job["run_id"] == run["id"]]
            if request.query.get("filter") != "all":
                jobs = [job for job in jobs if job["run_attempt"] == run["run_attempt"]]
            return self._listing(request, "jobs", jobs[::-1])
        if found := re.fullmatch(r"jobs/(\d+)/logs", path):
            if (log := self.logs[int(found[1])]) is None:
                return Reply(410, {"message": "Server Error"})
            return Reply(302, headers={"Location": self.store.link(found[1], log)})
        return Reply(404, {"message": "Not Found"})

    def _listing(self, request, key, items):
        query = request.query
        shown, following = _page(items, query.get("page", 1), query.get("per_page", 30))
        link = self.link_base + request.path.removeprefix("/api/v3")
        link = f'<{link}?{urlencode(query | {"page": following})}>; rel="next"'
        headers = {"Link": link} if following else {}
        return Reply(body={"total_count": len(items), key: shown}, headers=headers)


class GitLab(Server):
    command = ("gitlab", "acme/platform/infra")
    variable = "GITLAB_TOKEN"
    listing = "/jobs$"
    downloads = "/trace$"

    def __init__(self):
        super().__init__()
        self.link_base = self.url
        self.paging = "keyset"
        self.jobs, self.logs = {}, {}

    def add(self, name, log, at=MARCH, *, running=False, **fields):
        job_id = 101 + len(self.jobs)
        self.logs[job_id] = log
        self.jobs[job_id] = {
            "id": job_id,
            "name": name,
            "status": "running" if running else "success",
            "created_at": stamp(at),
            "started_at": stamp(at),
            "finished_at": None if running else stamp(at, 5),
            "commit": {"id": COMMIT},
            "pipeline": {"id": 1},
            "web_url": f"https://gitlab.example/acme/platform/infra/-/jobs/{job_id}",
        } | fields
        return job_id

    def finish(self, job_id):
        self.jobs[job_id].update(status="success", finished_at=self.jobs[job_id]["started_at"])

    def answer(self, request):
        if request.headers.get("private-token") != TOKEN:
            return Reply(401, {"message": "401 Unauthorized"})
        if request.path == "/api/v4/projects/acme%2Fplatform%2Finfra":
            return Reply(body={"default_branch": "trunk"})
        path = request.path.removeprefix("/api/v4/projects/acme%2Fplatform%2Finfra/")
        jobs = list(self.jobs.values())[::-1]
        if path == "jobs":
            return self._listing(request, jobs)
        if path == "pipelines/1/jobs":
            latest = {job["name"]: job for job in self.jobs.values()}
            retried_too = request.query.get("include_retried") == "true"
            return self._listing(request, jobs if retried_too else list(latest.values()))
        found = re.fullmatch(r"jobs/(\d+)/trace", path)
        if found and (log := self.logs[int(found[1])]) is not None:
            return Reply(body=log)
        return Reply(404, {"message": "404 Not found"})

    def _listing(self, request, jobs):
        query = request.query
        keyset = self.paging == query.get("pagination") == "keyset"
        if keyset:
            jobs = [job for job in jobs if job["id"] < int(query.get("cursor", 10**9))]
        shown, following = _page(jobs, query.get("page", 1), query.get("per_page", 20))
        headers = {} if keyset else {"X-Next-Page": following or ""}
        if following and self.paging != "header":
            onward = {"cursor": shown[-1]["id"]} if keyset else {"page": following}
            link = f"{self.link_base}{request.path}?{urlencode(query | onward)}"
            headers["Link"] = f'<{link}>; rel="next"'
        return Reply(body=shown, headers=headers)


def _record(kind, record_id, attributes, **related):
    relationships = {
        name.replace("_", "-"): {"data": other and {"id": other["id"], "type": other["type"]}}
        for name, other in related.items()
    }
    return {"id": record_id, "type": kind, "attributes": attributes, "relationships": relationships}


class Hcp(Server):
    command = ("hcp", "acme")
    variable = "TFE_TOKEN"
    listing = "/workspaces$"
    downloads = "/plans/"

    def __init__(self, store, clock):
        super().__init__()
        self.store, self.clock = store, clock
        self.workspaces, self.runs, self.records, self.configurations = {}, {}, {}, {}
        self.listed_at = []
        self.throttled = 0
        self.operations = set(OPERATIONS)
        self.workspace_includes = {"project", "effective_tag_bindings"}

    def add(self, name, plan, at=MARCH, *, apply=b"", running=False, **options):
        """A phase's log is b"" when it never began, and None when it is gone."""
        number = 101 + len(self.runs)
        facts = {"name": name, "working-directory": options.get("folder")}
        fresh = _record("workspaces", f"ws-{len(self.workspaces)}", facts)
        workspace = self.workspaces.setdefault(name, fresh)
        commit = options.get("commit", COMMIT)
        ingress = commit and _record("ingress-attributes", f"ia-{number}", {"commit-sha": commit})
        version = _record("configuration-versions", f"cv-{number}", {}, ingress_attributes=ingress)
        self.configurations[version["id"]] = options.get("configuration")
        times = {"planning-at": stamp(at), "planned-at": stamp(at, 1)}
        if apply != b"":
            times |= {"applying-at": stamp(at, 2), "applied-at": stamp(at, 5)}
        facts = {
            "status": options.get("status", "applying" if running else "applied"),
            "created-at": stamp(at),
            "status-timestamps": times,
            "operation": options.get("operation", "plan_and_apply"),
        }
        self.runs[f"run-{number}"] = _record(
            "runs",
            f"run-{number}",
            facts,
            workspace=workspace,
            configuration_version=version,
            plan=self._phase("plans", f"plan-{number}", plan, at),
            apply=self._phase("applies", f"apply-{number}", apply, at),
        )
        self.records |= {record["id"]: record for record in (version, ingress) if record}
        return f"run-{number}"

    def finish(self, run_id):
        self.runs[run_id]["attributes"]["status"] = "applied"

    def label(self, name, project, tag_names=(), tags=()):
        """Put a workspace in a project, with tags of the older kind and of the key-value kind."""
        workspace = self.workspaces[name]
        workspace["attributes"]["tag-names"] = list(tag_names)
        owner = _record("projects", f"prj-{name}", {"name": project})
        bindings = [
            _record("effective-tag-bindings", f"etb-{name}-{key}", {"key": key, "value": value})
            for key, value in dict(tags).items()
        ]
        workspace["relationships"] = {
            "project": {"data": {"id": owner["id"], "type": owner["type"]}},
            "effective-tag-bindings": {
                "data": [{"id": b["id"], "type": b["type"]} for b in bindings]
            },
        }
        self.records |= {record["id"]: record for record in (owner, *bindings)}

    def _phase(self, kind, phase_id, log, at):
        facts = {
            "status": "unreachable" if log == b"" else "finished",
            "status-timestamps": {} if log == b"" else {"started-at": stamp(at)},
            "log-read-url": self.store.link(phase_id, log),
        }
        return self.records.setdefault(phase_id, _record(kind, phase_id, facts))

    def answer(self, request):
        if request.headers.get("authorization") != f"Bearer {TOKEN}":
            return Reply(401, {"errors": [{"status": "401", "title": "unauthorized"}]})
        path = request.path.removeprefix("/api/v2/")
        if path == "organizations/acme/workspaces":
            return self._workspaces(request)
        if found := re.fullmatch(r"workspaces/([\w-]+)/runs", path):
            return self._runs(request, found[1])
        if found := re.fullmatch(r"(?:plans|applies)/([\w-]+)", path):
            return Reply(body={"data": self.records[found[1]]})
        found = re.fullmatch(r"configuration-versions/([\w-]+)/download", path)
        if found and (files := self.configurations[found[1]]):
            return Reply(302, headers={"Location": self.store.link(found[1], files)})
        return Reply(404, {"errors": [{"status": "404", "title": "not found"}]})

    def _workspaces(self, request):
        asked = set(filter(None, request.query.get("include", "").split(",")))
        if asked - self.workspace_includes:
            return Reply(400, {"errors": [{"status": "400", "title": "Invalid include parameter"}]})
        reply = self._listing(request, list(self.workspaces.values()))
        types = {name.replace("_", "-").removesuffix("s") + "s" for name in asked}
        reply.body["included"] = [r for r in self.records.values() if r["type"] in types]
        return reply

    def _runs(self, request, workspace_id):
        if sum(self.clock.now - moment < 60 for moment in self.listed_at) >= 30:
            self.throttled += 1
            return Reply(429, {"errors": [{"status": 429, "title": "Too many requests"}]})
        self.listed_at.append(self.clock.now)
        asked = request.query.get("filter[operation]")
        operations = set(asked.split(",")) if asked else self.operations - {"plan_only"}
        if operations - self.operations:
            return Reply(400, {"errors": [{"status": "400", "title": "invalid filter"}]})
        runs = [
            run
            for run in self.runs.values()
            if run["relationships"]["workspace"]["data"]["id"] == workspace_id
            and run["attributes"]["operation"] in operations
        ]
        runs.sort(key=lambda run: run["attributes"]["created-at"], reverse=True)
        reply = self._listing(request, runs)
        if "configuration_version.ingress_attributes" in request.query.get("include", ""):
            numbers = [run["id"].rpartition("-")[2] for run in reply.body["data"]]
            ids = [f"{kind}-{number}" for number in numbers for kind in ("cv", "ia")]
            reply.body["included"] = [self.records[key] for key in ids if key in self.records]
        return reply

    def _listing(self, request, items):
        query = request.query
        shown, following = _page(items, query.get("page[number]", 1), query.get("page[size]", 20))
        return Reply(body={"data": shown, "meta": {"pagination": {"next-page": following or None}}})
