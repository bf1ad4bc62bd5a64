"""A report is computed once, in the notebook, whether that is ours or the user's own copy."""

import json
import os
import re
import signal
import subprocess
import sys
import time
from pathlib import Path

import nbformat
import psutil
import pytest
from logbook import FAIL, PASS, apply, write, write_days
from nbformat.v4 import new_code_cell, new_markdown_cell, new_notebook
from published import opened, outputs

from tfstats import TfstatsError
from tfstats.cli import kernel
from tfstats.cli.publish import replacing
from tfstats.common import resources

RELEASED = Path(__file__).parent.parent / "released" / "b869303" / "notebooks"
slow = pytest.mark.slow


def notebook_with(folder, *code, **parameters):
    defaults = "\n".join(f"{name} = {value!r}" for name, value in parameters.items())
    cells = [new_code_cell(defaults, metadata={"tags": ["parameters"]}), *map(new_code_cell, code)]
    path = folder / "mine.ipynb"
    nbformat.write(new_notebook(cells=cells), path)
    return path


@slow
def test_an_analysts_copy_is_published_with_their_own_tables_and_plots(command, browser, tmp_path):
    copy = nbformat.read(resources.NOTEBOOKS / "weekly.ipynb", 4)
    copy.cells += [
        new_markdown_cell("## Slowest\n\n| a | b |\n| - | - |\n| 1 | 2 |"),
        new_code_cell("history.runs.head(3)"),
        new_code_cell("print('<b>said</b>')\nhistory.changes['seconds'].plot.hist()"),
    ]
    nbformat.write(copy, tmp_path / "mine.ipynb")
    done = command(
        "report", "--notebook", tmp_path / "mine.ipynb", "--title", "R&D <core>", "-o", tmp_path
    )
    page = opened(browser, tmp_path / "weekly.html")
    text = page.inner_text("main")
    assert (done.returncode, page.locator("p.title").all_inner_texts()) == (0, ["R&D <core>"])
    assert page.locator("table.dataframe tbody tr").count() == 3
    assert page.locator("img").last.get_attribute("alt") == "A plot from the notebook"
    assert "<b>said</b>" in text
    assert not any(stray in text for stray in ("<Axes", "lab-only", "import tfstats"))
    assert (
        (tmp_path / "weekly.md").read_text("utf-8").startswith("**R&D \\<core\\>, 14–20 December")
    )


@slow
def test_a_copy_of_a_released_notebook_is_published_and_gated(cli, tmp_path):
    arguments = ["--notebook", RELEASED / "upgrade.ipynb", "--fail-on", "worse", "--jobs", "1"]
    assert cli("upgrade", "flaky", "1", "2", *arguments, "-o", tmp_path)[0] == 1
    assert json.loads((tmp_path / "upgrade.json").read_text())["verdict"] == "worse"


@slow
def test_a_log_that_arrives_mid_run_is_in_the_page_the_markdown_and_the_gate(cli, tmp_path):
    write_days(tmp_path / "logs", "a", [PASS] * 8)
    write_days(tmp_path / "late", "a", [FAIL], first="2026-03-10")
    copy = nbformat.read(resources.NOTEBOOKS / "weekly.ipynb", 4)
    arrive = f"shutil.copytree({str(tmp_path / 'late')!r}, logs[0], dirs_exist_ok=True);"
    copy.cells.insert(3, new_code_cell(f"import shutil\n{arrive}"))
    nbformat.write(copy, tmp_path / "mine.ipynb")
    options = ["--notebook", tmp_path / "mine.ipynb", "--fail-on", "new-problem"]
    assert cli("report", tmp_path / "logs", *options, "-o", tmp_path / "out")[0] == 1
    assert "1 of 2 applies failed" in outputs(tmp_path / "out", "weekly")[0]
    assert "1 of 2 applies failed" in (tmp_path / "out/weekly.md").read_text()


@slow
def test_a_report_on_standard_input(command, tmp_path):
    result = command("report", "-", "-o", tmp_path, input=FAIL)
    assert (result.returncode, result.stderr) == (0, "1 log read.\n")
    assert "1 apply failed on a provider inconsistency" in outputs(tmp_path, "weekly")[0]


@slow
@pytest.mark.parametrize(
    ("code", "cause"), [("1 / 0", "ZeroDivisionError"), ("import os; os._exit(9)", "kernel died")]
)
def test_a_crash_is_saved_and_replaces_nothing(command, tmp_path, code, cause):
    (tmp_path / "weekly.html").write_text("last week's")
    mine = notebook_with(tmp_path, "print('so far')", code)
    done = command("report", "--notebook", mine, "-o", tmp_path)
    assert done.returncode == 2
    assert done.stderr.count("\n") == 1
    assert cause in done.stderr
    assert (tmp_path / "weekly.html").read_text() == "last week's"
    assert '"so far\\n"' in (tmp_path / "weekly.failed.ipynb").read_text()


@slow
def test_without_a_first_screen_no_gate_passes_and_no_old_markdown_stays(cli, tmp_path):
    (tmp_path / "weekly.md").write_text("All is well.")
    options = ["--notebook", notebook_with(tmp_path, "1"), "-o", tmp_path]
    status, _, err = cli("report", *options, "--fail-on", "stale")
    assert status == 2
    assert "needs the report's first screen" in err
    assert cli("report", *options)[0] == 0
    assert not (tmp_path / "weekly.md").exists()


@pytest.mark.parametrize(("name", "value"), [("since", "2026-01-01"), ("jobs", "2")])
def test_an_option_that_the_copy_would_ignore_is_refused(cli, tmp_path, name, value):
    mine = notebook_with(tmp_path, "1")
    status, _, err = cli("report", "--notebook", mine, f"--{name}", value, "-o", tmp_path)
    assert status == 2
    assert f"has no `{name}`" in err


def test_the_users_copy_is_never_overwritten(cli, tmp_path):
    mine = notebook_with(tmp_path, "1").rename(tmp_path / "weekly.ipynb")
    status, _, err = cli("report", "--notebook", mine, "-o", tmp_path)
    assert status == 2
    assert "would overwrite" in err


def edit(path, change):
    notebook = nbformat.read(path, 4)
    change(notebook)
    nbformat.write(notebook, path)


@pytest.mark.parametrize(
    ("change", "is_kept"),
    [
        (lambda notebook: notebook.cells.append(new_markdown_cell("my own work")), True),
        (lambda notebook: notebook.cells[-2].update(source="week = 'last'"), True),
        (lambda notebook: notebook.cells[-1].metadata.update(tags=["lab-only"]), True),
        (lambda notebook: notebook.update(metadata={}), True),
        (lambda notebook: notebook.cells[-1].update(outputs=[], execution_count=9), False),
        (lambda notebook: notebook.cells.append(new_code_cell("")), False),
    ],
    ids=["a cell", "a parameter", "a tag", "no mark", "run again", "run to the end"],
)
@pytest.mark.parametrize(("code", "stem"), [("1", "weekly"), ("1 / 0", "weekly.failed")])
def test_an_edited_notebook_is_kept(cli, tmp_path, change, is_kept, code, stem):
    mine, out = notebook_with(tmp_path, code, week=None), tmp_path / "out"
    report = "report", "--notebook", mine, "--week", "all", "-o", out
    first = cli(*report)[0]
    written = out / f"{stem}.ipynb"
    edit(written, change)
    saved = written.read_bytes()
    for _ in range(2):
        status, said, err = cli(*report)
        assert status == first
        assert (written.read_bytes() == saved) == is_kept
        assert (f"Kept {written}" in err) == is_kept
        assert (f"{stem}.2.ipynb" in said + err) == is_kept
    assert len(list(out.glob("*.ipynb"))) == 1 + is_kept


@pytest.mark.parametrize("is_edited", [False, True])
def test_a_success_removes_a_crashed_notebook_unless_it_was_edited(cli, tmp_path, is_edited):
    failed = tmp_path / "weekly.failed.ipynb"
    cli("report", "--notebook", notebook_with(tmp_path, "1 / 0"), "-o", tmp_path)
    if is_edited:
        edit(failed, lambda notebook: notebook.cells.append(new_code_cell("%debug")))
    assert cli("report", "--notebook", notebook_with(tmp_path, "1"), "-o", tmp_path)[0] == 0
    assert failed.exists() == is_edited


def test_a_published_copy_keeps_the_parameters_that_are_not_given_again(cli, tmp_path):
    mine = notebook_with(tmp_path, "print(logs, week, since)", logs=None, week="last", since=None)
    cli("report", "ours", "--since", "2026-W01", "--notebook", mine, "-o", tmp_path / "a")
    again = "--notebook", tmp_path / "a/weekly.ipynb", "-o", tmp_path / "b"
    assert cli("report", "--since", "2026-W09", *again)[0] == 0
    assert "['ours'] last 2026-W09" in outputs(tmp_path / "b", "weekly")[0]


@slow
def test_the_command_in_each_copy_publishes_that_copy(cli, tmp_path, monkeypatch):
    monkeypatch.setattr(os, "execv", lambda *_: None)
    monkeypatch.chdir(tmp_path)
    for folder in ("logs", "other"):
        runs = [
            apply(version == "3.0.0", version, "helm_release.a") for version in ("2.0.0", "3.0.0")
        ]
        write_days(tmp_path / folder, f"{folder}-app", runs)
    cli("lab", "logs")
    for name in ("weekly", "investigation", "upgrade"):
        prose = " ".join(cell.source for cell in nbformat.read(f"{name}.ipynb", 4).cells)
        [printed] = re.findall(r"`tfstats ([^`]*--notebook[^`]*)`", prose)
        assert cli(*printed.split())[0] == 0
        assert "logs-app" in outputs(tmp_path / "report", name)[0]
    assert cli("upgrade", "other", "--notebook", "upgrade.ipynb")[0] == 0
    assert "helm" in (page := outputs(tmp_path / "report", "upgrade")[0])
    assert "other-app" in page


@pytest.mark.parametrize(
    "damage",
    [
        {"nbformat": 4.0},
        {"nbformat": 9},
        {"cells": [7]},
        {"cells": [{"cell_type": "code", "id": "a", "metadata": {}}]},
        {"cells": [{"cell_type": "code", "id": "a", "metadata": {"tags": 1}, "source": ""}]},
        {"metadata": []},
    ],
    ids=str,
)
def test_a_damaged_notebook_is_refused_in_a_line(cli, tmp_path, damage):
    path = write(tmp_path, "a.ipynb", json.dumps({**new_notebook(), **damage}))
    status, out, err = cli("report", "--notebook", path, "-o", tmp_path)
    assert (status, out, err.count("\n")) == (2, "", 1)
    assert f"{path}: not a Jupyter notebook" in err


def test_files_are_replaced_together_or_not_at_all(tmp_path):
    (tmp_path / "a").write_text("old")
    with pytest.raises(TfstatsError, match="No space left"), replacing(tmp_path) as scratch:
        (scratch / "a").write_text("new")
        raise OSError(28, "No space left on device")
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [("a", "old")]


@slow
def test_the_kernel_ends_in_order_so_a_file_left_open_is_whole(tmp_path):
    code = f"file = open({str(tmp_path / 'mine.txt')!r}, 'w')\nfile.write('my notes')"
    kernel.execute(new_notebook(cells=[new_code_cell(code)]), {}, print)
    assert (tmp_path / "mine.txt").read_text() == "my notes"


@slow
def test_a_long_load_shows_its_progress():
    slowly = "for _ in tqdm(range(3), 'Reading logs', mininterval=0): time.sleep(0.3)"
    cell, seen = new_code_cell(f"import time\nfrom tqdm import tqdm\n{slowly}"), []
    users = new_code_cell("import sys\nprint('my warning', file=sys.stderr)")
    executed = kernel.execute(new_notebook(cells=[cell, users]), {}, seen.append).notebook
    assert [output.text for each in executed.cells for output in each.outputs] == ["my warning\n"]
    assert any(line.startswith("Reading logs") and "/3" in line for line in seen)


def interruptible_report(notebook, folder):
    return psutil.Popen(
        [sys.executable, "-m", "tfstats", "report", "--notebook", notebook],
        cwd=folder,
        stderr=subprocess.PIPE,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )


@slow
@pytest.mark.skipif(os.name != "posix", reason="signals")
def test_ctrl_c_leaves_no_kernel_and_no_files(tmp_path):
    mine = notebook_with(tmp_path, "open('started', 'w').close()\nimport time\ntime.sleep(90)")
    process = interruptible_report(mine, tmp_path)
    while not (tmp_path / "started").exists() and process.poll() is None:
        time.sleep(0.1)
    kernels = process.children()
    process.send_signal(signal.SIGINT)
    assert (process.communicate(timeout=60)[1], process.returncode) == (b"", 130)
    assert psutil.wait_procs(kernels, timeout=10)[1] == []
    assert not (tmp_path / "report").exists()


@slow
@pytest.mark.skipif(os.name != "posix", reason="signals")
@pytest.mark.parametrize("seconds", [0, 0.2, 0.5, 0.9])
def test_ctrl_c_while_the_kernel_starts_prints_nothing(tmp_path, seconds):
    mine = notebook_with(tmp_path, "import time\ntime.sleep(90)")
    process = interruptible_report(mine, tmp_path)
    while not (kernels := process.children()):
        time.sleep(0.01)
    time.sleep(seconds)
    process.send_signal(signal.SIGINT)
    assert process.communicate(timeout=60)[1] == b""
    assert process.returncode == 130
    assert psutil.wait_procs(kernels, timeout=10)[1] == []


@slow
def test_nothing_around_the_command_changes_a_report(tmp_path):
    for folder in ("plain", "odd"):
        write_days(tmp_path / folder / "logs", "a", [PASS, FAIL] * 12)
    odd, trap = tmp_path / "odd", f"open({str(tmp_path / 'ran')!r}, 'w').close()\n"
    for name in ("tfstats", "random", "loky", "ipykernel_launcher", "sitecustomize", "start"):
        write(odd, f"{name}.py", trap)
    write(odd, "ipython/profile_default/startup/00.py", trap)
    write(odd, "ipython/profile_default/ipython_kernel_config.py", trap)
    write(odd, "matplotlibrc", b"text.usetex: True\ntimezone: Asia/Tokyo\n# \xe9\n")
    write(odd, "page.html", "not this")
    settings = {"IPYTHONDIR": "ipython", "PYTHONSTARTUP": "start.py", "MPLBACKEND": "nothing"}
    for folder, variables in (("plain", {}), ("odd", settings | {"LC_ALL": "C"})):
        words = [sys.executable, "-P", "-m", "tfstats", "report", "logs", "--jobs=2", "--no-cache"]
        subprocess.run(words, cwd=tmp_path / folder, env=os.environ | variables, check=True)
    assert not (tmp_path / "ran").exists()
    for name in ("report/weekly.html", "report/weekly.md"):
        assert (odd / name).read_bytes() == (tmp_path / "plain" / name).read_bytes()


@slow
def test_a_users_notebook_imports_a_module_beside_it(command, tmp_path):
    write(tmp_path, "ours.py", "TEAM = 'payments'")
    write(tmp_path, "pandas.py", "raise SystemError")
    mine = notebook_with(tmp_path, "import ours, pandas\nprint(ours.TEAM)")
    assert command("report", "--notebook", mine, "-o", tmp_path / "{out}").returncode == 0
    assert "payments" in outputs(tmp_path / "{out}", "weekly")[0]


def test_a_pasted_picture_and_a_drawing_are_in_the_page(cli, tmp_path):
    mine = notebook_with(tmp_path, "from IPython.display import SVG\nSVG('<svg><g/></svg>')")
    pasted = new_markdown_cell("![ours](attachment:a.png)")
    pasted.attachments = {"a.png": {"image/png": "AAAA"}}
    edit(mine, lambda notebook: notebook.cells.append(pasted))
    assert cli("report", "--notebook", mine, "-o", tmp_path)[0] == 0
    page = (tmp_path / "weekly.html").read_text()
    assert re.findall(r'src="data:([\w/+]+);base64,\w', page) == ["image/svg+xml", "image/png"]
