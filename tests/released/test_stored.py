"""What users stored with any release opens whole."""

import json
from pathlib import Path

import pytest
from logbook import LOGS

import tfstats
from tfstats.history import labels_of

HERE = Path(__file__).parent
FOLDERS = sorted(path for path in HERE.glob("*/stored/*") if path.is_dir())
FACTS = {
    "runs": "started_at time_source workspace commit url command outcome",
    "providers": "provider version version_source",
    "incidents": "problem_id workspace provider_version",
}


def facts_in(folder):
    history = tfstats.load(folder, cache=False)
    facts = {}
    for name, columns in FACTS.items():
        table = getattr(history, name)[columns.split()]
        facts[name] = json.loads(table.to_json(orient="values", date_format="iso"))
    if folder.name == "labels":
        labels = history.runs.set_index("workspace")[labels_of(history.runs)]
        facts["labels"] = json.loads(labels.to_json())
    return facts


@pytest.mark.parametrize("folder", FOLDERS, ids=lambda folder: folder.name)
def test_stored_logs_and_sidecars_read_as_they_did(folder):
    as_released = json.loads(folder.parent.with_suffix(".json").read_text(encoding="utf-8"))
    assert facts_in(folder) == as_released[folder.name]


def test_the_stored_known_issues_still_match(cli):
    log, known = LOGS / "ec2-user-data-then-retry.log", HERE / "bbb61b0/stored/known-issues.toml"
    assert "OPS-412; owner équipe compute" in cli("explain", log, "--known-issues", known)[1]
