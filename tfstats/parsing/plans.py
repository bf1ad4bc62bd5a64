"""The names of the attributes that a plan changes on one resource. Never their values."""

import re

from tfstats.parsing.wording import PLANNED_LINE

_SIGN = r"(?:[-+~!]|-/\+|\+/-) ++"
_NAME = r"([a-z_]\w*+) *+(?:=|\{|\*{3}|\()"
_CHANGED = re.compile(rf"\n([ \t]*+{_SIGN}){_NAME}")
_COLLAPSED = re.compile(rf" {_SIGN}{_NAME}")
_LEGACY = re.compile(r'\n +([a-z_]\w*+)\S*: +["<]')


def changed_attributes(plan: str, address: str) -> list[str]:
    """Top-level names, which are the leftmost; a collapsed paste shows no depth, so gives all."""
    start = plan.find(f"# {address} ") + 1
    following = PLANNED_LINE.search(plan, start)
    diff = plan[start : following.start() if following else None]
    if found := _CHANGED.findall(diff):
        top = min([len(margin) for margin, _ in found])
        names = [name for margin, name in found if len(margin) == top]
    else:
        names = _COLLAPSED.findall(diff) or _LEGACY.findall(diff)
    return list(dict.fromkeys(names))
