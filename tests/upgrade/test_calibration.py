"""A few fleets of each kind, which can show a gross miss. `make calibration` runs 300."""

import pytest
from scipy.stats import binom

from benchmarks import calibration

pytestmark = pytest.mark.slow

FLEETS, BY_CHANCE = 5, 0.01
ROWS = [(name, row) for name, table in calibration.TABLES.items() for row in table[1]]


@pytest.mark.parametrize(("table", "scenario"), ROWS)
def test_a_seeded_slice_keeps_its_limits(table, scenario):
    shares = calibration.shares_of(table, scenario, FLEETS)
    for outcomes, least, most in calibration.TABLES[table][3](scenario):
        seen = round(FLEETS * sum(shares[outcome] for outcome in outcomes.split("+")))
        assert binom.cdf(seen, FLEETS, least) > BY_CHANCE, outcomes
        assert binom.sf(seen - 1, FLEETS, most) > BY_CHANCE, outcomes
