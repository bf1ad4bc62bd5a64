"""A log or a run that was saved twice counts once."""

import pandas as pd

from tfstats.common.frames import Tables, among, keep_runs, look_up
from tfstats.files.companions import NUMBERED, REPEATED_STEP

SAME_AS = "the same as "  # in a file's note, before the log of which it is a copy


def drop_copies(tables: Tables, *, trust_mtime: bool) -> None:
    _drop_identical_files(tables, trust_mtime=trust_mtime)
    _drop_repeated_steps(tables)
    _drop_streamed_copies(tables)
    _drop_plan_documents(tables)


def _drop_identical_files(tables: Tables, *, trust_mtime: bool) -> None:
    """Of identical logs, keep the first that has a sidecar or a lock file."""
    files, runs = tables["files"], tables["runs"]
    logs = files[files["_identity"].notna()]
    if trust_mtime:  # then the file's time is the run's
        times = look_up(logs, runs, ["file"], ["started_at"])["started_at"]
        logs = logs.assign(_identity=logs["_identity"] + times.astype("str").fillna(""))
    logs = logs.sort_values("_described", ascending=False, kind="stable")
    copies = logs[logs["_identity"].duplicated()]
    if copies.empty:
        return
    originals = look_up(copies, logs, ["_identity"], ["file"])["file"]
    files.loc[copies.index, "status"] = "duplicate"
    files.loc[copies.index, "note"] = SAME_AS + originals
    tables.update(keep_runs(tables, ~among(runs["file"], copies["file"])))


def _drop_repeated_steps(tables: Tables) -> None:
    """`a/2_b.txt` is a step of the CI job `1_a.txt` if a run began in both at the same instant."""
    runs, files = tables["runs"], tables["files"]
    numbered = runs[runs["file"].str.endswith(".txt")]
    if numbered.empty:
        return
    parts = numbered["file"].str.extract(f"^{NUMBERED.pattern}$")
    parts["time"] = numbered["started_at"].where(numbered["time_source"] == "log")
    jobs = parts.assign(folder=parts["folder"] + parts["name"].str.strip() + "/")
    repeated = parts.dropna().merge(jobs, on=["folder", "time"])["folder"]
    steps = numbered["file"][parts["folder"].isin(repeated)]
    files.loc[among(files["file"], steps), ["status", "note"]] = list(REPEATED_STEP)
    tables.update(keep_runs(tables, ~among(runs["file"], steps)))


def _drop_streamed_copies(tables: Tables) -> None:
    """A run started from the CLI is in HCP's own log and in the CI job's; keep HCP's."""
    runs, files = tables["runs"], tables["files"]
    urls = runs["_streamed_from"].fillna(runs["url"])
    is_remote = urls.str.contains("/runs/run-", regex=False) & runs["outcome"].notna()
    if not is_remote.any():
        return
    remote = runs[is_remote]
    remote = remote.assign(
        remote_id=urls[remote.index].str.extract(r"/runs/(run-\w+)")[0],
        streamed=remote["_streamed_from"].notna(),
        planning=remote["command"] == "plan",
    ).sort_values("streamed", kind="stable")
    first_file = remote.groupby(["remote_id", "planning"])["file"].transform("first")
    kept = ~runs.index.isin(remote.index[remote["file"] != first_file])
    emptied = among(files["file"], runs["file"][~kept]) & ~among(files["file"], runs["file"][kept])
    files.loc[emptied, ["status", "note"]] = "duplicate", "its HCP run is in another log"
    tables.update(keep_runs(tables, pd.Series(kept, runs.index)))


def _drop_plan_documents(tables: Tables) -> None:
    """A plan from show -json is a copy if the log that it lies beside has the same plan."""
    runs, files = tables["runs"], tables["files"]
    if not runs["_is_document"].any():
        return
    paths = runs["file"].str.extract(r"^(?P<folder>.*/)?(?P<stem>[^/.]*)[^/]*$").fillna("")
    has_plan = (runs["command"] == "plan") | (runs["command"].notna() & ~runs["_needs_plan"])
    plans = runs.join(paths)[has_plan & (runs["outcome"] != "incomplete")]
    plans = plans[among(plans["folder"], plans["folder"][plans["_is_document"]])]
    changes = _changes_as_text(tables["changes"], plans)
    plans["changes"] = plans["run_id"].map(changes).astype("str").fillna("")
    documents = plans[plans["_is_document"]]
    texts = plans[~plans["_is_document"]]
    alone = texts[texts.groupby("folder")["file"].transform("nunique") == 1]
    same = ["folder", "commit", "changes"]
    originals = look_up(documents, texts, [*same, "stem"], ["file"])["file"]
    originals = originals.fillna(look_up(documents, alone, same, ["file"])["file"]).dropna()
    notes = ("the plan in " + originals).set_axis(documents.loc[originals.index, "file"])
    is_copy = among(files["file"], notes.index.to_series())
    files.loc[is_copy, "status"] = "duplicate"
    files.loc[is_copy, "note"] = files.loc[is_copy, "file"].map(notes)
    tables.update(keep_runs(tables, pd.Series(~runs.index.isin(originals.index), runs.index)))


def _changes_as_text(changes: pd.DataFrame, plans: pd.DataFrame) -> pd.Series:
    """By `run_id`, a text that is the same for plans of the same changes."""
    changes = changes[among(changes["run_id"], plans["run_id"])]
    changes = changes[~changes["action"].isin(["noop", "read", "move"])]
    texts = changes["address"] + " " + changes["action"].fillna("")
    return texts.sort_values().groupby(changes["run_id"]).agg("\n".join)
