"""Ctrl-C, a killed worker or a killed parent, at the worst moment, leaves no worker behind."""

import contextlib
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import pandas as pd
import psutil
import pytest
from logbook import LOGS, write

pytestmark = pytest.mark.slow

FILES, COPIES = 10, 30


def until(condition):
    deadline = time.monotonic() + 120
    while not (found := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.05)
    return found


def workers_in_session_of(parent):
    """The workers that the command started and that still run, even if it does not."""
    workers = []
    for process in psutil.process_iter():
        with contextlib.suppress(psutil.Error, ProcessLookupError):
            if os.getsid(process.pid) == parent.pid and "LokyProcess" in str(process.cmdline()):
                workers.append(process)
    return workers


@pytest.fixture(autouse=True)
def ctrl_c_is_heard():
    """A shell starts a background job with it ignored, which every child would inherit."""
    handler = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    signal.signal(signal.SIGINT, handler)


@pytest.fixture
def long_load(tmp_path):
    """The command, once a worker exists, and that worker."""
    for number in range(FILES):
        write(tmp_path, f"logs/{number}/a.log", (LOGS / "fleet-13.log").read_bytes() * COPIES)
    command = [sys.executable, "-m", "tfstats", "export", "logs", "--jobs=2", "--no-cache"]
    parent = psutil.Popen(command, cwd=tmp_path, stderr=subprocess.PIPE, start_new_session=True)
    worker = until(lambda: workers_in_session_of(parent))[0]
    yield parent, worker
    for process in (parent, *workers_in_session_of(parent)):
        with contextlib.suppress(psutil.NoSuchProcess):
            process.kill()


def test_ctrl_c_stops_the_workers_too(long_load, tmp_path):
    parent, _ = long_load
    os.killpg(parent.pid, signal.SIGINT)
    parent.communicate(timeout=120)
    assert parent.returncode == 130
    assert not workers_in_session_of(parent)
    assert not list(tmp_path.glob("report/*"))


def test_ctrl_c_anywhere_in_the_pool_stops_the_load_and_its_workers():
    script = Path(__file__).with_name("interrupted_load.py")
    done = subprocess.run(
        [sys.executable, script, LOGS / "fleet-0*.log"], capture_output=True, text=True, timeout=300
    )
    assert done.returncode == 0
    assert done.stdout.splitlines() == ["stopped, 0 workers left"] * 7


def test_a_killed_worker_loses_nothing(long_load, tmp_path):
    parent, worker = long_load
    worker.kill()
    errors = parent.communicate(timeout=120)[1]
    assert (parent.returncode, errors) == (0, b"%d logs read.\n" % FILES)
    assert len(pd.read_csv(tmp_path / "report/runs.csv")) == FILES * COPIES * 2


def test_workers_end_with_a_killed_parent(long_load):
    parent, worker = long_load
    until(lambda: worker.num_threads() > 1)
    parent.kill()
    until(lambda: not workers_in_session_of(parent))


def test_a_worker_that_is_killed_in_mid_handover_hangs_nothing(long_load, tmp_path):
    """While the parent is paused, a worker that sent its rows down a pipe would be stuck in it."""
    parent, _ = long_load
    until(
        lambda: [worker.num_threads() > 1 for worker in workers_in_session_of(parent)] == [True] * 2
    )
    parent.suspend()
    workers = workers_in_session_of(parent)
    until(lambda: all(worker.cpu_percent(0.3) == 0 for worker in workers))
    for worker in workers:
        worker.kill()
    parent.resume()
    parent.communicate(timeout=120)
    assert parent.returncode == 0
    assert len(pd.read_csv(tmp_path / "report/runs.csv")) == FILES * COPIES * 2
