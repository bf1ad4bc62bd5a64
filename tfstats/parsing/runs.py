"""Where one run ends and the next begins, within one stream of output.

The engine marks neither, so `RunTracker` tells from the order of events: a plan's first line after
a failed apply starts a new run, while progress after a plan's summary goes on with the same one.
"""

from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import datetime

from tfstats.common.addresses import block_of, typed_as
from tfstats.parsing.changes import changed_attributes, note_deletion
from tfstats.parsing.diffs import changed_keys
from tfstats.parsing.records import (
    Change,
    Counts,
    Deprecation,
    Inconsistency,
    Module,
    Modules,
    OtherError,
    Run,
    SideChange,
    Step,
)

# How many later runs an error may trail its own by, when standard error is merged late.
_LATE_RUNS = 4
# These print the lines of a plan's refresh, and count as runs only if they fail.
_STATE_COMMANDS = ("import", "refresh")
_COMMANDS = ("plan", "apply", "destroy", "test", *_STATE_COMMANDS)


@dataclass(slots=True)
class Directory:
    """What commands leave in one directory. A loop may init or plan in all before it applies."""

    name: str | None  # as given with -chdir or cd
    versions: dict[str, str] = field(default_factory=dict)
    modules: Modules = field(default_factory=dict)
    has_run: bool = False  # since those modules were installed
    selected: str | None = None  # the Terraform workspace
    saved_plans: dict[str | None, Run] = field(default_factory=dict)  # by Terraform workspace
    warnings: list[Deprecation] = field(default_factory=list)  # that no run has taken yet


class RunTracker:
    """The runs of one stream, told what happens in order by a `Reader`.

    `here` gives the line and time of the present event, where a new run would start.
    """

    def __init__(self, unit: str | None, here: Callable[[], tuple[int, datetime | None]]) -> None:
        self.runs: list[Run] = []
        self.current: Run | None = None
        self.engine: str | None = None
        self.engine_version: str | None = None
        self.workspace: str | None = None
        self.directory = Directory(None)
        self.job: str | None = None
        self.url: str | None = None
        self.prints_records = False  # the engine's last banner was that of -json
        self.asks_for_records = False  # and so was the last command
        self.initialising = False
        self.announced: str | None = None  # the next run's command
        self.is_partial = False  # of the current run, or else of the next
        self._unit = unit
        self._here = here
        self._since_init: list[Run] = []
        self._data_read: list[str] = []  # perhaps before the run has opened
        self._directories = {self.directory.name: self.directory}
        self._stacks: dict[str | None, Directory] = {}  # Terramate's

    # What surrounds runs

    def init(self) -> None:
        self.close()
        self.announced, self.initialising, self.is_partial = None, True, False
        if self._since_init:
            self.directory.versions, self._since_init = {}, []
        self._forget_used_modules()

    def install(self, versions: dict[str, str]) -> None:
        if self.current and (self.current.planning or self.current.applying):
            self.close()
        self.directory.versions, self._since_init = self.directory.versions | versions, []

    def provider(self, name: str, version: str) -> None:
        if self.directory.versions.get(name) == version:
            return
        self.directory.versions = {**self.directory.versions, name: version}
        # A list printed after a run describes it too, unless an init came between.
        for run in self._since_init[-_LATE_RUNS:]:
            run.versions = {name: version, **run.versions}

    def module(self, call: str | None, module: Module) -> None:
        if self.current and (self.current.planning or self.current.applying):
            self.close()
        self._forget_used_modules()
        self.directory.modules[call] = module

    def _forget_used_modules(self) -> None:
        """Start afresh after a run, since the next init may be of another configuration."""
        if self.directory.has_run:
            self.directory.modules, self.directory.has_run = {}, False

    def announce(self, command: str | None) -> None:
        """Note the command that a wrapper says comes next. The engine's output can overrule it."""
        self.close()
        self.announced = command if command in _COMMANDS else None

    def move_to(self, workspace: str) -> None:
        self.close()
        if workspace != self.workspace and self.workspace:
            self.directory, self._since_init = Directory(self.directory.name), []
            self._directories = {self.directory.name: self.directory}
        self.workspace, self.url = workspace, None

    def change_directory(self, name: str | None) -> None:
        self.close()
        if name != self.directory.name:
            # Versions that are listed before any command describe the first directory.
            listed = {} if self.runs or self.directory.name else self.directory.versions
            self.directory = self._directories.setdefault(name, Directory(name, listed))
            self._since_init = []

    def begin_job(self, name: str) -> None:
        self.close()
        self.job = name
        self.directory, self._since_init = Directory(None), []
        self._directories = {None: self.directory}

    def enter_stack(self, name: str | None) -> None:
        self.close()
        self._unit = name
        self.directory = self._stacks.setdefault(name, Directory(None))
        self._directories, self._since_init = {None: self.directory}, []

    def select(self, name: str) -> None:
        self.close()
        self.directory.selected = name

    def engine_is_running(self) -> bool:
        """Whether an error here is likely to be the engine's, rather than a later CI step's."""
        if self.current or self.announced or self.initialising:
            return True
        has_finished = self.runs and self.runs[-1].command != "plan" and self.runs[-1].outcome
        return bool(self.engine and not has_finished)

    # Planning

    def open(self) -> Run:
        """The current run, or else a new one."""
        if self.current is None:
            line, time = self._here()
            self.current = Run(line, time, self._unit, command=self.announced)
            if self.prints_records and not self.asks_for_records:
                self.current.form = "records"
            self.announced, self.initialising = None, False
            self.prints_records = self.asks_for_records = False
        return self.current

    def plan(self) -> Run:
        """The run that is planning: the current one, or a new one if that is past its plan."""
        run = self.current
        if run is None or run.planned or run.applying or run.failed:
            self.close()
            run = self.open()
        run.planning = True
        return run

    def refreshing(self, address: str, line: int) -> None:
        run = self.current
        # Up to 0.12, a data source that is read during the apply is said to be refreshed.
        is_under_way = run and not run.failed and (run.applying or address in run.changes)
        if run and is_under_way and typed_as(address).startswith("data."):
            self.progress(address, line, Step("read", "done"))
        else:
            self.plan().refreshed.append(address)

    def plan_heading(self, *, is_first: bool) -> Run:
        """The run whose plan begins here, with the first of its two headings or the second."""
        run = self.current
        if is_first or not (run and run.listing) or run.diffs:
            run = self.plan()
        run.listing = True
        return run

    def plan_change(self, address: str, change: Change, diff: str) -> None:
        """Note one resource of a plan, with the text of its diff."""
        run = self.current
        if not (run and run.listing) or address in run.diffs:
            run = self.plan()
        run.listing = True
        if address in run.diffs:  # a deposed object repeats its address
            if change.action == "delete":
                run.side_changes.append(SideChange("deposed", address, change.line))
        else:
            if address in run.changes:  # its error came first
                change.status = "failed"
            run.changes[address], run.diffs[address] = change, diff

    def plan_summary(self, counts: Counts) -> None:
        run = self.current
        # Having failed is no reason for a new run, since standard error can precede the counts.
        is_past = run and (run.applying or run.plan_is_over or run.counts[0] is not None)
        if run is None or (is_past and not run.listing):
            run = self.plan()
        run.planning = run.planned = True
        run.listing, run.has_plan = False, run.applying
        run.counts, run.to_destroy = counts, counts[2]

    def output_changes(self) -> None:
        """Note the last part of a plan, which follows its counts or stands in for them."""
        run = self.current
        if run is None or run.applying or run.plan_is_over:
            run = self.plan()
        run.planning = run.planned = run.plan_is_over = True
        run.listing = False

    def no_changes(self) -> None:
        run = self.plan()
        run.planned = run.plan_is_over = True

    def planning_failed(self) -> None:
        run = self.current
        if run is None or run.planned or run.applying or run.plan_is_over:
            run = self.plan()
        run.planning = run.failed = run.plan_is_over = True

    def plan_end(self, *, saved: bool) -> None:
        run = self.current
        if run and not run.applying:
            run.command, run.planned, run.has_closing_note = "plan", True, True
            run.saved = saved
            self.close()

    def refresh_end(self) -> None:
        """End a run that has only refreshed, which shows that it was no plan."""
        run = self.current
        if run and run.refreshed and not (run.planned or run.applying or run.changes):
            run.command = "refresh"
            self.close()

    # Testing

    @property
    def testing(self) -> bool:
        """Whether a test is under way. The plans and applies that it shows are part of it."""
        run = self.current
        return run is not None and run.command == "test" and run.outcome is None

    def test(self) -> Run:
        """The test that is under way, or else a new one."""
        if not self.testing:
            self.announce("test")
        return self.open()

    def test_end(self, *, passed: bool) -> None:
        run = self.test()
        run.outcome, run.failed = ("succeeded", False) if passed else ("failed", True)
        if passed:  # the errors of a failed one may still follow
            self.close()

    # Applying

    def apply(self) -> Run:
        """The current run or a new one, marked as applying."""
        run = self.open()
        if not run.applying and run.command != "test":
            if run.command != "destroy":
                run.command = "apply"
            self._take_saved_plan(run)
        run.applying = True
        return run

    def progress(self, address: str, line: int, step: Step) -> None:
        action, status, seconds, is_deposed = step
        run = self.current
        if run is None or not run.applying or run.failed:
            if action == "read":
                if run and run.failed and status == "started" and address in self._data_read:
                    self.close()  # no run reads one twice
                self._data_read.append(address)  # data sources are read while planning too
                return
            if run and run.failed and status == "started" and not _still_planned(run, address):
                self.close()
            run = self.apply()
            run.listing = False
        change = run.changes.get(address)
        if change is None:
            change = run.changes[address] = Change(action, line, "started")
        if action == "delete":
            note_deletion(change, status, is_deposed=is_deposed)
        elif action not in ("read", "import"):
            change.work = "written"
            if status == "done":  # whatever fails next, such as a postcondition, the object exists
                change.old_is_gone = False
        if status == "started":
            if change.status == "done" and {change.action, action} == {"create", "delete"}:
                change.action = "replace"
            elif action == "update" and change.action in ("move", "import"):
                change.action = action
            change.status = status
        elif status != "ongoing" and change.status != "failed":
            awaits_new_object = change.work == "destroyed" and change.action == "replace"
            change.status = "started" if awaits_new_object and status == "done" else status
            if seconds is not None:
                change.seconds = seconds + (change.seconds or 0)

    def provisioning(self, address: str) -> None:
        """Note that a provisioner began. Unless it is a destroy's, the new object exists."""
        change = self.current.changes.get(address) if self.current else None
        if change and change.work == "written":
            change.old_is_gone = False

    def complete(self, command: str, counts: Counts) -> None:
        self.end_if_failed()
        run = self.apply()
        if command == "destroy":
            run.command = command
        run.counts, run.outcome = counts, "succeeded"
        if any(counts):  # -concise prints no progress
            for change in run.changes.values():
                change.status = "done"
        self.close()

    def cancel(self, command: str) -> None:
        run = self.open()
        run.command, run.outcome, run.counts = command, "cancelled", (None, None, None)
        self.close()

    # Failing

    def inconsistency(self, inconsistency: Inconsistency) -> None:
        if inconsistency.tolerated or inconsistency.kind == "invalid_plan":
            add_inconsistency(self.open(), inconsistency)
        else:
            add_inconsistency(self._interrupted_apply() or self.apply(), inconsistency)

    def error(self, error: OtherError) -> None:
        late = self._interrupted_apply() if self.current is None else None
        add_error(late or self.open(), error)

    def end_if_failed(self) -> None:
        if self.current and self.current.failed:
            self.close()

    def close(self, *, cut_off: bool = False) -> None:
        """End the current run, if there is one, and add it to `runs`."""
        run, self.current = self.current, None
        if run is None:
            return
        self.describe(run)
        run.is_partial, self.is_partial = run.is_partial or self.is_partial, False
        if run.command in _STATE_COMMANDS:
            run.command = None
            if not (run.failed or run.planned or run.logged_errors):
                return
        decide_outcome(run, cut_off=cut_off)
        directory = self.directory
        if run.command == "plan" and run.outcome == "succeeded":
            saved = directory.saved_plans.get(run.selected)
            if saved and _shown_again(saved, run):
                return
            directory.saved_plans[run.selected] = run
        run.deprecations, directory.warnings, directory.has_run = directory.warnings, [], True
        run.refreshed += self._data_read
        self._data_read = []
        self.runs.append(run)
        self._since_init.append(run)
        if len(self.runs) > _LATE_RUNS:
            settled = self.runs[-_LATE_RUNS - 1]
            home = self._directories.get(settled.directory, directory)
            if home.saved_plans.get(settled.selected) is not settled:
                finalise(settled)

    def describe(self, run: Run) -> Run:
        """The run, with its engine, its place and what is installed there."""
        run.engine, run.engine_version = self.engine, self.engine_version
        run.workspace, run.job, run.url = self.workspace, self.job, self.url
        run.directory, run.selected = self.directory.name, self.directory.selected
        run.versions, run.modules = self.directory.versions, run.modules or self.directory.modules
        return run

    def _take_saved_plan(self, run: Run) -> None:
        saved = self.directory.saved_plans.pop(self.directory.selected, None)
        run.has_plan = run.planned or saved is not None
        if saved and not run.planned:
            saved.was_taken = True
            run.diffs, run.to_destroy = saved.diffs, saved.to_destroy
            run.is_partial, run.side_changes = saved.is_partial, list(saved.side_changes)
            run.modules = self.directory.modules or saved.modules  # a second init names none
            for address, change in saved.changes.items():
                if address not in run.changes:
                    run.changes[address] = change.as_planned()

    def _interrupted_apply(self) -> Run | None:
        """The earlier apply whose errors these are, where the present run cannot own them."""
        run = self.current
        if run and (run.planned or run.applying or run.command == "test"):
            return None
        if run is None and self.directory.selected in self.directory.saved_plans:
            return None
        for earlier in reversed(self._since_init[-_LATE_RUNS:]):
            if earlier.applying and (earlier.outcome == "incomplete" or earlier.late):
                earlier.late = True
                return earlier
        return None


def add_inconsistency(run: Run, inconsistency: Inconsistency) -> None:
    """Add an inconsistency, unless it is a copy of one that the run has. A fatal one fails it."""
    if inconsistency.tolerated:  # these do come twice: while planning, and while applying
        run.inconsistencies.append(inconsistency)
        return
    address, path = inconsistency.address, inconsistency.path
    signature = (inconsistency.kind, address, path, inconsistency.words.replace(" ", ""))
    # The engine never says the same thing twice, except about a set's nameless elements.
    if signature not in run.seen or "[...]" in (path or "") or not address:
        run.seen.add(signature)
        run.inconsistencies.append(inconsistency)
    _fail(run, address, inconsistency.line)


def add_error(run: Run, error: OtherError) -> None:
    """Fail a run with an error, which is added unless it is a copy of one that the run has."""
    bare = (error.summary, error.address, error.config_file, error.config_line, error.attribute)
    # The engine does say one thing twice of a module that is called twice, but not of one resource.
    # With no box, a wrapper's words join the detail above them, so details need not agree.
    full = (*bare, error.detail)
    if run.retold:
        is_copy = bare in run.seen
    else:
        is_copy = bool(error.address) and full in run.seen
        run.seen |= {bare, full}
    if not is_copy:
        run.errors.append(error)
    _fail(run, error.address, error.line)


def instance_at_work(run: Run, resource: str) -> str | None:
    """The one instance of `type.name` that was under way when the run's errors began."""
    if run.at_work is None:
        run.at_work = {}
        for address, change in run.changes.items():
            if change.status == "started":
                run.at_work.setdefault(block_of(address), []).append(address)
    instances = run.at_work.pop(resource, [])
    return instances[0] if len(instances) == 1 else None


def decide_outcome(run: Run, *, cut_off: bool = False) -> None:
    """Decide the outcome of a run that did not print one."""
    if run.outcome in ("succeeded", "cancelled"):
        return
    if run.failed and (not cut_off or run.fatal):
        run.outcome = "failed"
    elif run.planned and not run.applying and run.command in (None, "plan") and not cut_off:
        run.command, run.outcome = "plan", "succeeded"
    elif run.command or run.planning or cut_off:
        run.outcome = "incomplete"
    if run.applying or (run.outcome == "incomplete" and run.command != "plan"):
        run.counts = (None, None, None)


def finalise(run: Run, *, awaits_apply: bool = False) -> None:
    """Keep the attribute names of resources that failed, or still may; drop the plan's text."""
    _add_keys(run)
    if run.diffs and (run.inconsistencies or awaits_apply):
        _keep_planned_attributes(run, awaits_apply=awaits_apply)
    unchanged = [address for address in run.refreshed if address not in run.changes]
    run.unchanged_types.update(map(typed_as, unchanged))
    if run.applying and run.planned:  # not for plans, whose rows would outnumber all others
        for address in unchanged:
            if ".data." not in f".{address}":
                run.changes[address] = Change("noop", run.line)
    run.diffs, run.refreshed, run.seen, run.at_work = {}, [], set(), None


def _keep_planned_attributes(run: Run, *, awaits_apply: bool) -> None:
    failed = {found.address for found in run.fatal}
    for address, diff in run.diffs.items():
        may_fail = awaits_apply and run.changes[address].action != "delete"
        if address in failed:
            run.failed_diffs[address] = diff
        if diff and (address in failed or may_fail):
            run.planned_attributes[address] = changed_attributes(diff)


def _add_keys(run: Run) -> None:
    """Give keys to the changes that a later plan may be compared with. Finding them is slow."""
    is_waiting = not run.applying and not run.was_taken
    for address, diff in run.diffs.items():
        change = run.changes[address]
        if change.action == "create":
            change.keys = changed_keys(diff, is_creation=True) if is_waiting else None
        elif change.action == "update":
            may_recur = "(known after apply)" in diff
            change.keys = changed_keys(diff) if may_recur or not run.applying else None
        elif change.action == "replace":
            change.keys = changed_keys(diff)


def _fail(run: Run, address: str | None, line: int) -> None:
    run.failed = True
    if run.outcome:
        run.outcome = "failed"
    if address and run.applying:
        run.changes.setdefault(address, Change(None, line)).status = "failed"


def _shown_again(plan: Run, run: Run) -> bool:
    """Whether `run` is only `show` printing the saved plan, which lacks the closing note."""
    is_shown = plan.has_closing_note and not run.has_closing_note
    return is_shown and bool(run.changes) and run.changes == plan.changes


def _still_planned(run: Run, address: str) -> bool:
    """Whether a change has yet to start, so that its progress trails the errors and is no retry."""
    change = run.changes.get(address)
    return change is not None and change.status == "planned"
