"""The facts of one week."""

from datetime import date, timedelta

import pytest
from logbook import (
    CLEAN_PLAN,
    COMPLETE,
    FAIL,
    OTHER_ERROR,
    PASS,
    apply,
    diagnostic,
    refusal,
    rows,
    write,
    write_days,
)

import tfstats
from tfstats import TfstatsError
from tfstats.pages import first_screen
from tfstats.reports.weekly import Week

CUT_OFF = PASS.partition("aws_instance.web: Modifications complete")[0]
IDLE = COMPLETE.replace("1 changed", "0 changed")


def test_since_never_makes_an_old_problem_new(tmp_path):
    write_days(tmp_path, "a", [FAIL, *[PASS] * 7, FAIL])
    week = Week(tfstats.load(tmp_path).narrow(since="2026-03-09"))
    assert rows(week.problems, "status", "newly_logged") == [("ongoing", False)]
    assert "new-problem" not in first_screen(week).result.gates


def test_week_all_covers_dated_and_undated_runs(tmp_path):
    write_days(tmp_path, "a", [FAIL, *[PASS] * 20])
    write(tmp_path, "a/paste", apply(True, address="aws_eip.a"))
    history = tfstats.load(tmp_path)
    assert rows(Week(history).problems, "status") == [("undated",)]
    assert (Week(history, "all").total.affected, len(Week(history, "all").problems)) == (2, 2)


@pytest.mark.parametrize("last_log", [CLEAN_PLAN, IDLE, CUT_OFF, refusal()])
def test_a_week_in_which_no_apply_changed_anything_claims_nothing(tmp_path, last_log):
    write_days(tmp_path, "a", [*[PASS] * 28, last_log])
    week = Week(tfstats.load(tmp_path))
    assert (week.before.applies, week.total.applies) == (28, 0)
    assert first_screen(week).result.report == "weekly"
    assert week.answer == "plain"


def test_new_returning_and_ongoing(tmp_path):
    def fails_on(name):
        return apply(f".{name}: was known, but now unknown")

    for name, first in (("ongoing", "2026-03-02"), ("returning", "2026-03-01")):
        write_days(tmp_path, name, [fails_on(name), PASS], first)
    write_days(
        tmp_path,
        "now",
        [*map(fails_on, ("ongoing", "returning", "new")), OTHER_ERROR],
        "2026-03-30",
    )
    write_days(tmp_path, "now", [PASS], "2026-04-08")
    history = tfstats.load(tmp_path)
    week = Week(history, "2026-W14")
    assert rows(week.problems, "status", "key_attribute") == [
        (s, s) for s in ("new", "returning", "ongoing")
    ]
    assert rows(week.failing, "workspace", "failures", "summary") == [("now", 4, "boom")]
    assert (week.total.affected, week.total.applies, week.partial) == (3, 4, False)
    newest = Week(history)
    assert (newest.name, newest.partial, newest.stale) == ("2026-W15", True, True)
    assert newest.failing.empty
    with pytest.raises(
        TfstatsError, match="no runs in 2026-W12; the logs cover 2026-W09 to 2026-W15"
    ):
        Week(history, "2026-W12")


def test_last_week_and_fresh_logs(tmp_path):
    write_days(tmp_path, "a", [PASS] * 10, str(date.today() - timedelta(days=9)))
    week = Week(tfstats.load(tmp_path), "last")
    assert timedelta(days=6) <= date.today() - week.start.date() <= timedelta(days=14)
    assert not week.stale


def test_a_log_dated_in_the_future_does_not_make_old_ones_fresh(tmp_path):
    write_days(tmp_path, "a", [PASS], "2020-03-02")
    write_days(tmp_path, "b", [PASS], str(date.today() + timedelta(days=400)))
    assert Week(tfstats.load(tmp_path)).stale


def test_a_log_dated_in_the_future_does_not_hide_the_newest_week(tmp_path):
    write_days(tmp_path, "a", [PASS, FAIL])
    future = date.today() + timedelta(days=400)
    write_days(tmp_path, "a", [PASS], str(future))
    history = tfstats.load(tmp_path)
    week = Week(history)
    assert (week.name, week.partial, list(week.failing["workspace"])) == ("2026-W10", True, ["a"])
    page = first_screen(week)
    assert "new-problem" in page.result.gates
    assert f"{future}.log" in page.result.files["weekly.md"]
    assert Week(history.narrow(since=future)).name == f"{future:%G-W%V}"


@pytest.mark.parametrize(("workspaces", "answer"), [(1, "plain"), (6, "worse")])
def test_a_retry_storm_is_no_rise_but_many_workspaces_are(tmp_path, workspaces, answer):
    for number in range(6):
        write_days(
            tmp_path, f"ws{number}", [PASS] * 28 + [FAIL if number < workspaces else PASS] * 7
        )
    assert Week(tfstats.load(tmp_path)).answer == answer


@pytest.mark.parametrize(
    ("this_week", "has_fallen"),
    [
        ([PASS] * 7, True),
        ([CUT_OFF, CUT_OFF, PASS] * 2 + [PASS], False),
        ([OTHER_ERROR, OTHER_ERROR, PASS] * 2 + [PASS], False),
    ],
)
def test_failures_that_only_went_out_of_sight_are_no_fall(tmp_path, this_week, has_fallen):
    for number in range(8):
        write_days(tmp_path, f"ws{number}", [PASS, FAIL, PASS, PASS] * 7 + this_week)
    write_days(tmp_path, "drift", [IDLE] * 7, "2026-03-30")
    for number in range(150):  # a new drift check must not dilute the failures
        write(tmp_path, f"drift/{number}.log", IDLE + str(number), started_at="2026-03-31")
    answer = Week(tfstats.load(tmp_path)).answer
    assert answer in (["better"] if has_fallen else ["plain", "worse_otherwise"])


def test_a_rate_that_rose_is_never_called_a_fall(tmp_path):
    for number in range(8):
        before = [OTHER_ERROR, FAIL, PASS, PASS] * 7
        write_days(tmp_path, f"ws{number}", before + [FAIL if number < 3 else PASS] * 7)
    week = Week(tfstats.load(tmp_path))
    assert (week.direction, week.answer) == ("lower", "plain")


@pytest.mark.parametrize("flaw", [None, CUT_OFF.encode(), b"\x1f\x8b\x08 damaged"])
def test_a_week_is_green_only_if_all_its_applies_were_read_to_the_end(tmp_path, flaw):
    write_days(tmp_path, "a", [PASS] * 3)
    if flaw:
        write(tmp_path, "a/flawed.log", flaw, started_at="2026-03-03", workspace="a")
    assert Week(tfstats.load(tmp_path)).answer == ("plain" if flaw else "quiet")


def test_a_new_invalid_plan_trips_the_gate(tmp_path):
    invalid = "$ terraform plan\n" + diagnostic(
        "Error: Provider produced invalid plan",
        'Provider "registry.terraform.io/hashicorp/aws" planned an invalid value for '
        "aws_instance.web.ami: planned value cty.True does not match config value cty.False.",
    )
    write_days(tmp_path, "a", [*[PASS] * 7, invalid, *[PASS] * 6, invalid])
    history = tfstats.load(tmp_path)
    first, second = (first_screen(Week(history, week)).result for week in ("2026-W11", None))
    assert first.gates["new-problem"] == "new this week: aws_instance.ami"
    assert rows(Week(history, "2026-W11").fix_first, "status", "runs") == [("new", 1)]
    assert "`aws_instance.ami`" in first.files["weekly.md"]
    assert "new-problem" not in second.gates


def test_an_undated_failure_is_never_hidden_by_a_clean_week(tmp_path):
    write_days(tmp_path, "a", [PASS])
    write(tmp_path, "a/paste", FAIL)
    week = Week(tfstats.load(tmp_path))
    assert (week.answer, len(week.undated_failures), len(week.fix_first)) == ("plain", 1, 1)
    assert "--week all" in repr(first_screen(week))


def test_build_9_comes_before_build_10(tmp_path):
    write(tmp_path, "build-9.log", FAIL)
    write(tmp_path, "build-10.log", PASS)
    assert Week(tfstats.load(tmp_path), None).failing.empty


def test_undated_failures_are_no_all_clear_for_the_week(tmp_path):
    write_days(tmp_path, "a", [PASS])
    gone = "aws_instance.web: Destruction complete after 1s\n"
    replacement = FAIL.replace("will be updated in-place", "must be replaced")
    write(tmp_path, "b/1.log", replacement.replace("\nError", gone + "\nError"))
    write(tmp_path, "b/2.log", PASS)
    week = Week(tfstats.load(tmp_path))
    assert (week.answer, len(week.undated_failures)) == ("plain", 1)
    assert rows(week.left_destroyed, "address", "workspace") == [("aws_instance.web", "b")]


def test_failed_plans_lead_a_week_with_no_other_failure(tmp_path):
    write_days(tmp_path, "a", [PASS])
    write_days(tmp_path, "b", ["$ terraform plan\n" + refusal()] * 2, commits=["b1", "b2"])
    week = Week(tfstats.load(tmp_path))
    assert (week.answer, rows(week.failures, "runs", "plans")) == ("plain", [(0, 2)])
    assert "2 plans" in first_screen(week).result.said


def test_the_layout_that_the_page_offers_settles_guessed_workspaces(tmp_path):
    write(tmp_path, "prod/vpc/2026-03-02.txt", PASS)
    advice = repr(first_screen(Week(tfstats.load(tmp_path))))
    layout = advice.partition("--layout '")[2].partition("'")[0]
    runs = tfstats.load(tmp_path, layout=layout).runs
    assert rows(runs, "workspace", "workspace_source") == [("prod/vpc", "layout")]


@pytest.mark.parametrize(
    ("this_week", "answer"),
    [
        ([PASS] * 6 + [FAIL], "plain"),  # every workspace is newly stuck
        ([PASS, FAIL] + [PASS] * 5, "ordinary"),
        ([PASS] * 7, "quiet"),
        ([OTHER_ERROR, PASS] * 3 + [PASS], "worse_otherwise"),
    ],
)
def test_an_ordinary_week_is_a_claim_too(tmp_path, this_week, answer):
    for name in "abc":
        write_days(tmp_path, name, [PASS, FAIL, *[PASS] * 5] * 4 + this_week)
    assert Week(tfstats.load(tmp_path)).answer == answer


def test_the_failing_gate_is_for_workspaces_that_ran_in_the_week(tmp_path):
    write_days(tmp_path, "old", [OTHER_ERROR])
    write_days(tmp_path, "busy", [*[PASS] * 13, OTHER_ERROR, PASS])
    history = tfstats.load(tmp_path)
    gates = [first_screen(Week(history, f"2026-W{n}")).result.gates for n in (10, 11, 12)]
    assert [gate.get("failing") for gate in gates] == [
        "still failing: old",
        "still failing: busy",
        None,
    ]


def test_a_past_week_knows_nothing_of_later_runs(tmp_path):
    write_days(tmp_path, "a", [FAIL, PASS] * 14)
    week = Week(tfstats.load(tmp_path), "2026-W11")
    assert f"{week.incidents['started_at'].max():%F}" == "2026-03-14"
    assert week.fix_first["file"].iloc[0].endswith("2026-03-14.log")
    assert week.by_week()["week"].max() == "2026-W11"


def test_a_fleet_that_rests_at_weekends_has_a_whole_week_by_friday(tmp_path):
    for monday in ("2026-03-02", "2026-03-09"):
        write_days(tmp_path, "a", [PASS] * 5, monday)
    history = tfstats.load(tmp_path)
    assert not Week(history).partial
    assert Week(history.narrow(until="2026-03-11")).partial


def test_a_teams_page_is_of_its_own_runs_but_knows_what_the_fleet_knows(sample):
    team = Week(sample.narrow(workspace="prod/billing"))
    assert (team.coverage.workspaces, team.partial) == (1, False)
    assert team.coverage.files.startswith(f"{team.history.runs['file'].nunique()} logs")
    assert set(team.problems["follows"]) == {"module"}


def test_a_pile_of_failures_is_no_history(tmp_path):
    for number in range(8):
        write(tmp_path, f"ticket-{number}.log", apply(f".a{number}: was known, but now unknown"))
    write(tmp_path, "ticket-8.log", PASS)
    write(tmp_path, "ticket-9.log", FAIL, started_at="2026-03-02")
    history = tfstats.load(tmp_path)
    week = Week(history)
    assert (week.name, week.answer, week.total.affected) == (None, "counts_only", 9)
    assert "%" not in first_screen(week).result.files["weekly.md"]
    assert set(tfstats.episodes(history)["ending"]) == {"open"}
    assert "failing" not in set(week.fix_first["status"])


def test_a_workspace_that_is_long_stuck_is_no_ordinary_matter(tmp_path):
    write_days(tmp_path, "stuck", [FAIL] * 35)
    write_days(tmp_path, "fine", [PASS, FAIL, *[PASS] * 5] * 5)
    assert Week(tfstats.load(tmp_path)).answer == "plain"


def test_a_week_with_no_failure_of_its_own_leads_with_who_is_still_failing(tmp_path):
    write_days(tmp_path, "stuck", [OTHER_ERROR])
    write_days(tmp_path, "fine", [PASS] * 14)
    assert first_screen(Week(tfstats.load(tmp_path))).result.said.startswith("1 workspace")
