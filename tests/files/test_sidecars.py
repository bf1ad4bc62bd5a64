"""Sidecars as people write them."""

import json

import pandas as pd
import pytest
from forms import tarred, zipped
from loaded import BARE, statuses
from logbook import apply, rows, write

import tfstats
from tfstats.files.sidecars import read_sidecar


@pytest.mark.parametrize(
    "spelling",
    [
        "2026-03-02T10:14:00+01:00",
        "2026-03-02 09:14",
        "2026/03/02 09:14:00 UTC",
        "2 March 2026 09:14",
        "Mar 2, 2026 4:14 AM EST",
        "Mon, 02 Mar 2026 11:14:00 +0200",
        "2026-03-02 11:14 UTC+2",
        "2026-03-02 10:14:00 +0100 CET",
        "20260302T091400Z",
        1772442840,
        "1772442840000",
    ],
)
def test_sidecar_dates_as_people_type_them(spelling):
    sidecar = read_sidecar(json.dumps({"started_at": spelling}).encode())
    assert sidecar.started_at == pd.Timestamp("2026-03-02 09:14Z")


@pytest.mark.parametrize(
    ("spelling", "fault"),
    [("01/02/2026", "day first"), ("March", "not a date"), ("2026-03-02 9:00 XYZ", "not a date")],
)
def test_a_doubtful_sidecar_date_is_named_and_the_rest_kept(tmp_path, spelling, fault):
    write(tmp_path, "a.log", apply(), started_at=spelling, workspace="prod")
    history = tfstats.load(tmp_path)
    assert rows(history.runs, "time_source", "workspace") == [("mtime", "prod")]
    assert fault in statuses(history)["a.log.meta.json"][1]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_sidecars_as_editors_save_them(tmp_path, encoding):
    text = (
        '{\n // typed\n "Workspace": " café ", "commit": 123, "providerVersions": {"aws": 5.10},\n}'
    )
    write(tmp_path, "a.log", BARE)
    write(tmp_path, "a.log.meta.json", text.encode(encoding))
    history = tfstats.load(tmp_path)
    assert rows(history.runs, "workspace", "commit") == [("café", "123")]
    assert rows(history.incidents, "provider", "provider_version") == [("hashicorp/aws", "5.10")]


def test_a_broken_sidecar_does_not_cost_its_log(tmp_path):
    write(tmp_path, "a.log", apply())
    write(tmp_path, "a.log.meta.json", '{"workspace": ')
    history = tfstats.load(tmp_path)
    assert len(history.runs) == 1
    assert statuses(history)["a.log.meta.json"] == (
        "unreadable",
        "not JSON: Expecting value at line 1",
    )


@pytest.mark.parametrize("content", [b"", b"\xef\xbb\xbf", b"\xff\xfe", b"\x81\x8d"])
def test_a_sidecar_with_no_text_is_named_only_in_the_files_table(
    tmp_path, monkeypatch, capsys, content
):
    monkeypatch.setattr("logging.root.handlers", [])  # as outside pytest
    write(tmp_path, "a.log", apply())
    write(tmp_path, "a.log.meta.json", content)
    assert statuses(tfstats.load(tmp_path))["a.log.meta.json"][0] == "unreadable"
    assert capsys.readouterr().err == ""


def test_a_members_sidecar_adds_to_those_of_the_archives_around_it(tmp_path):
    inner = {"commit": "own", "labels": {"env": "prod"}, "provider_versions": {"aws": "5.2.0"}}
    members = {
        "x.zip": zipped({"a.log": BARE, "a.log.meta.json": json.dumps(inner)}),
        "x.zip.meta.json": '{"workspace": "inner"}',
        "x.zip.log": BARE,
    }
    outer = {"workspace": "outer", "commit": "outer", "started_at": "2026-03-02"}
    outer |= {
        "labels": {"team": "a", "env": "dev"},
        "provider_versions": {"hashicorp/aws": "5.1.0"},
    }
    history = tfstats.load(write(tmp_path, "all.tgz", tarred(members), **outer))
    assert rows(history.runs, "workspace", "commit", "time_source", "team", "env") == [
        ("outer", "outer", "sidecar", "a", "dev"),
        ("inner", "own", "sidecar", "a", "prod"),
    ]
    assert history.incidents["provider_version"].tolist() == ["5.1.0", "5.2.0"]
