"""What a service knows of a job becomes columns of `runs`."""

import json
import shutil
from pathlib import Path

import pytest
from fetch_logs import CLEAN, FAILING, LINT
from fetch_servers import MARCH, Reply

import tfstats

pytestmark = pytest.mark.slow

RELEASED_ARCHIVE = Path(__file__).parents[1] / "released/bbb61b0/stored/archive"


def test_the_workflow_is_a_column(github, fetch, archive):
    github.add("apply (dns)", FAILING, workflow="dns.yml")
    github.add("apply (vpc)", CLEAN, MARCH.replace(day=3), workflow="vpc.yml")
    fetch(github)
    runs = tfstats.load(archive, cache=False).runs
    assert dict(zip(runs["workspace"], runs["workflow"], strict=True)) == {
        "apply (dns)": "dns.yml",
        "apply (vpc)": "vpc.yml",
    }


def test_hcps_project_and_tags_are_columns(hcp, fetch, archive):
    hcp.add("prod", FAILING)
    hcp.add("sandbox", CLEAN)
    tags = {"team": "payments", "project": "apollo", "workspace": "blue", "pci": ""}
    hcp.label("prod", "Core", ["eu", "app"], tags)
    fetch(hcp)
    history = tfstats.load(archive, cache=False)
    expected = {
        "project": "Core",
        "team": "payments",
        "tag_project": "apollo",
        "tag_workspace": "blue",
        "tags": "app,eu,pci",
    }
    runs = history.runs.groupby("workspace")[list(expected)].first()
    assert runs.loc["prod"].to_dict() == expected
    assert runs.loc["sandbox"].isna().all()
    assert history.files.query("role == 'sidecar'")["note"].isna().tolist() == [True, True]


@pytest.mark.parametrize(
    ("includes", "labels"),
    [({"project"}, {"project": "Core", "tags": "eu"}), (set(), {"tags": "eu"})],
)
def test_an_older_server_gives_the_labels_that_it_has(hcp, fetch, sidecars, includes, labels):
    run = hcp.add("prod", FAILING)
    hcp.label("prod", "Core", ["eu"], {"team": "payments"})
    hcp.workspace_includes = includes
    assert fetch(hcp).status == 0
    assert sidecars()[run]["labels"] == labels | {"trigger": "push"}


def test_labels_that_the_server_fails_to_give_come_next_time(hcp, fetch, sidecars):
    run = hcp.add("prod", FAILING)
    hcp.label("prod", "Core")
    hcp.fail("/workspaces$", lambda request: "include" in request.query and Reply(500, {}))
    assert fetch(hcp).out.startswith("1 saved")
    hcp.faults.clear()
    fetch(hcp)
    assert sidecars()[run]["labels"] == {"project": "Core", "trigger": "push"}


def test_a_released_archive_gains_labels_and_no_downloads(github, fetch, archive):
    shutil.copytree(RELEASED_ARCHIVE, archive)
    [sidecar] = archive.glob("*/acme/infra/*/*.meta.json")
    before = json.loads(sidecar.read_text())
    github.add("apply (prod)", FAILING)
    github.add("lint", LINT)
    assert fetch(github).out.startswith("0 saved, 1 already there, 0 expired, 0 failed, 1 without")
    assert len(github.requests) == 1
    assert json.loads(sidecar.read_text()) == before | {"labels": {"workflow": "deploy.yml"}}


def test_the_users_own_labels_are_kept(hcp, fetch, archive, sidecars):
    run = hcp.add("prod", FAILING)
    fetch(hcp)
    [sidecar] = archive.rglob("*.meta.json")
    sidecar.write_text(json.dumps(sidecars()[run] | {"labels": {"team": "mine"}}))
    hcp.label("prod", "Core", tags={"team": "payments"})
    fetch(hcp)
    assert sidecars()[run]["labels"] == {"team": "mine", "project": "Core", "trigger": "push"}


@pytest.mark.parametrize("text", ["// mine\n{}", "[]", '{"job": "apply", "labels": "mine"}'])
def test_a_sidecar_that_the_user_rewrote_is_left_alone(github, fetch, archive, text):
    github.add("apply", FAILING)
    fetch(github)
    [sidecar] = archive.rglob("*.meta.json")
    sidecar.write_text(text)
    assert fetch(github).status == 0
    assert sidecar.read_text() == text
