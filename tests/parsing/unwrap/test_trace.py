"""A large TF_LOG loses its bulk, and nothing else."""

from logbook import apply, rows, write

import tfstats

STAMP = "2026-03-02T09:00:00.000Z"


def test_each_plugin_keeps_its_version_and_the_error_its_line(tmp_path):
    said = "".join(
        f"{STAMP} [DEBUG] provider.terraform-provider-{plugin}_x5: request {number}\n"
        for plugin in ("aws_v5.40.0", "random_v3.6.0", "tls_v4.0.5")
        for number in range(1000)
    )
    text = said + apply(True, version=None)
    history = tfstats.load(write(tmp_path, "trace.log", text))
    assert sorted(history.providers["version"]) == ["3.6.0", "4.0.5", "5.40.0"]
    assert rows(history.incidents, "line") == [(text.partition("Error: ")[0].count("\n") + 1,)]
