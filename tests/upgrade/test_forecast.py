"""What an upgrade may break or fix, before anyone has run it."""

import json
import re

import pytest
from logbook import (
    COMPLETE,
    FAIL,
    HISTORIES,
    LOCKED,
    PASS,
    SAVED,
    apply,
    deprecation,
    init,
    modified,
    plan,
    refusal,
    rows,
    write,
    write_days,
)

import tfstats
from tfstats.pages import Upgrade, Week, first_screen
from tfstats.upgrade import risks as evidence

pytestmark = pytest.mark.slow

CHANGELOG = """
## 6.0.0

BREAKING CHANGES:

* resource/aws_eip: Remove the `vpc` argument ([#1](https://example.com/1))
* resource/aws_vpc: `cidr` is now required
* resource/aws_unused: Remove the `size` argument
* provider: Remove the `skip_checks` argument

## 5.41.0

BUG FIXES:

* resource/aws_instance: Fix an inconsistent final plan on `ami` ([#2](https://example.com/2))

## 5.40.0

BUG FIXES:

* resource/aws_instance: An older fix for `ami`
"""


def warned(*arguments, **options):
    return PASS.replace(COMPLETE, deprecation(*arguments, **options) + COMPLETE)


@pytest.mark.parametrize(
    ("logs", "attributes"),
    [
        ([warned()], ["vpc"]),
        ([warned(), PASS], []),
        ([warned(), init() + LOCKED], ["vpc"]),  # it stopped before it could warn
        ([warned(), init() + plan()[:60]], ["vpc"]),
        ([init() + plan() + deprecation() + SAVED, modified() + COMPLETE], ["vpc"]),
        ([warned(folded=1), warned("domain", folded=1)], ["domain", "vpc"]),  # may only be hidden
        ([warned(folded=1), warned("domain")], ["domain"]),
        ([warned(), apply(False, "6.0.0")], []),  # it has got through
    ],
)
def test_a_warning_stands_until_a_later_run_shows_it_gone(tmp_path, logs, attributes):
    write_days(tmp_path, "a", logs)
    review = tfstats.review_upgrade(tfstats.load(tmp_path), "aws", "5", "6")
    assert list(review.at_risk["attribute"]) == attributes


def test_the_recorded_upgrade_is_foreseen():
    truth = json.loads((HISTORIES / "aws-5-to-6" / "truth.json").read_text())
    history = tfstats.load(HISTORIES / "aws-5-to-6" / "before")
    upgrade = Upgrade(history, "aws", "5", "6")
    named = set(upgrade.review.at_risk["workspace"])
    assert set(truth["broken"]) <= named
    assert len(named) <= len(truth["broken"]) + 3
    assert len(named) == 9
    assert upgrade.review.more_new_applies > 100
    assert named >= set(upgrade.hiding_warnings) > set()
    section = first_screen(upgrade)
    picked = list(upgrade.canaries["workspace"])
    assert picked
    assert named.isdisjoint(upgrade.canaries["alternatives"].sum() + picked)
    assert [
        row["workspace"] for row in json.loads(section.result.files["upgrade.json"])["canaries"]
    ] == picked
    markdown = section.result.files["upgrade.md"]
    assert re.findall(r"(?m)^- In `(.*?)`", markdown) == picked
    assert "more applies" not in markdown + repr(section)
    assert "terraform-provider-aws/HEAD/CHANGELOG.md" in repr(section)
    assert Week(history, "all").deprecations["workspace"].nunique() == 9


@pytest.fixture
def fleet(tmp_path):
    logs = tmp_path / "logs"
    write_days(logs, "removed", [FAIL, warned()])
    write_days(logs, "warned", [warned("policy", "aws_iam_role")])
    refreshed = "aws_vpc.main: Refreshing state... [id=1]\n"
    write_days(logs, "noted", [PASS.replace(init(), init() + refreshed)])
    return tfstats.load(logs)


def test_notes_and_warnings_are_joined_strongest_first(fleet, tmp_path):
    changelog = write(tmp_path, "CHANGELOG.md", CHANGELOG)
    review = tfstats.review_upgrade(fleet, "aws", "5", "6", changelog=changelog)
    assert rows(review.at_risk, "workspace", "resource_type", "attribute", "version") == [
        ("removed", "aws_eip", "vpc", "6.0.0"),
        ("warned", "aws_iam_role", "policy", None),
        ("noted", "aws_vpc", None, "6.0.0"),
    ]
    notes = dict(rows(review.release_notes, "resource_type", "workspaces"))
    assert notes == {
        "aws_eip": ("removed",),
        "aws_vpc": ("noted",),
        "aws_instance": ("noted", "removed", "warned"),
        None: ("noted", "removed", "warned"),
    }
    [(version, cured)] = rows(review.release_notes.query("kind == 'fix'"), "version", "may_fix")
    assert (version, cured[0].split()[0]) == ("5.41.0", "aws_instance.ami")
    files = first_screen(Upgrade(fleet, "aws", "5", "6", changelog=changelog)).result.files
    assert f"- `{cured[0]}`: [5.41.0](https://example.com/2)\n" in files["upgrade.md"]
    plain = tfstats.review_upgrade(fleet, "aws", "5", "6")
    assert (review.verdict, review.reason) == (plain.verdict, plain.reason)
    assert len(json.loads(json.dumps(review.to_dict(), allow_nan=False))["at_risk"]) == 3


def test_a_warning_is_no_risk_within_a_major_version(fleet):
    assert tfstats.review_upgrade(fleet, "aws", "5.40", "5.41").at_risk.empty


def test_a_changelog_that_stops_short_says_so(fleet, tmp_path):
    changelog = write(tmp_path, "CHANGELOG.md", CHANGELOG[CHANGELOG.index("## 5.41.0") :])
    section = first_screen(Upgrade(fleet, "aws", "5", "6", changelog=changelog))
    for text in (repr(section), section.result.files["upgrade.md"], str(section.result.remarks)):
        assert "The changelog stops at 5.41.0, before 6" in text


def test_a_notes_text_stays_text(fleet, tmp_path):
    hostile = CHANGELOG.replace("`vpc` argument", "`vpc` argument. See `<img src=x>`")
    changelog = write(
        tmp_path, "CHANGELOG.md", hostile.replace("https://example", "javascript://x")
    )
    upgrade = Upgrade(fleet, "aws", "5", "6", changelog=changelog)
    html = tfstats.pages.table(upgrade.review.release_notes, ["version", "text"]).html
    assert "&lt;img" in html
    assert "<img" not in html
    assert 'href="javascript' not in html


def test_canaries_keep_out_of_production(tmp_path):
    for name, types in {
        "prod/app": "abc",
        "staging/app": "ab",
        "non-prod": "ab",
        "blue": "abc",
    }.items():
        for kind in types:
            labels = {"stage": "Production" if name == "blue" else "other"}
            write(tmp_path, f"{name}/{kind}.log", apply(address=f"aws_{kind}.x"), labels=labels)
    canaries = Upgrade(tfstats.load(tmp_path), "aws", "5", "6").canaries
    first, second = rows(canaries, "workspace", "covers", "production", "alternatives")
    assert first == ("non-prod", ["aws_a", "aws_b"], False, ["staging/app", "blue", "prod/app"])
    assert second[1:3] == (["aws_c"], True)


def test_the_sample_has_a_forecast(sample):
    assert "aws_eip" in set(
        tfstats.review_upgrade(sample, "aws", "5", "6").at_risk["resource_type"]
    )


def test_compact_warnings_are_no_all_clear(tmp_path):
    compact = "\nWarnings:\n\n- {}\n  on main.tf line 5 (and 3 more)\n\n" + COMPLETE
    write_days(tmp_path, "a", [PASS.replace(COMPLETE, compact.format("Argument is deprecated"))])
    language = compact.format("Quoted references are deprecated")
    write_days(tmp_path, "b", [PASS.replace(COMPLETE, language)])
    history = tfstats.load(tmp_path)
    upgrade = Upgrade(history, "aws", "5", "6")
    assert list(upgrade.review.at_risk["workspace"]) == upgrade.hiding_warnings == ["a"]
    assert "Quoted references are deprecated" in set(Week(history).deprecations["summary"])


def test_another_providers_warning_may_hide_this_ones(tmp_path):
    write_days(tmp_path, "a", [warned("ssl", "google_sql", folded=2)])
    write_days(tmp_path, "b", [warned("ssl", "google_sql")])
    upgrade = Upgrade(tfstats.load(tmp_path), "aws", "5", "6")
    assert upgrade.review.at_risk.empty
    assert upgrade.hiding_warnings == ["a"]


def test_the_forecast_is_about_the_workspaces_on_the_old_version(tmp_path):
    for name, versions in {
        "behind": ["4.0.0"],
        "current": ["5.1.0"],
        "ahead": ["5.1.0", "7.0.0"],
    }.items():
        write_days(tmp_path, name, [warned().replace("5.40.0", version) for version in versions])
    review = tfstats.review_upgrade(tfstats.load(tmp_path), "aws", "5", "6")
    assert list(review.at_risk["workspace"]) == ["current"]


def test_what_was_refused_elsewhere_must_be_fixed_and_nobody_tries_a_worse_further(tmp_path):
    write_days(tmp_path, "first", [warned(), init("6.0.0") + refusal("vpc", "aws_eip")])
    write_days(tmp_path, "next", [warned() + deprecation("size")])
    write_days(tmp_path, "clean", [apply(address="aws_vpc.a")])
    upgrade = Upgrade(tfstats.load(tmp_path), "aws", "5", "6")
    risks = rows(upgrade.review.at_risk.query("workspace == 'next'"), "attribute", "evidence")
    assert risks == [("vpc", evidence.REFUSED), ("size", evidence.WARNED)]
    assert (upgrade.review.verdict, len(upgrade.canaries)) == ("worse", 0)


def test_a_canary_is_never_in_trouble(tmp_path):
    write_days(tmp_path, "stuck", [PASS, PASS, apply(True, "6.0.0", "aws_eip.a")])
    write_days(tmp_path, "warned", [warned()])
    write_days(tmp_path, "prod", [PASS])
    canaries = Upgrade(tfstats.load(tmp_path), "aws", "5", "6").canaries
    assert rows(canaries, "workspace", "alternatives") == [("prod", [])]
