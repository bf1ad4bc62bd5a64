"""The hidden columns that hold JSON.

A plan and its apply may be in different logs, which meet only in linking, when their text is gone.
So each leaves in its row what linking will need. Labels wait likewise, since only all the logs
together say which columns there are.
"""

import json

import pandas as pd

from tfstats.loading.cause_rules import Incident, diagnose

Diagnosis = tuple[str | None, str | None]  # a cause and its evidence


def write_planned_attributes(names_by_address: dict[str, list[str]]) -> str:
    """`runs._planned_attributes`: the attributes that a plan changes in each resource."""
    return json.dumps({address: " ".join(names) for address, names in names_by_address.items()})


def read_planned_attributes(text: str | None, address: str) -> str | None:
    """One resource's planned attributes, joined by spaces."""
    names_by_address: dict[str, str] = json.loads(text or "{}")
    return names_by_address.get(address)


def write_cause_by_action(incident: Incident) -> str:
    """`incidents._cause_by_action`: the diagnosis under each action that the plan may have had."""
    actions = ("create", "update", "replace", "delete")
    return json.dumps({a: diagnose(incident._replace(action=a)) for a in actions})


def read_cause_by_action(text: str | None, action: str, otherwise: Diagnosis) -> Diagnosis:
    """The diagnosis under the action that the plan did have."""
    cause, evidence = json.loads(text or "{}").get(action, otherwise)
    return cause, evidence


def write_labels(labels: dict[str, str]) -> str | None:
    """`runs._labels`: the run's value for each label that it has."""
    return json.dumps(labels) if labels else None


def label_columns(texts: pd.Series) -> pd.DataFrame:
    """A text column for each label that any run has, in order of name."""
    codes, distinct = texts.factorize()
    labels = pd.DataFrame([json.loads(text) for text in distinct], dtype="str")
    return labels.reindex(index=codes, columns=sorted(labels.columns)).reset_index(drop=True)
