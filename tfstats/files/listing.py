"""List the files that paths, folders, globs and URLs name, and open them wherever they are."""

import io
import os
import sys
import uuid
from collections.abc import Iterator
from functools import cache
from typing import BinaryIO, NamedTuple

from tfstats.common import saved_files
from tfstats.files import archives, local, remote
from tfstats.files.archives import Member
from tfstats.files.companions import Companions, FileInfo, Found, Unread, pair

STDIN = "-"
_LINK = Companions(unread=Unread("duplicate", "a link to a file that is listed too"))


class Entry(NamedTuple):
    """One file to read: a log, an archive, or something else."""

    name: str  # for people
    location: str  # opens it from any process
    relative: str  # its path below the listing's root
    size: int
    mtime: float
    key: str  # changes whenever the rows that this entry gives could
    companions: Companions


class Listing(NamedTuple):
    root: str  # the deepest folder that holds every source
    entries: list[Entry]


def list_files(sources: list[str], *, shown_as: str | None = None) -> Listing:
    """Every file under `sources`, once, in a stable order.

    A file's name starts with its source's folder as the user spelt it, or with `shown_as`.
    """
    if sources == [STDIN]:
        size, key = len(standard_input()), f"stdin|{uuid.uuid4()}"
        return Listing("", [Entry("<stdin>", STDIN, "", size, 0, key, Companions())])
    found = [_expand(source) for source in sources]
    links = _links({path: info for source in found for path, info in source.wanted.items()})
    # A source that only repeats another must not move the root, on which workspaces depend.
    root = _common_folder([source.base for source in found if not _only_links(source, links)])
    entries: dict[str, Entry] = {}
    for base, shown, wanted, beside in found:
        files = wanted | beside
        paired = pair(files)
        for path in sorted(wanted):
            if path in entries or path not in paired:  # a companion is read with its log
                continue
            info, companions = wanted[path], paired[path]
            if path in links and not companions.unread:
                companions = _LINK
            name = (shown if shown_as is None else shown_as) + path[len(base) :]
            relative = path[len(root) :] if path.startswith(root) else name
            key = f"{name}|{info.stamp}|{_key_of(companions, files)}"
            entries[path] = Entry(name, path, relative, info.size, info.mtime, key, companions)
    return Listing(root, list(entries.values()))


def _expand(source: str) -> Found:
    return remote.expand(source) if remote.is_url(source) else local.expand(source)


def _key_of(companions: Companions, files: dict[str, FileInfo]) -> str:
    """A text that changes whenever what lies beside a log does."""
    sidecar = companions.sidecar and files[companions.sidecar].stamp
    lock = companions.lock and files[companions.lock].stamp
    return f"{sidecar}|{lock}|{companions.steps_folder}|{companions.unread}"


@cache
def standard_input() -> bytes:
    """All of standard input. It is kept, since `--show-values` reads a log twice."""
    return saved_files.STANDARD_INPUT.read(sys.stdin.buffer)


def members_of(entry: Entry) -> Iterator[Member]:
    """The file itself, or what it holds. A member's blocks are gone once the next is asked for."""
    if unread := entry.companions.unread:
        yield Member("", "other", unread.status, unread.note)
    elif entry.size > archives.MAX_BYTES:
        raise archives.OverLimitError(f"larger than the limit of {archives.MAX_BYTES >> 30} GiB")
    else:
        with _open(entry.location) as stream:
            yield from archives.Unpacker(entry.name, entry.size).members(stream)


def read_companion(location: str) -> Member:
    """A sidecar or lock file with its content, under the name that it has in its folder."""
    name = location.rpartition("/")[2]
    try:
        with _open(location) as stream:
            return Member(name, "other", content=saved_files.COMPANION.read(stream))
    except Exception as error:
        return archives.unreadable(name, error)


def _open(location: str) -> BinaryIO:
    if location == STDIN:
        return io.BytesIO(standard_input())
    if remote.is_url(location):
        return remote.open_url(location)
    return io.FileIO(location)


def _links(files: dict[str, FileInfo]) -> set[str]:
    """The paths that lead to a file which is also listed under a name more like its real one."""

    def unlikeness(path: str) -> list[bool]:  # part by part, from the last one back
        parts = path.split("/")[::-1], files[path].real_path.split("/")[::-1]
        return [ours != real for ours, real in zip(*parts, strict=False)]

    linked = [path for path, info in files.items() if info.real_path]
    best: dict[str, str] = {}
    for path in sorted(sorted(linked), key=unlikeness):
        real_path = files[path].real_path
        best.setdefault(real_path, real_path if real_path in files else path)
    return set(linked) - set(best.values())


def _only_links(source: Found, links: set[str]) -> bool:
    readable = {path for path, info in source.wanted.items() if not info.unread}
    return bool(readable) and readable <= links


def _common_folder(bases: list[str]) -> str:
    shared = os.path.commonprefix(bases)  # noqa: RUF071
    return shared[: shared.rfind("/") + 1]
