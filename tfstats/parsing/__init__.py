"""From a log's bytes to its runs. Nothing here touches a file system or pandas.

`parse_log` is the whole pipeline:

    text.py     bytes to chunks of text
    unwrap/     a chunk to passages of plain engine output, each of one stream
    reader.py   a stream's passages to runs, by the lines that events.py declares
    merge.py    the runs of all streams to one list

A plan that `show -json` printed goes from text.py to plan_document.py instead.
"""

import hashlib
from collections.abc import Iterable, Iterator
from itertools import chain
from typing import NamedTuple

from tfstats.parsing.merge import merge_streams, without_copies_in_records
from tfstats.parsing.plan_document import is_plan_document, read_plan_document
from tfstats.parsing.reader import Reader
from tfstats.parsing.records import Run
from tfstats.parsing.text import Clock, Stream, chunks, decode
from tfstats.parsing.unwrap import unwrap_chunk
from tfstats.parsing.unwrap.step_inputs import StepInputs
from tfstats.parsing.unwrap.terragrunt import UnitSplitter

__all__ = ["ParsedLog", "parse_log"]


class ParsedLog(NamedTuple):
    runs: list[Run]
    digest: str  # of its bytes
    cut_off: str | None  # why its end is known to be missing


def parse_log(blocks: Iterable[bytes]) -> ParsedLog:
    """The runs in a log's bytes. An `EOFError` from the blocks marks the log as cut off."""
    source = _Source(blocks)
    texts = decode(source)
    start = next(texts)
    texts = chain([start], texts)
    if is_plan_document(start):
        runs, cut_off = [read_plan_document(texts)], source.cut_off
    else:
        runs, cut_off = _read_console(texts, source)
    return ParsedLog(runs, source.digest.hexdigest()[:32], cut_off)


def _read_console(texts: Iterable[str], source: "_Source") -> tuple[list[Run], str | None]:
    units, step_inputs = UnitSplitter(), StepInputs()
    readers: dict[Stream, Reader] = {}
    first_time, chunks_read = None, 0

    for chunk in chunks(texts):
        clock = Clock()
        chunks_read += 1
        for passage in unwrap_chunk(chunk, clock, units, step_inputs):
            if passage.stream not in readers:
                readers[passage.stream] = Reader(passage.unit)
            readers[passage.stream].read(passage, clock)
        first_time = first_time or clock.at(chunk.numbers[0])

    cut_off = source.cut_off
    for reader in readers.values():
        cut_off = cut_off or reader.cut_off
    for reader in readers.values():
        reader.tracker.close(cut_off=cut_off is not None)

    runs = merge_streams(readers, units.engines, first_time)
    return without_copies_in_records(runs) if chunks_read > 1 else runs, cut_off


class _Source:
    """Passes blocks on, and notes their digest and whether they ended early."""

    def __init__(self, blocks: Iterable[bytes]) -> None:
        self._blocks = blocks
        self.digest = hashlib.sha256()
        self.cut_off: str | None = None

    def __iter__(self) -> Iterator[bytes]:
        try:
            for block in self._blocks:
                self.digest.update(block)
                yield block
        except EOFError:
            self.cut_off = "the compressed data ends early"
