"""Peel off what loggers put before each line.

Common timestamps are known. Any other prefix is learnt: in `web_1  | Plan: 1 to add`, what stands
before the message is made into a pattern, checked against the lines around, and peeled off.
"""

import re
import textwrap
from collections.abc import Iterator
from itertools import compress, islice

from tfstats.parsing import events
from tfstats.parsing.text import BAR, TOP, Clock, Passage

# `(?:x|)` is quicker than `(?:x)?`, and these meet every line.
_TIME = r"\d\d\d\d[-/]\d\d[-/]\d\d[T ]\d\d:\d\d:\d\d(?:[.,]\d++|)(?:Z|[-+]\d\d:?\d\d|)"
_LEVEL = r"\[(?:TRACE|DEBUG|INFO|WARN|ERROR)\]"
_CI_MARK = r"(?:##\[(?:error|warning|section|group)\]|)"

_UNENDED_WARNING = r"(?:\[WARN\] Invalid log level: [^\]\n]*+\]|)"  # as TF_LOG=1 prints first
_TOOL = r"\[(?:Container|terragrunt)\] (?:\[[^\]\n]*+\] |)"

# TF_LOG, CodeBuild and early Terragrunt, which date the lines around them however rare they are
_OWN_STAMP = rf" *+(?:{_UNENDED_WARNING}{_TIME} (?={_LEVEL})|{_TOOL}{_TIME} )"
# Much quicker to search for
_OWN_STAMP_SIGN = re.compile(r"\[(?:Container|terragrunt|(?<=[\dZ] \[)[A-Z])")
# Actions, Azure DevOps, GitLab with its stream, CloudWatch, and Jenkins in brackets
_RUNNER_STAMP = rf" *+(?:{_TIME}(?: [0-9a-f]{{2}}[OE]|)|\[{_TIME}\])(?:[ \t]|(?=\n)){_CI_MARK}"
_STAMPED = re.compile(r"\n *+[\d\[]")
# `gh run view --log` puts the job and the step before each timestamp.
_GH_VIEW = re.compile(rf"\t[^\t\n]{{0,200}}+\t{_TIME}")
_GH_COLUMNS = re.compile(r"\n([^\t\n]{1,200}+)\t[^\t\n]{0,200}+\t")
_FLUSH_LEFT = re.compile(r"\n\S")

# Where a line's own text starts: a wrapper that another module understands, or a message.
_LINE_STARTS = (
    r'\{ ?"(?:@?level|time|log|executedCommandArgs)"',
    r"time=\S+ level=",
    rf"{_TIME} {_LEVEL}",
    r"\d\d:\d\d:\d\d\.\d{3} (?:STDOUT|STDERR|INFO +(?:\[\S+\] )?(?:terraform|tofu):)",
    *events.UNMISTAKABLE,
    rf"Error: (?:{events.HEADING})|(?:{events.HEADING}):|(?:{BAR}|{TOP}) Error: ",
    rf"(?:{events.LEVEL})?{events.TOLERATED}",
    r"Initializing the backend|Mismatch reason: |No changes\. Your|on \S+\.tf line \d",
)
_LINE_START = re.compile("|".join(_LINE_STARTS))
# A margin, a provisioner's output, or the start of a quoted value or of a quotation.
_NOT_A_PREFIX = re.compile(
    r'^[\s*~]*$|-exec\): |^\s*[-+~]? *"?[\w-]+"? += |^\s+[-+~]? *"$|[\w:] ["\'`“]$'
)
_TOKEN = re.compile(r"[A-Za-z0-9]+|\s+|.")
_LOOSE_TOKEN = re.compile(r"\w[\w./-]*|\s+|.")
# Words of a prefix that differ from line to line.
_VARYING_WORD = (
    r"(?i:trace|debug|info|notice|warn(?:ing)?|err(?:or)?|fatal|(?:std)?(?:out|err)|[ap]m|[a-z]"
    r"|jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec|mon|tue|wed|thu|fri|sat|sun)"
)
_MAX_PREFIX = 300
_FEWEST_LINES_OF_JOB = 5


def dedent(passage: Passage) -> Passage | None:
    """The passage less the indentation that all its lines share, or None if there is none."""
    text = passage.text
    if text.startswith(("\n ", "\n\t", "\n\n")) and not _FLUSH_LEFT.search(text):
        dedented = textwrap.dedent(text)
        return passage.with_text(dedented) if dedented != text else None
    return None


def peel_known(passage: Passage, clock: Clock) -> Passage | None:
    """The passage less one layer of known timestamps, or None if it has none."""
    text = passage.text
    view = "\t" in text and _GH_VIEW.search(text)
    if view and _GH_COLUMNS.match(text, text.rfind("\n", 0, view.start())):
        return passage.with_lines(_without_gh_columns(passage))
    if not _STAMPED.search(text):
        return None
    if _OWN_STAMP_SIGN.search(text) and re.search("\n" + _OWN_STAMP, text):
        return _peel(passage, _OWN_STAMP, clock, trusted=True)
    if re.search("\n" + _RUNNER_STAMP, text):
        return _peel(passage, _RUNNER_STAMP, clock, trusted=False)
    return None


def _without_gh_columns(passage: Passage) -> Iterator[tuple[int, str]]:
    """The lines less their job and step, with a line of our own where the job changes."""
    jobs = _GH_COLUMNS.findall(passage.text)
    is_only_job = len(set(jobs)) * _FEWEST_LINES_OF_JOB <= len(jobs)  # and no other logger's stamp
    job = None
    for number, line in passage.lines():
        if columns := _GH_COLUMNS.match(f"\n{line[:500]}"):
            line = line[columns.end() - 1 :]
            if is_only_job and columns[1] != job:
                job = columns[1]
                yield number, f"{events.JOB_MARK}{job}"
        yield number, line


def peel_unknown(passage: Passage, clock: Clock, clues: list[int]) -> Passage | None:
    """The passage less a prefix learnt from the line of some clue, or None if none shows one."""
    text = passage.text
    for clue in islice(clues, 40):
        start = text.rfind("\n", max(clue - 2 * _MAX_PREFIX, 0), clue) + 1
        own_text = _LINE_START.search(text[start : start + 3 * _MAX_PREFIX].partition("\n")[0])
        if not start or not own_text or not 0 < own_text.start() <= _MAX_PREFIX:
            continue
        prefix = text[start : start + own_text.start()]
        if _NOT_A_PREFIX.search(prefix):
            continue
        if pattern := _learn_pattern(text, prefix, start):
            return _peel(passage, pattern, clock, trusted=False)
    return None


def _peel(passage: Passage, prefix: str, clock: Clock, *, trusted: bool) -> Passage:
    """The passage less a prefix, which the clock keeps. One on most lines is always trusted."""
    parts = re.split(f"\n({prefix}|)", passage.text)
    each_line = parts[1::2]
    prefixes = list(filter(None, each_line))
    trusted = trusted or 2 * len(prefixes) > len(each_line)
    clock.add(compress(passage.numbers, each_line), prefixes, trusted=trusted)
    return passage.with_text("\n".join(parts[::2]))


def _learn_pattern(text: str, prefix: str, start: int) -> str | None:
    """A pattern for `prefix` that the lines around it bear out, or None."""
    before = _filled_lines(text[max(start - 5000, 0) : start])
    after = _filled_lines(text[start : start + 5000])
    around = before + after[:-1]
    signs_only = not prefix.strip(" +-")  # a diff's marks, or merely a list's bullets
    if len(around) > 3 and (signs_only or re.search(r"[^\w\s./-]", prefix)):
        # On nearly every line: its words may vary too, as thread and logger names do.
        loose = _generalise(prefix, loose=True)
        if sum(bool(re.match(loose, line)) for line in around) >= 0.95 * len(around):
            return loose
    if signs_only:
        return None
    strict = _generalise(prefix, loose=False)
    return strict if any(re.match(strict, line) for line in before[-1:] + after[:1]) else None


def _filled_lines(text: str) -> list[str]:
    """The lines that are not blank, less the first, which may be only part of one."""
    return [line for line in text.split("\n")[1:] if line.strip()]


def _generalise(prefix: str, *, loose: bool) -> str:
    """A pattern for prefixes like this one. Its numbers may vary and, if loose, all its words."""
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
        elif re.fullmatch(_VARYING_WORD, token):
            parts.append(rf"{_VARYING_WORD}\b *?")
        else:
            parts.append(re.escape(token))
    return "".join(parts) + (r"(?:[ \t]|(?=\n|\Z))" if prefix[-1].isspace() else "")
