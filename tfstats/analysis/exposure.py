"""What enters a rate: the applies that could have failed, and what went wrong in those that did."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

import pandas as pd

from tfstats.analysis.derived import once_per_history
from tfstats.analysis.timeline import timeline, types_reached
from tfstats.common.frames import among, look_up
from tfstats.errors import TfstatsError
from tfstats.history import History, as_list
from tfstats.schema import KINDS

RESOURCE = ["provider", "provider_version", "resource_type"]


@dataclass(frozen=True)
class Exposure:
    """The frames behind every rate. In each, `run` is a position in `applies`."""

    history: History
    applies: pd.DataFrame  # the timeline's applies that ended, with `exposed` and `affected`
    resources: pd.DataFrame  # `run`, RESOURCE and `module`, for each type that an apply reached
    inconsistencies: pd.DataFrame  # the fatal ones met while applying
    incidents: pd.DataFrame  # likewise


@once_per_history
def exposure_of(history: History) -> Exposure:
    """What all the rates of a history rest on."""
    runs = timeline(history)
    applies = runs[runs["is_apply"] & runs["ended"]].reset_index(drop=True)
    applies["run"] = applies.index
    positions = pd.Index(applies["run_id"])

    def placed(table: pd.DataFrame) -> pd.DataFrame:
        table = table.assign(run=positions.get_indexer(pd.Index(table["run_id"])))
        return table[table["run"] >= 0]

    incidents = placed(history.incidents[history.incidents["phase"] == "apply"])
    fatal = history.inconsistencies[~history.inconsistencies["tolerated"]]
    fatal = placed(fatal[among(fatal["run_id"], incidents["run_id"])])
    resources = pd.concat([placed(_types_with_versions(history)), incidents], join="inner")
    resources = resources[["run", *RESOURCE, "module"]]

    applies["exposed"] = applies["changed_anything"]
    unnamed = applies.loc[applies["exposed"] & ~applies["run"].isin(resources["run"]), ["run"]]
    resources = pd.concat([resources, unnamed]).drop_duplicates(ignore_index=True)
    applies["affected"] = applies["run"].isin(fatal["run"])
    return Exposure(history, applies, resources, fatal, incidents)


def of_kinds(exposure: Exposure, kinds: str | Iterable[str]) -> Exposure:
    """The exposure in which only some kinds of inconsistency count."""
    wanted = _checked_kinds(kinds)
    fatal = exposure.inconsistencies[exposure.inconsistencies["kind"].isin(wanted)]
    return replace(
        exposure,
        applies=exposure.applies.assign(affected=exposure.applies["run"].isin(fatal["run"])),
        inconsistencies=fatal,
        incidents=exposure.incidents[exposure.incidents["kind"].isin(wanted)],
    )


def _types_with_versions(history: History) -> pd.DataFrame:
    """The resource types that each run began to change, with their providers' versions."""
    types = types_reached(history)
    versions = look_up(types, history.providers, ["run_id", "provider"], ["version"])
    return types.assign(provider_version=versions["version"])


def _checked_kinds(kinds: str | Iterable[str]) -> list[str]:
    names = as_list(kinds)
    for name in names:
        if name not in KINDS:
            raise TfstatsError(f"{name!r} is not a kind; choose from {', '.join(KINDS)}")
    return names
