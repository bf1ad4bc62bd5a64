"""Log text is untrusted and holds secrets: these functions make it fit to store and show."""

import hashlib
import re
from functools import lru_cache

from tfstats.common.addresses import KEY

_TOKEN = re.compile(
    r"\b(?:A[KS]IA[0-9A-Z]{12,}|gh[pousr]_\w{16,}|github_pat_\w+|glpat-[\w-]+|xox[a-z]-[\w-]+"
    r"|hv[sb]\.[\w-]{16,}|AIza[\w-]{20,}|[sr]k[-_][\w-]{16,}|eyJ[\w-]{8,}[\w.-]*"
    r"|\w+\.atlasv1\.[\w-]+)"
)
_UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")

_WEB_ADDRESS = re.compile(r'(?i:https?)://[^\x00-\x1f<>"]{1,4000}')
# A password that was pasted unescaped can hold any sign, so a login ends at the last @.
_LOGIN = re.compile(
    r"""
    (?<=://) (?<!file://)
    (?! (?:localhost | [\w-]+\.[\w.-]+) :\d+/ (?!.*@[\w-]+\.\w) )  # a host and port, then no host
    [^/:]* : (?!:\w+:) .* @                                        # but not fsspec's zip://a::s3://
    | (?:(?<=http://) | (?<=https://)) [^/]* @                     # a token in place of a user
    | ^ [^/:]+ : [^/]+ @ (?=[\w.-]+[/:])                           # with no scheme
    """,
    re.VERBOSE | re.DOTALL | re.IGNORECASE,
)
_URL_IN_TEXT = re.compile(
    r"""
    (?: (?<![\w+]) [\w+]+ ://
      | (?<!\S) (?= [^\s/:]+ : [^\s/]+ @ [\w.-]+ [/:] )  # a login with no scheme, as git takes it
      | (?<![\w.-]) (?= [\w-]+ \. [\w.-]+ / \S* [?\#] \w+ = )  # or a parameter with none
    ) \S* [^\s.,;:)>'"]
    """,
    re.VERBOSE,
)
_URL_PARTS = re.compile(r"(?P<address>[^?#]*)\??(?P<query>[^#]*)#?(?P<anchor>.*)", re.DOTALL)
_SYLLABLE = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|\d+")
_UUID = r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}"
# What CI systems and trackers need to find a page.
_SAFE_PARAMETER = re.compile(
    rf"""
    (?: (?:build|job|run|stage|task|release|environment|definition|pipeline)[-_]?(?:id|number)?
      | id | pr | number | attempt | page | line | lineStart | lineEnd | focusLine | [jlst]
    ) = (?: \d{{1,20}} | {_UUID} )
    | (?: _a | view | tab | region | project | buildTypeId | branch | ref | ref_type
        | check_suite_focus | selectedIssue | focusedCommentId | workitem
      ) = [\w.%/-]{{1,100}}
    | [a-z] = \w  # too short to hide anything
    """,
    re.VERBOSE | re.IGNORECASE,
)
# Lower-case words and numbers, as in `L12`, `step:4:12` and `issuecomment-7`; or CloudWatch's own.
_SAFE_ANCHOR = re.compile(
    rf"""
    (?> (?: (?: {_UUID} | [A-Za-z]?\d{{1,12}} | [a-z]{{0,20}} ) (?: [-_:/.] | $ ) )+ )
    | logEvent:group=[\w./-]+;stream=[\w./-]+ | logsV2:log-groups/[\w.$/-]+
    """,
    re.VERBOSE,
)

_KEY = re.compile(KEY)
_LABELLED_SECRET = re.compile(r"(?i)(?:pass(?:word|wd)|pwd|secret|token|api[-_]?key|sig)=[^\s\"]")
_UNBROKEN = re.compile(r"[A-Za-z\d+/]{20,}")
_SYLLABLES_OF_NOISE = 0.3  # for each letter; AmazonEC2ContainerRegistryReadOnly has 0.2
# GitHub obeys `::name::` at the start of a line, and `##[name]` anywhere, as others do `##vso[`.
_CI_COMMAND = re.compile(r"^[^\S\n]*:(?=:)|##(?=(?:vso|teamcity)?\[)", re.MULTILINE)


def without_tokens(text: str) -> str:
    """Mask the credentials that can be told by their shape alone."""
    return _TOKEN.sub("…", text)


def without_secret_keys(address: str) -> str:
    """An address or path, with a digest for each key that may be a secret: `a.b["…9f2c41d07be3"]`.

    Two such keys stay two resources, and each is the same one in every log.
    """
    return _with_digests(address) if "[" in address else address


@lru_cache(maxsize=4096)
def safe_key(key: str) -> str:
    """A map's key as one word, or its digest if it may be a secret."""
    if _is_secret(key):
        return _digest_of(key).strip('[]"')
    return re.sub(r"\s", "·", printable(key))


@lru_cache(maxsize=4096)
def _with_digests(address: str) -> str:
    return _KEY.sub(lambda key: _digest_of(key[0]) if _is_secret(key[0]) else key[0], address)


def _digest_of(key: str) -> str:
    text = key.strip('[]"\\')  # however it is quoted
    return f'["…{hashlib.sha256(text.encode(errors="replace")).hexdigest()[:12]}"]'


def _is_secret(key: str) -> bool:
    """Whether a key has a token's shape, holds a login or a labelled secret, or looks random."""
    if len(key) < 12:
        return False
    # A name like sk-network-production only starts as a token does.
    if any(not re.fullmatch("[sr]k[a-z_-]+", token) for token in _TOKEN.findall(key)):
        return True
    has_login = "@" in key and "://" in key and without_login(key) != key
    if has_login or _LABELLED_SECRET.search(key):
        return True
    return any(map(_is_noise, _UNBROKEN.findall(key)))


def _is_noise(text: str) -> bool:
    is_path = "/" in text and text in (text.lower(), text.upper())
    return not is_path and len(_SYLLABLE.findall(text)) >= _SYLLABLES_OF_NOISE * len(text)


def without_ci_commands(text: str) -> str:
    """The text with a space in whatever a CI runner would obey, were it printed in a job."""
    return _CI_COMMAND.sub(r"\g<0> ", text)


def printable(text: str) -> str:
    """One line with no terminal escapes or direction overrides."""
    return text if text.isprintable() else _UNPRINTABLE.sub("\ufffd", text.replace("\t", " "))


def shorten(text: str, width: int) -> str:
    """Cut the middle out: addresses and paths differ at both ends."""
    if len(text) <= width:
        return text
    head = width // 2
    return text[:head] + "…" + text[len(text) - (width - head - 1) :]


def clean_url(url: str, *, is_link: bool = False) -> str:
    """The URL as it may be stored or shown: no login, and no parameter that is not known as safe.

    `…` stands for what was left out, and for a step of a web path that may be a key. A link must
    still lead to its page, so it has no such mark, and its path keeps ids that look random.
    """
    url = without_tokens(without_login(url))
    is_web = "://" not in url or re.search("(?i)https?://", url)
    if not is_web and "=" not in url:
        return url  # a path in an object store, where `?` is a glob
    address, query, anchor = _URL_PARTS.findall(url)[0]
    clean = re.sub(r";([^;/]*)", lambda m: m[0] if _SAFE_PARAMETER.fullmatch(m[1]) else "", address)
    if query := "&".join(filter(_SAFE_PARAMETER.fullmatch, query.split("&"))):
        clean += f"?{query}"
    if anchor and _SAFE_ANCHOR.fullmatch(anchor):
        clean += f"#{anchor}"
    if is_link:
        return clean
    if clean != url:
        clean += "&…" if query else "?…"
    if is_web:
        clean = re.sub(r"[^/?#]+", lambda step: "…" if _may_be_key(step[0]) else step[0], clean)
    return clean


def without_credentials(text: str, *, has_links: bool = False) -> str:
    """The text with its tokens masked, and each URL in it cleaned."""
    return without_tokens(_URL_IN_TEXT.sub(lambda m: clean_url(m[0], is_link=has_links), text))


def web_link(url: object) -> str | None:
    """A clean http(s) address, which a page may link to; None for anything else."""
    if not isinstance(url, str) or not _WEB_ADDRESS.fullmatch(url):
        return None
    return printable(clean_url(url.replace(" ", "%20"), is_link=True))


def without_login(url: str) -> str:
    """The URL without its user name and password."""
    return _LOGIN.sub("", url)


def _may_be_key(step: str) -> bool:
    """Whether part of a path looks random: a long word with a digit, or a jumble of both cases."""
    if any(not word.isalpha() for word in re.findall(r"[A-Za-z\d]{20,}", step)):
        return True
    return any(
        word not in (word.lower(), word.upper()) and len(_SYLLABLE.findall(word)) > len(word) / 3
        for word in re.findall(r"[\w-]{16,}", step)
    )


def markdown_code(text: object) -> str:
    """A code span, in which chat tools and forges render no markup, link or mention."""
    inert = printable(str(text)).replace("`", "'").replace("<", "‹").replace(">", "›")
    return f"`{without_ci_commands(inert).replace('](', '] (')}`"


def markdown_text(text: str) -> str:
    """The text, with whatever Markdown would read as markup escaped."""
    return re.sub(r"[\\`*\[\]<>]|(?<![^\W_])_|_(?![^\W_])", r"\\\g<0>", printable(text))


def spreadsheet_text(text: str) -> str:
    """Spreadsheets run a cell that starts like a formula, unless an apostrophe leads."""
    return "'" + text if text.lstrip().startswith(("=", "+", "-", "@")) else text
