"""GitHub prints each step's inputs, which may hold the whole output of an earlier step.

##[group]Run actions/github-script@v7
env:
  PLAN: Terraform will perform the following actions:       an echo
##[endgroup]
"""

import re
from collections.abc import Iterator
from dataclasses import replace

from tfstats.parsing.text import Passage

_HEADER, _END = "##[group]Run ", "##[endgroup]"
_INPUTS = re.compile(r"[\n ](?:env|with):\n")
_OUTPUT = re.compile(r"Error|Plan: |complete!|No changes|will perform|Refreshing|Creating")


class StepInputs:
    """Remembers, from chunk to chunk, whether a step's inputs are still being printed."""

    def __init__(self) -> None:
        self._is_open = False

    def split(self, chunk: Passage) -> list[Passage]:
        """The chunk less the inputs that hold an engine's output, and then those as an echo."""
        spans = list(self._spans_in(chunk.text))
        if not spans:
            return [chunk]
        lines = list(chunk.lines())
        kept, echoed, position, index = [], [], 0, 0
        for start, end in spans:
            first = index + chunk.text.count("\n", position, start)
            last = first + chunk.text.count("\n", start, end)
            kept += lines[index:first]
            echoed += lines[first:last]
            position, index = end, last
        kept += lines[index:]
        return [chunk.with_lines(kept), replace(chunk.with_lines(echoed), echo=True)]

    def _spans_in(self, text: str) -> Iterator[tuple[int, int]]:
        end = 0
        if self._is_open:
            end = self._end_of_group(text, 0)
            yield 0, end
        while (header := text.find(_HEADER, end)) >= 0:
            end = self._end_of_group(text, header)
            inputs = _INPUTS.search(text, header, end)
            self._is_open &= bool(inputs)
            if inputs and (self._is_open or _OUTPUT.search(text, inputs.end(), end)):
                yield inputs.end() - 1, end
            end = max(end, header + 1)

    def _end_of_group(self, text: str, start: int) -> int:
        """The newline before the line that ends a group, or else the text's end."""
        found = text.find(_END, start)
        self._is_open = found < 0
        return len(text) if self._is_open else max(text.rfind("\n", start, found), start)
