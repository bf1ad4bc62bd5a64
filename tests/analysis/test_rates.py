"""`tfstats.frequency`, and what enters it."""

import pickle

import pytest
from logbook import (
    COMPLETE,
    FAIL,
    PASS,
    apply,
    final_plan,
    init,
    plan,
    recorded,
    rows,
    write,
    write_days,
)

import tfstats
from tfstats import TfstatsError
from tfstats.analysis.rates import GROUPINGS

COUNTS = ("affected", "applies")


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
def test_no_grouping_loses_an_affected_apply(recorded_history, by):
    total, table = (tfstats.frequency(recorded_history, key) for key in (None, by))
    assert table["affected"].sum() >= total["affected"][0] > 0
    assert (table["affected"] <= table["applies"]).all()
    assert table["rate"].between(table["low"], table["high"]).all()


def test_frequency_keeps_two_engines_of_one_version_apart(tmp_path):
    write_days(tmp_path, "a", [FAIL, PASS.replace("Terraform", "OpenTofu")])
    table = tfstats.frequency(tfstats.load(tmp_path), "engine_version")
    assert rows(table, "engine", "affected") == [("opentofu", 0), ("terraform", 1)]


def test_frequency_by_a_column_of_the_users_own(tmp_path):
    write_days(tmp_path, "a", [FAIL, PASS, PASS])
    history = tfstats.load(tmp_path)
    history.runs["weekday"] = history.runs["started_at"].dt.day_name()
    table = tfstats.frequency(history, ["weekday", "month"])
    assert rows(table, "weekday", "month", "affected")[0] == ("Monday", "2026-03", 1)


@pytest.mark.parametrize("name", ["address", "time", "failed", "sequence"])
def test_a_users_column_may_have_the_name_of_a_working_one(tmp_path, name):
    write_days(tmp_path, "a", [FAIL, PASS, PASS])
    history = tfstats.load(tmp_path)
    history.runs[name] = "mine"
    assert rows(tfstats.frequency(history, name), name, "affected", "applies") == [("mine", 1, 3)]


def test_a_history_that_has_been_used_can_be_pickled(tmp_path):
    write_days(tmp_path, "a", [FAIL, PASS, PASS])
    history = tfstats.load(tmp_path)
    table = tfstats.frequency(history)
    assert tfstats.frequency(pickle.loads(pickle.dumps(history))).equals(table)


def test_an_edit_to_a_table_reaches_the_next_result(tmp_path):
    write_days(tmp_path, "a", [PASS, FAIL, PASS])
    history = tfstats.load(tmp_path)
    assert rows(tfstats.episodes(history), "workspace", "ending") == [("a", "edit")]
    history.runs["workspace"] = "renamed"
    assert rows(tfstats.episodes(history), "workspace", "ending") == [("renamed", "edit")]
    history.runs.loc[2, "outcome"] = "cancelled"
    assert rows(tfstats.episodes(history), "workspace", "ending") == [("renamed", "open")]
    assert rows(tfstats.frequency(history, None), "affected", "applies") == [(1, 2)]
