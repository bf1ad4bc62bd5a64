"""What `tfstats explain` finds in a log.

`answer` has the records. `log_index` gives what happened around a failure, `past` how it has fared
in a history, and `fixes` what a changelog says of it. `accounts` gathers all that for the words.
"""

import pandas as pd

from tfstats.analysis.known_issues import KnownIssue, match, match_error
from tfstats.analysis.ordinary_errors import errors_met
from tfstats.analysis.timeline import with_reasons
from tfstats.analysis.workspaces import half_replaced
from tfstats.common.causes import CAUSES
from tfstats.common.frames import Record, look_up, records, values_in
from tfstats.history import History
from tfstats.reports.explain.accounts import words
from tfstats.reports.explain.answer import Answer, Destroyed, Incident, OtherError, Plan, Run
from tfstats.reports.explain.log_index import LogIndex
from tfstats.reports.explain.past import NO_PAST, Past
from tfstats.reports.remedies import Fault, remedy

# The columns that the records take as they are.
_OF_INCIDENT = (
    "problem_id",
    "kind",
    "address",
    "resource_type",
    "provider",
    "provider_version",
    "resource_state",
    "module",
    "key_attribute",
    "attributes",
    "file",
    "line",
    "run_id",
    "cause",
    "evidence",
)
_OF_INCIDENTS_RUN = ("workspace", "workspace_source", "commit", "url", "engine", "engine_version")
_OF_RUN = ("run_id", "file", "line", "engine", "engine_version", "command", "outcome")
_OF_ERROR = (
    "run_id",
    "file",
    "line",
    "summary",
    "address",
    "kind",
    "same_family",
    "category",
    "resource_type",
    "attribute",
    "config_file",
    "config_line",
    "failure_id",
)
# Each incident repeats its run's lists, so the incidents share a number of entries between them.
_SHARED_ENTRIES, _FEWEST_ENTRIES = 10_000, 5


def explain_runs(
    log: History, chosen: History, issues: list[KnownIssue], history: History | None
) -> Answer:
    """The answer for the `chosen` runs of a log."""
    index = LogIndex(log, chosen.runs["file"])
    past = Past(history) if history else None
    destroyed = [
        Destroyed(run_id, address, index.later_apply(run_id, address))
        for run_id, address in values_in(half_replaced(chosen), "run_id", "address")
    ]
    return Answer(
        destroyed=destroyed,
        incidents=_incidents(chosen.incidents, index, issues, past),
        runs=[_run(row, index) for row in records(chosen.runs)],
        providers=records(chosen.providers[["provider", "version"]].drop_duplicates()),
        other_errors=[_error(row, index, issues, past) for row in _errors_in(chosen)],
        tolerated_warnings=int(chosen.inconsistencies["tolerated"].sum()),
        files=records(chosen.files[chosen.files["status"] != "read"]),
    )


def explain_incidents(
    log: History, incidents: pd.DataFrame, issues: list[KnownIssue], history: History
) -> list[Incident]:
    """Some of a log's incidents, with how their problems have fared in a history."""
    return _incidents(incidents, LogIndex(log, incidents["file"]), issues, Past(history))


def _incidents(
    incidents: pd.DataFrame, index: LogIndex, issues: list[KnownIssue], past: Past | None
) -> list[Incident]:
    most = max(_SHARED_ENTRIES // max(len(incidents), 1), _FEWEST_ENTRIES)
    return [_incident(row, index, issues, past, most) for row in records(incidents)]


def _incident(
    row: Record, index: LogIndex, issues: list[KnownIssue], past: Past | None, most: int
) -> Incident:
    run_id, address, cause = row["run_id"], row["address"], row["cause"]
    run, action = index.runs[run_id], index.action(run_id, address)
    row = row | _picked(run, _OF_INCIDENTS_RUN)
    fared = past.of_incident(row) if past else NO_PAST
    fault = Fault(cause=cause, match=match(issues, row), found=fared.found)
    return Incident(
        **_picked(row, _OF_INCIDENT + _OF_INCIDENTS_RUN),
        started_at=run["time"].isoformat() if run["time"] else None,
        complaints=index.complaints[run_id, address],
        plan=_plan(row, action),
        run=index.rest_of_run(run_id, address, most),
        meaning=CAUSES[cause].meaning if cause else None,
        remedy=remedy(fault),
        known_issue=fault.known.to_dict() if fault.known else None,
        changelog=None,  # see `with_fixes`
        history=fared.history,
        onset=fared.onset,
        retry=words("retry", row, action, index.has_changed_state(run_id)),
    )


def _plan(incident: Record, action: str | None) -> Plan:
    planned = incident["planned_attributes"]
    if planned is None:
        return Plan(action, None, None)
    missing = [name for name in incident["attributes"] if name.partition(".")[0] not in planned]
    return Plan(action, planned, missing)


def _errors_in(log: History) -> list[Record]:
    errors = with_reasons(log.errors).merge(log.runs[["run_id", "file", "engine_version"]])
    errors["same_family"] = (errors["kind"] == "function_result") | errors["provider_bug"]
    met = look_up(errors, errors_met(log), ["run_id", "failure_id"], ["provider_version"])
    return records(errors.join(met))


def _error(row: Record, index: LogIndex, issues: list[KnownIssue], past: Past | None) -> OtherError:
    fared = past.of_error(row["failure_id"]) if past else NO_PAST
    known = match_error(issues, row["failure_id"], row["provider_version"], row["engine_version"])
    fault = Fault(row["reason"], row["category"], match=known, found=fared.found)
    return OtherError(
        **_picked(row, _OF_ERROR),
        remedy=remedy(fault),
        retry=words("error_retry", row, index.has_changed_state(row["run_id"])),
        known_issue=fault.known.to_dict() if fault.known else None,
        history=fared.history,
        onset=fared.onset,
        knock_on_of=past.cause_of_knock_on(row["run_id"]) if past else None,
    )


def _run(row: Record, index: LogIndex) -> Run:
    run_id = row["run_id"]
    return Run(
        **_picked(row, _OF_RUN), applied=index.applied(run_id), in_flight=index.in_flight(run_id)
    )


def _picked(row: Record, columns: tuple[str, ...]) -> Record:
    return {name: row[name] for name in columns}
