"""The advice on a dependency pull request, from its plans and main's."""

import json
import re
from pathlib import Path

import pytest
from logbook import (
    FAIL,
    HISTORIES,
    LOCKED,
    PASS,
    SAVED,
    apply,
    deprecation,
    init,
    plan,
    refusal,
    rows,
    write,
    write_jobs,
)
from upgrades import (
    FAIL_NEW,
    NEW,
    NO_CHANGES,
    PASS_NEW,
    PLANNED,
    REFUSED,
    installed,
    module,
    replacing,
)

import tfstats
from tfstats.analysis.known_issues import read_known_issues
from tfstats.history import tables_of
from tfstats.upgrade.pull_request import judge

pytestmark = pytest.mark.slow

CLEAN, WOULD = init(NEW) + NO_CHANGES, init(NEW) + replacing()
DID_ON_OLD, DRIFT = init() + replacing(applied=True), init() + plan() + SAVED
QUIET = [PASS, init() + NO_CHANGES]
CUT_OFF = init(NEW) + "$ terraform plan\naws_instance.web: Refreshing state... [id=1]\n"
DENIED = (
    init(NEW)
    + "$ terraform plan\nError: reading instance: AccessDenied\n\n  with aws_instance.web,\n"
)
TARGETED = (
    CLEAN
    + "\nWarning: Resource targeting is in effect\n\nYou are creating a plan with the -target option.\n"
)
RECORDED = HISTORIES / "pull-request"
CHANGELOG = """
## 6.0.0

BREAKING CHANGES:

* resource/aws_eip: Remove the `vpc` argument

BUG FIXES:

* resource/aws_instance: Fix an inconsistent final plan on `ami`

## 5.40.0

* First.
"""


def written(folder, plans, history):
    """The folders of some workspaces' plans, which have no date, and of their history."""
    for name, text in plans.items():
        write(folder, f"plans/{name}/plan.log", text, workspace=name)
    for name, logs in history.items():
        write_jobs(folder / "history", name, logs)
    return folder / "plans", folder / "history"


def judged(folder, plans, history, changelog=None, issues=None):
    fresh, past = map(tfstats.load, written(folder, plans, history))
    return judge(fresh, None, past, changelog, read_known_issues(issues))


def against_base(folder, plans, base):
    """The review of some files, by their paths, against others."""
    for side, files in (("plans", plans), ("base", base)):
        for name, text in files.items():
            write(folder / side, name, text)
    return judge(tfstats.load(folder / "plans"), tfstats.load(folder / "base"), None, None, [])


def grounds(found):
    return [ground.name for workspace in found.workspaces for ground in workspace.grounds]


def advice_on(folder, plans="plans", history="history"):
    table = tfstats.review_plans(tfstats.load(folder / plans), tfstats.load(folder / history))
    return rows(table, "subject", "old", "new", "advice", "workspaces")


def test_the_recorded_pull_request():
    assert advice_on(RECORDED) == [
        ("hashicorp/random", "3.1.0", "3.4.1", "hold", ("prod/assets", "prod/db")),
        ("hashicorp/tls", "3.1.0", "4.0.4", "hold", ("prod/certs",)),
        ("hashicorp/null", "3.2.1", "3.2.4", "merge", ()),
    ]


def test_the_recorded_major_upgrade_holds_on_exactly_the_refused():
    folder = HISTORIES / "aws-5-to-6"
    broken = tuple(json.loads((folder / "truth.json").read_text())["broken"])
    assert advice_on(folder, "after", "before") == [
        ("hashicorp/aws", "5.100.0", "6.27.0", "hold", broken)
    ]


def test_the_recorded_pull_request_on_opentofu():
    assert advice_on(HISTORIES / "opentofu-pull-request") == [
        ("module.naming", "1.0.0", "2.0.0", "hold", ("prod/site", "staging/site")),
        ("hashicorp/null", "3.2.1", "3.2.4", "check", ("prod/hooks",)),  # its applies show no keys
        ("engine", "terraform 1.5.7", "opentofu 1.11.5", "merge", ()),
        ("hashicorp/random", "3.1.0", "3.8.1", "merge", ()),
        ("hashicorp/tls", "3.1.0", "4.2.1", "merge", ()),
    ]


CASES = sorted(HISTORIES.glob("pull-requests/*/truth.json"))
ALWAYS = replacing(attribute="at").replace("-> 2", "-> (known after apply)")
ALWAYS_APPLIED = replacing(attribute="at", applied=True).replace("-> 2", "-> (known after apply)")
TAINTED = replacing(verb="is tainted, so must be replaced")
OLD_CLEAN, OLD_WOULD = init() + NO_CHANGES, init() + replacing()
UPDATE_IN_JSON = "aws_instance.web: Plan to update\nPlan: 0 to add, 1 to change, 0 to destroy.\n"


@pytest.mark.parametrize("truth", CASES, ids=lambda path: path.parent.name)
def test_a_recorded_pull_request_of_each_kind(truth):
    labels, case = json.loads(truth.read_text()), truth.parent
    plans, fair = tfstats.load(case / "plans"), {labels["advice"], *labels["also_fair"]}
    if (case / "base").exists():
        base = tfstats.load(case / "base")
        assert tfstats.review_plans(plans, base=base).attrs["advice"] == labels["advice"]
    # A history cannot always show that a change is harmless.
    if case.name in ("ok-json", "ok-pending-change"):
        fair = {"check"}
    assert tfstats.review_plans(plans, tfstats.load(case / "history")).attrs["advice"] in fair


@pytest.mark.parametrize(
    ("base", "now", "advice", "ground"),
    [
        (OLD_CLEAN, CLEAN, "merge", None),
        (OLD_WOULD, CLEAN, "merge", None),
        (OLD_WOULD, WOULD, "merge", None),
        (DRIFT, PLANNED, "merge", None),
        (init() + refusal(), CLEAN, "merge", None),
        (OLD_CLEAN, REFUSED, "hold", "fails"),
        (OLD_CLEAN, DENIED, "hold", "fails"),
        (init() + refusal(), REFUSED + refusal("other"), "hold", "fails"),
        (init() + LOCKED, REFUSED, "hold", "fails"),
        (OLD_CLEAN, WOULD, "hold", "destroys"),
        (init() + LOCKED, WOULD, "hold", "destroys"),
        (OLD_WOULD, init(NEW) + replacing(attribute="zone"), "hold", "destroys"),
        (init() + TAINTED, WOULD, "hold", "destroys"),
        (init() + refusal(), REFUSED, "check", "fails_as_main"),
        (OLD_CLEAN, init(NEW) + LOCKED, "check", "outage"),
        (OLD_CLEAN, CUT_OFF, "check", "cut_short"),
        (OLD_CLEAN, init(NEW), "check", "cut_short"),
        (OLD_CLEAN, TARGETED, "check", "partial"),
        (OLD_CLEAN, PLANNED, "check", "changes"),
        (DRIFT, PLANNED.replace("size", "zone"), "check", "changes"),
        (init() + UPDATE_IN_JSON, init(NEW) + UPDATE_IN_JSON, "check", "unsure"),
        (
            OLD_CLEAN,
            init(NEW) + "Plan: 1 to add, 0 to change, 1 to destroy.\n",
            "check",
            "unlisted",
        ),
    ],
)
def test_one_plan_against_its_base_beside_a_clean_one(tmp_path, base, now, advice, ground):
    plans = {"prod/plan.log": now, "staging/plan.log": CLEAN}
    found = against_base(tmp_path, plans, {"prod/plan.log": base, "staging/plan.log": OLD_CLEAN})
    assert (found.advice, grounds(found)) == (advice, [ground] if ground else [])
    assert [upgrade.advice for upgrade in found.upgrades] == [advice]
    assert all(row["reason"] for row in found.to_dict()["workspaces"])


@pytest.mark.parametrize(
    ("plans", "base", "advice"),
    [
        ({"b/p.log": CLEAN}, {"a/p.log": OLD_CLEAN, "b/p.log": OLD_CLEAN}, "check"),
        ({"a/p.log": "", "b/p.log": CLEAN}, {"b/p.log": OLD_CLEAN}, "check"),
        ({"a/p.log": "The runner was killed.\n"}, {"a/p.log": OLD_CLEAN}, "check"),
        ({"a.log": WOULD, "b.log": CLEAN}, {"a.log": OLD_CLEAN, "b.log": OLD_WOULD}, "hold"),
        ({"a.log": WOULD, "b.log": CLEAN}, {"a.log": OLD_WOULD, "b.log": OLD_CLEAN}, "merge"),
        ({"a.log": WOULD, "b.log": WOULD}, {"a.log": OLD_WOULD, "b.log": OLD_CLEAN}, "hold"),
        ({"a.log": CLEAN}, {"a.log": OLD_CLEAN, "b.log": OLD_CLEAN}, "check"),
        ({"a.log": WOULD, "b.log": WOULD}, {"a.log": OLD_WOULD}, "hold"),
        ({"a.log": init(NEW), "b.log": CLEAN}, {"b.log": OLD_CLEAN}, "check"),
        ({"a/init.log": init(NEW), "a/plan.log": NO_CHANGES}, {"a/plan.log": OLD_CLEAN}, "merge"),
        ({"all.log": WOULD + CLEAN}, {"main.log": OLD_CLEAN + OLD_WOULD}, "hold"),
        (
            {"1.log": f"+ cd a\n{WOULD}+ cd b\n{CLEAN}"},
            {"0.log": f"+ cd b\n{OLD_CLEAN}+ cd a\n{OLD_WOULD}"},
            "merge",
        ),
        ({"new/p.log": CLEAN}, {"old/p.log": OLD_CLEAN}, "check"),
        ({"all.log": CLEAN}, {"all.log": OLD_CLEAN + OLD_CLEAN}, "check"),
        ({"a/2026-04-01.log": WOULD, "a/2026-04-02.log": CLEAN}, {"a/p.log": OLD_CLEAN}, "hold"),
        ({"a/p.log": CLEAN, "new/p.log": WOULD}, {"a/p.log": OLD_CLEAN}, "hold"),
    ],
)
def test_no_plan_is_dropped_whatever_it_shares(tmp_path, plans, base, advice):
    assert against_base(tmp_path, plans, base).advice == advice


@pytest.mark.parametrize(
    ("before", "now", "advice", "ground"),
    [
        (QUIET, CLEAN, "merge", None),
        ([], CLEAN, "merge", None),
        ([], WOULD, "hold", "destroys"),
        ([PASS, (OLD_WOULD, "schedule")], WOULD, "merge", None),
        ([(OLD_WOULD, "schedule"), PASS], WOULD, "hold", "destroys"),
        ([PASS, (OLD_WOULD, "pull_request")], WOULD, "hold", "destroys"),
        ([PASS, OLD_WOULD], WOULD, "check", "repeats"),  # which may be a draft
        ([PASS, DRIFT], PLANNED, "merge", None),
        ([PASS, WOULD], WOULD, "hold", "destroys"),  # this pull request's own plan
        ([PASS, (WOULD, "push")], WOULD, "hold", "destroys"),  # likewise
        ([OLD_CLEAN, WOULD], WOULD, "hold", "destroys"),
        ([PASS, init("5.90.0") + replacing()], WOULD, "hold", "destroys"),  # another upgrade's
        ([PASS, init("5.90.0") + plan()], PLANNED, "check", "repeats"),
        ([init() + ALWAYS_APPLIED], init(NEW) + ALWAYS, "merge", None),
        ([init() + ALWAYS_APPLIED], WOULD, "hold", "destroys"),
        ([DID_ON_OLD], WOULD, "check", "repeats"),
        ([DID_ON_OLD] * 5, WOULD, "check", "repeats"),
        ([DID_ON_OLD, PASS], WOULD, "hold", "destroys"),
        ([PASS, init() + refusal()], REFUSED, "check", "fails_as_main"),
        ([PASS, REFUSED, REFUSED, REFUSED], CLEAN, "merge", None),  # fixed since
    ],
)
def test_the_history_stands_in_for_a_base(tmp_path, before, now, advice, ground):
    found = judged(tmp_path, {"own": now, "fine": CLEAN}, {"own": before, "fine": QUIET})
    assert (found.advice, grounds(found)) == (advice, [ground] if ground else [])


@pytest.mark.parametrize("form", ["text", "show"])
@pytest.mark.parametrize("base_form", ["text", "show"])
@pytest.mark.parametrize(
    "case", sorted(HISTORIES.glob("hidden-changes/*")), ids=lambda path: path.name
)
def test_a_change_beside_one_of_mains_is_seen(case, form, base_form):
    plans, base = tfstats.load(case / f"pr-{form}"), tfstats.load(case / f"base-{base_form}")
    assert tfstats.review_plans(plans, base=base).attrs["advice"] == "check"
    assert tfstats.review_plans(base, base=base).attrs["advice"] == "merge"


def test_a_version_that_was_tried_and_rolled_back_is_held(tmp_path):
    found = judged(tmp_path, {"own": CLEAN}, {"own": [PASS, FAIL_NEW, FAIL_NEW, PASS]})
    assert [ground.name for ground in found.upgrades[0].grounds] == ["proved_worse"]
    assert found.advice == "hold"


def test_a_plan_document_keeps_no_value(cli):
    case = HISTORIES / "pull-requests/bad-show-json"
    [document] = (case / "plans").rglob("*.json")
    values = json.loads(document.read_text())["resource_changes"][0]["change"]["before"]
    _, out, _ = cli("review", case / "plans", "--base", case / "base", "--json")
    tables = "".join(table.to_csv() for table in tables_of(tfstats.load(document)).values())
    assert json.loads(out)["workspaces"][0]["destroyed"] == 1
    assert values["hex"] not in out + tables


@pytest.mark.parametrize(
    ("elsewhere", "advice", "states"),
    [
        ([PASS_NEW], "merge", {"applied": 3}),
        ([PASS_NEW, FAIL_NEW, PASS_NEW] * 3, "hold", {"troubled": 3}),
        ([init(NEW) + "Error: api error ServiceUnavailable\n"], "check", {"broken": 3}),
    ],
)
def test_how_the_version_has_fared_elsewhere(tmp_path, elsewhere, advice, states):
    history = dict.fromkeys("abc", [apply(version="5.30.0")] * 15 + elsewhere) | {"own": QUIET}
    [change] = judged(tmp_path, {"own": CLEAN}, history).upgrades
    assert (change.advice, change.elsewhere) == (advice, states)


def test_workspaces_stuck_on_a_version_between_count(tmp_path):
    history = dict.fromkeys("abc", [PASS] * 5 + [REFUSED] * 3) | {"own": QUIET}
    [change] = judged(tmp_path, {"own": init("6.0.1") + NO_CHANGES}, history).to_dict()["changes"]
    assert (change["advice"], change["workspaces"]) == ("hold", ("a", "b", "c"))


def test_a_crash_holds_only_the_provider_that_it_names(tmp_path):
    before = PASS.replace(init(), init() + installed("null", "3.0.0"))
    crash = "Error: The terraform-provider-aws_v6.0.0_x5 plugin crashed!\n"
    found = judged(
        tmp_path, {"own": init(NEW) + installed("null", "3.1.0") + crash}, {"own": [before]}
    )
    assert [change.advice for change in found.upgrades] == ["hold", "check"]


def test_what_follows_from_a_replacement_is_not_another_providers_doing(tmp_path):
    before = PASS.replace(init(), init() + installed("null", "3.0.0") + installed("local", "2.0.0"))
    now = init(NEW) + installed("null", "3.1.0") + installed("local", "2.0.0")
    now += plan("aws_instance.web", "local_file.hosts", verb="must be replaced") + SAVED
    found = judged(tmp_path, {"own": now}, {"own": [before]})
    assert [change.advice for change in found.upgrades] == ["hold", "merge"]


def test_a_refusal_that_either_may_explain_holds_both(tmp_path):
    inside = refusal().replace("main.tf", ".terraform/modules/service/main.tf")
    found = judged(
        tmp_path, {"own": module("2.0.0") + init(NEW) + inside}, {"own": [module("1.0.0") + PASS]}
    )
    rivals = [(each.advice, list(each.grounds[0].rivals)) for each in found.upgrades]
    assert rivals == [("hold", ["module.service"]), ("hold", ["hashicorp/aws"])]


def test_workspaces_that_come_from_different_versions_share_a_row(tmp_path):
    written(tmp_path, {"a": CLEAN, "b": WOULD}, {"a": QUIET, "b": [apply(version="5.9.0")]})
    assert advice_on(tmp_path) == [("hashicorp/aws", "5.9.0, 5.40.0", NEW, "hold", ("b",))]


def test_notes_warnings_and_known_issues(tmp_path):
    changelog = write(tmp_path, "CHANGELOG.md", CHANGELOG)
    issues = write(
        tmp_path, "known.toml", '[[issue]]\nresource_type = "aws_vpc"\nversions = ">= 6"\n'
    )
    history = {name: [apply(address=f"aws_{name}.a")] for name in ("eip", "vpc")} | {
        "web": [FAIL, PASS]
    }
    plans = {"eip": CLEAN, "vpc": CLEAN, "web": CLEAN + deprecation("size", "aws_instance")}
    found = judged(tmp_path, plans, history, changelog, issues)
    [change] = found.upgrades
    assert (change.advice, [ground.workspace for ground in change.grounds]) == (
        "check",
        ["eip", "vpc"],
    )
    assert [name.split()[0] for name in change.may_fix] == ["aws_instance.ami"]
    assert [row["attribute"] for row in found.new_warnings] == ["size"]
    assert len(found.notes) == 2


def test_the_comment_on_the_recorded_pull_request(cli):
    _, out, _ = cli("review", RECORDED / "plans", "--history", RECORDED / "history", "--markdown")
    assert out == Path(__file__).with_name("review.md").read_text("utf-8")


def test_the_command_gives_the_same_rows_and_trips_its_gate(cli):
    arguments = ["review", RECORDED / "plans", "--history", RECORDED / "history"]
    status, out, _ = cli(*arguments, "--json", "--fail-on", "hold")
    changes = [
        (*list(row.values())[:4], tuple(row["workspaces"])) for row in json.loads(out)["changes"]
    ]
    assert (status, changes) == (1, advice_on(RECORDED))
    assert cli(*arguments, "--workspace", "staging/*", "--fail-on", "check")[0] == 0
    assert cli(*arguments[:2])[0] == 2


def test_the_comment_keeps_log_text_as_text_and_within_githubs_limit(cli, tmp_path):
    names = [f"@acme/payments #{n} <b>[x](y) {'x' * 150}" for n in range(200)]
    addresses = [f'aws_instance.web["`@team <img> {n}"]' for n in range(3)]
    for number, name in enumerate(names):
        wanted = plan(*addresses, verb="must be replaced")
        write(tmp_path, f"plans/{number}.log", init(NEW) + wanted + SAVED, workspace=name)
        write(tmp_path, f"history/{number}.log", PASS, workspace=name)
    _, out, _ = cli("review", tmp_path / "plans", "--history", tmp_path / "history", "--markdown")
    assert 1_000 < len(out) < 65_536
    assert out.count("| hold |") == 200
    assert not re.search(r"@|#|<img|<b>|\]\(", re.sub(r"`[^`\n]*`", "", out))
