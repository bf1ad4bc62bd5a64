"""`tfstats.frequency`."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
import pandas as pd

from tfstats.analysis.episodes import Episodes, episodes_in, episodes_of
from tfstats.analysis.exposure import RESOURCE, exposure_of, of_kinds
from tfstats.analysis.filters import spellings_of
from tfstats.analysis.statistics import Floats, wilson
from tfstats.analysis.timeline import is_failures_only
from tfstats.common.formats import WHOLE
from tfstats.common.frames import as_versions, look_up
from tfstats.errors import TfstatsError
from tfstats.history import History, Moment, as_list, between
from tfstats.schema import ACTION

# An apply is exposed to one of these when it changes a type on which that has ever failed.
_OF_TYPE = ["attribute", "problem_id"]
# These describe only failures, so every apply is exposed to each.
_OF_FAILURE = ["symptom", "kind", "cause"]
_PERIODS = {"week": "%G-W%V", "month": "%Y-%m"}
_MANY_RETRIES = 7  # failed applies in a row
GROUPINGS = [*RESOURCE, "module", *_OF_TYPE, *_OF_FAILURE, *_PERIODS]
_COUNTS = [
    "affected",
    "applies",
    "incidents",
    "workspaces",
    "exposed_workspaces",
    "final_plan",
    "episodes",
]
MEASURES = ["affected", "applies", "rate", "low", "high", *_COUNTS[2:]]


@dataclass(frozen=True)
class Total:
    """One rate for everything. With no applies the rate is NaN, which fails any comparison."""

    affected: int
    applies: int
    rate: float
    low: float
    high: float


def frequency(
    history: History,
    by: str | Iterable[str] | None = "provider",
    since: Moment = None,
    until: Moment = None,
    kinds: str | Iterable[str] | None = None,
    *,
    undated: bool = False,
    fold_actions: bool = False,
) -> pd.DataFrame:
    """Affected over exposed applies, with a 95% interval, for each group.

    Args:
        by: Any of `provider`, `provider_version`, `resource_type`, `module`, `attribute`,
            `problem_id`, `symptom`, `kind`, `cause`, `week` and `month`, or any column of
            `history.runs`, your own included. None or `[]` gives one row for everything.
        since, until: Dates, times or ISO weeks; both ends are included.
        kinds: The kinds of inconsistency that count. By default, all.
        undated: Keep the runs with no date, which `since` and `until` leave out.
        fold_actions: Count an incident whose planned action changed under the attribute
            `(action)`, and not under the dozens of attributes that are only its symptoms.

    Returns:
        The `by` columns, then `affected`, `applies`, `rate`, `low`, `high`, `incidents`,
        `workspaces` (those affected), `exposed_workspaces`, `final_plan` (the affected applies
        that had an inconsistent final plan) and `episodes`. The interval allows for retries.
    """
    if kinds is None:
        episodes = episodes_in(history)
    else:
        exposure = of_kinds(exposure_of(history), kinds)
        episodes = episodes_of(exposure, exposure.incidents)
    times = episodes.exposure.applies["time"]
    wanted = between(times, since, until) | (times.isna() & undated)
    table = rates(episodes, by, wanted, fold_actions=fold_actions)
    if is_failures_only(history):
        table.attrs["failures_only"] = True  # charts then draw counts
    return table


def rates(
    episodes: Episodes,
    by: str | Iterable[str] | None,
    wanted: pd.Series | None = None,
    *,
    fold_actions: bool = False,
) -> pd.DataFrame:
    """A frequency table of the applies that `wanted` picks."""
    exposure = episodes.exposure
    asked = _checked_groupings(by, exposure.history)
    applies = exposure.applies if wanted is None else exposure.applies[wanted]
    # Terraform 1.9.1 is not OpenTofu 1.9.1.
    implied = ["engine"] if "engine_version" in asked and "engine" not in asked else []
    if implied:
        applies = applies.assign(engine=applies["engine"].where(applies["engine_version"].notna()))
    keys = asked + implied
    of_run = _facts_of_runs(exposure.history, applies, keys)
    failures, resources = episodes.inconsistencies, exposure.resources
    if "provider" in keys:
        failures = with_full_provider_names(failures, exposure.history)
        resources = with_full_provider_names(resources, exposure.history)
    if fold_actions:
        failures = _with_actions_folded(failures)

    groups = ["_all", *keys]  # a constant, so that there is always something to group by
    shared = [key for key in groups if key not in _OF_FAILURE]
    table = _exposed(resources.merge(of_run, on="run"), failures, shared)

    # A user's own label may be called `address` too.
    hits = failures.rename(columns={"address": "_address"}).merge(of_run, on="run")
    if groups != shared:
        seen_together = [key for key in groups if key in ("_all", *_OF_TYPE, *_OF_FAILURE)]
        common = [key for key in seen_together if key in shared]
        table = table.merge(hits[seen_together].drop_duplicates(), on=common)
    table = table.merge(_affected(hits, groups), on=groups, how="left")
    if not keys:  # a total has its one row even where nothing was applied
        table = table.reindex([0])
    table = _with_rates(table, episodes.tries)
    for key in {"provider_version", "engine_version"}.intersection(keys):
        table[key] = as_versions(table[key])
    return table[[*asked, *MEASURES, *implied]].sort_values(keys, ignore_index=True)


def total_of(episodes: Episodes, wanted: pd.Series | None = None) -> Total:
    """The rate of all the applies that `wanted` picks."""
    row = rates(episodes, None, wanted).iloc[0]
    return Total(int(row["affected"]), int(row["applies"]), row["rate"], row["low"], row["high"])


def with_full_provider_names(table: pd.DataFrame, history: History) -> pd.DataFrame:
    """The table with 0.12's bare `aws` as `hashicorp/aws`, unless another namespace has one too."""
    names = history.providers["provider"].unique()
    full_names = {
        name: max(spellings_of(history, name), key=len) for name in names if "/" not in name
    }
    return table.assign(provider=table["provider"].replace(full_names)) if full_names else table


def _facts_of_runs(history: History, applies: pd.DataFrame, keys: list[str]) -> pd.DataFrame:
    """Each apply's `run`, and those of `keys` that describe a whole run."""
    facts = applies[["run"]].assign(_all=0, _place=applies["workspace"])
    for key in keys:
        if key in _PERIODS:
            days = applies["time"].dt.floor("D")
            names = {day: day.strftime(_PERIODS[key]) for day in days.dropna().unique()}
            facts[key] = pd.Series(days.map(names), dtype="str")
        elif key == "engine":
            facts[key] = applies[key]
        elif key not in GROUPINGS:  # from `runs`, since `applies` has working columns of its own
            facts[key] = look_up(applies[["run_id"]], history.runs, ["run_id"], [key])[key]
    return facts


def _exposed(resources: pd.DataFrame, failures: pd.DataFrame, keys: list[str]) -> pd.DataFrame:
    """Each group's `applies` and `exposed_workspaces`."""
    counts = {"applies": ("run", "nunique"), "exposed_workspaces": ("_place", "nunique")}
    of_type = [key for key in keys if key in _OF_TYPE]
    if not of_type:
        return resources.groupby(keys, dropna=False, as_index=False).agg(**counts)
    # Attributes that have failed on the same types share their applies, which are counted once.
    # A row for each attribute and apply would take gigabytes.
    pairs = failures[[*of_type, "resource_type"]].drop_duplicates()
    types = pairs["resource_type"].fillna("")
    if "resource_type" not in keys:
        types = types.groupby([pairs[key] for key in of_type], dropna=False).transform(
            lambda names: " ".join(sorted(names))
        )
    pairs["_types"] = types
    resources = resources.merge(
        pairs[["_types", "resource_type"]].drop_duplicates(), on="resource_type"
    )
    others = ["_types", *(key for key in keys if key not in of_type)]
    table = resources.groupby(others, dropna=False, as_index=False).agg(**counts)
    return table.merge(pairs[["_types", *of_type]].drop_duplicates()).drop(columns="_types")


def _affected(hits: pd.DataFrame, groups: list[str]) -> pd.DataFrame:
    """Each group's counts of what failed, and its `_retry_effect`.

    That is how many affected applies carry as much evidence as one without retries: the mean, over
    those applies, of the number of failed tries in their attempt.
    """
    length = hits.groupby([*groups, "_attempt"], dropna=False)["run"].transform("nunique")
    hits = hits.assign(
        _is_incident=~hits.duplicated([*groups, "run", "_address"]),
        _final_plan=hits["run"].where(hits["kind"] == "final_plan"),
        _length=length.mask(hits.duplicated([*groups, "run"])),
    )
    return hits.groupby(groups, dropna=False, as_index=False).agg(
        affected=("run", "nunique"),
        workspaces=("_place", "nunique"),
        incidents=("_is_incident", "sum"),
        final_plan=("_final_plan", "nunique"),
        episodes=("_episode", "nunique"),
        _retry_effect=("_length", "mean"),
    )


def _with_actions_folded(failures: pd.DataFrame) -> pd.DataFrame:
    attribute = failures["attribute"].mask(failures["_key_attribute"] == ACTION, ACTION)
    whole = attribute.isna() & (failures["symptom"] != "other")
    return failures.assign(attribute=attribute.mask(whole, WHOLE))


def _with_rates(table: pd.DataFrame, tries: pd.Series) -> pd.DataFrame:
    """The table with `rate`, `low` and `high`, given the failed `tries` of each attempt."""
    table[_COUNTS] = table[_COUNTS].fillna(0).astype("int64")
    table["rate"] = table["affected"] / table["applies"]

    def interval(lengths: list[int]) -> tuple[Floats, Floats]:
        # A small group has seen too few retries to know its own effect.
        overall = sum(length**2 for length in lengths) / sum(lengths) if lengths else 1
        effect = table["_retry_effect"].astype(float).fillna(1).clip(lower=overall)
        return wilson(table["affected"] / effect, table["applies"] / effect)

    seen = tries.tolist()
    table["low"], high = interval(seen)
    # Many retries in a row are rare and count for much, so a history may not have met them yet.
    with_long = interval([*seen, _MANY_RETRIES] if seen else [])[1]
    table["high"] = np.maximum(high, with_long)
    return table


def _checked_groupings(by: str | Iterable[str] | None, history: History) -> list[str]:
    keys = list(dict.fromkeys(as_list(by)))
    choices = [*GROUPINGS, *(name for name in history.runs if name not in (*MEASURES, "run"))]
    for key in keys:
        if key not in choices:
            raise TfstatsError(
                f"cannot group by {key!r}; choose from {', '.join(map(str, choices))}"
            )
    return keys
