"""The names of the attributes that a plan changes on one resource. Never their values."""

import re

_CHANGED = re.compile(
    r"(?:^(?P<indent>[ \t]*)|(?<= ))(?:[-+~!]|-/\+|\+/-) ++(?P<name>[a-z_]\w*+) *+(?:=|\{|\*{3}|\()",
    re.MULTILINE,
)
_LEGACY_CHANGED = re.compile(r'^ +([a-z_]\w*+)\S*: +(?:"|<)', re.MULTILINE)


def changed_attributes(diff: str) -> list[str]:
    """Top-level names, which are the leftmost; a collapsed paste shows no depth, so gives all."""
    found = [
        (0 if line["indent"] is None else line.start("name") - line.start(), line["name"])
        for line in _CHANGED.finditer(diff)
    ]
    depths = [depth for depth, _ in found if depth]
    top = min(depths, default=0)
    names = [name for depth, name in found if depth == top] or _LEGACY_CHANGED.findall(diff)
    return list(dict.fromkeys(names))
