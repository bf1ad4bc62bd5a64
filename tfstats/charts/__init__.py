"""Charts of frames. Each takes a frame and an optional `ax`, and returns its Axes."""

from tfstats.charts.bar_chart import bars, shared_scale
from tfstats.charts.heat_map_chart import heat_map
from tfstats.charts.outcomes_chart import outcomes
from tfstats.charts.timeline_chart import rollout, timeline
from tfstats.charts.week_chart import weeks

__all__ = ["bars", "heat_map", "outcomes", "rollout", "shared_scale", "timeline", "weeks"]
