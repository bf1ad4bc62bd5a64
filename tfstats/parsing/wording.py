"""The lines of engine output that matter, each beside an example.

The sentences inside an inconsistency are in `complaints.py`.
"""

import re

from tfstats.addresses import ADDRESS, QUOTED
from tfstats.versions import VERSION

HEADINGS = {
    "Provider produced inconsistent final plan": "final_plan",
    "Terraform produced inconsistent final plan": "final_plan",
    "OpenTofu produced inconsistent final plan": "final_plan",
    "Provider produced inconsistent result after apply": "result_after_apply",
    "Provider produced invalid plan": "invalid_plan",
    "Provider returned invalid result object after apply": "invalid_result",
}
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
STEPS = {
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

MARGIN = " \t>*_`•"  # what Markdown may put before a line
HEADING = "|".join(HEADINGS)
ENGINE = "[TO](?:erraform|penTofu)"
DEPOSED = r"(?: \(deposed[^)\n]{0,40}\)|)"
LEVEL = r"\[[A-Z]{4,5}\] ++"
_DETAIL_OPENERS = (
    r"When\s+(?:expanding\s+the\s+plan|applying\s+(?:the\s+)?changes\s+to)\b",
    r"After\s+(?:the\s+apply\s+operation,|applying\s+a\s+\w+\s+plan,)",
    r'Provider\s+\\?"\S+\s+(?:planned\s+an?\s|has\s+indicated|returned\s+a\s+value\s+for)',
)
DETAIL = "|".join(_DETAIL_OPENERS)
TOLERATED = (
    rf"Provider (?P<tolerated_provider>{QUOTED}|\S+) produced an (?P<tolerated_what>invalid plan"
    rf"|unexpected new value)\s+for\s+(?P<tolerated_address>{ADDRESS}), but we are tolerating it"
)
PLANNED = rf"# (?P<planned_address>{ADDRESS}){DEPOSED} (?P<will>{'|'.join(PLANNED_ACTIONS)})"
PLAN_SUMMARY = (
    r"Plan: (?:\d+ to import, )?(?P<to_add>\d{1,12}) to add, (?P<to_change>\d{1,12}) to change, "
    r"(?P<to_destroy>\d{1,12}) to destroy"
)
APPLY_SUMMARY = r"[AD](?:pply|estroy) complete! Resources: (?P<apply_counts>[\w ,]{0,99} destroyed)"
STEP = "|".join(map(re.escape, STEPS))
PLAN_HEADING = rf"{ENGINE} (?:used the selected|will perform the following|planned the following)"


def from_margin(event: re.Match[str]) -> str:
    """An event's text, less what stands before it on its line."""
    return event[0][1:].lstrip(MARGIN)


def nameless(pattern: str) -> str:
    """The pattern with no capturing groups."""
    return re.sub(r"(?<!\\)\((?:\?P<\w+>|(?!\?))", "(?:", pattern)


# Progress is most of a large apply, so it is read in bulk, out of one event.
STEP_LINE = re.compile(rf"\n[{MARGIN}]*+({ADDRESS}){DEPOSED}: ({STEP})(?: after ([\dhms.]++)|)")

_DIFF_LINES = r"(?:\n++ {4,}+[-+~{}\])].*+)*"
_INSTALLING = r"- (?:Install|Using|Detected previously|Downloading plugin for).{0,2000}+"

# `re` rules a pattern out at a glance only if it starts with a letter or a set of them, which is
# why some are spelt like `[AD](?:pply|estroy)`.
_EVENTS: list[tuple[str, str]] = [
    # `# aws_instance.web will be created`, and as much of its diff as is plain to see
    ("planned", rf"{PLANNED}.*+(?:\n... resource .*+|){_DIFF_LINES}(?:\n ++# \(.*+{_DIFF_LINES})*"),
    # `aws_instance.web: Creating...` with the like lines below, and all else after an address
    (
        "resource",
        rf"(?P<address>{ADDRESS}){DEPOSED}(?:"
        rf": (?:(?:{STEP}).*+(?:\n[a-z][^\n :]*+: (?:Creat|Modif|Destr|Still).*+)*(?P<progress>)"
        r"|(?:Refreshing state\.\.\.|Preparing import)(?P<refreshing>)"
        r"|Plan to (?P<json_action>\w+)(?P<json_planned>)"  # -json
        r"|(?:\S{1,400}: )?diffs didn't match during apply(?P<mismatch>))"  # 0.11
        r"| \([\w-]+-exec\): [│ ]*Error: Provider (?P<provisioner_quote>)"
        r"|\s+to\s+include\s+new\s+values\s+learned(?P<headless_address>))",
    ),
    # `Error: Provider produced inconsistent final plan`, with the start of its detail
    (
        "heading",
        rf"Error: (?:[ │]*+Error:)? *+\**(?P<title>{HEADING})"
        r'(?:[\s.:*`│]*+(?:When|After|Provider \\?"))?',
    ),
    ("error", r'Error: ++(?P<summary>[^\s│╷].*)(?:\s++Provider ")?'),
    ("error", r"Error (?:applying plan|running plan|refreshing state):"),  # up to 0.10
    ("boundary", r"Warning: "),
    ("boundary", r"╵"),
    # The same with the word `Error` lost, or the whole heading
    *(("lone_title", rf"{title}(?=[.:*` ]*+(?:\n|\Z|When|After|Provider))") for title in HEADINGS),
    *(("detail", opener) for opener in _DETAIL_OPENERS),
    # 0.11: `Resource ID: a.b.0`, then `Mismatch reason: attribute mismatch: ami`
    ("mismatch_reason", r"Resource ID: (?P<mismatched>\S+)\s+Mismatch reason: (?P<reason>.*)"),
    ("plan_summary", PLAN_SUMMARY),
    ("plan_summary", r"No changes\. (?:Your infra|Infrastructure is|No objects need)"),
    ("plan_summary", r"Changes to Outputs:"),
    ("apply_summary", rf"{APPLY_SUMMARY}"),
    ("plan_start", rf"{PLAN_HEADING}"),
    ("plan_start", r"An execution plan has been generated"),  # up to 0.14
    ("plan_command", r"Refreshing Terraform state in-memory prior to plan"),  # up to 0.13
    ("plan_end", r"Saved the plan to:"),
    ("plan_end", r"This plan was saved to:"),
    ("plan_end", r"Note: You didn't (?:use the -out|specify an \"-out)"),
    ("prompt", r"Do you (?:want to perform these actions|really want to destroy)"),
    ("cancelled", r"Apply (?:cancelled|discarded)\."),
    ("cancelled", r"Destroy cancelled\."),
    (
        "init",
        r"Initializing (?:the backend|provider plugins|modules|HCP Terraform|Terraform Cloud)",
    ),
    # `Terraform v1.5.7`; without the `v` it opens a -json run
    ("banner", rf"{ENGINE} (?P<v>v?)(?P<banner_version>{VERSION})"),
    # As 0.11 reports it, and as the templates of bug reports ask for it
    (
        "engine_version",
        r"[-TtO](?: [TO])?(?:erraform|penTofu)[ _][Vv]ersion[:*]++ ++[`*]*+"
        rf"(?:{ENGINE} )?v?(?P<version>{VERSION})",
    ),
    ("engine", rf"{ENGINE} (?:has (?:been|compared|created)|detected|acquires|does not)"),
    # `- Installed hashicorp/aws v5.1.0`; up to 0.12, `- Downloading plugin for provider "aws"`
    ("installed", rf"{_INSTALLING}(?:\n{_INSTALLING}){{0,20}}"),
    # `+ provider registry.terraform.io/hashicorp/aws v5.1.0`, `+ provider.aws v2.1.0`
    ("listed", r"[-+] provider[ .].*"),
    ("listed", r"provider[ .]\S+ v\d.*"),
    ("listed", r"Stack trace from the terraform-provider-.*"),
    ("listed", r"[a-zA-Z][\w.-]*+/[\w/-]++ v\d.*"),
    # 0.11's plan: `-/+ aws_instance.web (new resource required)`
    (
        "legacy_planned",
        rf"[-+~<](?:/\+|=)? (?P<legacy_address>{ADDRESS})(?= \(\w| *\n)",
    ),
    ("mismatch", rf"- (?P<dashed>{ADDRESS}): (?:\S{{1,400}}: )?diffs didn't match during apply"),
    # 0.11: `* aws_instance.web: timeout while waiting`
    ("legacy_error", r"[a-z](?<=\* .)[\w-]*+\.[\w.\[\]-]++: .+"),
    ("tolerated", rf"[\[P](?:[A-Z]{{4,5}}\] ++P)?{TOLERATED[1:]}"),
    # TF_LOG
    (
        "logged",
        rf"{LEVEL}(?:"
        rf"{ENGINE} version: (?P<logged_version>{VERSION})(?P<logged_banner>)"
        r'|CLI command args: \[\]string\{"(?P<argument>\w+)(?P<logged_command>)'
        rf"|(?P<applied>{ADDRESS}): applying the planned (?P<go_action>\w+)(?P<logged_change>)"
        rf'|vertex "(?P<vertex>.{{1,999}}?)" error: (?P<vertex_summary>.*)(?P<logged_error>)'
        r"|root.{0,300}?err: (?P<logged_address>\S+): diffs didn't match(?P<logged_mismatch>)"
        r"|(?:(?:provider|plugin|using).{0,300}?terraform-provider-[^\s:]{1,200}+"
        r"|getproviders\S+ found \S+ \S+(?= for \S+ at \.terraform/)"
        r"|Config\.VerifyDependencySelections.{0,300})(?P<plugin>))",
    ),
    # A shell or CI system announcing the command: `$ terraform apply tfplan`
    (
        "shell",
        r"[$+R\[](?: |un |unning command |command\])(?:\S*/)?(?:terraform|tofu|terragrunt)"
        r"(?:-bin)?(?: -chdir=\S+)? (?P<verb>plan|apply|destroy|init)\b",
    ),
    # Atlantis: ``Ran Apply for dir: `vpc` workspace: `default` ``
    (
        "atlantis",
        r"[R#](?:an (?P<comment>Plan|Apply) for |#{1,3} \d+\. )"
        r"(?:project: `(?P<project>[^`\n]+)` )?"
        r"(?:dir: `(?P<dir>[^`\n]+)` workspace: `(?P<named>[^`\n]+)`|\d+ projects)",
    ),
    ("hcp", r"https://[\w.:-]+/app/[\w-]+/(?:workspaces/)?(?P<hcp_name>[\w-]+)/runs/run-\w+"),
    ("cut_off", r"Job's log exceeded limit of"),
]
_HAS_OWN_NAMES = ("resource", "logged")
# Prose and a plan's attribute lines, the bulk of a log, are ruled out first.
_NO_EVENT = r'[a-oq-su-z][a-z]*+[ ,]|[-+~] [\w"]++ ++=|This is'
# The group that closes last names the event.
EVENT = re.compile(
    rf"\n[{MARGIN}]*+(?=[-+~<#$╵\[A-Za-z])(?!{_NO_EVENT})(?:"
    + "|".join(
        pattern if name in _HAS_OWN_NAMES else f"{pattern}(?P<{name}__{index}>)"
        for index, (name, pattern) in enumerate(_EVENTS)
    )
    + ")"
)

# A quoted value, which the engine may wrap but never splits with a blank line.
STRING_VALUE = re.compile(
    r'StringVal\("[^"\\\n]*+(?:(?:\\.|\n(?![ \t]*+\n|This is a bug in the))[^"\\\n]*+)*"\)'
)
