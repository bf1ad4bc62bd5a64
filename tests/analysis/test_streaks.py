"""`tfstats.streaks`: what fixes a failure, and what does not."""

import random

import pytest
from logbook import (
    COMPLETE,
    FAIL,
    LOCKED,
    OTHER_ERROR,
    PASS,
    SAVED,
    init,
    modified,
    plan,
    refusal,
    rows,
    write,
    write_days,
)

import tfstats

REFUSED, PLANNED = init() + refusal(), init() + plan() + SAVED
DRAFT = init() + "$ terraform plan\n" + refusal()
CUT_OFF = init() + plan() + "aws_instance.web: Modifying...\n"
TARGETED = (
    "$ terraform apply -target=aws_eip.a\n" + plan("aws_eip.a") + modified("aws_eip.a") + COMPLETE
)
TARGETED_AT_IT = TARGETED.replace("aws_eip.a", "aws_instance.web")
REFRESH = "$ terraform apply -refresh-only\n" + COMPLETE.replace("1 changed", "0 changed")


@pytest.mark.parametrize(
    ("logs", "expected"),
    [
        ([PASS, FAIL, OTHER_ERROR, PASS], [(2, 48, "other", False)]),
        (
            [OTHER_ERROR, FAIL, PASS, init() + LOCKED, PLANNED],
            [(2, 48, "inconsistency", False), (1, 24, "lock", True)],
        ),
        ([REFUSED, PLANNED], [(1, 24, "configuration", False)]),
        ([FAIL, REFUSED, PLANNED], [(2, 48, "inconsistency", True)]),
        ([PASS, DRAFT, PASS], []),
        ([FAIL, CUT_OFF], [(1, 24, "inconsistency", True)]),
        ([FAIL, TARGETED, REFRESH], [(1, 48, "inconsistency", True)]),
        ([FAIL, TARGETED_AT_IT], [(1, 24, "inconsistency", False)]),
        (
            [FAIL + "Error: boom\n  with aws_db.main,\n", TARGETED_AT_IT],
            [(1, 24, "inconsistency", True)],
        ),
        (
            [init() + plan("aws_eip.a") + modified("aws_eip.a") + refusal(), PLANNED],
            [(1, 24, "configuration", True)],
        ),
    ],
)
def test_a_streak_ends_with_a_run_that_goes_as_far(tmp_path, logs, expected):
    write_days(tmp_path, "a", logs)
    table = tfstats.streaks(tfstats.load(tmp_path))
    assert (table["is_open"] == table["ended_at"].isna()).all()
    assert rows(table, "failures", "hours", "category", "is_open") == expected


@pytest.mark.parametrize(
    ("later", "ending"), [(TARGETED, "open"), (REFRESH, "open"), (TARGETED_AT_IT, "edit")]
)
def test_an_apply_that_passed_a_failure_over_clears_no_episode(tmp_path, later, ending):
    write_days(tmp_path, "a", [FAIL, later])
    assert rows(tfstats.episodes(tfstats.load(tmp_path)), "ending") == [(ending,)]


@pytest.mark.parametrize(
    ("names", "is_failing"),
    [(("build-9", "build-10"), False), (("01-first", "02-again"), False), (("alice", "bob"), True)],
)
def test_undated_files_are_in_order_only_if_they_are_numbered(tmp_path, names, is_failing):
    for name, log in zip(names, (FAIL, PASS), strict=True):
        write(tmp_path, f"{name}.log", log)
    assert rows(tfstats.workspaces(tfstats.load(tmp_path)), "failing") == [(is_failing,)]


def test_the_open_streaks_are_the_failing_workspaces(tmp_path):
    chance = random.Random(7)
    logs = [PASS, FAIL, OTHER_ERROR, REFUSED, PLANNED, DRAFT, CUT_OFF, TARGETED]
    for number in range(40):
        write_days(tmp_path, f"w{number}", chance.choices(logs, k=chance.randint(1, 6)))
        for name in "ab"[: chance.randint(0, 2)]:
            write(tmp_path, f"w{number}/{name}.log", chance.choice(logs), workspace=f"w{number}")
    history = tfstats.load(tmp_path)
    streaks, workspaces = tfstats.streaks(history), tfstats.workspaces(history)
    about = ("workspace", "failures", "summary")
    unfixed = streaks[streaks["is_open"]].sort_values("workspace")
    assert rows(unfixed, *about) == rows(workspaces[workspaces["failing"]], *about)
    failures = tfstats.failures(history)
    assert streaks["failures"].sum() == len(failures)
    failed = history.runs.query("outcome == 'failed' and command != 'plan'")
    assert set(failed["run_id"]) <= set(failures["run_id"])
