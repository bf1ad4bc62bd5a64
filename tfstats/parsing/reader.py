"""What each event means. The `Reader` has a method for each: `on_` and the event's name.

For `aws_eip.a: Creating...` the scanner finds the event `progress`, and `on_progress` tells the
run tracker that a create of `aws_eip.a` has started.
"""

import re
from datetime import datetime
from functools import lru_cache

from tfstats.common.addresses import from_011_address, provider_name
from tfstats.parsing import deprecations, events, side_changes
from tfstats.parsing.changes import moved_from, planned_change, reason_for
from tfstats.parsing.inconsistency import (
    add_mismatch_reason,
    flatten,
    new_mismatch,
    read_bullets,
    read_complaints,
    read_detail,
)
from tfstats.parsing.init import installed_in, provider_versions, read_source
from tfstats.parsing.other_errors import LOCATED, error_about, read_error, resource_block
from tfstats.parsing.records import (
    Change,
    Counts,
    Inconsistency,
    Message,
    OtherError,
    SideChange,
    Step,
)
from tfstats.parsing.runs import RunTracker, instance_at_work
from tfstats.parsing.shell import Shell
from tfstats.parsing.text import TOP, Clock, Passage

Match = re.Match[str]

_LOGGED_ACTIONS = {"Create": "create", "Update": "update", "Delete": "delete"}

_DEPOSED = re.compile(r" \((?:.*deposed|[0-9a-f]{8}\))")
_DESTROY_OPTION = re.compile(r'[ "]--?destroy(?![\w-]|=false)')
_PARTIAL_OPTION = re.compile(
    r"""[ "']--?(?:(?:target|exclude)(?:-file)?|refresh-only)(?![\w-]|=false)"""
)
_JSON_OPTION = re.compile(r"-json(?![\w-])")
_TARGETED = re.compile(r"Resource targeting is in effect|Applied changes may be incomplete")
_SELECT = re.compile(r" (?:select|new) (?:-\S++ )*(\w[\w.-]*+)(?![^\s\]])")
_ACCEPTANCE_TEST = re.compile(r"TestAcc(?![a-z])")

_HEADING = re.compile(events.HEADING)
_COMMAND = re.compile(events.COMMAND)
_NESTED_ERRORS = re.compile(r"\d+ errors?(?:\(s\))? occurred")

# Whether an ordinary error is the engine's.
_BOX_TOP = re.compile(TOP)
_FROM_ENGINE = re.compile(
    rf"{LOCATED.pattern}|\b(?:Terraform|OpenTofu|[Ss]aved plan|state lock)\b"
    r"|Provider produced|Error applying plan"
)
_INNER_ERROR = re.compile(rf"(?<=\n)\nError: (?!{events.HEADING})")  # after a blank line, not a top
_WRAPPERS_WORDS = re.compile(r"exit(?:ed with| code| status)|standard error|stderr|##\[error")
_FROM_WRAPPER = re.compile(
    r"(?i)process completed with|(?:terraform|opentofu|tofu) exited with|exit (?:code|status)"
    r"|the (?:process|operation) .*(?:failed|canceled)|script returned|job failed"
)


class Reader:
    """Reads the passages of one stream, in order, into `tracker.runs`."""

    def __init__(self, unit: str | None) -> None:
        self._scanner = events.Scanner()
        self.tracker = RunTracker(unit, self._scanner.line_and_time)
        self.echoes: list[Message] = []  # TF_LOG's copies of errors
        self.cut_off: str | None = None
        # The line and time of the first sign of an engine, for a log that shows no command.
        self.first_sign: tuple[int, datetime | None] | None = None

        # What one event leaves for a later one.
        self._awaiting_detail: Inconsistency | None = None
        self._awaiting_reason: Inconsistency | None = None
        self._parent_address = ""
        self._provisioner_quotes = 0
        self._atlantis_command: str | None = None
        self._shell = Shell()

    def read(self, passage: Passage, clock: Clock) -> None:
        for event in self._scanner.scan(passage, clock):
            name = event.lastgroup
            assert name
            if not (name in _STAGES and self.tracker.testing):
                HANDLERS[name](self, event)

    # Plans

    def on_plan_start(self, event: Match) -> None:
        run = self.tracker.plan_heading(is_first=event[0].endswith("selected"))
        run.failed |= "planned the" in event[0]  # "actions, but then encountered a problem"
        self.on_engine(event)

    def on_locking(self, event: Match) -> None:
        self.tracker.end_if_failed()

    def on_execution_plan(self, event: Match) -> None:
        self.tracker.plan_heading(is_first=True)

    def on_refresh_for_plan(self, event: Match) -> None:
        self.tracker.plan()
        self.tracker.engine = "terraform"

    def on_refreshing(self, event: Match) -> None:
        addresses = events.REFRESHING_LINE.findall(event[0])
        for line, address in zip(self._scanner.lines(len(addresses)), addresses, strict=True):
            if address:
                self.tracker.refreshing(from_011_address(address), line)

    def on_planned(self, event: Match) -> None:
        action = events.PLANNED_ACTIONS[event["will"]]
        diff = event.string[event.start("will") - 1 : self._scanner.end]
        change = planned_change(action, self._scanner.line(), diff)
        self.tracker.plan_change(event["planned_address"], change, diff)
        if "# Actions to be invoked" in diff:
            self._add_side_changes(side_changes.actions_in(diff, change.line))

    def on_json_planned(self, event: Match) -> None:
        change = Change(event["json_action"], self._scanner.line())
        notes = event.string[event.end() : self._scanner.end].partition("\n")[0]
        change.reason = reason_for(notes)
        change.moved_from = moved_from(notes)
        self.tracker.plan_change(event["address"], change, "")

    def on_legacy_planned(self, event: Match) -> None:
        run = self.tracker.current
        is_within_diff = event[0].count(" ") > 3
        if run and run.planning and not run.planned and not is_within_diff:
            action = events.LEGACY_ACTIONS.get(_without_margin(event).split()[0], "replace")
            diff = event.string[event.end() : self._scanner.end]
            change = planned_change(action, self._scanner.line(), diff)
            self.tracker.plan_change(from_011_address(event["legacy_address"]), change, diff)

    def on_plan_summary(self, event: Match) -> None:
        added, changed, destroyed = event.group("to_add", "to_change", "to_destroy")
        self.tracker.plan_summary((int(added), int(changed), int(destroyed)))
        if (run := self.tracker.current) and event.string.startswith(". Actions: ", event.end()):
            rest = event.string[event.end() : self._scanner.end]
            side_changes.add_remaining_actions(run, rest, self._scanner.line())

    def on_deferred(self, event: Match) -> None:
        deferred = SideChange("deferred", event["deferred_address"], self._scanner.line())
        self.tracker.open().side_changes.append(deferred)

    def _add_side_changes(self, found: list[SideChange]) -> None:
        if self.tracker.current:
            self.tracker.current.side_changes += found

    def on_no_changes(self, event: Match) -> None:
        self.tracker.no_changes()
        self.tracker.is_partial |= event[0].endswith("still")  # as only a refresh-only plan says

    def on_output_changes(self, event: Match) -> None:
        self.tracker.output_changes()
        diff = event.string[event.end() : self._scanner.end]
        self._add_side_changes(side_changes.outputs_in(diff, self._scanner.line()))

    def on_refresh_only(self, event: Match) -> None:
        self.tracker.plan().planned = True
        self.tracker.is_partial = True

    def on_planning_failed(self, event: Match) -> None:
        self.tracker.planning_failed()

    def on_plan_end(self, event: Match) -> None:
        self._shell.note_engine()
        self.tracker.plan_end(saved="Note: " not in event[0])

    # Applies

    def on_prompt(self, event: Match) -> None:
        self.tracker.open().command = _apply_or_destroy(event)

    def on_progress(self, event: Match) -> None:
        lines = events.PROGRESS_LINE.findall(event[0])
        numbers = self._scanner.lines(len(lines))
        for line, (address, said) in zip(numbers, lines, strict=True):
            if address:
                self.tracker.progress(from_011_address(address), line, _step(said))
        run = self.tracker.current
        if run and run.applying:
            run.progressed = True

    def on_provisioning(self, event: Match) -> None:
        self.tracker.provisioning(event["address"])

    def on_logged_change(self, event: Match) -> None:
        """Start a change, since TF_LOG without the console still shows what was attempted."""
        address, action = event.group("applied_address", "logged_action")
        run = self.tracker.current
        if action in ("NoOp", "Read") or (run and run.failed):
            return
        change = self.tracker.apply().changes.get(address)
        if change is None or change.status == "planned":
            action = _LOGGED_ACTIONS.get(action, "replace")
            self.tracker.progress(address, self._scanner.line(), Step(action, "started"))

    def on_complete(self, event: Match) -> None:
        self._shell.note_engine()
        self.tracker.complete(_apply_or_destroy(event), _counts(event[0]))

    def on_cancelled(self, event: Match) -> None:
        self.tracker.cancel(_apply_or_destroy(event))

    # Imports and refreshes

    def on_importing(self, event: Match) -> None:
        self.tracker.announce("import")
        self._note_sign()

    def on_imported(self, event: Match) -> None:
        if self.tracker.current:
            self._note_sign()
        self.tracker.refresh_end()

    on_outputs = on_imported

    # Tests

    def on_test_progress(self, event: Match) -> None:
        self.tracker.test().failed |= event[0].endswith("fail")

    def on_test_summary(self, event: Match) -> None:
        self.tracker.test_end(passed=event["test_verdict"] == "Success")

    def on_go_test(self, event: Match) -> None:
        """End the acceptance test above. Other Go tests, as Terratest's, show each apply whole."""
        verdict = event["go_verdict"]
        if self.tracker.testing and verdict:
            self.tracker.test_end(passed=verdict != "FAIL")
        if self.tracker.testing or _ACCEPTANCE_TEST.match(event["go_name"]):
            self.tracker.announce(None if verdict else "test")

    def on_failed_step(self, event: Match) -> None:
        self.tracker.end_if_failed()  # a test stops at its first failed step
        self.tracker.test().failed = True

    def on_failed_cleanup(self, event: Match) -> None:
        self.tracker.test().failed = True

    # Inconsistencies

    def on_heading(self, event: Match) -> None:
        self._read_under(event["heading_text"], event.end("heading_text"))

    def on_lone_heading(self, event: Match) -> None:
        self._read_under(_without_margin(event), event.end())

    def on_detail(self, event: Match) -> None:
        """Read a detail whose heading is lost, or was parted from it by other output."""
        run, heading = self.tracker.current, self._awaiting_detail
        if not (run and run.inconsistencies and run.inconsistencies[-1] is heading):
            heading = None
        found = read_detail(flatten(self._detail(event.start())), heading.kind if heading else None)
        if not found or not found.address:
            return
        if run and heading:
            run.inconsistencies.pop()
            found.line = heading.line
        else:
            found.headless = True
        self._add_inconsistency(found)

    on_detail_from_address = on_detail

    def on_tolerated(self, event: Match) -> None:
        """Read each bullet of a tolerated warning as an inconsistency."""
        kind = "invalid_plan" if event["tolerated_what"] == "invalid plan" else "result_after_apply"
        provider = provider_name(event["tolerated_provider"])
        bullets = list(read_bullets(event.string, event.end(), self._scanner.end))
        for position, path, symptom in bullets or [(event.start(), None, "other")]:
            found = Inconsistency(kind, event["tolerated_address"], provider, path, symptom)
            found.tolerated, found.line = True, self._scanner.line(position)
            self.tracker.inconsistency(found)

    def on_logged_error(self, event: Match) -> None:
        summary = event["vertex_summary"].strip()
        line = self._scanner.line()
        address = event["vertex"].replace('\\"', '"').partition(" (")[0]
        if heading := _HEADING.match(summary):
            self.echoes.append(Inconsistency(events.HEADINGS[heading[0]], address, line=line))
        else:
            self.tracker.open().logged_errors.append(error_about(address, summary, line))

    def on_provisioner_quote(self, event: Match) -> None:
        self._provisioner_quotes += 1

    def _read_under(self, heading: str, start: int) -> None:
        for complaint in read_complaints(self._detail(start), events.HEADINGS[heading]):
            found = complaint.at(self._scanner.line())
            self._add_inconsistency(found)
            self._awaiting_detail = None if found.address else found

    def _detail(self, start: int) -> str:
        """The present event's text from `start` on, which may show the engine."""
        block = self._scanner.take_detail(start)
        if "will still save" in block and "OpenTofu" in block:
            self.tracker.engine = "opentofu"
        return block

    def _add_inconsistency(self, found: Inconsistency) -> None:
        run = self.tracker.current
        follows_provisioner = run and run.errors and "provisioner" in run.errors[-1].summary
        if self._provisioner_quotes and follows_provisioner:
            self._provisioner_quotes -= 1  # a failed provisioner's error repeats its output
            return
        found.line = found.line or self._scanner.line()
        self.tracker.inconsistency(found)

    # Errors up to 0.11

    def on_mismatch(self, event: Match) -> None:
        address = self._with_module_path(event["address"] or event["dashed_address"])
        self._awaiting_reason = new_mismatch(address)
        self.tracker.engine = "terraform"
        self._add_inconsistency(self._awaiting_reason)

    on_dashed_mismatch = on_mismatch

    def on_logged_mismatch(self, event: Match) -> None:
        self._awaiting_reason = new_mismatch(event["logged_address"])
        self._awaiting_reason.line = self._scanner.line()
        self.echoes.append(self._awaiting_reason)

    def on_mismatch_reason(self, event: Match) -> None:
        mismatch, self._awaiting_reason = self._awaiting_reason, None
        if mismatch is None:
            mismatch = new_mismatch(event["reason_address"])
            self._add_inconsistency(mismatch)
        add_mismatch_reason(mismatch, event["reason"])

    def on_legacy_error(self, event: Match) -> None:
        if "[DEPRECATED]" in event[0]:  # up to 0.10, warnings are listed as errors are
            self._add_warning(_without_margin(event), event)
            return
        run = self.tracker.current
        if not run or not run.failed:
            return
        address, _, summary = _without_margin(event).partition(": ")
        if _NESTED_ERRORS.match(summary):
            self._parent_address = address
        else:
            address = from_011_address(self._with_module_path(address))
            self.tracker.error(error_about(address, summary, self._scanner.line()))

    def _with_module_path(self, address: str) -> str:
        """The full address of a nested error, which only the line above it gives."""
        parent, self._parent_address = self._parent_address, ""
        return parent if from_011_address(parent).endswith(from_011_address(address)) else address

    # Other errors

    def on_error(self, event: Match) -> None:
        summary = (event["summary"] or event[0]).strip()
        if summary.startswith("Error applying plan"):
            self.tracker.apply().failed = True
            self.tracker.engine = "terraform"
            return
        text, start = event.string, event.start()
        is_cut_heading = event.end() == len(text) and any(
            heading.startswith(summary) for heading in events.HEADINGS
        )
        if is_cut_heading or _FROM_WRAPPER.match(summary):
            return
        is_boxed = _is_boxed(event)
        # A heading of several lines, as AWS's about credentials, may quote an error in its box.
        is_open = is_boxed and not LOCATED.search(text, start, self._scanner.end)
        if is_open and _INNER_ERROR.match(text, self._scanner.end):
            self._scanner.extend(self._scanner.end + 1)
        block = text[start : min(self._scanner.end, start + 20_000)]
        if is_boxed or self.tracker.engine_is_running() or _FROM_ENGINE.search(block):
            if (run := self.tracker.current) and run.errors and not run.retold:
                run.retold = bool(_WRAPPERS_WORDS.search(text, max(start - 300, 0), start))
            self._add_error(summary, block.partition(summary)[2])

    on_legacy_failure = on_error

    def on_empty_error(self, event: Match) -> None:
        """Read an error whose provider began its message with a newline."""
        if _is_boxed(event) and self._scanner.end >= event.end("next_line"):
            block = event.string[
                event.end("next_line") : min(self._scanner.end, event.end() + 20_000)
            ]
            self._add_error(event["next_line"].strip(), block)

    def on_failed_hook(self, event: Match) -> None:
        self.tracker.error(OtherError("a Terragrunt hook failed", None, self._scanner.line()))

    def on_box_end(self, event: Match) -> None:
        """Do nothing: the event is only there to end the message above it."""

    def _add_error(self, heading: str, block: str) -> None:
        run = self.tracker.current
        applying = bool(run and run.applying)
        error = read_error(heading, block, self._scanner.line(), applying=applying)
        # Before 0.15 an error names only the resource block, which may have one instance at work.
        if run and not error.address and (resource := resource_block(block)):
            error.address = instance_at_work(run, resource)
        if error.category == "stale_plan":  # only an apply says so
            self.tracker.open().command = "apply"
        self.tracker.error(error)

    # Warnings, which wait for the current run, or for the next if `init` or `validate` gave them

    def on_warning(self, event: Match) -> None:
        self.tracker.is_partial |= bool(_TARGETED.match(event["warning_text"]))
        self._add_warning(event["warning_text"].strip(), event)
        if event["warning_text"].startswith(side_changes.FAILED_CHECK):
            block = event.string[event.end() : self._scanner.end]
            self._add_side_changes(side_changes.checks_in(block, self._scanner.line()))

    def on_compact_warnings(self, event: Match) -> None:
        self.tracker.is_partial |= bool(_TARGETED.search(event[0]))
        if side_changes.FAILED_CHECK in event[0]:
            block = event[0].partition(side_changes.FAILED_CHECK)[2].partition("\n- ")[0]
            self._add_side_changes(side_changes.checks_in(block, self._scanner.line()))
        for position, found in deprecations.read_compact_warnings(event[0]):
            found.line = self._scanner.line(event.start() + position)
            self.tracker.directory.warnings.append(found)
            self._note_sign()

    def _add_warning(self, heading: str, event: Match) -> None:
        text, start = event.string, event.end()
        block = text[start : min(self._scanner.end, start + deprecations.MAX_LENGTH)]
        # CI systems and other tools print warnings too, and do not box or locate them.
        is_marked = _is_boxed(event) or LOCATED.search(block)
        if not (is_marked or deprecations.is_known_heading(heading)):
            return
        self._note_sign()
        if found := deprecations.read_warning(heading, block):
            found.line = self._scanner.line()
            found.folded = deprecations.count_folded(text, start)
            self.tracker.directory.warnings.append(found)

    # Modules

    def on_module_download(self, event: Match) -> None:
        module = read_source(event["package"], event["package_version"])
        self.tracker.module(event["downloaded_call"], module)

    def on_module_directory(self, event: Match) -> None:
        call, known = event["installed_call"], self.tracker.directory.modules
        # Anywhere else, such a line is an item of some other list.
        is_expected = self.tracker.initialising or call.partition(".")[0] in known
        if is_expected and not self.tracker.current:
            self.tracker.module(call, installed_in(event["module_path"], call, known))

    def on_legacy_module(self, event: Match) -> None:
        module = read_source(event["legacy_source"], event["found_version"])
        self.tracker.module(event["legacy_call"].replace(".module.", "."), module)

    def on_root_download(self, event: Match) -> None:
        """Note the root module's version. Terragrunt says the same when it copies a local one."""
        module = read_source(event["root_source"])
        if module.version:
            self.tracker.module(None, module)

    # Engines and providers

    def on_engine(self, event: Match) -> None:
        self.tracker.engine = "opentofu" if "OpenTofu" in event[0] else "terraform"
        self.tracker.initialising = False
        self._note_sign()

    def on_engine_version(self, event: Match) -> None:
        self.on_engine(event)
        self.tracker.engine_version = event["version"]

    def on_banner(self, event: Match) -> None:
        self.tracker.close()
        self.on_engine(event)
        self.tracker.engine_version = event["banner_version"]
        self.tracker.prints_records = not event[0].endswith(f"v{event['banner_version']}")
        if rest_of_line := event.string[event.end() : self._scanner.end].partition("\n")[0]:
            self._note_providers(rest_of_line)

    def on_logged_banner(self, event: Match) -> None:
        self.tracker.close()
        self.on_engine(event)
        self.tracker.engine_version = event["logged_version"]

    def on_init(self, event: Match) -> None:
        self.tracker.init()
        self._shell.note_engine()

    def on_installed(self, event: Match) -> None:
        if versions := provider_versions(event[0]):
            self.tracker.install(versions)
            self._note_sign()

    on_json_installed = on_installed

    def on_provider_line(self, event: Match) -> None:
        self._note_providers(event[0])

    on_provider_bullet = on_provider_crash = on_provider_source = on_provider_line
    on_logged_plugin = on_logged_search = on_logged_selection = on_provider_line

    def _note_providers(self, line: str) -> None:
        for name, version in provider_versions(line[:2000]).items():
            self.tracker.provider(name, version)
            if "provider" in line:
                self._note_sign()

    def _note_sign(self) -> None:
        self.first_sign = self.first_sign or self._scanner.line_and_time()

    # What wrappers say

    def on_shell(self, event: Match) -> None:
        verb, options = event.group("verb", "options")
        self.tracker.change_directory(self._shell.place(event["chdir"] or ""))
        self._shell.note_engine()
        self._announce(verb, options)
        self.tracker.initialising = verb in ("init", "validate")
        # The engine says nothing when the workspace is selected already.
        if verb == "workspace" and (selected := _SELECT.match(options)):
            self.tracker.select(selected[1])

    def on_cd(self, event: Match) -> None:
        run = self.tracker.current
        if run and run.listing:  # a line of a script that the plan shows
            return
        if run or self.tracker.initialising:
            self._shell.note_engine()
        self._shell.cd(event["cd_to"], opens_step=_without_margin(event).startswith("Run "))
        if self._shell.place() != self.tracker.directory.name:
            self.tracker.change_directory(self._shell.place())
        if command := _COMMAND.match(event["after_cd"] or ""):
            self.on_shell(command)

    def on_job(self, event: Match) -> None:
        if event["job_name"] != self.tracker.job:
            self._shell = Shell()
            self.tracker.begin_job(event["job_name"])

    def on_stack(self, event: Match) -> None:
        self.tracker.enter_stack(event["stack_path"].strip("/") or None)

    def on_switched(self, event: Match) -> None:
        self.tracker.select(event["selected"])

    def on_logged_command(self, event: Match) -> None:
        self._announce(event["argument"], event["logged_options"])
        if self.tracker.announced:
            self.tracker.open().logged = True

    def _announce(self, verb: str, options: str) -> None:
        """Note what a command line says of the next run."""
        is_destroy = verb == "apply" and _DESTROY_OPTION.search(options)
        self.tracker.announce("destroy" if is_destroy else verb)
        self.tracker.is_partial = bool(_PARTIAL_OPTION.search(options))
        self.tracker.asks_for_records = bool(_JSON_OPTION.search(options))

    def on_atlantis(self, event: Match) -> None:
        if event["atlantis_verb"]:
            self._atlantis_command = event["atlantis_verb"].lower()
        if event["dir"]:
            suffix = "" if event["workspace"] == "default" else f":{event['workspace']}"
            self.tracker.move_to(event["project"] or event["dir"] + suffix)
            self.tracker.announce(self._atlantis_command)

    def on_hcp_link(self, event: Match) -> None:
        self.tracker.move_to(event["hcp_workspace"])
        self.tracker.url = _without_margin(event)

    def on_gitlab_limit(self, event: Match) -> None:
        self.cut_off = "GitLab's size limit cut off the end"


def _without_margin(event: Match) -> str:
    """An event's text, less what stands before it on its line."""
    return event[0][1:].lstrip(events.MARGIN)


def _apply_or_destroy(event: Match) -> str:
    return "destroy" if "Destroy" in event[0] or event[0].endswith("destroy") else "apply"


def _is_boxed(event: Match) -> bool:
    """Whether the top of a box is on the line above the event."""
    return bool(_BOX_TOP.search(event.string, max(event.start() - 6, 0), event.start()))


@lru_cache(maxsize=4096)
def _step(said: str) -> Step:
    """What a line of progress says after its address, like `: Creation complete after 1m2s`."""
    words, _, elapsed = said.rpartition(": ")[2].partition(" after ")
    parts = re.findall(r"(\d+(?:\.\d+)?)(ms|[hms])", elapsed)
    scale = {"h": 3600, "m": 60, "s": 1, "ms": 0.001}
    seconds = sum(float(number) * scale[unit] for number, unit in parts) if parts else None
    return Step(*events.PROGRESS_WORDS[words], seconds, bool(_DEPOSED.match(said)))


@lru_cache(maxsize=1024)
def _counts(summary: str) -> Counts:
    """The numbers in a text like `1 added, 0 changed, 0 destroyed`."""
    counts = {word: int(number) for number, word in re.findall(r"(\d{1,12}) (\w+)", summary)}
    return counts.get("added"), counts.get("changed"), counts.get("destroyed")


HANDLERS = {event.name: getattr(Reader, f"on_{event.name}") for event in events.EVENTS}
# The events that would start or end a run, were they not within a test.
_STAGES = {
    "complete",
    "deferred",
    "execution_plan",
    "imported",
    "importing",
    "json_planned",
    "locking",
    "logged_banner",
    "logged_command",
    "no_changes",
    "output_changes",
    "outputs",
    "plan_end",
    "plan_start",
    "plan_summary",
    "planned",
    "planning_failed",
    "progress",
    "refresh_for_plan",
    "refresh_only",
    "refreshing",
}
