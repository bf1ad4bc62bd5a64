"""Mend the lines that CI systems split or shuffle."""

import re

from tfstats.parsing.passages import Passage

_HEAD = 3000  # a runner stamps every line, so a chunk's first few tell
_GITLAB_CONTINUATION = re.compile(r"\+(?<=Z [0-9a-f]{2}[OE]\+)")
_GITLAB_STREAM = re.compile(r"Z ([0-9a-f]{2}[OE])")
_CLOUDWATCH = re.compile(r"\n20[\d-]{8}T[\d:]{8}\.\d{3}Z ")
_ATLANTIS_SEAM = re.compile(
    r"\n```\s*(?:</details>\s*)?(?:<br>\s*)?[^\n]{0,200}Continued in next comment\."
    r"(?s:.){0,1000}?Continued [^\n]{0,80}from previous comment\.(?s:.){0,200}?```\w*\r?\n"
)


def mend(passage: Passage) -> Passage:
    text = passage.text
    if _GITLAB_STREAM.search(text, 0, _HEAD) and _GITLAB_CONTINUATION.search(text):
        passage = _join_gitlab(passage)
    if _CLOUDWATCH.match(text) and "Z [Container] " in text:
        passage = _sort_cloudwatch(passage)
    if "`" in text and "Continued in next comment." in text:
        passage = _join_atlantis(passage)
    return passage


def _join_gitlab(passage: Passage) -> Passage:
    """A `+` line continues the last line of its own stream, even inside a colour code."""
    lines: list[tuple[int, list[str]]] = []
    last: dict[str, list[str]] = {}
    for number, line in passage.lines():
        plus = _GITLAB_CONTINUATION.search(line, 0, 300)
        # After a quote, it is inside another logger's envelope, which must be opened first.
        if (
            plus
            and '"' not in line[: plus.start()]
            and (parts := last.get(line[plus.start() - 3 : plus.start()]))
        ):
            parts[-1] = parts[-1].rstrip("\r")
            parts.append(line[plus.end() :])
            continue
        lines.append((number, [line]))
        if stream := _GITLAB_STREAM.search(line, 0, 300):
            last[stream[1]] = lines[-1][1]
    return passage.with_lines((number, "".join(parts)) for number, parts in lines)


def _sort_cloudwatch(passage: Passage) -> Passage:
    """S3 exports may be out of order. A line with no stamp stays with the one above it."""
    stamp, keyed = "", []
    for number, line in passage.lines():
        if _CLOUDWATCH.match("\n" + line[:30]):
            stamp = line[:24]
        keyed.append((stamp, number, line))
    return passage.with_lines((number, line) for _, number, line in sorted(keyed))


def _join_atlantis(passage: Passage) -> Passage:
    """Long output is split over comments at any character."""
    text, numbers = passage.text, [number for number, _ in passage.lines()]
    for seam in reversed(list(_ATLANTIS_SEAM.finditer(text))):
        first = text.count("\n", 0, seam.start())
        del numbers[first : first + seam[0].count("\n")]
    return Passage(_ATLANTIS_SEAM.sub("", text), numbers, passage.unit, passage.echo)
