"""Open the files that a listing names, wherever they are."""

import io
from collections.abc import Iterator
from typing import BinaryIO

from tfstats.files import archives, remote
from tfstats.files.archives import Member
from tfstats.files.listing import STDIN, Entry, standard_input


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
            return Member(name, "other", content=stream.read(archives.MAX_COMPANION_BYTES))
    except Exception as error:
        return archives.unreadable(name, error)


def _open(location: str) -> BinaryIO:
    if location == STDIN:
        return io.BytesIO(standard_input())
    if remote.is_url(location):
        return remote.open_url(location)
    return io.FileIO(location)
