"""`--max-minutes`, by a clock that moves only when a test or a pause moves it."""

from datetime import timedelta

import pytest
from fetch_logs import CLEAN, FAILING, LINT
from fetch_servers import MARCH, Reply

pytestmark = pytest.mark.slow

STOPPED = "tfstats: stopped early to keep within --max-minutes; run this again to go on\n"


@pytest.fixture
def takes_a_minute(clock):
    return lambda _: clock.sleep(60)


def test_a_call_stops_and_the_next_goes_on(service, fetch, takes_a_minute):
    for number in range(5):
        service.add("prod", FAILING, MARCH + timedelta(hours=number))
    service.fail(service.downloads, takes_a_minute)
    first, second = (fetch(service, "--max-minutes", "2.5") for _ in range(2))
    assert (first.status, first.err) == (3, STOPPED)
    assert first.out == "3 saved, 0 already there, 0 expired, 0 failed\n"
    assert (second.status, second.err) == (0, "")
    assert second.out == "2 saved, 3 already there, 0 expired, 0 failed\n"
    assert len(service.asked(service.downloads)) == 5


def test_a_call_stops_while_it_only_lists(github, fetch, takes_a_minute):
    github.add("apply", FAILING)
    for number in range(1, 5):
        github.add("lint", LINT, MARCH + timedelta(hours=number))
    github.fail("/jobs$", takes_a_minute)
    first, second = (fetch(github, "--max-minutes", "2.5", "--job", "apply") for _ in range(2))
    assert (first.status, first.err) == (3, STOPPED)
    assert (second.status, second.out[:7]) == (0, "1 saved")


@pytest.mark.parametrize("where", ["listing", "downloads"])
def test_a_rate_limit_is_waited_out_only_if_there_is_time(service, fetch, clock, where):
    service.add("prod", FAILING)
    began, limited = clock.now, Reply(429, {}, {"Retry-After": 600})
    service.fail(getattr(service, where), lambda _: limited if clock.now < began + 600 else None)
    result = fetch(service, "--max-minutes", "9")
    assert (result.status, result.err, clock.now) == (3, STOPPED, began)
    result = fetch(service, "--max-minutes", "11")
    assert (result.status, result.out[:7]) == (0, "1 saved")


def test_a_failure_outranks_the_stop(gitlab, fetch, takes_a_minute):
    for _ in range(3):
        gitlab.add("apply", FAILING)
    gitlab.fail("103/trace", Reply(400, {}))
    gitlab.fail("102/trace", takes_a_minute)
    result = fetch(gitlab, "--max-minutes", "0.5")
    assert (result.status, result.out) == (2, "1 saved, 0 already there, 0 expired, 1 failed\n")
    assert STOPPED in result.err


@pytest.mark.parametrize("slow_download", [False, True])
def test_short_calls_reach_every_hcp_workspace(hcp, fetch, clock, sidecars, slow_download):
    for number in range(70):
        hcp.add(f"team-{number}", CLEAN)
    if slow_download:
        hcp.add("team-28", CLEAN)
        hcp.fail("plans/plan-129", lambda _: clock.sleep(40))
    for _ in range(3):
        began = clock.now
        assert fetch(hcp, "--max-minutes", "0.5").status == 3
        assert clock.now - began < 60, "it does not wait for the next minute's listings"
        clock.sleep(3600)
    assert set(sidecars()) == set(hcp.runs)
