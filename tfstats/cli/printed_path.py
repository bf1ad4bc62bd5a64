"""Find the runs behind a path as a page prints it, such as `logs.zip/prod/apply.log:120`."""

import os
import re
from pathlib import Path
from typing import NamedTuple

import pandas as pd

from tfstats.common import resources
from tfstats.common.frames import keep_runs
from tfstats.errors import MissingPathError
from tfstats.files import remote
from tfstats.history import History, only_runs, tables_of, with_tables


class PrintedPath(NamedTuple):
    source: str | None  # what to load; None for the bundled sample
    member: str = ""  # inside that archive, starting with `/`
    line: int | None = None

    @classmethod
    def parse(cls, text: str) -> "PrintedPath":
        """The parts of a path. One that leads nowhere is left for the loader to refuse."""
        path, line = text, None
        numbered = re.fullmatch(r"(.+):(\d{1,12})", text)
        if numbered and not (_is_file(text) or Path(text).is_dir()):  # a name may end in a time
            path, line = numbered[1], int(numbered[2])
        if not _is_file(path):
            for slash in reversed(list(re.finditer(r"(?<=[^:/])/", path))):
                if _is_file(archive := path[: slash.start()]):
                    return cls(archive, path[slash.start() :], line)
            first, _, rest = path.partition("/")
            if first == resources.SAMPLE.name:
                return cls(None, rest and f"/{rest}", line)
        return cls(path, "", line)

    def logs_in(self, loaded: History) -> History:
        """The runs of the member, or of the folder of members, that the path names."""
        if not self.member:
            return loaded
        archive = Path(self.source or resources.SAMPLE).name
        name = re.escape(archive + self.member.rstrip("/"))
        pattern = rf"(?:^|/){name}(?:/|$)"
        wanted = loaded.runs["file"].str.contains(pattern)
        if not wanted.any():
            raise MissingPathError(f"{self.source or archive}: holds no log {self.member[1:]}")
        files = loaded.files[loaded.files["file"].str.contains(pattern)]
        return with_tables(only_runs(loaded, wanted), {"files": files})

    def runs_in(self, log: History) -> History:
        """The run with an error on the line, or else the last to start by then. All, with none."""
        if self.line is None:
            return log
        runs = log.runs
        errors = pd.concat(table[["run_id", "line"]] for table in (log.inconsistencies, log.errors))
        wanted = runs["run_id"].isin(errors.loc[errors["line"] == self.line, "run_id"])
        if not wanted.any():
            started = runs.loc[runs["line"] <= max(self.line, runs["line"].min()), "line"]
            wanted = runs["line"] == started.max()
        return only_runs(log, wanted)


def same_logs_in(wider: History, logs: History) -> History | None:
    """`logs` as the wider history read it, under their own names; None unless all are there."""
    names = {os.path.realpath(file): file for file in logs.runs["file"].unique()}
    endings = tuple(os.path.basename(file) for file in names.values())  # noqa: PTH119
    candidates = wider.runs.loc[wider.runs["file"].str.endswith(endings), "file"].unique()
    real_paths = {file: os.path.realpath(file) for file in candidates}
    same = {file: names[real] for file, real in real_paths.items() if real in names}
    wanted = wider.runs["file"].isin(same)
    if wanted.sum() != len(logs.runs):
        return None
    tables = keep_runs(tables_of(wider), wanted)
    for name in ("runs", "inconsistencies", "incidents"):
        tables[name] = tables[name].assign(file=tables[name]["file"].map(same))
    return with_tables(logs, tables | {"files": logs.files})


def _is_file(path: str) -> bool:
    return remote.is_file(path) if remote.is_url(path) else Path(path).expanduser().is_file()
