"""What a console's plan wants besides resources: outputs, failing checks and actions."""

import re

from tfstats.parsing.diffs import keys_of, known_values_in, leaves_of
from tfstats.parsing.records import Run, SideChange
from tfstats.parsing.text import UNSHOWN

FAILED_CHECK = "Check block assertion failed"

_CHECK = re.compile(r'in check "([\w-]++)"')
_FOLDED = re.compile(r"\(and (\d{1,4}|one) more")
_ACTION = re.compile(r'\n ++action "([\w-]++)" "([\w-]++)" \{')
_ACTION_COUNT = re.compile(r"\. Actions: (\d{1,4})")
_SIGNED = re.compile(r"\n([ \t]*+)[-+~!] ")
_END_OF_DIFF = re.compile(r"\n(?![ \t\n]|[-+~!] )")


def outputs_in(diff: str, line: int) -> list[SideChange]:
    """The outputs below `Changes to Outputs:`. There is always one, even if its name is lost."""
    diff = _END_OF_DIFF.split(diff, maxsplit=1)[0]
    first = _SIGNED.search(diff)
    parts = re.split(rf"(?=\n{first[1]}[-+~!] )", diff) if first else []
    outputs = []
    for part in parts:
        if leaves := leaves_of(part):
            name = next(iter(leaves)).partition(".")[0]
            kind = "removed_output" if part.lstrip().startswith("-") else "output"
            keys = None if UNSHOWN in diff else keys_of(leaves, known_values_in(part))
            outputs.append(SideChange(kind, f"output.{name}", line, keys))
    return outputs or [SideChange("output", "output", line)]


def checks_in(warning: str, line: int) -> list[SideChange]:
    """The check that a warning is about, and a nameless one for each that is folded behind it."""
    name, folded = _CHECK.search(warning), _FOLDED.search(warning)
    more = int(folded[1].replace("one", "1")) if folded else 0
    first = SideChange("check", f"check.{name[1]}" if name else "check", line)
    return [first, *[SideChange("check", "check", line)] * more]


def actions_in(text: str, line: int) -> list[SideChange]:
    return [
        SideChange("action", f"action.{kind}.{name}", line) for kind, name in _ACTION.findall(text)
    ]


def add_remaining_actions(run: Run, after_counts: str, line: int) -> None:
    """Add the actions that follow a plan's counts, and those that it only counts, as -json does."""
    run.side_changes += actions_in(after_counts, line)
    counted = _ACTION_COUNT.match(after_counts)
    named = sum(side.kind == "action" for side in run.side_changes)
    nameless = int(counted[1]) - named if counted else 0
    run.side_changes += [SideChange("action", "action", line)] * nameless
