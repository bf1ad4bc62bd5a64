"""A log as text: decoded, cut into chunks, and with each line's number and time kept."""

import codecs
import json
import re
from bisect import bisect_right
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime
from itertools import chain

from tfstats.common.times import find_stamp

# All three count characters.
CHUNK_SIZE = 2**21
_MAX_LINE = 2**25
_LOOK_BACK = 2**19

# The starts of what may go on for several lines, the most fragile first.
_OPENERS = ('"@level": ', "<<", "Error", "tolerating", "Continued in next", " # ")
_GITLAB_CONTINUATION = re.compile(r"[^\n]{0,200}Z [0-9a-f]{2}[OE]\+")

# The box around an error: its gutter is removed, and its ends stay to show where the error is.
# Each character as the engine writes it, then as a console shows it that takes UTF-8 for cp437,
# cp850, cp1252 or Latin-1.
BARS = ("│", "Γöé", "Ôöé", "â”‚", "â\x94\x82")
BAR = f"(?:{'|'.join(BARS)})"
TOP = "(?:╷|Γò╖|ÔòÀ|â•·|â\x95·)"
BOTTOM = "(?:╵|Γò╡|ÔòÁ|â•µ|â\x95µ)"

UNSHOWN = "(not shown)"  # stands for a value where -json becomes console text

# The output of one Terragrunt unit (or of none), and whether it is an echo: a copy of errors that
# a wrapper or TF_LOG prints besides the original.
Stream = tuple[str | None, bool]


@dataclass(slots=True)
class Passage:
    """Lines of one stream, with the number that each has in the file.

    Each line *starts* with a newline, since `re` finds that much faster than `^`.
    """

    text: str
    numbers: Sequence[int]
    unit: str | None = None
    echo: bool = False

    @property
    def stream(self) -> Stream:
        return self.unit, self.echo

    def lines(self) -> Iterable[tuple[int, str]]:
        """The (number, text) of each line."""
        return zip(self.numbers, self.text[1:].split("\n"), strict=False)

    def with_text(self, text: str) -> "Passage":
        """A copy with other text, which must keep every line in its place."""
        return Passage(text, self.numbers, self.unit, self.echo)

    def with_lines(self, lines: Iterable[tuple[int, str]]) -> "Passage":
        """A copy made of (number, text) pairs. A text of several lines keeps the one number."""
        numbers: list[int] = []
        texts = [""]
        for number, text in lines:
            numbers += [number] * (text.count("\n") + 1)
            texts.append(text)
        return Passage("\n".join(texts), numbers, self.unit, self.echo)


class Clock:
    """The timestamps that were peeled off a chunk's lines, outermost wrapper first."""

    def __init__(self) -> None:
        self._layers: list[tuple[list[int], list[str], bool]] = []

    def add(self, numbers: Iterable[int], prefixes: list[str], *, trusted: bool) -> None:
        """Keep one wrapper's prefixes. Untrusted ones may be values, and date no other line."""
        if prefixes:
            self._layers.append((list(numbers), prefixes, trusted))

    def at(self, number: int) -> datetime | None:
        """The time of a line: its own, or else the nearest trusted one."""
        for numbers, prefixes, trusted in self._layers:
            index = max(bisect_right(numbers, number) - 1, 0)
            if (trusted or numbers[index] == number) and (time := find_stamp(prefixes[index])):
                return time
        return None


def decode(blocks: Iterable[bytes]) -> Iterator[str]:
    """The text of blocks in UTF-8, UTF-16 or UTF-32. Invalid bytes become U+FFFD."""
    blocks = iter(blocks)
    head = next(blocks, b"")
    decoder = codecs.getincrementaldecoder(json.detect_encoding(head))("replace")
    for block in chain([head], blocks):
        text = decoder.decode(block)
        yield text.replace("\0", "") if 0 in block else text  # GitLab pads its timestamps with NUL
    yield decoder.decode(b"", final=True)


def chunks(texts: Iterable[str]) -> Iterator[Passage]:
    """The text in passages of a few megabytes, each of which ends between two messages."""
    pending, line = "", 1
    for text in texts:
        pending += text
        if len(pending) >= CHUNK_SIZE and (cut := _cut_point(pending)):
            chunk, pending = _numbered(pending[:cut], line), pending[cut:]
            line += chunk.text.count("\n") - 1
            yield chunk
    if pending:
        yield _numbered(pending, line)


def _numbered(text: str, first_line: int) -> Passage:
    if "\n" not in text:  # old Mac line ends
        text = text.replace("\r", "\n")
    return Passage("\n" + text, range(first_line, first_line + len(text) + 1))


def _cut_point(text: str) -> int:
    """The start of a late line that no message runs across, or 0 to wait for more text."""
    late = max(len(text) // 2, len(text) - _LOOK_BACK)
    for opener in (*_OPENERS, "\n"):
        cut = text.rfind("\n", 0, max(text.rfind(opener, late), 0)) + 1
        while cut and _GITLAB_CONTINUATION.match(text, cut):
            cut = text.rfind("\n", 0, cut - 1) + 1
        if cut:
            return cut
    return len(text) if len(text) >= _MAX_LINE else 0
