"""Fleets that would get a wrong verdict but for one guard each. A name starts with its truth.

Each is a busy fleet in which nothing changes, with one thing done to it.
"""

import random
from collections.abc import Callable

from benchmarks import hard_fleets
from benchmarks.simulated import CRASH, CUT_OFF, DENIED, NEW, Apply

Fleet = list[Apply]
_CALM = hard_fleets.Scenario(days=40, rate=0.002)
_VICTIM = "ws000"


def simulate(scenario: str, rng: random.Random) -> Fleet:
    return SCENARIOS[scenario](hard_fleets.simulate(_CALM, rng), rng)


def _with_the_engine(fleet: Fleet, rng: random.Random) -> Fleet:
    """Every workspace takes a new engine with the provider, and the engine has a bug."""
    moved = [run._replace(engine="1.14.3") if run.version == NEW else run for run in fleet]
    return _struck(moved, rng, 0.05, attribute="bug")


def _born_on_it(fleet: Fleet, rng: random.Random) -> Fleet:
    """The bug strikes only new workspaces, which have no old version to compare with."""
    copies = [run for run in fleet if run.version == NEW and str(run.workspace) < "ws020"]
    born = [run._replace(workspace=f"new-{run.workspace}") for run in copies]
    return fleet + _struck(born, rng, 0.3, attribute="bug")


def _one_replacement(fleet: Fleet, _: random.Random) -> Fleet:
    first = next(run for run in fleet if run.workspace == _VICTIM and run.version == NEW)
    return [run._replace(action="replace") if run is first else run for run in fleet]


def _one_hangs(fleet: Fleet, _: random.Random) -> Fleet:
    return [run._replace(attribute=CUT_OFF) if _is_victims(run) else run for run in fleet]


def _one_gives_out(fleet: Fleet, _: random.Random) -> Fleet:
    """A workspace gets through at first, and then fails for good."""
    first = next(run for run in fleet if _is_victims(run))
    is_late = [_is_victims(run) and run.time > first.time + 3 for run in fleet]
    return [
        run._replace(attribute=DENIED) if late else run
        for run, late in zip(fleet, is_late, strict=True)
    ]


def _is_victims(run: Apply) -> bool:
    return run.workspace == _VICTIM and run.version == NEW


def _struck(fleet: Fleet, rng: random.Random, share: float, **failure: object) -> Fleet:
    """Some runs on the new version fail first, and pass on a retry."""
    struck = [run for run in fleet if run.version == NEW and rng.random() < share]
    failed = [run._replace(time=run.time - 0.001, **failure) for run in struck]  # type: ignore[arg-type]
    return fleet + failed


SCENARIOS: dict[str, Callable[[Fleet, random.Random], Fleet]] = {
    "same-with-the-engine": _with_the_engine,
    "worse-born-on-it": _born_on_it,
    "worse-one-replacement": _one_replacement,
    "worse-one-hangs": _one_hangs,
    "worse-one-gives-out": _one_gives_out,
    "worse-cut-off": lambda fleet, rng: _struck(fleet, rng, 0.05, attribute=CUT_OFF),
    "worse-rare-crash": lambda fleet, rng: _struck(fleet, rng, 0.006, attribute=CRASH),
    "worse-unversioned": lambda fleet, rng: _struck(
        fleet, rng, 0.05, attribute="bug", version=None
    ),
}
