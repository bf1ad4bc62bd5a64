"""Recorded logs, dressed as each service would serve them."""

import io
import tarfile
from pathlib import Path

_LOGS = Path(__file__).parents[1] / "logs"
_BANNER = b"Terraform v1.14.3\non linux_amd64\nInitializing plugins and modules...\n"


def recorded(name):
    return (_LOGS / f"{name}.log").read_bytes()


FAILING = recorded("flaky-value-changed")
CLEAN = recorded("neg-replace")
LINT = b"$ npm run lint\nAll files pass.\n"


def stamped(log, prefix):
    return b"".join(prefix.encode() + line for line in log.splitlines(keepends=True))


def hcp_text():
    """A plan's log and its apply's. Neither names a provider's version."""
    plan = FAILING[FAILING.index(b"Terraform used the selected") : FAILING.index("─".encode())]
    return _framed(plan.rstrip()), _framed(FAILING[FAILING.index(b"flaky_seed.this: Creating") :])


def hcp_json():
    lines = [line for line in recorded("flaky-several-json").splitlines() if line.startswith(b"{")]
    end = 1 + next(n for n, line in enumerate(lines) if b'"change_summary"' in line)
    return _framed(b"\n".join(lines[:end])), _framed(b"\n".join([lines[0], *lines[end:]]))


def _framed(log):
    return b"\x02" + _BANNER + log + b"\x03"


def configuration(versions):
    """A .tar.gz with, in each folder, a lock file that holds this version of the provider."""
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w:gz") as archive:
        for folder, version in versions.items():
            lock = f'provider "registry.terraform.io/example/flaky" {{\n  version = "{version}"\n}}'
            member = tarfile.TarInfo(f"{folder}.terraform.lock.hcl")
            member.size = len(lock)
            archive.addfile(member, io.BytesIO(lock.encode()))
    return packed.getvalue()
