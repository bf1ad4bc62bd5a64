"""`tfstats.problems`: incidents gathered by provider, resource type, kind and attribute."""

import warnings

import pandas as pd

from tfstats.analysis.episodes import Episodes, episodes_in
from tfstats.analysis.known_issues import (
    KnownIssue,
    KnownIssuesPath,
    Match,
    flaws_of,
    match,
    read_known_issues,
)
from tfstats.common.formats import UNKNOWN, subject_of
from tfstats.common.frames import Record, look_up, records, sets_by
from tfstats.history import History, trusted_times

KEY = ["provider", "resource_type", "kind", "key_attribute"]
_OF_ISSUE = ["ticket", "owner", "url", "note", "versions", "fixed_in"]


def problems(history: History, *, known_issues: KnownIssuesPath = None) -> pd.DataFrame:
    """One row for each problem, the most frequent first; docs/tables.md lists the columns.

    `known_issues` is the path of your team's TOML file. The bundled public bugs always match.
    """
    issues = read_known_issues(known_issues)
    for flaw in flaws_of(issues):
        warnings.warn(flaw, stacklevel=2)
    table = problems_of(dated_incidents(history), episodes_in(history), issues)
    return with_stories(table, history.incidents)


def dated_incidents(history: History) -> pd.DataFrame:
    """The incidents, undated and then oldest first.

    Each has its run's trusted `started_at`, `url` and `engine_version`.
    """
    runs = history.runs.assign(started_at=trusted_times(history))
    columns = ["started_at", "url", "engine_version"]
    facts = look_up(history.incidents[["run_id"]], runs, ["run_id"], columns)
    incidents = history.incidents.assign(**{name: facts[name] for name in columns})
    return incidents.sort_values("started_at", na_position="first", kind="stable")


def problems_of(
    incidents: pd.DataFrame, episodes: Episodes, issues: list[KnownIssue]
) -> pd.DataFrame:
    """The problems table of some `dated_incidents`."""
    runs = incidents.drop_duplicates(["problem_id", "run_id"])
    first = _first_sightings(runs)
    last = runs.drop_duplicates("problem_id", keep="last").set_index("problem_id")
    causes = incidents.value_counts(["problem_id", "cause"]).reset_index()
    table = last[KEY].assign(
        first_seen=first["started_at"],
        last_seen=last["started_at"],
        applies=(runs["phase"] == "apply").groupby(runs["problem_id"]).sum(),
        runs=runs["problem_id"].value_counts(),
        episodes=episodes.spans["problem_id"][episodes.holding(runs)].value_counts(),
        workspaces=runs.groupby("problem_id")["workspace"].nunique(dropna=False),
        cause=causes.drop_duplicates("problem_id").set_index("problem_id")["cause"],
        workspace_names=distinct_values(runs, "workspace"),
        provider_versions=distinct_values(incidents, "provider_version"),
        first_url=first["url"],
        last_url=last["url"],
        file=last["file"],
        line=last["line"],
    )
    counts = ["applies", "runs", "episodes", "workspaces"]
    table[counts] = table[counts].fillna(0).astype("int64")
    table = table.join(_known_issue_columns(table.index, best_matches(incidents, issues)))
    order = ["runs", "resource_type", "key_attribute", "problem_id"]
    table = table.rename_axis("problem_id").reset_index()
    return table.sort_values(order, ascending=[False, True, True, True], ignore_index=True)


def with_stories(problems: pd.DataFrame, incidents: pd.DataFrame) -> pd.DataFrame:
    """The problems with a `story`: the id of the first of those that always fail together.

    `fails_with` names the others. Problems with different tickets stay apart.
    """
    runs = sets_by(incidents, "problem_id", "run_id")
    stories: dict[object, list[Record]] = {}
    for row in records(problems[["problem_id", *KEY, "ticket", "regression"]]):
        its_runs = frozenset(runs[row["problem_id"]])
        # One run in common may be chance, unless the attribute is the same too.
        attribute = row["key_attribute"] if len(its_runs) == 1 else None
        key = its_runs, attribute, row["ticket"], row["regression"]
        stories.setdefault(key, []).append(row)
    members = {row["problem_id"]: story for story in stories.values() for row in story}

    def others(problem: str) -> tuple[str, ...]:
        return tuple(name_and_id(row) for row in members[problem] if row["problem_id"] != problem)

    ids = problems["problem_id"]
    return problems.assign(
        story=ids.map(lambda problem: members[problem][0]["problem_id"]).astype("str"),
        fails_with=ids.astype(object).map(others),
    )


def name_and_id(problem: Record) -> str:
    """`aws_vpc.tags_all (p3f9a1c2e)`."""
    name = subject_of(problem["resource_type"], problem["key_attribute"])
    return f"{name} ({problem['problem_id']})"


def with_first_sightings(problems: pd.DataFrame, incidents: pd.DataFrame) -> pd.DataFrame:
    """The problems with their `first_seen` and `first_url` in a wider set of incidents."""
    first = _first_sightings(incidents).reindex(problems["problem_id"]).set_axis(problems.index)
    return problems.assign(first_seen=first["started_at"], first_url=first["url"])


def _first_sightings(incidents: pd.DataFrame) -> pd.DataFrame:
    """Each problem's first dated incident, or an undated one if it has no other, by its id."""
    in_order = incidents.sort_values("started_at", kind="stable")
    return in_order.drop_duplicates("problem_id").set_index("problem_id")


def distinct_values(incidents: pd.DataFrame, column: str) -> pd.Series:
    """For each problem, a sorted tuple of a column's values, with "unknown" last."""
    pairs = incidents[["problem_id", column]].drop_duplicates().sort_values(column)
    values = pairs[column].astype(object).fillna(UNKNOWN)
    return values.groupby(pairs["problem_id"]).agg(tuple).astype(object)


def best_matches(incidents: pd.DataFrame, issues: list[KnownIssue]) -> dict[str, Match]:
    """Each problem's known issue: the team's before a public one, and then a regression."""
    variants = incidents.drop_duplicates(
        ["problem_id", "provider_version", "engine_version", "attributes", "symptoms"], keep="last"
    )
    matches: dict[str, list[Match]] = {}
    for incident in reversed(records(variants)):
        if found := match(issues, incident):
            matches.setdefault(incident["problem_id"], []).append(found)
    return {
        problem: min(candidates, key=lambda found: (found.issue.public, not found.regression))
        for problem, candidates in matches.items()
    }


def _known_issue_columns(ids: pd.Index, matches: dict[str, Match]) -> pd.DataFrame:
    rows = [vars(found.issue) | {"known_issue": found.issue.source} for found in matches.values()]
    table = pd.DataFrame(rows, index=list(matches), columns=["known_issue", *_OF_ISSUE])
    regressions = [problem for problem, found in matches.items() if found.regression]
    return table.reindex(ids).astype("str").assign(regression=ids.isin(regressions))
