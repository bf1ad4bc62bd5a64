"""Apply the cleaning steps again and again, since wrappers stack in any order."""

import re
from collections.abc import Iterator
from dataclasses import replace

from tfstats.parsing import envelopes, pastes, prefixes, seams, wording
from tfstats.parsing.decoding import strip_controls
from tfstats.parsing.passages import Clock, Passage
from tfstats.parsing.units import ECHO_OPENER, UnitSplitter

_MAX_LAYERS = 16
_STRUCTURED = re.compile(
    r':(?:(?<=@level":)|(?<="msg":)|\d\d(?:[.,]\d+)?\S{0,6} (?:\[|STD|level=))'
)


class Unwrapper:
    """Turns the chunks of one file into passages of plain engine output."""

    def __init__(self) -> None:
        self.units = UnitSplitter()

    def unwrap(self, chunk: Passage, clock: Clock) -> Iterator[Passage]:
        chunk = prefixes.drop_trace_lines(seams.mend(chunk))
        chunk = replace(chunk, text=strip_controls(chunk.text))
        return self._unwrap(chunk, clock, _MAX_LAYERS, resuming=self.units.mid_echo)

    def _unwrap(
        self, passage: Passage, clock: Clock, layers: int, *, resuming: bool = False
    ) -> Iterator[Passage]:
        inner = self._one_layer(passage, clock, resuming) if layers else [passage]
        for part in inner:
            if part is passage:
                yield part
            elif part.text:
                still = resuming and len(inner) == 1 and not part.echo
                yield from self._unwrap(part, clock, layers - 1, resuming=still)

    def _one_layer(self, passage: Passage, clock: Clock, resuming: bool) -> list[Passage]:
        """The passage less its outermost wrapper, or the passage itself when it is plain."""
        if (peeled := prefixes.peel_known(passage, clock)) is not passage:
            return [peeled]
        if envelopes.PRESENT.search(passage.text):
            parts = self.units.split(passage, clock)
            if [part.text for part in parts] != [passage.text]:
                return parts
        for step in (prefixes.peel_gutter, pastes.blank_heredocs):
            if (peeled := step(passage)).text != passage.text:
                return [peeled]
        clues = wording.stray_messages(passage.text)
        hints = clues[:30] + [
            found.start() for found in [_STRUCTURED.search(passage.text)] if found
        ]
        if hints and (peeled := prefixes.peel_unknown(passage, clock, hints)) is not passage:
            return [peeled]
        if not passage.echo and (resuming or _has_echo(passage.text)):
            parts = self.units.split(passage, clock)
            if [(part.text, part.echo) for part in parts] != [(passage.text, False)]:
                return parts
        return pastes.unfold(passage, clues) if clues else [passage]


def _has_echo(text: str) -> bool:
    return "Failed to execute" in text and ECHO_OPENER.search(text) is not None
