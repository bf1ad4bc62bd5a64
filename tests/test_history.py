"""Narrowing by labels, and the runs that `since` leaves out."""

from dataclasses import replace
from datetime import date

import numpy as np
import pandas as pd
import pytest
from logbook import apply, rows, write

import tfstats
from tfstats.history import tables_of, with_earlier_runs


@pytest.fixture(scope="module")
def labelled(tmp_path_factory):
    folder = tmp_path_factory.mktemp("logs")
    for name, labels in {
        "a": '{"critical": true, "tier": 1.50, "due": "2026-03-02"}',
        "b": '{"critical": false, "tier": 1}',
        "c": '{"critical": "True", "tier": 0}',
        "d": '{"critical": 1, "tier": "gold"}',
    }.items():
        write(folder, f"{name}/a.log", apply())
        write(folder, f"{name}/a.log.meta.json", f'{{"labels": {labels}}}')
    history = tfstats.load(folder)
    history.runs["mine"] = history.runs["workspace"] == "d"
    return history


@pytest.mark.parametrize(
    ("where", "workspaces"),
    [
        ({"critical": True}, "ac"),
        ({"critical": np.False_}, "b"),
        ({"critical": 1}, "d"),
        ({"tier": 1.5}, "a"),
        ({"tier": "1.5"}, ""),
        ({"tier": 1.0}, "b"),
        ({"tier": 0}, "c"),
        ({"tier": 7}, ""),
        ({"tier": [np.int64(1), "g*"]}, "bd"),
        ({"due": date(2026, 3, 2)}, "a"),
        ({"mine": False, "critical": True, "tier": None}, "ac"),
    ],
)
def test_where_takes_values_that_are_not_text(labelled, where, workspaces):
    assert "".join(labelled.narrow(where=where).runs["workspace"]) == workspaces


@pytest.fixture
def whole(tmp_path):
    for name in ("api", "dns"):
        for day in (1, 9):
            write(tmp_path, f"{name}/2026-03-0{day}.log", apply(name == "api"))
    return tfstats.load(tmp_path)


def test_earlier_runs_make_the_history_whole_again(whole):
    narrowed = whole.narrow(since="2026-03-05").narrow(workspace="api")
    expected = tables_of(whole.narrow(workspace="api"))
    for name, table in tables_of(with_earlier_runs(with_earlier_runs(narrowed))).items():
        pd.testing.assert_frame_equal(table, expected[name])


def test_edits_made_before_since_reach_the_earlier_runs(whole):
    whole.runs["team"] = whole.runs["workspace"].map({"api": "web", "dns": "net"})
    history = whole.narrow(since="2026-03-05", where={"team": "web"})
    history.runs["commit"] = "edited"
    assert rows(with_earlier_runs(history).runs, "workspace", "team", "commit") == [
        ("api", "web", None),
        ("api", "web", "edited"),
    ]


def test_a_page_shows_an_edit_with_or_without_since(whole):
    whole.runs["workspace"] = "eu/" + whole.runs["workspace"]
    for history in (whole.narrow(since="2026-03-05"), whole):
        failing = tfstats.pages.Week(history, "2026-W11").failing
        assert "eu/api" in failing["workspace"].tolist()
        assert failing["workspace"].str.startswith("eu/").all()


def test_rows_that_the_user_dropped_stay_dropped(whole):
    history = replace(whole.narrow(since="2026-03-05"), incidents=whole.incidents[:0])
    assert with_earlier_runs(history).incidents["started_at"].dt.day.tolist() == [1]
