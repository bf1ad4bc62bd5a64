"""Text that remembers which line of the file each of its lines came from, and when."""

from bisect import bisect_right
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from datetime import datetime

from tfstats.times import find_stamp


@dataclass(slots=True)
class Passage:
    """Lines of one stream. Each *starts* with a newline, which lets patterns search fast."""

    text: str
    numbers: Sequence[int]
    unit: str | None = None
    echo: bool = False
    _position: int = field(default=0, init=False)
    _index: int = field(default=0, init=False)

    def lines(self) -> Iterable[tuple[int, str]]:
        return zip(self.numbers, self.text[1:].split("\n"), strict=False)

    def with_text(self, text: str) -> "Passage":
        """For a change that keeps every line in its place."""
        return Passage(text, self.numbers, self.unit, self.echo)

    def with_lines(self, lines: Iterable[tuple[int, str]]) -> "Passage":
        """A passage from (number, text) pairs; a text of several lines keeps the one number."""
        numbers: list[int] = []
        texts = [""]
        for number, text in lines:
            numbers += [number] * (text.count("\n") + 1)
            texts.append(text)
        return Passage("\n".join(texts), numbers, self.unit, self.echo)

    def number_at(self, position: int) -> int:
        """The file's line number at a position. Cheap when asked in order."""
        if position < self._position:
            self._position = self._index = 0
        self._index += self.text.count("\n", self._position + 1, position + 1)
        self._position = position
        return self.numbers[self._index]


class Clock:
    """The timestamps that were peeled off a chunk's lines, outermost wrapper first."""

    def __init__(self) -> None:
        self._layers: list[tuple[list[int], list[str], bool]] = []

    def add(self, numbers: Iterable[int], prefixes: list[str], *, trusted: bool) -> None:
        """An untrusted stamp may be part of a value, so it dates its own line alone."""
        if prefixes:
            self._layers.append((list(numbers), prefixes, trusted))

    def at(self, number: int) -> datetime | None:
        for numbers, prefixes, trusted in self._layers:
            index = max(bisect_right(numbers, number) - 1, 0)
            if (trusted or numbers[index] == number) and (time := find_stamp(prefixes[index])):
                return time
        return None
