"""What a run left of a resource. `untouched` must be earned."""

import pytest
from hypothesis import given
from hypothesis import strategies as st
from logbook import (
    COMPLETE,
    SAVED,
    after_apply,
    diagnostic,
    final_plan,
    modified,
    plan,
    rows,
    write,
)
from parsed import error, runs_in, situation

import tfstats
from tfstats.parsing.changes import resource_states

WEB = "aws_instance.web"
FAILS = final_plan()
INVALID = diagnostic(
    "Error: Provider produced invalid plan",
    f'Provider "aws" planned an invalid value for {WEB}.ami: planned value cty.True for a '
    "non-computed attribute.",
)
MISMATCH = f"Error applying plan:\n\n* {WEB}: diffs didn't match during apply.\n"
REFRESHED = f"{WEB}: Refreshing state... [id=i-1]\n"
DESTROYING, GONE = f"{WEB}: Destroying... [id=i-1]\n", f"{WEB}: Destruction complete after 1s\n"
DEPOSED = f"{WEB} (deposed object 1a2b3c4d): Destroying... [id=i-0]\n{GONE}"
CREATED = f"{WEB}: Creating...\n{WEB}: Creation complete after 1s\n"
OTHER = modified("aws_eip.a")
COUNTS = "Plan: 1 to add, 0 to change, 1 to destroy.\n"
JSON_REPLACE = f"{WEB}: Plan to replace\n{COUNTS}"


def replacing(order="-/+", address=WEB):
    return (
        f"Terraform will perform the following actions:\n\n  # {address} must be replaced\n"
        f'{order} resource "aws_instance" "web" {{\n      ~ ami = 1 -> 2\n    }}\n\n{COUNTS}'
    )


def states_in(text):
    return [resource_states(run)[found.address] for run in runs_in(text) for found in run.fatal]


CASES = {
    "update": (plan() + FAILS, "untouched"),
    "saved update": (plan() + SAVED + FAILS, "untouched"),
    "create before destroy": (replacing("+/-") + SAVED + FAILS, "untouched"),
    "not in a whole plan": (replacing(address="aws_eip.a") + FAILS, "untouched"),
    "json with progress": (JSON_REPLACE + OTHER + FAILS, "untouched"),
    "invalid while planning": (REFRESHED + INVALID, "untouched"),
    "replacement": (replacing() + DESTROYING + GONE + FAILS, "destroyed"),
    "start cut off": (GONE + FAILS, "destroyed"),
    "invalid while applying": (replacing() + DESTROYING + GONE + INVALID, "destroyed"),
    "after a deposed object": (replacing() + DEPOSED + DESTROYING + GONE + FAILS, "destroyed"),
    "standard error first": (FAILS + replacing() + DESTROYING + GONE, "destroyed"),
    "0.11": (DESTROYING + GONE + MISMATCH, "destroyed"),
    "result in a paste": (after_apply("Root object was present, but now absent"), "changed"),
    "destroy unfinished": (replacing() + DESTROYING + FAILS, "changed"),
    "created again": (replacing() + DESTROYING + GONE + CREATED + FAILS, "changed"),
    "old one destroyed last": (CREATED + DESTROYING + GONE + FAILS, "changed"),
    "only a deposed object": (DEPOSED + FAILS, "changed"),
    "unmarked deposed object": (plan() + DESTROYING + GONE + FAILS, "changed"),
    "paste": (FAILS, None),
    "invalid in a paste": (INVALID, None),
    "no plan": (OTHER + FAILS, None),
    "plan cut off": (COUNTS + OTHER + FAILS, None),
    "progress hidden": (replacing() + FAILS, None),
    "json with no progress": (JSON_REPLACE + FAILS, None),
    "0.11 without the module": (replacing(address=f"module.a.{WEB}") + MISMATCH, None),
}


@pytest.mark.parametrize("case", CASES)
def test_the_state_follows_from_what_the_run_did(case):
    text, state = CASES[case]
    assert states_in(text) == [state]


@pytest.mark.parametrize("planned_apart", [False, True])
@pytest.mark.parametrize(("progress", "status"), [("", "started"), (CREATED, "done")])
def test_a_replacement_is_done_only_once_it_is_created(tmp_path, planned_apart, progress, status):
    logs = [replacing() + SAVED, DESTROYING + GONE + progress + final_plan(address="aws_eip.a")]
    for day, text in enumerate(logs if planned_apart else ["".join(logs)], 1):
        write(tmp_path, str(day), text, started_at=f"2026-03-0{day}", commit="a", workspace="b")
    changes = tfstats.load(tmp_path).changes
    assert rows(changes[changes["address"] == WEB], "action", "status")[-1] == ("replace", status)


def test_a_retry_has_a_state_of_its_own():
    text = replacing() + DESTROYING + GONE + FAILS + plan(verb="will be created") + FAILS
    assert states_in(text) == ["destroyed", "untouched"]


@given(st.data())
def test_no_loss_of_lines_makes_a_destroyed_resource_untouched(data):
    lines = (REFRESHED + replacing() + OTHER + DESTROYING + GONE).splitlines(keepends=True)
    kept = [line for line in lines if data.draw(st.booleans())]
    assert states_in("".join(kept) + FAILS) in (["destroyed"], ["changed"], [None])


@pytest.mark.parametrize(
    ("planned", "states"), [(plan(), ["untouched", None]), (replacing(), [None, None])]
)
def test_a_plan_in_another_log_speaks_for_its_first_apply(planned, states, tmp_path):
    for day, text in enumerate([planned + SAVED, FAILS, OTHER + FAILS], 1):
        write(tmp_path, str(day), text, started_at=f"2026-03-0{day}", commit="a", workspace="b")
    incidents = tfstats.load(tmp_path).incidents
    assert [state for (state,) in rows(incidents, "resource_state")] == states


def test_an_ordinary_error_leaves_each_resource_a_state(read):
    changes = read(situation("destroyed-then-precondition")).changes
    assert rows(changes, "address", "resource_state") == [
        ("terraform_data.db", "destroyed"),
        ("terraform_data.quota", "changed"),
    ]


@pytest.mark.parametrize(
    ("rest", "state"),
    [
        (OTHER + error("boom"), "untouched"),
        (OTHER + DESTROYING + error("boom", WEB), "changed"),
        (error("boom"), None),  # as with -concise
        (DESTROYING + GONE, "destroyed"),  # the job was killed
        (DESTROYING, None),
        (DESTROYING + GONE + CREATED + COMPLETE, None),
    ],
)
@pytest.mark.parametrize("planned_apart", [False, True])
def test_only_a_run_that_stopped_gives_states(tmp_path, planned_apart, rest, state):
    logs = [replacing() + SAVED, "$ terraform apply tfplan\n" + rest]
    for day, text in enumerate(logs if planned_apart else [replacing() + rest], 1):
        write(tmp_path, str(day), text, started_at=f"2026-03-0{day}", commit="a", workspace="b")
    changes = tfstats.load(tmp_path).changes
    assert rows(changes[changes["address"] == WEB], "resource_state")[-1] == (state,)


def test_a_resource_has_one_state_in_both_tables(recorded_history):
    joined = recorded_history.incidents.merge(recorded_history.changes, on=["run_id", "address"])
    assert len(joined) > 50
    assert rows(joined, "resource_state_x") == rows(joined, "resource_state_y")
