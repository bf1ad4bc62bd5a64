"""Look inside a file by its content, through compression and archives, never unpacking to disk."""

import bz2
import gzip
import io
import json
import lzma
import re
import tarfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from datetime import UTC, datetime
from functools import partial
from typing import IO, Any, NamedTuple, Self

from tfstats.common import saved_files
from tfstats.errors import TfstatsError
from tfstats.files.companions import CONFIGURATION, IN_TOOL_FOLDER, LOCK_FILE, SIDECAR, TOOL_FOLDERS
from tfstats.parsing.plan_document import is_plan_document

MAX_BYTES = 32 * 2**30
MAX_EXPANSION = 500
EXPANSION_ALLOWANCE = 64 * 2**20
MAX_DEPTH = 5
MAX_MEMBERS = 1_000_000
MAX_INNER_ZIP_BYTES = 256 * 2**20

# What decompresses data, by the bytes that it starts with. bzip2's digit is its level.
_OPENERS: dict[bytes, Callable[[Any], Any]] = {
    b"\x1f\x8b": gzip.open,
    b"\xfd7zXZ": lzma.open,
    **{b"BZh%d1" % level: bz2.open for level in range(1, 10)},
}
_COMPRESSED = tuple(_OPENERS)
_DAMAGE = (EOFError, zlib.error, lzma.LZMAError, gzip.BadGzipFile, tarfile.TarError)

_CONTROLS = bytes([1, *range(4, 8), *range(14, 27), *range(28, 32)])
# Text that can quote an error, or hold secrets.
_OPENINGS = {
    note: re.compile(pattern, re.DOTALL)
    for note, pattern in {
        "a state file": rb'\W{0,9}\{\s*"(?:format_)?version":.{0,99}"terraform_version"',
        "a notebook": rb'\{\s*"cells":',
        "a tfstats page": rb'<!doctype html>.{0,99}<meta name="generator" content="tfstats',
    }.items()
}
# A name is not enough, since a log may be called `apply.tofu`, or after its `prod.tfvars`.
_CONFIGURATION_OPENING = re.compile(
    rb"""
    (?:\xef\xbb\xbf)? \s*+
    (?: \#(?!\#\[) | // | /\*                    # a comment, but not a runner's ##[group]
      | [\w-]++ (?:\ ++"[^"\n]*+")* \ *+ \{     # a block
      | [\w-]++ \ ++ =                          # a setting
      | \{ \s*+ "[^@]                            # JSON, but not the engine's {"@level"
    )
    """,
    re.VERBOSE,
)


class Member(NamedTuple):
    """A file, or one inside it. `role`, `status` and `note` are as in the `files` table."""

    path: str  # inside the file, such as `/inner.zip/a.log`; empty for the file itself
    role: str
    status: str = "read"
    note: str | None = None
    blocks: Iterator[bytes] | None = None  # of what may be a log; EOFError if they end early
    content: bytes = b""  # of a sidecar or lock file
    mtime: float | None = None


class OverLimitError(Exception):
    """Ends the reading of a whole file, however deep inside it the limit was passed."""


class Unpacker:
    """Unpacks one file, and holds what comes out of it to the limits."""

    def __init__(self, name: str, size: int) -> None:
        self._name = name
        room = min(max(size * MAX_EXPANSION, EXPANSION_ALLOWANCE), MAX_BYTES)
        # A tar is counted apart, since even the files that it only passes over cost time.
        self._room = {"logs": room, "tars": room}
        self._members = 0

    def members(self, stream: IO[bytes], path: str = "", depth: int = 0) -> Iterator[Member]:
        """What a stream holds. An archive's own member follows those inside it."""
        head = _read_some(stream, 2**16)
        is_compressed = head.startswith(_COMPRESSED)
        is_zip = head.startswith(b"PK\x03\x04")
        is_tar = head[257:262] == b"ustar"
        if not (is_compressed or is_zip or is_tar):
            yield self._plain(head, stream, path)
        elif depth >= MAX_DEPTH:
            yield Member(path, "archive", "unreadable", f"nested more than {MAX_DEPTH} deep")
        elif is_compressed:
            [decompress] = [opener for start, opener in _OPENERS.items() if head.startswith(start)]
            yield from self.members(decompress(_Replayed(head, stream)), path, depth + 1)
        elif is_zip:
            seekable = stream if depth == 0 else self._in_memory(head, stream)
            yield from self._zip(seekable, path, depth + 1)
        else:
            counted = _Replayed(head, stream, partial(self._counted, "tars"))
            yield from self._tar(counted, path, depth + 1)

    def _plain(self, head: bytes, stream: IO[bytes], path: str) -> Member:
        if note := _why_not_a_log(self._name + path, head):
            return Member(path, "other", "skipped", note)
        return Member(path, "log", blocks=self._blocks(head, stream))

    def _blocks(self, block: bytes, stream: IO[bytes]) -> Iterator[bytes]:
        while block:
            yield self._counted("logs", block)
            try:
                block = _read_some(stream, 2**20)
            except (*_DAMAGE, zipfile.BadZipFile) as error:
                raise EOFError from error

    def _counted(self, kind: str, block: bytes) -> bytes:
        self._room[kind] -= len(block)
        if self._room[kind] < 0:
            limits = f"{MAX_EXPANSION} times its size, or {MAX_BYTES >> 30} GiB"
            raise OverLimitError(f"expands beyond the limit of {limits}")
        return block

    def _zip(self, stream: IO[bytes], path: str, depth: int) -> Iterator[Member]:
        with zipfile.ZipFile(stream) as archive:
            if "tfplan" in archive.namelist():
                yield Member(path, "other", "skipped", "a saved plan")
                return
            for info in archive.infolist():
                name = path + "/" + info.filename.replace("\\", "/")  # as PowerShell 5 writes it
                if not name.endswith("/"):
                    opener = partial(archive.open, info)
                    yield from self._inside(opener, name, _zip_time(info), depth)
            # Of two zips in one file, only the second has its index at the end.
            whole = any(info.header_offset == 0 for info in archive.infolist())
        yield _archive(path, whole=whole)

    def _tar(self, stream: Any, path: str, depth: int) -> Iterator[Member]:
        try:
            with _Tar.open(fileobj=stream, mode="r|") as archive:
                while info := archive.next():
                    name = f"{path}/{info.name.removeprefix('./')}"
                    if info.isfile():
                        opener = partial(archive.extractfile, info)
                        yield from self._inside(opener, name, info.mtime, depth)
                    elif not info.isdir():
                        yield Member(name, "other", "skipped", "not a regular file")
            whole = archive.at_end_mark and not archive.damaged
        except _DAMAGE:
            whole = False
        yield _archive(path, whole=whole)

    def _inside(
        self, opener: Callable[[], Any], path: str, mtime: float | None, depth: int
    ) -> Iterator[Member]:
        self._members += 1
        if self._members > MAX_MEMBERS:
            raise OverLimitError(f"holds more than {MAX_MEMBERS:,} files")
        try:
            if not TOOL_FOLDERS.isdisjoint(path.split("/")):
                yield Member(path, "other", IN_TOOL_FOLDER.status, IN_TOOL_FOLDER.note)
            elif path.endswith((SIDECAR, LOCK_FILE)):
                content = saved_files.COMPANION.read(opener())
                yield Member(path, "other", content=self._counted("logs", content))
            else:
                for member in self.members(opener(), path, depth):
                    yield member._replace(mtime=member.mtime or mtime)
        except OverLimitError:
            raise
        except Exception as error:  # one bad member never stops the rest
            yield unreadable(path, error)

    def _in_memory(self, head: bytes, stream: IO[bytes]) -> IO[bytes]:
        """A copy of the stream that can seek, since a zip is read from its end."""
        buffer = io.BytesIO()
        for block in self._blocks(head, stream):
            buffer.write(block)
            if buffer.tell() > MAX_INNER_ZIP_BYTES:
                limit = MAX_INNER_ZIP_BYTES >> 20
                raise TfstatsError(f"a zip inside an archive, over {limit} MiB")
        return buffer


class _Replayed:
    """A stream with its first block put back. Each block that is read passes through `check`."""

    def __init__(self, head: bytes, rest: IO[bytes], check: Callable[[bytes], bytes] = bytes):
        self._head, self._rest, self._check = io.BytesIO(head), rest, check

    def read(self, size: int) -> bytes:
        return self._check(self._head.read(size) or _read_some(self._rest, size))


class _TarHeader(tarfile.TarInfo):
    """Tells its archive of a bad header, which `tarfile` passes over in silence."""

    @classmethod
    def fromtarfile(cls, archive: Any) -> Self:
        try:
            header = super().fromtarfile(archive)
        except tarfile.HeaderError as error:
            kind = type(error).__name__  # the subclasses are private
            archive.at_end_mark |= kind == "EOFHeaderError"
            archive.damaged |= kind not in ("EOFHeaderError", "EmptyHeaderError")
            raise
        archive.at_end_mark = False
        return header


class _Tar(tarfile.TarFile):
    """A tar that is read past damage, and past its end mark, which a second tar may follow."""

    tarinfo = _TarHeader
    ignore_zeros = True
    damaged = at_end_mark = False


def _archive(path: str, *, whole: bool) -> Member:
    """The member that stands for an archive itself."""
    if whole:
        return Member(path, "archive")
    return Member(path, "archive", "truncated", "the archive ends early or is damaged")


def unreadable(path: str, error: Exception) -> Member:
    """The member that stands for a file which could not be read."""
    return Member(path, "other", "unreadable", _reason(error))


def _reason(error: Exception) -> str:
    """Why a file could not be read, in words that quote none of its content."""
    if isinstance(error, OSError) and error.strerror:
        return error.strerror
    if isinstance(error, (*_DAMAGE, zipfile.BadZipFile)):
        return "damaged or incomplete compressed data"
    if isinstance(error, RuntimeError) and "encrypted" in str(error):
        return "encrypted"
    if isinstance(error, OverLimitError | TfstatsError):
        return str(error)
    return f"could not be read ({type(error).__name__})"


def _read_some(stream: IO[bytes], size: int) -> bytes:
    """Up to `size` bytes. `read1` hands over what precedes damage, which `read` would lose."""
    try:
        block: bytes = getattr(stream, "read1", stream.read)(size)
    except OSError as error:
        if isinstance(stream, bz2.BZ2File) and error.errno is None:  # its only word for damage
            raise EOFError from error
        raise
    return block


def _zip_time(info: zipfile.ZipInfo) -> float | None:
    try:
        return datetime(*info.date_time, tzinfo=UTC).timestamp()
    except ValueError:
        return None


def _why_not_a_log(name: str, head: bytes) -> str | None:
    """The note for a file that starts with `head`, or None if it may be a log."""
    if not head:
        return "empty"
    if _is_binary(head[:1024]):
        return "binary, or compressed in a way that tfstats does not read"
    if name.endswith(CONFIGURATION) and _CONFIGURATION_OPENING.match(head):
        return "Terraform configuration"
    for note, opening in _OPENINGS.items():
        # A plan from show -json begins as a state file does.
        if opening.match(head) and not is_plan_document(head[:2000].decode("utf-8-sig", "replace")):
            return note
    return None


def _is_binary(sample: bytes) -> bool:
    if 0 not in sample or _is_wide_text(sample):
        return False
    return len(sample.translate(None, _CONTROLS)) < 0.97 * len(sample)


def _is_wide_text(sample: bytes) -> bool:
    """Whether the bytes are UTF-16 or UTF-32, in which a letter can look like a control."""
    encoding = json.detect_encoding(sample)
    if encoding in ("utf-16", "utf-32"):  # it has a byte order mark
        return True
    # The guess rests on four bytes, which many binary formats happen to fit.
    return not encoding.startswith("utf-8") and sample[:400].count(0) > len(sample[:400]) / 4
