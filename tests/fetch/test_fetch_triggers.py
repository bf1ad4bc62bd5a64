"""Each service's word for what began a run becomes the label `trigger`."""

import pytest
from fetch_logs import CLEAN
from fetch_servers import Reply

pytestmark = pytest.mark.slow


def triggers(sidecars):
    return [fields.get("labels", {}).get("trigger") for _, fields in sorted(sidecars().items())]


def test_github(github, fetch, sidecars):
    cases = {
        ("pull_request", "bump"): "pull_request",
        ("pull_request_target", "bump"): "pull_request",
        ("merge_group", "gh-readonly-queue/trunk/pr-1"): "pull_request",
        ("issue_comment", "trunk"): "pull_request",
        ("push", "trunk"): "push",
        ("push", "main"): "branch",
        ("schedule", "trunk"): "schedule",
        ("workflow_dispatch", "trunk"): "manual",
        ("workflow_dispatch", "bump"): "branch",
        ("workflow_run", "trunk"): "workflow_run",
    }
    for event, branch in cases:
        job = github.jobs[github.add("prod", CLEAN)]
        github.runs[job["run_id"]].update(event=event, head_branch=branch)
    assert fetch(github).status == 0
    assert triggers(sidecars) == list(cases.values())
    assert len(github.asked("/infra$")) == 1


def test_gitlab(gitlab, fetch, sidecars):
    cases = {
        ("merge_request_event", "bump"): "merge_request",
        ("parent_pipeline", "refs/merge-requests/7/head"): "merge_request",
        ("push", "trunk"): "push",
        ("push", "bump"): "branch",
        ("schedule", "trunk"): "schedule",
        ("schedule", "bump"): "branch",
        ("web", "trunk"): "manual",
        ("parent_pipeline", "trunk"): "main",
    }
    for source, ref in cases:
        gitlab.add("prod", CLEAN, ref=ref, pipeline={"id": 1, "source": source})
    assert fetch(gitlab).status == 0
    assert triggers(sidecars) == list(cases.values())


def test_a_push_is_labelled_only_once_the_default_branch_is_known(gitlab, fetch, sidecars):
    gitlab.add("prod", CLEAN, ref="trunk", pipeline={"id": 1, "source": "push"})
    gitlab.fail("infra$", Reply(403, {}), times=1)
    assert fetch(gitlab).status == 0
    assert triggers(sidecars) == [None]
    fetch(gitlab)
    assert triggers(sidecars) == ["push"]


def test_hcp(hcp, fetch, sidecars):
    runs = [hcp.runs[hcp.add("prod", CLEAN)]["attributes"] for _ in range(5)]
    runs[1]["plan-only"] = runs[2]["plan-only"] = True
    hcp.records["ia-103"]["attributes"]["is-pull-request"] = True
    runs[3]["trigger-reason"] = "manual"
    runs[4]["status"] = "assessed"
    assert fetch(hcp).status == 0
    assert triggers(sidecars) == ["push", "speculative", "pull_request", "manual", "drift"]
