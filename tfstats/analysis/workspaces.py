"""The state that each workspace is in: failing, missing a resource, or warned of a deprecation."""

import re

import pandas as pd

from tfstats.analysis.derived import once_per_history
from tfstats.analysis.failures import failures_in
from tfstats.analysis.timeline import timeline
from tfstats.common.frames import among, look_up, records
from tfstats.history import History, labels_of

_ERROR = ["problem_id", "summary", "resource_type", "attribute"]
# Terragrunt's users keep every environment under `live/`, so it counts only if none follows.
_LESSER = r"(?<![a-z])(?:dev|development|stage|staging|test|testing|qa|sandbox)(?![a-z])"
_PRODUCTION = re.compile(
    rf"(?<![a-z])(?<!non.)(?<!pre.)(?:prod|production|prd|live(?!.*{_LESSER}))(?![a-z])"
)
_SAME_WARNING = ["workspace", "resource_type", "attribute", "summary"]


def streaks(history: History) -> pd.DataFrame:
    """One row for each stretch in which a workspace kept failing; docs/tables.md has the columns.

    A streak is named for its last failure that is no knock-on. An open one has no `ended_at`, and
    its `hours` run to the newest log.
    """
    when = ["workspace", "started_at", "ended_at", "failures", "hours", "is_open"]
    what = ["problem_id", "summary", "category", "file", "line", "url", "failure_id"]
    return streaks_in(history)[when + what]


@once_per_history
def streaks_in(history: History) -> pd.DataFrame:
    """The streaks of a whole history."""
    return streaks_of(failures_in(history), timeline(history))


def streaks_of(failures: pd.DataFrame, runs: pd.DataFrame) -> pd.DataFrame:
    """One row for each streak of some failures, with the timeline's columns for its cause.

    It has the positions of its `last` failure and of the run that it was `fixed_by`. Runs in no
    known order cannot fix each other, so all that is unfixed in a workspace is one streak.
    """
    failures = failures.assign(position=failures.index)
    is_open = failures["streak"].isin(failures["streak"][failures["is_unfixed"]].unique())
    first_open = failures["streak"].where(is_open).groupby(failures["workspace"], dropna=False)
    failures["streak"] = first_open.transform("min").where(is_open, failures["streak"])
    failures = failures.sort_values("time", na_position="first", kind="stable")
    groups = failures.groupby("streak")
    last = failures.drop_duplicates("streak", keep="last").set_index("streak")
    causes = failures[
        ~failures["is_knock_on"] & (failures["is_unfixed"] | ~is_open[failures.index])
    ]
    table = causes.drop_duplicates("streak", keep="last").set_index("streak").sort_index()
    fixing_commit = last["fixed_by"].map(runs["commit"]).astype("str")
    table = table.assign(
        started_at=groups["time"].min(),
        ended_at=last["ended_at"],
        failures=groups.size(),
        hours=groups["hours"].sum(min_count=1),
        is_open=table["is_unfixed"],
        last=last["position"],
        last_failed_at=last["time"],
        fixed_by=last["fixed_by"],
        retry_passed=last["commit"] == fixing_commit,
    )
    return table.reset_index(drop=True)


def workspaces(history: History) -> pd.DataFrame:
    """One row for each workspace, in order of name; docs/tables.md lists the columns.

    A workspace is `failing` when it has one of `tfstats.failures` that no later run has fixed. A
    cancelled or incomplete run clears nothing.
    """
    runs, found = timeline(history), streaks_in(history)
    counted = runs[~runs["is_plan"] & ~runs["is_draft"] & runs["outcome"].notna()]
    unfixed = found.assign(failing=True, failing_since=found["started_at"])[found["is_open"]]
    for column in ("run_id", "time"):  # of its last failure, even if that was a knock-on
        unfixed[column] = runs.loc[unfixed["last"], column].array
    # A failing workspace shows its failure, and any other the run with which it last passed.
    passed = runs[runs.index.isin(counted.index) | runs.index.isin(found["fixed_by"].dropna())]
    passed = passed[passed["outcome"] == "succeeded"].sort_values("time", na_position="first")
    last = pd.concat([passed, unfixed]).drop_duplicates("workspace", keep="last")
    last = last.rename(columns={"run_id": "last_run_id", "time": "last_run_at"})

    state = ["last_run_id", "failing", "failing_since", "failures"]
    columns = ["workspace", *state, *_ERROR, "last_run_at", "file", "line", "url"]
    table = runs[["workspace"]].drop_duplicates().merge(last[[*columns, "failure_id"]], "left")
    newest = counted[counted["outcome"] != "cancelled"].drop_duplicates("sequence", keep="last")
    table = table.assign(
        failing=table["failing"].eq(True),
        failures=table["failures"].fillna(0).astype("int64"),
        line=table["line"].astype("Int64"),
        incomplete=table["workspace"].isin(newest.loc[newest["cut_off"], "workspace"]),
    )
    return table[[*columns, "incomplete", "failure_id"]]


def in_production(history: History) -> set[str]:
    """The workspaces whose name, or one of whose labels, says that they are production."""
    runs = history.runs
    names = runs[["workspace", *labels_of(runs)]].astype("str").drop_duplicates()
    return {row["workspace"] for row in records(names) if any(map(_says_production, row.values()))}


def _says_production(text: str | None) -> bool:
    return bool(text and _PRODUCTION.search(text.lower()))


def half_replaced(history: History) -> pd.DataFrame:
    """The resources that a run destroyed to replace them, before it failed or was cut off."""
    columns = ["run_id", "address", "resource_type", "provider", "module", "resource_state"]
    changes = history.changes[history.changes["resource_state"] == "destroyed"]
    unfinished = changes[changes["status"] != "done"]  # so no planned deletion
    incidents = history.incidents[history.incidents["resource_state"] == "destroyed"]
    gone = pd.concat([unfinished[columns], incidents[columns]])
    return gone.drop_duplicates(["run_id", "address"])


def destroyed_resources(history: History) -> pd.DataFrame:
    """One row for each resource that was last left `half_replaced`, in each workspace.

    The columns are those of `incidents`, missing where an ordinary error stopped the run; the run's
    `url`, `summary` and `category`; and `applied_since`: whether a later apply has passed, or has
    made the resource.
    """
    runs, changes = timeline(history), history.changes
    of_run = ["run_id", "workspace", "file", "line", "url", "summary", "category", "failure_id"]
    places = runs[of_run].assign(started_at=runs["time"], position=runs.index)
    gone = places.merge(half_replaced(history))
    of_incident = [name for name in history.incidents.columns if name not in gone]
    gone = gone.join(look_up(gone, history.incidents, ["run_id", "address"], of_incident))

    # News this bad is not cleared by the numbers in file names: that needs dates, or one log.
    order = runs.groupby(["sequence", runs["file"].where(runs["time"].isna(), "")]).ngroup()
    # A job may move between directories without saying so, so its success may be another's.
    in_clean_log = ~among(runs["file"], runs["file"][runs["failed"] | runs["cut_off"]])
    applies = runs[["run_id"]].assign(
        order=order, position=runs.index, passed=runs["passed_whole"] & in_clean_log
    )
    applies = applies[runs["is_apply"]][::-1]
    changes = changes[among(changes["address"], gone["address"])]
    is_made = (changes["status"] == "done") & changes["action"].isin(["create", "replace"])
    made = applies.merge(changes.loc[is_made, ["run_id", "address"]])
    gone["order"] = gone["position"].map(order)
    last_passed = look_up(gone, applies[applies["passed"]], ["order"], ["position"])
    last_made = look_up(gone, made, ["order", "address"], ["position"])
    has_passed = last_passed["position"] > gone["position"]
    gone["applied_since"] = has_passed | (last_made["position"] > gone["position"])
    gone = gone.sort_values(["applied_since", "position"], ascending=[True, False])
    columns = [
        *history.incidents.columns,
        "url",
        "applied_since",
        "summary",
        "category",
        "failure_id",
    ]
    return gone.drop_duplicates(["workspace", "address"], ignore_index=True)[columns]


def outstanding_deprecations(history: History, runs: pd.Series | None = None) -> pd.DataFrame:
    """One row for each warning that a workspace still prints, in all its runs or some `runs`.

    Only a run that succeeded can show that a warning has gone, since any other may have stopped
    before printing it. The columns are those of `deprecations`, and `workspace`, `file` and `url`.
    """
    if history.deprecations.empty:
        return history.deprecations.assign(workspace=None, file=None, url=None)
    ordered = timeline(history)
    if runs is not None:
        ordered = ordered[among(ordered["run_id"], history.runs.loc[runs, "run_id"])]
    ordered = ordered[(ordered["command"] != "test") & ~ordered["is_draft"]]
    position = ordered.groupby("sequence").cumcount()
    sequence, passed = ordered["sequence"], ordered["passed_whole"] & ordered["command"].notna()
    # An apply of a saved plan prints only some warnings again, so its plan speaks for it.
    follows_plan = ordered["command"].groupby(sequence).shift() == "plan"
    begins = position - (follows_plan & ordered["is_apply"])
    is_current = position >= begins.where(passed, -1).groupby(sequence).transform("max")

    places = ordered[["run_id", "workspace", "file", "url"]].assign(is_current=is_current)
    warnings = places.merge(history.deprecations)
    # The engine shows one of several like warnings, so an earlier one may only be hidden now.
    hiding = warnings["folded"].where(warnings["is_current"], 0).fillna(0)
    hidden_now = hiding.groupby([warnings["workspace"], warnings["summary"]], dropna=False)
    may_be_hidden = hidden_now.transform("max") >= warnings["folded"].fillna(0).clip(lower=1)
    still = warnings[warnings["is_current"] | may_be_hidden].drop(columns="is_current")
    return still.drop_duplicates(_SAME_WARNING, keep="last").reset_index(drop=True)
