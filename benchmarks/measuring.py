"""Seconds and megabytes."""

import subprocess
import sys
import time
from collections.abc import Callable
from contextlib import suppress

import psutil

from benchmarks.inputs import MB


def seconds(work: Callable[[], object], clock: Callable[[], float] = time.perf_counter) -> float:
    start = clock()
    work()
    return clock() - start


def peak_megabytes(*arguments: str) -> float:
    """The peak memory of a Python command and all that it starts together, sampled."""
    quiet = subprocess.DEVNULL
    command, peak = psutil.Popen([sys.executable, *arguments], stdout=quiet, stderr=quiet), 0
    while command.poll() is None:
        with suppress(psutil.Error):  # one of them has just ended
            family = [command, *command.children(recursive=True)]
            peak = max(peak, sum(process.memory_info().rss for process in family))
        time.sleep(0.1)
    if command.returncode:
        sys.exit(f"python {' '.join(arguments)} failed.")
    return peak / MB
