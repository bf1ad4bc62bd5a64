import gzip
from datetime import timedelta

import pytest
from fetch_logs import FAILING, configuration, hcp_json, hcp_text
from fetch_servers import MARCH, OPERATIONS, Reply

import tfstats

pytestmark = pytest.mark.slow

PLAN, APPLY = hcp_text()
LOCKED = configuration({"./": "1.2.3"})


@pytest.mark.parametrize(("logs", "changes", "found"), [(hcp_text(), 2, 1), (hcp_json(), 7, 5)])
def test_a_run_with_no_commit_loads_as_a_plan_and_its_apply(
    hcp, fetch, archive, logs, changes, found
):
    hcp.add("prod", logs[0], apply=logs[1], commit=None, configuration=LOCKED, status="errored")
    fetch(hcp)
    history = tfstats.load(archive, cache=False)
    runs = history.runs.set_index("command")
    assert runs["outcome"].to_dict() == {"plan": "succeeded", "apply": "failed"}
    assert set(runs["url"]) == {f"{hcp.url}/app/acme/prod/runs/run-101"}
    applied = history.changes[history.changes["run_id"] == runs.loc["apply", "run_id"]]
    assert applied["action"].tolist() == ["create"] * changes
    assert history.inconsistencies["provider_version"].tolist() == ["1.2.3"] * found
    assert set(history.providers["version_source"]) == {"sidecar"}


def _streamed(server):
    link = f"https://{server.url.partition('//')[2]}/app/acme/prod/runs/run-101"
    head = f"Running apply in HCP Terraform.\n\nTo view this run in a browser, visit:\n{link}\n\n"
    return head.encode() + FAILING[FAILING.index(b"Terraform used the selected") :]


def test_a_run_also_streamed_to_a_ci_log_counts_once(hcp, fetch, archive):
    hcp.add("prod", PLAN, apply=APPLY, configuration=LOCKED)
    fetch(hcp)
    (archive / "ci.log").write_bytes(_streamed(hcp))
    assert tfstats.load(archive, cache=False).incidents["provider_version"].tolist() == ["1.2.3"]


def test_a_run_also_fetched_from_ci_counts_once(hcp, github, fetch, archive):
    hcp.add("prod", PLAN, apply=APPLY, configuration=LOCKED)
    github.add("apply", _streamed(hcp))
    fetch(hcp)
    fetch(github)
    assert tfstats.load(archive, cache=False).incidents["provider_version"].tolist() == ["1.2.3"]


@pytest.mark.parametrize("store_kind", ["markers", "no markers", "no chunks"])
def test_logs_are_read_whole(hcp, store, fetch, archive, store_kind):
    bare = PLAN[1:-1], APPLY[1:-1]
    plan, apply = (PLAN, APPLY) if store_kind == "markers" else bare
    hcp.add("prod", plan, apply=apply)
    store.largest_chunk = 97
    if store_kind == "no chunks":
        store.fail("", lambda request: Reply(body=store.files[request.path]))
    fetch(hcp)
    assert gzip.decompress(next(archive.rglob("*.gz")).read_bytes()) == b"\n".join(bare)


def test_a_run_is_dated_by_its_apply(hcp, fetch, sidecars):
    run = hcp.add("prod", PLAN, apply=APPLY)
    times = hcp.runs[run]["attributes"]["status-timestamps"]
    times |= {"applying-at": "2026-03-09T12:00:00+00:00", "applied-at": "2026-03-09T12:05:00+00:00"}
    fetch(hcp, "--since", "2026-03-09")
    assert sidecars()[run]["started_at"] == "2026-03-09T12:00:00Z"


def test_which_runs_are_finished(hcp, fetch, sidecars):
    hcp.add("prod", PLAN, status="planned_and_finished", operation="plan_only")
    hcp.add("prod", PLAN, status="discarded")
    hcp.add("prod", PLAN, apply=APPLY, status="force_canceled")
    hcp.add("prod", b"", status="canceled")
    for status in ("planned", "policy_override", "a_status_of_the_future"):
        hcp.add("prod", PLAN, status=status)
    assert fetch(hcp).out == (
        "3 saved, 0 already there, 0 expired, 0 failed, 1 without Terraform, 3 still running\n"
    )
    assert set(sidecars()) == {"run-101", "run-102", "run-103"}


@pytest.mark.parametrize("known", [OPERATIONS, OPERATIONS[:-1]], ids=["newest", "older"])
def test_every_operation_that_the_server_knows_is_listed(hcp, fetch, sidecars, known):
    hcp.operations = set(known)
    runs = {hcp.add(operation, PLAN, operation=operation) for operation in known}
    assert fetch(hcp).status == 0
    assert set(sidecars()) == runs
    assert len(hcp.asked("/runs$")) == len(OPERATIONS), "an older server is asked in vain only once"


@pytest.mark.parametrize("status", ["pending", "unreachable", "canceled", "errored"])
@pytest.mark.parametrize("times", [None, {"started-at": None}])
def test_an_apply_that_never_began_does_not_cost_its_plan(hcp, fetch, archive, status, times):
    hcp.add("prod", PLAN, status="canceled")
    hcp.records["apply-101"]["attributes"] |= {"status": status, "status-timestamps": times}
    assert fetch(hcp).out.startswith("1 saved")
    assert tfstats.load(archive, cache=False).runs["command"].tolist() == ["plan"]


@pytest.mark.parametrize("status", ["finished", "errored", "canceled"])
def test_a_log_is_read_even_if_its_start_is_not_given(hcp, fetch, archive, status):
    hcp.add("prod", PLAN, apply=APPLY, status="errored")
    for phase in ("plan-101", "apply-101"):
        hcp.records[phase]["attributes"] |= {"status": status, "status-timestamps": None}
    fetch(hcp)
    assert tfstats.load(archive, cache=False).runs["outcome"].tolist() == ["succeeded", "failed"]


def test_an_apply_is_worth_saving_without_its_plan_but_not_the_reverse(hcp, fetch, sidecars):
    hcp.add("prod", None, apply=APPLY)
    hcp.add("prod", PLAN, apply=None)
    assert fetch(hcp).out == "1 saved, 0 already there, 1 expired, 0 failed\n"
    assert set(sidecars()) == {"run-101"}


@pytest.mark.parametrize(
    ("folder", "version"),
    [(None, "1.0.0"), ("envs/prod", "2.0.0"), ("/envs/prod/", "2.0.0"), ("envs/dev", None)],
)
def test_the_lock_file_is_the_working_directorys(hcp, fetch, sidecars, folder, version):
    files = configuration(
        {"../": "9.0.0", "modules/a/": "3.0.0", "envs/prod/": "2.0.0", "": "1.0.0"}
    )
    run = hcp.add("prod", PLAN, apply=APPLY, folder=folder, configuration=files)
    fetch(hcp)
    assert sidecars()[run].get("provider_versions") == (version and {"example/flaky": version})


@pytest.mark.parametrize("files", [None, b"not an archive", LOCKED[:40]], ids=range(3))
def test_a_log_is_saved_when_its_configuration_cannot_be_had(hcp, fetch, sidecars, files):
    run = hcp.add("prod", PLAN, apply=APPLY, configuration=files)
    result = fetch(hcp)
    assert result.status == 0
    assert ("without provider versions" in result.err) == (files is not None)
    assert "provider_versions" not in sidecars()[run]


def test_a_shared_configuration_is_downloaded_once(hcp, store, fetch, sidecars):
    first = hcp.add("prod", PLAN, apply=APPLY, configuration=LOCKED)
    second = hcp.add("prod", PLAN, apply=APPLY)
    shared = hcp.runs[first]["relationships"]["configuration-version"]
    hcp.runs[second]["relationships"]["configuration-version"] = shared
    fetch(hcp)
    assert sidecars()[second]["provider_versions"] == {"example/flaky": "1.2.3"}
    assert len(store.asked("/cv-")) == 1


def test_workspaces_are_paged_and_listed_30_a_minute(hcp, fetch):
    for number in range(105):
        hcp.add(f"team-{number}", PLAN, running=number < 104)
    assert fetch(hcp).out.startswith("1 saved")
    assert (len(hcp.asked("/runs$")), hcp.throttled) == (105, 0)


def test_a_limit_used_up_by_someone_else_is_waited_out(hcp, fetch, clock):
    hcp.add("prod", PLAN)
    hcp.listed_at = [clock.now] * 30
    assert fetch(hcp).out.startswith("1 saved")
    assert hcp.throttled


def test_runs_are_paged_back_through_the_years(hcp, fetch, sidecars):
    oldest = hcp.add("prod", PLAN, MARCH - timedelta(days=900))
    for _ in range(120):
        hcp.add("prod", PLAN, running=True)
    fetch(hcp)
    assert set(sidecars()) == {oldest}


def test_a_workspace_that_the_token_may_not_read_spares_the_rest(hcp, fetch):
    hcp.add("secret", PLAN)
    hcp.add("prod", PLAN)
    hcp.fail("ws-0/runs", Reply(404, {"errors": [{"status": "404"}]}))
    result = fetch(hcp)
    assert (result.status, result.out) == (2, "1 saved, 0 already there, 0 expired, 1 failed\n")
    assert "the runs of secret: HTTP 404 Not Found; TFE_TOKEN may lack access" in result.err


@pytest.mark.parametrize("hidden", ["/plans/", "/applies/", "/plans/|/applies/"])
def test_a_better_token_gets_the_log_that_a_404_hid(hcp, fetch, archive, hidden):
    hcp.add("prod", PLAN, apply=APPLY)
    hcp.fail(hidden, Reply(404, {"errors": [{"status": "404", "title": "not found"}]}))
    result = fetch(hcp)
    assert (result.status, result.out) == (2, "0 saved, 0 already there, 0 expired, 1 failed\n")
    assert "TFE_TOKEN may lack access" in result.err
    hcp.faults.clear()
    assert fetch(hcp).out.startswith("1 saved")
    assert tfstats.load(archive, cache=False).runs["command"].tolist() == ["plan", "apply"]


@pytest.mark.parametrize("note", ["expired", "log gone"])
def test_what_an_older_archive_notes_as_expired_is_asked_for_once_more(hcp, fetch, archive, note):
    hcp.add("prod", PLAN)
    hcp.add("prod", None)
    notes = archive / ".tfstats/127.0.0.1/acme/notes.jsonl"
    notes.parent.mkdir(parents=True)
    notes.write_text(f'\n{{"job run-101":"{note}"}}\n{{"job run-102":"{note}"}}')
    assert fetch(hcp).out == "1 saved, 0 already there, 1 expired, 0 failed\n"
    assert fetch(hcp).out == "0 saved, 1 already there, 1 expired, 0 failed\n"
    assert len(hcp.asked("/plans/")) == 2


def test_an_answer_of_the_wrong_shape_fails_one_run(hcp, fetch):
    hcp.add("prod", PLAN)
    hcp.add("prod", PLAN)
    hcp.fail("plan-101", Reply(body={"data": None}))
    assert fetch(hcp).out == "1 saved, 0 already there, 0 expired, 1 failed\n"


def test_a_renamed_workspace_is_not_downloaded_again(hcp, fetch):
    hcp.add("prod", PLAN)
    fetch(hcp)
    hcp.workspaces["prod"]["attributes"]["name"] = "production"
    assert fetch(hcp).out.startswith("0 saved, 1 already there")


def test_a_remote_id_cannot_lead_outside_the_archive(hcp, fetch, archive, tmp_path):
    hcp.runs[hcp.add("prod", PLAN)]["id"] = "../../../../../out_side"
    fetch(hcp)
    assert [log.parent for log in tmp_path.rglob("*.gz")] == [archive / "127.0.0.1/acme/2026-03"]
    assert fetch(hcp).out.startswith("0 saved, 1 already there")
