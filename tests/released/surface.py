"""Describe what the importable tfstats promises. Run as a script, it prints a `surface.json`."""

import dataclasses
import inspect
import json
import sys
from functools import cache
from pathlib import Path

import typer
from typer.testing import CliRunner

import tfstats
from tfstats import charts, pages
from tfstats.cli import app

HERE = Path(__file__).parent
LOGS, HISTORIES, CHANGELOG = HERE.parent / "logs", HERE.parent / "histories", HERE / "changelog.md"
KNOWN_ISSUES = HERE / "bbb61b0" / "stored" / "known-issues.toml"
PULL_REQUEST = HISTORIES / "pull-request"
TABLES = "runs providers changes inconsistencies incidents errors files modules deprecations"
METHODS = {
    "Week": "by_week last_weeks",
    "Investigation": "by_week around_onset explain",
    "Upgrade": "on_either_version",
}
FRAMES = {
    "Week": "fix_first problems failing failures destroyed deprecations workspaces incidents invalid_plans tolerated",
    "Investigation": "fix_first problems leads workspaces differences applies episodes incidents",
    "Upgrade": "fix_first timeline to_mend workspaces problems canaries other_errors tolerated known_issues",
    "UpgradeReview": "rollout broken replacements at_risk release_notes",
}


def signatures():
    """Each public callable's parameters, as [name, kind, default]."""
    functions = set(tfstats.__all__) - {"History", "TfstatsError", "UpgradeReview"}
    public = {name: getattr(tfstats, name) for name in sorted(functions)}
    public["History.narrow"] = tfstats.History.narrow
    public["UpgradeReview.to_dict"] = tfstats.UpgradeReview.to_dict
    public |= {f"charts.{name}": getattr(charts, name) for name in charts.__all__}
    for name in pages.__all__:
        public[name] = page = getattr(pages, name)
        methods = METHODS.get(name, "").split()
        public |= {f"{name}.{method}": getattr(page, method) for method in methods}
    return {
        name: [
            [p.name, p.kind.name, "required" if p.default is p.empty else repr(p.default)]
            for p in inspect.signature(code).parameters.values()
            if p.name[0] != "_"
        ]
        for name, code in public.items()
    }


def columns(history):
    """Each public table's columns and their dtypes."""
    tables = {name: getattr(history, name) for name in TABLES.split()}
    tables["frequency"] = tfstats.frequency(history, ["provider", "provider_version"])
    for name in ("problems", "episodes", "streaks", "workspaces"):
        tables[f"{name}()"] = getattr(tfstats, name)(history)
    tables["release_notes()"] = tfstats.release_notes(CHANGELOG, "aws")
    plans, past = (tfstats.load(PULL_REQUEST / name) for name in ("plans", "history"))
    tables["review_plans()"] = tfstats.review_plans(plans, past)
    return {name: table.dtypes.astype(str).to_dict() for name, table in tables.items()}


@cache
def upgrades():
    """Enough upgrades for every frame and list to have a row in one of them."""
    sample = tfstats.load()
    refused = tfstats.load(HISTORIES / "aws-5-to-6", layout="*/{workspace}/*.log")
    known = {"known_issues": KNOWN_ISSUES}
    return [
        pages.Upgrade(sample, "aws", "4", "5", **known),
        pages.Upgrade(sample, "aws", "5", "6", changelog=CHANGELOG, **known),
        pages.Upgrade(sample, "flaky", "1", "2", **known),
        pages.Upgrade(refused, "aws", "5", "6", changelog=CHANGELOG, **known),
    ]


def report_frames(sample):
    """The columns of each report's frames, with their dtypes where a frame has rows."""
    histories = [sample, tfstats.load(LOGS / "*.log")]
    reports = {
        "Week": [pages.Week(history) for history in histories],
        "Investigation": [pages.Investigation(history) for history in histories],
        "Upgrade": upgrades(),
        "UpgradeReview": [upgrade.review for upgrade in upgrades()],
    }
    found = {}
    for kind, names in FRAMES.items():
        for name in names.split():
            frame = max((getattr(report, name) for report in reports[kind]), key=len)
            dtypes = frame.dtypes.astype(str).to_dict()
            found[f"{kind}.{name}"] = dtypes if len(frame) else dict.fromkeys(dtypes)
    return found


def fields(history):
    """The attributes of the objects that functions return, and the keys of a review's dict."""
    review = tfstats.review_upgrade(history, "aws", "4", "5")
    onset = tfstats.onset(history, history.incidents["problem_id"].iloc[0])
    return [
        *(field.name for field in dataclasses.fields(review)),
        *key_paths(review.to_dict()),
        *(
            f"onset.{name}"
            for name in ("follows", "first_bad", "first_fixed", "date", "reason")
            if hasattr(onset, name)
        ),
        *(
            f"Upgrade.{name}"
            for name in ("old", "new", "runs", "review")
            if hasattr(upgrades()[0], name)
        ),
    ]


def flags(command=None, name="tfstats"):
    """Each command's arguments and options."""
    command = command or typer.main.get_command(app)
    found = {name: [flag for parameter in command.params for flag in parameter.opts]}
    for word, inner in getattr(command, "commands", {}).items():
        found |= flags(inner, f"{name} {word}")
    return found


def notebook_parameters(folder):
    """Each notebook's parameters and their defaults."""
    found = {}
    for path in sorted(folder.glob("*.ipynb")):
        cells = json.loads(path.read_text(encoding="utf-8"))["cells"]
        [cell] = [cell for cell in cells if "parameters" in cell["metadata"].get("tags", ())]
        found[path.name] = {}
        exec("".join(cell["source"]), {}, found[path.name])
    return found


def key_paths(value, prefix=""):
    """Every key in some JSON, as in `problems.known_issue.ticket`."""
    if isinstance(value, list):
        return sorted({path for item in value for path in key_paths(item, prefix)})
    if not isinstance(value, dict) or prefix.endswith("history.versions."):  # keyed by data
        return []
    inner = [path for key, item in value.items() for path in key_paths(item, f"{prefix}{key}.")]
    return sorted([prefix + key for key in value] + inner)


def json_keys():
    """The keys of `upgrade.json`, `explain --json` and `review --json`."""
    reviews = [json.loads(pages.first_screen(u).result.files["upgrade.json"]) for u in upgrades()]
    options = ["--history", LOGS, "--known-issues", KNOWN_ISSUES, "--changelog", CHANGELOG]
    answer = CliRunner().invoke(
        app, list(map(str, ["explain", LOGS, "--json", "--show-values", *options]))
    )
    assert answer.exit_code == 0, answer.output
    words = ["review", PULL_REQUEST / "plans", "--history", PULL_REQUEST / "history", "--json"]
    advice = CliRunner().invoke(app, list(map(str, words)))
    assert advice.exit_code == 0, advice.output
    return {
        "upgrade.json": key_paths(reviews),
        "explain --json": key_paths(json.loads(answer.stdout)),
        "review --json": key_paths(json.loads(advice.stdout)),
    }


if __name__ == "__main__":
    release, sample = HERE / sys.argv[1], tfstats.load(cache=False)
    surface = {
        "signatures": signatures(),
        "columns": columns(sample),
        "frames": report_frames(sample),
        "review": fields(sample),
        "flags": flags(),
        "parameters": notebook_parameters(release / "notebooks"),
        "json": json_keys(),
    }
    print(json.dumps(surface, indent=1))
