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
STARTED = {
    "Creating": "create",
    "Modifying": "update",
    "Destroying": "delete",
    "Reading": "read",
    "Importing": "import",
}
FINISHED = {
    "Creation": "create",
    "Modifications": "update",
    "Destruction": "delete",
    "Read": "read",
    "Import": "import",
}

HEADING = "|".join(HEADINGS)
ENGINE = "(?:Terraform|OpenTofu)"
DEPOSED = r"(?: \(deposed[^)\n]{0,40}\))?"
LEVEL = r"\[[A-Z]{4,5}\] ++"
DETAIL = (
    r"When\s+(?:expanding\s+the\s+plan|applying\s+changes\s+to)\b"
    r"|After\s+(?:the\s+apply\s+operation,|applying\s+a\s+\w+\s+plan,)"
    r'|Provider\s+\\?"\S+\s+(?:planned\s+an?\s|has\s+indicated|returned\s+a\s+value\s+for)'
)
TOLERATED = (
    rf"Provider (?P<tolerated_provider>{QUOTED}|\S+) produced an (?P<tolerated_what>invalid plan"
    rf"|unexpected new value) for (?P<tolerated_address>{ADDRESS}), but we are tolerating it"
)
PLANNED = rf"# (?P<planned_address>{ADDRESS}){DEPOSED} (?P<plan>{'|'.join(PLANNED_ACTIONS)})"
PLAN_SUMMARY = (
    r"Plan: (?:\d+ to import, )?(?P<plan_counts>\d+ to add, \d+ to change, \d+) to destroy"
)
APPLY_SUMMARY = r"(?:Apply|Destroy) complete! Resources: (?P<apply_counts>[\w ,]{0,99} destroyed)"
STEP = rf"(?:{'|'.join(STARTED)}|Refreshing state)\.\.\.|(?:{'|'.join(FINISHED)}) complete"
PLAN_HEADING = rf"{ENGINE} (?:used the selected|will perform the following|planned the following)"

# Each event's pattern starts with a literal where it can: `re` then rules it out at a glance.
_EVENTS: list[tuple[str, str]] = [
    # `# aws_instance.web will be created`
    ("planned", PLANNED),
    # `aws_instance.web: Creating...`, and all else that follows an address
    (
        "resource",
        rf"(?P<address>{ADDRESS}){DEPOSED}(?:"
        rf": (?:(?P<starting>{'|'.join(STARTED)})\.\.\.(?P<started>)"
        rf"|(?P<finishing>{'|'.join(FINISHED)}) complete"
        r"(?: after (?P<elapsed>[\dhms.]++))?(?P<finished>)"
        r"|(?:Refreshing state\.\.\.|Preparing import)(?P<refreshing>)"
        r"|Still (?P<still>creating|modifying|destroying)\.\.\.(?P<ongoing>)"
        r"|Plan to (?P<json_action>\w+)(?P<json_planned>)"  # -json
        r"|\w+ errored after(?P<errored>)"  # -json
        r"|(?:\S{1,400}: )?diffs didn't match during apply(?P<mismatch>))"  # 0.11
        r"| \([\w-]+-exec\): [│ ]*Error: Provider (?P<provisioner_quote>)"
        r"|\s+to\s+include\s+new\s+values\s+learned(?P<headless_address>))",
    ),
    # `Error: Provider produced inconsistent final plan`, with the start of its detail
    (
        "heading",
        rf"Error: (?:[ │]*+Error:)? *+\**(?:{HEADING})(?:[\s.:*`│]*+(?:When|After|Provider \\?\"))?",
    ),
    ("error", r'Error: ++(?P<summary>[^\s│╷].*)(?:\s++Provider ")?'),
    ("error", r"Error (?:applying plan|running plan|refreshing state):"),  # up to 0.10
    ("boundary", r"Warning: "),
    ("boundary", r"╵"),
    # The same with the word `Error` lost, or the whole heading
    ("heading", rf"(?=[PTO])(?:{HEADING})(?=[.:*` ]*+(?:\n|\Z|When|After|Provider))"),
    ("detail", rf"(?=[WAP])(?:{DETAIL})"),
    # 0.11: `Resource ID: a.b.0`, then `Mismatch reason: attribute mismatch: ami`
    ("mismatch_reason", r"Resource ID: (?P<mismatched>\S+)\s+Mismatch reason: (?P<reason>.*)"),
    ("plan_summary", PLAN_SUMMARY),
    ("plan_summary", r"No changes\. (?:Your infra|Infrastructure is|No objects need)"),
    ("plan_summary", r"Changes to Outputs:"),
    ("apply_summary", rf"(?=[AD]){APPLY_SUMMARY}"),
    ("plan_start", rf"(?=[TO]){PLAN_HEADING}"),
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
    ("banner", rf"(?=[TO]){ENGINE} (?P<v>v?)(?P<banner_version>{VERSION})"),
    ("engine_version", rf"(?=[TtO])(?i:{ENGINE}[ _]version): v?(?P<version>{VERSION})"),
    ("engine", rf"(?=[TO]){ENGINE} (?:has (?:been|compared|created)|detected|acquires|does not)"),
    # `- Installed hashicorp/aws v5.1.0`; up to 0.12, `- Downloading plugin for provider "aws"`
    ("installed", r"- (?:Install|Using|Detected previously|Downloading plugin for).*"),
    # `+ provider registry.terraform.io/hashicorp/aws v5.1.0`, `+ provider.aws v2.1.0`
    ("listed", r"[-+] provider[ .].*"),
    ("listed", r"Stack trace from the terraform-provider-.*"),
    ("listed", r"[\w.-]++(?:/[\w-]++){1,2} v\d.*"),
    # 0.11's plan: `-/+ aws_instance.web (new resource required)`
    (
        "legacy_planned",
        rf"(?=[-+~<])(?P<sign>-/\+|[-+~]|<=) (?P<legacy_address>{ADDRESS})(?= \(\w| *\n)",
    ),
    ("mismatch", rf"- (?P<dashed>{ADDRESS}): (?:\S{{1,400}}: )?diffs didn't match during apply"),
    # 0.11: `* aws_instance.web: timeout while waiting`
    ("legacy_error", rf"(?<=\* )(?P<failed_address>{ADDRESS}): (?P<legacy_summary>.+)"),
    ("tolerated", rf"(?=[\[P])(?:{LEVEL})?{TOLERATED}"),
    # TF_LOG
    (
        "logged",
        rf"{LEVEL}(?:"
        rf"{ENGINE} version: (?P<logged_version>{VERSION})(?P<logged_banner>)"
        r'|CLI command args: \[\]string\{"(?P<argument>\w+)(?P<logged_command>)'
        rf"|(?P<applied>{ADDRESS}): applying the planned (?P<go_action>\w+)(?P<logged_change>)"
        rf'|vertex "(?P<vertex>.{{1,999}}?)" error: (?P<vertex_summary>.*)(?P<logged_error>)'
        r"|.{0,999}? (?P<logged_address>\S+): diffs didn't match during(?P<logged_mismatch>)"
        r"|(?:(?:provider|plugin|using).{0,300}?terraform-provider-"
        r"|getproviders\S+ found \S+ \S+ for \S+ at \.terraform/"
        r"|Config\.VerifyDependencySelections).{0,500}(?P<plugin>))",
    ),
    # A shell or CI system announcing the command: `$ terraform apply tfplan`
    (
        "shell",
        r"(?:[$+] |Run(?:ning command)? |\[command\])(?:\S*/)?(?:terraform|tofu|terragrunt)"
        r"(?:-bin)?(?: -chdir=\S+)? (?P<verb>plan|apply|destroy|init)\b",
    ),
    # Atlantis: ``Ran Apply for dir: `vpc` workspace: `default` ``
    (
        "atlantis",
        r"(?:Ran (?P<comment>Plan|Apply) for |#{2,4} \d+\. )"
        r"(?:project: `(?P<project>[^`\n]+)` )?"
        r"(?:dir: `(?P<dir>[^`\n]+)` workspace: `(?P<named>[^`\n]+)`|\d+ projects)",
    ),
    ("hcp", r"https://[\w.:-]+/app/[\w-]+/(?:workspaces/)?(?P<hcp_name>[\w-]+)/runs/run-\w+"),
    ("cut_off", r"Job's log exceeded limit of"),
]
_HAS_OWN_NAMES = ("resource", "logged")
# The group that closes last names the event. Attribute lines, the bulk of a plan, go first.
EVENT = re.compile(
    r'\n[ \t>*_`]*+(?![-+~] [\w"]++ ++=|[\n}])(?:'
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
