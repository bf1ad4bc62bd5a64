"""The failures on either side of an upgrade, as records, and which have come with it."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable
from dataclasses import dataclass, fields
from datetime import datetime

import pandas as pd

from tfstats.analysis.failures import KNOCK_ONS, failures_among
from tfstats.analysis.statistics import STRONG, odds
from tfstats.common.formats import ENGINE_NAMES
from tfstats.common.frames import among, records
from tfstats.history import History
from tfstats.upgrade.blame import Blame, Harm, suspects_of
from tfstats.upgrade.plans import OUTAGES, Error, errors_by_run
from tfstats.upgrade.rates import with_shares
from tfstats.upgrade.runs import moved_in
from tfstats.upgrade.subject import Subject, kind_of, versions_used

SPECIFIC = ("inconsistency", "rejected")  # the failures that are about one attribute
CRASH = "crash"
_RISES = (3, 10, 100)


@dataclass(frozen=True)
class FailedRun:
    """A row of the timeline, with its most telling error."""

    position: int
    run_id: str
    workspace: str
    sequence: int
    time: datetime | None
    commit: str | None
    file: str
    line: int
    url: str | None
    command: str | None
    is_main: bool
    changed_anything: bool
    version: str | None
    side: str | None
    reason: str
    category: str
    summary: str
    failure_id: str
    problem_id: str | None
    resource_type: str | None
    attribute: str | None
    name: str  # which like failures share
    errors: dict[Error, Blame]  # since the upgrade, those that are not another provider's

    @property
    def is_refusal(self) -> bool:
        return self.reason == "rejected" or any(error.is_refusal for error in self.errors)

    @property
    def is_foreign(self) -> bool:
        return bool(self.errors) and all(blame.is_foreign for blame in self.errors.values())

    @property
    def rivals(self) -> tuple[str, ...]:
        return fewest_rivals(self.errors.values())


@dataclass(frozen=True)
class Outcomes:
    """The runs that ended on a side, less failures that are known not to be the upgrade's."""

    runs: pd.DataFrame
    failed: dict[int, FailedRun]  # by position
    faults: dict[str, frozenset[object]]  # all that each failed on, by `run_id`
    others_fault: list[str]  # the workspaces that failed on another provider that moved


@dataclass(frozen=True)
class Tally:
    """One failure, counted on both versions."""

    runs: list[FailedRun]  # on the new version, the oldest first
    old_runs: int

    @property
    def newest(self) -> FailedRun:
        return self.runs[-1]

    @property
    def workspaces(self) -> list[str]:
        return sorted({run.workspace for run in self.runs})

    @property
    def is_new(self) -> bool:
        """Whether only the new version has met it, and could be its cause."""
        return not (self.old_runs or self.newest.category in OUTAGES or self.newest.is_foreign)

    @property
    def is_new_crash(self) -> bool:
        is_crash = self.newest.name == CRASH and not self.newest.is_foreign
        return is_crash and len(self.runs) > 3 * self.old_runs


@dataclass(frozen=True)
class RisenError:
    """An error that is far commoner on the new version."""

    runs: list[FailedRun]  # there
    came_with_it: bool  # the old version never met it, and it is a crash or strikes a first try

    @property
    def rivals(self) -> tuple[str, ...]:
        return fewest_rivals(blame for run in self.runs for blame in run.errors.values())

    @property
    def is_blamed(self) -> bool:
        return self.came_with_it and not self.rivals


def fewest_rivals(blames: Iterable[Blame]) -> tuple[str, ...]:
    """One error that nothing else explains is enough to blame the subject."""
    return min((blame.rivals for blame in blames), key=len, default=())


def outcomes_of(
    history: History, subject: Subject, runs: pd.DataFrame, set_aside: Collection[str]
) -> Outcomes:
    """What some runs `on_each_side` came to. `set_aside` names problems with another cause."""
    # A lock is taken, and a saved plan is checked, before any provider starts.
    runs = runs[runs["ended"] & ~runs["category"].isin(KNOCK_ONS)]
    runs = runs[runs["side"].notna() & runs["workspace"].notna()]
    failed = runs[runs["failed"]]
    errors = errors_by_run(history, failed["run_id"])
    upgraded = {run_id: errors[run_id] for run_id in failed["run_id"][failed["upgraded"]]}
    blamed = _blames(history, subject, runs, upgraded)

    others_fault = [run_id for run_id in upgraded if errors[run_id] and not blamed[run_id]]
    only_set_aside = []
    for run_id, found in blamed.items():
        if found and all(error.failure_id in set_aside for error in found):
            only_set_aside.append(run_id)
    is_excused = runs["run_id"].isin(others_fault + only_set_aside)
    counted = runs[~is_excused & ~runs["problem_id"].isin(set_aside)]
    failed_runs = as_records(counted[counted["failed"]], blamed)
    return Outcomes(
        runs=counted,
        failed={run.position: run for run in failed_runs},
        faults={run.run_id: _faults(run, errors[run.run_id]) for run in failed_runs},
        others_fault=sorted(set(runs["workspace"][runs["run_id"].isin(others_fault)])),
    )


def as_records(failed: pd.DataFrame, errors: dict[str, dict[Error, Blame]]) -> list[FailedRun]:
    # An error from outside strikes any resource, so its name has none.
    name = failed["signature"].where(failed["reason"].isin(SPECIFIC), failed["summary"])
    failed = failed.assign(
        position=failed.index, name=name.mask(failed["category"] == CRASH, CRASH)
    )
    columns = [field.name for field in fields(FailedRun) if field.name != "errors"]
    rows = records(failed[columns])
    return [FailedRun(**row, errors=errors.get(row["run_id"], {})) for row in rows]


def tallies_of(outcomes: Outcomes) -> list[Tally]:
    """Each failure on the new version, the commonest first.

    A refusal on a version that had passed in that workspace is somebody's typo.
    """
    runs = outcomes.runs
    has_passed = (~runs["failed"]).groupby([runs["sequence"], runs["version"]]).cummax()
    on_old = Counter(run.name for run in outcomes.failed.values() if run.side == "old")
    on_new = defaultdict(list)
    for position in runs[runs["failed"]].sort_values("time", na_position="first").index:
        run = outcomes.failed[position]
        if run.side == "new" and not (run.reason == "rejected" and has_passed[position]):
            on_new[run.name].append(run)
    tallies = [Tally(alike, on_old[name]) for name, alike in on_new.items()]
    return sorted(tallies, key=lambda tally: -len(tally.runs))


def risen_errors(outcomes: Outcomes, weighed: pd.Series) -> list[RisenError]:
    """The errors that are far commoner on the new version, besides those of the `weighed` runs.

    Refusals count as one error, so that a fleet's typos speak for each other.
    """
    runs = outcomes.runs[outcomes.runs["side"] != "between"]
    is_other = runs["failed"] & ~among(runs["run_id"], weighed)
    if not (is_other & runs["upgraded"]).any():
        return []
    names = pd.Series({position: run.name for position, run in outcomes.failed.items()})
    runs = runs.assign(
        position=runs.index,
        attempt=runs.groupby(["workspace", "side", runs["commit"].fillna(runs["run_id"])]).ngroup(),
        name=names.reindex(runs.index)
        .mask(runs["reason"] == "rejected", "rejected")
        .where(is_other),
        is_new=runs["upgraded"],
    )
    is_retry = runs["signature"] == runs.groupby(["workspace", "side"])["signature"].shift()
    runs = runs[~is_retry]
    shares = with_shares(runs[["attempt", "workspace", "is_new"]].drop_duplicates(), ["workspace"])
    by_name = runs.drop_duplicates(["attempt", "name"]).merge(shares).groupby("name")

    risen = []
    for name, met in by_name:
        # A crash is looked for by name. Any other error is one of many, and must stand out more.
        needed = STRONG if name == CRASH else STRONG * len(by_name)
        if odds(met["is_new"], 1, met["share"], _RISES) >= needed:
            is_novel = met["is_new"].all() and not met["category"].isin(OUTAGES).any()
            is_at_once = name == CRASH or met["is_first_on_new"].mean() > 0.5
            on_new = [outcomes.failed[position] for position in met["position"][met["is_new"]]]
            risen.append(RisenError(on_new, bool(is_novel and is_at_once)))
    return risen


def failing_with_no_version(
    history: History, subject: Subject, runs: pd.DataFrame
) -> list[FailedRun]:
    """The unfixed failures in logs that give no version, of a kind that the old one never had."""
    runs = runs[~runs["category"].isin(KNOCK_ONS)]
    on_old = runs.loc[runs["side"] == "old", "signature"].unique()
    is_novel = runs["failed"] & runs["side"].isna() & ~runs["signature"].isin(on_old)
    if not is_novel.any():
        return []
    used = versions_used(history).dropna()
    used = used[used["subject"].map(kind_of) == subject.kind]
    versioned = used["run_id"][~used["version"].isin(ENGINE_NAMES)]
    runs = runs.assign(is_novel=is_novel & ~among(runs["run_id"], versioned))
    failures = failures_among(history, runs)
    unfixed = failures[failures["is_novel"] & failures["is_last"] & failures["is_unfixed"]]
    return as_records(unfixed.dropna(subset="workspace"), {})


def never_finished(runs: pd.DataFrame) -> list[str]:
    """The workspaces with a run cut off on the new version, and none like it that ended."""
    runs = runs[runs["side"] == "new"]
    # A run that changes nothing says nothing of one that does, so those are also judged apart.
    is_real = runs["is_apply"] & (runs["changed_anything"] | ~runs["passed_whole"])
    names, cut_off, ended = runs["workspace"].dropna(), runs["cut_off"], runs["ended"]
    never = set(names[cut_off]) - set(names[ended])
    return sorted(never | (set(names[cut_off & is_real]) - set(names[ended & is_real])))


def _blames(
    history: History, subject: Subject, runs: pd.DataFrame, errors: dict[str, list[Error]]
) -> dict[str, dict[Error, Blame]]:
    """By `run_id`, those of some errors of which the subject is not cleared."""
    pairs = [(run_id, error) for run_id, found in errors.items() for error in found]
    harms = [Harm(run_id, error) for run_id, error in pairs]
    suspects = suspects_of(harms, moved_in(history, subject, runs, errors))
    blames: dict[str, dict[Error, Blame]] = {run_id: {} for run_id in errors}
    for (run_id, error), names in zip(pairs, suspects, strict=True):
        blame = Blame.of(subject, error, names)
        if not blame.clears(subject):
            blames[run_id][error] = blame
    return blames


def _faults(run: FailedRun, errors: list[Error]) -> frozenset[object]:
    """Its most telling error, and every argument that was refused."""
    refused = {error.fault for error in errors if error.kind == "rejected"}
    telling = set() if run.reason == "rejected" else {(run.name, run.resource_type)}
    return frozenset(refused | telling)
