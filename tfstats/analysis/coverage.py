"""How much of the logs the numbers rest on, and whether there is anything to analyse at all."""

from collections import Counter
from dataclasses import dataclass
from datetime import datetime

import pandas as pd

from tfstats.analysis.exposure import exposure_of
from tfstats.analysis.timeline import (
    APPLY_COMMANDS,
    in_the_future,
    is_failures_only,
    is_pile,
    newest_of,
)
from tfstats.common.formats import SIMULATED, count, list_in_words
from tfstats.common.frames import among
from tfstats.errors import TfstatsError
from tfstats.history import History, describe, matching, narrowing_of, trusted_times


@dataclass(frozen=True)
class Coverage:
    workspaces: int
    files: str
    unreadable: int
    applies: int  # those exposed
    with_provider_version: int
    with_engine_version: int
    plans_apart: bool  # applies lack versions that their workspaces' plans have
    incomplete_applies: int
    newest: datetime | None
    runs: int
    future_files: list[str]  # those of the runs that are dated in the future
    undated_runs: int
    undated_left_out: int  # by a filter on dates
    dated_by_mtime: int
    workspaces_guessed: bool
    file_notes: dict[str, int]  # on the logs that were read all the same, with how many have each
    unlabelled: dict[str, int]  # for each label that is filtered on, the runs that lack it
    failures_only: bool
    is_pile: bool  # so nothing says what state a workspace is in


def coverage_of(history: History) -> Coverage:
    exposure = exposure_of(history)
    applies = exposure.applies[exposure.applies["exposed"]]
    runs, times = history.runs, trusted_times(history)
    resources = exposure.resources[exposure.resources["provider"] != "builtin/terraform"]
    versionless = resources.loc[resources["provider_version"].isna(), "run"].unique()
    versioned = history.providers.dropna(subset="version")["run_id"]
    plans = runs[runs["command"] == "plan"]
    plans = plans[among(plans["run_id"], versioned)]
    has_versioned_plan = among(exposure.applies["workspace"][versionless], plans["workspace"])
    incomplete = runs["command"].isin(APPLY_COMMANDS) & (runs["outcome"] == "incomplete")
    whole, steps = narrowing_of(history)
    by_date = any(step.since or step.until for step in steps)
    labels = [name for step in steps for name in step.where if name in whole.runs]
    unlabelled = {name: int(whole.runs[name].isna().sum()) for name in labels}
    files = _files_of(history)
    notes = files["note"][(files["role"] == "log") & (files["status"] == "read")].dropna()
    return Coverage(
        workspaces=runs["workspace"].nunique(),
        files=file_summary(files),
        unreadable=int((files["status"] == "unreadable").sum()),
        applies=len(applies),
        with_provider_version=len(applies) - len(versionless),
        with_engine_version=int(applies["engine_version"].count()),
        plans_apart=bool(has_versioned_plan.any()),
        incomplete_applies=int(incomplete.sum()),
        newest=newest_of(times),
        runs=len(runs),
        future_files=list(runs.loc[in_the_future(times), "file"].unique()),
        undated_runs=int(times.isna().sum()),
        undated_left_out=int(trusted_times(whole).isna().sum()) if by_date else 0,
        dated_by_mtime=int(((runs["time_source"] == "mtime") & times.notna()).sum()),
        workspaces_guessed=bool((runs["workspace_source"] == "folder").any()),
        file_notes=dict(Counter(notes).most_common(3)),
        unlabelled={name: runs for name, runs in unlabelled.items() if runs},
        failures_only=is_failures_only(history),
        is_pile=is_pile(history),
    )


def require_runs(history: History) -> None:
    """Refuse an empty history, which must never read as a clean one."""
    if not history.runs.empty:
        return
    whole = narrowing_of(history).whole
    if whole.runs.empty:
        files = history.files[history.files["status"].isin(["unreadable", "truncated"])].head(3)
        reasons = [f"{file}: {note}" for file, note in files[["file", "note"]].to_numpy()]
        summary = "; ".join([file_summary(history.files), *reasons])
        raise TfstatsError(f"found no Terraform or OpenTofu output: {summary}")
    raise TfstatsError(
        unmatched_filter(history)
        or f"no run is left after the filters; the logs hold {describe(whole)}"
    )


def unmatched_filter(history: History) -> str | None:
    """A sentence on the first glob that matches no workspace or label, which is likely a typo."""
    whole, steps = narrowing_of(history)
    for step in steps:
        for column, globs in {"workspace": step.workspace, **step.where}.items():
            if not globs or column not in whole.runs:
                continue
            names = whole.runs[column].dropna().drop_duplicates().astype("str")
            for glob in globs:
                if not matching(names, glob).any():
                    existing = list_in_words(sorted(names), 30) or "none"
                    return f"no {column} matches {glob!r}; there is {existing}"
    return None


def reading_remarks(history: History) -> list[str]:
    """What a command says of the files that it read: a few that had a fault, and a summary."""
    files = history.files
    flawed = files[(files["status"] == "unreadable") | _is_flawed_sidecar(files)].head(5)
    remarks = [SIMULATED] if history.runs["simulated"].any() else []
    remarks += [f"{file}: {note}" for file, note in flawed[["file", "note"]].to_numpy()]
    return [*remarks, f"{file_summary(_files_of(history))}."]


def file_summary(files: pd.DataFrame) -> str:
    """`12 logs read (1 truncated), 3 files skipped`."""
    statuses = files.loc[~files["role"].isin(["sidecar", "lock_file", "archive"]), "status"]
    tally = statuses.value_counts().to_dict()
    tally["unreadable"] = int((files["status"] == "unreadable").sum())
    cut = int((files["status"] == "truncated").sum())
    logs = count(tally.get("read", 0) + tally.get("truncated", 0), "log")
    parts = [f"{logs} read" + (f" ({cut:,} truncated)" if cut else "")]
    for status in ("duplicate", "skipped", "unreadable"):
        if tally.get(status):
            parts.append(f"{count(tally[status], 'file')} {status}")
    if flawed := int(_is_flawed_sidecar(files).sum()):
        parts.append(f"{count(flawed, '.meta.json file')} with a mistake")
    return ", ".join(parts)


def flawed_files(history: History) -> pd.DataFrame:
    """The files that were not read in full, the worst first."""
    files = _files_of(history)
    flawed = files[(files["status"] != "read") | _is_flawed_sidecar(files)]
    order = pd.CategoricalDtype(["unreadable", "read", "truncated", "skipped", "duplicate"])
    return flawed.sort_values("status", key=lambda status: status.astype(order), kind="stable")


def _files_of(history: History) -> pd.DataFrame:
    """The files of a narrowed history's runs, and those with a fault, which could be anyone's."""
    files = history.files
    if not narrowing_of(history).steps:
        return files
    has_run = among(files["file"], narrowing_of(history).whole.runs["file"])
    has_fault = files["status"].isin(["unreadable", "truncated"]) | _is_flawed_sidecar(files)
    return files[among(files["file"], history.runs["file"]) | (has_fault & ~has_run)]


def _is_flawed_sidecar(files: pd.DataFrame) -> pd.Series:
    """Which files are sidecars that were read, but with a key that could not be used."""
    return (files["role"] == "sidecar") & (files["status"] == "read") & files["note"].notna()
