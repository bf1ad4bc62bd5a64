"""Plans that would replace or delete a resource, and whose doing that is."""

import json

import pytest
from logbook import HISTORIES, PASS, init, rows, write_days
from upgrades import (
    NEW,
    NO_CHANGES,
    PASS_NEW,
    WEB,
    deleting,
    replacing,
    review_of,
    review_with,
    states,
)

import tfstats

pytestmark = pytest.mark.slow

WOULD, DID = init(NEW) + replacing(), init(NEW) + replacing(applied=True)
WOULD_ON_OLD, DID_ON_OLD = init() + replacing(), init() + replacing(applied=True)
CLEAN = init(NEW) + NO_CHANGES


@pytest.mark.parametrize(
    ("logs", "verdict", "is_listed"),
    [
        ([WOULD], "not_enough_evidence", True),  # may be an edit
        ([DID, PASS_NEW], "not_enough_evidence", True),
        ([WOULD, PASS, WOULD, WOULD], "worse", True),  # the old version never wants it
        ([WOULD, CLEAN], "no_worse", False),  # the configuration was fixed
        ([WOULD, WOULD_ON_OLD], "no_worse", False),
        ([WOULD, init() + replacing(attribute="zone")], "not_enough_evidence", True),  # another key
        ([WOULD_ON_OLD, WOULD], "no_worse", False),  # drift
        ([*[DID_ON_OLD] * 3, DID], "no_worse", False),  # in every run
        ([DID_ON_OLD, *[init() + NO_CHANGES] * 9, DID], "no_worse", False),  # whatever lies between
        (
            [*[DID_ON_OLD] * 3, init(NEW) + replacing(attribute="zone")],
            "not_enough_evidence",
            True,
        ),
        ([DID_ON_OLD, WOULD], "no_worse", False),  # by the same key
        ([*[DID_ON_OLD, PASS] * 6, WOULD], "no_worse", False),  # a habit
        ([CLEAN, DID, PASS_NEW], "no_worse", False),  # ordinary work, after a clean plan
        ([CLEAN, WOULD], "not_enough_evidence", True),  # the old version may have updated it
        ([init(NEW) + replacing(verb="is tainted, so must be replaced")], "no_worse", False),
        ([init(NEW) + replacing(verb="will be replaced, as requested")], "no_worse", False),
    ],
)
def test_a_replacement_in_one_workspace(tmp_path, logs, verdict, is_listed):
    review = review_with(tmp_path, *logs)
    assert (review.verdict, list(review.replacements["address"])) == (verdict, [WEB] * is_listed)
    assert (states(review)["own"] == "replaces") == is_listed


@pytest.mark.parametrize(
    ("first", "verdict"), [(WOULD, "worse"), (init(NEW) + deleting(), "not_enough_evidence")]
)
def test_only_an_edit_takes_a_resource_out_of_the_configuration(tmp_path, first, verdict):
    review = review_of(tmp_path, dict.fromkeys("ab", [PASS] * 3 + [first]))
    assert (review.verdict, len(review.replacements)) == (verdict, 2)


def test_workspaces_that_never_ran_the_old_version_prove_nothing(tmp_path):
    review = review_of(tmp_path, {"old": [PASS] * 9, "a": [DID, DID], "b": [DID, DID]})
    assert (review.verdict, len(review.replacements)) == ("not_enough_evidence", 0)


def test_a_commit_that_passed_on_the_old_version_is_no_edit(tmp_path):
    write_days(tmp_path, "a", [PASS, PASS, WOULD], commits="abb")
    assert tfstats.review_upgrade(tfstats.load(tmp_path), "aws", "5", "6").verdict == "worse"


def test_a_later_release_of_the_new_series_gets_a_first_plan_too(tmp_path):
    review = review_of(tmp_path, dict.fromkeys("ab", (PASS, CLEAN, init("6.1.0") + replacing())))
    assert review.verdict == "worse"


def test_the_recorded_pull_request_blames_each_provider_for_its_own():
    history = tfstats.load(HISTORIES / "pull-request", layout="*/{workspace}/*")
    random, tls, null = (
        tfstats.review_upgrade(history, *subject)
        for subject in (("random", "3.1", "3.4"), ("tls", "3", "4"), ("null", "3.2.1", "3.2.4"))
    )
    assert (random.verdict, tls.verdict, null.verdict) == ("worse", "worse", "not_enough_evidence")
    assert rows(random.replacements, "workspace", "address", "action", "attributes") == [
        ("prod/assets", "random_id.suffix", "replace", ("keepers",)),
        ("prod/db", "random_password.db", "replace", ("keepers",)),
    ]
    for file, line, address in rows(random.replacements, "file", "line", "address"):
        assert address in (HISTORIES / file).read_text().splitlines()[line - 1]
    assert list(tls.broken["workspace"]) == ["prod/certs"]
    assert len(null.broken) == 0
    assert len(null.replacements) == 0
    assert "others_fault" in null.findings
    as_json = json.loads(json.dumps(random.to_dict(), allow_nan=False))
    assert (len(as_json["replacements"]), len(as_json["rollout"])) == (2, len(random.rollout))


def test_an_edit_on_one_release_hides_no_replacement_by_the_next(tmp_path):
    later = init("6.1.0") + replacing(attribute="zone")
    review = review_of(tmp_path, dict.fromkeys("ab", (PASS, CLEAN, DID, later)))
    assert set(review.replacements["attributes"]) == {("zone",)}
    assert review.verdict == "worse"
