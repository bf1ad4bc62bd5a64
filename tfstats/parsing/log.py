"""Logs, from bytes to runs."""

import hashlib
import sys
from collections.abc import Iterable, Iterator
from datetime import datetime

from tfstats.parsing.decoding import chunks
from tfstats.parsing.gathering import Readers, gather
from tfstats.parsing.passages import Clock, Passage
from tfstats.parsing.reader import Reader
from tfstats.parsing.records import Run
from tfstats.parsing.units import UnitSplitter
from tfstats.parsing.unwrapping import unwrap

_BACKLOG_CHARACTERS = 2**20


class Log:
    """One log. Making it uses up `blocks`, but leaves `STEPS` to be done on the last chunk.

    An `EOFError` from the blocks marks the log as cut off.
    """

    def __init__(self, blocks: Iterable[bytes]) -> None:
        self.runs: list[Run] = []
        self.digest = ""
        self.cut_off: str | None = None
        self.fault: Exception | None = None
        self.chunk = ""
        self._line = 1
        self._first_time: datetime | None = None
        self._units = UnitSplitter()
        self._readers: Readers = {}
        for chunk in chunks(self._hashed(blocks)):
            if self.chunk:
                self.clean()
                self.read()
                self._line += self.chunk.count("\n")
            self.chunk = chunk

    def clean(self) -> None:
        self._clock = Clock()
        whole = Passage("\n" + self.chunk, range(self._line, sys.maxsize))
        self._passages = unwrap(whole, self._clock, self._units)
        self._first_time = self._first_time or self._clock.at(self._line)

    def read(self) -> None:
        for passage in self._passages:
            stream = (passage.unit, passage.echo)
            if stream not in self._readers:
                self._readers[stream] = Reader(passage.unit)
            self._readers[stream].read(passage, self._clock)

    def finish(self) -> None:
        readers = self._readers
        for reader in readers.values():
            self.cut_off = self.cut_off or reader.cut_off
        for reader in readers.values():
            reader.close(cut_off=self.cut_off is not None)
        self.runs = gather(readers, self._units.engines, self._first_time)
        del self.chunk, self._passages, self._clock, self._readers, self._units

    STEPS = (clean, read, finish)

    def _hashed(self, blocks: Iterable[bytes]) -> Iterator[bytes]:
        digest = hashlib.sha256()
        try:
            for block in blocks:
                digest.update(block)
                yield block
        except EOFError:
            self.cut_off = "the compressed data ends early"
        self.digest = digest.hexdigest()[:32]


class Backlog:
    """Takes many small logs through each step together.

    One step's code and patterns stay in the processor's caches; a whole parser's do not.
    """

    def __init__(self) -> None:
        self._waiting: list[Log] = []
        self._characters = 0

    def add(self, blocks: Iterable[bytes]) -> Log:
        """The log has its runs, or else its fault, once `clear` has been called."""
        self._waiting.append(log := Log(blocks))
        self._characters += len(log.chunk)
        if self._characters >= _BACKLOG_CHARACTERS:
            self.clear()
        return log

    def clear(self) -> None:
        for step in Log.STEPS:
            for log in self._waiting:
                try:
                    if not log.fault:
                        step(log)
                except Exception as error:  # one bad log never stops the rest
                    log.fault = error
        self._waiting, self._characters = [], 0


def parse_log(blocks: Iterable[bytes]) -> Log:
    log = Log(blocks)
    for step in Log.STEPS:
        step(log)
    return log
