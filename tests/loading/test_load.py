"""The tables that `load` returns."""

import subprocess
import sys

import pandas as pd
import pytest
from logbook import apply, write

import tfstats
from tfstats import schema


def test_empty_tables_have_the_columns_and_dtypes_of_full_ones(read, sample):
    empty = read("nothing to see")
    for name in schema.TABLES:
        full = getattr(sample, name).drop(columns=["team", "trigger"], errors="ignore")  # labels
        pd.testing.assert_series_equal(
            getattr(empty, name).dtypes.astype(str), full.dtypes.astype(str)
        )
    assert "0 runs" in repr(empty)
    assert "25 workspaces" in sample._repr_html_()


def test_versions_sort_as_versions(tmp_path):
    for version in ("5.10.0", "5.9.0", "5.10.0-rc.1"):
        write(tmp_path, version, apply(version=version))
    versions = tfstats.load(tmp_path).providers["version"].sort_values()
    assert versions.tolist() == ["5.9.0", "5.10.0-rc.1", "5.10.0"]


@pytest.mark.parametrize(
    ("until", "runs"), [("20260302T0030", 0), ("2026-03-02T00:30", 0), ("20260302", 1)]
)
def test_until_takes_in_a_whole_day_only_when_it_names_no_time(tmp_path, until, runs):
    write(tmp_path, "a.log", apply(), started_at="2026-03-02T09:00Z")
    assert len(tfstats.load(tmp_path).narrow(until=until).runs) == runs


def test_narrowing(sample):
    narrow = sample.narrow(
        since="2026-W50", until="2026-12-17", workspace="prod/*", exclude=["*/dns", "prod/api"]
    )
    days = narrow.runs["started_at"].dt.day
    assert (days.min(), days.max()) == (7, 17)
    assert narrow.runs["workspace"].str.startswith("prod/").all()
    assert not {"prod/dns", "prod/api"} & set(narrow.runs["workspace"])
    assert set(narrow.changes["run_id"]) == set(narrow.runs["run_id"]) & set(
        sample.changes["run_id"]
    )


@pytest.mark.slow
def test_a_cached_load_imports_neither_the_pool_nor_the_decoder(tmp_path):
    write(tmp_path, "a.log", apply(), commit="abc")
    tfstats.load(tmp_path)
    script = "import sys, tfstats; tfstats.load(sys.argv[1]); print({'charset_normalizer', 'loky'} & {*sys.modules})"
    assert subprocess.check_output([sys.executable, "-c", script, tmp_path], text=True) == "set()\n"
