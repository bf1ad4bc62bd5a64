"""A program that follows the release's docs keeps working."""

import json
from functools import cache

import papermill
import pytest
import surface
from surface import HERE, KNOWN_ISSUES

from tfstats.common import resources

RELEASE = HERE / "b869303"
PROMISED = json.loads((RELEASE / "surface.json").read_text(encoding="utf-8"))
signatures, json_keys = cache(surface.signatures), cache(surface.json_keys)


@pytest.mark.parametrize("name", PROMISED["signatures"])
def test_every_call_still_binds(name):
    before, now = PROMISED["signatures"][name], signatures()[name]
    by_position = [parameter for parameter in before if parameter[1] != "KEYWORD_ONLY"]
    assert now[: len(by_position)] == by_position
    assert [parameter for parameter in before if parameter not in now] == []
    assert [p for p in now if p[2] == "required" and p not in before] == []


def test_columns_keep_their_dtypes_and_places(sample):
    now = surface.columns(sample)
    for table, before in PROMISED["columns"].items():
        assert before.items() <= now[table].items(), table
        built_in = [name for name in before if (table, name) != ("runs", "team")]  # labels follow
        assert list(now[table])[: len(built_in)] == built_in, table


@pytest.mark.slow
def test_the_reports_frames_keep_their_columns(sample):
    now = surface.report_frames(sample)
    for frame, before in PROMISED["frames"].items():
        assert before.keys() <= now[frame].keys(), frame
        assert {(c, dtype) for c, dtype in before.items() if dtype} <= now[frame].items(), frame


@pytest.mark.slow
def test_results_keep_their_fields(sample):
    assert set(PROMISED["review"]) <= set(surface.fields(sample))


def test_commands_keep_their_flags_and_the_order_of_their_arguments():
    now = surface.flags()
    for command, before in PROMISED["flags"].items():
        assert set(before) <= set(now[command]), command
        assert [a for a in now[command] if a[0] != "-"] == [a for a in before if a[0] != "-"]


def test_notebooks_keep_their_parameters():
    now = surface.notebook_parameters(resources.NOTEBOOKS)
    for name, before in PROMISED["parameters"].items():
        assert before.items() <= now[name].items(), name


@pytest.mark.slow
@pytest.mark.parametrize("name", PROMISED["json"])
def test_json_keeps_its_keys(name):
    assert set(PROMISED["json"][name]) - set(json_keys()[name]) == set()


@pytest.mark.slow
@pytest.mark.parametrize(("name", "charts"), [("weekly", 4), ("investigation", 2), ("upgrade", 1)])
def test_a_users_copy_of_a_notebook_still_runs(name, charts):
    notebook = RELEASE / "notebooks" / f"{name}.ipynb"
    parameters = {"known_issues": str(KNOWN_ISSUES)}
    executed = papermill.execute_notebook(notebook, None, parameters, progress_bar=False)
    outputs = [output for cell in executed.cells for output in cell.get("outputs", ())]
    shown = [output for output in outputs if "data" in output]
    sections = [cell for cell in executed.cells if cell.source.startswith(("page.", "pages."))]
    [result] = [output.metadata.tfstats for output in shown if "tfstats" in output.metadata]
    assert all(sum("data" in output for output in cell.outputs) == 1 for cell in sections)
    assert sum("image/png" in output.data for output in shown) >= charts
    assert result.report == name
    figures = {
        "weekly": "16 of them on a provider inconsistency",
        "investigation": "8 causes",
        "upgrade": "Not enough",
    }
    assert figures[name] in result.said
