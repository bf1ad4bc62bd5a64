"""The failures that are no inconsistency, in the shapes that filters and onsets need."""

import pandas as pd

from tfstats.analysis.derived import once_per_history
from tfstats.analysis.exposure import Exposure, exposure_of
from tfstats.analysis.failures import OF_CAUSE, failed_runs, failures_in
from tfstats.analysis.timeline import timeline, types_reached, with_reasons
from tfstats.common.frames import among, look_up
from tfstats.history import History

# Stand-ins for a resource type, where an error could have struck whatever a run changed.
_ANY_APPLY, _ANY_RUN = "(apply)", "(run)"


@once_per_history
def errors_met(history: History) -> pd.DataFrame:
    """One row for each ordinary error of each failed run that is no draft and no knock-on.

    It has the timeline's columns, for this error, and the `provider`, `provider_version` and
    `module` of its resource. A run's most telling error comes first.
    """
    failed = failed_runs(history)
    is_ordinary = failed["reason"] != "inconsistency"
    has_error = is_ordinary | among(failed["run_id"], history.errors["run_id"])
    failed = failed[has_error & ~failed["is_knock_on"]]
    of_error = [*OF_CAUSE, "line"]
    errors = with_reasons(history.errors)
    every = failed.drop(columns=of_error).merge(errors.filter(["run_id", *of_error]))
    telling = failed[failed["reason"] != "inconsistency"]
    table = pd.concat([telling, every], ignore_index=True)
    table = table.drop_duplicates(["run_id", "failure_id"], ignore_index=True)
    changes = history.changes[among(history.changes["run_id"], table["run_id"])]
    changed = look_up(table, changes, ["run_id", "address"], ["provider", "module"])
    named = look_up(table, errors, ["run_id", "failure_id"], ["provider"])
    table = table.join(changed.fillna(named))
    versions = look_up(table, history.providers, ["run_id", "provider"], ["version"])
    return table.assign(provider_version=versions["version"])


def exposure_to_errors(history: History) -> Exposure:
    """The runs that could have met each ordinary error, with its id as the `problem_id`.

    Main's plans are among the `applies`, but are exposed only to errors that have failed a plan.
    """
    runs = timeline(history)
    failures = failures_in(history)
    errors = errors_met(history)
    is_knock_on = runs.index.isin(failures.index[failures["is_knock_on"]])
    is_fix = runs.index.isin(failures["fixed_by"].dropna())
    runs = runs.assign(passed_whole=runs["passed_whole"] & (runs["is_apply"] | is_fix))
    runs = runs[runs["ended"] & ~runs["is_draft"] & ~is_knock_on].reset_index(drop=True)
    runs["run"] = runs.index
    positions = runs[["run_id", "run"]]

    alike = errors.assign(is_typed=errors["resource_type"].notna()).groupby("failure_id")
    exposed_by = errors["resource_type"].where(alike["is_typed"].transform("all"), _ANY_APPLY)
    exposed_by = exposed_by.where(alike["is_apply"].transform("all"), _ANY_RUN)
    incidents = errors[["run_id", "address", "provider", "module"]].assign(
        problem_id=errors["failure_id"], resource_type=exposed_by
    )
    types = types_reached(history)[["run_id", "resource_type"]].drop_duplicates()
    resources = [
        positions.merge(types),
        positions[runs["is_apply"]].assign(resource_type=_ANY_APPLY),
        positions.assign(resource_type=_ANY_RUN),
    ]
    none = exposure_of(history).inconsistencies[:0]
    return Exposure(history, runs, pd.concat(resources), none, incidents.merge(positions))
