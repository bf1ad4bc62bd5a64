"""Time `load` and `report` beside their floors, and measure memory. See docs/performance.md."""

import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Annotated

import nbformat
import psutil
import typer

import tfstats
from benchmarks import inputs
from benchmarks.inputs import MB

ROUNDS = 4
# The least that any report made with papermill costs: one chart from pandas, made into a page.
FLOOR_CELL = "import pandas as pd\npd.Series([3, 1, 2]).plot.bar();"
FLOOR_SCRIPT = """
import sys, nbconvert, papermill
notebook = papermill.execute_notebook(sys.argv[1], None, kernel_name="python3", progress_bar=False)
nbconvert.HTMLExporter(template_name="basic").from_notebook_node(notebook)
"""


def seconds(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def ratio(one: Callable[[], object], other: Callable[[], object]) -> tuple[float, float, float]:
    """The best of a few rounds, taken in turns so that both meet the same machine."""
    rounds = [(seconds(one), seconds(other)) for _ in range(ROUNDS)]
    first, second = map(min, zip(*rounds, strict=True))
    return first, second, first / second


def ripgrep(folder: Path) -> Callable[[], object]:
    command = ["rg", "-j1", "-c", "complete after|Error: |will be ", str(folder)]
    return lambda: subprocess.run(command, stdout=subprocess.PIPE, check=True)


def cold(folder: Path, jobs: int = 1) -> Callable[[], object]:
    def load() -> None:
        statuses = tfstats.load(folder, cache=False, jobs=jobs).files["status"]
        if (statuses == "unreadable").any():  # giving up is quick, and must not pass for speed
            sys.exit(f"Some logs in {folder} could not be read.")

    return load


def report(what: str, figures: tuple[float, float, float], limit: str = "") -> None:
    first, second, times = figures
    print(f"{what:<44} {first:6.2f} s / {second:5.2f} s = {times:5.2f}×   {limit}")


def peak_megabytes(*arguments: str) -> float:
    """The peak memory of a Python command and all that it starts together, sampled."""
    quiet = subprocess.DEVNULL
    command, peak = psutil.Popen([sys.executable, *arguments], stdout=quiet, stderr=quiet), 0
    while command.poll() is None:
        with suppress(psutil.Error):  # one of them has just ended
            family = [command, *command.children(recursive=True)]
            peak = max(peak, sum(process.memory_info().rss for process in family))
        time.sleep(0.02)
    if command.returncode:
        sys.exit(f"python {' '.join(arguments)} failed.")
    return peak / MB


def shapes(scratch: Path) -> None:
    for name, seeds, size in (
        ("large applies", inputs.large(), 200),
        ("ordinary CI logs", inputs.ordinary(), 100),
        ("the same, stamped", inputs.stamped(), 100),
        ("traces", inputs.trace(), 300),
    ):
        folder = inputs.write_copies(scratch / name, seeds, size=size * MB)
        report(f"{name}, {size} MB, over ripgrep", ratio(cold(folder), ripgrep(folder)))


def cores(scratch: Path) -> None:
    folder = inputs.write_copies(scratch, inputs.ordinary(), size=100 * MB)
    report("one process over two", ratio(cold(folder), cold(folder, jobs=2)))


def cache(scratch: Path) -> None:
    folder = inputs.write_copies(scratch / "logs", inputs.ordinary(), files=20_000)

    def cached() -> object:
        return tfstats.load(folder, cache=scratch / "cache")

    cached()
    report("20,000 logs again, over ripgrep", ratio(cached, ripgrep(folder)), "≤ 6")


def reports(scratch: Path) -> None:
    def python(*arguments: object) -> Callable[[], object]:
        command = [sys.executable, *map(str, arguments)]
        environment = os.environ | {"TFSTATS_CACHE": str(scratch / "cache")}
        environment.pop("PYTHONDONTWRITEBYTECODE", None)  # installed packages have their bytecode
        return lambda: subprocess.run(command, env=environment, capture_output=True, check=True)

    chart = nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell(FLOOR_CELL)])  # type: ignore[no-untyped-call]
    nbformat.write(chart, scratch / "floor.ipynb")  # type: ignore[no-untyped-call]
    floor = python("-c", FLOOR_SCRIPT, scratch / "floor.ipynb")
    many = inputs.write_copies(scratch / "logs", inputs.ordinary(), files=20_000)
    for name, logs, limit in (("the sample", [], "≤ 1.9"), ("20,000 cached logs", [many], "≤ 2.2")):
        weekly = python("-m", "tfstats", "report", *logs, "-o", scratch / "report")
        weekly()  # fills the cache
        report(f"a report on {name}, over the floor", ratio(weekly, floor), limit)


def growth(scratch: Path) -> None:
    seeds = inputs.ordinary()
    many = [inputs.write_copies(scratch / f"many{n}", seeds, size=n * MB) for n in (50, 5)]
    one = [inputs.write_one(scratch / f"one{n}", seeds, n * MB) for n in (50, 5)]
    report("ten times the logs, in many files", ratio(*map(cold, many)), "≤ 12")
    report("ten times the logs, in one file", ratio(*map(cold, one)), "≤ 12")


def memory(scratch: Path) -> None:
    for name, seeds, size, limit in (
        ("a 2 GB trace", inputs.trace(), 2000, "< 500"),
        ("200 MB of ordinary logs in one file", inputs.ordinary(), 200, ""),
    ):
        one = inputs.write_one(scratch / "one", seeds, size * MB)
        peak = peak_megabytes("-c", f"import tfstats; tfstats.load({str(one)!r}, cache=False)")
        print(f"{name:<44} {peak:6.0f} MB   {limit}")
        shutil.rmtree(one)
    logs = inputs.write_copies(scratch / "logs", inputs.ordinary(), files=100_000)
    start = time.perf_counter()
    peak = peak_megabytes("-m", "tfstats", "report", str(logs), "--no-cache", "-o", str(scratch))
    took = time.perf_counter() - start
    print(f"{'the weekly page of 100,000 logs':<44} {peak:6.0f} MB, {took:.0f} s   < 2000")


PARTS = {part.__name__: part for part in (shapes, cores, cache, reports, growth, memory)}


def main(
    parts: Annotated[list[str] | None, typer.Argument(help=f"Of {', '.join(PARTS)}.")] = None,
    seed: Annotated[
        list[Path] | None, typer.Option(help="Time copies of these logs instead; repeatable.")
    ] = None,
    megabytes: Annotated[int, typer.Option(help="How much to make of --seed.")] = 200,
) -> None:
    if not shutil.which("rg"):
        sys.exit("The benchmark needs ripgrep (rg) on the PATH.")
    tfstats.load(inputs.RECORDED / "fleet-01.log", cache=False)  # imports are not timed
    for name in ["seed"] if seed else parts or PARTS:
        with tempfile.TemporaryDirectory() as scratch:
            if seed:
                seeds = [path.read_bytes() for path in seed]
                folder = inputs.write_copies(Path(scratch), seeds, size=megabytes * MB)
                report("your logs, over ripgrep", ratio(cold(folder), ripgrep(folder)))
            else:
                PARTS[name](Path(scratch))


if __name__ == "__main__":
    typer.run(main)
