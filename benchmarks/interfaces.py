"""Time each public function and command on a simulated pipeline, and at ten times its size."""

import os
import random
import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import tfstats
from benchmarks import hard_fleets, inputs
from benchmarks.measuring import peak_megabytes, seconds
from benchmarks.pipeline import as_pipeline
from benchmarks.simulated import NAME, write_logs
from tfstats import History, pages


@dataclass(frozen=True)
class Size:
    workspaces: int = 20
    days: int = 40
    resources: int = 5


SIZES = {
    "usual": Size(),
    "10× logs": Size(days=400),
    "10× workspaces": Size(workspaces=200),
    "10× resources": Size(resources=50),
}
FUNCTIONS: dict[str, Callable[[History], object]] = {
    "frequency": lambda history: tfstats.frequency(history, ["attribute", "provider_version"]),
    "problems": tfstats.problems,
    "episodes": tfstats.episodes,
    "failures": tfstats.failures,
    "streaks": tfstats.streaks,
    "workspaces": tfstats.workspaces,
    "drift": tfstats.drift,
    "onset": lambda history: tfstats.onset(history, history.incidents["problem_id"].mode()[0]),
    "review_upgrade": lambda history: tfstats.review_upgrade(history, NAME, "5", "6"),
    "pages.Week": lambda history: pages.first_screen(pages.Week(history)),
}


def interfaces(scratch: Path) -> None:
    """Print a table of seconds, with each command's peak memory."""
    os.environ["TFSTATS_CACHE"] = str(scratch / "cache")
    columns = [_measure(size, scratch / str(number)) for number, size in enumerate(SIZES.values())]
    print("| interface |", " | ".join(SIZES), "|")
    print("| --- |" + " ---: |" * len(SIZES))
    for name in columns[0]:
        print(f"| {name} |", " | ".join(column[name] for column in columns), "|")


def write_pipeline(folder: Path, size: Size) -> int:
    """How many logs were written. Each has a sidecar."""
    rng = random.Random(1)
    scenario = hard_fleets.Scenario(
        workspaces=size.workspaces, days=size.days, rate=0.05, noise=0.05
    )
    fleet = as_pipeline(hard_fleets.simulate(scenario, rng), rng)
    write_logs(folder, fleet, size.resources)
    return len(fleet)


def _measure(size: Size, folder: Path) -> dict[str, str]:
    logs = folder / "logs"
    count = write_pipeline(logs, size)
    plans, base = inputs.write_pull_request(folder, size.workspaces)

    def timed(work: Callable[[], object]) -> str:
        return f"{seconds(work):.2f} s"

    cells = {
        "logs": f"{count:,}",
        "`load`, first": timed(lambda: tfstats.load(logs, jobs=1)),
        "`load`, cached": timed(lambda: tfstats.load(logs)),
    }
    history, fresh, main = map(tfstats.load, (logs, plans, base))
    for name, function in FUNCTIONS.items():
        function(replace(history))  # for its imports. A copy has derived nothing yet.
        cells[f"`{name}`"] = timed(partial(function, replace(history)))
    cells["`review_plans`"] = timed(lambda: tfstats.review_plans(fresh, history, base=main))

    failed, out = history.incidents["file"].iloc[0], ["-o", folder / "out"]
    commands: dict[str, list[object]] = {
        "report": [logs, *out],
        "investigate": [logs, *out],
        "upgrade": [NAME, "5", "6", logs, *out],
        "review": [plans, "--base", base, "--history", logs],
        "explain": [failed, "--history", logs],
        "export": [logs, *out],
    }
    for name, arguments in commands.items():
        start = time.perf_counter()
        peak = peak_megabytes("-m", "tfstats", name, *map(str, arguments))
        cells[f"`tfstats {name}`"] = f"{time.perf_counter() - start:.1f} s, {peak:.0f} MB"
    return cells
