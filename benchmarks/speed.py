"""Time `load` and `report` beside their floors or another release, and measure memory."""

import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from statistics import median, quantiles
from typing import Annotated, Any

import nbformat
import typer

import tfstats
from benchmarks import inputs
from benchmarks.inputs import MB
from benchmarks.interfaces import Size, interfaces, write_pipeline
from benchmarks.measuring import peak_megabytes, seconds

ROOT = Path(__file__).parent.parent
ROUNDS = 4
SHAPES: dict[str, tuple[Callable[[], list[bytes]], int]] = {  # seeds, and megabytes
    "ordinary CI logs": (inputs.ordinary, 100),
    "the same, stamped": (inputs.stamped, 100),
    "large applies": (inputs.large, 200),
    "traces": (inputs.trace, 300),
}
# Any release can run this. It prints the CPU seconds of a first read of each folder named.
LOAD_SCRIPT = """
import sys, time
from tfstats import load
for folder in sys.stdin:
    start = time.process_time()
    files = load(folder.rstrip(), cache=False, jobs=1).files
    assert (files["status"] != "unreadable").all()
    print(time.process_time() - start, flush=True)
"""
# The least that any report made with papermill costs: one chart from pandas, made into a page.
FLOOR_CELL = "import pandas as pd\npd.Series([3, 1, 2]).plot.bar();"
FLOOR_SCRIPT = """
import sys, nbconvert, papermill
notebook = papermill.execute_notebook(sys.argv[1], None, kernel_name="python3", progress_bar=False)
nbconvert.HTMLExporter(template_name="basic").from_notebook_node(notebook)
"""


def ratio(one: Callable[[], object], other: Callable[[], object]) -> tuple[float, float, float]:
    """The best of a few rounds, taken in turns so that both meet the same machine."""
    rounds = [(seconds(one), seconds(other)) for _ in range(ROUNDS)]
    first, second = map(min, zip(*rounds, strict=True))
    return first, second, first / second


def ripgrep(folder: Path) -> Callable[[], object]:
    if not shutil.which("rg"):
        sys.exit("This part of the benchmark needs ripgrep (rg) on the PATH.")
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


def start(release: Path, scratch: Path, *arguments: object) -> subprocess.Popen[str]:
    """A running Python command that imports tfstats from the folder `release`."""
    environment = os.environ | {"PYTHONPATH": str(release), "TFSTATS_CACHE": str(scratch / "cache")}
    environment.pop("PYTHONDONTWRITEBYTECODE", None)  # installed packages have their bytecode
    pipes: dict[str, Any] = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
    command = [sys.executable, *map(str, arguments)]
    return subprocess.Popen(command, cwd=scratch, env=environment, text=True, **pipes)


def python(release: Path, scratch: Path, *arguments: object) -> None:
    process = start(release, scratch, *arguments)
    _, errors = process.communicate()
    if process.returncode:
        sys.exit(errors)


def headline(scratch: Path) -> None:
    logs = inputs.write_copies(scratch / "logs", inputs.ordinary(), files=10_000)
    cached = partial(tfstats.load, logs, cache=scratch / "cache", jobs=1)
    cached()
    for what, work in (("a first read", cold(logs)), ("from the cache", cached)):
        best = min(seconds(work, time.process_time) for _ in range(ROUNDS))
        print(f"{f'10,000 logs, {what}':<44} {best:6.2f} s of CPU")


def shapes(scratch: Path) -> None:
    for name, (seeds, size) in SHAPES.items():
        folder = inputs.write_copies(scratch / name, seeds(), size=size * MB)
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
    chart = nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell(FLOOR_CELL)])  # type: ignore[no-untyped-call]
    nbformat.write(chart, scratch / "floor.ipynb")  # type: ignore[no-untyped-call]
    floor = partial(python, ROOT, scratch, "-c", FLOOR_SCRIPT, scratch / "floor.ipynb")
    many = inputs.write_copies(scratch / "logs", inputs.ordinary(), files=20_000)
    for name, logs, limit in (("the sample", [], "≤ 1.9"), ("20,000 cached logs", [many], "≤ 1.5")):
        weekly = partial(python, ROOT, scratch, "-m", "tfstats", "report", *logs, "-o", scratch)
        weekly()  # fills the cache
        report(f"a report on {name}, over the floor", ratio(weekly, floor), limit)


def review(scratch: Path) -> None:
    plans, base = inputs.write_pull_request(scratch, workspaces=200)

    def load() -> tuple[tfstats.History, tfstats.History]:
        return tfstats.load(plans, cache=False, jobs=1), tfstats.load(base, cache=False, jobs=1)

    loaded = [load() for _ in range(ROUNDS)]  # a history keeps what is derived from it

    def judge() -> object:
        fresh, main = loaded.pop()
        return tfstats.review_plans(fresh, base=main)

    report("reviewing 200 workspaces, over loading them", ratio(judge, load), "≤ 2")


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


def checked_out(release: str, scratch: Path) -> Path:
    """The folder of a release, which is given by its path or as a git revision."""
    if Path(release, "tfstats").is_dir():
        return Path(release).resolve()
    archive = scratch / "release.zip"
    if subprocess.run(["git", "archive", "-o", archive, release], cwd=ROOT, check=False).returncode:
        sys.exit(f"{release} is neither a folder that holds tfstats nor a git revision.")
    shutil.unpack_archive(archive, scratch / "release")
    return scratch / "release"


def in_turns(name: str, one: Callable[[], float], other: Callable[[], float], rounds: int) -> None:
    """Print the median ratio of two timings, and its quartiles. A first round fills caches."""
    times = [(one(), other()) for _ in range(rounds + 1)][1:]
    ours, theirs = map(median, zip(*times, strict=True))
    low, middle, high = quantiles([first / second for first, second in times])
    report(name, (ours, theirs, middle), f"{low:.2f} to {high:.2f}")


def compare(release: str, scratch: Path, shapes: dict[str, Path]) -> None:
    """Print this checkout's CPU time over that of another release."""
    releases = (ROOT, checked_out(release, scratch))

    def first_read(reader: subprocess.Popen[str], logs: Path) -> float:
        assert reader.stdin and reader.stdout
        print(logs, file=reader.stdin, flush=True)
        return float(reader.stdout.readline() or sys.exit(reader.communicate()[1]))

    def weekly(release: Path, *logs: Path) -> float:
        command = ["-m", "tfstats", "report", *logs, "-o", tempfile.mkdtemp(dir=scratch)]
        return seconds(partial(python, release, scratch, *command), lambda: sum(os.times()[2:4]))

    # Many short turns, since a machine's speed drifts within seconds.
    ours, theirs = (start(folder, scratch, "-c", LOAD_SCRIPT) for folder in releases)
    with ours, theirs:
        for name, logs in shapes.items():
            in_turns(name, partial(first_read, ours, logs), partial(first_read, theirs, logs), 20)
    many = inputs.write_copies(scratch / "many", inputs.ordinary(), files=20_000)
    for name, source in (("the sample", []), ("20,000 cached logs", [many])):
        one, other = (partial(weekly, folder, *source) for folder in releases)
        in_turns(f"a report on {name}", one, other, ROUNDS)


PARTS = {
    part.__name__: part
    for part in (headline, shapes, cores, cache, reports, interfaces, review, growth, memory)
}


def main(
    parts: Annotated[list[str] | None, typer.Argument(help=f"Of {', '.join(PARTS)}.")] = None,
    seed: Annotated[
        list[Path] | None, typer.Option(help="Time copies of these logs instead; repeatable.")
    ] = None,
    megabytes: Annotated[int, typer.Option(help="How much to make of --seed.")] = 20,
    beside: Annotated[
        str | None, typer.Option(help="Compare with a release instead: a git revision or a folder.")
    ] = None,
) -> None:
    tfstats.load(inputs.RECORDED / "fleet-01.log", cache=False)  # imports are not timed
    if not (seed or beside):
        for name in parts or PARTS:
            with tempfile.TemporaryDirectory() as scratch:
                PARTS[name](Path(scratch))
        return
    shapes = {name: (seeds(), size // 10) for name, (seeds, size) in SHAPES.items()}
    if seed:
        shapes = {"your logs": ([path.read_bytes() for path in seed], megabytes)}
    with tempfile.TemporaryDirectory() as scratch:
        folders = {
            name: inputs.write_copies(Path(scratch, name), seeds, size=size * MB)
            for name, (seeds, size) in shapes.items()
        }
        if not seed:
            folders["a pipeline, with sidecars"] = Path(scratch, "pipeline")
            write_pipeline(Path(scratch, "pipeline"), Size())
        if beside:
            compare(beside, Path(scratch), folders)
        else:
            logs = folders["your logs"]
            report("your logs, over ripgrep", ratio(cold(logs), ripgrep(logs)))


if __name__ == "__main__":
    typer.run(main)
