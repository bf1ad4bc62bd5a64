"""From files to a `History`. `load` runs the steps:

1. `cache` gives the rows of the files that have not changed.
2. `parallel` shares out the rest, and `read` parses each. `rows` turns runs into rows,
   which hold no values, and `batch` packs them as Arrow.
3. `link` and `pipelines` add what needs more than one file.
"""

import os
import sys
from collections import defaultdict
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import Executor
from contextlib import closing, nullcontext
from dataclasses import replace
from functools import partial
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc

from tfstats.common import resources
from tfstats.common.frames import conform
from tfstats.common.safety import clean_url, without_secret_keys
from tfstats.errors import TfstatsError
from tfstats.files.layout import Layout, guess_workspace
from tfstats.files.listing import Entry, Listing, list_files
from tfstats.history import History, from_tables
from tfstats.loading import batch, parallel
from tfstats.loading.cache import Cache, default_folder
from tfstats.loading.link import label_columns, link
from tfstats.loading.read import Settings, parse_members, unique_label
from tfstats.loading.rows import file_label
from tfstats.parsing.records import Inconsistency

Location = str | os.PathLike[str]
Read = Callable[[list[Entry]], Generator[pa.Table]]

_MOST_TYPED = 5  # paths, in a command that a page prints


def load(
    source: Location | Iterable[Location] | None = None,
    *,
    layout: str | None = None,
    jobs: int | None = None,
    executor: Executor | None = None,
    cache: bool | Location = True,
    trust_mtime: bool = False,
    scheduler: str | None = None,
) -> History:
    """Read Terraform and OpenTofu logs into tables.

    Args:
        source: A file, folder, glob, archive or fsspec URL, or a list of them. None is the
            bundled, simulated sample.
        layout: A path pattern such as `{workspace}/{date}_{commit}.log`.
        jobs: How many processes read. By default every core, when the input is large.
        executor: Reads the batches in place of local processes, on a Dask cluster say.
        cache: False for none, or a folder to use in place of the user's cache folder.
        trust_mtime: Let a file's modification time place a run in a week, when nothing else does.
        scheduler: The address of a Dask scheduler to read on, in place of `executor`.
    """
    if jobs is not None and jobs < 1:
        raise TfstatsError(f"jobs must be 1 or more, not {jobs}")
    if scheduler and executor is not None:
        raise TfstatsError("give a scheduler or an executor, not both")
    pattern = Layout(layout) if layout else None
    paths = _as_paths(source)
    listing = _list_paths(paths)
    folder = default_folder() if cache is True else Path(cache or "").expanduser()
    store = Cache(folder, listing.root, layout) if cache else None
    settings = Settings(listing.root, pattern)
    with parallel.dask_executor(scheduler) if scheduler else nullcontext(executor) as executor:
        read = partial(parallel.read_batches, settings=settings, jobs=jobs, executor=executor)
        tables = batch.to_tables(_cached_or_read(listing.entries, store, read))
    link(tables, trust_mtime=trust_mtime)
    conformed = {name: conform(name, table) for name, table in tables.items()}
    conformed["runs"] = conformed["runs"].join(label_columns(tables["runs"]["_labels"]))
    history = from_tables(conformed, trust_mtime=trust_mtime)
    arguments = _as_typed(paths, layout, trust_mtime)
    return replace(history, _arguments=arguments, _top_workspace=guess_workspace("", listing.root))


def _as_typed(paths: list[str], layout: str | None, trust_mtime: bool) -> tuple[str, ...] | None:
    """The arguments with which a command would read the same logs, unless one must not be shown."""
    if len(paths) > _MOST_TYPED or any(path == "-" or clean_url(path) != path for path in paths):
        return None
    arguments = list(paths)
    if layout:
        arguments += ["--layout", layout]
    if trust_mtime:
        arguments.append("--trust-mtime")
    return tuple(arguments)


def _as_paths(source: Location | Iterable[Location] | None) -> list[str]:
    """The source as a list, which is empty for the sample."""
    if source is None:
        return []
    sources = [source] if isinstance(source, str | os.PathLike) else list(source)
    if not sources:
        raise TfstatsError("the list of logs is empty")
    return [os.fspath(path) for path in sources]


def _list_paths(paths: list[str]) -> Listing:
    return list_files(paths) if paths else list_files([str(resources.SAMPLE)], shown_as="")


def _cached_or_read(entries: list[Entry], store: Cache | None, read: Read) -> pa.Table:
    """One batch of all the entries, from the cache where it has them."""
    keys = pa.array([file_label(entry.key) for entry in entries], pa.large_string())
    stored = store.read(keys) if store else []
    unread = entries
    if stored:
        missing = pc.invert(pc.is_in(keys, pa.concat_tables(stored)["key"].combine_chunks()))
        unread = [entries[index] for index in pc.indices_nonzero(missing).to_pylist()]
    fresh: list[pa.Table] = []
    whole = None
    try:
        with closing(read(unread)) as batches:
            fresh.extend(_with_progress(batches, len(unread)))
        whole = batch.combine(stored + fresh, keys)
    finally:
        if store:  # an interrupted load keeps what it has read
            store.write(fresh, whole)
    return whole


def _with_progress(batches: Iterator[pa.Table], total: int) -> Iterator[pa.Table]:
    """The batches, counted in files on standard error where a person may be watching."""
    in_jupyter = type(sys.stderr).__module__.startswith("ipykernel.")
    if total == 0 or not (in_jupyter or (sys.stderr and sys.stderr.isatty())):
        yield from batches
        return
    from tqdm import tqdm

    with tqdm(
        desc="Reading logs", total=total, unit="file", file=sys.stderr, delay=1, leave=False
    ) as progress:
        for finished in batches:
            progress.update(len(finished))
            yield finished


def inconsistencies_in(
    source: str | None,
) -> dict[tuple[str, int, str | None], list[Inconsistency]]:
    """The fatal inconsistencies by file, line and address, in the order of the tables."""
    by_place: dict[tuple[str, int, str | None], list[Inconsistency]] = defaultdict(list)
    labels: dict[str, int] = {}
    for entry in _list_paths(_as_paths(source)).entries:
        for member, log in parse_members(entry):
            if log is None:
                continue
            file = unique_label(entry.name + member.path, labels)
            for run in log.runs:
                for found in run.fatal:
                    address = found.address and without_secret_keys(found.address)
                    by_place[file, found.line, address].append(found)
    return by_place
