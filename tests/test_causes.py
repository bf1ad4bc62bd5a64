"""The rules that name a likely cause."""

import re

import pytest
from logbook import (
    after_apply,
    diagnostic,
    final_plan,
    modified,
    plan,
    recorded,
    rows,
)
from parsed import situation

from tfstats.common.causes import CAUSES


def changed(path, before, after):
    return f'{path}: was cty.StringVal("{before}"), but now cty.StringVal("{after}")'


def replanned(words):
    return final_plan(width=999).replace(
        "produced an invalid new value for .ami: was known, but now unknown",
        f"changed the planned action from {words}",
    )


def invalid_plan(planned, configured):
    return diagnostic(
        "Error: Provider produced invalid plan",
        f'Provider "aws" planned an invalid value for aws_instance.web.a: planned value {planned} '
        f"does not match config value {configured}.",
    )


UNKNOWN, NOON = "cty.UnknownVal(cty.String)", "2026-03-02T12:00:00Z"
CREATED = "aws_eip.a: Creating...\naws_eip.a: Creation complete after 1s\n"
TWO_UPDATES = modified("aws_eip.a") + modified("aws_image.a")
STILL_UNKNOWN = diagnostic(
    "Error: Provider returned invalid result object after apply",
    "After the apply operation, the provider still indicated an unknown value for "
    "aws_instance.web.arn.",
)
UNKNOWNS = final_plan() + final_plan(".arn: was known, but now unknown")


VANISHED = after_apply("Root object was present, but now absent")


CASES = [
    ("aws_instance.web: Creating...\n" + VANISHED, "lost_after_create"),
    (plan() + VANISHED, None),
    (replanned("Update to DeleteThenCreate"), "late_replacement"),
    (replanned("CreateThenDelete to DeleteThenCreate"), "engine_bug"),
    (plan() + UNKNOWNS, "late_replacement"),
    (plan(verb="will be created") + UNKNOWNS, None),
    (final_plan('.tags_all: new element "a" has appeared'), "unknown_input"),
    (replanned("NoOp to Update") + final_plan(), "unknown_input"),
    (final_plan(changed(".source_code_hash", "one", "two")), "changed_file"),
    (recorded("flaky-still-unknown"), "never_computed"),
    (
        after_apply(changed(".a[0]", "x", "y")) + after_apply(changed(".a[1]", "y", "x")),
        "reordered_list",
    ),
    (after_apply(changed(".a[0]", "x", "y")) + after_apply(changed(".a[1]", "v", "w")), None),
    (after_apply(".a: was null, but now cty.ListValEmpty(cty.String)"), "null_or_empty"),
    (after_apply('.a: was cty.StringVal(""), but now null'), "null_or_empty"),
    (after_apply('.a: was null, but now cty.StringVal("x")'), "server_default"),
    (after_apply(changed(".a", "example.com", "Example.com.")), "server_rewrote"),
    (after_apply(".object: wrong final value type: incorrect object attributes"), "server_rewrote"),
    (plan() + final_plan(changed(".metadata[0].revision", "1", "2")), "stale_computed"),
    (invalid_plan(UNKNOWN, UNKNOWN + ".RefineNotNull()"), "engine_bug"),
    (invalid_plan("cty.ListValEmpty(cty.String)", UNKNOWN), "unknown_input"),
    (invalid_plan("cty.True", "cty.False"), None),
    (final_plan('.a: was null, but now cty.StringVal("SECRET")'), "unknown_input"),
    (final_plan(changed(".a", "", "SECRET")), "unknown_input"),
    (final_plan('.a: was null, but now cty.StringVal("")'), None),
    (replanned("Update to NoOp") + final_plan(changed(".a", "", "SECRET")), None),
    (final_plan(".a: block set length changed from 1 to 3"), "unknown_input"),
    (final_plan(".a: block count changed from 1 to 0"), None),
    (final_plan(".a: block count changed from 2 to 3"), None),
    (final_plan(".a: new element 1 has appeared"), "unknown_input"),
    (final_plan(".a: new element 12 has appeared"), None),
    (final_plan(f".a: planned set element {UNKNOWN} does not correlate"), "unknown_input"),
    (final_plan(".a: planned set element cty.True does not correlate"), None),
    (final_plan(changed(".build[0].context", "x:" + "a" * 64, "x:" + "b" * 64)), "changed_file"),
    (final_plan(changed('.triggers["sha"]', "a" * 40, "b" * 40)), "changed_file"),
    (final_plan(changed(".config_hash", "a" * 64, "b" * 64)), None),
    (plan() + final_plan(changed(".content", "one", "two")), "changed_file"),
    (plan() + CREATED + final_plan(changed(".content", "one", "two")), "changed_file"),
    (final_plan(changed(".content", "one", "two")), None),
    (plan() + TWO_UPDATES + final_plan(changed(".content", "one", "two")), None),
    (modified("aws_eip.a") + final_plan(changed(".a", "one", "two")), None),
    (final_plan(changed(".engine_version", "5.7.11", "5.7.8")), "upstream_changed"),
    (final_plan(changed(".engine_version", "5.7.8", "5.7.11")), None),
    (final_plan(changed(".version", "1", "2")), None),
    (after_apply(changed(".version", "1", "2")), "stale_computed"),
    (after_apply(changed(".a", NOON, "2026-03-02T12:05:00Z")), "stale_computed"),
    (after_apply(changed(".a", NOON, "2026-03-02T13:00:00+01:00")), "server_rewrote"),
    (after_apply(changed(".updated_at", NOON, "2026-03-01T12:00:00Z")), None),
    (after_apply(changed(".a", r"{\"a\":1,\"b\":2}", r"{\"b\":2,\"a\":1}")), "server_rewrote"),
    (after_apply(".object.spec.a: was cty.True, but now null"), "server_rewrote"),
    (after_apply(changed(".port", "443", "8443")), None),
    (
        after_apply(changed(".a[0].url", "https://red", "https://blue"))
        + after_apply(changed(".a[1].name", "blue", "red")),
        "reordered_list",
    ),
    (after_apply(".a: was null, but now cty.False"), None),
    (situation("made-up-cause-new-element-id"), "stale_computed"),
    (situation("made-up-cause-update-ignored"), "update_ignored"),
    (situation("made-up-cause-object-of-nulls"), "null_or_empty"),
    (after_apply('.rule[0].id: was null, but now cty.StringVal("7")'), None),
    (after_apply(f'.updated_at: was null, but now cty.StringVal("{NOON}")'), None),
    (after_apply(".password: inconsistent values for sensitive attribute"), "masked_secret"),
    (final_plan(".password: inconsistent values for sensitive attribute"), None),
    (after_apply(changed(".a", "SECRET", "******")), "masked_secret"),
    (STILL_UNKNOWN, "never_computed"),
    (STILL_UNKNOWN + "\nError: timed out\n\n  with aws_instance.web,\n", None),
]


@pytest.mark.parametrize(("text", "cause"), CASES, ids=range(len(CASES)))
def test_cause_rules(read, text, cause):
    [(found, evidence)] = rows(read(text).incidents, "cause", "evidence")
    assert (found, bool(evidence)) == (cause, bool(cause))
    assert not any(value in (evidence or "") for value in re.findall(r'Val\("(.{4,}?)"', text))


def test_every_cause_has_a_case():
    assert {cause for _, cause in CASES} - {None} == set(CAUSES)
