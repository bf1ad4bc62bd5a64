"""How often each verdict is given on simulated fleets whose truth is known. See docs/method.md."""

import random
from collections import Counter

import typer

import tfstats
from benchmarks.fleets import PROVIDER, SCENARIOS, applies, as_history
from tfstats.phrases import VERDICT_NAMES


def verdicts(scenario: str, fleets: int, seed: int = 1) -> dict[str, float]:
    rng, tally = random.Random(f"{scenario} {seed}"), Counter[str]()
    for _ in range(fleets):
        history = as_history(list(applies(SCENARIOS[scenario], rng)))
        tally[tfstats.review_upgrade(history, PROVIDER, "5", "6").verdict] += 1
    return {verdict: tally[verdict] / fleets for verdict in VERDICT_NAMES}


def shortfalls(scenario: str, shares: dict[str, float]) -> list[str]:
    """The requirements that a scenario's verdicts miss."""
    limits = {
        "same-large": [("no_worse", 0.85, 1.0)],
        "same-thin": [("not_enough_evidence", 0.95, 1.0)],
        "worse": [("worse", 0.9, 1.0), ("no_worse", 0.0, 0.01)],
        "better": [("better", 0.9, 1.0)],
    }.get(scenario, []) + [("worse", 0.0, 0.05)] * scenario.startswith("same")
    return [
        f"{scenario}: {verdict} in {shares[verdict]:.1%}, not {low:.0%} to {high:.0%}"
        for verdict, low, high in limits
        if not low <= shares[verdict] <= high
    ]


def main(fleets: int = 300, seed: int = 1) -> None:
    print("| fleets |", " | ".join(f"`{verdict}`" for verdict in VERDICT_NAMES), "|")
    print("| --- |" + " ---: |" * len(VERDICT_NAMES))
    missed = []
    for scenario in SCENARIOS:
        shares = verdicts(scenario, fleets, seed)
        print(f"| `{scenario}` |", " | ".join(f"{share:.1%}" for share in shares.values()), "|")
        missed += shortfalls(scenario, shares)
    print(*missed or ["Every requirement holds."], sep="\n")
    raise typer.Exit(bool(missed))


if __name__ == "__main__":
    typer.run(main)
