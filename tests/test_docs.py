"""The docs, the sample and the layers are what they say they are."""

import gzip
import os
import re
import shlex
import shutil
import subprocess
import tarfile
from pathlib import Path

import matplotlib.pyplot as plt
import pytest
from logbook import HISTORIES, recorded, write

import tfstats
from data import make_sample
from tfstats import pages, schema
from tfstats.analysis.known_issues import read_known_issues
from tfstats.common import resources
from tfstats.common.causes import CAUSES
from tfstats.files.sidecars import read_sidecar

ROOT = Path(__file__).parent.parent
PAGES = [*sorted(ROOT.glob("*.md")), ROOT / "data/README.md", *sorted(ROOT.glob("docs/*.md"))]


def text_of(page):
    return (ROOT / page).read_text(encoding="utf-8")


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", text_of(page), re.DOTALL)


COMMANDS = [
    shlex.split(line, comments=True)
    for page in ("README.md", "docs/weekly.md")
    for block in blocks(page, "sh")
    for line in block.splitlines()
]


@pytest.fixture(scope="module")
def desk(tmp_path_factory):
    """A folder with the files that the README's examples name."""
    folder = tmp_path_factory.mktemp("desk")
    with tarfile.open(resources.SAMPLE) as sample:
        for member in sample:
            write(folder / "ci-logs", member.name, sample.extractfile(member).read())
    write(folder, "failed.log", recorded("fleet-03"))
    for side, name in (("base", "main-plans"), ("plans", "pr-plans")):
        shutil.copytree(HISTORIES / "pull-requests/bad-one-apply" / side, folder / name)
    return folder


@pytest.mark.slow
@pytest.mark.parametrize("words", COMMANDS, ids=" ".join)
def test_readme_commands(words, desk, cli, monkeypatch):
    if words[0] == "make":
        recipe = subprocess.check_output([*words, "--dry-run"], cwd=ROOT, text=True)
        logs = " ".join(words[2:]).removeprefix("LOGS=")
        assert {"test": "pytest", "report": f"tfstats report {logs} -o report"}[words[1]] in recipe
        return
    monkeypatch.chdir(desk)
    monkeypatch.delenv("GITHUB_TOKEN", raising=False)
    status, out, err = cli(*words[1:])
    expected = {
        "report": " applies",
        "explain": "Seen in ",
        "investigate": "tags_all",
        "review": "Hold: 1 of 1",
        "fetch": "GITHUB_TOKEN",  # it stops there, before any request
    }
    assert status == {"fetch": 2, "review": 1}.get(words[1], 0)
    assert expected[words[1]] in out + err


@pytest.mark.slow
@pytest.mark.parametrize(
    ("command", "expected"),
    [
        ("upgrade aws 4 5 ci-logs --fail-on worse", "Better."),
        ("upgrade aws 5 6 ci-logs", "deprecated"),
        ("export ci-logs --format parquet -o tables", "runs.parquet"),
        ("lab ci-logs", "Copied weekly.ipynb"),
    ],
)
def test_the_other_commands_on_the_same_logs(command, expected, desk, cli, monkeypatch):
    monkeypatch.chdir(desk)
    monkeypatch.setattr(os, "execv", lambda *_: None)
    status, out, err = cli(*command.split())
    assert status == 0
    assert expected in out + err


@pytest.mark.slow
def test_readme_python(desk, monkeypatch, capsys):
    monkeypatch.chdir(desk)
    [code] = blocks("README.md", "python")
    exec(code, {})
    plt.close("all")
    assert capsys.readouterr().out in blocks("README.md", "text")


def test_the_documented_files_open(tmp_path):
    """These are format 1, as users have stored it."""
    [known], [sidecar] = blocks("docs/commands.md", "toml"), blocks("docs/logs.md", "json")
    first, second, *_ = read_known_issues(write(tmp_path, "known.toml", known))
    assert (first.ticket, second.fixed_in) == ("OPS-412", "5.0.0")
    facts = read_sidecar(sidecar.encode())
    assert (facts.workspace, facts.provider_versions, facts.faults) == (
        "prod/vpc",
        {"hashicorp/aws": "5.40.0"},
        [],
    )


def test_every_column_and_cause_is_documented():
    for table, columns in schema.TABLES.items():
        section = text_of("docs/tables.md").partition(f"### `{table}`")[2].partition("\n##")[0]
        assert [c for c in columns if f"`{c}`" not in section and c[0] != "_"] == []
    assert re.findall(
        r"^\| `(\w+)` \|", text_of("docs/explain.md").partition("## Causes")[2], re.M
    ) == list(CAUSES)


def section_on(function):
    return text_of("docs/tables.md").partition(f"\n## `{function}`")[2].partition("\n## ")[0]


def undocumented(frame, text):
    return [column for column in frame if f"`{column}`" not in text]


@pytest.mark.parametrize(
    "function", ["frequency", "problems", "episodes", "failures", "streaks", "drift", "workspaces"]
)
def test_every_column_of_a_function_is_documented(function, sample):
    assert undocumented(getattr(tfstats, function)(sample), section_on(function)) == []


@pytest.mark.parametrize("frame", ["rollout", "broken", "replacements", "at_risk", "release_notes"])
def test_every_column_of_an_upgrades_frame_is_documented(frame, sample):
    review = tfstats.review_upgrade(sample, "aws", "5", "6")
    row = section_on("review_upgrade").partition(f"\n| `{frame}` |")[2].partition("\n")[0]
    assert undocumented(getattr(review, frame), row) == []


def test_every_column_of_release_notes_is_documented():
    notes = tfstats.release_notes(ROOT / "tests/released/changelog.md", "aws")
    assert undocumented(notes, text_of("docs/release-notes.md")) == []


def test_every_column_of_a_pull_requests_review_is_documented():
    case = HISTORIES / "pull-requests/bad-one-apply"
    review = tfstats.review_plans(tfstats.load(case / "plans"), base=tfstats.load(case / "base"))
    assert undocumented(review, section_on("review_plans")) == []


def test_every_frame_of_a_report_has_its_documented_columns(sample):
    reports = {
        "Week": pages.Week(sample),
        "Investigation": pages.Investigation(sample),
        "Upgrade": pages.Upgrade(sample, "aws", "5", "6"),
    }
    rows = re.findall(r"^\| (`[A-Z]\w+\..*?) \| (.*) \|$", text_of("docs/notebooks.md"), re.M)
    assert len(rows) > 20
    for frames, listed in rows:
        columns = set(re.findall(r"`(\w+)`", listed))
        for table in re.findall(r"^\[(\w+)\]", listed):
            is_loaded = table in schema.TABLES
            columns.update(getattr(sample, table) if is_loaded else getattr(tfstats, table)(sample))
        if "less the stories" in listed:
            columns -= {"story", "fails_with"}
        for frame in re.findall(r"`(.*?)`", frames):
            assert columns - set(eval(frame, reports | {"n": 4})) == set(), frame


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", text_of(page)):
        path = page.parent / target if target else page
        assert path.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", text_of(path), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings]


@pytest.mark.slow
def test_the_sample_is_what_its_script_builds():
    assert gzip.decompress(resources.SAMPLE.read_bytes()) == make_sample.build()
    assert resources.SAMPLE.stat().st_size < 2_000_000
