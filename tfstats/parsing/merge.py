"""The runs of all a log's streams as one list, with each run and error once.

A log may hold a thing in two places: standard error may be saved before or after standard output,
and Terragrunt, TF_LOG and CI actions print *echoes* of errors.
"""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterable
from datetime import datetime

from tfstats.common.addresses import attribute_of
from tfstats.parsing.reader import Reader
from tfstats.parsing.records import Inconsistency, Message, OtherError, Run
from tfstats.parsing.runs import add_error, add_inconsistency, decide_outcome, finalise
from tfstats.parsing.text import Stream

Echo = tuple[str | None, Message]  # with its unit
Signature = tuple[str | None, ...]

_REACH = 50  # runs looked through, which keeps a file of thousands linear


def merge_streams(
    readers: dict[Stream, Reader], unit_engines: dict[str | None, str], first_time: datetime | None
) -> list[Run]:
    """A log's finished runs, in order. `unit_engines` are the engines that Terragrunt ran."""
    runs = _runs_without_repeats(readers)
    for run in runs:
        _add_logged_errors(run)
    _add_runs_without_command(runs, readers)
    runs.sort(key=lambda run: run.line)
    _add_trailing_deprecations(runs, readers)
    last = {run.place: run for run in runs}
    for run in runs:
        finalise(run, awaits_apply=run.command == "plan" and last[run.place] is run)
    _fill_times(runs, first_time)
    _fill_engines(runs, readers.values(), unit_engines)
    return runs


def _runs_without_repeats(readers: dict[Stream, Reader]) -> list[Run]:
    runs: list[Run] = []
    echoes: list[Echo] = []
    echoed_runs: list[Run] = []
    has_units = any(
        unit and not is_echo and reader.tracker.runs for (unit, is_echo), reader in readers.items()
    )
    for (unit, is_echo), reader in readers.items():
        echoes += [(unit, message) for message in reader.echoes]
        for run in _join_stderr(reader.tracker.runs):
            # Some Terragrunt versions leave the unit off standard error.
            lost_its_unit = has_units and unit is None and run.failed and not run.planning
            if is_echo or lost_its_unit:
                echoes += _messages_of([run])
                if is_echo and _is_on_stdout(run):
                    echoed_runs.append(run)
            else:
                runs.append(run)
    runs = runs or echoed_runs  # a step's input is the only copy of output that went to a file
    return _with_unseen_echoes(runs, echoes) if echoes else runs


def without_copies_in_records(runs: list[Run]) -> list[Run]:
    """The runs less each that `-json-into` printed again, before or after the console's.

    `unwrap` has removed the copies that share a chunk with their original.
    """
    if not any(run.form == "records" and run.engine == "opentofu" for run in runs):
        return runs
    unmatched = defaultdict(list)
    for run in reversed(runs):
        if run.form == "console":
            unmatched[_gist(run)].append(run)
    kept = []
    for run in runs:
        if run.form == "records" and unmatched[_gist(run)]:
            original = unmatched[_gist(run)].pop()
            original.engine_version = original.engine_version or run.engine_version
        else:
            kept.append(run)
    return kept


def _gist(run: Run) -> tuple[object, ...]:
    counts = tuple(count or 0 for count in run.counts)
    return run.place, run.command, run.outcome, counts, frozenset(run.changes)


def _add_runs_without_command(runs: list[Run], readers: dict[Stream, Reader]) -> None:
    """Add a run for output that shows an engine and no command, such as an init log."""
    units_with_runs = {run.unit for run in runs}
    for (unit, is_echo), reader in readers.items():
        if reader.first_sign and not is_echo and unit not in units_with_runs and (unit or not runs):
            runs.append(reader.tracker.describe(Run(*reader.first_sign, unit)))


def _add_trailing_deprecations(runs: list[Run], readers: dict[Stream, Reader]) -> None:
    """Give the warnings that no run followed to the last one in their place."""
    last = {(run.unit, run.workspace, run.directory): run for run in runs}
    for (unit, is_echo), reader in readers.items():
        tracker = reader.tracker
        if not is_echo and (run := last.get((unit, tracker.workspace, tracker.directory.name))):
            run.deprecations += tracker.directory.warnings


def _fill_times(runs: list[Run], first_time: datetime | None) -> None:
    """Date an undated run by the one above it, else by the first dated one, else by the log."""
    time = next((run.started_at for run in runs if run.started_at), first_time)
    for run in runs:
        time = run.started_at = run.started_at or time


def _fill_engines(
    runs: list[Run], readers: Iterable[Reader], unit_engines: dict[str | None, str]
) -> None:
    """Give runs the log's engine and its version, where the log names only one."""
    if all(run.engine and run.engine_version for run in runs):
        return
    trackers = [reader.tracker for reader in readers]
    names = {run.engine for run in runs} | {tracker.engine for tracker in trackers}
    versions = {run.engine_version for run in runs} | {each.engine_version for each in trackers}
    engine = _only(names)
    version = _only(versions) if engine else None
    for run in runs:
        run.engine = run.engine or engine or unit_engines.get(run.unit)
        run.engine_version = run.engine_version or version


def _only(values: set[str | None]) -> str | None:
    """The one known value, or None if there are none or several."""
    known = values - {None}
    return known.pop() if len(known) == 1 else None


# Standard error saved apart


def _join_stderr(runs: list[Run]) -> list[Run]:
    """The runs of one stream, with any that is only another's standard error joined to it."""
    if len(runs) == 1:
        return runs
    stderr_runs = [run for run in runs if not _is_on_stdout(run)]
    if not stderr_runs:
        return runs
    unclaimed = [run for run in runs if _is_on_stdout(run) and not run.logged]
    dropped = set()
    for stderr in stderr_runs:
        owner = next((run for run in unclaimed[:_REACH] if _owns(run, stderr)), None)
        if owner:
            _join(owner, stderr)
            unclaimed = unclaimed[unclaimed.index(owner) + 1 :]
        if owner or _only_quotes(stderr, runs[:_REACH]):
            dropped.add(stderr)
    return [run for run in runs if run not in dropped]


def _is_on_stdout(run: Run) -> bool:
    is_test = run.command == "test" and not run.logged
    return run.planning or run.progressed or is_test or run.outcome in ("succeeded", "cancelled")


def _owns(run: Run, stderr: Run) -> bool:
    """Whether `stderr` can be the standard error of `run`."""
    if any(stderr.place) and stderr.place != run.place:
        return False
    if stderr.logged:  # TF_LOG says which command it was
        same_command = (run.command == "plan") == (stderr.command == "plan")
        return same_command and (run.outcome == "incomplete" or not stderr.failed)
    is_unfinished_apply = run.applying and run.outcome == "incomplete"
    if not stderr.failed or run.line < stderr.line or not is_unfinished_apply:
        return False
    blamed = [message.address for _, message in _messages_of([stderr])]
    changes = [run.changes[address] for address in blamed if address in run.changes]
    # A replacement is not done with its destroy.
    is_done = any(change.status == "done" and change.work != "destroyed" for change in changes)
    return not is_done and (bool(changes) or not run.has_plan)


def _join(run: Run, stderr: Run) -> None:
    for inconsistency in stderr.inconsistencies:
        add_inconsistency(run, inconsistency)
    for error in stderr.errors:
        add_error(run, error)
    run.logged_errors += stderr.logged_errors
    run.is_partial |= stderr.is_partial
    run.deprecations += stderr.deprecations
    run.modules = run.modules or stderr.modules
    run.versions = {**stderr.versions, **run.versions}
    run.started_at = stderr.started_at or run.started_at


def _only_quotes(run: Run, others: list[Run]) -> bool:
    """Whether a run is only sentences that a report's prose quotes from the log below it."""

    def gist(inconsistency: Inconsistency) -> Signature:
        return inconsistency.kind, inconsistency.address, inconsistency.path

    below = [found for other in others for found in other.inconsistencies]
    in_full = {gist(found) for found in below if not found.headless}
    quoted = [found.headless and gist(found) in in_full for found in run.inconsistencies]
    return bool(quoted) and all(quoted) and not run.errors


# Echoes


def _messages_of(runs: Iterable[Run]) -> list[Echo]:
    """The inconsistencies and other errors of some runs, each with its unit."""
    messages: list[Echo] = []
    for run in runs:
        messages += [(run.unit, inconsistency) for inconsistency in run.inconsistencies]
        messages += [(run.unit, error) for error in run.errors]
    return messages


def _with_unseen_echoes(runs: list[Run], echoes: list[Echo]) -> list[Run]:
    """The runs, with each echo added whose original none of them holds. That may add runs."""
    seen_in: dict[Signature, set[str | None]] = defaultdict(set)
    by_unit: dict[str | None, list[Run]] = defaultdict(list)
    for run in runs:
        by_unit[run.unit].append(run)
    for unit, message in _messages_of(runs):
        for signature in _signatures(message):
            seen_in[signature].add(unit)
    for unit, message in sorted(echoes, key=_fullest_first):
        units = seen_in[_signatures(message)[-1]]
        if unit in units or (units and (unit is None or unit not in by_unit)):
            continue
        if unit not in by_unit and len(by_unit) == 1:
            unit = next(iter(by_unit))
        _add(_run_at(message.line, unit, by_unit[unit]), message)
        for signature in _signatures(message):
            seen_in[signature].add(unit)
    return [run for unit_runs in by_unit.values() for run in unit_runs]


def _add_logged_errors(run: Run) -> None:
    """Fail a run with the errors in its TF_LOG, where the console's own are missing."""
    logged, run.logged_errors = run.logged_errors, []
    if not logged or run.errors or run.outcome in ("succeeded", "cancelled"):
        return
    # An instance's error is logged once more for the block that expands to it.
    seen: set[tuple[str, str | None]] = set()
    for error in logged:
        if (error.summary, error.address) not in seen:
            add_error(run, error)
            block = error.address and attribute_of(error.address)
            seen |= {(error.summary, error.address), (error.summary, block), (error.summary, None)}
    decide_outcome(run)


def _fullest_first(echo: Echo) -> tuple[bool, int]:
    """A sort key, by which an echo comes before the barer ones that it makes redundant."""
    unit, message = echo
    return unit is None, -len(_signatures(message))


def _signatures(message: Message) -> list[Signature]:
    """What identifies a message, from what the barest echo of it shows to what the fullest does."""
    if isinstance(message, OtherError):
        bare = (message.summary, message.address)
        place = (message.config_file, str(message.config_line), message.attribute)
        return [bare, bare + place] if message.config_file else [bare]
    address, kind = message.address or "", f"{message.kind} {message.tolerated}"
    if message.kind == "diff_mismatch":  # TF_LOG leaves out the module path
        return [(kind, ".".join(address.split(".")[-2:]))]
    if not message.words and not message.path:
        return [(kind, address)]
    words = "".join(filter(str.isalnum, message.words[:200].partition("This is a bug")[0]))[:80]
    return [(kind, address), (kind, address, message.path, message.symptom, words)]


def _run_at(line: int, unit: str | None, runs: list[Run]) -> Run:
    """The run that an error on this line belongs to, which is added to `runs` if none can be."""
    index = bisect_right(runs, line, key=lambda run: run.line)
    if index and runs[index - 1].outcome not in ("succeeded", "cancelled"):
        return runs[index - 1]
    runs.insert(index, Run(line, unit=unit))
    if index:
        above = runs[index - 1]
        runs[index].job, runs[index].directory = above.job, above.directory
        runs[index].selected = above.selected
    return runs[index]


def _add(run: Run, message: Message) -> None:
    if isinstance(message, OtherError):
        add_error(run, message)
    else:
        if message.kind != "invalid_plan" and not message.tolerated:
            run.applying = True
            run.command = run.command or "apply"
        add_inconsistency(run, message)
    decide_outcome(run)
