"""Failures of any kind on the new version: whom they have stopped, and which have come with it."""

from collections import Counter, defaultdict
from collections.abc import Collection
from datetime import timedelta

import pandas as pd

from tfstats.analysis.failures import KNOCK_ONS, failures_among
from tfstats.analysis.statistics import STRONG, chance_of_as_many, odds
from tfstats.common.formats import ENGINE_NAMES
from tfstats.common.frames import Record, among, records
from tfstats.history import History
from tfstats.reports.upgrade.evidence import with_shares
from tfstats.reports.upgrade.sides import Subject, kind_of, versions_used

OUTAGES = ["lock", "credentials", "throttling", "timeout", "unavailable"]  # they come from outside
PERSISTENT, LONG = 3, 5  # commits or days
CHANCE = 0.01  # below which a coincidence is no excuse

_OF_REFUSAL = ["resource_type", "attribute", "config_file", "config_line"]
SPECIFIC = ["inconsistency", "rejected"]  # failures that are about one attribute
_BROKEN = [
    *("workspace", "summary", "resource_type", "attribute", "file", "line", "url"),
    *("failures", "rolled_back", "blamed", "version", "refused", "rivals"),
]


def counted_runs(history: History, runs: pd.DataFrame, set_aside: Collection[str]) -> pd.DataFrame:
    """The runs that ended on a side, less failures that are known not to be the upgrade's.

    Each failure has a `name`, and `was_failing` if the old version failed alike just before it.
    `has_passed` and `has_changed` say how far its workspace had got on that version.
    """
    # A lock is taken before any provider starts.
    is_excused = (
        runs["is_anothers"] | runs["category"].isin(KNOCK_ONS) | runs["problem_id"].isin(set_aside)
    )
    is_excused |= runs["errors"].map(
        lambda errors: bool(errors) and all(it.get("problem_id") in set_aside for it in errors)
    )
    runs = runs[runs["side"].notna() & runs["workspace"].notna() & runs["ended"] & ~is_excused]
    # An error from outside strikes any resource, so its name has none.
    name = runs["signature"].where(runs["reason"].isin(SPECIFIC), runs["summary"])
    faults = faults_of(history, runs)
    on_old = faults.mask(runs["upgraded"]).groupby(runs["sequence"])

    def all_among(others: pd.Series) -> pd.Series:
        pairs = zip(faults, others, strict=True)
        fits = [isinstance(other, frozenset) and own <= other for own, other in pairs]
        return runs["failed"] & pd.Series(fits, runs.index, bool)

    passed = runs["upgraded"] & ~runs["failed"]
    trials = [runs["sequence"], runs["version"]]
    return runs.assign(
        name=name.mask(runs["category"] == "crash", "crash"),
        was_failing=all_among(on_old.ffill()),
        outlasts_rollback=all_among(on_old.bfill()),
        has_passed=passed.groupby(trials).cummax(),
        has_changed=(passed & runs["changed_own"]).groupby(trials).cummax(),
    )


def faults_of(history: History, runs: pd.DataFrame) -> pd.Series:
    """What each run failed on: its most telling error, and every argument that was refused."""
    faults = defaultdict(set)
    failed = runs[runs["failed"] & (runs["reason"] != "rejected")]
    for run in records(failed[["run_id", "signature"]]):
        faults[run["run_id"]].add(run["signature"])
    for error in records(history.errors[history.errors["kind"] == "rejected"]):
        faults[error["run_id"]].add((error["summary"], error["resource_type"], error["attribute"]))
    return runs["run_id"].astype(object).map(lambda run_id: frozenset(faults.get(run_id, ())))


def open_streaks(history: History, runs: pd.DataFrame) -> list[Record]:
    """The streaks since the upgrade that nothing has fixed, and whether each `ran_old`."""
    ran_old = set(runs.loc[~runs["upgraded"], "workspace"].unique())
    return [
        streak | {"ran_old": streak["workspace"] in ran_old}
        for streak in _streaks(history, runs[runs["upgraded"]])
        # A brief fault may leave its retry nothing to do. After a long one, the change was dropped.
        if streak["fixed_by"] is None
        and not (streak["applied_since"] and streak["length"] < PERSISTENT)
    ]


def broken_workspaces(history: History, runs: pd.DataFrame, streaks: list[Record]) -> pd.DataFrame:
    """The workspaces that ran on the old version, and whose `open_streaks` may be the upgrade's.

    `blamed` marks those that it stopped, as opposed to those that chance or a rival may have.
    """
    stuck = [
        s for s in streaks if s["ran_old"] and not (s["was_failing"] or s["outlasts_rollback"])
    ]
    past = _streaks(history, runs[~runs["upgraded"]]) if stuck else []
    # A workspace that got through at first is stopped only by a streak like no earlier one.
    long = max([LONG, *(streak["length"] + 1 for streak in past)])
    stuck = [streak for streak in stuck if streak["from_first_try"] or streak["length"] >= long]
    for streak in stuck:
        streak["is_shared"] = sum(other["name"] == streak["name"] for other in streaks) > 1
        passed = runs[(runs["workspace"] == streak["workspace"]) & ~runs["failed"]]
        is_in_order, on_old = passed["sequence"] == streak["sequence"], ~passed["upgraded"]
        streak["rolled_back"] = (is_in_order & on_old & (passed.index > streak["last"])).any()
        streak["commit_passed"] = (on_old & (passed["commit"] == streak["commit"])).any()
        streak["may_be_fixed"] = (~is_in_order & ~on_old).any()  # as by an undated run
    rows = []
    for streak, grounds in zip(stuck, _grounds_of_blame(stuck, past, runs, long), strict=True):
        own = [error for error in streak["errors"] if error["kind"] == "rejected"]
        refused = [{name: error[name] for name in _OF_REFUSAL} for error in own]
        rivals = _fewest_rivals(streak["errors"])
        blamed = any(grounds.values()) and not rivals and not streak["may_be_fixed"]
        error = own[0] if own and streak["is_refusal"] else {}  # the run's first may be another's
        rows.append(streak | error | {"blamed": blamed, "refused": refused, "rivals": rivals})
    table = pd.DataFrame(rows, columns=_BROKEN).astype({"blamed": bool, "rolled_back": bool})
    table = table.sort_values(["blamed", "workspace"], ascending=[False, True])
    return table.drop_duplicates("workspace", ignore_index=True)


def kept_failing(runs: pd.DataFrame, streaks: list[Record]) -> set[str]:
    """The workspaces whose open streaks began after the upgrade, and are too long to pass over."""
    # What the old version met too is given longer, as is an inconsistency, which the rates weigh.
    known = set(runs.loc[~runs["upgraded"] | (runs["reason"] == "inconsistency"), "name"].unique())
    return {
        it["workspace"]
        for it in streaks
        if not (it["was_failing"] or it["outlasts_rollback"])
        and it["length"] >= (LONG if it["name"] in known else PERSISTENT)
    }


def failing_with_no_version(history: History, subject: Subject, runs: pd.DataFrame) -> list[str]:
    """The workspaces that are failing in logs of no version, as none did on the old one."""
    known = runs.loc[runs["side"] == "old", "signature"].unique()
    is_lock = runs["category"].isin(KNOCK_ONS)
    is_novel = runs["failed"] & runs["side"].isna() & ~runs["signature"].isin(known) & ~is_lock
    if not is_novel.any():
        return []
    used = versions_used(history).dropna()
    used = used[
        (used["subject"].map(kind_of) == subject.kind) & ~used["version"].isin(ENGINE_NAMES)
    ]
    runs = runs.assign(is_novel=is_novel & ~among(runs["run_id"], used["run_id"]))
    failures = failures_among(history, runs[~is_lock])
    is_open = failures["is_last"] & failures["is_unfixed"]
    return list(failures.loc[failures["is_novel"] & is_open, "workspace"].unique())


def never_finished(runs: pd.DataFrame) -> list[str]:
    """The workspaces with a run cut off on the new version, and none like it that ended."""
    runs = runs[runs["side"] == "new"]
    # A run that changes nothing says nothing of one that does, so those are also judged apart.
    is_real = runs["is_apply"] & (runs["changed_anything"] | ~runs["passed_whole"])
    names, cut_off, ended = runs["workspace"].dropna(), runs["cut_off"], runs["ended"]
    never = set(names[cut_off]) - set(names[ended])
    return sorted(never | (set(names[cut_off & is_real]) - set(names[ended & is_real])))


def failures_by_name(runs: pd.DataFrame) -> list[Record]:
    """The newest run of each failure since the upgrade, typos aside, the commonest first.

    `runs` and `old_runs` count it, and `workspaces` names those that it has struck. It `is_new`
    if the old version never met it, and it is neither an outage nor on another provider's resource.
    """
    failed = runs[runs["failed"]].sort_values("time", na_position="first")
    on_old = Counter(failed.loc[~failed["upgraded"], "name"])
    is_typo = (failed["reason"] == "rejected") & failed["has_passed"]
    found: dict[str, Record] = {}
    for run in records(failed[failed["upgraded"] & ~is_typo]):
        before = found.get(run["name"], {"runs": 0, "workspaces": ()})
        is_foreign = run["errors"] and all(error["is_foreign"] for error in run["errors"])
        found[run["name"]] = run | {
            "runs": before["runs"] + 1,
            "old_runs": on_old[run["name"]],
            "workspaces": sorted({*before["workspaces"], run["workspace"]}),
            "is_foreign": is_foreign,
            "is_new": not (on_old[run["name"]] or run["category"] in OUTAGES or is_foreign),
        }
    return sorted(found.values(), key=lambda failure: -failure["runs"])


def risen_errors(runs: pd.DataFrame, weighed: pd.Series) -> list[Record]:
    """The errors that are far commoner on the new version, besides the `weighed` runs' problems.

    One is `blamed` if the old version never met it, and it is a crash or mostly strikes a first
    try. Refusals count as one error, so that a fleet's typos speak for each other.
    """
    is_other = runs["failed"] & ~among(runs["run_id"], weighed)
    if not (is_other & runs["upgraded"]).any():
        return []
    runs = runs.assign(
        attempt=runs.groupby(["workspace", "side", runs["commit"].fillna(runs["run_id"])]).ngroup(),
        name=runs["name"].mask(runs["reason"] == "rejected", "rejected").where(is_other),
        is_new=runs["upgraded"],
    )[runs["signature"] != runs.groupby(["workspace", "side"])["signature"].shift()]  # no retry
    shares = with_shares(runs[["attempt", "workspace", "is_new"]].drop_duplicates(), ["workspace"])
    errors = runs.drop_duplicates(["attempt", "name"]).merge(shares).groupby("name")
    risen = []
    for name, own in errors:
        # A crash is looked for by name. Any other error is one of many, and must stand out more.
        needed = STRONG if name == "crash" else STRONG * len(errors)
        if odds(own["is_new"], 1, own["share"], (3, 10, 100)) >= needed:
            came_with_it = name == "crash" or own["is_first_on_new"].mean() > 0.5
            is_novel = own["is_new"].all() and not own["category"].isin(OUTAGES).any()
            rivals = _fewest_rivals([error for found in own["errors"] for error in found])
            blamed = came_with_it and is_novel and not rivals
            summary = "refused configuration" if name == "rejected" else own["summary"].iloc[-1]
            risen.append({"summary": summary, "blamed": blamed, "rivals": rivals})
    return risen


def _fewest_rivals(errors: list[Record]) -> list[str]:
    """One error that nothing else explains is enough to blame the subject."""
    return min((list(error["rivals"]) for error in errors), key=len, default=[])


def _streaks(history: History, runs: pd.DataFrame) -> list[Record]:
    """The streaks among some runs, with their `length` and whether they came `from_first_try`."""
    # Any plan tries the new version, and an apply that changes nothing shows no more than a plan.
    is_real = runs["is_apply"] & (runs["failed"] | runs["changed_anything"])
    failures = failures_among(history, runs.assign(is_plan=~is_real, is_main=True))
    applied = runs[runs["is_apply"] & runs["passed_whole"]]
    last_applied = applied.index.to_series().groupby(applied["sequence"]).max()
    by_streak = defaultdict(list)
    for failure in records(failures.assign(last=failures.index)):
        by_streak[failure["streak"]].append(failure)
    streaks = []
    for own in by_streak.values():
        streak = own[-1] | {"failures": len(own), "started_at": own[0]["time"]}
        streak["applied_since"] = last_applied.get(streak["sequence"], -1) > streak["last"]
        streaks.append(streak)
        # In commits or days, since retries within the hour are no persistence.
        commits = {run["commit"] for run in own if run["commit"]}
        days = {run["time"].date() for run in own if run["time"]}
        streak["length"] = max(len(commits), len(days)) or len(own)
        # After a good plan, a failed apply is still the first real try.
        has_applied = any(run["is_apply"] for run in own)
        streak["from_first_try"] = not own[0]["has_changed" if has_applied else "has_passed"]
        streak["is_refusal"] = streak["reason"] == "rejected"
    return streaks


def _grounds_of_blame(
    stuck: list[Record], past: list[Record], runs: pd.DataFrame, long: int
) -> list[dict[str, bool]]:
    """For each streak, the reasons why chance cannot explain it, and whether each holds."""
    old = runs[~runs["upgraded"]]
    last_on_old = old.groupby("name")["time"].max().to_dict()
    for it in stuck:
        is_known = it["name"] in last_on_old and it["reason"] not in SPECIFIC
        it["may_be_outage"] = is_known or it["category"] in OUTAGES
    first_tries = [it for it in stuck if it["from_first_try"] and not it["may_be_outage"]]
    tried = runs.loc[runs["upgraded"], "workspace"].nunique()

    def are_too_many(like: Record) -> bool:
        now, before = (
            sum(
                it["is_refusal"] == like["is_refusal"] and it["length"] >= like["length"]
                for it in own
            )
            for own in (first_tries, past)
        )
        rate = before / len(old)
        if not like["is_refusal"]:  # any fleet has bad luck one day, so allow for one more
            rate = (before + 1) / ((old["command"] != "plan").sum() or len(old))
        return bool(chance_of_as_many(now, tried * rate) <= CHANCE)

    def grounds(it: Record) -> dict[str, bool]:
        is_novel = it["name"] not in last_on_old and not it["may_be_outage"]
        no_typo = it["rolled_back"] or it["commit_passed"] or it["is_shared"]
        since = it["started_at"] and it["started_at"] - timedelta(days=1)
        is_outage = it["may_be_outage"] and since and last_on_old.get(it["name"], since) > since
        return {
            "new_and_persistent": is_novel and it["length"] >= PERSISTENT,
            "new_and_cured_by_rollback": is_novel and it["rolled_back"] and it["failures"] > 1,
            "refused_and_no_typo": is_novel and it["is_refusal"] and no_typo,
            "long_from_the_first": it["from_first_try"] and it["length"] >= long and not is_outage,
            "too_many": it in first_tries and are_too_many(it),
        }

    return [grounds(streak) for streak in stuck]
