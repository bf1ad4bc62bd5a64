"""The files saved beside a log: its sidecar, with a team's own labels, and its lock file."""

import json
import re
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

from tfstats import schema
from tfstats.common.addresses import provider_name, short_name
from tfstats.common.safety import clean_url, printable, web_link, without_credentials
from tfstats.common.saved_files import saved_text
from tfstats.common.times import parse_time
from tfstats.common.versions import PARTIAL_VERSION
from tfstats.errors import TfstatsError

_PROVIDER_BLOCK = re.compile(r'^provider\s++"([^"\n]++)"\s*+\{([^{}]*+)', re.MULTILINE)
_VERSION_LINE = re.compile(r'^[ \t]*+version\s*+=\s*+"([^"\n]++)"', re.MULTILINE)
# Numbers stay text, so that 5.10 is not 5.1.
_JSON = json.JSONDecoder(parse_float=str, parse_int=str, strict=False)
_JSON_NOISE = re.compile(
    r"""
    ( (?: " (?: [^"\\]++ | \\. )* "?             # a string, which stays
        | [^"/,]++ | , (?= \s*+ " )              # as does the plain JSON around it
      ){1,999} )
    | //[^\n]*+                                  # a comment
    | , (?= (?: \s++ | //[^\n]*+ )* [}\]] )      # a trailing comma
    """,
    re.VERBOSE | re.DOTALL,
)
_MOST_LABELS = 1000
_WORD_GAP = re.compile(r"(?<=[a-z])(?=[A-Z])|[- ]")
_FIELDS = ("started_at", "workspace", "commit", "url", "provider_versions", "labels")


@dataclass(slots=True)
class Sidecar:
    started_at: datetime | None = None
    workspace: str | None = None
    commit: str | None = None
    url: str | None = None
    provider_versions: dict[str, str] = field(default_factory=dict)
    labels: dict[str, str] = field(default_factory=dict)
    simulated: bool = False
    faults: list[str] = field(default_factory=list)

    def within(self, outer: "Sidecar") -> "Sidecar":
        """This sidecar, with what it leaves unsaid taken from that of the archive around it."""
        outer_versions = {
            name: version
            for name, version in outer.provider_versions.items()
            if short_name(name) not in self.provider_versions
        }
        return Sidecar(
            started_at=self.started_at or outer.started_at,
            workspace=self.workspace or outer.workspace,
            commit=self.commit or outer.commit,
            url=self.url or outer.url,
            provider_versions=outer_versions | self.provider_versions,
            labels=outer.labels | self.labels,
            simulated=self.simulated or outer.simulated,
        )


NO_SIDECAR = Sidecar()


def read_lock_file(data: bytes) -> dict[str, str]:
    """Provider versions from a `.terraform.lock.hcl`."""
    versions = {}
    for source, body in _PROVIDER_BLOCK.findall(saved_text(data)):
        name, locked = provider_name(source), _VERSION_LINE.search(body)
        if name and locked and _is_version(locked[1]):
            versions[name] = locked[1]
    return versions


def read_sidecar(data: bytes) -> Sidecar:
    """The fields that can be understood, with a fault for each one that cannot."""
    fields = _json_object(saved_text(data))
    sidecar = Sidecar(simulated=fields.get("simulated") is True)
    for key, value in fields.items():
        name = key if key in _FIELDS else _WORD_GAP.sub("_", key.strip()).lower()
        if name in _FIELDS and value not in (None, ""):
            try:
                _set(sidecar, name, value)
            except TfstatsError as fault:
                sidecar.faults.append(f"{name}: {fault}")
    if fields and fields.keys().isdisjoint(_FIELDS) and sidecar == NO_SIDECAR:
        sidecar.faults.append(f"has none of the keys {', '.join(_FIELDS)}")
    return sidecar


def _json_object(text: str) -> dict[str, Any]:
    kept = filter(None, _JSON_NOISE.split(text))
    try:
        fields = _JSON.decode("".join(kept))
    except json.JSONDecodeError as error:
        raise TfstatsError(f"not JSON: {error.msg} at line {error.lineno}") from None
    except RecursionError:
        fields = None
    if not isinstance(fields, dict):
        raise TfstatsError("not a JSON object")
    return fields


def _set(sidecar: Sidecar, name: str, value: object) -> None:
    if name == "provider_versions":
        _set_versions(sidecar, value)
    elif name == "labels":
        sidecar.labels, faults = read_labels(value)
        sidecar.faults += [f"labels: {fault}" for fault in faults]
    elif not isinstance(value, str):
        raise TfstatsError("must be text")
    elif name == "started_at":
        moment = parse_time(value)
        if not 2010 <= moment.year <= 2200:
            raise TfstatsError(f"the year {moment.year} cannot be right")
        sidecar.started_at = moment
    elif name == "url":
        sidecar.url = web_link(value.strip())
        if not sidecar.url:
            raise TfstatsError("not an http or https address")
    else:
        # Not `label_text`, since a name such as `sk-network-production` only looks like a token.
        text = printable(value.strip()[:4000])
        setattr(sidecar, name, (clean_url(text) if "://" in text else text)[:500] or None)


def _set_versions(sidecar: Sidecar, versions: object) -> None:
    if not isinstance(versions, dict):
        raise TfstatsError('must be like {"hashicorp/aws": "5.40.0"}')
    for source, version in versions.items():
        name = provider_name(source)
        if name and isinstance(version, str) and _is_version(version.strip()):
            sidecar.provider_versions[name] = version.strip().removeprefix("v")
        elif version not in (None, ""):
            sidecar.faults.append(f"provider_versions: {name} needs an exact version")


def _is_version(text: str) -> bool:
    return re.fullmatch(PARTIAL_VERSION, text) is not None


# A label is a column of `runs`, and can be one of a frequency table. Both have their own already.
BUILT_IN_NAMES = {
    *schema.TABLES["runs"],
    "provider",
    "provider_version",
    "resource_type",
    "module",
    "address",
    "attribute",
    "problem_id",
    "symptom",
    "kind",
    "cause",
    "week",
    "month",
    "run",
    "affected",
    "applies",
    "rate",
    "low",
    "high",
    "incidents",
    "episodes",
    "final_plan",
    "workspaces",
    "exposed_workspaces",
}
_NAME = re.compile(r"(?!_)\w[\w ./:-]{0,99}")


def column_name(label: str) -> str:
    """The label's column in `runs`: its own name, or `label_…` where that one is taken."""
    if not _NAME.fullmatch(label):
        raise TfstatsError(
            f"{label[:40]!r} cannot name a label; start with a letter or digit, "
            "and use only those, spaces and _ - . / :"
        )
    return f"label_{label}" if label in BUILT_IN_NAMES else label


def label_text(value: str) -> str:
    """A label's value, fit to store and show."""
    return without_credentials(printable(value.strip()[:4000]))[:500]


def read_labels(given: object) -> tuple[dict[str, str], list[str]]:
    """A sidecar's `labels` by their columns, and a fault for each that is renamed or left out."""
    if not isinstance(given, dict):
        return {}, ['must be like {"team": "payments"}']
    if len(given) > _MOST_LABELS:
        return {}, [f"more than the limit of {_MOST_LABELS:,}"]
    labels, faults = {}, []
    for key, value in given.items():
        name = key.strip()
        try:
            column = column_name(name)
        except TfstatsError as fault:
            faults.append(str(fault))
            continue
        if isinstance(value, dict | list):
            faults.append(f"{name} must be text, a number, true or false")
        elif value is not None:
            text = label_text(value if isinstance(value, str) else json.dumps(value))
            if text:
                labels[column] = text
            if text and column != name:
                faults.append(f"{name} is a built-in name, so this label is the column {column}")
    return labels, faults
