"""Drop the bulk of a large TF_LOG before any other step has to look at it."""

import re
from collections.abc import Iterator

from tfstats.parsing.text import Passage

_HEAD = 2**16
# A TRACE or DEBUG line, unless it gives a provider's version or says that a change has begun.
_NOISE_LINE = (
    r"\n(?:20[^\[]{15,32}+\[(?<= \[)(?:TRACE\] (?!getproviders|Config\.Verify)"
    r"|DEBUG\] (?!provider: starting|plugin|[^:\n]*+: applying|[\w.-]++\[))"
    r'|\{"@level":"trace","@message":"(?!getproviders|Config\.Verify)).*+'
)
_NOISE = re.compile(rf"{_NOISE_LINE}(?:{_NOISE_LINE})*")
_PLUGIN = re.compile(r"terraform-provider-[a-z0-9-]++_v[\d.]++")


def drop_trace_lines(passage: Passage) -> Passage:
    """The passage without the TF_LOG lines that tell nothing, if it is large and has them."""
    text = passage.text
    if len(text) < _HEAD or not _NOISE.search(text, 0, _HEAD):
        return passage
    kept: list[str] = []
    numbers: list[int] = []
    position = index = 0
    for start, end in _noise_in(text):
        kept.append(text[position:start])
        lines = kept[-1].count("\n")
        numbers += passage.numbers[index : index + lines]
        position, index = end, index + lines + text.count("\n", start, end)
    numbers += passage.numbers[index : index + text.count("\n", position)]
    return Passage("".join(kept) + text[position:], numbers)


def _noise_in(text: str) -> Iterator[tuple[int, int]]:
    """The spans to drop. Each plugin's first line stays, since it may alone give the version."""
    start = 0
    for mention in sorted(map(text.find, set(_PLUGIN.findall(text)))):
        line_start = text.rfind("\n", 0, mention)
        yield from (noise.span() for noise in _NOISE.finditer(text, start, line_start))
        start = mention
    yield from (noise.span() for noise in _NOISE.finditer(text, start))
