"""The words of an upgrade's page: one snapshot, and that log text stays text in them."""

import re
from datetime import datetime, timedelta
from pathlib import Path

import pytest
from logbook import (
    COMPLETE,
    FAIL,
    HISTORIES,
    LOCKED,
    PASS,
    deprecation,
    init,
    write,
    write_days,
    write_jobs,
)
from upgrades import FAIL_NEW, NEW, PASS_NEW, REFUSED, failing, installed, replacing

import tfstats
from tfstats import charts, pages

pytestmark = pytest.mark.slow


def test_the_markdown_of_the_recorded_upgrade():
    history = tfstats.load(HISTORIES / "aws-5-to-6", layout="*/{workspace}/*.log")
    files = pages.first_screen(pages.Upgrade(history, "aws", "5", "6")).result.files
    assert files["upgrade.md"] == Path(__file__).with_name("upgrade.md").read_text("utf-8")


WARNED = PASS.replace(COMPLETE, deprecation() + COMPLETE)
HEALTHY = [PASS] * 30 + [PASS_NEW] * 30
WITH_TLS = PASS.replace(init(), init() + installed("tls", "3.0.0"))
BOTH_MOVED = init(NEW) + installed("tls", "4.0.0") + "Error: Plugin did not respond\n"
HEADLINES = {
    "hold_broken": {"a": [PASS, REFUSED]},
    "hold_replaces": dict.fromkeys("ab", (PASS, init(NEW) + replacing())),
    "hold_new_failure": dict.fromkeys("abc", [PASS] * 12 + [FAIL_NEW, PASS_NEW, PASS_NEW] * 4),
    "hold_risen": dict.fromkeys("abc", [FAIL] + [PASS] * 25 + [FAIL_NEW, PASS_NEW, PASS_NEW] * 6),
    "fix_and_go_on": dict.fromkeys("abcd", HEALTHY) | {"e": [WARNED]},
    "go_on": dict.fromkeys("abcd", HEALTHY),
    "join_workspaces": {"before/a": [WARNED], "after/a": [PASS_NEW]},
    "wait_rivals": {"a": [WITH_TLS, BOTH_MOVED]},
    "wait_replaces": {"a": [PASS, init(NEW) + replacing()]},
    "wait_failures": {"a": [PASS, FAIL_NEW]},
    "fix_first": {"a": [WARNED]},
    "try_it": {"a": [PASS]},
    "name_workspaces": {"": [PASS, PASS_NEW]},
    "add_successes": {"a": [FAIL, FAIL_NEW]},
    "slowly_troubled": {"a": [PASS, FAIL_NEW, PASS_NEW]},
    "slowly_unproven": {"a": [PASS, init(NEW) + LOCKED]},
    "fix_and_go_slowly": {"a": [PASS, PASS_NEW], "b": [WARNED]},
    "go_slowly": {"a": [PASS, PASS_NEW]},
}


@pytest.mark.parametrize("headline", HEADLINES)
def test_each_heading(tmp_path, headline):
    for number, (name, logs) in enumerate(HEADLINES[headline].items()):
        for day, log in enumerate(logs):
            time = datetime(2026, 1, 1) + timedelta(days=day)
            facts = {"started_at": time.isoformat()} | ({"workspace": name} if name else {})
            write(tmp_path, f"{number}-{day}.log", log, **facts)
    upgrade = pages.Upgrade(tfstats.load(tmp_path), "aws", "5", "6", tolerance=0.05)
    assert upgrade.headline == headline
    assert len(pages.first_screen(upgrade).result.said.split()) < 70


def test_every_workspace_to_fix_is_on_the_page_with_its_line(tmp_path):
    for number in range(9):
        write_days(tmp_path, f"team{number}", [WARNED.replace("main.tf", f"file{number}.tf")])
    upgrade = pages.Upgrade(tfstats.load(tmp_path), "aws", "5", "6")
    page = repr(pages.entries(upgrade.fix_first))
    assert all(f"team{number}, file{number}.tf line 5" in page for number in range(9))


def test_what_a_pull_request_had_refused_must_be_fixed_but_breaks_nothing(tmp_path):
    write_jobs(tmp_path, "a", [PASS, (REFUSED.replace("Error", "$ terraform plan\nError"), "pr")])
    upgrade = pages.Upgrade(tfstats.load(tmp_path), "aws", "5", "6")
    assert list(upgrade.review.rollout["state"]) == ["not_tried"]
    assert list(upgrade.fix_first["status"]) == ["must fix"]


def test_the_chart_by_attribute_has_the_two_versions(sample):
    upgrade = pages.Upgrade(sample, "aws", "4", "5")
    rates = tfstats.frequency(upgrade.compared, ["resource_type", "attribute", "version"])
    tags = rates.query("resource_type == 'aws_iam_role' and attribute == 'tags_all'")
    assert list(tags["version"]) == ["4.x", "5.x"]
    assert list(tags["affected"] > 0) == [True, False]
    notes = upgrade.with_notes(rates).query("attribute == 'etag'")["note"]
    assert notes.str.contains("module service").all()
    assert charts.heat_map(upgrade.with_notes(rates)).figure.bundle()[0]["image/png"]


@pytest.mark.parametrize(
    "since",
    [[REFUSED], [init(NEW) + replacing()], [init(NEW) + failing("boom")], [FAIL_NEW, PASS_NEW], []],
)
def test_a_workspaces_name_is_never_live_markdown(tmp_path, since):
    write_days(tmp_path, "@acme/pay` #12 <img> $x^$", [PASS] * 3 + since)
    upgrade = pages.Upgrade(tfstats.load(tmp_path), "aws", "5", "6")
    markdown = pages.first_screen(upgrade).result.files["upgrade.md"]
    assert "@acme" in markdown
    assert not re.search(r"@|#|<img", re.sub(r"`[^`\n]*`", "", markdown))
    assert "<img" not in pages.entries(upgrade.fix_first).html
    assert charts.rollout(upgrade.timeline).figure.bundle()[0]["image/png"]


def test_the_picture_marks_each_run_and_shades_the_new_version(tmp_path):
    write_days(tmp_path, "a", [PASS, FAIL_NEW, PASS_NEW, PASS])
    write_days(tmp_path, "b", [PASS])
    timeline = pages.Upgrade(tfstats.load(tmp_path), "aws", "5", "6").timeline
    assert list(timeline["went"]) == ["applied", "failed", "applied", "applied", "applied"]
    ax = charts.rollout(timeline)
    assert sum(len(line.get_xdata()) for line in ax.lines) == 5
    assert [len(shading.get_paths()) for shading in ax.collections] == [2]
