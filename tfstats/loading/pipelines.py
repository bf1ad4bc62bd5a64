"""What an apply learns from the init and plan of its pipeline, when they are in other logs.

Runs of one workspace are in one pipeline when they share `_own_folder` or `_pipeline`.
"""

import json

import pandas as pd

from tfstats.common.addresses import implied_provider
from tfstats.common.frames import Tables, among, look_up, records
from tfstats.common.times import date_in_path
from tfstats.parsing.changes import CHECKED_FIRST
from tfstats.schema import SCHEDULED_TRIGGERS

_SHARED = ["_own_folder", "_pipeline"]
_WHEN = ["started_at", "time_source"]
_WHERE_AND_WHEN = ["workspace", *_SHARED, *_WHEN]
_FROM_PLAN = ["attributes", "reason", "keys", "moved_from"]
_FIRST = pd.Timestamp("1970-01-01", tz="UTC")
_LAST = pd.Timestamp("2250-01-01", tz="UTC")


def take_saved_plans(tables: Tables) -> None:
    """Give each apply of a saved plan the changes of that plan."""
    runs = _in_pipelines(tables)
    applies = runs[runs["_needs_plan"]]
    if applies.empty:
        return
    plans = _plans_to_apply(runs)
    applies = applies.join(_latest_earlier(applies, plans, "run_id").rename("plan"), how="inner")
    # An apply that is dated by its day alone still comes after its plan.
    planned_at = look_up(applies[["plan"]], plans.assign(plan=plans["run_id"]), ["plan"], _WHEN)
    is_early = planned_at["started_at"] > applies["started_at"]
    is_early &= (planned_at["time_source"] != "mtime") & (applies["time_source"] != "mtime")
    tables["runs"].loc[applies.index[is_early], "started_at"] = planned_at["started_at"][is_early]
    of_partial_plan = among(applies["plan"], plans["run_id"][plans["is_partial"]])
    tables["runs"].loc[applies.index[of_partial_plan], "is_partial"] = True
    # An apply that changed nothing did not carry out a plan of changes.
    changed_any = applies[["added", "changed", "destroyed"]].sum(axis="columns") > 0
    applies = applies[changed_any | (applies["outcome"] == "failed")]
    # A line of the plan's log would lead astray in the apply's.
    changes = tables["changes"].rename(columns={"run_id": "plan"}).drop(columns="line")
    planned = applies[["run_id", "plan", "outcome", "line"]].merge(changes, on="plan")
    _add_planned_changes(tables, planned)
    _add_side_changes(tables, applies)
    _revise_incidents(tables["incidents"], planned, plans.rename(columns={"run_id": "plan"}))
    _settle_resource_states(tables, planned, applies)


def take_reviewed_attributes(tables: Tables) -> None:
    """Give an incident the attributes of a plan that was made under its pull request's commit.

    Nothing proves that this plan was the one applied, so no rate or cause rests on it.
    """
    runs, incidents = tables["runs"], tables["incidents"]
    if not runs["is_draft"].any() or not runs["_needs_plan"].any():
        return
    unplanned = incidents[incidents["planned_attributes"].isna() & incidents["address"].notna()]
    applies = _with_facts_of(runs[runs["_needs_plan"]], unplanned).dropna(subset=["workspace"])
    applies = applies[applies["time_source"].notna() & (applies["time_source"] != "mtime")]
    if applies.empty:
        return
    plans = _plans_to_apply(runs)
    plans = plans[plans["is_draft"].fillna(False)]
    plans = plans[among(plans["workspace"], applies["workspace"])]
    # A plan is stale once another apply has changed anything.
    has_changed = runs["_progressed"] & among(runs["workspace"], applies["workspace"])
    earlier = pd.concat([plans, runs[has_changed]]).dropna(subset="started_at")
    earlier = earlier.sort_values("started_at", ascending=False, kind="stable")
    by_workspace = dict(iter(earlier.groupby("workspace")))
    for position, incident in zip(applies.index, records(applies), strict=True):
        candidates = by_workspace.get(incident["workspace"], earlier[:0])
        candidates = candidates[candidates["started_at"] < incident["started_at"]]
        fresh = candidates["_planned_attributes"][~candidates["_progressed"].cummax()]
        for attributes in map(json.loads, fresh.dropna()):
            if incident["address"] in attributes:
                names = attributes[incident["address"]]
                incidents.loc[position, "planned_attributes"] = " ".join(names)
                break


def _plans_to_apply(runs: pd.DataFrame) -> pd.DataFrame:
    is_good_plan = (runs["command"] == "plan") & (runs["outcome"] == "succeeded")
    is_only_a_look = runs["_trigger"].isin(SCHEDULED_TRIGGERS) & ~runs["_is_saved"]
    return runs[is_good_plan & ~is_only_a_look]


def _add_side_changes(tables: Tables, applies: pd.DataFrame) -> None:
    planned = tables["side_changes"].rename(columns={"run_id": "plan"}).drop(columns="line")
    taken = applies[["run_id", "plan", "line"]].merge(planned, on="plan").drop(columns="plan")
    tables["side_changes"] = pd.concat([tables["side_changes"], taken], ignore_index=True)


def carry_engine(tables: Tables) -> None:
    """Give a run with no engine version that of its pipeline, unless it names the other engine."""
    runs = _in_pipelines(tables)
    known = runs["engine_version"].notna()
    if known.all() or not known.any():
        return
    sources, lacking = _preparing(runs[known]), runs[~known]
    source_ids = _latest_earlier(lacking, sources, "run_id").to_frame()
    carried = look_up(source_ids, sources, ["run_id"], ["engine", "engine_version"])
    own_engine = lacking["engine"][carried.index]
    carried = carried[own_engine.isna() | (own_engine == carried["engine"])]
    tables["runs"].loc[carried.index, carried.columns] = carried


def carry_provider_versions(tables: Tables) -> None:
    """Give a provider with no version the one that its pipeline's init or plan had."""
    runs = _in_pipelines(tables)
    if runs.empty:
        return
    versioned = tables["providers"].dropna(subset="version")
    # A run with no init had its pipeline's providers, even those whose resources did not change.
    unnamed = _rows_from_pipeline(runs, versioned)
    _add_providers(tables, unnamed.assign(version_source="same_commit"))
    providers = tables["providers"]
    unknown = providers["version"].isna() & (providers["provider"] != "builtin/terraform")
    if not unknown.any():
        return
    lacking = _with_facts_of(runs, providers[unknown])
    sources = _with_facts_of(_preparing(runs), versioned)
    carried = _latest_earlier(lacking, sources, "version", same=("provider",))
    providers.loc[carried.index, "version"] = carried
    providers.loc[carried.index, "version_source"] = "same_commit"


def carry_modules(tables: Tables) -> None:
    """Give a run that names no module those of its pipeline's init or plan."""
    modules, runs = tables["modules"], _in_pipelines(tables)
    if not modules.empty and not runs.empty:
        carried = _rows_from_pipeline(runs, modules)
        tables["modules"] = pd.concat([modules, carried], ignore_index=True)


def _rows_from_pipeline(runs: pd.DataFrame, table: pd.DataFrame) -> pd.DataFrame:
    """For each of `runs` with no row in `table`, copies of those of its pipeline's init or plan."""
    has_rows = among(runs["run_id"], table["run_id"])
    lacking = runs[~has_rows]
    if lacking.empty:
        return table.iloc[:0]
    source_ids = _latest_earlier(lacking, _preparing(runs[has_rows]), "run_id")
    pairs = lacking[["run_id"]].join(source_ids.rename("source_run"), how="inner")
    copies = pairs.merge(table.rename(columns={"run_id": "source_run"}), on="source_run")
    return copies[table.columns]


def _add_providers(tables: Tables, added: pd.DataFrame) -> None:
    """Add those providers that their run does not have yet."""
    if not added.empty:
        providers = pd.concat([tables["providers"], added])
        tables["providers"] = providers.drop_duplicates(["run_id", "provider"], ignore_index=True)


def _in_pipelines(tables: Tables) -> pd.DataFrame:
    """The runs that may have a pipeline to share."""
    runs = tables["runs"]
    is_shared = runs["_own_folder"].notna() | runs["_pipeline"].notna()
    return runs[is_shared] if is_shared.any() else runs[:0]


def _preparing(runs: pd.DataFrame) -> pd.DataFrame:
    """The runs that may come before an apply: inits and plans."""
    return runs[runs["command"].isna() | (runs["command"] == "plan")]


def _with_facts_of(runs: pd.DataFrame, rows: pd.DataFrame) -> pd.DataFrame:
    """Those rows that belong to `runs`, with where and when their run was."""
    rows = rows[among(rows["run_id"], runs["run_id"])]
    return rows.join(look_up(rows, runs, ["run_id"], _WHERE_AND_WHEN))


def _latest_earlier(
    lacking: pd.DataFrame, sources: pd.DataFrame, column: str, same: tuple[str, ...] = ()
) -> pd.Series:
    """For each `lacking` run, `column` of its pipeline's last source that is not known to be later.

    Its own folder is asked first, since one commit can have many pipelines.
    """
    answers = []
    # A folder's stamp says when its pipeline began, and nothing of the order of the steps.
    for shared, vague in (("_own_folder", ["mtime", "path", "layout"]), ("_pipeline", ["mtime"])):
        by = ["workspace", shared, *same]
        asked_at = _end_of_bare_dates(_times(lacking, vague).fillna(_LAST))
        asking = _by_time(lacking[by], asked_at, by)
        giving = _by_time(sources[[*by, column]], _times(sources, vague).fillna(_FIRST), by)
        found = pd.merge_asof(asking, giving, on="time", by=by)
        answers.append(found[column].set_axis(asking.index).dropna())
    return answers[0].combine_first(answers[1])


def _times(runs: pd.DataFrame, vague_sources: list[str]) -> pd.Series:
    return runs["started_at"].mask(runs["time_source"].isin(vague_sources))


def _end_of_bare_dates(times: pd.Series) -> pd.Series:
    """The times, with the last second of its day for a bare date, which may stand for any."""
    return times.mask(times == times.dt.floor("D"), times + pd.Timedelta(seconds=86_399))


def _by_time(rows: pd.DataFrame, times: pd.Series, by: list[str]) -> pd.DataFrame:
    """The rows as `merge_asof` needs them: with all of `by`, and sorted by `time`."""
    rows = rows.assign(time=times.dt.as_unit("us")).dropna(subset=by)
    return rows.sort_values("time", kind="stable")


def _add_planned_changes(tables: Tables, planned: pd.DataFrame) -> None:
    """Set the actions of the changes that an apply shows, and add those that it does not."""
    changes, key = tables["changes"], ["run_id", "address"]
    found = look_up(
        changes, planned, key, ["action", "outcome", "is_computed", "known_values", *_FROM_PLAN]
    )
    changes[_FROM_PLAN] = found[_FROM_PLAN].fillna(changes)
    changes["is_computed"] |= found["is_computed"].eq(True)
    changes["known_values"] = found["known_values"].fillna(changes["known_values"])
    actions = found["action"]
    # What the apply shows stands, but it shows a replacement only as its halves.
    is_half = (actions == "replace") & changes["action"].isin(["create", "delete"])
    lacks_create = is_half & (changes["action"] == "delete") & (changes["status"] == "done")
    changes.loc[lacks_create & (found["outcome"] != "succeeded"), "status"] = "started"
    changes["action"] = changes["action"].mask(is_half | changes["action"].isna(), actions)
    unseen = planned[look_up(planned, changes, key, ["status"])["status"].isna()]
    unseen = unseen.assign(status=unseen["status"].mask(unseen["outcome"] == "succeeded", "done"))
    # Use the apply's own name for each provider; else the bare one, which is completed later.
    ours = changes[among(changes["run_id"], unseen["run_id"])]
    ours, unseen = (rows.assign(prefix=_prefixes(rows)) for rows in (ours, unseen))
    named = look_up(unseen, ours, ["run_id", "prefix"], ["provider"])["provider"]
    unseen["provider"] = named.fillna(unseen["prefix"])
    tables["changes"] = pd.concat([changes, unseen[changes.columns]], ignore_index=True)
    _add_providers(tables, unseen[["run_id", "provider"]].dropna().assign(_implied=True))


def _prefixes(changes: pd.DataFrame) -> pd.Series:
    return changes["resource_type"].map(implied_provider, na_action="ignore").astype("str")


def _settle_resource_states(tables: Tables, planned: pd.DataFrame, applies: pd.DataFrame) -> None:
    """Call a resource untouched where its own log cannot tell, but that and its plan can."""
    incidents, changes, key = tables["incidents"], tables["changes"], ["run_id", "address"]
    # A later apply may have planned anew, in a part of its log that is lost.
    first_tries = applies.sort_values("started_at", kind="stable").drop_duplicates("plan")
    failed = first_tries.loc[first_tries["outcome"] == "failed"]
    actions = look_up(incidents, planned, key, ["action"])["action"]
    is_spared = actions.isin(CHECKED_FIRST) & among(incidents["run_id"], failed["run_id"])
    incidents.loc[is_spared & incidents["resource_state"].isna(), "resource_state"] = "untouched"
    shows_progress = among(changes["run_id"], failed["run_id"][failed["_progressed"]])
    changes.loc[shows_progress & (changes["status"] == "planned"), "resource_state"] = "untouched"
    settled = look_up(changes, incidents, key, ["resource_state"])["resource_state"]
    changes["resource_state"] = changes["resource_state"].fillna(settled)


def _revise_incidents(incidents: pd.DataFrame, planned: pd.DataFrame, plans: pd.DataFrame) -> None:
    """Give incidents the cause and the planned attributes that follow from their plan."""
    found = look_up(incidents, planned, ["run_id", "address"], ["plan", "action"]).dropna()
    found = found.join(look_up(found, plans, ["plan"], ["_planned_attributes"]))
    found = found.join(incidents[["address", "cause", "evidence", "_cause_by_action"]])
    columns = ["cause", "evidence", "planned_attributes"]
    revised = []
    for row in records(found):
        by_action = json.loads(row["_cause_by_action"] or "{}")
        cause, evidence = by_action.get(row["action"], (row["cause"], row["evidence"]))
        names = json.loads(row["_planned_attributes"] or "{}").get(row["address"])
        revised.append((cause, evidence, None if names is None else " ".join(names)))
    incidents.loc[found.index, columns] = pd.DataFrame(revised, found.index, columns, dtype="str")


# Whether a folder is one pipeline's own, or one where a workspace's logs pile up. A *place* is a
# number for one workspace in one folder, and each test gives the places with several pipelines.

# Long enough for a plan that is made on Friday and approved on Monday.
_MAX_SPAN = pd.Timedelta(days=3)
_OF_STEP = [
    "run_id",
    "file",
    "workspace",
    "commit",
    "engine_version",
    "command",
    "outcome",
    "_needs_plan",
    *_WHEN,
]
_NAMED_FOR_A_STEP = r"(?i)(?:init|version|validate|plan|apply|destroy)[^/]*$"


def own_folders(tables: Tables) -> pd.Series:
    """Each run's folder, where the logs of its workspace there are the steps of one pipeline."""
    runs = tables["runs"][_OF_STEP]
    # Quicker than a regular expression, and this runs on every load.
    runs = runs.assign(folder=[file.rpartition("/")[0] for file in runs["file"].tolist()])
    runs["place"] = runs.groupby(["folder", "workspace"], dropna=False, sort=False).ngroup()
    runs = runs[runs.groupby("place")["file"].transform("nunique") > 1]
    if not runs.empty:
        runs = runs[~runs["place"].isin(_with_a_step_twice(runs))]
    if not runs.empty:
        runs = runs[~runs["place"].isin(_with_several_occasions(runs))]
        runs = runs[~runs["place"].isin(_with_unplanned_changes(runs, tables["changes"]))]
        runs = runs[_shows_kinship(runs, tables["providers"])]
    return runs["folder"].astype("str").reindex(tables["runs"].index)


def _with_a_step_twice(runs: pd.DataFrame) -> pd.Series:
    """The places where two logs plan, or two apply. A failed try at a saved plan is no step."""
    failed = runs["outcome"] == "failed"
    runs = runs.assign(step=runs["command"].mask(failed & runs["command"].isna(), "plan"))
    steps = runs.loc[~(failed & runs["_needs_plan"]), ["place", "step", "file"]]
    steps = steps.dropna().drop_duplicates()
    places: pd.Series = steps.loc[steps.duplicated(["place", "step"]), "place"]
    return places


def _with_several_occasions(runs: pd.DataFrame) -> pd.Index:
    """The places whose runs differ in commit, engine or named date, or are days apart."""
    names = runs["file"].str.replace(r"^.*/", "", regex=True)
    places = runs.assign(
        named_for=names.map({name: date_in_path(name) for name in names.unique()}),
        time=runs["started_at"].where(runs["time_source"] != "mtime"),
    ).groupby("place")
    several = (places[["commit", "engine_version", "named_for"]].nunique() > 1).any(axis="columns")
    several |= places["time"].max() - places["time"].min() > _MAX_SPAN
    return several.index[several]


def _with_unplanned_changes(runs: pd.DataFrame, changes: pd.DataFrame) -> pd.Series:
    """The places where an apply changes a resource that the plan does not name."""
    plans = runs[runs["command"] == "plan"]
    runs = runs[runs["place"].isin(plans["place"])]
    changes = changes[among(changes["run_id"], runs["run_id"])]
    changes = changes.join(look_up(changes, runs, ["run_id"], ["place", "command"]))
    planned = changes[changes["command"] == "plan"]
    applied = changes[(changes["command"] == "apply") & ~changes["action"].isin(["noop", "read"])]
    found = look_up(applied, planned, ["place", "address"], ["run_id"])
    return applied.loc[found["run_id"].isna(), "place"]


def _shows_kinship(runs: pd.DataFrame, providers: pd.DataFrame) -> pd.Series:
    """Whether each run's log shares a provider with the log of its place that has the most.

    A log that shows no provider needs the name of a step, like `apply.log`.
    """
    used = runs[["run_id", "place", "file"]].merge(providers[["run_id", "provider"]])
    used = used[used["provider"] != "builtin/terraform"]
    used["provider"] = used["provider"].str.replace(r"^.*/|-beta$", "", regex=True)
    used = used.drop_duplicates(["place", "file", "provider"])
    fullest = used.value_counts(["place", "file"]).reset_index().drop_duplicates("place")
    shared = used.merge(fullest)[["place", "provider"]]
    is_bare_step = runs["file"].str.contains(_NAMED_FOR_A_STEP) & ~among(runs["file"], used["file"])
    return is_bare_step | among(runs["file"], used.merge(shared)["file"])
