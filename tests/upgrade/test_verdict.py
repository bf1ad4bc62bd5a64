"""Histories that would make a wrong verdict."""

import json
import random
import shutil
from dataclasses import fields, replace

import pytest
from logbook import (
    FAIL,
    HISTORIES,
    LOCKED,
    OTHER_ERROR,
    PASS,
    SAVED,
    after_apply,
    apply,
    diagnostic,
    final_plan,
    init,
    plan,
    refusal,
    rows,
    write,
    write_days,
)
from upgrades import (
    BOOM,
    FAIL_NEW,
    HUNG,
    IDLE,
    NEW,
    PASS_NEW,
    PLANNED,
    REFUSED,
    review_with,
    states,
    upgrade_with,
)

import tfstats
from benchmarks import hard_fleets, small_fleets
from benchmarks.simulated import PROVIDER, as_history, write_logs
from tfstats import templates
from tfstats.pages import Upgrade, table
from tfstats.upgrade import verdict

pytestmark = pytest.mark.slow


def unexplained(upgrade, field):
    return {getattr(run, field) for run in upgrade.findings.doubts.unexplained}


@pytest.mark.parametrize(
    ("logs", "verdict", "is_broken"),
    [
        ([PASS_NEW], "no_worse", False),
        ([REFUSED], "worse", True),
        ([BOOM] * 3, "worse", True),
        ([FAIL_NEW, FAIL_NEW, PASS], "worse", True),  # rolled back
        ([FAIL_NEW, PLANNED] * 3, "worse", True),  # a good plan mends no apply
        ([IDLE, *[FAIL_NEW] * 3], "worse", True),
        ([BOOM, IDLE] * 3, "worse", True),  # nor does giving up the change
        ([BOOM, IDLE], "no_worse", False),  # one failure, which left its retry nothing to do
        ([BOOM, IDLE, BOOM], "not_enough_evidence", True),
        ([IDLE, HUNG, HUNG], "not_enough_evidence", False),
        ([PASS_NEW, *[BOOM] * 6], "not_enough_evidence", False),  # it had got through
        ([PASS_NEW, *[BOOM.replace(NEW, "6.1.0")] * 6], "not_enough_evidence", False),
        ([PLANNED, BOOM, BOOM, BOOM, REFUSED], "worse", True),  # nor does a later failed plan
        ([BOOM], "not_enough_evidence", True),  # may be chance, but is no green
        ([refusal()], "not_enough_evidence", False),  # its log gives no version
        ([PLANNED, HUNG, HUNG], "not_enough_evidence", False),
        ([PASS_NEW, HUNG], "no_worse", False),  # one lost ending, where others got through
        ([REFUSED, PLANNED], "no_worse", False),  # mended
        ([init(NEW) + LOCKED] * 4, "no_worse", False),
        ([OTHER_ERROR, BOOM, BOOM, BOOM], "no_worse", False),  # was failing already
        ([BOOM, BOOM, BOOM, OTHER_ERROR], "no_worse", False),  # the rollback did not help
    ],
)
def test_a_stopped_workspace(tmp_path, logs, verdict, is_broken):
    review = review_with(tmp_path, *logs)
    assert (review.verdict, list(review.broken["workspace"])) == (verdict, ["own"] * is_broken)
    assert review.more_new_applies is None


@pytest.mark.parametrize(("crashes", "is_doubt"), [(1, False), (4, True)])
def test_one_crash_on_the_old_version_does_not_excuse_many(tmp_path, crashes, is_doubt):
    old, new = (text.replace("boom", "Plugin did not respond") for text in (OTHER_ERROR, BOOM))
    review = review_with(tmp_path, old, PASS, PASS_NEW, *[new, PASS_NEW] * crashes)
    assert ("unexplained" in review.findings) == is_doubt
    assert (review.verdict != "no_worse") == is_doubt


def test_passing_on_one_new_version_does_not_excuse_the_next(tmp_path):
    review = review_with(tmp_path, PASS_NEW, init("6.1.0") + refusal())
    assert (review.verdict, list(review.broken["workspace"])) == ("worse", ["own"])


def test_a_workspace_that_fails_after_getting_through_is_named(tmp_path):
    review = review_with(tmp_path, PASS_NEW, BOOM, BOOM)
    assert review.broken.empty
    assert review.findings == ["still_failing"]
    assert (states(review)["own"], len(review.warnings)) == ("troubled", 1)


@pytest.mark.parametrize(("dated", "undated"), [([BOOM] * 3, PASS_NEW), ([PASS_NEW], REFUSED)])
def test_a_success_that_may_be_older_than_a_failure_settles_nothing(tmp_path, dated, undated):
    write(tmp_path, "own/undated.log", undated, workspace="own")
    review = review_with(tmp_path, *dated)
    assert (review.verdict, list(review.broken["workspace"])) == ("not_enough_evidence", ["own"])


def test_invalid_plans_that_retries_get_past_rule_out_a_green(tmp_path):
    invalid = init(NEW) + diagnostic(
        "Error: Provider produced invalid plan",
        'Provider "registry.terraform.io/hashicorp/aws" planned an invalid value for '
        "aws_instance.web.ami: planned value cty.True does not match config value cty.False.",
    )
    upgrade = upgrade_with(tmp_path, others=[PASS] * 30 + [PASS_NEW, invalid, PASS_NEW] * 15)
    assert upgrade.review.verdict == "not_enough_evidence"
    assert unexplained(upgrade, "summary") == {"aws_instance.ami: invalid plan"}


def test_failures_that_lost_their_version_are_neither_better_nor_gone(tmp_path):
    for name in "abc":
        logs = [PASS, FAIL, PASS] * 6 + [PASS_NEW, apply(True, None), PASS_NEW, PASS_NEW] * 12
        write_days(tmp_path, name, logs)
    upgrade = Upgrade(tfstats.load(tmp_path), "aws", "5", "6")
    assert upgrade.review.verdict == "not_enough_evidence"
    assert len(unexplained(upgrade, "run_id")) == 36
    assert upgrade.problems["status"].tolist() == ["untested"]


def test_another_providers_new_failures_rule_out_a_green(tmp_path):
    other = init(NEW) + plan("kubernetes_secret.a") + final_plan(address="kubernetes_secret.a")
    upgrade = upgrade_with(tmp_path, others=[PASS] * 30 + [PASS_NEW, other, PASS_NEW] * 15)
    assert upgrade.review.verdict == "not_enough_evidence"
    assert unexplained(upgrade, "resource_type") == {"kubernetes_secret"}


@pytest.mark.parametrize(
    ("renamed", "verdict"),
    [
        ([FAIL_NEW] * 20, "not_enough_evidence"),
        ([REFUSED] * 5, "not_enough_evidence"),
        ([FAIL_NEW] * 2, "no_worse"),  # as from a pull request that was dropped
        ([*[BOOM] * 5, PASS_NEW], "no_worse"),
    ],
)
def test_a_workspace_that_has_only_failed_under_a_new_name(tmp_path, renamed, verdict):
    write_days(tmp_path, "renamed", renamed, "2026-04-02")
    upgrade = upgrade_with(tmp_path)
    assert (upgrade.review.verdict, len(upgrade.review.broken)) == (verdict, 0)
    assert list(unexplained(upgrade, "workspace")) == ["renamed"] * (verdict != "no_worse")


@pytest.mark.parametrize(
    ("afterwards", "has_stopped"),
    [
        (PASS_NEW, True),
        (HUNG, False),
        (FAIL_NEW + final_plan(".alias: was known, but now unknown"), False),  # keyed on (action)
        (init(NEW) + plan() + after_apply(".ami: was null, but now cty.True"), False),
    ],
)
def test_a_problem_that_went_out_of_sight_has_not_stopped(tmp_path, afterwards, has_stopped):
    for name in "abc":
        write_days(tmp_path, name, [PASS, FAIL, PASS] * 10 + [PASS_NEW, afterwards, PASS_NEW] * 20)
    history = tfstats.load(tmp_path)
    problem = history.incidents["problem_id"].iloc[0]
    upgrade = Upgrade(history, "aws", "5", "6")
    status = upgrade.problems.set_index("problem_id").loc[problem, "status"]
    assert (upgrade.review.verdict in ("better", "no_worse")) == has_stopped
    assert status == ("gone" if has_stopped else "untested")
    assert tfstats.onset(history, problem).first_fixed == (NEW if has_stopped else None)


def test_a_forecast_does_not_hide_a_failure_of_no_version(tmp_path):
    write_days(tmp_path, "a", [PASS, PASS, refusal()])
    upgrade = Upgrade(tfstats.load(tmp_path), "aws", "5", "6")
    assert (unexplained(upgrade, "workspace"), upgrade.review.more_new_applies) == ({"a"}, None)
    assert rows(upgrade.fix_first, "workspaces") == [(("a",),)]


def test_one_refusal_in_a_fleet_that_makes_typos_is_not_blamed(tmp_path):
    typos = [log for n in range(3) for log in (PASS, init() + refusal(f"slip_{n}"), PASS)]
    review = review_with(tmp_path, REFUSED, others=typos + [PASS_NEW] * 30)
    assert (review.verdict, list(review.broken["blamed"])) == ("not_enough_evidence", [False])


def test_workspaces_that_were_stopped_and_then_mended_still_count(tmp_path):
    for number in range(8):
        write_days(tmp_path, f"ws{number}", [PASS] * 20 + [REFUSED] + [PASS_NEW] * 5)
    review = tfstats.review_upgrade(tfstats.load(tmp_path), "aws", "5", "6")
    assert (review.verdict, len(review.broken)) == ("worse", 0)


def test_a_failure_that_moved_to_another_message_is_neither_better_nor_gone(tmp_path):
    moved = (
        init(NEW)
        + plan()
        + (
            'Error: Error in function call\n\nCall to function "file" failed: function returned an '
            "inconsistent result.\n"
        )
    )
    for number in range(4):
        write_days(tmp_path, f"ws{number}", [FAIL, PASS] * 10 + [PASS_NEW, moved, PASS_NEW] * 10)
    upgrade = Upgrade(tfstats.load(tmp_path), "aws", "5", "6")
    assert upgrade.review.verdict == "not_enough_evidence"
    assert upgrade.problems["status"].tolist() == ["untested"]


def test_a_provider_of_data_sources_is_judged_by_its_plans(tmp_path):
    def reading(version):
        lines = "data.http.ip: Reading...\ndata.http.ip: Read complete after 0s [id=1]\n"
        return init(version, "http") + lines + plan("null_resource.a") + SAVED

    write_days(tmp_path, "a", [reading("2.0.0"), reading("3.0.0")])
    write_days(tmp_path, "b", [reading("2.0.0")])
    upgrade = Upgrade(tfstats.load(tmp_path), "http", "2", "3")
    assert (upgrade.review.verdict, upgrade.review.more_new_applies) == (
        "not_enough_evidence",
        None,
    )
    assert upgrade.findings.gaps.plans_awaited == ["b"]
    write_days(tmp_path, "b", [reading("3.0.0")], first="2026-04-01")
    assert tfstats.review_upgrade(tfstats.load(tmp_path), "http", "2", "3").verdict == "no_worse"


def test_the_layout_that_the_page_offers_joins_pull_requests(tmp_path):
    for day in range(1, 29):
        for name in "ab":
            log = PASS if day < 15 else PASS_NEW
            write(tmp_path, f"{name}-pr-{day}/2026-03-{day:02}.log", log)
    apart = Upgrade(tfstats.load(tmp_path), "aws", "5", "6")
    layout = apart.findings.gaps.confounded
    joined = tfstats.review_upgrade(tfstats.load(tmp_path, layout=layout), "aws", "5", "6")
    assert (apart.review.confounded, joined.effect.workspaces) == (True, 2)


def test_the_recorded_upgrade_names_exactly_its_broken_workspaces(tmp_path):
    folder = HISTORIES / "aws-5-to-6"
    for half in ("before", "after"):
        shutil.copytree(folder / half, tmp_path, dirs_exist_ok=True)
    history, truth = tfstats.load(tmp_path), json.loads((folder / "truth.json").read_text())
    upgrade = Upgrade(history, "aws", "5", "6")
    broken = upgrade.review.broken
    assert (upgrade.review.verdict, list(broken["workspace"])) == ("worse", truth["broken"])
    assert ("prod/egress", "aws_eip", "vpc") in rows(
        broken, "workspace", "resource_type", "attribute"
    )
    for file, line in rows(broken, "file", "line"):
        assert "Error" in (tmp_path / file).read_text().splitlines()[line - 1]
    assert list(tfstats.workspaces(history).query("failing")["workspace"]) == truth["broken"]
    assert set(upgrade.review.at_risk["workspace"]) == set(truth["broken"])
    assert set(upgrade.review.at_risk.query("evidence == 'refused: must fix'")["attribute"]) >= {
        "vpc"
    }
    [refused] = broken.query("workspace == 'prod/batch'")["refused"]
    assert [(row["attribute"], row["config_file"], row["config_line"]) for row in refused] == [
        ("cpu_core_count", "main.tf", 4),
        ("cpu_threads_per_core", "main.tf", 5),
    ]


def test_the_layout_that_is_offered_joins_before_and_after():
    folder = HISTORIES / "aws-5-to-6"
    apart = Upgrade(tfstats.load(folder), "aws", "5", "6")
    assert (apart.headline, len(apart.fix_first), len(apart.canaries)) == ("join_workspaces", 0, 0)
    layout = apart.findings.gaps.confounded
    joined = tfstats.review_upgrade(tfstats.load(folder, layout=layout), "aws", "5", "6")
    assert (joined.verdict, len(joined.broken)) == ("worse", 6)


@pytest.mark.parametrize(
    ("scenario", "answer", "finding"),
    [
        ("same-unknown-workspace", "not_enough_evidence", "ambiguous_workspaces"),
        ("untried-type", "not_enough_evidence", "untried_types"),
        ("same-ephemeral", "no_worse", "one_offs"),
        ("same-began-midway", "no_worse", "set_aside"),
        ("same-upgraded-when-failing", "not_enough_evidence", "early_baseline"),
        ("worse-on-the-day", "worse", "problems_rose"),
    ],
)
def test_the_review_says_why(scenario, answer, finding):
    fleet = hard_fleets.simulate(hard_fleets.SCENARIOS[scenario], random.Random(1))
    review = tfstats.review_upgrade(as_history(fleet), PROVIDER, "5", "6")
    assert review.verdict == answer
    assert finding in review.findings


@pytest.mark.parametrize(
    ("group", "answer"),
    [
        ("proofs", "worse"),
        ("doubts", "not_enough_evidence"),
        ("gaps", "not_enough_evidence"),
        ("notes", "better"),
    ],
)
def test_what_each_finding_does_to_good_news(group, answer):
    good = verdict.Findings(trend=verdict.Trend(failures_fell=True, tripling_possible=True))
    for field in fields(getattr(good, group)):
        found = replace(getattr(good, group), **{field.name: True})
        assert verdict.decide(replace(good, **{group: found})).name == answer
        assert hasattr(templates.module("verdict"), field.name)


@pytest.mark.parametrize(
    ("subject", "answer"),
    [
        (("module.service", "1.4", "1.5"), "worse"),
        (("example/flaky", "1.2.3", "1.3.0"), "worse"),
        (("null", "3.2.1", "3.2.4"), "not_enough_evidence"),
    ],
)
def test_the_recorded_pipelines_rollouts(pipeline, subject, answer):
    upgrade = Upgrade(pipeline, *subject)
    assert upgrade.review.verdict == answer
    assert upgrade.review.replacements.empty
    assert "stale" not in upgrade.other_errors.to_csv() + upgrade.review.reason
    if subject[0] == "null":
        assert upgrade.findings.doubts == verdict.Doubts([], [], [], [], [])


def test_state_that_cannot_be_read_is_a_refusal():
    review = tfstats.review_upgrade(tfstats.load(HISTORIES / "downgrade"), "random", "3.4", "3.1")
    assert (review.verdict, list(review.broken["blamed"])) == ("worse", [True])


def test_a_version_between_is_not_the_new_one_and_no_canary_is_failing(sample):
    rollout = tfstats.review_upgrade(sample, "engine", "1.11", "1.15").rollout
    tried = rollout.query("state in ['troubled', 'applied']")["workspace"]
    assert list(tried) == ["sandbox/playground", "sandbox/trial"]
    canaries = Upgrade(sample, "engine", "terraform", "opentofu").canaries
    assert len(canaries)
    assert "prod/bastion" not in canaries.to_csv()


def test_no_tolerance_turns_a_worse_green(tmp_path):
    for name in "abcd":
        write_days(tmp_path, name, [PASS] * 20 + [PASS_NEW, FAIL_NEW, PASS_NEW] * 4)
    review = tfstats.review_upgrade(tfstats.load(tmp_path), "aws", "5", "6", tolerance=0.99)
    assert review.verdict == "worse"


@pytest.mark.parametrize("scenario", ["same-outage", "worse-crash", "worse-replaces"])
def test_a_small_fleets_tables_give_what_its_logs_would(tmp_path, scenario):
    fleet = small_fleets.simulate(scenario, random.Random(2))
    write_logs(tmp_path, fleet)
    from_logs, from_tables = (
        tfstats.review_upgrade(history, PROVIDER, "5", "6")
        for history in (tfstats.load(tmp_path), as_history(fleet))
    )
    assert from_logs.findings == from_tables.findings
    assert from_logs.rollout.equals(from_tables.rollout)


def test_simulated_tables_give_what_their_logs_would(tmp_path):
    scenario = hard_fleets.Scenario(
        effect=3, workspaces=8, days=30, rate=0.08, rejected=2, noise=0.1
    )
    fleet = hard_fleets.simulate(scenario, random.Random(3))
    write_logs(tmp_path, fleet)
    from_logs, from_tables = (
        tfstats.review_upgrade(history, PROVIDER, "5", "6")
        for history in (tfstats.load(tmp_path), as_history(fleet))
    )
    assert (from_logs.reason, from_logs.effect) == (from_tables.reason, from_tables.effect)
    assert list(from_logs.broken["attribute"]) == ["legacy"] * 2


def test_logs_of_failures_alone_give_no_rate(tmp_path):
    failures = [f".size_{number}: was known, but now unknown" for number in range(8)]
    logs = [apply(sentence, version) for version in ("5.40.0", NEW) for sentence in failures]
    write_days(tmp_path, "a", logs)
    upgrade = Upgrade(tfstats.load(tmp_path), "aws", "5", "6")
    assert upgrade.review.verdict not in ("no_worse", "better")
    assert "failures_only" in upgrade.review.findings
    assert "%" not in repr(table(upgrade.workspaces))
