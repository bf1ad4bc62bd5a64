"""Rates, episodes, the weekly facts and the upgrade verdict."""

import random
from collections import Counter
from datetime import date, timedelta

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from logbook import (
    COMPLETE,
    LOGS,
    apply,
    final_plan,
    init,
    modified,
    plan,
    recorded,
    rows,
    write,
    write_days,
)
from scipy import stats

import tfstats
from benchmarks import calibration, fleets
from tfstats import TfstatsError
from tfstats.analysis import rollout
from tfstats.analysis.comparison import compare
from tfstats.analysis.episodes import episodes_of
from tfstats.analysis.exposure import exposure_of
from tfstats.analysis.intervals import rise_interval, wilson
from tfstats.analysis.rates import GROUPINGS
from tfstats.analysis.sides import Sides
from tfstats.analysis.weekly import Week

PASS, FAIL = apply(), apply(True)
OTHER_ERROR = (
    init() + plan() + "aws_instance.web: Modifying...\nError: boom\n  with aws_instance.web,\n"
)
COUNTS = ("affected", "applies")
share = st.integers(1, 300).flatmap(lambda n: st.tuples(st.integers(0, n), st.just(n)))


@given(share)
def test_wilson_agrees_with_scipy(pair):
    assert wilson(*pair) == pytest.approx(stats.binomtest(*pair).proportion_ci(method="wilson"))


def test_newcombes_interval_matches_his_worked_example():
    assert rise_interval(48 / 80, 80, 56 / 70, 70) == pytest.approx((0.0524, 0.3339), abs=1e-4)


def compare_tallies(*workspaces):
    columns = ["old_episodes", "old_trials", "new_episodes", "new_trials"]
    return compare(pd.DataFrame(workspaces, columns=columns))


@given(share, share)
def test_one_workspace_gives_fishers_test(old, new):
    result = compare_tallies([*old, *new])
    table = [[new[0], new[1] - new[0]], [old[0], old[1] - old[0]]]
    assert result.p_higher == pytest.approx(stats.fisher_exact(table, "greater").pvalue, abs=1e-9)
    assert result.p_lower == pytest.approx(stats.fisher_exact(table, "less").pvalue, abs=1e-9)
    assert result.low - 1e-9 <= result.rise <= result.high + 1e-9


def test_exactly_one_chance_in_forty_is_significant():
    assert compare_tallies([0, 39, 1, 1]).direction == "higher"
    assert compare_tallies([1, 1, 0, 39]).direction == "lower"


@pytest.mark.parametrize("episodes", [0, 7800, 8000, 8200, 50_000])
def test_a_huge_workspace_gives_fishers_test(episodes):
    result = compare_tallies([8000, 50_000, episodes, 50_000])
    table = [[episodes, 50_000 - episodes], [8000, 42_000]]
    assert result.p_higher == pytest.approx(stats.fisher_exact(table, "greater").pvalue, abs=1e-8)
    assert result.p_lower == pytest.approx(stats.fisher_exact(table, "less").pvalue, abs=1e-8)


def test_many_workspaces_of_two_applies_give_the_sign_test():
    result = compare_tallies(*[[0, 1, 1, 1]] * 530, *[[1, 1, 0, 1]] * 470)
    assert result.p_higher == pytest.approx(
        stats.binomtest(530, 1000, alternative="greater").pvalue
    )
    assert result.p_lower == pytest.approx(stats.binomtest(530, 1000, alternative="less").pvalue)


def test_frequency_and_verdict_from_logs_equal_a_fleets_truth(tmp_path):
    scenario = fleets.Scenario(effect=3, workspaces=6, rate=0.08)
    fleet = list(fleets.applies(scenario, random.Random(3)))
    for number, run in enumerate(fleet):
        facts = {
            "started_at": run.started_at.isoformat(),
            "workspace": run.workspace,
            "commit": run.commit,
        }
        write(tmp_path, f"{number}.log", apply(run.failed, run.version), **facts)
    history = tfstats.load(tmp_path)
    exposed, affected = (
        Counter(r.version for r in fleet),
        Counter(r.version for r in fleet if r.failed),
    )
    assert rows(tfstats.frequency(history, "provider_version"), "provider_version", *COUNTS) == [
        (version, affected[version], exposed[version]) for version in (fleets.OLD, fleets.NEW)
    ]
    from_logs, from_tables = (
        tfstats.review_upgrade(source, "aws", "5", "6").effect
        for source in (history, fleets.as_history(fleet))
    )
    assert from_logs == from_tables


def test_what_stays_out_of_the_denominator(tmp_path):
    names = (
        "neg-clean-plan",
        "neg-declined",
        "neg-no-changes",
        "neg-killed",
        "flaky-invalid-plan",
        "local-tflog-warn-alone",
    )
    for name in names:
        write(tmp_path, name, recorded(name))
    write(
        tmp_path,
        "announced",
        "$ terraform apply\n" + recorded("flaky-invalid-plan").partition("Terraform used")[2],
    )
    history = tfstats.load(tmp_path)
    assert len(history.inconsistencies) == 8
    assert rows(tfstats.frequency(history, None), *COUNTS, "rate") == [(0, 0, None)]
    assert list(tfstats.frequency(history, ["attribute", "week"]).columns[:4]) == [
        "attribute",
        "week",
        *COUNTS,
    ]


def test_exposure_follows_the_grouping(tmp_path):
    unreached = init() + plan("aws_instance.web", "google_sql.a") + final_plan()
    write_days(
        tmp_path,
        "a",
        [unreached, PASS, apply(address="aws_eip.a"), apply(address="helm_release.a"), COMPLETE],
    )
    history = tfstats.load(tmp_path)

    def table(by, **options):
        return rows(tfstats.frequency(history, by, **options), *by, *COUNTS)

    assert table([]) == [(1, 5)]
    assert table(["provider"]) == [("hashicorp/aws", 1, 3), ("hashicorp/helm", 0, 1), (None, 0, 1)]
    assert table(["attribute"]) == [("ami", 1, 2)]
    assert table(["attribute"], since="2026-03-03") == [("ami", 0, 1)]
    assert table(["symptom", "kind"]) == [("became_unknown", "final_plan", 1, 5)]
    assert table(["workspace"], kinds=["invalid_result"]) == [("a", 0, 5)]
    assert table(["week"], until="2026-03-03") == [("2026-W10", 1, 2)]
    for options, message in (
        ({"by": "colour"}, "choose from provider"),
        ({"kinds": "x"}, "not a kind"),
    ):
        with pytest.raises(TfstatsError, match=message):
            tfstats.frequency(history, **options)


@pytest.mark.parametrize("by", GROUPINGS)
def test_no_grouping_loses_an_affected_apply(by):
    history = tfstats.load(LOGS / "*.log")
    total, table = (tfstats.frequency(history, key) for key in (None, by))
    assert table["affected"].sum() >= total["affected"][0] > 0
    assert (table["affected"] <= table["applies"]).all()
    assert table["rate"].between(table["low"], table["high"]).all()


@pytest.mark.parametrize(
    ("logs", "commits", "expected"),
    [
        ([FAIL, FAIL, PASS], "aaa", [(2, 2, 48, "same_commit")]),
        ([FAIL, FAIL, PASS], "abc", [(2, 2, 48, "edit")]),
        ([FAIL, apply(version="5.41.0")], "ab", [(1, 1, 24, "upgrade")]),
        ([FAIL, PASS], [None, None], [(1, 1, 24, "cleared")]),
        ([FAIL, OTHER_ERROR, FAIL], "aaa", [(2, 1, 48, "open")]),
        ([FAIL, PASS, FAIL], "aab", [(1, 1, 24, "same_commit"), (1, 0, 0, "open")]),
        ([FAIL, init() + plan() + modified() + "Error: boom\n"], "aa", [(1, 1, 24, "same_commit")]),
    ],
)
def test_episodes(tmp_path, logs, commits, expected):
    write_days(tmp_path, "a", logs, commits=commits)
    write_days(tmp_path, "b", [PASS])
    table = episodes_of(exposure_of(tfstats.load(tmp_path))).table
    assert rows(table, "failures", "retries", "hours", "ending") == expected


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
    week = Week(history, "2026-W14", [])
    assert [(p.status, p.key_attribute) for p in week.problems] == [
        (s, s) for s in ("new", "returning", "ongoing")
    ]
    assert [(run["workspace"], run["failures"], run["summary"]) for run in week.still_failing] == [
        ("now", 4, "boom")
    ]
    assert (week.total["affected"], week.total["applies"], week.total["failed"], week.partial) == (
        3,
        4,
        4,
        False,
    )
    newest = Week(history, None, [])
    assert (newest.name, newest.partial, newest.still_failing, newest.stale) == (
        "2026-W15",
        True,
        [],
        True,
    )
    with pytest.raises(
        TfstatsError, match="no runs in 2026-W12; the logs cover 2026-W09 to 2026-W15"
    ):
        Week(history, "2026-W12", [])


def test_last_week_and_fresh_logs(tmp_path):
    write_days(tmp_path, "a", [PASS] * 10, str(date.today() - timedelta(days=9)))
    week = Week(tfstats.load(tmp_path), "last", [])
    assert timedelta(days=6) <= date.today() - week.start.date() <= timedelta(days=14)
    assert not week.stale


@pytest.mark.parametrize(
    ("workspaces", "phrase"), [(1, "could be noise"), (6, "rise is unlikely to be noise")]
)
def test_a_retry_storm_is_no_rise_but_many_workspaces_are(tmp_path, workspaces, phrase):
    for number in range(6):
        write_days(
            tmp_path, f"ws{number}", [PASS] * 28 + [FAIL if number < workspaces else PASS] * 7
        )
    assert phrase in " ".join(Week(tfstats.load(tmp_path), None, []).context())


@pytest.mark.parametrize(
    ("scenario", "verdict", "least", "most"),
    [
        ("same-flaky-first", "worse", 0, 0.15),
        ("same-storm-of-edits", "worse", 0, 0.15),
        ("same-thin", "not_enough_evidence", 1, 1),
        ("same-large", "no_worse", 0.8, 1),
        ("worse", "worse", 0.8, 1),
        ("better", "better", 0.8, 1),
    ],
)
def test_a_seeded_slice_of_the_calibration(scenario, verdict, least, most):
    assert least <= calibration.verdicts(scenario, fleets=15)[verdict] <= most


@pytest.mark.parametrize(
    ("arguments", "verdict"),
    [
        (("aws", "4", "5"), "better"),
        (("example/flaky", "1.x", "v2"), "worse"),
        (("registry.terraform.io/hashicorp/aws", 5, 6), "not_enough_evidence"),
    ],
)
def test_the_samples_upgrades(sample, arguments, verdict):
    assert tfstats.review_upgrade(sample, *arguments).verdict == verdict


def test_before_anyone_has_upgraded_the_answer_is_a_canary_list(tmp_path):
    for workspace, types in {"a": "abc", "b": "ab", "c": "cd", "d": "d"}.items():
        write_days(tmp_path, workspace, [apply(address=f"aws_{name}.x") for name in types])
    write(tmp_path, "unknown.log", apply(version=None))
    history = tfstats.load(tmp_path)
    review = tfstats.review_upgrade(history, "aws", "5", "6")
    assert (review.verdict, review.confounded, review.unknown_version_applies) == (
        "not_enough_evidence",
        False,
        1,
    )
    assert review.more_new_applies > 100
    picks = rollout.canaries(Sides(history, "aws", "5", "6"))
    assert [(pick["workspace"], len(pick["covers"])) for pick in picks] == [("a", 3), ("c", 1)]


def test_with_no_workspace_on_both_versions_nothing_is_concluded(tmp_path):
    write_days(tmp_path, "a", [PASS] * 30)
    write_days(tmp_path, "b", [apply(True, "6.0.0"), apply(False, "6.0.0")] * 15)
    review = tfstats.review_upgrade(tfstats.load(tmp_path), "aws", "5", "6")
    assert (review.verdict, review.confounded) == ("not_enough_evidence", True)
    assert "confounded" in review.reason


def test_failures_in_workspaces_born_on_the_new_version_block_a_green(tmp_path):
    write_days(tmp_path, "a", [PASS] * 40 + [apply(False, "6.0.0")] * 40)
    assert (
        tfstats.review_upgrade(tfstats.load(tmp_path), "aws", "5", "6", tolerance=0.1).verdict
        == "no_worse"
    )
    write_days(tmp_path, "b", [apply(True, "6.0.0"), apply(False, "6.0.0")] * 10)
    assert (
        tfstats.review_upgrade(tfstats.load(tmp_path), "aws", "5", "6", tolerance=0.1).verdict
        == "not_enough_evidence"
    )


def test_what_changed_across_an_upgrade(tmp_path):
    def warned(attribute):
        return (
            '[WARN] Provider "registry.terraform.io/hashicorp/aws" produced an invalid plan for aws_instance.web, '
            "but we are tolerating it because it is using the legacy plugin SDK.\n"
            f"  - .{attribute}: planned value cty.True for a non-computed attribute\n"
        )

    def on(version, engine, attribute):
        head = init(version, engine=engine) + warned(attribute)
        fails = [
            apply(f".{name}: was known, but now unknown", version, engine=engine)
            for name in (attribute, attribute, "both")
        ]
        return [fails[0], clean := head + plan() + modified() + COMPLETE, *fails[1:], clean]

    rare = apply(True, address="aws_eip.a")
    removed = init("6.0.0") + "Error: Unsupported argument\n\n  on main.tf line 1:\n"
    write_days(
        tmp_path, "a", [rare, *on("5.1.0", "1.11.4", "old"), *on("6.0.0", "1.14.3", "new"), removed]
    )
    history = tfstats.load(tmp_path)
    sides = Sides(history, "aws", "5", "6")
    assert [(p.status, p.key_attribute) for p in rollout.compared_problems(sides, [])] == [
        ("new", "new"),
        ("unchanged", "both"),
        ("gone", "old"),
        ("untested", "ami"),
    ]
    assert [(c["attribute"], c["change"]) for c in rollout.tolerated_changes(sides)] == [
        ("new", "appeared"),
        ("old", "vanished"),
    ]
    assert rows(rollout.other_errors(sides), "summary", "old_runs", "new_runs") == [
        ("Unsupported argument", 0, 1)
    ]
    assert (
        "engine's version changed" in tfstats.review_upgrade(history, "aws", "5", "6").warnings[0]
    )


def test_5_10_is_never_5_1(tmp_path):
    write_days(tmp_path, "a", [apply(version=v) for v in ("5.1.0", "5.10.0", "5.100.0")])
    history = tfstats.load(tmp_path)
    sides = Sides(history, "aws", "5.1", "5.10")
    assert (sides.old_versions, sides.new_versions) == (["5.1.0"], ["5.10.0"])
    assert Sides(history, "aws", "5", "5.10").old_versions == ["5.1.0", "5.100.0"]
    with pytest.raises(TfstatsError, match="arrived as a number"):
        Sides(history, "aws", "5", 5.10)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("azurerm", "1", "2"), "the logs have acme/aws and hashicorp/aws"),
        (("aws", "5", "6"), "ambiguous: it could be acme/aws, hashicorp/aws"),
        (("hashicorp/aws", "4", "5"), r"the logs have 5\.40\.0"),
        (("hashicorp/aws", "5", "latest"), "not a version"),
    ],
)
def test_a_wrong_provider_or_version_lists_what_exists(read, arguments, message):
    with pytest.raises(TfstatsError, match=message):
        tfstats.review_upgrade(read(PASS + PASS.replace("hashicorp", "acme")), *arguments)


def test_a_new_problem_counts_even_on_a_resource_that_was_already_failing(tmp_path):
    other = apply(".arn: was known, but now unknown", "6.0.0")
    for number in range(6):
        write_days(tmp_path, f"ws{number}", [PASS] * 9 + [FAIL, other, other])
    assert tfstats.review_upgrade(tfstats.load(tmp_path), "aws", "5", "6").verdict == "worse"


def test_upgrading_to_clear_a_failure_is_not_confounded(tmp_path):
    write_days(tmp_path, "a", [PASS, FAIL, apply(False, "6.0.0")])
    history = tfstats.load(tmp_path)
    review = tfstats.review_upgrade(history, "aws", "5", "6")
    assert (review.confounded, "only retried" in review.reason) == (False, True)
    assert [p.status for p in rollout.compared_problems(Sides(history, "aws", "5", "6"), [])] == [
        "gone"
    ]


def test_a_storm_on_the_old_version_does_not_make_a_problem_gone(tmp_path):
    write_days(tmp_path, "a", [PASS] * 10 + [FAIL] * 10 + [PASS] + [apply(False, "6.0.0")] * 5)
    sides = Sides(tfstats.load(tmp_path), "aws", "5", "6")
    assert [problem.status for problem in rollout.compared_problems(sides, [])] == ["untested"]


def test_an_upgrade_from_the_days_of_0_12(tmp_path):
    legacy = "Terraform v0.12.31\n+ provider.aws v2.70.0\n" + apply(version=None)
    write_days(tmp_path, "a", [legacy, apply(version="3.0.0")])
    assert tfstats.review_upgrade(tfstats.load(tmp_path), "aws", "2", "3").effect.workspaces == 1


def test_an_undated_failure_is_never_hidden_by_a_clean_week(tmp_path):
    write_days(tmp_path, "a", [PASS])
    write(tmp_path, "a/paste", FAIL)
    assert "1 undated apply hit an inconsistency" in " ".join(
        Week(tfstats.load(tmp_path), None, []).context()
    )


def test_build_9_comes_before_build_10(tmp_path):
    write(tmp_path, "build-9.log", FAIL)
    write(tmp_path, "build-10.log", PASS)
    assert Week(tfstats.load(tmp_path), None, []).still_failing == []
