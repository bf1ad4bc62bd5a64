"""Intervals and the exact test."""

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from tfstats.analysis.statistics import compare, exact_test, rise_interval, wilson

share = st.integers(1, 300).flatmap(lambda n: st.tuples(st.integers(0, n), st.just(n)))


@given(share)
def test_wilson_agrees_with_scipy(pair):
    assert wilson(*pair) == pytest.approx(stats.binomtest(*pair).proportion_ci(method="wilson"))


def test_newcombes_interval_matches_his_worked_example():
    assert rise_interval(48 / 80, 80, 56 / 70, 70) == pytest.approx((0.0524, 0.3339), abs=1e-4)


def tally_of(*workspaces):
    columns = ["old_episodes", "old_trials", "new_episodes", "new_trials"]
    return pd.DataFrame(workspaces, columns=columns)


def compare_tallies(*workspaces):
    return exact_test(tally_of(*workspaces))


@given(share, share)
def test_one_workspace_gives_fishers_test(old, new):
    result = compare_tallies([*old, *new])
    table = [[new[0], new[1] - new[0]], [old[0], old[1] - old[0]]]
    assert result.p_higher == pytest.approx(stats.fisher_exact(table, "greater").pvalue, abs=1e-9)
    assert result.p_lower == pytest.approx(stats.fisher_exact(table, "less").pvalue, abs=1e-9)
    effect = compare(tally_of([*old, *new]))
    assert effect.low - 1e-9 <= effect.rise <= effect.high + 1e-9


def test_exactly_one_chance_in_forty_is_significant():
    assert compare_tallies([0, 39, 1, 1]).direction == "higher"
    assert compare_tallies([1, 1, 0, 39]).direction == "lower"


@pytest.mark.parametrize("episodes", [0, 7800, 8000, 8200, 50_000])
def test_a_huge_workspace_gives_fishers_test(episodes):
    result = compare_tallies([8000, 50_000, episodes, 50_000])
    table = [[episodes, 50_000 - episodes], [8000, 42_000]]
    assert result.p_higher == pytest.approx(stats.fisher_exact(table, "greater").pvalue, abs=1e-8)
    assert result.p_lower == pytest.approx(stats.fisher_exact(table, "less").pvalue, abs=1e-8)


def test_many_workspaces_of_two_applies_give_the_sign_test():
    result = compare_tallies(*[[0, 1, 1, 1]] * 530, *[[1, 1, 0, 1]] * 470)
    assert result.p_higher == pytest.approx(
        stats.binomtest(530, 1000, alternative="greater").pvalue
    )
    assert result.p_lower == pytest.approx(stats.binomtest(530, 1000, alternative="less").pvalue)
