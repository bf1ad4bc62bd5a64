"""Charts of a `tfstats.frequency` table. Each takes an optional `ax`, and returns its Axes."""

from tfstats.charts.bars import bars
from tfstats.charts.heat_map import heat_map
from tfstats.charts.weeks import weeks

__all__ = ["bars", "heat_map", "weeks"]
