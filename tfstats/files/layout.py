"""When and where a run happened: what its log's path says, and which source of that wins."""

import re
from collections import defaultdict
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import lru_cache

from tfstats.common.times import PATH_DATE, PATH_OFFSET, date_in_path, parse_time, with_plain_dates
from tfstats.errors import TfstatsError
from tfstats.files.job_names import place_in_folder, place_in_job
from tfstats.files.sidecars import Sidecar, column_name, label_text
from tfstats.parsing.records import Run

_DAY = r"\d{4}[-_./]?\d\d[-_./]?\d\d|\d{4}[-/]\d\d?[-/]\d\d?"
_TIME = rf"\d\d[-:._h]?\d\d(?:[-:._m]?\d\d)?(?:\.\d+)?(?:Z|{PATH_OFFSET})?"
_FIELDS = {
    "workspace": ".+?",
    "commit": "[^/]+?",
    "date": rf"(?:{_DAY})(?:[T_ -]?{_TIME})??|1\d{{9}}",
    "time": _TIME,
    "year": r"\d{4}",
    "month": r"\d\d?",
    "day": r"\d\d?",
}
_LABEL = "label:"
_WILDCARDS = {"**/": "(?:.*/)?", "**": ".*", "*": "[^/]*?"}
_DATE_FOLDER = re.compile(
    r"(?<![^/])(?:(?:year=)?20\d\d(?:[-_/](?:month=)?\d\d?(?:/(?:day=)?\d\d?)?|-?W\d\d)?|\w+=)(?=/|$)"
)


class Layout:
    """A path pattern such as `{workspace}/{date}_{commit}.log`."""

    def __init__(self, pattern: str) -> None:
        self._fields: list[str] = []
        regex = ""
        for token in re.findall(r"\{[^{}]*\}|\*\*/|\*\*?|.", pattern.replace("\\", "/")):
            if token[0] in "{}":
                regex += f"({_field_pattern(token)})"
                self._fields.append(token[1:-1])
            else:
                regex += _WILDCARDS.get(token) or re.escape(token)
        if not self._fields:
            raise TfstatsError("layout: names no field; try {workspace}/{date}_{commit}.log")
        regex = regex.removeprefix(r"\./") + r"(?:\.gz)?$"
        self._whole = re.compile(regex)
        self._tail = re.compile("(?<![^/])" + regex.replace("(.+?)", "([^/]+?)"))

    def match(self, relative: str, absolute: str) -> Sidecar | None:
        """The fields in the whole path below the folder that was loaded, or else in its end."""
        found = self._whole.match(relative) or self._tail.search(absolute)
        if not found:
            return None
        values = defaultdict(list)
        for name, value in zip(self._fields, found.groups(), strict=True):
            values[name].append(value)
        # Where a field is named twice, the inner one is the log's own.
        last = defaultdict(str, {name: spellings[-1] for name, spellings in values.items()})
        day = last["date"] or f"{last['year']}-{last['month']}-{last['day']}"
        moment = date_in_path(f"{day}T{last['time']}" if last["time"] else day)
        if not moment and re.fullmatch(r"1\d{9}", day):
            moment = parse_time(day)
        labels = {
            name.removeprefix(_LABEL).strip(): label_text("/".join(spellings))
            for name, spellings in values.items()
            if name.startswith(_LABEL)
        }
        workspace = "/".join(values["workspace"])
        return Sidecar(moment, workspace or None, last["commit"] or None, labels=labels)


def _field_pattern(token: str) -> str:
    """The regular expression for a field such as `{date}` or `{label:team}`."""
    name = token[1:-1]
    if name in _FIELDS:
        return _FIELDS[name]
    if not name.startswith(_LABEL):
        names = ", ".join(f"{{{name}}}" for name in (*_FIELDS, "label:NAME"))
        raise TfstatsError(f"layout: {token} is not one of {names}; * matches anything")
    label = name.removeprefix(_LABEL).strip()
    try:
        column = column_name(label)
    except TfstatsError as fault:
        raise TfstatsError(f"layout: {token}: {fault}") from None
    if column != label:
        raise TfstatsError(f"layout: {token}: {label} is a built-in name; try {{label:{column}}}")
    return "[^/]+?"


@lru_cache(maxsize=4096)
def guess_workspace(folder: str, root: str) -> str | None:
    """The log's folder below the root, less any date parts; or else the root's own name."""
    return "/".join(_undated(folder) or _undated(root)[-1:]) or None


def _undated(folder: str) -> list[str]:
    """The folder's parts without their dates: `prod-2026-03-02/vpc` gives `prod` and `vpc`."""
    parts = _DATE_FOLDER.sub("", PATH_DATE.sub("", with_plain_dates(folder))).split("/")
    trimmed = (part if part in folder.split("/") else part.strip("-_. ") for part in parts)
    return [part for part in trimmed if part]


@dataclass(slots=True)
class Provenance:
    """What is known about one log from outside its text."""

    sidecar: Sidecar
    layout: Sidecar  # the same kinds of fact, from the path
    path_date: datetime | None  # looked for only where no sidecar gives a time
    folder: str | None  # the workspace that the path suggests
    mtime: float
    steps_folder: str | None  # where the log is one step of a CI job
    job: str | None  # the CI job that the file's name gives
    locked: dict[str, str]  # provider versions, from a lock file

    @property
    def commit(self) -> str | None:
        return self.sidecar.commit or self.layout.commit

    @property
    def labels(self) -> dict[str, str]:
        return self.layout.labels | self.sidecar.labels

    def time_of(self, run: Run) -> tuple[datetime | None, str | None]:
        """The run's `started_at` and `time_source`."""
        for time, source in (
            (run.started_at, "log"),
            (self.sidecar.started_at, "sidecar"),
            (self.layout.started_at, "layout"),
            (self.path_date, "path"),
        ):
            if time and 2010 <= time.year <= 2200:
                return time, source
        if 0 < self.mtime < 2**32:
            return datetime.fromtimestamp(self.mtime, UTC), "mtime"
        return None, None

    def workspace_of(self, run: Run) -> tuple[str | None, str | None]:
        """The run's `workspace` and `workspace_source`."""
        for name, source in (
            (self.sidecar.workspace, "sidecar"),
            (self.layout.workspace, "layout"),
            (run.workspace, "log"),
        ):
            if name:
                # A Terragrunt unit is a workspace of its own, within any that is named.
                nested = run.unit and not f"/{name}".endswith(f"/{run.unit}")
                return f"{name}/{run.unit}" if nested else name, source
        if run.unit:
            return run.unit, "log"
        return self.folder, "folder" if self.folder else None

    def job_of(self, run: Run) -> str | None:
        """What the CI job's name says of the workspace, unless a layout has said all of that."""
        name = run.job or self.job
        return place_in_job(name) if name and not self.layout.workspace else None

    def folder_around(self, run: Run) -> str | None:
        """What the log's folder adds to a Terragrunt unit that is a workspace by its name alone."""
        is_named = self.sidecar.workspace or self.layout.workspace or run.workspace
        place = place_in_folder(self.folder) if run.unit and self.folder and not is_named else None
        is_part_of_unit = f"/{place}/" in f"/{run.unit}/"
        return None if is_part_of_unit else place
