"""Recorded logs, and small made-up ones."""

import json
import textwrap
from datetime import date, timedelta
from pathlib import Path

from tfstats.common.addresses import implied_provider, resource_type
from tfstats.common.frames import records

LOGS = Path(__file__).parent / "logs"
NAMES = sorted(path.stem for path in LOGS.glob("*.log"))
SECRETS = ("AKIAIOSFODNN7EXAMPLE", "CANARY-hunter2-7f3a")
BUG = "This is a bug in the provider, which should be reported in the provider's own issue tracker."
HEADING = "Error: Provider produced inconsistent final plan"


def recorded(name):
    return (LOGS / f"{name}.log").read_bytes().decode()


def rows(table, *columns):
    return [tuple(row[column] for column in columns) for row in records(table)]


def diagnostic(heading, detail, width=77):
    paragraphs = (
        textwrap.fill(text, width, break_long_words=False, break_on_hyphens=False)
        for text in (detail, BUG)
    )
    return f"\n{heading}\n\n" + "\n\n".join(paragraphs) + "\n"


def final_plan(sentence=".ami: was known, but now unknown", address="aws_instance.web", width=77):
    provider = implied_provider(resource_type(address))
    return diagnostic(
        HEADING,
        f"When expanding the plan for {address} to include new values learned so far during apply, "
        f'provider "registry.terraform.io/hashicorp/{provider}" produced an invalid new value for '
        f"{sentence}.",
        width,
    )


def after_apply(sentence, address="aws_instance.web"):
    return diagnostic(
        "Error: Provider produced inconsistent result after apply",
        f'When applying changes to {address}, provider "provider[\\"registry.terraform.io/hashicorp/'
        f'aws\\"]" produced an unexpected new value: {sentence}.',
    )


def init(version="5.40.0", provider="aws", engine="1.11.4"):
    return (
        f"Terraform v{engine}\nInitializing provider plugins...\n"
        f"- Installed hashicorp/{provider} v{version} (signed by HashiCorp)\n"
    )


def plan(*addresses, verb="will be updated in-place"):
    changes = "".join(
        f'  # {address} {verb}\n  ~ resource "a" "b" {{\n      ~ size = 1 -> 2\n    }}\n\n'
        for address in addresses or ["aws_instance.web"]
    )
    return (
        f"Terraform will perform the following actions:\n\n{changes}"
        "Plan: 0 to add, 1 to change, 0 to destroy.\n"
    )


def modified(address="aws_instance.web"):
    return f"{address}: Modifying... [id=i-1]\n{address}: Modifications complete after 1m2s\n"


COMPLETE = "\nApply complete! Resources: 0 added, 1 changed, 0 destroyed.\n"
SAVED = "\nSaved the plan to: tfplan\n"


def apply(fails=False, version="5.40.0", address="aws_instance.web", engine="1.11.4"):
    """`fails` is True, or the sentence to fail with."""
    head = init(version, address.split("_")[0], engine) if version else ""
    if not fails:
        return head + plan(address) + modified(address) + COMPLETE
    sentence = ".ami: was known, but now unknown" if fails is True else fails
    return head + plan(address) + final_plan(sentence, address)


PASS, FAIL = apply(), apply(True)
OTHER_ERROR = (
    init() + plan() + "aws_instance.web: Modifying...\nError: boom\n  with aws_instance.web,\n"
)


def write(folder, name, text, **sidecar):
    path = folder / name
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(text if isinstance(text, bytes) else text.encode())
    if sidecar:
        path.with_name(path.name + ".meta.json").write_text(json.dumps(sidecar))
    return path


def write_days(folder, workspace, logs, first="2026-03-02", commits=None):
    """One log a day, each on a commit of its own unless `commits` says otherwise."""
    for number, text in enumerate(logs):
        day = date.fromisoformat(first) + timedelta(days=number)
        commit = commits[number] if commits else f"{first}-{number}"
        facts = {"started_at": f"{day}T09:00:00Z", "workspace": workspace, "commit": commit}
        write(folder, f"{workspace}/{day}.log", text, **facts)


HISTORIES = Path(__file__).parent / "histories"
LOCKED = "Error: Error acquiring the state lock\n\nError message: lock is held\n"
STALE = "$ terraform apply tfplan\n\nError: Saved plan is stale\n\nThe state was changed.\n"
CLEAN_PLAN = "$ terraform plan\n\nNo changes. Your infrastructure matches the configuration.\n"


def failing_on(heading):
    return OTHER_ERROR.replace("boom", f"updating instance: api error {heading}")


def write_jobs(folder, workspace, jobs, first="2026-03-02"):
    """One job a day. Each is a log, or a log and its trigger."""
    for number, job in enumerate(jobs):
        text, trigger = (job, None) if isinstance(job, str) else job
        day = date.fromisoformat(first) + timedelta(days=number)
        facts = {"started_at": f"{day}T09:00:00Z", "workspace": workspace, "commit": f"c{number}"}
        labels = {"trigger": trigger} if trigger else {}
        write(folder, f"{workspace}/{day}.log", text, **facts, labels=labels)


def refusal(argument="legacy", kind="aws_instance"):
    return (
        f'Error: Unsupported argument\n\n  on main.tf line 3, in resource "{kind}" "web":\n'
        f'   3:   {argument} = true\n\nAn argument named "{argument}" is not expected here.\n'
    )


def deprecation(argument="vpc", kind="aws_eip", folded=0):
    more = f"(and {folded} more similar warnings elsewhere)\n\n" if folded else ""
    return (
        f"\nWarning: Argument is deprecated\n\n  with {kind}.web,\n"
        f'  on main.tf line 5, in resource "{kind}" "web":\n   5:   {argument} = true\n\n'
        f"{argument} is deprecated.\n\n{more}"
    )
