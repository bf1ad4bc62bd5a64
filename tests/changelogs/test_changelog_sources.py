"""Changelogs are read from paths and URLs, and anything else is refused by name."""

import pytest
from logbook import write

from tfstats import TfstatsError, release_notes
from tfstats.changelogs import usual_place

TEXT = "## 1.0.0\n\nBUG FIXES:\n\n* resource/acme_disk: Mend café\n"


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_files_as_people_save_them(tmp_path, encoding):
    saved = write(tmp_path, "saved.md", TEXT.replace("\n", "\r\n").encode(encoding))
    assert release_notes(saved, "acme").equals(release_notes(write(tmp_path, "a", TEXT), "acme"))


def test_urls(tmp_path, server):
    path = write(tmp_path, "a.md", TEXT)
    for url in (f"{server}/a.md?token=hunter2", path.as_uri()):
        assert list(release_notes(url, "acme")["resource_type"]) == ["acme_disk"]


@pytest.mark.parametrize(
    ("url", "cause"),
    [
        ("http://{host}/a.md?token=hunter2", "404"),
        ("http://{host}/a b.md?x=hunter2", "cannot read it"),
        ("http://me:hunter2@{host}/a.md", "login"),
        ("http://hunter2@{host}/a.md", "login"),
        ("memory://me:hunter2@bucket/a.md", "credentials in the environment"),
        ("nothing://bucket/a.md?sig=hunter2", "nothing"),
        ("http://{host}/", "web page"),
    ],
)
def test_a_failed_url_is_named_without_its_credential(server, url, cause):
    with pytest.raises(TfstatsError, match=cause) as failure:
        release_notes(url.format(host=server.removeprefix("http://")), "acme")
    assert "hunter2" not in str(failure.value)


@pytest.mark.parametrize("ref", ["main", "9fceb02d0ae598e95dc970b74767f19372d61af8"])
def test_a_github_page_is_refused_with_its_raw_url(monkeypatch, ref):
    monkeypatch.delattr("requests.get")
    with pytest.raises(
        TfstatsError, match=rf"raw\.githubusercontent\.com/a/b/{ref}/CHANGELOG\.md$"
    ):
        release_notes(f"https://github.com/a/b/blob/{ref}/CHANGELOG.md?plain=1", "acme")


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "not a changelog"),
        pytest.param(f"## 1.0.0\n* {'*' * 3000}x{'*' * 3000}", "nests too deep", id="nested"),
        (b"\x1f\x8b\x08\x00\xff", "not a changelog"),
        ("# Acme\n\n* Needs version 1.0.0", "not a changelog"),
        ("## 1.0.0\n* resource/zenith_disk: Faster", "of zenith, not of acme"),
        ("## 1.0.0\n* [Faster](https://example.com/terraform-provider-zenith/1)", "of zenith"),
    ],
)
def test_a_wrong_file_is_named(tmp_path, content, cause):
    files = [write(tmp_path, "good.md", TEXT), write(tmp_path, "bad.md", content)]
    with pytest.raises(TfstatsError, match=rf"bad\.md: .*{cause}"):
        release_notes(files, "acme")


def test_no_file(tmp_path):
    for source, cause in [(tmp_path / "a", "no such file"), (tmp_path, "folder"), ([], "no chan")]:
        with pytest.raises(TfstatsError, match=cause):
            release_notes(source, "acme")


def test_the_prefix_may_differ_from_the_name(tmp_path):
    path = write(tmp_path, "a.md", TEXT + "([#1](https://example.com/terraform-provider-zenith/1))")
    for provider in ("registry.terraform.io/example/acme-beta", "zenith"):
        assert list(release_notes(path, provider)["resource_type"]) == ["acme_disk"]


def test_usual_place():
    assert usual_place("example/acme").endswith(
        "/example/terraform-provider-acme/HEAD/CHANGELOG.md"
    )
    assert usual_place("acme") == usual_place("hashicorp/acme")
