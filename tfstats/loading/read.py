"""Read entries into a batch of rows. This is all that a worker runs."""

import gc
import posixpath
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

import pyarrow as pa

from tfstats.common.times import date_in_path
from tfstats.errors import TfstatsError
from tfstats.files.archives import Member, OverLimitError, unreadable
from tfstats.files.companions import FileInfo, job_in, pair
from tfstats.files.layout import Layout, Provenance, guess_workspace
from tfstats.files.listing import Entry, members_of, read_companion
from tfstats.files.sidecars import NO_SIDECAR, Sidecar, read_lock_file, read_sidecar
from tfstats.loading.batch import BatchBuilder, Rows
from tfstats.loading.rows import add_log_rows, file_label, file_row
from tfstats.parsing import ParsedLog, parse_log

ParsedMember = tuple[Member, ParsedLog | None]


class Settings(NamedTuple):
    """What gives a log's path its meaning."""

    root: str
    layout: Layout | None


class _SidecarFile(NamedTuple):
    """What a sidecar says, and the `status` and `note` of its row."""

    file: Member
    sidecar: Sidecar
    status: str
    note: str | None


def read_batch(entries: list[Entry], settings: Settings) -> pa.Table:
    """The entries' rows, as `batch.py` describes."""
    with _without_collector():  # until the runs and rows are freed, or it would visit them all
        return _read_entries(entries, settings).to_arrow()


def parse_members(entry: Entry) -> list[ParsedMember]:
    """Each member of an entry, with its log if it is one. A failure ends the list, as a member."""
    parsed = []
    try:
        for member in members_of(entry):
            parsed.append(_parse(member))
    except Exception as error:  # one bad file never stops the rest
        parsed.append((unreadable("", error), None))
    return parsed


def unique_label(name: str, taken: dict[str, int]) -> str:
    """A log's label, numbered if its archive holds the name twice. It is added to `taken`."""
    label = file_label(name)
    taken[label] = taken.get(label, 0) + 1
    return label if taken[label] == 1 else f"{label} ({taken[label]})"


def _parse(member: Member) -> ParsedMember:
    if member.blocks is None:
        return member, None
    try:
        log = parse_log(member.blocks)
    except OverLimitError:
        raise
    except Exception as error:  # nor does one bad log stop the rest of its archive
        return unreadable(member.path, error), None
    if log.runs:
        return member, log
    if log.cut_off:
        return Member(member.path, "other", "unreadable", log.cut_off), None
    return Member(member.path, "other", "skipped", "no Terraform output"), None


def _read_entries(entries: list[Entry], settings: Settings) -> BatchBuilder:
    # Each step for all the entries, which is much quicker than each entry through all the steps.
    parsed = [parse_members(entry) for entry in entries]
    sidecars = [_sidecar_beside(entry) for entry in entries]
    batch = BatchBuilder()
    for entry, members, sidecar in zip(entries, parsed, sidecars, strict=True):
        opened = _EntryReader(entry, settings, batch.rows).read(members, sidecar)
        is_whole = all(file.status != "unreadable" for file in opened)  # a fault may pass
        batch.end_entry(file_label(entry.key), cacheable=is_whole)
    return batch


def _sidecar_beside(entry: Entry) -> _SidecarFile | None:
    location = entry.companions.sidecar
    return _parse_sidecar(read_companion(location)) if location else None


def _parse_sidecar(file: Member) -> _SidecarFile:
    if file.status != "read":
        return _SidecarFile(file, NO_SIDECAR, file.status, file.note)
    try:
        sidecar = read_sidecar(file.content)
    except TfstatsError as fault:
        return _SidecarFile(file, NO_SIDECAR, "unreadable", str(fault))
    return _SidecarFile(file, sidecar, "read", "; ".join(sidecar.faults) or None)


@contextmanager
def _without_collector() -> Iterator[None]:
    """Pause the garbage collector. Rows are many and hold no cycles, so it only costs time."""
    if not gc.isenabled():  # by the user, or by another thread that will put it back
        yield
        return
    gc.disable()
    try:
        yield
    finally:
        gc.enable()


class _EntryReader:
    """Adds the rows of one entry: a log or an archive of them, with its companions."""

    def __init__(self, entry: Entry, settings: Settings, rows: Rows) -> None:
        self._entry, self._settings, self._rows = entry, settings, rows
        self._labels: dict[str, int] = {}

    def read(self, members: list[ParsedMember], beside: _SidecarFile | None) -> list[Member]:
        """Every file that was opened, once its rows are added."""
        entry, companions = self._entry, self._entry.companions
        folder = entry.name[: entry.name.rfind("/") + 1]
        sidecar, locked, opened = NO_SIDECAR, {}, []
        if beside:
            opened.append(beside.file)
            sidecar = self._add_sidecar(folder, beside)
        if companions.lock and not companions.unread:
            lock_file = read_companion(companions.lock)
            opened.append(lock_file)
            locked = self._add_lock_file(folder, lock_file)
        if len(members) > 1:
            self._add_archive(members, sidecar, locked)
        else:
            self._add_member(members[0], sidecar, locked, companions.steps_folder)
        return opened + [member for member, _ in members]

    def _add_archive(
        self, members: list[ParsedMember], outer_sidecar: Sidecar, outer_locked: dict[str, str]
    ) -> None:
        """Add the members, each with its own companions and those of the archives around it."""
        archive = self._entry.name
        by_path = {member.path: member for member, _ in members}
        paired = pair(dict.fromkeys(by_path, FileInfo()))
        if sum(log is not None for _, log in members) > 1:
            outer_locked = {}
        sidecars = {"": outer_sidecar}  # by archive, each of which sorts before its members
        for member, log in sorted(members, key=lambda parsed: parsed[0].path):
            if member.path not in paired:  # a companion is added with its log
                continue
            companions = paired[member.path]
            if unread := companions.unread:
                self._rows["files"].append(file_row(archive + member.path, "other", *unread))
                continue
            around = max((path for path in sidecars if member.path.startswith(path)), key=len)
            sidecar, locked = sidecars[around], outer_locked
            if companions.sidecar:
                beside = _parse_sidecar(by_path[companions.sidecar])
                sidecar = self._add_sidecar(archive, beside).within(sidecar)
                if member.role == "archive":
                    sidecars[member.path + "/"] = sidecar
            if companions.lock:
                locked = self._add_lock_file(archive, by_path[companions.lock])
            steps_folder = companions.steps_folder and archive + companions.steps_folder
            self._add_member((member, log), sidecar, locked, steps_folder)

    def _add_member(
        self,
        parsed: ParsedMember,
        sidecar: Sidecar,
        locked: dict[str, str],
        steps_folder: str | None,
    ) -> None:
        member, log = parsed
        entry, layout = self._entry, self._settings.layout
        name = entry.name + member.path
        if log is None:
            self._rows["files"].append(file_row(name, member.role, member.status, member.note))
            return
        relative = entry.relative
        if member.path:  # an archive's own name is no part of the folder that its logs are in
            relative = (posixpath.dirname(relative) + member.path).lstrip("/")
        facts = layout.match(relative, entry.location + member.path) if layout else NO_SIDECAR
        folder = relative.rpartition("/")[0]
        if steps_folder:  # which is named for the CI job, not for a workspace
            folder = folder.rpartition("/")[0]
        if locked and len({run.place for run in log.runs}) > 1:
            locked = {}  # one lock file cannot speak for several configurations
        provenance = Provenance(
            sidecar=sidecar,
            layout=facts or NO_SIDECAR,
            path_date=None if sidecar.started_at else date_in_path(name),
            folder=guess_workspace(folder, self._settings.root),
            mtime=member.mtime or entry.mtime,
            steps_folder=steps_folder,
            job=job_in(name, steps_folder),
            locked=locked,
        )
        note = "does not match layout" if facts is None else None
        add_log_rows(self._rows, unique_label(name, self._labels), log, provenance, note)

    def _add_sidecar(self, prefix: str, parsed: _SidecarFile) -> Sidecar:
        """What a sidecar says. Its own row is added."""
        name = prefix + parsed.file.path
        self._rows["files"].append(file_row(name, "sidecar", parsed.status, parsed.note))
        return parsed.sidecar

    def _add_lock_file(self, prefix: str, file: Member) -> dict[str, str]:
        """The provider versions in a lock file. Its own row is added."""
        locked = read_lock_file(file.content)
        note = file.note or (None if locked else "names no provider")
        self._rows["files"].append(file_row(prefix + file.path, "lock_file", file.status, note))
        return locked
