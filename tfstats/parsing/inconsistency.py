"""Read the detail of one inconsistency: its resource, provider, attribute and symptom.

    When applying changes to aws_eip.a, provider "aws" produced an unexpected new value:
    .tags: was null, but now cty.MapValEmpty(cty.String).

The first line is one of `SENTENCES`, which gives the kind, the address and the provider. The second
is the attribute's path, and words that start with one of `SYMPTOMS`.
"""

import html
import re
from collections.abc import Iterator
from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple

from tfstats.common.addresses import (
    ADDRESS,
    KEY,
    QUOTED,
    from_011_address,
    is_resource,
    provider_name,
    split_path,
)
from tfstats.parsing.records import Inconsistency
from tfstats.parsing.text import BAR, BOTTOM, TOP


class Sentence(NamedTuple):
    """One way in which the engine words a kind of inconsistency."""

    kind: str
    pattern: str
    example: str
    symptom: str | None = None  # where the sentence itself decides it


class Symptom(NamedTuple):
    """What went wrong with a value, by the words that follow its path."""

    name: str
    pattern: str
    example: str


# CDKTF adds its own name for the resource, in brackets.
_ADDRESS = rf'(?P<address>(?:[^\s,"]++|{QUOTED}|\s){{1,60}}?)(?:\s\([^)]{{1,200}}+\))?'
# An address with its attribute path joined on: `aws_eip.a.tags`.
_FUSED = rf'(?P<fused>(?:[^\s:"]++|{QUOTED}){{1,60}})'
_PROVIDER = rf"(?P<provider>{QUOTED}(?=\s)|\S{{1,300}})"
_NAME = rf'(?:[^\s"]*+{QUOTED}\S*|\S+)'
_EXPANDING = (
    r"^(?:When expanding the plan for |\W*+|.{0,2000}?expanding the plan for )"
    rf"{_ADDRESS} to include new values learned so far during apply,? "
)

SENTENCES = (
    Sentence(
        "final_plan",
        rf"{_EXPANDING}(?:provider {_PROVIDER}|\w+) produced an invalid new value for\s*",
        "When expanding the plan for aws_eip.a to include new values learned so far during apply, "
        'provider "aws" produced an invalid new value for .tags: was known, but now unknown.',
    ),
    Sentence(
        "final_plan",
        rf"{_EXPANDING}(?:provider {_PROVIDER} changed the planned action"
        r"|the planned action changed)",
        "When expanding the plan for aws_eip.a to include new values learned so far during apply, "
        'provider "aws" changed the planned action from Update to DeleteThenCreate.',
        symptom="action_changed",
    ),
    Sentence(
        "result_after_apply",
        rf"applying (?:the )?changes to {_ADDRESS},? provider {_PROVIDER} "
        r"produced an unexpected new value(?::| for)\s*",
        'When applying changes to aws_eip.a, provider "aws" produced an unexpected new value: '
        "Root object was present, but now absent.",
    ),
    Sentence(
        "invalid_plan",
        rf"Provider {_PROVIDER} planned an invalid value for {_FUSED}:",
        'Provider "aws" planned an invalid value for aws_eip.a.tags: planned for absence but '
        "config wants existence.",
    ),
    Sentence(
        "invalid_plan",
        rf"Provider {_PROVIDER} (?:planned a non-null destroy value for"
        rf'|has indicated "requires replacement" on) {_FUSED}',
        'Provider "aws" planned a non-null destroy value for aws_eip.a.',
        symptom="other",
    ),
    Sentence(
        "invalid_plan",
        rf'Provider {_PROVIDER} returned a value for the write-only attribute "'
        r'(?P<fused>.{1,999}?)" during planning',
        'Provider "aws" returned a value for the write-only attribute "aws_eip.a.password" '
        "during planning.",
        symptom="other",
    ),
    Sentence(
        "invalid_result",
        rf"still indicated an unknown value for {_FUSED}",
        "After the apply operation, the provider still indicated an unknown value for "
        "aws_eip.a.arn.",
        symptom="still_unknown",
    ),
    Sentence(
        "invalid_result",
        rf"provider returned a null object for {_FUSED}",
        "After applying a Create plan, the provider returned a null object for aws_eip.a.",
        symptom="object_vanished",
    ),
    Sentence(
        "invalid_result",
        rf"provider returned a non-null object for {_FUSED}",
        "After applying a Delete plan, the provider returned a non-null object for aws_eip.a.",
        symptom="object_appeared",
    ),
)

# The first that fits is taken. Words that none fits have the symptom `other`.
SYMPTOMS = (
    Symptom("became_unknown", r"was known, but now unknown", "was known, but now unknown"),
    Symptom(
        "object_vanished",
        r"(?:[Rr]oot \w+ )?was present, but now absent",
        "Root object was present, but now absent",
    ),
    Symptom(
        "object_appeared",
        r"(?:[Rr]oot \w+ )?was absent, but now present",
        "was absent, but now present",
    ),
    Symptom("was_null", r"was null, but now", 'was null, but now cty.StringVal("")'),
    Symptom(
        "became_null",  # the first `but now` outside quotes counts
        rf'was (?:[^"b]++|{QUOTED}|(?!but now|{QUOTED})["b])*but now null\b',
        'was cty.StringVal("a"), but now null',
    ),
    Symptom("value_changed", r"was(?:\b|cty)|final value\b", "was cty.True, but now cty.False"),
    Symptom("element_appeared", r"new (?:element|block key)\b", 'new element "a" has appeared'),
    Symptom(
        "element_vanished",
        rf"(?:element|block key) {_NAME} has vanished",
        'element "a" has vanished',
    ),
    Symptom(
        "set_mismatch",
        r"(?:planned|actual) set element",
        "planned set element cty.True does not correlate with any element in actual",
    ),
    Symptom(
        "length_changed",
        r"(?:length|block count|block set length) changed",
        "block count changed from 0 to 1",
    ),
    Symptom(
        "sensitive_changed",
        r"inconsistent values for sensitive",
        "inconsistent values for sensitive attribute",
    ),
    Symptom("type_changed", r"wrong final value type", "wrong final value type: string required"),
    Symptom(
        "config_mismatch",
        r"(?:sensitive )?planned (?:value (?!for write-only)|for (?:absen|exist)|unknown)"
        rf"|(?:block )?count in plan|(?:block|map) key {_NAME} from (?:plan|config)",
        "planned value cty.True does not match config value cty.False",
    ),
)
SYMPTOM_NAMES = sorted(
    {symptom.name for symptom in SYMPTOMS}
    | {sentence.symptom for sentence in SENTENCES if sentence.symptom}
)


def _compile_loosely(pattern: str) -> re.Pattern[str]:
    """A pattern whose spaces match any gap, even none: pasting can glue two lines together."""
    return re.compile(pattern.replace(" ", r"\s*+"))


_COMPILED_SENTENCES = [(sentence, _compile_loosely(sentence.pattern)) for sentence in SENTENCES]
_ANY_SYMPTOM = _compile_loosely(
    r"\W*+(?:" + "|".join(f"(?P<{symptom.name}>{symptom.pattern})" for symptom in SYMPTOMS) + ")"
)
_PATH = re.compile(rf"\W{{0,4}}?(?:\d*m(?=\.))?\.?((?:[\w*.-]++|{KEY}){{1,60}})\s?:(?:\s+|$)")
_MARKUP = re.compile(rf"(?<!\*)\*\*(?!\*)|`| ?(?:{BAR}|{TOP}|{BOTTOM})")
_ANY_ADDRESS = re.compile(rf"(?<![\w./\"-])(?=module\.|data\.|[a-z0-9]+_\w+\.){ADDRESS}")
_ANY_PROVIDER = re.compile(rf"[Pp]rovider\s+({QUOTED})|(provider\[\S+)")
_ANY_PATH = re.compile(r"\s\.[a-z]")
_BARE_PATH = re.compile(rf"\.[a-z](?:[\w.-]++|{KEY}){{0,60}}: ")
_STRING_OR_COMPLAINT = re.compile(rf"{QUOTED}|(?<![^ ])(?P<path>{_BARE_PATH.pattern})")
_FLATMAP_STEP = re.compile(r"\.(?:~?\d+|[%#])(?=\.|$)")
_TF_LOG_LINE = re.compile(r"\n\[(?:TRACE|DEBUG|INFO|WARN|ERROR)\].*")
_BULLET = re.compile(r"(?:\s+The following problems[^:\n]*:)?\s++[-*•] (?=[.\[a-zR])")
_BULLET_END = re.compile(r"\n| +- (?=\.[a-z])|\Z")
_SENTENCE_SPAN = 4000


def flatten(block: str) -> str:
    """A block as one line, less TF_LOG's lines and the marks of Markdown and collapsed boxes."""
    text = " ".join(filter(None, map(str.strip, _TF_LOG_LINE.sub("", block).split("\n"))))
    if "\\_" in text[:100]:  # Markdown's escapes, in the address
        text = re.sub(r"\\(?=[_\[\]])", "", text)
    if "*" in text or "`" in text or not text.isascii():
        text = _MARKUP.sub("", text).replace("“", '"').replace("”", '"')
    return html.unescape(text) if "&quot;" in text or "&#34;" in text else text


@lru_cache(maxsize=128)  # a retry, or another workspace, makes the same complaints
def read_complaints(block: str, kind: str) -> tuple[Inconsistency, ...]:
    """The inconsistency under a heading, or each where someone has listed several bare.

    Calls share their result, so take a copy with `Inconsistency.at`.
    """
    detail = flatten(block)
    starts = [0]
    if _BARE_PATH.match(detail):
        starts = [found.start() for found in _STRING_OR_COMPLAINT.finditer(detail) if found["path"]]
    parts = [detail[start:end] for start, end in pairwise([*starts, len(detail)])]
    return tuple(read_detail(part, kind) or _read_unfamiliar(part, kind) for part in parts)


def read_detail(detail: str, kind: str | None) -> Inconsistency | None:
    """The inconsistency in a flattened detail. Given a heading's `kind`, there always is one."""
    for sentence, pattern in _COMPILED_SENTENCES:
        if kind in (None, sentence.kind) and (found := pattern.search(detail, 0, _SENTENCE_SPAN)):
            return _read_sentence(sentence, found)
    return _read_unfamiliar(detail, kind) if kind else None


def read_bullets(text: str, start: int, end: int) -> Iterator[tuple[int, str | None, str]]:
    """The position, path and symptom of each bullet that follows a tolerated warning."""
    last_word = text.find("SDK", start, start + 60)
    position = last_word + len("SDK.")
    while last_word >= 0 and (bullet := _BULLET.match(text, position, end)):
        bullet_end = _BULLET_END.search(text, bullet.end())
        position = bullet_end.start() if bullet_end else len(text)
        path, words = _take_path(text[bullet.end() : position])
        yield bullet.end(), path, symptom_of(words)


def new_mismatch(address: str) -> Inconsistency:
    """The inconsistency that 0.11 calls `diffs didn't match`. Its reason comes on a later line."""
    return Inconsistency("diff_mismatch", from_011_address(address))


def add_mismatch_reason(mismatch: Inconsistency, reason: str) -> None:
    """Fill in a 0.11 mismatch from its `Mismatch reason:` line."""
    what, _, keys = reason.partition(": ")
    if what in ("attribute mismatch", "extra attributes") and keys.strip():
        first = min(keys.strip().split(", "))
        mismatch.path = _FLATMAP_STEP.sub(_as_index, first)
    elif reason.startswith(("diff RequiresNew", "diff: Destroy")):
        mismatch.symptom = "action_changed"
        mismatch.words = "from Update to DeleteThenCreate" if "new: true" in reason else ""


def symptom_of(words: str) -> str:
    found = _ANY_SYMPTOM.match(words)
    return (found and found.lastgroup) or "other"


def _read_sentence(sentence: Sentence, found: re.Match[str]) -> Inconsistency:
    parts = found.groupdict()
    path, words = None, _before_closing(found.string[found.end() :])
    if "fused" in parts:
        address, path = split_path(_unescaped(parts["fused"]).rstrip("."))
    else:
        address = _unescaped(parts["address"].rpartition("plan for ")[2])
        if not sentence.symptom:
            path, words = _take_path(words)
    provider = provider_name(parts.get("provider") or "")
    symptom = sentence.symptom or symptom_of(words)
    return Inconsistency(sentence.kind, address, provider, path, symptom, words.strip())


def _read_unfamiliar(detail: str, kind: str) -> Inconsistency:
    """An inconsistency with what can be recognised in wording that is new, damaged or cut off."""
    if _BARE_PATH.match(detail):
        path, words = _take_path(_before_closing(detail))
        return Inconsistency(kind, path=path, symptom=symptom_of(words), words=words.strip())
    whole = _before_closing(detail)
    detail = whole[:_SENTENCE_SPAN].partition("cty.")[0]  # a value can hold anything
    inconsistency = Inconsistency(kind, words=detail)
    if provider := _ANY_PROVIDER.search(detail):
        inconsistency.provider = provider_name(provider[1] or provider[2])
    if address := _ANY_ADDRESS.search(detail):
        resource, path = split_path(address[0].rstrip("."))
        if is_resource(resource):  # else it was cut off within its modules
            inconsistency.address, inconsistency.path = resource, path
    if dot := _ANY_PATH.search(detail):
        path, words = _take_path(whole[dot.start() + 1 :])
        if path:
            inconsistency.path, inconsistency.symptom = path, symptom_of(words)
            inconsistency.words = words.strip()
    elif ": " in detail:
        inconsistency.symptom = symptom_of(detail.rpartition(": ")[2])
    return inconsistency


def _take_path(words: str) -> tuple[str | None, str]:
    """The attribute path that the words start with, if any, and the rest of them."""
    found = _PATH.match(words)
    return (_unescaped(found[1]), words[found.end() :]) if found else (None, words)


def _before_closing(words: str) -> str:
    """The words before the closing paragraph. Values can quote that too, so the last one counts."""
    start = words.rfind("This is a bug in")
    return words[:start].rstrip(" .│") if start >= 0 else words


def _unescaped(name: str) -> str:
    """A name with plain quotes around its keys, where a logger escaped them all."""
    return name.strip().replace('\\"', '"') if '["' not in name else name.strip()


def _as_index(step: re.Match[str]) -> str:
    """`[0]` for 0.11's `.0`, and nothing for its counts `.#` and `.%`."""
    return "" if step[0][1] in "%#" else f"[{step[0][1:]}]"
