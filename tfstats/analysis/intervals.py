"""Wilson intervals for whole columns; scipy's take one rate at a time, and whole counts only."""

from statistics import NormalDist

import numpy as np
from numpy.typing import ArrayLike, NDArray

Z = NormalDist().inv_cdf(0.975)
Floats = NDArray[np.float64]


def wilson(events: ArrayLike, trials: ArrayLike) -> tuple[Floats, Floats]:
    """The 95% interval of a proportion; missing where there are no trials."""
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
