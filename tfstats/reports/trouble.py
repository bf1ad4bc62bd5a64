"""One cause of failure, and the rows that show what it has done."""

from dataclasses import dataclass, field
from datetime import datetime

from tfstats.analysis.known_issues import Match
from tfstats.common.formats import argument_of

# Errors of these categories are one trouble only if they read alike; the others always are.
VARIED = ("configuration", "other")


@dataclass(frozen=True)
class Problem:
    """A row of a report's `problems`. Only a dated week gives the last three."""

    problem_id: str
    story: str
    resource_type: str | None
    key_attribute: str | None
    kind: str
    cause: str | None
    first_seen: datetime | None
    status: str | None
    newly_logged: bool
    new_only_here: bool


@dataclass(frozen=True)
class FailedRun:
    """A row of `failed_runs`."""

    run_id: str
    cause_run_id: str
    workspace: str | None
    time: datetime | None
    hours: float | None
    url: str | None
    file: str
    line: int
    is_plan: bool
    is_knock_on: bool
    changed_anything: bool
    failure_id: str
    reason: str
    category: str
    summary: str
    resource_type: str | None
    attribute: str | None


@dataclass(frozen=True)
class Streak(FailedRun):
    """A row of `streaks_of`: the run that is its cause, with the `hours` of the whole streak."""

    started_at: datetime | None
    is_open: bool
    retry_passed: bool
    is_production: bool


@dataclass(frozen=True)
class Destroyed:
    """A row of `destroyed_resources`."""

    run_id: str
    workspace: str | None
    address: str
    started_at: datetime | None
    url: str | None
    file: str
    line: int
    is_production: bool


@dataclass(eq=False)
class Trouble:
    """One cause, with all that it has done."""

    story: list[Problem] = field(default_factory=list)  # if it is an inconsistency
    match: Match | None = None  # its known issue
    runs: list[FailedRun] = field(default_factory=list)  # the oldest first
    knock_ons: list[FailedRun] = field(default_factory=list)
    stuck: list[Streak] = field(default_factory=list)  # the open ones, the gravest first
    ended: list[Streak] = field(default_factory=list)
    destroyed: list[Destroyed] = field(default_factory=list)  # the gravest first
    hours: float = 0.0

    @property
    def status(self) -> str | None:
        """Its gravest badge."""
        if self.destroyed:
            return "destroyed"
        if self.stuck:
            return "failing"
        return self.story[0].status if self.story else None

    @property
    def harm(self) -> list[Destroyed | Streak]:
        """What it has left behind, the gravest first."""
        return [*self.destroyed, *self.stuck]

    @property
    def shown(self) -> FailedRun:
        """The one of its `runs` that stands for it: that which did most harm, or the newest."""
        if not self.harm:
            return self.runs[-1]
        by_id = {run.run_id: run for run in [*self.stuck, *self.runs]}
        return by_id.get(self.harm[0].run_id, self.runs[-1])

    @property
    def failure_id(self) -> str | None:
        """Nothing, where a run was cut off before any error."""
        if self.story:
            return self.story[0].problem_id
        return self.shown.failure_id if self.runs else None

    @property
    def workspaces(self) -> tuple[str | None, ...]:
        """The worst off first, and then the most recently struck."""
        harmed = [each.workspace for each in self.harm]
        struck = [run.workspace for run in reversed(self.runs)]
        return tuple(dict.fromkeys(harmed + struck))

    @property
    def stuck_workspaces(self) -> list[str | None]:
        return [streak.workspace for streak in self.stuck]

    @property
    def stuck_elsewhere(self) -> list[str | None]:
        """The workspaces that it stops, besides those in which it has destroyed something."""
        harmed = {resource.workspace for resource in self.destroyed}
        return [name for name in self.stuck_workspaces if name not in harmed]

    @property
    def is_new(self) -> bool:
        return bool(self.story) and self.story[0].status == "new"

    @property
    def is_newly_logged(self) -> bool:
        return self.is_new and self.story[0].newly_logged

    @property
    def is_new_only_here(self) -> bool:
        return self.is_new and self.story[0].new_only_here

    @property
    def arguments(self) -> list[str]:
        """Those that its errors name, like `aws_eip.vpc`."""
        naming = [run for run in self.runs if run.attribute]
        return list(dict.fromkeys(argument_of(run.resource_type, run.attribute) for run in naming))

    @property
    def retry_passed(self) -> bool:
        return bool(self.ended) and all(streak.retry_passed for streak in self.ended)

    @property
    def is_named_for_plans(self) -> bool:
        """Whether "cannot plan" says more of it than its category would."""
        return self.stops_plans and not self.story and self.shown.category in VARIED

    @property
    def stops_plans(self) -> bool:
        """Whether the workspaces that it stops cannot even plan."""
        return bool(self.stuck) and all(streak.is_plan for streak in self.stuck)
