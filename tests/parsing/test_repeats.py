"""A run or an error that a log holds in two places counts once."""

import json

import pytest
from forms import STAMP, prefixed
from logbook import BUG, HEADING, SAVED, apply, final_plan, init, modified, plan, refusal
from parsed import boxed, error, fields, inconsistencies_in, runs_in, situation

FIELDS = ("kind", "address", "provider", "path", "symptom")
ONE = [("final_plan", "aws_instance.web", "hashicorp/aws", "ami", "became_unknown")]
ERROR = final_plan()
FLAT = " ".join(ERROR.split())


@pytest.mark.parametrize(
    "logged",
    [
        '[ERROR] vertex "aws_instance.web" error: Provider produced inconsistent final plan',
        f"[ERROR] eval: *terraform.EvalSequence, err: {HEADING[7:]}: {FLAT[len(HEADING) + 1 : -len(BUG)]}",
    ],
)
def test_tf_log_counts_an_error_only_where_the_console_is_missing(logged):
    line = f"2026/03/02 09:14:07 {logged}\n"
    assert fields(inconsistencies_in(line * 2), "kind", "address") == [ONE[0][:2]]
    assert fields(inconsistencies_in(line * 2 + ERROR), *FIELDS) == ONE


@pytest.mark.parametrize("stderr_first", [True, False])
@pytest.mark.parametrize("tf_log", [True, False])
def test_standard_error_saved_apart_joins_its_run(stderr_first, tf_log):
    stdout = init() + plan("aws_instance.web", "aws_eip.a") + SAVED + modified("aws_eip.a")
    logged = (
        '[INFO] CLI command args: []string{"plan"}\n[INFO] CLI command args: []string{"apply"}\n'
        "[DEBUG] aws_eip.a: applying the planned Update change\n"
    )
    stderr = (prefixed("2026/03/02 09:14:07 ")(logged) if tf_log else "") + final_plan()
    runs = runs_in(stderr + stdout if stderr_first else stdout + stderr)
    assert fields(runs, "command", "outcome") == [("plan", "succeeded"), ("apply", "failed")]
    assert fields(runs[1].changes.values(), "status") == [("failed",), ("done",)]
    assert runs[1].versions == {"hashicorp/aws": "5.40.0"}
    assert runs[1].planned_attributes == {"aws_instance.web": ("size",)}


def test_a_sentence_quoted_above_its_log_counts_once():
    sentence = " ".join(final_plan().split("\n\n")[1].split())
    [run] = runs_in(f'It fails with "{sentence}"\n' + apply(True))
    assert len(run.inconsistencies) == 1


def indented(text):
    return prefixed("    ")(text)


COPIES = {
    "plain": lambda stderr: stderr + "Script failed with exit code: 1\n" + stderr + "Cleaning up\n",
    "Azure DevOps": lambda stderr: (
        f"{stderr}{STAMP} ##[error]Bash exited with code '1'.\n{STAMP} ##[error]{stderr}"
        f"{STAMP} ##[section]Finishing: apply\n"
    ),
    "Ansible, after it": lambda stderr: stderr + "FAILED! => " + json.dumps(result(stderr)),
    "Ansible, as YAML": lambda stderr: (
        f"fatal: [localhost]: FAILED! => changed=false\n  msg: |-\n{indented(stderr)}  rc: 1\n"
        f"  stderr: |-\n{indented(stderr)}  stderr_lines: <omitted>\n"
    ),
}


def result(stderr):
    return {"msg": stderr.rstrip(), "rc": 1, "stderr": stderr, "stderr_lines": stderr.split("\n")}


@pytest.mark.parametrize("copy", COPIES)
@pytest.mark.parametrize("form", [boxed, str])
@pytest.mark.parametrize(("detail", "names"), [("", "a"), ("Too big.", "a"), ("Too big.", "ab")])
def test_standard_error_printed_again_doubles_no_row(copy, form, detail, names):
    stderr = "".join(form(error("Invalid size", f"aws_eip.{name}", detail)) for name in names)
    [run] = runs_in("$ terraform plan\n" + COPIES[copy](stderr))
    assert fields(run.errors, "address") == [(f"aws_eip.{name}",) for name in names]


@pytest.mark.parametrize(
    "text", [refusal() * 2, error("Invalid", detail="Too big.") + error("Invalid", detail="Odd.")]
)
def test_like_errors_from_the_engine_itself_are_no_copies(text):
    assert len(runs_in(text + "Exited with exit code 1\n" + text)[0].errors) == 2


def test_azure_devops_prints_standard_error_again():
    [run] = runs_in(situation("made-up-ado-stderr-echo"))
    assert fields(run.errors, "resource_type") == [("aws_ami",)]
