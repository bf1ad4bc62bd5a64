"""One project's part of the archive on disk. docs/fetching.md describes the format."""

import gzip
import json
import os
import re
import shutil
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO, Any
from urllib.parse import urlsplit

from tfstats.common.safety import web_link
from tfstats.fetch import Job, Query
from tfstats.files.companions import SIDECAR

FORMAT = 1
_LOG = ".log.gz"
_ABANDONED_AFTER = 3600


class Notes(dict[str, Any]):
    """What is worth remembering between calls. Losing it costs requests, and nothing else."""

    def __init__(self, path: Path) -> None:
        self._path = path
        with suppress(FileNotFoundError), path.open("rb") as lines:
            for line in lines:
                with suppress(ValueError, TypeError):
                    self.update(json.loads(line))

    def add(self, key: str, value: object) -> None:
        self[key] = value
        _make_folder(self._path.parent)
        descriptor = os.open(self._path, os.O_WRONLY | os.O_APPEND | os.O_CREAT, 0o600)
        with os.fdopen(descriptor, "wb") as file:
            # The newline leads, so that a line torn by a kill cannot spoil this one.
            file.write(b"\n" + json.dumps({key: value}, separators=(",", ":")).encode())


class Archive:
    def __init__(self, root: Path, service: str, query: Query) -> None:
        project = Path(_slug(urlsplit(query.url).hostname or "", 253), query.project.lower())
        self._service = service
        self._folder = root / project
        self._scratch = root / ".tfstats"
        _make_folder(self._scratch)
        for part in self._scratch.glob("*.part"):
            # A young one may belong to another call that is still running.
            with suppress(FileNotFoundError):
                if time.time() - part.stat().st_mtime > _ABANDONED_AFTER:
                    part.unlink()
        self.notes = Notes(self._scratch / project / "notes.jsonl")
        # By id alone, since a workspace can be renamed.
        self._logs = {
            log.name.removesuffix(_LOG).rpartition("_")[2]: log
            for log in self._folder.glob(f"*/*{_LOG}")
        }

    def has(self, job: Job) -> bool:
        """Whether the job's log is saved, and has not grown since."""
        log = self._logs.get(_slug(job.id))
        if log is None:
            return False
        has_moved_on = job.finished_at is not None and not job.is_provisional
        return not (has_moved_on and _read_sidecar(log).get("provisional"))

    def scratch_file(self) -> IO[bytes]:
        """A file with no name, which even a killed process leaves nothing of."""
        return tempfile.TemporaryFile(dir=self._scratch, suffix=".part")

    def save(self, job: Job, text: IO[bytes], workspace: str, versions: dict[str, str]) -> None:
        name = f"{job.started_at:%Y-%m-%d}_{_slug(job.name)}_{_slug(job.id)}{_LOG}"
        log = self._folder / f"{job.started_at:%Y-%m}" / name
        _make_folder(log.parent)
        fields = {
            "format": FORMAT,
            "service": self._service,
            "id": job.id,
            "job": job.name,
            "workflow": job.workflow,
            "started_at": f"{job.started_at:%Y-%m-%dT%H:%M:%SZ}",
            "workspace": workspace,
            "commit": job.commit,
            "url": web_link(job.url),
            "provider_versions": versions,
            "labels": job.labels,
            "provisional": job.is_provisional,
        }
        earlier = self._logs.get(_slug(job.id))
        fields = {key: value for key, value in fields.items() if value}
        # The sidecar goes first, so that no log is ever seen without one.
        if log != earlier:
            self._write_sidecar(log, fields)
        text.seek(0)
        with self._new_file(log) as file, gzip.GzipFile("", "wb", 6, file, mtime=0) as packed:
            shutil.copyfileobj(text, packed)
        if log == earlier:  # only now may its sidecar say that the log is whole
            self._write_sidecar(log, fields)
        elif earlier:
            earlier.unlink()
            earlier.with_name(earlier.name + SIDECAR).unlink()
        self._logs[_slug(job.id)] = log

    def add_labels(self, job: Job) -> None:
        """Give a saved log the labels that it lacks. Those that it has may be the user's."""
        log = self._logs[_slug(job.id)]
        fields = _read_sidecar(log)
        labels = fields.get("labels", {})
        if fields and isinstance(labels, dict) and job.labels.keys() - labels.keys():
            self._write_sidecar(log, fields | {"labels": job.labels | labels})

    def correct_workspaces(self, workspace_of: Callable[[str, str | None], str | None]) -> int:
        """How many saved logs got another workspace. The service may no longer have them."""
        changed = 0
        for log in self._logs.values():
            fields = _read_sidecar(log)
            workspace = fields and workspace_of(fields["job"], fields.get("workflow"))
            if workspace and workspace != fields.get("workspace"):
                self._write_sidecar(log, fields | {"workspace": workspace})
                changed += 1
        return changed

    def _write_sidecar(self, log: Path, fields: dict[str, Any]) -> None:
        with self._new_file(log.with_name(log.name + SIDECAR)) as file:
            file.write(json.dumps(fields, indent=2).encode() + b"\n")

    @contextmanager
    def _new_file(self, path: Path) -> Iterator[IO[bytes]]:
        """A file that appears whole or not at all, and is readable by the user alone."""
        descriptor, part = tempfile.mkstemp(dir=self._scratch, suffix=".part")
        try:
            with os.fdopen(descriptor, "wb") as file:
                yield file
                file.flush()
                os.fsync(descriptor)
            Path(part).replace(path)
        finally:
            Path(part).unlink(missing_ok=True)


def _read_sidecar(log: Path) -> dict[str, Any]:
    """Its fields, or none if it is no longer as it was saved, and so the user's to keep."""
    try:
        fields = json.loads(log.with_name(log.name + SIDECAR).read_bytes())
    except (FileNotFoundError, ValueError):
        return {}
    return fields if isinstance(fields, dict) and isinstance(fields.get("job"), str) else {}


def _slug(name: str, width: int = 60) -> str:
    """A remote name as part of a file's name: no separator, no leading dot, no `_`."""
    return re.sub(r"[^A-Za-z0-9.]+", "-", name)[:width].strip("-.") or "unnamed"


def _make_folder(folder: Path) -> None:
    # mkdir(parents=True) would leave the parents open to others.
    for path in (*reversed(folder.parents), folder):
        if not path.is_dir():
            path.mkdir(mode=0o700, exist_ok=True)
