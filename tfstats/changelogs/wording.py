"""What a note says: its kind, the types that it is about, and the arguments that it names."""

import re
from collections import Counter

from tfstats.changelogs.outline import Entry
from tfstats.errors import TfstatsError

_HEADINGS = {
    "breaking": re.compile(r"(?i)(?<!non-)breaking|\bremov(?:ed|als?)\b|incompatib"),
    "deprecation": re.compile(r"(?i)deprecat"),
    "fix": re.compile(r"(?i)fix|\bbugs?\b"),
}
_MARKED_BREAKING = re.compile(
    r"\bBREAKING\b|^\w+(?:\([^)]*\))?!:|(?i:(?:^|[*\[(:] ?|is a )breaking(?: change\b|[*\]):]))"
)
_UPGRADE_GUIDE = re.compile(r"(?i)(?:upgrade|migration) guide|(?<!no )(?<!non-)breaking change")
_SIGNPOST = re.compile(r"(?i)\b(?:following|below|above|these|changes|deprecations|review)\b|:$")

# Pieces of the sentences that remove or deprecate something.
_START = r"(?:^|[:.,;\]*-] |\band |\brelease )"  # of a clause that says what a release did
_NOUN = r"(?:arguments?|attributes?|blocks?|fields?|parameters?|propert(?:y|ies)|options?)"
_OBJECT = rf"(?:{_NOUN}|resources?|data.?sources?)"
_ADJECTIVE = (
    r"(?:the|this|following|previously|deprecated|legacy|obsolete|unused|non-\w+|support for)"
)
_NAMES = r"(?P<names>`[^`]+`(?:(?:,|,? and|,? or) (?:the )?`[^`]+`){0,40})"
_REMOVALS = [
    # Remove the deprecated `a` and `b` arguments
    re.compile(
        rf"(?i){_START}(?:remove[sd]?|rename[sd]?|drop(?:s|ped)?|no longer supports):? "
        rf"(?:(?:{_ADJECTIVE}|{_OBJECT}):? )*{_NAMES}(?>(?: deprecated)?(?: {_OBJECT})?)"
        # but not: Remove `a` validation
        r"(?! (?:as |default|validation|value|warning|when|if ))"
    ),
    # The `a` argument of `b` has been removed
    re.compile(
        rf"(?i)(?<!for )(?<!of )(?<!for the )(?<!of the )(?<!when )(?<!when the )(?<!if ){_NAMES}"
        rf"(?: configuration)?(?: {_OBJECT})?(?: (?:in|of|on|from) (?:the )?`[^`]+`(?: \w+)?)?"
        r" (?:(?:ha(?:s|ve)(?: now)? been|is now|are now|was|were) (?:deprecated and )?"
        r"(?:removed|renamed)|(?:is|are) no longer (?:supported|available)|no longer exists?)"
    ),
]
# What is removed from the state, an import's identity or anything but the schema is still there.
_LINK_WORD = (
    r"(?:after|and|as|at|because|but|by|due|following|for|in|now|of|on|or|per|since|so|that|to"
    r"|when|which|with|\w+ly)\b"
)
_FROM_ELSEWHERE = re.compile(
    rf"(?i) from (?!(?:(?!{_LINK_WORD})[\w-]+ |`[^`]*`,? ){{0,4}}?"
    r"(?:`[^`]*`|resources?|data.?sources?|blocks?|provider|configuration|(?<!identity )schemas?)"
    rf"(?: ?[^\w\s'’`]|$| {_LINK_WORD}))"
)
_REMOVES_TYPE = re.compile(
    rf"(?i){_START}remove[sd]? (?:{_ADJECTIVE} )*(?:resource|data.?source)s?\.?$"
    r"|\b(?:resource|data.?source)s? ha(?:s|ve) been removed"
)
_DEPRECATES = re.compile(rf"(?i){_START}deprecate[sd]? ")
_DEPRECATED = re.compile(
    r"(?i)\b(?:is|are|been|now|being|as|be) deprecated|\bdeprecat(?:ing|ion)\b|will be removed in"
)

# How notes spell an argument: in backticks, in quotes, or bare if it has an underscore.
_PATH = r"[a-z][a-z0-9_]*(?:\.[a-z][a-z0-9_]*)*"
_INDEX = re.compile(r"(?<=\w)(?:\[[^\]]{0,40}\]|\.(?:\d+|[#*])(?=\.[a-z]))")
_CODE_OR_NAME = re.compile(
    rf"`[^`]*`|(?<!\w)['\"]({_PATH})['\"]|(?<![\w./-])(?=[a-z0-9.]*_)({_PATH})"
)
_ARGUMENT = re.compile(rf"`\.?({_PATH})(?:`| ?=)|(?<![\w/-])(?=[a-z0-9.]*_)({_PATH})(?![\w*(])")
_VALUES = ("true", "false", "null", "nil", "terraform", "plan", "apply")


def kind_of(entry: Entry, version: str) -> str:
    """`breaking`, `deprecation`, `fix` or `other`, by the heading unless the text is graver."""
    kind, text = _filed_under(entry.headings), entry.text
    if kind == "breaking" or _MARKED_BREAKING.search(text):
        return "breaking"
    is_major = version.partition("-")[0].endswith(".0.0")
    removals = [found[0] for found in _removals(text) if _is_plain(found, kind)]
    if removals and not is_major and all("rename" in words.lower() for words in removals):
        return "deprecation"  # the old name lasts until the next major version
    if removals or _removals(text, [_REMOVES_TYPE]):
        return "breaking"
    if _DEPRECATES.search(text) or (kind == "other" and _DEPRECATED.search(text)):
        return "deprecation"
    # Some major versions list no removals, and only point to a guide.
    if kind == "other" and is_major and _UPGRADE_GUIDE.search(text):
        return "breaking"
    return kind


def _filed_under(headings: tuple[str, ...]) -> str:
    """The kind that the nearest heading gives."""
    for heading in headings:
        for kind, words in _HEADINGS.items():
            if words.search(heading):
                return kind
    return "other"


def is_introduction(entry: Entry, version: str) -> bool:
    """Whether a paragraph only points to its section's notes, and is no graver than they are."""
    if version.endswith(".0.0") and "guide" in entry.text.lower():
        return False  # a major version's guide may hold what the notes leave out
    is_graver = kind_of(entry, version) != kind_of(entry._replace(text=""), version)
    return bool(_SIGNPOST.search(entry.text)) and not is_graver


def arguments_in(text: str, types: list[str]) -> tuple[str, ...]:
    """The arguments that a note mentions, as dotted paths without indexes."""
    paths = []
    for quoted, bare in _ARGUMENT.findall(_INDEX.sub("", _with_backticks(text))):
        steps = (quoted or bare).removeprefix("data.").split(".")
        paths.append(
            ".".join(step for step in steps if step.removeprefix("resource_") not in types)
        )
    return tuple(dict.fromkeys(path for path in paths if path and path not in _VALUES))


def removed_in(text: str, types: list[str]) -> tuple[str, ...]:
    """The arguments that a note removes or renames, each by the last name in its path."""
    paths = [path for found in _removals(text) for path in arguments_in(found["names"], types)]
    return tuple(dict.fromkeys(path.rpartition(".")[2] for path in paths))


def _removals(text: str, patterns: list[re.Pattern[str]] = _REMOVALS) -> list[re.Match[str]]:
    """The removals that a pattern finds, less those from anywhere but the schema."""
    if not re.search(r"(?i)remove|rename|drop|no longer", text):  # most notes: saves time
        return []
    text = _with_backticks(text)
    found = (match for pattern in patterns for match in pattern.finditer(text))
    return [match for match in found if not _FROM_ELSEWHERE.match(text, match.end())]


def _is_plain(removal: re.Match[str], filed_as: str) -> bool:
    """Whether a removal is plainly from the schema, and not of a dependency, a check or a value."""
    # Fixes often remove a field from a request or a comparison, so they must say more.
    words = "deprecated|been" if filed_as == "fix" else f"deprecated|been|{_OBJECT}|rename"
    return bool(_ARGUMENT.search(removal["names"]) and re.search(words, removal[0], re.I))


def _with_backticks(text: str) -> str:
    """The text with backticks around the names that are 'quoted' or in bare snake_case."""
    return _CODE_OR_NAME.sub(lambda m: f"`{m[1] or m[2]}`" if m[1] or m[2] else m[0], text)


_TYPE_TAIL = r"_[a-z0-9_]*[a-z0-9](?![\w*(])"
# Places where a name can only be a type's. Each captures its prefix.
_SURE_TYPE = re.compile(
    rf"(?:resource|source)(?:/|[:* ]+`)([a-z0-9]+){_TYPE_TAIL}"
    rf"|^[*-] +[`\[]([a-z0-9]+){_TYPE_TAIL}(?:`:|` -|\])"
    rf"|`([a-z0-9]+){_TYPE_TAIL}` (?:resource|data ?source)",
    re.MULTILINE | re.IGNORECASE,
)
# `a_(region_)b` and `a(_v1)` are two types each.
_OPTIONAL_PART = re.compile(r"\b(\w+)\((_\w+|\w+_)\)(\w*)")
# What comes before the note proper: `a, b: `, `a - `, `[a] ` or `**a:** `.
_LEAD = re.compile(r"\[[^\]]+\]|(?:\W*data.?source\W*:)?.+?(?::|\s[-–—→]\s)", re.IGNORECASE)
_FILLER = re.compile(r"(?i)\b(?:and|data|(?:data.?|re)?sources?|list|ephemeral|action|[rd])\b|\W")
# A conventional commit's scope, `**a:**` or `fix(a):`, may lack the prefix. So may `r/a:`.
_SCOPE = re.compile(r"(?:\*\*|\w+\()([a-z][a-z0-9_+, ]*)(?::\*\*|(?:\*\*|\)!?)?:)")
_BARE_SCOPE = re.compile(r"[`\[]?([a-z0-9]+_[a-z0-9_]+)(?:`?:|\])")
_CHORES = re.compile(
    r"api|build|chore|ci|client|core|deps|dependencies|docs?|examples?|internal|provider|release"
    r"|schema|sdk|tests?|main|resources?|data.?sources?|all|breaking|deprecated|note"
)
_SHORT_TYPE = re.compile(
    rf"(?<![\w/])((?:[rd]|resource|data.?source)/)(?!(?:{_CHORES.pattern})\b)(\w+)(?=[`:,]| - )"
)
_SUCCESSOR = re.compile(
    r"(?i)\b(?:in favou?r of|(?:replaced|superseded) (?:by|with)|migrate to|instead, use"
    r"|(?<=[.,;→(] )(?:please )?use)\b.*?(?:\. |$)"
)
_DATA_BEFORE = re.compile(
    r"(?i)(?:data.?sources?[/:*` ]+|\b(?:data[./]|d/|ephemeral/|list-resource/|action/))$"
)
_DATA_AFTER = re.compile(r"(?i)`?(?:,? (?:and )?`\w+`)* data.?sources?\b(?! and resource)")
_SERVICE = re.compile(
    r"[*`\[]*(?!breaking|deprecat|note|important|warning)[\w/-]+[*`]*(?::|\]| - )", re.IGNORECASE
)
_WHOLE_PROVIDER = re.compile(
    r"(?i)^\W*(?:[a-z0-9]+_)?(?:provider|all|core|general)[*`]*(?::|\]| -)"
    r"|\ball (?:\w+ )?resources\b"
    r"|\bresource/(?:[a-z0-9]+_)?\*|\bprovider.(?:block|configuration|level|wide)\b"
)


def type_prefix(markdown: str, name: str) -> str:
    """The prefix of the types of the provider `name`. Another provider's changelog is an error."""
    # A variant such as `acme-beta` keeps the types of `acme`.
    spellings = [name.partition("-")[0], name.replace("-", ""), name]
    commonest = max(spellings, key=lambda spelling: markdown.count(spelling + "_"))
    markdown = _with_slashes(markdown, commonest)
    repositories = Counter(re.findall(r"/terraform-provider-([a-z0-9-]+)/", markdown))
    prefixes = Counter("".join(groups) for groups in _SURE_TYPE.findall(markdown))
    repository = max(repositories, key=repositories.__getitem__, default=None)
    prefix = max(prefixes, key=prefixes.__getitem__, default=None)
    if repository in spellings:
        return prefix if prefix and f"{commonest}_" not in markdown else commonest
    # One provider's notes may name another's types, though seldom.
    other = repository or prefix
    if other and prefixes[commonest] * 4 <= max(prefixes.values(), default=0):
        raise TfstatsError(f"is the changelog of {other}, not of {name}")
    return commonest


def types_in(text: str, prefix: str) -> dict[str, bool]:
    """The types that a note is about, each with whether it means only the data source."""
    name = re.compile(rf"(?<![\w-]){re.escape(prefix)}(?!_provider\b){_TYPE_TAIL}")
    text = _with_slashes(_OPTIONAL_PART.sub(r"\1\3 \1\2\3", text), prefix)
    text = _SHORT_TYPE.sub(lambda m: f"{m[1]}{prefix}_{m[2].removeprefix(prefix + '_')}", text)
    lead = _LEAD.match(text)
    if lead and name.search(lead[0]) and not _FILLER.sub("", name.sub("", lead[0])):
        # The author has listed the types, so any others are only mentioned.
        return _named(name, lead[0])
    scope = _SCOPE.match(text)
    scopes = re.findall(r"\w+", scope[1]) if scope else []
    scoped = {
        f"{prefix}_{word.removeprefix(prefix + '_')}": False
        for word in scopes
        if word != prefix and not _CHORES.fullmatch(word)
    }
    # The type to use instead is not one that the note warns of.
    types = (scoped | _named(name, _SUCCESSOR.sub("", text))) or _named(name, text)
    bare = _BARE_SCOPE.match(text)
    if bare and not types and not bare[1].startswith(prefix):
        return {f"{prefix}_{bare[1]}": False}
    return types


def without_scope(text: str) -> str:
    """The note without a leading scope, whose words could pass for arguments."""
    scope = _SCOPE.match(text) or _BARE_SCOPE.match(text)
    return text[scope.end() :].lstrip() if scope else text


def is_provider_wide(text: str, kind: str) -> bool:
    """Whether a note that names no type is about the whole provider."""
    if _WHOLE_PROVIDER.search(text):
        return True
    # A warning that does not say whom it concerns may concern anyone.
    return kind in ("breaking", "deprecation") and not _SERVICE.match(text)


def _with_slashes(text: str, prefix: str) -> str:
    """The text with `resource/acme_a` for `resource_acme_a`, which is the name of a Go file."""
    return re.sub(rf"\b(resource|data_?source)_(?={re.escape(prefix)}_)", r"\1/", text)


def _named(name: re.Pattern[str], text: str) -> dict[str, bool]:
    types: dict[str, bool] = {}
    for found in name.finditer(text):
        is_data = _DATA_BEFORE.search(text[: found.start()]) or _DATA_AFTER.match(text, found.end())
        types[found[0]] = bool(is_data) and types.get(found[0], True)
    return types
