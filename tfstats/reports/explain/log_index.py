"""What else happened in the log around a failure, indexed so that one more costs little."""

from bisect import bisect_right
from collections import Counter, defaultdict
from itertools import islice

import pandas as pd

from tfstats.common.frames import Record, among, records
from tfstats.history import History, only_runs, trusted_times
from tfstats.reports.explain.answer import Change, Complaint, LaterApply, RestOfRun

# The list in `RestOfRun` for each status of a change.
_LISTS = {
    "done": "applied",
    "started": "unfinished",
    "failed": "also_failed",
    "planned": "not_reached",
}
_ALTERED = ["changed", "destroyed"]


class LogIndex:
    """The logs of a history that some `files` name."""

    def __init__(self, history: History, files: pd.Series) -> None:
        history = only_runs(history, among(history.runs["file"], files))
        runs = records(history.runs.assign(time=trusted_times(history)))
        self.runs = {run["run_id"]: run for run in runs}
        self.complaints = _complaints_in(history)
        self._errors = history.errors.groupby("run_id")["summary"].agg(list).to_dict()
        states = pd.concat([history.changes, history.incidents])[["run_id", "resource_state"]]
        self._changing_runs = set(states["run_id"][states["resource_state"].isin(_ALTERED)])

        self._changes: dict[tuple[str, str | None], Record] = {}  # by run and address
        self._lists: dict[tuple[str, str], list[Change]] = defaultdict(list)  # by run and name
        self._totals: Counter[tuple[str, str]] = Counter()  # likewise
        self._never_applied: dict[str, list[Change]] = defaultdict(list)  # by file
        self._successes: dict[tuple[str | None, ...], list[int]] = defaultdict(list)  # by `_place`
        reads_last = sorted(records(history.changes), key=lambda row: row["action"] == "read")
        for change in reads_last:
            self._add(change)
        for lines in self._successes.values():
            lines.sort()

    def action(self, run_id: str, address: str | None) -> str | None:
        change = self._changes.get((run_id, address))
        return change["action"] if change else None

    def has_changed_state(self, run_id: str) -> bool:
        """Whether a run made a change, or part of one, which leaves any saved plan stale."""
        return run_id in self._changing_runs

    def applied(self, run_id: str) -> list[Change]:
        return [change for change in self._lists[run_id, "applied"] if change.action != "read"]

    def in_flight(self, run_id: str) -> list[Change]:
        """The unfinished changes, less those that a failed run is known to have left destroyed."""
        unfinished = self._lists[run_id, "unfinished"]
        if self.runs[run_id]["outcome"] != "failed":
            return unfinished
        return [
            change
            for change in unfinished
            if self._changes[run_id, change.address]["resource_state"] != "destroyed"
        ]

    def rest_of_run(self, run_id: str, address: str | None, most: int) -> RestOfRun:
        """All that a run did besides to one resource, in lists of at `most` so many."""
        lists = {}
        for name in _LISTS.values():
            others = (change for change in self._lists[run_id, name] if change.address != address)
            lists[name] = list(islice(others, most))
        never_applied = self._never_applied[self.runs[run_id]["file"]]
        lists["planned_elsewhere"] = never_applied[:most]
        errors = self._errors.get(run_id, [])

        totals = {name: self._totals[run_id, name] for name in (*_LISTS.values(), "read")}
        if change := self._changes.get((run_id, address)):
            totals[_counted_as(change)] -= 1
        totals |= {"planned_elsewhere": len(never_applied), "other_errors": len(errors)}
        listed = sum(map(len, lists.values())) + len(errors[:most])
        return RestOfRun(
            **lists,
            other_errors=errors[:most],
            later_apply=self.later_apply(run_id, address),
            totals=totals,
            capped=listed < sum(totals.values()),
        )

    def later_apply(self, run_id: str, address: str | None) -> LaterApply | None:
        """The log's next successful apply of a resource. Only a known commit makes it a retry.

        A job may move between directories without saying so, so the apply must show the
        resource itself, changed or refreshed.
        """
        run = self.runs[run_id]
        lines = self._successes[_place(run, address)]
        later = bisect_right(lines, run["line"])
        if later == len(lines):
            return None
        return LaterApply(lines[later], same_commit=True if run["commit"] else None)

    def _add(self, row: Record) -> None:
        run_id, address = row["run_id"], row["address"]
        run = self.runs[run_id]
        if run["outcome"] == "succeeded" or _counted_as(row) == "applied":
            self._successes[_place(run, address)].append(run["line"])
        if row["action"] == "noop":
            return
        change = Change(address, row["action"])
        self._changes[run_id, address] = row
        self._lists[run_id, _LISTS[row["status"]]].append(change)
        self._totals[run_id, _counted_as(row)] += 1
        # A plan that was pasted apart from its error reads as a run that was cut off.
        if not run["command"] and run["outcome"] == "incomplete" and row["status"] == "planned":
            self._never_applied[run["file"]].append(change)


def _complaints_in(history: History) -> dict[tuple[str, str | None], list[Complaint]]:
    """The fatal inconsistencies by run and address."""
    complaints = defaultdict(list)
    for row in records(history.inconsistencies[~history.inconsistencies["tolerated"]]):
        complaint = Complaint(row["attribute"], row["path"], row["symptom"], row["line"])
        complaints[row["run_id"], row["address"]].append(complaint)
    return complaints


def _place(run: Record, address: str | None) -> tuple[str | None, ...]:
    return run["file"], run["workspace"], run["command"], address


def _counted_as(change: Record) -> str:
    """A change's key in `totals`, which counts what was only read apart from what was applied."""
    is_read = change["status"] == "done" and change["action"] in ("read", "noop")
    return "read" if is_read else _LISTS[change["status"]]
