"""Failed runs gathered by what they failed on, and ranked."""

from collections import defaultdict
from dataclasses import dataclass, field
from datetime import datetime, timedelta

import pandas as pd

from tfstats.analysis.known_issues import KnownIssue, Match, match_error
from tfstats.analysis.workspaces import in_production
from tfstats.common.formats import argument_of
from tfstats.common.frames import Record, among, records, values_in
from tfstats.history import History

# Errors of these categories are one trouble only if they read alike; the others always are.
_VARIED = ("configuration", "other")
_BYGONE = timedelta(weeks=6)


@dataclass(eq=False)
class Trouble:
    """One cause, with all that it has done. Its lists hold rows of frames, the oldest first."""

    story: list[Record] = field(default_factory=list)  # problems, if it is an inconsistency
    match: Match | None = None  # its known issue
    runs: list[Record] = field(default_factory=list)  # that failed on it
    knock_ons: list[Record] = field(default_factory=list)
    stuck: list[Record] = field(default_factory=list)  # its open streaks, the gravest first
    ended: list[Record] = field(default_factory=list)  # its other streaks
    destroyed: list[Record] = field(default_factory=list)  # resources, the gravest first
    hours: float = 0.0

    @property
    def status(self) -> str | None:
        """Its gravest badge."""
        if self.destroyed:
            return "destroyed"
        if self.stuck:
            return "failing"
        return self.story[0].get("status") if self.story else None

    @property
    def shown(self) -> Record:
        """The run that stands for it: the one that did most harm, or else the newest."""
        gravest = [*self.destroyed, *self.stuck][:1]
        by_id = {run["run_id"]: run for run in self.runs}
        return by_id.get(gravest[0]["run_id"], gravest[0]) if gravest else self.runs[-1]

    @property
    def failure_id(self) -> str | None:
        """Nothing, where a run was cut off before any error."""
        failure_id: str | None = (
            self.story[0]["problem_id"] if self.story else self.shown["failure_id"]
        )
        return failure_id

    @property
    def workspaces(self) -> tuple[str | None, ...]:
        """The worst off first, and then the most recently struck."""
        rows = [*self.destroyed, *self.stuck, *reversed(self.runs)]
        return tuple(dict.fromkeys(row["workspace"] for row in rows))

    @property
    def stuck_workspaces(self) -> list[str | None]:
        return [streak["workspace"] for streak in self.stuck]

    @property
    def stuck_elsewhere(self) -> list[str | None]:
        """The workspaces that it stops, besides those in which it has destroyed something."""
        harmed = {resource["workspace"] for resource in self.destroyed}
        return [name for name in self.stuck_workspaces if name not in harmed]

    @property
    def is_new(self) -> bool:
        return bool(self.story) and self.story[0].get("status") == "new"

    @property
    def is_newly_logged(self) -> bool:
        return self.is_new and self.story[0]["newly_logged"]

    @property
    def is_new_only_here(self) -> bool:
        return self.is_new and self.story[0]["new_only_here"]

    @property
    def arguments(self) -> list[str]:
        """Those that its errors name, like `aws_eip.vpc`."""
        naming = [run for run in self.runs if run["attribute"]]
        return list(dict.fromkeys(argument_of(r["resource_type"], r["attribute"]) for r in naming))

    @property
    def retry_passed(self) -> bool:
        return bool(self.ended) and all(streak["retry_passed"] for streak in self.ended)

    @property
    def is_named_for_plans(self) -> bool:
        """Whether "cannot plan" says more of it than its category would."""
        return self.stops_plans and not self.story and self.shown["category"] in _VARIED

    @property
    def stops_plans(self) -> bool:
        """Whether the workspaces that it stops cannot even plan."""
        return bool(self.stuck) and all(streak["is_plan"] for streak in self.stuck)


@dataclass(frozen=True)
class Failed:
    """The frames that a page has to account for."""

    runs: pd.DataFrame  # some of `failed_runs`, with their hours
    streaks: pd.DataFrame  # from `streaks_of`
    destroyed: pd.DataFrame  # the resources that are left destroyed
    problems: pd.DataFrame  # those of the runs, with their stories, the most telling first
    matches: dict[str, Match]  # the known issues of those problems


def troubles_in(history: History, failed: Failed, issues: list[KnownIssue]) -> list[Trouble]:
    """The troubles: left destroyed, then still failing, and then by time lost.

    A run with two inconsistencies counts under both, but its hours and harm go to the first.
    """
    incidents = history.incidents[among(history.incidents["run_id"], failed.runs["cause_run_id"])]
    stories, stories_of = stories_in(failed.problems), stories_of_runs(incidents, failed.problems)
    found: dict[object, Trouble] = {
        key: Trouble(story, failed.matches.get(key)) for key, story in stories.items()
    }
    charged: dict[str, Trouble] = {}  # by the id of the run that is the cause
    runs = failed.runs.fillna({"hours": 0}).sort_values("time", na_position="first", kind="stable")
    for run in records(runs):
        troubles = [found[key] for key in stories_of.get(run["cause_run_id"], ())]
        troubles = troubles or [_trouble_of_error(run, issues, found)]
        charged[run["cause_run_id"]] = troubles[0]
        troubles[0].hours += run["hours"]
        for trouble in troubles:
            (trouble.knock_ons if run["is_knock_on"] else trouble.runs).append(run)

    production = in_production(history)
    for streak in _gravest_first(failed.streaks, production, "hours"):
        if streak["run_id"] in charged:
            trouble = charged[streak["run_id"]]
            (trouble.stuck if streak["is_open"] else trouble.ended).append(streak)
    cut_off = Trouble()
    for resource in _gravest_first(failed.destroyed, production, "started_at"):
        charged.get(resource["run_id"], cut_off).destroyed.append(resource)

    listed = [t for t in dict.fromkeys([*charged.values(), cut_off]) if t.runs or t.destroyed]
    recent = runs["time"].max() - _BYGONE
    return sorted(listed, key=lambda trouble: _urgency(trouble, recent), reverse=True)


def stories_in(problems: pd.DataFrame) -> dict[str, list[Record]]:
    """The problems that always fail together, by the id of the first."""
    stories = defaultdict(list)
    for problem in records(problems):
        stories[problem["story"]].append(problem)
    return stories


def stories_of_runs(incidents: pd.DataFrame, problems: pd.DataFrame) -> dict[str, list[str]]:
    """By `run_id`, the stories that each run had, in the order of `problems`."""
    pairs = problems[["problem_id", "story"]].merge(incidents[["problem_id", "run_id"]])
    stories = defaultdict(list)
    for run_id, story in values_in(pairs.drop_duplicates(["run_id", "story"]), "run_id", "story"):
        stories[run_id].append(story)
    return stories


def _trouble_of_error(
    run: Record, issues: list[KnownIssue], found: dict[object, Trouble]
) -> Trouble:
    """Like errors share a trouble, unless the team tracks them apart."""
    match = match_error(issues, run)
    is_varied = run["category"] in _VARIED or run["reason"] != "other"
    key = run["category"], is_varied and run["summary"], match and id(match.issue)
    return found.setdefault(key, Trouble(match=match))


def _gravest_first(table: pd.DataFrame, production: set[str], then: str) -> list[Record]:
    table = table.assign(is_production=table["workspace"].isin(production))
    return records(table.sort_values(["is_production", then], ascending=False, kind="stable"))


def _urgency(trouble: Trouble, recent: datetime) -> tuple[object, ...]:
    """What troubles are ranked by. One that has not failed since `recent` comes after the rest."""
    harmed = [*trouble.destroyed, *trouble.stuck]
    newest = trouble.runs[-1]["time"] if trouble.runs else None
    return (
        bool(trouble.destroyed),
        bool(harmed),
        any(row["is_production"] for row in harmed),
        len({row["workspace"] for row in harmed}),
        max((streak["hours"] or 0 for streak in trouble.stuck), default=0),
        not (newest and newest < recent),
        trouble.hours,
        len(trouble.runs),
    )
