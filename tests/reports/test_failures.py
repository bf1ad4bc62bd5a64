"""Every failure is visible, and a team can see its own."""

import pytest
from logbook import (
    FAIL,
    HISTORIES,
    LOCKED,
    OTHER_ERROR,
    PASS,
    SAVED,
    init,
    plan,
    refusal,
    rows,
    write,
    write_days,
)

import tfstats
from tfstats import TfstatsError, charts
from tfstats.pages import Investigation, Week, first_screen

pytestmark = pytest.mark.slow

REFUSED = init() + refusal()


def page_of(folder, week=None):
    section = first_screen(Week(tfstats.load(folder), week))
    return repr(section), section.result.files["weekly.md"]


def test_a_fleet_that_cannot_plan_is_failing(tmp_path):
    for number in range(4):
        write_days(tmp_path, f"ws{number}", [PASS, REFUSED if number % 2 else PASS])
    write_days(
        tmp_path,
        "review",
        [init() + "$ terraform plan\n" + refusal(), OTHER_ERROR, FAIL],
        commits="xyz",
    )
    week = Week(tfstats.load(tmp_path))
    assert rows(week.failures, "failure", "runs", "plans", "workspaces") == [
        ("Inconsistencies", 1, 0, 1),
        ("Refused configuration", 2, 1, 3),
        ("boom", 1, 0, 1),
    ]
    assert sorted(week.failing["workspace"]) == ["review", "ws1", "ws3"]
    assert rows(week.fix_first, "status", "category", "runs") == [
        ("failing", "configuration", 2),
        ("failing", "inconsistency", 1),
        (None, "other", 1),
    ]


def test_a_week_with_other_failures_leads_with_them(tmp_path):
    write_days(tmp_path, "a", [PASS, init() + LOCKED, PASS])
    week = Week(tfstats.load(tmp_path))
    assert (week.answer, rows(week.fix_first, "category", "hours")) == ("plain", [("lock", 24)])
    assert first_screen(week).result.said.startswith("1 of 3 applies failed")


def test_inconsistencies_that_gave_way_to_other_failures_have_not_fallen(tmp_path):
    for number in range(5):
        write_days(tmp_path, f"ws{number}", [FAIL, PASS] * 7 + [OTHER_ERROR] * 7)
    week = Week(tfstats.load(tmp_path))
    assert (week.direction, week.answer) == ("lower", "plain")


def test_a_failure_under_another_message_is_no_improvement():
    history = tfstats.load(HISTORIES / "engine-upgrade")
    week = Week(history)
    assert (week.answer, week.runs["failed"].sum()) == ("other_message", 9)
    for text in page_of(HISTORIES / "engine-upgrade"):
        assert "function returned an inconsistent result" in text
    for problem in tfstats.problems(history)["problem_id"]:
        found = tfstats.onset(history, problem)
        assert found.first_fixed is None
        assert "stopped" not in found.reason
    assert Investigation(history).related_errors == 9


@pytest.mark.parametrize(
    ("name", "workspaces", "failing"),
    [("monorepo-loop", 10, "deploy/stacks/dns"), ("workspace-select", 3, "app/prod")],
)
def test_one_job_can_be_several_workspaces(name, workspaces, failing):
    week = Week(tfstats.load(HISTORIES / name))
    assert (week.stuck_workspaces, week.coverage.workspaces) == ([failing], workspaces)
    assert f"`{failing}`" in first_screen(week).result.files["weekly.md"]


def test_joined_plans_need_no_advice_on_versions():
    known = Week(tfstats.load(HISTORIES / "split-jobs")).coverage
    assert known.with_provider_version == known.with_engine_version == known.applies


def test_two_engines_are_two_bars():
    rates = tfstats.frequency(tfstats.load(HISTORIES / "two-engines"), "engine_version")
    assert rows(rates, "engine", "engine_version") == [
        ("opentofu", "1.9.1"),
        ("terraform", "1.9.1"),
    ]


def test_advice_fits_what_is_missing(tmp_path):
    bare = PASS.removeprefix(init())
    write_days(tmp_path / "none", "a", [bare])
    write_days(tmp_path / "apart", "a", [init() + plan() + SAVED, bare])
    write_days(tmp_path / "engine", "a", [PASS.partition("\n")[2]])
    none, apart, engine = (page_of(tmp_path / name)[0] for name in ("none", "apart", "engine"))
    assert "keep the output of init" in none
    assert "could not be joined" not in none
    assert "keep the output of init" not in apart
    assert "could not be joined" in apart
    assert "keep the output of init" not in engine
    assert "run terraform version" in engine


def test_logs_of_failures_alone_get_counts_and_no_rate(tmp_path):
    write_days(tmp_path, "a", [FAIL, init() + plan() + SAVED, FAIL, OTHER_ERROR])
    history = tfstats.load(tmp_path)
    for text in (*page_of(tmp_path), repr(first_screen(Investigation(history)))):
        assert "failures only" in text
        assert "%" not in text.partition("What was read")[0]
    for chart, by in ((charts.bars, "provider"), (charts.weeks, "week")):
        assert chart(tfstats.frequency(history, by)).figure.description.endswith(", 2 applies.")


def test_one_workspace_that_always_fails_is_not_a_history_of_failures(tmp_path):
    write_days(tmp_path, "a", [FAIL])
    write_days(tmp_path, "b", [PASS])
    week = Week(tfstats.load(tmp_path).narrow(workspace="a"))
    assert (week.answer, week.total.rate) == ("plain", 1)


def test_a_cut_off_log_is_no_all_clear(tmp_path):
    write_days(tmp_path, "a", [PASS, PASS[: PASS.index("aws_instance.web: Modifications")]])
    assert Week(tfstats.load(tmp_path)).answer == "plain"
    assert "cut off in `a`" in page_of(tmp_path)[1]


@pytest.fixture
def teams(tmp_path):
    for name, team, log in (("a", "payments", FAIL), ("b", "payroll", PASS), ("c", "web", PASS)):
        facts = {"workspace": name, "started_at": "2026-03-02T09:00Z"}
        write(tmp_path, f"{name}.log", log, labels={"team": team, "tier": name}, **facts)
    write(tmp_path, "d.log", PASS, workspace="d")
    return tfstats.load(tmp_path)


@pytest.mark.parametrize(
    ("where", "names"),
    [
        ({"team": "pay*"}, "ab"),
        ({"team": ["web", "payments"]}, "ac"),
        ({"team": "pay*", "tier": "b"}, "b"),
        ({}, "abcd"),
    ],
)
def test_where_takes_globs_and_lists(teams, where, names):
    assert "".join(teams.narrow(where=where).runs["workspace"]) == names


def test_a_teams_page_names_its_filter_and_teams_compare(teams):
    week = Week(teams.narrow(where={"team": "payments"}))
    assert "team payments" in repr(first_screen(week))
    assert (week.coverage.unlabelled, week.coverage.files) == ({"team": 1}, "1 log read")
    assert rows(tfstats.frequency(teams, "team"), "team", "affected", "episodes") == [
        ("payments", 1, 1),
        ("payroll", 0, 0),
        ("web", 0, 0),
        (None, 0, 0),
    ]


def test_a_mistyped_label_lists_what_exists(teams):
    with pytest.raises(TfstatsError, match="no run has the label 'taem'; there is team and tier"):
        teams.narrow(where={"taem": "web"})
    with pytest.raises(TfstatsError, match="no team matches 'wbe'; there is payments, payroll and"):
        Week(teams.narrow(where={"team": "wbe"}))
