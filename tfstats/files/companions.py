"""Pair each log with its sidecar and lock file, by names alone, in a folder or an archive."""

import re
from collections.abc import Mapping
from typing import NamedTuple

CONFIGURATION = (".tf", ".tf.json", ".tofu", ".tfvars", ".hcl")
SIDECAR = ".meta.json"
LOCK_FILE = ".terraform.lock.hcl"
TOOL_FOLDERS = {".git", ".terraform", ".terragrunt-cache", ".ipynb_checkpoints", ".tfstats"}

_COMPANIONS = (SIDECAR, LOCK_FILE)
_RARELY_LOGS = (
    *_COMPANIONS,
    *CONFIGURATION,
    "tfplan",
    ".tfstate",
    ".backup",
    ".DS_Store",
    "README.md",
)
_ARTEFACT = re.compile(r"\..*|.*\.(?:plan|bin)|(?:tf)?plan\.(?:out|cache)|outputs?\.json")
_PLAN_DOCUMENT = re.compile(r"(?:tf)?plan\.json")
# A job or step by its place in the run. GitHub's older logs give a job a negative number.
NUMBERED = re.compile(r"(?P<folder>(?:.*/)?)(?P<number>-\d+|\d{1,3})_(?P<name>[^/]+)\.txt")
_FIRST_STEPS = ("Set up job", "Initialize job")


class Unread(NamedTuple):
    """Why a file is not opened, as its `status` and `note` in the `files` table."""

    status: str
    note: str


IN_TOOL_FOLDER = Unread("skipped", "a tool's own folder, not entered")
REPEATED_STEP = Unread("duplicate", "a step that its job's log repeats")


class FileInfo(NamedTuple):
    """What is known of a file without opening it."""

    size: int = 0
    mtime: float = 0
    stamp: str = ""  # changes whenever the file does
    unread: Unread | None = None
    real_path: str = ""  # where the links in its path lead, if there are any


class Found(NamedTuple):
    """What a source names."""

    base: str  # its folder, ending in `/`
    shown: str  # the same folder, as the user spelt it
    wanted: dict[str, FileInfo]
    beside: dict[str, FileInfo]  # which may hold the companions of those


class Companions(NamedTuple):
    """What the files around one file mean for it."""

    sidecar: str | None = None
    lock: str | None = None
    steps_folder: str | None = None  # where the file is one step of a CI job, the folder of all
    unread: Unread | None = None


_NONE = Companions()


def pair(files: Mapping[str, FileInfo]) -> dict[str, Companions]:
    """The companions of each file. A sidecar or lock file that belongs to a log is left out."""
    locks, steps = _lock_files(files), _ci_steps(files)
    paired = {}
    for path, info in files.items():
        if not info.unread and not path.endswith(_COMPANIONS):
            step = steps.get(path, _NONE)
            sidecar = _sidecar(path, files)
            paired[path] = Companions(sidecar, locks.get(path), step.steps_folder, step.unread)
    attached = {*locks.values(), *(companions.sidecar for companions in paired.values())}
    for path in files.keys() - paired.keys() - attached:
        paired[path] = Companions(unread=files[path].unread or _unread(path))
    return paired


def job_in(path: str, steps_folder: str | None) -> str | None:
    """The name of the CI job whose log this is, or one of whose steps."""
    if steps_folder:
        return steps_folder.rstrip("/").rpartition("/")[2]
    numbered = NUMBERED.fullmatch(path) if path.endswith(".txt") else None
    return numbered["name"] if numbered else None


def _sidecar(path: str, files: Mapping[str, FileInfo]) -> str | None:
    """The path of a log's sidecar, which need not have been renamed when the log was gzipped."""
    sidecar = path + SIDECAR
    if sidecar not in files and path.endswith(".gz"):
        sidecar = path.removesuffix(".gz") + SIDECAR
    return sidecar if sidecar in files else None


def _unread(path: str) -> Unread | None:
    if path.endswith(SIDECAR):
        return Unread("skipped", f"a sidecar with no log; name it <log's file name>{SIDECAR}")
    if path.endswith(LOCK_FILE):
        return Unread("skipped", "a lock file counts only in a folder with exactly one log")
    return None


def _lock_files(files: Mapping[str, FileInfo]) -> dict[str, str]:
    """The lock file of each log that has one to itself. Beside several, it may be newer."""
    logs_beside: dict[str, list[str]] = {path: [] for path in files if path.endswith(LOCK_FILE)}
    if not logs_beside:
        return {}
    documents: dict[str, list[str]] = {lock: [] for lock in logs_beside}
    for path in files:
        folder, slash, name = path.rpartition("/")
        lock = folder + slash + LOCK_FILE
        if lock not in logs_beside or name.endswith(_RARELY_LOGS):
            continue
        if _PLAN_DOCUMENT.fullmatch(name):  # which may be of the one log beside it
            documents[lock].append(path)
        elif not _ARTEFACT.fullmatch(name):
            logs_beside[lock].append(path)
    locks: dict[str, str] = {}
    for lock, logs in logs_beside.items():
        distinct = {files[path].real_path or path for path in logs}  # a link is no second log
        if len(distinct) <= 1:
            locks |= dict.fromkeys(logs or documents[lock], lock)
    return locks


def _ci_steps(files: Mapping[str, FileInfo]) -> dict[str, Companions]:
    """The files that are steps of a CI job, which the runner's own first step shows.

    GitHub and Azure DevOps save `1_deploy.txt`, and its text again as `deploy/1_step.txt`…
    """
    texts = [path for path in files if path.endswith(".txt")]
    numbered = list(filter(None, map(NUMBERED.fullmatch, texts)))
    repeated = {match["folder"] + match["name"].strip() + "/" for match in numbered}
    jobs = {match["folder"] for match in numbered if match["name"] in _FIRST_STEPS}
    steps = {}
    for match in numbered:
        path, folder = match[0], match["folder"]
        if folder in jobs and folder in repeated:
            steps[path] = Companions(unread=REPEATED_STEP)
        elif folder in jobs:
            steps[path] = Companions(steps_folder=folder)
    return steps
