"""Build `sample.tar.gz`: recorded logs laid on a simulated calendar. See README.md beside this."""

import gzip
import io
import json
import random
import re
import tarfile
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from pathlib import Path

DATA = Path(__file__).parent
RECORDED = DATA.parent / "tests" / "logs"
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


@dataclass(frozen=True)
class Commit:
    """What is applied once: its log when it passes, and the failures that come first."""

    clean: str | None
    failures: tuple[str, ...] = ()


def recorded(name: str, *, flaky: str | None = None) -> str:
    text = (RECORDED / f"{name}.log").read_text(encoding="utf-8")
    if flaky:
        text = re.sub(r'(example/flaky (?:v|versions matching "))[\d.]+\d', rf"\g<1>{flaky}", text)
        text = re.sub(r"^Terraform v.*", "Terraform v1.14.3", text)
    return text


def without_init(text: str) -> str:
    """As from a job that keeps init's output to itself, and so names no version."""
    return text[text.index("Terraform used the selected") :]


def aws_commit(workspace: str, week: int, upgrade: int, rng: random.Random) -> Commit:
    luck = rng.random()
    if workspace.startswith("sandbox") and week >= WEEKS - 4:
        return Commit(recorded("fleet-12"))  # 6.46.0
    if workspace == "prod/reports":
        failures = (without_init(recorded("fleet-07")),) * (luck < 0.05)
        return Commit(without_init(recorded("fleet-08")), failures)
    if week < upgrade:  # 4.67.0 has the tags_all bug, which 5.x cures
        failure = recorded("aws-tflog-warn-4x" if workspace == "staging/identity" else "fleet-03")
        return Commit(recorded("fleet-04"), (failure,) * (luck < 0.13) * rng.choice((1, 1, 2)))
    if week < upgrade + 6:
        return Commit(recorded(rng.choice(("fleet-05", "fleet-06"))))  # 5.31.0
    return Commit(recorded("fleet-08"), (recorded("fleet-07"),) * (luck < 0.008))  # 5.100.0


def flaky_commit(week: int, upgrade: int, rng: random.Random) -> Commit:
    version, luck = "1.2.3" if week < upgrade else "2.0.0", rng.random()
    retried = recorded("flaky-retry-succeeds", flaky=version)
    init = retried[: retried.index("Terraform used the selected")]
    clean = init + retried[retried.index("flaky_seed.this: Refreshing") :]
    if luck > 0.97:
        error = recorded("neg-provider-error", flaky=version)
        return Commit(clean, (init + error[error.index("OpenTofu used") :].replace("OpenTofu", "Terraform"),))
    if luck < 0.015:
        return Commit(clean, (init + recorded("flaky-result-vanished"),))
    if version == "2.0.0" and luck < 0.16:  # the upgrade that makes things worse
        return Commit(clean, (recorded("flaky-value-changed", flaky=version),) * rng.choice((1, 2)))
    return Commit(clean)


def scripted(workspace: str, week: int) -> Commit | None:
    """The one-off stories, each in place of the week's last commit."""
    clean = recorded("fleet-08")
    return {
        ("staging/data-lake", 19): Commit(clean, (recorded("fleet-07"),) * 14),  # a retry storm
        ("prod/bastion", WEEKS - 1): Commit(None, (recorded("fleet-13"),) * 2),  # new, and stuck
        ("prod/cdn", WEEKS - 1): Commit(clean, (recorded("fleet-07"),)),
        ("staging/search", 22): Commit(clean, (clean[: clean.rindex("Creation complete")],)),
    }.get((workspace, week))


def logs(rng: random.Random) -> Iterator[tuple[str, datetime, str, str]]:
    """Each log's workspace, time, commit and text."""
    for workspace in AWS_WORKSPACES + FLAKY_WORKSPACES:
        upgrade = rng.randint(7, 12) if workspace in AWS_WORKSPACES else rng.randint(13, 18)
        for week in range(WEEKS):
            days = sorted(rng.sample(range(5), rng.choice((1, 2, 2, 3, 4))))
            if workspace == "prod/dns":
                days[-1] = 6  # a weekend job, so that the last week is whole
            for day in days:
                commit = scripted(workspace, week) if day == days[-1] else None
                if commit is None and workspace in AWS_WORKSPACES:
                    commit = aws_commit(workspace, week, upgrade, rng)
                commit = commit or flaky_commit(week, upgrade, rng)
                time = START + timedelta(weeks=week, days=day, minutes=rng.randint(480, 960))
                sha = f"{rng.getrandbits(28):07x}"
                for text in commit.failures:
                    yield workspace, time, sha, text
                    time += timedelta(minutes=rng.randint(6, 35))
                if commit.failures and rng.random() < 0.25:
                    sha, time = f"{rng.getrandbits(28):07x}", time + timedelta(hours=2)
                if commit.clean:
                    yield workspace, time, sha, commit.clean


def build() -> bytes:
    """The sample as an uncompressed tar, the same on every machine."""
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w", format=tarfile.USTAR_FORMAT) as archive:
        for number, (workspace, time, commit, text) in enumerate(logs(random.Random(SEED)), 1000):
            name = f"{workspace}/{time:%Y-%m-%dT%H%M}.log"
            sidecar = {
                "started_at": time.isoformat(),
                "workspace": workspace,
                "commit": commit,
                "url": f"https://ci.example.com/runs/{number}",
                "simulated": True,
            }
            text = re.sub(r"(?m)^20\d\d-\d\d-\d\dT[\d:]{8}", f"{time:%Y-%m-%dT%H:%M:%S}", text)
            for path, content in ((name, text), (f"{name}.meta.json", json.dumps(sidecar))):
                member = tarfile.TarInfo(path)
                member.size = len(content.encode())
                archive.addfile(member, io.BytesIO(content.encode()))
    return buffer.getvalue()


if __name__ == "__main__":
    (DATA / "sample.tar.gz").write_bytes(gzip.compress(build(), mtime=0))
