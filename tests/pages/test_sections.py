"""First screens and tables, without a kernel."""

import nbformat
import pandas as pd
import pytest
from logbook import apply, rows, write_days

import tfstats
from tfstats.common import resources
from tfstats.pages import (
    Investigation,
    Upgrade,
    Week,
    first_screen,
    table,
)

HOSTILE = '<img src="http://127.0.0.1:9/x"><script>document.title="run"</script>$x^$ [a](b) _'


def test_advice_shows_a_sidecar_and_a_layout(recorded_history):
    advice = repr(first_screen(Week(recorded_history)))
    for mend in ("--trust-mtime", "terraform version", '{"started_at": "2026', "--layout '{work"):
        assert mend in advice


@pytest.mark.parametrize(
    ("report", "message"),
    [
        (lambda h: Week(h, "2020-W01"), "no runs in 2020-W01"),
        (lambda h: Week(h, "2026-W99"), "is not a week"),
        (lambda h: Week(h, known_issues="gone.toml"), "gone.toml: No such file"),
        (lambda h: Week(h.narrow(since="2031-01-01")), "no run is left after the filters"),
        (lambda h: Investigation(h, provider="aws", version="5.1"), "there is 4.67.0, 5.31.0"),
        (lambda h: Investigation(h, resource_type="gcp_*"), "aws_instance"),
        (lambda h: Investigation(h, problem="p0"), "pcfcb5d14"),
        (lambda h: Upgrade(h, "aws", "4", "5", tolerance=2), "tolerance is a share"),
        (lambda h: table(h.runs, ["colour"]), "no column 'colour'; the frame has run_id"),
    ],
)
def test_a_refusal_names_its_cause(sample, report, message):
    with pytest.raises(tfstats.TfstatsError, match=message):
        report(sample)


def test_a_first_screen_and_its_markdown_name_every_filter(sample):
    narrowed = sample.narrow(since="2026-W40", workspace=["prod/*", "staging/*"])
    narrowed = narrowed.narrow(exclude="prod/dns", until="2026-12-19")
    weekly = first_screen(Week(narrowed))
    found = first_screen(Investigation(narrowed, provider="aws"))
    for text in (repr(weekly), weekly.result.files["weekly.md"], repr(found)):
        for named in ("since 2026-W40", "workspace prod/* or staging/*", "excluding prod/dns"):
            assert named in text
    assert "provider aws" in repr(found)


def test_the_markdown_says_when_new_may_mean_newly_logged(tmp_path):
    write_days(tmp_path, "old", [apply()] * 8)
    write_days(tmp_path, "newcomer", [apply(True)], first="2026-03-09")
    markdown = first_screen(Week(tfstats.load(tmp_path))).result.files["weekly.md"]
    assert "`aws_instance.ami`" in markdown
    assert "newly logged" in markdown


def test_a_problems_page_says_since_when(sample):
    found = Investigation(sample, problem="pcfcb5d14")
    assert rows(found.fix_first, "status", "workspaces") == [("failing", ("prod/bastion",))]
    assert "17 December" in found.fix_first["detail"][0]


def test_a_table_shows_any_frame_in_its_own_order_and_counts_what_it_folds(sample):
    text = repr(table(sample.runs.groupby("engine_version").size().rename("runs")[::-1]))
    assert text.index("1.14.3") < text.index("1.5.7")
    assert f"{len(sample.runs) - 4:,} more rows" in repr(table(sample.runs, rows=4))
    assert "<script" not in table(pd.DataFrame({HOSTILE: [HOSTILE, [HOSTILE]]})).html


@pytest.mark.parametrize(
    ("filters", "expected"),
    [
        ({"attribute": "root_block_device"}, (2, 1)),
        ({"problem": "pcfcb5d14"}, (2, 1)),
        ({"resource_type": "aws_inst*", "version": "5.100"}, (2, 1)),
        ({"attribute": "tags_all", "version": "6"}, (0, 0)),
        ({"provider": "aws", "version": "5.31"}, (0, 0)),
    ],
)
def test_investigation_filters(sample, filters, expected):
    found = Investigation(sample, **filters)
    assert (len(found.incidents), len(found.problems)) == expected
    assert first_screen(found).result.said.startswith("No") == (expected == (0, 0))


@pytest.mark.parametrize(
    ("make", "expected"),
    [
        (lambda h: h.incidents.groupby("provider")["workspace"].nunique(), "hashicorp/aws 17"),
        (
            lambda h: h.incidents.groupby("provider")[["file", "address", "cause"]].nunique(),
            "hashicorp/local 21 1 1",
        ),
        (lambda h: h.incidents[["problem_id", "key_attribute"]].tail(1), "Key attribute p"),
        (lambda h: h.runs[["started_at"]].astype("str"), "2026-"),
        (lambda h: h.changes[["seconds"]].describe(), "count"),
        (lambda h: h.runs.groupby("outcome").agg({"line": ["min", "max"]}), "Line min Line max"),
        (lambda h: h.runs.groupby("outcome")["outcome"].count(), "Outcome Outcome (2)"),
        (
            lambda h: pd.DataFrame(
                {"rate": [12.5, 0.5], "share": [0.00042, None], "hours": [3, 4]}
            ),
            "12.5 0.00042 3",
        ),
    ],
)
def test_a_table_goes_by_what_a_column_holds_before_its_name(sample, make, expected):
    text = repr(table(make(sample)))
    assert expected in text
    assert "unknown" not in text and "unrecognised" not in text


def test_notebooks_are_committed_clean_with_one_parameters_cell():
    notebooks = [nbformat.read(path, 4) for path in resources.NOTEBOOKS.glob("*.ipynb")]
    assert len(notebooks) == 3
    for notebook in notebooks:
        assert not any(cell.get("outputs") for cell in notebook.cells)
        assert sum("parameters" in cell.metadata.get("tags", ()) for cell in notebook.cells) == 1
