"""A simulated fleet's runs, as logs or straight as the tables that those logs would give."""

import json
import random
import textwrap
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import NamedTuple

import pandas as pd

from tfstats import History, schema
from tfstats.common.frames import conform
from tfstats.history import from_tables

NAME, PROVIDER = "demo", "example/demo"
OLD, NEW, ENGINE = "5.40.0", "6.2.0", "1.11.4"
START = datetime(2026, 1, 5, tzinfo=UTC)  # a Monday
RETRY = 10 / (24 * 60)  # ten minutes, in days
# Failures that are no inconsistency stand in an attribute's place.
REJECTED, TYPO, LOCKED = "(rejected)", "(typo)", "(locked)"
DOWN, DENIED, CRASH, STALE = "(down)", "(denied)", "(crash)", "(stale)"
CUT_OFF = "(cut off)"  # in mid-apply; only the tables can be given this
_ERRORS = {  # the heading and the category of each
    REJECTED: ("Unsupported argument", "configuration"),
    TYPO: ("Unsupported argument", "configuration"),
    LOCKED: ("Error acquiring the state lock", "lock"),
    DOWN: ("Service Unavailable", "unavailable"),
    DENIED: ("AccessDenied", "permission"),
    CRASH: ("Plugin did not respond", "crash"),
    STALE: ("Saved plan is stale", "stale_plan"),
}
BEFORE_ANY_CHANGE = [REJECTED, TYPO, LOCKED, DOWN, STALE]


class Apply(NamedTuple):
    workspace: str | None
    time: float  # days since START
    commit: int
    version: str | None
    resource: str
    attribute: str | None  # on which it failed; None if it succeeded
    engine: str = ENGINE
    module: str | None = None  # the version of the module that holds the resource
    action: str | None = "update"  # or `replace`; None if there is nothing to change
    command: str = "apply"  # or `plan`
    trigger: str | None = None  # the label; a run that has one also echoes its command


def retries(rng: random.Random) -> int:
    """How many applies one failure takes: mostly one, and now and then a dozen."""
    return min(12, int(rng.paretovariate(1.3)))


def as_history(fleet: list[Apply]) -> History:
    """The tables that the fleet's logs would give, without the cost of writing and reading them."""
    rows = pd.DataFrame(fleet).astype(
        dict.fromkeys(["workspace", "attribute", "module", "trigger"], "str")
    )
    is_cut_off = rows["attribute"] == CUT_OFF
    failed, early = (
        rows["attribute"].notna() & ~is_cut_off,
        rows["attribute"].isin(BEFORE_ANY_CHANGE),
    )
    is_other = rows["attribute"].isin(list(_ERRORS))
    types, in_module = f"{NAME}_" + rows["resource"], rows["module"].notna()
    rows = rows.assign(
        run_id=rows.index.astype(str),
        file="simulated.log",
        line=1,
        started_at=(START + pd.to_timedelta(rows["time"], "D")).dt.round("us"),
        time_source="sidecar",
        workspace_source=rows["workspace"].mask(rows["workspace"].notna(), "sidecar"),
        engine_version=rows["engine"],
        engine="terraform",
        command=rows["command"].mask(early & rows["trigger"].isna()),
        is_draft=_is_draft(rows),
        outcome=failed.map({True: "failed", False: "succeeded"}).mask(is_cut_off, "incomplete"),
        status=failed.map({True: "failed", False: "done"}).mask(
            rows["command"] == "plan", "planned"
        ),
        provider=PROVIDER,
        provider_version=rows["version"],
        module_version=rows["module"],
        module=rows["module"].mask(in_module, "service"),
        address=in_module.map({True: "module.service.", False: ""}) + types + ".main",
        resource_type=types,
        attributes=(rows["action"] == "replace").map({True: "zone", False: ""}),
        keys="zone",
        is_computed=False,
        known_values=1,
        kind="final_plan",
        phase="apply",
        key_attribute=rows["attribute"],
        problem_id="p" + rows["resource"] + "." + rows["attribute"],
        tolerated=False,
        is_partial=False,
        simulated=True,
    )
    modules = rows[in_module].assign(source="example/service", version=rows["module_version"])
    parts = {
        "runs": rows,
        "providers": rows,
        "changes": rows[~early & rows["action"].notna()],
        "inconsistencies": rows[failed & ~is_other],
        "incidents": rows[failed & ~is_other],
        "errors": _errors(rows[is_other]),
        "modules": modules[modules["module"].notna()],
    }
    tables = {
        name: conform(name, parts.get(name, rows[:0]).reindex(columns=list(columns)))
        for name, columns in schema.TABLES.items()
    }
    if rows["trigger"].notna().any():
        tables["runs"]["trigger"] = rows["trigger"]
    return from_tables(tables)


def _is_draft(rows: pd.DataFrame) -> pd.Series:
    is_apply = (rows["command"] == "apply") & ~rows["attribute"].isin(BEFORE_ANY_CHANGE)
    applied = pd.MultiIndex.from_frame(rows.loc[is_apply, ["workspace", "commit"]])
    is_applied = pd.MultiIndex.from_frame(rows[["workspace", "commit"]]).isin(applied)
    is_known = rows["trigger"].notna() | is_applied
    return (rows["trigger"] == "pull_request").astype("boolean").where(is_known)


def _errors(rows: pd.DataFrame) -> pd.DataFrame:
    fault = rows["attribute"]
    is_refusal, slips = fault.isin([REJECTED, TYPO]), "slip_" + rows["commit"].astype("str")
    table = rows.assign(
        summary=fault.map({name: heading for name, (heading, _) in _ERRORS.items()}),
        category=fault.map({name: category for name, (_, category) in _ERRORS.items()}),
        kind=is_refusal.map({True: "rejected", False: "other"}),
        provider_bug=False,
        provider=None,
        address=rows["address"].mask(is_refusal | fault.isin([LOCKED, STALE])),
        resource_type=rows["resource_type"].mask(fault.isin([LOCKED, STALE])),
        attribute=slips.mask(fault == REJECTED, "legacy").where(is_refusal),
    )
    return table.assign(failure_id="f" + table["summary"] + table["attribute"].fillna(""))


def _log_text(apply: Apply) -> str:
    """The log of one `init`, and then a `plan` or an `apply -auto-approve`, with no colour."""
    kind = f"{NAME}_{apply.resource}"
    address, modules = f"{kind}.main", ""
    if apply.module:
        address = f"module.service.{address}"
        modules = (
            "Initializing modules...\n"
            f"Downloading registry.terraform.io/example/service/{NAME} {apply.module} "
            "for service...\n- service in .terraform/modules/service\n"
        )
    head = (
        f"Terraform v{apply.engine}\non linux_amd64\n{modules}Initializing provider plugins...\n"
        f"- Installing example/{NAME} v{apply.version}...\n"
        f"- Installed example/{NAME} v{apply.version} (unauthenticated)\n\n"
        "Terraform has been successfully initialized!\n\n"
    )
    if apply.trigger:
        head += f"$ terraform {apply.command} {'tfplan' if apply.command == 'apply' else ''}\n"
    if apply.attribute in BEFORE_ANY_CHANGE:
        return head + _error_text(apply, kind, address)
    verb, forces = "will be updated in-place", ""
    if apply.action == "replace":
        verb, forces = "must be replaced", " # forces replacement"
    head += (
        f"Terraform will perform the following actions:\n\n  # {address} {verb}\n"
        f'  ~ resource "{kind}" "main" {{\n'
        f'      ~ zone = "{apply.commit}" -> "{apply.commit + 1}"{forces}\n    }}\n\n'
        "Plan: 0 to add, 1 to change, 0 to destroy.\n"
        if apply.action
        else "No changes. Your infrastructure matches the configuration.\n"
    )
    if apply.command == "plan":
        return head
    if apply.attribute:
        return head + _error_text(apply, kind, address)
    progress = f"{address}: Modifying... [id=main]\n{address}: Modifications complete after 1s\n"
    if apply.action == "replace":
        steps = ("Destroying...", "Destruction complete", "Creating...", "Creation complete")
        progress = "".join(f"{address}: {step}\n" for step in steps)
    changed = int(bool(apply.action))
    summary = f"\nApply complete! Resources: 0 added, {changed} changed, 0 destroyed.\n"
    return head + progress * changed + summary


def _error_text(apply: Apply, kind: str, address: str) -> str:
    if apply.attribute == LOCKED:
        return "Error: Error acquiring the state lock\n\nError message: lock is held\n"
    if apply.attribute == STALE:
        return "Error: Saved plan is stale\n\nThe given plan file can no longer be applied.\n"
    if apply.attribute in (REJECTED, TYPO):
        argument = "legacy" if apply.attribute == REJECTED else f"slip_{apply.commit}"
        return (
            f'Error: Unsupported argument\n\n  on main.tf line 3, in resource "{kind}" "main":\n'
            f'   3:   {argument} = true\n\nAn argument named "{argument}" is not expected here.\n'
        )
    if apply.attribute in _ERRORS:
        started = f"{address}: Modifying... [id=main]\n" * (apply.attribute != DOWN)
        return f"{started}\nError: {_ERRORS[apply.attribute][0]}\n\n  with {address},\n"
    detail = (
        f"When expanding the plan for {address} to include new values learned so far during "
        f'apply, provider "registry.terraform.io/example/{NAME}" produced an invalid new value '
        f"for .{apply.attribute}: was known, but now unknown."
    )
    wrapped = textwrap.fill(detail, 77, break_long_words=False, break_on_hyphens=False)
    return (
        f"\nError: Provider produced inconsistent final plan\n\n{wrapped}\n\n"
        "This is a bug in the provider, which should be reported in the provider's own\n"
        "issue tracker.\n"
    )


def _with_bystanders(text: str, count: int) -> str:
    """The log, in which more resources are refreshed, and are updated if anything is."""
    names = [f"{NAME}_extra.item{number}" for number in range(count)]
    heading, summary = "Terraform will perform the following actions:\n\n", "\nApply complete!"
    refreshed = "".join(f"{name}: Refreshing state... [id=1]\n" for name in names)
    if heading not in text:
        return text.replace("No changes.", refreshed + "No changes.")
    diff = '  ~ resource "extra" "item" {\n      ~ size = 1 -> 2\n    }\n\n'
    planned = "".join(f"  # {name} will be updated in-place\n{diff}" for name in names)
    steps = ("Modifying... [id=1]", "Modifications complete after 1s")
    applied = "".join(f"{name}: {step}\n" for name in names for step in steps)
    return text.replace(heading, refreshed + heading + planned).replace(summary, applied + summary)


def write_logs(folder: Path, fleet: list[Apply], bystanders: int = 0) -> None:
    """Write each apply's log and sidecar. Those of unknown workspace lie together in `folder`."""
    for number, apply in enumerate(fleet):
        facts = {
            "started_at": (START + timedelta(days=apply.time)).isoformat(),
            "commit": f"{apply.commit + 0xA000000:x}",
            "workspace": apply.workspace,
            "labels": apply.trigger and {"trigger": apply.trigger},
        }
        path = folder / (apply.workspace or "") / f"{number:05}.log"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(_with_bystanders(_log_text(apply), bystanders))
        sidecar = {name: value for name, value in facts.items() if value}
        path.with_name(f"{path.name}.meta.json").write_text(json.dumps(sidecar))
