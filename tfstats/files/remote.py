"""List and open files in object stores, through fsspec."""

import re
from datetime import datetime
from typing import Any, BinaryIO, cast

from tfstats.common.safety import clean_url, without_login
from tfstats.common.scrub import scrub
from tfstats.errors import MissingPathError, TfstatsError, missing_extra
from tfstats.files.companions import IN_TOOL_FOLDER, TOOL_FOLDERS, FileInfo, Found

_CHANGE_MARKS = ("ETag", "etag", "md5Hash", "generation", "LastModified", "mtime", "created")


def is_url(source: str) -> bool:
    return "://" in source


def expand(url: str) -> Found:
    """The files that a URL names, which may be a folder's or a glob."""
    fixed = re.split(r"[*?[]", url)[0]
    is_folder = fixed == url and not is_file(url)
    base = (url.rstrip("/") if is_folder else fixed.rpartition("/")[0]) + "/"
    system, path = _locate(url)
    inner_base = _locate(base)[1].rstrip("/") + "/"
    try:
        if re.search(r"[*?[]", path):
            beside = system.find(inner_base, detail=True)
            matches = set(system.glob(path))
            wanted = {name: beside[name] for name in beside if matches & set(_lineage(name))}
        else:
            wanted = system.find(path, detail=True)
            siblings = system.ls(inner_base, detail=True) if path in wanted else []
            beside = {info["name"]: info for info in siblings if info["type"] == "file"}
    except Exception as error:  # each store's client has exceptions of its own
        raise TfstatsError(f"{clean_url(url)}: cannot list it: {scrub(str(error))}") from error
    if not wanted:
        raise MissingPathError(f"{clean_url(url)}: no such file or folder")
    return Found(base, base, _files(wanted, base, inner_base), _files(beside, base, inner_base))


def is_file(url: str) -> bool:
    system, path = _locate(url)
    try:
        return bool(system.isfile(path))
    except Exception:  # listing it next gives the reason
        return False


def open_url(url: str) -> BinaryIO:
    system, path = _locate(url)
    return cast(BinaryIO, system.open(path, "rb"))


def _locate(url: str) -> tuple[Any, str]:
    """The URL's file system, and its path there."""
    import fsspec

    if without_login(url) != url:
        raise TfstatsError(f"{clean_url(url)}: give credentials in the environment, not in the URL")
    try:
        system, path = fsspec.url_to_fs(url)
    except ImportError as error:
        if url.startswith("s3"):
            raise missing_extra("reading from S3", "s3") from error
        raise TfstatsError(f"{clean_url(url)}: {error}") from error
    except ValueError as error:
        raise TfstatsError(f"{clean_url(url)}: {error}") from error
    system.invalidate_cache()  # a remembered listing would hide new and changed logs
    return system, path


def _files(infos: dict[str, dict[str, Any]], base: str, inner_base: str) -> dict[str, FileInfo]:
    files = {}
    for path, info in infos.items():
        below = path.removeprefix(inner_base)
        closed = [step for step in _lineage(below) if step.rpartition("/")[2] in TOOL_FOLDERS]
        if closed:
            files[base + closed[0]] = FileInfo(unread=IN_TOOL_FOLDER)
        elif below and not below.endswith("/"):
            marks = [str(info[mark]) for mark in _CHANGE_MARKS if info.get(mark)]
            modified = info.get("LastModified") or info.get("mtime") or 0
            seconds = modified.timestamp() if isinstance(modified, datetime) else modified
            # With nothing to tell a change by, the file is never answered from the cache.
            stamp = ".".join(marks) or datetime.now().isoformat()
            size = info.get("size") or 0
            mtime = seconds if isinstance(seconds, int | float) else 0
            files[base + below] = FileInfo(size, mtime, f"{size}.{stamp}")
    return files


def _lineage(path: str) -> list[str]:
    """`a/b/c` gives `a`, `a/b` and `a/b/c`."""
    parts = path.split("/")
    return ["/".join(parts[: depth + 1]) for depth in range(len(parts))]
