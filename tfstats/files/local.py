"""List the files under a local path, folder or glob."""

import glob
import os
import posixpath
import re
import stat
from collections.abc import Iterator
from pathlib import Path

from tfstats.errors import MissingPathError, TfstatsError
from tfstats.files.companions import IN_TOOL_FOLDER, TOOL_FOLDERS, FileInfo, Found, Unread


def expand(source: str) -> Found:
    """The files that a path or glob names."""
    if not source.strip():
        raise TfstatsError("the path to the logs is empty")
    path = folder = Path(source).expanduser()
    if not path.is_dir():
        fixed = path.as_posix() if path.exists() else re.split(r"[*?[]", path.as_posix())[0]
        folder = Path(posixpath.dirname(fixed))
    wanted, beside = _files_of([str(path)] if path.exists() else _matches(path.as_posix()))
    if not wanted and not path.is_dir():
        raise MissingPathError(f"{source}: no such file or folder")
    shown = "" if folder == Path() else folder.as_posix().rstrip("/") + "/"
    return Found(_as_folder(str(folder)), shown, wanted, beside)


def _matches(pattern: str) -> list[str]:
    """The paths that fit a glob. `glob` itself would follow `**` round and round a looping link."""
    if Path(pattern).name == "**":
        pattern += "/"
    above, stars, below = f"/{pattern}".partition("/**/")
    if not stars:  # glob.glob, unlike Path.glob, takes absolute patterns
        return glob.glob(pattern)  # noqa: PTH207
    matches = []
    for top in _matches(f"{above}/."[1:]):
        for folder, inner, _ in os.walk(top, followlinks=True):
            visible = [name for name in inner if not name.startswith(".")]
            inner[:] = [name for name in visible if not _leads_back(Path(folder, name))]
            matches += _matches(f"{glob.escape(folder)}/{below}")
    return matches


def _files_of(matches: list[str]) -> tuple[dict[str, FileInfo], dict[str, FileInfo]]:
    """The files that are matches or lie below one, and the files beside those that are."""
    wanted: dict[str, FileInfo] = {}
    beside: dict[str, FileInfo] = {}
    listed, walked = set(), None
    for match in sorted(map(_as_folder, matches)):  # a folder comes just before its contents
        if walked and match.startswith(walked):
            continue
        path = match.removesuffix("/")
        if Path(match).is_dir():
            wanted.update(_walk(match, _real(match)))
            walked = match
            continue
        folder = posixpath.dirname(path).rstrip("/") + "/"
        if folder not in listed:
            beside.update(_walk(folder, _real(folder), deep=False))
            listed.add(folder)
        wanted[path] = beside.get(path) or _info(Path(path), _real(path))
    return wanted, beside


def _walk(folder: str, real_folder: str, *, deep: bool = True) -> Iterator[tuple[str, FileInfo]]:
    """The files in a folder, and with `deep` those in the folders below it."""
    try:
        with os.scandir(folder) as scan:
            items = list(scan)
    except OSError as error:
        yield folder.rstrip("/"), _unreadable(error)
        return
    for item in items:
        path, is_link = folder + item.name, item.is_symlink()
        real_path = _real(path) if is_link else f"{real_folder}/{item.name}"
        # The entry's own is_dir is quicker, but raises for a link that leads to itself.
        if not (os.path.isdir(path) if is_link else item.is_dir()):  # noqa: PTH112
            yield path, _info(item, real_path if real_path != path else "")
        elif not deep:
            continue
        elif item.name in TOOL_FOLDERS:
            yield path, FileInfo(unread=IN_TOOL_FOLDER)
        elif is_link and _leads_back(Path(path)):
            yield path, FileInfo(unread=Unread("skipped", "a link back to a folder above it"))
        else:
            yield from _walk(path + "/", real_path)


def _real(path: str) -> str:
    """The absolute path with every link in it followed, and no `/` at its end."""
    return os.path.realpath(path).replace(os.sep, "/").rstrip("/")


def _leads_back(folder: Path) -> bool:
    """Whether a folder is a link to one that holds a folder on the way to it."""
    return folder.is_symlink() and any(
        parent.resolve().is_relative_to(folder.resolve()) for parent in folder.parents
    )


def _info(item: os.DirEntry[str] | Path, real_path: str) -> FileInfo:
    try:
        status = item.stat()
    except OSError as error:
        return _unreadable(error)
    if not stat.S_ISREG(status.st_mode):
        return FileInfo(unread=Unread("skipped", "not a regular file"))
    # ctime gives away an edit that kept the size and put the old mtime back.
    stamp = f"{status.st_size}.{status.st_mtime_ns}.{status.st_ctime_ns}"
    return FileInfo(status.st_size, status.st_mtime, stamp, None, real_path)


def _unreadable(error: OSError) -> FileInfo:
    return FileInfo(unread=Unread("unreadable", error.strerror or str(error)))


def _as_folder(path: str) -> str:
    """The absolute path, ending in `/`."""
    # Not resolve(): a link's own name may be what says the workspace.
    return os.path.abspath(path).replace(os.sep, "/").rstrip("/") + "/"  # noqa: PTH100
