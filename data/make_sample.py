"""Build `sample.tar.gz`: recorded logs laid on a simulated calendar. See README.md beside this."""

import gzip
import io
import json
import random
import re
import tarfile
from collections.abc import Iterator
from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta
from functools import cache
from itertools import groupby
from pathlib import Path

DATA = Path(__file__).parent
RECORDED = DATA.parent / "tests" / "logs"
HISTORY = DATA.parent / "tests" / "histories" / "aws-5-to-6" / "before"
START = datetime(2026, 6, 22, tzinfo=UTC)
WEEKS = 26
SEED = 7

AWS_WORKSPACES = [
    f"{stage}/{service}"
    for service in ("api", "billing", "cdn", "data-lake", "identity", "network", "search")
    for stage in ("prod", "staging")
] + ["prod/bastion", "prod/reports", "sandbox/playground", "sandbox/trial"]
FLAKY_WORKSPACES = [
    f"{stage}/{service}" for service in ("edge", "mesh", "queue") for stage in ("prod", "staging")
] + ["prod/dns"]
TEAMS = {
    "payments": ("api", "billing", "queue"),
    "data": ("data-lake", "reports", "search"),
    "web": ("cdn", "edge"),
}
# The services that call the shared module, whose release 2.3.0 is bad.
MODULE_USERS = ("api", "billing", "cdn", "identity", "search")
# The recorded workspace whose deprecation warning each of these prints on aws 5.100.0.
WARNED = {"network": "prod/egress", "data-lake": "prod/render", "identity": "staging/identity"}
THROTTLED = """
Error: creating IAM Role (app): operation error IAM: CreateRole, https response error StatusCode: \
400, RequestID: 0c6e5e0a, api error ThrottlingException: Rate exceeded

  with aws_iam_role.app,
  on main.tf line 4, in resource "aws_iam_role" "app":
   4: resource "aws_iam_role" "app" {
"""
STALE = """$ terraform apply tfplan

Error: Saved plan is stale

The given plan file can no longer be applied because the state was changed
by another operation after the plan was created.
"""
NO_CHANGES = "$ terraform plan\n\nNo changes. Your infrastructure matches the configuration.\n"
NIGHTLY_SINCE = START + timedelta(weeks=WEEKS - 3)


@dataclass(frozen=True)
class Job:
    workspace: str
    time: datetime
    commit: str
    text: str
    trigger: str = "push"


@dataclass(frozen=True)
class Commit:
    """What is applied once: its log when it passes, and the failures that come first."""

    clean: str | None
    failures: tuple[str, ...] = ()


@cache
def recorded(name: str) -> str:
    return (RECORDED / f"{name}.log").read_text(encoding="utf-8")


def without_init(text: str) -> str:
    """As from a job that keeps init's output to itself, and so names no version."""
    return text[text.index("Terraform used the selected") :]


def passing(failure: str) -> str:
    """The same plan, with an apply in which every resource is created."""
    plan = failure[: failure.index('apply "tfplan"\n')] + 'apply "tfplan"\n'
    addresses = re.findall(r"# (\S+) will be created", plan)
    progress = "".join(f"{a}: Creating...\n{a}: Creation complete after 2s\n" for a in addresses)
    summary = f"Apply complete! Resources: {len(addresses)} added, 0 changed, 0 destroyed."
    return f"{plan}{progress}\n{summary}\n"


def in_module(text: str) -> str:
    """The same run, with its resources in the module `service`."""
    return re.sub(r"\b((?:aws|local|null)_\w+\.\w+)\b", r"module.service.\1", text)


def with_module_lines(text: str, version: str) -> str:
    lines = (
        "Initializing modules...\n"
        f"Downloading registry.terraform.io/example/service/aws {version} for service...\n"
        "- service in .terraform/modules/service\n"
    )
    return text.replace("Initializing provider plugins", lines + "Initializing provider plugins", 1)


def with_warning(text: str, source: str) -> str:
    """The same run, with a deprecation warning from another recording before its summary."""
    other = next((HISTORY / source).glob("*.log")).read_text(encoding="utf-8")
    warning = other[
        other.rindex("Warning: Argument is deprecated") : other.index("Apply complete!")
    ]
    return text.replace("Apply complete!", warning + "Apply complete!")


def other_failure(clean: str, luck: float) -> str | None:
    """Now and then, a failure that is no inconsistency and may come on any version."""
    init = clean[: clean.index("Terraform used the selected")]
    started = "aws_iam_role.app: Creating...\n"
    if luck < 0.012:
        return init + recorded("neg-state-lock")
    if luck < 0.03:
        refusal = recorded("neg-invalid-config")
        command = "$ terraform plan\n" if luck < 0.022 else ""
        return init + command + refusal[refusal.rindex("\x1b[31m╷") :]
    if luck < 0.05 and started in clean:
        return clean[: clean.index(started)] + started + THROTTLED
    return None


def aws_commit(workspace: str, week: int, upgrade: int, module: str, rng: random.Random) -> Commit:
    luck = rng.random()
    if workspace.startswith("sandbox") and week >= WEEKS - 4:
        return Commit(recorded("fleet-12"))  # 6.46.0
    changed_files = recorded("fleet-07")  # 5.100.0
    if workspace == "prod/reports":
        failures = (recorded("flaky-result-vanished"),) * (luck < 0.04 and week < WEEKS - 8)
        return Commit(passing(without_init(changed_files)), failures)
    if week < upgrade and luck < 0.11:  # 4.67.0 has the tags_all bug, which 5.x cures
        failure = recorded("aws-tflog-warn-4x" if workspace == "staging/identity" else "fleet-03")
        return Commit(passing(failure), (failure,) * rng.choice((1, 1, 2)))
    if week < upgrade:
        return Commit(recorded("fleet-04"))
    if week < upgrade + 6:
        return Commit(recorded(rng.choice(("fleet-05", "fleet-06"))))  # 5.31.0
    if module and luck < 0.6:
        failure = in_module(changed_files)
        return Commit(passing(failure), (failure,) * (module == "2.3.0" and luck < 0.24))
    if luck < 0.3:
        return Commit(passing(changed_files))
    return Commit(recorded("fleet-08"))


def flaky_log(name: str, version: str) -> str:
    """A run of example/flaky under one engine, after an init that installs `version`."""
    retried = recorded("flaky-retry-succeeds").replace("1.2.3", version)
    init = retried.removesuffix(without_init(retried))
    if name == "clean":
        return init + retried[retried.index("flaky_seed.this: Refreshing") :]
    text = recorded(name).replace("OpenTofu", "Terraform")
    return init + (without_init(text) if "Terraform used" in text else text)


def flaky_commit(week: int, upgrade: int, rng: random.Random) -> Commit:
    version, luck = "1.2.3" if week < upgrade else "2.0.0", rng.random()
    failures = []
    if luck > 0.97:
        failures = ["neg-provider-error"]
    elif luck < 0.015 and week < WEEKS - 8:
        failures = ["flaky-result-vanished"]
    elif luck < 0.16 and version == "2.0.0":  # the upgrade that makes things worse
        failures = ["flaky-value-changed"] * rng.choice((1, 2))
    return Commit(flaky_log("clean", version), tuple(flaky_log(n, version) for n in failures))


def scripted(workspace: str, week: int) -> Commit | None:
    """The one-off stories, each in place of the week's last commit."""
    clean = passing(recorded("fleet-07"))
    flaky_clean, vanished, changed = (
        flaky_log(name, "2.0.0")
        for name in ("clean", "flaky-result-vanished", "flaky-value-changed")
    )
    healthy = recorded("fleet-08")
    locked, refused, throttled = (other_failure(healthy, luck) or "" for luck in (0, 0.025, 0.04))
    return {
        ("staging/network", WEEKS - 1): Commit(healthy, (locked, throttled)),
        ("prod/network", WEEKS - 1): Commit(healthy, (refused,)),
        ("staging/queue", 19): Commit(flaky_clean, (changed,) * 14),  # a retry storm
        ("prod/bastion", WEEKS - 1): Commit(None, (recorded("fleet-13"),) * 2),  # new, and stuck
        ("prod/edge", WEEKS - 1): Commit(flaky_clean, (vanished,)),  # returning
        ("staging/search", 22): Commit(clean, (clean[: clean.rindex("Creation complete")],)),
    }.get((workspace, week))


def dressed(commit: Commit, service: str, module: str, luck: float) -> Commit:
    """The commit with its module's version, its deprecation warning, and perhaps a failure more."""
    clean, failures = commit.clean, commit.failures
    if clean and not failures and "Initializing" in clean and (other := other_failure(clean, luck)):
        failures = (other,)
    if clean and service in WARNED and "aws v5.100.0" in clean:
        clean = with_warning(clean, WARNED[service])
    if clean and module:
        clean, *others = (with_module_lines(text, module) for text in (clean, *failures))
        failures = tuple(others)
    return Commit(clean, failures)


def team_of(workspace: str) -> str:
    service = workspace.partition("/")[2]
    return next((team for team, services in TEAMS.items() if service in services), "platform")


def merges(rng: random.Random) -> Iterator[Job]:
    """The jobs that plan and apply main, one workspace after another."""
    for workspace in AWS_WORKSPACES + FLAKY_WORKSPACES:
        upgrade = rng.randint(7, 12) if workspace in AWS_WORKSPACES else rng.randint(13, 18)
        service, bump = workspace.partition("/")[2], rng.randint(WEEKS - 4, WEEKS - 2)
        for week in range(WEEKS):
            module = ("2.2.1" if week < bump else "2.3.0") if service in MODULE_USERS else ""
            days = sorted(rng.sample(range(5), rng.choice((1, 2, 2, 3, 4))))
            if workspace == "prod/dns":
                days[-1] = 6  # a weekend job, so that the last week is whole
            for day in days:
                commit = scripted(workspace, week) if day == days[-1] else None
                if commit is None and workspace in AWS_WORKSPACES:
                    commit = aws_commit(workspace, week, upgrade, module, rng)
                commit = commit or flaky_commit(week, upgrade, rng)
                commit = dressed(commit, service, module, rng.random())
                time = START + timedelta(weeks=week, days=day, minutes=rng.randint(480, 960))
                sha = f"{rng.getrandbits(28):07x}"
                for text in commit.failures:
                    yield Job(workspace, time, sha, text)
                    time += timedelta(minutes=rng.randint(6, 35))
                if commit.failures and rng.random() < 0.25:
                    sha, time = f"{rng.getrandbits(28):07x}", time + timedelta(hours=2)
                if commit.clean:
                    yield Job(workspace, time, sha, commit.clean)


def init_of(job: Job) -> str:
    """What a job printed before it planned."""
    end = re.search(r"has been successfully initialized!.*\n", job.text)
    return job.text[: end.end()] if end else ""


def warnings_of(job: Job) -> str:
    """The deprecation warning before a job's summary, if it has one."""
    warning = re.search(r"(?s)Warning: Argument is deprecated.*(?=Apply complete!)", job.text)
    return f"\n{warning[0]}" if warning else ""


def drafts(jobs: list[Job], rng: random.Random) -> Iterator[Job]:
    """The plans of some pull requests, of which a few have a mistake."""
    refusal = recorded("neg-invalid-config")
    for job in jobs:
        summary = re.search(r"Plan:.*to destroy.*\n", job.text)
        if not summary or rng.random() > 0.1:
            continue
        text = "$ terraform plan\n" + job.text[: summary.end()].removeprefix(init_of(job))
        if rng.random() < 0.2:
            text = "$ terraform plan\n" + refusal[refusal.rindex("\x1b[31m╷") :]
        time = job.time - timedelta(minutes=rng.randint(40, 200))
        yield Job(
            job.workspace, time, f"{rng.getrandbits(28):07x}", init_of(job) + text, "pull_request"
        )


def reruns(jobs: list[Job], rng: random.Random) -> Iterator[Job]:
    """Somebody presses Re-run on an apply that failed, and finds its saved plan stale."""
    for job in jobs:
        has_failed_midway = "Creating..." in job.text and "Provider produced" in job.text
        if has_failed_midway and rng.random() < 0.3:
            yield replace(job, time=job.time + timedelta(minutes=3), text=init_of(job) + STALE)


def nightly_plans(jobs: list[Job]) -> Iterator[Job]:
    """Main's plans, in the last weeks, after each night's last apply has passed."""
    for day in range((START + timedelta(weeks=WEEKS) - NIGHTLY_SINCE).days):
        night = NIGHTLY_SINCE + timedelta(days=day, hours=2)
        last = max((job for job in jobs if job.time < night), key=lambda job: job.time)
        if "Apply complete!" in last.text:
            yield replace(
                last,
                time=night,
                text=init_of(last) + NO_CHANGES + warnings_of(last),
                trigger="schedule",
            )


def pipeline() -> Iterator[Job]:
    """Every job. Those around the merges have a seed of their own, and so change no story."""
    rng = random.Random(SEED + 1)
    for _, group in groupby(merges(random.Random(SEED)), lambda job: job.workspace):
        jobs = list(group)
        around = [*drafts(jobs, rng), *reruns(jobs, rng), *nightly_plans(jobs)]
        taken = {job.time for job in jobs}  # a file is named for its minute
        yield from jobs
        yield from (job for job in around if job.time not in taken)


def build() -> bytes:
    """The sample as an uncompressed tar, the same on every machine."""
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w", format=tarfile.USTAR_FORMAT) as archive:
        for number, job in enumerate(pipeline(), 1000):
            name = f"{job.workspace}/{job.time:%Y-%m-%dT%H%M}.log"
            sidecar = {
                "started_at": job.time.isoformat(),
                "workspace": job.workspace,
                "commit": job.commit,
                "url": f"https://ci.example.com/runs/{number}",
                "labels": {"team": team_of(job.workspace), "trigger": job.trigger},
                "simulated": True,
            }
            stamp = f"{job.time:%Y-%m-%dT%H:%M:%S}"
            text = re.sub(r"(?m)^20\d\d-\d\d-\d\dT[\d:]{8}", stamp, job.text)
            for path, content in ((name, text), (f"{name}.meta.json", json.dumps(sidecar))):
                member = tarfile.TarInfo(path)
                member.size = len(content.encode())
                archive.addfile(member, io.BytesIO(content.encode()))
    return buffer.getvalue()


if __name__ == "__main__":
    (DATA / "sample.tar.gz").write_bytes(gzip.compress(build(), mtime=0))
