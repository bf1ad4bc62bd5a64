"""Each file that is read whole has a limit, and reads alike however it was saved."""

import json
import os
import zipfile

import pytest
from hypothesis import given
from hypothesis import strategies as st
from logbook import FAIL, PASS, rows, write

import tfstats
from tfstats.common import saved_files
from tfstats.files.sidecars import read_lock_file, read_sidecar


def oversized(folder, name, limit):
    path = write(folder, name, "")
    os.truncate(path, limit.mebibytes * 2**20 + 1)
    return path


@pytest.mark.parametrize("name", ["a.log.meta.json", ".terraform.lock.hcl"])
@pytest.mark.parametrize("is_zipped", [False, True])
def test_a_companion_past_the_limit_is_named_and_its_log_is_read(tmp_path, name, is_zipped):
    source = tmp_path / "logs"
    files = [write(source, "a.log", PASS), oversized(source, name, saved_files.COMPANION)]
    if is_zipped:
        with zipfile.ZipFile(source := tmp_path / "a.zip", "w", zipfile.ZIP_DEFLATED) as archive:
            for path in files:
                archive.write(path, path.name)
    history = tfstats.load(source, cache=False)
    [(file, note)] = rows(history.files.query("status == 'unreadable'"), "file", "note")
    assert file.endswith(name)
    assert "32 MiB" in note
    assert len(history.runs) == 1


def test_a_sidecar_that_holds_a_whole_event_is_read(tmp_path):
    write(tmp_path, "a.log", PASS, event="x" * 2**22, workspace="prod")
    assert tfstats.load(tmp_path).runs["workspace"].tolist() == ["prod"]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (None, "4 MiB"),
        ("[[issue]]\nprovider = " + "[" * 5000 + "]" * 5000, "nests too deep"),
        ("a." * 50_000 + "b = 1", "nests too deep"),
        ("[[issue]]\nprovider = " + "1" * 5000, "not valid TOML"),
        (f"[[issue]]\nprovider = 'aws'\nnote = '{'a.b/' * 5000}'", "10,000 characters"),
    ],
    ids=["size", "lists", "keys", "number", "text"],
)
def test_known_issues_past_a_limit_are_refused_in_a_line(cli, tmp_path, text, cause):
    known = oversized(tmp_path, "a.toml", saved_files.KNOWN_ISSUES)
    if text:
        known.write_text(text)
    status, _, err = cli("explain", write(tmp_path, "a.log", FAIL), "--known-issues", known)
    assert status == 2
    assert cause in err
    assert err.count("\n") == 1


@pytest.mark.slow
def test_standard_input_past_the_limit_is_refused_in_a_line(command, tmp_path):
    with oversized(tmp_path, "huge", saved_files.STANDARD_INPUT).open("rb") as file:
        done = command("explain", "-", stdin=file)
    assert done.returncode == 2
    assert "1,024 MiB" in done.stderr
    assert done.stderr.count("\n") == 1


def test_blank_lines_do_not_hide_a_locked_version():
    text = 'provider "a/b" {' + "\n" * 10**6 + '}\nprovider "a/c" {\n\n  version = "1.2.3"\n}\n'
    assert read_lock_file(text.encode()) == {"a/c": "1.2.3"}


NAMES = [
    "prod",
    "équipe",
    "Müller’s",
    "€ – x",
    "São Paulo",
    "Ærø",
    "支払い",
    "команда",
    "a // b,}",
    "£5",
    "🚀",
]
ENCODINGS = ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252"]


@pytest.mark.parametrize("encoding", ENCODINGS)
@given(
    names=st.lists(st.sampled_from(NAMES), min_size=1, max_size=3),
    indent=st.sampled_from([None, 2]),
)
def test_a_sidecar_reads_alike_in_any_encoding(encoding, names, indent):
    name = "/".join(names).encode(encoding, "replace").decode(encoding)
    text = json.dumps({"workspace": name}, ensure_ascii=False, indent=indent)
    assert read_sidecar(text.encode(encoding)).workspace == name
    noisy = text.removesuffix("}") + ", // ours\n}"
    assert read_sidecar(noisy.encode(encoding)).workspace == name
