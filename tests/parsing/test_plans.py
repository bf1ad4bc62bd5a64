"""What a plan says of each resource, and of itself."""

import pytest
from logbook import COMPLETE, PASS, SAVED, final_plan, init, modified, plan, recorded, rows, write
from parsed import error, runs_in, situation

import tfstats


@pytest.mark.parametrize("margin", ["", "    "])
def test_each_resource_keeps_its_own_diff(margin):
    lines = [
        "# aws_vpc.a will be updated in-place",
        '~ resource "aws_vpc" "a" {',
        "    ~ cidr = 1 -> 2",
        "      # (3 unchanged attributes hidden)",
        "",
        "    + rule {",
        "        + port = 1",
        "      }",
        "  }",
        "",
        "# aws_vpc.b will be updated in-place",
        '~ resource "aws_vpc" "b" {',
        "    ~ name = 1 -> 2",
        "  }",
    ]
    diffs = "".join(f"{margin}  {line}\n" for line in lines)
    errors = final_plan(address="aws_vpc.a") + final_plan(address="aws_vpc.b")
    [run] = runs_in(f"{init()}{diffs}Plan: 0 to add, 2 to change, 0 to destroy.\n{errors}")
    assert run.planned_attributes == {"aws_vpc.a": ("cidr", "rule"), "aws_vpc.b": ("name",)}


@pytest.mark.parametrize("name", ["tofu-reasons", "tofu-reasons-json"])
def test_a_change_that_was_asked_for_says_so(read, name):
    changes = read(situation(name)).changes
    assert {a.partition(".")[2]: reason for a, reason in rows(changes, "address", "reason")} == {
        **dict.fromkeys(["source", "forced", "forced_by_key"]),
        **{reason: reason for reason in ("requested", "tainted", "triggered", "removed")},
        "counted[1]": "removed",
    }
    lines = situation(name).split("\n")
    for address, line in rows(changes, "address", "line"):
        assert f"# {address} " in lines[line - 1] or f"{address}: Plan to" in lines[line - 1]


def test_a_change_with_no_plan_has_the_line_where_it_began():
    [run] = runs_in(modified("aws_eip.a") + "a: Still here\n" + modified("aws_eip.b"))
    assert [change.line for change in run.changes.values()] == [1, 4]


REPLACEMENT = """Terraform will perform the following actions:

  # aws_instance.web must be replaced
-/+ resource "aws_instance" "web" {
      ~ note      = "a # forces replacement" -> "b"
      ~ policy    = jsonencode(
          ~ {
              ~ payments = "a" -> "b" # forces replacement
            }
        )
      ~ user_data = <<-EOT # forces replacement
          - Apply complete! Resources: 1 added, 0 changed, 0 destroyed.
          + password = hunter # forces replacement
        EOT
      - zones     = [
          - "a",
        ] -> null # forces replacement

      ~ disk {
          ~ size = 1 -> 2 # forces replacement
          ~ tags = {
              ~ "team" = "a" -> "b" # forces replacement
            }
          ~ type = "a" -> "b"
        }

      + network { # forces replacement
          + id = "a"
        }
    }

Plan: 1 to add, 0 to change, 1 to destroy.
"""
FORCING = ("disk.size", "disk.tags", "network", "policy", "user_data", "zones")


def test_a_replacement_names_what_forces_it_and_no_key(read):
    assert rows(read(REPLACEMENT).changes, "attributes") == [(FORCING,)]


def keys_in(read, *lines):
    diff = "".join(f"      {line}\n" for line in lines)
    heading = REPLACEMENT[: REPLACEMENT.index("      ~ note")]
    text = f"{heading}{diff}    }}\n\nPlan: 1 to add, 0 to change, 1 to destroy.\n"
    [(keys,)] = rows(read(text).changes, "keys")
    return keys


@pytest.mark.parametrize("opening", ["<<-EOT", "<<~EOT"])  # 0.12 prints the second
@pytest.mark.parametrize("first_line", ["#!/bin/sh", "EOT"])  # a script may end its own heredoc
def test_no_line_of_a_heredoc_becomes_a_key(read, opening, first_line):
    lines = [f"      {first_line}", "    + aHVudGVyMg==", "    - hunter = 1", "  EOT"]
    assert keys_in(read, f"~ user_data = {opening}", *lines, "~ id = 1") == ("id", "user_data")


def test_json_in_a_list_is_one_value(read):
    lines = ["    ~ jsonencode(", "        ~ {", "            ~ hunter = 1 -> 2", "          }"]
    assert keys_in(read, "~ documents = [", *lines, "      ),", "  ]") == ("documents",)


@pytest.mark.parametrize("comment", ["", " # forces replacement"])
def test_a_block_with_a_change_inside_is_no_key_itself(read, comment):
    assert keys_in(read, "~ disk {" + comment, "    ~ size = 1 -> 2", "  }") == ("disk.size",)


@pytest.mark.parametrize(
    ("name", "forcing"), [("neg-deposed", {("triggers",)}), ("neg-clean-plan", set())]
)
def test_recorded_replacements(read, name, forcing):
    replaced = read(recorded(name)).changes.query("action == 'replace'")
    assert set(replaced["attributes"]) - {()} == forcing


def test_an_update_names_the_attributes_that_it_changes(read):
    assert rows(read(plan()).changes, "action", "attributes") == [("update", ("size",))]


def test_an_apply_takes_the_reasons_of_a_plan_in_another_log(tmp_path):
    logs = [REPLACEMENT + SAVED, "\n\naws_instance.web: Destroying...\n" + error("boom")]
    for day, text in enumerate(logs, 1):
        write(tmp_path, str(day), text, started_at=f"2026-03-0{day}", commit="a", workspace="b")
    changes = tfstats.load(tmp_path).changes
    assert rows(changes, "attributes", "line")[:2] == [(FORCING, 3), (FORCING, 3)]


@pytest.mark.parametrize(
    ("text", "partial"),
    [
        (situation("tofu-target-saved"), [True, True]),
        (situation("tofu-exclude-json"), [True]),
        (situation("tofu-refresh-only"), [True]),
        (recorded("neg-refresh-only"), [True, True]),
        ("$ terraform apply -target=aws_eip.a\n" + plan() + error("boom"), [True]),
        ("$ terraform plan -refresh-only\n" + plan() + SAVED + COMPLETE, [True, True]),
        ("$ terragrunt apply --terragrunt-exclude-dir a -refresh-only=false\n" + COMPLETE, [False]),
    ],
    ids=range(7),
)
def test_a_run_that_passes_over_resources_is_partial(text, partial):
    assert [run.is_partial for run in runs_in(text + PASS)] == [*partial, False]


def test_an_idle_apply_of_a_partial_plan_in_another_log_is_partial(tmp_path):
    idle = "Apply complete! Resources: 0 added, 0 changed, 0 destroyed.\n"
    for day, text in enumerate(["This is a refresh-only plan\n" + SAVED, idle], 1):
        facts = {"commit": "a", "workspace": "b", "labels": {"is_partial": "mine"}}
        write(tmp_path, str(day), text, started_at=f"2026-03-0{day}", **facts)
    runs = tfstats.load(tmp_path).runs
    assert rows(runs, "is_partial", "label_is_partial") == [(True, "mine")] * 2
