"""The notebooks, really executed, and their pages in a real browser."""

import json
import os
import re
import subprocess
import sys
import zipfile

import pytest
from logbook import SECRETS, apply, final_plan, recorded, write, write_days
from nbformat.v4 import new_code_cell, new_notebook, new_output
from published import opened, outputs

import tfstats
from tfstats.charts import style
from tfstats.cli.page import page_of
from tfstats.common import resources

pytestmark = pytest.mark.slow

HOSTILE = '<img src="http://127.0.0.1:9/x"><script>document.title="run"</script>$x^$ [a](b) _'


@pytest.fixture(scope="module")
def sample_pages(command, tmp_path_factory):
    folder = tmp_path_factory.mktemp("pages {braces}")
    known = write(
        folder,
        "known.toml",
        '[[issue]]\nresource_type = "flaky_thing"\nticket = "OPS-412"\nowner = "edge team"',
    )
    results = [
        command(*arguments, "-o", folder, "--known-issues", known)
        for arguments in (
            ["report", "--fail-on", "new-problem"],
            ["investigate", "--provider", "flaky"],
            ["upgrade", "flaky", "1", "2", "--fail-on", "worse", "--fail-on", "no_worse"],
        )
    ]
    assert [result.returncode for result in results] == [1, 0, 1], results
    assert all("simulated" in result.stderr for result in results)
    return folder


def test_weekly_on_the_sample(sample_pages, sample):
    text, titles = outputs(sample_pages, "weekly")
    week = tfstats.frequency(sample, "week").iloc[-1]
    headline = f"{week['affected']} of them on a provider inconsistency"
    for expected in (headline, "2026-W51", "simulated", "OPS-412", "prod/bastion"):
        assert expected in text
    assert re.search(r"still failing aws_instance.*ongoing aws_s3_object.etag", text)
    assert "partial" not in text
    for first, title in zip(
        ("example/flaky", "flaky_thing.status", "example/flaky 2.0.0"), titles[1:], strict=True
    ):
        assert title.partition(": ")[2].startswith(first)
    summary = (sample_pages / "weekly.md").read_text(encoding="utf-8")
    assert headline in summary
    assert "simulated" in summary
    assert len(summary) < 2000


def test_investigation_on_the_sample(sample_pages, sample):
    text, titles = outputs(sample_pages, "investigation")
    flaky = tfstats.frequency(sample).set_index("provider").loc["example/flaky"]
    for expected in (
        f"{flaky['affected']:.0f} applies failed of {flaky['applies']:.0f}",
        "simulated",
        "OPS-412",
        "a retry passed",
        "A retry",
    ):
        assert expected in text
    assert "aws_" not in text
    assert "example/flaky 2.0.0" in titles[1]


def test_upgrade_on_the_sample(sample_pages, sample):
    text, titles = outputs(sample_pages, "upgrade")
    result = json.loads((sample_pages / "upgrade.json").read_text())
    assert (result["verdict"], result["simulated"]) == ("worse", True)
    assert result["reason"] == tfstats.review_upgrade(sample, "flaky", "1", "2").reason
    for expected in ("Hold.", "new flaky_thing.status", "OPS-412", "429 Too Many"):
        assert expected in text
    assert titles[0].endswith("7 workspaces")
    assert "flaky_thing.status on 2.x" in titles[1]


@pytest.mark.parametrize(
    ("arguments", "name", "pictures", "calm", "alarmed"),
    [
        (
            ["report"],
            "weekly",
            (0, 0),
            "nothing failed in 3 applies",
            "1 apply failed on a provider inconsistency",
        ),
        (
            ["investigate"],
            "investigation",
            (1, 1),
            "no provider inconsistency in 3 applies",
            "1 run failed",
        ),
        (
            ["upgrade", "aws", "5.10", "6"],
            "upgrade",
            (1, 1),
            "Try 6.x in one workspace",
            "untested aws_instance.ami",
        ),
    ],
)
def test_clean_logs_and_a_single_fragment(cli, tmp_path, arguments, name, pictures, calm, alarmed):
    write_days(tmp_path / "clean", "a", [apply(version="5.10.1")] * 3)
    write(tmp_path, "fragment", final_plan() + "hashicorp/aws v5.10.1\n")
    for logs, expected, count in zip(("clean", "fragment"), (calm, alarmed), pictures, strict=True):
        assert cli(*arguments, tmp_path / logs, "-o", tmp_path / "out", "--no-cache")[0] == 0
        text, titles = outputs(tmp_path / "out", name)
        assert expected in text
        assert "simulated" not in text
        assert len(titles) == count


@pytest.mark.parametrize("name", ["weekly", "investigation", "upgrade"])
def test_pages_fit_a_phone_and_fetch_nothing(browser, sample_pages, name):
    page = opened(browser, sample_pages / f"{name}.html")
    assert page.locator("h1.answer").bounding_box()["y"] < 400
    assert page.locator('a[href^="https://ci.example.com/runs/"]').count() > 0
    scales = page.evaluate(
        "[...document.images].map(i => i.width / (i.currentSrc == i.src ? i.getAttribute('width') : 360))"
    )
    assert min(scales) * style.FONT * 100 / 72 >= 10.5  # pixels, as the chart's text is shown


JARGON = r"hit an incons|affected|exposed|episode|incident|\bstory|onset|\bp [=<]|odds|interval|pooled|weighted|\(action\)|\(whole object\)|late replacement|the engine|\bmend|got through|same commit|-W\d\d|\bp[0-9a-f]{8}"


@pytest.mark.parametrize("name", ["weekly", "investigation", "upgrade"])
def test_a_page_is_short_and_plain_with_its_folds_shut(browser, sample_pages, name):
    page = opened(browser, sample_pages / f"{name}.html", width=1280)
    text = page.inner_text("main")
    assert page.locator("img").first.bounding_box()["y"] <= 550
    assert page.evaluate("document.documentElement.scrollHeight") <= 2000
    assert len(text.split()) <= 500
    assert re.findall(JARGON, text, re.IGNORECASE) == []


def test_an_investigation_of_everything_is_as_short(browser, command, tmp_path):
    assert command("investigate", "-o", tmp_path).returncode == 0
    page = opened(browser, tmp_path / "investigation.html", width=1280)
    assert page.evaluate("document.documentElement.scrollHeight") <= 2000
    assert len(page.inner_text("main").split()) <= 500


def test_a_plain_frames_numbers_are_in_view(browser, sample, tmp_path):
    counts = (sample.errors["summary"] * 3).value_counts().to_frame()
    cell = new_code_cell(outputs=[new_output("display_data", {"text/html": counts.to_html()})])
    write(tmp_path, "page.html", page_of(new_notebook(cells=[cell]), "Errors", "Errors"))
    for width in (375, 1280):
        box = opened(browser, tmp_path / "page.html", width).locator("td").first.bounding_box()
        assert box["x"] + box["width"] <= width


def test_hostile_logs_stay_text_and_keep_their_secrets(cli, browser, tmp_path):
    key = HOSTILE.replace('"', "'")
    facts = {
        "workspace": HOSTILE,
        "commit": HOSTILE,
        "url": "javascript:alert(1)",
        "started_at": "2026-03-02",
    }
    write(tmp_path, "logs/<b>.log", apply(True, address=f'aws_instance.a["{key}"]'), **facts)
    write(tmp_path, "logs/secret.log", recorded("flaky-secret-final"), **facts)
    known = write(
        tmp_path,
        "k.toml",
        f"[[issue]]\nprovider = 'aws'\nticket = '{HOSTILE}'\nurl = 'javascript:1'",
    )
    for arguments, name in ((["report"], "weekly"), (["investigate"], "investigation")):
        assert (
            cli(*arguments, tmp_path / "logs", "-o", tmp_path / "out", "--known-issues", known)[0]
            == 0
        )
        page = opened(browser, tmp_path / "out" / f"{name}.html")
        assert HOSTILE in page.text_content("main")
        assert page.locator('a:not([href^="#"])').count() == 0
    for path in (tmp_path / "out").iterdir():
        assert not any(secret in path.read_text(encoding="utf-8") for secret in SECRETS)
    assert "<" not in (tmp_path / "out/weekly.md").read_text(encoding="utf-8")
    assert tfstats.load(tmp_path / "out").runs.empty


def test_a_notebook_under_plain_papermill(tmp_path):
    write_days(tmp_path / "logs", "a", [apply(version="5.1.0"), apply(True, version="5.10.0")])
    arguments = ["-p", "logs", tmp_path / "logs", "-r", "old", "5.1", "-r", "new", "5.10"]
    papermill = [
        sys.executable,
        "-m",
        "papermill",
        resources.NOTEBOOKS / "upgrade.ipynb",
        tmp_path / "out.ipynb",
    ]
    subprocess.run([*papermill, *arguments], check=True, capture_output=True)
    executed = (tmp_path / "out.ipynb").read_text(encoding="utf-8")
    assert "5.1.x → 5.10.x" in executed
    assert "image/png" in executed


def test_the_wheel_reports_on_its_own_sample(tmp_path):
    build = [sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path]
    subprocess.run(build, cwd=resources.NOTEBOOKS.parent, check=True, capture_output=True)
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        wheel.extractall(tmp_path / "site")
    report = [sys.executable, "-m", "tfstats", "report"]
    subprocess.run(
        report, cwd=tmp_path, env=os.environ | {"PYTHONPATH": str(tmp_path / "site")}, check=True
    )
    assert len(outputs(tmp_path / "report", "weekly")[1]) == 4
    where = [sys.executable, "-c", "from tfstats.common import resources; print(resources.SAMPLE)"]
    sample = subprocess.check_output(where, cwd=tmp_path / "site", text=True)
    assert sample.strip() == str(tmp_path / "site/tfstats/data/sample.tar.gz")
