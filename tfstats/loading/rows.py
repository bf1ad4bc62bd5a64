"""Turn a parsed log into table rows, leaving every value behind. Nothing later sees one."""

import hashlib
import json
import re
from collections import defaultdict
from collections.abc import Iterator
from functools import lru_cache

from tfstats.common import ids
from tfstats.common.addresses import attribute_of, module_of, resource_type
from tfstats.common.safety import printable, web_link, without_secret_keys, without_tokens
from tfstats.common.scrub import is_provider_bug, scrub, summarise
from tfstats.files.layout import Provenance
from tfstats.files.sidecars import NO_SIDECAR
from tfstats.loading.batch import Rows
from tfstats.loading.cause_rules import Incident, diagnose
from tfstats.loading.providers import ProviderFacts, Providers, providers_of
from tfstats.parsing import ParsedLog
from tfstats.parsing.changes import States, resource_states
from tfstats.parsing.records import Inconsistency, Run
from tfstats.schema import (
    ACTION,
    ChangeRow,
    DeprecationRow,
    ErrorRow,
    FileRow,
    IncidentRow,
    InconsistencyRow,
    ModuleRow,
    ProviderRow,
    RunRow,
    SideChangeRow,
)

# A build's number in a path; but not a copy's, as in `apply (1).log`, nor that in `.bz2`.
_NUMBER = re.compile(r"\d(?<![\d(]\d)(?<!\.bz\d)(?<!copy \d)\d*")


def add_log_rows(
    rows: Rows, file: str, log: ParsedLog, provenance: Provenance, note: str | None
) -> None:
    """Add every table's rows for one log. `file` is its label, which no other log has."""
    stem = hashlib.blake2b(file.encode(), digest_size=7).hexdigest()
    numbered = enumerate(log.runs, 1)
    runs = [_run_row(f"{stem}-{number}", file, run, provenance) for number, run in numbered]
    rows["runs"] += runs
    rows["files"].append(_log_file_row(runs[0], log, provenance, note))
    for run, row in zip(log.runs, runs, strict=True):
        run_id, providers = row["run_id"], providers_of(run, provenance)
        states = resource_states(run)
        rows["providers"] += _provider_rows(run_id, run, providers)
        rows["changes"] += _change_rows(run_id, run, providers, states)
        if run.inconsistencies:
            rows["inconsistencies"] += _inconsistency_rows(run_id, run, providers)
            rows["incidents"] += _incident_rows(run_id, run, providers, states)
        if run.errors:
            rows["errors"] += _error_rows(run_id, run)
        if run.deprecations:
            rows["deprecations"] += _deprecation_rows(run_id, run, providers)
        if run.side_changes:
            rows["side_changes"] += _side_change_rows(run_id, run)
        for call, (source, version, _) in run.modules.items():
            rows["modules"].append(
                ModuleRow(run_id=run_id, module=call, source=source, version=version)
            )


def file_row(name: str, role: str, status: str, note: str | None) -> FileRow:
    """The row of a file that is not a log."""
    file, note = file_label(name), note and printable(note)
    return FileRow(file=file, role=role, status=status, note=note, _identity=None, _described=False)


def file_label(name: str) -> str:
    """The name with any odd bytes and control characters spelt out, so that it stays distinct."""
    if name.isprintable():
        return name
    return "".join(sign if sign.isprintable() else ascii(sign)[1:-1] for sign in name)


def _log_file_row(
    first: RunRow, log: ParsedLog, provenance: Provenance, note: str | None
) -> FileRow:
    last_runs = {run.unit: run for run in log.runs}.values()
    cut_off = log.cut_off
    if not cut_off and any(run.outcome == "incomplete" for run in last_runs):
        cut_off = "the log stops before its run ends"
    return {
        "file": first["file"],
        "role": "log",
        "status": "truncated" if cut_off else "read",
        "note": "; ".join(filter(None, (cut_off, note))) or None,
        "_identity": f"{log.digest} {_occasion(first)} {first['commit']} {first['workspace']}",
        "_described": bool(provenance.locked) or provenance.sidecar != NO_SIDECAR,
    }


def _occasion(first: RunRow) -> str:
    """What tells a log from another of the same bytes, such as a failure that has come back."""
    time, source = first["started_at"], first["time_source"]
    moment = time.timestamp() if time and source != "mtime" else None
    is_exact = moment is not None and (source == "log" or moment % 86_400)
    numbers = [] if is_exact else _NUMBER.findall(first["file"])
    return f"{moment} {numbers}"


def _run_row(run_id: str, file: str, run: Run, provenance: Provenance) -> RunRow:
    started_at, time_source = provenance.time_of(run)
    workspace, workspace_source = provenance.workspace_of(run)
    added, changed, destroyed = run.counts
    planned = run.planned_attributes if run.command == "plan" else None
    is_apply = run.applying and run.command != "test"
    labels, commit = provenance.labels, provenance.commit
    return {
        "run_id": run_id,
        "file": file,
        "line": run.line,
        "started_at": started_at,
        "time_source": time_source,
        "workspace": workspace and printable(workspace),
        "workspace_source": workspace_source,
        "unit": run.unit and printable(run.unit),
        "commit": commit,
        "url": provenance.sidecar.url or (run.url and web_link(run.url)),
        "engine": run.engine,
        "engine_version": run.engine_version,
        "command": run.command,
        "outcome": run.outcome,
        "added": added,
        "changed": changed,
        "destroyed": destroyed,
        "simulated": provenance.sidecar.simulated,
        "is_partial": run.is_partial,
        "_folder": provenance.folder_around(run),
        "_job": provenance.job_of(run),
        "_directory": run.directory and printable(run.directory),
        "_selected": run.selected and printable(run.selected),
        "_pipeline": commit or provenance.steps_folder,
        "_needs_plan": is_apply and not run.has_plan,
        "_is_saved": run.saved,
        "_is_document": run.form == "document",
        "_progressed": run.progressed,
        "_streamed_from": run.url,
        "_planned_attributes": _by_safe_address(planned) if planned else None,
        "_labels": json.dumps(labels) if labels else None,
    }


def _safe(address: str | None) -> str | None:
    return address and without_secret_keys(address)


def _by_safe_address(attributes: dict[str, tuple[str, ...]]) -> str:
    return json.dumps({_safe(address): names for address, names in attributes.items()})


def _provider_rows(run_id: str, run: Run, providers: Providers) -> Iterator[ProviderRow]:
    """The providers that are named, and then those that only a resource's type implies."""
    unblamed = [found.address or "" for found in run.inconsistencies if not found.provider]
    types = dict.fromkeys(map(resource_type, [*run.changes, *unblamed]))
    names = [providers.of_type(type_name) for type_name in types]
    names += map(providers.behind, run.deprecations)
    used = dict(providers.named)
    for name in names:
        if name and name not in used:
            used[name] = ProviderFacts(implied="/" not in name)
    unchanged = defaultdict(list)
    for type_name in sorted(run.unchanged_types):
        unchanged[providers.of_type(type_name.removeprefix("data."))].append(type_name)
    for name, known in used.items():
        yield {
            "run_id": run_id,
            "provider": name,
            "version": known.version,
            "version_source": known.source,
            "unchanged_types": " ".join(unchanged.get(name, ())),
            "_implied": known.implied,
        }


def _change_rows(
    run_id: str, run: Run, providers: Providers, states: States
) -> Iterator[ChangeRow]:
    for address, change in run.changes.items():
        safe_address, type_name, module = _parts_of(address)
        keys = change.keys
        yield {
            "run_id": run_id,
            "address": safe_address,
            "resource_type": type_name,
            "provider": providers.of_type(type_name),
            "action": change.action,
            "status": change.status,
            "seconds": change.seconds,
            "module": module,
            "resource_state": states.get(address),
            "line": change.line,
            "attributes": " ".join(change.attributes),
            "reason": change.reason,
            "keys": " ".join(keys.paths) if keys else None,
            "is_computed": keys.are_computed if keys else False,
            "known_values": keys.known_values if keys else 0,
            "moved_from": change.moved_from and without_secret_keys(change.moved_from),
        }


@lru_cache(maxsize=2**14)  # each run of a workspace has much the same addresses
def _parts_of(address: str) -> tuple[str, str | None, str | None]:
    """The address as it may be stored, its resource type and its module."""
    return without_secret_keys(address), resource_type(address), module_of(address)


def _side_change_rows(run_id: str, run: Run) -> Iterator[SideChangeRow]:
    for change in run.side_changes:
        yield {
            "run_id": run_id,
            "line": change.line,
            "kind": change.kind,
            "address": without_secret_keys(change.address),
            "keys": change.keys and " ".join(change.keys.paths),
            "is_computed": bool(change.keys and change.keys.are_computed),
            "known_values": change.keys.known_values if change.keys else 0,
        }


def _inconsistency_rows(run_id: str, run: Run, providers: Providers) -> Iterator[InconsistencyRow]:
    for found in run.inconsistencies:
        address, type_name, _ = _parts_of(found.address or "")
        path = found.path and without_secret_keys(found.path)
        yield {
            "run_id": run_id,
            "line": found.line,
            "kind": found.kind,
            "tolerated": found.tolerated,
            "address": found.address and address,
            "resource_type": type_name,
            "provider": providers.blamed_by(found, type_name),
            "attribute": attribute_of(path),
            "path": path,
            "symptom": found.symptom,
        }


def _incident_rows(
    run_id: str, run: Run, providers: Providers, states: States
) -> Iterator[IncidentRow]:
    """A row for each resource with fatal inconsistencies."""
    fatal: dict[str | None, list[Inconsistency]] = defaultdict(list)
    for found in run.fatal:
        fatal[found.address].append(found)
    finished = [change.action for change in run.changes.values() if change.status == "done"]
    follows_update = "update" in finished
    with_other_error = {error.address for error in run.errors if error.address}
    for address, inconsistencies in fatal.items():
        change = run.changes.get(address or "")
        incident = Incident(
            inconsistencies,
            action=change.action if change else None,
            symptoms={found.symptom for found in inconsistencies},
            follows_update=follows_update,
            has_other_error=address in with_other_error,
            diff=run.failed_diffs.get(address or "", ""),
        )
        yield _incident_row(run_id, run, incident, providers, states[address])


def _incident_row(
    run_id: str, run: Run, incident: Incident, providers: Providers, state: str | None
) -> IncidentRow:
    inconsistencies = incident.inconsistencies
    first = inconsistencies[0]
    type_name = resource_type(first.address or "")
    named = {attribute_of(found.path) for found in inconsistencies}
    attributes = sorted(filter(None, named))
    about_action = "action_changed" in incident.symptoms or incident.turned_unknown > 1
    planned = run.planned_attributes.get(first.address or "")
    cause, evidence = diagnose(incident)
    return {
        "run_id": run_id,
        "line": first.line,
        # The least, not the first: the engine's order of errors varies from run to run.
        "kind": min(found.kind for found in inconsistencies),
        "phase": "apply" if run.applying else "plan",
        "address": _safe(first.address),
        "resource_type": type_name,
        "provider": providers.blamed_by(first, type_name),
        "key_attribute": ACTION if about_action else min(attributes, default=None),
        "attributes": " ".join(attributes),
        "symptoms": " ".join(sorted(incident.symptoms)),
        "planned_attributes": None if planned is None else " ".join(planned),
        "cause": cause,
        "evidence": evidence,
        "module": module_of(first.address or ""),
        "resource_state": state,
        "_cause_by_action": None if incident.action else _cause_by_action(incident),
    }


def _cause_by_action(incident: Incident) -> str:
    """As JSON, the diagnosis under each action that a plan in another log may turn out to have."""
    actions = ("create", "update", "replace", "delete")
    return json.dumps({action: diagnose(incident._replace(action=action)) for action in actions})


def _error_rows(run_id: str, run: Run) -> Iterator[ErrorRow]:
    for error in run.errors:
        summary = summarise(error.summary, error.detail)
        # An outage strikes any resource, and a refusal is about one argument.
        argument = (error.resource_type, error.attribute) if error.kind != "other" else ()
        yield {
            "run_id": run_id,
            "line": error.line,
            "summary": summary,
            "address": _safe(error.address),
            "resource_type": error.resource_type,
            "attribute": error.attribute,
            "kind": error.kind,
            "category": error.category,
            "provider_bug": is_provider_bug(error.summary, error.detail),
            "config_file": error.config_file and printable(without_tokens(error.config_file)),
            "config_line": error.config_line,
            "provider": error.provider,
            "failure_id": ids.id_of(ids.ERROR, error.category, summary, *argument),
        }


def _deprecation_rows(run_id: str, run: Run, providers: Providers) -> list[DeprecationRow]:
    """One row for each thing to mend, though every phase and instance repeats its warning."""
    rows: dict[tuple[str | None, ...], DeprecationRow] = {}
    for found in run.deprecations:
        row = DeprecationRow(
            run_id=run_id,
            line=found.line,
            address=_safe(found.address),
            resource_type=found.resource_type,
            provider=providers.behind(found),
            attribute=found.attribute,
            summary=scrub(found.summary),
            folded=found.folded,
            config_file=found.config_file and printable(without_tokens(found.config_file)),
            config_line=found.config_line,
        )
        block = attribute_of(found.address)  # that is, without keys
        key = (block, found.resource_type, row["provider"], found.attribute, row["summary"])
        first = rows.setdefault(key, row)
        first["folded"] = max(first["folded"], found.folded)
    return list(rows.values())
