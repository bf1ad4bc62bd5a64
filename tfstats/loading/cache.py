"""Keep the batches of files already read, as Parquet.

A shard is written under a temporary name and renamed to include the hash of its bytes, so a reader
sees all of it or none. Any failure here only means that some logs are read again.
"""

import contextlib
import hashlib
import os
import re
import tempfile
import time
from functools import cache
from pathlib import Path

import platformdirs
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

MAX_BYTES = 2**30
MAX_IDLE_SECONDS = 90 * 24 * 3600
_MAX_SHARDS = 8
_FEW_LOGS = 100
_PACKAGE = Path(__file__).parent.parent
_OURS = re.compile(r"tfstats-[0-9a-f]{16}-(?:[0-9a-f]{24}\.parquet|\w+\.tmp)")


def default_folder() -> Path:
    return Path(os.environ.get("TFSTATS_CACHE") or platformdirs.user_cache_dir("tfstats"))


class Cache:
    """The shards of one root folder, read with one layout by one version of tfstats."""

    def __init__(self, folder: Path, root: str, layout: str | None) -> None:
        self._folder = folder
        scope = _digest(ascii((source_fingerprint(_PACKAGE), root, layout)).encode())[:16]
        self._prefix = f"tfstats-{scope}-"
        self._shards: list[Path] = []
        self._stored = 0

    def read(self, keys: pa.Array) -> list[pa.Table]:
        """Batches with those of `keys` that are stored."""
        tables = []
        with contextlib.suppress(OSError):
            self._shards = sorted(self._folder.glob(f"{self._prefix}*.parquet"))
        for shard in self._shards:
            with contextlib.suppress(OSError, pa.ArrowException):
                data = shard.read_bytes()
                if shard.stem != self._prefix + _digest(data):
                    shard.unlink()
                    continue
                table = pq.ParquetFile(pa.BufferReader(data)).read()
                self._stored += len(table)
                wanted = pc.is_in(table["key"], keys)
                tables.append(table if pc.all(wanted).as_py() else table.filter(wanted))
                os.utime(shard)
        return tables

    def write(self, fresh: list[pa.Table], whole: pa.Table | None = None) -> None:
        """Add `fresh` as a shard, or else replace all the shards by `whole`.

        The first shard is `whole` too, because its order saves the next load a sort.
        """
        # A look at a few logs, which are quick to read again, must not displace their folder's.
        if not fresh or (whole and len(whole) < min(_FEW_LOGS, self._stored / 2)):
            return
        with contextlib.suppress(OSError, pa.ArrowException):
            rows = pa.concat_tables(fresh)
            few = 0 < len(self._shards) < _MAX_SHARDS
            mostly_stale = whole and self._stored + len(rows) > 2 * len(whole)
            if whole and (mostly_stale or not few):
                kept = self._store(whole)
                for shard in self._shards:
                    if shard != kept:
                        shard.unlink(missing_ok=True)
            else:
                self._store(rows)
            self._evict()

    def _store(self, rows: pa.Table) -> Path | None:
        """The new shard, if any of the rows can be kept."""
        if not pc.all(rows["cacheable"]).as_py():
            rows = rows.filter(rows["cacheable"])
        if not rows:
            return None
        sink = pa.BufferOutputStream()
        pq.write_table(rows, sink, compression="zstd", write_statistics=False)
        data = sink.getvalue().to_pybytes()
        self._folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        handle, temporary = tempfile.mkstemp(".tmp", self._prefix, self._folder)  # mode 0600
        with os.fdopen(handle, "wb") as file:
            file.write(data)
        return Path(temporary).replace(self._folder / f"{self._prefix}{_digest(data)}.parquet")

    def _evict(self) -> None:
        """Drop what has not been used for long, and then the least recently used."""
        ours = [path for path in self._folder.iterdir() if _OURS.fullmatch(path.name)]
        files = [(path.stat(), path) for path in ours]
        total = 0
        for info, path in sorted(files, key=lambda pair: -pair[0].st_mtime):
            total += info.st_size
            idle = time.time() - info.st_mtime
            if total > MAX_BYTES or idle > (3600 if path.suffix == ".tmp" else MAX_IDLE_SECONDS):
                path.unlink(missing_ok=True)


@cache
def source_fingerprint(package: Path) -> str:
    """A digest of the package's source and word lists, so that no edit meets a stale cache."""
    sources = sorted(path for path in package.rglob("*") if path.suffix in (".py", ".txt", ".toml"))
    return _digest(b"".join(path.read_bytes() for path in sources))


def _digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:24]
