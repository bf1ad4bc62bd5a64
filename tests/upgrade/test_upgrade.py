"""The upgrade verdict, and what stands behind it."""

import pytest
from logbook import (
    COMPLETE,
    FAIL,
    PASS,
    apply,
    init,
    modified,
    plan,
    rows,
    write,
    write_days,
)

import tfstats
from tfstats import TfstatsError
from tfstats.pages import Investigation, Upgrade
from tfstats.upgrade.subject import subject_in

pytestmark = pytest.mark.slow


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


def test_a_run_that_failed_only_on_a_modules_problems_troubles_nobody(sample):
    rollout = tfstats.review_upgrade(sample, "aws", "4", "5").rollout
    assert list(rollout.query("state == 'troubled'")["workspace"]) == ["prod/bastion"]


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
    picks = rows(Upgrade(history, "aws", "5", "6").canaries, "workspace", "covers")
    assert [(name, len(covers)) for name, covers in picks] == [("a", 3), ("c", 1)]


def test_with_no_workspace_on_both_versions_nothing_is_concluded(tmp_path):
    write_days(tmp_path, "a", [PASS] * 30)
    write_days(tmp_path, "b", [apply(True, "6.0.0"), apply(False, "6.0.0")] * 15)
    review = tfstats.review_upgrade(tfstats.load(tmp_path), "aws", "5", "6")
    assert (review.verdict, review.confounded) == ("not_enough_evidence", True)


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
    upgrade = Upgrade(history, "aws", "5", "6")
    assert rows(upgrade.problems, "status", "key_attribute") == [
        ("new", "new"),
        ("unchanged", "both"),
        ("untested", "old"),
        ("untested", "ami"),
    ]
    assert rows(upgrade.tolerated, "attribute", "change") == [
        ("new", "appeared"),
        ("old", "vanished"),
    ]
    assert rows(upgrade.other_errors, "summary", "old_runs", "new_runs") == [
        ("Unsupported argument", 0, 1)
    ]
    assert upgrade.findings.notes.lockstep == ["engine"]


def test_5_10_is_never_5_1(tmp_path):
    write_days(tmp_path, "a", [apply(version=v) for v in ("5.1.0", "5.10.0", "5.100.0")])
    history = tfstats.load(tmp_path)
    sides = subject_in(history, "aws", "5.1", "5.10")
    assert (sides.old_versions, sides.new_versions) == (["5.1.0"], ["5.10.0"])
    assert subject_in(history, "aws", "5", "5.10").old_versions == ["5.1.0", "5.100.0"]
    with pytest.raises(TfstatsError, match="arrived as a number"):
        subject_in(history, "aws", "5", 5.10)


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
    assert not review.confounded
    assert "few_pairs" in review.findings
    assert Upgrade(history, "aws", "5", "6").problems["status"].tolist() == ["untested"]


def test_a_storm_on_the_old_version_does_not_make_a_problem_gone(tmp_path):
    write_days(tmp_path, "a", [PASS] * 10 + [FAIL] * 10 + [PASS] + [apply(False, "6.0.0")] * 5)
    upgrade = Upgrade(tfstats.load(tmp_path), "aws", "5", "6")
    assert upgrade.problems["status"].tolist() == ["untested"]


def test_a_problem_is_gone_once_it_has_had_every_chance(tmp_path):
    for name in "abc":
        write_days(tmp_path, name, [PASS, FAIL, PASS] * 4 + [apply(False, "6.0.0")] * 20)
    assert Upgrade(tfstats.load(tmp_path), "aws", "5", "6").problems["status"].tolist() == ["gone"]


def test_an_upgrade_from_the_days_of_0_12(tmp_path):
    legacy = "Terraform v0.12.31\n+ provider.aws v2.70.0\n" + apply(version=None)
    write_days(tmp_path, "a", [legacy, apply(version="3.0.0")])
    assert tfstats.review_upgrade(tfstats.load(tmp_path), "aws", "2", "3").effect.workspaces == 1


def test_a_fault_from_the_days_of_0_12_is_the_same_providers(tmp_path):
    def legacy(fails):
        text = apply(fails, version=None).replace("registry.terraform.io/hashicorp/", "")
        return "Terraform v0.12.31\n+ provider.aws v2.70.0\n" + text

    later = [apply(True, "3.0.0"), *[apply(False, "3.0.0")] * 20]
    for name in "abc":
        write_days(tmp_path, name, [legacy(False), legacy(True), legacy(False)] * 4 + later)
    history = tfstats.load(tmp_path)
    assert set(history.incidents["provider"]) == {"aws", "hashicorp/aws"}
    assert "gone" not in set(Upgrade(history, "aws", "2", "3").problems["status"])
    assert len(Investigation(history, provider="aws").incidents) == 15
