"""What the first screen of a week says, recounted from the public tables."""

import random
import re
from datetime import timedelta

import pytest
from logbook import (
    CLEAN_PLAN,
    FAIL,
    LOGS,
    PASS,
    apply,
    failing_on,
    init,
    plan,
    rows,
    write,
    write_days,
    write_jobs,
)

import tfstats
from benchmarks import hard_fleets
from benchmarks.pipeline import as_pipeline
from benchmarks.simulated import as_history
from tfstats import charts, pages, templates
from tfstats.common.formats import duration, percent

NIGHTLY = (init() + CLEAN_PLAN, "schedule")
WANTS = (init() + "$ terraform plan\n" + plan(), "schedule")


def markdown_of(week):
    return pages.first_screen(week).result.files["weekly.md"]


def plain(markdown):
    return " ".join(re.sub(r"[`*\\]", "", markdown).split())


def test_the_recorded_pipelines_week(pipeline):
    week = pages.Week(pipeline)
    now = week.now
    assert (week.answer, now.unsuccessful, now.applies, now.inconsistent) == ("worse", 26, 64, 15)
    assert rows(week.fix_first.head(3), "status", "category", "runs") == [
        ("destroyed", "inconsistency", 9),
        ("failing", "permission", 2),
        ("failing", "other", 12),
    ]
    first = week.fix_first.iloc[0]
    assert (first["workspaces"][0], len(first["workspaces"])) == ("prod/api", 4)
    assert "1.4.0" in first["remedy"]
    for text in (repr(pages.first_screen(week)), plain(markdown_of(week))):
        assert "prod/dns, since 9 December" in text
        assert "prod/certs, since 11 December" in text
    assert list(week.silent["workspace"]) == ["prod/certs"]
    assert set(week.drift["workspace"]) == {"prod/dns"}


@pytest.mark.parametrize("seed", range(8))
def test_each_figure_equals_its_recount_on_the_page_and_in_the_markdown(seed):
    rng = random.Random(seed)
    scenario = hard_fleets.Scenario(workspaces=6, days=28, rate=0.15, noise=0.1, broken=seed % 3)
    whole = as_history(as_pipeline(hard_fleets.simulate(scenario, rng), rng))
    history = whole.narrow(workspace=rng.choice([None, "ws00[0-2]", "ws00[35]"]))
    week = pages.Week(history, f"2026-W0{rng.randint(2, 5)}")
    end = week.start + timedelta(weeks=1)

    runs = history.runs[history.runs["started_at"].between(week.start, end, "left")]
    applies = runs[runs["command"] != "plan"]
    failed = (applies["outcome"] != "succeeded").sum()
    inconsistent = applies["run_id"].isin(history.incidents["run_id"]).sum()
    so_far = history.narrow(until=week.name)
    known_until = min(end, whole.runs["started_at"].max())
    streaks = tfstats.streaks(so_far)
    spans = streaks["ended_at"].fillna(known_until) - streaks["started_at"].clip(lower=week.start)
    hours = spans.dt.total_seconds().clip(lower=0).sum() / 3600
    failing = tfstats.workspaces(so_far)["failing"].sum()

    for text in (repr(pages.first_screen(week)), plain(markdown_of(week))):
        assert f"{failed} of {len(applies)} applies failed" in text or not failed
        assert f"{percent(failed / len(applies))} of applies did not succeed" in text
        assert f"{percent(inconsistent / len(applies))} of applies met" in text
        assert f" {failing} workspace" in text
        assert f"{duration(hours) if hours else '0 h'} lost" in text
    stuck = week.fix_first.query("status == 'failing'")["workspaces"]
    assert set(streaks.query("is_open")["workspace"]) <= {name for row in stuck for name in row}
    for title in week.fix_first["title"][:3]:
        assert plain(title) in plain(markdown_of(week))


def test_among_the_failing_breadth_comes_before_age(tmp_path):
    write_days(tmp_path, "old", [PASS, *[failing_on("AccessDenied")] * 6])
    for number in range(3):
        write_days(tmp_path, f"hit{number}", [*[PASS] * 6, failing_on("ExpiredToken")])
    entries = pages.Week(tfstats.load(tmp_path)).fix_first
    assert list(entries["category"]) == ["credentials", "permission"]
    assert entries["command"].str.contains("--problem f").all()


def test_a_new_problem_is_named_however_it_ranks(tmp_path):
    for code in ("AccessDenied", "Throttling", "ServiceUnavailable", "ExpiredToken"):
        write_days(tmp_path, code, [*[PASS] * 8, *[failing_on(code)] * 3, PASS])
    write_days(tmp_path, "e", [*[PASS] * 10, apply(".novel: was known, but now unknown"), PASS])
    week = pages.Week(tfstats.load(tmp_path))
    assert week.fix_first["status"].iloc[-1] == "new"
    assert "aws_instance.novel" in repr(pages.first_screen(week))
    assert "aws_instance.novel" in markdown_of(week)


@pytest.mark.parametrize(
    ("jobs", "is_quiet"),
    [
        ([NIGHTLY] * 14, True),
        ([NIGHTLY] * 13 + [WANTS], True),  # its apply may be on its way
        ([NIGHTLY] * 12 + [WANTS] * 2, False),
        ([NIGHTLY] * 9, False),
        ([NIGHTLY] * 2, True),  # it never ran regularly
    ],
)
def test_a_week_is_not_quiet_over_drift_or_silence(tmp_path, jobs, is_quiet):
    write_jobs(tmp_path, "busy", [PASS] * 14)
    write_jobs(tmp_path, "watched", jobs)
    week = pages.Week(tfstats.load(tmp_path))
    assert (week.answer == "quiet") == is_quiet
    assert ("watched" not in markdown_of(week)) == is_quiet


def test_a_team_that_is_stuck_on_something_else_does_not_read_zero(tmp_path):
    write_days(tmp_path, "a", [PASS, *[failing_on("AccessDenied")] * 5])
    write_days(tmp_path, "b", [FAIL, *[PASS] * 5])
    table = pages.Week(tfstats.load(tmp_path)).outcomes("workspace")
    assert rows(table, "workspace", "unsuccessful", "inconsistent") == [("a", 5, 0), ("b", 1, 1)]
    assert "a, 5/6" in charts.outcomes(table).figure.description


def test_a_teams_page_keeps_its_filter_and_names_the_fleets_figures(sample):
    week = pages.Week(sample.narrow(where={"team": "payments"}))
    assert week.fix_first["command"].str.contains("--where team=payments").all()
    [detail] = week.fix_first["detail"][week.fix_first["detail"].str.contains("2.3.0")]
    assert "across the fleet" in detail


def test_a_modules_doing_is_noted_beside_the_version_and_charts_share_a_scale(sample):
    week = pages.Week(sample)
    groupings = (["provider"], ["provider", "provider_version"])
    since, until = week.last_weeks(12)
    tables = [week.with_notes(tfstats.frequency(sample, by, since, until)) for by in groupings]
    noted = tables[1].dropna(subset="note")
    assert ("hashicorp/aws", "5.100.0") in rows(noted, "provider", "provider_version")
    assert noted["note"].str.contains("service 2.3.0").all()
    axes = [charts.bars(table, scale=charts.shared_scale(tables)) for table in tables]
    one, other = (ax.get_xlim()[1] / ax.figure.get_figwidth() for ax in axes)
    assert one == pytest.approx(other)


def test_dated_pastes_have_counts_and_no_rate_or_failing_workspace(tmp_path):
    for number, log in enumerate(sorted(LOGS.glob("*.log"))):
        if "Error" in log.read_text("utf-8", "replace") and "fleet" not in log.name:
            write(tmp_path, f"tickets/2026-03-{2 + number % 25:02}_{number}.log", log.read_bytes())
    week = pages.Week(tfstats.load(tmp_path))
    assert (week.answer, len(week.failing)) == ("counts_only", 0)
    assert "%" not in markdown_of(week)


@pytest.mark.slow
def test_a_gate_that_cannot_judge_is_refused(cli, tmp_path):
    for number, log in enumerate([PASS, PASS, PASS, FAIL]):
        write(tmp_path, f"logs/prod/build-{number}.log", log)
    arguments = ["report", tmp_path / "logs", "-o", tmp_path / "out", "--fail-on"]
    assert cli(*arguments, "new-problem")[0] == 2
    assert cli(*arguments, "failing")[0] == 1


def test_a_renamed_field_is_an_error_and_no_zero(sample, monkeypatch):
    monkeypatch.delattr(pages.Week, "hours_lost")
    with pytest.raises(templates.jinja2.UndefinedError):
        pages.first_screen(pages.Week(sample))
