"""One resource in one run: what the plan says of it, and what a failed run left of it."""

import re
from functools import lru_cache

from tfstats.common.addresses import ADDRESS, block_of
from tfstats.parsing.records import Change, Run

States = dict[str | None, str | None]  # by address

# The plan's diff, of which only names are kept

_SIGN = r"(?:[-+~!]|-/\+|\+/-) ++"
_NAME = r"([a-z_]\w*+) *+(?:=|\{|\*{3}|\()"
_CHANGED = re.compile(rf"\n([ \t]*+{_SIGN}){_NAME}")
_COLLAPSED = re.compile(rf" {_SIGN}{_NAME}")
_LEGACY = re.compile(r'\n +([a-z_]\w*+)\S*: +["<]')
# The name on a line, with its margin and whether it opens a block; or the mark at a line's end.
_NAME_OR_MARK = re.compile(
    r"\n([-+~!/ \t]{4,}+)([a-z_]\w*+) *+(?:=|(\{))| # forces replacement *+(?=\n|\Z)"
)
_LEGACY_FORCING = re.compile(r"\n +([a-z_]\w*+)\S*: .* \(forces new resource\)")
# The console's words after the address, or the `reason` of -json.
_REASON = re.compile(
    r"(?P<requested> will be replaced, as requested| \(requested\))"
    r"|(?P<tainted> is tainted| \(tainted\))"
    r"|(?P<triggered> will be replaced due to| \(replace_triggered_by\))"
    r"|(?P<removed> will be destroyed\s++# \(because | \(delete_because_)"
)
_MOVED_FROM = re.compile(rf"\(moved from ({ADDRESS})\)")


def planned_change(action: str, line: int, diff: str) -> Change:
    """The change that a plan announces. `diff` is all that follows its address."""
    change = Change(action, line)
    if action == "update":
        change.attributes = tuple(sorted(changed_attributes(diff)))
    if action in ("replace", "delete"):
        change.reason = reason_for(diff)
    if action == "replace":
        change.creates_first = "+/- resource " in diff[:500]
        change.attributes = _forcing_attributes(diff)
    if "(moved from " in diff:
        change.moved_from = moved_from(diff)
    return change


def moved_from(notes: str) -> str | None:
    """The earlier address, in the notes between a change's heading and its diff."""
    found = _MOVED_FROM.search(notes.partition(' resource "')[0])
    return found[1] if found else None


def reason_for(diff: str) -> str | None:
    """Why a resource is replaced or deleted, where the user or the configuration asked for it."""
    found = _REASON.match(diff)
    return found.lastgroup if found else None


def _forcing_attributes(diff: str) -> tuple[str, ...]:
    """The sorted paths of the attributes that force a replacement, like `disk.size`.

    A path goes down through blocks and stops at an attribute, since names in a value are keys.
    """
    names = set(_LEGACY_FORCING.findall(diff)) if "(forces new" in diff else set()
    path: list[tuple[int, str, str]] = []  # each step's depth, name, and `{` for a block
    end = diff.find("\n", diff.rfind("# forces replacement") + 1)
    for margin, name, brace in _NAME_OR_MARK.findall(diff, 0, end if end >= 0 else len(diff)):
        if not name:
            names.add(".".join(step for _, step, _ in path))
            continue
        while path and path[-1][0] >= len(margin):
            path.pop()
        if not path or path[-1][2]:
            path.append((len(margin), name, brace))
    return tuple(sorted(names - {""}))


@lru_cache(maxsize=256)  # an update's are wanted as it is planned, and again as its run ends
def changed_attributes(diff: str) -> tuple[str, ...]:
    """The top-level names in a diff. A collapsed paste shows no depth, so gives all its names."""
    if found := _CHANGED.findall(diff):
        top = len(found[0][0])  # what holds a change is marked as changed, and comes before it
        names = [name for margin, name in found if len(margin) <= top]
    else:
        names = _COLLAPSED.findall(diff) or _LEGACY.findall(diff)
    return tuple(dict.fromkeys(names))


# The state of a resource

# The planned actions in which nothing is done before the final plan is checked.
CHECKED_FIRST = ("create", "update", "read")
_AFTER_APPLYING = {"result_after_apply", "invalid_result"}


def note_deletion(change: Change, status: str, *, is_deposed: bool) -> None:
    """Note a line about destroying the resource, or an old object of it that was set aside."""
    # Old engines mark a deposed object only as they start on it, and -json never does.
    if is_deposed or change.action in CHECKED_FIRST:
        change.work = change.work or "deposed"
    elif status == "done" and change.work in (None, "destroying"):
        change.work, change.old_is_gone = "destroyed", True
    elif status != "done" and change.work in (None, "deposed"):
        is_still_deposed = change.work == "deposed" and status != "started"
        change.work = "deposed" if is_still_deposed else "destroying"


def resource_states(run: Run) -> States:
    """The state of each resource of a failed run, and of those that a cut-off run destroyed.

    A state is `untouched`, `destroyed`, `changed`, or None where the log cannot tell.
    """
    if run.outcome == "succeeded":
        return {}
    states: States = {
        address: _state_by_work(run, change)
        for address, change in run.changes.items()
        if run.outcome == "failed" or change.work == "destroyed"
    }
    # A replacement whose create never ends has lost the old object, and may have no new one.
    for address, change in run.changes.items():
        if change.old_is_gone and change.status != "done":
            states[address] = "destroyed"
    if not run.failed:
        return states
    applied = {found.address for found in run.fatal if found.kind in _AFTER_APPLYING}
    doomed = _blocks_to_destroy(run)
    for refused in {found.address for found in run.fatal} - applied:
        states[refused] = _state_at_check(run, refused, doomed)
    return states | dict.fromkeys(applied, "changed")


def _state_by_work(run: Run, change: Change) -> str | None:
    """The state of a resource, by what the run is shown to have done to it."""
    if change.work:
        return "destroyed" if change.work == "destroyed" else "changed"
    is_plan = not run.applying and (run.command == "plan" or not run.planned)
    # With no progress at all, as under -concise, any planned change may have been made.
    never_began = run.progressed and run.has_plan and change.action is not None
    return "untouched" if is_plan or never_began or change.action in ("noop", "read") else None


def _state_at_check(run: Run, address: str | None, doomed: set[str] | None) -> str | None:
    """The state of a resource whose plan was refused.

    The engine checks a final plan before it creates or updates a resource, but after it has
    destroyed one that is to be replaced. A log may have lost lines, so the lack of a
    `Destroying...` proves nothing: `untouched` needs a plan that had nothing to destroy first.
    """
    change = run.changes.get(address or "") or Change(None, run.line)
    is_planning = run.planning and not run.planned and change.action is None
    if not run.applying and (run.command == "plan" or is_planning):
        return "untouched"
    if not address:
        return None
    if change.work:
        return _state_by_work(run, change)
    if change.action in (None, "noop"):
        # By block, since 0.11 leaves the module out of an error's address.
        is_spared = doomed is not None and block_of(address) not in doomed
    elif change.action == "replace" and change.creates_first is None:
        is_spared = run.progressed  # -json gives no order, but would have shown the destroy
    else:
        is_spared = change.action in CHECKED_FIRST or bool(change.creates_first)
    return "untouched" if is_spared else None


def _blocks_to_destroy(run: Run) -> set[str] | None:
    """The `type.name` of all that the plan destroys; None unless the log names as many as that."""
    changes = run.changes.items()
    named = [address for address, change in changes if change.action in ("delete", "replace")]
    if run.to_destroy is None or len(named) < run.to_destroy:
        return None
    return set(map(block_of, named))
