"""The runs of all a log's streams as one list, each told what the whole log knows."""

from datetime import datetime
from operator import attrgetter

from tfstats.parsing import echoes
from tfstats.parsing.reader import Reader
from tfstats.parsing.records import Run
from tfstats.parsing.reunion import reunite
from tfstats.parsing.runs import seal

Readers = dict[tuple[str | None, bool], Reader]

_LINE = attrgetter("line")


def gather(readers: Readers, binaries: dict[str | None, str], time: datetime | None) -> list[Run]:
    """`binaries` are the engines that Terragrunt ran, by unit, and `time` is the log's first."""
    runs = _without_echoes(readers)
    with_runs = {run.unit for run in runs}
    for (unit, echo), reader in readers.items():
        # Output that shows an engine and no command, such as an init log.
        if unit not in with_runs and reader.first_sign and not echo and (unit or not runs):
            book = reader.book
            runs.append(Run(*reader.first_sign, unit, book.workspace, versions=book.versions))
    runs.sort(key=_LINE)
    last = {(run.unit, run.workspace): run for run in runs}
    for run in runs:
        seal(run, awaits_apply=run.command == "plan" and last[run.unit, run.workspace] is run)
    _share_facts(runs, readers, binaries, time)
    return runs


def _without_echoes(readers: Readers) -> list[Run]:
    runs: list[Run] = []
    echoed: list[echoes.Echo] = []
    has_units = any(unit and not echo and r.book.runs for (unit, echo), r in readers.items())
    for (unit, echo), reader in readers.items():
        for message in reader.echoed:
            echoed.append((unit, message))
        for run in reunite(reader.book.runs):
            # Some Terragrunt versions leave the unit off standard error.
            if echo or (has_units and unit is None and run.failed and not run.planning):
                echoed += echoes.messages_of([run])
            else:
                runs.append(run)
    return echoes.keep_unheard(echoed, runs) if echoed else runs


def _share_facts(
    runs: list[Run], readers: Readers, binaries: dict[str | None, str], time: datetime | None
) -> None:
    """Fill each run's gaps from what the rest of the log says without contradiction."""
    names, versions = set(), set()
    for run in reversed(runs):
        names.add(run.engine)
        versions.add(run.engine_version)
        time = run.started_at or time
    for reader in readers.values():
        names.add(reader.book.engine)
        versions.add(reader.book.engine_version)
    names.discard(None)
    versions.discard(None)
    engine = names.pop() if len(names) == 1 else None
    version = versions.pop() if engine and len(versions) == 1 else None
    for run in runs:
        time = run.started_at = run.started_at or time
        run.engine = run.engine or engine or binaries.get(run.unit)
        run.engine_version = run.engine_version or version
        own = readers.get((run.unit, False))
        if own and not own.book.runs:  # a run made of echoes
            run.versions = own.book.versions
