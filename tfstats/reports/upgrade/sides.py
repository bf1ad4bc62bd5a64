"""What is upgraded, which side of the upgrade each run is on, and what else moved with it."""

import re
from collections import defaultdict
from dataclasses import dataclass

import pandas as pd

from tfstats.analysis.coverage import require_runs
from tfstats.analysis.exposure import exposure_of
from tfstats.analysis.filters import resolve_provider, spellings_of
from tfstats.analysis.timeline import once_per_history, timeline
from tfstats.common.addresses import implied_provider, module_of, short_name
from tfstats.common.formats import ENGINE_NAMES, list_in_words
from tfstats.common.frames import Record, among, look_up, records
from tfstats.common.versions import as_prefix, has_prefix, in_order, version_key
from tfstats.errors import TfstatsError
from tfstats.history import History, only_runs

ENGINE = "engine"
_ENGINE_AND_VERSION = re.compile(rf"({'|'.join(ENGINE_NAMES)})?[ -]?(.*)")
_MODULE_FILE = re.compile(r"\.terraform[/\\]modules[/\\]([^/\\]+)")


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

    def owns(self, table: pd.DataFrame) -> pd.Series:
        """Which rows are about its resources. A module that holds none may feed any."""
        if self.kind == "provider":
            return table["provider"].isin(self.marks)
        if self.kind == "module" and self.marks:
            return table["module"].isin(self.marks)
        return pd.Series(True, table.index)


def kind_of(name: str) -> str:
    """`provider`, `engine` or `module`."""
    return ENGINE if name == ENGINE else "module" if name.startswith("module.") else "provider"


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
        return [v for v in fitting if len(prefix) > len(other) or not has_prefix(v, other)]

    if not on_side(old, new):
        have = list_in_words(versions, 30)
        advice = f"the logs have {have}" if have else "no log gives its version"
        raise TfstatsError(f"no run used {name} {old}; {advice}")
    return Subject(name, old, new, on_side(old, new), on_side(new, old), marks_of(history, name))


def marks_of(history: History, name: str) -> list[str]:
    """What marks a subject's resources: a provider's names, or the module calls within a module."""
    if kind_of(name) == "provider":
        return spellings_of(history, name)
    return [call for call in history.changes["module"].dropna().unique() if _holds(name, call)]


def where_used(history: History, subject: Subject) -> History:
    """The history of the workspaces that use a subject, whole: any apply can end a failure."""
    used, places = versions_used(history), history.runs["workspace"]
    uses = among(history.runs["run_id"], used.loc[used["subject"] == subject.name, "run_id"])
    return only_runs(history, places.isin(places[uses].unique()))


def own_types(history: History, subject: Subject) -> pd.DataFrame:
    """The `run`, `run_id` and `resource_type` of each change that an apply made to what it owns."""
    exposure = exposure_of(history)
    types = exposure.resources.loc[subject.owns(exposure.resources), ["run", "resource_type"]]
    return types.drop_duplicates().join(exposure.applies["run_id"], on="run")


def with_sides(history: History, subject: Subject) -> pd.DataFrame:
    """The timeline less its tests and drafts, with each run's `version` and its `side`.

    That is `old`, `new`, or `between` where a workspace has got no further. The last two are
    `upgraded`.
    """
    runs, used = timeline(history), versions_used(history)
    runs = runs.join(look_up(runs, used[used["subject"] == subject.name], ["run_id"], ["version"]))
    runs["side"] = _sides(runs, subject)
    runs["upgraded"] = runs["side"].isin(["new", "between"])
    return runs[(runs["command"] != "test") & ~runs["is_draft"]]


def on_each_side(history: History, subject: Subject) -> pd.DataFrame:
    """The runs `with_sides`, and with the subject's part in each.

    `changed_own` marks the applies that changed a resource of the subject's. A failure since the
    upgrade has its `errors`, as `attributed` gives them, or else it `is_anothers`.
    """
    runs = with_sides(history, subject)
    runs["changed_own"] = among(runs["run_id"], own_types(history, subject)["run_id"])
    failed = runs.loc[runs["upgraded"] & runs["failed"], ["run_id", "workspace"]]
    incidents = history.incidents.rename(columns={"key_attribute": "attribute"})
    found = records(failed.merge(incidents.assign(kind="inconsistency")))
    found += records(failed.merge(history.errors))
    errors = defaultdict(list)
    for error in attributed(history, subject, runs, found, ("summary", "attribute")):
        errors[error["run_id"]].append(error)
    runs["errors"] = runs["run_id"].astype(object).map(lambda run_id: errors.get(run_id, ()))
    runs["is_anothers"] = runs["run_id"].isin({error["run_id"] for error in found} - set(errors))
    return runs


def attributed(
    history: History,
    subject: Subject,
    runs: pd.DataFrame,
    found: list[Record],
    alike: tuple[str, str],
) -> list[Record]:
    """Some errors or planned changes, less those that are another provider's.

    `is_suspect` says whether the subject could explain each, and `rivals` names what else moved
    in its workspace and could. Those of one type that agree on `alike` have one explanation. One
    `is_foreign` if it is on a resource of another provider's, which did not move.
    """
    moved = moved_along(history, subject, runs, {row["run_id"] for row in found})
    owners = [_owners(row, {subject.name, *moved[row["run_id"]]}) for row in found]
    in_run: dict[str, set[str]] = defaultdict(set)
    for row, names in zip(found, owners, strict=True):
        in_run[row["run_id"]] |= names
    suspects = []
    common: dict[tuple[object, ...], set[str]] = {}
    for row, names in zip(found, owners, strict=True):
        # What has no owner that moved follows from the rest of its run, or else from anything.
        own = names or in_run[row["run_id"]] or {subject.name, *moved[row["run_id"]]}
        key = (row["resource_type"] or row["provider"], *map(row.get, alike))
        common[key] = common.get(key, own) & own
        has_provider = subject.kind == "provider" and _family_in(row)
        row["is_foreign"] = has_provider and subject.name not in names
        suspects.append((key, own))
    for row, (key, own) in zip(found, suspects, strict=True):
        names = common[key] or own
        row["is_suspect"] = subject.name in names
        row["rivals"] = sorted(name for name in names if _family(name) != _family(subject.name))
    # The engine and a module can make any provider's resource fail, so they are never cleared.
    return [row for row in found if row["is_suspect"] or subject.kind != "provider"]


def moved_along(
    history: History, subject: Subject, runs: pd.DataFrame, run_ids: set[str]
) -> dict[str, set[str]]:
    """For some runs, what else has moved since their workspaces were on the old version."""
    moved: dict[str, set[str]] = defaultdict(set)
    versions = versions_used(history).groupby("subject")["version"].nunique()
    if run_ids and (versions.drop(subject.name) > 1).any():
        later = runs[runs["run_id"].isin(run_ids)]
        for change in records(version_changes(history, runs[runs["side"] == "old"], later)):
            if change["moved"] and change["subject"] != subject.name:
                moved[change["run_id"]].add(change["subject"])
    return moved


def version_changes(history: History, earlier: pd.DataFrame, later: pd.DataFrame) -> pd.DataFrame:
    """Each `subject` of some `later` runs, with its `old` and `new` version and if it has `moved`.

    The old one is what the workspace last applied, among some `earlier` rows of the timeline. Its
    plans come second, since they may be of other branches, or of this very upgrade.
    """
    used = versions_used(history)
    past = earlier[["run_id", "workspace", "is_apply", "passed_whole"]].merge(used.dropna())
    past["applied"] = past["is_apply"] & past["passed_whole"]
    past = past[["workspace", "subject", "version", "applied"]].drop_duplicates(keep="last")
    now = later[["run_id", "workspace"]].merge(used).rename(columns={"version": "new"})
    both = now.merge(past.rename(columns={"version": "old"}).reset_index(), "left")
    both["moved"] = differ(both["old"], both["new"])
    both["rank"] = both["moved"].astype(int).mask(both["applied"].eq(True), 2)
    return both.sort_values(["rank", "index"]).drop_duplicates(["run_id", "subject"], keep="last")


def differ(old: pd.Series, new: pd.Series) -> pd.Series:
    """Which versions are known to differ. `terraform` may be `terraform 1.5.7`."""
    may_be_same = [
        f"{one} ".startswith(f"{other} ") or f"{other}".startswith(f"{one} ")
        for one, other in zip(old, new, strict=True)
    ]
    return old.notna() & new.notna() & ~pd.Series(may_be_same, old.index, bool)


def _owners(row: Record, moved: set[str]) -> set[str]:
    """Those of the things that moved which have a hand in the resource of an error or a change."""
    in_file = _MODULE_FILE.match(row.get("config_file") or "")
    call = module_of(row["address"] or "") or (in_file[1] if in_file else "")
    modules = {name for name in moved if _holds(name, call)}
    if modules and (row.get("reason") == "removed" or row.get("action") == "create"):
        return modules  # the configuration has changed, and there it is the module's
    providers = {name for name in moved if _family(name) == _family_in(row)}
    # It is the engine that finds an inconsistency, and its checks change too.
    is_engines = row.get("kind") == "inconsistency" and ENGINE in moved
    return modules | providers | ({ENGINE} if is_engines else set())


def _holds(name: str, call: str) -> bool:
    return f"module.{call}.".startswith(f"{name}.")


def _family(name: str) -> str:
    """The prefix of a provider's types, which `google` and `google-beta` share."""
    return short_name(name).removesuffix("-beta") if kind_of(name) == "provider" else name


def _family_in(row: Record) -> str:
    """The family of the provider whose resource a row is about, or else that it names."""
    return implied_provider(row["resource_type"] or "") or _family(row["provider"] or "")


def _sides(runs: pd.DataFrame, subject: Subject) -> pd.Series:
    low, high = version_key(subject.old_versions[-1]), version_key(subject.new)
    engine = subject.new.rpartition(" ")[0]  # if it is one; git refs are in no order
    ordered = [v for v in runs["version"].dropna().unique() if re.match(rf"{engine} ?\d+\.", v)]
    sides = {
        v: "beyond" if version_key(v) > high else "between" for v in ordered if version_key(v) > low
    }
    sides |= dict.fromkeys(subject.old_versions, "old") | dict.fromkeys(subject.new_versions, "new")
    side = runs["version"].map(sides).astype("str")
    arrived = side.isin(["new", "beyond"]).groupby(runs["workspace"], dropna=False).transform("any")
    return side.mask((side == "beyond") | ((side == "between") & arrived))


def _engine_prefix(text: str, versions: list[str], usual: str) -> str:
    """`terraform 1.9` for `1.9`, unless only the other engine has run that version."""
    parts = _ENGINE_AND_VERSION.fullmatch(text.strip().lower()) if isinstance(text, str) else None
    if parts and parts[1]:
        return f"{parts[1]} {as_prefix(parts[2])}" if parts[2] else parts[1]
    prefixes = [f"{engine} {as_prefix(text)}" for engine in (usual, *ENGINE_NAMES)]
    return next((p for p in prefixes if any(has_prefix(v, p) for v in versions)), prefixes[0])
