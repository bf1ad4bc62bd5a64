"""What is upgraded: a provider, the engine or a module, and its versions in the logs."""

import re
from dataclasses import dataclass

import pandas as pd

from tfstats.analysis.coverage import require_runs
from tfstats.analysis.derived import once_per_history
from tfstats.analysis.filters import resolve_provider, spellings_of
from tfstats.common.formats import ENGINE_NAMES, list_in_words
from tfstats.common.frames import among
from tfstats.common.versions import as_prefix, has_prefix, in_order, version_key
from tfstats.errors import TfstatsError
from tfstats.history import History, only_runs

ENGINE = "engine"
_ENGINE_AND_VERSION = re.compile(rf"({'|'.join(ENGINE_NAMES)})?[ -]?(.*)")


@dataclass(frozen=True)
class Subject:
    """A provider, the engine or a module, and the versions that the logs have on each side."""

    name: str  # hashicorp/aws, engine or module.service
    old: str  # a version or a prefix
    new: str
    old_versions: list[str]
    new_versions: list[str]
    marks: list[str]  # of its resources: see `marks_of`

    @property
    def kind(self) -> str:
        return kind_of(self.name)

    def side_of(self, version: str) -> str | None:
        """`old`, `new`, `between` or `beyond`; None for an older version, or a git ref."""
        if version in self.new_versions:
            return "new"
        if version in self.old_versions:
            return "old"
        engine = self.new.rpartition(" ")[0]  # if it is one
        is_in_order = re.match(rf"{engine} ?\d+\.", version)
        if not is_in_order or version_key(version) <= version_key(self.old_versions[-1]):
            return None
        return "beyond" if version_key(version) > version_key(self.new) else "between"

    def owns(self, table: pd.DataFrame) -> pd.Series:
        """Which rows are about its resources. The engine, or a module with none, may feed any."""
        return table[self.kind].isin(self.marks) if self.marks else pd.Series(True, table.index)

    def owns_resource(self, provider: str | None, module: str | None) -> bool:
        return not self.marks or (provider if self.kind == "provider" else module) in self.marks


def kind_of(name: str) -> str:
    """`provider`, `engine` or `module`."""
    if name == ENGINE:
        return ENGINE
    return "module" if name.startswith("module.") else "provider"


@once_per_history
def versions_used(history: History) -> pd.DataFrame:
    """The `subject` and `version` of each `run_id`'s providers, engine and modules.

    An engine's version is like `opentofu 1.9.1`, or only its name.
    """
    providers, runs, modules = history.providers, history.runs, history.modules
    names = {name: spellings_of(history, name) for name in providers["provider"].unique()}
    full_names = {name: max(spellings, key=len) for name, spellings in names.items()}
    engines = (runs["engine"] + " " + runs["engine_version"].astype("str")).fillna(runs["engine"])
    refs = modules["version"].astype("str").str.replace(r"^v(\d)", r"\1", regex=True)
    parts = [
        providers.assign(subject=providers["provider"].map(full_names)),
        runs.assign(subject=ENGINE, version=engines),
        modules.assign(subject="module." + modules["module"], version=refs),
    ]
    used = pd.concat(part[["run_id", "subject", "version"]].astype("str") for part in parts)
    return used.dropna(subset="subject").drop_duplicates(["run_id", "subject"], ignore_index=True)


def subject_in(history: History, name: str, old: str, new: str) -> Subject:
    """The upgrade that someone asked about. An old version that no run used is refused."""
    require_runs(history)
    used = versions_used(history)
    if kind_of(name := str(name)) == "provider":
        name = resolve_provider(history, name)
    elif not (used["subject"] == name).any():
        known = list_in_words(sorted(used["subject"].unique()), 30)
        raise TfstatsError(f"no run used {name}; the logs have {known or 'none'}")
    versions = in_order(used.loc[used["subject"] == name, "version"].dropna().unique())
    if name == ENGINE:
        old = _engine_prefix(old, versions, "terraform")
        new = _engine_prefix(new, versions, old.partition(" ")[0])
    else:  # a module's git ref need not look like a version
        old, new = (text if text in versions else as_prefix(text) for text in (old, new))
    if old == new:
        raise TfstatsError(f"the old and the new version are both {old}")

    def on_side(prefix: str, other: str) -> list[str]:
        # Between `5` and `5.40`, the longer takes 5.40.1.
        fitting = [version for version in versions if has_prefix(version, prefix)]
        if len(prefix) > len(other):
            return fitting
        return [version for version in fitting if not has_prefix(version, other)]

    if not on_side(old, new):
        have = list_in_words(versions, 30)
        advice = f"the logs have {have}" if have else "no log gives its version"
        raise TfstatsError(f"no run used {name} {old}; {advice}")
    return Subject(name, old, new, on_side(old, new), on_side(new, old), marks_of(history, name))


def marks_of(history: History, name: str) -> list[str]:
    """What marks a subject's resources: a provider's names, or the module calls within a module."""
    if kind_of(name) == "provider":
        return spellings_of(history, name)
    if name == ENGINE:
        return []
    return [call for call in history.changes["module"].dropna().unique() if holds(name, call)]


def where_used(history: History, subject: Subject) -> History:
    """The history of the workspaces that use a subject, whole: any apply can end a failure."""
    used, places = versions_used(history), history.runs["workspace"]
    uses = among(history.runs["run_id"], used.loc[used["subject"] == subject.name, "run_id"])
    return only_runs(history, places.isin(places[uses].unique()))


def are_different(one: str | None, other: str | None) -> bool:
    """Whether two versions are known to differ. `terraform` may be `terraform 1.5.7`."""
    if not one or not other:
        return False
    return not (f"{one} ".startswith(f"{other} ") or other.startswith(f"{one} "))


def holds(name: str, call: str) -> bool:
    """Whether `module.a` is a call such as `a.b`, or has it inside."""
    return f"module.{call}.".startswith(f"{name}.")


def _engine_prefix(text: str, versions: list[str], usual: str) -> str:
    """`terraform 1.9` for `1.9`, unless only the other engine has run that version."""
    parts = _ENGINE_AND_VERSION.fullmatch(text.strip().lower()) if isinstance(text, str) else None
    if parts and parts[1]:
        return f"{parts[1]} {as_prefix(parts[2])}" if parts[2] else parts[1]
    prefixes = [f"{engine} {as_prefix(text)}" for engine in (usual, *ENGINE_NAMES)]
    for prefix in prefixes:
        if any(has_prefix(version, prefix) for version in versions):
            return prefix
    return prefixes[0]
