"""The steps of docs/weekly.yml, with those that call tfstats run as GitHub would run them."""

import os
import subprocess
import sys
import time
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest
import yaml
from fetch_logs import CLEAN
from fetch_servers import Reply

pytestmark = pytest.mark.slow

WORKFLOW = yaml.safe_load((Path(__file__).parents[2] / "docs/weekly.yml").read_text())
STEPS = {step["name"]: step for step in WORKFLOW["jobs"]["report"]["steps"] if "name" in step}


def run_step(name, folder, **variables):
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    return subprocess.run(
        ["bash", "-e", "-c", STEPS[name]["run"]],
        cwd=folder,
        env=os.environ | {"PATH": path} | variables,
        capture_output=True,
        text=True,
    )


def test_the_archive_is_kept_with_fresh_credentials_whatever_the_fetch_does():
    names = list(STEPS)
    after_the_fetch = names[names.index("Fetch new logs") + 1 :]
    sign_in, keep = (STEPS[name] for name in after_the_fetch[:2])
    assert sign_in["uses"].startswith("aws-actions/configure-aws-credentials@")
    assert 'logs "$ARCHIVE"' in keep["run"]
    assert sign_in["if"] == keep["if"] == "${{ always() && steps.restore.outcome == 'success' }}"


@pytest.mark.parametrize("stops_early", [False, True])
def test_the_report_says_when_the_fetch_stopped_early(github, tmp_path, stops_early):
    a_week_ago = datetime.now(UTC) - timedelta(weeks=1)
    for name in ("apply (dns)", "apply (vpc)"):
        github.add(name, CLEAN, a_week_ago, workflow="terraform.yml")
    if stops_early:
        headers = {"X-RateLimit-Remaining": 0, "X-RateLimit-Reset": int(time.time()) + 7200}
        github.fail("102/logs", Reply(403, {"message": "API rate limit exceeded"}, headers))
    fetched = run_step(
        "Fetch new logs", tmp_path, GITHUB_REPOSITORY="acme/infra", GITHUB_API_URL=github.url
    )
    assert (fetched.returncode, fetched.stdout[:7]) == (
        (3, "1 saved") if stops_early else (0, "2 saved")
    )

    assert STEPS["Report on last week"]["env"] == {"FETCH_OUTCOME": "${{ steps.fetch.outcome }}"}
    outcome = "failure" if fetched.returncode else "success"
    run_step("Report on last week", tmp_path, FETCH_OUTCOME=outcome)
    summary = (tmp_path / "report/weekly.md").read_text(encoding="utf-8")
    page = (tmp_path / "report/weekly.html").read_text(encoding="utf-8")
    assert ("INCOMPLETE" in summary.splitlines()[0]) == stops_early
    assert ("<h1>INCOMPLETE" in page) == stops_early
