"""What one log learns from the others: duplicates, saved plans, provider names and versions."""

import hashlib
import json

import pandas as pd

from tfstats.common.addresses import implied_provider, short_name
from tfstats.common.frames import Tables, among, keep_runs, look_up
from tfstats.files.companions import NUMBERED, REPEATED_STEP
from tfstats.loading import pipelines


def link(tables: Tables) -> None:
    """Complete the tables in place. Each step needs those before it."""
    # 1. Drop copies, so that nothing is learnt from a run that will not be there.
    _drop_identical_files(tables)
    _drop_repeated_steps(tables)
    _drop_streamed_copies(tables)
    _split_shared(tables)  # before any step that matches runs by workspace
    # 2. Add the changes of saved plans, whose providers may have bare names.
    tables["runs"]["_own_folder"] = pipelines.own_folders(tables)
    pipelines.take_saved_plans(tables)
    # 3. Settle each provider's name.
    _complete_implied_names(tables)
    # 4. Carry versions, which are matched by those names.
    pipelines.carry_provider_versions(tables)
    pipelines.carry_engine(tables)
    pipelines.carry_modules(tables)
    # 5. Fill in the columns that follow from all the above.
    _copy_from_runs(tables, tables["inconsistencies"])
    _copy_from_runs(tables, tables["incidents"])
    tables["incidents"]["problem_id"] = _problem_ids(tables["incidents"])


def _copy_from_runs(tables: Tables, table: pd.DataFrame) -> None:
    facts = ["file", "started_at", "workspace"]
    table[facts] = look_up(table, tables["runs"], ["run_id"], facts)
    versions = look_up(table, tables["providers"], ["run_id", "provider"], ["version"])
    table["provider_version"] = versions["version"]


def _problem_ids(incidents: pd.DataFrame) -> pd.Series:
    """Each incident's problem. Users store ids, so how they are made must never change."""
    fields = ["provider", "resource_type", "kind", "key_attribute"]
    problems = incidents[fields].drop_duplicates()
    texts = map("\n".join, problems.fillna("").itertuples(index=False))
    # The letter keeps spreadsheets and papermill from taking an id for a number.
    problems["id"] = ["p" + hashlib.sha256(text.encode()).hexdigest()[:8] for text in texts]
    return look_up(incidents, problems, fields, ["id"])["id"]


# A log that was saved twice counts once


def _drop_identical_files(tables: Tables) -> None:
    """Of identical logs, keep the first that has a sidecar or a lock file."""
    files, runs = tables["files"], tables["runs"]
    logs = files[files["_identity"].notna()]
    logs = logs.sort_values("_described", ascending=False, kind="stable")
    copies = logs[logs["_identity"].duplicated()]
    if copies.empty:
        return
    originals = look_up(copies, logs, ["_identity"], ["file"])["file"]
    files.loc[copies.index, "status"] = "duplicate"
    files.loc[copies.index, "note"] = "the same as " + originals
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
    remote = runs[urls.str.contains("/runs/run-", regex=False) & runs["outcome"].notna()]
    if remote.empty:
        return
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


# Workspaces that share a log or a folder


def _split_shared(tables: Tables) -> None:
    """Append the directory, and then the selected workspace, where a workspace's runs differ.

    All the logs decide together, so a loop that stopped in its first directory is named alike.
    """
    runs = tables["runs"]
    for column in ("_directory", "_selected"):
        if runs[column].isna().all():
            continue
        named = runs[runs[column].notna() & _differs(runs, column)]
        pairs = zip(named["workspace"].fillna(""), named[column], strict=True)
        names = [_nested(workspace, name) for workspace, name in pairs]
        runs.loc[named.index, "workspace"] = pd.Series(names, named.index, dtype="str")
        runs.loc[named.index, "workspace_source"] = named["workspace_source"].fillna("log")


def _differs(runs: pd.DataFrame, column: str) -> pd.Series:
    """For each run, whether its workspace's runs are known to differ in this column.

    A log that names nothing may be about any place. But within one log, runs that name nothing are
    elsewhere than those that do.
    """
    workspaces = runs["workspace"].fillna("")
    names_several = runs[column].groupby(workspaces).transform("nunique") > 1
    moves_in_log = runs[column].fillna("").groupby([workspaces, runs["file"]]).transform("nunique")
    return names_several | (moves_in_log > 1).groupby(workspaces).transform("any")


def _nested(workspace: str, name: str) -> str:
    """The name within the workspace, unless the workspace already ends with it."""
    if f"/{workspace}".endswith(f"/{name}"):
        return workspace
    return f"{workspace}/{name.lstrip('/')}" if workspace else name


# One name for a provider, where a log alone can only imply it


def _complete_implied_names(tables: Tables) -> None:
    """Rename `aws` to `hashicorp/aws` where the other logs leave no doubt.

    A clean apply with no init shows only `aws_…`, and a failing one says `hashicorp/aws`. Left
    apart, every failure would fall under one name and every success under the other.
    """
    if not tables["providers"]["_implied"].any():
        return
    renames = _full_names(tables)
    if renames.empty:
        return
    for name in ("providers", "changes", "inconsistencies", "incidents", "deprecations"):
        table = tables[name]
        full = look_up(table, renames, ["run_id", "provider"], ["full"])["full"]
        table["provider"] = full.fillna(table["provider"])
    tables["providers"] = tables["providers"].drop_duplicates(
        ["run_id", "provider"], ignore_index=True
    )


def _full_names(tables: Tables) -> pd.DataFrame:
    """The implied providers whose name can be completed, with that name as `full`."""
    providers = tables["providers"]
    providers = providers.join(look_up(providers, tables["runs"], ["run_id"], ["workspace"]))
    named = providers.loc[~providers["_implied"], ["workspace", "provider"]].drop_duplicates()
    named["prefix"] = named["provider"].map(short_name)
    blamed = tables["inconsistencies"][["resource_type", "provider"]].dropna().drop_duplicates()
    blamed["prefix"] = blamed["resource_type"].map(implied_provider)
    implied = providers[providers["_implied"]].rename(columns={"provider": "prefix"})
    full = pd.Series(index=implied.index, dtype="str")
    # The first of these to offer exactly one name decides.
    for candidates, key in (
        (named, ["workspace", "prefix"]),
        (named, ["prefix"]),
        (named[named["provider"].str.contains("/")], ["prefix"]),
        (blamed[blamed["provider"].str.contains("/")], ["prefix"]),
    ):
        sole = candidates.drop_duplicates([*key, "provider"]).drop_duplicates(key, keep=False)
        offered = look_up(implied, sole.astype({"prefix": "str"}), key, ["provider"])
        full = full.fillna(offered["provider"])
    return implied.assign(provider=implied["prefix"], full=full).dropna(subset="full")


def label_columns(texts: pd.Series) -> pd.DataFrame:
    """A text column for each label that any run has, in order of name."""
    codes, distinct = texts.factorize()
    labels = pd.DataFrame([json.loads(text) for text in distinct], dtype="str")
    return labels.reindex(index=codes, columns=sorted(labels.columns)).reset_index(drop=True)
