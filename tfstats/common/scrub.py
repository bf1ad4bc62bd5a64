"""An error's summary, made only of what is known to be safe: common words, codes and statuses.

    creating Bucket (payments): StatusCode: 403, RequestID: 7f3a, api error AccessDenied
    creating Bucket (…): StatusCode: 403, api error AccessDenied

Any other word may be a secret, unless it names the kind of thing that is being made or read. What
is left is also what stays the same from run to run, so like errors share a summary.
"""

import re
from functools import lru_cache
from pathlib import Path

# The words that are common in errors. One that ends in -s, -es, -ed or -ing needs no entry, nor
# does a product's name, which follows such a verb. Add none that is likelier a name or password.
WORDS = frozenset(Path(__file__).with_name("words.txt").read_text(encoding="utf-8").split())

_GAP = "…"
_MAX_READ, _MAX_LENGTH = 2000, 200

_PROVIDER_BUG = "a bug in the provider"
# Each sentence of a detail that says more than its heading does, and the words kept for it.
_TELLING = {
    "function returned an inconsistent result": "function returned an inconsistent result",
    "value for the write-only attribute": "write-only attribute",
}
_ADMITS_BUG = re.compile(
    r"(?i)this is (?:always )?(?:a bug|an issue|a problem) \w+ the (?:\w+ )?provider"
)
_PROVIDER_HEADINGS = (
    "Provider produced ",
    "Provider returned ",
    "Unexpected Identity Change",
    "Missing Resource Identity",
)

# Quotes can nest and be escaped in any way, so all from the first to the last is one quotation.
_QUOTE = re.compile(r"""["`“”‘]|(?<![A-Za-z])['’]|['’](?!(?:t|s)\b)""")
_INNERMOST_BRACKETS = re.compile(r"[(\[{][^()\[\]{}]*+[)\]}]")
_UNCLOSED_BRACKET = re.compile(r"[(\[{].*")
_QUOTED, _BRACKETED = "\x01", "\x02"  # stand-ins while the words are sifted

_PART = re.compile(r"[A-Z]{2,}\d*(?![a-z])|[A-Z]?[a-z]+\d*|[^._-]")
# AWS's SDK says where its code is, and fills the room before it with words that never differ.
_AWS_CODE = re.compile(r"[A-Z][A-Za-z\d.]{3,80}:")
_AWS_FILLER = re.compile(r"https response error |(?:RequestID|HostID): \S*, ")
_STATUS = re.compile(r"[45]\d\d")
_ATTRIBUTE = re.compile(r"[a-z]+(?:_[a-z]+)+")
_COMPOUND = re.compile(r"[A-Z][A-Za-z\d]*+(?:[._][A-Z][A-Za-z\d]*+)*")
_JOINED = re.compile(r"[A-Za-z]+(?:/[A-Za-z]+|-(?:exec|only|null|empty|existent))")
_SUFFIXES = ("s", "es", "ed", "ing")
_SHORT_WORDS = re.compile(
    r"I/O|i/o|RequestI[Dd]|HostID|StatusCode|re-use|DynamoDB|Cloud[A-Z][a-z]+"
)

# A word that makes a name like `AccessDenied` an error's code.
_FAILURE = re.compile(
    r"already|bad|busy|cannot|conflict|denied|disabled|duplicate|error|exceeded|exception"
    r"|exhausted|exists|expired|fail\w*|fault|forbidden|illegal|incorrect|insufficient|invalid"
    r"|limit|locked|malformed|many|mismatch|missing|no|not|progress|quota|slow|throttl\w+|timeout"
    r"|un(?:available|authorized|known|recognized|supported)|use|violation"
)
# The first word of an API's operation, like `RunInstances`.
_VERB = re.compile(
    r"add|associate|assume|attach|authorize|change|create|delete|describe|detach|disable|enable"
    r"|get|head|list|modify|put|register|remove|revoke|run|set|start|stop|tag|terminate|update"
)
# A code or a status counts inside quotes, or in a detail, only where it is marked as one.
_CODE_MARK = (
    r'(?:(?i:\b(?:error_?|status_?)?code|reason|__type)\\?"? ?[:=] ?\\?"?|api error |with error: )'
)
_MARKED_CODE = re.compile(
    rf"{_CODE_MARK}([A-Za-z][\w.]{{3,120}}+)|(?<![^ ])([A-Z][\w.]{{3,120}}+):(?![^ ])"
)
_ENDS_IN_CODE_MARK = re.compile(f"{_CODE_MARK}$")
# Words with capitals. Digits, as in `IPv6` and `S3`, need two whole words beside them.
_CAMEL_CASE = re.compile(
    r"(?=\D*[a-z]{3}\D*$|(?:.*?[A-Z][a-z]{3}){2})"
    r"(?:(?:[A-Z]{1,5}+[a-z]{1,15}+\d{0,3}+|[A-Z]{1,5}+\d{1,3}+[a-z]?)\.?){2,20}[A-Z]{0,4}"
)
_MARKED_STATUS = re.compile(r'(?i)(?:status|code|error|response|http)"? ?[:=]? ?([45]\d\d)\b')
_SECRET = r"(?:pass(?:word|wd|phrase)?|pwd|secret|token|key|credential)s?"
# What follows one of these may be a secret that happens to be a common word.
_SECRET_LABEL = re.compile(
    rf"(?i){_SECRET}(?::| is| =) ?$|(?:bearer|basic|identified by|(?<![^ ])--?[a-z-]+|=) $"
)
# How providers open a heading: a verb, and then a kind of thing, as in `creating Kinesis Stream`.
_OPENING = re.compile(
    r"""
    (?i: (?: error:? | failed\ to | unable\ to | could\ not ) \ )?
    (?i: creat | updat | delet | read | retriev | modify | list | describ | attach | detach | wait )
    [a-z]* (?: \ for )? \ [A-Za-z]\w* (?: \ [A-Z]\w* )*
    | \w+ $
    """,
    re.VERBOSE,
)
_NAMES_A_SECRET = re.compile(rf"(?i){_SECRET}\W*$")
_PLAIN_WORD = re.compile(r"[A-Za-z][a-z]{0,14}[.,:;!?]?")


def summarise(heading: str, detail: str = "") -> str:
    """An error's scrubbed heading, and what only its detail or its quotations tell it apart by."""
    summary = scrub(heading)
    text = f"{heading[:_MAX_READ]} {detail[:_MAX_READ]}"
    additions = [kept for sentence, kept in _TELLING.items() if sentence in text]
    if not additions and not any(map(_is_error_code, re.findall(r"[\w.]*\w", summary))):
        additions += _code_or_status(text)
    if _ADMITS_BUG.search(detail) and not summary.startswith(_PROVIDER_HEADINGS):
        additions.append(_PROVIDER_BUG)
    additions = [words for words in additions if words not in summary]
    return ": ".join([summary.rstrip(".:"), *additions]) if additions else summary


def is_provider_bug(heading: str, detail: str) -> bool:
    """Whether the engine, or the provider's own framework, calls this error the provider's bug."""
    return heading.startswith(_PROVIDER_HEADINGS) or bool(_ADMITS_BUG.search(detail))


@lru_cache(maxsize=256)
def scrub(text: str) -> str:
    """The text on one short line, with `…` for all that is not known to be safe."""
    text = re.sub(f"[{_QUOTED}{_BRACKETED}]", "\ufffd", text[:_MAX_READ])
    text = _AWS_FILLER.sub("", text)
    kept = before = ""
    text = " ".join(_without_brackets(_without_quotation(text)).split())
    opening = _OPENING.match(text)
    words_of_opening = len(opening[0].split()) if opening else 0
    for position, token in enumerate(text.split()):
        is_opening = position < words_of_opening
        if (is_opening and _PLAIN_WORD.fullmatch(token)) or _is_marked_code(token, before):
            safe = token
        else:
            safe = _safe_form(token, is_labelled=bool(_SECRET_LABEL.search(before)))
        if _NAMES_A_SECRET.search(token):
            words_of_opening = 0
        before = f"{before}{token} "[-40:]
        if safe.startswith(_GAP) and kept.rstrip(".,:; ").endswith(_GAP):
            kept = kept.rstrip(".,:; ").removesuffix(_GAP)  # one gap, however many words it hides
        if len(kept) + len(safe) > _MAX_LENGTH:
            return kept.removesuffix(f"{_GAP} ") + _GAP
        kept += safe + " "
    return kept.strip()


def _without_quotation(text: str) -> str:
    """The text with a stand-in for all between its first quote and its last."""
    marks = list(_QUOTE.finditer(text))
    if not marks:
        return text
    is_closed = len(marks) % 2 == 0 and len(text) < _MAX_READ
    before, after = text[: marks[0].start()], text[marks[-1].end() :] if is_closed else ""
    # Brackets that the quotation opens or closes must still pair up with those outside it.
    inside = text[len(before) : len(text) - len(after)]
    depth = sum(map(inside.count, "([{")) - sum(map(inside.count, ")]}"))
    return before + _QUOTED + "(" * depth + ")" * -depth + after


def _without_brackets(text: str) -> str:
    """The text with a stand-in for each outermost pair of brackets."""
    found = 1
    while found:
        text, found = _INNERMOST_BRACKETS.subn(_BRACKETED, text)
    return _UNCLOSED_BRACKET.sub(_BRACKETED, text)


def _safe_form(token: str, *, is_labelled: bool) -> str:
    """A token and its punctuation, with `…` for a token that is not known to be safe."""
    word = token.rstrip(".,:;!?")
    punctuation = token[len(word) :][:1]
    name, equals, value = word.partition("=")
    if word == _QUOTED:
        word = f'"{_GAP}"'
    elif word == _BRACKETED:
        word = f"({_GAP})"
    elif is_labelled:
        word = _GAP
    elif equals and name and _is_safe(name):
        is_status = name.lower().endswith(("code", "status")) and _STATUS.fullmatch(value)
        word = f"{name}={value if is_status else _GAP}"
    elif word not in ("", "=", "-") and not _is_safe(word):
        word = _GAP
    return word + punctuation


def _is_safe(word: str) -> bool:
    """Whether a word is a common one, a status, a code, or a name made of common words."""
    is_acronym = word.isupper() and len(word) <= 5
    if (is_acronym or word[1:] == word[1:].lower()) and _is_common(word):
        return True
    if _STATUS.fullmatch(word) or _SHORT_WORDS.fullmatch(word) or _is_error_code(word):
        return True
    parts = _PART.findall(word.replace("/", "-"))
    is_operation = _COMPOUND.fullmatch(word) and _VERB.fullmatch(parts[0].lower())
    is_name = is_operation or _ATTRIBUTE.fullmatch(word) or _JOINED.fullmatch(word)
    return bool(is_name) and all(map(_is_common, parts))


def _is_error_code(word: str) -> bool:
    """Whether a word is like `ThrottlingException`, `CREATE_FAILED` or `rateLimitExceeded`."""
    if not _COMPOUND.fullmatch(word[:1].upper() + word[1:]) or ("_" in word and not word.isupper()):
        return False
    parts = [part.lower() for part in _PART.findall(word)]
    if len(parts) < 2 or not any(map(_FAILURE.fullmatch, parts)):
        return False
    return all(map(_is_common, parts)) or (word.isalpha() and word.endswith(("Exception", "Fault")))


def _is_marked_code(token: str, before: str) -> bool:
    """Whether what surrounds a token shows it to be an error code, whatever words it is made of."""
    if before.endswith("api error ") and _AWS_CODE.fullmatch(token):
        return True
    word = token.rstrip(".,:;")
    if not _CAMEL_CASE.fullmatch(word) or _SECRET_LABEL.search(before):
        return False
    names_failure = any(_FAILURE.fullmatch(part.lower()) for part in _PART.findall(word))
    return bool(_ENDS_IN_CODE_MARK.search(before)) or (names_failure and token.endswith(":"))


def _is_common(word: str) -> bool:
    word = word.lower()
    if word in WORDS:
        return True
    stems = [word.removesuffix(suffix) for suffix in _SUFFIXES if word.endswith(suffix)]
    return any(stem in WORDS or f"{stem}e" in WORDS for stem in stems if len(stem) > 2)


def _code_or_status(text: str) -> list[str]:
    """The first error code that the text marks as one, else its HTTP status, else nothing."""
    for found in _MARKED_CODE.finditer(text):
        code = (found[1] or found[2]).rstrip(".")
        if _is_error_code(code) or (found[1] and _CAMEL_CASE.fullmatch(code)):
            return [code]
    return _MARKED_STATUS.findall(text)[:1]
