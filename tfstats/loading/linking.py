"""What one log learns from the others: duplicates, provider names, versions and saved plans."""

import hashlib

import pandas as pd

from tfstats.addresses import implied_provider, short_name
from tfstats.frames import Tables, among, keep_runs, look_up

_JOB = ["workspace", "_job"]


def link(tables: Tables) -> Tables:
    tables = _drop_streamed_copies(_drop_duplicates(tables))
    _take_saved_plans(tables)
    _name_implied_providers(tables)
    _carry_versions(tables)
    for name in ("inconsistencies", "incidents"):
        table = tables[name]
        facts = ["file", "started_at", "workspace"]
        table[facts] = look_up(table, tables["runs"], ["run_id"], facts)
        versions = look_up(table, tables["providers"], ["run_id", "provider"], ["version"])
        table["provider_version"] = versions["version"]
    tables["incidents"]["problem_id"] = _problem_ids(tables["incidents"])
    return tables


def problem_id(*fields: object) -> str:
    """Users store these ids, so what goes into them must never change."""
    text = "\n".join(field if isinstance(field, str) else "" for field in fields)
    # The letter keeps spreadsheets and papermill from taking an id for a number.
    return "p" + hashlib.sha256(text.encode()).hexdigest()[:8]


def _problem_ids(incidents: pd.DataFrame) -> pd.Series:
    fields = ["provider", "resource_type", "kind", "key_attribute"]
    problems = incidents[fields].drop_duplicates()
    problems["id"] = [problem_id(*row) for row in problems.itertuples(index=False)]
    return look_up(incidents, problems, fields, ["id"])["id"]


def _drop_duplicates(tables: Tables) -> Tables:
    files, runs = tables["files"], tables["runs"]
    repeated = files["_identity"].notna() & files["_identity"].duplicated()
    if not repeated.any():
        return tables
    originals = look_up(files[repeated], files[~repeated], ["_identity"], ["file"])["file"]
    files.loc[repeated, "status"] = "duplicate"
    files.loc[repeated, "note"] = "the same as " + originals
    return keep_runs(tables, ~among(runs["file"], files.loc[repeated, "file"]))


def _drop_streamed_copies(tables: Tables) -> Tables:
    """A run started from the CLI is in HCP's own log and in the CI job's; keep HCP's."""
    runs, files = tables["runs"], tables["files"]
    urls = runs["_streamed_from"].fillna(runs["url"])
    remote = runs[urls.str.contains("/runs/run-", regex=False) & runs["outcome"].notna()]
    if remote.empty:
        return tables
    remote = remote.assign(
        remote_id=urls[remote.index].str.extract(r"/runs/(run-\w+)")[0],
        streamed=remote["_streamed_from"].notna(),
        planning=remote["command"] == "plan",
    ).sort_values("streamed", kind="stable")
    first_file = remote.groupby(["remote_id", "planning"])["file"].transform("first")
    kept = ~runs.index.isin(remote.index[remote["file"] != first_file])
    emptied = among(files["file"], runs["file"][~kept]) & ~among(files["file"], runs["file"][kept])
    files.loc[emptied, ["status", "note"]] = "duplicate", "its HCP run is in another log"
    return keep_runs(tables, pd.Series(kept, runs.index))


def _earlier_of_same_job(runs: pd.DataFrame, takers: pd.DataFrame, givers: pd.Series) -> pd.Series:
    """For each run in `takers`, the id of the latest giver of its workspace and commit."""
    columns = ["run_id", "started_at", "time_source", *_JOB]
    pairs = takers[columns].dropna(subset=_JOB).reset_index(names="taker")
    pairs = pairs.merge(runs.loc[givers, columns], on=_JOB, suffixes=("", "_giver"))
    dated = (pairs["time_source"] != "mtime") & (pairs["time_source_giver"] != "mtime")
    later = dated & (pairs["started_at_giver"] > pairs["started_at"])
    pairs = pairs[~later & (pairs["run_id"] != pairs["run_id_giver"])]
    latest = pairs.sort_values("started_at_giver", kind="stable").groupby("taker").tail(1)
    return latest.set_index("run_id")["run_id_giver"]


def _take_saved_plans(tables: Tables) -> None:
    """An apply of a saved plan takes its planned actions from the plan job's log."""
    runs, changes = tables["runs"], tables["changes"]
    takers = runs[runs["_needs_plan"] & runs["_job"].notna()]
    if takers.empty:
        return
    is_plan = (runs["command"] == "plan") & (runs["outcome"] == "succeeded")
    plans = _earlier_of_same_job(runs, takers, is_plan).rename("plan").reset_index()
    planned = plans.merge(changes.rename(columns={"run_id": "plan"}), on="plan")
    key = ["run_id", "address"]
    changes["action"] = look_up(changes, planned, key, ["action"])["action"].fillna(
        changes["action"]
    )
    unseen = planned[look_up(planned, changes, key, ["status"])["status"].isna()]
    finished = among(unseen["run_id"], takers.loc[takers["outcome"] == "succeeded", "run_id"])
    unseen = unseen.assign(status=unseen["status"].mask(finished, "done")).drop(columns="plan")
    # The apply knows these providers by a bare name at most, which the next step completes.
    unseen["provider"] = unseen["resource_type"].map(implied_provider, na_action="ignore")
    own = changes.assign(implied=changes["resource_type"].map(implied_provider, na_action="ignore"))
    named = look_up(
        unseen.rename(columns={"provider": "implied"}), own, ["run_id", "implied"], ["provider"]
    )
    unseen["provider"] = named["provider"].fillna(unseen["provider"])
    tables["changes"] = pd.concat([changes, unseen], ignore_index=True)
    added = unseen[["run_id", "provider"]].dropna().assign(_implied=True)
    providers = pd.concat([tables["providers"], added], ignore_index=True)
    tables["providers"] = providers.drop_duplicates(["run_id", "provider"], ignore_index=True)


def _name_implied_providers(tables: Tables) -> None:
    """A clean apply with no init shows only `aws_…`; a failing one says `hashicorp/aws`.

    Left apart, every failure would fall under one name and every success under the other.
    """
    providers = tables["providers"]
    if not providers["_implied"].any():
        return
    providers = providers.join(look_up(providers, tables["runs"], ["run_id"], ["workspace"]))
    named = providers.loc[~providers["_implied"], ["workspace", "provider"]].drop_duplicates()
    named["prefix"] = named["provider"].map(short_name)
    blamed = tables["inconsistencies"][["resource_type", "provider"]].dropna().drop_duplicates()
    blamed["prefix"] = blamed["resource_type"].map(implied_provider)
    implied = providers[providers["_implied"]].rename(columns={"provider": "prefix"})
    full = pd.Series(index=implied.index, dtype="str")
    for candidates, key in (
        (named, ["workspace", "prefix"]),
        (named, ["prefix"]),
        (named[named["provider"].str.contains("/")], ["prefix"]),
        (blamed[blamed["provider"].str.contains("/")], ["prefix"]),
    ):
        sole = candidates.drop_duplicates([*key, "provider"]).drop_duplicates(key, keep=False)
        full = full.fillna(
            look_up(implied, sole.astype({"prefix": "str"}), key, ["provider"])["provider"]
        )
    renames = implied.assign(provider=implied["prefix"], full=full).dropna(subset="full")
    for name in ("providers", "changes", "inconsistencies", "incidents") if len(renames) else ():
        table = tables[name]
        found = look_up(table, renames, ["run_id", "provider"], ["full"])["full"]
        table["provider"] = found.fillna(table["provider"])
    tables["providers"] = tables["providers"].drop_duplicates(
        ["run_id", "provider"], ignore_index=True
    )


def _carry_versions(tables: Tables) -> None:
    """From the plan or init log of the same workspace and commit, and never from a later one."""
    runs, providers = tables["runs"], tables["providers"]
    unknown = providers["version"].isna()
    wanting = providers[unknown & (providers["provider"] != "builtin/terraform")]
    takers = runs[runs["_job"].notna() & among(runs["run_id"], wanting["run_id"])]
    if takers.empty:
        return
    known = providers[~unknown]
    givers = ~runs["command"].isin(["apply", "destroy"]) & among(runs["run_id"], known["run_id"])
    sources = _earlier_of_same_job(runs, takers, givers)
    asked = wanting.assign(run_id=wanting["run_id"].map(sources).astype("str"))
    carried = look_up(asked, known, ["run_id", "provider"], ["version"])["version"].dropna()
    providers.loc[carried.index, "version"] = carried
    providers.loc[carried.index, "version_source"] = "same_commit"
