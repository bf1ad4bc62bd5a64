"""Apply the cleaning steps again and again, since wrappers stack in any order."""

from tfstats.parsing import envelopes, pastes, prefixes, seams, strays
from tfstats.parsing.decoding import strip_controls, strip_residue
from tfstats.parsing.passages import Clock, Passage
from tfstats.parsing.units import UnitSplitter

_MAX_LAYERS = 20


def unwrap(chunk: Passage, clock: Clock, units: UnitSplitter) -> list[Passage]:
    """One chunk of a file as passages of plain engine output."""
    units.begin_chunk()
    chunk = seams.mend(prefixes.drop_trace_lines(chunk))
    pending = [(chunk.with_text(strip_controls(chunk.text)), _MAX_LAYERS)]
    plain = []
    while pending:
        passage, layers = pending.pop()
        inner = _one_layer(passage, clock, units) if layers else None
        if inner is None:
            plain.append(passage)
        else:
            pending += [(part, layers - 1) for part in reversed(inner) if part.text]
    return plain


def _one_layer(passage: Passage, clock: Clock, units: UnitSplitter) -> list[Passage] | None:
    """The passage less its outermost wrapper, or None when it is plain."""
    if peeled := prefixes.dedent(passage):
        return [peeled]
    mark = strays.wrapper_mark(passage.text)
    if mark and (peeled := prefixes.peel_known(passage, clock)):
        return [peeled]
    marks = strays.wrapper_clues(passage.text, mark) if mark else []
    passage.text = prefixes.without_gutter(passage.text)
    clues = strays.stray_messages(passage.text)
    if marks or clues or units.resuming:
        if envelopes.PRESENT.search(passage.text) and (parts := units.split(passage, clock)):
            return parts
        if (text := strip_residue(passage.text)) != passage.text:
            return [passage.with_text(text)]
        if peeled := prefixes.peel_unknown(passage, clock, marks + clues):
            return [peeled]
        if units.may_hold_echo(passage) and (parts := units.split(passage, clock)):
            return parts
    if (text := pastes.without_heredocs(passage.text)) != passage.text:
        passage.text = text
        clues = clues and strays.stray_messages(text)
    return pastes.unfold(passage, clues) if clues else None
