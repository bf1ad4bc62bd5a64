"""What a problem follows."""

import random
import re

import pytest
from logbook import FAIL, PASS, apply, rows, write_days

import tfstats
from benchmarks import onset_fleets
from benchmarks.simulated import OLD, Apply, as_history, write_logs
from tfstats import TfstatsError
from tfstats.pages import Investigation, Upgrade, Week, first_screen, problem_runs

pytestmark = pytest.mark.slow


def onset_of(history):
    return tfstats.onset(history, history.incidents["problem_id"].iloc[0])


def bad_module(releases=("2.2.1", "2.3.0"), workspaces=12):
    """Each workspace takes the bad release on a day of its own, and fails from then on."""
    return [
        Apply(
            f"ws{n:02}",
            day + 0.5,
            day,
            OLD,
            "server",
            "size" if bad else None,
            module=releases[bad],
        )
        for n in range(workspaces)
        for day in range(35)
        for bad in [day >= 15 + n]
    ]


@pytest.mark.parametrize("cause", ["provider", "engine", "module", "date", "nothing"])
def test_the_culprit_and_its_first_bad_version(cause):
    truth = onset_fleets.simulate_onset(onset_fleets.ONSETS[cause], random.Random(5))
    found = onset_of(as_history(truth.applies))
    assert (found.follows, found.first_bad, found.first_fixed) == (
        truth.cause,
        truth.first_bad,
        truth.first_fixed,
    )


def test_a_bad_module_is_named_on_every_page_and_the_provider_is_left_alone(tmp_path):
    write_logs(tmp_path, bad_module())
    history = tfstats.load(tmp_path)
    found = onset_of(history)
    assert found.reason == "began with module `service` 2.3.0; not seen in 246 applies on 2.2.1"
    assert str(found.date) == "2026-01-20"
    assert rows(tfstats.frequency(history, "module"), "module", "applies") == [("service", 420)]

    week, investigation = Week(history), Investigation(history)
    assert found.reason[1:] in first_screen(week).result.files["weekly.md"]
    assert set(week.by_week()["note"].dropna()) == {"began with module service 2.3.0"}
    assert "Pin the module" in repr(problem_runs(week.problems, week.incidents))
    assert "module service 2.3.0" in repr(first_screen(investigation))
    assert investigation.fix_first["remedy"].str.contains("Pin the module").all()
    around, by = investigation.around_onset(week.problems["problem_id"].iloc[0])
    assert rows(tfstats.frequency(around, by), *by, "affected") == [
        ("module service 2.2.1", 0),
        ("module service 2.3.0", 174),
    ]


def test_git_refs_are_in_the_order_of_their_use():
    assert onset_of(as_history(bad_module(("f00dcafe", "0badc0de")))).first_bad == "0badc0de"


def test_two_changes_that_always_come_together_cannot_be_told_apart():
    fleet = [run._replace(version="5.41.0") if run.attribute else run for run in bad_module()]
    found = onset_of(as_history(fleet))
    assert (found.follows, found.first_bad) == ("unclear", None)
    assert "example/demo 5.41.0" in found.reason
    assert "`service` 2.3.0" in found.reason


def test_a_date_is_not_blamed_where_the_logs_give_no_versions(tmp_path):
    clean, failed = apply(version=None), apply(True, version=None)
    for number in range(6):
        write_days(tmp_path, f"ws{number}", [clean] * 20 + [failed, clean] * 3)
    found = onset_of(tfstats.load(tmp_path))
    assert found.follows == "unclear"
    assert "lack the provider versions" in found.reason


def test_with_few_episodes_it_says_what_differed(tmp_path):
    write_days(tmp_path, "prod", [PASS, apply(True, "5.41.0")], commits=["aaaaaaa1", "bbbbbbb2"])
    history = tfstats.load(tmp_path)
    changed = (
        "hashicorp/aws 5.40.0 → 5.41.0, commit aaaaaaa → bbbbbbb, 24 h after the last good run"
    )
    assert onset_of(history).follows == "unclear"
    assert onset_of(history).reason.endswith(f"hit `prod`: {changed}")
    assert rows(Investigation(history).differences, "workspace", "changed") == [("prod", changed)]


def test_an_unknown_problem_lists_what_exists(read):
    with pytest.raises(TfstatsError, match="no failure has the id 'p0'; there is p"):
        tfstats.onset(read(FAIL), "p0")


def test_problems_that_always_fail_together_are_one_story(sample):
    problems = tfstats.problems(sample)
    tags = problems[problems["key_attribute"] == "tags_all"]
    story = tags[tags["story"] == tags["story"].iloc[0]]
    assert len(story) > 1
    assert all(
        problem in " ".join(story["fails_with"].iloc[0]) for problem in story["problem_id"][1:]
    )
    assert problems["story"].nunique() > 3


def test_the_samples_bad_release_is_pinned_on_its_module(sample):
    markdown = first_screen(Week(sample)).result.files["weekly.md"]
    assert "module `service` 2.3.0" in markdown


def test_no_problem_has_stopped_where_the_review_says_that_it_may_be_hidden(tmp_path):
    new = apply(False, "6.0.0")
    hung = new.partition("aws_instance.web: Modifications complete")[0]
    for name in "abc":
        write_days(tmp_path, name, [PASS, FAIL, PASS] * 10 + ([new] * 10 + [hung] + [new] * 9) * 3)
    history = tfstats.load(tmp_path)
    is_gone = Upgrade(history, "aws", "5", "6").problems["status"].iloc[0] == "gone"
    assert (onset_of(history).first_fixed is not None) == is_gone


def edit_logs(logs, pattern, replacement):
    for log in logs:
        log.write_text(re.sub(pattern, replacement, log.read_text()))


def test_a_module_is_the_same_from_either_registry(tmp_path):
    write_logs(tmp_path, bad_module())
    on_tofu = tmp_path.glob("ws0[0-5]/*.log")
    edit_logs(on_tofu, "Downloading registry.terraform.io", "Downloading registry.opentofu.org")
    assert onset_of(tfstats.load(tmp_path)).reason.endswith("not seen in 246 applies on 2.2.1")


def test_a_problem_can_follow_the_root_module_that_terragrunt_downloads(tmp_path):
    write_logs(tmp_path, bad_module())
    download = (
        r"Downloading Terraform configurations from git::https://example.com/a.git?ref=\1 into b"
    )
    edit_logs(tmp_path.glob("*/*.log"), r"Downloading \S+ (\S+) for service...\n.*", download)
    found = onset_of(tfstats.load(tmp_path))
    assert found.reason.startswith("began with the root module 2.3.0")
