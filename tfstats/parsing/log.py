"""One log, from bytes to runs."""

import hashlib
import sys
from collections.abc import Iterable, Iterator
from datetime import datetime

from tfstats.parsing import echoes
from tfstats.parsing.decoding import chunks
from tfstats.parsing.passages import Clock, Passage
from tfstats.parsing.reader import Reader
from tfstats.parsing.records import ParsedLog, Run
from tfstats.parsing.reunion import reunite
from tfstats.parsing.runs import seal
from tfstats.parsing.units import UnitSplitter
from tfstats.parsing.unwrapping import unwrap

Readers = dict[tuple[str | None, bool], Reader]


def parse_log(blocks: Iterable[bytes]) -> ParsedLog:
    """Read a log given as blocks of bytes. An `EOFError` from them marks it as cut off."""
    digest, cut_off = hashlib.sha256(), None

    def hashed() -> Iterator[bytes]:
        nonlocal cut_off
        try:
            for block in blocks:
                digest.update(block)
                yield block
        except EOFError:
            cut_off = "the compressed data ends early"

    units, line, first_time = UnitSplitter(), 1, None
    readers: Readers = {}
    previous = ""
    for text in chunks(hashed()):
        line, clock = line + previous.count("\n"), Clock()
        for passage in unwrap(Passage("\n" + text, range(line, sys.maxsize)), clock, units):
            stream = (passage.unit, passage.echo)
            if stream not in readers:
                readers[stream] = Reader(passage.unit)
            readers[stream].read(passage, clock)
        first_time = first_time or clock.at(line)
        previous = text
    cut_off = cut_off or next((r.cut_off for r in readers.values() if r.cut_off), None)
    for reader in readers.values():
        reader.book.close(cut_off=cut_off is not None)
        reader.release()
    runs = _gather(readers)
    _share_facts(runs, readers, units.engines, first_time)
    return ParsedLog(runs, digest.hexdigest()[:32], cut_off)


def _gather(readers: Readers) -> list[Run]:
    runs: list[Run] = []
    echoed: list[echoes.Echo] = []
    has_units = any(unit and not echo and r.book.runs for (unit, echo), r in readers.items())
    for (unit, echo), reader in readers.items():
        echoed += [(unit, message) for message in reader.echoed]
        for run in reunite(reader.book.runs):
            # Some Terragrunt versions leave the unit off standard error.
            if echo or (has_units and unit is None and run.failed and not run.planning):
                echoed += echoes.messages_of([run])
            else:
                runs.append(run)
    if echoed:
        runs = echoes.keep_unheard(echoed, runs)
    with_runs = {run.unit for run in runs}
    for (unit, echo), reader in readers.items():
        # Output that shows an engine and no command, such as an init log.
        if reader.first_sign and not echo and unit not in with_runs and (unit or not runs):
            book = reader.book
            runs.append(Run(*reader.first_sign, unit, book.workspace, versions=book.versions))
    runs.sort(key=lambda run: run.line)
    last = {(run.unit, run.workspace): run for run in runs}
    for run in runs:
        seal(run, awaits_apply=run.command == "plan" and last[run.unit, run.workspace] is run)
    return runs


def _share_facts(
    runs: list[Run], readers: Readers, binaries: dict[str | None, str], time: datetime | None
) -> None:
    """Fill each run's gaps from what the rest of the log says without contradiction."""
    engines = {(run.engine, run.engine_version) for run in runs}
    engines |= {(reader.book.engine, reader.book.engine_version) for reader in readers.values()}
    names = {name for name, _ in engines if name}
    versions = {version for _, version in engines if version}
    time = next((run.started_at for run in runs if run.started_at), time)
    for run in runs:
        time = run.started_at = run.started_at or time
        if len(names) == 1:
            run.engine = next(iter(names))
            if len(versions) == 1:
                run.engine_version = next(iter(versions))
        run.engine = run.engine or binaries.get(run.unit)
        reader = readers.get((run.unit, False))
        if reader and not reader.book.runs:  # a run made of echoes
            run.versions = reader.book.versions
