"""The notebooks, really executed, and their pages in a real browser."""

import json
import os
import re
import subprocess
import sys
import zipfile

import matplotlib.pyplot as plt
import nbformat
import pytest
from logbook import LOGS, SECRETS, apply, final_plan, recorded, write, write_days
from markupsafe import Markup
from playwright.sync_api import sync_playwright

import tfstats
from tfstats import bundled, charts
from tfstats.pages import InvestigationPage, UpgradePage, WeeklyPage

HOSTILE = '<img src="http://127.0.0.1:9/x"><script>document.title="run"</script>$x^$ [a](b) _'
BREAKDOWNS = 4


def outputs(folder, name):
    """A page's text, and the titles of the charts in its executed notebook."""
    html = (folder / f"{name}.html").read_text(encoding="utf-8")
    cells = nbformat.read(folder / f"{name}.ipynb", 4).cells
    shown = [output.get("data", {}) for cell in cells for output in cell.get("outputs", ())]
    titles = [data["text/plain"] for data in shown if "image/png" in data]
    assert html.count("<img") == len(titles)
    return Markup(html.partition("<main>")[2].replace("<", " <")).striptags(), titles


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
    headline = f"{week['affected']} of {week['applies']} applies hit an inconsistency"
    for expected in (
        headline,
        "2026-W51",
        "simulated",
        "late replacement",
        "OPS-412",
        "prod/bastion",
        "force_detach_policies",
    ):
        assert expected in text
    assert re.search(
        r"new aws_instance \(action\).*returning flaky_thing \(whole object\).*ongoing", text
    )
    assert "partial" not in text
    assert [title.split()[0] for title in titles[1:]] == [
        "hashicorp/aws",
        "tags_all",
        "hashicorp/aws",
        "Engine",
    ]
    summary = (sample_pages / "weekly.md").read_text(encoding="utf-8")
    assert headline in summary
    assert "simulated" in summary
    assert len(summary) < 2000


def test_investigation_on_the_sample(sample_pages, sample):
    text, titles = outputs(sample_pages, "investigation")
    flaky = tfstats.frequency(sample).set_index("provider").loc["example/flaky"]
    for expected in (
        f"{flaky['affected']:.0f} of {flaky['applies']:.0f} exposed applies",
        "simulated",
        "OPS-412",
        "cleared on the same commit",
        "A retry",
    ):
        assert expected in text
    assert "aws_" not in text
    assert titles[1].startswith("status on 2.0.0")


def test_upgrade_on_the_sample(sample_pages, sample):
    text, titles = outputs(sample_pages, "upgrade")
    result = json.loads((sample_pages / "upgrade.json").read_text())
    assert (result["verdict"], result["simulated"]) == ("worse", True)
    assert result["reason"] == tfstats.review_upgrade(sample, "flaky", "1", "2").reason
    for expected in (
        "Worse",
        result["reason"],
        "new flaky_thing.status",
        "OPS-412",
        "429 Too Many",
    ):
        assert expected in text
    assert titles[0].startswith("2.0.0")


@pytest.mark.parametrize(
    ("arguments", "name", "pictures", "calm", "alarmed"),
    [
        (
            ["report"],
            "weekly",
            (4, BREAKDOWNS),
            "No inconsistency in 3 applies",
            "1 of 1 apply hit",
        ),
        (
            ["investigate"],
            "investigation",
            (1, 2),
            "No inconsistency in 3 exposed",
            "1 of 1 exposed apply",
        ),
        (
            ["upgrade", "aws", "5.10", "6"],
            "upgrade",
            (1, 1),
            "No apply has changed",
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


@pytest.fixture(scope="module")
def browser(program):
    with sync_playwright() as playwright:
        path = program("chromium", "chromium-browser", "google-chrome")
        yield playwright.chromium.launch(
            executable_path=path, args=["--disable-background-networking"]
        )


def opened(browser, path, width=375):
    page, requests = browser.new_page(viewport={"width": width, "height": 800}), []
    page.on("request", lambda request: requests.append(request.url))
    page.goto(path.as_uri())
    assert [url for url in requests if not url.startswith(("data:", "file:"))] == []
    assert page.evaluate("document.documentElement.scrollWidth") <= width
    assert page.locator("script, pre").count() == 0
    assert page.evaluate("[...document.images].every(i => i.naturalWidth > 0 && i.alt.length > 15)")
    return page


@pytest.mark.parametrize("name", ["weekly", "investigation", "upgrade"])
def test_pages_fit_a_phone_and_fetch_nothing(browser, sample_pages, name):
    page = opened(browser, sample_pages / f"{name}.html")
    assert page.locator(".lead").bounding_box()["y"] < 400
    assert page.locator('a[href^="https://ci.example.com/runs/"]').count() > 0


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
        assert HOSTILE in page.inner_text("main")
        assert page.locator('a:not([href^="#"])').count() == 0
    for path in (tmp_path / "out").iterdir():
        assert not any(secret in path.read_text(encoding="utf-8") for secret in SECRETS)
    assert "<" not in (tmp_path / "out/weekly.md").read_text(encoding="utf-8")
    assert tfstats.load(tmp_path / "out").runs.empty


def test_every_section_renders_for_the_recorded_logs():
    history = tfstats.load(LOGS)
    for page in (
        WeeklyPage(history),
        InvestigationPage(history),
        UpgradePage(history, "aws", "4", "6"),
    ):
        sections = [getattr(page, name)() for name in dir(page) if not name.startswith("_")]
        assert all(getattr(section, "png", None) or repr(section) for section in sections)
    assert "TF_LOG may just have been off" in repr(
        UpgradePage(tfstats.load(), "aws", "4", "5").tolerated()
    )
    advice = repr(WeeklyPage(history).summary())
    assert all(
        mend in advice for mend in ("--trust-mtime", "terraform version", "guessed from folder")
    )


@pytest.mark.parametrize(
    ("filters", "expected"),
    [
        ({"attribute": "root_block_device"}, "2 incidents make 1 problem"),
        ({"problem": "pcfcb5d14"}, "2 incidents make 1 problem"),
        ({"resource_type": "aws_inst*", "version": "5.100"}, "2 incidents make 1 problem"),
        ({"attribute": "tags_all", "version": "6"}, "No inconsistency in"),
        ({"provider": "aws", "version": "5.31"}, "No inconsistency in"),
    ],
)
def test_investigation_filters(sample, filters, expected):
    page = InvestigationPage(sample, **filters)
    assert expected in repr(page.summary())
    assert page.timeline().png


def test_charts_take_an_axes_and_keep_versions_in_order(sample):
    _, ax = plt.subplots()
    table = tfstats.frequency(sample, ["provider", "provider_version"])
    assert charts.bars(table[table["provider"] == "hashicorp/aws"], ax=ax) is ax
    versions = [label.get_text().split()[-1] for label in ax.get_yticklabels()]
    assert versions == ["4.67.0", "5.31.0", "5.100.0", "6.46.0", "unknown"]
    with pytest.raises(tfstats.TfstatsError, match="needs a frequency table with week"):
        charts.weeks(table)
    plt.close("all")


def test_a_chart_of_many_long_names_stays_legible(tmp_path):
    for number in range(200):
        write(
            tmp_path,
            f"{number}.log",
            apply(number % 3 == 0),
            workspace=f"{'long-name/' * 20}{number}",
        )
    ax = charts.bars(tfstats.frequency(tfstats.load(tmp_path), "workspace"))
    ax.figure.canvas.draw()
    boxes = [label.get_window_extent() for label in ax.get_yticklabels()]
    assert "14 of 200" in ax.get_xlabel()
    assert ax.get_position().width > 0.3
    assert all(box.x0 >= 0 and box.count_overlaps(boxes) == 1 for box in boxes)
    plt.close("all")


def test_notebooks_are_committed_clean_with_one_parameters_cell():
    notebooks = [nbformat.read(path, 4) for path in bundled.NOTEBOOKS.glob("*.ipynb")]
    assert len(notebooks) == 3
    for notebook in notebooks:
        assert not any(cell.get("outputs") for cell in notebook.cells)
        assert sum("parameters" in cell.metadata.get("tags", ()) for cell in notebook.cells) == 1


def test_a_notebook_under_plain_papermill(tmp_path):
    write_days(tmp_path / "logs", "a", [apply(version=v) for v in ("5.1.0", "5.10.0")])
    arguments = ["-p", "logs", tmp_path / "logs", "-r", "old", "5.1", "-r", "new", "5.10"]
    papermill = [
        sys.executable,
        "-m",
        "papermill",
        bundled.NOTEBOOKS / "upgrade.ipynb",
        tmp_path / "out.ipynb",
    ]
    subprocess.run([*papermill, *arguments], check=True, capture_output=True)
    executed = (tmp_path / "out.ipynb").read_text(encoding="utf-8")
    assert "from 5.1.x to 5.10.x" in executed
    assert "image/png" in executed


def test_the_wheel_reports_on_its_own_sample(tmp_path):
    build = [sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path]
    subprocess.run(build, cwd=bundled.NOTEBOOKS.parent, check=True, capture_output=True)
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        wheel.extractall(tmp_path / "site")
    report = [sys.executable, "-m", "tfstats", "report"]
    subprocess.run(
        report, cwd=tmp_path, env=os.environ | {"PYTHONPATH": str(tmp_path / "site")}, check=True
    )
    assert len(outputs(tmp_path / "report", "weekly")[1]) == 5
    where = [sys.executable, "-c", "from tfstats import bundled; print(bundled.SAMPLE)"]
    sample = subprocess.check_output(where, cwd=tmp_path / "site", text=True)
    assert sample.strip() == str(tmp_path / "site/tfstats/data/sample.tar.gz")
