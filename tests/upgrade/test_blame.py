"""Whose fault a failure is, when the subject is a provider, the engine or a module."""

import pytest
from logbook import LOCKED, PASS, apply, init, refusal, rows, write_days
from upgrades import (
    FAIL_NEW,
    IDLE,
    NEW,
    OLD,
    PASS_NEW,
    PLANNED,
    REFUSED,
    deleting,
    failing,
    installed,
    module,
    replacing,
    review_of,
    review_with,
    states,
    upgrade_of,
)

import tfstats
from tfstats import TfstatsError
from tfstats.pages import Upgrade

pytestmark = pytest.mark.slow

DOWN, CRASH = failing("api error ServiceUnavailable: try later"), failing("Plugin did not respond")
INSIDE = "module.service.aws_instance.web"


def in_module(version, fails=False, provider=OLD):
    return module(version) + init(provider) + apply(fails, None, INSIDE)


def test_each_workspace_has_the_first_state_that_fits(tmp_path):
    since = {
        "broken": [REFUSED],
        "replaces": [init(NEW) + replacing()],
        "troubled": [FAIL_NEW, PASS_NEW],
        "applied": [PASS_NEW, init(NEW) + LOCKED, init(NEW) + refusal("typo"), PASS_NEW],
        "planned": [PLANNED, IDLE],
        "not_tried": [],
    }
    fleet = {name: [PASS, *logs] for name, logs in since.items()} | {
        "older": [apply(version="4.0.0")]
    }
    rollout = review_of(tmp_path, fleet).rollout
    assert list(rollout["state"]) == list(rollout["workspace"]) == list(since)
    assert list(rollout["version"]) == [NEW] * 5 + [OLD]
    assert list(rollout["applies"]) == [0, 0, 1, 2, 0, 0]


@pytest.mark.parametrize(
    ("tls", "kinds", "refused"),
    [
        ("4.0.0", ["tls_key"], []),
        ("3.0.0", ["tls_key"], ["tls_key"]),  # nothing else moved
        ("4.0.0", ["tls_key", "aws_instance"], ["aws_instance"]),
    ],
)
def test_a_refusal_by_another_provider_that_moved_is_its_own(tmp_path, tls, kinds, refused):
    before = PASS.replace(init(), init() + installed("tls", "3.0.0"))
    after = init(NEW) + installed("tls", tls) + "\n".join(refusal(kind=kind) for kind in kinds)
    review = review_of(tmp_path, {"a": [before] * 3 + [after]})
    assert list(review.broken["resource_type"]) == refused
    assert [
        error["resource_type"] for errors in review.broken["refused"] for error in errors
    ] == refused
    assert (review.verdict == "worse") == bool(refused)


@pytest.mark.parametrize("error", [DOWN, failing("boom")])
def test_an_error_that_also_hit_the_old_version_is_no_proof(tmp_path, error):
    fleet = dict.fromkeys("abcdefgh", [PASS] * 20 + [init(NEW) + error] * 3)
    review = review_of(tmp_path, fleet | {"behind": [PASS] * 20 + [init() + error, PASS]})
    assert (review.verdict, len(review.broken)) == ("not_enough_evidence", 8)


def test_an_outage_on_the_day_of_the_upgrade_is_no_proof(tmp_path):
    review = review_of(tmp_path, dict.fromkeys("abcdefgh", [PASS] * 20 + [init(NEW) + DOWN]))
    assert review.verdict == "not_enough_evidence"


def test_one_failure_on_another_providers_resource_troubles_nobody(tmp_path):
    review = review_with(
        tmp_path, PASS_NEW, init(NEW) + failing("boom", "helm_release.a"), PASS_NEW
    )
    assert states(review)["own"] == "applied"


@pytest.mark.parametrize("harm", [refusal(), replacing()])
def test_a_workspace_with_no_past_bears_another_out(tmp_path, harm):
    habits = [
        PASS,
        init() + refusal("slip"),
        init() + replacing(attribute="zone", applied=True),
        PASS,
    ]
    review = review_of(tmp_path, {"own": [*habits, init(NEW) + harm], "fresh": [init(NEW) + harm]})
    assert review.verdict == "worse"


def test_only_the_engines_own_lock_error_is_excused(tmp_path):
    error = init(NEW) + failing("creating state lock table: AccessDenied")
    assert review_with(tmp_path, *[error] * 6).verdict == "worse"


@pytest.mark.parametrize(("crashes", "verdict"), [(1, "not_enough_evidence"), (3, "worse")])
def test_a_provider_that_has_begun_to_crash(tmp_path, crashes, verdict):
    logs = [PASS] * 20 + [PASS_NEW] * 10 + [init(NEW) + CRASH, PASS_NEW] * crashes
    review = review_with(tmp_path, *logs)
    assert (review.verdict, states(review)["own"]) == (verdict, "troubled")


@pytest.mark.parametrize(
    ("then", "is_broken"), [([], True), (["6.0.1"], False), (["6.1.0"], False)]
)
def test_a_workspace_stuck_on_a_version_between(tmp_path, then, is_broken):
    fleet = dict.fromkeys("abcd", [PASS] * 25 + [apply(version="6.0.1")] * 25)
    fleet["stuck"] = [PASS] * 5 + [REFUSED] * 3 + [apply(version=version) for version in then]
    review = review_of(tmp_path, fleet, "aws", OLD, "6.0.1")
    assert review.verdict == ("worse" if is_broken else "no_worse")
    assert rows(review.broken, "workspace", "version") == [("stuck", NEW)] * is_broken


@pytest.mark.parametrize(
    ("subject", "rival"),
    [(("aws", "5", "6"), "module.service"), (("module.service", "2.2", "2.3"), "hashicorp/aws")],
)
@pytest.mark.parametrize("pattern", [(False, True, False), (True,)], ids=["now and then", "always"])
def test_two_things_that_moved_together_are_both_named(tmp_path, subject, rival, pattern):
    since = [in_module("2.3.0", fails, NEW) for fails in pattern * 4]
    found = upgrade_of(tmp_path, dict.fromkeys("abcd", [in_module("2.2.0")] * 15 + since), *subject)
    assert (found.review.verdict, found.findings.doubts.rivals) == ("not_enough_evidence", [rival])


def test_a_trial_of_one_alone_tells_them_apart(tmp_path):
    before, pattern = [in_module("2.2.0")] * 15, (False, True, False) * 5
    fleet = dict.fromkeys("abc", before + [in_module("2.3.0", fails, NEW) for fails in pattern])
    fleet |= dict.fromkeys("def", before + [in_module("2.3.0", fails) for fails in pattern])
    assert review_of(tmp_path, fleet, "module.service", "2.2", "2.3").verdict == "worse"
    provider = tfstats.review_upgrade(tfstats.load(tmp_path), "aws", "5", "6")
    assert provider.verdict != "worse"
    assert "set_aside" in provider.findings


def test_a_module_that_drops_a_resource_is_worse(tmp_path):
    logs = [in_module("2.2.0"), module("2.3.0") + init(NEW) + deleting(INSIDE)]
    review = review_of(tmp_path, dict.fromkeys("ab", logs), "module.service", "2.2", "2.3")
    assert (review.verdict, set(review.replacements["action"])) == ("worse", {"delete"})
    assert tfstats.review_upgrade(tfstats.load(tmp_path), "aws", "5", "6").replacements.empty


@pytest.mark.parametrize(
    ("engine", "old", "new"),
    [
        ("Terraform v1.9.8", "1.5", "1.9"),
        ("OpenTofu v1.9.8", "terraform", "opentofu"),
        ("OpenTofu v1.9.8", "1.5", "1.9"),
        ("OpenTofu v1.5.7", "terraform 1.5", "opentofu-1.5"),
    ],
)
@pytest.mark.parametrize(("fails", "verdict"), [(False, "no_worse"), (True, "worse")])
def test_the_engine_is_judged_as_a_provider_is(tmp_path, engine, old, new, fails, verdict):
    since = [
        apply(f, engine=engine[-5:]).replace("Terraform", engine[:-7])
        for f in (False, fails, False)
    ]
    fleet = dict.fromkeys("abcd", [apply(engine="1.5.7")] * 24 + since * 8)
    assert review_of(tmp_path, fleet, "engine", old, new).verdict == verdict


def test_one_engines_version_is_never_the_others(tmp_path):
    tofu = apply(True, engine="1.9.1").replace("Terraform", "OpenTofu")
    fleet = {
        "a": [apply(engine="1.5.7"), apply(engine="1.9.1")],
        "b": [apply(engine="1.5.7"), tofu],
    }
    assert states(review_of(tmp_path, fleet, "engine", "1.5", "1.9")) == {
        "a": "applied",
        "b": "not_tried",
    }


def test_a_providers_move_does_not_clear_the_engine(tmp_path):
    refused = init(NEW, engine="1.9.8") + refusal()
    fleet = dict.fromkeys("abcd", [apply(engine="1.5.7")] * 25 + [apply(engine="1.9.8")] * 25)
    found = upgrade_of(
        tmp_path, fleet | {"own": [apply(engine="1.5.7"), refused]}, "engine", "1.5", "1.9"
    )
    assert (found.review.verdict, found.findings.doubts.rivals) == (
        "not_enough_evidence",
        ["hashicorp/aws"],
    )


def test_a_module_that_is_not_there_lists_what_is(read):
    with pytest.raises(
        TfstatsError, match=r"the logs have engine, hashicorp/aws and module\.service"
    ):
        tfstats.review_upgrade(read(in_module("2.2.0")), "module.servise", "2.2", "2.3")


def test_the_problem_behind_a_worse_has_risen(tmp_path):
    for number in range(6):
        before = [apply(number == 0 and day == 5) for day in range(15)]
        write_days(tmp_path, f"ws{number}", before + [FAIL_NEW, PASS_NEW] * 6)
    upgrade = Upgrade(tfstats.load(tmp_path), "aws", "5", "6")
    assert (upgrade.review.verdict, list(upgrade.problems["status"])) == ("worse", ["risen"])


def test_workspaces_that_upgrade_just_after_failing_did_run_both(tmp_path):
    logs = [PASS, apply(True), PASS_NEW, PASS_NEW]
    assert not review_of(tmp_path, dict.fromkeys("abcdef", logs)).confounded
