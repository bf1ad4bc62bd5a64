"""Small made-up runs on either side of an upgrade of hashicorp/aws from 5.40.0 to 6.0.0."""

from logbook import COMPLETE, OTHER_ERROR, PASS, SAVED, apply, init, plan, refusal, write_days

import tfstats
from tfstats.pages import Upgrade

OLD, NEW, WEB = "5.40.0", "6.0.0", "aws_instance.web"
PASS_NEW, FAIL_NEW = apply(False, NEW), apply(True, NEW)
REFUSED, PLANNED = init(NEW) + refusal(), init(NEW) + plan() + SAVED
BOOM = OTHER_ERROR.replace(OLD, NEW)
IDLE = init(NEW) + COMPLETE.replace("1 changed", "0 changed")
HUNG = PASS_NEW.partition("aws_instance.web: Modifications complete")[0]
NO_CHANGES = "$ terraform plan\n\nNo changes. Your infrastructure matches the configuration.\n"


def replacing(address=WEB, attribute="ami", *, applied=False, verb="must be replaced"):
    """A plan that replaces one resource, and perhaps its apply, with no `init` before it."""
    text = (
        f'Terraform will perform the following actions:\n\n  # {address} {verb}\n-/+ resource "a" "b" {{\n'
        f"      ~ {attribute} = 1 -> 2 # forces replacement\n    }}\n\n"
        "Plan: 1 to add, 0 to change, 1 to destroy.\n"
    )
    steps = (
        "Destroying...",
        "Destruction complete after 1s",
        "Creating...",
        "Creation complete after 1s",
    )
    return text + (
        "".join(f"{address}: {step}\n" for step in steps) + COMPLETE if applied else SAVED
    )


def deleting(address=WEB):
    because = "will be destroyed\n  # (because it is not in configuration)"
    return plan(address, verb=because).replace("1 to change, 0 to", "0 to change, 1 to") + SAVED


def failing(heading, address=WEB):
    """An apply that fails on an ordinary error, with no `init` before it."""
    return f"{plan(address)}{address}: Modifying...\n\nError: {heading}\n\n  with {address},\n"


def installed(provider, version):
    return f"- Installed hashicorp/{provider} v{version} (signed by HashiCorp)\n"


def module(version, name="service"):
    return f"Initializing modules...\nDownloading registry.terraform.io/acme/{name}/aws {version} for {name}...\n"


def review_with(folder, *logs, others=None):
    return upgrade_with(folder, *logs, others=others).review


def review_of(folder, workspaces, *subject):
    return upgrade_of(folder, workspaces, *subject).review


def upgrade_with(folder, *logs, others=None):
    """The upgrade of four healthy workspaces, and of one that runs `logs` after ten good applies."""
    fleet = folder / "others" if others else folder.with_name("healthy")  # which tests share
    for number in range(0 if fleet.exists() else 4):
        write_days(fleet, f"ws{number}", others or [PASS] * 30 + [PASS_NEW] * 30)
    write_days(folder, "own", [PASS] * 10 + list(logs))
    history = tfstats.load([folder] if others else [folder, fleet])
    return Upgrade(history, "aws", "5", "6", tolerance=0.05)


def upgrade_of(folder, workspaces, *subject):
    """The upgrade of some workspaces, each of which makes one of its runs a day."""
    for name, logs in workspaces.items():
        write_days(folder, name, logs)
    return Upgrade(tfstats.load(folder), *subject or ("aws", "5", "6"), tolerance=0.05)


def states(review):
    return dict(zip(review.rollout["workspace"], review.rollout["state"], strict=True))
