"""What a team's pipeline runs around a simulated fleet's applies. None of it changes the truth."""

import random
from collections import defaultdict
from collections.abc import Iterator
from itertools import pairwise
from math import ceil

from benchmarks.simulated import BEFORE_ANY_CHANGE, CUT_OFF, NEW, RETRY, STALE, TYPO, Apply

_DRAFT_COMMITS = 5_000_000  # a pull request is planned under a commit of its own
_NIGHT = 0.08  # the time of day, in days


def as_pipeline(fleet: list[Apply], rng: random.Random) -> list[Apply]:
    """The fleet with drafts, nightly plans and re-runs of saved plans, in order of time."""
    added = [*drafts(fleet, rng), *nightly_plans(fleet), *stale_reruns(fleet, rng)]
    return sorted([*fleet, *added], key=lambda run: run.time)


def drafts(fleet: list[Apply], rng: random.Random) -> Iterator[Apply]:
    """Plans of pull requests. Some have a typo, some replace a resource, and some try NEW."""
    for run in fleet:
        if run.command == "apply" and rng.random() < 0.3:
            yield run._replace(
                time=max(run.time - rng.uniform(0.01, 0.3), 0),
                commit=_DRAFT_COMMITS + run.commit,
                version=NEW if rng.random() < 0.1 else run.version,
                attribute=TYPO if rng.random() < 0.2 else None,
                action="replace" if rng.random() < 0.1 else "update",
                command="plan",
                trigger="pull_request",
            )


def nightly_plans(fleet: list[Apply]) -> Iterator[Apply]:
    """A plan of main between a workspace's runs. It wants what a failed apply left undone."""
    for runs in _by_workspace(fleet):
        main = None
        for run, following in pairwise(runs):
            main = run if run.command == "apply" else main
            if not main or run.attribute in BEFORE_ANY_CHANGE:  # the next plan could fail too
                continue
            for night in range(ceil(run.time), ceil(following.time - _NIGHT)):
                yield main._replace(
                    time=night + _NIGHT,
                    attribute=None,
                    action=main.action if main.attribute else None,
                    command="plan",
                    trigger="schedule",
                )


def stale_reruns(fleet: list[Apply], rng: random.Random) -> Iterator[Apply]:
    """Somebody presses Re-run on a failed apply, whose saved plan is then stale."""
    for runs in _by_workspace(fleet):
        for run, following in pairwise(runs):
            has_failed_midway = run.attribute and run.attribute not in [*BEFORE_ANY_CHANGE, CUT_OFF]
            if has_failed_midway and run.command == "apply" and rng.random() < 0.5:
                wait = min(RETRY, following.time - run.time) / 2
                yield run._replace(time=run.time + wait, attribute=STALE, trigger="push")


def _by_workspace(fleet: list[Apply]) -> list[list[Apply]]:
    found = defaultdict(list)
    for run in sorted(fleet, key=lambda run: run.time):
        found[run.workspace].append(run)
    return list(found.values())
