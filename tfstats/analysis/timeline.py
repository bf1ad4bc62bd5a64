"""Each workspace's runs in order, whose they are, and what they failed on.

Every report asks here what came after what. `failures.py` says which failures count.
"""

import os
from datetime import UTC, datetime, timedelta

import pandas as pd

from tfstats import schema
from tfstats.analysis.derived import once_per_history
from tfstats.common import ids
from tfstats.common.formats import summary_of
from tfstats.common.frames import among, look_up, records, sets_by
from tfstats.history import History, narrowing_of, trusted_times

APPLY_COMMANDS = ["apply", "destroy"]
ENDED = ["succeeded", "failed"]
# A fault of the same family under another message. From 1.13, Terraform blames the function for a
# file that changed between plan and apply, where it used to blame the provider.
RELATED_ERRORS = ["function_result", "provider_bug"]
REASONS = ["inconsistency", *RELATED_ERRORS, "rejected", "other"]  # the most telling first

_CHANGING_ACTIONS = ["create", "update", "replace", "delete"]
_OF_RUN = [
    "run_id",
    "workspace",
    "workspace_source",
    "commit",
    "file",
    "line",
    "url",
    "engine",
    "engine_version",
    "command",
    "outcome",
    "is_partial",
]
_OF_ERROR = [
    "reason",
    "category",
    "summary",
    "failure_id",
    "problem_id",
    "address",
    "resource_type",
    "attribute",
    "line",
]
_NO_ERROR = "no error in the log"
_CLOCK_ERROR = timedelta(days=1)  # a local time with no zone is read as UTC
_FEW_SUCCESSES = 0.3  # of the applies that ended
_MANY_FAULTS = 10


@once_per_history
def timeline(history: History) -> pd.DataFrame:
    """One row for each run, by workspace and trusted `time`. The index is the run's position.

    Only runs of one `sequence` are in a known order. A failed run has its most telling error: a
    `reason` from `REASONS`, and the columns `_OF_ERROR`. A run `passed_whole` if it succeeded
    without -target or the like. One that neither `is_draft` nor `is_main` is of unknown kind.
    """
    runs = history.runs
    failed = runs["outcome"] == "failed"
    succeeded = runs["outcome"] == "succeeded"
    incidents = history.incidents[history.incidents["phase"] == "apply"]
    reached = pd.concat([types_reached(history)["run_id"], incidents["run_id"]])
    # A summary alone still shows that something changed, if not what.
    has_counts = runs[["added", "changed", "destroyed"]].fillna(0).gt(0).any(axis="columns")
    is_apply = runs["command"].isin(APPLY_COMMANDS)
    # A failed plan reads like an apply that never started, but a nightly job only plans.
    is_nightly = runs["command"].isna() & failed & _is_scheduled(runs)
    table = runs[_OF_RUN].assign(
        time=trusted_times(history),
        is_apply=is_apply,
        is_plan=(runs["command"] == "plan") | is_nightly,
        is_draft=runs["is_draft"].fillna(False).astype(bool),
        is_main=~runs["is_draft"].fillna(True).astype(bool),
        ended=failed | succeeded,
        failed=failed,
        cut_off=runs["outcome"] == "incomplete",
        passed_whole=succeeded & ~runs["is_partial"],
        changed_anything=is_apply & (among(runs["run_id"], reached) | (has_counts & succeeded)),
    )
    table = _in_order(table, trust_names=not is_failures_only(history))

    error = _telling_errors(history, table[table["failed"]]).reindex(table.index)
    place = error["resource_type"].fillna("") + "." + error["attribute"].fillna("")
    return table.assign(
        **{name: error[name] for name in _OF_ERROR if name != "line"},
        line=error["line"].fillna(table["line"]).astype("int64"),
        signature=error["problem_id"].fillna(error["summary"] + " " + place),
    )


def is_failures_only(history: History) -> bool:
    """Whether the logs look kept for their failures, so that no rate means anything."""
    ended = _outcomes(history)
    if not ended["passed"].mean() < _FEW_SUCCESSES:
        return False
    has_passed = ended["passed"].groupby(ended["workspace"], dropna=False).any()
    return bool(has_passed.mean() < 0.5) or is_pile(history)


def is_pile(history: History) -> bool:
    """Whether the logs are mostly failures that are undated or unrelated, like tickets' pastes."""
    ended, whole = _outcomes(history), narrowing_of(history).whole
    if not ended["passed"].mean() < _FEW_SUCCESSES:
        return False
    faults = [whole.incidents[["run_id", "problem_id"]], whole.errors[["run_id", "failure_id"]]]
    first = pd.concat(table.set_axis(["run_id", "id"], axis="columns") for table in faults)
    first = first.drop_duplicates("run_id")
    are_unrelated = first["id"].nunique() >= max(len(first) / 2, _MANY_FAULTS)
    return bool(ended["dated"].mean() < 0.5 or are_unrelated)


def in_the_future(times: pd.Series) -> pd.Series:
    """Which times cannot be right, since they have not come yet."""
    return times > datetime.now(UTC) + _CLOCK_ERROR


def newest_of(times: pd.Series) -> datetime | None:
    """The latest time, passing over those in the future unless there is no other."""
    past = times[~in_the_future(times)].dropna()
    candidates = past if len(past) else times.dropna()
    return candidates.max() if len(candidates) else None


@once_per_history
def types_reached(history: History) -> pd.DataFrame:
    """Each `run_id`, `provider`, `resource_type` and `module` with a change that was begun."""
    changes = history.changes
    changing = changes["action"].isin(_CHANGING_ACTIONS) | changes["action"].isna()
    columns = ["run_id", "provider", "resource_type", "module"]
    return changes.loc[changing & (changes["status"] != "planned"), columns].drop_duplicates()


def finished_changes(history: History, addresses: pd.Series) -> dict[str, set[object]]:
    """By `run_id`, which of some addresses each run finished changing, however it ended."""
    changes = history.changes
    is_finished = (changes["status"] == "done") & among(changes["address"], addresses)
    return sets_by(changes.loc[is_finished, ["run_id", "address"]], "run_id", "address")


def with_reasons(errors: pd.DataFrame) -> pd.DataFrame:
    """Some rows of `errors`, each with its `reason` from `REASONS`."""
    return errors.assign(reason=errors["kind"].mask(errors["provider_bug"], "provider_bug"))


def _is_scheduled(runs: pd.DataFrame) -> pd.Series:
    if "trigger" not in runs:
        return pd.Series(False, runs.index)
    return runs["trigger"].astype("str").str.lower().isin(schema.SCHEDULED_TRIGGERS)


def _outcomes(history: History) -> pd.DataFrame:
    """Each ended apply's `workspace`, and if it `passed` and is `dated`, before any filter."""
    whole = narrowing_of(history).whole
    ended = whole.runs["outcome"].isin(ENDED)
    # A plan that passed on the way to a failed apply is no sign that successes were kept.
    applies = ended & whole.runs["command"].isin(APPLY_COMMANDS)
    facts = {"passed": whole.runs["outcome"] == "succeeded", "dated": trusted_times(whole).notna()}
    return whole.runs[["workspace"]].assign(**facts)[applies if applies.any() else ended]


def _in_order(runs: pd.DataFrame, *, trust_names: bool) -> pd.DataFrame:
    """The runs in order, with a `sequence` for each stretch whose order is known.

    A workspace's dated runs are one sequence. Undated runs are in no known order, unless they share
    a file, or `trust_names` and their files are numbered: build 9 comes before build 10.

    Runs that no time orders go by their files' names, but a plan goes just before its own apply.
    """
    files_at_once = runs.groupby(["workspace", "time"], dropna=False)["file"].transform("nunique")
    tied_files = runs.loc[files_at_once > 1, "file"]
    series = runs["file"].where(runs["time"].isna(), "")
    if trust_names and runs["time"].isna().any():
        undated = runs[runs["time"].isna()].groupby("workspace", dropna=False)["file"]
        series.update(undated.transform(_up_to_numbers))
    runs = runs.assign(series=series, name=_with_numbers_padded(tied_files), step=1)
    apply_by_plan = _applies_of_plans(runs.loc[tied_files.index])
    paired_plans = apply_by_plan.index
    runs.loc[paired_plans, ["series", "name"]] = apply_by_plan[["series", "name"]]
    runs.loc[paired_plans, "step"] = 0
    order = ["workspace", "time", "series", "name", "step", "line"]
    runs = runs.sort_values(order, ignore_index=True)
    sequence = runs.groupby(["workspace", runs["time"].isna(), "series"], dropna=False).ngroup()
    return runs.drop(columns=["series", "name", "step"]).assign(sequence=sequence)


def _with_numbers_padded(files: pd.Series) -> pd.Series:
    """Names whose numbers all have twelve digits or more, so that 9 sorts before 10."""
    padded = files.str.replace(r"(\d+)", r"000000000000\1", regex=True)
    return padded.str.replace(r"0*(\d{12})", r"\1", regex=True)


def _applies_of_plans(tied: pd.DataFrame) -> pd.DataFrame:
    """For each plan, the `series` and `name` of its own apply, among runs that no time orders.

    The two are in different files, and share a commit or else a folder and its numbers.
    """
    if not tied["is_plan"].any():
        return tied[:0]
    numbers = tied["file"].str.replace(r"\D+", " ", regex=True).str.strip()
    folders = tied["file"].str.replace(r"[^/]*$", "", regex=True)
    tied = tied.assign(pipeline=tied["commit"].fillna(folders + numbers))
    applies = tied[tied["is_apply"]].sort_values("name")
    plans = tied[tied["is_plan"] & ~among(tied["file"], applies["file"])]
    found = look_up(plans, applies, ["workspace", "time", "pipeline"], ["series", "name"])
    return found.dropna()


def _up_to_numbers(files: pd.Series) -> pd.Series:
    """What each name has between the start that all share and its next number."""
    shared = os.path.commonprefix(files.tolist()).rstrip("0123456789")  # noqa: RUF071
    return files.str.slice(len(shared)).str.replace(r"\d.*", "#", regex=True)


def _telling_errors(history: History, failed: pd.DataFrame) -> pd.DataFrame:
    """For each of some failed runs, its first error of the most telling kind."""
    incidents = history.incidents.drop_duplicates("run_id")
    summaries = {
        row["problem_id"]: summary_of(row["resource_type"], row["key_attribute"], row["kind"])
        for row in records(incidents.drop_duplicates("problem_id"))
    }
    incidents = incidents.assign(
        reason="inconsistency",
        category="inconsistency",
        summary=incidents["problem_id"].map(summaries).astype("str"),
        attribute=incidents["key_attribute"],
        failure_id=incidents["problem_id"],
    )
    errors = with_reasons(history.errors)
    errors = errors.sort_values("category", key=lambda names: names == "other", kind="stable")
    errors = errors.sort_values("reason", key=lambda names: names.map(REASONS.index), kind="stable")
    causes = pd.concat([incidents[["run_id", *_OF_ERROR]], errors], ignore_index=True)
    found = look_up(failed, causes, ["run_id"], _OF_ERROR)
    unexplained = {"reason": "other", "category": "other", "summary": _NO_ERROR}
    return found.fillna(unexplained | {"failure_id": ids.id_of(ids.ERROR, "other", _NO_ERROR)})
