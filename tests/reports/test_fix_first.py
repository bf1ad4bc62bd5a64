"""What a page says to fix first, and in which words."""

import os
import shlex
from pathlib import Path

import pytest
from logbook import (
    FAIL,
    LOCKED,
    OTHER_ERROR,
    PASS,
    apply,
    init,
    modified,
    plan,
    refusal,
    rows,
    write,
    write_days,
)

import tfstats
from tfstats.pages import Investigation, Week, entries, first_screen

SNAPSHOTS = Path(__file__).parent / "snapshots"
GONE = "aws_db.main: Destroying... [id=1]\naws_db.main: Destruction complete after 1s\n"
REPLACING = (
    init() + plan("aws_db.main", verb="must be replaced") + GONE + "aws_db.main: Creating...\n"
)
DESTROYED = REPLACING + "Error: boom\n  with aws_db.main,\n"


def denied(action):
    return OTHER_ERROR.replace("boom", f"{action}: api error AccessDenied: not authorized")


def test_destroyed_then_failing_with_production_first_then_time_lost(tmp_path):
    write_days(tmp_path, "dev/db", [PASS] * 6 + [DESTROYED])
    write_days(tmp_path, "dev/app", [PASS] + [init() + LOCKED] * 6)
    write_days(tmp_path, "prod/app", [PASS] * 6 + [denied("creating")])
    write_days(tmp_path, "dev/slow", [FAIL] * 3 + [PASS])
    blip = apply(".size: was known, but now unknown")
    for minute, log in ((0, blip), (9, PASS)):
        write(
            tmp_path,
            f"{minute}.log",
            log,
            workspace="sandbox",
            started_at=f"2026-03-03T09:0{minute}Z",
        )
    assert rows(Week(tfstats.load(tmp_path)).fix_first, "status", "workspaces", "hours") == [
        ("destroyed", ("dev/db",), 0),
        ("failing", ("prod/app",), 0),
        ("failing", ("dev/app",), 120),
        ("new", ("dev/slow",), 72),
        ("new", ("sandbox",), 0.15),
    ]


def test_like_errors_share_an_entry(tmp_path):
    for number, action in enumerate(["creating Role", "updating Bucket", "deleting Queue"]):
        write_days(tmp_path, f"w{number}", [denied(action), PASS])
    assert rows(Week(tfstats.load(tmp_path)).fix_first, "category", "runs") == [("permission", 3)]


def test_a_workspace_that_failed_long_ago_is_idle_unless_it_still_runs(tmp_path):
    for name in ("idle", "planning"):
        write_days(tmp_path, name, [OTHER_ERROR], "2025-11-03")
    write_days(tmp_path, "planning", ["$ terraform plan\n" + plan()])
    write_days(tmp_path, "busy", [PASS])
    week = Week(tfstats.load(tmp_path))
    assert rows(week.failing, "workspace", "idle") == [("idle", True), ("planning", False)]
    assert rows(week.fix_first, "status", "workspaces") == [("failing", ("planning",))]


@pytest.mark.parametrize(
    ("later", "is_left"),
    [
        ([], True),
        ([OTHER_ERROR], True),
        (["$ terraform apply -target=aws_instance.web\n" + PASS.removeprefix(init())], True),
        ([PASS], False),
        (
            [
                plan("aws_db.main", verb="will be created")
                + "aws_db.main: Creation complete after 1s\n"
                + modified()
                + "Error: boom\n"
            ],
            False,
        ),
    ],
)
@pytest.mark.parametrize(
    "failure",
    [
        DESTROYED,
        REPLACING,  # the job was killed
        FAIL.replace("will be updated in-place", "must be replaced")
        .replace("\nError", GONE + "\nError")
        .replace("aws_instance.web", "aws_db.main"),
    ],
)
def test_a_resource_is_left_destroyed_until_it_is_made_again(tmp_path, failure, later, is_left):
    write_days(tmp_path, "prod", [failure, *later])
    week = Week(tfstats.load(tmp_path))
    assert rows(week.destroyed, "address", "applied_since") == [("aws_db.main", not is_left)]
    assert ("`aws_db.main` in `prod`" in first_screen(week).result.files["weekly.md"]) == is_left


def test_another_directorys_apply_in_the_same_log_makes_nothing_again(tmp_path):
    write_days(tmp_path, "prod", [DESTROYED + PASS])
    assert rows(Week(tfstats.load(tmp_path)).left_destroyed, "address") == [("aws_db.main",)]


def test_plans_that_fail_for_no_fault_of_a_draft_are_ranked(tmp_path):
    for name in "abc":
        write_days(tmp_path, name, [PASS] * 13)
    expired = "$ terraform plan\nError: No valid credential sources found\n"
    write_days(tmp_path, "a", [expired], "2026-03-15")
    write_days(tmp_path, "b", ["$ terraform plan\n" + refusal()], "2026-03-15")
    week = Week(tfstats.load(tmp_path))
    assert rows(week.fix_first, "category", "workspaces") == [("credentials", ("a",))]
    assert week.answer == "plain"


def test_an_entry_leads_to_the_run_that_has_stopped_production(tmp_path):
    write_days(tmp_path, "live/prod/app", [denied("creating")])
    write_days(tmp_path, "live/dev/app", [denied("updating")] * 3, "2026-03-01")
    [(names, file)] = rows(Week(tfstats.load(tmp_path)).fix_first, "workspaces", "file")
    assert names == ("live/prod/app", "live/dev/app")
    assert "live/prod/app" in file


@pytest.mark.parametrize(
    ("name", "is_production"),
    [("live/devices", True), ("live/latest", True), ("live/dev/a", False), ("live/staging", False)],
)
def test_live_is_production_unless_another_environment_follows(tmp_path, name, is_production):
    write_days(tmp_path, "sandbox", [FAIL] * 3)
    write_days(tmp_path, name, [PASS, PASS, FAIL])
    assert (Week(tfstats.load(tmp_path)).stuck_workspaces[0] == name) == is_production


def test_a_teams_open_failure_lasts_until_the_fleets_newest_log(tmp_path):
    write(
        tmp_path, "a.log", FAIL, workspace="a", started_at="2026-03-02T09:00Z", labels={"team": "a"}
    )
    write_days(tmp_path, "b", [PASS] * 4)
    assert Week(tfstats.load(tmp_path).narrow(where={"team": "a"})).hours_lost == 72


def test_the_hours_of_past_weeks_add_up_to_the_whole(tmp_path):
    write(tmp_path, "1.log", FAIL, workspace="a", started_at="2026-03-03T00:00Z")
    write(tmp_path, "2.log", PASS, workspace="a", started_at="2026-03-11T00:00Z")
    history = tfstats.load(tmp_path)
    hours = [Week(history, week).hours_lost for week in ("2026-W10", "2026-W11", "all")]
    assert hours == [6 * 24, 2 * 24, 8 * 24]


def test_a_planned_deletion_is_not_left_destroyed(tmp_path):
    deleting = init() + plan("aws_db.main", verb="will be destroyed") + GONE
    write_days(tmp_path, "prod", [deleting + OTHER_ERROR.partition("destroy.\n")[2]])
    assert Week(tfstats.load(tmp_path)).destroyed.empty


def test_no_urgent_entry_is_folded_for_want_of_a_row(tmp_path):
    for name in "abcde":
        write_days(tmp_path, name, [PASS, apply(f".{name}: was known, but now unknown")])
    assert 'class="fold"' not in entries(Week(tfstats.load(tmp_path)).fix_first, rows=2).html


def test_an_investigation_lists_its_workspaces_and_the_runs_that_cleared_them(tmp_path):
    for day, (name, log) in enumerate([("a", FAIL), ("a", PASS), ("b", FAIL)], 1):
        facts = {
            "workspace": name,
            "started_at": f"2026-03-0{day}",
            "url": f"https://ci.example.com/{day}",
        }
        write(tmp_path, f"{day}.log", log, **facts)
    found = Investigation(tfstats.load(tmp_path))
    assert rows(found.workspaces, "workspace", "failing") == [("b", True), ("a", False)]
    assert rows(found.episodes, "workspace", "cleared_url") == [
        ("a", "https://ci.example.com/2"),
        ("b", None),
    ]
    assert "`aws_instance.ami`" in first_screen(found).result.said


def test_the_printed_command_works_as_printed(cli, tmp_path):
    write(tmp_path, "my logs/x-prod/1.log", FAIL)
    history = tfstats.load(tmp_path / "my logs", layout="x-{workspace}/*")
    [command] = Week(history).problems["command"]
    assert cli(*shlex.split(command)[1:], "-o", tmp_path / "out")[0] == 0
    assert "x-prod</code>" not in (tmp_path / "out/investigation.html").read_text(encoding="utf-8")


@pytest.mark.parametrize("name", ["weekly.md", "investigation.txt"])
def test_the_words(sample, name):
    """After a change of wording, run this with UPDATE_SNAPSHOTS=1 and read the diff."""
    if name == "weekly.md":
        text = first_screen(Week(sample)).result.files[name]
    else:
        found = Investigation(sample, resource_type="flaky_thing")
        text = f"{first_screen(found)!r}\n{entries(found.fix_first)!r}\n"
    if os.environ.get("UPDATE_SNAPSHOTS"):
        (SNAPSHOTS / name).write_text(text, encoding="utf-8")
    assert text == (SNAPSHOTS / name).read_text(encoding="utf-8")
