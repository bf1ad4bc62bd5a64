"""What a service moves, keeps back or has lost is never passed over in silence."""

from datetime import timedelta

import pytest
from fetch_logs import CLEAN, FAILING, hcp_text
from fetch_servers import MARCH, TOKEN, Reply, stamp

import tfstats

pytestmark = pytest.mark.slow

PLAN, APPLY = hcp_text()


def test_a_debug_log_that_gitlab_withholds_fails_no_call(gitlab, fetch):
    gitlab.add("prod", CLEAN)
    gitlab.add("debug", FAILING)
    gitlab.fail("102/trace", Reply(403, {"message": "403 Forbidden"}))
    for _ in range(2):
        result = fetch(gitlab)
        assert result.status == 0
        assert "1 withheld" in result.out
        assert "Developer" in result.err
    assert fetch(gitlab, "--since", "2026-03-01").status == 4
    gitlab.faults.clear()
    assert fetch(gitlab).out.startswith("1 saved, 1 already there")


@pytest.mark.parametrize("status", [401, 404])
def test_a_redirect_to_the_servers_own_address_points_to_url(service, store, fetch, status):
    store.fail("", Reply(status, {}))
    service.fail("", lambda request: Reply(301, headers={"Location": store.url + request.path}))
    result = fetch(service)
    assert result.status == 2
    assert f"redirects to {store.url}/api/v" in result.err
    assert "--url" in result.err
    assert TOKEN not in repr(store.requests)


def test_logs_that_expired_within_since_make_the_call_incomplete(service, fetch):
    service.add("prod", None)
    service.add("prod", CLEAN, MARCH + timedelta(days=5))
    for _ in range(2):  # the second call knows it from its notes
        assert fetch(service, "--since", "2026-03-01").status == 4
    assert fetch(service, "--since", "2026-03-04").status == 0


def test_hcps_rate_limit_is_waited_out_for_the_seconds_that_it_names(hcp, fetch, clock):
    hcp.add("prod", PLAN)
    start, limit = clock.now, {"x-ratelimit-remaining": 0, "x-ratelimit-reset": 41.5}
    hcp.fail("/plans/", Reply(429, {}, limit), times=1)
    assert fetch(hcp).status == 0
    assert clock.now - start == pytest.approx(41.5)


def test_an_assessment_is_finished(hcp, fetch):
    hcp.add("prod", PLAN, status="assessed")
    assert fetch(hcp).out.startswith("1 saved")


@pytest.mark.parametrize("days", [0, 40])
def test_a_saved_plan_is_kept_and_gains_its_apply_later(hcp, fetch, archive, days):
    run = hcp.add("prod", PLAN, status="planned_and_saved")
    assert fetch(hcp).out.startswith("1 saved")
    assert fetch(hcp).out.startswith("0 saved, 1 already there")

    later = MARCH + timedelta(days=days)
    del hcp.records["apply-101"]
    hcp._phase("applies", "apply-101", APPLY, later)
    hcp.runs[run]["attributes"]["status-timestamps"]["applying-at"] = stamp(later, 2)
    hcp.finish(run)
    assert fetch(hcp).out.startswith("1 saved")
    assert fetch(hcp).out.startswith("0 saved, 1 already there")
    history = tfstats.load(archive, cache=False)
    assert history.runs["file"].nunique() == 1
    assert history.runs["command"].iloc[-1] == "apply"
