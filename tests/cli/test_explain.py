"""`tfstats explain`."""

import json
import re
import shlex
import tarfile
import zipfile

import pytest
from logbook import (
    COMPLETE,
    LOCKED,
    LOGS,
    OTHER_ERROR,
    SAVED,
    SECRETS,
    after_apply,
    apply,
    diagnostic,
    final_plan,
    init,
    modified,
    plan,
    refusal,
    write,
    write_days,
)

from tfstats.common.causes import CATEGORIES
from tfstats.common.formats import ENDINGS

pytestmark = pytest.mark.slow


def changed(path, before, after):
    return f'{path}: was cty.StringVal("{before}"), but now cty.StringVal("{after}")'


UNKNOWNS = final_plan() + final_plan(".arn: was known, but now unknown")


DESTROYED = (
    plan(verb="must be replaced")
    + "aws_instance.web: Destroying... [id=i-1]\naws_instance.web: Destruction complete after 1s\n"
)


@pytest.fixture
def said(cli):
    """What `explain` prints, on one line."""

    def said(*arguments):
        status, out, err = cli("explain", *arguments)
        assert status == 0, err
        return " ".join(out.split())

    return said


@pytest.fixture
def answer(cli):
    return lambda *arguments: json.loads(cli("explain", *arguments, "--json")[1])


@pytest.fixture
def incidents(answer):
    return lambda *arguments: answer(*arguments)["incidents"]


def test_a_late_replacement_is_explained(cli):
    status, out, _ = cli("explain", LOGS / "ec2-user-data-then-retry.log")
    text = " ".join(out.split())
    assert status == 0
    for expected in (
        "The apply failed on a provider inconsistency.",
        "hashicorp/aws 6.27.0; Terraform 1.14.3",
        "update it in place, changing public_dns, public_ip and user_data_base64",
        "Already applied: terraform_data.release (update)",
        "an update turned into a replacement",
        "may replace the resource",
        "no date in the log",
        "with no commits, what changed in between is unknown",
    ):
        assert expected in text


def test_a_paste_on_one_line_with_two_plans(cli, tmp_path):
    said = "10:49:02.663 STDOUT [.] terraform:"
    paste = (
        f"Terraform v1.14.3 Log: {said} # aws_instance.web will be updated in-place {said} "
        f"~ user_data_base64 = (sensitive value) But this works: {said} # aws_instance.web must be "
        f"replaced {said} ~ user_data = (sensitive value) I get: {' '.join(UNKNOWNS.split())}"
    )
    [incident] = json.loads(cli("explain", write(tmp_path, "paste", paste), "--json")[1])[
        "incidents"
    ]
    assert (incident["cause"], incident["provider_version"]) == ("late_replacement", None)
    assert incident["plan"] == {
        "action": "update",
        "attributes": ["user_data_base64"],
        "failing_attributes_not_in_plan": ["ami", "arn"],
    }


def test_values_appear_only_on_request(cli):
    log = LOGS / "flaky-secret-final.log"
    for flags in ([], ["--json"], ["--markdown"]):
        status, out, _ = cli("explain", log, *flags)
        assert status == 0
        assert "dsn" in out
        assert not any(secret in out for secret in (*SECRETS, "db.example.com"))
    assert all(secret in cli("explain", log, "--show-values")[1] for secret in SECRETS)
    assert cli("explain", log, "--markdown", "--show-values")[0] == 2


def test_the_diff_of_a_wrapped_manifest_shows_only_what_was_added(cli):
    answer = json.loads(cli("explain", LOGS / "flaky-long-value.log", "--json", "--show-values")[1])
    diff = answer["incidents"][0]["complaints"][0]["diff"]
    assert "+       parameters:" in diff
    assert not any(line.startswith("-") for line in diff)


def test_the_diff_of_a_collection_has_a_line_for_each_element(cli, tmp_path):
    value = 'cty.ObjectVal(map[string]cty.Value{"port":cty.NumberIntVal(%d), "tls":cty.True})'
    log = write(tmp_path, "a", final_plan(f".a: was {value % 80}, but now {value % 443}"))
    answer = json.loads(cli("explain", log, "--json", "--show-values")[1])
    assert answer["incidents"][0]["complaints"][0]["diff"] == [
        "- port: 80",
        "+ port: 443",
        "  tls: true",
    ]


def test_a_bug_report_names_nothing_of_the_users(cli):
    report = cli("explain", LOGS / "flaky-keys.log", "--markdown")[1]
    assert report.count("# `flaky_thing`: inconsistent final plan") == 1
    assert not any(
        private in report for private in ("123456789012", "module.", "pending", "flaky-keys")
    )


def test_a_clean_log_says_so_with_its_versions(cli, tmp_path):
    status, out, _ = cli(
        "explain", write(tmp_path, "a", "Terraform v0.11.11\n+ provider.google v2.1.0\n")
    )
    assert status == 0
    assert all(
        text in out for text in ("No provider inconsistency", "Terraform 0.11.11", "google 2.1.0")
    )
    assert "incomplete" in cli("explain", LOGS / "neg-killed.log")[1]


def test_history_says_how_episodes_ended(cli, incidents, tmp_path):
    fail = apply(True)
    write_days(
        tmp_path,
        "a",
        [fail, apply(), fail, apply(), fail, apply(version="6.0.0")],
        commits="aabcde",
    )
    write_days(tmp_path, "b", [apply(True, "5.1.0")])
    text = " ".join(cli("explain", tmp_path / "b/2026-03-02.log", "--history", tmp_path)[1].split())
    assert "Seen in 4 runs, 2026-03-02 to 2026-03-06, in a and b." in text
    assert "5.1.0 (1) and 5.40.0 (3)" in text
    [facts] = incidents(tmp_path / "b/2026-03-02.log", "--history", tmp_path)
    endings = {"same_commit": 1, "edit": 1, "upgrade": 1, "cleared": 0, "open": 1}
    assert facts["history"]["episodes"] == endings
    assert all((f"{ENDINGS[name]} (1)" in text) == bool(n) for name, n in endings.items())


def test_the_command_that_it_prints_works_as_printed(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_days(tmp_path / "our ci's logs", "a", [apply(), apply(True)])
    options = "--history", "our ci's logs", "--layout", "{workspace}/*.log"
    out = cli("explain", "our ci's logs/a/2026-03-03.log", *options)[1]
    [command] = re.findall(r"tfstats (investigate .*)", out)
    assert cli(*shlex.split(command))[0] == 0
    assert "aws_instance.ami" in (tmp_path / "report/investigation.html").read_text("utf-8")


def test_a_later_success_is_a_retry_only_on_a_known_commit(cli, tmp_path):
    log = write(tmp_path, "a", apply(True) + plan() + modified() + COMPLETE, commit="abc")
    assert "succeeded on the same commit" in cli("explain", log)[1]


def test_explain_shows_the_teams_entry_before_a_public_one(cli, tmp_path):
    log = LOGS / "fleet-03.log"
    assert "terraform-provider-aws/issues/19583" in cli("explain", log)[1]
    known = write(
        tmp_path,
        "k.toml",
        '[[issue]]\nattribute = "tags_all"\nticket = "OPS-412"\nowner = "cloud"\nfixed_in = "4.60.0"',
    )
    out = cli("explain", log, "--known-issues", known)[1]
    assert "OPS-412; owner cloud; fixed in 4.60.0" in out
    assert "Regression" in out


@pytest.mark.parametrize(
    ("text", "state", "advice"),
    [
        (apply(True), "untouched", "Read the new plan"),
        (DESTROYED + final_plan(), "destroyed", "stays missing"),
        (DESTROYED + final_plan(changed(".source_hash", "a", "b")), "destroyed", "stays missing"),
        (after_apply(changed(".a", "x", "y")), "changed", "may be tainted"),
        (plan() + after_apply(changed(".a", "x", "y")), "changed", "what the update did"),
        (final_plan(), None, "check that the resource still exists"),
        (final_plan('.tags_all: new element "a" has appeared'), None, "still exists"),
    ],
    ids=range(7),
)
def test_the_resources_state_leads_and_decides_the_advice(
    said, incidents, tmp_path, text, state, advice
):
    log = write(tmp_path, "a", text)
    [facts], out = incidents(log), said(log)
    assert facts["resource_state"] == state
    assert advice in facts["retry"]
    assert out.index(f"The resource {(state or 'unknown').title()}:") < out.index("Where")
    assert ("stopped before it changed" in out) == (state == "untouched")
    assert out.startswith("Left destroyed") == (state == "destroyed")


@pytest.mark.parametrize(
    ("second", "is_retry"),
    [
        ("$ terraform -chdir=dns apply\n" + apply(), True),
        ("$ terraform -chdir=vpc apply\n" + apply(), False),
        ("$ terraform -chdir=dns apply\n" + apply(address="aws_vpc.main"), False),
    ],
    ids=["the same directory", "another directory", "another resource"],
)
def test_only_the_same_places_success_clears_it(incidents, tmp_path, second, is_retry):
    log = write(tmp_path, "a", "$ terraform -chdir=dns apply\n" + apply(True) + second)
    assert bool(incidents(log)[0]["run"]["later_apply"]) == is_retry


def test_a_failed_run_never_reads_as_clean(said, tmp_path):
    out = said(write(tmp_path, "a", OTHER_ERROR))
    assert out.startswith("The apply failed")
    assert "aws_instance.web" in out
    assert "No provider inconsistency" not in out
    assert "under another message" not in out


def test_another_runs_failure_is_shown_beside_an_incident(said, tmp_path):
    out = said(write(tmp_path, "a", apply(True) + OTHER_ERROR))
    assert "Error aws_instance.web: boom" in out


@pytest.mark.parametrize(
    "error",
    [
        diagnostic(
            "Error: Provider produced invalid object\n\n  with aws_instance.web,",
            'Provider "aws" returned a value for the write-only attribute "password" after apply.',
        ),
        "\nError: Unexpected Identity Change\n\n  with aws_instance.web,\n",
    ],
    ids=["write-only", "identity"],
)
def test_a_providers_other_faults_are_of_the_same_family(said, answer, tmp_path, error):
    text = plan() + "aws_instance.web: Modifying...\n" + error
    out = said(write(tmp_path, "a", text))
    line = text[: text.index("Error:")].count("\n") + 1
    [found] = answer(tmp_path / "a")["other_errors"]
    assert (found["same_family"], found["line"]) == (True, line)
    assert "A bug in a provider Error aws_instance.web: " in out
    assert f"{tmp_path / 'a'}:{line}" in out
    assert "under another message" in out


def test_a_functions_inconsistent_result_is_of_the_same_family(said):
    assert "under another message. A function gave" in said(LOGS / "neg-file-changed-1.15.log")


def error_of(text, address="aws_instance.web"):
    return f"\nError: {text}\n\n  with {address},\n"


CREATING = "aws_instance.web: Creating...\n"
CREATED = CREATING + "aws_instance.web: Creation complete after 1s\n"
DENIED = "creating EC2 Instance: api error AccessDenied"


@pytest.mark.parametrize(
    ("text", "is_left", "is_back"),
    [
        (DESTROYED + error_of("boom", "aws_eip.a"), True, False),
        (DESTROYED + CREATING + error_of(DENIED), True, False),
        (DESTROYED + error_of("boom") + "$ terraform plan\n" + plan() + SAVED, True, False),
        (DESTROYED + error_of("boom") + apply(address="aws_eip.a"), True, False),
        (DESTROYED + error_of("boom") + plan(verb="will be created") + CREATED + COMPLETE, False, True),
        (DESTROYED + error_of("boom") + plan(verb="will be created") + CREATED + error_of("boom", "a_b.c"), False, True),
        (DESTROYED + CREATED + error_of("boom", "aws_eip.a"), False, False),
        (DESTROYED.replace("must be replaced", "will be destroyed") + error_of("boom", "a_b.c"), False, False),
        (plan(verb="must be replaced") + CREATING + error_of(DENIED), False, False),
    ],
    ids=[
        "another resource fails",
        "its create fails",
        "a later plan passes",
        "a later apply passes it over",
        "a later apply makes it",
        "a later apply makes it and fails",
        "it was replaced in full",
        "it was meant to go",
        "the new one is made first",
    ],
)  # fmt: skip
def test_a_destroyed_resource_leads_whatever_the_error(
    said, answer, tmp_path, text, is_left, is_back
):
    log = write(tmp_path, "a", text)
    found = [(row["address"], bool(row["later_apply"])) for row in answer(log)["destroyed"]]
    assert found == [("aws_instance.web", is_back)] * (is_left or is_back)
    out = said(log)
    assert (
        out.startswith("Left destroyed by an unfinished replacement: aws_instance.web.") == is_left
    )
    assert out.startswith("Destroyed by an unfinished replacement") == is_back


def test_each_refused_argument_has_its_type_and_place(said, answer, tmp_path):
    log = write(tmp_path, "a", refusal("old_flag") + refusal("vpc", "aws_eip"))
    about = "resource_type", "attribute", "config_file", "config_line", "category"
    assert [tuple(error[key] for key in about) for error in answer(log)["other_errors"]] == [
        ("aws_instance", "old_flag", "main.tf", 3, "configuration"),
        ("aws_eip", "vpc", "main.tf", 3, "configuration"),
    ]
    out = said(log)
    assert "old_flag of aws_instance: Unsupported argument (main.tf line 3)" in out
    assert "vpc of aws_eip" in out
    assert out.count("Next step") == 1


@pytest.mark.parametrize(
    ("text", "category"),
    [(LOCKED, "lock"), (error_of(DENIED), "permission"), (error_of("boom"), "other")],
    ids=range(3),
)
def test_an_errors_category_gives_the_advice(said, answer, tmp_path, text, category):
    log, advice = write(tmp_path, "a", plan() + text), CATEGORIES[category]
    [error] = answer(log)["other_errors"]
    assert (error["remedy"], error["retry"]) == (advice.remedy, advice.retry)
    assert all(words in said(log) for words in (advice.title, advice.remedy, advice.retry))


def test_a_log_that_stops_names_what_was_in_flight(said, answer):
    log = LOGS / "neg-killed.log"
    run = answer(log)["runs"][-1]
    assert run["in_flight"] == [{"address": "null_resource.slow", "action": "create"}]
    assert run["applied"] == [{"address": "null_resource.a", "action": "create"}]
    assert "In flight null_resource.slow (create)" in said(log)


def test_all_that_runs_in_parallel_is_named_in_flight(said, tmp_path):
    started = [f"aws_eip.a[{n}]" for n in range(10)]
    out = said(
        write(tmp_path, "a", plan(*started) + "".join(f"{a}: Modifying...\n" for a in started))
    )
    assert all(address in out for address in started)


def test_a_log_that_stops_after_an_incident_names_it_too(said, tmp_path):
    out = said(write(tmp_path, "a", apply(True) + DESTROYED))
    assert "Left destroyed by an unfinished replacement: aws_instance.web" in out
    assert "In flight aws_instance.web (replace)" in out
    assert "may already be destroyed" not in out


def test_one_account_serves_an_attribute_that_fails_on_several_types(said):
    out = said(LOGS / "fleet-03.log")
    assert out.count("Next step") == 1
    assert all(name in out for name in ("aws_iam_role.app", "aws_sns_topic.alerts"))


def test_like_incidents_are_grouped_and_repeated_lists_are_capped(said, incidents, tmp_path):
    failed = [f"aws_instance.web[{n}]" for n in range(200)]
    done = [f"aws_eip.a[{n}]" for n in range(300)]
    errors = "".join(final_plan(address=address) for address in failed)
    log = write(tmp_path, "a", plan(*failed, *done) + "".join(map(modified, done)) + errors)
    out = said(log)
    assert out.count("Next step") == 1
    assert "199 more resources" in out
    assert "aws_eip.a[3] (update) and 296 more" in out
    found = incidents(log)
    run = found[0]["run"]
    assert (len(found), len(run["applied"]), run["capped"]) == (200, 50, True)
    assert (run["totals"]["applied"], run["totals"]["also_failed"]) == (300, 199)
    assert not incidents(LOGS / "flaky-several.log")[0]["run"]["capped"]


def test_many_problems_never_hide_a_destroyed_resource(said, tmp_path):
    others = [final_plan(f".a{n}: was known, but now unknown", f"aws_eip.a{n}") for n in range(30)]
    out = said(write(tmp_path, "a", DESTROYED + "".join(others) + final_plan()))
    assert out.count("Next step") == 20
    assert out.index("aws_instance.web: ") < out.index("aws_eip.a0: ")
    assert "aws_eip.a29: " in out


def test_a_path_inside_an_archive(cli, incidents, tmp_path):
    with zipfile.ZipFile(inner := tmp_path / "inner.zip", "w") as archive:
        archive.writestr("prod/a.log", apply(changed(".ami", "one", "two")))
        archive.writestr("prod/a.log.1", apply(True, address="aws_eip.a"))
    with tarfile.open(outer := tmp_path / "logs.tgz", "w:gz") as archive:
        archive.add(inner, "inner.zip")
    for path in (f"{inner}/prod/a.log", f"{outer.as_uri()}/inner.zip/prod/a.log"):
        [facts] = incidents(path, "--show-values")
        assert facts["complaints"][0]["diff"] == ["- one", "+ two"]
        assert incidents(f"{facts['file']}:{facts['line']}")[0]["file"] == facts["file"]
    assert len(incidents(f"{inner}/prod")) == 2
    status, _, err = cli("explain", f"{inner}/prod/b.log")
    assert status == 2
    assert "holds no log prod/b.log" in err


def test_a_name_that_an_archive_holds_twice_shows_each_logs_values(incidents, tmp_path):
    with tarfile.open(path := tmp_path / "logs.tar", "w") as archive:
        for value in ("two", "three"):
            archive.add(write(tmp_path, "a.log", apply(changed(".ami", "one", value))), "a.log")
    diffs = [facts["complaints"][0]["diff"] for facts in incidents(path, "--show-values")]
    assert sorted(diffs) == [["- one", "+ three"], ["- one", "+ two"]]


def test_a_line_chooses_its_run_and_puts_its_incident_first(said, incidents, tmp_path):
    text = apply(True) + final_plan(address="aws_eip.a") + apply(True) + apply()
    log = write(tmp_path, "a", text)
    first, second, third = (facts["line"] for facts in incidents(log))
    assert [facts["line"] for facts in incidents(f"{log}:{second}")] == [second, first]
    [facts] = incidents(f"{log}:{third - 3}")
    assert (facts["line"], bool(facts["run"]["later_apply"])) == (third, True)
    assert len(incidents(write(tmp_path, "09:00/a", text).parent)) == 3


def test_a_path_in_the_bundled_sample(incidents, sample):
    row = sample.incidents.iloc[-1]
    facts = incidents(f"{row['file']}:{row['line']}")[0]
    assert (facts["file"], facts["problem_id"]) == (row["file"], row["problem_id"])


def test_a_damaged_sentence_still_gives_a_diff(incidents, tmp_path):
    text = (
        "Error: Provider produced inconsistent result after apply\nWhen applying changes to "
        f"acme_disk.<name>, provider produced an unexpected new value:\n{changed('.a', 'x', 'y')}."
    )
    [facts] = incidents(write(tmp_path, "a", text), "--show-values")
    assert facts["complaints"][0]["diff"] == ["- x", "+ y"]


def changelog_of(folder, *versions, provider="aws"):
    """A changelog in which every release mends `ami`."""
    note = f"* resource/{provider}_instance: Fix `ami` changing ([#1](https://example.com/{{}}))"
    releases = (f"## {v}\n\nBUG FIXES:\n\n{note.format(v)}\n" for v in versions)
    return write(folder, f"{provider}-{versions[0]}.md", "\n".join(releases))


def test_a_changelog_gives_the_fixes_after_the_runs_version(said, incidents, tmp_path):
    notes = ("--changelog", changelog_of(tmp_path, "5.41.0", "5.40.0", "5.39.0"))
    log = write(tmp_path, "a", apply(True))
    fix = {
        "version": "5.41.0",
        "text": "resource/aws_instance: Fix ami changing",
        "url": "https://example.com/5.41.0",
    }
    assert incidents(log, *notes)[0]["changelog"] == {
        "may_fix": [fix],
        "after": "5.40.0",
        "up_to": "5.41.0",
        "gap": None,
    }
    assert f"5.41.0 may fix it: {fix['text']} {fix['url']}" in said(log, *notes)
    unversioned = said(write(tmp_path, "b", apply(True, None)), *notes)
    assert unversioned.count("may fix it") == 3
    assert "lacks the provider's version" in unversioned


@pytest.mark.parametrize(
    ("versions", "expected"),
    [
        (["5.39.0"], "stops at 5.39.0"),
        (["5.40.0"], "give a newer copy"),
        (["6.0.0"], "begins at 6.0.0"),
        (["5.45.0", "5.40.0"], "nothing between 5.40.0 and 5.45.0"),
        (["5.41.0"], "No note in the releases after 5.40.0, up to 5.41.0"),
    ],
)
def test_a_changelog_with_no_fix_says_what_it_covers(said, tmp_path, versions, expected):
    log = write(tmp_path, "a", apply(".size: was known, but now unknown"))
    out = said(log, "--changelog", changelog_of(tmp_path, *versions))
    assert expected in out
    assert ("releases after" in out) == (versions == ["5.41.0"])


def test_each_provider_gets_its_own_changelog(cli, incidents, tmp_path):
    log = write(tmp_path, "a", apply(True) + apply(True, address="acme_instance.a"))
    aws, acme, other = (
        ("--changelog", changelog_of(tmp_path, "5.41.0", provider=name))
        for name in ("aws", "acme", "zenith")
    )
    assert [len(f["changelog"]["may_fix"]) for f in incidents(log, *aws, *acme)] == [1, 1]
    assert "No changelog of hashicorp/acme" in incidents(log, *aws)[1]["changelog"]["gap"]
    status, _, err = cli("explain", log, *aws, *other)
    assert status == 2
    assert "is the changelog of zenith" in err


def test_a_problem_that_follows_a_module_leaves_the_provider_alone(said, incidents, tmp_path):
    def log(release):
        address = "module.service.aws_ecs_task_definition.a"
        head = (
            "Initializing modules...\n"
            f"Downloading registry.terraform.io/acme/service/aws {release} for service...\n"
            f"{init('5.59.0')}{plan(address)}"
        )
        if release == "2.2.1":
            return head + modified(address) + COMPLETE
        return head + final_plan(changed(".container_definitions", "", "x"), address)

    for n in range(8):
        write_days(
            tmp_path, f"logs/{n}", [log("2.2.1")] * (8 + 2 * n) + [log("2.3.0")] * (20 - 2 * n)
        )
    notes = "## 5.60.0\nBUG FIXES:\n* resource/aws_ecs_task_definition: Fix `container_definitions`"
    alone = tmp_path / "logs/0/2026-03-12.log", "--changelog", write(tmp_path, "notes.md", notes)
    with_history = *alone, "--history", tmp_path / "logs"
    for advice in ("Upgrade the provider", "fixed in 5.60.0", "may fix it"):
        assert advice in said(*alone)
        assert advice not in said(*with_history)
    assert "Began with module service 2.3.0; not seen in" in said(*with_history)
    [facts] = incidents(*with_history)
    assert (facts["onset"]["follows"], facts["onset"]["first_bad"]) == ("module", "2.3.0")
    assert "Pin the module" in facts["remedy"]
    assert said(*with_history, "--markdown").startswith("No report is drafted")


def test_a_problem_that_the_history_lacks_has_no_onset(incidents, tmp_path):
    write_days(tmp_path, "logs", [apply()])
    [facts] = incidents(write(tmp_path, "a", apply(True)), "--history", tmp_path / "logs")
    assert (facts["history"]["runs"], facts["onset"]) == (0, None)
