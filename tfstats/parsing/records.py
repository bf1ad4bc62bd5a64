"""What the parser finds in a log."""

from dataclasses import dataclass, field
from datetime import datetime
from typing import NamedTuple

Counts = tuple[int | None, int | None, int | None]  # added, changed, destroyed


@dataclass(slots=True)
class Inconsistency:
    """One inconsistency. `words` can hold secrets, so it never reaches a table."""

    kind: str
    address: str | None = None
    provider: str | None = None
    path: str | None = None
    symptom: str = "other"
    words: str = ""
    tolerated: bool = False
    line: int = 0
    headless: bool = False  # found without its heading

    def at(self, line: int) -> "Inconsistency":
        """The same complaint, made on another line."""
        return Inconsistency(
            self.kind, self.address, self.provider, self.path, self.symptom, self.words, line=line
        )


@dataclass(slots=True)
class OtherError:
    """An error that is no inconsistency. `summary` and `detail` can hold secrets."""

    summary: str
    address: str | None
    line: int
    detail: str = ""
    resource_type: str | None = None
    attribute: str | None = None
    provider: str | None = None  # one that it names itself
    kind: str = "other"
    category: str = "other"
    config_file: str | None = None
    config_line: int | None = None


Message = Inconsistency | OtherError


@dataclass(slots=True)
class Deprecation:
    """A warning that something is deprecated. `summary` can hold secrets."""

    summary: str
    line: int = 0
    address: str | None = None
    resource_type: str | None = None
    provider: str | None = None  # where no resource type implies it
    attribute: str | None = None
    folded: int = 0
    config_file: str | None = None
    config_line: int | None = None


class Module(NamedTuple):
    """What `init` installed for one module call."""

    source: str | None
    version: str | None
    from_registry: bool = False


Modules = dict[str | None, Module]  # by call; None is the root, which Terragrunt downloads


class Step(NamedTuple):
    """What one line of progress says of its resource."""

    action: str
    status: str  # started, ongoing, done or failed
    seconds: float | None = None
    is_deposed: bool = False


class ChangedKeys(NamedTuple):
    """What a change touches, down to the leaves, as in `keepers.rotation`. It holds no value."""

    paths: tuple[str, ...]
    are_computed: bool  # each of them is known only after the apply
    known_values: int  # how many it changes, with each element of a list or of encoded JSON


class SideChange(NamedTuple):
    """What a plan wants besides its change to each resource."""

    kind: str  # output, removed_output, check, deposed, action or deferred
    address: str
    line: int
    keys: ChangedKeys | None = None


@dataclass(slots=True)
class Change:
    """What a run meant to do to one resource, and how far it got."""

    action: str | None
    line: int = field(compare=False)
    status: str = "planned"
    seconds: float | None = None
    # What was sent to the provider: `written`, `destroying`, `destroyed`, or `deposed` for the
    # destroy of an old object only.
    work: str | None = None
    old_is_gone: bool = field(default=False, compare=False)  # destroyed before any new one began
    # Whether a replacement is shown to create before it destroys. None in -json, which never says.
    creates_first: bool | None = field(default=None, compare=False)
    attributes: tuple[str, ...] = ()  # those that force a replacement, or that an update changes
    reason: str | None = None  # for a replacement or a delete that is none of the provider's doing
    moved_from: str | None = field(default=None, compare=False)
    keys: ChangedKeys | None = field(default=None, compare=False)  # None where none are shown

    def as_planned(self) -> "Change":
        """A copy for the apply of a saved plan. `dataclasses.replace` is many times slower."""
        copy = Change(self.action, self.line)
        copy.creates_first = self.creates_first
        copy.attributes, copy.reason = self.attributes, self.reason
        copy.moved_from, copy.keys = self.moved_from, self.keys
        return copy


@dataclass(slots=True, eq=False)
class Run:
    """One plan, apply, destroy or test."""

    line: int
    started_at: datetime | None = None
    unit: str | None = None
    workspace: str | None = None
    job: str | None = None  # where the log holds several CI jobs
    directory: str | None = None  # given with -chdir or cd
    selected: str | None = None  # the Terraform workspace
    url: str | None = None
    engine: str | None = None
    engine_version: str | None = None
    versions: dict[str, str] = field(default_factory=dict)
    provider_of_type: dict[str, str] = field(default_factory=dict)  # where the log says so
    modules: Modules = field(default_factory=dict)
    command: str | None = None
    outcome: str | None = None
    counts: Counts = (None, None, None)
    is_partial: bool = False  # it passed over some of the configuration
    to_destroy: int | None = None  # by its plan, which `counts` forgets once it applies
    changes: dict[str, Change] = field(default_factory=dict)
    side_changes: list[SideChange] = field(default_factory=list)
    inconsistencies: list[Inconsistency] = field(default_factory=list)
    errors: list[OtherError] = field(default_factory=list)
    logged_errors: list[OtherError] = field(default_factory=list)  # TF_LOG's copies of them
    deprecations: list[Deprecation] = field(default_factory=list)  # with their repeats
    planned_attributes: dict[str, tuple[str, ...]] = field(default_factory=dict)
    failed_diffs: dict[str, str] = field(default_factory=dict)  # these can hold secrets
    form: str = "console"  # or `records`, where no -json was asked for; or show -json's `document`

    # How far the run has got.
    planning: bool = False  # it has begun a plan
    listing: bool = False  # it is printing that plan, which no error interrupts
    planned: bool = False  # and has come to that plan's result
    plan_is_over: bool = False  # so that one more summary is another plan's
    has_closing_note: bool = False
    saved: bool = False  # to a file, as that note says
    was_taken: bool = False  # by an apply in the same log
    has_plan: bool = False  # its own, or a saved one from the same log
    applying: bool = False  # it has begun to change resources
    progressed: bool = False  # on the console, not only in TF_LOG
    logged: bool = False  # opened by TF_LOG
    failed: bool = False
    retold: bool = False  # a wrapper has spoken since, and may print its errors again
    late: bool = False  # its errors came after a later run

    # Working notes, kept only while the run can still change.
    diffs: dict[str, str] = field(default_factory=dict)
    refreshed: list[str] = field(default_factory=list)
    unchanged_types: set[str] = field(default_factory=set)  # of what it only refreshed or read
    at_work: dict[str, list[str]] | None = None  # see `runs.instance_at_work`
    seen: set[tuple[object, ...]] = field(default_factory=set)  # what identifies each message

    @property
    def place(self) -> tuple[str | None, ...]:
        """What tells this run's state from that of the log's other runs."""
        return self.unit, self.workspace, self.job, self.directory, self.selected

    @property
    def fatal(self) -> list[Inconsistency]:
        """The inconsistencies that the engine did not tolerate."""
        return [found for found in self.inconsistencies if not found.tolerated]
