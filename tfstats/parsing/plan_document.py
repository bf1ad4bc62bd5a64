"""Read a plan as `terraform show -json` prints it. None of its plain values is kept."""

import json
import re
from collections.abc import Iterable
from contextlib import suppress
from typing import Any

from tfstats.common import saved_files
from tfstats.common.addresses import ADDRESS, provider_name, typed_as
from tfstats.common.times import find_stamp
from tfstats.common.versions import VERSION
from tfstats.errors import TfstatsError
from tfstats.parsing.diffs import child_path, keys_of
from tfstats.parsing.records import Change, ChangedKeys, OtherError, Run, SideChange

Json = Any

# The second branch is for keys that have been sorted. setup-terraform prints its command first.
_OPENING = re.compile(
    r"""
    (?:\[command\][^\n]{0,999}\n)? \s*+ (?= \{ \s*+ "
    (?: format_version" [^{]{0,99} "(?:variables|planned_values|resource_changes|configuration)"
      | (?:applyable|complete)": \s*+ (?:true|false)
      | checks": \s*+ \[ \s*+ \{ \s*+ "address"
      | configuration": \s*+ \{ \s*+ "(?:provider_config|root_module)"
    ))
    """,
    re.VERBOSE,
)
_ACTIONS = {
    ("create",): "create",
    ("read",): "read",
    ("update",): "update",
    ("delete",): "delete",
    ("delete", "create"): "replace",
    ("create", "delete"): "replace",
    ("create", "forget"): "replace",  # Terraform's order
    ("forget", "create"): "replace",  # and OpenTofu's
    ("forget",): "remove",
}
_REASONS = {
    "replace_because_tainted": "tainted",
    "replace_by_request": "requested",
    "replace_by_triggers": "triggered",
}
_ABSENT = object()  # a key that a map lacks, which is not the same as one that holds null


def is_plan_document(start: str) -> bool:
    return bool(_OPENING.match(start))


def read_plan_document(texts: Iterable[str]) -> Run:
    """The plan in a file that starts as one. If the rest is missing or amiss, it is incomplete."""
    text = _whole(texts)
    run = Run(line=1, command="plan", outcome="incomplete", form="document")
    try:
        document, _ = json.JSONDecoder().raw_decode(text, text.index("{", _start_of(text)))
        _read(document, run)
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
        return run
    run.outcome = "succeeded"
    if document.get("errored"):  # the error itself was only printed
        run.outcome, run.failed = "failed", True
        run.errors.append(OtherError("the plan ended in an error", None, run.line))
    return run


def _start_of(text: str) -> int:
    opening = _OPENING.match(text)
    return opening.end() if opening else 0


def _whole(texts: Iterable[str]) -> str:
    parts, size, limit = [], 0, saved_files.PLAN_DOCUMENT
    for text in texts:
        parts.append(text)
        size += len(text)
        limit.check(size)
    return "".join(parts)


def _read(document: Json, run: Run) -> None:
    if "format_version" not in document:
        raise TfstatsError("not a plan")
    version = re.fullmatch(VERSION, str(document.get("terraform_version")))
    run.engine_version = version and version[0]
    run.engine = _engine_of(document)
    run.started_at = find_stamp(str(document.get("timestamp")))
    run.is_partial = document.get("complete") is False and not document.get("errored")
    run.planning = run.planned = run.saved = True
    for resource in document.get("resource_changes") or ():
        _add_resource(resource, run)
    actions = [change.action for change in run.changes.values()]
    deposed = sum(side.kind == "deposed" for side in run.side_changes)
    replaced = actions.count("replace")
    run.counts = (
        actions.count("create") + replaced,
        actions.count("update"),
        actions.count("delete") + replaced + deposed,
    )
    run.side_changes += _side_changes(document)


def _engine_of(document: Json) -> str | None:
    """OpenTofu calls its version `terraform_version` too, but has no `applyable`."""
    configured = document.get("configuration", {}).get("provider_config", {}).values()
    hosts = {provider.get("full_name", "").partition("/")[0] for provider in configured}
    if "applyable" in document:
        return "terraform"
    if "registry.opentofu.org" in hosts:
        return "opentofu"
    return "terraform" if "registry.terraform.io" in hosts else None


def _add_resource(resource: Json, run: Run) -> None:
    address, change = _address(resource["address"]), resource["change"]
    moved_from = resource.get("previous_address")
    if provider := provider_name(resource.get("provider_name", "")):
        run.provider_of_type[resource["type"]] = provider
    if change["actions"] != ["no-op"]:
        action = _ACTIONS.get(tuple(change["actions"]), "update")
    elif change.get("importing"):
        action = "import"
    elif moved_from:  # the console names a move by its old address
        action, address, moved_from = "move", _address(moved_from), None
    else:
        run.unchanged_types.add(typed_as(address))
        return
    if resource.get("deposed") and address in run.changes:
        run.side_changes.append(SideChange("deposed", address, run.line))
        return
    planned = run.changes[address] = Change(action, run.line)
    planned.moved_from = moved_from and _address(moved_from)
    reason = resource.get("action_reason", "")
    planned.reason = "removed" if reason.startswith("delete_because") else _REASONS.get(reason)
    if action in ("create", "update", "replace"):
        planned.keys = _keys(change, is_creation=action == "create")
        names = tuple(sorted({path.partition(".")[0] for path in planned.keys.paths}))
        run.planned_attributes[address] = names
        if action == "update":
            planned.attributes = names
    if action == "replace":
        forcing = {child_path("", path[0]) for path in change.get("replace_paths", ()) if path}
        planned.attributes = tuple(sorted(forcing))


def _side_changes(document: Json) -> list[SideChange]:
    found = []
    for name, change in (document.get("output_changes") or {}).items():
        if change["actions"] != ["no-op"]:
            keys = _keys(change, name)
            kind = "removed_output" if change["actions"] == ["delete"] else "output"
            found.append(SideChange(kind, child_path("output", name), 1, keys))
    for check in document.get("checks") or ():
        if check["status"] in ("fail", "error") and check["address"]["kind"] == "check":
            problems = sum(len(each.get("problems") or ()) for each in check.get("instances") or ())
            address = child_path("check", check["address"]["name"])
            found += [SideChange("check", address, 1)] * max(problems, 1)
    for action in document.get("action_invocations") or ():
        found.append(SideChange("action", _address(f"action.{action['type']}.{action['name']}"), 1))
    for deferred in document.get("deferred_changes") or ():
        found.append(SideChange("deferred", _address(deferred["resource_change"]["address"]), 1))
    return found


def _address(text: str) -> str:
    if not re.match(ADDRESS, text):
        raise TfstatsError("not an address")
    return text


def _keys(change: Json, root: str = "", *, is_creation: bool = False) -> ChangedKeys:
    leaves: dict[str, bool] = {}
    marks = [change.get("before_sensitive"), change.get("after_sensitive")]
    before, after = change.get("before"), change.get("after")
    path = root and child_path("", root)
    _add_leaves(leaves, path, before, after, change.get("after_unknown"), marks, is_top=not root)
    if is_creation:
        leaves = {path: False for path, is_unknown in leaves.items() if not is_unknown}
    return keys_of(leaves, _known_values(before, after, change.get("after_unknown")))


def _known_values(before: Json, after: Json, unknown: Json) -> int:
    """How many leaves differ and are already known, those of encoded JSON included."""
    if unknown is True or before == after:
        return 0
    before, after = _decoded(before), _decoded(after)
    steps = _steps_in(before, after, unknown)
    if not steps:
        return int(any(value not in (None, _ABSENT, [], {}) for value in (before, after)))
    return sum(
        _known_values(_at(before, step), _at(after, step), _at(unknown, step)) for step in steps
    )


def _decoded(value: Json) -> Json:
    if isinstance(value, str) and value.startswith(("{", "[")):
        with suppress(ValueError):
            return json.loads(value)
    return value


def _add_leaves(
    leaves: dict[str, bool],
    path: str,
    before: Json,
    after: Json,
    unknown: Json,
    marks: list[Json],
    *,
    is_top: bool = False,
) -> None:
    """Add where two values differ. `unknown` and the sensitive `marks` have their shape."""
    is_sensitive = any(mark is True for mark in marks) and not is_top
    if unknown is True:
        leaves[path] = not is_sensitive and leaves.get(path, True)
    elif before == after and not _holds_true(unknown) and len(set(map(_holds_true, marks))) == 1:
        return
    elif is_sensitive:  # even its keys may be secret
        leaves[path] = False
    elif steps := _steps_in(before, after, unknown):
        for step in steps:
            inner = child_path(path, step) if isinstance(step, str) else path
            values = [_at(value, step) for value in (before, after)]
            if is_top or not (isinstance(before, dict) and isinstance(after, dict)):
                values = [None if value is _ABSENT else value for value in values]
            inner_marks = [_at(mark, step) for mark in marks]
            _add_leaves(leaves, inner, values[0], values[1], _at(unknown, step), inner_marks)
    elif path and (before or after or not _is_empty_collection(before, after)):
        leaves[path] = False


def _steps_in(*values: Json) -> list[str | int]:
    """The keys or indexes that any of some values has."""
    keys = [key for value in values if isinstance(value, dict) for key in value]
    longest = max((len(value) for value in values if isinstance(value, list)), default=0)
    return [*dict.fromkeys(keys), *range(longest)]


def _at(value: Json, step: str | int) -> Json:
    if isinstance(value, dict):
        return value.get(step, _ABSENT)
    is_within = isinstance(value, list) and isinstance(step, int) and step < len(value)
    return value[step] if is_within else _ABSENT


def _holds_true(marks: Json) -> bool:
    if isinstance(marks, dict | list):
        return any(map(_holds_true, marks.values() if isinstance(marks, dict) else marks))
    return marks is True


def _is_empty_collection(before: Json, after: Json) -> bool:
    """Whether a new object only lacks some blocks, which the console does not show."""
    return before is None and after == []
