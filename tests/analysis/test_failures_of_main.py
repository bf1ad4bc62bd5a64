"""`tfstats.failures` and `tfstats.drift`: whose run it is, and what it really failed on."""

import json
import random

import pandas as pd
import pytest
from logbook import (
    CLEAN_PLAN,
    COMPLETE,
    FAIL,
    HISTORIES,
    LOCKED,
    PASS,
    SAVED,
    STALE,
    failing_on,
    init,
    modified,
    plan,
    refusal,
    rows,
    write,
    write_jobs,
)

import tfstats
from benchmarks import hard_fleets
from benchmarks import pipeline as simulated_pipeline
from benchmarks.simulated import as_history, write_logs
from tfstats import pages

CANNOT_PLAN = init() + "$ terraform plan\n" + refusal()
WANTS = init() + "$ terraform plan\n" + plan()
DENIED = failing_on("AccessDenied")


def loaded(folder, jobs):
    write_jobs(folder, "app", jobs)
    return tfstats.load(folder)


def failing(history):
    return tfstats.workspaces(history).query("failing")["workspace"].tolist()


def test_the_recorded_pipeline_has_three_failing_workspaces(pipeline):
    stuck = tfstats.streaks(pipeline).query("is_open")
    assert sorted(rows(stuck, "workspace", "category")) == [
        ("prod/api", "inconsistency"),
        ("prod/network", "permission"),
        ("staging/dns", "other"),
    ]
    assert failing(pipeline) == ["prod/api", "prod/network", "staging/dns"]
    destroyed = pages.Week(pipeline).left_destroyed
    assert rows(destroyed, "workspace", "address") == [
        ("prod/api", "module.service.null_resource.deploy")
    ]
    began = tfstats.onset(pipeline, destroyed["failure_id"].iloc[0])
    assert (began.follows, began.first_bad) == ("module", "v1.5.0")
    drift = tfstats.drift(pipeline).query("workspace == 'prod/dns'")
    assert set(drift["since"].dt.strftime("%m-%d")) == {"12-09"}


def test_the_recorded_pipelines_failures_are_mains_failed_jobs(pipeline):
    truth = json.loads((HISTORIES / "pipeline" / "truth.json").read_text())
    of_main = [job for job in truth["failed_jobs"] if job["trigger"] != "pull_request"]
    failures = tfstats.failures(pipeline)
    files = failures["file"].str.partition("logs.tar.gz/")[2]
    assert set(files) == {job["file"] for job in of_main if job["exit"] == 1}
    assert failures["is_knock_on"].sum() == 22
    assert "stale_plan" not in set(failures["category"])
    assert failures["hours"].sum() == pytest.approx(tfstats.streaks(pipeline)["hours"].sum())
    assert pipeline.incidents["planned_attributes"].notna().all()


@pytest.mark.parametrize(
    ("trigger", "is_draft"),
    [("Pull_Request", True), ("mr", True), ("SCHEDULE", False), ("branch", None), (None, None)],
)
def test_a_plan_is_a_draft_by_its_trigger_and_an_apply_never(tmp_path, trigger, is_draft):
    history = loaded(tmp_path, [(WANTS, trigger), (PASS, trigger)])
    assert rows(history.runs, "is_draft") == [(is_draft,), (False,)]


def test_a_plan_whose_commit_was_applied_is_mains(tmp_path):
    write(tmp_path, "app/plan.log", WANTS, commit="abc1234")
    write(tmp_path, "app/apply.log", PASS, commit="abc1234")
    assert not tfstats.load(tmp_path).runs["is_draft"].isna().any()


@pytest.mark.parametrize(
    ("jobs", "is_failing"),
    [
        ([PASS, (CANNOT_PLAN, "schedule")], True),
        ([PASS, (CANNOT_PLAN, "schedule"), (CLEAN_PLAN, "schedule")], False),
        ([PASS, (CANNOT_PLAN, "schedule"), (CLEAN_PLAN, "pull_request")], True),
        ([PASS, (CANNOT_PLAN, "schedule"), CLEAN_PLAN], True),
        ([PASS, *[(CANNOT_PLAN, "pull_request")] * 6], False),
        ([PASS, CANNOT_PLAN, CANNOT_PLAN], False),
        ([PASS, CANNOT_PLAN, CANNOT_PLAN, CANNOT_PLAN], True),
        ([PASS, CANNOT_PLAN, CANNOT_PLAN, CLEAN_PLAN, CANNOT_PLAN], False),
        ([FAIL, (WANTS, "schedule")], True),
    ],
)
def test_whose_plan_can_stop_or_clear_a_workspace(tmp_path, jobs, is_failing):
    assert bool(failing(loaded(tmp_path, jobs))) == is_failing


def test_a_knock_on_has_the_cause_before_it(tmp_path):
    locked = "$ terraform apply\n" + LOCKED
    failures = tfstats.failures(loaded(tmp_path, [FAIL, STALE, locked, PASS, STALE, PASS]))
    assert rows(failures, "category", "is_knock_on", "hours") == [
        ("inconsistency", False, 24),
        ("inconsistency", True, 24),
        ("inconsistency", True, 24),
        ("stale_plan", False, 24),
    ]
    assert failures["failure_id"][:3].nunique() == 1


def test_an_error_met_once_is_not_charged_with_what_followed(tmp_path):
    history = loaded(tmp_path, [PASS, DENIED, FAIL, *[DENIED] * 20])
    entries = pages.Investigation(history, attribute="ami").fix_first
    assert rows(entries, "runs", "hours") == [(1, 24)]
    everything = pages.Investigation(history).fix_first
    assert rows(everything, "status", "category", "runs") == [
        ("failing", "permission", 21),
        (None, "inconsistency", 1),
    ]


def test_a_plan_comes_before_its_own_apply_whatever_their_names(tmp_path):
    facts = {"started_at": "2026-03-02", "commit": "abc1234", "workspace": "app"}
    write(tmp_path, "a-apply.log", "$ terraform apply tfplan\n" + refusal(), **facts)
    write(tmp_path, "z-plan.log", WANTS + SAVED, **facts)
    assert failing(tfstats.load(tmp_path)) == ["app"]


@pytest.mark.parametrize(
    ("jobs", "plans"),
    [
        ([PASS, (WANTS, "schedule"), (WANTS, "schedule")], [2]),
        ([(WANTS, "schedule"), (CLEAN_PLAN, "schedule"), (WANTS, "schedule")], [1]),
        ([(WANTS, "schedule"), (CLEAN_PLAN, "pull_request")], [1]),
        ([(WANTS, "schedule"), PASS], []),
        ([(WANTS, "schedule"), (CLEAN_PLAN, "schedule")], []),
        ([PASS, (WANTS, "pull_request")], []),
        ([PASS, (WANTS.replace("-> 2", "-> (known after apply)"), "schedule")], []),
    ],
)
def test_drift_is_what_mains_newest_plan_still_wants(tmp_path, jobs, plans):
    assert tfstats.drift(loaded(tmp_path, jobs))["plans"].tolist() == plans


@pytest.mark.slow
def test_an_ordinary_failure_has_a_history_an_issue_and_a_page(cli, tmp_path):
    logs = tmp_path / "logs"
    write_jobs(logs, "app", [PASS, DENIED, PASS, FAIL])
    write_jobs(logs, "prod/far", [PASS, DENIED, STALE])
    history = tfstats.load(logs)
    [failure_id] = set(tfstats.failures(history).query("category == 'permission'")["failure_id"])
    issues = write(tmp_path, "known.toml", f'[[issue]]\nid = "{failure_id}"\nticket = "OPS-7"\n')

    def explained(day):
        log = logs / f"prod/far/2026-03-0{day}.log"
        _, out, _ = cli("explain", log, "--history", logs, "--known-issues", issues, "--json")
        return json.loads(out)["other_errors"][0]

    assert explained(3)["known_issue"]["ticket"] == "OPS-7"
    assert explained(3)["history"]["runs"] == 2
    assert explained(4)["knock_on_of"]["failure_id"] == failure_id
    for filters in ({"problem": failure_id}, {"category": "permission"}):
        found = pages.Investigation(history, known_issues=issues, **filters)
        assert rows(found.workspaces, "workspace", "failing") == [
            ("prod/far", True),
            ("app", False),
        ]
        assert rows(found.fix_first, "ticket", "runs") == [("OPS-7", 2)]
    status, _, _ = cli("investigate", logs, "--category", "permission", "-o", tmp_path / "out")
    assert status == 0
    assert "prod/far" in (tmp_path / "out/investigation.html").read_text("utf-8")
    with pytest.raises(tfstats.TfstatsError, match="permission"):
        pages.Investigation(history, category="quota")


def test_a_function_that_is_blamed_has_an_onset():
    history = tfstats.load(HISTORIES / "engine-upgrade")
    [failure_id] = set(history.errors.query("kind == 'function_result'")["failure_id"])
    found = pages.Investigation(history, problem=failure_id)
    assert found.by_week()["affected"].sum() == (history.errors["failure_id"] == failure_id).sum()
    assert tfstats.onset(history, failure_id).follows in ("engine", "unclear")
    assert "1.14.3" in tfstats.onset(history, failure_id).reason


def test_an_ordinary_error_can_begin_with_a_version(tmp_path):
    for number in range(8):
        moved = [text.replace("5.40.0", "6.0.0") for text in (failing_on("Boom"), PASS) * 4]
        write_jobs(tmp_path, f"ws{number}", [PASS] * (4 + 3 * number) + moved)
    history = tfstats.load(tmp_path)
    found = tfstats.onset(history, history.errors["failure_id"][0])
    assert (found.follows, found.first_bad) == ("provider", "6.0.0")


def test_a_problem_that_is_all_retries_still_shows_its_contrast(tmp_path):
    history = loaded(tmp_path, [PASS] * 6 + [FAIL.replace("5.40.0", "6.0.0")] * 10)
    reason = tfstats.onset(history, history.incidents["problem_id"][0]).reason
    assert "10 of 10" in reason
    assert "of 6" in reason


def conclusions(history):
    causes = tfstats.failures(history).query("not is_knock_on")
    return [
        tfstats.frequency(history, ["provider_version", "attribute"]),
        causes[["workspace", "started_at", "failure_id"]].reset_index(drop=True),
        tfstats.streaks(history)[["workspace", "started_at", "category", "is_open"]],
        tfstats.workspaces(history)[["workspace", "failing", "failure_id"]],
    ]


@pytest.mark.parametrize("seed", range(6))
def test_drafts_nightly_plans_and_reruns_change_no_conclusion(seed, tmp_path):
    rng = random.Random(seed)
    scenario = hard_fleets.Scenario(workspaces=5, days=14, rate=0.2, noise=0.1, broken=seed % 2)
    fleet = hard_fleets.simulate(scenario, rng)
    busier = simulated_pipeline.as_pipeline(fleet, rng)
    assert {run.trigger for run in busier} == {None, "pull_request", "schedule", "push"}
    if seed < 2:
        write_logs(tmp_path / "plain", fleet)
        write_logs(tmp_path / "busier", busier)
        histories = [tfstats.load(tmp_path / name) for name in ("plain", "busier")]
    else:
        histories = [as_history(fleet), as_history(busier)]
    for before, after in zip(*map(conclusions, histories), strict=True):
        pd.testing.assert_frame_equal(before, after)


def targeted(address, ending):
    return f"$ terraform apply -target={address}\n{plan(address)}{ending}"


def test_a_targeted_apply_fixes_only_what_it_reached(tmp_path):
    fails = targeted("aws_eip.b", "aws_eip.b: Modifying...\nError: boom\n  with aws_eip.b,\n")
    passes = targeted("aws_eip.b", modified("aws_eip.b") + COMPLETE)
    streaks = tfstats.streaks(loaded(tmp_path, [FAIL, fails, passes]))
    assert rows(streaks, "category", "is_open") == [("inconsistency", True)]


def test_failed_plans_that_a_targeted_apply_fixed_count_once(tmp_path):
    cannot = init() + "$ terraform plan\nError: boom\n  with aws_eip.b,\n"
    passes = targeted("aws_eip.b", modified("aws_eip.b") + COMPLETE)
    assert len(tfstats.failures(loaded(tmp_path, [cannot] * 3 + [passes, cannot]))) == 3
