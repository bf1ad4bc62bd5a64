"""A run's plan as records, and the one comparison of two plans. No value is kept or compared."""

import re
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, fields

import pandas as pd

from tfstats.common.addresses import resource_type
from tfstats.common.formats import summary_of
from tfstats.common.frames import among, records
from tfstats.history import History

DESTRUCTIVE = ("replace", "delete", "deposed")
# A move alone, or the reading of a data source, is no change.
RESOURCE_ACTIONS = ("create", "update", "replace", "delete", "import", "remove")
ASKED_FOR = ("requested", "tainted")  # by a person or an earlier failure, on any version
OUTAGES = ("lock", "credentials", "throttling", "timeout", "unavailable")  # they come from outside

_STEPS = {"replace": 2, "create": 1, "update": 1, "delete": 1, "deposed": 1}  # in a plan's counts
_UNREADABLE_STATE = re.compile(
    r"(?i)managed by newer provider|decode resource from state|instance data in state"
    r"|previously saved state|upgrade resource state|unsupported state file format"
    r"|state snapshot was created by"
)


@dataclass(frozen=True)
class Change:
    """A row of `changes`, or of `side_changes` with its kind as the `action`."""

    address: str
    action: str
    line: int
    keys: tuple[str, ...] | None = None  # None where the log has no diff
    is_computed: bool = False
    known_values: int = 0
    attributes: tuple[str, ...] = ()
    moved_from: str | None = None
    reason: str | None = None
    status: str = "planned"
    resource_type: str | None = None
    provider: str | None = None
    module: str | None = None

    @property
    def forced_by(self) -> tuple[str, ...]:
        """The keys under its `attributes`, or else those."""
        keys = tuple(key for key in self.keys or () if key.partition(".")[0] in self.attributes)
        return keys or self.attributes

    @property
    def is_asked_for(self) -> bool:
        return self.reason in ASKED_FOR


@dataclass(frozen=True)
class Error:
    """A row of `errors`, or of `incidents` with the kind and category `inconsistency`."""

    failure_id: str
    kind: str
    category: str
    summary: str
    line: int
    address: str | None
    resource_type: str | None
    attribute: str | None
    provider: str | None
    config_file: str | None
    config_line: int | None

    @property
    def is_unreadable_state(self) -> bool:
        return bool(_UNREADABLE_STATE.search(self.summary))

    @property
    def is_refusal(self) -> bool:
        """Whether no retry can pass until the configuration, the state or a version changes."""
        return self.kind == "rejected" or self.is_unreadable_state

    @property
    def fault(self) -> tuple[str | None, ...]:
        """What it shares with the same error in another run."""
        return self.failure_id, self.resource_type, self.attribute


@dataclass(frozen=True)
class Plan:
    """What one run wanted to change, and how it ended."""

    run_id: str
    workspace: str | None
    commit: str | None
    file: str
    line: int
    url: str | None
    command: str | None
    outcome: str | None
    is_partial: bool
    added: int | None
    changed: int | None
    destroyed: int | None
    changes: tuple[Change, ...]
    errors: tuple[Error, ...]

    @property
    def is_whole(self) -> bool:
        """Whether it shows all that its workspace wanted to change."""
        return self.outcome == "succeeded" and self.command is not None and not self.is_partial

    @property
    def has_unlisted_changes(self) -> bool:
        counted = sum(filter(None, [self.added, self.changed, self.destroyed]))
        return counted > sum(_STEPS.get(change.action, 0) for change in self.changes)


@dataclass(frozen=True)
class Difference:
    new: list[Change]
    unsure: list[Change]  # the base has each too, but the logs do not show that they are alike


def compare(changes: Iterable[Change], base: Iterable[Change]) -> Difference:
    """What some changes want that those of a base do not.

    Two are the same if they have one address before any move, one action and the same keys.
    """
    in_base = defaultdict(list)
    for change in base:
        in_base[change.moved_from or change.address, change.action].append(change)
    difference = Difference([], [])
    for change in changes:
        candidates = in_base[change.moved_from or change.address, change.action]
        same = next((other for other in candidates if not _differ(change, other)), None)
        if not same:
            difference.new.append(change)
        elif _may_hide_more(change, same):
            difference.unsure.append(change)
        elif change.action not in RESOURCE_ACTIONS:  # a plan can have several at one address
            candidates.remove(same)
    return difference


def _differ(change: Change, other: Change) -> bool:
    if other.is_asked_for and not change.is_asked_for:
        return True
    if change.keys is not None and other.keys is not None:
        return change.keys != other.keys
    return bool(change.attributes and other.attributes) and change.attributes != other.attributes


def _may_hide_more(change: Change, other: Change) -> bool:
    """Whether two changes that look alike may still differ where their logs cannot show it."""
    is_nameless = change.address == change.action  # a folded warning does not name its check
    if is_nameless:
        return True
    if None in (change.keys, other.keys):  # a -json log names no keys
        return change.action == "update"
    # The elements of a list share a key, so another one of them shows only in the count.
    return change.known_values != other.known_values


def plans_of(history: History, run_ids: pd.Series) -> list[Plan]:
    """The plans of some runs, in that order."""
    columns = [field.name for field in fields(Plan) if field.name not in ("changes", "errors")]
    runs = run_ids.to_frame("run_id").merge(history.runs[columns])
    changes = _changes_by_run(history, run_ids)
    errors = errors_by_run(history, run_ids)
    return [
        Plan(**run, changes=tuple(changes[run["run_id"]]), errors=tuple(errors[run["run_id"]]))
        for run in records(runs)
    ]


def errors_by_run(history: History, run_ids: pd.Series) -> dict[str, list[Error]]:
    """The errors of some runs, inconsistencies first."""
    found: dict[str, list[Error]] = defaultdict(list)
    for row in records(history.incidents[among(history.incidents["run_id"], run_ids)]):
        error = Error(
            failure_id=row["problem_id"],
            kind="inconsistency",
            category="inconsistency",
            summary=summary_of(row["resource_type"], row["key_attribute"], row["kind"]),
            line=row["line"],
            address=row["address"],
            resource_type=row["resource_type"],
            attribute=row["key_attribute"],
            provider=row["provider"],
            config_file=None,
            config_line=None,
        )
        found[row["run_id"]].append(error)
    errors = history.errors[among(history.errors["run_id"], run_ids)]
    for row in records(errors[["run_id", *(field.name for field in fields(Error))]]):
        found[row.pop("run_id")].append(Error(**row))
    return found


def _changes_by_run(history: History, run_ids: pd.Series) -> dict[str, list[Change]]:
    found: dict[str, list[Change]] = defaultdict(list)
    changes = history.changes[history.changes["action"].isin(RESOURCE_ACTIONS)]
    changes = changes[among(changes["run_id"], run_ids)]
    for row in records(changes[["run_id", *(field.name for field in fields(Change))]]):
        row["attributes"] = row["attributes"] or ()
        found[row.pop("run_id")].append(Change(**row))
    for row in records(history.side_changes[among(history.side_changes["run_id"], run_ids)]):
        is_resource = row["kind"] in ("deposed", "deferred")
        change = Change(
            row["address"],
            row["kind"],
            row["line"],
            row["keys"],
            row["is_computed"],
            row["known_values"],
            resource_type=resource_type(row["address"]) if is_resource else None,
        )
        found[row["run_id"]].append(change)
    return found
