"""Messages in the middle of a line, where no prefix explains them.

A paste that lost its newlines is unfolded. An escaped or logged copy of an error becomes an echo.
A mere quotation, such as `+ note = "Error: …"` in a plan, is left alone.
"""

import re
from bisect import bisect_left, bisect_right
from dataclasses import replace
from urllib.parse import unquote

from tfstats.common.addresses import ADDRESS
from tfstats.common.versions import VERSION
from tfstats.parsing import events
from tfstats.parsing.text import BAR, BOTTOM, Passage
from tfstats.parsing.unwrap.lines import strip_controls
from tfstats.parsing.unwrap.structured import unescape

_PLAN_HEREDOC = re.compile(
    r"<<[-~]EOT(?P<note> # forces replacement|)[ \t]*\n"  # 0.12 has the tilde
    r"(?:(?! *+EOT\b)(?:[-+~! \t][ \t].*)?\n)*"
)
_OUTPUT_HEREDOC = re.compile(r"<<EOT[ \t]*\n(?s:.*?)(?:\nEOT\b|\Z)")
_QUOTATION = re.compile(
    r'\s*(?:[-+~!] +)?(?:"[^"\n]*"|[\w-]+) += |\s+(?:[-+~] )?"(?!(?:msg|stderr)": )'
    r"|\S.{0,400}? \([\w-]+-exec\): "
)
# A summary in quotes, atop a comment's fold, or in the middle of a sentence.
_PROSE = re.compile(
    r"""(?:["'`“]|<summary>\W{0,9}|\b[a-z]{2,20} )"""
    rf"(?:{events.PLAN_SUMMARY}|{events.COMPLETE})"
)
_ESCAPED = re.compile(r"%0A|\\n(?:\W|\\n|u\w{4}|\dm){0,40}(?:Error: |When |After |Provider )")
_LOGGED = re.compile(rf"\[(?:ERROR|WARN|DEBUG|TRACE|INFO)\]|.{{0,400}}?(?:{events.HEADING}): ")
# A whole inconsistency on one line, which makes that line a safe thing to move.
_WHOLE = re.compile(rf"(?:{events.HEADING}): (?:{events.DETAIL}).{{20,9999}}[.\"]\s*$")
# What gets a line of its own. A heading with no detail may be a report's title, and does not.
_LINE_STARTS = (
    r"\d\d:\d\d:\d\d\.\d{3} (?:STDOUT|STDERR) ",
    *events.UNMISTAKABLE,
    rf"Error: \**(?:{events.HEADING})(?=[\s.:*`│]*+[A-Z])|(?<=^[\"'])Error: (?:{events.HEADING})",
    rf"(?:(?<=[│╷.] )|(?<=[│╷])|{BAR} )Error: (?!Provider )[A-Z]|{BOTTOM}",
    r"(?:(?<=[│╷] )|(?<=[│╷]))Error: [a-z]",
    rf"(?:{events.HEADING})[.:]? (?:When|After|Provider)",
    rf"{events.LEVEL}|(?<!\] )(?<!\]  ){events.TOLERATED}",
    rf"[*-] {ADDRESS}: (?:\d+ error|(?:\S+: )?diffs didn't)|Resource ID: |Diff (?:One|Two) ",
    rf"{events.ENGINE} (?:v|Version: ){VERSION}|\+ provider[ .]|- (?:Installed|Using) ",
    rf"{events.PLANNED}|Saved the plan to|This plan was saved|Initializing the backend",
    r"Do you want to perform|Apply cancelled",
)
_BREAK = re.compile(
    r"(?:(?<![^\s\"'`*>:│╷])|(?<=\W_))"  # after a gap or a mark
    r"(?<!Error: )(?:(?<!# )(?<!\* )|(?![a-z]))"  # but not after a message's own start
    rf"(?={'|'.join(_LINE_STARTS)})"
)


def without_heredocs(text: str) -> str:
    """The text with multi-line values blanked, since they can quote a whole error."""
    if "<" not in text:
        return text
    text = _PLAN_HEREDOC.sub(_blank, text)
    if "<" in text and ("Outputs:" in text or "\nEOT" in text):
        return _OUTPUT_HEREDOC.sub(_blank, text)
    return text


def _blank(value: re.Match[str]) -> str:
    return "..." + value.groupdict().get("note", "") + "\n" * value[0].count("\n")


def unfold(passage: Passage, misplaced: list[int]) -> list[Passage] | None:
    """The passage with each misplaced message starting a line, then its echoes; or else None."""
    text = passage.text
    value_edges = [edge for value in events.STRING_VALUE.finditer(text) for edge in value.span()]
    positions = [position for position in misplaced if not _in_value(position, value_edges)]
    lines, echoes, end = [], [], 0
    for number, line in passage.lines():
        start, end = end + 1, end + 1 + len(line)
        index = bisect_left(positions, start)
        has_message = index < len(positions) and positions[index] <= end
        if not has_message or _QUOTATION.match(line) or _is_prose(line):
            lines.append((number, line))
        elif _ESCAPED.search(events.STRING_VALUE.sub("", line)):
            plain = unquote(line) if "%0A" in line else unescape(line)
            echoes.append((number, strip_controls(plain) + "\n╵"))
        elif _LOGGED.match(line) and not passage.echo and _WHOLE.search(line):
            echoes.append((number, line + "\n╵"))
        else:
            lines.append((number, _break_up(line, start, value_edges)))
    unfolded = passage.with_lines(lines)
    if unfolded.text == text:
        return None
    return [unfolded, replace(passage.with_lines(echoes), echo=True)]


def _is_prose(line: str) -> bool:
    """Whether a line only speaks of summaries. A log that lost its newlines has more messages."""
    return bool(_PROSE.search(line)) and not _BREAK.search(_PROSE.sub("", line))


def _break_up(line: str, start: int, value_edges: list[int]) -> str:
    """The line with a newline before each message in it. `start` is its place in the passage."""
    indent = len(line) - len(line.lstrip())

    def newline(point: re.Match[str]) -> str:
        stays = point.start() <= indent or _in_value(start + point.start(), value_edges)
        return "" if stays else "\n"

    return _BREAK.sub(newline, line)


def _in_value(position: int, value_edges: list[int]) -> bool:
    """Whether a position is inside a quoted value, given each value's start and end in turn."""
    return bisect_right(value_edges, position) % 2 == 1
