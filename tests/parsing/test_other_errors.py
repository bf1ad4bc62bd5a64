"""What an error that is no inconsistency is about, and of what kind it is."""

import json

import pytest
from forms import WRAPPERS, prefixed
from hypothesis import given
from hypothesis import strategies as st
from logbook import COMPLETE, deprecation, diagnostic, init, plan, refusal, rows
from parsed import boxed, error, errors_in, fields, outcomes_in, runs_in, situation

ABOUT = ("kind", "resource_type", "attribute")
PROVIDER = 'Provider "provider[\\"registry.terraform.io/hashicorp/aws\\"]"'


def as_json(heading, detail, code=None, address=None):
    snippet = code and {"context": 'resource "aws_eip" "a"', "code": code}
    parts = {"summary": heading, "detail": detail, "address": address, "snippet": snippet}
    record = {"@level": "error", "@message": f"Error: {heading}", "@module": "terraform.ui"}
    return json.dumps(record | {"diagnostic": {"severity": "error", **parts}}) + "\n"


@pytest.mark.parametrize(
    ("name", "kind", "resource_type", "attributes"),
    [
        ("aws-6-refused-json", "rejected", "aws_flow_log", ["log_group_name"]),
        (
            "aws-6-refused-colour",
            "rejected",
            "aws_instance",
            ["cpu_core_count", "cpu_threads_per_core"],
        ),
        (
            "aws-6-refused-block",
            "rejected",
            "aws_launch_template",
            ["elastic_inference_accelerator"],
        ),
        ("aws-6-refused-value", "rejected", "aws_launch_template", ["ebs_optimized"]),
        ("made-up-ephemeral-type-rejected", "rejected", "acme_token", [None]),
        ("function-result", "function_result", "local_file", ["content"]),
    ],
)
def test_recorded_errors(read, name, kind, resource_type, attributes):
    history = read(situation(name))
    assert rows(history.errors, *ABOUT) == [(kind, resource_type, name) for name in attributes]
    assert history.runs["outcome"].iloc[-1] == "failed"


@pytest.mark.parametrize(
    ("heading", "detail", "source", "about"),
    [
        (
            "Missing required argument",
            'The argument "domain" is required, but no definition was found.',
            None,
            ("rejected", "aws_eip", "domain"),
        ),
        (
            "Conflicting configuration arguments",
            '"vpc": conflicts with domain',
            "  vpc = true",
            ("rejected", "aws_eip", "vpc"),
        ),
        (
            "Unsupported attribute",
            'This object has no argument, nested block, or exported attribute named "gone".',
            "  instance = aws_instance.web[0].gone",
            ("rejected", "aws_eip", "instance"),
        ),
        ('"hunter": not a pool', "", '  pool = "hunter"', ("rejected", "aws_eip", "pool")),
        (
            "Error in function call",
            'Call to function "file" failed: function returned an\ninconsistent result.',
            '  tags = file("a")',
            ("function_result", "aws_eip", "tags"),
        ),
        ("Resource precondition failed", "", "  condition = false", ("other", "aws_eip", None)),
        ("creating EIP: InvalidParameterValue", "", None, ("other", "aws_eip", None)),
    ],
)
def test_the_console_and_json_agree(heading, detail, source, about):
    console = error(heading, detail=detail, source=source)
    for text in (console, boxed(console), as_json(heading, detail, source, "aws_eip.a")):
        assert fields(errors_in(text), *ABOUT) == [about]


@pytest.mark.parametrize(
    ("heading", "detail", "address"),
    [
        (
            "Provider produced invalid object",
            f'{PROVIDER} returned a value for the write-only attribute "aws_eip.a[0].key_wo" '
            "after apply.",
            None,
        ),
        (
            "Provider produced different identity",
            f"{PROVIDER} returned a different identity for aws_eip.a[0] than the previous one.",
            None,
        ),
        ("Unexpected Identity Change: During the read operation", "", "aws_eip.a[0]"),
        ("Value Conversion Error", "This is always an issue in the provider.", "aws_eip.a[0]"),
    ],
)
def test_a_providers_own_fault_names_its_resource(read, heading, detail, address):
    console = (
        error(heading, address, detail) if address else diagnostic(f"Error: {heading}", detail)
    )
    for text in (console, as_json(heading, detail, address=address)):
        history = read(init() + text)
        about = rows(history.errors, "provider_bug", "address", "resource_type", "kind")
        assert about == [(True, "aws_eip.a[0]", "aws_eip", "other")]
        assert history.inconsistencies.empty


def test_before_0_15_an_error_is_about_the_one_instance_at_work():
    def failure(name):
        return f'\nError: timeout\n\n  on main.tf line 1, in resource "aws_eip" "{name}":\n'

    started = ("module.m.aws_eip.a[0]", "aws_eip.ab", "aws_eip.c[0]", "aws_eip.c[1]")
    text = "".join(f"{address}: Creating...\n" for address in started) + failure("a") + failure("c")
    assert fields(errors_in(text), "address", "resource_type") == [
        ("module.m.aws_eip.a[0]", "aws_eip"),
        (None, "aws_eip"),
    ]


def terratest_failure(text):
    opening = "\tError:      \tFatalError{Underlying: error while running command: exit status 1; "
    first, _, rest = text.partition("\n")
    return f"{opening}{first}\n" + prefixed("\t            \t")(rest)


KEYS = st.sampled_from(["message", "msg", "log", "level", "time", "code", "error", "Details"])
VALUES = st.sampled_from(["No quota.", "Error: denied", "09:14:07", 403])
BODIES = st.dictionaries(KEYS, VALUES | st.dictionaries(KEYS, VALUES), min_size=1)
FORMS = WRAPPERS | {"plain": str, "terratest-failure": terratest_failure}


@given(
    BODIES,
    st.sampled_from([" {}", " [{}]", "\n{}"]),
    st.sampled_from([None, 2]),
    st.sampled_from(sorted(FORMS)),
)
def test_an_error_may_quote_any_json(body, layout, indent, form):
    heading = "creating EIP: 403" + layout.format(json.dumps(body, indent=indent))
    [run] = runs_in(FORMS[form](boxed(error(heading)) + boxed(error(heading, "aws_eip.b"))))
    assert fields(run.errors, "address") == [("aws_eip.a",), ("aws_eip.b",)]
    assert run.outcome == "failed"


@pytest.mark.parametrize("form", sorted(WRAPPERS))
def test_an_error_without_its_box_is_found_behind_any_prefix(form):
    text = WRAPPERS[form](error('creating EIP: {"code": 403}'))
    assert fields(errors_in(text), "address") == [("aws_eip.a",)]


def logged(*vertices):
    lines = ['[INFO]  CLI command args: []string{"apply"}']
    lines += [f'[ERROR] vertex "{vertex}" error: creating EIP' for vertex in vertices]
    return prefixed("2026-03-02T09:14:07.000Z ")("\n".join(lines))


def test_tf_log_alone_shows_a_failure():
    [run] = runs_in(situation("tofu-tflog-alone"))
    assert (run.command, run.outcome) == ("apply", "failed")
    assert fields(run.errors, "address") == [("terraform_data.a",)]


def test_tf_log_gives_each_instance_and_each_retry_its_error():
    text = logged("aws_eip.a[0]", "aws_eip.a[1]", "aws_eip.a (expand)", "module.m (close)")
    for run in (runs := runs_in(text * 2)):
        assert fields(run.errors, "address") == [("aws_eip.a[0]",), ("aws_eip.a[1]",)]
    assert fields(runs, "outcome") == [("failed",)] * 2


@pytest.mark.parametrize("log_first", [True, False])
def test_tf_log_adds_nothing_to_the_console(log_first):
    parts = [logged("aws_eip.a"), plan() + "aws_eip.a: Creating...\n" + error("creating EIP")]
    [run] = runs_in("".join(parts if log_first else reversed(parts)))
    assert len(run.errors) == 1


def test_a_logged_error_does_not_overrule_a_summary():
    assert outcomes_in(logged("aws_eip.a") + COMPLETE) == [("apply", "succeeded")]


@pytest.mark.parametrize(("form", "lines"), [("json", [15]), ("colour", [4, 5])])
def test_an_error_has_its_place_in_the_configuration(read, form, lines):
    errors = read(situation(f"aws-6-refused-{form}")).errors
    assert rows(errors, "config_file", "config_line") == [("main.tf", line) for line in lines]


def test_each_refused_argument_in_an_echo_has_its_row():
    echo = 'ERROR Failed to execute "terraform plan" in ./app\n' + refusal("a") + refusal("b")
    assert fields(errors_in(echo), "attribute") == [("a",), ("b",)]


def test_a_warning_has_its_place_in_the_configuration(read):
    compact = "Warnings:\n\n- Deprecated attribute\n  on my dns/a.tf line 7 (and 3 more)\n"
    found = read(plan() + deprecation() + compact).deprecations
    assert rows(found, "config_file", "config_line") == [("main.tf", 5), ("my dns/a.tf", 7)]


def test_an_error_quoted_within_a_heading_is_no_second_error():
    heading = "No valid credential sources found\n\nSee the guide.\n\nError: no role found"
    found = errors_in(boxed(error(heading)) + boxed("Error: boom") + boxed("Error: bang"))
    assert fields(found, "category", "config_line") == [("credentials", 6), *[("other", None)] * 2]


@pytest.mark.parametrize("place", ["<value for var.a> line 1", "host hunter2 line 3"])
def test_only_a_file_is_a_place(place):
    assert fields(errors_in(boxed(f"Error: boom\n\n  on {place}:")), "config_file") == [(None,)]
