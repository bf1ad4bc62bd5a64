"""Compression and archives, and their limits."""

import bz2
import gzip
import io
import lzma
import os
import random
import zipfile
from functools import partial

import pytest
from forms import tarred, zipped
from loaded import BARE, LOCK, statuses
from logbook import (
    apply,
    rows,
    write,
)

import tfstats
from tfstats.files import archives


@pytest.mark.parametrize(
    "compress",
    [gzip.compress, lzma.compress, *(partial(bz2.compress, compresslevel=n) for n in range(1, 10))],
)
def test_compression_is_told_by_content(compress):
    data = compress(BARE.encode())
    member = next(archives.Unpacker("a.log", len(data)).members(io.BytesIO(data)))
    assert b"".join(member.blocks) == BARE.encode()


@pytest.mark.parametrize(
    "compress", [gzip.compress, lzma.compress, partial(bz2.compress, compresslevel=1)]
)
def test_damage_late_in_a_compressed_log_keeps_the_runs_before_it(read, compress):
    data = compress((apply() + random.Random(1).randbytes(400_000).hex()).encode())
    history = read(data[:-5000] + bytes(100) + data[-4900:], "a.log")
    assert statuses(history)["a.log"][0] == "truncated"
    assert history.runs["outcome"].tolist() == ["succeeded"]


def test_archives_nest_and_carry_sidecars(read):
    inner = zipped({"eu/a.log.gz": gzip.compress(BARE.encode()), "eu/.terraform.lock.hcl": LOCK})
    members = {"x.zip": inner, "us/b.log": apply(), "us/b.log.meta.json": '{"commit": "abc"}'}
    history = read(tarred(members), "all.tgz")
    assert [file.partition("all.tgz/")[2] for file in history.runs["file"]] == [
        "us/b.log",
        "x.zip/eu/a.log.gz",
    ]
    assert rows(history.runs, "commit")[0] == ("abc",)
    assert rows(history.incidents, "provider_version") == [("5.31.0",)]


def test_a_cut_off_tar_keeps_its_first_logs(read):
    data = tarred({"a.log": apply(), "b.log": apply(True) + os.urandom(200_000).hex()})
    history = read(data[:-50_000], "all.tgz")
    assert history.runs["outcome"].tolist()[0] == "succeeded"
    assert statuses(history)["all.tgz"][0] == "truncated"


def test_limits_refuse_with_their_reason(tmp_path, monkeypatch):
    monkeypatch.setattr(archives, "EXPANSION_ALLOWANCE", 2**20)
    nested = apply().encode()
    for _ in range(archives.MAX_DEPTH + 1):
        nested = gzip.compress(nested)
    write(tmp_path, "deep.gz", nested)
    write(tmp_path, "bomb.gz", gzip.compress(b"a" * 2**25))
    write(tmp_path, "bomb.tgz", tarred({"zeros": bytes(range(8)) * 2**22}))
    os.truncate(write(tmp_path, "huge.log", ""), archives.MAX_BYTES + 1)
    found = statuses(tfstats.load(tmp_path, jobs=1))
    assert {status for status, _ in found.values()} == {"unreadable", "skipped"}
    assert "nested more than" in found["deep.gz"][1]
    assert "expands beyond" in found["bomb.gz"][1]
    assert "expands beyond" in found["bomb.tgz"][1]
    assert "larger than" in found["huge.log"][1]


@pytest.mark.parametrize("command", ["explain", "export"])
def test_when_the_only_input_passes_a_limit_the_refusal_names_both(
    cli, tmp_path, monkeypatch, command
):
    monkeypatch.setattr(archives, "EXPANSION_ALLOWANCE", 2**20)
    monkeypatch.chdir(tmp_path)
    status, _, err = cli(command, write(tmp_path, "bomb.gz", gzip.compress(b"a" * 2**22)))
    assert status == 2
    assert "bomb.gz: expands beyond the limit of 500 times its size" in err


def test_a_huge_zip_inside_an_archive_costs_no_other_member(read, monkeypatch):
    monkeypatch.setattr(archives, "MAX_INNER_ZIP_BYTES", 10)
    found = statuses(read(tarred({"a.zip": zipped({"a.log": BARE}), "b.log": BARE}), "all.tgz"))
    assert found["a.zip"] == ("unreadable", "a zip inside an archive, over 0 MiB")
    assert found["b.log"] == ("read", None)


def test_an_archive_that_holds_one_name_twice(read):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive, pytest.warns(UserWarning, match="Duplicate"):
        archive.writestr("a.log", apply())
        archive.writestr("a.log", apply(True))
    runs = read(buffer.getvalue(), "a.zip").runs
    assert runs["run_id"].nunique() == len(runs) == 2


def three_logs():
    """A plain tar, and where its second header starts."""
    data = tarred({"a.log": apply(), "b.log": apply(True), "c.log": BARE}, "w")
    return data, data.index(b"b.log")


@pytest.mark.parametrize("into_header", [0, 100])
def test_a_tar_that_is_cut_at_a_header_says_so(read, into_header):
    data, second = three_logs()
    found = statuses(read(data[: second + into_header], "all.tar"))
    assert {name: status for name, (status, _) in found.items()} == {
        "all.tar": "truncated",
        "a.log": "read",
    }


@pytest.mark.parametrize("damage", [b"x" * 20, bytes(512)])
def test_a_damaged_header_is_named_and_costs_one_log(read, damage):
    data, second = three_logs()
    found = statuses(read(data[:second] + damage + data[second + len(damage) :], "all.tar"))
    assert found == {
        "all.tar": ("truncated", "the archive ends early or is damaged"),
        "a.log": ("read", None),
        "c.log": ("read", None),
    }


@pytest.mark.parametrize("mode", ["w", "w:gz", "w:bz2", "w:xz"])
def test_concatenated_tars_are_all_read(read, mode):
    long_name = "b" * 200  # which needs an extended header
    data = tarred({"a.log": apply()}, mode) + tarred({long_name: BARE}, mode)
    assert statuses(read(data, "all")) == dict.fromkeys(["all", "a.log", long_name], ("read", None))


def test_concatenated_zips_are_not_taken_for_whole(read):
    found = statuses(read(zipped({"a.log": apply()}) + zipped({"b.log": BARE}), "all.zip"))
    assert (found["all.zip"][0], found["b.log"][0]) == ("truncated", "read")


def test_backslashes_in_a_zip_are_folders(read):
    members = {"prod\\": "", "prod\\vpc\\a.log": BARE, "prod\\vpc\\.terraform.lock.hcl": LOCK}
    history = read(zipped(members), "all.zip")
    assert rows(history.incidents, "workspace", "provider_version") == [("prod/vpc", "5.31.0")]
    assert set(history.files["status"]) == {"read"}
