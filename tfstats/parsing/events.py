"""The lines of engine output that matter, and the scanner that finds them.

To read a new line, add it to `EVENTS`, and give `reader.Reader` a method `on_<its name>`.
The sentences inside an inconsistency are in `inconsistency.py`.
"""

import re
from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime
from itertools import groupby
from typing import NamedTuple

from tfstats.common.addresses import ADDRESS, QUOTED
from tfstats.common.versions import VERSION
from tfstats.parsing.text import BOTTOM, Clock, Passage


class Event(NamedTuple):
    """A kind of line. Its name, and those of its pattern's groups, are unique among all events."""

    name: str
    pattern: str
    example: str
    versions: str = "all"  # of Terraform
    after: str = ""  # a pattern that comes first, matched once for neighbours that share it


# The heading of an inconsistency, and its kind.
HEADINGS = {
    "Provider produced inconsistent final plan": "final_plan",
    "Terraform produced inconsistent final plan": "final_plan",
    "OpenTofu produced inconsistent final plan": "final_plan",
    "Provider produced inconsistent result after apply": "result_after_apply",
    "Provider produced invalid plan": "invalid_plan",
    "Provider returned invalid result object after apply": "invalid_result",
}
# What follows an address in a plan, and its action.
PLANNED_ACTIONS = {
    "will be created": "create",
    "will be updated": "update",
    "will be destroyed": "delete",
    "will be read": "read",
    "will be imported": "import",
    "will be replaced": "replace",
    "must be replaced": "replace",
    "is tainted": "replace",
    "has moved to": "move",
    "will no longer be managed": "remove",
    "will be removed from": "remove",
}
LEGACY_ACTIONS = {"+": "create", "~": "update", "-": "delete", "-/+": "replace", "<=": "read"}
# What follows an address during an apply: the action, and the status that it has reached.
PROGRESS_WORDS = {
    "Creating...": ("create", "started"),
    "Modifying...": ("update", "started"),
    "Destroying...": ("delete", "started"),
    "Reading...": ("read", "started"),
    "Importing...": ("import", "started"),
    "Still creating...": ("create", "ongoing"),
    "Still modifying...": ("update", "ongoing"),
    "Still destroying...": ("delete", "ongoing"),
    "Creation complete": ("create", "done"),
    "Modifications complete": ("update", "done"),
    "Destruction complete": ("delete", "done"),
    "Read complete": ("read", "done"),
    "Import complete": ("import", "done"),
    "Creation errored": ("create", "failed"),  # these three in -json only
    "Modifications errored": ("update", "failed"),
    "Destruction errored": ("delete", "failed"),
}

# Parts of patterns. `unwrap` uses the public ones to find messages in the middle of a line.
# `(?:x|)` is quicker than `(?:x)?`, and is used where a pattern meets most lines.
MARGIN = " \t>*_`•"  # what Markdown may put before a line
JOB_MARK = "##[job]"  # `unwrap` writes it where the next CI job begins
HEADING = "|".join(HEADINGS)
PROGRESS = "|".join(map(re.escape, PROGRESS_WORDS))
ENGINE = "(?:Terraform|OpenTofu)"
# After an address: `(deposed object 1a2b)`, or the name that CDKTF adds. Never a provisioner.
ASIDE = r"(?: \([^)\n]{1,200}+(?<!-exec)\)|)"
LEVEL = r"\[[A-Z]{4,5}\] ++"
_WHEN = r"When\s+(?:expanding\s+the\s+plan|applying\s+(?:the\s+)?changes\s+to)\b"
_AFTER = r"After\s+(?:the\s+apply\s+operation,|applying\s+a\s+\w+\s+plan,)"
_PROVIDER = r'Provider\s+\\?"\S+\s+(?:planned\s+an?\s|has\s+indicated|returned\s+a\s+value\s+for)'
DETAIL = f"{_WHEN}|{_AFTER}|{_PROVIDER}"
TOLERATED = (
    rf"Provider (?P<tolerated_provider>{QUOTED}|\S+) produced an (?P<tolerated_what>invalid plan"
    rf"|unexpected new value)\s+for\s+(?P<tolerated_address>{ADDRESS}), but we are tolerating it"
)
PLANNED = rf"# (?P<planned_address>{ADDRESS}){ASIDE} (?P<will>{'|'.join(PLANNED_ACTIONS)})"
PLAN_START = "(?:used the selected|will perform the following|planned the following)"
PLAN_SUMMARY = (
    r"Plan: (?:\d+ to import, )?(?P<to_add>\d{1,12}) to add, (?P<to_change>\d{1,12}) to change, "
    r"(?P<to_destroy>\d{1,12}) to destroy"
)
_TALLY = r"(?:[\d*]{1,12} [a-z]++, ){0,5}[\d*]{1,12} destroyed"  # CI can mask a number with ***
COMPLETE = rf"(?:Apply|Destroy) complete! Resources: {_TALLY}"
# Messages that prose is unlikely to hold, so that a line's own text starts where they do.
UNMISTAKABLE = (
    DETAIL,
    PLAN_SUMMARY,
    COMPLETE,
    f"{ENGINE} {PLAN_START}",
    rf"(?<![\w.-]){ADDRESS}: (?:{PROGRESS}|Refreshing state)",
)

_RESOURCE = rf"(?P<address>{ADDRESS}){ASIDE}"
_MISMATCH = r": (?:\S{1,400}: )?diffs didn't match during apply"
_NOT_AN_ATTRIBUTE = r"(?!\w++ ++=)"  # as `+ provider = "aws"` in a plan is
_INSTALLING = (
    rf"- {_NOT_AN_ATTRIBUTE}(?:Install|Using|Detected previously|Downloading plugin for)"
    r".{0,2000}+"
)
# What stands before a command: a shell's prompt or trace, or the words of a CI system or a wrapper.
_PROMPT = (
    r"(?:[$%❯] |\+{1,9} |[\w.-]++@[^\n$#%]{1,200}+[$#%] |PS [^\n>]{1,200}+> "
    r"|\[[^\]\n]{1,200}+\] ?[$#] |Run |Running command:? |\[command\]"
    r'|terramate: Executing command ")'
    r"(?:[A-Z_]++=\S*+ ){0,9}"
)
_DIRECTORY = r"""(?:"[^"\n]*+"|'[^'\n]*+'|\S++)"""
_VERB = "plan|apply|destroy|test|init|validate|import|refresh|workspace"
COMMAND = (
    r"(?:\S*[/\\])?(?:terraform|tofu|terragrunt)(?:-bin|\.exe)?(?: with args \[| )"
    rf"""(?:["']?-chdir=(?P<chdir>{_DIRECTORY}) )?(?P<verb>{_VERB})\b(?P<options>.*)"""
)
_FOLDER = r"""(?:"[^"\n]*+"|'[^'\n]*+'|[^\s;)]++)"""
_CALL = r"[\w-]++(?:\.[\w-]++){0,50}"  # of a module, as in `service.db`
_SOURCE = r"\S{1,9999}+"  # which can hold a whole SSH key
_PROVIDER_AT = r"[\w.-]++/[\w/-]++ v\d"
_TEST_FILE = r"[\w./\\-]++(?:(?<=test\.hcl\.\.\.)|(?<=test\.json\.\.\.))"
# Diffs, refreshes and progress are most of a large run, so one match takes in many lines of them.
_DIFF_LINES = r"(?:\n++ {4,}+[-+~{}\])].*+)*"
_DIFF = rf"(?:\n... resource .*+|){_DIFF_LINES}(?:\n ++# \(.*+{_DIFF_LINES})*"
_REFRESHING = r"(?:Refreshing state\.\.\.|Preparing import)"
_MORE_REFRESHING = r"(?:\n[a-z][^\n :]*+: Refreshing state.*+)*"
_MORE_PROGRESS = r"(?:\n[a-z][^\n :]*+: (?:Creat|Modif|Destr|Still).*+)*"

# Where two events fit a line, the earlier one has it.
EVENTS = (
    # About one resource
    Event("planned", rf"{PLANNED}.*+{_DIFF}", "# aws_instance.web will be created", ">= 0.12"),
    Event(
        "progress",
        rf": (?:{PROGRESS}).*+{_MORE_PROGRESS}",
        "aws_instance.web: Creation complete after 2s [id=i-1]",
        after=_RESOURCE,
    ),
    Event(
        "refreshing",
        rf": {_REFRESHING}.*+{_MORE_REFRESHING}",
        "aws_instance.web: Refreshing state... [id=i-1]",
        after=_RESOURCE,
    ),
    Event(
        "importing",
        r": Importing from ID",
        'aws_instance.web: Importing from ID "i-1"...',
        after=_RESOURCE,
    ),
    Event(
        "provisioning",
        r": Provisioning with ",
        "aws_instance.web: Provisioning with 'local-exec'...",
        after=_RESOURCE,
    ),
    Event(
        "json_planned",
        r": Plan to (?P<json_action>\w+)",
        "aws_instance.web: Plan to create",
        after=_RESOURCE,
    ),
    Event(
        "mismatch",
        _MISMATCH,
        "* aws_instance.web: diffs didn't match during apply.",
        "<= 0.11",
        after=_RESOURCE,
    ),
    Event(
        "provisioner_quote",
        r" \([\w-]+-exec\): [│ ]*Error: Provider ",
        "null_resource.a (local-exec): Error: Provider produced inconsistent final plan",
        after=_RESOURCE,
    ),
    Event(
        "detail_from_address",
        r"\s+to\s+include\s+new\s+values\s+learned",
        "aws_instance.web to include new values learned so far during apply,",
        after=_RESOURCE,
    ),
    # Errors. A heading takes in the first word of its detail, which is then no event of its own.
    Event(
        "heading",
        rf"Error: (?:[ │]*+Error:)? *+\**(?P<heading_text>{HEADING})"
        r'(?:[\s.:*`│]*+(?:When|After|Provider \\?"))?',
        "Error: Provider produced inconsistent final plan",
        ">= 0.12",
    ),
    Event(
        "error",
        r'Error: ++(?P<summary>[^\s│╷].*)(?:\s++Provider ")?',
        "Error: Error acquiring the state lock",
    ),
    Event(
        "empty_error",
        r"Error: *+(?=\n(?P<next_line>[^\s│╷╵].*+))",
        "Error: \nA deleted vault still holds the name",
    ),
    Event(
        "legacy_failure",
        r"Error (?:applying plan|running plan|refreshing state):",
        "Error applying plan:",
        "<= 0.10",
    ),
    Event("warning", r"Warning: (?P<warning_text>.{0,2000}).*+", "Warning: Argument is deprecated"),
    Event(
        "compact_warnings",
        r"Warnings:\s*?(?:\n[ \t]*+- .*+(?:\n[ \t]*+(?:on |\(\d).*+|)){1,999}",
        "Warnings:\n\n- Argument is deprecated\n  on main.tf line 5 (and 3 more)",
        ">= 0.12",
    ),
    Event("box_end", BOTTOM, "╵", ">= 0.15"),
    # Inconsistencies that lost the word `Error`, or their whole heading
    Event(
        "lone_heading",
        rf"(?:{HEADING})(?=[.:*` ]*+(?:\n|\Z|When|After|Provider))",
        "Provider produced inconsistent result after apply",
    ),
    Event("detail", f"(?:{DETAIL})", "When applying changes to aws_instance.web, provider"),
    Event(
        "mismatch_reason",
        r"Resource ID: (?P<reason_address>\S+)\s+Mismatch reason: (?P<reason>.*)",
        "Resource ID: aws_instance.web.0\n    Mismatch reason: attribute mismatch: ami",
        "<= 0.11",
    ),
    # The start and end of a plan
    Event("plan_start", PLAN_START, "Terraform will perform the following", after=f"{ENGINE} "),
    Event(
        "execution_plan",
        r"An execution plan has been generated",
        "An execution plan has been generated and is shown below.",
        "<= 0.14",
    ),
    Event(
        "refresh_for_plan",
        r"Refreshing Terraform state in-memory prior to plan",
        "Refreshing Terraform state in-memory prior to plan...",
        "<= 0.13",
    ),
    Event("locking", r"Acquiring state lock\.", "Acquiring state lock."),
    Event("plan_summary", PLAN_SUMMARY, "Plan: 1 to add, 0 to change, 0 to destroy."),
    Event(
        "no_changes",
        r"No changes\. (?:Your infra(?:structure still)?|Infrastructure is|No objects need)",
        "No changes. Your infrastructure matches the configuration.",
    ),
    Event(
        "deferred",
        rf"# (?P<deferred_address>{ADDRESS}) was deferred",
        "# aws_instance.web was deferred",
        ">= 1.9",
    ),
    Event("output_changes", r"Changes to Outputs:", "Changes to Outputs:"),
    Event(
        "refresh_only",
        r"This is a refresh-only plan",
        "This is a refresh-only plan, so Terraform will not take any actions to undo",
        ">= 0.15",
    ),
    Event(
        "planning_failed",
        r"Planning failed\. \w+ encountered",
        "Planning failed. Terraform encountered an error while generating this plan.",
        ">= 1.4",
    ),
    Event(
        "plan_end",
        r"(?:(?:Saved the plan|This plan was saved) to:"
        r"|Note: You didn't (?:use the|specify an) \W?-out)",
        "Saved the plan to: tfplan",
    ),
    # The start and end of an apply or a destroy
    Event(
        "prompt",
        r"(?:Do you want to perform these actions|Would you like to update the \w+ state"
        r"|Do you really want to destroy)",
        "Do you want to perform these actions?",
    ),
    Event("complete", COMPLETE, "Apply complete! Resources: 1 added, 0 changed, 0 destroyed."),
    Event("cancelled", r"(?:Apply|Destroy) (?:cancelled|discarded)\.", "Apply cancelled."),
    # The end of an import or a refresh
    Event("imported", r"Import successful!", "Import successful!"),
    Event("outputs", r"Outputs:(?: \d++|)(?=\n|\Z)", "Outputs:"),
    # The engine's test command, and a provider's acceptance tests
    Event(
        "test_progress",
        rf'(?:{_TEST_FILE}|run "[\w-]++"\.\.\.) (?:in progress|tearing down|pass|fail|skip)',
        "main.tftest.hcl... in progress",
        ">= 1.6",
    ),
    Event(
        "test_summary",
        r"(?P<test_verdict>Success|Failure)! \d++ passed, \d++ failed",
        "Failure! 1 passed, 1 failed.",
        ">= 1.6",
    ),
    Event(
        "go_test",
        r"(?:=== (?:RUN|CONT|NAME)|--- (?P<go_verdict>PASS|FAIL|SKIP):) ++(?P<go_name>Test\w*+)",
        "=== RUN   TestAccInstance_basic",
    ),
    Event(
        "failed_step",
        r"(?:\w++\.go:\d++: Step \d++(?:/\d++|)|Step \d++/\d++),? (?:error|expected an error)",
        "instance_test.go:40: Step 1/2 error: Error running apply: exit status 1",
    ),
    Event(
        "failed_cleanup",
        r"\w++\.go:\d++: Error (?:running post-test destroy|destroying resource!)",
        "testing_new.go:91: Error running post-test destroy, there may be dangling resources",
    ),
    # Engines and providers
    Event(
        "init",
        r"(?:Initializing (?:the backend|provider plugins|modules|HCP Terraform|Terraform Cloud)"
        r"|Upgrading modules\.\.\.)",
        "Initializing the backend...",
    ),
    Event(
        "banner",  # without the `v`, it opens a -json run
        rf"v?(?P<banner_version>{VERSION})",
        "Terraform v1.5.7",
        after=f"{ENGINE} ",
    ),
    Event(
        "engine",
        r"(?:has (?:been|compared|created)|detected|acquires|does not|will perform the actions)",
        "OpenTofu has been successfully initialized!",
        after=f"{ENGINE} ",
    ),
    Event(
        "engine_version",  # as 0.11 reports it, and as the templates of bug reports ask for it
        rf"(?:Terraform|terraform|OpenTofu|- {ENGINE})[ _][Vv]ersion[:*]++ ++[`*]*+"
        rf"(?:{ENGINE} )?v?(?P<version>{VERSION})",
        "Terraform Version: 0.11.7",
    ),
    Event(
        "installed",
        rf"{_INSTALLING}(?:\n{_INSTALLING}){{0,20}}",
        "- Installed hashicorp/aws v5.1.0 (signed by HashiCorp)",
    ),
    Event(
        "json_installed",
        rf"(?:(?:Install(?:ing|ed)|Using|Detected)(?: [a-z:-]++){{0,2}} {_PROVIDER_AT}.*"
        rf"|{_PROVIDER_AT}\S*: Using .*)",
        "Installed provider version: hashicorp/aws v5.1.0 (signed by HashiCorp)",
        ">= 1.9",
    ),
    Event(
        "provider_bullet",
        rf"[-+] {_NOT_AN_ATTRIBUTE}provider[ .].*",
        "+ provider registry.terraform.io/hashicorp/aws v5.1.0",
    ),
    Event("provider_line", r"provider[ .]\S+ v\d.*", "provider.aws v2.1.0"),
    Event(
        "provider_crash",
        r"Stack trace from the terraform-provider-.*",
        "Stack trace from the terraform-provider-aws_v5.1.0_x5 plugin:",
    ),
    Event("provider_source", r"[a-zA-Z][\w.-]*+/[\w/-]++ v\d.*", "hashicorp/aws v5.1.0"),
    # Modules
    Event(
        "module_download",
        rf"Downloading (?P<package>{_SOURCE})(?: (?P<package_version>v?\d[\w.+-]{{0,60}}+))?"
        rf" for (?P<downloaded_call>{_CALL})\.\.\.",
        "Downloading registry.terraform.io/acme/service/aws 2.3.0 for service...",
        ">= 0.12",
    ),
    Event(
        "module_directory",
        rf"- (?P<installed_call>{_CALL}) in (?P<module_path>{_SOURCE}) *+(?=\n|\Z)",
        "- service.db in .terraform/modules/service/db",
        ">= 0.12",
    ),
    Event(
        "legacy_module",
        rf"- module\.(?P<legacy_call>{_CALL})\s++"
        r"(?:Found version (?P<found_version>\d[\w.+-]{0,60}+) of .*+\s++)?"
        r'(?:Getting|Updating) source "(?P<legacy_source>[^"\s]{1,9999}+)"',
        '- module.service\n  Getting source "git::https://example.com/service.git?ref=v2.3.0"',
        "0.11",
    ),
    Event(
        "root_download",
        r"(?:\[terragrunt\] [\d/: ]*+|)Downloading (?:Terraform|OpenTofu)\S*+ configurations from "
        rf"(?P<root_source>{_SOURCE})",
        "Downloading Terraform configurations from git::ssh://example.com/a.git?ref=v1 into ./b",
    ),
    # Plans and errors as lists
    Event(
        "legacy_planned",
        rf"[-+~<](?:/\+|=)? (?P<legacy_address>{ADDRESS})(?= \(\w| *\n)",
        "-/+ aws_instance.web (new resource required)",
        "<= 0.11",
    ),
    Event(
        "dashed_mismatch",
        rf"- (?P<dashed_address>{ADDRESS}){_MISMATCH}",
        "- aws_instance.web: diffs didn't match during apply.",
        "<= 0.11",
    ),
    Event(
        "legacy_error",  # its `* ` is part of the margin
        r"(?<=\* )[a-z][\w-]*+\.[\w.\[\]-]++: .+",
        "* aws_instance.web: timeout while waiting for state",
        "<= 0.11",
    ),
    # TF_LOG
    Event(
        "tolerated",
        rf"(?:{LEVEL}|){TOLERATED}",
        '[WARN]  Provider "aws" produced an invalid plan for aws_eip.a, but we are tolerating it',
        ">= 0.12",
    ),
    Event(
        "logged_banner",
        rf"{ENGINE} version: (?P<logged_version>{VERSION})",
        "[INFO]  Terraform version: 1.5.7",
        after=LEVEL,
    ),
    Event(
        "logged_command",
        r'CLI command args: \[\]string\{"(?P<argument>\w+)(?P<logged_options>.*)',
        '[INFO]  CLI command args: []string{"apply", "tfplan"}',
        after=LEVEL,
    ),
    Event(
        "logged_change",
        rf"(?P<applied_address>{ADDRESS}): applying the planned (?P<logged_action>\w+)",
        "[DEBUG] aws_instance.web: applying the planned Update change",
        after=LEVEL,
    ),
    Event(
        "logged_error",
        r'vertex "(?P<vertex>.{1,999}?)" error: (?P<vertex_summary>.*)',
        '[ERROR] vertex "aws_instance.web" error: Provider produced inconsistent final plan',
        after=LEVEL,
    ),
    Event(
        "logged_mismatch",
        r"root.{0,300}?err: (?P<logged_address>\S+): diffs didn't match",
        "[ERROR] root: eval: *terraform.EvalCompareDiff, err: aws_eip.a: diffs didn't match",
        "<= 0.11",
        after=LEVEL,
    ),
    Event(
        "logged_plugin",
        r"(?:provider|plugin|using).{0,300}?terraform-provider-[^\s:]{1,200}+",
        "[DEBUG] provider: starting plugin: path=terraform-provider-aws_v5.1.0_x5",
        after=LEVEL,
    ),
    Event(
        "logged_search",
        r"getproviders\S+ found \S+ \S+(?= for \S+ at \.terraform/)",
        "[TRACE] getproviders.SearchLocalDirectory: found registry.terraform.io/hashicorp/aws "
        "v5.1.0 for linux_amd64 at .terraform/providers",
        after=LEVEL,
    ),
    Event(
        "logged_selection",
        r"Config\.VerifyDependencySelections.{0,300}",
        "[TRACE] Config.VerifyDependencySelections: provider registry.terraform.io/hashicorp/aws "
        "has 5.1.0 to satisfy",
        after=LEVEL,
    ),
    # What shells and CI systems say
    Event(
        "shell",
        rf"{_PROMPT}{COMMAND}",
        "$ terraform -chdir=stacks/dns apply tfplan",
    ),
    Event(
        "cd",
        rf"{_PROMPT}\(?(?:(?:cd|pushd) (?!=)(?P<cd_to>{_FOLDER})|popd\b)"
        r"(?: ?(?:&&|;) (?P<after_cd>.*)|)",
        "+ cd stacks/dns",
    ),
    Event("job", rf"{re.escape(JOB_MARK)}(?P<job_name>.*)", f"{JOB_MARK}apply (prod)"),
    Event(
        "stack",
        r"terramate: Entering stack in (?P<stack_path>\S++)",
        "terramate: Entering stack in /stacks/dns",
    ),
    Event(
        "failed_hook",
        r'Hook "[^"\n]{1,200}+" .{0,2000}?exited with non-zero exit code',
        'Hook "secrets" (command: ./unseal) exited with non-zero exit code 2:',
    ),
    Event(
        "switched",
        r'(?:Switched|Created and switched) to workspace "(?P<selected>[^"\n]{1,200})"',
        'Switched to workspace "prod".',
    ),
    Event(
        "atlantis",
        r"(?:Ran (?P<atlantis_verb>Plan|Apply|Import) for |##{1,3} \d+\. )"
        r"(?:project: `(?P<project>[^`\n]+)` )?"
        r"(?:dir: `(?P<dir>[^`\n]+)` workspace: `(?P<workspace>[^`\n]+)`|\d+ projects)",
        "Ran Apply for dir: `vpc` workspace: `default`",
    ),
    Event(
        "hcp_link",
        r"https://[\w.:-]+/app/[\w-]+/(?:workspaces/)?(?P<hcp_workspace>[\w-]+)/runs/run-\w+",
        "https://app.terraform.io/app/acme/prod-edge/runs/run-Ab12",
    ),
    Event(
        "gitlab_limit", r"Job's log exceeded limit of", "Job's log exceeded limit of 4194304 bytes."
    ),
)


def _any_of(events: Iterable[Event]) -> str:
    """A pattern for all the events. Each ends in an empty group of its name, for `lastgroup`."""
    branches = []
    for opening, neighbours in groupby(events, key=lambda event: event.after):
        patterns = "|".join(f"{event.pattern}(?P<{event.name}>)" for event in neighbours)
        branches.append(f"{opening}(?:{patterns})" if opening else patterns)
    return "|".join(branches)


# Most lines are spared a trial of every event: blank ones, brackets, and the engine's own prose.
_MID_SENTENCE = r'(?!provider |run "|terraform )[a-z]++[ ,]'
_PROSE = r"This is a bug|The |To |You |If |Due |- Finding "
_MAY_BE_EVENT = rf'(?=[^\n{{}}\]"(.─])(?!{_PROSE}|{_MID_SENTENCE})'
ANY_EVENT = re.compile(rf"\n[{MARGIN}]*+{_MAY_BE_EVENT}(?:{_any_of(EVENTS)})")

# Each line of a `refreshing` event: its address.
REFRESHING_LINE = re.compile(rf"\n(?:[{MARGIN}]*+({ADDRESS}){ASIDE}: {_REFRESHING}|)")
# Each line of a `progress` event: its address, and what is said of it up to any id.
PROGRESS_LINE = re.compile(
    rf"\n(?:[{MARGIN}]*+({ADDRESS})({ASIDE}: (?:{PROGRESS})(?: after [\dhms.]{{1,40}}+|))|)"
)
# A quoted value, which the engine may wrap but never splits with a blank line.
STRING_VALUE = re.compile(
    r'StringVal\("[^"\\\n]*+(?:(?:\\.|\n(?![ \t]*+\n|This is a bug in the))[^"\\\n]*+)*"\)'
)


class Scanner:
    """An event owns the text from `start`, the newline before it, to `end`, the next event."""

    def __init__(self) -> None:
        self.start = 0
        self.end = 0
        self._passage = Passage("", [])
        self._clock = Clock()
        self._counted = self._index = 0  # a position, and the index of its line in the passage

    def scan(self, passage: Passage, clock: Clock) -> Iterator[re.Match[str]]:
        """The match of each event in turn. Its `lastgroup` is the event's name."""
        self._passage, self._clock = passage, clock
        self.end = self._counted = self._index = 0
        # One at a time: a match has room for every group, so a list of them is megabytes long.
        events = ANY_EVENT.finditer(passage.text)
        following = next(events, None)
        while event := following:
            following = next(events, None)
            start = event.start()
            if start >= self.end:  # else `take_detail` took it for part of a value
                self.start = start
                self.end = following.start() if following else len(passage.text)
                yield event

    def line(self, position: int | None = None) -> int:
        """The file's line number of the present event, or of a position. Cheap when in order."""
        position = position or self.start
        passage = self._passage
        if position < self._counted:
            self._counted = self._index = 0
        self._index += passage.text.count("\n", self._counted + 1, position + 1)
        self._counted = position
        return passage.numbers[self._index]

    def lines(self, count: int) -> Sequence[int]:
        """The numbers of the present event's first `count` lines."""
        self.line()
        return self._passage.numbers[self._index : self._index + count]

    def line_and_time(self) -> tuple[int, datetime | None]:
        line = self.line()
        return line, self._clock.at(line)

    def take_detail(self, start: int) -> str:
        """The text from `start` to the next event outside a quoted value, where `scan` resumes."""
        text = self._passage.text
        while text.find("\nThis is a bug", start, self.end) < 0:
            opened = text.rfind('StringVal("', start, self.end)
            value = STRING_VALUE.match(text, opened) if opened >= 0 else None
            if not value or value.end() <= self.end:
                break
            self.extend(value.end())
        return text[start : self.end]

    def extend(self, position: int) -> None:
        """Give the present event all the text up to the first event after `position`."""
        following = ANY_EVENT.search(self._passage.text, position)
        self.end = following.start() if following else len(self._passage.text)
