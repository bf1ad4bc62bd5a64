"""A team's own view, and an upgrade's gate and changelog, through the commands."""

import json
import shutil

import pytest
from logbook import FAIL, HISTORIES, PASS, write
from published import outputs

pytestmark = pytest.mark.slow

CHANGELOG = """
## 6.0.0

BREAKING CHANGES:

* resource/aws_eip: Remove the `vpc` argument ([#1](https://example.com/1))

## 5.100.0

* resource/aws_eip: Add a `tags` argument
"""


def test_one_teams_page_and_the_teams_compared(cli, tmp_path):
    for team, log in {"payments": FAIL, "search": PASS}.items():
        for day in range(2, 8):
            write(tmp_path, f"logs/{team}/2026-03-0{day}.log", log, labels={"team": team})
    logs, out = tmp_path / "logs", tmp_path / "out"

    assert cli("report", logs, "--by", "team", "-o", out)[0] == 0
    assert any("by team: payments, 6/6" in title for title in outputs(out, "weekly")[1])

    assert cli("report", logs, "--where", "team=sea*", "--title", "Search", "-o", out)[0] == 0
    for text in (outputs(out, "weekly")[0], (out / "weekly.md").read_text(encoding="utf-8")):
        assert text.lstrip("*").startswith("Search")
        assert "team sea*" in text
        assert "A quiet week" in text
        assert "6 applies" in text
        assert "payments" not in text


def test_the_recorded_upgrade_trips_the_gate_and_names_what_broke(cli, tmp_path):
    folder = HISTORIES / "aws-5-to-6"
    broken = json.loads((folder / "truth.json").read_text())["broken"]
    logs = tmp_path / "logs"
    for half in ("before", "after"):
        shutil.copytree(folder / half, logs, dirs_exist_ok=True)
    status, _, _ = cli("upgrade", "aws", "5", "6", logs, "--fail-on", "worse", "-o", tmp_path)
    result = json.loads((tmp_path / "upgrade.json").read_text())
    assert (status, result["verdict"]) == (1, "worse")
    assert [row["workspace"] for row in result["broken"]] == broken
    for text in (outputs(tmp_path, "upgrade")[0], (tmp_path / "upgrade.md").read_text("utf-8")):
        assert "Hold. The upgrade breaks 6 workspaces" in text
        assert all(name in text for name in broken)


def test_a_changelog_by_url_leaves_its_token_in_no_file(cli, tmp_path, server):
    write(tmp_path, "CHANGELOG.md", CHANGELOG)
    url, out = f"{server}/CHANGELOG.md?token=CANARY", tmp_path / "out"
    logs = HISTORIES / "aws-5-to-6" / "before"
    assert cli("upgrade", "aws", "5", "6", logs, "--changelog", url, "-o", out)[0] == 0
    markdown = (out / "upgrade.md").read_text("utf-8")
    assert "6.0.0 removes it" in markdown
    assert [path.name for path in out.iterdir() if b"CANARY" in path.read_bytes()] == []
