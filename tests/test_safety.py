"""Secrets stay in the logs, and log text stays text."""

import csv
import gzip
import json
import os
import re
import subprocess
import sys

import pandas as pd
import pytest
from logbook import HISTORIES, LOGS, SECRETS, apply, final_plan, plan, write

import tfstats
from tfstats import schema
from tfstats.common.safety import clean_url, markdown_code, web_link, without_secret_keys


@pytest.mark.parametrize(
    ("url", "link"),
    [
        ("https://ci.example.com/a?buildId=1#L2", "https://ci.example.com/a?buildId=1#L2"),
        ("https://ci:hunter@ci.example.com/a?private_token=b&c=d", "https://ci.example.com/a?c=d"),
        ("javascript:alert(1)", None),
        ("file:///etc/passwd", None),
        ('https://a"onmouseover="b', None),
    ],
)
def test_only_plain_web_links(url, link):
    assert web_link(url) == link


@pytest.mark.parametrize(
    "url",
    [
        "https://github.com/a/b/actions/runs/1/job/2?pr=3&check_suite_focus=true#step:4:12",
        "https://github.com/a/b/issues/1#issuecomment-2712345678",
        "https://gitlab.com/a/b/-/jobs/1#L10-L20",
        "https://dev.azure.com/a/b/_build/results?buildId=1&view=logs&j=12f1170f-54f2-53f3-20dd-22fc7dff55f9&l=120",
        "https://jenkins.example.com:8443/job/a@2/job/feature%252Fb/5/console",
        "https://teamcity.example.com/viewLog.html?buildId=1&buildTypeId=Infra_Apply&tab=buildLog",
        "https://buildkite.com/a/b/builds/1#0190c6f4-54f2-43f3-a0dd-22fc7dff55f9/12-34",
        "https://console.cloud.google.com/cloud-build/builds;region=europe-west1/1?project=infra-1",
        "https://console.aws.amazon.com/cloudwatch/home?region=eu-west-1#logEvent:group=/aws/a;stream=b",
        "https://example.com/@team/run",
        "https://app.terraform.io/app/acme/prod/runs/run-CZcmD7eagjhyX0vN",
        "https://github.com/a/b/commit/9fceb02d0ae598e95dc970b74767f19372d61af8",
    ],
)
def test_ordinary_links_stay_whole(url):
    assert web_link(url) == url


@pytest.mark.parametrize(
    "url",
    [
        "https://u:a/SECRET@ci.example.com/run/1",
        "https://u:a@b#c?SECRET@ci.example.com/run/1",
        "https://first.last:2026/SECRET@ci.example.com/run/1",
        "https://me@example.com:a/SECRET@ci.example.com/run/1",
        "https://SECRET@ci.example.com/run/1",
        "https://ci.example.com/run/1#access_token=SECRET",
        "https://ci.example.com/run/1#/login?code=SECRET",
        "https://ci.example.com/run/1#x7Kq9SECRET",
        "https://ci.example.com/run/1?jwt=SECRET&t=SECRET&SECRET&view=a;key=SECRET",
        "https://ci.example.com/run;jsessionid=SECRET/1;sid=SECRET",
    ],
)
def test_a_sidecars_link_keeps_no_credential(tmp_path, url):
    write(tmp_path, "a.log", apply(), url=url)
    assert tfstats.load(tmp_path).runs["url"].tolist() == ["https://ci.example.com/run/1"]


@pytest.mark.parametrize(
    ("source", "refusal"),
    [
        ("memory://key:a/SECRET@bucket/logs", "memory://bucket/logs: give credentials in the"),
        ("memory://key:a@SECRET@bucket/logs", "memory://bucket/logs: give credentials in the"),
        ("memory://key:12/SECRET@bucket/*.log", "memory://bucket/*.log: give credentials in the"),
        ("simplecache::memory://key:SECRET/@bucket", "memory://bucket: give credentials in the"),
        ("memory://bucket/a.log?sig=SECRET", "memory://bucket/a.log?…: no such file"),
        ("nothing://bucket/a.log?sig=SECRET", "nothing://bucket/a.log?…: "),
        ("memory://container@account/job@2", "memory://container@account/job@2: no such file"),
    ],
)
def test_a_sources_credentials_are_never_printed(cli, tmp_path, source, refusal):
    status, out, err = cli("export", source, "-o", tmp_path)
    assert status == 2
    assert refusal in err
    assert "SECRET" not in out + err


@pytest.mark.parametrize(
    "url",
    [
        "https://ci:SECRET@example.com/a?token=SECRET",
        "https://SECRET@example.com/a#access_token=SECRET",
        "https://example.com/ghp_SECRETabcdefghijklmnop/a",
        "git::ssh://ci:SECRET@example.com/a?ref=v1&sshkey=SECRET",
        "postgres://:SECRET@example.com:5432/a",
        "jdbc:sqlserver://example.com;password=SECRET",
        "oauth2:SECRET@example.com/a.git",
        "example.com/a.zip?token=SECRET",
    ],
)
def test_no_url_keeps_a_credential_wherever_it_is_given(cli, tmp_path, url):
    text = f"Initializing modules...\nDownloading {url} for net...\n{apply(True)}"
    log = write(tmp_path, "a.log", text, labels={"repo": url, "why": f"see ({url})."})
    entry = "".join(f'{key} = "{url}"\n' for key in ("url", "ticket", "note"))
    known = write(tmp_path, "known.toml", f'[[issue]]\nprovider = "aws"\n{entry}')
    history = tfstats.load(log)
    explained = cli("explain", log, "--known-issues", known, "--json")[1]
    for shown in (explained, *history.runs.loc[0, ["repo", "why"]]):
        assert "example.com" in shown
        assert "SECRET" not in shown
    assert history.modules["module"].tolist() == ["net"]
    assert "SECRET" not in history.modules.to_csv()


@pytest.mark.parametrize(
    ("url", "clean"),
    [
        ("https://dl.example.com/Zq7c14Xw9kLm4Tb2/m.zip", "https://dl.example.com/…/m.zip"),
        ("https://example.com/Zq7c14Xw-9kLm4_Tb2xQ/m.zip", "https://example.com/…/m.zip"),
        ("https://example.com/hook/0f3a9c1e77b24d5e8a60", "https://example.com/hook/…"),
        ("https://example.com/a.git?ref=v1&key=b", "https://example.com/a.git?ref=v1&…"),
        ("https://example.com/NetworkBaseline/terraform-aws-S3-v2.1.0.zip", None),
        ("s3://bucket/9fceb02d0ae598e95dc970b74767f19372d61af8/week-?/*.log", None),
    ],
)
def test_what_may_be_a_key_is_hidden_and_the_rest_stays(url, clean):
    assert clean_url(url) == (clean or url)


def test_markdown_code_cannot_be_broken_out_of():
    assert markdown_code("a`\n<!here> [b](c)") == "`a'\ufffd‹!here› [b] (c)`"


@pytest.mark.parametrize("file_format", ["csv", "parquet"])
def test_no_export_or_cache_holds_a_value_or_an_id(cli, tmp_path, monkeypatch, file_format):
    monkeypatch.setenv("TFSTATS_CACHE", str(tmp_path / "cache"))
    assert cli("export", LOGS, "--format", file_format, "-o", tmp_path / "out")[0] == 0
    assert {path.stem for path in (tmp_path / "out").iterdir()} == set(schema.TABLES)
    texts = [path.read_text(encoding="utf-8") for path in tmp_path.rglob("*.csv")]
    texts += [
        pd.read_parquet(path).to_json(date_format="iso") for path in tmp_path.rglob("*.parquet")
    ]
    assert len(texts) == len(schema.TABLES) + 1  # and the cache
    for private in (*SECRETS, "cty.", "seed-1027cec2", "i-ced179fd9dffbd689", "db.example.com"):
        assert not any(private in text for text in texts)


def test_parquet_keeps_the_tables_as_they_are(cli, tmp_path, sample):
    cli("export", "--format", "parquet", "-o", tmp_path)
    pd.testing.assert_frame_equal(pd.read_parquet(tmp_path / "runs.parquet"), sample.runs)


def test_csv_cells_are_never_formulas(cli, tmp_path):
    write(tmp_path, "logs/a", apply(True) + "Error: +SUM(A1)\n", workspace="=1+1", commit="@a")
    cli("export", tmp_path / "logs", "-o", tmp_path)
    [run], [error] = (
        list(csv.DictReader((tmp_path / f"{name}.csv").read_text().splitlines()))
        for name in ("runs", "errors")
    )
    assert (run["workspace"], run["commit"], error["summary"]) == ("'=1+1", "'@a", "…")
    assert tfstats.load(tmp_path / "logs").runs["workspace"].tolist() == ["=1+1"]


def test_the_terminal_gets_no_escapes_or_markup(cli, tmp_path):
    text = apply(True, address='aws_instance.a["\x9b31m[bold]\x07"]')
    log = write(tmp_path, "a\x1b[2J.log", text, workspace="\x1b]0;title\x07[red]x")
    out = cli("explain", log)[1]
    assert not set(out) & set("\x1b\x07\x9b")
    assert "[bold]" in out
    assert "[red]x" in out


@pytest.mark.parametrize(
    "key",
    [
        "ghp_a1B2c3D4e5F6a1B2c3D4e5F6{}",
        "AKIAIOSFODNN7EXAMPL{}",
        "wJalrXUtnFEMI/K7MDENG/bPxRfiCYEXAMPLEKE{}",
        "postgres://app:sunshine{}@db.example.com/app",
        "Server=db;Password=sunshine{}",
        "9f86d081884c7d659a2feaa0c55ad01{}",
    ],
)
def test_a_secret_in_a_key_is_in_no_output_and_two_stay_two(cli, tmp_path, key):
    keys = [key.format(ending) for ending in "12"]
    addresses = [f'module.app["{key}"].aws_instance.web["{key}"]' for key in keys]
    sentence = f'.tags["{keys[0]}"]: was known, but now unknown'
    text = plan(*addresses) + "".join(final_plan(sentence, address, 999) for address in addresses)
    log = write(tmp_path, "a.log", f"{text}\nError: boom\n\n  with {addresses[0]},\n")
    history = tfstats.load(log)
    assert history.incidents["address"].nunique() == 2
    assert set(history.changes["address"]) == set(history.incidents["address"])
    plain = tfstats.load(write(tmp_path, "b.log", apply('.tags["a"]: was known, but now unknown')))
    assert set(history.incidents["problem_id"]) == set(plain.incidents["problem_id"])

    cli("export", log, "-o", tmp_path / "out")
    shown = [cli("explain", log, *option)[1] for option in ([], ["--json"], ["--markdown"])]
    shown += [path.read_text(encoding="utf-8") for path in (tmp_path / "out").iterdir()]
    assert [text for text in shown if keys[0] in text or keys[1] in text] == []


@pytest.mark.parametrize(
    "key",
    [
        "arn:aws:iam::aws:policy/AmazonEC2ContainerRegistryReadOnly",
        "sk-network-production",
        "roles/storage.objectViewer",
        "serviceAccount:ci@acme-prod.iam.gserviceaccount.com",
        "https://example.com/hooks/deploy",
        "10.0.128.0/20",
        "prod-eu-west-1a-private-2",
        "stprodweu001diagnostics",
    ],
)
def test_an_ordinary_key_stays(key):
    assert without_secret_keys(f'a.b["{key}"]') == f'a.b["{key}"]'


def test_no_output_holds_a_command_to_a_ci_runner(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    key = "a " * 45 + "::stop-commands::x ##[error]y ##vso[task.complete]"
    log = write(tmp_path, "a.log", apply(True, address=f'aws_instance.a["{key}"]'))
    write(tmp_path, "::error::b.log", gzip.compress(apply().encode() * 99)[:-30])
    outputs = [cli("explain", log, *option)[1] for option in ([], ["--json"], ["--markdown"])]
    outputs.append(cli("explain", "::error::b.log")[2])
    assert [text for text in outputs if re.search(r"(?m)^\s*::|##(vso)?\[", text)] == []
    assert key in json.loads(outputs[1])["incidents"][0]["address"]


@pytest.mark.slow
def test_markdown_is_utf8_in_any_locale():
    case = HISTORIES / "pull-request"
    words = ["review", case / "plans", "--history", case / "history", "--markdown"]
    variables = os.environ | {"PYTHONIOENCODING": "cp1252"}
    comment = subprocess.check_output([sys.executable, "-m", "tfstats", *words], env=variables)
    assert "→" in comment.decode("utf-8")
