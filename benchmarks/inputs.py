"""Logs to time, in the three shapes that fleets make."""

import re
from collections.abc import Iterator
from itertools import count, cycle
from pathlib import Path

RECORDED = Path(__file__).parent.parent / "tests" / "logs"
MB = 1_000_000


def ordinary() -> list[bytes]:
    """Recorded CI logs of init, plan and apply. Half of them fail."""
    return [path.read_bytes() for path in sorted(RECORDED.glob("fleet-*.log"))]


def stamped() -> list[bytes]:
    """The same, with a made-up timestamp on every line, as a CI runner stores them."""
    stamp = b"\n2026-03-02T09:14:07.1234567Z "
    return [(b"\n" + log.rstrip()).replace(b"\n", stamp)[1:] + b"\n" for log in ordinary()]


def large() -> list[bytes]:
    """A made-up apply of 1,500 resources, with colour and without."""
    coloured = "".join(_apply(1500))
    return [coloured.encode(), re.sub(r"\x1b\[\d+m", "", coloured).encode()]


def trace() -> list[bytes]:
    """A made-up apply of 600 resources, with 27 MB of recorded TF_LOG lines among its own."""
    recorded = (RECORDED / "flaky-tflog-trace.log").read_text(encoding="utf-8").splitlines(True)
    noise = cycle(
        line
        for line in recorded
        if re.match(r"\S+ \[(TRACE|DEBUG)\]", line) and "applying the planned" not in line
    )
    parts = []
    for part in _apply(600):
        parts.append(re.sub(r"\x1b\[\d+m", "", part))
        if "Creat" in part:
            parts += (next(noise) for _ in range(210))
    return ["".join(parts).encode()]


def write_copies(folder: Path, seeds: list[bytes], *, size: int = 0, files: int = 0) -> Path:
    """Copies up to a total size or a number of files. No two have the same bytes."""
    written = 0
    for number, seed in zip(count(), cycle(seeds)):
        if written >= size and number >= files:
            break
        path = folder / f"workspace-{number % 200:03}" / f"{_day(number)}_{number}.log"
        path.parent.mkdir(parents=True, exist_ok=True)
        written += path.write_bytes(b"Job %d\n" % number + seed)
    return folder


def write_one(folder: Path, seeds: list[bytes], size: int) -> Path:
    """Copies in a single file."""
    folder.mkdir(parents=True)
    with (folder / "all.log").open("wb") as file:
        for seed in cycle(seeds):
            if file.tell() >= size:
                break
            file.write(seed)
    return folder


def write_pull_request(folder: Path, workspaces: int) -> tuple[Path, Path]:
    """The folders of a pull request's plans and its base's, from copies of recorded ones."""
    recorded = sorted((RECORDED.parent / "histories" / "pull-requests").iterdir())
    log, sides = "prod/app/plan.log", ("plans", "base")
    cases = [case for case in recorded if all((case / side / log).exists() for side in sides)]
    for number, case in zip(range(workspaces), cycle(cases)):
        for side in sides:
            path = folder / side / f"workspace-{number:04}" / "plan.log"
            path.parent.mkdir(parents=True)
            path.write_bytes((case / side / log).read_bytes())
    return folder / "plans", folder / "base"


def _day(number: int) -> str:
    return f"2026-{number // 200 % 11 + 1:02}-{number // 2200 % 28 + 1:02}"


def _apply(resources: int) -> Iterator[str]:
    bold, plus, off = "\x1b[1m", "\x1b[32m+\x1b[0m", "\x1b[0m"
    addresses = [f"module.service[{n // 50}].time_sleep.wait[{n % 50}]" for n in range(resources)]
    yield "Terraform will perform the following actions:\n\n"
    for address in addresses:
        yield f"{bold}  # {address}{off} will be created{off}{off}\n"
        yield f'{off}  {plus}{off} resource "time_sleep" "wait" {{\n'
        for name in ("duration", "id", "maximum", "result"):
            yield f"      {plus} {off}{bold}{off}{name}{off}{off} = (known after apply)\n"
        yield "    }\n\n"
    yield f"{bold}Plan:{off} {resources} to add, 0 to change, 0 to destroy.\n"
    for address in addresses:
        yield f"{off}{bold}{address}: Creating...{off}{off}\n"
        yield f"{off}{bold}{address}: Creation complete after 2s [id=8008523644170673616]{off}\n"
    yield f"\nApply complete! Resources: {resources} added, 0 changed, 0 destroyed.\n"
