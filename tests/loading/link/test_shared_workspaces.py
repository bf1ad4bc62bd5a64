"""Directories and Terraform workspaces that share a log or a folder are told apart."""

import pytest
from logbook import COMPLETE, SAVED, apply, final_plan, init, plan, rows, write

import tfstats


def within(directory, fails=False):
    return f"+ terraform -chdir={directory} apply\n{apply(fails, version=None)}"


def selecting(name, fails=False):
    return f'Switched to workspace "{name}".\n{apply(fails, version=None)}'


@pytest.fixture
def workspaces(tmp_path):
    """The workspace of each run, when the logs are those of one job on successive days."""

    def workspaces(*logs):
        for day, text in enumerate(logs, 1):
            write(tmp_path, f"deploy/2026-03-0{day}.log", text)
        return tfstats.load(tmp_path, cache=False, jobs=1).runs["workspace"].tolist()

    return workspaces


@pytest.mark.parametrize(
    ("logs", "names"),
    [
        ([within("stacks/dns") + within("stacks/vpc")], ["deploy/stacks/dns", "deploy/stacks/vpc"]),
        # The loop stops in its first directory.
        ([within("a") + within("b"), within("a", True)], ["deploy/a", "deploy/b", "deploy/a"]),
        ([within("a"), within("b"), apply()], ["deploy/a", "deploy/b", "deploy"]),
        ([within("a") + "+ terraform apply\n" + apply()], ["deploy/a", "deploy"]),
        ([selecting("prod", True), selecting("dev")], ["deploy/prod", "deploy/dev"]),
        (
            [apply() + 'Created and switched to workspace "dev"!\n' + apply()],
            ["deploy", "deploy/dev"],
        ),
        (
            ["$ tofu workspace select -or-create prod\n" + apply(), selecting("dev")],
            ["deploy/prod", "deploy/dev"],
        ),
        (
            [
                f"+ tofu -chdir=a init\n{selecting('prod')}{selecting('dev')}"
                f"+ tofu -chdir=b init\n{selecting('prod')}"
            ],
            ["deploy/a/prod", "deploy/a/dev", "deploy/b"],
        ),
    ],
)
def test_runs_that_differ_are_named_apart(workspaces, logs, names):
    assert workspaces(*logs) == names


@pytest.mark.parametrize(
    "logs",
    [
        [within("infra"), within("./infra/", True), within('"infra"')],
        [apply(), within("infra"), within("infra", True)],
        [selecting("prod"), selecting("prod", True), apply()],
        [within("$DIR"), within("${{"), within(".")],
    ],
)
def test_where_all_agree_nothing_changes(workspaces, logs):
    assert workspaces(*logs) == ["deploy"] * 3


def test_each_directory_keeps_its_own_versions_and_saved_plan(read):
    history = read(
        f"+ tofu -chdir=a init\n{init('5.1.0')}+ tofu -chdir=b init\n{init('6.0.0')}"
        f"+ tofu -chdir=a plan\n{plan('aws_eip.a')}{SAVED}"
        f"+ tofu -chdir=b plan\n{plan('aws_eip.b')}{SAVED}"
        f"+ tofu -chdir=a apply tfplan\n{final_plan(address='aws_eip.a')}"
        f"+ tofu -chdir=b apply tfplan\n{COMPLETE}",
        "deploy/job.log",
    )
    assert rows(history.incidents, "workspace", "provider_version", "planned_attributes") == [
        ("deploy/a", "5.1.0", ("size",))
    ]
    assert history.changes["address"].tolist() == ["aws_eip.a", "aws_eip.b"] * 2


def test_a_long_loop_of_plans_keeps_each_for_its_apply(read):
    plans = [f"+ tofu -chdir={name} plan\n{plan()}{SAVED}" for name in "abcdefgh"]
    applies = [f"+ tofu -chdir={name} apply tfplan\n{final_plan()}" for name in "abcdefgh"]
    history = read("".join(plans + applies))
    assert history.incidents["planned_attributes"].tolist() == [("size",)] * 8
