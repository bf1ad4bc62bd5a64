"""The names of the attributes that a plan changes on one resource. Never their values."""

import re

_SIGN = r"(?:[-+~!]|-/\+|\+/-) ++"
_NAME = r"([a-z_]\w*+) *+(?:=|\{|\*{3}|\()"
_CHANGED = re.compile(rf"\n([ \t]*+{_SIGN}){_NAME}")
_COLLAPSED = re.compile(rf" {_SIGN}{_NAME}")
_LEGACY = re.compile(r'\n +([a-z_]\w*+)\S*: +["<]')


def changed_attributes(diff: str) -> list[str]:
    """Top-level names, which are the leftmost; a collapsed paste shows no depth, so gives all."""
    if found := _CHANGED.findall(diff):
        top = min([len(margin) for margin, _ in found])
        return list({name: None for margin, name in found if len(margin) == top})
    return list(dict.fromkeys(_COLLAPSED.findall(diff) or _LEGACY.findall(diff)))
