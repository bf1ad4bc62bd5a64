"""Make a log's lines whole and plain: no control codes, no splits, and none of TF_LOG's bulk."""

import re
from collections.abc import Iterator
from datetime import UTC, datetime

from tfstats.parsing.text import BAR, BARS, Passage

_FIRST_LINES = 2000  # characters, which are enough to show a runner's marks

# What a terminal would not show

_COMMON_COLOURS = ("\x1b[0m", "\x1b[1m", "\x1b[32m")
_JENKINS_NOTE = re.compile(r"\x1b\[8mha:[\w/+=]*+")
_GITLAB_SECTION = re.compile(r"section_(?:start|end):\d+:[^\r\n]{0,200}\r")
_SECTION_TIME = re.compile(r"section_(?:start|end):(\d{10}):")
_ESCAPE = re.compile(
    r"\x1b(?:\[[0-9;:?]*+(?:[ -/]?[@-~]|\Z)|[\]_][^\x07\x1b\n]{0,999}+(?:\x07|\x1b\\)|\(B)?"
)
_SPELT_COLOUR = re.compile(
    r"(?:\^\[|[←␛\ufffd?]|\\u001[bB]|\\x1[bB]|[\\#]033|\\e|ESC)?\[\d\d?(?:;\d{0,3}){0,9}[mK]"
)
_SPELT_RESET = re.compile(r"\[0;?m")
_GUTTER = re.compile(rf"\n(?:[ \t]*+{BAR} ?)+")


def strip_controls(text: str) -> str:
    """The text without colour, Jenkins notes, carriage returns and stream markers."""
    if "\x1b" in text:
        text = _JENKINS_NOTE.sub("", text) if "[8mha:" in text else text
        for code in _COMMON_COLOURS:  # three times as fast as the pattern
            text = text.replace(code, "")
    if "\x1b" in text:
        text = _ESCAPE.sub("", text)
    if "\r" in text:
        text = _GITLAB_SECTION.sub("", text)
    for control in "\r\x02\x03\ufeff\u200b":
        if control in text:
            text = text.replace(control, "")
    return text.replace("\xa0", " ") if "\xa0" in text else text


def section_times(passage: Passage) -> dict[int, str]:
    """The time in each of GitLab's section markers, by its line's number."""
    if "section_" not in passage.text[:_FIRST_LINES] + passage.text[-_FIRST_LINES:]:
        return {}
    times = {}
    for number, line in passage.lines():
        if marker := _SECTION_TIME.search(line):
            times[number] = str(datetime.fromtimestamp(int(marker[1]), UTC))
    return times


def strip_spelt_colours(text: str) -> str:
    """The text without colour codes whose escape byte was lost or spelt out, like `^[[0m`."""
    # Codes that are escaped twice belong to structured lines that are still to be opened.
    if not _SPELT_RESET.search(text) or "\\\\u001b" in text:
        return text
    return _SPELT_COLOUR.sub("", text)


def without_gutter(text: str) -> str:
    """The text without the bars that start its lines."""
    return _GUTTER.sub("\n", text) if any(bar[0] in text for bar in BARS) else text


# Lines that GitLab and Atlantis split, and that CloudWatch shuffles

_GITLAB_CONTINUATION = re.compile(r"\+(?<=Z [0-9a-f]{2}[OE]\+)")
_GITLAB_STREAM = re.compile(r"Z ([0-9a-f]{2}[OE])")
_CLOUDWATCH = re.compile(r"\n20[\d-]{8}T[\d:]{8}\.\d{3}Z ")
_ATLANTIS_BREAK = re.compile(
    r"\n```\s*(?:</details>\s*)?(?:<br>\s*)?[^\n]{0,200}Continued in next comment\."
    r"(?s:.){0,1000}?Continued [^\n]{0,80}from previous comment\.(?s:.){0,200}?```\w*\r?\n"
)


def rejoin(passage: Passage) -> Passage:
    """The passage with its lines whole and in order."""
    text = passage.text
    if _GITLAB_STREAM.search(text, 0, _FIRST_LINES) and _GITLAB_CONTINUATION.search(text):
        passage = _join_gitlab(passage)
    if _CLOUDWATCH.match(text) and "Z [Container] " in text:
        passage = _sort_cloudwatch(passage)
    if "`" in text and "Continued in next comment." in text:
        passage = _join_atlantis(passage)
    return passage


def _join_gitlab(passage: Passage) -> Passage:
    """The passage with each `…Z 01O+` line joined to the last line of its stream, here `01O`."""
    lines: list[tuple[int, list[str]]] = []
    last: dict[str, list[str]] = {}
    for number, line in passage.lines():
        plus = _GITLAB_CONTINUATION.search(line, 0, 300)
        # After a quote, it is inside another logger's structured line, which must be opened first.
        if plus and '"' not in line[: plus.start()]:
            its_stream = line[plus.start() - 3 : plus.start()]
            if parts := last.get(its_stream):
                parts[-1] = parts[-1].rstrip("\r")
                parts.append(line[plus.end() :])
                continue
        lines.append((number, [line]))
        if stream := _GITLAB_STREAM.search(line, 0, 300):
            last[stream[1]] = lines[-1][1]
    return passage.with_lines((number, "".join(parts)) for number, parts in lines)


def _sort_cloudwatch(passage: Passage) -> Passage:
    """The passage in order of time. A line with no stamp stays with the one above it."""
    stamp, keyed = "", []
    for number, line in passage.lines():
        if _CLOUDWATCH.match("\n" + line[:30]):
            stamp = line[:24]
        keyed.append((stamp, number, line))
    return passage.with_lines((number, line) for _, number, line in sorted(keyed))


def _join_atlantis(passage: Passage) -> Passage:
    """The passage without the breaks between comments, which may fall inside a word."""
    text, numbers = passage.text, [number for number, _ in passage.lines()]
    for comment_break in reversed(list(_ATLANTIS_BREAK.finditer(text))):
        first = text.count("\n", 0, comment_break.start())
        del numbers[first : first + comment_break[0].count("\n")]
    return Passage(_ATLANTIS_BREAK.sub("", text), numbers, passage.unit, passage.echo)


# The bulk of a large TF_LOG, which is dropped before any other step has to look at it

_HEAD = 2**16
# A TRACE or DEBUG line, unless it gives a provider's version or says that a change has begun.
_NOISE_LINE = (
    r"\n(?:20[^\[]{15,32}+\[(?<= \[)(?:TRACE\] (?!getproviders|Config\.Verify)"
    r"|DEBUG\] (?!provider: starting|plugin|[^:\n]*+: applying|[\w.-]++\[))"
    r'|\{"@level":"trace","@message":"(?!getproviders|Config\.Verify)).*+'
)
_NOISE = re.compile(rf"{_NOISE_LINE}(?:{_NOISE_LINE})*")
_PLUGIN = re.compile(r"terraform-provider-[a-z0-9-]++_v[\d.]++")


def drop_trace_lines(passage: Passage) -> Passage:
    """The passage without the TF_LOG lines that tell nothing, if it is large and has them."""
    text = passage.text
    if len(text) < _HEAD or not _NOISE.search(text, 0, _HEAD):
        return passage
    kept: list[str] = []
    numbers: list[int] = []
    position = index = 0
    for start, end in _noise_in(text):
        kept.append(text[position:start])
        lines = kept[-1].count("\n")
        numbers += passage.numbers[index : index + lines]
        position, index = end, index + lines + text.count("\n", start, end)
    numbers += passage.numbers[index : index + text.count("\n", position)]
    return Passage("".join(kept) + text[position:], numbers)


def _noise_in(text: str) -> Iterator[tuple[int, int]]:
    """The spans to drop. Each plugin's first line stays, since it may alone give the version."""
    start = 0
    for mention in sorted(map(text.find, set(_PLUGIN.findall(text)))):
        line_start = text.rfind("\n", 0, mention)
        yield from (noise.span() for noise in _NOISE.finditer(text, start, line_start))
        start = mention
    yield from (noise.span() for noise in _NOISE.finditer(text, start))
