"""Share the reading among local workers, a Dask cluster or the user's executor."""

import os
import shutil
import signal
import sys
import tempfile
import threading
import time
from collections import deque
from collections.abc import Generator, Iterator
from concurrent.futures import BrokenExecutor, Executor, ThreadPoolExecutor
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path

import pyarrow as pa

from tfstats.common.safety import clean_url
from tfstats.errors import TfstatsError, missing_extra
from tfstats.files.listing import Entry
from tfstats.files.remote import is_url
from tfstats.loading.read import Settings, read_batch

# Work is weighed in bytes of log: each of these costs about as much as reading that many.
_LOCAL_FILE_WEIGHT = 8_000
_REMOTE_FILE_WEIGHT = 500_000
_WORKER_WEIGHT = 25_000_000
_BATCH_WEIGHT = 4_000_000
_COMPRESSION = 10


def read_batches(
    entries: list[Entry], settings: Settings, jobs: int | None, executor: Executor | None
) -> Generator[pa.Table]:
    """The entries' rows, a batch at a time."""
    read = partial(read_batch, settings=settings)
    if executor is not None:
        yield from executor.map(read, _split(entries, _BATCH_WEIGHT))
        return
    weight = sum(map(_weight, entries))
    workers = jobs or _workers_for(weight)
    unread = deque(_split(entries, min(_BATCH_WEIGHT, weight // workers + 1)))
    if (workers := min(workers, len(unread))) > 1:
        # If a worker is killed, or none can start, this process reads what is left.
        with (
            suppress(BrokenExecutor, OSError),
            tempfile.TemporaryDirectory(prefix="tfstats-") as folder,
            _local_pool(workers, folder) as pool,
        ):
            files = [Path(folder, f"{number}.arrow") for number in range(len(unread))]
            # Not `map`, which cancels its futures: loky then fails to end the workers.
            futures = [
                pool.submit(_read_into, file, share, settings)
                for file, share in zip(files, unread, strict=True)
            ]
            for file, future in zip(files, futures, strict=True):
                future.result()
                yield pa.ipc.open_stream(file.read_bytes()).read_all()
                unread.popleft()
                file.unlink()
    yield from map(read, unread)


def _read_into(file: Path, entries: list[Entry], settings: Settings) -> None:
    """Hand rows over in a file. The pool would wait for ever on a message that a kill cut short."""
    rows = read_batch(entries, settings)
    with file.open("wb") as sink, pa.ipc.new_stream(sink, rows.schema) as writer:
        writer.write_table(rows)


@contextmanager
def dask_executor(address: str) -> Iterator[Executor]:
    """An executor on the Dask cluster whose scheduler is at `address`."""
    try:
        from distributed import Client
    except ImportError as error:
        raise missing_extra("--scheduler", "dask") from error
    try:
        client = Client(address, timeout=10, set_as_default=False)  # type: ignore[no-untyped-call]
    except (OSError, ValueError) as error:
        raise TfstatsError(f"no Dask scheduler answers at {clean_url(address)}") from error
    with client:
        yield client.get_executor(pure=False)  # type: ignore[no-untyped-call]


def _weight(entry: Entry) -> int:
    opening = _REMOTE_FILE_WEIGHT if is_url(entry.location) else _LOCAL_FILE_WEIGHT
    packed = entry.name.endswith((".gz", ".tgz", ".zip", ".xz", ".bz2"))
    return opening + entry.size * (_COMPRESSION if packed else 1)


def _workers_for(weight: int) -> int:
    if weight < _WORKER_WEIGHT:
        return 1
    from loky import cpu_count  # heeds affinity and container limits, unlike os.cpu_count

    return min(int(cpu_count()), 1 + weight // _WORKER_WEIGHT)


def _split(entries: list[Entry], limit: int) -> list[list[Entry]]:
    """The entries in shares that each weigh about `limit`."""
    shares: list[list[Entry]] = []
    weight = limit
    for entry in entries:
        if weight >= limit:
            shares.append([])
            weight = 0
        shares[-1].append(entry)
        weight += _weight(entry)
    return shares


@contextmanager
def _local_pool(count: int, folder: str) -> Iterator[Executor]:
    """A pool whose workers do not outlast the block."""
    from loky import ProcessPoolExecutor  # its workers never import the user's script

    with _without_working_folder():
        pool = ProcessPoolExecutor(count, initializer=_follow, initargs=(os.getpid(), folder))
    try:
        # The first task starts the workers. In a thread, Ctrl-C cannot leave that half done.
        with _without_working_folder(), ThreadPoolExecutor(1) as thread:
            thread.submit(pool.submit, os.getpid).result()
        yield pool
    finally:
        pool.shutdown(kill_workers=True)


@contextmanager
def _without_working_folder() -> Iterator[None]:
    """Keep the interpreters that start here from taking a stray `random.py` for the library's."""
    was_set = "PYTHONSAFEPATH" in os.environ
    os.environ.setdefault("PYTHONSAFEPATH", "1")
    try:
        yield
    finally:
        if not was_set:
            os.environ.pop("PYTHONSAFEPATH", None)


def _follow(parent: int, folder: str) -> None:
    """Leave Ctrl-C to the parent. If that is killed, remove its folder and end this worker."""

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(0.5)
        shutil.rmtree(folder, ignore_errors=True)
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    if sys.platform != "win32":  # Windows goes on naming a dead parent
        threading.Thread(target=watch, daemon=True).start()
