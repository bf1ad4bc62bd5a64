"""The tables' rows. A table's columns, their order and their kinds follow from its row's fields.

A field that starts with `_` serves the linking of logs to each other, and users never see it.
One that is `NotRequired` is filled in by linking, once all logs are read.
"""

from datetime import datetime
from typing import Annotated, Any, NotRequired, TypedDict, get_args, get_origin

KINDS = ("final_plan", "result_after_apply", "invalid_plan", "invalid_result", "diff_mismatch")
ACTION = "(action)"  # the `key_attribute` of an incident whose planned action changed

# What the label `trigger` says of a plan, in any letter case.
DRAFT_TRIGGERS = ("pull_request", "merge_request", "pr", "mr", "speculative")
SCHEDULED_TRIGGERS = ("schedule", "nightly", "drift")
MAIN_TRIGGERS = ("push", "merge", "main", "manual", *SCHEDULED_TRIGGERS)

TEXT, NAMES, VERSION, TIME = "text", "names", "version", "time"
INTEGER, COUNT, NUMBER, FLAG, MAYBE = "integer", "count", "number", "flag", "maybe"

Version = Annotated[str | None, VERSION]  # an ordered categorical in the table
Names = Annotated[str | None, NAMES]  # joined by spaces here, and a tuple in the table

_KINDS: dict[object, str] = {
    str: TEXT,
    str | None: TEXT,
    Names: NAMES,
    Version: VERSION,
    datetime | None: TIME,
    int: INTEGER,
    int | None: COUNT,
    float | None: NUMBER,
    bool: FLAG,
    bool | None: MAYBE,
}


class RunRow(TypedDict):
    run_id: str
    file: str
    line: int
    started_at: datetime | None
    time_source: str | None
    workspace: str | None
    workspace_source: str | None
    unit: str | None
    commit: str | None
    url: str | None
    engine: str | None
    engine_version: Version
    command: str | None
    outcome: str | None
    added: int | None
    changed: int | None
    destroyed: int | None
    simulated: bool
    is_partial: bool
    is_draft: NotRequired[bool | None]
    _folder: str | None  # what its log's folder says of a Terragrunt unit's workspace
    _job: str | None  # what its CI job's name says
    _directory: str | None  # given with -chdir or cd
    _selected: str | None  # the Terraform workspace
    _pipeline: str | None  # what its init, plan and apply share: a commit, or a folder of steps
    _needs_plan: bool  # it applied a plan that its own log does not show
    _is_saved: bool  # a plan that a later job may apply
    _is_document: bool  # from show -json
    _progressed: bool  # it shows its progress, so a change that it does not show never began
    _streamed_from: str | None  # the HCP run whose output the log repeats
    _planned_attributes: str | None  # JSON: the names that its plan changes, by address
    _labels: str | None  # JSON too, since only all the logs together say which labels there are


class ProviderRow(TypedDict):
    run_id: str
    provider: str
    version: Version
    version_source: str | None
    unchanged_types: Names
    _implied: bool  # the name is a bare `aws`, which another log may complete


class ChangeRow(TypedDict):
    run_id: str
    address: str
    resource_type: str | None
    provider: str | None
    action: str | None
    status: str
    seconds: float | None
    module: str | None
    resource_state: str | None
    line: int
    attributes: Names
    reason: str | None
    keys: Names
    is_computed: bool
    known_values: int
    moved_from: str | None


class SideChangeRow(TypedDict):
    run_id: str
    line: int
    kind: str
    address: str
    keys: Names
    is_computed: bool
    known_values: int


class InconsistencyRow(TypedDict):
    run_id: str
    file: NotRequired[str]
    line: int
    started_at: NotRequired[datetime | None]
    workspace: NotRequired[str | None]
    kind: str
    tolerated: bool
    address: str | None
    resource_type: str | None
    provider: str | None
    provider_version: NotRequired[Version]
    attribute: str | None
    path: str | None
    symptom: str


class IncidentRow(TypedDict):
    run_id: str
    file: NotRequired[str]
    line: int
    started_at: NotRequired[datetime | None]
    workspace: NotRequired[str | None]
    problem_id: NotRequired[str]
    kind: str
    phase: str
    address: str | None
    resource_type: str | None
    provider: str | None
    provider_version: NotRequired[Version]
    key_attribute: str | None
    attributes: Names
    symptoms: Names
    planned_attributes: Names
    cause: str | None
    evidence: str | None
    module: str | None
    resource_state: str | None
    _cause_by_action: str | None  # JSON: its cause and evidence under each action of a plan


class ErrorRow(TypedDict):
    run_id: str
    line: int
    summary: str
    address: str | None
    resource_type: str | None
    attribute: str | None
    kind: str
    category: str
    provider_bug: bool
    config_file: str | None
    config_line: int | None
    provider: str | None
    failure_id: str


class ModuleRow(TypedDict):
    run_id: str
    module: str | None
    source: str | None
    version: Version


class DeprecationRow(TypedDict):
    run_id: str
    line: int
    address: str | None
    resource_type: str | None
    provider: str | None
    attribute: str | None
    summary: str
    folded: int
    config_file: str | None
    config_line: int | None


class FileRow(TypedDict):
    file: str
    role: str
    status: str
    note: str | None
    _identity: str | None  # the same for two copies of one log
    _described: bool  # it has a sidecar or a lock file


ROWS: dict[str, Any] = {
    "runs": RunRow,
    "providers": ProviderRow,
    "changes": ChangeRow,
    "inconsistencies": InconsistencyRow,
    "incidents": IncidentRow,
    "errors": ErrorRow,
    "modules": ModuleRow,
    "deprecations": DeprecationRow,
    "side_changes": SideChangeRow,
    "files": FileRow,
}


def _kind(annotation: Any) -> str:
    is_linked = get_origin(annotation) is NotRequired
    return _KINDS[get_args(annotation)[0] if is_linked else annotation]


def _kinds_of_columns(row: Any) -> dict[str, str]:
    return {name: _kind(annotation) for name, annotation in row.__annotations__.items()}


TABLES = {table: _kinds_of_columns(row) for table, row in ROWS.items()}
