"""Say beside a provider's version how much of its rate is known to be a module's doing."""

import pandas as pd

from tfstats import templates
from tfstats.analysis.onset import Onsets
from tfstats.analysis.rates import with_full_provider_names
from tfstats.common.frames import look_up, records
from tfstats.history import History
from tfstats.reports.entries import MOST_ONSETS

_VERSION = ["provider", "provider_version"]


def with_module_notes(
    table: pd.DataFrame, history: History, incidents: pd.DataFrame, onsets: Onsets
) -> pd.DataFrame:
    """A frequency table of some incidents, with a `note` if it is by provider and version alone."""
    if list(table.columns[:3]) != [*_VERSION, "affected"]:
        return table
    modules = {}
    for problem in incidents["problem_id"].value_counts().index[:MOST_ONSETS]:
        found = onsets.finding(problem)
        change = found.changes[0] if found.name == "found" else None
        if change and change.kind == "module" and change.verb in ("began", "rose"):
            modules[problem] = templates.words("onset", "step", change).replace("`", "")
    incidents = with_full_provider_names(incidents[incidents["phase"] == "apply"], history)
    incidents = incidents.assign(step=incidents["problem_id"].map(modules)).dropna(subset="step")
    counts = incidents.drop_duplicates([*_VERSION, "run_id"])[[*_VERSION, "step"]].astype("str")
    counts = counts.value_counts(dropna=False).reset_index()
    counts["note"] = [templates.words("onset", "doing_of", row) for row in records(counts)]
    notes = look_up(table[_VERSION].astype("str"), counts, _VERSION, ["note"])
    return table.assign(note=notes["note"].astype("str"))
