"""Messages that do not start a line: collapsed pastes, escaped copies, and mere quotations."""

import re
from bisect import bisect_right
from dataclasses import replace
from urllib.parse import unquote

from tfstats.parsing import wording
from tfstats.parsing.decoding import strip_controls
from tfstats.parsing.envelopes import unescape
from tfstats.parsing.passages import Passage
from tfstats.parsing.strays import UNFOLDABLE

_PLAN_HEREDOC = re.compile(r"<<-EOT[ \t]*\n(?:(?! *+EOT\b)(?:[-+~! \t][ \t].*)?\n)*")
_OUTPUT_HEREDOC = re.compile(r"<<EOT[ \t]*\n(?s:.*?)(?:\nEOT\b|\Z)")
_QUOTATION = re.compile(
    r'\s*(?:[-+~!] +)?(?:"[^"\n]*"|[\w-]+) += |\s+(?:[-+~] )?"|\S.{0,400}? \([\w-]+-exec\): '
)
_ESCAPED = re.compile(r"%0A|\\n(?:\W|\\n|u\w{4}|\dm){0,40}(?:Error: |When |After |Provider )")
_LOGGED = re.compile(rf"\[(?:ERROR|WARN|DEBUG|TRACE|INFO)\]|.{{0,400}}?(?:{wording.HEADING}): ")
# A whole complaint on one line, which makes that line a safe thing to move.
_WHOLE = re.compile(rf"(?:{wording.HEADING}): (?:{wording.DETAIL}).{{20,9999}}[.\"]\s*$")
_BREAK = re.compile(
    r"(?:(?<![^\s\"'`*>:│╷])|(?<=\W_))(?<!Error: )(?:(?<!# )(?<!\* )|(?![a-z]))"
    rf"(?=\d\d:\d\d:\d\d\.\d{{3}} STD(?:OUT|ERR) |{UNFOLDABLE})"
)


def without_heredocs(text: str) -> str:
    """Multi-line values can quote anything, a whole error included."""
    if "<" not in text:
        return text
    text = _PLAN_HEREDOC.sub(_blank, text)
    if "<" in text and ("Outputs:" in text or "\nEOT" in text):
        return _OUTPUT_HEREDOC.sub(_blank, text)
    return text


def _blank(value: re.Match[str]) -> str:
    return "..." + "\n" * value[0].count("\n")


def unfold(passage: Passage, clues: list[int]) -> list[Passage] | None:
    """Give each stray message a line of its own. Escaped or logged copies become echoes."""
    text = passage.text
    values = [edge for value in wording.STRING_VALUE.finditer(text) for edge in value.span()]
    strays = [clue for clue in clues if bisect_right(values, clue) % 2 == 0]
    lines, echoes, end = [], [], 0
    for number, line in passage.lines():
        start, end = end + 1, end + 1 + len(line)
        index = bisect_right(strays, start - 1)
        if index == len(strays) or strays[index] > end or _QUOTATION.match(line):
            lines.append((number, line))
        elif _ESCAPED.search(wording.STRING_VALUE.sub("", line)):
            plain = unquote(line) if "%0A" in line else unescape(line)
            echoes.append((number, strip_controls(plain) + "\n╵"))
        elif _LOGGED.match(line) and not passage.echo and _WHOLE.search(line):
            echoes.append((number, line + "\n╵"))
        else:
            lines.append((number, _break_up(line, start, values)))
    unfolded = passage.with_lines(lines)
    if unfolded.text == text:
        return None
    return [unfolded, replace(passage.with_lines(echoes), echo=True)]


def _break_up(line: str, start: int, values: list[int]) -> str:
    first = len(line) - len(line.lstrip())

    def newline(point: re.Match[str]) -> str:
        in_value = bisect_right(values, start + point.start()) % 2
        return "" if in_value or point.start() <= first else "\n"

    return _BREAK.sub(newline, line)
