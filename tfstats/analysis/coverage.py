"""How much of the logs the numbers rest on, and what would mend the gaps."""

from dataclasses import dataclass
from datetime import datetime

import pandas as pd

from tfstats.analysis.exposure import APPLY_COMMANDS, Exposure
from tfstats.errors import TfstatsError
from tfstats.history import History, trusted_times
from tfstats.phrases import count, percent

_GOOD_ENOUGH = 0.9


@dataclass(frozen=True)
class Coverage:
    facts: list[str]
    advice: list[str]
    newest: datetime | None


def require_runs(history: History) -> None:
    """An empty history must never read as a clean one."""
    if history.runs.empty:
        if (history.files["role"] == "log").any():
            raise TfstatsError("no run is left after the filters on dates and workspaces")
        raise TfstatsError(f"found no Terraform or OpenTofu output: {file_summary(history)}")


def file_summary(history: History) -> str:
    """`12 logs read (1 truncated), 3 files skipped`."""
    files = history.files
    statuses = files.loc[~files["role"].isin(["sidecar", "lock_file", "archive"]), "status"]
    tally = statuses.value_counts().to_dict()
    tally["unreadable"] = int((files["status"] == "unreadable").sum())
    cut = int((files["status"] == "truncated").sum())
    logs = count(tally.get("read", 0) + tally.get("truncated", 0), "log")
    parts = [f"{logs} read" + (f" ({cut:,} truncated)" if cut else "")]
    for status in ("duplicate", "skipped", "unreadable"):
        if tally.get(status):
            parts.append(f"{count(tally[status], 'file')} {status}")
    if flawed := int(is_flawed_sidecar(files).sum()):
        parts.append(f"{count(flawed, 'sidecar')} with a mistake")
    return ", ".join(parts)


def is_flawed_sidecar(files: pd.DataFrame) -> pd.Series:
    """Read, but with a key that could not be used."""
    return (files["role"] == "sidecar") & (files["status"] == "read") & files["note"].notna()


def coverage_of(exposure: Exposure) -> Coverage:
    history, applies = exposure.history, exposure.applies[exposure.applies["exposed"]]
    runs, times = history.runs, trusted_times(history)
    resources = exposure.resources[exposure.resources["provider"] != "builtin/terraform"]
    versionless = resources.loc[resources["provider_version"].isna(), "run"].nunique()
    incomplete = (runs["command"].isin(APPLY_COMMANDS) & (runs["outcome"] == "incomplete")).sum()
    newest = times.max() if times.notna().any() else None

    facts = [count(runs["workspace"].nunique(), "workspace"), file_summary(history)]
    advice = []
    if incomplete:
        facts.append(f"{count(incomplete, 'incomplete apply')} left out")
    if len(applies):
        known = 1 - versionless / len(applies)
        facts.append(f"provider version known for {percent(known)} of applies")
        if known < _GOOD_ENOUGH or applies["engine_version"].notna().mean() < _GOOD_ENOUGH:
            advice.append(
                "To learn more versions, add one `terraform version` line after `init` in each job."
            )
    if newest is not None:
        facts.append(f"newest log {newest:%A %Y-%m-%d %H:%M} UTC")
    if undated := int(times.isna().sum()):
        facts.append(f"{count(undated, 'run')} undated")
        advice.append(
            "Undated runs are in no week. Put a date in the path or a sidecar, or pass "
            "`--trust-mtime` if the files were never copied."
        )
    elif guessed := int((runs["time_source"] == "mtime").sum()):
        facts.append(f"{count(guessed, 'run')} dated by file modification time, a guess")
    if (runs["workspace_source"] == "folder").any():
        advice.append(
            "Some workspaces are guessed from folder names, and retries, episodes and comparisons "
            "rest on that guess. `--layout` or sidecars would settle it."
        )
    if unmatched := int(history.files["note"].str.contains("does not match layout").sum()):
        advice.append(f"The layout did not match {count(unmatched, 'log')}.")
    if len(applies) and applies["affected"].all():
        advice.append("Every apply here failed. Add the successful ones: they are the denominator.")
    return Coverage(facts, advice, newest)
