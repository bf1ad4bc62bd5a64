"""Intervals, odds and the exact test. docs/method.md has the reasons for each."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from statistics import NormalDist

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

Floats = NDArray[np.float64]

ALPHA = 0.025  # on each side
Z = NormalDist().inv_cdf(1 - ALPHA)
STRONG, OVERWHELMING = 10, 100  # odds
_LARGEST_LOG = 600  # of a number that can still be summed as a float
_NEGLIGIBLE = 1e-100


def wilson(events: ArrayLike, trials: ArrayLike) -> tuple[Floats, Floats]:
    """The 95% interval of each proportion; missing where there are no trials.

    scipy's takes one rate at a time, and whole counts only.
    """
    hits, n = np.asarray(events, float), np.asarray(trials, float)
    with np.errstate(invalid="ignore", divide="ignore"):
        centre = (hits + Z**2 / 2) / (n + Z**2)
        half = Z * np.sqrt(hits * (n - hits) / n + Z**2 / 4) / (n + Z**2)
    low = np.where((hits == 0) & (n > 0), 0, centre - half)
    return low, np.where((hits == n) & (n > 0), 1, centre + half)


def rise_interval(old: float, n_old: float, new: float, n_new: float) -> tuple[float, float]:
    """Newcombe's 95% interval for `new - old`, which stays wide when nothing has failed yet."""
    low, high = wilson([old * n_old, new * n_new], [n_old, n_new])
    return (
        float(new - old - np.hypot(new - low[1], high[0] - old)),
        float(new - old + np.hypot(high[1] - new, old - low[0])),
    )


def log_odds(inside: ArrayLike, episodes: ArrayLike, share: ArrayLike, ratio: float) -> Floats:
    """How much likelier `ratio` makes it that `inside` of each stratum's episodes are on that side.

    If one side multiplies the rate by `ratio`, an episode falls there with probability
    `ratio * share / (1 + (ratio - 1) * share)`, where `share` is that side's part of the stratum's
    trials. With no difference it would be `share`. The strata are along the last axis.
    """
    gained = np.sum(inside, axis=-1) * np.log(ratio)
    lost = np.log1p(np.multiply(share, ratio - 1)) @ np.asarray(episodes)
    return np.asarray(gained - lost, float)


def odds(
    inside: ArrayLike, episodes: ArrayLike, share: ArrayLike, ratios: Sequence[float]
) -> float:
    """The odds of one of `ratios` against no difference, over all the strata."""
    inside, share = np.asarray(inside, float), np.asarray(share, float)
    episodes = np.broadcast_to(np.asarray(episodes, float), share.shape)
    logs = [log_odds(inside, episodes, share, ratio) for ratio in ratios]
    return float(np.exp(np.minimum(logs, _LARGEST_LOG)).mean())


def chance_of_as_many(seen: ArrayLike, expected: ArrayLike) -> Floats:
    """The chance of `seen` rare events or more, where `expected` is their mean: Poisson's tail."""
    from scipy.special import gammainc  # slow to import, and few reports need it

    seen, expected = np.asarray(seen, float), np.asarray(expected, float)
    return np.where(seen > 0, gammainc(seen, expected), 1.0)


@dataclass(frozen=True)
class Comparison:
    """Rates are episodes begun per apply that was not a retry."""

    workspaces: int  # on both sides; with none, the rates are pooled
    old_episodes: int
    old_trials: int
    new_episodes: int
    new_trials: int
    old_rate: float = math.nan
    new_rate: float = math.nan
    low: float = math.nan
    high: float = math.nan

    @property
    def rise(self) -> float:
        return self.new_rate - self.old_rate


@dataclass(frozen=True)
class ExactTest:
    p_higher: float
    p_lower: float

    @property
    def direction(self) -> str | None:
        if self.p_higher <= ALPHA:
            return "higher"
        return "lower" if self.p_lower <= ALPHA else None


def compare(counts: pd.DataFrame) -> Comparison:
    """The two sides of an `episodes.tally`, with each workspace compared with itself."""
    paired = _paired(counts)
    old_episodes, old_trials, new_episodes, new_trials = _columns(
        paired if len(paired) else pooled(counts)
    )
    totals = Comparison(
        workspaces=len(paired),
        old_episodes=int(old_episodes.sum()),
        old_trials=int(old_trials.sum()),
        new_episodes=int(new_episodes.sum()),
        new_trials=int(new_trials.sum()),
    )
    if not totals.old_trials or not totals.new_trials:
        return totals
    # Mantel-Haenszel weights give both sides the same mix of workspaces.
    weights = old_trials * new_trials / (old_trials + new_trials)
    weights /= weights.sum()
    old_rate, old_size = _weighted(old_episodes, old_trials, weights)
    new_rate, new_size = _weighted(new_episodes, new_trials, weights)
    low, high = rise_interval(old_rate, old_size, new_rate, new_size)
    return replace(totals, old_rate=old_rate, new_rate=new_rate, low=low, high=high)


def _weighted(episodes: np.ndarray, trials: np.ndarray, weights: Floats) -> tuple[float, float]:
    """The weighted rate, and how many plain trials would give one as exact."""
    rate = float(weights @ (episodes / trials))
    return min(rate, 1), 1 / float((weights**2 / trials).sum())


def pooled(counts: pd.DataFrame) -> pd.DataFrame:
    """A tally as if all its workspaces were one."""
    return counts.sum().to_frame().T


def exact_test(counts: pd.DataFrame) -> ExactTest:
    """Whether a tally's new side has a higher or a lower rate, by Fisher's test within workspaces.

    Given a workspace's total, its share on the new side is hypergeometric, and the sum over
    workspaces is their convolution.
    """
    old_episodes, old_trials, new_episodes, new_trials = _columns(_paired(counts))
    distribution, seen = np.ones(1), int(new_episodes.sum())
    strata = np.column_stack([old_episodes + new_episodes, old_trials, new_trials])
    for total, old, new in strata.tolist():
        ways = [_log_choose(new, k) + _log_choose(old, total - k) for k in range(total + 1)]
        chances = np.exp(np.subtract(ways, _log_choose(old + new, total)))
        distribution = np.convolve(distribution, chances)
        # Far tails are most of the work, and too small to move any sum.
        first, last = np.flatnonzero(distribution > _NEGLIGIBLE)[[0, -1]]
        distribution, seen = distribution[first : last + 1], seen - first
    higher, lower = distribution[max(seen, 0) :], distribution[: max(seen + 1, 0)]
    return ExactTest(_p_value(higher), _p_value(lower))


def _paired(counts: pd.DataFrame) -> pd.DataFrame:
    return counts[(counts["old_trials"] > 0) & (counts["new_trials"] > 0)]


def _columns(counts: pd.DataFrame) -> list[np.ndarray]:
    names = ("old_episodes", "old_trials", "new_episodes", "new_trials")
    return [counts[name].to_numpy(int) for name in names]


def _log_choose(n: int, k: int) -> float:
    """The logarithm of n choose k. scipy.stats would do, but takes a second to load."""
    if k > n:
        return -math.inf
    return math.lgamma(n + 1) - math.lgamma(k + 1) - math.lgamma(n - k + 1)


def _p_value(tail: np.ndarray) -> float:
    """A tail's sum, rounded so that exactly one in forty is not taken for more than `ALPHA`."""
    return min(float(f"{tail.sum():.10g}"), 1)
