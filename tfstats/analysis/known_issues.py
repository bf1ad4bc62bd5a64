"""Known issues: a team's TOML file, and the public bugs that ship with tfstats."""

import difflib
import os
import re
import tomllib
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple

from tfstats.common import ids, resources, saved_files, versions
from tfstats.common.addresses import fits_any, provider_name, short_name
from tfstats.common.frames import Record
from tfstats.common.safety import clean_url, without_credentials
from tfstats.errors import TfstatsError
from tfstats.parsing.inconsistency import SYMPTOM_NAMES
from tfstats.schema import KINDS

KnownIssuesPath = str | os.PathLike[str] | None

FORMAT = 1
_LONGEST_VALUE = 10_000  # characters
# tomllib takes quadratic time over a key like a.b.c…, which no entry has a use for.
_ENDLESS_KEY = re.compile(r"""^[ \t\[]*+(?:[\w"'-]++[ \t]*+\.[ \t]*+){100}""", re.MULTILINE)
_PATTERNS = ("id", "provider", "resource_type", "attribute", "kind", "symptom")
_TEXTS = ("versions", "fixed_in", "needs_engine", "owner", "ticket", "note", "url")
# For each key that holds a name: a sign that no such name has, and how to write one.
_SLIPS = {
    "provider": (r"[ ,]", '"aws" or "hashicorp/aws"'),
    "resource_type": (r"[A-Z ,.]", 'a type alone and in lower case, like "aws_instance"'),
    "attribute": (r'^[^.]*[A-Z]|\[[\d*"]', 'a lower-case name with no index, like "rule.port"'),
}


@dataclass(frozen=True)
class KnownIssue:
    patterns: dict[str, list[str]]
    public: bool = False
    versions: str | None = None
    fixed_in: str | None = None
    needs_engine: str | None = None  # the least engine version on which the fix works
    owner: str | None = None
    ticket: str | None = None
    note: str | None = None
    url: str | None = None
    flaw: str | None = None  # a sentence on why it can never match

    @property
    def source(self) -> str:
        """The value of a `known_issue` column."""
        return "public" if self.public else "team"

    def to_dict(self) -> Record:
        return {**self.patterns, **{key: getattr(self, key) for key in (*_TEXTS, "public")}}

    def subjects(self) -> list[str]:
        """The ids, resource types and attributes that it matches on, or else the providers."""
        keys = ("id", "resource_type", "attribute")
        names = [name for key in keys for name in self.patterns.get(key, ())]
        return names or self.patterns["provider"]

    def fits(self, key: str, *values: str | None) -> bool:
        return key not in self.patterns or any(
            fits_any(value, self.patterns[key]) for value in values if value
        )

    def fits_provider(self, provider: str | None) -> bool:
        """Whether it matches a provider. A name with no namespace is compared by itself alone."""
        if not provider or "/" in provider:
            return self.fits("provider", provider, provider and short_name(provider))
        return fits_any(provider, map(short_name, self.patterns.get("provider", ["*"])))

    def is_fixed_at(self, version: str) -> bool:
        key = versions.version_key
        return self.fixed_in is not None and key(version) >= key(self.fixed_in)

    def fix_works_on(self, engine_version: str | None) -> bool:
        """Whether an engine is known to be new enough for the fix."""
        if not self.needs_engine:
            return True
        key = versions.version_key
        return engine_version is not None and key(engine_version) >= key(self.needs_engine)

    def covers(self, version: str) -> bool:
        return not self.versions or versions.in_range(version, self.versions)


class Match(NamedTuple):
    issue: KnownIssue
    regression: bool

    def to_dict(self) -> Record:
        return {**self.issue.to_dict(), "regression": self.regression}


def read_known_issues(path: KnownIssuesPath) -> list[KnownIssue]:
    """The team's entries, which win, and then the public ones."""
    teams = _read(Path(path).expanduser(), public=False) if path else []
    return teams + _read(resources.PUBLIC_ISSUES, public=True)


def flaws_of(issues: list[KnownIssue]) -> list[str]:
    """A sentence on each entry that can never match. The rest of its file still works."""
    return [issue.flaw for issue in issues if issue.flaw]


def match(issues: list[KnownIssue], incident: Record) -> Match | None:
    """The first entry that fits. An unknown version rules none out, and is never a regression."""
    attributes = incident["attributes"]
    parents = [name.partition(".")[0] for name in attributes]
    fitting = [
        issue
        for issue in issues
        if issue.fits("id", incident["problem_id"])
        and issue.fits_provider(incident["provider"])
        and issue.fits("resource_type", incident["resource_type"])
        and issue.fits("attribute", incident["key_attribute"], *attributes, *parents)
        and issue.fits("kind", incident["kind"])
        and issue.fits("symptom", *incident["symptoms"])
    ]
    return _first_at_version(fitting, incident["provider_version"], incident.get("engine_version"))


def match_error(
    issues: list[KnownIssue],
    failure_id: str,
    provider_version: str | None = None,
    engine_version: str | None = None,
) -> Match | None:
    """The first entry with an ordinary error's id. The other keys describe inconsistencies."""
    named = [issue for issue in issues if failure_id in issue.patterns.get("id", ())]
    return _first_at_version(named, provider_version, engine_version)


def _first_at_version(
    issues: list[KnownIssue], version: str | None, engine_version: str | None
) -> Match | None:
    for issue in issues:
        has_fix = bool(version and issue.is_fixed_at(version))
        if has_fix or not version or issue.covers(version):
            return Match(issue, regression=has_fix and issue.fix_works_on(engine_version))
    return None


def _toml_in(path: Path) -> dict[str, Any]:
    try:
        with path.open("rb") as file:
            text = saved_files.saved_text(saved_files.KNOWN_ISSUES.read(file))
        if _ENDLESS_KEY.search(text):
            raise RecursionError
        return tomllib.loads(text)
    except OSError as error:
        raise TfstatsError(f"{path}: {error.strerror}") from None
    except RecursionError:
        raise TfstatsError(f"{path}: its TOML nests too deep") from None
    except TfstatsError as refusal:
        raise TfstatsError(f"{path}: {refusal}") from None
    except ValueError as error:
        raise TfstatsError(f"{path}: not valid TOML: {error}") from None


def _read(path: Path, *, public: bool) -> list[KnownIssue]:
    document = _toml_in(path)
    if document.pop("format", FORMAT) not in (FORMAT, str(FORMAT)):
        raise TfstatsError(f"{path}: format: this tfstats reads format {FORMAT}; upgrade it")
    entries = document.pop("issue", [])
    are_tables = isinstance(entries, list) and all(isinstance(entry, dict) for entry in entries)
    if document or not are_tables:
        key = next(iter(document), "issue")
        raise TfstatsError(f"{path}: {key}: each entry must start with the line [[issue]]")
    issues = []
    for number, entry in enumerate(entries, 1):
        name = next((entry[key] for key in ("ticket", *_PATTERNS) if entry.get(key)), None)
        which = f"{path}: issue {number} ({str(name)[:200]})" if name else f"{path}: issue {number}"
        which = without_credentials(which, has_links=True)
        try:
            issue = _entry(entry, public)
        except TfstatsError as fault:
            raise TfstatsError(f"{which}: {fault}") from None
        flaw = _flaw(issue)
        issues.append(replace(issue, flaw=flaw and f"{which}: {flaw}."))
    return issues


def _entry(entry: dict[str, Any], public: bool) -> KnownIssue:
    patterns, texts = {}, {}
    for key, value in entry.items():
        try:
            if key in _PATTERNS:
                values = value if isinstance(value, list) else [value]
                patterns[key] = [_checked(key, item) for item in values]
            elif key in _TEXTS:
                texts[key] = _checked(key, value) if value != "" else None
            else:
                raise _unknown_key(key)
        except TfstatsError as fault:
            raise TfstatsError(f"{key}: {fault}") from None
    if not patterns.keys() & {"id", "provider", "resource_type", "attribute"}:
        raise TfstatsError("needs id, provider, resource_type or attribute to match on")
    return KnownIssue(patterns, public, **texts)


def _unknown_key(key: str) -> TfstatsError:
    keys = (*_PATTERNS, *_TEXTS)
    if close := difflib.get_close_matches(key.lower(), keys, 1):
        return TfstatsError(f"unknown key; did you mean {close[0]}?")
    return TfstatsError(f"not one of {', '.join(keys)}")


def _checked(key: str, value: object) -> str:
    if isinstance(value, bool) or not isinstance(value, str | int):
        raise TfstatsError("must be text, in quotes")
    text = str(value).strip()
    if len(text) > _LONGEST_VALUE:
        raise TfstatsError(f"longer than the limit of {_LONGEST_VALUE:,} characters")
    if key == "url":
        return clean_url(text, is_link=True)
    if key in ("owner", "ticket", "note"):
        return without_credentials(text, has_links=True)
    choices = {"kind": KINDS, "symptom": SYMPTOM_NAMES}.get(key)
    if choices and text not in choices:
        raise TfstatsError(f"{text!r} is not one of {', '.join(choices)}")
    if key == "id" and not re.fullmatch(ids.PATTERN, text := text.lower()):
        raise TfstatsError(f"{text!r} is not a problem id, which looks like p3f9a1c2e or f3f9a1c2e")
    if key == "versions":
        versions.in_range("0", text)  # refuses what is no range
    if key == "provider":  # which the engine takes in any case, and with any registry's host
        is_glob = re.search(r"[*?]|\[[\w!-]+\]|,", text)
        return "/".join(text.lower().split("/")[-2:]) if is_glob else provider_name(text) or text
    return versions.as_prefix(text) if key in ("fixed_in", "needs_engine") else text


def _flaw(issue: KnownIssue) -> str | None:
    """Why an entry that is well formed can never match, if it has one of the usual slips."""
    for key, names in issue.patterns.items():
        if not names:
            return f"{key}: an empty list matches nothing; leave the key out"
    for key, (slip, advice) in _SLIPS.items():
        for name in issue.patterns.get(key, ()):
            if re.search(slip, name):
                return f"{key}: {name!r} can never match; write {advice}, or a list of such"
    return None
