"""Narrow a history to some incidents and the applies that were exposed, or to some errors."""

from collections.abc import Iterable

import pandas as pd

from tfstats.analysis.exposure import RESOURCE, exposure_of
from tfstats.analysis.ordinary_errors import errors_met
from tfstats.common.addresses import provider_name, short_name
from tfstats.common.formats import list_in_words
from tfstats.common.frames import among
from tfstats.common.versions import as_prefix, has_prefix, in_order
from tfstats.errors import TfstatsError
from tfstats.history import History, matching, only_runs, with_tables
from tfstats.schema import ACTION

_COLUMN_OF_FILTER = {"problem": "failure_id", "version": "provider_version"}


def filtered(
    history: History,
    *,
    provider: str | None = None,
    version: str | None = None,
    resource_type: str | None = None,
    attribute: str | None = None,
    problem: str | None = None,
) -> History:
    """The history of the matching incidents and changes. Matching nothing is refused."""
    if not any((provider, version, resource_type, attribute, problem)):
        return history
    exposure = exposure_of(history)
    resources, incidents = exposure.resources, history.incidents

    def values(column: str) -> pd.Series:
        seen = pd.concat([resources[column].astype("str"), incidents[column].astype("str")])
        return seen.dropna().drop_duplicates()

    def keep(column: str, names: list[str]) -> tuple[pd.DataFrame, pd.DataFrame]:
        return resources[resources[column].isin(names)], incidents[incidents[column].isin(names)]

    if provider:
        names = spellings_of(history, resolve_provider(history, provider))
        resources, incidents = keep("provider", names)
    if resource_type:
        types = values("resource_type")
        picked = types[matching(types, resource_type)].tolist()
        _require(picked, "resource type", resource_type, types)
        resources, incidents = keep("resource_type", picked)
    if attribute:
        incidents = _on_attribute(incidents, attribute)
    if problem:
        ids = incidents["problem_id"].value_counts().index
        incidents = incidents[incidents["problem_id"] == str(problem).lower()]
        _require(incidents["problem_id"], "problem", problem, ids)
    if attribute or problem:
        resources = resources[resources["resource_type"].isin(incidents["resource_type"].unique())]
    # Last, so that a version which has cured the attribute shows zero, not "no such attribute".
    if version:
        versions = in_order(values("provider_version"))
        picked = [name for name in versions if has_prefix(name, as_prefix(version))]
        _require(picked, "version", version, versions)
        resources, incidents = keep("provider_version", picked)
    resources = resources.join(exposure.applies["run_id"], on="run")
    return _history_of(history, resources[["run_id", *RESOURCE]], incidents, attribute)


def matching_errors(history: History, filters: dict[str, str]) -> pd.DataFrame:
    """The first of each run's `errors_met` that passes the filters. Matching nothing is refused.

    The filters are those of `filtered`, and `category`.
    """
    errors = errors_met(history)
    for name, given in filters.items():
        values = errors[_COLUMN_OF_FILTER.get(name, name)].astype("str")
        wanted = [str(given).lower()]
        if name == "provider":
            wanted = spellings_of(history, resolve_provider(history, given))
        elif name == "version":
            versions = values.dropna().unique()
            wanted = [version for version in versions if has_prefix(version, as_prefix(given))]
        errors = errors[matching(values, wanted)]
        _require(errors["run_id"], name.replace("_", " "), given, values.value_counts().index)
    return errors.drop_duplicates("run_id")


def resolve_provider(history: History, spelling: str) -> str:
    """A provider's full name: `aws` is `hashicorp/aws`, where no other namespace has an `aws`."""
    names = sorted(history.providers["provider"].unique())
    wanted = provider_name(str(spelling)) or ""
    alike = [name for name in names if name == wanted or short_name(name) == wanted]
    candidates = [name for name in alike if "/" in name] or alike
    if len(candidates) > 1:
        raise TfstatsError(f"{spelling!r} is ambiguous: it could be {', '.join(candidates)}")
    if not candidates:
        existing = list_in_words(names, 40) or "none"
        raise TfstatsError(f"no run used {spelling!r}; the logs have {existing}")
    return str(candidates[0])


def spellings_of(history: History, provider: str) -> list[str]:
    """A provider's names. 0.12's bare `aws` is one, unless another namespace also has an `aws`."""
    bare = short_name(provider)
    alike = {name for name in history.providers["provider"].unique() if short_name(name) == bare}
    return sorted(alike) if len(alike - {bare}) == 1 else [provider]


def _on_attribute(incidents: pd.DataFrame, attribute: str) -> pd.DataFrame:
    """The incidents on an attribute, or on one nested in it."""
    on_action = incidents["key_attribute"][incidents["key_attribute"] == ACTION]
    names = pd.concat([incidents["attributes"].explode().dropna().astype("str"), on_action])
    picked = names[matching(names, [attribute, f"{attribute}.*"])]
    _require(picked, "attribute", attribute, names.value_counts().index)
    return incidents[incidents.index.isin(picked.index)]


def _history_of(
    history: History, resources: pd.DataFrame, incidents: pd.DataFrame, attribute: str | None
) -> History:
    inconsistencies = history.inconsistencies.merge(incidents[["run_id", "address"]])
    if attribute and attribute != ACTION:
        fits = matching(inconsistencies["attribute"], [attribute, f"{attribute}.*"])
        # A glob may have matched an incident by its action alone.
        fits |= ~among(inconsistencies["run_id"], inconsistencies.loc[fits, "run_id"])
        inconsistencies = inconsistencies[fits]
    changes = history.changes.merge(
        resources[["run_id", "provider", "resource_type"]].drop_duplicates()
    )
    tables = {"changes": changes, "inconsistencies": inconsistencies, "incidents": incidents}
    ids = pd.concat([resources["run_id"], incidents["run_id"]])
    return only_runs(with_tables(history, tables), among(history.runs["run_id"], ids))


def _require(picked: list[str] | pd.Series, name: str, value: str, existing: Iterable[str]) -> None:
    if not len(picked):
        have = list_in_words(existing, 30) or "none"
        raise TfstatsError(f"nothing matches the {name} {value!r}; there is {have}")
