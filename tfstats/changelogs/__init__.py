"""A provider's changelog files as one table of notes.

`outline` finds the releases and their entries, `wording` reads each entry, and `matching` picks
the notes that concern an upgrade or a problem.
"""

import os
import re
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import BinaryIO, cast

import pandas as pd

from tfstats.changelogs import wording
from tfstats.changelogs.matching import Changelog
from tfstats.changelogs.outline import Entry, releases_in
from tfstats.common import saved_files
from tfstats.common.addresses import provider_name, short_name
from tfstats.common.frames import Record, as_versions
from tfstats.common.safety import clean_url, printable, web_link, without_login
from tfstats.common.scrub import scrub
from tfstats.common.versions import in_order
from tfstats.errors import MissingPathError, TfstatsError
from tfstats.files import remote

Source = str | os.PathLike[str]
Sources = Source | Sequence[Source]
# The rows of each note, by its version and then by its text and link.
_Releases = dict[str, dict[tuple[str, str | None], list[Record]]]

PUBLIC_COLUMNS = ["version", "kind", "resource_type", "text", "url"]
COLUMNS = dict.fromkeys(PUBLIC_COLUMNS, "str") | {
    "note": "int64",  # the same for all rows of one note
    "data_source": "bool",  # about the data source of this name, and not the resource
    "provider_wide": "bool",
    "attributes": "object",  # a tuple of dotted paths
    "removes": "object",  # a tuple of names, without their paths
}


def release_notes(source: Sources, provider: str) -> pd.DataFrame:
    """One row for each note in a provider's changelog and each resource type that it names.

    `source` is a path or URL, or a list of them. The columns are `version`, `kind` (breaking,
    deprecation, fix or other), `resource_type` (missing where the note names none), `text` and
    `url`. The newest release comes first.
    """
    return read_changelog(source, provider).notes[PUBLIC_COLUMNS]


def read_changelog(source: Sources, provider: str) -> Changelog:
    """The releases and notes in one or more changelog files. A note in two of them counts once."""
    return read_changelogs(source, [provider])[provider]


def read_changelogs(source: Sources, providers: list[str]) -> dict[str, Changelog]:
    """The changelog of each provider that has a file among the sources.

    A file that belongs to none of the providers is an error.
    """
    sources = [source] if isinstance(source, str | os.PathLike) else source
    if not sources:
        raise TfstatsError("no changelog was given")
    found: dict[str, _Releases] = defaultdict(dict)
    for location in [os.fspath(path) for path in sources]:
        markdown = _text_of(location)
        try:
            releases = releases_in(markdown)
            if not releases:
                raise TfstatsError("not a changelog: it has no release heading, such as '## 1.2.0'")
            for provider, prefix in _prefixes(markdown, providers).items():
                _add_notes(found[provider], releases, prefix)
        except TfstatsError as fault:
            raise TfstatsError(f"{_shown_name(location)}: {fault}") from None
        except RecursionError:
            raise TfstatsError(f"{_shown_name(location)}: its Markdown nests too deep") from None
    return {provider: _changelog(texts) for provider, texts in found.items()}


def _prefixes(markdown: str, providers: list[str]) -> dict[str, str]:
    """The prefix of the resource types, for each provider whose changelog this may be."""
    prefixes, refusals = {}, []
    for provider in providers:
        name = short_name(provider_name(provider) or provider)
        try:
            prefixes[provider] = wording.type_prefix(markdown, name)
        except TfstatsError as refusal:
            refusals.append(refusal)
    if refusals and not prefixes:
        raise refusals[0]
    return prefixes


def _add_notes(found: _Releases, releases: dict[str, list[Entry]], prefix: str) -> None:
    for version, entries in releases.items():
        notes = found.setdefault(version, {})
        lists = _sections_with_bullets(entries)
        for entry in filter(_is_about_the_release, entries):
            rows = _rows(entry, version, prefix, has_list=entry.headings in lists)
            notes.setdefault((entry.text, entry.url), rows)


def _sections_with_bullets(entries: list[Entry]) -> set[tuple[str, ...]]:
    """Each by its own heading and those above it."""
    bulleted = {entry.headings for entry in entries if not entry.is_prose}
    return {headings[depth:] for headings in bulleted for depth in range(len(headings))}


def _changelog(releases: _Releases) -> Changelog:
    versions = in_order(releases)
    newest_first = [note for version in reversed(versions) for note in releases[version].values()]
    rows = [row | {"note": number} for number, note in enumerate(newest_first) for row in note]
    table = pd.DataFrame(rows, columns=list(COLUMNS)).astype(COLUMNS)
    return Changelog(table.assign(version=as_versions(table["version"])), versions)


def _is_about_the_release(entry: Entry) -> bool:
    """False for thanks to contributors, and for a link to the list of commits."""
    is_thanks = any("contributors" in heading.lower() for heading in entry.headings)
    return not is_thanks and not re.match(r"(?i)\W*full changelog", entry.text)


def _rows(entry: Entry, version: str, prefix: str, *, has_list: bool) -> list[Record]:
    """A note's rows, one for each type. Prose that names no type and warns of nothing has none."""
    text = entry.text
    kind = wording.kind_of(entry, version)
    candidates = (wording.types_in(words, prefix) for words in (text, *entry.headings))
    types = next(filter(None, candidates), {})
    is_label = text.endswith((":", "**")) and len(text.split()) < 5
    if entry.is_prose and (is_label or not (types or kind in ("breaking", "deprecation"))):
        return []
    if entry.is_prose and has_list and not types and wording.is_introduction(entry, version):
        return []
    body = wording.without_scope(text)
    note = {
        "version": version,
        "kind": kind,
        "text": printable(text.replace("`", "").replace("**", "")),
        "url": entry.url,
        "provider_wide": not types and wording.is_provider_wide(text, kind),
        "attributes": wording.arguments_in(body, list(types)),
        "removes": wording.removed_in(body, list(types)) if kind == "breaking" else (),
    }
    if not types:
        return [note | {"resource_type": None, "data_source": False}]
    return [note | {"resource_type": name, "data_source": data} for name, data in types.items()]


def usual_place(provider: str) -> str:
    """The URL at which such a provider usually keeps its changelog. It is not checked."""
    namespace, _, name = (provider_name(provider) or provider).rpartition("/")
    # The engine takes a bare name for HashiCorp's, and OpenTofu's namespace mirrors those.
    owner = "hashicorp" if namespace in ("", "opentofu") else namespace
    return f"https://raw.githubusercontent.com/{owner}/terraform-provider-{name}/HEAD/CHANGELOG.md"


def _shown_name(source: str) -> str:
    """The source as a message may print it: a URL loses its login and its query."""
    return printable(clean_url(source) if remote.is_url(source) else source)


def _text_of(source: str) -> str:
    """The text of the file at a path or URL."""
    name = _shown_name(source)
    try:
        with _open(source) as stream:
            content = saved_files.CHANGELOG.read(stream)
    except FileNotFoundError:
        raise MissingPathError(f"{name}: no such file") from None
    except IsADirectoryError:
        raise TfstatsError(f"{name}: is a folder; name the changelog files in it") from None
    except TfstatsError as refusal:
        raise TfstatsError(f"{name}: {str(refusal).removeprefix(f'{name}: ')}") from None
    except Exception as error:  # each store's client has exceptions of its own
        reason = getattr(error, "strerror", None) or scrub(str(error))
        raise TfstatsError(f"{name}: cannot read it: {reason}") from None
    text = saved_files.saved_text(content)
    if re.match(r"\s*<(?:!doctype html|html)", text, re.IGNORECASE):
        raise TfstatsError(f"{name}: is a web page, not Markdown; give the raw file")
    return text


def _open(source: str) -> BinaryIO:
    if not remote.is_url(source):
        return Path(source).expanduser().open("rb")
    if not source.lower().startswith(("http://", "https://")):
        return remote.open_url(source)
    if without_login(source) != source:
        raise TfstatsError("a login in the URL is not used; download the file first")
    if page := re.match(r"https?://(?:www\.)?github\.com/([^/]+/[^/]+)/blob/([^?#]+)", source):
        raw = web_link(f"https://raw.githubusercontent.com/{page[1]}/{page[2]}")
        raise TfstatsError(f"is a web page, not Markdown; give {raw}")
    return _download(source)


def _download(url: str) -> BinaryIO:
    """fsspec needs another package for HTTP, and reports every failure as a missing file."""
    import requests  # slow to import, and few reports need it

    try:
        response = requests.get(url, stream=True, timeout=60)
    except requests.RequestException:  # whose text can quote the query
        raise TfstatsError("cannot read it: the connection failed") from None
    if not response.ok:
        response.close()
        raise TfstatsError(f"cannot read it: HTTP {response.status_code}")
    response.raw.decode_content = True
    return cast(BinaryIO, response.raw)
