"""Did a rate change? Each episode counts once, and each workspace is compared with itself."""

import math
from dataclasses import dataclass

import numpy as np
import pandas as pd

from tfstats.analysis.episodes import Episodes
from tfstats.analysis.intervals import rise_interval

ALPHA = 0.025  # on each side
_NEGLIGIBLE = 1e-100


@dataclass(frozen=True)
class Comparison:
    """Rates are episodes begun per apply that was not a retry."""

    workspaces: int  # on both sides; with none, the rates are pooled and the test says nothing
    old_episodes: int
    old_trials: int
    new_episodes: int
    new_trials: int
    old_rate: float
    new_rate: float
    low: float
    high: float
    p_higher: float
    p_lower: float

    @property
    def rise(self) -> float:
        return self.new_rate - self.old_rate

    @property
    def direction(self) -> str | None:
        if self.p_higher <= ALPHA:
            return "higher"
        return "lower" if self.p_lower <= ALPHA else None


def tally(episodes: Episodes, old: pd.Series, new: pd.Series) -> pd.DataFrame:
    """Trials and episodes for each workspace, among the applies that `old` and `new` pick."""
    columns = {}
    for side, picked in (("old", old), ("new", new)):
        columns[f"{side}_applies"] = picked
        columns[f"{side}_trials"] = picked & episodes.independent
        columns[f"{side}_episodes"] = picked & episodes.begins
    return pd.DataFrame(columns).groupby(episodes.exposure.applies["workspace"], dropna=False).sum()


def compare(counts: pd.DataFrame) -> Comparison:
    """Compare the two sides of a tally."""
    paired = counts[(counts["old_trials"] > 0) & (counts["new_trials"] > 0)]
    strata = paired if len(paired) else pooled(counts)
    x_old, n_old, x_new, n_new = (
        strata[column].to_numpy(int)
        for column in ("old_episodes", "old_trials", "new_episodes", "new_trials")
    )
    totals = (int(x_old.sum()), int(n_old.sum()), int(x_new.sum()), int(n_new.sum()))
    if not n_old.all() or not n_new.all():
        return Comparison(0, *totals, np.nan, np.nan, np.nan, np.nan, 1, 1)
    # Mantel-Haenszel weights give both sides the same mix of workspaces.
    weights = n_old * n_new / (n_old + n_new)
    weights /= weights.sum()
    old_rate, new_rate = (min(float(weights @ r), 1) for r in (x_old / n_old, x_new / n_new))
    size_old, size_new = (1 / float((weights**2 / n).sum()) for n in (n_old, n_new))
    interval = rise_interval(old_rate, size_old, new_rate, size_new)
    p_values = _exact_test(x_old, n_old, x_new, n_new) if len(paired) else (1, 1)
    return Comparison(len(paired), *totals, old_rate, new_rate, *interval, *p_values)


def pooled(counts: pd.DataFrame) -> pd.DataFrame:
    return counts.sum().to_frame().T


def _exact_test(
    x_old: np.ndarray, n_old: np.ndarray, x_new: np.ndarray, n_new: np.ndarray
) -> tuple[float, float]:
    """The p-values for a higher and for a lower rate, by Fisher's test within workspaces.

    Given a workspace's total, its share on the new side is hypergeometric, and the sum over
    workspaces is their convolution.
    """
    distribution, seen = np.ones(1), int(x_new.sum())
    for total, old, new in np.column_stack([x_old + x_new, n_old, n_new]).tolist():
        ways = [_log_choose(new, k) + _log_choose(old, total - k) for k in range(total + 1)]
        chances = np.exp(np.subtract(ways, _log_choose(old + new, total)))
        distribution = np.convolve(distribution, chances)
        # Far tails are most of the work, and too small to move any sum.
        first, last = np.flatnonzero(distribution > _NEGLIGIBLE)[[0, -1]]
        distribution, seen = distribution[first : last + 1], seen - first
    return _p_value(distribution[max(seen, 0) :]), _p_value(distribution[: max(seen + 1, 0)])


def _log_choose(n: int, k: int) -> float:
    """The logarithm of n choose k. scipy.stats would do, but takes a second to load."""
    if k > n:
        return -math.inf
    return math.lgamma(n + 1) - math.lgamma(k + 1) - math.lgamma(n - k + 1)


def _p_value(tail: np.ndarray) -> float:
    """A tail's sum, rounded so that exactly one in forty is not taken for more than `ALPHA`."""
    return min(float(f"{tail.sum():.10g}"), 1)
