"""Share batches of files among processes, or hand them to the user's executor."""

import sys
from collections.abc import Generator, Iterator
from concurrent.futures import BrokenExecutor, Executor, Future

import pyarrow as pa

from tfstats.loading import helper
from tfstats.loading.reading import Settings, read_batch
from tfstats.loading.sources import Entry

# Work is weighed in bytes of log. Opening a file costs about as much as reading this many.
_FILE_WEIGHT = 8_000
_REMOTE_FILE_WEIGHT = 500_000
_COMPRESSION = 10
_BATCH_WEIGHT = 4_000_000
# Starting a process costs about as much as reading this many.
_PROCESS_WEIGHT = 25_000_000
_SWITCH_SECONDS = 0.0002


def read_all(
    entries: list[Entry], settings: Settings, jobs: int | None, executor: Executor | None
) -> Generator[pa.Table]:
    """Yield each batch's rows, in no fixed order."""
    if executor is not None:
        yield from _delegate(executor, _batches(entries, _BATCH_WEIGHT), settings)
        return
    total = sum(map(_weight, entries))
    if jobs is None:
        jobs = 1 if total < _PROCESS_WEIGHT else min(_cores(), 1 + total // _PROCESS_WEIGHT)
    batches = _batches(entries, min(_BATCH_WEIGHT, total // jobs + 1))
    if jobs == 1 or len(batches) < 2:
        yield from (read_batch(batch, settings) for batch in batches)
        return
    # loky starts fresh interpreters that never import the user's script, on every platform.
    from loky import ProcessPoolExecutor

    helpers = min(jobs, len(batches)) - 1
    pool = ProcessPoolExecutor(helpers, initializer=helper.start)
    # The pool's threads pass rows through a small pipe, and a helper waits whenever they do.
    interval = sys.getswitchinterval()
    sys.setswitchinterval(min(interval, _SWITCH_SECONDS))
    try:
        yield from _share(pool, helpers, batches, settings)
    finally:
        sys.setswitchinterval(interval)
        pool.shutdown(kill_workers=True)


def _delegate(
    executor: Executor, batches: list[list[Entry]], settings: Settings
) -> Iterator[pa.Table]:
    futures = [executor.submit(read_batch, batch, settings) for batch in batches]
    try:
        yield from (future.result() for future in futures)
    finally:
        for future in futures:
            future.cancel()


def _share(
    pool: Executor, helpers: int, batches: list[list[Entry]], settings: Settings
) -> Iterator[pa.Table]:
    """This process reads too, so no time is lost while its helpers start."""
    waiting = batches[::-1]
    running: dict[Future[pa.Table], list[Entry]] = {}
    try:
        while waiting or running:
            # A spare batch or two keeps each helper busy while this process is.
            while len(running) < min(
                3 * helpers, len(waiting) - 1, len(waiting) * helpers // 2 + 1
            ):
                future = pool.submit(read_batch, waiting[-1], settings)
                running[future] = waiting.pop()
            if waiting:
                yield read_batch(waiting.pop(), settings)
            for future in [future for future in running if future.done() or not waiting]:
                yield future.result()
                del running[future]
    except BrokenExecutor:  # a helper was killed, for want of memory perhaps
        yield from (read_batch(batch, settings) for batch in (*running.values(), *waiting))


def _batches(entries: list[Entry], limit: int) -> list[list[Entry]]:
    batches: list[list[Entry]] = []
    weight = limit
    for entry in entries:
        if weight >= limit:
            batches.append([])
            weight = 0
        batches[-1].append(entry)
        weight += _weight(entry)
    return batches


def _weight(entry: Entry) -> int:
    packed = entry.name.endswith((".gz", ".tgz", ".zip", ".xz", ".bz2"))
    opening = _REMOTE_FILE_WEIGHT if "://" in entry.location else _FILE_WEIGHT
    return opening + entry.size * (_COMPRESSION if packed else 1)


def _cores() -> int:
    from loky import cpu_count  # heeds affinity and container limits, unlike os.cpu_count

    return int(cpu_count())
