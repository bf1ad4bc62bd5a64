"""The keys that a plan's diff changes, down to the leaves. No value is kept.

~ id       = "1" -> (known after apply)          id
~ triggers = { # forces replacement
    ~ "release" = "r12" -> "r13"                 triggers.release
  }
"""

import re
from functools import lru_cache

from tfstats.common.addresses import QUOTED
from tfstats.common.safety import safe_key
from tfstats.parsing.records import ChangedKeys

_UNKNOWN = "(known after apply)"
_SIGNED_OR_CLOSING = re.compile(
    rf"""
    \n (?P<margin> [ \t]*+ [-+~!] [ \t]++ | [ \t]++ (?= [}}\])] \ ->\ ) )
    (?: (?P<name> [A-Za-z_][\w-]*+ | {QUOTED} ) \ *+ (?: = | \{{ | \( | " ) | )
    (?P<rest> .*+ )
    """,
    re.VERBOSE,
)
_KNOWN_VALUE = re.compile(
    r"""(?mx) ^ [ \t]*+ [-+~!] [ ]
    (?! .* (?: known\ after\ apply\),? | [{\[(] ) (?:\ \#\ forces\ replacement)? \ *$ )"""
)
_ENDS_UNKNOWN = re.compile(r"known after apply\),?(?: # forces replacement|) *$")


@lru_cache(maxsize=256)  # a plan and its apply, or two nights' plans, show the same diff
def changed_keys(diff: str, *, is_creation: bool = False) -> ChangedKeys | None:
    """The keys in the text below a resource's heading; None if it shows no diff.

    A creation has those that it sets, since what a provider computes comes with every new object.
    """
    header = diff.find(' resource "')
    leaves = leaves_of(diff[header:]) if header >= 0 else {}
    if is_creation:
        leaves = {path: False for path, is_unknown in leaves.items() if not is_unknown}
    has_diff = header >= 0 and "\n" in diff[header:].rstrip()
    return keys_of(leaves, known_values_in(diff[header:])) if has_diff else None


def known_values_in(diff: str) -> int:
    """How many of a diff's lines change a value that is already known."""
    return len(_KNOWN_VALUE.findall(diff))


def keys_of(leaves: dict[str, bool], known_values: int) -> ChangedKeys:
    """The keys of some leaves, each with whether it is known only after the apply."""
    are_computed = bool(leaves) and all(leaves.values())
    return ChangedKeys(tuple(sorted(leaves)), are_computed, 0 if are_computed else known_values)


def leaves_of(diff: str) -> dict[str, bool]:
    """The path of each changed leaf, and whether it is known only after the apply."""
    leaves: dict[str, bool | None] = {}  # None for a collection with nothing inside so far
    parents: list[tuple[int, str]] = []  # the column and path of each that is open
    opaque_from = None  # the column of a value whose own keys are part of it
    for margin, name, rest in _SIGNED_OR_CLOSING.findall(diff):
        column = len(margin)
        if opaque_from is not None and column > opaque_from:
            continue
        opaque_from = column if "jsonencode(" in rest[:15] else None
        is_closing = margin.isspace()
        while parents and parents[-1][0] >= column + is_closing:
            parents.pop()
        parent = parents[-1][1] if parents else ""
        is_unknown = _UNKNOWN[1:] in rest and bool(_ENDS_UNKNOWN.search(rest[-60:]))
        if is_closing:
            _close(leaves, parent, is_unknown=is_unknown)
            continue
        path = child_path(parent, name.strip('"')) if name else parent
        if not path:
            continue
        if leaves.get(parent, False) is None:  # it was only opened, and has a change inside
            del leaves[parent]
        is_opening = (
            rest.removesuffix(" # forces replacement").endswith(("{", "[", "(")) or not rest
        )
        if is_opening and opaque_from is None:
            leaves.setdefault(path, None)
        else:
            leaves[path] = is_unknown and leaves.get(path) is not False
        parents.append((column, path))
    return {path: bool(is_unknown) for path, is_unknown in leaves.items()}


def child_path(parent: str, name: str) -> str:
    return f"{parent}.{safe_key(name)}" if parent else safe_key(name)


def _close(leaves: dict[str, bool | None], path: str, *, is_unknown: bool) -> None:
    """Make one leaf of a collection that ends with `} -> (known after apply)`."""
    if is_unknown and path:
        while leaves and f"{next(reversed(leaves))}.".startswith(f"{path}."):
            leaves.popitem()
        leaves[path] = True
