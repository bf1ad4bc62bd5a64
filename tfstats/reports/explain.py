"""What `tfstats explain` finds in a log, as plain data. `templates/words/explain.txt` words it.

`facts` is always one entry of the `incidents` of `explain --json`.
"""

from bisect import bisect_right
from collections import Counter, defaultdict
from collections.abc import Callable
from functools import partial
from itertools import islice

import pandas as pd

from tfstats import templates
from tfstats.analysis.known_issues import KnownIssue, match, match_error
from tfstats.analysis.ordinary_errors import errors_met
from tfstats.analysis.workspaces import half_replaced
from tfstats.changelogs import Sources, read_changelogs
from tfstats.changelogs.matching import Changelog, may_fix
from tfstats.common.causes import CAUSES
from tfstats.common.frames import Record, among, look_up, records
from tfstats.common.versions import version_key
from tfstats.history import History, only_runs, trusted_times
from tfstats.reports.past import NO_PAST, Past
from tfstats.reports.remedies import Fault, remedy

_OF_INCIDENT = (
    "problem_id",
    "kind",
    "address",
    "resource_type",
    "provider",
    "provider_version",
    "resource_state",
    "module",
    "key_attribute",
    "attributes",
    "file",
    "line",
    "run_id",
    "cause",
    "evidence",
)
_OF_INCIDENTS_RUN = ("workspace", "workspace_source", "commit", "url", "engine", "engine_version")
_OF_RUN = ["run_id", "file", "line", "engine", "engine_version", "command", "outcome"]
_OF_ERROR = [
    "run_id",
    "file",
    "line",
    "summary",
    "address",
    "kind",
    "same_family",
    "category",
    "resource_type",
    "attribute",
    "config_file",
    "config_line",
    "failure_id",
]
_OF_ACCOUNT = (
    "run_id",
    "provider",
    "kind",
    "attributes",
    "resource_state",
    "cause",
    "known_issue",
    "history",
    "changelog",
)
_OF_ERRORS_ACCOUNT = ("same_family", "kind", "category", "known_issue", "history")
_LISTS = {
    "done": "applied",
    "started": "unfinished",
    "failed": "also_failed",
    "planned": "not_reached",
}
_ALTERED = ["changed", "destroyed"]
# Each incident repeats its run's lists, so the incidents share a number of entries between them.
_SHARED_ENTRIES, _FEWEST_ENTRIES = 10_000, 5

words = partial(templates.words, "explain")


def explain_runs(
    log: History, chosen: History, issues: list[KnownIssue], past: History | None
) -> Record:
    """The object of `explain --json`, for the `chosen` runs of a log."""
    index, earlier = _Index(log, chosen.runs), Past(past) if past else None
    destroyed = records(half_replaced(chosen)[["run_id", "address"]])
    return {
        "destroyed": [row | {"later_apply": index.later_apply(row)} for row in destroyed],
        "incidents": _incidents(chosen.incidents, index, issues, earlier),
        "runs": [run | index.progress(run["run_id"]) for run in records(chosen.runs[_OF_RUN])],
        "providers": records(chosen.providers[["provider", "version"]].drop_duplicates()),
        "other_errors": _errors(chosen, index, issues, earlier),
        "tolerated_warnings": int(chosen.inconsistencies["tolerated"].sum()),
        "files": records(chosen.files[chosen.files["status"] != "read"]),
    }


def explain(
    history: History, incidents: pd.DataFrame, issues: list[KnownIssue], past: History | None
) -> list[Record]:
    """The facts of some of a history's incidents, with how their problems fared in the `past`."""
    return _incidents(incidents, _Index(history, incidents), issues, Past(past) if past else None)


def _incidents(
    incidents: pd.DataFrame, index: "_Index", issues: list[KnownIssue], past: Past | None
) -> list[Record]:
    most = max(_SHARED_ENTRIES // max(len(incidents), 1), _FEWEST_ENTRIES)
    found = []
    for incident in records(incidents):
        run, cause = index.runs[incident["run_id"]], incident["cause"]
        fared = past.of_incident(incident) if past else NO_PAST
        matched = match(issues, incident | {"engine_version": run["engine_version"]})
        fault = Fault(cause=cause, match=matched, found=fared.found)
        facts = {
            **{key: incident[key] for key in _OF_INCIDENT},
            **{key: run[key] for key in _OF_INCIDENTS_RUN},
            "started_at": run["time"] and run["time"].isoformat(),
            "complaints": index.complaints[incident["run_id"], incident["address"]],
            "plan": _plan(incident, index.change(incident).get("action")),
            "run": index.rest_of_run(incident, most),
            "meaning": cause and CAUSES[cause].meaning,
            "remedy": remedy(fault),
            "known_issue": fault.known and fault.known.to_dict(),
            "changelog": None,  # see `add_fixes`
            "history": fared.history,
            "onset": fared.onset,
        }
        retry = words("retry", facts, index.has_changed_state(incident["run_id"]))
        found.append(facts | {"retry": retry})
    return found


def _errors(
    log: History, index: "_Index", issues: list[KnownIssue], past: Past | None
) -> list[Record]:
    errors = log.errors.merge(log.runs[["run_id", "file", "engine_version"]])
    errors["same_family"] = (errors["kind"] == "function_result") | errors["provider_bug"]
    met = look_up(errors, errors_met(log), ["run_id", "failure_id"], ["provider_version"])
    found = []
    for error in records(errors.join(met)):
        fared = past.of_error(error) if past else NO_PAST
        reason = "provider_bug" if error["provider_bug"] else error["kind"]
        fault = Fault(reason, error["category"], None, match_error(issues, error), fared.found)
        facts = {
            **{name: error[name] for name in _OF_ERROR},
            "remedy": remedy(fault),
            "retry": words("error_retry", error, index.has_changed_state(error["run_id"])),
            "known_issue": fault.known and fault.known.to_dict(),
            "history": fared.history,
            "onset": fared.onset,
            "knock_on_of": past and past.cause_of_knock_on(error["run_id"]),
        }
        found.append(facts)
    return found


def _plan(incident: Record, action: str | None) -> Record:
    planned = incident["planned_attributes"]
    missing = [
        name for name in incident["attributes"] if name.partition(".")[0] not in (planned or ())
    ]
    return {
        "action": action,
        "attributes": planned,
        "failing_attributes_not_in_plan": None if planned is None else missing,
    }


class _Index:
    """The logs that some rows come from, indexed so that one more incident costs little."""

    def __init__(self, history: History, rows: pd.DataFrame) -> None:
        history = only_runs(history, among(history.runs["file"], rows["file"]))
        runs = records(history.runs.assign(time=trusted_times(history)))
        self.runs = {run["run_id"]: run for run in runs}
        self.complaints: dict[tuple[str, str | None], list[Record]] = defaultdict(list)
        fatal = history.inconsistencies[~history.inconsistencies["tolerated"]]
        for row in records(fatal[["run_id", "address", "attribute", "path", "symptom", "line"]]):
            self.complaints[row.pop("run_id"), row.pop("address")].append(row)
        self._errors = history.errors.groupby("run_id")["summary"].agg(list).to_dict()
        self._changes: dict[tuple[str, str], Record] = {}
        self._lists: dict[tuple[str, str], list[Record]] = defaultdict(list)
        self._totals: Counter[tuple[str, str]] = Counter()
        self._successes: dict[tuple[str | None, ...], list[int]] = defaultdict(list)
        changes = records(history.changes)
        states = pd.concat([history.changes, history.incidents])[["run_id", "resource_state"]]
        self._changing_runs = set(states["run_id"][states["resource_state"].isin(_ALTERED)])
        for change in sorted(changes, key=lambda change: change["action"] == "read"):
            self._add(change)
        for lines in self._successes.values():
            lines.sort()

    def change(self, row: Record) -> Record:
        """The change to a row's resource in its run, or nothing."""
        return self._changes.get((row["run_id"], row["address"]), {})

    def has_changed_state(self, run_id: str) -> bool:
        """Whether a run made a change, or part of one, which leaves any saved plan stale."""
        return run_id in self._changing_runs

    def progress(self, run_id: str) -> Record:
        """What a run `applied`, and what was still `in_flight` where its log ends."""
        applied = [c for c in self._lists[run_id, "applied"] if c["action"] != "read"]
        has_failed = self.runs[run_id]["outcome"] == "failed"
        in_flight = [
            entry
            for entry in self._lists[run_id, "unfinished"]
            if not has_failed
            or self._changes[run_id, entry["address"]]["resource_state"] != "destroyed"
        ]
        return {"applied": applied, "in_flight": in_flight}

    def rest_of_run(self, incident: Record, most: int) -> Record:
        """The run's other changes and errors. `totals` counts them, even where `capped`."""
        run_id, address = incident["run_id"], incident["address"]
        lists = {}
        for name in _LISTS.values():
            others = (c for c in self._lists[run_id, name] if c["address"] != address)
            lists[name] = list(islice(others, most))
        totals = {name: self._totals[run_id, name] for name in (*_LISTS.values(), "read")}
        if change := self.change(incident):
            totals[_counted_as(change)] -= 1
        stray, errors = self._lists[incident["file"], "stray"], self._errors.get(run_id, [])
        totals |= {"planned_elsewhere": len(stray), "other_errors": len(errors)}
        lists |= {"planned_elsewhere": stray[:most], "other_errors": errors[:most]}
        return {
            **lists,
            "later_apply": self.later_apply(incident),
            "totals": totals,
            "capped": sum(map(len, lists.values())) < sum(totals.values()),
        }

    def later_apply(self, row: Record) -> Record | None:
        """The log's next successful apply of a resource. Only a known commit makes it a retry.

        A job may move between directories without saying so, so the apply must show the
        resource itself, changed or refreshed.
        """
        run = self.runs[row["run_id"]]
        lines = self._successes[_place(run, row["address"])]
        later = bisect_right(lines, run["line"])
        if later == len(lines):
            return None
        return {"line": lines[later], "same_commit": True if run["commit"] else None}

    def _add(self, change: Record) -> None:
        run, address = self.runs[change["run_id"]], change["address"]
        if run["outcome"] == "succeeded" or _counted_as(change) == "applied":
            self._successes[_place(run, address)].append(run["line"])
        if change["action"] == "noop":
            return
        entry = {"address": address, "action": change["action"]}
        self._changes[run["run_id"], address] = change
        self._lists[run["run_id"], _LISTS[change["status"]]].append(entry)
        self._totals[run["run_id"], _counted_as(change)] += 1
        # A plan that was pasted apart from its error reads as a run that was cut off.
        if not run["command"] and run["outcome"] == "incomplete" and change["status"] == "planned":
            self._lists[run["file"], "stray"].append(entry)


def _place(run: Record, address: str | None) -> tuple[str | None, ...]:
    return run["file"], run["workspace"], run["command"], address


def _counted_as(change: Record) -> str:
    """A change's key in `totals`, which counts what was only read apart from what was applied."""
    is_read = change["status"] == "done" and change["action"] in ("read", "noop")
    return "read" if is_read else _LISTS[change["status"]]


def add_fixes(incidents: list[Record], sources: Sources) -> None:
    """Give the facts of each incident their `changelog`: the release notes that may fix it."""
    providers = sorted({facts["provider"] for facts in incidents if facts["provider"]})
    changelogs = read_changelogs(sources, providers)
    searched: dict[tuple[str, str | None], Record] = {}
    for facts in incidents:
        key = facts["problem_id"], facts["provider_version"]
        if key not in searched:
            searched[key] = _search(changelogs.get(facts["provider"]), facts)
        facts["changelog"] = searched[key]


def _search(changelog: Changelog | None, facts: Record) -> Record:
    """The notes that `may_fix` it, in the releases `after` one `up_to` another, and any `gap`."""
    version = facts["provider_version"]
    nothing: Record = {"may_fix": [], "after": None, "up_to": None}
    if _follows_module(facts):
        return nothing | {"gap": words("not_searched_for_module")}
    if changelog is None or not facts["resource_type"]:
        return nothing | {"gap": words("nothing_to_search", facts)}
    first, last = changelog.versions[0], changelog.versions[-1]
    if version and version_key(last) <= version_key(version):
        return nothing | {"gap": words("changelog_too_old", last, version)}
    notes = changelog.between(version or "0.0.0", last)
    fixes = may_fix(notes, facts["resource_type"], facts["key_attribute"], facts["kind"])
    return {
        "may_fix": records(fixes[["version", "text", "url"]]),
        "after": version,
        "up_to": last,
        "gap": changelog.gap(version, last) if version else words("searched_all", first),
    }


def _follows_module(facts: Record) -> bool:
    return bool(facts["onset"]) and facts["onset"]["follows"] == "module"


def bug_report(facts: Record) -> str:
    """A draft for the provider's tracker, in Markdown."""
    if _follows_module(facts):
        return words("no_bug_report", facts)
    # Attribute names are the provider's; the keys in a path are the user's.
    symptoms = sorted({(row["attribute"] or "", row["symptom"]) for row in facts["complaints"]})
    return templates.render("bug_report.md", **facts, symptoms=symptoms).strip()


def like_incidents(incidents: list[Record]) -> list[list[Record]]:
    """The incidents, gathered where one account and one piece of advice fit them all."""
    groups = defaultdict(list)
    for facts in incidents:
        outcome = facts["plan"]["action"], bool(facts["run"]["later_apply"])
        groups[*outcome, *(str(facts[name]) for name in _OF_ACCOUNT)].append(facts)
    return list(groups.values())


def like_errors(errors: list[Record]) -> list[list[Record]]:
    """The other errors, gathered where they share their advice, and a provider's faults first."""
    groups = defaultdict(list)
    for error in sorted(errors, key=lambda error: not error["same_family"]):
        shared = [str(error[name]) for name in _OF_ERRORS_ACCOUNT]
        groups[tuple(shared)].append(error)
    return list(groups.values())


def unfinished_runs(answer: Record) -> list[Record]:
    """The runs that were cut off, or failed midway, and that no incident's account covers."""
    told = {facts["run_id"] for facts in answer["incidents"]}
    destroyed = {(row["run_id"], row["address"]) for row in answer["destroyed"]}

    def may_have_destroyed(run: Record) -> bool:
        replacing = [change for change in run["in_flight"] if change["action"] == "replace"]
        return any((run["run_id"], change["address"]) not in destroyed for change in replacing)

    return [
        run | {"may_have_destroyed": may_have_destroyed(run)}
        for run in answer["runs"]
        if (run["outcome"] == "incomplete" and (run["command"] or not told))
        or (run["outcome"] == "failed" and (run["applied"] or run["in_flight"]))
        if run["run_id"] not in told
    ]


def account(macro: str, *findings: object) -> tuple[str, dict[str, list[str]]]:
    """The title that a macro of `words/explain.txt` prints, and its lines under each label."""
    sections: dict[str, list[str]] = defaultdict(list)

    def line(label: str, caller: Callable[[], str]) -> str:
        if (text := templates.line(caller())) and text not in sections.get(label, ()):
            sections[label].append(text)
        return ""

    return words(macro, line, *findings), dict(sections)
