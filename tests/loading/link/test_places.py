"""One workspace's success never clears another's failure, and what is printed twice counts once."""

import json
import os
import zipfile

import pytest
from logbook import FAIL, HISTORIES, PASS, SAVED, init, plan, rows, write
from parsed import situation

import tfstats

OTHERS = PASS.replace("aws_instance.web", "aws_vpc.main")


def stamped(text, minute):
    return "".join(f"2026-03-02T09:{minute:02}:00.0000000Z {row}\n" for row in text.splitlines())


def states(source, **options):
    return rows(tfstats.workspaces(tfstats.load(source, **options)), "workspace", "failing")


def zipped(path, jobs):
    with zipfile.ZipFile(path, "w") as archive:
        for number, (name, text) in enumerate(jobs.items()):
            archive.writestr(f"{number}_{name}.txt", stamped(text, number))
    return path.parent


def test_the_jobs_of_a_zip_are_workspaces_but_a_plan_and_its_apply_are_one(tmp_path):
    jobs = {
        "plan (prod)": init() + plan() + SAVED,
        "apply (prod)": FAIL,
        "plan (staging)": init() + plan() + SAVED,
        "apply (staging)": PASS,
    }
    found = states(zipped(tmp_path / "logs_1.zip", jobs))
    assert [(name.rpartition("/")[2], state) for name, state in found] == [
        ("prod", True),
        ("staging", False),
    ]


@pytest.mark.parametrize("echo", ["+ cd {}", "$ cd {}", "+ pushd {}", "+ cd /builds/infra/{}"])
def test_the_folders_of_a_loop_are_workspaces(tmp_path, echo):
    visits = {"stacks/dns": FAIL, "stacks/vpc": OTHERS}
    write(tmp_path, "ci/1.log", "".join(f"{echo.format(d)}\n{t}\n" for d, t in visits.items()))
    assert [(name[-3:], state) for name, state in states(tmp_path)] == [
        ("dns", True),
        ("vpc", False),
    ]


def test_terramates_stacks_are_workspaces(read):
    table = tfstats.workspaces(read(situation("made-up-terramate-stacks")))
    assert rows(table, "workspace", "failing") == [("stacks/dns", True), ("stacks/mail", False)]


def test_units_of_one_name_in_two_folders_are_two_workspaces(tmp_path):
    text = (HISTORIES / "terragrunt-hook/prod/2026-12-21T1000.log").read_text()
    write(tmp_path, "prod/a.log", text)
    write(tmp_path, "staging/a.log", text.replace("T10:", "T11:"))
    assert len(states(tmp_path)) == 6


def test_a_unit_that_fails_in_a_hook_has_failed():
    assert [name for name, state in states(HISTORIES / "terragrunt-hook") if state] == ["dns"]


def test_a_replacement_whose_provisioner_fails_exists():
    changes = tfstats.load(HISTORIES / "failed-provisioner").changes
    assert set(changes["resource_state"].dropna()) == {"changed"}


@pytest.mark.parametrize("trust_mtime", [False, True])
def test_a_failure_that_comes_back_is_no_duplicate(tmp_path, trust_mtime):
    for number, text in enumerate([FAIL, PASS, FAIL], 1):
        path = write(tmp_path, f"prod/build-{number}.log", text)
        os.utime(path, (1.7e9 + number * 86_400,) * 2)
    assert states(tmp_path, trust_mtime=trust_mtime) == [("prod", True)]


@pytest.mark.parametrize("name", ["comment-summary-twice", "step-env-echo"])
def test_a_run_that_is_printed_twice_counts_once(read, name):
    assert len(read(situation(f"made-up-{name}")).runs) == 1


@pytest.mark.parametrize("resources", [2, 11_000])
def test_json_into_counts_once_at_any_size(read, resources):
    def record(message, kind):
        facts = {"@level": "info", "@message": message, "@module": "tofu.ui", "type": kind}
        return json.dumps(facts | {"@timestamp": "2026-03-02T09:00:00Z"}, separators=(",", ":"))

    steps = ("Creating...", "Creation complete after 1s [id=x]")
    lines = [f"aws_eip.a[{number}]: {step}" for number in range(resources) for step in steps]
    end = f"Apply complete! Resources: {resources} added, 0 changed, 0 destroyed."
    again = [record("OpenTofu 1.12.0", "version"), *(record(row, "apply_start") for row in lines)]
    text = "\n".join([*lines, "", end, *again, record(end, "change_summary"), ""])
    assert len(read(text).runs) == 1
