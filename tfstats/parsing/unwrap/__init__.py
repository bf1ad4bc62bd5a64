"""Remove what CI systems, loggers and clipboards put around the engine's output.

Wrappers stack in any order, so one layer is removed at a time until none is left:

    2026-03-02T09:14:07Z 09:14:07.123 STDOUT [vpc] tofu: │ Error: Invalid value
    09:14:07.123 STDOUT [vpc] tofu: │ Error: Invalid value      prefixes.py
    │ Error: Invalid value                                      structured.py, terragrunt.py
    Error: Invalid value                                        lines.py

Quick searches for clues spare plain output the slow steps. A clue is a position: of a timestamp or
a structured line, or of a misplaced message, which is one that should start a line and does not.
"""

import re

from tfstats.common.addresses import ADDRESS
from tfstats.parsing import events
from tfstats.parsing.text import BARS, Clock, Passage
from tfstats.parsing.unwrap import lines, pastes, prefixes, structured
from tfstats.parsing.unwrap.step_inputs import StepInputs
from tfstats.parsing.unwrap.terragrunt import UnitSplitter

_MAX_LAYERS = 20


def unwrap_chunk(
    chunk: Passage, clock: Clock, units: UnitSplitter, step_inputs: StepInputs
) -> list[Passage]:
    """One chunk of a file as passages of plain engine output. Its timestamps go to `clock`."""
    units.begin_chunk()
    chunk = lines.rejoin(lines.drop_trace_lines(chunk))
    sections = lines.section_times(chunk)
    chunk = chunk.with_text(lines.strip_controls(chunk.text))
    pending = [(part, _MAX_LAYERS) for part in reversed(step_inputs.split(chunk)) if part.text]
    plain = []
    while pending:
        passage, layers_left = pending.pop()
        inner = _remove_layer(passage, clock, units) if layers_left else None
        if inner is None:
            plain.append(passage)
        else:
            pending += [(part, layers_left - 1) for part in reversed(inner) if part.text]
    clock.add(sections, list(sections.values()), trusted=True)  # last, since they are the coarsest
    return plain


def _remove_layer(passage: Passage, clock: Clock, units: UnitSplitter) -> list[Passage] | None:
    """What is inside the passage's outermost wrapper, or None when it has none.

    The gutter and heredocs are removed in place, since they need no further round.
    """
    if dedented := prefixes.dedent(passage):
        return [dedented]
    first_wrapper = _first_wrapper(passage.text)
    if first_wrapper and (peeled := prefixes.peel_known(passage, clock)):
        return [peeled]
    wrappers = _wrappers_from(passage.text, first_wrapper) if first_wrapper else []
    passage.text = lines.without_gutter(passage.text)
    misplaced = _misplaced_messages(passage.text)

    if wrappers and (records := structured.one_per_line(passage)):
        return [records]
    if wrappers or misplaced or units.resuming:
        once = structured.without_console_copies(passage)
        if structured.ANY_LINE.search(once.text) and (parts := units.split(once, clock)):
            return parts
        if once is not passage:
            return [once]
    if (text := lines.strip_spelt_colours(passage.text)) != passage.text:
        return [passage.with_text(text)]
    if wrappers or misplaced or units.resuming:
        if peeled := prefixes.peel_unknown(passage, clock, wrappers + misplaced):
            return [peeled]
        if units.may_hold_echo(passage) and (parts := units.split(passage, clock)):
            return parts

    text = pastes.without_heredocs(passage.text)
    if misplaced and text != passage.text:
        misplaced = _misplaced_messages(text)
    passage.text = text
    return pastes.unfold(passage, misplaced) if misplaced else None


# Clues

_AFTER_INNER_BAR = "|".join(rf"(?<=[^\n]{bar} E)" for bar in BARS)
# Each pattern starts with a character that is rare in a log, which `re` finds fast, and only then
# looks behind it.
_MISPLACED = [
    re.compile(pattern)
    for pattern in (
        r"W(?<!\nW)hen (?:expanding|applying)",
        r"A(?<!\nA)(?:fter the apply|fter applying a|pply complete! Resources: )",
        r'P(?<!\nP)(?:lan: \d|rovider (?<!\nError: Provider )(?<!" error: Provider )'
        r'(?<!\n\[WARN\] Provider )(?<!\n\[WARN\]  Provider )(?:\\?"|produced in|returned in))',
        r"M(?=ismatch reason: )",
        rf"E(?:{_AFTER_INNER_BAR})rror: ",
    )
]
_WRAPPER = re.compile(
    r":(?:\d\d:\d\d(?<!\[id=.{19})"  # a time, unless it is a resource's id
    r'|(?<=[^\\]":)'  # a JSON key
    r"|(?<=terraform:) |(?<=tofu:) )"  # Terragrunt's prefix
)
_INNER_WRAPPER = re.compile(
    r':(?:(?<=@level":)|(?<="msg":)|(?<="log":)|\d\d(?:[.,]\d+)?\S{0,6} (?:\[[A-Z]{4}|STD|level=))'
)
_SOURCE_LINE = re.compile(r'\n[ │]*+on \S+ line \d+, in [\w "-]++')  # ends like a JSON key
_SOURCE_START = re.compile(r"\n[ \t]*+on ")
_PROGRESS_STEM = re.compile(r": (?:Creat|Modif|Destr|Refresh)")
_NOTHING_BUT_ADDRESS = re.compile(rf"\n(?:{ADDRESS}{events.ASIDE})?$")


def _first_wrapper(text: str) -> int | None:
    """The position of the first timestamp or structured line. Plain output has hardly any."""
    for found in _WRAPPER.finditer(text):
        position = found.start()
        line_start = text.rfind("\n", max(position - 300, 0), position)
        if not _SOURCE_LINE.fullmatch(text, line_start, position):
            return position
    return None


def _wrappers_from(text: str, first: int) -> list[int]:
    """That position, and the next one that shows a wrapper inside another."""
    inner = _INNER_WRAPPER.search(text, first)
    return [first, inner.start()] if inner else [first]


def _misplaced_messages(text: str) -> list[int]:
    """The positions, in order, of messages that do not start their line."""
    positions = []
    for pattern in _MISPLACED:
        first = text.find(pattern.pattern[0])  # which is ten times quicker still
        if first >= 0:
            positions += [found.start() for found in pattern.finditer(text, first)]
    # These two are common, so only the first of each is checked.
    progress = _PROGRESS_STEM.search(text)
    init = text.find("Initializing the backend", 0, 2**15)
    for position in (progress.start() if progress else -1, init):
        if position > 0:
            line_start = text.rfind("\n", 0, position)
            if not _NOTHING_BUT_ADDRESS.match(text, line_start, position):
                positions.append(position)
    # Without colour, the place in the source is all that marks an ordinary error as the engine's.
    source = text.find(".tf line ")
    if source > 0 and not _SOURCE_START.match(text, text.rfind("\n", 0, source)):
        positions.append(source)
    return sorted(positions)
