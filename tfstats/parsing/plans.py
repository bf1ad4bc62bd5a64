"""The names of the attributes that a plan changes on one resource. Never their values."""

import re

from tfstats.parsing.wording import PLANNED_LINE

_SIGN = r"(?:[-+~!]|-/\+|\+/-) ++"
_NAME = r"([a-z_]\w*+) *+(?:=|\{|\*{3}|\()"
_CHANGED = re.compile(rf"\n([ \t]*+{_SIGN}){_NAME}")
_COLLAPSED = re.compile(rf" {_SIGN}{_NAME}")
_LEGACY = re.compile(r'\n +([a-z_]\w*+)\S*: +["<]')


def changed_attributes(plan_texts: dict[str, str], wanted: set[str]) -> dict[str, list[str]]:
    """`plan_texts` gives each address the stretch of the plan that holds it, among others."""
    diffs: dict[str, dict[str, str]] = {}
    found = {}
    for address in wanted:
        if text := plan_texts.get(address):
            if text not in diffs:
                parts = PLANNED_LINE.split(text)
                diffs[text] = dict(zip(parts[-3::-3], parts[:0:-3], strict=True))  # the first wins
            found[address] = _names_in(diffs[text].get(address, text))
    return found


def _names_in(diff: str) -> list[str]:
    """Top-level names, which are the leftmost; a collapsed paste shows no depth, so gives all."""
    if found := _CHANGED.findall(diff):
        top = min([len(margin) for margin, _ in found])
        names = [name for margin, name in found if len(margin) == top]
    else:
        names = _COLLAPSED.findall(diff) or _LEGACY.findall(diff)
    return list(dict.fromkeys(names))
