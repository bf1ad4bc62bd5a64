"""How often verdicts, onsets and intervals are right on simulated fleets. See calibration.md."""

import random
from collections import Counter
from collections.abc import Callable, Iterator
from functools import partial
from itertools import chain, islice
from typing import Annotated

import typer
from loky import get_reusable_executor

import tfstats
from benchmarks import fleets as tidy
from benchmarks import guarded_fleets, hard_fleets, onset_fleets, small_fleets
from benchmarks.pipeline import as_pipeline
from benchmarks.simulated import OLD, PROVIDER, RETRY, Apply, as_history, retries
from tfstats.common.formats import VERDICT_NAMES

Shares = dict[str, float]
Limit = tuple[str, float, float]  # outcomes joined by `+`, and the least and most share for them

_SURELY_WORSE = ("worse", "worse-rejected", "worse-broken", "worse-on-the-day", "worse-rare-bug")
_SURELY_GREEN = ("same", "same-other-errors", "same-storm", "same-ephemeral")
_SMALL_CAUGHT = {
    "worse-bug": 0.6,
    "worse-crash": 0.45,
    "worse-refused": 0.95,
    "worse-replaces": 0.95,
}
_RELEASES = {
    "engine": ("engine", onset_fleets.ENGINES),
    "module": ("module.service", onset_fleets.MODULES),
}
_EPISODE_RATE = 0.02


def _history(fleet: list[Apply]) -> tfstats.History:
    return as_history(as_pipeline(fleet, random.Random(len(fleet))))


def tidy_verdict(scenario: str, rng: random.Random) -> list[str]:
    history = _history(list(tidy.applies(tidy.SCENARIOS[scenario], rng)))
    return [tfstats.review_upgrade(history, PROVIDER, "5", "6").verdict]


def tidy_limits(scenario: str) -> list[Limit]:
    return {
        "same-large": [("no_worse", 0.85, 1.0)],
        "same-thin": [("not_enough_evidence", 0.95, 1.0)],
        "worse": [("worse", 0.9, 1.0), ("no_worse", 0.0, 0.01)],
        "better": [("better", 0.9, 1.0)],
    }.get(scenario, []) + [("worse", 0.0, 0.05)] * scenario.startswith("same")


def hard_verdict(scenario: str, rng: random.Random) -> list[str]:
    history = _history(hard_fleets.simulate(hard_fleets.SCENARIOS[scenario], rng))
    return [tfstats.review_upgrade(history, PROVIDER, "5", "6").verdict]


def hard_limits(scenario: str) -> list[Limit]:
    if scenario.startswith("same"):
        false = ("worse+better", 0.0, 0.08 if scenario == "same-jumpy-rollbacks" else 0.06)
        return [false] + [("no_worse", 0.8, 1.0)] * (scenario in _SURELY_GREEN)
    if scenario.startswith("better"):
        return [("better", 0.9, 1.0)] if scenario == "better" else []
    return [("worse", 0.9, 1.0) if scenario in _SURELY_WORSE else ("no_worse+better", 0.0, 0.05)]


def small_verdict(scenario: str, rng: random.Random) -> list[str]:
    history = _history(small_fleets.simulate(scenario, rng))
    return [tfstats.review_upgrade(history, PROVIDER, "5", "6").verdict]


def small_limits(scenario: str) -> list[Limit]:
    if scenario.startswith("same"):
        return [("worse", 0.0, 0.06)]
    return [("no_worse+better", 0.0, 0.01), ("worse", _SMALL_CAUGHT.get(scenario, 0.0), 1.0)]


def guarded_verdict(scenario: str, rng: random.Random) -> list[str]:
    history = _history(guarded_fleets.simulate(scenario, rng))
    return [tfstats.review_upgrade(history, PROVIDER, "5", "6").verdict]


def guarded_limits(scenario: str) -> list[Limit]:
    return [("worse" if scenario.startswith("same") else "no_worse+better", 0.0, 0.05)]


def release_verdict(scenario: str, rng: random.Random) -> list[str]:
    """The verdict on the step to an onset's bad release of the engine or of a module."""
    truth = onset_fleets.simulate_onset(onset_fleets.ONSETS[scenario], rng)
    subject, releases = _RELEASES[scenario]
    bad = releases.index(str(truth.first_bad))
    history = _history(truth.applies)
    return [tfstats.review_upgrade(history, subject, releases[bad - 1], releases[bad]).verdict]


def onset_found(scenario: str, rng: random.Random) -> list[str]:
    truth = onset_fleets.simulate_onset(onset_fleets.ONSETS[scenario], rng)
    history = _history(truth.applies)
    if history.incidents.empty:
        return ["unclear"]
    found = tfstats.onset(history, history.incidents["problem_id"].iloc[0])
    if found.follows == truth.cause:
        return ["right"] + ["inexact"] * (found.first_bad != truth.first_bad)
    return ["unclear" if found.follows == "unclear" else "wrong" if found.follows else "missed"]


def onset_limits(scenario: str) -> list[Limit]:
    limits = [("wrong", 0.0, 0.03)]
    if scenario in ("provider", "engine", "module", "date"):
        limits += [("right", 0.9, 1.0), ("inexact", 0.0, 0.05 * 0.9)]
    return limits + [("right", 0.95, 1.0)] * (scenario == "nothing")


def interval_holds(applies: str, rng: random.Random) -> list[str]:
    """Whether the interval holds the share of applies that fail in the long run."""
    fleet: list[Apply] = []
    while len(fleet) < int(applies):
        commit, failures = len(fleet), retries(rng) if rng.random() < _EPISODE_RATE else 0
        place = f"ws{rng.randrange(10)}"
        fleet += (
            Apply(
                place, commit + n * RETRY, commit, OLD, "server", "size" if n < failures else None
            )
            for n in range(failures + 1)
        )
    failures_a_commit = _EPISODE_RATE * sum(n**-1.3 for n in range(1, 13))
    rate = failures_a_commit / (1 + failures_a_commit)
    row = tfstats.frequency(as_history(fleet), by=None).iloc[0]
    return ["holds" if row["low"] <= rate <= row["high"] else "misses"]


Trial = Callable[[str, random.Random], list[str]]
# For each table: one trial, its scenarios, its columns, and the limits on a scenario's shares.
TABLES: dict[str, tuple[Trial, list[str], list[str], Callable[[str], list[Limit]]]] = {
    "upgrades": (hard_verdict, list(hard_fleets.SCENARIOS), list(VERDICT_NAMES), hard_limits),
    "tidy": (tidy_verdict, list(tidy.SCENARIOS), list(VERDICT_NAMES), tidy_limits),
    "small": (small_verdict, list(small_fleets.SCENARIOS), list(VERDICT_NAMES), small_limits),
    "guards": (
        guarded_verdict,
        list(guarded_fleets.SCENARIOS),
        list(VERDICT_NAMES),
        guarded_limits,
    ),
    "releases": (
        release_verdict,
        list(_RELEASES),
        list(VERDICT_NAMES),
        lambda _: [("worse", 0.85, 1.0)],
    ),
    "onsets": (
        onset_found,
        list(onset_fleets.ONSETS),
        ["right", "inexact", "unclear", "missed", "wrong"],
        onset_limits,
    ),
    "intervals": (interval_holds, ["250", "3000"], ["holds"], lambda _: [("holds", 0.93, 1.0)]),
}


def outcomes_of(table: str, scenario: str, seed: int = 1) -> Iterator[list[str]]:
    """The outcomes of one fleet of a scenario after another, without end."""
    rng = random.Random(f"{scenario} {seed}")
    while True:
        yield TABLES[table][0](scenario, rng)


def shares_of(table: str, scenario: str, fleets: int, seed: int = 1) -> Shares:
    """The share of a scenario's fleets that has each outcome."""
    tally = Counter(chain.from_iterable(islice(outcomes_of(table, scenario, seed), fleets)))
    return {column: tally[column] / fleets for column in TABLES[table][2]}


def shortfalls(table: str, scenario: str, shares: Shares) -> Iterator[str]:
    """The requirements that a scenario's shares miss."""
    for outcomes, least, most in TABLES[table][3](scenario):
        share = sum(shares[outcome] for outcome in outcomes.split("+"))
        if not least <= share <= most:
            yield f"{table}, {scenario}: {outcomes} in {share:.1%}, not {least:.0%} to {most:.0%}"


def main(
    tables: Annotated[list[str] | None, typer.Argument(help=f"Of {', '.join(TABLES)}.")] = None,
    fleets: int = 300,
    seed: int = 1,
) -> None:
    missed: list[str] = []
    for table in tables or TABLES:
        _, scenarios, columns, _ = TABLES[table]
        print(f"\n| {table} |", " | ".join(f"`{column}`" for column in columns), "|")
        print("| --- |" + " ---: |" * len(columns))
        results = get_reusable_executor().map(
            partial(shares_of, table, fleets=fleets, seed=seed), scenarios
        )
        for scenario, shares in zip(scenarios, results, strict=True):
            cells = " | ".join(f"{share:.1%}" for share in shares.values())
            print(f"| `{scenario}` | {cells} |", flush=True)
            missed += shortfalls(table, scenario, shares)
    print("", *missed or ["Every requirement holds."], sep="\n")
    raise typer.Exit(bool(missed))


if __name__ == "__main__":
    typer.run(main)
