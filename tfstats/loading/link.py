"""What one log learns from the others: duplicates, saved plans, provider names and versions."""

import json

import pandas as pd

from tfstats import schema
from tfstats.common import ids
from tfstats.common.addresses import implied_provider, short_name
from tfstats.common.frames import Tables, among, look_up
from tfstats.loading import pipelines
from tfstats.loading.copies import drop_copies
from tfstats.loading.places import part_workspaces


def link(tables: Tables, *, trust_mtime: bool) -> None:
    """Complete the tables in place. Each step needs those before it."""
    # 1. Drop copies, so that nothing is learnt from a run that will not be there.
    drop_copies(tables, trust_mtime=trust_mtime)
    part_workspaces(tables["runs"])  # before any step that matches runs by workspace
    tables["runs"]["_trigger"] = _triggers(tables["runs"]["_labels"])
    tables["runs"]["is_draft"] = _drafts(tables["runs"])
    # 2. Add the changes of saved plans, whose providers may have bare names.
    tables["runs"]["_own_folder"] = pipelines.own_folders(tables)
    pipelines.take_saved_plans(tables)
    pipelines.take_reviewed_attributes(tables)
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
    fields = ["provider", "resource_type", "kind", "key_attribute"]
    problems = incidents[fields].drop_duplicates()
    facts = problems.fillna("").itertuples(index=False)
    problems["id"] = [ids.id_of(ids.PROBLEM, *problem) for problem in facts]
    return look_up(incidents, problems, fields, ["id"])["id"]


def _triggers(labels: pd.Series) -> pd.Series:
    """Each run's label `trigger`, in lower case."""
    codes, distinct = labels.factorize()
    triggers = pd.Series([json.loads(text).get("trigger") for text in distinct], dtype="str")
    return triggers.str.lower().reindex(codes).set_axis(labels.index)


def _drafts(runs: pd.DataFrame) -> pd.Series:
    """Whether each run planned something unmerged; missing where nothing says."""
    is_apply = runs["command"].isin(["apply", "destroy"])
    was_applied = runs["commit"].notna() & among(runs["commit"], runs["commit"][is_apply])
    is_draft = pd.Series(pd.NA, runs.index, dtype="boolean")
    is_draft[was_applied | runs["_trigger"].isin(schema.MAIN_TRIGGERS)] = False
    is_draft[runs["_trigger"].isin(schema.DRAFT_TRIGGERS)] = True
    is_draft[is_apply] = False
    return is_draft


# One name for a provider, where a log alone can only imply it


def _complete_implied_names(tables: Tables) -> None:
    """Rename `aws` to `hashicorp/aws` where the other logs leave no doubt.

    A clean apply with no init shows only `aws_…`, and a failing one says `hashicorp/aws`. Left
    apart, every failure would fall under one name and every success under the other.
    """
    providers = tables["providers"]
    blames_any = tables["inconsistencies"]["provider"].notna().any()
    names_any = blames_any or not providers["_implied"].all()
    if not (names_any and providers["_implied"].any()):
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
