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

_UNKNOWN = ("known after apply)", "known after apply),")
_SIGNED_OR_CLOSING = re.compile(
    rf"""
    \n (?P<margin>
        [ \t]*+ [-+~!] [ \t]++              # a sign, before what changes
      | [ \t]++ (?= [}}\])] \ ->\  )        # or none, before a bracket that closes with an arrow
    )
    (?: (?! jsonencode\( ) (?P<name> [A-Za-z_][\w-]*+ | {QUOTED} ) (?= \ *+ [={{("] )
      |                                     # a list's element has no name
    )
    (?P<rest> .*+ )
    """,
    re.VERBOSE,
)
_KNOWN_VALUE = re.compile(
    r"""(?mx) ^ [ \t]*+ [-+~!] [ ]
    (?! .* (?: known\ after\ apply\),? | [{\[(] ) (?:\ \#\ forces\ replacement)? \ *$ )"""
)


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
    leaves: dict[str, bool | None] = {}  # None for a collection with no change inside so far
    parents: list[tuple[int, str]] = []  # the column and path of each collection that is open
    value_column = None  # what lies deeper is part of one value, such as JSON or a heredoc
    for margin, name, rest in _SIGNED_OR_CLOSING.findall(diff):
        column = len(margin)
        if value_column is not None and column > value_column:
            continue
        ending = rest.rstrip().removesuffix(" # forces replacement")
        is_unknown = ending.endswith(_UNKNOWN)
        is_closing = margin.isspace()
        # A closing bracket stands in the column of its own collection's name.
        deepest_parent = column if is_closing else column - 1
        while parents and parents[-1][0] > deepest_parent:
            parents.pop()
        parent = parents[-1][1] if parents else ""
        path = child_path(parent, name.strip('"')) if name else parent
        value_column = None
        if not path:
            continue
        if is_closing:
            if is_unknown:
                _make_one_unknown_leaf(leaves, path)
            continue
        if parent in leaves and leaves[parent] is None:
            del leaves[parent]
        parents.append((column, path))
        if ending.endswith(("{", "[")):
            leaves.setdefault(path, None)
        else:
            # A list's elements share its path, which is unknown only if they all are.
            leaves[path] = is_unknown and leaves.get(path) is not False
            value_column = column
    return {path: bool(is_unknown) for path, is_unknown in leaves.items()}


def child_path(parent: str, name: str) -> str:
    return f"{parent}.{safe_key(name)}" if parent else safe_key(name)


def _make_one_unknown_leaf(leaves: dict[str, bool | None], path: str) -> None:
    """Drop the leaves of a collection that has just ended with `} -> (known after apply)`."""
    while leaves:
        last_path = next(reversed(leaves))
        if last_path != path and not last_path.startswith(f"{path}."):
            break
        leaves.popitem()
    leaves[path] = True
