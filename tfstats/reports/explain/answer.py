"""What `tfstats explain` finds in a log. The fields are the keys of `explain --json`."""

from dataclasses import asdict, dataclass

from tfstats.common.frames import Record


@dataclass(frozen=True)
class Complaint:
    """One inconsistency of an incident."""

    attribute: str | None
    path: str | None
    symptom: str
    line: int
    diff: list[str] | None = None  # of its values, only with --show-values


@dataclass(frozen=True)
class Plan:
    """What was planned for a resource that failed."""

    action: str | None
    attributes: tuple[str, ...] | None
    failing_attributes_not_in_plan: list[str] | None


@dataclass(frozen=True)
class Change:
    address: str
    action: str | None


@dataclass(frozen=True)
class LaterApply:
    line: int
    same_commit: bool | None  # unknown without a commit


@dataclass(frozen=True)
class RestOfRun:
    """A failed run's other changes and errors. `totals` counts each list, even where `capped`."""

    applied: list[Change]  # with what was only read, which `totals` counts apart as `read`
    unfinished: list[Change]
    also_failed: list[Change]
    not_reached: list[Change]
    planned_elsewhere: list[Change]
    other_errors: list[str]
    later_apply: LaterApply | None
    totals: dict[str, int]
    capped: bool


@dataclass(frozen=True)
class Seen:
    """Where and when a history has met a failure."""

    runs: int
    workspaces: list[str]
    versions: dict[str, int]  # the runs on each
    first_seen: str | None
    last_seen: str | None
    episodes: dict[str, int]  # by their ending
    workspaces_guessed: bool


@dataclass(frozen=True)
class ChangelogSearch:
    """The notes that `may_fix` a problem, in the releases `after` one `up_to` another."""

    may_fix: list[Record]  # each one's version, text and url
    after: str | None
    up_to: str | None
    gap: str | None  # a sentence on what was not searched


@dataclass(frozen=True)
class Incident:
    # As in `incidents`
    problem_id: str
    kind: str
    address: str | None
    resource_type: str | None
    provider: str | None
    provider_version: str | None
    resource_state: str | None
    module: str | None
    key_attribute: str | None
    attributes: tuple[str, ...]
    file: str
    line: int
    run_id: str
    cause: str | None
    evidence: str | None
    # As in `runs`
    workspace: str | None
    workspace_source: str | None
    commit: str | None
    url: str | None
    engine: str | None
    engine_version: str | None
    started_at: str | None
    # What follows from the log
    complaints: list[Complaint]
    plan: Plan
    run: RestOfRun
    meaning: str | None
    remedy: str
    known_issue: Record | None  # from `Match.to_dict`
    changelog: ChangelogSearch | None
    history: Seen | None
    onset: Record | None  # the fields of `tfstats.onset`
    retry: str

    @property
    def follows_module(self) -> bool:
        return self.onset is not None and self.onset["follows"] == "module"

    def to_dict(self) -> Record:
        values = asdict(self)
        for complaint in values["complaints"]:
            if complaint["diff"] is None:
                del complaint["diff"]
        return values


@dataclass(frozen=True)
class EarlierFailure:
    failure_id: str
    summary: str
    file: str
    line: int


@dataclass(frozen=True)
class OtherError:
    run_id: str
    file: str
    line: int
    summary: str
    address: str | None
    kind: str
    same_family: bool  # a provider's fault like an inconsistency, under another message
    category: str
    resource_type: str | None
    attribute: str | None
    config_file: str | None
    config_line: int | None
    failure_id: str
    remedy: str
    retry: str
    known_issue: Record | None
    history: Seen | None
    onset: Record | None
    knock_on_of: EarlierFailure | None


@dataclass(frozen=True)
class Run:
    run_id: str
    file: str
    line: int
    engine: str | None
    engine_version: str | None
    command: str | None
    outcome: str | None
    applied: list[Change]
    in_flight: list[Change]  # where its log ends


@dataclass(frozen=True)
class Destroyed:
    run_id: str
    address: str
    later_apply: LaterApply | None


@dataclass(frozen=True)
class Answer:
    destroyed: list[Destroyed]
    incidents: list[Incident]
    runs: list[Run]
    providers: list[Record]  # each one's `provider` and `version`
    other_errors: list[OtherError]
    tolerated_warnings: int
    files: list[Record]  # the rows of those that were not read in full
