"""Step 2: peel off what loggers put before each line, known or not."""

import re
import textwrap
from itertools import compress, islice

from tfstats.parsing.passages import Clock, Passage
from tfstats.parsing.strays import LINE_STARTERS

# `(?:x|)` is quicker than `(?:x)?`, and these meet every line.
_TIME = r"\d\d\d\d[-/]\d\d[-/]\d\d[T ]\d\d:\d\d:\d\d(?:[.,]\d++|)(?:Z|[-+]\d\d:?\d\d|)"
_LEVEL = r"\[(?:TRACE|DEBUG|INFO|WARN|ERROR)\]"
_CI_MARK = r"(?:##\[(?:error|warning|section|group)\]|)"

# TF_LOG and CodeBuild, which date the lines around them however rare they are
_OWN_STAMP = rf" *+(?:{_TIME} (?={_LEVEL})|\[Container\] {_TIME} )"
_OWN_STAMP_SIGN = re.compile(r"\[(?:[TDIWE](?<=[\dZ] ..)|Container)")
# Actions, Azure DevOps, GitLab with its stream, CloudWatch, and Jenkins in brackets
_RUNNER_STAMP = rf" *+(?:{_TIME}(?: [0-9a-f]{{2}}[OE]|)|\[{_TIME}\])(?:[ \t]|(?=\n)){_CI_MARK}"
_STAMPED = re.compile(r"\n *+[\d\[]")
_GH_VIEW = re.compile(rf"\t[^\t\n]{{0,200}}+\t{_TIME}")
_GH_COLUMNS = re.compile(r"\n[^\t\n]{1,200}+\t[^\t\n]{0,200}+\t")
# Kept: the lines that give a provider's version, or say that a change has begun.
_TRACE_LINE = (
    r"\n(?:20[^\[]{15,32}+\[(?<= \[)(?:TRACE\] (?!getprov|Config\.Ver)"
    r"|DEBUG\] (?!provider: starting|plugin|[^:\n]*+: applying|[\w.-]++\[))"
    r'|\{"@level":"trace","@message":"(?!getprov|Config\.Ver)).*+'
)
_TRACE = re.compile(rf"{_TRACE_LINE}(?:{_TRACE_LINE})*")
_FLUSH_LEFT = re.compile(r"\n\S")
_GUTTER = re.compile(r"\n(?: *+│ ?)+")

# Where a line's own text starts: a message, or a wrapper that a later step understands.
_ANCHOR = re.compile(
    rf'\{{ ?"(?:@?level|time|log|executedCommandArgs)"|time=\S+ level=|{_TIME} {_LEVEL}'
    rf"|\d\d:\d\d:\d\d\.\d{{3}} (?:STDOUT|STDERR|INFO +(?:\[\S+\] )?(?:terraform|tofu):)"
    rf"|{LINE_STARTERS}"
)
_NOT_A_PREFIX = re.compile(r'^[\s*~]*$|-exec\): |^\s*[-+~]? *"?[\w-]+"? += |^\s+[-+~]? *"$')
_TOKEN = re.compile(r"[A-Za-z0-9]+|\s+|.")
_LOOSE_TOKEN = re.compile(r"\w[\w./-]*|\s+|.")
_VARYING_WORD = re.compile(
    r"(?i)trace|debug|info|notice|warn(ing)?|err(or)?|fatal|(std)?(out|err)|[ap]m|[a-z]"
    r"|jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec|mon|tue|wed|thu|fri|sat|sun"
)
_MAX_PREFIX = 300
_HEAD = 2**16


def drop_trace_lines(passage: Passage) -> Passage:
    """Drop most of a large TF_LOG, which says nothing but a plugin's version, again and again."""
    text = passage.text
    if len(text) < _HEAD or not _TRACE.search(text, 0, _HEAD):
        return passage
    first_plugin = text.find("terraform-provider-", 0, _HEAD)
    kept: list[str] = []
    numbers: list[int] = []
    position = index = 0
    for stretch in _TRACE.finditer(text, first_plugin + 1):
        start, end = stretch.span()
        kept.append(text[position:start])
        lines = kept[-1].count("\n")
        numbers += passage.numbers[index : index + lines]
        position, index = end, index + lines + text.count("\n", start, end)
    numbers += passage.numbers[index : index + text.count("\n", position)]
    return Passage("".join(kept) + text[position:], numbers)


def dedent(passage: Passage) -> Passage | None:
    text = passage.text
    if text.startswith(("\n ", "\n\t", "\n\n")) and not _FLUSH_LEFT.search(text):
        dedented = textwrap.dedent(text)
        return passage.with_text(dedented) if dedented != text else None
    return None


def peel_known(passage: Passage, clock: Clock) -> Passage | None:
    """Peel one layer of timestamps, if there is one."""
    text = passage.text
    view = "\t" in text and _GH_VIEW.search(text)
    if view and _GH_COLUMNS.match(text, text.rfind("\n", 0, view.start())):
        return passage.with_text(_GH_COLUMNS.sub("\n", text))
    if not _STAMPED.search(text):
        return None
    if _OWN_STAMP_SIGN.search(text) and re.search("\n" + _OWN_STAMP, text):
        return _peel(passage, _OWN_STAMP, clock, trusted=True)
    if re.search("\n" + _RUNNER_STAMP, text):
        return _peel(passage, _RUNNER_STAMP, clock, trusted=False)
    return None


def without_gutter(text: str) -> str:
    return _GUTTER.sub("\n", text) if "│" in text else text


def peel_unknown(passage: Passage, clock: Clock, clues: list[int]) -> Passage | None:
    """Learn a prefix from a line whose real start is recognisable, and peel it off all lines."""
    text = passage.text
    for clue in islice(clues, 40):
        start = text.rfind("\n", max(clue - 2 * _MAX_PREFIX, 0), clue) + 1
        anchor = _ANCHOR.search(text[start : start + 3 * _MAX_PREFIX].partition("\n")[0])
        if not start or not anchor or not 0 < anchor.start() <= _MAX_PREFIX:
            continue
        prefix = text[start : start + anchor.start()]
        if not _NOT_A_PREFIX.search(prefix) and (shape := _shape_in(text, prefix, start)):
            return _peel(passage, shape, clock, trusted=False)
    return None


def _peel(passage: Passage, prefix: str, clock: Clock, *, trusted: bool) -> Passage:
    parts = re.split(f"\n({prefix}|)", passage.text)
    each_line = parts[1::2]
    prefixes = list(filter(None, each_line))
    trusted = trusted or 2 * len(prefixes) > len(each_line)
    clock.add(compress(passage.numbers, each_line), prefixes, trusted=trusted)
    return passage.with_text("\n".join(parts[::2]))


def _shape_in(text: str, prefix: str, start: int) -> str | None:
    """A pattern for `prefix` that the lines around it bear out."""
    before = text[max(start - 5000, 0) : start].split("\n")[1:]
    after = text[start : start + 5000].split("\n")[1:]
    before, after = ([line for line in lines if line.strip()] for lines in (before, after))
    around = before + after[:-1]
    signs_only = not prefix.strip(" +-")  # a diff's marks, or merely a list's bullets
    if len(around) > 3 and (signs_only or re.search(r"[^\w\s./-]", prefix)):
        # On nearly every line: its words may vary too, as thread and logger names do.
        loose = _shape(prefix, loose=True)
        if sum(bool(re.match(loose, line)) for line in around) >= 0.95 * len(around):
            return loose
    if signs_only:
        return None
    strict = _shape(prefix, loose=False)
    return strict if any(re.match(strict, line) for line in before[-1:] + after[:1]) else None


def _shape(prefix: str, *, loose: bool) -> str:
    parts = []
    for token in (_LOOSE_TOKEN if loose else _TOKEN).findall(prefix.rstrip()):
        if token.isspace():
            parts.append(r"[ \t]*+")
        elif loose and token[0].isalnum():
            parts.append(r" *+\w[\w./-]*+ *?")
        elif token.isdigit():
            parts.append(r" *+\d++")
        elif any(character.isdigit() for character in token):
            parts.append(r"(?=[A-Za-z]*\d|[a-f]{4})[A-Za-z0-9]++")
        elif _VARYING_WORD.fullmatch(token):
            parts.append(f"(?i:{_VARYING_WORD.pattern[4:].replace('(', '(?:')})\\b *?")
        else:
            parts.append(re.escape(token))
    return "".join(parts) + (r"(?:[ \t]|(?=\n|\Z))" if prefix[-1].isspace() else "")
