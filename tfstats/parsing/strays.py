"""Find messages that should start a line and do not: the sign of a prefix, or of a paste."""

import re

from tfstats.addresses import ADDRESS
from tfstats.parsing import wording as w
from tfstats.versions import VERSION

_PROGRESS = rf"(?<![\w.-]){ADDRESS}: (?:{w.STEP}|Refreshing state)"
_SURE = (w.DETAIL, w.PLAN_SUMMARY, w.APPLY_SUMMARY, w.PLAN_HEADING, _PROGRESS)


def _any_of(*patterns: str) -> str:
    return w.nameless("|".join(patterns))


# What shows where a line's own text begins.
LINE_STARTERS = _any_of(
    *_SURE,
    rf"Error: (?:{w.HEADING})|(?:{w.HEADING}):|[│╷] Error: |(?:{w.LEVEL})?{w.TOLERATED}",
    r"Initializing the backend|Mismatch reason: |No changes\. Your|on \S+\.tf line \d",
)
# What gets a line of its own in a collapsed paste. A heading alone may be a title, and does not.
UNFOLDABLE = _any_of(
    *_SURE,
    rf"Error: \**(?:{w.HEADING})(?=[\s.:*`│]*+[A-Z])|(?<=^[\"'])Error: (?:{w.HEADING})",
    r"(?:(?<=[│╷.] )|(?<=[│╷]))Error: (?!Provider )[A-Z]|╵",
    rf"(?:{w.HEADING})[.:]? (?:When|After|Provider)",
    rf"{w.LEVEL}|(?<!\] )(?<!\]  ){w.TOLERATED}",
    rf"[*-] {ADDRESS}: (?:\d+ error|(?:\S+: )?diffs didn't)|Resource ID: |Diff (?:One|Two) ",
    rf"{w.ENGINE} (?:v|Version: ){VERSION}|\+ provider[ .]|- (?:Installed|Using) ",
    rf"{w.PLANNED}|Saved the plan to|This plan was saved|Initializing the backend",
    r"Do you want to perform|Apply cancelled",
)

# Every pattern here starts with one character that is rare in a log, which `re` finds fast.
_STRAYS = [
    re.compile(pattern)
    for pattern in (
        r"When (?<!\nWhen )(?:expanding|applying)",
        r"After (?<!\nAfter )(?:the apply|applying a)",
        r'Provider (?<!\nProvider )(?<!\nError: Provider )(?<!" error: Provider )'
        r'(?<!\n\[WARN\] Provider )(?<!\n\[WARN\]  Provider )(?:\\?"|produced in|returned in)',
    )
]
_STRAY_COLON = re.compile(
    r": (?:(?<=[^\n]Plan: )\d|(?<=[^\n]Apply complete! Resources: )|(?<=Mismatch reason: )"
    r"|(?<=[^\n]│ Error: ))"
)
_FIRST_STEP = re.compile(r": (?:Creat|Modif|Destr|Refresh)")
_STARTS_LINE = re.compile(rf"\n(?:{ADDRESS}{w.DEPOSED})?$")
_WRAPPER_MARK = re.compile(
    r':(?:\d\d:\d\d(?<!\[id=.{19})|(?<=[^\\]":)|(?<=terraform:) |(?<=tofu:) )'
)
_SOURCE_LINE = re.compile(r'\n[ │]*+on \S+ line \d+, in [\w "-]++')  # of an ordinary error
_INNER_WRAPPER = re.compile(
    r':(?:(?<=@level":)|(?<="msg":)|(?<="log":)|\d\d(?:[.,]\d+)?\S{0,6} (?:\[[A-Z]{4}|STD|level=))'
)


def wrapper_mark(text: str) -> int | None:
    """Where the first timestamp or envelope is, of which plain output has hardly any."""
    for mark in _WRAPPER_MARK.finditer(text):
        first = mark.start()
        if not _SOURCE_LINE.fullmatch(text, text.rfind("\n", max(first - 300, 0), first), first):
            return first
    return None


def wrapper_clues(text: str, mark: int) -> list[int]:
    """That mark, and the first sign from there on of a wrapper inside another."""
    inner = _INNER_WRAPPER.search(text, mark)
    return [mark, inner.start()] if inner else [mark]


def stray_messages(text: str) -> list[int]:
    strays = [
        found.start() for pattern in (*_STRAYS, _STRAY_COLON) for found in pattern.finditer(text)
    ]
    step = _FIRST_STEP.search(text)
    for position in (step.start() if step else 0, text.find("Initializing the backend", 0, 2**15)):
        if position > 0 and not _STARTS_LINE.match(text, text.rfind("\n", 0, position), position):
            strays.append(position)
    return sorted(strays)
