"""Read a batch of files into rows. This is all that a worker process runs."""

import gc
import io
import posixpath
from collections.abc import Iterator
from contextlib import contextmanager
from typing import BinaryIO, NamedTuple

import pyarrow as pa

from tfstats.errors import TfstatsError
from tfstats.loading import archives, neighbours, remote
from tfstats.loading.archives import Member
from tfstats.loading.paths import Layout, PathFacts, guess_workspace
from tfstats.loading.provenance import Provenance
from tfstats.loading.rows import Batch
from tfstats.loading.sidecars import Sidecar, read_lock_file, read_sidecar
from tfstats.loading.sources import STDIN, Entry, standard_input
from tfstats.times import date_in_path

_NO_SIDECAR, _NO_FACTS = Sidecar(), PathFacts()


class Settings(NamedTuple):
    root: str
    layout: Layout | None


def read_batch(entries: list[Entry], settings: Settings) -> pa.Table:
    batch = Batch()
    with _without_collector():
        for entry in entries:
            lasting = _EntryReader(entry, settings, batch).read()
            batch.end_entry(entry.key, lasting=lasting)
        return batch.to_arrow()


@contextmanager
def _without_collector() -> Iterator[None]:
    """Rows are many and hold no cycles, so searching them for garbage only costs time."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


def open_location(location: str) -> BinaryIO:
    if location == STDIN:
        return io.BytesIO(standard_input())
    if "://" in location:
        return remote.open_url(location)
    return io.FileIO(location)


def members_of(entry: Entry) -> Iterator[Member]:
    if entry.size > archives.MAX_BYTES:
        raise archives.OverLimitError(f"larger than the limit of {archives.MAX_BYTES >> 30} GiB")
    with open_location(entry.location) as stream:
        yield from archives.Unpacker(entry.size).members(stream)


class _EntryReader:
    """Adds the rows of one file: a log, or an archive of them."""

    def __init__(self, entry: Entry, settings: Settings, batch: Batch) -> None:
        self.entry, self.settings, self.batch = entry, settings, batch
        self.lasting = True

    def read(self) -> bool:
        entry = self.entry
        sidecar = self._outer_sidecar(entry.sidecar) if entry.sidecar else _NO_SIDECAR
        if entry.verdict:
            self.batch.add_file(entry.name, "other", *entry.verdict)
            return entry.verdict[0] != "unreadable"
        locked = self._outer_lock(entry.lock) if entry.lock else {}
        members: list[Member] = []
        try:
            members.extend(members_of(entry))
        except Exception as error:  # one bad file never stops the rest
            members.append(Member("", "other", "unreadable", archives.reason(error)))
        if len(members) > 1:
            self._add_archive(members, sidecar, locked)
        else:
            self._add(members[0], sidecar, locked, entry.job)
        return self.lasting and all(member.status != "unreadable" for member in members)

    def _add_archive(self, members: list[Member], outer: Sidecar, locked: dict[str, str]) -> None:
        by_path = {member.path: member for member in members}
        roles = neighbours.assign(dict.fromkeys(by_path, neighbours.Found()))
        if sum(member.log is not None for member in members) > 1:
            locked = {}
        for member in sorted(members, key=lambda member: member.path):
            if (role := roles.get(member.path)) is None:
                continue
            name = self.entry.name + member.path
            if role.verdict:
                self.batch.add_file(name, "other", *role.verdict)
                continue
            sidecar, own_lock = outer, locked
            if role.sidecar:
                sidecar = self._sidecar(
                    self.entry.name + role.sidecar, by_path[role.sidecar].content
                )
            if role.lock:
                own_lock = self._lock(self.entry.name + role.lock, by_path[role.lock].content)
            self._add(member, sidecar, own_lock, role.job and self.entry.name + role.job)

    def _add(
        self, member: Member, sidecar: Sidecar, locked: dict[str, str], job: str | None
    ) -> None:
        entry, (root, layout) = self.entry, self.settings
        name = entry.name + member.path
        if member.log is None:
            self.batch.add_file(name, member.role, member.status, member.note)
            return
        # An archive's own name is no part of the folder that its logs are in.
        relative = entry.relative
        if member.path:
            relative = (posixpath.dirname(relative) + member.path).lstrip("/")
        facts = layout.match(relative, entry.location + member.path) if layout else _NO_FACTS
        folder = posixpath.dirname(posixpath.dirname(relative) if job else relative)
        if len({(run.unit, run.workspace) for run in member.log.runs}) > 1:
            locked = {}  # one lock file cannot speak for several configurations
        provenance = Provenance(
            sidecar,
            facts or _NO_FACTS,
            date_in_path(name),
            guess_workspace(folder, root),
            member.mtime or entry.mtime,
            job,
            locked,
        )
        self.batch.add_log(name, member.log, provenance, None if facts else "does not match layout")

    def _outer_sidecar(self, location: str) -> Sidecar:
        content = self._companion(location, "sidecar")
        return _NO_SIDECAR if content is None else self._sidecar(self._name(location), content)

    def _outer_lock(self, location: str) -> dict[str, str]:
        content = self._companion(location, "lock_file")
        return {} if content is None else self._lock(self._name(location), content)

    def _companion(self, location: str, role: str) -> bytes | None:
        try:
            with open_location(location) as stream:
                head = stream.read(2**14)
                return (
                    head + stream.read(archives.MAX_COMPANION_BYTES) if len(head) == 2**14 else head
                )
        except Exception as error:
            self.batch.add_file(self._name(location), role, "unreadable", archives.reason(error))
            self.lasting = False
            return None

    def _name(self, location: str) -> str:
        folder, slash, _ = self.entry.name.rpartition("/")
        return folder + slash + location.rpartition("/")[2]

    def _sidecar(self, name: str, content: bytes) -> Sidecar:
        try:
            sidecar = read_sidecar(content)
        except TfstatsError as fault:
            self.batch.add_file(name, "sidecar", "unreadable", str(fault))
            return _NO_SIDECAR
        self.batch.add_file(name, "sidecar", "read", "; ".join(sidecar.faults) or None)
        return sidecar

    def _lock(self, name: str, content: bytes) -> dict[str, str]:
        locked = read_lock_file(content)
        self.batch.add_file(name, "lock_file", "read", None if locked else "names no provider")
        return locked
