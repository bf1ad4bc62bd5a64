"""Simulated upgrades in fleets of the usual size. Each name starts with its truth.

The median workspace changes one resource a week, and plans it before applying it. After eight weeks
a bot plans the new version everywhere, and most workspaces merge that over the next three. The
review comes a week later. Inconsistencies are rare, and ordinary failures are common.
"""

import random
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import count
from math import inf

from benchmarks import simulated as s
from benchmarks.simulated import NEW, OLD, RETRY, Apply

SCENARIOS = (
    "same",
    "same-outage",  # for a day and a half, nine runs in ten fail
    "same-module",  # in mid-rollout, a module's release brings a bug on either version
    "same-replacing",  # a tenth of all edits replace a resource, and one workspace always does
    "worse-bug",  # a third of the changes to one type fail on the new version
    "worse-crash",  # likewise, by a crash
    "worse-refused",  # a few workspaces cannot plan
    "worse-replaces",  # in a few, the plan passes but would replace a resource
    "untried",  # as `worse-bug`, but only workspaces without that type have upgraded
)
_TYPES = ("role", "bucket", "queue", "server", "database", "gateway")
_PRONE = _TYPES[0]
_PROPOSED, _MERGED_BY, _END = 56, 77, 84  # days


@dataclass
class _Workspace:
    name: str
    types: list[str]
    pace: float  # changes a day
    flakiness: float
    merges_at: float
    module_moves_at: float
    is_hit: bool = False  # by a refusal or a replacement


def simulate(scenario: str, rng: random.Random) -> list[Apply]:
    """The plans and applies of one fleet of 12 to 50 workspaces, in order of time."""
    fleet = [_workspace(number, scenario, rng) for number in range(rng.randint(12, 50))]
    if scenario in ("worse-refused", "worse-replaces"):
        for workspace in rng.sample(fleet, 2 + len(fleet) // 25):
            workspace.is_hit, workspace.merges_at = True, inf
    outage = rng.choice([_PROPOSED, 66, _END - 1.5]) if scenario == "same-outage" else inf
    commits = count()
    runs = [
        run
        for workspace in fleet
        for wanted in _intended(workspace, scenario, commits, rng)
        for run in _attempts(wanted, workspace, scenario, outage, rng)
    ]
    return sorted((run for run in runs if run.time < _END), key=lambda run: run.time)


def _workspace(number: int, scenario: str, rng: random.Random) -> _Workspace:
    types = rng.sample(_TYPES, rng.randint(2, 4))
    holds_back = rng.random() < 0.2 or (scenario == "untried" and _PRONE in types)
    return _Workspace(
        name=f"ws{number:02}",
        types=types,
        pace=min(15, rng.lognormvariate(0, 1.1)) / 7,
        flakiness=0.06 if rng.random() < 0.12 else 0,
        merges_at=inf if holds_back else rng.uniform(_PROPOSED + 2, _MERGED_BY),
        module_moves_at=rng.uniform(65, 68) if scenario == "same-module" else inf,
    )


def _intended(
    workspace: _Workspace, scenario: str, commits: Iterator[int], rng: random.Random
) -> Iterator[Apply]:
    """The runs that a workspace sets out to make, before anything goes wrong."""
    always_replaces = scenario == "same-replacing" and workspace.name == "ws00"

    def run(time: float, commit: int, version: str, resource: str, action: str | None) -> Apply:
        module = "1.3.0" if time >= workspace.module_moves_at else "1.2.0"
        resource, action = ("task", "replace") if always_replaces else (resource, action)
        return Apply(
            workspace.name, time, commit, version, resource, None, module=module, action=action
        )

    time = _PROPOSED + rng.uniform(0, 2)
    while time < min(workspace.merges_at, _END):  # the bot plans again whenever it rebases
        replaces = workspace.is_hit and scenario == "worse-replaces"
        plan = run(time, next(commits), NEW, _PRONE, "replace" if replaces else None)
        refusal = s.REJECTED if workspace.is_hit and not replaces else None
        yield plan._replace(command="plan", attribute=refusal)
        time += 1 + rng.expovariate(1 / 14)
    yield run(workspace.merges_at, next(commits), NEW, _PRONE, None)

    time = 0
    while (time := time + 0.1 + rng.expovariate(workspace.pace)) < _END:
        action = "replace" if scenario == "same-replacing" and rng.random() < 0.1 else "update"
        version = NEW if time >= workspace.merges_at else OLD
        change = run(time, next(commits), version, rng.choice(workspace.types), action)
        yield change._replace(command="plan")
        yield change._replace(time=time + 0.05)


def _attempts(
    run: Apply, workspace: _Workspace, scenario: str, outage: float, rng: random.Random
) -> Iterator[Apply]:
    """A run's failures, and then the run itself, unless nobody tries again."""
    is_change = run.command == "apply" and run.action is not None
    is_buggy = run.time >= workspace.module_moves_at or (
        run.version == NEW and scenario in ("worse-bug", "worse-crash", "untried")
    )
    fault = None
    if outage <= run.time < outage + 1.5 and rng.random() < 0.9:
        yield run._replace(attribute=s.DOWN)
        if run.action:
            yield run._replace(time=outage + 1.5 + run.time - outage)
        return
    if is_change and is_buggy and run.resource == _PRONE and rng.random() < 1 / 3:
        fault = s.CRASH if scenario == "worse-crash" else "policy"
    elif is_change and rng.random() < workspace.flakiness:
        fault = "tags"
    elif rng.random() < 0.04:
        fault = (
            rng.choice([s.LOCKED, s.DENIED if is_change else s.TYPO]) if run.action else s.LOCKED
        )
    failures = min(s.retries(rng), 3) if fault else 0
    for attempt in range(failures):
        yield run._replace(time=run.time + attempt * RETRY, attribute=fault)
    yield run._replace(time=run.time + failures * RETRY)
