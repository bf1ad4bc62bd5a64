"""Refusals, gates and `tfstats lab`."""

import os
import sys

import nbformat
import pytest
from logbook import LOGS, OTHER_ERROR, apply, write, write_days

from tfstats.cli.notebook_file import parameters_cell


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["explain", "junk/notes.txt"], "found no Terraform or OpenTofu output"),
        (["export", "--since", "2031-01-01"], "no run is left after the filters"),
        (["export", "--since", "soon"], "'soon' is not a date"),
        (["export", "-o", "junk/notes.txt"], "cannot write to"),
        (["export", "--jobs", "0"], "jobs must be 1 or more"),
        (["export", "--workspace", "qa/*"], "there is prod/api, prod/bastion"),
        (["report", "--notebook", "gone.ipynb"], "gone.ipynb: No such file"),
        (["report", "--notebook", "junk/notes.txt"], "not a Jupyter notebook"),
        (["report", "nowhere", "--week", "All", "--fail-on", "new-problem"], "needs one week"),
        (["upgrade", "aws", "5"], "tfstats upgrade aws 5 6"),
        (["report", "nowhere"], "nowhere: no such file or folder"),
        (["report", "--jobs", "0"], "jobs must be 1 or more"),
        (["report", "--workspace", "prod/*", "--workspace", "qa"], "matches 'qa'"),
        (["investigate", "--attribute", "colour"], "there is tags_all"),
        (["upgrade", "aws", "3", "4"], "the logs have 4.67.0"),
    ],
)
def test_bad_input_gives_one_line_and_status_2(cli, tmp_path, monkeypatch, arguments, message):
    write(tmp_path, "junk/notes.txt", "milk, eggs")
    monkeypatch.chdir(tmp_path)
    status, out, err = cli(*arguments)
    assert (status, out, err.count("\n")) == (2, "", 1)
    assert message in err
    assert not (tmp_path / "report").exists()


def test_a_missing_extra_says_how_to_install_it(cli, monkeypatch):
    monkeypatch.setitem(sys.modules, "distributed", None)
    status, _, err = cli("export", "--scheduler", "tcp://127.0.0.1:1")
    assert status == 2
    assert "pip install '.[dask]'" in err


@pytest.mark.slow
def test_the_stale_gate_trips_after_the_report_is_written(cli, tmp_path):
    write_days(tmp_path / "logs", "a", [apply()], first="2020-01-06")
    write(tmp_path, "logs/broken.gz", b"\x1f\x8bjunk")
    status, _, err = cli(
        "report",
        tmp_path / "logs",
        "-o",
        tmp_path,
        "--fail-on",
        "stale",
        "--fail-on",
        "new-problem",
    )
    assert status == 1
    assert "--fail-on stale" in err
    assert "--fail-on new-problem" not in err
    assert "1 log read, 1 file unreadable" in err
    assert "partial" in (tmp_path / "weekly.md").read_text()


@pytest.mark.slow
@pytest.mark.parametrize(
    ("runs", "status"), [([apply(), OTHER_ERROR], 1), ([OTHER_ERROR, apply()], 0)], ids=range(2)
)
def test_the_failing_gate_trips_while_any_error_is_unfixed(cli, tmp_path, runs, status):
    write_days(tmp_path / "logs", "prod/db", runs)
    done = cli("report", tmp_path / "logs", "-o", tmp_path, "--fail-on", "failing")
    assert done[0] == status
    assert ("--fail-on failing: still failing: prod/db" in done[2]) == status
    assert (tmp_path / "weekly.html").exists()


def test_help_and_version(cli):
    assert cli("--version")[:2] == (0, "tfstats 0.2.0\n")
    listing = cli("--help")[1]
    assert all(
        name in listing
        for name in ("report", "investigate", "upgrade", "explain", "export", "fetch", "lab")
    )


@pytest.mark.slow
def test_explain_needs_neither_jupyter_nor_charts(command, monkeypatch):
    monkeypatch.setenv("PYTHONPROFILEIMPORTTIME", "1")
    imports = command("explain", LOGS / "fleet-13.log").stderr
    assert "pandas" in imports
    assert not any(heavy in imports for heavy in ("matplotlib", "nbformat", "scipy.stats"))


def test_lab_copies_notebooks_set_to_the_logs_and_keeps_edits(cli, tmp_path, monkeypatch):
    launched = []
    monkeypatch.setattr(os, "execv", lambda _, command: launched.append(command))
    monkeypatch.chdir(tmp_path)
    write(tmp_path, "it's/a.log", apply(version="2.0.0", address="helm_release.a"))
    write(tmp_path, "weekly.ipynb", "edited")
    assert cli("lab", "it's", "--exclude", "sandbox/*")[0] == 0
    assert (tmp_path / "weekly.ipynb").read_text() == "edited"
    values = {}
    exec(parameters_cell(nbformat.read(tmp_path / "upgrade.ipynb", 4)).source, values)
    assert [values[name] for name in ("logs", "exclude", "provider", "old", "new")] == [
        ["it's"],
        ["sandbox/*"],
        "hashicorp/helm",
        "2",
        "3",
    ]
    assert launched[0][1:4] == ["-P", "-m", "jupyterlab"]
    assert launched[0][4].endswith("/investigation.ipynb")
