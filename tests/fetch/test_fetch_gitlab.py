from datetime import timedelta

import pytest
from fetch_logs import CLEAN, FAILING, LINT, stamped
from fetch_servers import MARCH, Reply

import tfstats

pytestmark = pytest.mark.slow


def test_a_retried_job_is_a_run_in_the_tables(gitlab, fetch, archive):
    gitlab.add("apply", stamped(FAILING, "2026-03-02T09:01:07.123456Z 01O "), status="failed")
    retry = stamped(CLEAN, "2026-03-02T10:01:07.123456Z 01O ")
    gitlab.add("apply", retry, MARCH + timedelta(hours=1))
    fetch(gitlab)
    history = tfstats.load(archive, cache=False)
    runs = history.runs.sort_values("started_at")
    assert runs.loc[runs["command"] == "apply", "outcome"].tolist() == ["failed", "succeeded"]
    assert history.inconsistencies["attribute"].tolist() == ["status"]


def test_an_apply_job_takes_its_versions_from_the_plan_job(gitlab, fetch, archive):
    start = FAILING.index(b"flaky_seed.this: Creating")
    gitlab.add("plan:prod", FAILING[:start])
    gitlab.add("apply:prod", FAILING[start:], MARCH + timedelta(hours=1))
    fetch(gitlab, "--workspace-pattern", "*:{workspace}")
    found = tfstats.load(archive, cache=False).inconsistencies
    assert found[["workspace", "provider_version"]].to_numpy().tolist() == [["prod", "1.2.3"]]


@pytest.mark.parametrize("paging", ["keyset", "offset", "header"])
def test_paging_stays_at_the_server_that_was_named(gitlab, store, fetch, paging):
    gitlab.paging, gitlab.link_base = paging, store.url
    gitlab.add("apply", FAILING)
    for _ in range(220):
        gitlab.add("lint", LINT)
    assert fetch(gitlab, "--job", "apply").out.startswith("1 saved")
    assert len(gitlab.asked("/jobs$")) == 3
    assert not store.requests


def test_a_redirect_to_another_port_goes_without_the_token(gitlab, store, fetch):
    gitlab.add("apply", None)
    gitlab.fail("/trace", Reply(302, headers={"Location": store.link("trace", FAILING)}))
    store.fail("", Reply(401), times=1)
    assert fetch(gitlab).out.startswith("1 saved")
    assert ["private-token" in request.headers for request in store.requests] == [False, False]


def test_a_redirect_within_the_server_keeps_the_token(gitlab, fetch):
    gitlab.add("apply", FAILING)
    gitlab.fail(
        "old-name",
        lambda request: Reply(301, headers={"Location": request.path.replace("old-name", "infra")}),
    )
    assert fetch(gitlab, project="acme/platform/old-name").out.startswith("1 saved")


def test_an_erased_log_is_expired_and_not_clean(gitlab, fetch):
    gitlab.add("apply", b"", erased_at="2026-03-03T00:00:00Z")
    assert fetch(gitlab).out == "0 saved, 0 already there, 1 expired, 0 failed\n"


def test_a_manual_job_is_saved_once_it_has_run(gitlab, fetch):
    job = gitlab.add("apply", FAILING, status="manual", started_at=None, finished_at=None)
    gitlab.add("cancelled early", None, status="canceled", started_at=None)
    assert fetch(gitlab).out == "0 saved, 0 already there, 0 expired, 0 failed\n"
    gitlab.jobs[job]["started_at"] = "2026-03-20T12:00:00.123+02:00"
    gitlab.finish(job)
    assert fetch(gitlab, "--since", "2026-03-19").out.startswith("1 saved")


def test_the_url_may_be_the_apis(gitlab, fetch):
    gitlab.add("apply", FAILING)
    assert fetch(gitlab, "--url", f"{gitlab.url}/api/v4/").out.startswith("1 saved")
