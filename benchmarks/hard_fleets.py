"""Simulated upgrades in fleets that behave as real ones do. Each name starts with its truth.

Every workspace commits once a day and changes one resource. A failure is retried on the same
commit, and one in ten outlasts three more commits.
"""

import random
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

from benchmarks.simulated import LOCKED, NEW, OLD, REJECTED, RETRY, TYPO, Apply, retries

RESOURCES = ("server", "bucket", "queue")
RARE_RESOURCE = "gateway"
ATTRIBUTES = tuple(f"field_{number:02}" for number in range(20))  # the background's long tail
BUG, MODULE, STORM = "bug", "from_module", "stormy"  # attributes of the planted problems
_WEIGHTS = [1 / rank**1.5 for rank in range(1, len(ATTRIBUTES) + 1)]


@dataclass(frozen=True)
class Scenario:
    """How a fleet behaves. `effect` multiplies each workspace's background rate on NEW."""

    effect: float = 1.0
    workspaces: int = 50
    days: int = 60
    rate: float = 0.02
    rollout: Literal["staggered", "flaky_first", "when_failing", "one_day"] = "staggered"
    names: Literal["stable", "per_pull_request", "unknown"] = "stable"
    outbreak: int = 0  # a shared module breaks this many workspaces on one day, on any version
    lasting: int = 0  # from one day on, these fail a fifth of their applies, on any version
    rejected: int = 0  # NEW refuses an argument that these use, so none of their runs gets a plan
    noise: float = 0.0  # the share of days with a state lock; a third as many have a typo
    broken: int = 0  # these fail every apply on NEW, and roll back after five days
    tripped: int = 0  # these fail their first apply on NEW, until an edit
    rare: int = 0  # these change RARE_RESOURCE in half their applies; on NEW, half of those fail
    rare_waits: bool = False  # ... but they have not changed it since they upgraded
    mix_shift: bool = False  # only servers fail, and the work on them ends with the upgrade
    jumpy: float = 0.0  # the share of failures on NEW that are met with a rollback
    ephemeral: int = 0  # one-off test workspaces, all on NEW, of which 30% fail on any version
    storm: int = 0  # one workspace retries a problem of its own this many times


SCENARIOS = {
    "same": Scenario(),
    "same-outbreak": Scenario(outbreak=15),
    "same-began-midway": Scenario(lasting=15),
    "same-other-errors": Scenario(noise=0.06),
    "same-upgraded-when-failing": Scenario(rollout="when_failing", rate=0.04),
    "same-mix-shift": Scenario(mix_shift=True),
    "same-jumpy-rollbacks": Scenario(jumpy=0.3),
    "same-flaky-first": Scenario(rollout="flaky_first"),
    "same-unknown-workspace": Scenario(names="unknown", rollout="flaky_first"),
    "same-per-pull-request": Scenario(names="per_pull_request"),
    "same-ephemeral": Scenario(ephemeral=150),
    "same-low-rate": Scenario(rate=0.005),
    "same-storm": Scenario(storm=40),
    "worse": Scenario(effect=3.0),
    "worse-doubled": Scenario(effect=2.0),  # exactly the default tolerance
    "worse-low-rate": Scenario(effect=3.0, rate=0.005),
    "worse-lowest-rate": Scenario(effect=3.0, rate=0.002),
    "worse-broken": Scenario(broken=3),
    "worse-rejected": Scenario(rejected=3, noise=0.06),
    "worse-rare-bug": Scenario(workspaces=200, days=40, rare=3),
    "worse-on-the-day": Scenario(rollout="one_day", tripped=15),
    "worse-upgraded-when-failing": Scenario(effect=2.0, rollout="when_failing"),
    "worse-per-pull-request": Scenario(effect=3.0, names="per_pull_request"),
    "untried-type": Scenario(rare=5, rare_waits=True),
    "better": Scenario(effect=1 / 4, rate=0.04),
    "better-flaky-first": Scenario(effect=1 / 2, rate=0.04, rollout="flaky_first"),
}


def simulate(scenario: Scenario, rng: random.Random) -> list[Apply]:
    """One fleet's applies, in order of time."""
    s, ranks = scenario, range(scenario.workspaces)
    rates = sorted((min(0.3, rng.gammavariate(0.8, s.rate / 0.8)) for _ in ranks), reverse=True)
    roles = {
        role: set(rng.sample(ranks, getattr(s, role)))
        for role in ("outbreak", "lasting", "rejected", "broken", "tripped", "rare")
    }
    roles["storm"] = {rng.choice(ranks)} if s.storm else set()
    event = rng.randrange(s.days)
    fleet: list[Apply] = []
    for rank, rate in enumerate(rates):
        its_roles = {role for role, members in roles.items() if rank in members}
        fleet += _workspace(s, rank, rate, its_roles, event, rng)
    for number in range(s.ephemeral):
        attribute = rng.choice(ATTRIBUTES) if rng.random() < 0.3 else None
        time = rng.uniform(0.3, 1) * s.days
        fleet.append(Apply(f"test-{number:03}", time, 10**6 + number, NEW, "server", attribute))
    return sorted(fleet, key=lambda apply: apply.time)


def _workspace(
    s: Scenario, rank: int, rate: float, roles: set[str], event: int, rng: random.Random
) -> Iterator[Apply]:
    share = {
        "staggered": rng.uniform(0.3, 0.7),
        "flaky_first": (rank + 1) / s.workspaces,
        "when_failing": 1,
        "one_day": 0.5,
    }[s.rollout]
    upgrade, rollback = round(s.days * share), s.days
    if "broken" in roles:
        rollback = upgrade + 5
    habit = rng.choices(ATTRIBUTES, _WEIGHTS)[0]
    resource, attribute, stuck_until = RESOURCES[0], habit, 0
    for day in range(s.days):
        new = upgrade <= day < rollback
        failures, clears = 0, True
        if "rejected" in roles and new:
            resource, attribute, failures, clears = "server", REJECTED, 1, False
        elif day < stuck_until and day != rollback:
            failures, clears = 1, False
        elif s.noise and rng.random() < s.noise:
            attribute, failures = LOCKED, retries(rng)
        elif s.noise and rng.random() < s.noise / 3:
            attribute, failures, clears = TYPO, 1, False
        elif "lasting" in roles and day >= event and rng.random() < 0.2:
            resource, attribute, failures = "bucket", MODULE, retries(rng)
        elif ("broken" in roles and new) or ("tripped" in roles and day == upgrade):
            resource, attribute, failures, clears = "server", BUG, 2, False
        elif "outbreak" in roles and day == event:
            resource, attribute, failures, clears = "bucket", MODULE, 2, False
        elif "storm" in roles and day == event:
            resource, attribute, failures = "queue", STORM, s.storm
        elif "rare" in roles and not (new and s.rare_waits) and rng.random() < 0.5:
            resource, attribute = RARE_RESOURCE, BUG
            failures = retries(rng) if new and rng.random() < 0.5 else 0
        else:
            resource, chance = rng.choice(RESOURCES), rate * (s.effect if new else 1)
            if s.mix_shift:
                resource = "server" if rng.random() < (0.15 if new else 0.6) else "bucket"
                chance *= 3 * (resource == "server")
            if rng.random() < chance:
                attribute = habit if rng.random() < 0.7 else rng.choices(ATTRIBUTES, _WEIGHTS)[0]
                failures, clears = retries(rng), rng.random() >= 0.1
                stuck_until = 0 if clears else day + 4
                if s.rollout == "when_failing" and 0.3 * s.days <= day < upgrade:
                    upgrade = day + 1
                if new and rng.random() < s.jumpy:
                    rollback = max(day + 1, stuck_until - 1)
        name = {
            "stable": f"ws{rank:03}",
            "per_pull_request": f"ws{rank:03}-pr-{day}",
            "unknown": None,
        }[s.names]
        time, version = day + rng.uniform(0.35, 0.6), NEW if new else OLD
        for attempt in range(failures + clears):
            failed = attribute if attempt < failures else None
            yield Apply(name, time + attempt * RETRY, 1000 * rank + day, version, resource, failed)
